//! Finds the force that has given a value that is not finite.

use super::Forces;
use crate::error::Result;
use crate::source::Location;
use crate::world::Stage;
use crate::world::diagnosis::Culprit;
use crate::world::motion::Loads;

/// The call that added a force, and where.
pub(in crate::world) type Suspect = (&'static str, Option<Location>);

impl Forces {
    /// The first that leaves a free body with a load that is not finite.
    pub fn blame_load(&mut self, stage: &Stage) -> Result<Option<Suspect>> {
        let len = self.masses.len();
        let outer = self.inquest.replace(None);
        let added = self.add_with_supports(stage, &mut Loads::new(&mut vec![0.0; 3 * len], len));
        let culprit = std::mem::replace(&mut self.inquest, outer).flatten();
        added.map(|()| culprit.map(|it| (it.name, it.origin)))
    }

    /// The first whose energy is not finite.
    pub fn blame_energy(&mut self, stage: &Stage) -> Result<Option<Suspect>> {
        for index in 0..self.conservative.len() {
            if !self.energy_of(index, stage)?.is_finite() {
                return Ok(Some((self.conservative[index].name, self.conservative[index].origin.clone())));
            }
        }
        Ok(None)
    }

    pub(super) fn examine_springs(&mut self, stage: &Stage, loads: &Loads) {
        if let Some(None) = self.inquest {
            let model = stage.world.model();
            self.examine(stage, loads, "spring", |row| {
                let attached = model
                    .springs
                    .items()
                    .iter()
                    .filter(|link| link.bodies().any(|id| id == model.bodies.ids()[row]));
                attached.max_by_key(|link| link.law.is_some())?.origin.clone()
            });
        }
    }

    pub(super) fn examine(
        &mut self,
        stage: &Stage,
        loads: &Loads,
        name: &'static str,
        origin: impl FnOnce(usize) -> Option<Location>,
    ) {
        /// Beyond any physical size or speed in SI units.
        const ABSURD: f64 = 1e30;
        let is_bad = |&row: &usize| {
            let is_finite =
                loads.get(row).iter().all(|x| x.is_finite()) && self.power_of_torque(stage, row).is_finite();
            self.inverse_masses[row] > 0.0 && !is_finite
        };
        if let Some(row) = (0..self.masses.len()).find(is_bad) {
            let is_overflow = !(0..6).flat_map(|k| stage.motion.column(k)).all(|x| x.abs() < ABSURD);
            self.inquest = Some(Some(Culprit { row, name, origin: origin(row), is_overflow }));
        }
    }
}
