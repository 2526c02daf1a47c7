//! The mathematical built-ins, each written once on [`Scalar`](crate::kernel::Scalar)s.
//!
//! The interpreter calls them with known numbers, and the compiler with nodes of a graph. So they
//! mean the same on both paths, and their derivatives follow from those of the graph's operations.

mod calculus;
mod form;
mod math;
mod matrices;
mod noise;
mod numbers;
mod operators;
mod register;
mod rotations;
mod statistics;
mod systems;
mod vectors;

use std::sync::LazyLock;

pub(super) use calculus::Operator;
pub(super) use form::Form;
pub(super) use math::{Math, Matrix, MatrixValue, Rotation};
pub(super) use matrices::check_size;
pub(super) use operators::{apply_assignment, equal, is_operator, operate};
pub(super) use register::{Key, component, register, with_component};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result, Warning};
use crate::kernel::Truth;

/// The most items that one call may make: far above real use, and far below all memory.
pub(super) const MAX_ITEMS: usize = 50_000_000;

/// Collects the conditions under which a built-in would throw.
pub(super) struct Checks {
    pub fault: Truth,
    pub warning: Option<Warning>,
}

impl Checks {
    pub fn new() -> Self {
        Self { fault: Truth::FALSE, warning: None }
    }

    /// Throws if `ok` is known to be false. If that depends on the state, the kernel finds out.
    fn require(&mut self, ok: Truth, error: impl FnOnce() -> Error) -> Result<()> {
        if ok == Truth::FALSE {
            return Err(error());
        }
        self.fault = self.fault | !ok;
        Ok(())
    }
}

type Rule = fn(&[Math], &mut Checks) -> Result<Math>;

pub(super) struct Builtin {
    /// As the reference shows it: `name(a, b)`.
    signature: &'static str,
    /// Empty for one that is described together with the one before.
    doc: &'static str,
    pub rule: Rule,
}

const fn builtin(signature: &'static str, doc: &'static str, rule: Rule) -> Builtin {
    Builtin { signature, doc, rule }
}

impl Builtin {
    fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    fn arity(&self) -> usize {
        self.signature.split(',').count()
    }
}

/// The one section whose rules may warn.
const SYSTEMS: &str = "Linear algebra";
const SECTIONS: [(&str, &[Builtin]); 7] = [
    ("Numbers", numbers::ALL),
    ("Numbers", statistics::ALL),
    ("Numbers", noise::ALL),
    ("Vectors", vectors::ALL),
    ("Rotations", rotations::ALL),
    ("Matrices", matrices::ALL),
    (SYSTEMS, systems::ALL),
];

pub(super) fn find(name: &str, arity: usize) -> Option<&'static Builtin> {
    static INDEX: LazyLock<FxHashMap<&str, Vec<&Builtin>>> = LazyLock::new(|| {
        let mut index = FxHashMap::<_, Vec<_>>::default();
        for builtin in SECTIONS.iter().flat_map(|(_, all)| *all) {
            index.entry(builtin.name()).or_default().push(builtin);
        }
        index
    });
    INDEX.get(name)?.iter().copied().find(|builtin| builtin.arity() == arity)
}
