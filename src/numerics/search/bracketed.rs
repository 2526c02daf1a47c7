//! A root of one number, between two places of opposite sign.

use super::{Answer, Budget, Sampled, Space, unconverged};
use crate::error::{Error, Result};
use crate::numerics::linear::Column;
use crate::text;

/// How a step is proposed. One that is not safe gives way to bisection.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proposal {
    Middle,
    Secant,
    /// Brent's inverse parabola.
    Parabola,
    Tangent,
}

/// (x, f(x))
type Sample = (f64, f64);

/// Steps out from the start, on both sides, and solves where the sign changes. It goes on past a few poles.
pub(super) fn step_out(
    f: &mut Sampled,
    space: &Space,
    solve: impl Fn(&mut Sampled, [f64; 2]) -> Result<Answer>,
) -> Result<Answer> {
    const MAX_POLES: usize = 4;
    let ([low, high], start, mut poles) = (space.bounds[0], space.start[0], Vec::new());
    let mut inner = [(start, f.number(start)?); 2];
    for distance in (0..130).map(|turn| 0.01 * space.size(0, start) * 1.5f64.powi(turn)) {
        for (inner, side) in inner.iter_mut().zip([1.0, -1.0]) {
            let x = (start + side * distance).clamp(low, high);
            let value = if x == inner.0 { inner.1 } else { f.trial(&[x])?[0] };
            if inner.1 == 0.0 || value * inner.1.signum() < 0.0 {
                match solve(f, [inner.0, x]) {
                    Err(error) if error.attachment::<Jump>().is_some() => poles.push(error),
                    outcome => return outcome,
                }
            }
            *inner = Some((x, value)).filter(|_| value.abs() > 0.0).unwrap_or(*inner);
        }
        if poles.len() >= MAX_POLES {
            break;
        }
    }
    if let Some(nearest) = poles.into_iter().next() {
        return Err(nearest);
    }
    // Those steps stride over what happens near 0.
    let (mut outer, sign) = (start, f.number(start)?.signum());
    for x in (1..120).map(|turn| (start * 0.5f64.powi(turn)).clamp(low, high)) {
        match f.trial(&[x])?[0] * sign {
            ..0.0 => return solve(f, [x, outer]),
            0.0.. => outer = x,
            _ => {}
        }
    }
    Err(unconverged(": it found no sign change", &[start])
        .with_help("there may be no root; else give a `bracket`"))
}

pub(super) fn solve(
    f: &mut Sampled,
    space: &Space,
    ends: [f64; 2],
    proposal: Proposal,
    budget: &mut Budget,
) -> Result<Answer> {
    let (mut best, mut other) = ((ends[0], f.number(ends[0])?), (ends[1], f.number(ends[1])?));
    if best.1.signum() == other.1.signum() && best.1 != 0.0 && other.1 != 0.0 {
        let [a, at_a, b, at_b] = [best.0, best.1, other.0, other.1].map(text::short);
        let message = format!("the bracket has no sign change: f({a}) = {at_a}, and f({b}) = {at_b}");
        let help = "choose ends at which f has opposite signs, or give a `start`";
        return Err(Error::invalid(message).with_help(help));
    }
    let [least, most] = [best.1.abs().min(other.1.abs()), best.1.abs().max(other.1.abs())];
    let mut noise = if least.is_finite() { (1e-7 * most).clamp(1e-6 * least, least) } else { 0.0 };
    let (mut last, mut steps, mut gaps) = (other, [ends[1] - ends[0]; 2], Vec::<Sample>::new());
    loop {
        if other.1.abs() < best.1.abs() {
            (last, best, other) = (best, other, best);
        }
        let (half, gap) = (other.0 / 2.0 - best.0 / 2.0, (other.1 - best.1).abs());
        // Where f is continuous, its gap closes with the bracket.
        let earlier = gaps.iter().rev().find(|(width, _)| *width >= 256.0 * half.abs()).or(gaps.first());
        let is_continuous = earlier.is_some_and(|earlier| gap < 0.9 * earlier.1);
        let is_closing = is_continuous || best.1.abs() < noise;
        gaps.push((half.abs(), gap));
        let rounding = (f64::EPSILON * best.0.abs()).max(f64::MIN_POSITIVE);
        let least_step = rounding.max(space.tolerance.filter(|_| is_closing).unwrap_or(0.0) / 2.0);
        if best.1 == 0.0 || half.abs() <= least_step {
            let is_root = best.1 == 0.0 || is_continuous || gaps.len() == 1;
            if is_root || (is_closing && is_noise(f, space, best, other)?) {
                return Ok(Answer::of_root(&[best.0], &[best.1], budget.spent));
            }
            if !is_closing {
                return Err(jump(best, other));
            }
            noise = 0.0;
            continue;
        }
        budget.spend(&[best.0])?;

        let step = propose(f, space, proposal, [best, last, other])?;
        let is_safe = (0.0..1.5).contains(&(step / half))
            && step.abs() < steps[0].abs() / 2.0
            && steps[0].abs() > least_step;
        steps = if is_safe { [steps[1], step] } else { [half; 2] };
        // Halving would take a thousand steps to reach 0.
        let is_about_zero = best.0.signum() != other.0.signum()
            && best.0 != 0.0
            && other.0 != 0.0
            && half.abs() < 1e-12 * gaps[0].0;
        let x = if is_about_zero { 0.0 } else { best.0 + steps[1].abs().max(least_step).copysign(half) };
        (last, best) = (best, (x, f.number(x)?));
        if best.1.signum() == other.1.signum() {
            (other, steps) = (last, [best.0 - last.0; 2]);
        }
    }
}

/// Whether a gap that will not close is noise: the sign changes again close by, or the gap is slight beside the
/// change of f on both sides. The bracket's first ends are too far off to tell.
fn is_noise(f: &mut Sampled, space: &Space, best: Sample, other: Sample) -> Result<bool> {
    let ([low, high], size, mut is_slight) = (space.bounds[0], space.size(0, best.0), true);
    for ((x, value), way) in [(best, best.0 - other.0), (other, other.0 - best.0)] {
        let mut beside = |share: f64| f.trial(&[(x + (share * size).copysign(way)).clamp(low, high)]);
        for power in 5..16 {
            if beside(0.1f64.powi(power))?[0] * value.signum() <= 0.0 {
                return Ok(true);
            }
        }
        is_slight &= best.1.abs() <= 1e-4 * (beside(1e-2)?[0] - value).abs();
    }
    Ok(is_slight)
}

/// A step from the best sample; NaN for none.
fn propose(f: &mut Sampled, space: &Space, proposal: Proposal, samples: [Sample; 3]) -> Result<f64> {
    let [best, last, other] = samples;
    // Divided differences of x as a function of f.
    let slope = |a: Sample, b: Sample| (b.0 - a.0) / (b.1 - a.1);
    Ok(match proposal {
        Proposal::Tangent => {
            -best.1 / f.jacobian(&Column::repeat(1, best.0), &Column::repeat(1, best.1), space)?[0]
        }
        _ if proposal == Proposal::Middle || last.1.abs() <= best.1.abs() || last.1.is_infinite() => f64::NAN,
        Proposal::Parabola if last.0 != other.0 => {
            -best.1
                * (slope(best, last) - last.1 / (other.1 - best.1) * (slope(last, other) - slope(best, last)))
        }
        _ => -best.1 * slope(best, last),
    })
}

/// Marks the error for a sign change that is no root.
struct Jump;

fn jump(a: Sample, b: Sample) -> Error {
    let [from, to] = if a.0 < b.0 { [a.1, b.1] } else { [b.1, a.1] }.map(|value| text::rounded(value, 3));
    let x = text::short(a.0);
    let help =
        "that is a pole or a step; if f moves in small steps, give a `tol` that is wider than they are";
    Error::diverged(format!("the search did not converge to a root: f jumps from {from} to {to} at x = {x}"))
        .with_attachment(Jump)
        .with_help(help)
}
