//! The closures of curves. A curve never changes, so each keeps what it read when the curve was made.

use std::sync::Mutex;

use rhai::Dynamic;

use super::makers::Order;
use crate::curve::UserFunction;
use crate::error::Result;
use crate::kernel::Truth;
use crate::model::{Role, Signature};
use crate::platform::threads::locked;
use crate::script::builtins::{Form, Math};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::routine::{Routine, with_world};
use crate::script::running::{self, Access};
use crate::text;
use crate::world::World;

pub(super) static CURVE: Signature = Signature { name: "curve", parameters: &["u"] };
pub(super) static BLENDING: Signature = Signature { name: "blending function", parameters: &["u"] };
pub(super) static TIMING: Signature = Signature { name: "timing", parameters: &["t"] };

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
        Closure::new(order.runtime, convert::closure(name, given.clone())?, Some(role), order.state)?;
    let first = closure.invoke_purely([span[0].into()])?;
    let form = form_of(signature, &first).map_err(|expected| closure.wrong_result(expected, &first))?;
    let expression = Routine::new(closure.clone(), vec![Form::Number], form.clone()).into_expression();

    let is_called = expression.as_ref().map_or(true, |expression| expression.fault != Truth::FALSE);
    let (world, result) =
        (Mutex::new(if is_called { with_world(World::fork) } else { World::new() }), form.clone());
    let called = UserFunction::called(form.size(), span, move |u| {
        let call = |_: &_| closure.numbers_of(&result, &closure.invoke([u.into()])?);
        running::with_world(&mut locked(&world), &closure.runtime, Access::Function(role), call)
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
