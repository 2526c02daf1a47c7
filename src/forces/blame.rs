//! Finds the force that has given a value that is not finite.

use super::{Forces, Torques};
use crate::error::Result;
use crate::model::{Culprit, Loads, Model, Stage};
use crate::source::Location;

/// The call that added a force, and where.
pub(crate) type Suspect = (&'static str, Option<Location>);

impl Forces {
    /// The first that leaves a free body with a load that is not finite.
    pub fn blame_load(&mut self, stage: &Stage) -> Result<Option<Suspect>> {
        let (len, mut added) = (self.masses.len(), Ok(()));
        let culprit = stage.cx.find_culprit(|cx| {
            let stage = Stage::new(cx, stage.time, stage.motion);
            added = self.add_with_supports(&stage, &mut Loads::new(&mut vec![0.0; 3 * len], len));
        });
        added.map(|()| culprit.map(|it| (it.name, it.origin)))
    }

    /// The first whose energy is not finite.
    pub fn blame_energy(&mut self, stage: &Stage) -> Result<Option<Suspect>> {
        for index in 0..self.potentials {
            if !self.energy_of(index, stage)?.is_finite() {
                return Ok(Some((self.elements[index].name, self.elements[index].origin.clone())));
            }
        }
        Ok(None)
    }
}

/// Where the likeliest spring on this row was added.
pub(super) fn spring_on(model: &Model, row: usize) -> Option<Location> {
    let attached =
        model.springs.items().iter().filter(|spring| spring.bodies().any(|id| id == model.bodies.ids()[row]));
    attached.max_by_key(|spring| spring.law.is_some())?.origin.clone()
}

/// Checks the sums just after a force was added to them.
#[cold]
pub(super) fn note_culprit(
    stage: &Stage,
    inverse_masses: &[f64],
    (loads, torques): (&Loads, &Torques),
    name: &'static str,
    origin: impl FnOnce(usize) -> Option<Location>,
) {
    /// Beyond any physical size or speed in SI units.
    const ABSURD: f64 = 1e30;
    let is_finite =
        |row: usize| loads.get(row).iter().all(|x| x.is_finite()) && torques.power(stage, row).is_finite();
    if let Some(first) = stage.cx.culprit.filter(|first| first.get().is_none())
        && let Some(row) = (0..inverse_masses.len()).find(|&row| inverse_masses[row] > 0.0 && !is_finite(row))
    {
        let is_overflow = !(0..6).flat_map(|k| stage.motion.column(k)).all(|x| x.abs() < ABSURD);
        _ = first.set(Culprit { row, name, origin: origin(row), is_overflow });
    }
}
