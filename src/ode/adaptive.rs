//! Chooses the length of an adaptive method's step.

use super::step::{START, Step, Stepper, Verdict};
use super::{Control, Span};
use crate::error::{Error, Result};
use crate::numerics::{is_finite, largest};
use crate::text;

/// Tries ever shorter steps. One that throws or is not finite may only have overshot.
pub(super) fn adapt(stepper: &mut dyn Stepper, step: &mut Step, control: &Control) -> Result<Verdict> {
    const MOST_TRIES: u64 = 200;
    let (start, limit) = (step.span.start, step.span.end);
    step.find_slope(START)?;
    if !is_finite(&step.slopes.at[START]) {
        step.next.copy_from_slice(&step.slopes.at[START]);
        step.span.end = start;
        return Ok(Verdict::NotFinite);
    }
    if step.memory.steps.next == 0.0 {
        step.memory.steps.next = first_length(step).min(control.max_step / 100.0);
    }
    stepper.propose(step)?;
    let shortest = control.min_step.max(16.0 * f64::EPSILON * start.abs());
    loop {
        let (wanted, room) = (step.memory.steps.next.min(control.max_step).max(shortest), limit - start);
        // The last few steps before a stop are equal, so that none is a sliver.
        let count =
            if room.abs() > 17.0 * wanted { 17.0 } else { (room.abs() / wanted * (1.0 - 1e-9)).ceil() };
        let end = if count <= 1.0 {
            limit
        } else {
            start + if count <= 16.0 { room / count } else { wanted.copysign(room) }
        };
        step.span = Span { start, end, h: end - start };
        let length = step.span.h.abs();
        let outcome = match step.try_with(stepper) {
            Ok(Verdict::Accepted) => {
                // A stop that cut the step short says nothing of the next.
                let steps = &mut step.memory.steps;
                steps.next =
                    if count <= 1.0 && steps.next > length { steps.next.max(wanted) } else { steps.next };
                return Ok(Verdict::Accepted);
            }
            Err(error) if error.is_fatal() => return Err(error),
            failed => failed,
        };
        if !matches!(outcome, Ok(Verdict::Rejected)) {
            step.memory.steps.next = length / 5.0;
        }
        step.rejected += 1;
        step.f.system.check_interrupt()?;
        let is_at_end = wanted <= shortest && step.memory.steps.next < length;
        if is_at_end || step.rejected >= MOST_TRIES {
            return if matches!(outcome, Ok(Verdict::Rejected)) {
                Err(stalled(step, control))
            } else {
                outcome
            };
        }
    }
}

/// A hundredth of the time in which the state would change by its own size.
fn first_length(step: &Step) -> f64 {
    let scaled = |vector: &[f64]| largest(vector.iter().zip(step.y).map(|(x, y)| x / step.tolerance.at(*y)));
    // Without `atol`, a component that starts at 0 allows no change at all.
    (0.01 * scaled(step.y).max(1e4) / scaled(&step.slopes.at[START])).max(1e-100)
}

fn stalled(step: &Step, control: &Control) -> Error {
    let time = text::short(step.span.start);
    if step.span.h.abs() <= 1.001 * control.min_step {
        let message = format!(
            "the step would have to be below `min_step` = {} at t = {time}",
            text::short(control.min_step)
        );
        return Error::diverged(message).with_help(
            "lower `min_step`, or loosen `rtol` and `atol`; if the problem is stiff, use \"radau\"",
        );
    }
    let paces =
        step.slopes.at[START].iter().zip(step.y).map(|(slope, y)| slope.abs() / step.tolerance.at(*y));
    let (fastest, _) = paces.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
    let label = format!(
        "{} is {} there, and changes fastest",
        step.f.system.describe(fastest),
        text::short(step.y[fastest])
    );
    Error::diverged(format!("the step shrank to nothing at t = {time}"))
        .with_label(label)
        .with_help("the solution may have a singularity, such as a collision: stop before it with an event, or soften the force; if f jumps at a known time, declare it in `stops`; or else loosen `rtol` and `atol`")
}
