//! The tests of the public interface, in one binary so that they link once.

mod budgets;
#[cfg(feature = "cli")]
mod captures;
mod closures;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod compare;
#[cfg(feature = "cli")]
mod docs;
mod embedding;
mod errors;
#[cfg(feature = "cli")]
mod files;
mod hosts;
mod layers;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod limits;
#[cfg(all(feature = "cli", unix))]
mod mixed;
#[cfg(feature = "cli")]
mod models;
#[cfg(feature = "cli")]
mod outputs;
mod own_engine;
mod panics;
#[cfg(feature = "cli")]
mod pictures;
#[cfg(feature = "cli")]
mod piercing;
#[cfg(all(feature = "cli", feature = "rapier"))]
mod rapier_warnings;
#[cfg(feature = "cli")]
mod repl;
#[cfg(feature = "cli")]
mod resume;
#[cfg(feature = "cli")]
mod rigid_scripts;
#[cfg(feature = "cli")]
mod sandbox;
#[cfg(all(feature = "cli", unix))]
mod signals;
#[cfg(feature = "cli")]
mod sweep;
#[cfg(all(feature = "cli", unix))]
mod terminal;
mod twins;
