//! Plain data, shapes and materials.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::is_default;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ValueEntry {
    Unit,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    Vector([f64; 3]),
    /// w, x, y, z
    Rotation([f64; 4]),
    Matrix(Vec<Vec<f64>>),
    Array(Vec<ValueEntry>),
    Map(DataEntry),
    Handle(HandleEntry),
    /// On a body, in its axes.
    Point(HandleEntry, [f64; 3]),
}

pub(crate) type DataEntry = BTreeMap<String, ValueEntry>;

/// A part, by its `id`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum HandleEntry {
    Body(u64),
    Spring(u64),
    Force(u64),
    Hook(u64),
    Surface(u64),
    Variable(u64),
    Joint(u64),
    Plane(u64),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ParamEntry {
    Value(ValueEntry),
    /// As typed after `--set name=`.
    Typed(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum ShapeEntry {
    Sphere { radius: f64 },
    Cuboid { size: [f64; 3] },
    Capsule { radius: f64, height: f64 },
    Cylinder { radius: f64, height: f64 },
    Cone { radius: f64, height: f64 },
    Ellipsoid { radii: [f64; 3] },
    Convex { points: Vec<[f64; 3]> },
    Mesh(MeshEntry),
    Heightfield(HeightfieldEntry),
    Compound { parts: Vec<PartEntry> },
    Placed { parts: Vec<PartEntry> },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MeshEntry {
    pub vertices: Vec<[f64; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HeightfieldEntry {
    pub heights: Vec<Vec<f64>>,
    pub size: [f64; 2],
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PartEntry {
    pub shape: ShapeEntry,
    pub pos: [f64; 3],
    pub rot: [f64; 4],
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MaterialEntry {
    pub restitution: Option<f64>,
    pub friction: Option<f64>,
    pub static_friction: Option<f64>,
    pub rolling_friction: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_ghost: bool,
    pub group: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub layer: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub hits: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_sensor: bool,
    pub filter: Option<FilterEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FilterEntry {
    pub model: u64,
    pub link: u32,
    pub skips: Vec<u32>,
    pub masks: [u32; 2],
    pub part: u32,
    pub pairs: Vec<(u32, f64)>,
    pub priority: Option<i64>,
    pub is_frictionless: bool,
}
