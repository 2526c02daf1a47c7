//! What contact carries from one step to the next: above all, whether events are coming too fast.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::together::Outcome;
use crate::numerics::is_finite;
use crate::ode::Method;
use crate::text;
use crate::world::World;

/// Each event adds about its cost to the strain, which falls by this much for each `dt`.
const RELIEF: f64 = 50.0;
const MOST_STRAIN: f64 = 8000.0;
/// For so many `dt`, contacts are then resolved together.
const SPELL: f64 = 20.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::world) enum Phase {
    /// The state may be anything.
    #[default]
    Edited,
    /// A step has ended, perhaps at an impact.
    Stepped,
    Settled,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::world) struct Record {
    pub phase: Phase,
    strain: f64,
    strained_at: f64,
    together_until: f64,
    /// Of the last step. Rapier resolves contacts together too.
    was_together: bool,
    together_steps: u64,
    first_together: f64,
    /// Those of the last step, if it resolved its contacts together. The next starts its search from them.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(super) presses: Arc<[Press]>,
}

/// The force at a point between two bodies, by their places.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Press(pub [usize; 2], pub [f64; 3], pub [f64; 3]);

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
    pub(super) sites: usize,
    /// The cut is at its very start.
    pub(super) is_stalled: bool,
    pub(super) together: Option<Outcome>,
}

impl World {
    /// The world has reached the end of a step, or its cut.
    pub(in crate::world) fn end_step(&mut self, Ending { cut, sites, is_stalled, together }: Ending) {
        if self.content.contact.phase != Phase::Settled {
            return;
        }
        if cut.is_some() {
            self.disturb();
        }
        let (time, dt, bodies) = (self.time(), self.settings().dt, self.body_count());
        let is_rough = together.is_some() || matches!(self.method(), Method::Rapier);
        let record = &mut self.content.contact;
        (record.phase, record.was_together) = (Phase::Stepped, is_rough);
        if together.is_none() && !record.presses.is_empty() {
            record.presses = Arc::default();
        }
        if cut.is_some() {
            let usual = 1.0 + bodies as f64 / 2.0 + sites as f64 * (1.0 + sites as f64 / 16.0);
            let cost = if is_stalled { usual + MOST_STRAIN / 80.0 } else { usual };
            record.strain =
                (record.strain - RELIEF * (time - record.strained_at) / dt).clamp(0.0, MOST_STRAIN) + cost;
            record.strained_at = time;
            if record.strain > MOST_STRAIN {
                record.together_until = time + SPELL * dt;
            }
        }
        if let Some(Outcome { hits, broken, is_crowded, presses }) = together {
            record.presses = presses.into();
            if is_crowded || !record.is_together(time - 1.5 * dt) {
                record.together_until = time + SPELL * dt;
            }
            record.first_together = if record.together_steps == 0 { time } else { record.first_together };
            record.together_steps = record.together_steps.saturating_add(1);
            self.content.hits.queue.extend(hits);
            broken.into_iter().for_each(|joint| self.break_joint(joint));
        }
    }

    /// For the summary, if any step has resolved its contacts together.
    pub(crate) fn explain_contact(&self) -> Option<String> {
        let Record { together_steps, first_together, .. } = self.content.contact;
        (together_steps > 0).then(|| {
            format!(
                "contacts were resolved together in {}, from t = {}, as they were too many to treat as single events; there impacts are timed to within dt = {}",
                text::count(together_steps as usize, "step"),
                text::short(first_together),
                text::short(self.settings().dt)
            )
        })
    }
}
