//! Splits off the part of a formula that stays the same for each row, so that it is worked out once.

use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::Scalar;

/// How an input, or what follows from inputs, changes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Never,
    ByRow,
    ByRun,
}

impl Graph {
    /// A copy in which the `outputs` read nothing that changes by row alone but the inputs from `first` on; and
    /// the values of this graph that those inputs stand for.
    pub fn hoist(
        &self,
        outputs: &[Scalar],
        change: impl Fn(usize) -> Change,
        first: usize,
    ) -> (Self, Vec<Scalar>) {
        let roots = outputs.iter().filter(|output| output.constant().is_none()).map(|output| output.node());
        let nodes = self.reachable(roots.clone());
        let (mut changes, mut is_read) =
            (vec![Change::Never; self.entries.len()], vec![false; self.entries.len()]);
        for &node in &nodes {
            changes[node as usize] = match self.entries[node as usize] {
                Entry::Input(input) => change(input as usize),
                Entry::Constant(_) => Change::Never,
                Entry::Op(op) => op.operands().map(|it| changes[it as usize]).max().unwrap_or(Change::Never),
            };
        }
        roots.for_each(|root| is_read[root as usize] = true);
        let (mut rest, mut hoisted) = (self.clone(), Vec::new());
        for node in nodes.into_iter().rev().map(|node| node as usize) {
            match self.entries[node] {
                _ if !is_read[node] => {}
                entry if changes[node] == Change::ByRow && !is_truth(entry) => {
                    rest.entries[node] = Entry::Input((first + hoisted.len()) as u32);
                    hoisted.push(Scalar::Node(node as Node));
                }
                Entry::Op(op) => op.operands().for_each(|operand| is_read[operand as usize] = true),
                _ => {}
            }
        }
        (rest, hoisted)
    }
}

fn is_truth(entry: Entry) -> bool {
    use Binary::{And, Equal, Less, LessOrEqual, Or};
    matches!(
        entry,
        Entry::Op(Op::Unary(Unary::Not, _) | Op::Binary(And | Equal | Less | LessOrEqual | Or, ..))
    )
}
