//! The hash-consed graph that arithmetic on `Scalar`s is recorded into.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::external::Callee;
use super::op::{Node, Op};
use crate::platform::guard::Guard;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Entry {
    Input(u32),
    /// The bits of a number.
    Constant(u64),
    Op(Op),
}

/// Operations in an order in which operands come first. Equal operations are one node.
#[derive(Clone, Default)]
pub(crate) struct Graph {
    pub(super) entries: Vec<Entry>,
    nodes: FxHashMap<Entry, Node>,
    /// Nodes that are `sign * base ** exponent` written out. The power rule is finite at 0 where the
    /// product rule on `x * sqrt(x)` is not.
    pub(super) powers: FxHashMap<Node, (f64, Node, f64)>,
    /// The selects of `min` and `max`, which have the mean of both slopes at a tie.
    pub(super) extremes: FxHashSet<Node>,
    pub(super) callees: Vec<Callee>,
}

thread_local! {
    static RECORDING: RefCell<Graph> = RefCell::default();
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
}

impl Graph {
    /// Runs `build`, and adds the arithmetic that it does on `Scalar`s to this graph.
    pub fn record<T>(&mut self, build: impl FnOnce() -> T) -> T {
        let mut swap = || RECORDING.with_borrow_mut(|recording| std::mem::swap(recording, self));
        swap();
        let _swap_back = Guard::new(IS_RECORDING.replace(true), |was_recording| {
            IS_RECORDING.set(*was_recording);
            swap();
        });
        build()
    }

    pub fn is_recording() -> bool {
        IS_RECORDING.get()
    }

    /// The size of the graph that is being recorded.
    pub fn recorded_len() -> usize {
        Self::recording(|graph| graph.entries.len())
    }

    pub(super) fn recording<T>(access: impl FnOnce(&mut Self) -> T) -> T {
        RECORDING.with_borrow_mut(access)
    }

    pub(super) fn intern(&mut self, entry: Entry) -> Node {
        *self.nodes.entry(entry).or_insert_with(|| {
            self.entries.push(entry);
            self.entries.len() as Node - 1
        })
    }

    /// The nodes that `roots` depend on, operands first.
    pub(super) fn reachable(&self, roots: impl IntoIterator<Item = Node>) -> Vec<Node> {
        let mut needed = vec![false; self.entries.len()];
        for root in roots {
            needed[root as usize] = true;
        }
        for (node, entry) in self.entries.iter().enumerate().rev() {
            if let (true, Entry::Op(op)) = (needed[node], entry) {
                op.operands().for_each(|operand| needed[operand as usize] = true);
            }
        }
        (0..needed.len() as Node).filter(|&node| needed[node as usize]).collect()
    }
}
