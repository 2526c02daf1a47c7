//! File formats, as plain types that use nothing of the engine.

pub(crate) mod state;
