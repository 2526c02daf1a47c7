//! One step of the engine, or its part up to an event, in the parts in which it is taken again.

use std::sync::Arc;

use super::scheme::{Rates, dop853, substeps, within_verlet};
use super::{Scheme, State, System};
use crate::error::{Error, Result};
use crate::kernel::tracking::{Vector, briefly, sparse_jacobian};
use crate::kernel::{Branches, Scalar};
use crate::numerics::largest;
use crate::ode::{Division, Span};
use crate::platform::simd::widest;
use crate::text;

#[derive(Clone)]
pub(crate) struct Leg {
    pub system: Arc<dyn System>,
    pub scheme: Scheme,
    /// The engine's step, if the scheme is discrete. For another, only its start counts.
    pub span: Span,
    /// The time at which the leg ends, and that at which the step does.
    pub reach: Scalar,
    pub end: Scalar,
    /// Whether the state that it starts from may be off its constraints, in its derivatives.
    pub is_fresh: bool,
}

/// A part of a leg. The outcomes of the system's branches are held throughout.
#[derive(Clone)]
pub(super) enum Part {
    /// All of a discrete one.
    Whole,
    /// Makes the time a constant.
    Begin,
    Step {
        end: f64,
        held: Arc<[f64]>,
        /// In place of a stiff scheme.
        is_explicit: bool,
    },
    /// At the state `y` the rates may jump, from those of the first outcomes to those of the second.
    Switch { outcomes: [Arc<[f64]>; 2], y: Vec<f64> },
    /// Makes the time follow the leg's.
    End,
}

/// A time and a state, with the estimates of its error.
pub(super) type Arrival = (Scalar, Vector, Vec<Vector>);

pub(super) fn projected(system: &dyn System, t: Scalar, y: Vector) -> Result<Vector> {
    if !system.needs_projection() {
        return Ok(y);
    }
    let mut y = y.scalars();
    system.project(t, &mut y).map(|()| Vector::of(&y))
}

impl Leg {
    pub(super) fn take(&self, part: &Part, t: Scalar, y: Vector) -> Result<Arrival> {
        let system = &*self.system;
        let (time, next, errors) = match part {
            Part::Whole if matches!(self.scheme, Scheme::Jump(_)) => {
                return self
                    .scheme
                    .step(&Rates { system, held: &[] }, t, Scalar::ZERO, &y)
                    .map(|(y, errors)| (t, y, errors));
            }
            Part::Whole => (self.reach, self.discrete(t, y)?.0, Vec::new()),
            Part::Begin => {
                (t.value().into(), self.delayed(t, self.settled(t, y)?, -t.variation())?, Vec::new())
            }
            Part::Step { end, held, is_explicit } => {
                let (start, h) = (t.value().into(), (end - t.value()).into());
                let f = &Rates { system, held };
                let (next, errors) =
                    if *is_explicit { dop853(f, start, h, &y) } else { self.scheme.step(f, start, h, &y) }?;
                ((*end).into(), next, errors)
            }
            Part::Switch { outcomes, y: values } => {
                let mut state = State { t, y: y.scalars() };
                state.adopt(values);
                (t, self.switched(outcomes, state)?, Vec::new())
            }
            Part::End => (self.reach, self.delayed(t, y, self.reach.variation())?, Vec::new()),
        };
        Ok((time, projected(system, time, next)?, errors))
    }

    fn settled(&self, t: Scalar, y: Vector) -> Result<Vector> {
        if self.is_fresh { projected(&*self.system, t, y) } else { Ok(y) }
    }

    fn delayed(&self, t: Scalar, y: Vector, by: Scalar) -> Result<Vector> {
        if !by.is_tracked() {
            return Ok(y);
        }
        let slope = State { t, y: y.scalars() }.slope(&*self.system)?;
        Ok(y.plus(by, &[(1.0, &Vector::known(slope))]))
    }

    /// Short of the step's end it is Hermite's cubic, and then the slope of that comes with it.
    fn discrete(&self, t: Scalar, y: Vector) -> Result<(Vector, Option<Vector>)> {
        let (f, y) = (&Rates { system: &*self.system, held: &[] }, self.settled(t, y)?);
        if self.reach.value() == self.span.end {
            return Ok((self.scheme.step(f, t, (self.reach - t).with_value(self.span.h), &y)?.0, None));
        }
        let h = (self.end - t).with_value(self.span.h);
        if let Scheme::Divided(division) = self.scheme
            && !division.is_implicit
        {
            let count = division
                .ends()
                .take_while(|end| t.value() + end * h.value() <= self.reach.value())
                .count()
                .min(division.count - 1);
            let (length, y) = (h / division.count as f64, substeps(f, division, (t, h), &y, count)?);
            let start = t + count as f64 * length;
            return within_verlet(f, (start, length), &y, self.reach - start)
                .map(|[state, slope]| (state, Some(slope)));
        }
        let next = projected(f.system, self.end, self.scheme.step(f, t, h, &y)?.0)?;
        let (first, last, u) = (f.at(t, &y)?, f.at(self.end, &next)?, (self.reach - t) / h);
        let mix = |base: &Vector, [rise, early, late]: [Scalar; 3]| {
            base.plus(rise, &[(1.0, &next), (-1.0, &y)])
                .plus(early, &[(1.0, &first)])
                .plus(late, &[(1.0, &last)])
        };
        let state = mix(&y, [u * u * (3.0 - 2.0 * u), h * u * (1.0 - u) * (1.0 - u), h * u * u * (u - 1.0)]);
        let rates = [6.0 * u * (1.0 - u) / h, (1.0 - u) * (1.0 - 3.0 * u), u * (3.0 * u - 2.0)];
        Ok((state, Some(mix(&Vector::known(vec![0.0; y.len()]), rates))))
    }

    /// The slope of its dense output where it ends, if that is not the system's own. `start` is the state at its start.
    pub fn dense_slope(&self, start: &[f64]) -> Result<Option<Vec<f64>>> {
        if !self.scheme.is_discrete() || self.reach.value() == self.span.end {
            return Ok(None);
        }
        let (y, slope) = briefly(|_| self.discrete(self.span.start.into(), Vector::known(start.into())))?;
        let Some(slope) = slope.map(|it| it.values) else { return Ok(None) };
        // The engine puts its dense output on the constraints.
        let (_, entries) = sparse_jacobian(&[0.0], |delay| {
            let mut later: Vec<Scalar> =
                y.values.iter().zip(&*slope).map(|(&y, &rate)| y + rate * delay[0]).collect();
            self.system.project(self.reach.value() + delay[0], &mut later).map(|()| later)
        })?;
        let mut slope = vec![0.0; y.len()];
        entries.into_iter().for_each(|(row, _, rate)| slope[row as usize] = rate);
        Ok(Some(slope))
    }

    /// Each branch that changes adds its saltation term, (f⁻ − f⁺) δt.
    fn switched(&self, [before, after]: &[Arc<[f64]>; 2], mut state: State) -> Result<Vector> {
        let slope = |held: &[f64]| {
            let y = Vector::known(state.values());
            briefly(|_| Ok::<_, Error>(Rates { system: &*self.system, held }.at(state.t, &y)?.values))
        };
        // Those that follow from others change with them.
        let own = self.outcomes(state.t.value(), &state.values(), before)?;
        let mut changed: Vec<usize> = (0..own.len()).filter(|&at| differs(own[at], before[at])).collect();
        let (last, mut held, mut jumps) = (changed.pop(), before.to_vec(), Vec::new());
        for index in changed.into_iter().chain(last) {
            let (from, old) = (slope(&held)?, held.clone());
            held[index] = own[index];
            jumps.push((index, old, from, slope(if Some(index) == last { after } else { &held })?));
        }
        for (index, held, from, to) in jumps {
            let jump: Vec<f64> = from.iter().zip(&*to).map(|(from, to)| from - to).collect();
            if largest(jump.iter().copied()) <= 1e-9 * largest(from.iter().chain(&*to).copied()) {
                continue;
            }
            let delay = state.time_to(&from, &|state| {
                let mut branches = Branches::watching(&held);
                self.system.rates(state.t, &state.y, &mut branches)?;
                Ok(branches.seen.unwrap_or_default()[index].1)
            })?;
            state.y.iter_mut().zip(jump).for_each(|(number, jump)| *number = *number + jump * delay);
        }
        Ok(Vector::of(&state.y))
    }

    /// What each branch would do by itself, while those before it are held.
    pub(super) fn outcomes(&self, t: f64, y: &[f64], held: &[f64]) -> Result<Arc<[f64]>> {
        if !self.system.has_branches() {
            return Ok(Arc::default());
        }
        let (y, mut branches) = (Vector::known(y.into()), Branches::watching(held));
        briefly(|_| self.system.derivative(t.into(), &y, &mut branches).map(drop))?;
        Ok(branches.seen.unwrap_or_default().iter().map(|it| it.0).collect())
    }

    pub(super) fn has_switched(&self, t: f64, y: &[f64], held: &[f64]) -> Result<bool> {
        Ok(self.outcomes(t, y, held)?.iter().zip(held).any(|(&now, &then)| differs(now, then)))
    }

    /// The relative error that its own steps may make.
    pub(super) fn tolerance(&self) -> f64 {
        let asked = if let Scheme::Accurate { limits, .. } = &self.scheme { limits.rtol } else { None };
        asked.unwrap_or(1.0).clamp(1e-13, 1e-8).max(self.system.noise())
    }

    /// Refuses a state that is not the engine's. `steps` have been taken since the last that was.
    pub(super) fn check(&self, [start, ours, engines]: [&[f64]; 3], steps: usize) -> Result<()> {
        // As in `largest`, but in one pass.
        let [size, change, gap] = widest(
            #[inline(always)]
            || {
                let (mut size, mut change, mut gap) = (0, 0, 0);
                for ((start, ours), engines) in start.iter().zip(ours).zip(engines) {
                    size = size.max(start.abs().to_bits()).max(engines.abs().to_bits());
                    change = change.max((start - engines).abs().to_bits());
                    gap = gap.max((ours - engines).abs().to_bits());
                }
                [size, change, gap]
            },
        )
        .map(f64::from_bits);
        let rounding = if self.system.needs_projection() { 1e-7 } else { 1e-11 } * size;
        let allowed = match &self.scheme {
            Scheme::Accurate { limits, .. } => {
                (1e3 * limits.rtol.unwrap_or(0.0)).max(1e-5) * size + 1e3 * limits.atol.unwrap_or(0.0)
            }
            // The engine filters what is stiff out of their dense output.
            Scheme::Implicit(_)
            | Scheme::LinearlyImplicitEuler
            | Scheme::Divided(Division { is_implicit: true, .. })
                if self.reach.value() != self.span.end =>
            {
                1e-2 * change + rounding
            }
            _ => 1e-5 * change + rounding,
        };
        let at_rest = 1e-9 * self.system.load() * (self.reach.value() - self.span.start).abs();
        if gap <= (allowed + at_rest) * steps as f64 {
            return Ok(());
        }
        let time = text::short(self.reach.value());
        Err(Error::invalid(match &self.scheme {
            Scheme::StandIn { name, .. } => format!(
                "`{name}` has no derivative of its own, and at t = {time} it strays from the exact motion"
            ),
            _ => format!("the step to t = {time} does something that carries no derivative"),
        }))
    }
}

fn differs(a: f64, b: f64) -> bool {
    a != b && !a.is_nan() && !b.is_nan()
}
