//! Which `Whole` numbers the interpreter may hold as floats. Only `switch` can tell 1.0 from 1.

use rustc_hash::FxHashSet;

use crate::kernel::Scalar;
use crate::script::builtins::Math;

/// They give an integer for any number.
const ROUNDINGS: [&str; 8] = ["floor", "ceiling", "ceil", "round", "int", "to_int", "div", "sign"];

/// Each by its node, or by its bits if it is a constant.
#[derive(Default)]
pub(super) struct MaybeFloats(FxHashSet<(bool, u64)>);

fn key(x: Scalar) -> (bool, u64) {
    match x {
        Scalar::Known(x) | Scalar::Tracked(x, _) => (false, x.to_bits()),
        Scalar::Node(node) => (true, node.into()),
    }
}

impl MaybeFloats {
    pub fn add(&mut self, value: &Math) {
        match value {
            &Math::Whole(x) => _ = self.0.insert(key(x)),
            Math::Array(items) => items.iter().for_each(|item| self.add(item)),
            _ => {}
        }
    }

    pub fn contains(&self, value: &Math) -> bool {
        match value {
            &Math::Whole(x) => self.0.contains(&key(x)),
            Math::Array(items) => items.iter().any(|item| self.contains(item)),
            _ => false,
        }
    }

    /// A quotient or a power of integers may be a fraction, and what follows from that stays a float.
    pub fn follow(&mut self, function: &str, args: &[Math], result: &Math) {
        let is_passed_on = args.iter().any(|arg| self.contains(arg)) && !ROUNDINGS.contains(&function);
        if is_passed_on || ["/", "**", "pow"].contains(&function) {
            self.add(result);
        }
    }
}
