//! Format 1 of the state file. Released files must keep opening, so these types only ever gain
//! optional fields; any other change is a new format with a migration.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::geometry::Outline;
use crate::ode::{Clock, Memory};
use crate::world::corners::Corners;
use crate::world::joint::{Fitting, JointKind};
use crate::world::model::Counters;
use crate::world::step::Flight;
use crate::world::{Data, Material, Params, Plane, Trigger, Value, hits, rapier, restraint};

pub(super) const FORMAT: i64 = 1;

#[derive(Deserialize)]
pub(super) struct Header {
    pub format: Option<i64>,
}

/// What the set-up was given from outside.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Given {
    pub params: Params,
    pub(super) pinned: BTreeSet<String>,
    pub(super) settings: BTreeMap<String, Value>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StateFile {
    pub format: i64,
    pub time: f64,
    pub work: f64,
    pub steps: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rejected: u64,
    pub evaluations: u64,
    /// How many 32-bit words the random generator has given.
    pub random_words: u64,
    pub carry: f64,
    pub last_frame: Option<f64>,
    pub step_hooks_due: Option<u64>,
    /// The settings that came from flags or a config file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pinned: BTreeSet<String>,
    pub params: Params,
    pub clock: Clock,
    pub counters: Counters,
    pub settings: BTreeMap<String, Value>,
    pub data: Data,
    pub bodies: Vec<BodyEntry>,
    pub springs: Vec<SpringEntry>,
    pub surfaces: Vec<SurfaceEntry>,
    pub forces: Vec<ForceEntry>,
    pub hooks: Vec<HookEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<VariableEntry>,
    /// Each once, however many bodies have it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<Arc<Outline>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planes: Vec<PlaneEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joints: Vec<JointEntry>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub contact: restraint::Record,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hits: hits::Pending,
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: Memory,
    #[serde(default, skip_serializing_if = "is_default")]
    pub corners: Corners,
    pub flight: Option<Arc<Flight>>,
    pub rapier: Option<rapier::Blob>,
    /// Last in the file, so that a file cut short is known.
    pub end: EndMark,
}

#[derive(Serialize, Deserialize)]
pub(super) struct EndMark {
    pub complete: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BodyEntry {
    pub id: u64,
    pub name: Option<String>,
    pub pos: [f64; 3],
    pub vel: [f64; 3],
    pub mass: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub radius: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fixed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub born: f64,
    pub lifetime: Option<f64>,
    pub color: Option<Value>,
    #[serde(default, skip_serializing_if = "Data::is_empty")]
    pub data: Data,
    #[serde(default, skip_serializing_if = "is_default")]
    pub material: Material,
    pub rigid: Option<RigidEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RigidEntry {
    /// w, x, y, z
    pub rot: [f64; 4],
    pub omega: [f64; 3],
    /// Its place among the `shapes`.
    pub shape: Option<usize>,
    /// By columns, in the body's axes.
    pub inertia: [[f64; 3]; 3],
    pub follows_mass: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlaneEntry {
    pub id: u64,
    pub plane: Plane,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct JointEntry {
    pub id: u64,
    pub kind: JointKind,
    pub ends: Vec<EndEntry>,
    /// A hinge's, unwrapped.
    pub angle: Option<f64>,
    /// A bead's.
    pub offset: Option<f64>,
    pub fitting: Fitting,
    pub recipe: Option<Value>,
}

/// A point on a body, in the body's axes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OffsetEntry {
    pub body: u64,
    pub at: [f64; 3],
}

/// A closure is code, which the scene's set-up makes again. One that was made later has a recipe.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ClosureEntry {
    pub recipe: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum EndEntry {
    Body(u64),
    Point([f64; 3]),
    Offset(OffsetEntry),
    Path(ClosureEntry),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SpringEntry {
    pub id: u64,
    pub ends: [EndEntry; 2],
    pub k: f64,
    pub damping: f64,
    pub rest: f64,
    pub max_stretch: Option<f64>,
    pub law: Option<ClosureEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SurfaceEntry {
    pub id: u64,
    pub triangles: Vec<[u64; 3]>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ForceEntry {
    pub id: u64,
    pub enabled: bool,
    #[serde(flatten)]
    pub kind: ForceKind,
    pub recipe: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum ForceKind {
    Gravitation {
        g: f64,
        softening: f64,
        theta: Option<f64>,
    },
    Force(LawEntry),
    Torque(LawEntry),
    Potential(LawEntry),
    PairForce(LawEntry),
    PairPotential(LawEntry),
    Wind {
        surface: u64,
        density: f64,
    },
    Animate {
        body: u64,
        /// It has no path, and the entry no recipe.
        #[serde(default, skip_serializing_if = "is_default")]
        stays: bool,
        turn: Option<ClosureEntry>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct LawEntry {
    pub targets: Option<Vec<TargetEntry>>,
    pub cutoff: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum TargetEntry {
    Body(u64),
    Offset(OffsetEntry),
}

#[derive(Serialize, Deserialize)]
pub(super) struct HookEntry {
    pub id: u64,
    pub enabled: bool,
    #[serde(flatten)]
    pub trigger: Trigger,
    pub recipe: Option<Value>,
    pub condition_recipe: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VariableEntry {
    pub id: u64,
    pub value: f64,
    pub mass_of: Option<u64>,
    pub recipe: Option<Value>,
}
