//! Chooses the length of an adaptive method's step.

use super::scales::{Scaling, overall_scale};
use super::step::{START, Step, Stepper, Verdict};
use super::{Control, Span, noise};
use crate::error::{Error, Result};
use crate::numerics::{is_finite, largest};
use crate::text;

/// Tries ever shorter steps. One that throws or is not finite may only have overshot.
pub(super) fn adapt(
    stepper: &mut dyn Stepper,
    step: &mut Step,
    control: &Control,
    is_implicit: bool,
) -> Result<Verdict> {
    const MAX_TRIES: u64 = 200;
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
    let mut scaling = control.atol.is_none().then(|| Scaling::new(step, is_implicit, control)).transpose()?;
    if let Some(scaling) = &mut scaling {
        scaling.fit(step, step.memory.steps.next.min(control.max_step).min((limit - start).abs()), true)?;
    }
    stepper.propose(step)?;
    let (shortest, mut is_last_try) = (control.min_step.max(16.0 * f64::EPSILON * start.abs()), false);
    loop {
        let (wanted, room) = (step.memory.steps.next.min(control.max_step).max(shortest), limit - start);
        // The last few steps before a stop are equal, so that none is a sliver.
        let count =
            if room.abs() > 17.0 * wanted { 17.0 } else { (room.abs() / wanted * (1.0 - 1e-9)).ceil() };
        let h = if count <= 16.0 { room / count } else { wanted.copysign(room) };
        step.span = Span::between(start, if count <= 1.0 { limit } else { start + h });
        let length = step.span.h.abs();
        if let Some(scaling) = scaling.as_mut().filter(|scaling| !is_last_try && !scaling.suits(length)) {
            scaling.fit(step, length, step.rejected > 0)?;
        }
        let outcome = match step.try_with(stepper) {
            Ok(Verdict::Accepted) => {
                scaling.inspect(|scaling| scaling.record(step));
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
        if is_at_end || step.rejected >= MAX_TRIES {
            match outcome {
                Ok(Verdict::Rejected) if is_last_try => return Err(stalled(step, control)),
                Ok(Verdict::Rejected) => allow_for_rounding_of_time(step, control)?,
                other => return other,
            }
            (is_last_try, step.memory.steps.next) = (true, length);
        }
    }
}

/// With an error: a DAE has come to a jump, which no step crosses. It may start afresh at this time.
pub(super) struct AlgebraicJump(pub f64);

/// No step can be shorter. So it may have the error of a jump that lies within it, and need not keep the
/// digits of a component that is about to reach 0.
fn allow_for_rounding_of_time(step: &mut Step, control: &Control) -> Result<()> {
    let length = step.span.h.abs();
    if control.atol.is_none() {
        let absolute = step.tolerance.absolute * overall_scale(step);
        step.tolerance.reset(step.tolerance.relative, absolute);
    }
    if length > 1.001 * control.min_step {
        step.tolerance.jumps = noise::jump_errors(step, length)?;
    }
    if step.f.system.mass().is_some() && step.tolerance.jumps.iter().any(|&error| error > 0.0) {
        let beyond = step.span.start + noise::JUMP_REACH * step.span.h;
        return Err(stalled(step, control).with_attachment(AlgebraicJump(beyond)));
    }
    Ok(())
}

/// A hundredth of the time in which the state would change by its own size.
fn first_length(step: &Step) -> f64 {
    let scaled =
        |vector: &[f64]| largest(vector.iter().zip(step.y).map(|(x, y)| x / step.tolerance.plain(*y)));
    // Without `atol`, a component that starts at 0 allows no change at all.
    (0.01 * scaled(step.y).max(1e4) / scaled(&step.slopes.at[START])).max(1e-100)
}

fn stalled(step: &Step, control: &Control) -> Error {
    let time = text::short(step.span.start);
    if step.span.h.abs() <= 1.001 * control.min_step {
        let least = text::short(control.min_step);
        return Error::diverged(format!(
            "the step would have to be below `min_step` = {least} at t = {time}"
        ))
        .with_label(format!("for the sake of {}", step.culprit()))
        .with_help("lower `min_step`, or loosen `rtol`; if the problem is stiff, use \"radau\"");
    }
    let mut help = "the solution may have a singularity, such as a collision: stop before it with an event, or soften the force".to_owned();
    if let Some(atol) = control.atol.filter(|&atol| atol > 0.0).map(text::short) {
        help += &format!("; if a value as small as {atol} matters, lower `atol`, or leave it unset");
    }
    Error::diverged(format!("the step shrank to nothing at t = {time}"))
        .with_label(format!("for the sake of {}", step.culprit()))
        .with_help(help)
}
