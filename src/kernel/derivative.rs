//! Exact derivatives, in forward mode.
//!
//! Forward mode keeps a NaN in the branch not taken out of the result, where reverse mode would
//! multiply it by zero. Its cost is kept near that of reverse mode by holding each tangent as
//! `scale * basis`: along a chain of scalar functions only the scale changes.

use std::f64::consts::{LN_2, LN_10};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::external::callee;
use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::{Scalar, Truth, entry};

/// `(variable, direction, rate)`: how fast an input or a [`Scalar::independent`] changes along a direction.
pub(crate) type Seed = (Scalar, usize, Scalar);

/// The derivatives of `outputs` along several directions: `result[output][direction]`.
pub(crate) fn tangents(outputs: &[Scalar], seeds: &[Seed], directions: usize) -> Vec<Vec<Scalar>> {
    let spread = |parts: Vec<(usize, Scalar)>| {
        let mut dense = vec![Scalar::ZERO; directions];
        parts.into_iter().for_each(|(direction, part)| dense[direction] = part);
        dense
    };
    sparse_tangents(outputs, seeds).into_iter().map(spread).collect()
}

/// For each output, the directions that it depends on, in order, with its derivative along each.
pub(crate) fn sparse_tangents(outputs: &[Scalar], seeds: &[Seed]) -> Vec<Vec<(usize, Scalar)>> {
    let roots: Vec<Node> = outputs.iter().map(|output| output.node()).collect();
    let mut seeded: FxHashMap<Node, Vec<(usize, Scalar)>> = FxHashMap::default();
    for &(variable, direction, rate) in seeds {
        seeded.entry(variable.node()).or_default().push((direction, rate));
    }
    let mut known: Vec<Option<Tangent>> = vec![None; Graph::recorded_len()];
    for node in Graph::recording(|graph| graph.reachable(roots.iter().copied())) {
        known[node as usize] = match (seeded.remove(&node), entry(node)) {
            (Some(mut rates), _) => {
                rates.sort_by_key(|rate| rate.0);
                Some(Tangent::new(rates))
            }
            (None, Entry::Constant(_) | Entry::Input(_)) => None,
            (None, Entry::Op(op)) => differentiate(node, op, &known).map(|tangent| {
                let is_source =
                    matches!(op, Op::Select(..) | Op::Unary(Unary::Exp | Unary::Cosh | Unary::Sinh, _));
                let is_extreme = |node: Node| known[node as usize].as_ref().is_some_and(|it| it.is_extreme);
                Tangent { is_extreme: is_source || op.operands().any(is_extreme), ..tangent }
            }),
        };
    }
    roots.iter().map(|&root| Tangent::components(known[root as usize].as_ref()).collect()).collect()
}

/// `None` stands for a structural zero.
#[derive(Clone)]
struct Tangent {
    scale: Scalar,
    /// By direction, in order. Those left out are structural zeros.
    basis: Rc<[(usize, Scalar)]>,
    /// It has passed a branch or an exponential, so it may be exactly 0 or infinite.
    is_extreme: bool,
}

impl Tangent {
    fn new(basis: impl IntoIterator<Item = (usize, Scalar)>) -> Self {
        Self { scale: Scalar::ONE, basis: basis.into_iter().collect(), is_extreme: false }
    }

    fn components(tangent: Option<&Self>) -> impl Iterator<Item = (usize, Scalar)> {
        tangent
            .into_iter()
            .flat_map(|it| it.basis.iter().map(|&(direction, part)| (direction, it.scale * part)))
    }

    /// Joins the components of each direction that either tangent has.
    fn merge(
        a: Option<&Self>,
        b: Option<&Self>,
        join: impl Fn(Option<Scalar>, Option<Scalar>) -> Option<Scalar>,
    ) -> Self {
        let (mut a, mut b) = (Self::components(a).peekable(), Self::components(b).peekable());
        Self::new(std::iter::from_fn(|| {
            let direction = a.peek().into_iter().chain(b.peek()).map(|part| part.0).min()?;
            let [p, q] = [a.next_if(|part| part.0 == direction), b.next_if(|part| part.0 == direction)];
            Some((direction, join(p.map(|part| part.1), q.map(|part| part.1))?))
        }))
    }

    /// Zero wins over infinity, so that sqrt(max(x, 0)) and 1/cosh(x) are flat where they are constant.
    fn scaled(&self, factor: Scalar) -> Self {
        if !self.is_extreme || factor.constant().is_some() {
            return Self { scale: self.scale * factor, ..self.clone() };
        }
        let is_zero = |x: Scalar| x.negation_of().unwrap_or(x).vanishes();
        let product = |part: Scalar| (part * factor).or_zero(!(is_zero(part) | is_zero(factor)));
        Self::new(Self::components(Some(self)).map(|(direction, part)| (direction, product(part))))
    }

    fn sum(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let (Some(x), Some(y)) = (&a, &b) else { return a.or(b) };
        if x.basis == y.basis {
            return Some(Self { scale: x.scale + y.scale, ..x.clone() });
        }
        Some(Self::merge(Some(x), Some(y), |p, q| p.zip(q).map(|(p, q)| symmetric_sum(p, q)).or(p).or(q)))
    }

    fn select(condition: Truth, yes: Option<&Self>, no: Option<&Self>) -> Option<Self> {
        yes.or(no)?;
        if let Some((yes, no)) = yes.zip(no).filter(|(yes, no)| yes.basis == no.basis) {
            return Some(Self { scale: condition.select(yes.scale, no.scale), ..yes.clone() });
        }
        Some(Self::merge(yes, no, |yes, no| match (yes, no) {
            (Some(yes), Some(no)) => Some(condition.select(yes, no)),
            (Some(yes), None) => Some(yes.or_zero(condition)),
            (None, no) => no.map(|no| no.or_zero(!condition)),
        }))
    }
}

/// `a + b`, built so that `-a + -b` is the negation of the same node.
pub(super) fn symmetric_sum(a: Scalar, b: Scalar) -> Scalar {
    match (a.negation_of(), b.negation_of()) {
        (Some(a), Some(b)) => -(a + b),
        (Some(a), None) if a.node() < b.node() => -(a - b),
        (None, Some(b)) if b.node() < a.node() => -(b - a),
        _ => a + b,
    }
}

fn differentiate(node: Node, op: Op, known: &[Option<Tangent>]) -> Option<Tangent> {
    let tangent = |node: Node| known[node as usize].as_ref();
    let result = Scalar::Node(node);
    if op.operands().all(|operand| tangent(operand).is_none()) {
        return None;
    }
    if let Some((base, slope)) = power_rule(node) {
        return Some(tangent(base)?.scaled(slope));
    }
    match op {
        Op::Unary(op, x) => Some(tangent(x)?.scaled(slope(op, Scalar::of(x), result)?)),
        Op::Binary(op, a, b) => {
            let (x, y) = (Scalar::of(a), Scalar::of(b));
            let by_first = tangent(a).and_then(|t| Some(t.scaled(partials(op, x, y, result)?[0])));
            let by_second = tangent(b).and_then(|t| Some(t.scaled(partials(op, x, y, result)?[1])));
            Tangent::sum(by_first, by_second)
        }
        Op::Select(condition, yes, no) => {
            let chosen = Tangent::select(Truth::Node(condition), tangent(yes), tangent(no));
            if !Graph::recording(|graph| graph.extremes.contains(&node)) {
                return chosen;
            }
            let mean =
                Tangent::sum(tangent(yes).cloned(), tangent(no).cloned()).map(|sum| sum.scaled(0.5.into()));
            Tangent::select(Scalar::of(yes).equals(Scalar::of(no)), mean.as_ref(), chosen.as_ref())
        }
        Op::Load { .. } => None,

        Op::Call { callee: index, args } => {
            let partials = callee(index).partials(args.map(Scalar::of), result);
            let part = |(arg, partial): (Node, Option<Scalar>)| Some(tangent(arg)?.scaled(partial?));
            args.into_iter().zip(partials).map(part).fold(None, Tangent::sum)
        }
    }
}

/// If the node is a power written out: its base, and its slope by that.
pub(super) fn power_rule(node: Node) -> Option<(Node, Scalar)> {
    let (sign, base, exponent) = Graph::recording(|graph| graph.powers.get(&node).copied())?;
    let (x, y) = (Scalar::Node(base), Scalar::Node(node));
    Some((base, exponent * if exponent < 0.0 { y * (1.0 / x) } else { sign * x.pow(exponent - 1.0) }))
}

/// dy/dx for y = op(x); `None` where y is a step function.
pub(super) fn slope(op: Unary, x: Scalar, y: Scalar) -> Option<Scalar> {
    Some(match op {
        Unary::Neg => Scalar::Known(-1.0),
        Unary::Abs => x.sign(),
        Unary::Sqrt if is_sum_of_squares(x, 10) => inverse_length(y) * 0.5,
        Unary::Sqrt => (1.0 / y) * 0.5,
        Unary::Cbrt => 1.0 / (3.0 * y * y),
        Unary::Exp => y,
        // Without a value there is no slope.
        Unary::Ln => x.less(0.0).select(f64::NAN, 1.0 / x),
        Unary::Log2 => slope(Unary::Ln, x, y)? / LN_2,
        Unary::Log10 => slope(Unary::Ln, x, y)? / LN_10,
        Unary::Sin => x.unary(Unary::Cos),
        Unary::Cos => -x.unary(Unary::Sin),
        Unary::Tan => 1.0 + y * y,
        // At the tips of a triangle wave, asin(sin(t)), 1 − x² has no digits left.
        Unary::Asin => wave_slope(x).map_or_else(|| (1.0 - x * x).pow(-0.5), |slope| 1.0 / slope.abs()),
        Unary::Acos => -slope(Unary::Asin, x, y)?,
        Unary::Atan => 1.0 / (1.0 + x * x),
        Unary::Sinh => x.unary(Unary::Cosh),
        Unary::Cosh => x.unary(Unary::Sinh),
        Unary::Tanh => x.unary(Unary::Cosh).pow(-2.0),
        Unary::Asinh => (x * x + 1.0).pow(-0.5),
        Unary::Acosh => (x * x - 1.0).pow(-0.5),
        Unary::Atanh => x.abs().at_most(1.0).select(1.0 / (1.0 - x * x), f64::NAN),
        Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Round | Unary::Not | Unary::Freeze => return None,
    })
}

/// The slope of `x`, if it is a sine or a cosine.
pub(super) fn wave_slope(x: Scalar) -> Option<Scalar> {
    let Scalar::Node(node) = x else { return None };
    match entry(node) {
        Entry::Op(Op::Unary(op @ (Unary::Sin | Unary::Cos), angle)) => slope(op, Scalar::of(angle), x),
        _ => None,
    }
}

/// [dz/dx, dz/dy] for z = op(x, y). What is not used stays out of the program.
pub(super) fn partials(op: Binary, x: Scalar, y: Scalar, z: Scalar) -> Option<[Scalar; 2]> {
    Some(match op {
        Binary::Add => [Scalar::ONE, Scalar::ONE],
        Binary::First => [Scalar::ONE, Scalar::ZERO],
        Binary::Sub => [Scalar::ONE, -Scalar::ONE],
        Binary::Mul => [y, x],
        // One reciprocal serves both, and a square root beneath: division is the slow step.
        Binary::Div => [1.0 / y, -(x * (1.0 / y) * (1.0 / y))],
        Binary::Rem => [Scalar::ONE, -((x - z) / y).unary(Unary::Round)],
        Binary::Pow => {
            let by_base = y.vanishes().select(0.0, y * x.pow(y - 1.0));
            [by_base, z.vanishes().select(0.0, z * x.unary(Unary::Ln))]
        }
        Binary::Atan2 => [y, -x].map(|part| part / (x * x + y * y)),
        Binary::Hypot => [x, y].map(|part| part * inverse_length(z)),
        Binary::Hash | Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::And | Binary::Or => {
            return None;
        }
    })
}

/// A length has a cone's tip at 0, where symmetry makes its gradient 0. So `norm(x) ** 2` is smooth.
fn inverse_length(length: Scalar) -> Scalar {
    length.vanishes().select(0.0, 1.0 / length)
}

/// With or without weights.
pub(super) fn is_sum_of_squares(x: Scalar, depth: u32) -> bool {
    let (Scalar::Node(node), Some(depth)) = (x, depth.checked_sub(1)) else {
        return x.constant() == Some(0.0);
    };
    let is_sum = |term| is_sum_of_squares(Scalar::of(term), depth);
    let has_factor = |product, factor| matches!(entry(product), Entry::Op(Op::Binary(Binary::Mul, a, b)) if a == factor || b == factor);
    match entry(node) {
        Entry::Op(Op::Binary(Binary::Mul, a, b)) => {
            a == b || has_factor(a, b) || has_factor(b, a) || is_sum(a) || is_sum(b)
        }
        Entry::Op(Op::Binary(Binary::Div, a, _)) => is_sum(a),
        Entry::Op(Op::Binary(Binary::Add, a, b)) => is_sum(a) && is_sum(b),
        _ => false,
    }
}
