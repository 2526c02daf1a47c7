//! The size of each species, against which an adaptive method's errors are judged as the field grows or decays.

use super::problem::Equation;
use super::schedule::Schedule;
use super::species::Species;
use crate::error::Result;
use crate::numerics::largest;

/// A field is followed as it decays, down to this share of its greatest size.
const MIN_SHARE: f64 = 1e-20;
/// Below this, a tolerance would underflow.
const MIN_SIZE: f64 = 1e-290;
/// Where steps have shrunk by such a factor, the rounding of a reaction may be why. It may then hide values up to
/// this share of the species' own greatest size; and of any species', where they have shrunk further.
const NOISE: [[f64; 2]; 2] = [[0.05, 1e-6], [1e-4, 1e-9]];
/// The sizes of the species, each in its own unit, stay within this ratio.
const MAX_SPREAD: f64 = 1024.0;
/// So many of the schedule's pieces are sampled.
const MAX_PIECES: usize = 64;

/// What the steps so far have shown.
#[derive(Clone)]
pub(super) struct Sizes {
    /// Of each species.
    now: Vec<f64>,
    greatest: Vec<f64>,
    noise: Vec<f64>,
    /// What the state is counted in, so that one tolerance suits all species.
    pub units: Vec<f64>,
    /// Since the data last jumped.
    pub longest_step: f64,
}

pub(super) struct Scale {
    /// For each species: how large its data make it, and until what time that holds.
    forced: Vec<Vec<[f64; 2]>>,
    response_times: Vec<f64>,
}

impl Scale {
    /// `peaks` are times at which data without a formula are large.
    pub fn new(species: &mut Species, schedule: &Schedule, peaks: &[f64]) -> Result<Self> {
        let duration = species.problem().duration;
        let spread =
            (0..32).map(|k| duration * (0.618_034 * f64::from(k)).fract()).chain(peaks.iter().copied());
        // A sample counts for no longer than the piece that it lies in.
        let piece_at = |time: f64| {
            let holding = schedule.pieces().filter(|piece| (piece[0]..=piece[1]).contains(&time));
            holding.fold([0.0, duration], |[start, end], piece| [start.max(piece[0]), end.min(piece[1])])
        };
        let stride = schedule.pieces().count().div_ceil(MAX_PIECES) | 1;
        let middles = schedule.pieces().step_by(stride).map(|[start, end]| start.midpoint(end));
        let samples: Vec<_> = spread.chain(middles).map(|time| (time, piece_at(time))).collect();
        let mut scale = Self { forced: Vec::new(), response_times: Vec::new() };
        for lines in &mut species.all {
            let (response, is_driven) = (lines.response_time()?, lines.problem.is_driven());
            let size = |&(time, [start, end]): &(f64, [f64; 2])| match is_driven {
                true => {
                    Ok([lines.forced_size(time, response.min(end - start))?, end.min(time + duration / 8.0)])
                }
                false => Ok([lines.forced_size(time, response)?, duration]),
            };
            let count = if is_driven { samples.len() } else { 1 };
            scale.forced.push(samples[..count].iter().map(size).collect::<Result<_>>()?);
            scale.response_times.push(response);
        }
        Ok(scale)
    }

    pub fn start(&self, species: &Species, y: &mut [f64]) -> Sizes {
        let [zeros, units] = [0.0, 1.0].map(|value| vec![value; species.all.len()]);
        let mut sizes =
            Sizes { now: zeros.clone(), greatest: zeros.clone(), noise: zeros, units, longest_step: 0.0 };
        self.update(&mut sizes, species, [0.0; 2], y);
        sizes
    }

    /// After a step between these times. Says whether it has changed the units of the state.
    pub fn update(&self, sizes: &mut Sizes, species: &Species, times: [f64; 2], y: &mut [f64]) -> bool {
        let [start, end] = times;
        let is_wave = species.problem().equation == Equation::Wave;
        for (own, range) in species.ranges.iter().enumerate() {
            let speeds = y[species.len()..].get(range.clone()).unwrap_or_default();
            let moved =
                largest(speeds.iter().copied()) * self.response_times[own] / speeds.len().max(1) as f64;
            let size = largest(y[range.clone()].iter().copied()).max(moved) * sizes.units[own];
            sizes.greatest[own] = sizes.greatest[own].max(size);
            let forced = largest(self.forced[own].iter().filter(|it| it[1] >= end).map(|it| it[0]));
            // A wave passes through 0, and comes back.
            sizes.now[own] =
                size.max(forced).max(sizes.greatest[own] * if is_wave { 1.0 } else { MIN_SHARE });
        }
        if species.reactor.is_some() {
            sizes.allow_for_noise(end - start);
        }
        let [least, most] =
            sizes.in_units().fold([f64::INFINITY, 0.0], |[a, b], size| [a.min(size), size.max(b)]);
        if most <= MAX_SPREAD * least {
            return false;
        }
        // Powers of two change no digits.
        let factors: Vec<f64> = sizes.in_units().map(|size| size.log2().round().exp2()).collect();
        for part in y.chunks_mut(species.len()) {
            for (range, factor) in species.ranges.iter().zip(&factors) {
                part[range.clone()].iter_mut().for_each(|value| *value /= factor);
            }
        }
        sizes.units.iter_mut().zip(factors).for_each(|(unit, factor)| *unit *= factor);
        true
    }

    /// What the absolute tolerance is a share of. That of a fast wave bounds the error of its uₜ.
    pub fn size(&self, sizes: &Sizes, equation: Equation) -> f64 {
        let rate =
            if equation == Equation::Wave { 1.0 / largest(self.response_times.iter().copied()) } else { 1.0 };
        sizes.in_units().fold(f64::INFINITY, f64::min) * rate.max(1.0)
    }
}

impl Sizes {
    /// A species that is still 0 borrows the size of the others.
    fn in_units(&self) -> impl Iterator<Item = f64> {
        let borrowed = Some(largest(self.now.iter().copied())).filter(|&it| it > MIN_SIZE).unwrap_or(1e-6);
        let each = self.now.iter().zip(&self.noise).zip(&self.units);
        each.map(move |((&size, &noise), unit)| {
            (if size > MIN_SIZE { size.max(noise) } else { borrowed }) / unit
        })
    }

    fn allow_for_noise(&mut self, step: f64) {
        self.longest_step = self.longest_step.max(step);
        let [own, any] =
            NOISE.map(|[shrunk, share]| if step < shrunk * self.longest_step { share } else { 0.0 });
        let of_any = any * largest(self.greatest.iter().copied());
        for ((noise, size), greatest) in self.noise.iter_mut().zip(&self.now).zip(&self.greatest) {
            let most = of_any.max(own * greatest);
            if *size < most {
                *noise = noise.max((2.0 * size.max(*noise)).min(most));
            }
        }
    }
}
