//! TR-BDF2, for networks too stiff for explicit sub-steps: the trapezoid rule to γ h, and then BDF2 to h.
//!
//! It is of order 2 and L-stable. What it damps shows in the bend of the velocities within a step, and is held
//! to a share of the kinetic energy: by shorter steps for a slow motion, and by explicit ones for a vibration.

use super::multirate::stable_count;
use super::{Implicit, MultirateVerlet, Rule};
use crate::error::Result;
use crate::ode::interpolant::Interpolant;
use crate::ode::step::{Step, Stepper, Verdict};
use crate::ode::vectors::{accumulate, advance};
use crate::ode::{Division, Inertia, Span};
use crate::thresholds::{MAX_ENERGY_ERROR, MAX_ENERGY_LOSS_PER_STEP, MAX_IMPLICIT_SUBSTEPS, MAX_SUBSTEPS};

/// With this, both stages have the same matrix.
const GAMMA: f64 = 2.0 - std::f64::consts::SQRT_2;

pub(in crate::ode) struct TrBdf2 {
    implicit: Implicit,
    explicit: MultirateVerlet,
    is_explicit: bool,
    division: Division,
    inertia: Inertia,
    slope: Vec<f64>,
    base: Vec<f64>,
    start: Vec<f64>,
    middle: Vec<f64>,
}

impl TrBdf2 {
    pub fn new() -> Self {
        Self {
            implicit: Implicit::new(Rule::LenientEuler),
            explicit: MultirateVerlet::default(),
            is_explicit: false,
            division: Division::default(),
            inertia: Inertia::default(),
            slope: Vec::new(),
            base: Vec::new(),
            start: Vec::new(),
            middle: Vec::new(),
        }
    }

    /// Moves `step.next` on, and gives about the energy that this has damped. `None` if Newton's method fails.
    fn substep(&mut self, step: &mut Step, span: Span) -> Result<Option<f64>> {
        let Self { implicit, slope, base, start, middle, .. } = self;
        let (n, weight) = (step.f.system.positions(), GAMMA * span.h / 2.0);
        for copy in [&mut *slope, base, start, middle] {
            step.next.clone_into(copy);
        }
        step.f.derivative(span.start, start, slope)?;
        accumulate(base, weight, slope);
        if !implicit.solve_stage(&mut step.f, span.at(GAMMA), weight, base, middle)? {
            return Ok(None);
        }
        advance(slope, middle, -1.0, start);
        advance(base, start, 1.0 / (GAMMA * (2.0 - GAMMA)), slope);
        step.next.copy_from_slice(middle);
        if !implicit.solve_stage(&mut step.f, span.end, weight, base, step.next)? {
            return Ok(None);
        }
        let bend = |at: usize| slope[n + at] - GAMMA * (step.next[n + at] - start[n + at]);
        // A stiff body that turns loses three times the bend's kinetic energy.
        let damped =
            self.inertia.masses.iter().enumerate().map(|(at, mass)| 1.5 * mass * bend(at).powi(2)).sum();
        step.f.system.project(span.end, step.next)?;
        Ok(Some(damped))
    }

    fn try_count(&mut self, step: &mut Step, count: usize) -> Result<Option<f64>> {
        step.next.copy_from_slice(step.y);
        let (mut spans, mut damped) = (Vec::from_iter((0..count).map(|it| step.span.part(it, count))), 0.0);
        // After an edit the springs are not stretched as the motion needs, which would cost a loss of order 2.
        self.division =
            Division { count, is_implicit: true, starts_briefly: !step.memory.substeps.is_settled };
        if self.division.starts_briefly {
            let (whole, brief) = (spans[0], spans[0].part(0, Division::BRIEF));
            spans.splice(..1, [brief, Span { start: brief.end, h: whole.h - brief.h, ..whole }]);
        }
        for span in spans {
            let Some(more) = self.substep(step, span)? else { return Ok(None) };
            damped += more;
        }
        Ok(Some(damped))
    }
}

impl Stepper for TrBdf2 {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        self.is_explicit = false;
        // A rule of order 2 would throw back what a penalty contact stops.
        if step.f.system.has_penalty_contacts() {
            return self.implicit.step(step);
        }
        let (n, h, kept) = (step.f.system.positions(), step.span.h.abs(), step.memory.substeps);
        step.f.system.measure_inertia(step.y, &mut self.inertia);
        let mut count =
            if kept.implicit_length > 0.0 { (h / kept.implicit_length - 1e-6).ceil() as usize } else { 1 };
        count = count.clamp(1, MAX_IMPLICIT_SUBSTEPS);
        let (mut before, mut is_solved) = (f64::INFINITY, false);
        while count <= MAX_IMPLICIT_SUBSTEPS {
            let damped = self.try_count(step, count)?;
            is_solved = damped.is_some();
            if let Some(damped) = damped {
                let energies = [step.y, &*step.next].map(|y| self.inertia.kinetic_energy(&y[n..]));
                let energy =
                    energies.into_iter().fold(kept.peak_energy.max(self.inertia.least_energy), f64::max);
                // Half the length damps an eighth as much of a slow motion, and no less of a fast one.
                let is_fast = damped > before / 2.0 || count == MAX_IMPLICIT_SUBSTEPS;
                let allowed = if is_fast { MAX_ENERGY_ERROR } else { MAX_ENERGY_LOSS_PER_STEP } * energy;
                if damped <= allowed {
                    let has_room = is_fast || 10.0 * damped < allowed;
                    let next = if has_room { count / 2 } else { count };
                    let kept = &mut step.memory.substeps;
                    (kept.implicit_length, kept.peak_energy) =
                        (if next > 1 { h / next as f64 } else { 0.0 }, energy);
                    kept.is_settled = true;
                    return Ok(Verdict::Accepted);
                }
                if is_fast {
                    break;
                }
                before = damped;
            }
            (count, step.rejected) = (2 * count, step.rejected + 1);
        }
        self.is_explicit = stable_count(step.f.system.fastest_rate(), h) < MAX_SUBSTEPS && is_solved;
        match (self.is_explicit, is_solved) {
            (true, _) => self.explicit.step(step),
            (false, true) => Ok(Verdict::Accepted),
            // A force that jumps may leave the stages with no solution.
            (false, false) => self.implicit.step(step),
        }
    }

    fn division(&self) -> Option<Division> {
        if self.is_explicit { self.explicit.division() } else { Some(self.division) }
    }

    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        self.implicit.fit(step, out)
    }

    fn interpolate(&mut self, step: &mut Step, time: f64, out: &mut [f64]) -> Result<bool> {
        Ok(self.is_explicit && self.explicit.interpolate(step, time, out)?)
    }
}
