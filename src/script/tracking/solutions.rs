//! `solve_ode` on tracked numbers.

use rhai::{Dynamic, Map};

use super::holds_tracked;
use crate::error::Result;
use crate::kernel::{Scalar, tracking};
use crate::ode::{Limits, Method, Solution};
use crate::script::api::Args;
use crate::script::bindings::{ACTION, CONDITION, DERIVATIVE};
use crate::script::builtins::{Form, Math};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::routine::{Routine, with_world};
use crate::sensitivity::{Equation, Scheme, State, TrackedEvent, TrackedSolution, unsupported};

fn numbers(value: &Dynamic) -> Vec<Scalar> {
    let mut numbers = Vec::new();
    Math::from_tracked(value).and_then(|math| Form::of(&math)?.flatten(&math, &mut numbers));
    numbers
}

/// The derivatives of a solution, and its `times`. `given` are the call's arguments. `None` if nothing in it is tracked.
pub(in crate::script) fn track_solution(
    args: &Args,
    given: &[Dynamic],
    (solution, form): (&Solution, &Form),
    (method, limits): (&Method, Limits),
) -> Option<(TrackedSolution, Option<Vec<Scalar>>)> {
    if !tracking::is_live()
        || !(given.iter().any(|it| holds_tracked(it, true)) || with_world(|world| world.is_tracked()))
    {
        return None;
    }
    let options = given.get(3).and_then(|it| it.read_lock::<Map>().map(|it| it.clone())).unwrap_or_default();
    let option = |map: &Map, key: &str| map.get(key).map(Dynamic::flatten_clone).filter(|it| !it.is_unit());
    let track = || -> Result<_> {
        let is_refused = |key: &&str| {
            option(&options, key).is_some_and(|it| *key == "mass_matrix" || holds_tracked(&it, true))
        };
        if let Some(key) = ["mass_matrix", "dt", "method"].into_iter().find(is_refused) {
            return Err(unsupported(&format!("`{key}`")));
        }
        let expression = |value: Dynamic, signature, result: &Form| {
            let closure = Closure::for_solver(args, "f", value, signature)?;
            Routine::new(closure, vec![Form::Number, form.clone()], result.clone()).into_tracked()
        };
        let event = |given: Dynamic| {
            let given = convert::map("event", given.flatten())?;
            Ok(TrackedEvent {
                condition: expression(option(&given, "when").unwrap_or_default(), &CONDITION, &Form::Number)?,
                action: option(&given, "action").map(|it| expression(it, &ACTION, form)).transpose()?,
                stops: option(&given, "stop").is_some_and(|it| it.as_bool() == Ok(true)),
            })
        };
        let events = option(&options, "events")
            .into_iter()
            .flat_map(convert::one_or_many)
            .map(event)
            .collect::<Result<Vec<_>>>()?;
        let (y, span) = (numbers(&given[1]), numbers(&given[2]));
        let positions = if method.is_second_order() { y.len() / 2 } else { 0 };
        let equation = Equation { f: expression(given[0].clone(), &DERIVATIVE, form)?, positions };
        let scheme = Scheme::of_method(method, solution.stats().method == "radau", limits);
        TrackedSolution::new((equation, scheme), &events, solution, (State { t: span[0], y }, span[1]))
    };
    let found = track().map_err(|reason| tracking::lose(reason.at(args.origin()))).ok()?;
    Some((found, option(&options, "times").as_ref().map(numbers)))
}
