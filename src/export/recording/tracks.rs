//! An animation: a recording split into a track for each body, with meshes and colours. The player, glTF and GIF all show this.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::camera::Framing;
use super::colorings::Coloring;
use super::labels::{Labels, labelled};
use super::objects::{Appearance, Form, Objects, Parts};
use super::palette::Rgb;
use super::{Recording, Snapshot, materials};
use crate::geometry::{Quat, RenderMesh, Vec3};
use crate::model::Units;
use crate::world::Reading;

/// A body or a moving anchor, from its first frame to its last.
#[derive(Default)]
pub(crate) struct Trajectory {
    pub number: u64,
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
    /// Forces move it.
    pub free: bool,
    /// It has no size of its own, and gets one that suits the view.
    pub sized: bool,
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
    #[serde(skip)]
    pub instances: Vec<Span<Instance>>,
    #[serde(skip)]
    pub links: Vec<Span<Link>>,
    #[serde(skip)]
    pub sheets: Vec<Span<Sheet>>,
    pub floors: Vec<Span<Floor>>,
    #[serde(skip)]
    pub wires: Vec<Span<Wire>>,
    /// The energy if there are bodies, and then each probe.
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
    pub units: Labels,
    /// For each frame, the point and the force of each contact.
    #[serde(skip)]
    pub forces: Vec<Vec<[Vec3; 2]>>,
    /// The numbers of the bodies that take the hues, in order.
    #[serde(skip)]
    pub loose: Vec<u64>,
}

impl Animation {
    pub fn of(recording: &Recording) -> Self {
        Self::of_frames(recording, &recording.snapshots.iter().collect::<Vec<_>>(), None)
    }

    /// Each ends with the first frame of the next.
    pub fn stages_of(recording: &Recording) -> Vec<Self> {
        let all: Vec<&Snapshot> = recording.snapshots.iter().collect();
        let stage = |frames: std::ops::Range<usize>| {
            let own = Self::of_frames(recording, &all[frames.clone()], None);
            all.get(frames.start..=frames.end)
                .map(|more| Self::of_frames(recording, more, Some(&own)))
                .unwrap_or(own)
        };
        super::stages::stages(&all).into_iter().map(stage).collect()
    }

    /// Of some frames of its last stage: enough to choose a framing and colours by.
    pub fn sketch_of(recording: &Recording) -> Self {
        const MAX_SAMPLES: usize = 30_000;
        let stride = recording.samples() / MAX_SAMPLES + recording.snapshots.len() / 1000 + 1;
        let mut some: Vec<&Snapshot> = recording.snapshots.iter().rev().step_by(stride).collect();
        some.reverse();
        let last = super::stages::stages(&some).pop().unwrap_or_default();
        Self::of_frames(recording, &some[last], None)
    }

    /// From its last frame at or before `time`, in the style of another. With the objects, if all those frames have the same.
    pub fn since(recording: &Recording, time: f64, style: Option<&Self>) -> (Self, Option<Arc<Objects>>) {
        let first = recording.snapshots.partition_point(|snapshot| snapshot.time <= time).saturating_sub(1);
        let some: Vec<&Snapshot> = recording.snapshots[first..].iter().collect();
        let objects = some.first().map(|it| it.objects.clone());
        (
            Self::of_frames(recording, &some, style),
            objects.filter(|first| some.iter().all(|it| it.objects.look_like(first))),
        )
    }

    /// It takes the framing and the colours of `style`, if there is one.
    fn of_frames(recording: &Recording, snapshots: &[&Snapshot], style: Option<&Self>) -> Self {
        const OWN_FRAMES: u32 = 600;
        let units = Labels::of(recording.units.as_deref().unwrap_or(&Units::default()));
        let mut animation = Self {
            times: snapshots.iter().map(|snapshot| snapshot.time).collect(),
            charts: charts(snapshots, &units),
            upright: style.map_or_else(|| upright(recording), |it| it.upright),
            units,
            ..Self::default()
        };
        let turned =
            |it: &&Snapshot| it.forces.iter().map(|pair| pair.map(|it| animation.upright * it)).collect();
        animation.forces = snapshots.iter().map(turned).collect();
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
        if let Some([from, to]) = recording.own_time_span() {
            let times =
                (0..=OWN_FRAMES).map(|frame| from + (to - from) * f64::from(frame) / f64::from(OWN_FRAMES));
            (animation.times, animation.charts, animation.forces) = (times.collect(), Vec::new(), Vec::new());
        }
        if let Some(last) = snapshots.last() {
            let points = animation.add_paths(&recording.exhibits());
            let parts = materials::Parts {
                objects: &last.objects,
                appearances: &appearances,
                connectors: &connectors,
                fixtures: &fixtures,
                points: &points,
            };
            materials::assign(&mut animation, &indices, &parts, &recording.camera, style);
        }
        let is_colored =
            |it: &Appearance| it.color.is_some() && matches!(it.form, Form::Particle { .. }) && !it.is_fixed;
        animation.scale_colorings(appearances.iter().any(|span| is_colored(&span.item.1)));
        if let Some(style) = style.filter(|it| it.colorings.len() == animation.colorings.len()) {
            (animation.colorings, animation.coloring) = (style.colorings.clone(), style.coloring);
        }
        animation
    }

    /// Returns the index of each number's trajectory.
    fn split_tracks(&mut self, snapshots: &[&Snapshot], sums: &[u64]) -> FxHashMap<u64, usize> {
        let (mut indices, mut rows) = (FxHashMap::default(), Vec::new());
        for (frame, snapshot) in snapshots.iter().enumerate() {
            if frame == 0 || !Arc::ptr_eq(&snapshot.objects, &snapshots[frame - 1].objects) {
                let bodies = snapshot.objects.appearances.iter().map(|(number, it)| {
                    (*number, it.name.clone().unwrap_or_else(|| format!("body {number}")))
                });
                let index = |(number, label)| {
                    *indices.entry(number).or_insert_with(|| {
                        self.trajectories.push(Trajectory {
                            number,
                            label,
                            first: frame,
                            ..Trajectory::default()
                        });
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
                    trajectory.velocities.resize(len, self.upright * velocity);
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

/// The shortest turn after which the camera's up is along y, or else the first gravity along −y. A planar world stays in its plane.
fn upright(recording: &Recording) -> Quat {
    let against_gravity = |Objects { gravity, is_planar, .. }: &Objects| {
        (-Vec3::new(gravity.x, gravity.y, if *is_planar { 0.0 } else { gravity.z })).try_normalize(0.0)
    };
    let given = recording.camera.up.map(|up| (up / up.amax()).normalize());
    let up = given
        .or_else(|| recording.snapshots.iter().find_map(|it| against_gravity(&it.objects)))
        .unwrap_or(Vec3::y());
    let halfway = nalgebra::Quaternion::from_parts(1.0 + up.y, up.cross(&Vec3::y()));
    Quat::try_new(halfway, 1e-9).unwrap_or(Quat::from_scaled_axis(Vec3::z() * std::f64::consts::PI))
}

/// As x, y, z and w.
fn as_parts<S: serde::Serializer>(rot: &Quat, serializer: S) -> Result<S::Ok, S::Error> {
    rot.coords.as_slice().serialize(serializer)
}

/// A part that changes begins a new span.
fn spans<'a, T: PartialEq>(
    snapshots: &[&'a Snapshot],
    list: impl Fn(&Objects) -> &Parts<T>,
) -> Vec<Span<&'a (u64, T)>> {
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

fn charts(snapshots: &[&Snapshot], units: &Labels) -> Vec<Chart> {
    let energy = |name, read: fn([f64; 2]) -> f64| {
        (name, snapshots.iter().map(|snapshot| read(snapshot.energies)).collect())
    };
    let lines = vec![
        energy("total", |[total, _]| total),
        energy("kinetic", |[_, kinetic]| kinetic),
        energy("potential", |[total, kinetic]| total - kinetic),
    ];
    let (mut charts, mut indices) =
        (vec![Chart { name: labelled("energy", &units.energy), lines }], FxHashMap::default());
    charts.retain(|_| snapshots.iter().any(|it| it.objects.bodies > 0));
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
