//! What integrators, events and contact carry from one step to the next.  `world/state_file/stored.rs` pairs
//! them with the engine's types, which say what each field means.

use serde::{Deserialize, Serialize};

use super::HandleEntry;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ClockEntry {
    pub reached: f64,
    pub origin: f64,
    pub dt: f64,
    pub ticks: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MemoryEntry {
    pub steps: StepsEntry,
    pub stiffness: StiffnessEntry,
    #[serde(skip_serializing_if = "super::is_default")]
    pub scales: ScalesEntry,
    #[serde(skip_serializing_if = "super::is_default")]
    pub substeps: SubstepsEntry,
    pub history: Vec<Vec<f64>>,
    pub linearised_at: Vec<f64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SubstepsEntry {
    pub choice: Option<ChoiceEntry>,
    pub length: f64,
    pub implicit_length: f64,
    pub peak_energy: f64,
    pub is_settled: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ChoiceEntry {
    MultirateVerlet,
    TrBdf2,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScalesEntry {
    pub peaks: Vec<f64>,
    pub mean_squares: Vec<f64>,
    pub is_from_zero: Vec<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub has_reached_zero: Vec<bool>,
    pub elapsed: f64,
    pub changes: [f64; 2],
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StepsEntry {
    pub next: f64,
    pub last: f64,
    pub last_error: f64,
    pub order: u8,
    pub alike: u8,
    pub whole_jacobians: u8,
    pub fingerprint: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StiffnessEntry {
    pub since: Option<f64>,
    pub steps_unchecked: u32,
    pub strikes: u32,
    pub false_alarms: u32,
    pub explicit_reach: f64,
    pub stiff_step: f64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FlightEntry {
    pub bounds: SpanEntry,
    pub start: Vec<f64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SpanEntry {
    pub start: f64,
    pub end: f64,
    pub h: f64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CornersEntry {
    pub since: Option<f64>,
    pub until: Option<f64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WatcherEntry {
    pub direction: DirectionEntry,
    pub side: f64,
    pub is_waking: bool,
    pub latest: Option<ArrivalEntry>,
    pub is_at_crossing: bool,
    pub was_acted_on: bool,
    pub has_bounced: [bool; 2],
    pub gaps: GapsEntry,
    pub fastest: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DirectionEntry {
    Falling,
    Either,
    Rising,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArrivalEntry {
    pub time: f64,
    pub side: f64,
    pub band: f64,
    pub blind: f64,
    pub speed: f64,
    pub delay: f64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GapsEntry {
    pub last: f64,
    pub longest: f64,
    pub crowded: u32,
    pub first_crowded: f64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ContactEntry {
    pub phase: PhaseEntry,
    pub strain: f64,
    pub strained_at: f64,
    pub together_until: f64,
    pub was_together: bool,
    pub together_steps: u64,
    pub first_together: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub presses: Vec<PressEntry>,
    #[serde(skip_serializing_if = "super::is_default")]
    pub manifolds: ManifoldsEntry,
    pub islands: Option<IslandsEntry>,
    #[serde(skip_serializing_if = "super::is_default")]
    pub has_edits: bool,
    #[serde(skip_serializing_if = "super::is_default")]
    pub is_revised: bool,
    #[serde(skip_serializing_if = "super::is_default")]
    pub step_rate: f64,
    #[serde(skip_serializing_if = "super::is_default")]
    pub surfaces: SurfaceContactEntry,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SurfaceContactEntry {
    pub is_touching: bool,
    pub forces: Vec<SurfaceForceEntry>,
    pub crushed: Vec<u64>,
}

/// Its bodies, what tells it from others between those, their weights, its normal and its force.
pub(crate) type SurfaceForceEntry = ([u64; 4], [u32; 2], [f64; 4], [f64; 3], [f64; 3]);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ManifoldsEntry {
    pub all: Vec<ManifoldEntry>,
    /// Each has its two anchors, its normal, its two forces and its torque.
    pub points: Vec<[[f64; 3]; 6]>,
}

/// Its key and the range of its points; then its position, the columns of its rotation, its axis, and its margin and overlap.
pub(crate) type ManifoldEntry = ([u64; 6], [[f64; 3]; 6]);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct IslandsEntry {
    pub sleepers: Vec<SleeperEntry>,
    pub crowd: Vec<(u64, f64)>,
    pub homes: Vec<(u64, usize)>,
    pub parts: Vec<IslandEntry>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SleeperEntry {
    pub bodies: Vec<u64>,
    pub fingerprint: u32,
    pub manifolds: Option<ManifoldsEntry>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct IslandEntry {
    pub bodies: Vec<u64>,
    pub is_crowd: bool,
    pub memory: MemoryEntry,
    pub contact: ContactEntry,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PhaseEntry {
    #[default]
    Edited,
    Stepped,
    #[serde(rename = "settled")]
    Resolved,
}

/// The rows of two bodies, a point and the force there.
pub(crate) type PressEntry = ([usize; 2], [f64; 3], [f64; 3]);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HitsEntry {
    pub queue: Vec<HitEntry>,
    pub next_hook: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HitEntry {
    pub a: u64,
    pub b: HandleEntry,
    pub time: f64,
    pub point: [f64; 3],
    pub normal: [f64; 3],
    pub impulse: f64,
    pub friction_impulse: [f64; 3],
}

/// Rapier's own state. Any version must be able to pass over it.
#[derive(Serialize, Deserialize)]
pub(crate) struct RapierEntry {
    pub version: String,
    /// The model has not changed since its step.
    #[serde(default)]
    pub is_current: bool,
    #[serde(default)]
    pub checksum: u32,
    #[serde(default)]
    pub data: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TouchesEntry {
    pub pairs: Vec<(u64, super::HandleEntry)>,
    pub reached: Vec<TouchEntry>,
    pub queue: Vec<TouchEntry>,
    pub next_hook: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TouchEntry {
    pub a: u64,
    pub b: super::HandleEntry,
    pub begins: bool,
    pub time: f64,
}
