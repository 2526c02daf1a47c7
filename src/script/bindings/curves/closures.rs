//! The closures of curves. A curve never changes, so each keeps what it read when the curve was made.

use std::sync::Mutex;

use rhai::{Array, Dynamic, FnPtr, Map};

use super::makers::Order;
use crate::curve::UserFunction;
use crate::error::{Error, Result};
use crate::kernel::Truth;
use crate::script::builtins::{Form, Math};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::ScriptCurve;
use crate::script::routine::{Routine, with_world};
use crate::script::running::{self, Access};
use crate::script::runtime::locked;
use crate::text;
use crate::world::{Role, Signature, World};

pub(super) static CURVE: Signature = Signature { name: "curve", parameters: &["u"] };
pub(super) static BLENDING: Signature = Signature { name: "blending function", parameters: &["u"] };
pub(super) static TIMING: Signature = Signature { name: "timing", parameters: &["t"] };

/// Gives the closures within these values their own copies of what they have captured. Returns how
/// deeply curves lie within them.
pub(super) fn freeze(values: &mut [Dynamic]) -> Result<usize> {
    freeze_all(values.iter_mut(), 12)
}

fn freeze_all<'a>(mut values: impl Iterator<Item = &'a mut Dynamic>, levels: usize) -> Result<usize> {
    values.try_fold(0, |depth, value| Ok(freeze_nested(value, levels)?.max(depth)))
}

fn freeze_nested(value: &mut Dynamic, levels: usize) -> Result<usize> {
    let Some(levels) =
        levels.checked_sub(1).filter(|_| value.is_shared() || convert::as_number(value).is_none())
    else {
        return Ok(0);
    };
    if value.is_shared() {
        let in_use = || {
            Error::invalid("this closure uses a variable while a method is being called on that variable")
                .with_help("first keep what it needs in a variable of its own")
        };
        let mut copy = value.read_lock::<Dynamic>().ok_or_else(in_use)?.clone();
        let depth = freeze_nested(&mut copy, levels + 1)?;
        *value = copy.into_shared();
        return Ok(depth);
    }
    if let Some(mut items) = value.write_lock::<Array>() {
        return freeze_all(items.iter_mut(), levels);
    }
    if let Some(mut entries) = value.write_lock::<Map>() {
        return freeze_all(entries.values_mut(), levels);
    }
    if let Some(mut pointer) = value.write_lock::<FnPtr>() {
        return freeze_all(pointer.iter_curry_mut(), levels);
    }
    Ok(ScriptCurve::of(value).map_or(0, |curve| curve.making.depth))
}

/// The form that the first result of a closure for this job has, or what it should have been.
fn form_of(signature: &Signature, result: &Dynamic) -> Result<Form, &'static str> {
    let math = Math::from_dynamic(result);
    match &math {
        _ if *signature == BLENDING => {
            let weights = math.and_then(|it| it.numbers().ok()).filter(|weights| !weights.is_empty());
            weights.map(|weights| Form::numbers(weights.len())).ok_or("an array of weights")
        }
        Some(number) if number.as_number().is_some() => Ok(Form::Number),
        _ if *signature == TIMING => Err("a number"),
        _ => convert::as_vector(result).map(|_| Form::Vector).ok_or("a number or a vector"),
    }
}

pub(super) fn function(
    order: &Order,
    name: &str,
    given: &Dynamic,
    signature: &'static Signature,
    span: [f64; 2],
) -> Result<(UserFunction, Form)> {
    let role = Role::Routine(signature);
    let closure =
        Closure::new(order.runtime, convert::closure(name, given.clone())?, Some(role), order.state, None)?;
    let first = closure.invoke_purely([span[0].into()])?;
    let form = form_of(signature, &first).map_err(|expected| closure.wrong_result(expected, &first))?;
    let expression = Routine::new(closure.clone(), vec![Form::Number], form.clone()).into_expression();

    let is_called = expression.as_ref().map_or(true, |expression| expression.fault != Truth::FALSE);
    let (world, result) =
        (Mutex::new(if is_called { with_world(World::fork) } else { World::new() }), form.clone());
    let called = UserFunction::called(form.size(), span, move |u| {
        let call = |_: &_| closure.numbers_of(&result, &closure.invoke([u.into()])?);
        running::lend(&mut locked(&world), &closure.runtime, Access::Function(role), None, call)
            .map_err(|error| error.in_context(|| format!("in the {}, at {}", signature.name, text::short(u))))
    });
    match expression {
        Ok(expression) => Ok((called.with_expression(expression), form)),
        Err(reason) => {
            if !order.runtime.options.interpret {
                order.runtime.host.warn(role.interpreted(&reason));
            }
            Ok((called, form))
        }
    }
}
