//! Ends a run whose adaptive steps will never arrive.

use super::MethodInfo;
use super::step::Step;
use super::stiffness::{STIFF, stiffness};
use crate::error::{Error, Result};
use crate::text;

/// The latest steps. It leads only to errors, so it need not be saved.
#[derive(Default)]
pub(super) struct StallDetector {
    covered: f64,
    steps: u32,
    rejected: u64,
    /// Windows in a row that were stiff, that were rough, and that were only slow.
    streaks: [u32; 3],
    /// The mean step when those began. Steps that grow will get there.
    first_length: f64,
}

impl StallDetector {
    /// `ends` are the control's horizons. `explicit` is the method, if stiffness would hold it back.
    pub fn check(&mut self, step: &mut Step, ends: [f64; 2], explicit: Option<&MethodInfo>) -> Result<()> {
        const WINDOW: u32 = 500;
        (self.covered, self.steps, self.rejected) =
            (self.covered + step.span.h.abs(), self.steps + 1, self.rejected + step.rejected);
        if self.steps < WINDOW {
            return Ok(());
        }
        let (length, time) = (self.covered / f64::from(WINDOW), step.span.end);
        let [in_all, soon] = ends.map(|end| (end - time).abs() / length);
        let is_stiff = explicit.is_some() && in_all > 1e6 && stiffness(step)? > STIFF;
        let holds = [is_stiff, soon > 1e7 && self.rejected > u64::from(WINDOW) / 3, soon > 1e8];
        if self.streaks == [0; 3] || length > 2.0 * self.first_length {
            (self.streaks, self.first_length) = ([0; 3], length);
        }
        self.streaks = std::array::from_fn(|kind| if holds[kind] { self.streaks[kind] + 1 } else { 0 });
        (self.covered, self.steps, self.rejected) = (0.0, 0, 0);
        let at = || text::short(time);
        let error = match (explicit, self.streaks) {
            (Some(method), [3, ..]) => Error::diverged(format!("the problem is stiff at t = {}, and {} is explicit", at(), method.name))
                .with_help("use \"radau\", \"bdf\" or \"auto\"; for a very large system, \"backward_euler\""),
            (_, [_, 10, _]) => Error::diverged(format!("the step has shrunk to almost nothing at t = {}", at())).with_help(
                "a force may jump back and forth, as `sign(v)` does at rest: smooth it, as `tanh(v / 1e-4)`, or use fixed steps",
            ),
            (_, [.., 200]) => Error::diverged(format!("the step is too short at t = {} ever to reach the end", at()))
                .with_help("shorten the run, or raise `max_step` or `rtol`; if a force jumps back and forth, smooth it"),
            _ => return Ok(()),
        };
        let [length, needed] = [length, in_all].map(|number| text::rounded(number, 2));
        let (end, culprit) = (text::short(ends[0]), step.culprit());
        let label =
            format!("steps of {length} would number {needed} by t = {end}, for the sake of {culprit}");
        Err(error.with_label(label))
    }
}
