//! Curves that a function of the user's gives, or retimes.

use super::function::UserFunction;
use super::joins::breaks_by;
use super::series::{self, Series};
use super::{AnyCurve, Form, Outside, PieceKind, Point, Traits, interval_of};
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::kernel::hash;
use crate::text;

impl Form for UserFunction {
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()> {
        for (numbers, term) in self.series(u, terms.len())?.chunks(self.len).zip(terms) {
            term.as_mut_slice()[..numbers.len()].copy_from_slice(numbers);
        }
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        self.breaks()
    }

    fn piece_kind(&self) -> PieceKind {
        self.piece_kind
    }
}

struct Retimed {
    base: AnyCurve,
    timing: AnyCurve,
    span: [f64; 2],
}

impl Form for Retimed {
    fn expand(&self, t: f64, terms: &mut [Point]) -> Result<()> {
        let u: Series<f64> = self.timing.series(t, terms.len())?.iter().map(|term| term.x).collect();
        terms.copy_from_slice(&series::compose(&self.base.series(u[0], u.len())?, &u));
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        let pieces = [self.timing.breaks()?, self.base.breaks()?];
        breaks_by(self.span, |t| {
            Ok(hash(self.timing.place(pieces[0], t), self.base.place(pieces[1], self.timing.at(t)?.x)))
        })
    }

    fn piece_kind(&self) -> PieceKind {
        match self.timing.piece_kind() {
            PieceKind::Sampled => PieceKind::Sampled,
            _ => self.base.piece_kind().derived(),
        }
    }
}

pub(crate) fn check_span(span: [f64; 2]) -> Result<()> {
    all_finite("span", &[span[0], span[1], span[1] - span[0]])?;
    if span[0] >= span[1] {
        let [start, end] = span.map(text::exact);
        return Err(Error::invalid(format!("a curve's span must increase, and is [{start}, {end}]"))
            .with_help("to run backward, use `end - u` in the closure"));
    }
    Ok(())
}

impl AnyCurve {
    /// With `is_closed`, its ends must meet.
    pub fn parametric(function: UserFunction, outside: Outside, is_closed: bool) -> Result<Self> {
        let domain = function.span;
        check_span(domain)?;
        let curve = Self::new(function, Traits { domain, outside, is_closed, ..Traits::default() });
        curve.sample(17)?;
        if is_closed && !curve.do_ends_meet()? {
            let [start, end] = [curve.at(domain[0])?, curve.at(domain[1])?].map(|end| text::point(end.xyz()));
            let message = format!("this curve is `closed`, but starts at {start} and ends at {end}");
            return Err(Error::invalid(message));
        }
        Ok(curve)
    }

    /// `timing` is a curve of numbers.
    pub fn retime(&self, timing: Self, span: [f64; 2], outside: Outside) -> Result<Self> {
        check_span(span)?;
        let base = self.traits();
        let is_convex = base.is_convex && base.outside != Outside::Extend;
        let traits = Traits {
            domain: span,
            outside,
            is_closed: false,
            is_convex,
            has_unit_speed: false,
            doubt: None,
            ..base.clone()
        };
        Ok(Self::new(Retimed { base: self.clone(), timing, span }, traits))
    }

    /// A number that tells which interval between these `ends` holds `u`, and on which lap.
    pub(super) fn place(&self, ends: &[f64], u: f64) -> f64 {
        let (within, laps) = self.fold(u);
        laps * ends.len() as f64 + interval_of(ends, within) as f64
    }
}
