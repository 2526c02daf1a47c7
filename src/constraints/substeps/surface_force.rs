//! The contact forces of surfaces at the end of a step: for readings, and as the start of the next step's solve.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::SubstepContacts;
use super::block::Stage as Solve;
use crate::collision::SurfacePair;
use crate::constraints::{Contact, Reactions};
use crate::geometry::Vec3;
use crate::model::{Model, Stage};

/// What surfaces carry from one step to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SurfaceHistory {
    /// Whether some face was within reach of anything at the end of the step.
    pub is_touching: bool,
    pub forces: Arc<[SurfaceForce]>,
    /// The closed surfaces, by their numbers, that may pass through themselves until they are whole again.
    pub crushed: Vec<u64>,
}

impl SurfaceHistory {
    /// For a state that no step has led to.
    pub fn without_contacts(&self) -> Self {
        Self { crushed: self.crushed.clone(), ..Self::default() }
    }

    pub fn is_consistent(&self) -> bool {
        self.forces
            .iter()
            .all(|it| it.weights.iter().chain(&it.normal).chain(&it.force).all(|it| it.is_finite()))
    }
}

impl SubstepContacts {
    /// That of the step that has ended.
    pub fn surface_history(&self) -> SurfaceHistory {
        self.history[1].clone()
    }

    /// Takes the impulses that keep the gaps open as forces over this `duration`.
    pub(super) fn note_forces(&mut self, model: &Model, duration: f64) {
        let (mut forces, mut is_touching) = (Vec::new(), false);
        let mut add = |key: Key, weights: [f64; 4], normal: Vec3, impulse: Vec3| {
            is_touching = true;
            forces.extend(
                (impulse != Vec3::zeros())
                    .then(|| SurfaceForce::new(model, key, weights, [normal, impulse / duration])),
            );
        };
        for (place, block) in self.own.blocks.iter().enumerate() {
            let key = self.own.key(place);
            let weight = |row: u32| block.terms().find(|it| it.0 == row as usize).map_or(0.0, |it| it.1);
            add(key, key.0.map(weight), block.normal, block.impulse);
        }
        for (block, label) in self.obstacles.points.iter().zip(&self.obstacles.point_labels) {
            add(label.key, label.weights, block.normal, block.impulse);
        }
        for (manifold, label) in self.obstacles.manifolds.iter().zip(&self.obstacles.manifold_labels) {
            for block in &manifold.blocks {
                add(label.key, label.weights, block.directions[0], block.impulse_on_first(Solve::Start));
            }
        }
        (self.history[1].forces, self.history[1].is_touching) = (forces.into(), is_touching);
    }
}

/// Four bodies, by their rows: the corners of a pair, or those of a face and then an obstacle. The numbers tell apart
/// the contacts that have the same.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(pub [u32; 4], pub [u32; 2]);

impl Key {
    pub fn of_pair(pair: &SurfacePair) -> Self {
        Self(pair.rows, [u32::MAX, pair.features as u32])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SurfaceForce {
    /// By their numbers.
    pub bodies: [u64; 4],
    pub feature: [u32; 2],
    /// Each body's share of the force.
    pub weights: [f64; 4],
    pub normal: [f64; 3],
    pub force: [f64; 3],
}

impl SurfaceForce {
    pub(super) fn new(
        model: &Model,
        Key(rows, feature): Key,
        weights: [f64; 4],
        [normal, force]: [Vec3; 2],
    ) -> Self {
        let bodies = rows.map(|row| model.bodies.ids()[row as usize].number());
        Self { bodies, feature, weights, normal: normal.into(), force: force.into() }
    }

    fn rows(&self, model: &Model) -> Option<[usize; 4]> {
        let [a, b, c, d] = self.bodies.map(|number| model.bodies.row_of_number(number));
        Some([a?, b?, c?, d?])
    }

    /// As contacts between each body of one side and each of the other.
    pub fn add_to(&self, stage: &Stage, reactions: &mut Reactions) {
        let (Some(rows), normal, force) =
            (self.rows(&stage.cx), Vec3::from(self.normal), Vec3::from(self.force))
        else {
            return;
        };
        let side = |sign: f64| rows.into_iter().zip(self.weights).filter(move |it| sign * it.1 > 0.0);
        for ((body, own), (other, theirs)) in
            side(1.0).flat_map(|own| side(-1.0).map(move |theirs| (own, theirs)))
        {
            let (normal_force, point) = (-own * theirs * normal.dot(&force), stage.motion.pos(body));
            let friction_force = -own * theirs * force - normal_force * normal;
            reactions.add_contact(
                stage,
                body,
                Contact { other: stage.cx.thing_at(other), point, normal, normal_force, friction_force },
            );
        }
    }
}

/// The impulses to start from.
#[derive(Default)]
pub(super) struct Guesses(pub FxHashMap<Key, Vec3>);

impl Guesses {
    /// What these forces give within `duration`.
    pub fn new(model: &Model, forces: &[SurfaceForce], duration: f64) -> Self {
        let guess = |it: &SurfaceForce| {
            Some((Key(it.rows(model)?.map(|row| row as u32), it.feature), duration * Vec3::from(it.force)))
        };
        Self(forces.iter().filter_map(guess).collect())
    }

    #[inline]
    pub fn get(&self, key: &Key) -> Option<Vec3> {
        if self.0.is_empty() { None } else { self.0.get(key).copied() }
    }
}
