//! Derivatives of any closure.

use rhai::Dynamic;

use crate::check::{all_finite, positive};
use crate::error::{Error, Result};
use crate::model::Signature;
use crate::numerics::{Stencil, VectorFunction, difference_columns, largest};
use crate::script::api::{Api, Args};
use crate::script::builtins::{Form, MAX_ITEMS, Matrix, Operator};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::options::OptionMap;
use crate::script::routine::Routine;
use crate::script::tracking::{self, Differentiated};
use crate::text;

const FUNCTION: Signature = Signature { name: "function", parameters: &["x"] };
const CENTRAL: Stencil = [-1.0, 1.0];
/// Without a stencil it is exact.
const METHODS: [(&str, Option<Stencil>); 4] = [
    ("forward", Some([0.0, 1.0])),
    ("backward", Some([-1.0, 0.0])),
    ("central", Some(CENTRAL)),
    ("exact", None),
];

pub(super) fn register(api: &mut Api) {
    api.section("Derivatives");
    api.function(
        "derivative(f, x, options?)",
        "Differentiates `f`, a closure `|x| ..`, at a number, array or vector `x`, also within a force. `f` may make and run worlds, and solve equations. The result is exact where possible; with `#{method: \"exact\"}`, anything else is an error. `#{method: \"forward\" | \"backward\" | \"central\", h}` asks for finite differences. A gradient has the form of `x`; a Jacobian is a matrix with a row for each result.",
        |args| differentiate(args, Operator::Derivative),
    );
    api.function("gradient(f, x, options?)", "", |args| differentiate(args, Operator::Gradient));
    api.function("jacobian(f, x, options?)", "", |args| differentiate(args, Operator::Jacobian));
    api.function("hessian(f, x, options?)", "", |args| differentiate(args, Operator::Hessian));
    api.function("divergence(f, x, options?)", "", |args| differentiate(args, Operator::Divergence));
    api.function("curl(f, x, options?)", "", |args| differentiate(args, Operator::Curl));
    api.function(
        "check_derivative(f, df, x)",
        "The largest gap between `df` and finite differences of `f`, at `x`.",
        check,
    );
}

/// A closure, with the form and the numbers of what it has given.
type Sample = (Closure, Form, Vec<f64>);

fn sample_of(closure: Closure, name: &str, result: &Dynamic) -> Result<Sample> {
    let (result, numbers) =
        Form::read(&format!("{name}(x)"), result).map_err(|error| error.at(closure.place()))?;
    Ok((closure, result, numbers))
}

/// The closure in this argument, at `x`.
fn sample(args: &mut Args, index: usize, name: &str, (form, x): &(Form, Vec<f64>)) -> Result<Sample> {
    let value = args.take(index);
    let closure = Closure::for_solver(args, name, value, &FUNCTION)?;
    let result = closure.invoke([form.to_dynamic(x)])?;
    sample_of(closure, name, &result)
}

/// Shows a closure that is no function of x.
fn require_same((closure, _, first): &Sample, last: &[f64]) -> Result<()> {
    if largest(first.iter().zip(last).map(|(a, b)| a - b)) > 1e-10 * largest(first.iter().copied()) {
        let [first, last] = [first, last].map(text::list);
        let message = format!("`f` has no derivative: at the same x it gave {first}, and then {last}");
        return Err(Error::invalid(message).at(closure.place()).with_help(
            "start each call from the same state, by `world.fork()` or `restore`, and draw no random numbers",
        ));
    }
    Ok(())
}

/// Differences of a closure, which may do all that its caller may. The last call is at x again, which leaves the world as it is there.
fn differences(
    sampled @ (closure, result, _): &Sample,
    (form, x): &(Form, Vec<f64>),
    take: impl FnOnce(&mut dyn FnMut(&[f64]) -> Result<Vec<f64>>) -> Result<Vec<Vec<f64>>>,
) -> Result<Matrix<f64>> {
    let mut f = |x: &[f64]| closure.numbers_of(result, &closure.invoke([form.to_dynamic(x)])?);
    let columns = take(&mut f)?;
    require_same(sampled, &f(x)?)?;
    Ok(Matrix::from_fn(columns[0].len(), columns.len(), |row, col| columns[col][row]))
}

fn point(value: &Dynamic) -> Result<(Form, Vec<f64>)> {
    Form::read("x", value).and_then(|point| all_finite("x", &point.1).map(|()| point))
}

fn differentiate(args: &mut Args, operator: Operator) -> Result<Dynamic> {
    let (point, mut options) = (point(&args.take(1))?, OptionMap::new(args.take(2), &["method", "h"])?);
    let h = options.number("h")?.map(|h| positive("h", h)).transpose()?;
    let method = options.read("method", |name, value| convert::choice(name, value, &METHODS))?;
    let (must_be_exact, stencil) = (method == Some(None), method.unwrap_or(h.map(|_| CENTRAL)));
    if must_be_exact && h.is_some() {
        return Err(Error::invalid("an exact derivative takes no `h`").with_help("leave one of them out"));
    }
    let (sampled, mut tracked) = if must_be_exact {
        let f = args.take(0);
        let closure = Closure::for_solver(args, "f", f, &FUNCTION)?;
        let Differentiated { result, slopes } = tracking::differentiate(&closure, &point.0, &point.1)?;
        (sample_of(closure, "f", &result)?, Some(slopes))
    } else {
        (sample(args, 0, "f", &point)?, None)
    };
    let ((closure, result, _), (form, x)) = (&sampled, &point);
    operator.check(form, result)?;
    let rows = if operator == Operator::Hessian { x.len() } else { result.size() };
    if rows.saturating_mul(x.len()) > MAX_ITEMS {
        let message = format!("{rows} x {} derivatives are too many: the most is {MAX_ITEMS}", x.len());
        return Err(Error::invalid(message));
    }
    crate::platform::budget::reserve(rows * x.len(), 32)?;

    let exact = |routine: &mut Routine| {
        let entries = if operator == Operator::Hessian {
            routine.exact_hessian(x)
        } else {
            routine.dense_jacobian(x, rows)
        };
        Some(Matrix { cols: x.len(), entries: entries? })
    };
    let mut routine = stencil
        .is_none()
        .then(|| Routine::new(closure.clone(), vec![form.clone()], result.clone()).with_callers_rights());
    let of_formula = routine.as_mut().and_then(exact);
    if of_formula.is_none() && operator == Operator::Hessian && must_be_exact {
        let error = Error::invalid("a Hessian is exact only where `f` compiles")
            .with_help("leave `method` out, for differences");
        return Err(error.at(closure.place()));
    }
    if let Some(routine) = routine.as_mut().filter(|_| of_formula.is_none() && !must_be_exact) {
        match operator == Operator::Hessian {
            // For its warning.
            true => drop(routine.call(&[], x)?),
            false => {
                let (values, slopes) = routine.call_tracked(x)?;
                tracked = require_same(&sampled, &values).map(|()| slopes.ok().map(Ok))?;
            }
        }
    }
    let slopes = match (of_formula, tracked) {
        (Some(slopes), _) => slopes,
        (_, Some(entries)) => Matrix { cols: x.len(), entries: entries? },
        _ => differences(&sampled, &point, |f| {
            if operator != Operator::Hessian {
                return difference_columns(f, x, stencil, h);
            }
            let h = h.or(Some(1e-4 * largest(x.iter().copied()).max(1.0)));
            difference_columns(&mut |x| Ok(difference_columns(f, x, stencil, h)?.concat()), x, stencil, h)
        })?,
    };
    Ok(operator.apply(form, result, slopes.map(Into::into)).to_dynamic().unwrap_or_default())
}

fn check(args: &mut Args) -> Result<Dynamic> {
    let point = point(&args.take(2))?;
    let (sampled, (.., claimed)) = (sample(args, 0, "f", &point)?, sample(args, 1, "df", &point)?);
    let slopes = differences(&sampled, &point, |f| difference_columns(f, &point.1, None, None))?.entries;
    if claimed.len() != slopes.len() {
        let (given, needed) = (text::count(claimed.len(), "number"), slopes.len());
        return Err(Error::invalid(format!("`df` gives {given}, and the derivative of `f` has {needed}")));
    }
    Ok(largest(claimed.iter().zip(slopes).map(|(claimed, slope)| claimed - slope)).into())
}
