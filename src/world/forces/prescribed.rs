//! The parts of a state that are set, and not integrated: animations, masses and limits on stretch.

use super::{Forces, VaryingMass};
use crate::error::{Error, Result};

use crate::world::motion::{Columns, set_row};
use crate::world::{Stage, World};

impl Forces {
    pub fn prescribes(&self) -> bool {
        !self.animations.is_empty() || !self.varying_masses.is_empty()
    }

    /// Works on the compact state `y`.
    pub fn prescribe(&mut self, world: &World, time: f64, y: &mut [f64]) -> Result<()> {
        self.place_animated(world, time, y)?;
        let Self { varying_masses, evaluators, masses, .. } = self;
        let evaluate = |slot, stage: &Stage| {
            let place = varying_masses.partition_point(|mass| mass.slot < slot);
            evaluators[varying_masses[place].evaluator].number(stage)
        };
        // A path may follow a mass.
        if !varying_masses.is_empty() && world.weigh(time, y, masses.len(), evaluate)? {
            self.place_animated(world, time, y)?;
        }
        Ok(())
    }

    /// Takes the masses that vary from a state.
    pub(super) fn follow_masses(&mut self, motion: Columns) {
        for &VaryingMass { row, slot, .. } in &self.varying_masses {
            self.masses[row] = motion.variable(slot);
            if self.inverse_masses[row] != 0.0 {
                self.inverse_masses[row] = (1.0 / self.masses[row]).max(f64::MIN_POSITIVE);
            }
        }
    }

    pub fn limits_stretch(&self) -> bool {
        self.springs.has_limits()
    }

    /// Says whether any spring was at its limit.
    pub fn limit_stretch(&mut self, world: &World, time: f64, y: &mut [f64]) -> Result<bool> {
        if !self.limits_stretch() {
            return Ok(false);
        }
        self.follow_masses(Columns::compact(y, self.masses.len()));
        let excess = self.springs.limit(world, time, y, &mut self.evaluators, &self.inverse_masses)?;
        if excess.is_some_and(|excess| excess > 1e-3) {
            let warning = Error::invalid("some springs could not be held to their `max_stretch`");
            world.host.warn(warning.with_help("see that their held ends are not too far apart; or lower dt"));
        }
        Ok(excess.is_some())
    }

    /// Puts animated bodies on their paths, in the compact state `y`. A path may follow another
    /// animated body, so the rounds go on until nothing moves.
    fn place_animated(&mut self, world: &World, time: f64, y: &mut [f64]) -> Result<()> {
        let may_follow =
            self.animations.iter().any(|&(_, path)| self.evaluators[path].may_read_other_bodies());
        let mut last_moved = 0;
        for _ in 0..=self.animations.len() {
            let mut is_settled = true;
            for &(row, evaluator) in &self.animations {
                let before = Columns::compact(y, self.masses.len());
                let (pos, vel) = self.evaluators[evaluator].path_motion(&Stage::new(world, time, before))?;
                if may_follow
                    && (pos, vel) != (before.pos(row), before.vel(row))
                    && pos.sum().is_finite()
                    && vel.sum().is_finite()
                {
                    (is_settled, last_moved) = (false, row);
                }
                set_row(y, self.masses.len(), row, pos, vel);
            }
            if is_settled {
                return Ok(());
            }
        }
        let error = Error::invalid(format!(
            "the path of {} depends on where that body is",
            world.describe_row(last_moved)
        ));
        Err(error.with_help("keep the starting point in a variable: `let start = p.pos;`"))
    }
}
