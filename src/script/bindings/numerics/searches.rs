//! Roots, minima, fits and integrals of closures, which may run whole simulations.

use rhai::Dynamic;

use super::{answer, bounds, size};
use crate::error::{Error, Result};
use crate::model::Signature;
use crate::numerics::{Answer, Given, Quadrature, Search, SearchOptions, Variable};
use crate::script::api::{Api, Args};
use crate::script::builtins::Form;
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::routine::Routine;
use crate::script::running;
use crate::text;

const FUNCTION: Signature = Signature { name: "search", parameters: &["x"] };
const CONSTRAINT: Signature = Signature { name: "search's constraint", parameters: &["x"] };
const INTEGRAND: Signature = Signature { name: "function to integrate", parameters: &["x"] };

const OPTIONS: [&str; 8] =
    ["start", "method", "tol", "max_iterations", "bounds", "bracket", "equalities", "inequalities"];

pub(super) fn register(api: &mut Api) {
    api.section("Roots, integrals and optima");
    api.function(
        "root(f, options)",
        "Where `|x| ..` is 0, with `#{bracket or start, method: \"brent\" | \"bisection\" | \"newton\" | \"secant\" | \"broyden\", tol, max_iterations, bounds}`. `x` has the form of `start`. It returns `#{x, value, iterations}`, as the searches and programmes below do.",
        |args| search(args, &OPTIONS[..6], false, |search, f| search.find_root(f), |found, form| form.to_dynamic(&found.residuals)),
    );
    api.function(
        "fixed_point(g, options)",
        "Repeats x ← g(x) until it settles, with `#{start, tol, max_iterations}`.",
        |args| {
            let image = |found: &Answer, form: &Form| {
                let x: Vec<f64> = found.x.iter().zip(&found.residuals).map(|(x, step)| x + step).collect();
                form.to_dynamic(&x)
            };
            search(args, &OPTIONS[..4], false, |search, g| search.find_fixed_point(g), image)
        },
    );
    api.function(
        "integrate(f, a, b, options?)",
        "The integral of `|x| ..`, a number or a vector, from `a` to `b`, which may be infinite. The options are `#{method: \"adaptive\" | \"midpoint\" | \"trapezoid\" | \"simpson\" | \"gauss\", n, tol, points}`; `points` are where to split the range.",
        integrate,
    );
    api.function(
        "minimize(f, options)",
        "A local minimum, with `#{bracket or start, method, tol, max_iterations, bounds, equalities, inequalities}`. For one number there are \"brent\", \"bisection\", \"golden\" and \"fibonacci\"; for any, \"bfgs\", \"newton\", \"conjugate_gradient\", \"steepest_descent\" and \"nelder_mead\". `equalities` (= 0) and `inequalities` (≥ 0) are arrays of closures.",
        |args| search(args, &OPTIONS, true, |search, f| search.find_minimum(f), |found, _| found.value.into()),
    );
    api.function(
        "fit(residuals, options)",
        "Makes the sum of the squares of `|x| residuals` least, with `#{start, tol, max_iterations, bounds}`. `value` is that sum.",
        |args| search(args, &OPTIONS[..5], false, |search, f| search.find_fit(f), |found, _| found.value.into()),
    );
}

/// With the form of its results, which it learns from a call at `first`; without that they are numbers.
fn given(closure: Closure, form: &Form, first: Option<&[f64]>) -> Result<(Given<'static>, Form)> {
    let learn = |x: &[f64]| {
        let result = closure
            .invoke([form.to_dynamic(x)])
            .map_err(|error| error.in_context(|| format!("at x = {}", text::list(x))))?;
        Form::read("f(x)", &result)
            .map(|read| read.0)
            .map_err(|_| closure.wrong_result("a number, a vector or an array of them", &result))
    };
    let result = first.map_or(Ok(Form::Number), learn)?;
    let function = Box::new(Routine::new(closure, vec![form.clone()], result.clone()).with_callers_rights());
    Ok((Given { function, rows: result.size() }, result))
}

fn search(
    args: &mut Args,
    known: &[&str],
    gives_number: bool,
    find: for<'a> fn(Search<'a>, Given<'a>) -> Result<Answer>,
    value: fn(&Answer, &Form) -> Dynamic,
) -> Result<Dynamic> {
    let (f, mut options, host) =
        (args.take(0), OptionMap::new(args.take(1), known)?, running::runtime()?.host.clone());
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
    let is_plain = gives_number || settings.bracket.is_some();
    let mut search = Search::of(settings, &*host);
    let first = search.first_point()?;
    let mut constraints = |key: &str| {
        let one = |value: Dynamic| {
            Ok(given(Closure::for_solver(args, key, value.flatten(), &CONSTRAINT)?, &form, Some(&first))?.0)
        };
        options.take(key).into_iter().flat_map(convert::one_or_many).map(one).collect::<Result<Vec<_>>>()
    };
    (search.equalities, search.inequalities) = (constraints("equalities")?, constraints("inequalities")?);
    let (f, result) = given(closure, &form, Some(&first[..]).filter(|_| !is_plain))?;
    let found = find(search, f)?;
    let (x, value) = (form.to_dynamic(&found.x), value(&found, &result));
    answer(args, found, x, value)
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
    let (Given { mut function, rows }, form) =
        given(Closure::for_solver(args, "f", f, &INTEGRAND)?, &Form::Number, Some(&[inside]))?;
    let features = quadrature.has_goal().then(|| function.features(&[Variable::Axis(0)])).flatten();
    let partition = features.map(|mut features| quadrature.search(&mut features)).transpose()?;
    let mut values = vec![0.0; rows];
    let part = |row: usize| {
        let mut f = |x| function.evaluate(&[], &[x], &mut values).map(|()| values[row]);
        quadrature.within(&mut f, partition.as_ref(), &*host)
    };
    Ok(form.to_dynamic(&(0..rows).map(part).collect::<Result<Vec<_>>>()?))
}
