//! Rapier's contacts, as forces to read and as hits.

use std::collections::BTreeMap;

use rapier3d_f64::prelude as rp;
use rapier3d_f64::utils::OrthonormalBasis;
use serde::{Deserialize, Serialize};

use super::colliders::ColliderOwner;
use super::{Pile, Sets};
use crate::constraints::{Contact, Hit};
use crate::geometry::{Vec3, from_parry};
use crate::model::{Columns, Model};

/// A point at which two things pressed, with the impulses on the first.
pub(super) struct ContactImpulse {
    pub owners: [ColliderOwner; 2],
    pub point: Vec3,
    pub normal: Vec3,
    pub depth: f64,
    impulse: f64,
    friction: Vec3,
}

impl Sets {
    /// Those of the last call to Rapier. A plane is always the second owner.
    pub(super) fn contact_impulses(&self) -> impl Iterator<Item = ContactImpulse> {
        self.narrow_phase.contact_pairs().flat_map(move |pair| {
            let [a, b] = [pair.collider1, pair.collider2].map(|it| ColliderOwner::of(&self.colliders[it]));
            let (owners, sign) = if a < b { ([a, b], 1.0) } else { ([b, a], -1.0) };
            let manifolds = pair.solver_manifolds().iter();
            let spots = manifolds.flat_map(|it| it.data.solver_contacts.iter().map(move |spot| (it, spot)));
            spots.filter_map(move |(manifold, spot): (&rp::ContactManifold, &rp::SolverContact)| {
                let found = manifold.points[spot.contact_indices()[0] as usize].data;
                let (on_a, on_b) = manifold.data.solver_contact_world_points(spot, &self.bodies);
                let normal = -manifold.data.normal;
                let [first, second] =
                    [normal.orthonormal_vector(), normal.cross(normal.orthonormal_vector())];
                let friction = first * found.tangent_impulse.x + second * found.tangent_impulse.y;
                (found.impulse > 0.0).then(|| ContactImpulse {
                    owners,
                    point: from_parry(on_a + on_b) / 2.0,
                    normal: sign * from_parry(normal),
                    depth: (on_b - on_a).dot(normal),
                    impulse: found.impulse,
                    friction: sign * from_parry(friction),
                })
            })
        })
    }
}

/// The impulses of one pair, summed. Its point and its normal are weighted by the impulses.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Sum {
    point: Vec3,
    normal: Vec3,
    impulse: f64,
    friction: Vec3,
}

impl Sum {
    fn add(&mut self, more: &Self) {
        self.point += more.point;
        self.normal += more.normal;
        self.impulse += more.impulse;
        self.friction += more.friction;
    }

    /// How fast the pair closes in there.
    fn approach(&self, model: &Model, owners: [ColliderOwner; 2], motion: Columns) -> f64 {
        let velocity = |row| model.frame_in(row, motion).velocity_at(self.point / self.impulse);
        let [a, b] = owners.map(|owner| owner.row(model).map_or(Vec3::zeros(), velocity));
        (b - a).dot(&self.normal) / self.impulse
    }
}

/// Finds hits: a pair that presses, did not in the step before, and was closing in.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Listener {
    /// The pairs that pressed in the last step, each with its hit if that is not over.
    touching: BTreeMap<[ColliderOwner; 2], Option<Sum>>,
    /// For the hooks to hear of, at the end of the step.
    hits: Vec<([ColliderOwner; 2], Sum)>,
    #[serde(skip)]
    sums: BTreeMap<[ColliderOwner; 2], Sum>,
}

impl Listener {
    /// Call this after each call to Rapier.
    pub fn note(&mut self, sets: &Sets) {
        for ContactImpulse { owners, point, normal, impulse, friction, .. } in sets.contact_impulses() {
            let more = Sum { point: impulse * point, normal: impulse * normal, impulse, friction };
            self.sums.entry(owners).or_default().add(&more);
        }
    }

    /// The hooks have heard of the last step's hits.
    pub fn clear(&mut self) {
        self.hits.clear();
    }

    /// Rapier slows a pair just enough to touch, so a hit late in one step ends in the next.
    pub fn end_step(&mut self, model: &Model, [start, end]: [Columns; 2], least_speed: f64) {
        let mut before = std::mem::take(&mut self.touching);
        for (owners, sum) in std::mem::take(&mut self.sums) {
            let is_closing = |motion| sum.approach(model, owners, motion) > least_speed;
            let mut open = None;
            match before.get_mut(&owners) {
                Some(earlier) => earlier.iter_mut().for_each(|hit| hit.add(&sum)),
                None if !is_closing(start) => {}
                None if is_closing(end) => open = Some(sum),
                None => self.hits.push((owners, sum)),
            }
            self.touching.insert(owners, open);
        }
        self.hits.extend(before.into_iter().filter_map(|(owners, hit)| Some((owners, hit?))));
    }

    pub fn hits(&self, model: &Model, time: f64) -> Vec<Hit> {
        let hit = |([a, b], sum): &([ColliderOwner; 2], Sum)| {
            Some(Hit {
                a: model.bodies.ids()[a.row(model)?],
                b: b.find(model)?.0,
                time,
                point: sum.point / sum.impulse,
                normal: sum.normal.try_normalize(0.0)?,
                impulse: sum.normal.norm(),
                friction_impulse: sum.friction,
            })
        };
        self.hits.iter().filter_map(hit).collect()
    }
}

impl Pile {
    /// The mean forces of the step.
    pub fn contacts(&self, model: &Model) -> Vec<(usize, Contact)> {
        let contact = |ContactImpulse { owners: [a, b], point, normal, impulse, friction, .. }| {
            let (normal_force, friction_force) = (impulse / self.last.summed, friction / self.last.summed);
            let other = b.find(model)?.0;
            Some((a.row(model)?, Contact { other, point, normal, normal_force, friction_force }))
        };
        self.sets.contact_impulses().filter_map(contact).collect()
    }
}
