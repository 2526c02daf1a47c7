//! File formats: state files, meshes, robots and tables.

pub(crate) mod mesh;
pub(crate) mod robot;
pub(crate) mod state;
pub(crate) mod table;
mod xml;
