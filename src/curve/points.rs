//! The points that a curve is made from, and the parameter at each.

use super::pieces::Pieces;
use super::{AnyCurve, Curve, CurveValue, Form, Outside, Point, Traits};
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::text;

/// How far the parameter goes from one point to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spacing {
    /// By 1.
    #[default]
    Uniform,
    /// By the square root of their distance.
    Centripetal,
    /// By their distance.
    Chord,
}

/// The tangents at the ends of an open curve. Each rule is given for the start, at uniform spacing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Ends<V> {
    /// For a cubic spline: no second derivative.
    Natural,
    /// For a cubic spline: the first two segments are one cubic.
    NotAKnot,
    /// As if the second point were mirrored in the first.
    Reflect,
    /// As if the first point were there twice.
    Repeat,
    /// That of the parabola through three points.
    Parabolic,
    /// (2 p₁ − p₂ − p₀) / 2
    SecondDifference,
    /// The derivatives at the start and at the end.
    Given(V, V),
}

/// The points of a curve, and its options. A method such as [`Points::catmull_rom`] makes the curve.
///
/// ```
/// use sprung::{Points, Spacing, Vec3};
///
/// let corners = [Vec3::x(), Vec3::y(), -Vec3::x(), -Vec3::y()];
/// let ring = Points::new(corners).closed().spacing(Spacing::Chord).cubic_spline()?;
/// assert!((ring.at(2f64.sqrt())? - Vec3::y()).norm() < 1e-15 && ring.continuity()? == 2.0);
/// # Ok::<(), sprung::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Points<V: CurveValue = Vec3> {
    pub(super) list: List,
    pub(super) ends: Option<Ends<V>>,
}

/// The same, whatever the values are.
#[derive(Clone, Debug, Default)]
pub(super) struct List {
    pub points: Vec<Point>,
    pub times: Option<Vec<f64>>,
    pub spacing: Spacing,
    pub is_closed: bool,
    pub outside: Outside,
}

/// What an interpolating curve passes through. A closed one has its first point again at the end.
pub(super) struct Keys {
    pub times: Vec<f64>,
    pub points: Vec<Point>,
    /// The place of each among those that were given.
    pub places: Vec<usize>,
}

impl<V: CurveValue> Points<V> {
    /// Two or more.
    pub fn new(points: impl IntoIterator<Item = V>) -> Self {
        let list = List { points: points.into_iter().map(V::to_point).collect(), ..List::default() };
        Self { list, ends: None }
    }

    /// Gives the parameter at each point, and for a closed curve one more, at which it is back.
    pub fn times(mut self, times: impl Into<Vec<f64>>) -> Self {
        self.list.times = Some(times.into());
        self
    }

    /// Derives the parameter from the distances.
    pub fn spacing(mut self, spacing: Spacing) -> Self {
        self.list.spacing = spacing;
        self
    }

    /// Joins the last point to the first.
    pub fn closed(mut self) -> Self {
        self.list.is_closed = true;
        self
    }

    /// Says what the curve does beyond its domain.
    pub fn outside(mut self, outside: Outside) -> Self {
        self.list.outside = outside;
        self
    }

    /// Chooses the tangents at the ends.
    pub fn ends(mut self, ends: Ends<V>) -> Self {
        self.ends = Some(ends);
        self
    }

    /// Makes a kind of curve that has no rule for its ends.
    pub(super) fn build(self, make: impl FnOnce(&List) -> Result<AnyCurve>) -> Result<Curve<V>> {
        if self.ends.is_some() {
            return Err(Error::invalid("this kind of curve has no `ends`"));
        }
        self.list.check().and_then(|()| make(&self.list)).map(Curve::of)
    }
}

pub(super) fn wrong_count(name: &str, needed: usize, given: usize, why: &str) -> Error {
    Error::invalid(format!("`{name}` must have {}, not {given}", text::count(needed, "item"))).with_help(why)
}

/// With `is_strict`, no two may be equal.
pub(super) fn check_order(name: &str, numbers: &[f64], is_strict: bool) -> Result<()> {
    all_finite(name, numbers)?;
    match numbers.windows(2).position(|pair| pair[1] < pair[0] || (is_strict && pair[1] == pair[0])) {
        Some(at) => Err(Error::invalid(format!(
            "`{name}` must {}, and {name}[{}] = {} follows {}",
            if is_strict { "increase" } else { "not decrease" },
            at + 1,
            text::exact(numbers[at + 1]),
            text::exact(numbers[at])
        ))),
        None => all_finite(name, numbers.last().map(|last| last - numbers[0]).as_slice()),
    }
}

pub(super) fn check_points(name: &str, points: &[Point]) -> Result<()> {
    match points.iter().position(|point| point.iter().any(|part| !part.is_finite())) {
        Some(at) => all_finite(&format!("{name}[{at}]"), points[at].as_slice()),
        None => Ok(()),
    }
}

impl List {
    pub fn check(&self) -> Result<()> {
        self.require_points(2, "a curve")?;
        if self.times.is_some() && self.spacing != Spacing::Uniform {
            return Err(Error::invalid("a curve has `times` or a `spacing`, not both"));
        }
        self.times.iter().try_for_each(|times| check_order("times", times, true))?;
        check_points("points", &self.points)
    }

    pub fn require_points(&self, least: usize, what: &str) -> Result<()> {
        let len = self.points.len();
        if len < least {
            return Err(Error::invalid(format!("{what} needs at least {least} points, not {len}")));
        }
        Ok(())
    }

    /// Refuses a list that does not have one item for each point.
    pub fn require_each(&self, name: &str, len: usize) -> Result<()> {
        let needed = self.points.len();
        if len == needed { Ok(()) } else { Err(wrong_count(name, needed, len, "give one for each point")) }
    }

    /// Counting on past the last.
    pub fn point(&self, index: usize) -> Point {
        self.points[index % self.points.len()]
    }

    /// At each point, and at the return of a closed curve. Repeated points may share one.
    fn parameters(&self) -> Result<Vec<f64>> {
        let len = self.points.len() + usize::from(self.is_closed);
        let gap = |index: usize| (self.point(index + 1) - self.point(index)).norm();
        let sums = |step: &dyn Fn(usize) -> f64| {
            let later = (0..len - 1).scan(0.0, |sum, index| {
                *sum += step(index);
                Some(*sum)
            });
            [0.0].into_iter().chain(later).collect::<Vec<f64>>()
        };
        match (&self.times, self.spacing) {
            (Some(times), _) if times.len() == len => Ok(times.clone()),
            (Some(times), _) => {
                let last = if self.is_closed { ", and one more for the return to the first" } else { "" };
                Err(wrong_count("times", len, times.len(), &format!("give one for each point{last}")))
            }
            (_, spacing) if spacing == Spacing::Uniform || (0..len - 1).all(|index| gap(index) == 0.0) => {
                Ok(sums(&|_| 1.0))
            }
            (_, Spacing::Centripetal) => Ok(sums(&|index| gap(index).sqrt())),
            _ => Ok(sums(&gap)),
        }
        .and_then(|times| all_finite("the distance between the points", &times[len - 1..]).map(|()| times))
    }

    /// Points that share a parameter count once.
    pub fn keys(&self) -> Result<Keys> {
        let mut times = self.parameters()?;
        let is_new = |&index: &usize| index == 0 || times[index] > times[index - 1];
        let mut places: Vec<usize> = (0..times.len()).filter(is_new).collect();
        if let (true, Some(last)) = (self.is_closed, places.last_mut()) {
            *last = 0;
        }
        times.dedup();
        Ok(Keys { times, points: places.iter().map(|&place| self.points[place]).collect(), places })
    }

    /// The same where each point must have its own: a repeated one comes a mean step later.
    pub fn distinct_parameters(&self) -> Result<Vec<f64>> {
        let mut times = self.parameters()?;
        let (mean, mut delay) = ((times[times.len() - 1] - times[0]) / (times.len() - 1) as f64, 0.0);
        for index in 1..times.len() {
            if times[index] + delay <= times[index - 1] {
                delay += mean;
            }
            times[index] += delay;
        }
        Ok(times)
    }

    /// The ends of the segments, where each spans one unit or `times` gives just those.
    pub fn plain_breaks(&self, segments: usize) -> Result<Option<Vec<f64>>> {
        match &self.times {
            Some(times) if times.len() == segments + 1 => Ok(Some(times.clone())),
            Some(times) if times.len() != self.points.len() + usize::from(self.is_closed) => {
                let why = "give the ends of the segments, or one for each point";
                Err(wrong_count("times", segments + 1, times.len(), why))
            }
            None if self.spacing == Spacing::Uniform => {
                Ok(Some((0..=segments).map(|end| end as f64).collect()))
            }
            _ => Ok(None),
        }
    }

    pub fn traits(&self, domain: [f64; 2]) -> Traits {
        let Self { is_closed, outside, .. } = *self;
        Traits { domain, outside, is_closed, points: self.points[..].into(), ..Traits::default() }
    }

    pub fn curve(&self, pieces: Pieces) -> AnyCurve {
        let traits = self.traits(pieces.domain());
        AnyCurve::new(pieces, traits)
    }

    /// For weights that are never negative, and sum to one.
    pub fn convex_curve(&self, domain: [f64; 2], form: impl Form + 'static) -> AnyCurve {
        AnyCurve::new(form, Traits { is_convex: true, ..self.traits(domain) })
    }
}

impl Keys {
    pub fn segments(&self) -> usize {
        self.times.len() - 1
    }

    pub fn domain(&self) -> [f64; 2] {
        [self.times[0], self.times[self.segments()]]
    }

    pub fn chords(&self) -> Vec<Chord> {
        let chord = |index: usize| {
            Chord::new(self.times[index + 1] - self.times[index], self.points[index + 1] - self.points[index])
        };
        (0..self.segments()).map(chord).collect()
    }

    /// The curve with these derivatives at its keys.
    pub fn cubic(self, tangents: &[Point]) -> Result<Pieces> {
        Pieces::cubic(self.times, &self.points, |index| [tangents[index], tangents[index + 1]])
    }
}

/// The straight way along a segment.
#[derive(Clone, Copy)]
pub(super) struct Chord {
    pub width: f64,
    pub slope: Point,
}

impl Chord {
    pub fn new(width: f64, rise: Point) -> Self {
        Self { width, slope: rise / width }
    }
}
