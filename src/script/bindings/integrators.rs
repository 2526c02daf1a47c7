//! The list of integrators, and those that scripts write.

use std::sync::Arc;

use rhai::{Dynamic, FnPtr};

use super::world::map_of;
use crate::error::{Error, Result};
use crate::model::{Signature, Value};
use crate::ode::{Method, OwnRule, Slope, Span};
use crate::script::api::{Api, Args};
use crate::script::builtins::Form;
use crate::script::closure::Closure;
use crate::script::{convert, errors, running};
use crate::text;

const FIRST_ORDER: Signature = Signature { name: "stepper", parameters: &["f", "t", "y", "h"] };
const SECOND_ORDER: Signature = Signature { name: "stepper", parameters: &["accel", "t", "x", "v", "h"] };

pub(super) fn register(api: &mut Api) {
    api.section("Integrators");
    api.function(
        "integrators()",
        "A map for each built-in method, with `name`, `order`, `implicit`, `adaptive` and `symplectic`.",
        |_| {
            let describe = |name: &str, order: u32, [implicit, adaptive, symplectic]: [bool; 3]| {
                map_of([
                    ("name", name.into()),
                    ("order", i64::from(order).into()),
                    ("implicit", implicit.into()),
                    ("adaptive", adaptive.into()),
                    ("symplectic", symplectic.into()),
                ])
            };
            let own = Method::all()
                .map(|it| describe(it.name, it.order, [it.implicit, it.adaptive, it.symplectic]));
            let rapier = cfg!(feature = "rapier").then(|| describe("rapier", 1, [false; 3]));
            Ok(convert::to_dynamic(Value::Array(own.chain(rapier).collect()), &running::current_world()?))
        },
    );
    api.function("runge_kutta(tableau)", "A method with a fixed step, from the Butcher tableau `#{a, b, c}`. Use it wherever an integrator's name is accepted.", |args| {
        let tableau = convert::to_value(&convert::map("tableau", args.take(0))?.into(), None)?;
        let method = tableau.to_method("tableau", &running::runtime()?.host.steppers)?;
        Ok(convert::to_dynamic((&method).into(), &running::current_world()?))
    });
    api.function(
        "stepper(name, closure)",
        "Names a method of your own: `|f, t, y, h| y_next` with `f.call(t, y)`, or `|accel, t, x, v, h| [x, v]` with `accel.call(t, x, v)`, all on arrays.",
        define,
    );
}

fn define(args: &mut Args) -> Result<Dynamic> {
    let (name, given) = (convert::string("name", &args.take(0))?, convert::closure("closure", args.take(1))?);
    let rule = [(&FIRST_ORDER, 1), (&SECOND_ORDER, 2)].into_iter().find_map(|(signature, parts)| {
        let closure = Closure::for_solver(args, "closure", given.clone().into(), signature).ok()?;
        Some(Rule { closure, parts })
    });
    let rule = rule.ok_or_else(|| {
        Error::invalid("the closure of a stepper takes 4 or 5 parameters")
            .with_help("write `|f, t, y, h| ..` or `|accel, t, x, v, h| ..`")
    })?;
    let runtime = running::runtime()?;
    runtime.host.steppers.define(&name, Some(Arc::new(rule)))?;
    runtime.captures.add_owner(&runtime, format!("stepper {name}"), vec![(name.clone(), given.into())]);
    Ok(name.into())
}

struct Rule {
    closure: Closure,
    /// How many arrays its state has: y, or x and v.
    parts: usize,
}

scoped_tls_hkt::scoped_thread_local!(
    /// What the running stepper's first parameter calls.
    static mut SLOPE: for<'a> &'a mut (dyn FnMut(&[&mut Dynamic]) -> Result<Dynamic> + 'a)
);

fn slope_pointer() -> Result<FnPtr> {
    let call = |_: rhai::NativeCallContext, args: &mut [&mut Dynamic]| {
        let result = if SLOPE.is_set() {
            SLOPE.with(|slope| slope(args))
        } else {
            Err(Error::invalid("a stepper's `f` works only within its step"))
        };
        result.map_err(errors::to_rhai)
    };
    #[allow(deprecated, reason = "Rhai marks its volatile interfaces so; its version is pinned")]
    FnPtr::from_fn("slope", call).map_err(|error| Error::invalid(error.to_string()))
}

impl OwnRule for Rule {
    fn is_second_order(&self) -> bool {
        self.parts == 2
    }

    fn step(&self, f: &mut Slope, span: Span, y: &[f64], next: &mut [f64]) -> Result<()> {
        let len = y.len() / self.parts;
        let (part, usage) = (Form::numbers(len), ["f.call(t, y)", "accel.call(t, x, v)"][self.parts - 1]);
        let mut slope = |args: &[&mut Dynamic]| {
            let state = args.iter().skip(1).map(|array| part.numbers_of(array)).collect::<Option<Vec<_>>>();
            let time = args.first().and_then(|time| convert::as_number(time));
            let (Some(time), Some(state)) = (time, state.filter(|state| state.len() == self.parts)) else {
                let message = format!("write `{usage}`, where each part of the state is {}", part.describe());
                return Err(Error::invalid(message));
            };
            let mut result = vec![0.0; len];
            f(time, &state.concat(), &mut result).map(|()| part.to_dynamic(&result))
        };
        let state = (0..self.parts).map(|index| part.to_dynamic(&y[index * len..]));
        let args =
            [slope_pointer()?.into(), span.start.into()].into_iter().chain(state).chain([span.h.into()]);
        let whole = if self.parts == 1 { part.clone() } else { Form::Array(vec![part.clone(); 2]) };
        let result = SLOPE.set(&mut slope, || self.closure.evaluate(&whole, args));
        let context = || format!("in the stepper, at t = {}", text::short(span.start));
        next.copy_from_slice(&result.map_err(|error| error.in_context(context))?);
        Ok(())
    }
}
