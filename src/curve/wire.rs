//! A curve as a bead sees it: by distance, in smooth runs between its corners.

use super::{AnyCurve, Outside, Point, cached, interval_of};
use crate::error::{Error, Result};
use crate::geometry::{Vec3, across};
use crate::text;

pub(super) struct Layout {
    /// The distances of its ends, and of the corners between.
    corners: Vec<f64>,
    is_ring: bool,
    is_seam_smooth: bool,
    /// A direction that it is never along, from which its normals follow without a jump.
    aside: Vec3,
}

#[derive(Clone, Copy)]
pub(crate) struct Wire<'a> {
    curve: &'a AnyCurve,
    layout: &'a Layout,
}

/// A place on a wire.
#[derive(Clone, Copy)]
pub(crate) struct WirePoint {
    pub distance: f64,
    pub point: Vec3,
    pub tangent: Vec3,
    /// The tangent's derivative.
    pub bend: Vec3,
}

impl WirePoint {
    /// How much faster the nearest place moves than a point does along the tangent.
    pub fn gain(&self, point: Vec3) -> f64 {
        1.0 / (1.0 - self.bend.dot(&(point - self.point))).clamp(0.25, 4.0)
    }
}

impl AnyCurve {
    fn wire_point(&self, distance: f64) -> Result<WirePoint> {
        let mut terms = [Point::zeros(); 3];
        self.expand_by_length(distance, &mut terms)?;
        let tangent = if terms[1] == Point::zeros() { Vec3::x() } else { terms[1].xyz() };
        Ok(WirePoint { distance, point: terms[0].xyz(), tangent, bend: 2.0 * terms[2].xyz() })
    }

    fn lay_out(&self) -> Result<Layout> {
        let (length, joins) = (self.length()?, self.joins_by_length()?);
        let epsilon = 16.0 * f64::EPSILON * length;
        let is_corner = |end: f64, start: f64| {
            let (before, after) = (self.wire_point(end - epsilon)?, self.wire_point(start + epsilon)?);
            if (before.point - after.point).norm() > 1e-9 * length + 1e-14 * before.point.norm() {
                let [from, to] = [before.point, after.point].map(text::point);
                let message =
                    format!("a wire must be in one piece, and this curve jumps from {from} to {to}");
                return Err(Error::invalid(message));
            }
            Ok((before.tangent - after.tangent).norm() > 1e-7)
        };
        let mut corners = vec![0.0];
        for &join in joins.iter().filter(|&&join| 4.0 * epsilon < join && join < length - 4.0 * epsilon) {
            corners.extend(is_corner(join, join)?.then_some(join));
        }
        corners.push(length);
        let is_ring = length > 0.0 && self.do_ends_meet()?;
        let is_seam_smooth = is_ring && !is_corner(length, 0.0)?;
        Ok(Layout { corners, is_ring, is_seam_smooth, aside: self.aside(length)? })
    }

    /// z if that will do, as it does in the xy plane.
    fn aside(&self, length: f64) -> Result<Vec3> {
        const SAMPLES: usize = 500;
        let tangent =
            |index: usize| Ok(self.wire_point(super::evenly([0.0, length], index, SAMPLES))?.tangent);
        let tangents = (0..=SAMPLES).map(tangent).collect::<Result<Vec<_>>>()?;
        let nearness =
            |aside: &Vec3| tangents.iter().map(|tangent| tangent.dot(aside).abs()).fold(0.5, f64::max);
        let others = (0..100)
            .map(|k| Vec3::from_fn(|axis, _| (f64::from(k) * [1.1, 2.3, 3.7][axis] + 1.0).sin()).normalize());
        let all = [Vec3::z()].into_iter().chain(others);
        Ok(all.min_by(|a, b| nearness(a).total_cmp(&nearness(b))).unwrap_or(Vec3::z()))
    }

    pub fn wire(&self) -> Result<Wire<'_>> {
        Ok(Wire { curve: self, layout: cached(&self.0.layout, || self.lay_out())? })
    }
}

impl Wire<'_> {
    pub fn length(&self) -> f64 {
        self.layout.corners[self.layout.corners.len() - 1]
    }

    pub fn has_corners(&self) -> bool {
        self.layout.corners.len() > 2 || (self.layout.is_ring && !self.layout.is_seam_smooth)
    }

    /// The whole laps before a distance, as a distance too.
    fn lap(&self, distance: f64) -> f64 {
        if self.layout.is_ring { (distance / self.length()).floor() * self.length() } else { 0.0 }
    }

    /// The ends of the run that holds a distance. They are infinite where nothing ends it.
    pub fn run_at(&self, distance: f64) -> [f64; 2] {
        let Layout { corners, is_ring, is_seam_smooth, .. } = self.layout;
        let (lap, last) = (self.lap(distance), corners.len() - 1);
        let run = interval_of(corners, distance - lap);
        let is_open =
            if *is_ring { !self.has_corners() } else { self.curve.traits().outside == Outside::Extend };
        let end = |index: usize, side: f64| match index % last {
            0 if is_open => side * f64::INFINITY,
            0 if *is_seam_smooth => {
                lap + side * self.length() + corners[if index == 0 { last - 1 } else { 1 }]
            }
            _ => lap + corners[index],
        };
        [end(run, -1.0), end(run + 1, 1.0)]
    }

    /// The run that follows the start or the end of this one, if the wire goes on there.
    pub fn run_beyond(&self, run: [f64; 2], end: usize) -> Option<[f64; 2]> {
        let next = run[end] + [-1.0, 1.0][end] * self.epsilon(run[end]);
        (next.is_finite() && (self.layout.is_ring || (0.0..self.length()).contains(&next)))
            .then(|| self.run_at(next))
    }

    fn epsilon(&self, distance: f64) -> f64 {
        16.0 * f64::EPSILON * self.length().max(distance.abs())
    }

    fn within(&self, run: [f64; 2], distance: f64) -> f64 {
        distance.min(run[1] - self.epsilon(distance)).max(run[0] + self.epsilon(distance))
    }

    /// Beyond the ends of its run, it goes straight on.
    pub fn wire_point(&self, run: [f64; 2], distance: f64) -> Result<WirePoint> {
        let within = self.within(run, distance);
        let wire_point = self.curve.wire_point(within - self.lap(within))?;
        let bend = if (run[0]..=run[1]).contains(&distance) { wire_point.bend } else { Vec3::zeros() };
        let point = wire_point.point + (distance - within) * wire_point.tangent;
        Ok(WirePoint { distance, point, bend, ..wire_point })
    }

    /// The curve's own parameter there.
    pub fn parameter(&self, run: [f64; 2], distance: f64) -> Result<f64> {
        let within = self.within(run, distance);
        Ok(self.curve.parameter_at((within - self.lap(within)).clamp(0.0, self.length()))?.0)
    }

    /// The place nearest to a point, by Newton's method from a `guess`.
    pub fn near(&self, run: [f64; 2], guess: f64, point: Vec3) -> Result<WirePoint> {
        const MAX_STEPS: usize = 20;
        let mut wire_point = self.wire_point(run, guess)?;
        for _ in 0..MAX_STEPS {
            let step = (point - wire_point.point).dot(&wire_point.tangent) * wire_point.gain(point);
            let WirePoint { distance, point: at, tangent, bend } = wire_point;
            // So short a step changes the bend by less than any integrator sees.
            if step.abs() <= 1e-11 * self.length() + 1e-15 * point.norm() && step.abs() * bend.norm() < 1e-7 {
                let (point, tangent) = (at + step * tangent, tangent + step * bend);
                return Ok(WirePoint { distance: distance + step, point, tangent, bend });
            }
            wire_point = self.wire_point(run, distance + step)?;
        }
        Ok(wire_point)
    }

    /// The distance of the place that is nearest of all, on the lap nearest to `guess`.
    pub fn closest(&self, point: Vec3, guess: Option<f64>) -> Result<f64> {
        let distance = self.curve.length_to(self.curve.closest(point)?)?;
        Ok(distance + guess.map_or(0.0, |guess| self.lap(guess - distance + self.length() / 2.0)))
    }

    pub fn normals(&self, tangent: Vec3) -> [Vec3; 2] {
        let first = self.layout.aside.cross(&tangent).try_normalize(1e-6);
        first.map_or_else(|| across(tangent), |first| [first, tangent.cross(&first)])
    }
}
