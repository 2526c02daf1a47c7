//! The messages that carry frames to the player. `player/messages.js` reads them.
//!
//! A clip is an animation of some frames in a row. It takes the place of all frames from its first time on.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::swarm::Swarm;
use super::tracks::{Grade, write_gap, write_track};
use crate::export::recording::{Animation, Span, Trajectory};
use crate::geometry::Vec3;
use crate::model::Exhibit;

/// Those of a pose and of a rate: all the bits that a 32-bit float has, and then fewer.
pub(super) const GRADES: [[Grade; 2]; 3] = [
    [Grade { bits: 23, range: 64.0 }; 2],
    [Grade { bits: 16, range: 4096.0 }, Grade { bits: 12, range: 4096.0 }],
    [Grade { bits: 12, range: 4096.0 }, Grade { bits: 6, range: 4096.0 }],
];

/// The first of the `GRADES` for so many bodies times frames.
pub(super) fn finest_grade(samples: usize) -> usize {
    usize::from(samples > 200_000)
}

/// The length of a JSON header, the header, and then binary data.
pub(crate) fn message(header: &impl Serialize, data: &[u8]) -> Vec<u8> {
    let header = serde_json::to_vec(header).expect("its maps have text for keys");
    [&(header.len() as u32).to_le_bytes(), &header[..], data].concat()
}

/// Where a clip belongs.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Place {
    pub run: u64,
    /// Simulated seconds for each real one.
    pub speed: f64,
    /// The frames before this time are dropped.
    pub since: f64,
    /// Another clip follows at once, and the player takes them together.
    pub continues: bool,
}

pub(super) struct Clip {
    animation: Animation,
    swarm: Option<Swarm>,
    /// `None` where it is that of the clip before.
    scenery: Option<Box<RawValue>>,
}

impl Clip {
    pub fn new(mut animation: Animation, has_scenery: bool) -> Self {
        let swarm = Swarm::take_from(&mut animation);
        let scenery = has_scenery.then(|| scenery(&animation, swarm.as_ref()));
        Self { animation, swarm, scenery }
    }

    pub fn pack(&self, place: Place, [pose, rate]: [Grade; 2]) -> Vec<u8> {
        #[derive(Serialize)]
        struct Header<'a> {
            kind: &'a str,
            place: Place,
            animation: &'a Animation,
            scenery: &'a Option<Box<RawValue>>,
            swarm: Option<Value>,
            /// For each frame, its count of contact forces.
            forces: Vec<usize>,
            /// For each kind of track, its count of numbers.
            totals: [usize; 5],
        }
        let Self { animation, swarm, scenery } = self;
        let (mut out, mut totals) = (Vec::new(), [0; 5]);
        let in_swarm = swarm.as_ref().map(|it| it.own_trajectories(animation)).unwrap_or_default();
        let tinted = animation.instances.iter().filter(|span| span.item.tinted);
        let tinted: FxHashSet<_> = tinted.map(|span| span.item.attachment.0).collect();
        let colorings = animation.colorings.len();
        for (index, Trajectory { first, positions, velocities, spins, .. }) in
            animation.trajectories.iter().enumerate()
        {
            if in_swarm.contains(&index) {
                write_gap(&mut out, 0);
                continue;
            }
            let shaded = if tinted.contains(&Some(index)) { positions.len() * colorings } else { 0 };
            let shades = (0..shaded).map(|at| animation.shade(index, at % colorings, at / colorings));
            let tracks: [(usize, Grade, Vec<f64>); 5] = [
                (3, pose, numbers(positions)),
                (3, rate, numbers(velocities)),
                (4, pose, spins.iter().flat_map(|spin| spin.0.coords.data.0[0]).collect()),
                (3, rate, spins.iter().flat_map(|spin| spin.1.data.0[0]).collect()),
                (colorings, Grade::linear(6), shades.collect()),
            ];
            let present = tracks.iter().enumerate().map(|(kind, it)| usize::from(!it.2.is_empty()) << kind);
            [positions.len(), *first, present.sum()]
                .into_iter()
                .for_each(|it| write_gap(&mut out, it as i64));
            for ((width, grade, numbers), total) in
                tracks.into_iter().zip(&mut totals).filter(|it| !it.0.2.is_empty())
            {
                write_track(&mut out, width, grade, &numbers);
                *total += numbers.len();
            }
        }
        let swarm = swarm.as_ref().map(|it| it.pack(animation, pose.bits.min(16) - 2, &mut out));
        for forces in animation.forces.iter().filter(|it| !it.is_empty()) {
            for part in 0..2 {
                write_track(&mut out, 3, Grade::linear(12), &numbers(forces.iter().map(|it| &it[part])));
            }
        }
        let forces = animation.forces.iter().map(Vec::len).collect();
        message(&Header { kind: "clip", place, animation, scenery, swarm, forces, totals }, &out)
    }
}

fn numbers<'a>(vectors: impl IntoIterator<Item = &'a Vec3>) -> Vec<f64> {
    vectors.into_iter().flatten().copied().collect()
}

/// What does not change from frame to frame. Markers and links keep their size in the view, and so need `radius`.
fn scenery(animation: &Animation, swarm: Option<&Swarm>) -> Box<RawValue> {
    #[derive(Serialize)]
    struct Scenery<'a, A, B, C, D, G> {
        radius: f64,
        /// Each trajectory's number and name. Neither is there for an anchor, or within the swarm.
        bodies: Vec<Option<(u64, &'a str)>>,
        instances: &'a [Span<A>],
        links: &'a [Span<B>],
        sheets: &'a [Span<C>],
        wires: &'a [Span<D>],
        geometries: Vec<G>,
    }
    let Animation { instances, links, sheets, wires, .. } = animation;
    let floats = |vectors: &[Vec3]| vectors.iter().flatten().map(|&part| part as f32).collect::<Vec<_>>();
    let geometries = animation.geometries.iter();
    let geometries = geometries
        .map(|it| (floats(&it.positions), floats(&it.normals), it.triangles.as_flattened()))
        .collect();
    let in_swarm = swarm.map(|it| it.own_trajectories(animation)).unwrap_or_default();
    let bodies = animation.trajectories.iter().enumerate().map(|(index, it)| {
        (!it.velocities.is_empty() && !in_swarm.contains(&index)).then_some((it.number, &it.label[..]))
    });
    let (radius, bodies) = (animation.framing.radius, bodies.collect());
    serde_json::value::to_raw_value(&Scenery { radius, bodies, instances, links, sheets, wires, geometries })
        .expect("its maps have text for keys")
}

/// Those that have a panel of their own. Paths are part of the clips.
pub(super) fn exhibits(run: u64, all: &[Arc<Exhibit>]) -> Vec<u8> {
    let mut out = Vec::new();
    let item = |exhibit: &Arc<Exhibit>| match &**exhibit {
        Exhibit::Figure { path, svg } => {
            let name = std::path::Path::new(path).file_name().unwrap_or_default().to_string_lossy();
            Some(json!({ "kind": "figure", "name": name, "svg": svg }))
        }
        Exhibit::Series { along, is_timed, lines } => {
            Some(json!({ "kind": "series", "along": along, "isTimed": is_timed, "lines": lines }))
        }
        Exhibit::Field { name, axes, times, frames } => {
            frames.iter().for_each(|values| write_track(&mut out, 1, Grade::linear(14), values));
            Some(json!({ "kind": "field", "name": name, "axes": axes, "times": times }))
        }
        Exhibit::Path { .. } => None,
    };
    let items: Vec<Value> = all.iter().filter_map(item).collect();
    message(&json!({ "kind": "exhibits", "run": run, "items": items }), &out)
}
