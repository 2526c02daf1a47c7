//! Provot's limit: after a step, the ends of a spring that is too long are drawn together, each by
//! its share of their mobility. Then they lose the speed at which they were parting.

use super::{Place, Springs};
use crate::error::Result;
use crate::world::forces::evaluators::Evaluators;
use crate::world::motion::{Columns, set_row};
use crate::world::{Stage, Vec3, World};

/// One spring's correction undoes its neighbours', so they are swept over until all are close:
/// (how close, after how many sweeps).
const PATIENCE: [(f64, usize); 4] = [(1e-8, 0), (1e-5, 60), (2e-4, 150), (f64::INFINITY, 2000)];

struct Point {
    motion: [Vec3; 2],
    inverse_mass: f64,
}

struct Limit {
    ends: [usize; 2],
    longest: f64,
    /// How much it has pulled so far. It gives that back if its neighbours leave it slack.
    pulled: f64,
}

impl Springs {
    pub fn has_limits(&self) -> bool {
        !self.limits.is_empty()
    }

    /// Works on the compact state `y`. `None` if no spring was taut, and else the last correction
    /// that one still needed, as a fraction of its length.
    pub fn limit(
        &mut self,
        world: &World,
        time: f64,
        y: &mut [f64],
        evaluators: &mut Evaluators,
        inverse_masses: &[f64],
    ) -> Result<Option<f64>> {
        let stage = Stage::new(world, time, Columns::compact(y, inverse_masses.len()));
        for (evaluator, motion) in &mut self.paths {
            *motion = evaluators[*evaluator].path_motion(&stage)?;
        }
        let motion = |place| <[Vec3; 2]>::from(super::motion_of(place, &stage, &self.paths));
        if !self.limits.iter().any(|&([a, b], longest)| is_taut(motion(b)[0] - motion(a)[0], longest)) {
            return Ok(None);
        }
        let body = |(row, &inverse_mass)| Point { motion: motion(Place::Row(row)), inverse_mass };
        let mut points: Vec<Point> = inverse_masses.iter().enumerate().map(body).collect();
        let mut point_of = |place| match place {
            Place::Row(row) => row,
            _ => {
                points.push(Point { motion: motion(place), inverse_mass: 0.0 });
                points.len() - 1
            }
        };
        let limits = self
            .limits
            .iter()
            .map(|&(ends, longest)| Limit { ends: ends.map(&mut point_of), longest, pulled: 0.0 })
            .collect();
        let unsettled = hold(&mut points, limits);
        for (row, point) in points.iter().enumerate().take(inverse_masses.len()) {
            set_row(y, inverse_masses.len(), row, point.motion[0], point.motion[1]);
        }
        Ok(Some(unsettled))
    }
}

fn is_taut(offset: Vec3, longest: f64) -> bool {
    offset.norm() > longest * (1.0 - 1e-12)
}

fn hold(points: &mut [Point], mut limits: Vec<Limit>) -> f64 {
    limits.retain(|limit| limit.ends.iter().any(|&end| points[end].inverse_mass > 0.0));
    let unsettled = relax(points, &mut limits, 0, |limit, length, _| (length - limit.longest, limit.longest));
    limits.retain_mut(|limit| {
        let [a, b] = limit.ends.map(|end| points[end].motion[0]);
        std::mem::take(&mut limit.pulled) > 0.0 || is_taut(b - a, limit.longest)
    });
    let speed = points.iter().map(|point| point.motion[1].norm()).fold(f64::MIN_POSITIVE, f64::max);
    relax(points, &mut limits, 1, |_, _, rate| (rate, 10.0 * speed));
    unsettled
}

/// Projected over-relaxation of the positions (`part` 0) or the velocities (1). `excess` takes a
/// length and its rate, and gives what is too much and what to measure that by.
fn relax(
    points: &mut [Point],
    limits: &mut [Limit],
    part: usize,
    excess: impl Fn(&Limit, f64, f64) -> (f64, f64),
) -> f64 {
    let mut worst = 0.0;
    for sweep in 0.. {
        // Springs that are alone are settled by the first sweeps, exactly.
        let boost = if sweep < 4 { 1.0 } else { 1.8 };
        worst = 0.0;
        for limit in &mut *limits {
            let [a, b] = limit.ends.map(|end| &points[end]);
            let (offset, mobility) = (b.motion[0] - a.motion[0], a.inverse_mass + b.inverse_mass);
            if limit.pulled == 0.0 && part == 0 && offset.norm_squared() <= limit.longest * limit.longest {
                continue;
            }
            let Some((direction, length)) = nalgebra::Unit::try_new_and_get(offset, 0.0) else { continue };
            let (too_much, scale) = excess(limit, length, direction.dot(&(b.motion[1] - a.motion[1])));
            let pull = (boost * too_much / mobility).max(-limit.pulled);
            limit.pulled += pull;
            worst = f64::max(worst, pull.abs() * mobility / scale);
            for (end, sign) in limit.ends.into_iter().zip([1.0, -1.0]) {
                let point = &mut points[end];
                point.motion[part] += sign * pull * point.inverse_mass * *direction;
            }
        }
        if PATIENCE.iter().any(|&(close, sweeps)| worst <= close && sweep >= sweeps) {
            break;
        }
    }
    worst
}
