//! What multipliers mean to the rest of the world: hits, friction and broken joints.

use rustc_hash::FxHashMap;

use super::rows::{Owner, friction_rows, in_tangent_plane};
use super::{ConstraintSystem, Impulses};
use crate::collision::RELATIVE_TOLERANCE;
use crate::geometry::Vec3;
use crate::model::{BodyId, Context, Model, Thing};

impl ConstraintSystem {
    /// Adds a hit for each two things that struck each other. `hits` has those of this moment so far.
    pub fn add_hits(&self, cx: &Context, time: f64, impulses: &Impulses, hits: &mut Vec<Hit>) {
        let key = |hit: &Hit| (hit.a, hit.b);
        let mut places: FxHashMap<_, usize> = hits.iter().map(key).zip(0..).collect();
        let struck = |(index, row)| Some((index, row, self.contact_of(row)?));
        let stops = self.rows.iter().enumerate().filter(|(_, row)| row.is_unilateral());
        let contacts: Vec<_> = stops.filter(|it| impulses.sums[it.0] > 0.0).filter_map(struck).collect();
        let parties = |bodies: [usize; 2]| (cx.bodies.ids()[bodies[0]], cx.thing_at(bodies[1]));
        for &(index, row, contact) in &contacts {
            // An approach that is the error of a normal is no hit.
            let least = 1e5
                * row.noise(&self.bodies, cx.settings.dt)
                * (row.tolerance / contact.pair.size / RELATIVE_TOLERANCE);
            let (a, b) = parties(contact.pair.bodies);
            if impulses.approaches[index] > least && !places.contains_key(&(a, b)) {
                places.insert((a, b), hits.len());
                hits.push(Hit::between(cx, contact.pair.bodies, time));
            }
        }
        for (index, row, contact) in contacts {
            let Some(hit) = places.get(&parties(contact.pair.bodies)).map(|&place| &mut hits[place]) else {
                continue;
            };
            let push = impulses.sums[index] * row.direction();
            hit.add(contact.spot.point, push, self.friction(index, &impulses.sums));
        }
    }

    /// On the first body of the contact in this row.
    pub fn friction(&self, stop: usize, multipliers: &[f64]) -> Vec3 {
        let sliding = friction_rows(&self.rows, stop).find(|&first| !self.rows[first].resists_rolling());
        sliding.map_or(Vec3::zeros(), |first| in_tangent_plane(&self.rows, first, |row| multipliers[row]))
    }

    /// The joint that is furthest beyond `scale` times its `break_force`.
    pub fn overloaded(&self, model: &Model, multipliers: &[f64], scale: f64) -> Option<usize> {
        let (mut first, mut worst) = (0, (1.0, None));
        for rows in self.rows.chunk_by(|a, b| a.owner == b.owner) {
            let Owner::Joint(joint) = rows[0].owner else { break };
            if let Some(limit) = model.joints.items()[joint].options.break_force {
                let parts = rows.iter().zip(&multipliers[first..]);
                let force: Vec3 = parts.map(|(row, multiplier)| *multiplier * row.direction()).sum();
                let load = force.norm() / (scale * limit);
                worst = if load > worst.0 { (load, Some(joint)) } else { worst };
            }
            first += rows.len();
        }
        worst.1
    }
}

/// An impact between two things, summed over the points at which they met.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// One body.
    pub a: BodyId,
    /// The other body, or a plane.
    pub b: Thing,
    /// When they met.
    pub time: f64,
    /// Where they met.
    pub point: Vec3,
    /// The direction in which `a` was pushed.
    pub normal: Vec3,
    /// The impulse on `a` along the normal.
    pub impulse: f64,
    /// The impulse on `a` across the normal.
    pub friction_impulse: Vec3,
}

impl Hit {
    /// With no impulse yet.
    pub(crate) fn between(model: &Model, bodies: [usize; 2], time: f64) -> Self {
        let (a, b) = (model.bodies.ids()[bodies[0]], model.thing_at(bodies[1]));
        let [point, normal, friction_impulse] = [Vec3::zeros(); 3];
        Self { a, b, time, point, normal, impulse: 0.0, friction_impulse }
    }

    /// Adds the impulses at one point.
    pub(crate) fn add(&mut self, point: Vec3, push: Vec3, friction: Vec3) {
        let (more, sum) = (push.norm(), self.impulse * self.normal + push);
        if more > 0.0 {
            self.point = self.point.lerp(&point, more / (self.impulse + more));
            (self.normal, self.impulse) = (sum.try_normalize(0.0).unwrap_or(push / more), sum.norm());
        }
        self.friction_impulse += friction;
    }
}
