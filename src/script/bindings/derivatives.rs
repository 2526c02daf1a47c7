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
use crate::text;

const FUNCTION: Signature = Signature { name: "function", parameters: &["x"] };
const STENCILS: [(&str, Stencil); 3] =
    [("forward", [0.0, 1.0]), ("backward", [-1.0, 0.0]), ("central", [-1.0, 1.0])];

pub(super) fn register(api: &mut Api) {
    api.section("Derivatives");
    api.function(
        "derivative(f, x, options?)",
        "Of `|x| ..` at a number, array or vector `x`: exact where `f` compiles, also within a force. Like a search's, `f` may change and run worlds. `#{method: \"forward\" | \"backward\" | \"central\", h}` asks for finite differences. A gradient has the form of `x`; a Jacobian is a matrix with a row for each result.",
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

/// The closure in this argument, with the form and the numbers of what it gives at `x`.
fn sample(
    args: &mut Args,
    index: usize,
    name: &str,
    (form, x): &(Form, Vec<f64>),
) -> Result<(Closure, Form, Vec<f64>)> {
    let value = args.take(index);
    let closure = Closure::for_solver(args, name, value, &FUNCTION)?;
    let result = closure.invoke([form.to_dynamic(x)])?;
    let (result, numbers) =
        Form::read(&format!("{name}(x)"), &result).map_err(|error| error.at(closure.place()))?;
    Ok((closure, result, numbers))
}

/// Differences of a closure, which may do all that its caller may. `first` is what it gave at x before.
///
/// The last call is at x again. That leaves the world as it is there, and shows a closure that is no function of x.
fn differences(
    (closure, result, first): &(Closure, Form, Vec<f64>),
    (form, x): &(Form, Vec<f64>),
    take: impl FnOnce(&mut dyn FnMut(&[f64]) -> Result<Vec<f64>>) -> Result<Vec<Vec<f64>>>,
) -> Result<Matrix<f64>> {
    let mut f = |x: &[f64]| closure.numbers_of(result, &closure.invoke([form.to_dynamic(x)])?);
    let (columns, last) = (take(&mut f)?, f(x)?);
    if largest(first.iter().zip(&last).map(|(a, b)| a - b)) > 1e-10 * largest(first.iter().copied()) {
        let [first, last] = [first, &last].map(|values| text::list(values));
        let message = format!("`f` has no derivative: at the same x it gave {first}, and then {last}");
        return Err(Error::invalid(message).at(closure.place()).with_help(
            "start each call from the same state, by `world.fork()` or `restore`, and draw no random numbers",
        ));
    }
    Ok(Matrix::from_fn(columns[0].len(), columns.len(), |row, col| columns[col][row]))
}

fn point(value: &Dynamic) -> Result<(Form, Vec<f64>)> {
    Form::read("x", value).and_then(|point| all_finite("x", &point.1).map(|()| point))
}

fn differentiate(args: &mut Args, operator: Operator) -> Result<Dynamic> {
    let (point, mut options) = (point(&args.take(1))?, OptionMap::new(args.take(2), &["method", "h"])?);
    let h = options.number("h")?.map(|h| positive("h", h)).transpose()?;
    let stencil = options
        .read("method", |name, value| convert::choice(name, value, &STENCILS))?
        .or(h.map(|_| STENCILS[2].1));
    let sampled = sample(args, 0, "f", &point)?;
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
    let slopes = match routine.as_mut().and_then(exact) {
        Some(slopes) => slopes,
        None => {
            // For its warning.
            routine.map(|mut routine| routine.call(&[], x)).transpose()?;
            differences(&sampled, &point, |f| {
                if operator != Operator::Hessian {
                    return difference_columns(f, x, stencil, h);
                }
                let h = h.or(Some(1e-4 * largest(x.iter().copied()).max(1.0)));
                difference_columns(&mut |x| Ok(difference_columns(f, x, stencil, h)?.concat()), x, stencil, h)
            })?
        }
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
