//! Provot's limit: after a step, the ends of a spring that is too long are drawn together, each by
//! its share of their mobility. Then they lose the speed at which they were parting.

use crate::world::Vec3;
use crate::world::motion::{Columns, set_row};

/// An end's row, if it is a free body, and else its position and velocity.
pub(super) type End = Result<usize, (Vec3, Vec3)>;

/// One spring's correction undoes its neighbours', so they are swept over until all are this close.
const CLOSE: f64 = 1e-6;
const MOST_SWEEPS: usize = 2000;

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

/// Takes each limit's ends and greatest length. Returns `None` if none was taut, and else the
/// largest excess that is left, as a fraction of that length.
pub(super) fn limit(
    y: &mut [f64],
    inverse_masses: &[f64],
    limits: impl Iterator<Item = ([End; 2], f64)> + Clone,
) -> Option<f64> {
    let columns = Columns::compact(y, inverse_masses.len());
    let position = |end: End| end.map_or_else(|(pos, _)| pos, |row| columns.pos(row));
    if !limits.clone().any(|([a, b], longest)| (position(b) - position(a)).norm() > longest * (1.0 - 1e-12)) {
        return None;
    }
    let body = |(row, &inverse_mass)| Point { motion: [columns.pos(row), columns.vel(row)], inverse_mass };
    let mut points: Vec<Point> = inverse_masses.iter().enumerate().map(body).collect();
    let mut place = |end: End| {
        end.unwrap_or_else(|(pos, vel)| {
            points.push(Point { motion: [pos, vel], inverse_mass: 0.0 });
            points.len() - 1
        })
    };
    let mut limits: Vec<Limit> =
        limits.map(|(ends, longest)| Limit { ends: ends.map(&mut place), longest, pulled: 0.0 }).collect();
    limits.retain(|limit| limit.ends.iter().any(|&end| points[end].inverse_mass > 0.0));

    let excess =
        relax(&mut points, &mut limits, 0, |limit, length, _| (length - limit.longest, limit.longest));
    limits.retain_mut(|limit| {
        let [a, b] = limit.ends.map(|end| points[end].motion[0]);
        std::mem::take(&mut limit.pulled) > 0.0 || (b - a).norm() > limit.longest * (1.0 - 1e-12)
    });
    let speed = points.iter().map(|point| point.motion[1].norm()).fold(f64::MIN_POSITIVE, f64::max);
    relax(&mut points, &mut limits, 1, |_, _, rate| (rate, 100.0 * speed));
    for (row, point) in points.iter().enumerate().take(inverse_masses.len()) {
        set_row(y, inverse_masses.len(), row, point.motion[0], point.motion[1]);
    }
    Some(excess)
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
    for sweep in 0..MOST_SWEEPS {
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
        if worst <= CLOSE {
            break;
        }
    }
    worst
}
