//! What the machine gives: budgets of time and memory, files, SIMD and threads.

pub(crate) mod budget;
pub(crate) mod files;
pub(crate) mod guard;
pub(crate) mod pairs;
pub(crate) mod simd;
#[cfg_attr(target_family = "wasm", path = "stack_wasm.rs")]
pub(crate) mod stack;
pub(crate) mod threads;
pub(crate) mod wide;
