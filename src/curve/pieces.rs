//! Piecewise polynomials, as Bézier segments: the form of most curves.

use super::series::{self, Series};
use super::{Form, PieceKind, Point, interval_of};
use crate::error::{Error, Result};

pub(super) const MAX_DEGREE: usize = 1000;

pub(super) struct Pieces {
    /// The ends of the segments.
    breaks: Vec<f64>,
    degree: usize,
    /// `degree + 1` for each segment.
    controls: Vec<Point>,
}

/// Exact at both ends.
pub(super) fn mix(a: Point, b: Point, share: f64) -> Point {
    (1.0 - share) * a + share * b
}

impl Pieces {
    /// `segment` appends the control points of each.
    pub fn new(
        breaks: Vec<f64>,
        degree: usize,
        mut segment: impl FnMut(usize, &mut Vec<Point>),
    ) -> Result<Self> {
        const MAX_CONTROLS: usize = 50_000_000;
        let segments = breaks.len() - 1;
        if degree > MAX_DEGREE || segments * (degree + 1) * (1 + degree / 100) > MAX_CONTROLS {
            let message = format!("a curve of degree {degree} with this many points is too large");
            return Err(Error::invalid(message).with_help("use a lower `degree`, such as 3"));
        }
        crate::platform::budget::reserve(segments * (degree + 1), size_of::<Point>())?;
        let mut controls = Vec::with_capacity(segments * (degree + 1));
        (0..segments).for_each(|index| segment(index, &mut controls));
        if controls.iter().flatten().any(|part| !part.is_finite()) {
            return Err(Error::invalid("this curve is too large for a float")
                .with_help("look for two times that are nearly the same"));
        }
        Ok(Self { breaks, degree, controls })
    }

    /// From each segment's ends, and its derivatives there.
    pub fn cubic(breaks: Vec<f64>, points: &[Point], tangents: impl Fn(usize) -> [Point; 2]) -> Result<Self> {
        let widths: Vec<f64> = breaks.windows(2).map(|ends| (ends[1] - ends[0]) / 3.0).collect();
        Self::new(breaks, 3, |index, controls| {
            let ([leaving, arriving], from, to) = (tangents(index), points[index], points[index + 1]);
            controls.extend([from, from + widths[index] * leaving, to - widths[index] * arriving, to]);
        })
    }

    pub fn domain(&self) -> [f64; 2] {
        [self.breaks[0], self.breaks[self.breaks.len() - 1]]
    }

    /// Gives the segment too.
    pub fn expand_in_segment(&self, u: f64, terms: &mut [Point]) -> usize {
        let index = interval_of(&self.breaks, u);
        let width = self.breaks[index + 1] - self.breaks[index];
        let share = (u - self.breaks[index]) / width;
        let mut controls = Series::from_slice(&self.controls[index * (self.degree + 1)..][..=self.degree]);
        // Each derivative is the Bézier curve of the differences, which loses no digits far from the origin.
        for (order, term) in terms.iter_mut().enumerate().take(self.degree + 1) {
            let len = self.degree + 1 - order;
            if order > 0 {
                let factor = len as f64 / (order as f64 * width);
                (0..len).for_each(|at| controls[at] = factor * (controls[at + 1] - controls[at]));
            }
            *term = de_casteljau(&controls[..len], share);
        }
        index
    }
}

fn de_casteljau(controls: &[Point], share: f64) -> Point {
    let mut level = Series::from_slice(controls);
    let level = &mut level[..];
    for len in (1..controls.len()).rev() {
        (0..len).for_each(|at| level[at] = mix(level[at], level[at + 1], share));
    }
    level[0]
}

impl Form for Pieces {
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()> {
        crate::platform::budget::spend(self.degree * self.degree / 32)?;
        self.expand_in_segment(u, terms);
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        Ok(self.breaks.clone())
    }

    fn piece_kind(&self) -> PieceKind {
        PieceKind::Polynomials(self.degree)
    }
}

/// Pieces of weighted offsets from `origin`, with the weight in w.
pub(super) struct Rational {
    pub pieces: Pieces,
    pub origin: Point,
}

impl Form for Rational {
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()> {
        self.pieces.expand(u, terms)?;
        let weights: Series<f64> = terms.iter_mut().map(|term| std::mem::take(&mut term.w)).collect();
        terms.copy_from_slice(&series::scaled(terms, &series::power(&weights, -1.0)));
        terms[0] += self.origin;
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        self.pieces.breaks()
    }

    fn piece_kind(&self) -> PieceKind {
        PieceKind::Quotients(self.pieces.degree)
    }
}
