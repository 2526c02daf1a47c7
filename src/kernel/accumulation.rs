//! Recognises the turn of a loop that only adds to a variable, or keeps the least or the greatest.

use super::analysis::nodes_of;
use super::graph::Entry;
use super::op::{Binary, Op};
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
        let is_free = |x: Scalar| Self::is_free(x, variables);
        let all = [Self::Sum, Self::Least, Self::Greatest];
        all.into_iter().find_map(|it| Some((it, it.term(before, after, &is_free)?)))
    }

    /// Whether `x` reads none of the `variables`.
    pub fn is_free(x: Scalar, variables: &[Scalar]) -> bool {
        let nodes = nodes_of(&[x]);
        variables.iter().all(|variable| nodes.binary_search(&variable.node()).is_err())
    }

    fn term(self, before: Scalar, after: Scalar, is_free: &dyn Fn(Scalar) -> bool) -> Option<Scalar> {
        if after == before {
            return Some(self.identity().into());
        }
        let (Entry::Op(op), term) =
            (entry(after.node()), |node| self.term(before, Scalar::of(node), is_free))
        else {
            return None;
        };
        let free = |node| Some(Scalar::of(node)).filter(|&it| is_free(it));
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
