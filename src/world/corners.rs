//! The times at which a path's velocity jumps, as at the keys of a `linear` curve.
//!
//! To what touches it or is joined to it, that is an impact. So a step ends there and sees the path
//! as it was before, and the next sees it as it is after.

use super::forces::Jet;
use super::motion::Columns;
use super::{Stage, World};
use crate::curve::find_changes;
use crate::error::Result;
use crate::ode::is_same_time;

/// Times that differ by this share are one corner.
const BLUR: f64 = 32.0 * f64::EPSILON;

/// The times just after the last corner, and just before the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Corners {
    pub since: Option<f64>,
    pub until: Option<f64>,
}

impl Corners {
    /// The time that closures see: one at a corner is on this side of it.
    #[inline]
    pub fn side(self, time: f64) -> f64 {
        match (self.since, self.until) {
            (Some(since), _) if time < since && since - time < 4.0 * BLUR * time => since,
            (_, Some(until)) if time > until && time - until < 4.0 * BLUR * time => until,
            _ => time,
        }
    }
}

fn is_jump(before: &Jet, after: &Jet, width: f64) -> bool {
    (0..2).any(|order| {
        let size = |order: usize| {
            crate::numerics::largest(before.order(order).iter().chain(after.order(order)).copied())
        };
        let change = before.order(order).iter().zip(after.order(order)).map(|(a, b)| a - b);
        crate::numerics::largest(change) > 1e-10 * size(order) + 4.0 * width * size(order + 1)
    })
}

impl World {
    /// Before a step: disturbs the world if it is at a corner, and gives the time that the step must not pass.
    pub(super) fn attend_to_corners(&mut self, is_adaptive: bool) -> Result<f64> {
        let may_matter = |workspace: &mut super::dynamics::Workspace| {
            workspace.forces.has_branching_paths
                && (workspace.restraint.is_watched || self.model().joints.len() > 0)
        };
        if self.content.flight.is_some()
            || self.content.frozen_at.is_some()
            || !self.with_workspace(may_matter)
        {
            return Ok(f64::INFINITY);
        }
        let (clock, known) = (self.content.clock, std::mem::take(&mut self.content.corners));
        let (now, mut since, mut until, mut stop) = (clock.reached(), None, None, clock.tick(1));
        for tick in 1..=if is_adaptive { 4 } else { 1 } {
            let from = if tick == 1 { now * (1.0 - BLUR) } else { stop };
            stop = clock.tick(tick);
            self.visit_corners([from, stop * (1.0 + BLUR)], &mut |[before, at, after]| {
                if at <= now * (1.0 + BLUR) + BLUR * BLUR * stop {
                    since = Some(after);
                } else {
                    (until, stop) = (Some(before), if at < stop * (1.0 - BLUR) { at } else { stop });
                }
                until.is_none()
            })?;
            if until.is_some() {
                break;
            }
        }
        self.content.corners = Corners { since, until };
        if since.is_some_and(|since| known.since.is_none_or(|known| !is_same_time(since, known))) {
            self.edit();
            self.disturb();
        }
        Ok(stop)
    }

    /// With a time before each, its own, and one after; until `visit` gives false.
    fn visit_corners(&self, span: [f64; 2], visit: &mut dyn FnMut([f64; 3]) -> bool) -> Result<()> {
        let stage =
            |time: f64| Stage::new(self, time, Columns::compact(&self.content.motion.y, self.body_count()));
        let mut signature =
            |time: f64| Ok(self.with_workspace(|workspace| workspace.forces.branch_of_paths(&stage(time))));
        let ends = [(span[0], signature(span[0])?), (span[1], signature(span[1])?)];
        let mut examine = |[_, at]: [f64; 2]| {
            self.host.check_interrupt()?;
            let [before, after] = [1.0 - BLUR / 2.0, 1.0 + BLUR / 2.0].map(|share| at * share);
            let [early, late] =
                [before, after].map(|time| self.with_workspace(|it| it.forces.jets_of_paths(&stage(time))));
            let jumps = early?.iter().zip(&late?).any(|(early, late)| is_jump(early, late, after - before));
            Ok(!jumps || visit([before, at, after]))
        };
        find_changes(&mut signature, ends, f64::EPSILON * BLUR * span[1], &mut examine).map(drop)
    }
}
