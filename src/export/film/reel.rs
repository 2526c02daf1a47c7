//! A film, cut into a track for each body and dressed for drawing. The player, glTF and GIF all show this.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::cast::{Cast, Parts};
use super::palette::Rgb;
use super::staging::Stage;
use super::{Film, Shot};
use crate::geometry::Skin;
use crate::geometry::{Quat, Vec3};
use crate::world::Reading;

/// A body or a moving anchor, from its first frame to its last.
pub(crate) struct Actor {
    /// Empty for an anchor.
    pub label: String,
    pub first: usize,
    pub positions: Vec<Vec3>,
    /// Empty for an anchor.
    pub velocities: Vec<Vec3>,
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

/// A point in an actor's axes, or in the world's.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Pin(pub Option<usize>, pub [f64; 3]);

#[derive(Clone, Serialize)]
pub(crate) struct Look {
    pub pin: Pin,
    pub skin: usize,
    pub scale: [f64; 3],
    pub color: Rgb,
    /// It is round, and gets a pattern that shows its turning.
    pub marked: bool,
    /// A surface stands for it.
    pub covered: bool,
    /// It is a body, and not a knob.
    pub body: bool,
    pub trail: bool,
}

/// A skin that is stretched along y between two pins, or else a line.
#[derive(Clone, Serialize)]
pub(crate) struct Tie {
    pub pins: [Pin; 2],
    pub skin: Option<usize>,
    pub radius: f64,
    /// A spring's.
    pub rest: Option<f64>,
    pub covered: bool,
}

#[derive(Clone, Serialize)]
pub(crate) struct Sheet {
    pub actors: Vec<usize>,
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
pub(crate) struct Reel {
    pub times: Vec<f64>,
    #[serde(skip)]
    pub actors: Vec<Actor>,
    #[serde(skip)]
    pub skins: Vec<Skin>,
    pub looks: Vec<Span<Look>>,
    pub ties: Vec<Span<Tie>>,
    pub sheets: Vec<Span<Sheet>>,
    pub floors: Vec<Span<Floor>>,
    pub wires: Vec<Span<Wire>>,
    /// The energy, and then each probe.
    pub charts: Vec<Chart>,
    pub stage: Stage,
}

impl Reel {
    pub fn of(film: &Film) -> Self {
        let shots = &film.shots[..];
        let mut reel = Self {
            times: shots.iter().map(|shot| shot.time).collect(),
            charts: charts(shots),
            ..Self::default()
        };
        let indices = reel.cut_tracks(shots);
        let costumes = spans(shots, |cast| &cast.costumes);
        let (struts, props) = (spans(shots, |cast| &cast.struts), spans(shots, |cast| &cast.props));
        if let Some(last) = shots.last() {
            super::wardrobe::dress(&mut reel, &indices, &last.cast, &costumes, &struts, &props);
        }
        reel
    }

    /// Returns the index of each number's actor.
    fn cut_tracks(&mut self, shots: &[Shot]) -> FxHashMap<u64, usize> {
        let (mut indices, mut rows) = (FxHashMap::default(), Vec::new());
        for (frame, shot) in shots.iter().enumerate() {
            if frame == 0 || !Arc::ptr_eq(&shot.cast, &shots[frame - 1].cast) {
                let bodies = shot.cast.costumes.iter().map(|(number, it)| {
                    (*number, it.name.clone().unwrap_or_else(|| format!("body {number}")))
                });
                let index = |(number, label)| {
                    *indices.entry(number).or_insert_with(|| {
                        self.actors.push(Actor {
                            label,
                            first: frame,
                            positions: Vec::new(),
                            velocities: Vec::new(),
                            spins: Vec::new(),
                        });
                        self.actors.len() - 1
                    })
                };
                rows = bodies
                    .chain(shot.cast.paths.iter().map(|path| (path.0, String::new())))
                    .map(index)
                    .collect();
            }
            for (row, (&index, &position)) in rows.iter().zip(&shot.positions).enumerate() {
                let (actor, velocity) = (&mut self.actors[index], shot.velocities.get(row));
                actor.positions.resize(frame + 1 - actor.first, position);
                velocity.inspect(|&&velocity| {
                    actor.velocities.resize(frame + 1 - actor.first, Vec3::from(velocity.map(f64::from)))
                });
            }
            for &(row, rot, omega) in &shot.spins {
                let actor = &mut self.actors[rows[row]];
                let is_flipped = actor.spins.last().is_some_and(|last| last.0.dot(&rot) < 0.0);
                actor.spins.resize(
                    frame + 1 - actor.first,
                    (if is_flipped { Quat::new_unchecked(-*rot) } else { rot }, omega),
                );
            }
        }
        indices
    }
}

/// A part that changes begins a new span.
fn spans<T: PartialEq>(shots: &[Shot], list: impl Fn(&Cast) -> &Parts<T>) -> Vec<Span<&(u64, T)>> {
    let (mut spans, mut latest, mut first) =
        (Vec::<Span<&(u64, T)>>::new(), FxHashMap::<u64, usize>::default(), 0);
    for alike in shots.chunk_by(|a, b| Arc::ptr_eq(list(&a.cast), list(&b.cast))) {
        let last = first + alike.len() - 1;
        for item in list(&alike[0].cast).iter() {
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

fn charts(shots: &[Shot]) -> Vec<Chart> {
    let energy =
        |name, read: fn([f64; 2]) -> f64| (name, shots.iter().map(|shot| read(shot.energies)).collect());
    let lines = vec![
        energy("total", |[total, _]| total),
        energy("kinetic", |[_, kinetic]| kinetic),
        energy("potential", |[total, kinetic]| total - kinetic),
    ];
    let (mut charts, mut indices) = (vec![Chart { name: "energy (J)".into(), lines }], FxHashMap::default());
    for (frame, (name, reading)) in
        shots.iter().enumerate().flat_map(|(frame, shot)| shot.probes.iter().map(move |probe| (frame, probe)))
    {
        let index = *indices.entry((name, reading.parts().len())).or_insert_with(|| {
            let names: &[&str] = if let Reading::Number(_) = reading { &[""] } else { &["x", "y", "z"] };
            charts.push(Chart {
                name: name.clone(),
                lines: names.iter().map(|&name| (name, vec![f64::NAN; shots.len()])).collect(),
            });
            charts.len() - 1
        });
        charts[index].lines.iter_mut().zip(reading.parts()).for_each(|(line, &part)| line.1[frame] = part);
    }
    charts
}
