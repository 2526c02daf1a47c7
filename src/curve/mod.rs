//! Curves of numbers, vectors and rotations.
//!
//! Every kind is a [`Form`], which gives its Taylor series at a parameter. All else (lengths, frames,
//! the closest point) is written once on that.

mod arc_length_table;
mod barycentric;
mod bases;
mod blend;
mod composite;
mod fitted;
mod frames;
mod function;
mod hull;
mod joins;
mod length;
mod pieces;
mod points;
mod rotations;
mod search;
mod series;
mod spline;
mod symbolic;
mod tangents;
#[cfg(test)]
mod tests;
mod typed;
mod wire;

use std::sync::{Arc, OnceLock};

pub(crate) use composite::check_span;
pub(crate) use function::{Expression, UserFunction};
pub(crate) use joins::find_changes;
pub use points::{Ends, Points, Spacing};
pub(crate) use rotations::slerp;
pub use typed::{Curve, CurveValue};
pub(crate) use wire::{Wire, WirePoint};

use crate::error::{Error, Result};
use crate::platform::budget;
use crate::text;
use series::Series;

/// A number in x, a vector in x, y and z, or a quaternion in all four.
pub(crate) type Point = nalgebra::Vector4<f64>;

const MAX_ORDER: usize = 100;

/// What a curve does beyond its domain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outside {
    /// It stays at its end.
    #[default]
    Clamp,
    /// It starts again.
    Loop,
    /// The formula of its end goes on.
    Extend,
}

trait Form: Send + Sync {
    /// Writes the Taylor coefficients at `u`. At a break they are those of the later piece.
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()>;

    /// Where its pieces meet, in order. It may list the ends too.
    fn breaks(&self) -> Result<Vec<f64>>;

    fn piece_kind(&self) -> PieceKind;
}

/// What a form's pieces are made of.
#[derive(Clone, Copy, PartialEq)]
enum PieceKind {
    /// One polynomial of this degree, throughout.
    Whole(usize),
    Polynomials(usize),
    Quotients(usize),
    /// Formulas with exact derivatives.
    Exact,
    /// A function that can only be called.
    Sampled,
}

impl PieceKind {
    fn degree(self) -> Option<usize> {
        if let Self::Whole(degree) | Self::Polynomials(degree) = self { Some(degree) } else { None }
    }

    /// That of a curve which is worked out from this one.
    fn derived(self) -> Self {
        if self == Self::Sampled { self } else { Self::Exact }
    }
}

/// All of a curve but its form.
#[derive(Clone, Default)]
struct Traits {
    domain: [f64; 2],
    outside: Outside,
    is_closed: bool,
    is_rotation: bool,
    /// Those that it was made from.
    points: Arc<[Point]>,
    /// Its weights are never negative, and sum to one.
    is_convex: bool,
    has_unit_speed: bool,
    doubt: Option<Error>,
}

/// A curve of any kind of value.
#[derive(Clone)]
pub(crate) struct AnyCurve(Arc<Parts>);

struct Parts {
    form: Box<dyn Form>,
    traits: Traits,
    breaks: OnceLock<Vec<f64>>,
    kinks: OnceLock<Vec<f64>>,
    length_table: OnceLock<arc_length_table::ArcLengthTable>,
    transport: OnceLock<frames::Transport>,
    layout: OnceLock<wire::Layout>,
}

/// A failure is not kept, since it may be an interrupt.
fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

/// The interval between two of these ascending `ends` that holds `u`, or else the nearest.
fn interval_of(ends: &[f64], u: f64) -> usize {
    ends[1..ends.len() - 1].partition_point(|&end| end <= u)
}

impl AnyCurve {
    fn new(form: impl Form + 'static, traits: Traits) -> Self {
        Self(Arc::new(Parts {
            form: Box::new(form),
            traits,
            breaks: OnceLock::new(),
            kinks: OnceLock::new(),
            length_table: OnceLock::new(),
            transport: OnceLock::new(),
            layout: OnceLock::new(),
        }))
    }

    fn traits(&self) -> &Traits {
        &self.0.traits
    }

    fn piece_kind(&self) -> PieceKind {
        self.0.form.piece_kind()
    }

    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn domain(&self) -> [f64; 2] {
        self.traits().domain
    }

    pub fn is_rotation(&self) -> bool {
        self.traits().is_rotation
    }

    /// What its maker should be warned of.
    pub fn doubt(&self) -> Option<&Error> {
        self.traits().doubt.as_ref()
    }

    /// With both ends.
    fn breaks(&self) -> Result<&[f64]> {
        let [start, end] = self.domain();
        let is_within = |&u: &f64| start + self.rounding_at(start) < u && u < end - self.rounding_at(end);
        let with_ends =
            |breaks: Vec<f64>| [start].into_iter().chain(breaks.into_iter().filter(is_within)).chain([end]);
        cached(&self.0.breaks, || Ok(with_ends(self.0.form.breaks()?).collect())).map(Vec::as_slice)
    }

    /// How far rounding may have moved a break at `u`.
    fn rounding_at(&self, u: f64) -> f64 {
        let [start, end] = self.domain();
        8.0 * f64::EPSILON * u.abs().max(1e-2 * (end - start))
    }

    /// The parameter that `u` stands for, and how many whole laps lie between. Where the curve is
    /// clamped, those are infinite.
    fn fold(&self, u: f64) -> (f64, f64) {
        let [start, end] = self.domain();
        let nearest = u.clamp(start, end);
        match self.traits().outside {
            _ if (u - nearest).abs() <= self.rounding_at(nearest) / 2.0 => (nearest, 0.0),
            Outside::Extend => (u, 0.0),
            Outside::Loop if end > start => {
                let rest = (u - start).rem_euclid(end - start);
                (start + rest, ((u - start - rest) / (end - start)).round())
            }
            _ => (nearest, f64::INFINITY.copysign(u - nearest)),
        }
    }

    /// The first `len` Taylor coefficients at any parameter.
    fn series(&self, u: f64, len: usize) -> Result<Series<Point>> {
        budget::spend(len)?;
        let (mut terms, (within, laps)) = (Series::from_elem(Point::zeros(), len), self.fold(u));
        if !within.is_finite() {
            return Err(Error::invalid(format!("a curve has no value at {}", text::exact(u))));
        }

        self.0.form.expand(within, &mut terms[..if laps.is_finite() { len } else { 1 }])?;
        Ok(terms)
    }

    /// The series as `u` is approached from the right, if `side` is 1, or from the left, if it is −1.
    fn limit(&self, u: f64, side: f64, len: usize) -> Result<Series<Point>> {
        let (mut terms, exact) =
            (self.series(u + side * self.rounding_at(u), len.max(2))?, self.series(u, 1)?[0]);
        let step = (u + side * self.rounding_at(u) - u) * terms[1];
        let is_jump = (exact - terms[0]).norm() > 4.0 * step.norm() + 1e-14 * exact.norm();
        terms[0] = if is_jump { terms[0] - step } else { exact };
        Ok(terms)
    }

    pub fn at(&self, u: f64) -> Result<Point> {
        self.plain_derivative(u, 0)
    }

    /// Of a rotation, the first is its angular velocity.
    pub fn derivative(&self, u: f64, order: usize) -> Result<Point> {
        let (curve, order) = self.as_plain(order)?;
        curve.plain_derivative(u, order)
    }

    /// The curve and the order whose plain derivative is this curve's.
    fn as_plain(&self, order: usize) -> Result<(Self, usize)> {
        match order {
            _ if order > MAX_ORDER => {
                Err(Error::invalid(format!("the order of a derivative is at most {MAX_ORDER}, not {order}")))
            }
            1.. if self.is_rotation() => Ok((self.angular_velocity(), order - 1)),
            _ => Ok((self.clone(), order)),
        }
    }

    fn plain_derivative(&self, u: f64, order: usize) -> Result<Point> {
        let value = self.series(u, order + 1)?[order] * series::factorial(order);
        if value.iter().any(|part| part.is_nan() || (order == 0 && part.is_infinite())) {
            let what = if order == 0 { "finite value" } else { "derivative" };
            return Err(Error::invalid(format!("this curve has no {what} at {}", text::short(u)))
                .with_help("look for a division by zero, or the root of a number that is not positive"));
        }
        Ok(value.add_scalar(0.0))
    }

    /// At evenly spaced parameters, with both ends.
    pub fn sample(&self, count: usize) -> Result<Vec<Point>> {
        const MAX_SAMPLES: usize = 10_000_000;
        if count > MAX_SAMPLES {
            return Err(Error::invalid(format!("{count} samples are too many: the most is {MAX_SAMPLES}")));
        }
        budget::reserve(count, 96)?;
        (0..count).map(|index| self.at(evenly(self.domain(), index, count.max(2) - 1))).collect()
    }

    /// Highest power first, in the parameter less that of the segment's start.
    pub fn coefficients(&self, segment: usize) -> Result<Vec<Point>> {
        let degree = self.piece_kind().degree().ok_or_else(|| {
            Error::invalid("this curve is not made of polynomials, so it has no coefficients")
                .with_help("`derivative(u, n)` gives its Taylor series")
        })?;
        let starts = self.breaks()?.split_last().map_or(&[][..], |(_, starts)| starts);
        let start = starts.get(segment).ok_or_else(|| {
            let count = text::count(starts.len(), "segment");
            Error::invalid(format!("there is no segment {segment}: this curve has {count}, counted from 0"))
        })?;
        Ok(self.series(*start, degree + 1)?.into_iter().rev().map(|term| term.add_scalar(0.0)).collect())
    }

    fn refuse_rotation(&self, what: &str) -> Result<()> {
        if self.is_rotation() {
            return Err(Error::invalid(format!("a curve of rotations has no {what}"))
                .with_help("it has `at`, `derivative`, `retime`, `sample` and `continuity`"));
        }
        Ok(())
    }
}

/// The end of the first `index` of so many equal `parts`.
fn evenly([start, end]: [f64; 2], index: usize, parts: usize) -> f64 {
    if index == parts { end } else { start + (end - start) * index as f64 / parts as f64 }
}
