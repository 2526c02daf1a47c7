//! Takes steps with any method, and gives the state at any time inside the last one.

use std::hash::BuildHasher;

use super::adaptive::adapt;
use super::features::{Feature, FeatureSearch, Samples};
use super::interpolant::{DenseOutput, DenseStep, Interpolant};
use super::stall::StallDetector;
use super::step::{Counted, END, START, Slopes, Step, Stepper, Verdict};
use super::tolerance::Tolerance;
use super::{Control, Limits, Memory, Method, Span, System};
use crate::error::{Error, Result, has_failed};
use crate::numerics::is_finite;
use crate::platform::budget;
use crate::text;

/// What steps have cost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub steps: u64,
    pub rejected: u64,
    pub evaluations: u64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.steps = self.steps.saturating_add(more.steps);
        self.rejected = self.rejected.saturating_add(more.rejected);
        self.evaluations = self.evaluations.saturating_add(more.evaluations);
    }
}

pub(crate) enum Failure {
    /// The caller knows best what the component is, and what may have gone wrong.
    NotFinite {
        time: f64,
        component: usize,
    },
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

pub(crate) struct Driver {
    method: Method,
    /// The method's, and `auto`'s stiff one. Each is made when it is first needed.
    steppers: [Option<Box<dyn Stepper>>; 2],
    active: usize,
    span: Span,
    /// The state and the memory at the end of the step, until it is accepted.
    next: Vec<f64>,
    memory: Memory,
    slopes: Slopes,
    tolerance: Tolerance,
    interpolant: Interpolant,
    is_fitted: bool,
    /// Takes the place of the interpolant.
    adopted: Option<Box<dyn DenseOutput>>,
    /// What takes the place of `next`, where limits have acted.
    limited: Vec<f64>,
    is_limited: bool,
    stall: StallDetector,
    samples: Samples,
}

impl Driver {
    pub fn new(method: Method) -> Self {
        Self {
            method,
            steppers: [None, None],
            active: 0,
            span: Span::default(),
            next: Vec::new(),
            memory: Memory::default(),
            slopes: Slopes { at: vec![Vec::new(); 2], is_known: [false; 2] },
            tolerance: Tolerance::default(),
            interpolant: Interpolant::default(),
            is_fitted: false,
            adopted: None,
            limited: Vec::new(),
            is_limited: false,
            stall: StallDetector::default(),
            samples: Samples::default(),
        }
    }

    pub fn method(&self) -> &Method {
        &self.method
    }

    /// The times of the last step, whose `h` is 0 unless it is a fixed one.
    pub fn span(&self) -> Span {
        Span { h: if self.method.is_adaptive() { 0.0 } else { self.span.h }, ..self.span }
    }

    /// The state at the end of that step, before any limit on stretch.
    pub fn end(&self) -> &[f64] {
        &self.next
    }

    /// Call this when the system or the state may have changed from outside.
    pub fn forget(&mut self) {
        self.slopes.is_known = [false; 2];
        self.steppers.iter_mut().flatten().for_each(|stepper| stepper.forget());
    }

    /// The same where only the velocities have changed, to these. With `None`, the accelerations may follow them.
    pub fn follow_velocities(&mut self, velocities: Option<&[f64]>) {
        let kept = velocities.filter(|_| self.slopes.is_known[START]);
        self.forget();
        if let Some(velocities) = kept {
            self.slopes.at[START][..velocities.len()].copy_from_slice(velocities);
            self.slopes.is_known[START] = true;
        }
    }

    fn parts<'a>(
        &'a mut self,
        system: &'a mut dyn System,
        y: &'a [f64],
    ) -> (&'a mut dyn Stepper, Step<'a>, &'a mut StallDetector, &'a mut Interpolant) {
        let Self { method, steppers, active, span, next, memory, slopes, tolerance, .. } = self;
        let stepper = steppers[*active].get_or_insert_with(|| method.stepper(*active == 1));
        let f = Counted { system, count: 0 };
        let step = Step { f, span: *span, y, next, memory, slopes, tolerance, rejected: 0 };
        (&mut **stepper, step, &mut self.stall, &mut self.interpolant)
    }

    /// Computes a step from `y`: all of `bounds` with a fixed method, and as much as is accurate with
    /// an adaptive one. `y` and `memory` stay as they are until [`Self::accept`].
    pub fn attempt(
        &mut self,
        system: &mut dyn System,
        bounds: Span,
        y: &[f64],
        memory: &Memory,
        control: &Control,
    ) -> Result<Cost, Failure> {
        budget::count_step()?;
        let (is_auto, info) = (matches!(self.method, Method::Auto), self.method.info());
        let is_adaptive = self.method.is_adaptive();
        self.active = usize::from(is_auto && memory.stiff_since().is_some());
        self.memory.copy_from(memory);
        self.memory.substeps.choice = self.method.choice();
        let mut cost = self.advance(system, bounds, y, control)?;
        if is_adaptive && system.may_hide_features() {
            cost = self.stop_at_features(system, y, memory, control, cost)?;
        }
        let (span, (_, mut step, stall, _)) = (self.span, self.parts(system, y));
        step.rejected = cost.rejected;
        if is_auto && !step.f.system.has_costly_jacobian() {
            super::stiffness::choose_method(&mut step)?;
        }
        if is_adaptive {
            stall.check(&mut step, control.horizons, info.filter(|info| !info.implicit))?;
        }
        step.f.system.project(span.end, step.next)?;
        step.slopes.is_known[END] &= !step.f.system.is_constrained();
        if !step.memory.history.is_empty() && !step.f.system.is_closed() {
            // A failure there is the next step's.
            step.memory.steps.fingerprint =
                fingerprint(&mut step, END).or_else(|error| error.unless_fatal().map(|_| 0))?;
        }
        // Limits act at the end of `bounds` alone, since each time restarts the method.
        if span.end == bounds.end && system.has_limits() {
            self.limited.clone_from(&self.next);
            self.is_limited = system.limit(span.end, &mut self.limited)?;
        }
        Ok(cost)
    }

    /// The method's own part of a step, from the memory that the driver holds.
    #[inline(always)]
    fn advance(
        &mut self,
        system: &mut dyn System,
        bounds: Span,
        y: &[f64],
        control: &Control,
    ) -> Result<Cost, Failure> {
        let is_implicit = self.active == 1 || self.method.info().is_some_and(|info| info.implicit);
        // Below these, the estimate of the error is rounding.
        let least = if is_implicit { 64.0 } else { 4.0 } * f64::EPSILON;
        self.tolerance.reset(control.rtol.max(least), control.atol.unwrap_or(Limits::ATOL));
        self.next.resize(y.len(), 0.0);
        (self.span, self.is_fitted, self.is_limited, self.adopted) = (bounds, false, false, None);

        let is_adaptive = self.method.is_adaptive();
        let (stepper, mut step, ..) = self.parts(system, y);
        drop_stale_history(&mut step)?;
        let verdict = if is_adaptive {
            adapt(stepper, &mut step, control, is_implicit)?
        } else {
            step.try_with(stepper)?
        };
        if verdict == Verdict::NotFinite || !is_finite(step.next) {
            return Err(not_finite(&step));
        }
        if verdict == Verdict::Rejected {
            let culprit = fastest(&mut step)?;
            return Err(unsolved(bounds, &self.method).with_label(culprit).into());
        }
        let (span, cost) = (step.span, Cost { steps: 1, rejected: step.rejected, evaluations: step.f.count });
        budget::spend(cost.evaluations as usize * (1 + y.len() / 64))?;
        self.span = span;
        Ok(cost)
    }

    /// Takes the step again for as long as it has passed over something, to end on that.
    fn stop_at_features(
        &mut self,
        system: &mut dyn System,
        y: &[f64],
        memory: &Memory,
        control: &Control,
        mut cost: Cost,
    ) -> Result<Cost, Failure> {
        const MAX_TRIES: usize = 16;
        for _ in 0..MAX_TRIES {
            let Some(Feature { place, width }) = self.first_feature(system, y, control)? else { break };
            let Span { start, h, .. } = self.span;
            let (end, proposed) = (start + place * h, self.memory.steps.next);
            if (place * h).abs() < control.min_step || end == start {
                break;
            }
            self.memory.copy_from(memory);
            self.memory.steps.next = (end - start).abs();
            let again = self.advance(system, Span::between(start, end), y, control)?;
            cost += Cost { steps: 0, rejected: again.rejected + 1, ..again };
            if self.span.end == end {
                let next = &mut self.memory.steps.next;
                *next = next.min(proposed).min((width * h).abs());
            }
        }
        Ok(cost)
    }

    fn first_feature(
        &mut self,
        system: &mut dyn System,
        y: &[f64],
        control: &Control,
    ) -> Result<Option<Feature>> {
        let Span { start, end, h } = self.span;
        self.fit(system, y)?;
        let Self { interpolant, samples, tolerance, next, .. } = self;
        samples.take([start, end], y.len(), |time, out| {
            match time {
                _ if time == start => out.copy_from_slice(y),
                _ if time == end => out.copy_from_slice(next),
                _ => interpolant.evaluate((time - start) / h, out),
            }
            Ok(())
        })?;
        let mut search = FeatureSearch::new(self.span, tolerance, [y, next]);
        // A method need not have looked where this does, so a failure there is the next step's.
        has_failed(system.find_features(samples, &mut search))?;
        // The end of the step is yet to be put on its constraints.
        self.is_fitted = !system.is_constrained();
        let blind = control.blind_step / h.abs();
        if search.is_inconclusive && blind < 0.99 {
            search.end_at(blind, blind);
        }
        Ok(search.first)
    }

    /// Whether [`Self::repeat`] may stand in for the dense output of the attempted step.
    pub(super) fn fit_can_wait(&self) -> bool {
        self.active == 0 && self.steppers[0].as_ref().is_some_and(|stepper| stepper.fit_can_wait())
    }

    pub(super) fn for_repeats(&self) -> Self {
        let mut driver = Self::new(self.method.clone());
        driver.tolerance.reset(self.tolerance.relative, self.tolerance.absolute);
        driver
    }

    /// Takes a step again that was accepted before.
    pub(super) fn repeat(&mut self, system: &mut dyn System, span: Span, y: &[f64]) -> Result<()> {
        self.next.resize(y.len(), 0.0);
        self.memory.restart();
        (self.span, self.is_fitted, self.slopes.is_known, self.memory.steps.next) =
            (span, false, [false; 2], span.h.abs());
        let (stepper, mut step, ..) = self.parts(system, y);
        stepper.propose(&mut step)?;
        step.try_with(stepper).map(drop)
    }

    /// Stands in for [`Self::attempt`], with a step to `next` that was computed elsewhere. Its dense
    /// output is the `chord`.
    pub fn adopt_chord(&mut self, span: Span, chord: [&[f64]; 2], next: &[f64], memory: &Memory) {
        self.adopt(span, next.to_vec(), None, memory);
        self.interpolant.line(chord[0], chord[1]);
    }

    /// The same, with any dense output.
    pub fn adopt(
        &mut self,
        span: Span,
        next: Vec<f64>,
        output: Option<Box<dyn DenseOutput>>,
        memory: &Memory,
    ) {
        self.forget();
        self.memory.copy_from(memory);
        (self.span, self.next, self.adopted, self.is_fitted, self.is_limited) =
            (span, next, output, true, false);
    }

    /// That of the attempted step.
    pub fn division(&self) -> Option<super::Division> {
        self.steppers[self.active].as_ref()?.division()
    }

    /// A copy of the dense output of the attempted step from `y`.
    pub fn dense_step(&mut self, system: &mut dyn System, y: &[f64]) -> Result<DenseStep> {
        Ok(DenseStep { span: self.span, interpolant: self.fit(system, y)?.clone() })
    }

    /// Makes the end of the step the start of the next.
    pub fn accept(&mut self, y: &mut Vec<f64>, memory: &mut Memory) {
        std::mem::swap(y, if self.is_limited { &mut self.limited } else { &mut self.next });
        self.slopes.is_known[END] &= !self.is_limited;
        std::mem::swap(memory, &mut self.memory);
        if self.slopes.is_known[END] {
            self.slopes.at.swap(START, END);
        }
        self.slopes.is_known = [self.slopes.is_known[END], false];
    }

    /// The dense output of the attempted step from `y`.
    pub(super) fn fit(&mut self, system: &mut dyn System, y: &[f64]) -> Result<&Interpolant> {
        if !self.is_fitted {
            let (stepper, mut step, _, out) = self.parts(system, y);
            // A method need not have looked where its dense output does, so a failure there is the next step's.
            if has_failed(stepper.fit(&mut step, out))? || !is_finite(&out.coefficients) {
                out.line(y, step.next);
            }
            self.is_fitted = true;
        }
        Ok(&self.interpolant)
    }

    /// The state at `time` within the attempted step from `y`.
    pub fn interpolate(
        &mut self,
        system: &mut dyn System,
        y: &[f64],
        time: f64,
        out: &mut [f64],
    ) -> Result<()> {
        let Span { start, end, .. } = self.span;
        if time == start || time == end {
            out.copy_from_slice(if time == start { y } else { &self.next });
        } else if let Some(adopted) = &self.adopted {
            adopted.evaluate(y, time, out);
            system.project(time, out)?;
        } else {
            if self.is_fitted || !self.interpolate_by_stepper(system, y, time, out)? {
                self.fit(system, y)?.evaluate((time - start) / (end - start), out);
            }
            system.project(time, out)?;
        }
        system.limit(time, out).map(drop)
    }

    fn interpolate_by_stepper(
        &mut self,
        system: &mut dyn System,
        y: &[f64],
        time: f64,
        out: &mut [f64],
    ) -> Result<bool> {
        let (stepper, mut step, ..) = self.parts(system, y);
        stepper.interpolate(&mut step, time, out)
    }
}

/// Of the state and its slope at one end of the step.
fn fingerprint(step: &mut Step, side: usize) -> Result<u32> {
    let (n, mut free) = (step.f.system.positions(), Vec::new());
    let is_constrained = step.f.system.is_constrained();
    if !is_constrained {
        step.find_slope(side)?;
    }
    let (t, y) = if side == START { (step.span.start, step.y) } else { (step.span.end, &*step.next) };
    // Contacts are found afresh for each step, so their share differs in its last digits.
    if is_constrained {
        free.resize(y.len() - n, 0.0);
        step.f.system.free_acceleration(t, y, &mut free)?;
    }
    let mix = |hash: u64, x: &f64| rustc_hash::FxBuildHasher.hash_one((hash, (x + 0.0).to_bits()));
    let rates = if is_constrained { &free[..] } else { &step.slopes.at[side][n..] };
    let hash = y.iter().chain(rates).fold(0, mix);
    Ok((hash ^ (hash >> 32)) as u32)
}

/// Earlier steps are of no use once the forces or the state are not as they left them.
fn drop_stale_history(step: &mut Step) -> Result<()> {
    let is_doubtful =
        !step.memory.history.is_empty() && !step.slopes.is_known[START] && !step.f.system.is_closed();
    if is_doubtful && fingerprint(step, START)? != step.memory.steps.fingerprint {
        step.memory.restart();
    }
    Ok(())
}

fn not_finite(step: &Step) -> Failure {
    // In the order in which they were computed, since a NaN spreads.
    let (ends, stages) = step.slopes.at.split_at(2);
    let slopes = [&ends[START]].into_iter().chain(stages).map(Vec::as_slice);
    let mut vectors = slopes.chain([&*step.next, &ends[END]]);
    let component = vectors.find_map(|vector| vector.iter().rposition(|x| !x.is_finite()));
    let component = component.filter(|&it| it < step.y.len()).unwrap_or(0);
    Failure::NotFinite { time: step.span.end, component }
}

/// The component to blame for a fixed step that was not solved.
fn fastest(step: &mut Step) -> Result<String> {
    step.tolerance.worst.set(None);
    step.slopes.at[START].resize(step.y.len(), 0.0);
    has_failed(step.find_slope(START))?;
    Ok(format!("what changes fastest is {}", step.culprit()))
}

fn unsolved(span: Span, method: &Method) -> Error {
    let message =
        format!("the step of {} from t = {} did not converge", method.name(), text::short(span.start));
    Error::diverged(message).with_help(if method.info().is_some_and(|info| info.implicit) {
        "lower dt, or use \"linearly_implicit_euler\", which does not iterate, or \"radau\"; a force that jumps may leave a step with no solution"
    } else {
        "its stages are found by iteration, which stiffness, strong damping or a joint that turns far in a step defeats: lower dt, or use \"radau\""
    })
}
