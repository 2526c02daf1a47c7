//! Projected Gauss-Seidel over all the blocks. A sweep passes over those whose bodies nothing has pushed since.

use super::SubstepContacts;
use super::block::{Block, Stage};
use super::point::Velocities;

impl SubstepContacts {
    /// Says which blocks take part in a solve. With `applies_guess`, their impulses are not yet in the velocities.
    pub(super) fn pose(
        &mut self,
        stage: Stage,
        applies_guess: bool,
        least_rate: impl Fn(&Block) -> Option<f64>,
        velocities: &mut [f64],
    ) {
        for block in self.blocks() {
            (block.least_rate, block.visit) = (least_rate(block), 0);
            let guess = block.impulses[stage as usize];
            if block.least_rate.is_none() || guess[0] <= 0.0 {
                block.impulses[stage as usize] = Default::default();
            } else if applies_guess {
                block.apply(&guess, velocities);
            }
        }
    }

    /// Gives the point blocks their least rates, from their gaps: to `all`, or to those that are new.
    pub(super) fn pose_points(&mut self, all: bool, positions: &[f64], least_rate: impl Fn(f64) -> f64) {
        let len = positions.len() / 3;
        for list in self.point_lists() {
            for block in list.iter_mut().filter(|it| it.mass > 0.0 && (all || it.visit == 0)) {
                (block.least_rate, block.visit) = (least_rate(block.gap(positions, len)), 0);
            }
        }
    }

    /// Scales their impulses, and leaves the velocities.
    pub(super) fn scale_points(&mut self, factor: f64) {
        self.given.iter_mut().for_each(|it| *it *= factor);
        self.point_lists().into_iter().flatten().for_each(|block| block.impulse *= factor);
    }

    /// For a move of `h`. Those of faces take part in the first so many sweeps, and with 0 no point block does. Says whether anything may push.
    pub(super) fn solve(&mut self, stage: Stage, h: f64, point_sweeps: usize, all: &mut [f64]) -> bool {
        const MAX_SWEEPS: usize = 50;
        let (mut pushes, mut given) = (std::mem::take(&mut self.pushes), std::mem::take(&mut self.given));
        let velocities = &mut Velocities { all, given: &mut given, len: pushes.len() };
        let (mut clock, mut is_pushed) = (self.clock + 1, point_sweeps > 0 && self.has_points());
        for sweep in 0..MAX_SWEEPS {
            let at_start = clock;
            for list in self.point_lists().into_iter().take(if sweep < point_sweeps {
                3
            } else {
                point_sweeps.min(1)
            }) {
                list.iter_mut().for_each(|block| block.sweep(h, (&mut clock, &mut pushes), velocities));
            }
            for block in self.blocks() {
                let Some(least_rate) = block.least_rate else { continue };
                if block.visit == 0 || block.free_bodies.iter().any(|&body| pushes[body] > block.visit) {
                    block.visit = clock;
                    if block.relax(stage, least_rate, h, velocities.all) {
                        clock += 1;
                        block.free_bodies.iter().for_each(|&body| pushes[body] = clock);
                        block.visit += usize::from(block.is_diagonal);
                    }
                    is_pushed |= block.impulses[stage as usize][0] > 0.0;
                }
            }
            if clock == at_start {
                break;
            }
        }
        // Surfaces have a thickness to give, and so the floor has the last word.
        if point_sweeps > 0 && (!self.own.blocks.is_empty() || self.obstacles.is_touching()) {
            self.points.iter_mut().filter(|it| it.mass > 0.0).for_each(|block| _ = block.relax(velocities));
        }
        (self.pushes, self.given, self.clock) = (pushes, given, clock);
        is_pushed
    }
}
