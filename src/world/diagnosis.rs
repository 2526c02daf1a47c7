//! Finds out why a reading is not finite.

use super::World;
use crate::error::{Error, Result};
use crate::forces::Suspect;
use crate::numerics::is_finite;
use crate::stepping::NOT_FINITE;
use crate::text;

impl World {
    /// Refuses a reading that is not finite although the state is. `blame` finds the force at fault.
    pub(super) fn require_finite(
        &self,
        is_right: bool,
        reading: &str,
        blame: impl FnOnce() -> Result<Option<Suspect>>,
    ) -> Result<()> {
        if is_right || !is_finite(&self.content.motion.y) {
            return Ok(());
        }
        let (suspect, time) = (blame()?, text::short(self.time()));
        let help = match self.coincident_rows() {
            Some(rows) => {
                let [a, b] = rows.map(|row| self.model().describe_row(row));
                let place = text::point(self.content.motion.columns().pos(rows[0]));
                let is_gravitation = suspect.as_ref().is_some_and(|it| it.0 == "gravitation");
                let other_cure = if is_gravitation { ", or give `gravitation` a `softening`" } else { "" };
                format!("{a} and {b} are both at {place}: move them apart{other_cure}")
            }
            None => NOT_FINITE.into(),
        };
        let error = Error::diverged(format!("{reading} is not finite at t = {time}")).with_help(help);
        Err(suspect.into_iter().fold(error, |error, (name, origin)| {
            error.at(origin).with_label(format!("this `{name}` gave a value that is not finite"))
        }))
    }

    pub(super) fn blame_load(&self) -> Result<Option<Suspect>> {
        self.with_fresh_workspace(|workspace, stage| workspace.forces.blame_load(stage))
    }

    /// The first two bodies that are at one place.
    fn coincident_rows(&self) -> Option<[usize; 2]> {
        let (motion, mut seen) = (self.content.motion.columns(), rustc_hash::FxHashMap::default());
        let place = |row: usize| <[f64; 3]>::from(motion.pos(row)).map(|x| (x + 0.0).to_bits());
        (0..self.body_count()).find_map(|row| Some([seen.insert(place(row), row)?, row]))
    }
}
