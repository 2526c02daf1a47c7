//! Curves whose points are tracked. Most kinds are linear in their points, so moving each in turn gives the exact derivatives.

use rhai::Dynamic;

use super::holds_tracked;
use super::natives::Call;
use crate::curve::{AnyCurve, Point};
use crate::error::{Error, Result};
use crate::kernel::{Scalar, hash};
use crate::numerics::largest;
use crate::script::bindings::make_curve;
use crate::script::builtins::{Form, Math};
use crate::script::curves::ScriptCurve;
use crate::script::errors::RhaiResult;
use crate::script::running;

pub(super) fn make(call: &mut Call) -> RhaiResult<Dynamic> {
    call.then(|call, result| match ScriptCurve::of(result) {
        Some(made) if call.given.iter().any(|it| holds_tracked(it, true)) => {
            add_variations(call, &made.curve)
        }
        _ => Ok(()),
    })
}

fn add_variations(call: &Call, curve: &AnyCurve) -> Result<()> {
    const MAX_NUMBERS: usize = 3000;
    let not_linear = || {
        Error::invalid(format!(
            "a `{}` curve carries a derivative only by its points and tangents, and only if it is linear in those; its `times`, knots and weights carry none",
            call.name()
        ))
    };
    let (mut forms, mut numbers) = (Vec::new(), Vec::new());
    for (index, given) in call.given.iter().enumerate().filter(|it| holds_tracked(it.1, true)) {
        let math = Math::from_tracked(given).ok_or_else(not_linear)?;
        let form = Form::of(&math).ok_or_else(not_linear)?;
        form.flatten(&math, &mut numbers);
        forms.push((index, form));
    }
    let moved: Vec<usize> = (0..numbers.len()).filter(|&at| numbers[at].is_tracked()).collect();
    if moved.len() > MAX_NUMBERS {
        return Err(Error::invalid(format!(
            "a curve carries the derivatives of at most {MAX_NUMBERS} numbers"
        )));
    }
    let (runtime, step) =
        (running::runtime()?, crate::numerics::first_normal([largest(numbers.iter().map(|it| it.value()))]));
    let with = |share: &dyn Fn(usize) -> f64| {
        let (mut args, mut numbers) = (
            call.given.clone(),
            numbers.iter().enumerate().map(|(at, it)| Scalar::from(it.value() + step * share(at))),
        );
        forms.iter().for_each(|(index, form)| {
            args[*index] = form.build(&mut numbers).to_dynamic().unwrap_or_default()
        });
        make_curve(&runtime, call.context.global_runtime_state(), call.name(), args)
            .map(|it| it.curve)
            .map_err(|_| not_linear())
    };
    let others = moved.iter().map(|&index| with(&|at| f64::from(at == index))).collect::<Result<Vec<_>>>()?;
    let share = |at: usize| if numbers[at].is_tracked() { hash(at as f64, 1.0) } else { 0.0 };
    let (mixed, [start, end]) = (with(&share)?, curve.domain());
    for sample in 0..2 * moved.len() + 5 {
        let u = start + (end - start) * (sample as f64 * 0.618_033_988_75).fract();
        let (here, mut sum) = (curve.at(u)?, Point::zeros());
        for (&at, other) in moved.iter().zip(&others) {
            sum += share(at) * (other.at(u)? - here);
        }
        if mixed.domain() != [start, end] || (mixed.at(u)? - here - sum).amax() > 1e-9 * step {
            return Err(not_linear());
        }
    }
    curve.track(moved.iter().map(|&at| numbers[at].variation() / step).zip(others).collect());
    Ok(())
}
