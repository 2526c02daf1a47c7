//! Roots, minima, fits and integrals of closures, which may run whole simulations.

use std::cell::RefCell;
use std::rc::Rc;

use rhai::Dynamic;

use super::searched::{Searched, Tally};
use super::{answer, bounds, size};
use crate::error::{Error, Result};
use crate::model::Signature;
use crate::numerics::{
    Answer, Exhausted, Given, Quadrature, Search, SearchOptions, Variable, VectorFunction, largest,
};
use crate::script::api::{Api, Args};
use crate::script::builtins::{Form, Matrix};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::routine::Routine;
use crate::script::running;
use crate::text;

const FUNCTION: Signature = Signature { name: "search", parameters: &["x"] };
const CONSTRAINT: Signature = Signature { name: "search's constraint", parameters: &["x"] };
const INTEGRAND: Signature = Signature { name: "function to integrate", parameters: &["x"] };

const OPTIONS: [&str; 10] = [
    "start",
    "method",
    "tol",
    "max_iterations",
    "partial",
    "exact",
    "bounds",
    "bracket",
    "equalities",
    "inequalities",
];

/// What tells the searches apart.
struct Kind {
    options: &'static [&'static str],
    find: for<'a> fn(Search<'a>, Given<'a>) -> Result<Answer>,
    /// How bad a point is, from its x and the closure's results.
    score: fn(&[f64], &[f64]) -> f64,
    value: Value,
}

#[derive(PartialEq)]
enum Value {
    /// What the closure gives, which is one number for a minimum.
    Results,
    Least,
    Squares,
}

fn squares(numbers: impl Iterator<Item = f64>) -> f64 {
    numbers.map(|it| it * it).sum()
}

const ROOT: Kind = Kind {
    options: OPTIONS.split_at(8).0,
    find: |search, f| search.find_root(f),
    score: |_, results| largest(results.iter().copied()),
    value: Value::Results,
};
const FIXED_POINT: Kind = Kind {
    options: OPTIONS.split_at(5).0,
    find: |search, g| {
        let mut found = search.find_fixed_point(g)?;
        found.residuals.iter_mut().zip(&found.x).for_each(|(step, x)| *step += x);
        Ok(found)
    },
    score: |x, image| largest(x.iter().zip(image).map(|(x, image)| image - x)),
    value: Value::Results,
};
const MINIMUM: Kind = Kind {
    options: &OPTIONS,
    find: |search, f| search.find_minimum(f),
    score: |_, results| results[0],
    value: Value::Least,
};
const FIT: Kind = Kind {
    options: OPTIONS.split_at(7).0,
    find: |search, f| search.find_fit(f),
    score: |_, results| squares(results.iter().copied()),
    value: Value::Squares,
};

pub(super) fn register(api: &mut Api) {
    api.section("Roots, integrals and optima");
    api.function(
        "root(f, options)",
        "Where `|x| ..` is 0, with `#{bracket or start, method: \"brent\" | \"bisection\" | \"newton\" | \"secant\" | \"broyden\", tol, max_iterations, bounds}`. `x` has the form of `start`. Each search returns `#{x, value, iterations, evaluations, converged, exact}`, where `exact` says whether it used exact derivatives. With `#{exact: true}`, inexact ones are an error. With `#{partial: true}`, a search that reaches `max_iterations` returns its best point.",
        |args| search(args, &ROOT),
    );
    api.function(
        "fixed_point(g, options)",
        "Repeats x ← g(x) until it settles, with `#{start, tol, max_iterations}`.",
        |args| search(args, &FIXED_POINT),
    );
    api.function(
        "integrate(f, a, b, options?)",
        "The integral of `|x| ..`, a number or a vector, from `a` to `b`, which may be infinite. The options are `#{method: \"adaptive\" | \"midpoint\" | \"trapezoid\" | \"simpson\" | \"gauss\", n, tol, points}`; `points` are where to split the range.",
        integrate,
    );
    api.function(
        "minimize(f, options)",
        "A local minimum, with `#{bracket or start, method, tol, max_iterations, bounds, equalities, inequalities}`. For one number there are \"brent\", \"bisection\", \"golden\" and \"fibonacci\"; for any, \"bfgs\", \"newton\", \"conjugate_gradient\", \"steepest_descent\" and \"nelder_mead\". `equalities` (= 0) and `inequalities` (≥ 0) are arrays of closures.",
        |args| search(args, &MINIMUM),
    );
    api.function(
        "fit(residuals, options)",
        "Minimises the sum of the squares of `|x| residuals`, with `#{start, tol, max_iterations, bounds}`. `value` is that sum. The result also has the `residuals`, and the `covariance` and the standard `errors` of x, which are `()` where the data don't determine them.",
        |args| search(args, &FIT),
    );
}

/// With the form of its results, which it learns from a call at `first`; without that they are numbers.
fn routine(closure: Closure, form: &Form, first: Option<&[f64]>) -> Result<(Routine, Form)> {
    let learn = |x: &[f64]| {
        let result = closure
            .invoke([form.to_dynamic(x)])
            .map_err(|error| error.in_context(|| format!("at x = {}", text::list(x))))?;
        Form::read("f(x)", &result)
            .map(|read| read.0)
            .map_err(|_| closure.wrong_result("a number, a vector or an array of them", &result))
    };
    let result = first.map_or(Ok(Form::Number), learn)?;
    Ok((Routine::new(closure, vec![form.clone()], result.clone()).with_callers_rights(), result))
}

fn search(args: &mut Args, kind: &Kind) -> Result<Dynamic> {
    let (f, mut options, runtime) =
        (args.take(0), OptionMap::new(args.take(1), kind.options)?, running::runtime()?);
    let (is_closure, start) = (f.is_fnptr(), options.read("start", Form::read)?);
    let advise = |error: Error| match is_closure {
        true => error.with_help("several unknowns come in one array: write `|v| v[0] + v[1]`"),
        false => error,
    };
    let closure = Closure::for_solver(args, "f", f, &FUNCTION).map_err(advise)?;
    let (form, start) = start.map_or((Form::Number, None), |(form, start)| (form, Some(start)));
    let settings = SearchOptions {
        start,
        bracket: options.read("bracket", |name, value| convert::pair(name, value, "[low, high]"))?,
        bounds: options.read("bounds", bounds)?,
        method: options.read("method", convert::string)?,
        tolerance: options.number("tol")?,
        max_iterations: options.read("max_iterations", size)?,
    };
    let [is_partial, must_be_exact] = ["partial", "exact"].map(|key| options.read(key, convert::boolean));
    let (is_partial, is_plain) =
        (is_partial? == Some(true), kind.value == Value::Least || settings.bracket.is_some());
    let tally = Tally::new(must_be_exact? == Some(true), runtime.options.on_progress.clone());
    let mut search = Search::of(settings, &*runtime.host);
    let (first, mut all) = (search.first_point()?, Vec::new());
    let mut given = |(routine, result): (Routine, Form), score| {
        let searched =
            Rc::new(RefCell::new(Searched { routine, tally: tally.clone(), score, has_slopes: false }));
        all.push(searched.clone());
        (Given { function: Box::new(searched), rows: result.size() }, result)
    };
    let mut constraints = |key: &str| {
        let one = |value: Dynamic| {
            Ok(given(
                routine(Closure::for_solver(args, key, value.flatten(), &CONSTRAINT)?, &form, Some(&first))?,
                None,
            )
            .0)
        };
        options.take(key).into_iter().flat_map(convert::one_or_many).map(one).collect::<Result<Vec<_>>>()
    };
    (search.equalities, search.inequalities) = (constraints("equalities")?, constraints("inequalities")?);
    let (f, result) =
        given(routine(closure, &form, Some(&first[..]).filter(|_| !is_plain))?, Some(kind.score));
    let outcome = (kind.find)(search, f);
    let is_converged = outcome.is_ok();
    let outcome = outcome.or_else(|error| {
        let Some(Exhausted { x, iterations }) = error.attachment() else { return Err(error) };
        // Under constraints the least value may lie outside them.
        let x = tally.borrow().best.as_ref().filter(|_| all.len() == 1).map_or(x.clone(), |best| best.1.clone());
        if !is_partial {
            let help = "start nearer, try another method, or raise `max_iterations`; `partial: true` returns that point";
            return Err(error.with_label(format!("its best point was x = {}", text::list(&x))).with_help(help));
        }
        let mut residuals = vec![0.0; result.size()];
        all[all.len() - 1].clone().evaluate(&[], &x, &mut residuals)?;
        Ok(Answer { residuals: residuals.clone(), ..Answer::new(&x, (kind.score)(&x, &residuals), *iterations) })
    });
    // A method that has asked for no derivative says whether it could have had one.
    if let (Ok(found), true) = (&outcome, kind.options.contains(&"exact")) {
        all.iter().for_each(|it| it.borrow_mut().try_slopes(&found.x));
    }
    let (found, tally) = (tally.borrow().end(outcome)?, tally.borrow());
    let value =
        if kind.value == Value::Results { result.to_dynamic(&found.residuals) } else { found.value.into() };
    let mut more =
        vec![("evaluations", (tally.evaluations as i64).into()), ("converged", is_converged.into())];
    more.extend(kind.options.contains(&"exact").then(|| ("exact", tally.inexact.is_none().into())));
    if kind.value == Value::Squares {
        let covariance = found.covariance.as_ref();
        let errors =
            covariance.map(|all| all.iter().enumerate().map(|(at, row)| row[at].sqrt()).collect::<Vec<_>>());
        more.extend([
            ("residuals", result.to_dynamic(&found.residuals)),
            (
                "covariance",
                covariance.map_or(Dynamic::UNIT, |all| {
                    Dynamic::from(Matrix { cols: all.len(), entries: all.concat() })
                }),
            ),
            ("errors", errors.map_or(Dynamic::UNIT, |errors| form.to_dynamic(&errors))),
        ]);
    }
    let x = form.to_dynamic(&found.x);
    let mut entries = convert::map("the answer", answer(args, found, x, value)?)?;
    entries.extend(more.into_iter().map(|(key, value)| (key.into(), value)));
    Ok(entries.into())
}

fn integrate(args: &mut Args) -> Result<Dynamic> {
    let (f, [a, b]) =
        (args.take(0), [convert::number("a", &args.take(1))?, convert::number("b", &args.take(2))?]);
    let (mut options, host) =
        (OptionMap::new(args.take(3), &["method", "n", "tol", "points"])?, running::runtime()?.host.clone());
    let mut quadrature = Quadrature::over(a, b);
    quadrature.method = options.read("method", convert::string)?;
    (quadrature.n, quadrature.tolerance) = (options.read("n", size)?, options.number("tol")?);
    let points = options
        .read("points", convert::numbers)
        .map_err(|error: Error| error.with_help("they are where to split the range; a rule's count is `n`"));
    quadrature.points = points?.unwrap_or_default();

    let inside = match [a.min(b), a.max(b)] {
        [low, high] if (high - low).is_finite() => low + 0.437_1 * (high - low),
        [low, high] => 0.437_1f64.max(low + 0.437_1 * low.abs()).min(high - 0.437_1 * high.abs().max(1.0)),
    };
    let (mut function, form) =
        routine(Closure::for_solver(args, "f", f, &INTEGRAND)?, &Form::Number, Some(&[inside]))?;
    let rows = form.size();
    let features = quadrature.has_goal().then(|| function.features(&[Variable::Axis(0)])).flatten();
    let partition = features.map(|mut features| quadrature.search(&mut features)).transpose()?;
    let mut values = vec![0.0; rows];
    let part = |row: usize| {
        let mut f = |x| function.evaluate(&[], &[x], &mut values).map(|()| values[row]);
        quadrature.within(&mut f, partition.as_ref(), &*host)
    };
    Ok(form.to_dynamic(&(0..rows).map(part).collect::<Result<Vec<_>>>()?))
}
