//! What contact carries from one step to the next: above all, whether events are coming too fast.

use std::sync::Arc;

use super::presses::Press;
use super::rows::Row;
use super::survey::Survey;
use super::together::Outcome;
use crate::error::Error;
use crate::numerics::is_finite;
use crate::ode::Method;
use crate::text;
use crate::world::World;
use crate::world::dynamics::Dynamics;

/// Each event adds about its cost to the strain, which falls by this much for each `dt`.
const RELIEF: f64 = 50.0;
const MOST_STRAIN: f64 = 5000.0;
/// For so many `dt`, contacts are then resolved together.
const SPELL: f64 = 20.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::world) enum Phase {
    /// The state may be anything.
    #[default]
    Edited,
    /// A step has ended, perhaps at an impact.
    Stepped,
    Settled,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::world) struct Record {
    pub phase: Phase,
    pub strain: f64,
    pub strained_at: f64,
    pub together_until: f64,
    /// Of the last step. Rapier resolves contacts together too.
    pub was_together: bool,
    pub together_steps: u64,
    pub first_together: f64,
    /// Those of the last step, if it resolved its contacts together. The next starts its search from them.
    pub presses: Arc<[Press]>,
}

impl Record {
    pub(super) fn is_together(&self, time: f64) -> bool {
        time < self.together_until
    }

    /// For a step that starts from rest, where that one ended.
    pub fn after(last: &Self) -> Self {
        Self { phase: Phase::Stepped, was_together: last.was_together, ..Self::default() }
    }

    pub fn together_steps(&self) -> u64 {
        self.together_steps
    }

    /// Whether the last step resolved its contacts together, and so only roughly.
    pub fn is_rough(&self) -> bool {
        self.was_together
    }

    pub fn is_consistent(&self) -> bool {
        [self.strain, self.strained_at, self.together_until, self.first_together]
            .iter()
            .all(|it| it.is_finite() && *it >= 0.0)
            && self.presses.iter().all(|Press(_, point, force)| is_finite(point) && is_finite(force))
    }
}

/// How the step that the driver holds ends.
#[derive(Default)]
pub(in crate::world) struct Ending {
    /// When its mode ends, if that is within it.
    pub cut: Option<f64>,
    /// What it adds to the strain.
    pub(super) cost: f64,
    pub(super) together: Option<Outcome>,
}

impl Dynamics<'_> {
    /// Of a step of `h` from the state of this survey. One is stalled if it gets nowhere.
    pub(super) fn cost_of_step(&self, survey: &Survey, is_cut: bool, h: f64, is_stalled: bool) -> f64 {
        const HEAP: f64 = 16.0;
        let (mode, dt) = (&self.workspace.restraint.mode, self.world.settings().dt);
        let (bodies, [sites, clustered]) =
            (self.world.body_count() as f64, survey.crowding().map(|count| count as f64));
        if !(is_cut || is_stalled || (clustered > HEAP && h < dt / 2.0)) {
            return 0.0;
        }
        // Steps that resolve bounces together are no longer than the time between those of one body.
        let is_lively = |row: &Row| row.is_touching() && row.rate > 4.0 * mode.pressure * dt;
        if mode.sites.is_empty() && survey.rows.iter().any(is_lively) {
            return bodies / 100.0;
        }
        1.0 + bodies / 2.0
            + sites
            + clustered * clustered / 8.0
            + if is_stalled { MOST_STRAIN / 80.0 } else { 0.0 }
    }
}

impl World {
    /// Tells of the bounces at the start of a step, unless it `is_rejoined`. False if a joint has
    /// broken, so that the step must be taken again.
    pub(in crate::world) fn begin_step(&mut self, ending: &mut Ending, is_rejoined: bool) -> bool {
        let Some(Outcome { broken, hits: [bounces, _], .. }) = &mut ending.together else { return true };
        let bounces = std::mem::take(bounces);
        match *broken {
            Some(joint) => self.break_joint(joint),
            None if !is_rejoined => self.content.hits.queue.extend(bounces),
            None => {}
        }
        broken.is_none()
    }

    /// The world has reached the end of a step, or its cut.
    pub(in crate::world) fn end_step(&mut self, Ending { cut, cost, together }: Ending) {
        if self.content.contact.phase != Phase::Settled {
            return;
        }
        if cut.is_some() {
            self.disturb();
        }
        let (time, dt) = (self.time(), self.settings().dt);
        let is_rough = together.is_some() || matches!(self.method(), Method::External(_));
        let record = &mut self.content.contact;
        (record.phase, record.was_together) = (Phase::Stepped, is_rough);
        if together.is_none() && !record.presses.is_empty() {
            record.presses = Arc::default();
        }
        if cost > 0.0 {
            record.strain =
                (record.strain - RELIEF * (time - record.strained_at) / dt).clamp(0.0, MOST_STRAIN) + cost;
            record.strained_at = time;
            if record.strain > MOST_STRAIN {
                record.together_until = time + SPELL * dt;
            }
        }
        if let Some(Outcome { hits, is_crowded, presses, .. }) = together {
            record.presses = presses.into();
            if is_crowded || !record.is_together(time - 1.5 * dt) {
                record.together_until = time + SPELL * dt;
            }
            record.first_together = if record.together_steps == 0 { time } else { record.first_together };
            record.together_steps = record.together_steps.saturating_add(1);
            self.content.hits.queue.extend(hits.into_iter().flatten());
            if self.settings().limits.has_tolerance() && self.method().is_adaptive() {
                let warning = Error::invalid(
                    "contacts are resolved together once a step, with an error that `rtol` and `atol` don't bound",
                );
                self.host.warn(warning.with_help("lower dt for a more accurate run"));
            }
        }
    }

    /// For the summary, if any step has resolved its contacts together.
    pub(crate) fn explain_contact(&self) -> Option<String> {
        let Record { together_steps, first_together, .. } = self.content.contact;
        (together_steps > 0).then(|| {
            format!(
                "contacts were resolved together in {}, from t = {}, as they were too many or too tangled to treat as single events; there impacts are timed to within dt = {}",
                text::count(together_steps as usize, "step"),
                text::short(first_together),
                text::short(self.settings().dt)
            )
        })
    }
}
