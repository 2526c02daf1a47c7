//! The curves and solutions that a scene shows among its bodies.

use std::sync::Arc;

use super::tracks::{Animation, Span, Trajectory, Wire};
use crate::geometry::Vec3;
use crate::model::Exhibit;

impl Animation {
    /// Gives the trajectory of each point that moves along its path.
    pub(super) fn add_paths(&mut self, exhibits: &[Arc<Exhibit>]) -> Vec<usize> {
        let mut moving = Vec::new();
        for exhibit in exhibits {
            let Exhibit::Path { times, points } = &**exhibit else { continue };
            let item = Wire { points: points.iter().map(|point| (self.upright * point).into()).collect() };
            self.wires.push(Span { first: 0, last: self.times.len() - 1, item });
            if !times.is_empty() {
                let positions =
                    self.times.iter().map(|&time| self.upright * between(times, points, time)).collect();
                moving.push(self.trajectories.len());
                self.trajectories.push(Trajectory { positions, ..Trajectory::default() });
            }
        }
        moving
    }
}

fn between(times: &[f64], points: &[Vec3], time: f64) -> Vec3 {
    match times.partition_point(|&other| other <= time) {
        0 => points[0],
        next if next == times.len() => points[next - 1],
        next => {
            points[next - 1].lerp(&points[next], (time - times[next - 1]) / (times[next] - times[next - 1]))
        }
    }
}
