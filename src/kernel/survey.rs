//! What the graph that is being recorded tells of a formula: where it branches, and its degree.

use super::external::callee;
use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::{Scalar, Truth, entry};

fn nodes_of(outputs: &[Scalar]) -> Vec<Node> {
    let roots: Vec<Node> = outputs.iter().map(|output| output.node()).collect();
    Graph::recording(|graph| graph.reachable(roots))
}

/// A number that stays the same for as long as every branch does. `None` if there is no branch.
pub(crate) fn branches(outputs: &[Scalar]) -> Option<Scalar> {
    use Unary::{Abs, Ceil, Floor, Round, Trunc};
    let flag = |truth: Truth| truth.select(1.0, 0.0);
    let outcome = |node: Node| match entry(node) {
        Entry::Op(Op::Binary(Binary::Less | Binary::LessOrEqual, ..)) => Some(flag(Truth::Node(node))),
        Entry::Op(Op::Unary(Abs, x) | Op::Binary(Binary::Atan2, x, _)) => Some(flag(Scalar::of(x).less(0.0))),
        Entry::Op(Op::Unary(Floor | Ceil | Trunc | Round, _)) => Some(Scalar::Node(node)),
        Entry::Op(Op::Binary(Binary::Rem, a, b)) => Some((Scalar::of(a) / Scalar::of(b)).unary(Trunc)),
        Entry::Op(Op::Call { callee: index, args }) => callee(index).branch(args.map(Scalar::of)),
        _ => None,
    };
    nodes_of(outputs).into_iter().filter_map(outcome).reduce(|all, one| all.binary(Binary::Hash, one))
}

/// The highest degree of the outputs, if they are polynomials in the input `variable`.
pub(crate) fn degree(outputs: &[Scalar], variable: usize) -> Option<usize> {
    let nodes = nodes_of(outputs);
    let mut degrees = vec![0usize; Graph::recorded_len()];
    for node in nodes {
        let of = |node: Node| degrees[node as usize];
        degrees[node as usize] = match entry(node) {
            Entry::Input(input) => usize::from(input as usize == variable),
            Entry::Constant(_) => 0,
            Entry::Op(op) if op.operands().all(|operand| of(operand) == 0) => 0,
            Entry::Op(Op::Unary(Unary::Neg, a)) => of(a),
            Entry::Op(Op::Binary(Binary::Add | Binary::Sub, a, b)) => of(a).max(of(b)),
            Entry::Op(Op::Binary(Binary::Mul, a, b)) => of(a).checked_add(of(b))?,
            Entry::Op(Op::Binary(Binary::Div, a, b)) if of(b) == 0 => of(a),
            Entry::Op(_) => return None,
        };
    }
    outputs
        .iter()
        .map(|output| output.constant().map_or_else(|| degrees[output.node() as usize], |_| 0))
        .max()
}
