//! Curves through their points that are a rule for the tangent at each.

use super::pieces::{Pieces, mix};
use super::points::{Chord, Ends, List, Points, check_points};
use super::{Curve, CurveValue, Point};
use crate::check::{all_finite, finite};
use crate::error::{Error, Result};

/// The slope of the parabola through three points, at the middle one. At any spacing, that is
/// Catmull and Rom's tangent.
pub(super) fn middle_slope(before: Chord, after: Chord) -> Point {
    mix(before.slope, after.slope, before.width / (before.width + after.width))
}

/// The same at the outer end of `end`.
fn outer_slope(end: Chord, next: Chord) -> Point {
    2.0 * end.slope - middle_slope(end, next)
}

/// The chords on either side of a key. `None` at the ends of an open curve.
pub(super) fn around(chords: &[Chord], key: usize, is_closed: bool) -> Option<[Chord; 2]> {
    let len = chords.len();
    (is_closed || (1..len).contains(&key)).then(|| [chords[(key + len - 1) % len], chords[key % len]])
}

/// The chord at the start, if `key` is 0, or else at the end; and the next one inward, if any.
pub(super) fn from_end(chords: &[Chord], key: usize) -> [Chord; 2] {
    let last = chords.len() - 1;
    [0, 1.min(last)].map(|inward| chords[if key == 0 { inward } else { last - inward }])
}

/// PCHIP: Fritsch and Butland's weighted harmonic mean, and 0 where the data turn.
fn monotone_slope(chords: &[Chord], key: usize, is_closed: bool) -> Point {
    match around(chords, key, is_closed) {
        Some([before, after]) => {
            let share = (2.0 * after.width + before.width) / (3.0 * (before.width + after.width));
            let mean = |a: f64, b: f64| {
                if a.signum() * b > 0.0 && a != 0.0 { 1.0 / (share / a + (1.0 - share) / b) } else { 0.0 }
            };
            before.slope.zip_map(&after.slope, mean)
        }
        None => {
            let [end, next] = from_end(chords, key);
            outer_slope(end, next).zip_map(&end.slope, |slope, chord| {
                slope.clamp((3.0 * chord).min(0.0), (3.0 * chord).max(0.0))
            })
        }
    }
}

impl<V: CurveValue<Rate = V>> Points<V> {
    /// Straight lines from point to point.
    pub fn linear(self) -> Result<Curve<V>> {
        self.build(|list| {
            let keys = list.keys()?;
            let domain = keys.domain();
            let pieces =
                Pieces::new(keys.times, 1, |index, controls| controls.extend(&keys.points[index..][..2]))?;
            Ok(list.convex_curve(domain, pieces))
        })
    }

    /// Cubics with this derivative at each point.
    pub fn hermite(self, tangents: impl IntoIterator<Item = V>) -> Result<Curve<V>> {
        let given: Vec<Point> = tangents.into_iter().map(V::to_point).collect();
        self.build(|list| {
            list.require_each("tangents", given.len()).and(check_points("tangents", &given))?;
            let keys = list.keys()?;
            let tangents: Vec<Point> = keys.places.iter().map(|&place| given[place]).collect();
            Ok(list.curve(keys.cubic(&tangents)?))
        })
    }

    /// Cubics that never overshoot, in any coordinate.
    pub fn monotone_spline(self) -> Result<Curve<V>> {
        self.build(|list| {
            let keys = list.keys()?;
            let chords = keys.chords();
            let tangents: Vec<Point> =
                (0..=chords.len()).map(|key| monotone_slope(&chords, key, list.is_closed)).collect();
            Ok(list.curve(keys.cubic(&tangents)?))
        })
    }

    /// Cubics whose tangent at each point is that of the parabola through it and its neighbours.
    pub fn catmull_rom(self) -> Result<Curve<V>> {
        self.cardinal(0.5)
    }

    /// The same with p′ᵢ = scale (pᵢ₊₁ − pᵢ₋₁).
    pub fn cardinal(self, scale: f64) -> Result<Curve<V>> {
        let tension = 1.0 - 2.0 * finite("scale", scale)?;
        self.tcb(&[tension], &[0.0], &[0.0])
    }

    /// Overhauser's blend of the parabolas through each three points. Its end segments are parabolas.
    pub fn parabolic_blend(mut self) -> Result<Curve<V>> {
        if !self.list.is_closed {
            self.ends.get_or_insert(Ends::Parabolic);
        }
        self.catmull_rom()
    }

    /// Kochanek and Bartels's spline. Each list has one number, or one for each point.
    pub fn tcb(self, tension: &[f64], continuity: &[f64], bias: &[f64]) -> Result<Curve<V>> {
        let (list, ends) = self.with_ends(Ends::Reflect)?;
        if matches!(ends, Ends::Natural | Ends::NotAKnot) {
            return Err(Error::invalid("only a `cubic_spline` has the ends \"natural\" and \"not_a_knot\""));
        }
        for (name, numbers) in [("tension", tension), ("continuity", continuity), ("bias", bias)] {
            all_finite(name, numbers)?;
            (numbers.len() != 1).then(|| list.require_each(name, numbers.len())).transpose()?;
        }
        let keys = list.keys()?;
        let chords = keys.chords();
        // `side` is 1 as it leaves the key, and −1 as it arrives.
        let tangent = |key: usize, side: f64| {
            let [t, c, b] = [tension, continuity, bias].map(|all| all[keys.places[key] % all.len()]);
            let between = |before: Chord, after: Chord| {
                let before = Chord { slope: (1.0 + b) * (1.0 + side * c) * before.slope, ..before };
                let after = Chord { slope: (1.0 - b) * (1.0 - side * c) * after.slope, ..after };
                (1.0 - t) * middle_slope(before, after)
            };
            let [end, next] = from_end(&chords, key);
            let still = Chord { slope: Point::zeros(), ..end };
            match (around(&chords, key, list.is_closed), ends) {
                (Some([before, after]), _) => between(before, after),
                (_, Ends::Given(first, last)) => [first, last][key.min(1)].to_point(),
                (_, Ends::Repeat) if key == 0 => between(still, end),
                (_, Ends::Repeat) => between(end, still),
                (_, Ends::Parabolic) => outer_slope(end, next),
                (_, Ends::SecondDifference) if chords.len() > 1 => (end.slope - next.slope) / 2.0,
                _ => between(end, end),
            }
        };
        let pieces = Pieces::cubic(keys.times.clone(), &keys.points, |index| {
            [tangent(index, 1.0), tangent(index + 1, -1.0)]
        })?;
        Ok(Curve::of(list.curve(pieces)))
    }

    pub(super) fn with_ends(self, usual: Ends<V>) -> Result<(List, Ends<V>)> {
        self.list.check()?;
        if self.list.is_closed && self.ends.is_some() {
            return Err(Error::invalid("a closed curve has no `ends`"));
        }
        if let Some(Ends::Given(first, last)) = self.ends {
            check_points("ends", &[first.to_point(), last.to_point()])?;
        }
        Ok((self.list, self.ends.unwrap_or(usual)))
    }
}
