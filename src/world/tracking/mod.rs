//! A world's part in a derivative: its tracked numbers, and the record of its steps.
//!
//! All of this does nothing unless a tape is recording. What fails here ends the derivative, and never the run.

mod components;
mod edits;
mod recording;

use std::sync::Arc;

use super::World;
use crate::error::Result;
use crate::kernel::tracking;
use crate::model::{BodyId, Function, Thing, Tracked, Tracks};
use crate::sensitivity::{Expressions, Mechanics, Regime, State, read_state};
pub use components::Component;
pub(crate) use edits::within;
pub(super) use recording::note_failure;
use recording::{Arrival, Recording};

#[derive(Default)]
pub(super) struct Recorder {
    epoch: u64,
    expressions: Expressions,
    /// From the first step after a hook to the next hook. The world's tracks are out of date meanwhile.
    recording: Option<Recording>,
    /// It has been found to have nothing tracked, since the last hook.
    is_passive: bool,
    arrival: Option<Arrival>,
    /// The last step has taken some time, and nothing has jumped since.
    has_moved: bool,
    hits: Vec<((BodyId, Thing), Tracked)>,
    /// For readings, with the version of the world that they belong to.
    present: Option<(u64, Arc<Mechanics>, State)>,
}

impl World {
    /// Those on the tape that is recording.
    pub(crate) fn tracks(&self) -> Option<&Tracks> {
        Some(&*self.content.tracks).filter(|it| it.epoch == tracking::epoch() && it.epoch != 0)
    }

    /// What is tracked of a property of a part, or of the world.
    pub(crate) fn tracked(&self, owner: Option<Thing>, name: &str) -> &Tracked {
        self.tracks().map_or(&Tracked::Nothing, |it| it.owned_by(owner).entry(name))
    }

    pub(crate) fn edit_tracks(&mut self) -> &mut Tracks {
        if self.tracks().is_none() {
            (self.content.tracks, self.content.tracked_start) = Default::default();
        }
        self.recorder().present = None;
        let tracks = Arc::make_mut(&mut self.content.tracks);
        tracks.epoch = tracking::epoch();
        tracks
    }

    fn recorder(&mut self) -> &mut Recorder {
        let epoch = tracking::epoch();
        self.run.recorder.take_if(|it| it.epoch != epoch);
        self.run.recorder.get_or_insert_with(|| Box::new(Recorder { epoch, ..Recorder::default() }))
    }

    fn functions(&self) -> impl Iterator<Item = &Arc<dyn Function>> {
        let model = self.model();
        (model.springs.items().iter().flat_map(|it| it.functions()))
            .chain(model.forces.items().iter().flat_map(|it| it.effect.functions()).flatten())
            .chain(model.variables.items().iter().map(|it| &it.function))
            .chain(model.joints.items().iter().flat_map(|it| it.functions_and_curve()))
            .chain(self.hooks().filter_map(|it| it.1.condition.as_ref()))
    }

    /// Whether it holds a tracked number, or one of its closures does.
    pub(crate) fn is_tracked(&self) -> bool {
        tracking::is_live()
            && (self.tracks().is_some_and(|it| !it.is_empty()) || self.functions().any(|it| it.is_tracked()))
    }

    /// Its equations and its state now, on tracked numbers.
    fn tracked_present(&mut self) -> Result<(Arc<Mechanics>, State)> {
        let version = self.version;
        if let Some((_, mechanics, state)) = self.recorder().present.as_ref().filter(|it| it.0 == version) {
            return Ok((mechanics.clone(), state.clone()));
        }
        self.apply_removals();
        let mut expressions = std::mem::take(&mut self.recorder().expressions);
        let (none, motion) = (Tracks::default(), self.content.motion.columns());
        let tracks = self.tracks().unwrap_or(&none);
        let mechanics = self.with_workspace(|it, cx| {
            Mechanics::new(cx, tracks, &mut expressions, (&it.forces.inverse_masses, it.constraints.ropes()))
        });
        let (state, has_closures) =
            (read_state(self.model(), tracks, self.time(), motion), self.functions().next().is_some());
        let (version, recorder) = (self.version, self.recorder());
        recorder.expressions = expressions;
        let mechanics = Arc::new(mechanics?);
        // Nothing tells when a captured variable changes.
        recorder.present = (!has_closures).then(|| (version, mechanics.clone(), state.clone()));
        Ok((mechanics, state))
    }

    /// That of the present state.
    fn present_regime(&self, mechanics: &Arc<Mechanics>) -> Result<Regime> {
        let mut motion = self.content.motion.clone();
        motion.compact();
        let active = self.with_fresh_solver(|mut solver| {
            if !solver.constraints.may_switch {
                return Ok(solver.constraints.bilateral());
            }
            let mut system = solver.assemble(self.time(), &motion.y, 0.0, true)?;
            solver.find_active_set(self.time(), &motion.y, &mut system, 0.0).map(|it| it.0)
        })?;
        Regime::new(mechanics.clone(), &active)
    }

    /// Changes the tracked state, if there is one.
    fn change_tracked_state(
        &mut self,
        change: impl FnOnce(&Self, &Arc<Mechanics>, &mut State) -> Result<()>,
    ) {
        let outcome = self.tracked_present().and_then(|(mechanics, mut state)| {
            change(self, &mechanics, &mut state)?;
            mechanics.write_state(&state, self.edit_tracks());
            self.content.tracked_start = None;
            Ok(())
        });
        outcome.unwrap_or_else(tracking::lose);
    }
}
