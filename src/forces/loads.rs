//! Sums the forces into loads and accelerations, with their energy and power.

use std::ops::Range;

use super::blame::{note_culprit, spring_on};
use super::stencil::Task;
use super::{Animation, Element, Evaluation, Forces, VaryingMass};
use crate::error::Result;
use crate::model::{Context, Loads, Settings, Stage};
use crate::platform::simd::for_parts;

impl Forces {
    /// Writes the rates of all that follows the positions, under the forces alone.
    pub fn rates(&mut self, stage: &Stage, out: &mut [f64]) -> Result<()> {
        self.rates_under(stage, out, |forces, loads| {
            forces.add_to(stage, loads, stage.cx.settings.track_work)
        })
    }

    /// The same, without the work, and without the forces that know their derivatives by turns.
    pub fn rates_for_differences(&mut self, stage: &Stage, out: &mut [f64]) -> Result<()> {
        self.rates_under(stage, out, |forces, loads| {
            forces.add_springs(stage, loads, false)?;
            forces.add_elements(forces.turning..forces.elements.len(), stage, loads, false)?;
            forces.pull_through_sums(stage, loads, false).map(|_| 0.0)
        })
    }

    #[inline(always)]
    fn rates_under(
        &mut self,
        stage: &Stage,
        out: &mut [f64],
        add: impl FnOnce(&mut Self, &mut Loads) -> Result<f64>,
    ) -> Result<()> {
        let (cx, bodies) = (&stage.cx, stage.cx.body_count());
        for_parts(
            out,
            #[inline(always)]
            |_, part| part.fill(0.0),
        );
        let power = add(self, &mut Loads::new(out, bodies))?;
        self.divide_by_mass(&mut out[..3 * bodies], cx.settings);
        out[out.len() - 1] = power;
        let slots = &mut out[3 * bodies..];
        if cx.spins + cx.coordinates > 0 {
            self.add_spin_rates(stage, &mut slots[cx.variables.len()..]);
            cx.coordinates_in(stage.motion).for_each(|(slot, [_, speed])| slots[slot] = speed);
        }
        self.add_rates(stage, slots)
    }

    /// Adds every force but uniform gravity. Returns d(energy)/dt if `wants_power`, and else 0.
    ///
    /// That is the power of the forces without a potential on the free bodies, less the power of
    /// those with one on the animated bodies, plus what dampers, anchors and time itself put in.
    pub fn add_to(&mut self, stage: &Stage, loads: &mut Loads, wants_power: bool) -> Result<f64> {
        let (mut power, all) = (self.add_springs(stage, loads, wants_power)?, self.elements.len());
        if !wants_power {
            self.add_elements(0..all, stage, loads, false)?;
            return if self.reads_sums() {
                self.pull_through_sums(stage, loads, false).map(|_| 0.0)
            } else {
                Ok(0.0)
            };
        }
        let potentials = self.potentials;
        self.add_elements(0..potentials, stage, loads, true)?;
        power += self.explicit_power_of_sums(stage)?;
        self.pull_through_sums(stage, loads, false)?;
        let (elements, mut at, _) = self.split(stage);
        for element in &mut elements[..potentials] {
            power += element.force.explicit_power(&mut at)?;
        }
        for &Animation { row, .. } in &self.animations {
            power -= self.torques.power(stage, row);
            power -=
                (loads.get(row) + self.masses[row] * stage.cx.settings.gravity).dot(&stage.motion.vel(row));
        }
        power += self.power_of_masses(stage)?;
        let before = self.power_on_free(stage, loads);
        self.add_elements(potentials..all, stage, loads, true)?;
        Ok(power + (self.power_on_free(stage, loads) - before))
    }

    /// Adds the same forces, and leaves out none on the bodies that are fixed or animated.
    pub fn add_with_supports(&mut self, stage: &Stage, loads: &mut Loads) -> Result<()> {
        self.add_springs(stage, loads, false)?;
        self.add_elements(0..self.elements.len(), stage, loads, true)?;
        self.pull_through_sums(stage, loads, false).map(drop)
    }

    /// Σ r · f over the forces between bodies, with r from centre to centre.
    pub fn virial(&mut self, stage: &Stage) -> Result<f64> {
        let mut unused = vec![0.0; 3 * self.masses.len()];
        let loads = &mut Loads::new(&mut unused, self.masses.len());
        self.add_springs(stage, loads, false)?;
        let mut virial = self.springs.virial(stage, &mut self.stencils)?;
        let (elements, at, torques) = self.split(stage);
        let mut at = Evaluation { wants_supports: true, ..at };
        for Element { force, origin, .. } in elements {
            virial += force.virial(&mut at, loads, torques).map_err(|error| error.at(origin.clone()))?;
        }
        Ok(virial + self.pull_through_sums(stage, loads, true)?)
    }

    /// Starts the sum.
    fn add_springs(&mut self, stage: &Stage, loads: &mut Loads, wants_power: bool) -> Result<f64> {
        self.follow_masses(stage.motion);
        self.torques.clear(stage);
        if self.reads_sums() {
            self.scratch.adjoints = Default::default();
            self.provide_read_sums(stage)?;
        }
        let power =
            self.springs.add_to(stage, &mut self.stencils, (loads, &mut self.torques), wants_power)?;
        if stage.cx.culprit.is_some() {
            note_culprit(stage, &self.inverse_masses, (loads, &self.torques), "spring", |row| {
                spring_on(&stage.cx, row)
            });
        }
        Ok(power)
    }

    #[inline]
    fn add_elements(
        &mut self,
        range: Range<usize>,
        stage: &Stage,
        loads: &mut Loads,
        wants_supports: bool,
    ) -> Result<()> {
        let (elements, at, torques) = self.split(stage);
        let mut at = Evaluation { wants_supports, ..at };
        for Element { force, name, origin } in &mut elements[range] {
            force.add_to(&mut at, loads, torques).map_err(|error| error.at(origin.clone()))?;
            if stage.cx.culprit.is_some() {
                note_culprit(stage, at.inverse_masses, (loads, torques), name, |_| origin.clone());
            }
        }
        Ok(())
    }

    /// Mass that comes or goes takes its energy along.
    fn power_of_masses(&mut self, stage: &Stage) -> Result<f64> {
        let mut power = 0.0;
        for index in 0..self.varying_masses.len() {
            let VaryingMass { row, stencil, .. } = self.varying_masses[index];
            let speed = if self.inverse_masses[row] > 0.0 { stage.motion.vel(row).norm() } else { 0.0 };
            let own = speed * speed / 2.0 - stage.cx.settings.gravity.dot(&stage.motion.pos(row));
            let (elements, at, _) = self.split(stage);
            let energy = elements.iter().fold(own, |sum, it| sum + it.force.energy_per_mass(&at, row));
            power += energy * self.stencils[stencil].lone_result(Task::Rate, stage)?;
        }
        Ok(power)
    }

    /// Writes each variable's rate to its slot.
    pub fn add_rates(&mut self, stage: &Stage, out: &mut [f64]) -> Result<()> {
        if !self.rates.is_empty() {
            self.provide_read_sums(stage)?;
        }
        // While time is frozen, so are the variables.
        self.rates.iter().filter(|_| !stage.cx.is_frozen()).try_for_each(|&(slot, stencil)| {
            self.stencils[stencil].number(stage).map(|rate| out[slot] = rate)
        })
    }

    fn power_on_free(&self, stage: &Stage, loads: &Loads) -> f64 {
        let free = (0..self.masses.len()).filter(|&row| self.inverse_masses[row] > 0.0);
        free.map(|row| loads.get(row).dot(&stage.motion.vel(row)) + self.torques.power(stage, row)).sum()
    }

    /// Turns the three columns of forces into accelerations.
    pub fn divide_by_mass(&self, columns: &mut [f64], settings: &Settings) {
        let (inverses, gravity, len) = (&self.inverse_masses, settings.gravity, self.masses.len());
        crate::platform::simd::for_parts(
            columns,
            #[inline(always)]
            |start, part| {
                for axis in 0..3 {
                    let [from, to] =
                        [axis * len, axis * len + len].map(|at| at.clamp(start, start + part.len()));
                    let inverses = inverses.get(from.wrapping_sub(axis * len)..).unwrap_or_default();
                    for (load, inverse) in part[from - start..to - start].iter_mut().zip(inverses) {
                        *load = *load * inverse + gravity[axis];
                    }
                }
            },
        );
        let loads = &mut Loads::new(columns, len);
        if settings.planar {
            loads.0[2].fill(0.0);
        }
        self.hold(loads);
    }

    /// Clears the rows of the bodies that forces don't move, and the axes that are locked.
    pub fn hold(&self, rates: &mut Loads) {
        rates.0.iter_mut().for_each(|column| self.held_rows.iter().for_each(|&row| column[row] = 0.0));
        for &(row, locked) in &self.locked_rows {
            (0..3).filter(|&axis| locked[axis]).for_each(|axis| rates.0[axis][row] = 0.0);
        }
    }

    pub fn potential_energy(&mut self, stage: &Stage) -> Result<f64> {
        let gravity = stage.cx.settings.gravity;
        let height = stage.cx.masses(stage.motion).fold(0.0, |sum, (m, x, _)| sum - m * gravity.dot(&x));
        self.follow_masses(stage.motion);
        let springs =
            self.springs.energy(stage, &mut self.stencils)? + stage.cx.joint_spring_energy(stage.motion)[0];
        Ok(height
            + (0..self.potentials)
                .try_fold(springs, |sum, index| self.energy_of(index, stage).map(|it| sum + it))?)
    }

    pub fn energy(&mut self, stage: &Stage) -> Result<f64> {
        Ok(stage.cx.kinetic_energy_in(stage.motion) + self.potential_energy(stage)?)
    }

    pub fn energy_of(&mut self, index: usize, stage: &Stage) -> Result<f64> {
        self.provide_read_sums(stage)?;
        let (elements, mut at, _) = self.split(stage);
        elements[index].force.energy(&mut at).map_err(|error| error.at(elements[index].origin.clone()))
    }

    /// The energy of a compact state, if the work is tracked.
    pub fn tracked_energy(&mut self, cx: &Context, t: f64, y: &[f64]) -> Result<Option<f64>> {
        cx.settings.track_work.then(|| self.at_stage(cx, t, y, Self::energy)).transpose()
    }

    /// Adds to the work in `y` what has changed its energy from the tracked one `before`.
    pub fn count_work(&mut self, cx: &Context, t: f64, y: &mut [f64], before: Option<f64>) -> Result<()> {
        if let Some((before, now)) = before.zip(self.tracked_energy(cx, t, y)?) {
            y[y.len() - 1] += now - before;
        }
        Ok(())
    }
}
