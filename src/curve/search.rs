//! The point of a curve that is nearest to another, or furthest in a direction, by branch and bound.
//!
//! A stretch of length L lies within ½ √(L² − c²) of its chord c, so the arc-length table bounds it.

use super::arc_length_table::Sample;
use super::{AnyCurve, Point};
use crate::check::all_finite;
use crate::error::Result;
use crate::geometry::{Vec3, nearest_on_segment};
use crate::numerics::narrow_bracket;

#[derive(Clone, Copy)]
pub(super) enum Goal {
    Near(Vec3),
    /// A unit vector.
    Along(Vec3),
}

impl Goal {
    fn cost(self, point: Vec3) -> f64 {
        match self {
            Self::Near(target) => (point - target).norm(),
            Self::Along(direction) => -direction.dot(&point),
        }
    }

    /// The direction in which the cost rises.
    fn uphill(self, point: Vec3) -> Vec3 {
        match self {
            Self::Near(target) => point - target,
            Self::Along(direction) => -direction,
        }
    }

    /// The least that a stretch of this length can cost.
    fn bound(self, [from, to]: [Place; 2], length: f64) -> f64 {
        let on_chord = match self {
            Self::Near(target) => self.cost(nearest_on_segment((from.point, to.point), target)),
            Self::Along(_) => self.cost(from.point).min(self.cost(to.point)),
        };
        let (chord, length) = ((to.point - from.point).norm(), length * (1.0 + 1e-11));
        on_chord - ((length - chord) * (length + chord)).max(0.0).sqrt() / 2.0
    }
}

#[derive(Clone, Copy)]
struct Place {
    u: f64,
    s: f64,
    point: Vec3,
}

struct Search<'a> {
    curve: &'a AnyCurve,
    goal: Goal,
    samples: &'a [Sample],
    /// What a stretch may be longer by than the table says.
    slack: f64,
    /// The cost, and the parameter.
    best: (f64, f64),
}

impl Search<'_> {
    /// Of two that are as good, the earlier wins.
    fn offer(&mut self, u: f64, point: Vec3) {
        let cost = self.goal.cost(point);
        let tie = 4.0 * f64::EPSILON * (point.norm() + cost.abs());
        if cost < self.best.0 - tie || (cost <= self.best.0 + tie && u < self.best.1) {
            self.best = (cost, u);
        }
    }

    fn bound(&self, ends: [Place; 2]) -> f64 {
        self.goal.bound(ends, ends[1].s - ends[0].s + self.slack) - 8.0 * f64::EPSILON * ends[0].point.norm()
    }

    fn place(&self, sample: usize) -> Result<Place> {
        let Sample { u, s, .. } = self.samples[sample];
        Ok(Place { u, s, point: self.curve.at(u)?.xyz() })
    }

    fn between_marks(&mut self, [first, last]: [usize; 2], [from, to]: [Place; 2]) -> Result<()> {
        if last == first + 1 {
            let end = |place: Place, side| {
                self.curve.limit(place.u, side, 1).map(|terms| Place { point: terms[0].xyz(), ..place })
            };
            return self.within_span(self.samples[first], [end(from, 1.0)?, end(to, -1.0)?], 0);
        }
        let (middle, place) = (first.midpoint(last), self.place(first.midpoint(last))?);
        let mut halves = [([first, middle], [from, place]), ([middle, last], [place, to])]
            .map(|half| (self.bound(half.1), half));
        if halves[1].0.total_cmp(&halves[0].0).is_lt() {
            halves.reverse();
        }
        halves.into_iter().try_for_each(|(bound, (samples, ends))| {
            if bound <= self.best.0 { self.between_marks(samples, ends) } else { Ok(()) }
        })
    }

    fn within_span(&mut self, start: Sample, [from, to]: [Place; 2], depth: usize) -> Result<()> {
        const MAX_DEPTH: usize = 16;
        if self.bound([from, to]) > self.best.0 {
            return Ok(());
        }
        let is_nearly_straight = to.s - from.s <= 1.0005 * (to.point - from.point).norm() + self.slack;
        if start.is_straight || depth == MAX_DEPTH || is_nearly_straight {
            return self.settle([from, to]);
        }
        let u = from.u.midpoint(to.u);
        let middle =
            Place { u, s: start.s + self.curve.length_within(start, u)?, point: self.curve.at(u)?.xyz() };
        self.within_span(start, [from, middle], depth + 1)?;
        self.within_span(start, [middle, to], depth + 1)
    }

    /// The least cost on a stretch that is nearly straight.
    fn settle(&mut self, [from, to]: [Place; 2]) -> Result<()> {
        let (curve, goal, chord) = (self.curve, self.goal, to.point - from.point);
        let slope = |u: f64, point: Vec3| {
            let heading =
                curve.travel(u, [from.u, to.u], 1)?.map_or(Point::zeros(), |travel| travel.terms[0]).xyz();
            Ok(goal.uphill(point).dot(&heading.try_normalize(0.0).unwrap_or(chord)))
        };
        let slopes: [f64; 2] = [slope(from.u, from.point)?, slope(to.u, to.point)?];
        if slopes[0] < 0.0 && slopes[1] > 0.0 {
            let within = |u: f64| slope(u, curve.at(u)?.xyz());
            let tolerance = curve.rounding_at(from.u) / 8.0;
            let (u, _) = narrow_bracket(within, (from.u, slopes[0]), (to.u, slopes[1]), tolerance)?;
            self.offer(u, curve.at(u)?.xyz());
        } else {
            self.offer(from.u, from.point);
            // Where the curve jumps, this point is the last before the break.
            let is_reached = curve.at(to.u)?.xyz() == to.point;
            self.offer(if is_reached { to.u } else { to.u - curve.rounding_at(to.u) }, to.point);
        }
        Ok(())
    }
}

impl AnyCurve {
    /// The least cost, and its parameter.
    pub(super) fn search(&self, goal: Goal) -> Result<(f64, f64)> {
        let table = self.length_table()?;
        let slack = table.gaps + 4.0 * f64::EPSILON * table.length();
        let (best, last) = ((f64::INFINITY, self.domain()[0]), table.samples.len() - 1);
        let mut search = Search { curve: self, goal, samples: &table.samples, slack, best };
        search.between_marks([0, last], [search.place(0)?, search.place(last)?])?;
        Ok(search.best)
    }

    /// The parameter of the point that is nearest to `point`.
    pub fn closest(&self, point: Vec3) -> Result<f64> {
        self.refuse_rotation("closest point").and(all_finite("point", point.as_slice()))?;
        crate::check::finite("the distance to the point", point.norm())?;
        Ok(self.search(Goal::Near(point))?.1)
    }
}
