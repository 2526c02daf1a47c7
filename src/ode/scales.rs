//! The tolerance where no `atol` is set. It follows the problem's own scales, so that neither its units nor
//! its frame of reference change the answer. It is never looser than the plain one.

use std::ops::Range;

use super::memory::Scales;
use super::step::{START, Step};
use super::tolerance::Scaled;
use super::{Control, Limits, noise};
use crate::error::{Result, has_failed};
use crate::numerics::{first_normal, largest};

/// The absolute tolerance of what has no scale yet. It lies far below any physical quantity.
const MIN_TOLERANCE: f64 = 1e-80;

/// A decay is followed down to this share of its greatest size.
const MIN_SHARE: f64 = 1e-25;

/// A tolerance below this may be finer than the rounding of a formula's constants.
const FINE: f64 = 1e-12;

/// Fits the tolerance to each try at one step.
pub(super) struct Scaling {
    is_implicit: bool,
    /// A time that the user means to cover in any case.
    least_time: f64,
    /// The share of a scale that serves as `atol`.
    share: f64,
    /// The components that are positions, those that are velocities, and the others that have units.
    classes: [Range<usize>; 3],
    /// The rounding noise in each component's derivative.
    noise: Vec<f64>,
    acceleration: f64,
    /// The length that the tolerance is fitted to.
    length: f64,
    /// What `Scales::changes` becomes if this try is accepted.
    changes: [f64; 2],
}

impl Scaling {
    /// The slope at the step's start must be known.
    pub fn new(step: &mut Step, is_implicit: bool, control: &Control) -> Result<Self> {
        let (n, y) = (step.f.system.positions(), step.y);
        let len = y.len() - step.f.system.unscaled();
        if step.memory.scales.peaks.len() != len {
            // A coordinate such as sin(PI) was meant to be 0.
            let zeros = [1e-14 * largest(y[..n].iter().copied()), 0.0];
            step.memory.scales = Scales {
                peaks: vec![0.0; len],
                mean_squares: vec![0.0; len],
                is_from_zero: (0..len).map(|at| y[at].abs() <= zeros[usize::from(at >= n)]).collect(),
                has_reached_zero: Vec::new(),
                elapsed: 0.0,
                changes: step.memory.scales.changes,
            };
        }
        let mut acceleration = largest(step.slopes.at[START][n..2 * n].iter().copied());
        // Joints and contacts cancel the forces only to the accuracy of their solver.
        if step.f.system.is_constrained() {
            let mut free = vec![0.0; y.len() - n];
            if !has_failed(step.f.system.free_acceleration(step.span.start, y, &mut free))? {
                acceleration = acceleration.max(largest(free[..n].iter().copied()));
            }
        }
        let classes = [0..n, n..2 * n, 2 * n..len];
        let share = if control.rtol > 0.0 { Limits::ATOL.min(control.rtol / 100.0) } else { Limits::ATOL };
        Ok(Self {
            is_implicit,
            least_time: control.blind_step,
            share,
            classes,
            noise: vec![0.0; len],
            acceleration,
            length: 0.0,
            changes: [0.0; 2],
        })
    }

    pub fn suits(&self, length: f64) -> bool {
        (0.8..1.25).contains(&(length / self.length))
    }

    /// Sets the tolerance for a try of this length. With `measures_noise` it costs an evaluation.
    pub fn fit(&mut self, step: &mut Step, length: f64, measures_noise: bool) -> Result<()> {
        self.length = length;
        self.limit_sizes(step, length);
        self.set_absolute(step, length);
        let [positions, velocities, others] = self.classes.clone();
        if measures_noise {
            // A component this faint may be nothing but rounding, which one sample often misses.
            let faint = 1e-12 * largest(step.y[others.clone()].iter().copied());
            let Scales { is_from_zero, peaks, .. } = &step.memory.scales;
            let is_faint = |at: usize| is_from_zero[at] && step.y[at] != 0.0 && peaks[at] < faint;
            let samples = if others.clone().any(is_faint) { 6 } else { 1 };
            (0..samples).try_for_each(|sample| noise::measure(step, &mut self.noise, sample))?;
            let is_fine =
                |at: usize| step.slopes.at[START][at] != 0.0 && step.tolerance.at(at, step.y[at]) < FINE;
            if (0..others.end).any(is_fine) {
                noise::bound(step, &mut self.noise);
            }
            let clean: Vec<f64> = others.clone().map(|at| step.tolerance.at(at, step.y[at])).collect();
            let is_noisy = |at: usize, error: f64| others.contains(&at) && error > clean[at - others.start];
            noise::propagate(step, &mut self.noise, length, is_noisy)?;
        }
        let (scaled, Scales { mean_squares, elapsed, .. }) =
            (&mut step.tolerance.scaled, &step.memory.scales);
        let tick = f64::EPSILON * step.span.start.abs();
        for (at, own) in scaled.iter_mut().enumerate() {
            own.absolute += length * self.noise[at];
            // What has only just left 0 has no more digits than the time since then.
            if mean_squares[at] * elapsed <= 1e6 * tick * step.y[at].powi(2) {
                own.absolute += 1024.0 * tick * step.slopes.at[START][at].abs();
            }
        }
        // Forces that cancel exactly at the start need not do so within the step.
        let least = 16.0 * f64::EPSILON * self.acceleration;
        let of_velocities = scaled[positions].iter_mut().zip(&self.noise[velocities]);
        of_velocities.for_each(|(own, noise)| own.absolute += length * length * noise.max(least));
        Ok(())
    }

    /// A component counts for no more than it changes by in some steps, and a position only by what the
    /// forces do: an offset or a uniform motion is integrated exactly, however large. And in a spike,
    /// as at a comet's closest approach, y δy is held to the mean of y², so that the energy is right afterwards.
    fn limit_sizes(&mut self, step: &mut Step, length: f64) {
        const SPIKE: f64 = 16.0;
        let Scales { peaks, mean_squares, changes, elapsed, .. } = &step.memory.scales;
        // About a radian of an oscillation.
        let time = length * if self.is_implicit { 128.0 } else { 16.0 };
        let speed = time * self.acceleration;
        self.changes = [changes[0].max(time * speed), changes[1].max(speed)];
        // The start itself may be a spike, for as long as the steps keep growing.
        let is_early = *elapsed < 200.0 * length;
        let spike =
            SPIKE * if is_early { ((elapsed + length) / self.least_time).clamp(1e-6, 1.0) } else { 1.0 };
        let tolerance = &mut *step.tolerance;
        tolerance.rounding = f64::EPSILON * if self.is_implicit { 1024.0 } else { 8.0 };
        tolerance.scaled.clear();
        let ([positions, _, others], is_dae) = (&self.classes, step.f.system.mass().is_some());
        tolerance.scaled.extend((0..others.end).map(|at| {
            let limit = match at {
                _ if at < positions.end => self.changes[0],
                _ if at < others.start => self.changes[1],
                // In a DAE, f is not the rate of y.
                _ if is_dae => f64::INFINITY,
                _ => peaks[at].max(time * step.slopes.at[START][at].abs()),
            };
            let y = step.y[at];
            let bound = spike * if *elapsed > 0.0 { mean_squares[at] } else { y * y };
            let is_spike = !self.is_implicit && y * y > bound;
            Scaled { absolute: 0.0, max_size: if is_spike { limit.min(bound / y.abs()) } else { limit } }
        }));
    }

    /// `atol` is a share of each component's greatest size so far. One that started at 0 borrows its
    /// class's scale, since its first steps have no digits of their own to keep.
    fn set_absolute(&self, step: &mut Step, length: f64) {
        let Scales { peaks, is_from_zero, has_reached_zero, .. } = &step.memory.scales;
        let (y, slope, scaled) = (step.y, &step.slopes.at[START], &mut step.tolerance.scaled);
        let share_of = |size: f64| self.share * size.min(1.0);
        let length_scale = step.f.system.least_scale();
        let least = [length_scale, (length_scale * self.acceleration).sqrt(), 0.0]
            .map(|size| Limits::ATOL * size.min(1.0));
        for (kind, class) in self.classes.iter().enumerate() {
            let max_size = |at: usize| if kind == 2 { f64::INFINITY } else { scaled[at].max_size };
            let size = |at: usize| y[at].abs().max(length * slope[at].abs()).min(max_size(at));
            let scale = largest(class.clone().map(|at| size(at).max(peaks[at])));
            let borrowed = share_of(scale).max(MIN_TOLERANCE);
            for at in class.clone() {
                let own = match kind {
                    0 if !is_from_zero[at] => share_of(peaks[at]).max(MIN_TOLERANCE),
                    0 | 1 => borrowed,
                    // These have units of their own, so only the faintest take the others' scale.
                    _ if is_from_zero[at] && peaks[at] < borrowed => share_of(borrowed).max(MIN_TOLERANCE),
                    _ if has_reached_zero.get(at) == Some(&true) => share_of(peaks[at]),
                    // What has decayed keeps four digits in a step, since it may grow again.
                    _ => share_of(peaks[at]).min(1e-4 * y[at].abs()),
                };
                scaled[at].absolute = own.max(least[kind]);
            }
        }
    }

    /// Notes the step that was accepted.
    pub fn record(&self, step: &mut Step) {
        /// What is left of the changes after a step, so that they outlast the short steps at a jump.
        const RETAINED: f64 = 0.9;
        let Scales { peaks, mean_squares, has_reached_zero, changes, elapsed, .. } = &mut step.memory.scales;
        *changes = self.changes.map(|change| (RETAINED * change).min(f64::MAX));
        *elapsed += step.span.h.abs();
        let weight = step.span.h.abs() / *elapsed;
        for (at, (peak, mean)) in peaks.iter_mut().zip(mean_squares).enumerate() {
            let (y, next) = (step.y[at], step.next[at]);
            let max_size = step.tolerance.scaled.get(at).map_or(f64::INFINITY, |own| own.max_size);
            *peak = peak.max(y.abs().max(next.abs()).min(max_size));
            *mean += weight * (((y * y + next * next) / 2.0).min(f64::MAX) - *mean);
        }
        let others = self.classes[2].clone();
        has_reached_zero.resize(if others.is_empty() { 0 } else { others.end }, false);
        // A decay that gets there in a finite time needs ever shorter steps.
        let is_short = weight < 1e-6;
        for at in others {
            let (y, next, peak) = (step.y[at], step.next[at], peaks[at]);
            let is_arriving = is_short && y.abs() < 1e-6 * peak && next / y < 0.999;
            has_reached_zero[at] |=
                y != 0.0 && (next / y <= 0.0 || next.abs() < MIN_SHARE * peak || is_arriving);
        }
    }
}

/// The scale that the plain `atol` is a share of, where the problem is smaller than 1.
pub(super) fn overall_scale(step: &Step) -> f64 {
    let len = Some(step.f.system.positions()).filter(|&n| n > 0).unwrap_or(step.y.len());
    let sizes = step.y.iter().take(len).chain(step.memory.scales.peaks.iter().take(len));
    first_normal([largest(sizes.copied())]).min(1.0)
}
