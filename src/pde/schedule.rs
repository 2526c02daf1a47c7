//! The times at which data jump, and the pulses that a step must not pass over.

use super::averaging::TIME;
use super::forcing::too_fast;
use super::species::Species;
use crate::error::Result;
use crate::numerics::{Goal, Sampling};

const GOAL: Goal = Goal { sampling: Sampling::Fixed, tolerance: 0.0, max_work: 100_000_000 };

#[derive(Default)]
pub(super) struct Schedule {
    /// Ascending.
    jumps: Vec<f64>,
    /// For each quantity, the ends of the pieces of time in which a few samples follow it.
    pieces: Vec<Vec<f64>>,
}

impl Schedule {
    pub fn of(species: &Species) -> Result<Self> {
        let problem = species.problem();
        let (mut schedule, times) = (Self::default(), [0.0, problem.duration]);
        let domain = problem.grid.0.each_ref().map(|axis| axis.range);
        let of_reaction = species.reactor.as_ref().and_then(|reactor| reactor.reaction.features.clone());
        let mut formulas = vec![(of_reaction, domain)];
        for lines in &species.all {
            formulas.push((lines.problem.source.features(), domain));
            for (across, end, value) in lines.problem.grid.sides() {
                let mut side = domain;
                side[across] = [domain[across][end]; 2];
                formulas.push((value.features(), side));
            }
        }
        for (features, [across, up]) in formulas {
            let Some(mut features) = features else { continue };
            let partition = features.partition(&[across, up, times], TIME, GOAL)?;
            if partition.unsearched.is_some() {
                // A `dt` says that steps of that length follow it.
                problem.dt.ok_or_else(too_fast)?;
                continue;
            }
            schedule.jumps.extend(&partition.jumps);
            let mut ends = [partition.jumps, partition.cuts, times.into()].concat();
            ends.sort_by(f64::total_cmp);
            schedule.pieces.extend((ends.len() > 2).then_some(ends));
        }
        schedule.jumps.sort_by(f64::total_cmp);
        schedule.jumps.dedup_by(|later, earlier| *later - *earlier <= 16.0 * f64::EPSILON * *later);
        Ok(schedule)
    }

    pub fn pieces(&self) -> impl Iterator<Item = [f64; 2]> {
        self.pieces.iter().flat_map(|ends| ends.windows(2).map(|pair| [pair[0], pair[1]]))
    }

    /// The last jump that is not after this time, and the next.
    pub fn jumps_around(&self, time: f64) -> [f64; 2] {
        let next = self.jumps.partition_point(|&jump| jump <= time);
        let last = next.checked_sub(1).map_or(f64::NEG_INFINITY, |last| self.jumps[last]);
        [last, self.jumps.get(next).copied().unwrap_or(f64::INFINITY)]
    }

    /// How often steps of `dt` must be cut short.
    pub fn interruptions(&self, dt: f64) -> usize {
        self.jumps.len() + self.pieces().filter(|&[start, end]| is_brief(end - start, dt)).count()
    }

    /// The longest step from a time that takes so many `steps` across each piece that is brief beside `dt`.
    pub fn longest_step(&self, time: f64, steps: f64, dt: f64) -> f64 {
        let mut longest = f64::INFINITY;
        for ends in &self.pieces {
            for pair in ends[ends.partition_point(|&end| end <= time).saturating_sub(1)..].windows(2) {
                let (distance, length) = ((pair[0] - time).max(0.0), pair[1] - pair[0]);
                if distance >= longest.min(dt) {
                    break;
                }
                if is_brief(length, dt) {
                    longest = longest.min(distance + length / steps);
                }
            }
        }
        longest.max(16.0 * f64::EPSILON * time)
    }
}

fn is_brief(length: f64, dt: f64) -> bool {
    length < 4.0 * dt
}
