//! Bounces within a sub-step, at their own times.

use super::SubstepContacts;
use super::block::{Block, Stage, Strike};
use crate::constraints::{displace, read_rate};
use crate::model::Context;

/// When a bounce comes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Timing {
    Exact,
    /// For a step that is yet to be taken, since a shift would put its start within what is struck.
    AtStart,
}

/// Moves each body of a state by its part of `shifts`, which are laid out as velocities are.
pub(super) fn shift_all(cx: &Context, shifts: &[f64], y: &mut [f64]) {
    for body in (0..cx.body_count()).take_while(|_| !shifts.is_empty()) {
        let shift = read_rate(cx, body, shifts);
        if shift.iter().any(|&part| part != 0.0) {
            displace(cx, body, &shift, y);
        }
    }
}

impl SubstepContacts {
    /// Newton's law of restitution, at the time τ and the speed at which a steady acceleration closes the gap.
    /// An impulse P then moves its body by (h − τ) P / m, so a bounce keeps its energy. False if there is none.
    pub(super) fn bounce(
        &mut self,
        cx: &Context,
        (h, timing): (f64, Timing),
        before: &mut [f64],
        y: &mut [f64],
    ) -> bool {
        let (n, mut is_any_struck, mut lost) = (3 * cx.body_count(), false, 0.0);
        for block in self.blocks() {
            (block.strike, block.least_rate) = (Strike::default(), None);
            block.impulses[Stage::Bounce as usize] = Default::default();
            if block.restitution == 0.0 {
                continue;
            }
            let (gap, first, mean) = (block.gap.max(0.0), block.rate(before), block.rate(&y[n..]));
            let acceleration = 2.0 * (mean - first) / h;
            let speed = (first * first - 2.0 * acceleration * gap).max(0.0).sqrt();
            if gap + h * mean >= 0.0 {
                continue;
            }
            if first < speed && block.restitution * speed > h * acceleration.abs() {
                let share =
                    if timing == Timing::Exact { (2.0 * gap / (speed - first) / h).min(1.0) } else { 0.0 };
                block.strike = Strike { speed, share, kick: mean - first };
                (block.least_rate, is_any_struck) = (Some(mean + (1.0 + block.restitution) * speed), true);
            } else {
                // It would be over within the sub-step. That counts as far as it would keep more than it loses.
                let kept = (2.0 * block.restitution.powi(2) - 1.0).max(0.0);
                lost += kept * speed * speed / (2.0 * block.normal_mobility());
            }
        }
        self.lost = lost;
        if !is_any_struck {
            return false;
        }
        let kick: Vec<f64> = y[n..].iter().zip(&*before).map(|(after, before)| after - before).collect();
        self.pose(Stage::Bounce, false, |block| block.least_rate, &mut y[n..]);
        self.solve(Stage::Bounce, h, 0, &mut y[n..]);
        let (mut shifts, mut work) = (vec![0.0; before.len()], 0.0);
        for block in self.blocks().filter(|block| block.least_rate.is_some()) {
            let (impulses, time) = (block.impulses[Stage::Bounce as usize], h * block.strike.share);
            block.apply(&impulses.map(|impulse| -time * impulse), &mut shifts);
            let powers = [&*before, &y[n..], &kick].map(|velocities| block.power(Stage::Bounce, velocities));
            work += (powers[0] + powers[1]) / 2.0 + (2.0 * time / h - 0.5) * powers[2];
        }
        before.iter_mut().zip(&y[n..]).zip(kick).for_each(|((before, after), kick)| *before = after - kick);
        self.blocks().for_each(|block| block.gap += block.rate(&shifts) - block.drift);
        shift_all(cx, &shifts, y);
        self.shifts = shifts;
        if cx.settings.track_work {
            y[y.len() - 1] += work;
            before[before.len() - 1] += work;
        }
        true
    }

    /// A bounce takes the acceleration to be steady. Where the second kick changes the rate by δ more than the
    /// first, it adds the energy P δ τ / h, which this takes back.
    pub(super) fn correct_bounces(&mut self, before: &[f64], velocities: &mut [f64]) {
        let bounced = |block: &&mut Block| block.impulses[Stage::Bounce as usize][0] > 0.0;
        let excess = |block: &mut Block| {
            let change = block.rate(velocities) - block.rate(before) - block.strike.kick;
            block.restitution * block.impulses[Stage::Bounce as usize][0] * change * block.strike.share
        };
        let excesses: Vec<f64> = self.blocks().filter(bounced).map(excess).collect();
        for (block, excess) in self.blocks().filter(bounced).zip(excesses) {
            let (rate, mobility) = (block.rate(velocities), block.normal_mobility());
            let corrected = (rate * rate - 2.0 * mobility * excess).max(0.0).sqrt().copysign(rate);
            block.apply(&[(corrected - rate) / mobility, 0.0, 0.0, 0.0, 0.0], velocities);
        }
    }
}
