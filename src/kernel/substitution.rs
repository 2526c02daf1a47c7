//! Copies a formula within the graph that is being recorded, with other inputs.

use super::analysis::nodes_of;
use super::derivative::symmetric_sum;
use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::{Scalar, Truth, entry};

/// What stands for the inputs of a formula. With `None`, it stays as it is.
pub(crate) struct Substitution<'a> {
    pub input: &'a dyn Fn(usize) -> Option<Scalar>,
    /// For one input less another.
    pub difference: &'a dyn Fn(usize, usize) -> Option<Scalar>,
    /// Whether signs may move out of sums, which changes only the sign of a zero. Copies that differ in the sign
    /// of an input then share their nodes.
    pub moves_signs: bool,
}

impl Substitution<'_> {
    /// The copies can be run, but not differentiated: they lose the rules for powers and ties.
    pub fn apply(&self, outputs: &[Scalar]) -> Vec<Scalar> {
        let nodes = nodes_of(outputs);
        let mut copies: Vec<Option<Scalar>> = vec![None; Graph::recorded_len()];
        for node in nodes {
            copies[node as usize] = match entry(node) {
                Entry::Input(slot) => (self.input)(slot as usize),
                Entry::Op(op) if op.operands().any(|operand| copies[operand as usize].is_some()) => {
                    Some(self.copy(op, &|operand| copies[operand as usize].unwrap_or(Scalar::of(operand))))
                }
                _ => None,
            };
        }
        outputs.iter().map(|&output| copies[output.node() as usize].unwrap_or(output)).collect()
    }

    fn copy(&self, op: Op, of: &dyn Fn(Node) -> Scalar) -> Scalar {
        match op {
            Op::Binary(Binary::Sub, a, b)
                if let (Entry::Input(a), Entry::Input(b)) = (entry(a), entry(b))
                    && let Some(difference) = (self.difference)(a as usize, b as usize) =>
            {
                difference
            }
            Op::Binary(Binary::Add, a, b) if self.moves_signs => symmetric_sum(of(a), of(b)),
            Op::Binary(Binary::Sub, a, b) if self.moves_signs => symmetric_sum(of(a), -of(b)),
            Op::Binary(op, a, b) => of(a).binary(op, of(b)),
            Op::Unary(Unary::Abs, a) => of(a).negation_of().unwrap_or(of(a)).abs(),
            Op::Unary(op, a) => of(a).unary(op),
            Op::Select(condition, yes, no) => {
                let (condition, [yes, no]) = (Truth::Node(of(condition).node()), [yes, no].map(of));
                match no {
                    Scalar::Known(0.0) if self.moves_signs => yes.or_zero(condition),
                    _ => condition.select(yes, no),
                }
            }
            Op::Load { .. } | Op::Call { .. } => {
                let copy = op.renumbered(|operand| of(operand).node());
                Scalar::Node(Graph::recording(|graph| graph.intern(Entry::Op(copy))))
            }
        }
    }
}

/// Whether they may tell −0 from 0, as `atan2` does.
pub(crate) fn reads_sign_of_zero(outputs: &[Scalar]) -> bool {
    nodes_of(outputs).into_iter().any(|node| matches!(entry(node), Entry::Op(Op::Binary(Binary::Atan2, ..))))
}
