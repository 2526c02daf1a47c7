//! Which steps a loop works out a turn ahead.
//!
//! What waits for a root or a division fills the processor's queue, and keeps the next rows out.
//! So those, and all that they need, start a turn early.

use crate::kernel::op::{Binary, Op, Unary};
use crate::kernel::program::{Program, Step};

pub(super) struct Pipeline {
    /// For each step.
    pub is_early: Vec<bool>,
    /// The early steps that the others need.
    pub carried: Vec<usize>,
}

impl Pipeline {
    pub fn of(program: &Program) -> Self {
        /// More would not stay in registers.
        const MAX_CARRIED: usize = 6;
        let len = program.steps.len();
        let (mut is_early, mut is_needed_late) = (vec![false; len], vec![false; len]);
        for sink in program.column_sinks.iter().chain(&program.sum_sinks) {
            is_needed_late[sink.node as usize] = true;
        }
        let mut carried = Vec::new();
        for node in (program.first_varying..len).rev() {
            let Step::Op(op) = program.steps[node] else { continue };
            is_early[node] |= matches!(op, Op::Unary(Unary::Sqrt, _) | Op::Binary(Binary::Div, ..));
            let marks = if is_early[node] { &mut is_early } else { &mut is_needed_late };
            op.operands().for_each(|operand| marks[operand as usize] = true);
            carried.extend((is_early[node] && is_needed_late[node]).then_some(node));
        }
        if carried.len() > MAX_CARRIED {
            return Self { is_early: vec![false; len], carried: Vec::new() };
        }
        Self { is_early, carried }
    }
}
