//! Verlet's method at several rates: sub-steps for what is stiff, and a flow of their own for close encounters.
//!
//! A sub-step is a kick, a drift and a kick, so it keeps momenta exactly and energy within a bound. That bound
//! is h² vᵀK v / 8, which the sub-steps measure as Δa·M Δx / 8, and hold to a share of the kinetic energy.

use crate::error::{Error, Result};
use crate::numerics::is_finite;
use crate::ode::step::{END, START, Step, Stepper, Verdict};
use crate::ode::vectors::{accumulate, advance};
use crate::ode::{Division, Inertia, Span, Subflow};
use crate::platform::simd;
use crate::text;
use crate::thresholds::{MAX_ENERGY_ERROR, MAX_RATE_PER_SUBSTEP, MAX_SUBSTEPS};

/// So many states of a step are kept, from which its dense output takes the sub-steps again.
const CHECKPOINTS: usize = 16;

#[derive(Default)]
pub(in crate::ode) struct MultirateVerlet {
    inertia: Inertia,
    count: usize,
    /// The state before every `stride`-th sub-step but the first.
    checkpoints: Vec<Vec<f64>>,
    substep: Substep,
}

/// The latest sub-step.
#[derive(Default)]
struct Substep {
    /// Its place in the step, if it is whole.
    index: Option<usize>,
    span: Span,
    start: Vec<f64>,
    end: Vec<f64>,
    /// At both ends, without the forces of `encounters`.
    accelerations: [Vec<f64>; 2],
    encounters: Option<Box<dyn Subflow>>,
    /// The velocities after the first kick, and after the drift.
    kicked: Vec<f64>,
    drifted: Vec<f64>,
    /// The acceleration at `end`, if it serves the next sub-step too.
    carried: Vec<f64>,
    /// The energy of the bounces that were too brief for it.
    lost: f64,
}

/// How a try at a step went.
enum Outcome {
    /// With the greatest kinetic energy, and the mean error as a share of that.
    Finished {
        error: f64,
        energy: f64,
    },
    Unstable,
}

/// The fewest sub-steps that keep vibrations of this rate stable, and give a slow one its period.
pub(crate) fn stable_count(rate: f64, h: f64) -> usize {
    let angle = rate * h.abs();
    (angle / MAX_RATE_PER_SUBSTEP).max((5.0 * angle).min(8.0)).ceil().clamp(1.0, MAX_SUBSTEPS as f64) as usize
}

impl Substep {
    /// Goes on from `end`. False if the sub-step is too long to be taken.
    fn take(&mut self, step: &mut Step, index: usize, count: usize) -> Result<bool> {
        let (n, span, system) =
            (step.f.system.positions(), step.span.part(index, count), &mut *step.f.system);
        std::mem::swap(&mut self.start, &mut self.end);
        (self.index, self.span) = (None, span);
        let (start, end, [first, last]) = (&mut self.start, &mut self.end, &mut self.accelerations);
        if self.carried.is_empty() {
            first.resize(start.len() - n, 0.0);
            system.kick(span.start, start, first)?;
            step.f.count += u64::from(index > 0);
        } else {
            std::mem::swap(first, &mut self.carried);
        }
        self.encounters = system.close_encounters(span, start)?;
        if let Some(encounters) = &self.encounters {
            // Forces that are not finite are the driver's to report.
            if encounters.is_crowded() && is_finite(first) {
                return Ok(false);
            }
            encounters.remove_forces(start, first);
        }
        end.resize(start.len(), 0.0);
        end[..n].copy_from_slice(&start[..n]);
        advance(&mut end[n..], &start[n..], span.h / 2.0, first);
        system.keep_gaps_open(span, &mut start[n..], end)?;
        end[n..].clone_into(&mut self.kicked);
        if !system.drift(span, end)? {
            return Ok(false);
        }
        if let Some(encounters) = &self.encounters {
            encounters.advance(span, &start[..n], &self.kicked, end)?;
        }

        // The forces are taken at the velocities that a second kick like the first would give.
        self.drifted.resize(first.len(), 0.0);
        simd::widest(
            #[inline(always)]
            || {
                let parts = end[n..].iter_mut().zip(&mut self.drifted).zip(&self.kicked).zip(&start[n..]);
                for (((rate, drifted), kicked), before) in parts {
                    (*drifted, *rate) = (*rate, *rate + kicked - before);
                }
            },
        );
        last.resize(first.len(), 0.0);
        system.kick(span.end, end, last)?;
        step.f.count += 1;
        self.carried.clear();
        if system.ignores_velocity() {
            self.carried.extend_from_slice(last);
        }
        if let Some(encounters) = &self.encounters {
            encounters.remove_forces(end, last);
        }
        advance(&mut end[n..], &self.drifted, span.h / 2.0, last);
        self.lost = system.stop_approaches(&self.drifted, &mut end[n..]);
        if system.is_constrained() {
            system.project(span.end, end)?;
        }
        self.index = Some(index);
        Ok(true)
    }

    /// Its error in the energy, and the kinetic energy of its drift.
    fn measure(&self, Inertia { masses, frame, .. }: &Inertia) -> [f64; 2] {
        const LANES: usize = 8;
        let ([first, last], len) = (&self.accelerations, masses.len());
        let (first, last, frame, kicked) = (&first[..len], &last[..len], &frame[..len], &self.kicked[..len]);
        let (mut error, mut energy) = ([0.0; LANES], [0.0; LANES]);
        simd::widest(
            #[inline(always)]
            || {
                let whole = len / LANES;
                let [m, a, b, v, u] =
                    [&masses[..], first, last, kicked, frame].map(|all| &all.as_chunks::<LANES>().0[..whole]);
                for at in 0..whole {
                    for lane in 0..LANES {
                        let speed = v[at][lane] - u[at][lane];
                        error[lane] += m[at][lane] * (b[at][lane] - a[at][lane]) * speed;
                        energy[lane] += m[at][lane] * speed * speed;
                    }
                }
            },
        );
        for at in len / LANES * LANES..len {
            let speed = kicked[at] - frame[at];
            error[0] += masses[at] * (last[at] - first[at]) * speed;
            energy[0] += masses[at] * speed * speed;
        }
        [(error.iter().sum::<f64>() * self.span.h).abs() / 8.0, energy.iter().sum::<f64>() / 2.0]
    }

    /// The state at `time` within it: the same kicks and drift, with accelerations that are linear in time.
    fn interpolate(&self, step: &mut Step, time: f64, out: &mut [f64]) -> Result<()> {
        let (n, [first, last]) = (step.f.system.positions(), &self.accelerations);
        let span = Span::between(self.span.start, time);
        out.copy_from_slice(&self.start);
        if span.h <= 0.0 {
            return Ok(());
        }
        accumulate(&mut out[n..], span.h / 2.0, first);
        let kicked = out[n..].to_vec();
        step.f.system.drift(span, out)?;
        if let Some(encounters) = &self.encounters {
            encounters.advance(span, &self.start[..n], &kicked, out)?;
        }
        let share = span.h / self.span.h;
        accumulate(&mut out[n..], (1.0 - share) * span.h / 2.0, first);
        accumulate(&mut out[n..], share * span.h / 2.0, last);
        Ok(())
    }

    fn restart_from(&mut self, y: &[f64]) {
        y.clone_into(&mut self.end);
        self.carried.clear();
    }
}

impl MultirateVerlet {
    fn stride(&self) -> usize {
        self.count.div_ceil(CHECKPOINTS)
    }

    fn try_count(&mut self, step: &mut Step) -> Result<Outcome> {
        /// Losses add up from step to step, and the other error does not.
        const WEIGHT_OF_LOSS: f64 = 100.0;
        let (n, stride) = (step.f.system.positions(), self.stride());
        let (mut error, mut energy) = (0.0, step.memory.substeps.peak_energy.max(self.inertia.least_energy));
        step.f.system.begin_substeps(step.span);
        self.substep.restart_from(step.y);
        step.f.count += 1;
        if step.slopes.is_known[START] && !step.f.system.is_constrained() {
            self.substep.carried.extend_from_slice(&step.slopes.at[START][n..]);
        }
        self.checkpoints.resize_with((self.count - 1) / stride, Vec::new);
        for index in 0..self.count {
            if index > 0 && index % stride == 0 {
                self.checkpoints[index / stride - 1].clone_from(&self.substep.end);
            }
            if index % 64 == 63 {
                step.f.system.check_interrupt()?;
            }
            if !self.substep.take(step, index, self.count)? {
                return Ok(Outcome::Unstable);
            }
            let [own_error, own_energy] = self.substep.measure(&self.inertia);
            energy = energy.max(own_energy);
            // A vibration gives (h ω)² / 4 of its energy, and is stable below 1.
            if own_error > 2.0 * energy || !(own_error + own_energy).is_finite() {
                return Ok(Outcome::Unstable);
            }
            if energy > 0.0 {
                error += (own_error / self.count as f64 + WEIGHT_OF_LOSS * self.substep.lost) / energy;
            }
        }
        Ok(Outcome::Finished { error, energy })
    }

    /// The last evaluation is the next step's first.
    fn finish(&self, step: &mut Step) {
        let (n, Substep { end, carried, .. }) = (step.f.system.positions(), &self.substep);
        step.next.copy_from_slice(end);
        step.slopes.is_known[END] = !carried.is_empty();
        if step.slopes.is_known[END] {
            step.f.count -= 1;
            step.slopes.at[END].clear();
            step.slopes.at[END].extend(end[n..2 * n].iter().chain(carried));
        }
    }
}

impl Stepper for MultirateVerlet {
    /// Each change of the sub-step's length shifts the energy a little, so it changes only when it must.
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        /// No sub-step is short enough for a force that jumps to and fro.
        const MAX_REFINEMENT: usize = 32;
        const MAX_TRIES_NOT_FINITE: usize = 4;
        let (h, length) = (step.span.h.abs(), step.memory.substeps.length);
        let stable = stable_count(step.f.system.fastest_rate(), h);
        let accurate = if length > 0.0 { (h / length - 1e-6).ceil() as usize } else { 0 };
        self.count = stable.max(accurate).min(MAX_SUBSTEPS);
        step.f.system.measure_inertia(step.y, &mut self.inertia);
        for tries in 1.. {
            let growth = match self.try_count(step)? {
                Outcome::Finished { error, energy } => {
                    let excess = error / MAX_ENERGY_ERROR;
                    let is_finest = self.count >= MAX_REFINEMENT * stable.max(32) && error < 0.5;
                    if excess <= 1.0 || is_finest || self.count == MAX_SUBSTEPS {
                        let kept = &mut step.memory.substeps;
                        let at_length = excess * (kept.length * self.count as f64 / h).powi(2);
                        kept.length *= if at_length < 0.1 && accurate > stable { 2.0 } else { 1.0 };
                        kept.peak_energy = energy;
                        break;
                    }
                    (1.3 * excess.sqrt()).min(4.0)
                }
                Outcome::Unstable if !is_finite(&self.substep.end) && tries >= MAX_TRIES_NOT_FINITE => break,
                Outcome::Unstable if self.count == MAX_SUBSTEPS => return Err(too_stiff(step.span)),
                Outcome::Unstable => 2.0,
            };
            self.count = ((growth * self.count as f64).ceil() as usize).min(MAX_SUBSTEPS);
            step.memory.substeps.length = h / self.count as f64;
            step.rejected += 1;
        }
        self.finish(step);
        Ok(Verdict::Accepted)
    }

    fn division(&self) -> Option<Division> {
        Some(Division { count: self.count, ..Division::default() })
    }

    fn interpolate(&mut self, step: &mut Step, time: f64, out: &mut [f64]) -> Result<bool> {
        let wanted =
            (((time - step.span.start) / step.span.h * self.count as f64) as usize).min(self.count - 1);
        let checkpoint = wanted / self.stride();
        let mut next = checkpoint * self.stride();
        match self.substep.index.filter(|index| (next..=wanted).contains(index)) {
            Some(index) => next = index + 1,
            None if checkpoint == 0 => self.substep.restart_from(step.y),
            None => self.substep.restart_from(&self.checkpoints[checkpoint - 1]),
        }
        for index in next..=wanted {
            if !self.substep.take(step, index, self.count)? {
                return Ok(false);
            }
        }
        self.substep.interpolate(step, time, out).map(|()| true)
    }
}

fn too_stiff(span: Span) -> Error {
    let time = text::short(span.start);
    Error::diverged(format!("the step from t = {time} is unstable even in {MAX_SUBSTEPS} sub-steps"))
        .with_help("a force is very stiff or runs away: lower dt, or use integrator \"radau\"")
}
