//! The colours that a crowd of particles may take: by speed, or by a sum over neighbours.

use serde::Serialize;

use super::palette::{self, Rgb};
use super::pose::Moment;
use super::tracks::{Animation, Instance};

/// From so many particles on, those without a colour start out coloured by their speed.
const MIN_PARTICLES_FOR_SPEED: usize = 500;

/// A number of each particle, and the values at the two ends of its scale of colours.
#[derive(Clone, Serialize)]
pub(crate) struct Coloring {
    pub name: String,
    pub range: [f64; 2],
}

impl Animation {
    /// A trajectory's number for a coloring, so many frames after its first.
    fn value(&self, trajectory: usize, coloring: usize, at: usize) -> f64 {
        let own = &self.trajectories[trajectory];
        match coloring.checked_sub(1) {
            None => own.velocities.get(at).map_or(f64::NAN, |it| it.norm()),
            Some(sum) => {
                own.sums.get(at * (self.colorings.len() - 1) + sum).map_or(f64::NAN, |&it| it.into())
            }
        }
    }

    /// That as a share of the scale; 0 where there is none.
    pub fn shade(&self, trajectory: usize, coloring: usize, at: usize) -> f64 {
        let [low, high] = self.colorings[coloring].range;
        Some(((self.value(trajectory, coloring, at) - low) / (high - low)).clamp(0.0, 1.0))
            .filter(|it| !it.is_nan())
            .unwrap_or(0.0)
    }

    /// Each scale leaves out the extreme hundredths.
    pub(super) fn scale_colorings(&mut self, has_own_colors: bool) {
        const MAX_SAMPLES: usize = 50_000;
        let tinted = self.instances.iter().filter(|span| span.item.tinted);
        let tinted: Vec<usize> = tinted.filter_map(|span| span.item.attachment.0).collect();
        for coloring in 0..self.colorings.len() {
            let all = tinted
                .iter()
                .flat_map(|&it| (0..self.trajectories[it].positions.len()).map(move |at| (it, at)));
            let some = all.step_by((tinted.len() * self.times.len() / MAX_SAMPLES) | 1);
            let mut values: Vec<f64> =
                some.map(|(it, at)| self.value(it, coloring, at)).filter(|it| it.is_finite()).collect();
            values.sort_by(f64::total_cmp);
            let quantile = |percent: usize| values.get(values.len() * percent / 100).copied().unwrap_or(0.0);
            self.colorings[coloring].range = [if coloring == 0 { 0.0 } else { quantile(1) }, quantile(99)];
        }
        self.colorings.truncate(if tinted.is_empty() { 0 } else { usize::MAX });
        self.coloring = (tinted.len() >= MIN_PARTICLES_FOR_SPEED && !has_own_colors).then_some(0);
    }

    pub(super) fn color_of(&self, instance: &Instance, moment: Moment) -> Rgb {
        match (instance.attachment.0, self.coloring) {
            (Some(own), Some(coloring)) if instance.tinted => palette::of_shade(self.shade(
                own,
                coloring,
                moment.frame.saturating_sub(self.trajectories[own].first),
            )),
            _ => instance.color,
        }
    }
}
