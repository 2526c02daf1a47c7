//! The inner values of a formula that tell on what scale it varies.

use rustc_hash::FxHashSet;

use super::analysis::{branch_outcome, nodes_of};
use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::{Scalar, entry};

/// What a value does in its formula.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Usage {
    /// It stays the same for as long as a branch does.
    Branch,
    /// The argument of an exponential, or of a function made of those.
    Exponent,
    /// The formula may grow without bound where it is 0.
    Divisor,
    /// The argument of a sine or a cosine.
    Phase,
}

pub(crate) struct Indicator {
    pub value: Scalar,
    pub usage: Usage,
    /// The union of the masks of the inputs that it depends on.
    pub mask: u8,
}

/// Those of the outputs in the graph that is being recorded, which depend on an input whose `mask` is not 0.
pub(crate) fn indicators(outputs: &[Scalar], mask: impl Fn(usize) -> u8) -> Vec<Indicator> {
    let (mut masks, mut found) = (vec![None; Graph::recorded_len() + outputs.len()], Vec::new());
    let mut seen = FxHashSet::default();
    let nodes = nodes_of(outputs);
    let lattices: FxHashSet<Node> = nodes.iter().flat_map(|&node| lattice_index(node)).collect();
    for node in nodes {
        let own = match entry(node) {
            Entry::Input(input) => mask(input as usize),
            Entry::Constant(_) => 0,
            Entry::Op(op) => op.operands().fold(0, |all, operand| all | masks[operand as usize].unwrap_or(0)),
        };
        masks[node as usize] = Some(own);
        if own == 0 {
            continue;
        }
        let branch =
            branch_outcome(node).filter(|_| !lattices.contains(&node)).map(|value| (value, Usage::Branch));
        for (value, usage) in [branch, argument(node), exponent(node)].into_iter().flatten() {
            // A quotient may vary by its numerator alone.
            let mask = masks.get(value.node() as usize).copied().flatten().unwrap_or(own);
            if mask != 0 && value.constant().is_none() && seen.insert((value.node(), usage)) {
                found.push(Indicator { value, usage, mask });
            }
        }
    }
    found
}

/// What a hash is taken of. Noise is smooth where its index on the lattice changes.
fn lattice_index(node: Node) -> Vec<Node> {
    match entry(node) {
        Entry::Op(Op::Binary(Binary::Hash, _, corner)) => match entry(corner) {
            Entry::Op(Op::Binary(Binary::Add, a, b)) => vec![a, b],
            _ => vec![corner],
        },
        _ => Vec::new(),
    }
}

fn argument(node: Node) -> Option<(Scalar, Usage)> {
    use Unary::*;
    let of = Scalar::of;
    Some(match entry(node) {
        Entry::Op(Op::Unary(Exp | Sinh | Cosh | Tanh, x)) => (of(x), Usage::Exponent),
        Entry::Op(Op::Unary(Sin | Cos | Tan, x)) => (of(x), Usage::Phase),
        Entry::Op(Op::Unary(Atan | Asinh, x)) => (1.0 + of(x).abs(), Usage::Divisor),
        Entry::Op(Op::Unary(Ln | Log2 | Log10, x) | Op::Binary(Binary::Div, _, x)) => (of(x), Usage::Divisor),
        Entry::Op(Op::Binary(Binary::Pow, x, power)) if of(power).constant().is_none_or(|it| it < 0.0) => {
            (of(x), Usage::Divisor)
        }
        _ => return None,
    })
}

/// aᵇ = exp(b ln a), where b is no small number.
fn exponent(node: Node) -> Option<(Scalar, Usage)> {
    let (base, power) = match (entry(node), Graph::recording(|graph| graph.powers.get(&node).copied())) {
        (Entry::Op(Op::Binary(Binary::Pow, a, b)), _) => (Scalar::of(a), Scalar::of(b)),
        (_, Some((_, base, power))) => (Scalar::of(base), power.into()),
        _ => return None,
    };
    let is_steep = power.constant().is_none_or(|power| power.abs() > 4.0);
    is_steep.then(|| (power * base.abs().unary(Unary::Ln), Usage::Exponent))
}
