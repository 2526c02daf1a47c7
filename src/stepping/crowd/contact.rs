//! A point of a manifold as it lies now, with its rows: the normal, two against sliding and two against rolling.

use super::MIN_SLIP;
use crate::collision::{Manifolds, NEAR, Pair, PersistentPoint};
use crate::constraints::{Bodies, halves, six};
use crate::geometry::{Vec3, across};
use crate::numerics::{Five, Six};
use crate::platform::threads;
use crate::thresholds::MIN_CONTACTS_FOR_THREADS;

pub(super) struct Contact {
    /// Its places among the pairs, and among the manifolds' points.
    pub pair: usize,
    pub point: usize,
    pub bodies: [usize; 2],
    /// From each body's centre.
    pub arms: [Vec3; 2],
    /// The normal, and two directions across it.
    pub axes: [Vec3; 3],
    pub gap: f64,
    pub size: f64,
    /// The length of its rolling friction over its size. Its rows against rolling are times that size, so they are speeds too.
    rolling: f64,
}

impl Contact {
    /// Those whose gap is within `margin`.
    pub fn all(
        manifolds: &Manifolds,
        pairs: &[Pair],
        Bodies { frames, mass, .. }: &Bodies,
        margin: impl Fn(&Pair, Vec3) -> f64 + Sync,
    ) -> Vec<Self> {
        threads::concat(pairs.len(), MIN_CONTACTS_FOR_THREADS, |range, all| {
            for pair in range {
                let (manifold, own @ &Pair { bodies, size, blend, .. }) =
                    (&manifolds.all[pair], &pairs[pair]);
                for point in manifold.points.clone() {
                    let kept = &manifolds.points[point];
                    let (mut arms, normal, gap) =
                        kept.placed([&frames[bodies[0]].pose, &frames[bodies[1]].pose]);
                    if gap <= margin(own, normal) || kept.forces[0] != Vec3::zeros() {
                        // Impulses at one point keep the angular momentum.
                        let apart =
                            (frames[bodies[0]].pose.pos - frames[bodies[1]].pose.pos) + (arms[0] - arms[1]);
                        if apart.norm_squared() < (NEAR * size).powi(2)
                            && mass.is_free(bodies[0])
                            && mass.is_free(bodies[1])
                        {
                            arms = [arms[0] - apart / 2.0, arms[1] + apart / 2.0];
                        }
                        let rolls = blend.rolling_friction > 0.0
                            && !bodies.iter().any(|&it| mass.is_free_particle(it));
                        let ([first, second], rolling) =
                            (across(normal), if rolls { blend.rolling_friction / size } else { 0.0 });
                        all.push(Self {
                            pair,
                            point,
                            bodies,
                            arms,
                            axes: [normal, first, second],
                            gap,
                            size,
                            rolling,
                        });
                    }
                }
            }
        })
    }

    #[inline]
    fn along_rows(&self, linear: Vec3, angular: impl FnOnce() -> Vec3) -> Five {
        let [normal, first, second] = &self.axes;
        let angular = if self.rolling > 0.0 { angular() } else { Vec3::zeros() };
        Five::new(
            normal.dot(&linear),
            first.dot(&linear),
            second.dot(&linear),
            first.dot(&angular),
            second.dot(&angular),
        )
    }

    /// The impulse that the point's force in one half of the last step gives in this `time`.
    #[inline]
    pub fn impulse(&self, point: &PersistentPoint, half: usize, time: f64) -> Five {
        time * self.along_rows(point.forces[half], || point.torque / self.size)
    }

    /// Keeps an impulse over this `time` as the point's force in one half of the step.
    #[inline]
    pub fn keep(&self, impulse: &Five, point: &mut PersistentPoint, half: usize, time: f64) {
        let force = impulse * (1.0 / time);
        point.forces[half] = force.x * self.axes[0] + self.across(force.y, force.z);
        point.torque = self.size * self.across(force[3], force[4]);
    }

    #[inline]
    pub fn across(&self, first: f64, second: f64) -> Vec3 {
        first * self.axes[1] + second * self.axes[2]
    }

    /// J v
    #[inline]
    pub fn rate(&self, velocities: &[Six]) -> Five {
        let ((u, p), (v, q)) = (halves(&velocities[self.bodies[0]]), halves(&velocities[self.bodies[1]]));
        self.along_rows((u + p.cross(&self.arms[0])) - (v + q.cross(&self.arms[1])), || self.size * (p - q))
    }

    /// J′ v, from the turning that its bodies share, as a box does with a turntable. A ball's own is no part of it.
    pub fn curvature(&self, velocities: &[Six]) -> Five {
        let (p, q) = (halves(&velocities[self.bodies[0]]).1, halves(&velocities[self.bodies[1]]).1);
        let shared = if p.norm_squared() < q.norm_squared() { p } else { q };
        let is_shared = (p - q).norm_squared() < 0.01 * shared.norm_squared();
        self.along_rows(
            if is_shared {
                shared.cross(&shared.cross(&(self.arms[0] - self.arms[1])))
            } else {
                Vec3::zeros()
            },
            Vec3::zeros,
        )
    }

    /// Of one row of J, as solvers take them.
    #[inline(always)]
    pub fn entries(&self, row: usize, Bodies { mass, .. }: &Bodies) -> [Six; 2] {
        let [a, b] = match self.axes.get(row) {
            Some(axis) => [six(*axis, self.arms[0].cross(axis)), six(-axis, axis.cross(&self.arms[1]))],
            None => {
                let entry = six(Vec3::zeros(), self.size * self.axes[row - 2]);
                [entry, -entry]
            }
        };
        [mass.scale(self.bodies[0], &a), mass.scale(self.bodies[1], &b)]
    }

    /// Against sliding, which is the static one unless it slides at these velocities; and against rolling.
    #[inline]
    pub fn friction(&self, Pair { blend, .. }: &Pair, velocities: &[Six], dt: f64) -> [f64; 2] {
        let is_sliding = || self.rate(velocities).yz().norm() > MIN_SLIP * self.size / dt;
        let is_kinetic = blend.static_friction > blend.friction && is_sliding();
        [if is_kinetic { blend.friction } else { blend.static_friction }, self.rolling]
    }
}

/// For each body, a small share of the speeds at which it is struck. Without impacts, what friction holds is not to creep.
pub(super) fn wanted_accuracies(contacts: &[Contact], velocities: &[Six], dt: f64) -> Vec<f64> {
    let mut wanted = vec![1e-9 / dt; velocities.len()];
    for contact in contacts {
        let approach = -contact.rate(velocities).x;
        let of_impact =
            if approach * dt > contact.gap.max(0.0) { 2e-3 * approach / contact.size } else { 0.0 };
        for &body in &contact.bodies {
            let is_moving = velocities[body].xyz().norm_squared() * dt * dt > (1e-5 * contact.size).powi(2);
            wanted[body] = wanted[body].max(of_impact).max(if is_moving { 4e-9 / dt } else { 0.0 });
        }
    }
    wanted
}
