//! What the graph that is being recorded tells of a formula: where it branches, and its degree.

use super::derivative::{is_sum_of_squares, sparse_tangents, wave_slope};
use super::external::callee;
use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::{Scalar, Truth, entry};

pub(super) fn nodes_of(outputs: &[Scalar]) -> Vec<Node> {
    let roots: Vec<Node> = outputs.iter().map(|output| output.node()).collect();
    Graph::recording(|graph| graph.reachable(roots))
}

/// For each length that changes with `variable`, whether it shrinks by more than rounding. Where that ends at 0, it has a kink.
fn shrinking_lengths(nodes: &[Node], variable: Scalar) -> Vec<Truth> {
    let square = |&node: &Node| match entry(node) {
        Entry::Op(Op::Unary(Unary::Sqrt, x)) => Some(Scalar::of(x)).filter(|&x| is_sum_of_squares(x, 10)),
        Entry::Op(Op::Binary(Binary::Hypot, a, b)) => {
            Some(Scalar::of(a) * Scalar::of(a) + Scalar::of(b) * Scalar::of(b))
        }
        _ => None,
    };
    let squares: Vec<Scalar> = nodes.iter().filter_map(square).collect();
    let rates = sparse_tangents(&squares, &[(variable, 0, Scalar::ONE)]);
    let shrinks = |(&square, rate): (&Scalar, Vec<(_, Scalar)>)| Some(rate.first()?.1.less(-1e-6 * square));
    squares.iter().zip(rates).filter_map(shrinks).collect()
}

fn flag(truth: Truth) -> Scalar {
    truth.select(1.0, 0.0)
}

/// If a node is a branch: a number that stays the same for as long as that does.
pub(super) fn branch_outcome(node: Node) -> Option<Scalar> {
    use Unary::{Abs, Acos, Asin, Ceil, Floor, Round, Tan, Trunc};
    match entry(node) {
        Entry::Op(Op::Binary(Binary::Less | Binary::LessOrEqual, ..)) => Some(flag(Truth::Node(node))),
        Entry::Op(Op::Unary(Abs, x) | Op::Binary(Binary::Atan2, x, _)) => Some(flag(Scalar::of(x).less(0.0))),
        Entry::Op(Op::Unary(Floor | Ceil | Trunc | Round, _)) => Some(Scalar::Node(node)),
        Entry::Op(Op::Binary(Binary::Rem, a, b)) => Some((Scalar::of(a) / Scalar::of(b)).unary(Trunc)),
        Entry::Op(Op::Unary(Asin | Acos, x)) => wave_slope(Scalar::of(x)).map(|slope| flag(slope.less(0.0))),
        Entry::Op(Op::Unary(Tan, x)) => Some((Scalar::of(x) / std::f64::consts::PI).unary(Round)),
        Entry::Op(Op::Call { callee: index, args }) => callee(index).branch(args.map(Scalar::of)),
        _ => None,
    }
}

/// A number that stays the same for as long as every branch does, those that a function of `variable` hides included.
/// `None` if there is no branch.
pub(crate) fn branches(outputs: &[Scalar], variable: Scalar) -> Option<Scalar> {
    let nodes = nodes_of(outputs);
    let lengths = shrinking_lengths(&nodes, variable).into_iter().map(flag);
    let outcomes = nodes.into_iter().filter_map(branch_outcome).chain(lengths);
    outcomes.reduce(|all, one| all.binary(Binary::Hash, one))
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
    let degree = |output: &Scalar| if let Scalar::Node(node) = *output { degrees[node as usize] } else { 0 };
    outputs.iter().map(degree).max()
}
