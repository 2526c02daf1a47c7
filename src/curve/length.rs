//! Arc length, the direction of travel, and the curve whose parameter is distance.

use super::arc_length_table::Sample;
use super::series::{self, Series};
use super::{AnyCurve, Form, PieceKind, Point, Traits};
use crate::error::Result;

/// The series of the velocity; or where the curve stops, of the velocity over the power of δ that it starts with.
pub(super) struct Travel {
    pub terms: Series<Point>,
    pub is_stopped: bool,
}

impl Travel {
    /// To this power.
    pub fn speed(&self, exponent: f64) -> Series<f64> {
        series::power(&series::product(&self.terms, &self.terms, |a, b| a.dot(&b)), exponent / 2.0)
    }

    pub fn tangent(&self) -> Series<Point> {
        series::scaled(&self.terms, &self.speed(-1.0))
    }
}

impl AnyCurve {
    pub fn length(&self) -> Result<f64> {
        Ok(self.length_table()?.length())
    }

    /// The length from the start to a parameter in the domain.
    pub(super) fn length_to(&self, u: f64) -> Result<f64> {
        let table = self.length_table()?;
        if u >= self.domain()[1] {
            return Ok(table.length());
        }
        let start = table.samples[table.span_at(u)];
        Ok(start.s + self.length_within(start, u)?)
    }

    /// Its inverse, by Newton's method within a bracket; and the ends of the span that it lies in.
    pub(super) fn parameter_at(&self, s: f64) -> Result<(f64, [f64; 2])> {
        const MAX_STEPS: usize = 100;
        let table = self.length_table()?;
        let span = table.span_at_length(s);
        let [start, end]: [Sample; 2] = [0, 1].map(|side| table.samples[span + side]);
        let (mut low, mut high) = (start.u, end.u);
        let mut u = low + (high - low) * (s - start.s) / (end.s - start.s);
        for _ in 0..if start.s < s && s < end.s { MAX_STEPS } else { 0 } {
            let excess = self.length_within(start, u)? - (s - start.s);
            *if excess < 0.0 { &mut low } else { &mut high } = u;
            let terms = self.series(u, 3)?;
            let (speed, step) = (terms[1].norm(), excess / terms[1].norm());
            let bend = step * terms[1].dot(&terms[2]) / (speed * speed);
            let next = u - step * (1.0 + bend.clamp(-0.5, 0.5));
            if excess == 0.0 || high - low <= f64::EPSILON * u.abs() {
                break;
            }
            u = if (low..=high).contains(&next) { next } else { low.midpoint(high) };
            // What is left is of the third order in the step.
            if u == next && step.abs() < 1e-6 * (end.u - start.u) && bend.abs() < 1e-6 {
                break;
            }
        }
        Ok((if u > start.u { u.min(end.u) } else { start.u }, [start.u, end.u]))
    }

    /// At `u`, as seen from within the span that has these ends. `None` where it stays in one place.
    pub(super) fn travel(&self, u: f64, [start, end]: [f64; 2], len: usize) -> Result<Option<Travel>> {
        const MAX_VANISHING: usize = 5;
        let (side, width) = (if u - start <= end - u { 1.0 } else { -1.0 }, end - start);
        // At a break the other piece may answer, and where the speed is infinite none does.
        let mut within = u;
        if (start..=end).contains(&u) {
            within = u.min(end - self.rounding_at(end)).max(start + self.rounding_at(start));
        }
        let mut terms = self.series(within, len + 1)?;
        if !terms[1].norm().is_finite() {
            within += side * 1e-9 * width;
            terms = self.series(within, len + 1)?;
        }
        let usual = self.length()? / (self.domain()[1] - self.domain()[0]);
        if terms[1].norm() > 1e-6 * usual {
            return Ok(Some(Travel { terms: series::slope(&terms), is_stopped: false }));
        }
        let velocity = series::slope(&self.series(within, len + MAX_VANISHING + 1)?);
        let size = |order: usize| velocity[order].norm() * width.powi(order as i32);
        let most = (0..=MAX_VANISHING).map(size).filter(|size| size.is_finite()).fold(0.0, f64::max);
        Ok((0..=MAX_VANISHING).find(|&order| size(order) > 1e-9 * most).map(|order| Travel {
            terms: velocity[order..][..len].iter().map(|term| term * side.powi(order as i32)).collect(),
            is_stopped: order > 0,
        }))
    }

    /// The series in the distance along it. Beyond its ends it goes straight on.
    pub(super) fn expand_by_length(&self, s: f64, terms: &mut [Point]) -> Result<()> {
        let within = s.clamp(0.0, self.length()?);
        let (u, span) = self.parameter_at(within)?;
        terms[0] = if u == span[1] { self.limit(u, -1.0, 1)?[0] } else { self.at(u)? };
        if (terms.len() == 1 && s == within) || self.length()? == 0.0 {
            return Ok(());
        }
        let len = terms.len().max(2) - 1;
        let Some(mut travel) = self.travel(u, span, len)? else { return Ok(()) };
        let heading = travel.terms[0].normalize();
        terms[0] += (s - within) * heading;
        terms.iter_mut().skip(1).take(1).for_each(|term| *term = heading);
        // At a stop the higher derivatives may be infinite. Those a hair further in stand for them.
        if travel.is_stopped {
            let Some(near) = self.travel(u + 1e-4 * (span[0].midpoint(span[1]) - u), span, len)? else {
                return Ok(());
            };
            travel = near;
        }
        if s == within && len > 1 && !travel.is_stopped {
            let slowness = travel.speed(-1.0);
            let u = series::solve(u, len, |u| series::compose(&slowness, u));
            for (order, term) in series::compose(&travel.tangent(), &u).into_iter().enumerate().skip(1) {
                terms[order + 1] = term / (order + 1) as f64;
            }
        }
        Ok(())
    }

    pub fn by_arc_length(&self) -> Result<Self> {
        if self.traits().has_unit_speed {
            return Ok(self.clone());
        }
        let domain = [0.0, self.length()?];
        let traits = Traits { domain, has_unit_speed: true, doubt: None, ..self.traits().clone() };
        Ok(Self::new(ByLength(self.clone()), traits))
    }

    /// The distances of its breaks and cusps.
    pub(super) fn joins_by_length(&self) -> Result<Vec<f64>> {
        let table = self.length_table()?;
        let mut joins: Vec<f64> = table.joins().map(|sample| sample.s).collect();
        joins.dedup_by(|later, first| *later - *first <= 64.0 * f64::EPSILON * table.length());
        Ok(joins)
    }
}

struct ByLength(AnyCurve);

impl Form for ByLength {
    fn expand(&self, s: f64, terms: &mut [Point]) -> Result<()> {
        self.0.expand_by_length(s, terms)
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        self.0.joins_by_length()
    }

    fn piece_kind(&self) -> PieceKind {
        self.0.piece_kind().derived()
    }
}
