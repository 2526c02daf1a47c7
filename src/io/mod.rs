//! File formats: state files, meshes and tables.

mod mesh;
pub(crate) mod state;
pub(crate) mod table;
