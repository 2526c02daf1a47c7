//! `solve_ode` and `solve_bvp`.

use rhai::Dynamic;

use super::solution::SolutionValue;
use crate::error::{Error, Result};
use crate::model::Signature;
use crate::numerics::VectorFunction;
use crate::ode::{self, Boundary, BoundaryMethod, Event, Limits, OdeOptions};
use crate::script::api::{Api, Args};
use crate::script::builtins::Form;
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::routine::Routine;
use crate::script::{running, tracking};
use crate::text;

pub(in crate::script) const DERIVATIVE: Signature = Signature { name: "derivative", parameters: &["t", "y"] };
pub(in crate::script) const CONDITION: Signature = Signature { name: "condition", parameters: &["t", "y"] };
pub(in crate::script) const ACTION: Signature =
    Signature { name: "solution's event", parameters: &["t", "y"] };
const BOUNDARY: Signature = Signature { name: "boundary condition", parameters: &["ya", "yb"] };
const GUESS: Signature = Signature { name: "guess", parameters: &["t"] };

pub(super) fn register(api: &mut Api) {
    api.section("Differential equations");
    api.function(
        "solve_ode(f, y0, span, options?)",
        "Solves y′ = `|t, y| ..` from `y0` over `[t0, t1]`, with `#{method: \"auto\", dt, rtol: 1e-8, atol, min_step, max_step, times, stops, mass_matrix, events: [#{when: |t, y| number, direction: 0, stop: false, action: |t, y| new_y}]}`.",
        solve_ode,
    );
    api.function(
        "solve_bvp(f, conditions, span, guess, options?)",
        "Solves y′ = `|t, y| ..` over `[a, b]` so that `|ya, yb| residuals` are 0, from a guess that is a state or `|t| state`. The options are `#{method: \"collocation\" | \"shooting\", tol: 1e-8}`.",
        solve_bvp,
    );
    super::solution::register(api);
}

fn span(value: &Dynamic) -> Result<[f64; 2]> {
    convert::pair("span", value, "[t0, t1]")
}

fn derivative(args: &mut Args, form: &Form) -> Result<Routine> {
    let f = args.take(0);
    let f = Closure::for_solver(args, "f", f, &DERIVATIVE)?;
    Ok(Routine::new(f, vec![Form::Number, form.clone()], form.clone()))
}

fn event(args: &Args, given: Dynamic, form: &Form) -> Result<Event<'static>> {
    let given = convert::map("event", given)
        .map_err(|error| error.with_help("write `events: [#{ when: |t, y| .. }]`"))?;
    let mut options = OptionMap::new(given.into(), &["when", "direction", "stop", "action"])?;
    let when = options.take("when").ok_or_else(|| {
        Error::invalid("an event needs a `when`").with_help("write `#{ when: |t, y| y[0] }`")
    })?;
    let when = Closure::for_solver(args, "when", when, &CONDITION)?;
    let condition = Routine::new(when, vec![Form::Number, form.clone()], Form::Number);
    let action = options.take("action").map(|action| Closure::for_solver(args, "action", action, &ACTION));
    let (action, form) = (action.transpose()?, form.clone());
    let act = |action: Closure| {
        move |time: f64, y: &mut [f64]| {
            let result = action.invoke([time.into(), form.to_dynamic(y)]);
            let result = result.and_then(|result| action.numbers_of(&form, &result));
            let context = || format!("in an event's action, at t = {}", text::short(time));
            y.copy_from_slice(&result.map_err(|error| error.in_context(context))?);
            Ok(())
        }
    };
    Ok(Event {
        condition: Box::new(condition),
        direction: options.direction()?,
        stops: options.read("stop", convert::boolean)?.unwrap_or(false),
        action: action.map(act).map(|action| Box::new(action) as _),
    })
}

fn solve_ode(args: &mut Args) -> Result<Dynamic> {
    const OPTIONS: [&str; 10] =
        ["method", "dt", "rtol", "atol", "min_step", "max_step", "times", "stops", "events", "mass_matrix"];
    let tracked = if tracking::is_on() { args.values.clone() } else { Vec::new() };
    let ((form, start), span, host) =
        (Form::read("y0", &args.take(1))?, span(&args.take(2))?, running::runtime()?.host.clone());
    let mut given = OptionMap::new(args.take(3), &OPTIONS)?;
    let f = args.take(0);
    let f = Closure::for_solver(args, "f", f, &DERIVATIVE)?;
    let [rtol, atol, min_step, max_step] =
        ["rtol", "atol", "min_step", "max_step"].map(|key| given.number(key));
    let options = OdeOptions {
        method: given.read("method", convert::plain)?.map(|it| it.to_method("method", &host.steppers)),
        dt: given.number("dt")?,
        limits: Limits {
            rtol: rtol?,
            atol: atol?,
            min_step: min_step?,
            max_step: max_step?.filter(|&step| step != f64::INFINITY),
        },
        times: given.read("times", convert::numbers)?,
        stops: given.read("stops", convert::numbers)?.unwrap_or_default(),
        mass: given.read("mass_matrix", |name, value| convert::plain(name, value)?.to_rows(name))?,
    };
    let events = given.take("events").map(convert::one_or_many).into_iter().flatten();
    let mut events = events.map(|given| event(args, given.flatten(), &form)).collect::<Result<Vec<_>>>()?;
    Routine::with_kept(f, vec![Form::Number, form.clone()], form.clone(), |f| {
        let is_compiled = f.is_exact();
        let (method, limits) =
            (options.method.clone().and_then(Result::ok).unwrap_or_default(), options.limits);
        let solution = ode::solve(f, &mut events, options, &*host, &start, span)?;
        let track = || tracking::track_solution(args, &tracked, (&solution, &form), (&method, limits));
        let tracked = (!tracked.is_empty()).then(track).flatten();
        Ok(Dynamic::from(SolutionValue::new(solution, form, is_compiled).with_derivatives(tracked)))
    })
}

fn solve_bvp(args: &mut Args) -> Result<Dynamic> {
    const METHODS: [(&str, BoundaryMethod); 2] =
        [("collocation", BoundaryMethod::Collocation), ("shooting", BoundaryMethod::Shooting)];
    let (conditions, span, given) = (args.take(1), span(&args.take(2))?, args.take(3));
    let mut options = OptionMap::new(args.take(4), &["method", "tol"])?;
    let method = options
        .read("method", |name, value| convert::choice(name, value, &METHODS))?
        .unwrap_or(BoundaryMethod::Collocation);
    let closure =
        given.is_fnptr().then(|| Closure::for_solver(args, "guess", given.clone(), &GUESS)).transpose()?;
    let first = closure.as_ref().map_or(Ok(given), |guess| guess.invoke_purely([span[0].into()]))?;
    let (form, first) = Form::read("guess", &first)?;

    let conditions = Closure::for_solver(args, "conditions", conditions, &BOUNDARY)?;
    let residuals = conditions.invoke_purely([form.to_dynamic(&first), form.to_dynamic(&first)])?;
    let (residuals, _) = Form::read("conditions(ya, yb)", &residuals)?;
    if residuals.size() != first.len() {
        let (given, needed) = (text::count(residuals.size(), "residual"), text::count(first.len(), "number"));
        let error = Error::invalid(format!("the boundary conditions give {given}, and y has {needed}"));
        return Err(error.with_help("give one condition for each number of y").at(conditions.place()));
    }
    let (mut function, host) = (derivative(args, &form)?, running::runtime()?.host.clone());
    let problem = Boundary {
        function: &mut function,
        conditions: &mut Routine::new(conditions, vec![form.clone(); 2], residuals),
        guess: &mut |time| {
            closure.as_ref().map_or_else(|| Ok(first.clone()), |guess| guess.evaluate(&form, [time.into()]))
        },
        span,
        tolerance: options.number("tol")?.unwrap_or(1e-8),
        context: &*host,
    };
    let solution = problem.solve(method)?;
    Ok(Dynamic::from(SolutionValue::new(solution, form.clone(), function.is_exact())))
}
