//! Recognises the turn of a loop that only adds to a variable, or keeps the least or the greatest.

use rustc_hash::FxHashMap;

use super::analysis::nodes_of;
use super::graph::Entry;
use super::op::{Binary, Node, Op};
use super::scalar::{Scalar, Truth, entry};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reduction {
    Sum,
    Least,
    Greatest,
}

impl Reduction {
    /// The result for no terms.
    pub fn identity(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Least => f64::INFINITY,
            Self::Greatest => f64::NEG_INFINITY,
        }
    }

    pub fn combine(self, a: Scalar, b: Scalar) -> Scalar {
        match self {
            Self::Sum => a + b,
            Self::Least => a.min(b),
            Self::Greatest => a.max(b),
        }
    }

    /// The reduction that turns `before` into `after`, and its term, which reads none of the `variables`.
    pub fn find(before: Scalar, after: Scalar, variables: &[Scalar]) -> Option<(Self, Scalar)> {
        let bound = bound_nodes(after, variables);
        let find = |kind: Self| {
            let mut terms = FxHashMap::from_iter([(before.node(), Scalar::from(kind.identity()))]);
            for &node in &bound {
                let free = |node| bound.binary_search(&node).is_err().then(|| Scalar::of(node));
                let term = kind.term([before, Scalar::of(node)], &|node| terms.get(&node).copied(), &free);
                terms.extend(term.map(|term| (node, term)));
            }
            Some((kind, *terms.get(&after.node())?))
        };
        [Self::Sum, Self::Least, Self::Greatest].into_iter().find_map(find)
    }

    /// Whether `x` reads none of the `variables`.
    pub fn is_free(x: Scalar, variables: &[Scalar]) -> bool {
        bound_nodes(x, variables).is_empty()
    }

    /// That of one node, from the `term` of each of its operands, or from those that are `free`.
    fn term(
        self,
        [before, after]: [Scalar; 2],
        term: &dyn Fn(Node) -> Option<Scalar>,
        free: &dyn Fn(Node) -> Option<Scalar>,
    ) -> Option<Scalar> {
        let Entry::Op(op) = entry(after.node()) else { return None };
        match (self, op) {
            (_, Op::Select(condition, yes, no)) if free(condition).is_some() => {
                Some(Truth::Node(condition).select(term(yes)?, term(no)?))
            }
            (Self::Sum, Op::Binary(Binary::Add, a, b)) => match free(a) {
                Some(a) => Some(term(b)?.plus(a)),
                None => Some(term(a)?.plus(free(b)?)),
            },
            (Self::Sum, Op::Binary(Binary::Sub, a, b)) => Some(term(a)?.plus(-free(b)?)),
            (Self::Least | Self::Greatest, Op::Select(_, yes, no)) => {
                let x = free(yes).or(free(no))?;
                if after == self.combine(before, x) || after == self.combine(x, before) {
                    return Some(x);
                }
                // `if x < least { least = x }` passes over a NaN.
                let [low, high] = if self == Self::Least { [x, before] } else { [before, x] };
                let is_it = |wins: Truth| after == wins.select(x, before);
                (is_it(low.less(high)) || is_it(low.at_most(high)))
                    .then(|| x.is_nan().select(self.identity(), x))
            }
            _ => None,
        }
    }
}

/// The nodes of `x` that read any of the `variables`, in order.
fn bound_nodes(x: Scalar, variables: &[Scalar]) -> Vec<Node> {
    let (variables, mut bound) = (variables.iter().map(|it| it.node()).collect::<Vec<_>>(), Vec::new());
    for node in nodes_of(&[x]) {
        let reads_one =
            matches!(entry(node), Entry::Op(op) if op.operands().any(|it| bound.binary_search(&it).is_ok()));
        bound.extend((reads_one || variables.contains(&node)).then_some(node));
    }
    bound
}
