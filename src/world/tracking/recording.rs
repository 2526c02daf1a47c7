//! Notes the steps of a run, and gives its events their moving times.

use std::sync::Arc;

use crate::constraints::{ConstraintSystem, ImpactRecord};
use crate::error::{Error, Result};
use crate::kernel::{Scalar, tracking};
use crate::model::{Function, HookId, Tracked, Tracks};
use crate::ode::{Limits, Method};
use crate::sensitivity::{
    Leg, Mechanics, Regime, Scheme, Segment, State, System, TimeStep, Transition, numbers, unsupported,
};
use crate::stepping::Scope;
use crate::text;
use crate::thresholds::MAX_COLLIDERS_WITH_DERIVATIVES;
use crate::world::World;
use crate::world::step::Stepper;

pub(super) struct Recording {
    mechanics: Arc<Mechanics>,
    /// That at the start of the segment, if there is one.
    state: State,
    segment: Option<Segment>,
    /// That of the rows which always hold.
    bilateral: Option<Arc<Regime>>,
    /// The state has not yet been put on its constraints.
    is_fresh: bool,
    /// The engine is partway through a step whose start is not tracked.
    lacks_start: bool,
    /// The energy less the work, which stays the same, if the work is tracked.
    balance: Option<Scalar>,
}

/// Among the world's tracks, it tells that the balance has not held closely enough to give the work its derivatives.
pub(super) const ROUGH_WORK: &str = "rough work";

/// How the last step has ended.
pub(super) struct Arrival {
    regime: Arc<Regime>,
    /// That of its dense output, if it is not the regime's.
    slope: Option<Vec<f64>>,
    is_cut: bool,
}

impl Recording {
    fn segment(&mut self) -> &mut Segment {
        self.segment.get_or_insert_with(|| Segment::new(self.state.clone()))
    }

    /// `work` is the engine's.
    fn write(&self, state: &State, work: f64, tracks: &mut Tracks) {
        self.mechanics.write_state(state, tracks);
        let Some(balance) = self.balance else { return };
        let energy = self.mechanics.energy(state);
        let found = energy - balance;
        if (found.value() - work).abs() > 1e-5 * work.abs() + 1e-7 * energy.value().abs()
            && found.is_tracked()
        {
            tracks.set(None, ROUGH_WORK, found.into());
        }
        tracks.set(None, "work", found.with_value(work).into());
    }

    /// Puts the steps so far on the tape.
    fn flush(&mut self) -> &mut State {
        self.segment.take().into_iter().for_each(|segment| self.state = segment.finish());
        &mut self.state
    }
}

impl Arrival {
    fn slope(&self, state: &State) -> Result<Vec<f64>> {
        self.slope.clone().map_or_else(|| state.slope(&*self.regime), Ok)
    }
}

fn work_in(y: &[f64]) -> f64 {
    y[y.len() - 1]
}

impl World {
    /// Lends the recording, which starts if need be. `is_needed` says that something is about to be tracked.
    fn record(&mut self, is_needed: bool, work: impl FnOnce(&mut Self, &mut Recording) -> Result<()>) {
        if !tracking::is_live() || !self.run.is_running || self.run.scope != Scope::Whole {
            return;
        }
        let now = (self.model().revision, self.content.closure_time);
        if self
            .recorder()
            .recording
            .as_ref()
            .is_some_and(|it| (it.mechanics.revision, it.mechanics.closure_time) != now)
        {
            self.end_recording();
        }
        let recording = match self.recorder().recording.take() {
            Some(recording) => Ok(recording),
            None if !is_needed && (self.recorder().is_passive || !self.is_tracked()) => {
                return self.recorder().is_passive = true;
            }
            None => self.tracked_present().map(|(mechanics, state)| Recording {
                balance: self.settings().track_work.then(|| {
                    mechanics.energy(&state)
                        - self.tracked(None, "work").number(work_in(&self.content.motion.y))
                }),
                mechanics,
                state,
                segment: None,
                bilateral: None,
                is_fresh: true,
                lacks_start: false,
            }),
        };
        let outcome = recording.and_then(|mut recording| {
            work(self, &mut recording).map(|()| self.recorder().recording = Some(recording))
        });
        outcome.unwrap_or_else(tracking::lose);
    }

    /// Brings the world's tracks up to date, for whoever may read or edit them.
    pub(in crate::world) fn end_recording(&mut self) {
        if tracking::epoch() == 0 {
            return;
        }
        let recorder = self.recorder();
        (recorder.is_passive, recorder.arrival) = (false, None);
        if let Some(mut recording) = recorder.recording.take() {
            recording.flush();
            recording.write(&recording.state, work_in(&self.content.motion.y), self.edit_tracks());
            // These serve again, unless something is edited.
            if recording.mechanics.revision == self.model().revision && self.functions().next().is_none() {
                self.recorder().present = Some((self.version, recording.mechanics, recording.state));
            }
        }
    }

    /// A world whose steps are part of a derivative is stepped as a whole, unless it is too large for that.
    pub(in crate::world) fn choose_tracked_stepping(&mut self) {
        self.run.is_tracked = tracking::is_live()
            && self.run.scope == Scope::Whole
            && (self.recorder().recording.is_some() || (!self.recorder().is_passive && self.is_tracked()))
            && self
                .with_workspace(|it, _| it.constraints.colliders.all.len() <= MAX_COLLIDERS_WITH_DERIVATIVES);
        if self.run.is_tracked && self.content.contact.islands.is_some() {
            let (time, dt) = (self.time(), self.settings().dt);
            self.edit().contact.leave_islands(time, dt);
            self.restart();
        }
    }

    /// Before the world moves along a step. One that `is_rejoined` is taken from its own start, if it is discrete.
    pub(in crate::world) fn before_tracked_step(&mut self, is_rejoined: bool) {
        self.record(false, |world, recording| {
            let start =
                world.content.tracked_start.take().filter(|_| is_rejoined && world.tracks().is_some());
            recording.lacks_start = is_rejoined && start.is_none();
            start.into_iter().for_each(|start| *recording.flush() = State::clone(&start));
            Ok(())
        });
    }

    fn leg(
        &self,
        recording: &mut Recording,
        Stepper { driver, step, .. }: &Stepper,
        reach: Scalar,
    ) -> Result<(Leg, Arc<Regime>)> {
        let (method, span) = (driver.method(), driver.span());
        let scheme = match step.islands {
            _ if matches!(method, Method::External(_)) => {
                return Err(unsupported(&format!("`{}`", method.name())));
            }
            _ if self.with_workspace(|it, _| it.constraints.relaxes_stretch()) => {
                return Err(unsupported("`max_stretch` in a chain or a mesh"));
            }
            Some(_) => {
                return Err(unsupported(&format!(
                    "contact among more than {MAX_COLLIDERS_WITH_DERIVATIVES} bodies"
                )));
            }
            _ => Scheme::of(driver, self.content.memory.stiff_since().is_some(), self.settings().limits),
        };
        let rest =
            Scheme::Accurate { is_stiff: false, limits: Limits { rtol: Some(1e-4), ..Limits::default() } };
        let scheme = if recording.lacks_start && scheme.is_discrete() { rest } else { scheme };
        let regime = match recording.bilateral.clone().filter(|_| step.active.states.is_empty()) {
            Some(regime) => regime,
            None => Arc::new(Regime::new(recording.mechanics.clone(), &step.active)?),
        };
        recording.bilateral = regime.is_bilateral().then(|| regime.clone());
        let (is_fresh, end) =
            (recording.is_fresh || !regime.is_bilateral(), self.grid_lag().with_value(span.end));
        Ok((Leg { system: regime.clone(), scheme, span, reach, end, is_fresh }, regime))
    }

    /// If the driver's step is one of time-stepping, over this leg.
    fn time_step(
        &self,
        recording: &Recording,
        stepper: &Stepper,
        (leg, regime): (&Leg, &Arc<Regime>),
    ) -> Result<Option<TimeStep>> {
        let Some(stepped) = &stepper.step.time_stepped else { return Ok(None) };
        let refuse =
            |what: &str| Err(unsupported(&format!("{what}, as at t = {},", text::short(leg.span.start))));
        match stepped.record.clone() {
            None => refuse("the contact of a stiff network of springs"),
            Some(_) if recording.lacks_start => {
                refuse("a step of time-stepping that began before the derivative did")
            }
            Some(record)
                if self.hears_hits()
                    && record
                        .start
                        .iter()
                        .chain(&record.end)
                        .any(|it| it.approaches.iter().any(|&speed| speed > 0.0)) =>
            {
                refuse("`on_collision` in time-stepping")
            }
            Some(record) => {
                let start = recording.segment.as_ref().map_or(recording.state.t, Segment::end_time);
                Ok(Some(TimeStep { regime: regime.clone(), record, leg: leg.clone(), start }))
            }
        }
    }

    fn grid_lag(&self) -> Scalar {
        self.tracked(None, "grid").variation()
    }

    /// The grid of `dt` now counts from the present, however that moves.
    pub(in crate::world) fn align_tracked_grid(&mut self) {
        if self.tracks().is_some() {
            let time = self.tracked(None, "time").clone();
            self.edit_tracks().set(None, "grid", time);
        }
    }

    /// The world has just moved along the driver's step, from the time `from`.
    pub(in crate::world) fn after_tracked_step(&mut self, stepper: &Stepper, from: f64) {
        self.record(false, |world, recording| {
            let now = world.content.clock.reached();
            let (leg, regime) = world.leg(recording, stepper, world.grid_lag().with_value(world.time()))?;
            let is_cut = stepper.step.cut.is_some_and(|cut| now >= cut);
            let time_step = world.time_step(recording, stepper, (&leg, &regime))?;
            let is_partway = world.content.in_progress.is_some();
            if is_partway && (leg.scheme.is_discrete() || time_step.is_some()) {
                world.edit_tracks();
                world.content.tracked_start = Some(Arc::new(recording.flush().clone()));
            }
            let slope = match time_step {
                Some(step) if is_partway => {
                    let (state, slope) =
                        step.within(recording.flush().clone(), numbers(&world.content.motion.y))?;
                    recording.state = state;
                    Some(slope)
                }
                Some(step) => Some(step.add_to(recording.segment())?),
                None => {
                    let slope =
                        if is_partway { leg.dense_slope(numbers(world.start_of_step()))? } else { None };
                    recording.segment().add(leg, numbers(&world.content.motion.y));
                    slope
                }
            };
            let recorder = world.recorder();
            (recorder.arrival, recorder.has_moved) = (Some(Arrival { regime, slope, is_cut }), now > from);
            recording.is_fresh = false;
            Ok(())
        });
    }

    /// Call this before the state becomes `y`, by these impacts and by corrections.
    pub(in crate::world) fn track_impacts(&mut self, y: &[f64], impacts: &[ImpactRecord]) {
        self.record(false, |world, recording| {
            let arrival = world.recorder().arrival.take();
            let is_cut = arrival.as_ref().is_some_and(|it| it.is_cut);
            if !is_cut && impacts.is_empty() && y == world.content.motion.y {
                world.recorder().arrival = arrival;
                return Ok(());
            }
            let (mechanics, mut system) = (recording.mechanics.clone(), ConstraintSystem::default());
            let (state, after) = (
                recording.flush(),
                world.view(world.time(), crate::model::Motion { y: y.into(), ..world.content.motion }),
            );
            world.with_fresh_solver(|mut solver| {
                solver.read_joints(world.time(), &world.content.motion.y, &mut system)
            })?;
            let (is_rough, is_discrete) =
                (world.content.contact.is_rough, arrival.as_ref().is_some_and(|it| it.slope.is_some()));
            let arrival = arrival
                .as_ref()
                .filter(|_| !is_rough)
                .map(|it| it.slope(state).map(|slope| (&*it.regime, slope)))
                .transpose()?;
            let hits = world.with_workspace(|workspace, cx| {
                let (colliders, next) =
                    ((&workspace.constraints.colliders, &system.bodies.frames[..]), &|| {
                        after.present_regime(&mechanics)
                    });
                let (mechanics, values, dt, wants_hits) =
                    (&*mechanics, numbers(y), cx.settings.dt, world.hears_hits());
                Transition {
                    mechanics,
                    arrival,
                    is_cut,
                    is_discrete,
                    impacts,
                    colliders,
                    values,
                    next,
                    dt,
                    is_rough,
                    wants_hits,
                }
                .apply(state)
            })?;
            let hits = hits
                .into_iter()
                .map(|([a, b], hit)| ((world.model().bodies.ids()[a], world.model().thing_at(b)), hit))
                .collect();
            let recorder = world.recorder();
            (recorder.hits, recorder.has_moved, recording.is_fresh) = (hits, false, true);
            Ok(())
        });
    }

    /// That of the hit which a collision hook is being called for.
    pub(crate) fn tracked_hit(&mut self) -> Tracked {
        let Some(hit) = self.hit().filter(|_| tracking::is_live()) else { return Tracked::Nothing };
        self.recorder()
            .hits
            .iter()
            .find(|it| it.0 == (hit.a, hit.b))
            .map(|it| it.1.clone())
            .unwrap_or_default()
    }

    /// Moves the state on by a time of value 0, which `by` finds from the state and its slope.
    fn delay(
        &mut self,
        recording: &mut Recording,
        by: impl FnOnce(&State, &[f64]) -> Result<Scalar>,
    ) -> Result<()> {
        let arrival = match self.recorder().arrival.take() {
            Some(arrival) => arrival,
            None => Arrival {
                regime: Arc::new(self.present_regime(&recording.mechanics)?),
                slope: None,
                is_cut: false,
            },
        };
        let state = recording.flush();
        arrival.regime.project(state.t, &mut state.y)?;
        let slope = arrival.slope(state)?;
        state.delay(by(state, &slope)?, &slope);
        arrival.regime.project(state.t, &mut state.y)
    }

    /// Makes the present time one that has the derivatives of `time`: that of a hook, or the end of a run.
    pub(in crate::world) fn follow_time(&mut self, time: Scalar) {
        self.record(time.is_tracked(), |world, recording| {
            if let Some(leg) = recording.segment.as_mut().and_then(Segment::last_leg) {
                leg.reach = time.with_value(leg.reach.value());
            } else if recording.segment.as_ref().map_or(recording.state.t, Segment::end_time).id()
                != time.id()
            {
                world.delay(recording, |state, _| Ok((time - state.t).variation()))?;
                recording.state.t = time.with_value(recording.state.t.value());
            }
            Ok(())
        });
    }

    /// That of a timed hook which has fired so often before.
    pub(in crate::world) fn follow_hook(&mut self, id: HookId, fired: u64) {
        let lag = |name| self.tracked(Some(id.into()), name).variation();
        self.follow_time(lag("start") + fired as f64 * lag("period"));
    }

    /// Makes it the time at which this condition crosses zero, unless it has jumped there.
    pub(in crate::world) fn follow_condition(&mut self, function: &Arc<dyn Function>) {
        self.record(false, |world, recording| {
            if !world.recorder().has_moved {
                return Ok(());
            }
            let (mut expressions, mechanics) =
                (std::mem::take(&mut world.recorder().expressions), recording.mechanics.clone());
            let condition = expressions.condition(&world.context(), function)?;
            world.recorder().expressions = expressions;
            world.delay(recording, |state, slope| {
                state.time_to(slope, &|at| Ok(mechanics.condition(&condition, at)))
            })
        });
    }

    /// What a hook that is about to run will see.
    pub(in crate::world) fn before_tracked_hook(&mut self, is_script: bool) {
        self.end_recording();
        if !is_script && self.is_tracked() {
            tracking::lose(unsupported("a hook that is written in Rust"));
        }
    }

    /// Makes it the time at which this joint's load reaches its limit, unless an edit has overloaded it.
    pub(in crate::world) fn follow_break(&mut self, joint: usize) {
        self.record(false, |world, recording| {
            let id = world.model().joints.ids()[joint];
            let limit = world.joint(id)?.options.break_force.unwrap_or_default();
            let limit = world.tracked(Some(id.into()), "break_force").number(limit);
            let arrival = world.recorder().arrival.as_ref().map(|it| it.regime.clone());
            let regime = arrival
                .clone()
                .map_or_else(|| world.present_regime(&recording.mechanics).map(Arc::new), Ok)?;
            let excess = |state: &State| Ok(regime.load_of(id, state) - limit);
            let share = excess(recording.flush())?.value() / limit.value();
            match arrival {
                _ if world.content.contact.is_rough => {
                    Err(unsupported("a joint that breaks in time-stepping"))
                }
                Some(_) if share.abs() < 1e-4 => {
                    world.delay(recording, |state, slope| state.time_to(slope, &excess))
                }
                None if share > 0.0 => Ok(()),
                _ => Err(unsupported("a joint that breaks by a blow")),
            }
        });
    }

    /// Something has happened that has no rule.
    pub(in crate::world) fn refuse_tracking(&mut self, what: &str) {
        self.record(false, |_, _| Err(unsupported(what)));
    }

    /// The tracks that the hooks of a frame see, which lies within the driver's step, or else is now. `y` is its state.
    pub(in crate::world) fn tracks_of_frame(
        &mut self,
        time: f64,
        y: &[f64],
        stepper: Option<&Stepper>,
    ) -> Option<Arc<Tracks>> {
        if !self.has_frame_hooks() || !tracking::is_live() {
            return None;
        }
        let mut tracks = self.edit_tracks().clone();
        self.record(false, |world, recording| {
            let mut state = recording.flush().clone();
            if let Some(stepper) = stepper {
                let (leg, regime) = world.leg(recording, stepper, time.into())?;
                state = if let Some(step) = world.time_step(recording, stepper, (&leg, &regime))? {
                    step.within(state, numbers(y))?.0
                } else {
                    let mut segment = Segment::new(state);
                    segment.add(leg, numbers(y));
                    segment.finish()
                };
            } else if state.t.is_tracked() {
                let regime = world.present_regime(&recording.mechanics)?;
                state.delay(-state.t.variation(), &state.slope(&regime)?);
                regime.project(state.t, &mut state.y)?;
            }
            recording.write(&state, work_in(y), &mut tracks);
            Ok(())
        });
        Some(Arc::new(tracks))
    }

    /// Keeps what a probe has just read of this view of a world.
    pub(in crate::world) fn keep_tracked_reading(&mut self, probe: HookId) {
        if self.tracks().is_some() {
            let reading = self.tracked(None, "reading").clone();
            self.edit_tracks().set(Some(probe.into()), "reading", reading);
        }
    }

    /// Adds that to the probe's history, at this place.
    pub(in crate::world) fn add_tracked_reading(&mut self, probe: HookId, place: usize, view: &Tracks) {
        if let reading @ (Tracked::Number(_) | Tracked::Items(_)) = view.of(probe).entry("reading") {
            *self.edit_tracks().place(Some(probe.into()), "values").item_mut(place) = reading.clone();
        }
    }
}

/// A run that fails has no derivative, even if a script goes on.
pub(in crate::world) fn note_failure(error: Error) -> Error {
    tracking::lose(error.clone());
    error
}
