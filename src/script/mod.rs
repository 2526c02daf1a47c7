//! Scripts: the Rhai engine with our dialect, its bindings to the world, and the closure compiler.

mod api;
mod bindings;
mod builtins;
mod captures;
mod chain;
mod closure;
mod control;
mod convert;
mod curves;
mod display;
mod embedding;
mod engine;
mod errors;
mod freezing;
mod handles;
mod internals;
mod lint;
mod lower;
mod modules;
mod nesting;
mod options;
mod package;
mod parameters;
mod params;
mod placement;
mod plugin;
mod rewrite;
mod routine;
mod running;
mod runtime;
mod saving;
mod scene;
mod scoping;
mod session;
mod sites;
mod tokens;
mod tracking;

pub use embedding::{Embedding, Message};
pub use package::Package;
pub use scene::Scene;
#[cfg(feature = "cli")]
pub(crate) use {
    api::{API, parts_of},
    modules::STDLIB,
    session::Checkpoint,
    tokens::{files_named, is_unfinished},
};
#[cfg(any(test, feature = "player"))]
pub(crate) use {
    params::ParamRead,
    runtime::Options,
    session::{SavedRun, Session},
};
