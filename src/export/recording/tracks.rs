//! An animation: a recording split into a track for each body, with meshes and colours. The player, glTF and GIF all show this.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::camera::Framing;
use super::colorings::Coloring;
use super::objects::{Appearance, Form, Objects, Parts};
use super::palette::Rgb;
use super::{Recording, Snapshot, materials};
use crate::geometry::{Quat, RenderMesh, Vec3};
use crate::world::Reading;

/// A body or a moving anchor, from its first frame to its last.
#[derive(Default)]
pub(crate) struct Trajectory {
    /// Empty for an anchor.
    pub label: String,
    pub first: usize,
    pub positions: Vec<Vec3>,
    /// Empty for an anchor.
    pub velocities: Vec<Vec3>,
    /// For each frame, the size of each sum that may colour it.
    pub sums: Vec<f32>,
    /// The rotation and the angular velocity; empty unless it is rigid.
    pub spins: Vec<(Quat, Vec3)>,
}

/// A thing, and the frames that show it.
#[derive(Clone, Serialize)]
pub(crate) struct Span<T> {
    pub first: usize,
    pub last: usize,
    #[serde(flatten)]
    pub item: T,
}

impl<T> Span<T> {
    pub fn with<U>(&self, item: U) -> Span<U> {
        Span { first: self.first, last: self.last, item }
    }
}

/// A point in a body's axes, or in the world's.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Attachment(pub Option<usize>, pub [f64; 3]);

#[derive(Clone, Serialize)]
pub(crate) struct Instance {
    pub attachment: Attachment,
    pub geometry: usize,
    pub scale: [f64; 3],
    pub color: Rgb,
    /// It is round, and gets a pattern that shows its turning.
    pub marked: bool,
    /// A surface stands for it.
    pub covered: bool,
    /// It is a body, and not a marker.
    pub body: bool,
    pub trail: bool,
    /// It is a particle in a crowd, and takes the colorings.
    pub tinted: bool,
}

/// A mesh that is stretched along y between two attachments, or else a line.
#[derive(Clone, Serialize)]
pub(crate) struct Link {
    pub attachments: [Attachment; 2],
    pub geometry: Option<usize>,
    pub radius: f64,
    /// A spring's.
    pub rest: Option<f64>,
    pub covered: bool,
}

#[derive(Clone, Serialize)]
pub(crate) struct Sheet {
    pub trajectories: Vec<usize>,
    /// Of indices into those.
    pub triangles: Vec<[u32; 3]>,
    pub color: Rgb,
}

/// The part of a plane that is near the scene.
#[derive(Clone, Serialize)]
pub(crate) struct Floor {
    pub corners: Vec<[f64; 3]>,
    pub normal: [f64; 3],
    pub color: Option<Rgb>,
    /// False for one that only catches shadows.
    pub real: bool,
}

#[derive(Clone, Serialize)]
pub(crate) struct Wire {
    pub points: Vec<[f64; 3]>,
}

#[derive(Serialize)]
pub(crate) struct Chart {
    pub name: String,
    /// Each with a value for each frame; NaN where it has none.
    pub lines: Vec<(&'static str, Vec<f64>)>,
}

#[derive(Default, Serialize)]
pub(crate) struct Animation {
    pub times: Vec<f64>,
    #[serde(skip)]
    pub trajectories: Vec<Trajectory>,
    #[serde(skip)]
    pub geometries: Vec<RenderMesh>,
    pub instances: Vec<Span<Instance>>,
    pub links: Vec<Span<Link>>,
    pub sheets: Vec<Span<Sheet>>,
    pub floors: Vec<Span<Floor>>,
    pub wires: Vec<Span<Wire>>,
    /// The energy, and then each probe.
    pub charts: Vec<Chart>,
    pub framing: Framing,
    /// The speed, and then each sum; and the one that is shown at first.
    pub colorings: Vec<Coloring>,
    pub coloring: Option<usize>,
    /// For each frame, the offsets by which space repeats. It is empty if that never does.
    pub periods: Vec<Vec<[f64; 3]>>,
    /// The turn from the world's axes to those of everything here, in which up is y.
    #[serde(serialize_with = "as_parts")]
    pub upright: Quat,
}

impl Animation {
    pub fn of(recording: &Recording) -> Self {
        let snapshots = &recording.snapshots[..];
        let mut animation = Self {
            times: snapshots.iter().map(|snapshot| snapshot.time).collect(),
            charts: charts(snapshots),
            ..Self::default()
        };
        animation.upright = snapshots.last().map_or(Quat::identity(), |last| upright(&last.objects));
        let mut sums: Vec<u64> = snapshots.iter().flat_map(|it| &it.sums).map(|it| it.0).collect();
        sums.sort_unstable();
        sums.dedup();
        sums.truncate(super::MAX_SUMS);
        let names = ["speed".into()].into_iter().chain((1..=sums.len()).map(|place| format!("sum {place}")));
        animation.colorings = names.map(|name| Coloring { name, range: [0.0; 2] }).collect();
        let indices = animation.split_tracks(snapshots, &sums);
        animation.add_cells(snapshots);
        let appearances = spans(snapshots, |objects| &objects.appearances);
        let (connectors, fixtures) =
            (spans(snapshots, |objects| &objects.connectors), spans(snapshots, |objects| &objects.fixtures));
        if let Some(last) = snapshots.last() {
            materials::assign(&mut animation, &indices, &last.objects, &appearances, &connectors, &fixtures);
        }
        let is_colored =
            |it: &Appearance| it.color.is_some() && matches!(it.form, Form::Particle { .. }) && !it.is_fixed;
        animation.scale_colorings(appearances.iter().any(|span| is_colored(&span.item.1)));
        animation
    }

    /// Returns the index of each number's trajectory.
    fn split_tracks(&mut self, snapshots: &[Snapshot], sums: &[u64]) -> FxHashMap<u64, usize> {
        let (mut indices, mut rows) = (FxHashMap::default(), Vec::new());
        for (frame, snapshot) in snapshots.iter().enumerate() {
            if frame == 0 || !Arc::ptr_eq(&snapshot.objects, &snapshots[frame - 1].objects) {
                let bodies = snapshot.objects.appearances.iter().map(|(number, it)| {
                    (*number, it.name.clone().unwrap_or_else(|| format!("body {number}")))
                });
                let index = |(number, label)| {
                    *indices.entry(number).or_insert_with(|| {
                        self.trajectories.push(Trajectory { label, first: frame, ..Trajectory::default() });
                        self.trajectories.len() - 1
                    })
                };
                let anchors = snapshot.objects.paths.iter().map(|path| (path.0, String::new()));
                rows = bodies.chain(anchors).map(index).collect();
            }
            for (row, (&index, &position)) in rows.iter().zip(&snapshot.positions).enumerate() {
                let trajectory = &mut self.trajectories[index];
                let len = frame + 1 - trajectory.first;
                trajectory.positions.resize(len, self.upright * position);
                trajectory.sums.resize((len - 1) * sums.len(), f32::NAN);
                let size =
                    |number: &u64| snapshot.sums.iter().find(|it| it.0 == *number)?.1.get(row).copied();
                trajectory.sums.extend(sums.iter().map(|number| size(number).unwrap_or(f32::NAN)));
                if let Some(velocity) = snapshot.velocities.get(row) {
                    trajectory.velocities.resize(len, self.upright * Vec3::from(velocity.map(f64::from)));
                }
            }
            for &(row, rot, omega) in &snapshot.spins {
                let (trajectory, rot, omega) =
                    (&mut self.trajectories[rows[row]], self.upright * rot, self.upright * omega);
                let is_flipped = trajectory.spins.last().is_some_and(|last| last.0.dot(&rot) < 0.0);
                let rot = if is_flipped { Quat::new_unchecked(-*rot) } else { rot };
                trajectory.spins.resize(frame + 1 - trajectory.first, (rot, omega));
            }
        }
        indices
    }
}

/// The shortest turn after which gravity is along −y. A planar world stays in its plane.
fn upright(Objects { gravity, is_planar, .. }: &Objects) -> Quat {
    let up = (-Vec3::new(gravity.x, gravity.y, if *is_planar { 0.0 } else { gravity.z }))
        .try_normalize(0.0)
        .unwrap_or(Vec3::y());
    let halfway = nalgebra::Quaternion::from_parts(1.0 + up.y, up.cross(&Vec3::y()));
    Quat::try_new(halfway, 1e-9).unwrap_or(Quat::from_scaled_axis(Vec3::z() * std::f64::consts::PI))
}

/// As x, y, z and w.
fn as_parts<S: serde::Serializer>(rot: &Quat, serializer: S) -> Result<S::Ok, S::Error> {
    rot.coords.as_slice().serialize(serializer)
}

/// A part that changes begins a new span.
fn spans<T: PartialEq>(snapshots: &[Snapshot], list: impl Fn(&Objects) -> &Parts<T>) -> Vec<Span<&(u64, T)>> {
    let (mut spans, mut latest, mut first) =
        (Vec::<Span<&(u64, T)>>::new(), FxHashMap::<u64, usize>::default(), 0);
    for alike in snapshots.chunk_by(|a, b| Arc::ptr_eq(list(&a.objects), list(&b.objects))) {
        let last = first + alike.len() - 1;
        for item in list(&alike[0].objects).iter() {
            match latest.get(&item.0).map(|&index| &mut spans[index]) {
                Some(span) if span.last + 1 == first && span.item == item => span.last = last,
                _ => {
                    latest.insert(item.0, spans.len());
                    spans.push(Span { first, last, item });
                }
            }
        }
        first = last + 1;
    }
    spans
}

fn charts(snapshots: &[Snapshot]) -> Vec<Chart> {
    let energy = |name, read: fn([f64; 2]) -> f64| {
        (name, snapshots.iter().map(|snapshot| read(snapshot.energies)).collect())
    };
    let lines = vec![
        energy("total", |[total, _]| total),
        energy("kinetic", |[_, kinetic]| kinetic),
        energy("potential", |[total, kinetic]| total - kinetic),
    ];
    let (mut charts, mut indices) = (vec![Chart { name: "energy (J)".into(), lines }], FxHashMap::default());
    let frames = snapshots.iter().enumerate();
    let readings = frames.flat_map(|(frame, it)| it.probes.iter().map(move |probe| (frame, probe)));
    for (frame, (name, reading)) in readings {
        let index = *indices.entry((name, reading.parts().len())).or_insert_with(|| {
            let names: &[&str] = if let Reading::Number(_) = reading { &[""] } else { &["x", "y", "z"] };
            let lines = names.iter().map(|&name| (name, vec![f64::NAN; snapshots.len()])).collect();
            charts.push(Chart { name: name.clone(), lines });
            charts.len() - 1
        });
        charts[index].lines.iter_mut().zip(reading.parts()).for_each(|(line, &part)| line.1[frame] = part);
    }
    charts
}
