//! The energy that a step in joint coordinates makes or loses by its own error.

use super::{JointTrees, TreeLoads};
use crate::geometry::Vec3;
use crate::model::{Columns, Context};

impl JointTrees {
    /// What a change of the speeds adds to the links' kinetic energy as they are placed, less the work of these `inertial`
    /// loads in this time. All other forces have done that much work.
    pub fn work_of_others(&mut self, [speeds, changes]: [&[f64]; 2], inertial: &TreeLoads, time: f64) -> f64 {
        self.find_velocities(changes);
        let gained: Vec<(Vec3, Vec3)> = self.links.iter().map(|link| self.velocity_of(link)).collect();
        self.find_velocities(
            &speeds.iter().zip(changes).map(|(speed, change)| speed + change / 2.0).collect::<Vec<_>>(),
        );
        let mut work = -time
            * inertial
                .spatial
                .iter()
                .zip(&self.buffers.passed)
                .map(|(load, mean)| load.dot(*mean))
                .sum::<f64>();
        for ((link, inertia), (vel, omega)) in self.links.iter().zip(&self.buffers.inertias).zip(gained) {
            let mean = self.velocity_of(link);
            work += link.mass * mean.0.dot(&vel) + mean.1.dot(&(inertia * omega));
        }
        work
    }

    /// From one state to the next: the rise of the links' kinetic energy and their weights' potential, and an energy to
    /// judge that by. That is at least what a fall of one `dt` gives.
    pub fn energy_change(&self, cx: &Context, [from, to]: [Columns; 2]) -> [f64; 2] {
        let (gravity, mut kinetic, mut potential, mut mass) = (cx.settings.gravity, [0.0; 2], 0.0, 0.0);
        for link in &self.links {
            for (sum, motion) in kinetic.iter_mut().zip([from, to]) {
                let (rot, omega) = cx.spin_in(link.row, motion);
                let own = rot.inverse_transform_vector(&omega);
                *sum +=
                    (link.mass * motion.vel(link.row).norm_squared() + own.dot(&(link.inertia * own))) / 2.0;
            }
            potential -= link.mass * gravity.dot(&(to.pos(link.row) - from.pos(link.row)));
            mass += link.mass;
        }
        let fall = mass * (cx.settings.dt * gravity).norm_squared() / 2.0;
        [kinetic[1] - kinetic[0] + potential, kinetic[0].max(kinetic[1]) + fall]
    }
}
