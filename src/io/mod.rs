//! File formats: state files, meshes and tables.

pub(crate) mod mesh;
pub(crate) mod state;
pub(crate) mod table;
