//! The file's top level, and the parts of a world.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::*;

/// What the set-up was given from outside.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct GivenEntry {
    pub params: BTreeMap<String, ParamEntry>,
    pub created: Vec<u64>,
    pub pinned: BTreeSet<String>,
    pub settings: DataEntry,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateFile {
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
    /// The ids of the set-up's bodies in order of creation, if a reload has kept them from counting up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub created: Vec<u64>,
    pub params: BTreeMap<String, ParamEntry>,
    pub clock: ClockEntry,
    pub counters: CountersEntry,
    pub settings: DataEntry,
    pub data: DataEntry,
    pub bodies: Vec<BodyEntry>,
    pub springs: Vec<SpringEntry>,
    pub surfaces: Vec<SurfaceEntry>,
    pub forces: Vec<ForceEntry>,
    pub hooks: Vec<HookEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<VariableEntry>,
    /// Each once, however many bodies have it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shapes: Vec<ShapeEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planes: Vec<PlaneEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joints: Vec<JointEntry>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub contact: ContactEntry,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hits: HitsEntry,
    pub touches: Option<TouchesEntry>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub memory: MemoryEntry,
    #[serde(default, skip_serializing_if = "is_default")]
    pub corners: CornersEntry,
    pub flight: Option<FlightEntry>,
    /// The start and the end of a step, if a bath has acted before it and not yet after it.
    pub bath_step: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub captures: Vec<CaptureEntry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub additions: Vec<AdditionEntry>,
    /// It was of format 1, which held only those of closures that hooks had made.
    #[serde(skip)]
    pub lacks_captures: bool,
    pub rapier: Option<RapierEntry>,
    /// Last in the file, so that a file cut short is known.
    pub end: EndMark,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct EndMark {
    pub complete: bool,
}

/// How many ids have been given out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CountersEntry {
    pub bodies: u64,
    pub others: u64,
    pub set_up: Option<SetUpEntry>,
}

/// What the scene's set-up made, to tell its files from another's.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SetUpEntry {
    pub bodies: u64,
    pub others: u64,
    pub names: u32,
    pub origin: Option<[u32; 2]>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BodyEntry {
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
    /// Of a kinematic body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch: Option<LaunchEntry>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lock: LockEntry,
    pub lifetime: Option<f64>,
    pub color: Option<ValueEntry>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub data: DataEntry,
    #[serde(default, skip_serializing_if = "is_default")]
    pub material: MaterialEntry,
    pub rigid: Option<RigidEntry>,
    /// Those of a body that the set-up makes are left out.
    pub visuals: Option<Vec<VisualEntry>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VisualEntry {
    pub part: PartEntry,
    pub color: Option<[f64; 3]>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RigidEntry {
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
pub(crate) struct PlaneEntry {
    pub id: u64,
    pub plane: HalfSpaceEntry,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HalfSpaceEntry {
    pub normal: [f64; 3],
    pub point: [f64; 3],
    pub name: Option<String>,
    pub color: Option<ValueEntry>,
    pub material: MaterialEntry,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct JointEntry {
    pub id: u64,
    pub kind: String,
    pub ends: Vec<EndEntry>,
    /// Its coordinate, if the state holds that.
    pub angle: Option<f64>,

    pub offset: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: BTreeMap<String, f64>,
    pub fitting: FittingEntry,
    pub recipe: Option<CapturedEntry>,
    /// The ids of the joints of its series or its coupling, with their weights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub linked: Vec<(u64, f64)>,
    /// They replace the effort of its `fitting`, and the target or the control.
    pub effort: Option<ClosureEntry>,
    pub command: Option<ClosureEntry>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FittingEntry {
    pub length: Option<f64>,
    pub axes: Option<[[[f64; 3]; 3]; 2]>,
    pub limits: Option<[f64; 2]>,
    pub motor: Option<MotorEntry>,
    pub effort: SignalEntry,
    #[serde(skip_serializing_if = "is_default")]
    pub damping: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub friction: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub armature: f64,
    pub spring: Option<JointSpringEntry>,
    pub servo: Option<ServoEntry>,
    pub actuator: Option<ActuatorEntry>,
    pub break_force: Option<f64>,
    pub is_broken: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub collides: bool,
    pub conditions: Option<usize>,
    pub run: Option<[f64; 2]>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MotorEntry {
    pub speed: f64,
    pub max_force: f64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum SignalEntry {
    Number(f64),
    /// w, x, y, z
    Rotation([f64; 4]),
}

impl Default for SignalEntry {
    fn default() -> Self {
        Self::Number(0.0)
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct JointSpringEntry {
    pub k: f64,
    pub rest: f64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServoEntry {
    pub target: SignalEntry,
    pub k: f64,
    pub damping: f64,
    pub max_force: f64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActuatorEntry {
    pub control: SignalEntry,
    pub control_range: [f64; 2],
    pub gain: f64,
    pub law: LinearLawEntry,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LinearLawEntry {
    pub force: f64,
    pub k: f64,
    pub damping: f64,
    pub bounds: [f64; 2],
}

/// A point on a body, in the body's axes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OffsetEntry {
    pub body: u64,
    pub at: [f64; 3],
}

/// A closure is code, which the scene's set-up makes again. One that was made later has a recipe.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClosureEntry {
    pub recipe: Option<CapturedEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum EndEntry {
    Body(u64),
    Point([f64; 3]),
    Offset(OffsetEntry),
    Path(ClosureEntry),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SpringEntry {
    pub id: u64,
    pub ends: [EndEntry; 2],
    pub k: f64,
    pub damping: f64,
    pub rest: f64,
    pub max_stretch: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub collides: bool,
    pub law: Option<ClosureEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SurfaceEntry {
    pub id: u64,
    pub triangles: Vec<[u64; 3]>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub thickness: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub material: MaterialEntry,
    pub color: Option<ValueEntry>,
    /// Each corner, and where it was when the surface was made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rest: Vec<(u64, [f64; 3])>,
    #[serde(default)]
    pub rest_volume: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ElementsEntry {
    pub rate: f64,
    pub overlaps: Vec<[u64; 2]>,
    pub groups: Vec<ElementGroupEntry>,
}

/// Elements whose values differ from `form` in their numbers alone. The lists have element after element.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ElementGroupEntry {
    pub arity: usize,
    pub form: ValueEntry,
    pub places: Vec<u32>,
    pub bodies: Vec<u64>,
    pub numbers: Vec<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ForceEntry {
    pub id: u64,
    pub enabled: bool,
    /// "animate", or the name of a type of force.
    pub kind: String,
    pub targets: Option<Vec<TargetEntry>>,
    pub surface: Option<u64>,
    pub elements: Option<ElementsEntry>,
    #[serde(flatten)]
    pub parameters: BTreeMap<String, f64>,
    /// An animation's. If it `stays`, it has no path, and the entry no recipe.
    pub body: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stays: bool,
    pub turn: Option<ClosureEntry>,
    pub recipe: Option<CapturedEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum TargetEntry {
    Body(u64),
    Offset(OffsetEntry),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HookEntry {
    pub id: u64,
    pub enabled: bool,
    #[serde(flatten)]
    pub trigger: TriggerEntry,
    pub recipe: Option<CapturedEntry>,
    pub condition_recipe: Option<CapturedEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum TriggerEntry {
    Every {
        start: f64,
        period: f64,
        fired: u64,
    },
    After {
        time: f64,
    },
    OnStep,
    OnFrame,
    OnCollision,
    OnTouch,
    When {
        once: bool,
        watcher: WatcherEntry,
        #[serde(default, skip_serializing_if = "is_default")]
        is_due: bool,
    },
    Probe {
        name: String,
        history: Option<HistoryEntry>,
    },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HistoryEntry {
    pub times: Vec<f64>,
    pub values: Vec<ReadingEntry>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum ReadingEntry {
    Number(f64),
    Vector([f64; 3]),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct VariableEntry {
    pub id: u64,
    pub value: f64,
    pub mass_of: Option<u64>,
    pub recipe: Option<CapturedEntry>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LockEntry {
    pub pos: [bool; 3],
    pub rot: [bool; 3],
}

/// How a kinematic body was last set going.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LaunchEntry {
    pub time: f64,
    pub pos: [f64; 3],
    pub vel: [f64; 3],
    /// w, x, y, z
    pub rot: [f64; 4],
    pub omega: [f64; 3],
}

/// A call of a function that the host has registered, which has made the parts with these ids, the last left out.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AdditionEntry {
    pub name: String,
    pub argument: ValueEntry,
    pub first_body: u64,
    pub parts: [u64; 2],
}
