//! Functions of numbers.

use std::f64::consts::PI;

use super::operators::{arithmetic, require_exact};
use super::{Builtin, Checks, MAX_ITEMS, Math, builtin};
use crate::error::{Error, Result};
use crate::kernel::{Binary, Scalar, Truth, Unary};

pub(super) const ALL: &[Builtin] = &[
    builtin("sqrt(x)", "Square and cube roots.", |a, _| unary(a, Unary::Sqrt)),
    builtin("cbrt(x)", "", |a, _| unary(a, Unary::Cbrt)),
    builtin("exp(x)", "e to the power x.", |a, _| unary(a, Unary::Exp)),
    builtin("pow(x, y)", "x to the power y: `x ** y`.", |a, checks| arithmetic("**", &a[0], &a[1], checks)),
    builtin("ln(x)", "Logarithms to the base e, 2, 10 or any.", |a, _| unary(a, Unary::Ln)),
    builtin("log2(x)", "", |a, _| unary(a, Unary::Log2)),
    builtin("log10(x)", "", |a, _| unary(a, Unary::Log10)),
    builtin("log(x, base)", "", |a, _| {
        Ok(Math::Float(a[0].number()?.unary(Unary::Ln) / a[1].number()?.unary(Unary::Ln)))
    }),
    builtin("log(x)", "An error, since languages disagree on its base.", |_, _| {
        Err(Error::invalid("`log(x)` is ambiguous")
            .with_help("write `ln(x)` for base e, or `log10(x)` for base 10"))
    }),
    builtin("sin(x)", "Trigonometry, in radians.", |a, _| unary(a, Unary::Sin)),
    builtin("cos(x)", "", |a, _| unary(a, Unary::Cos)),
    builtin("tan(x)", "", |a, _| unary(a, Unary::Tan)),
    builtin("asin(x)", "", |a, _| unary(a, Unary::Asin)),
    builtin("acos(x)", "", |a, _| unary(a, Unary::Acos)),
    builtin("atan(x)", "", |a, _| unary(a, Unary::Atan)),
    builtin("atan2(y, x)", "The angle of the point (x, y), from −π to π.", |a, _| {
        binary(a, Binary::Atan2)
    }),
    builtin("atan(y, x)", "", |a, _| binary(a, Binary::Atan2)),
    builtin("sinh(x)", "Hyperbolic functions.", |a, _| unary(a, Unary::Sinh)),
    builtin("cosh(x)", "", |a, _| unary(a, Unary::Cosh)),
    builtin("tanh(x)", "", |a, _| unary(a, Unary::Tanh)),
    builtin("asinh(x)", "", |a, _| unary(a, Unary::Asinh)),
    builtin("acosh(x)", "", |a, _| unary(a, Unary::Acosh)),
    builtin("atanh(x)", "", |a, _| unary(a, Unary::Atanh)),
    builtin("hypot(x, y)", "√(x² + y²), without overflow.", |a, _| binary(a, Binary::Hypot)),
    builtin("to_radians(degrees)", "Converts an angle.", |a, _| {
        Ok(Math::Float(a[0].number()? * (PI / 180.0)))
    }),
    builtin("to_degrees(radians)", "", |a, _| Ok(Math::Float(a[0].number()? * (180.0 / PI)))),
    builtin("abs(x)", "The size of a number.", |a, _| match a[0] {
        Math::Int(n) if n != i64::MIN => Ok(Math::Int(n.abs())),
        _ => Ok(like(a, a[0].number()?.abs())),
    }),
    builtin("sign(x)", "−1, 0 or 1.", |a, _| Ok(Math::whole(a[0].number()?.sign()))),
    builtin(
        "floor(x)",
        "Rounds down, up, to the nearest or toward 0. The result is an integer, so it can be an index or a `switch` case.",
        |a, _| rounding(a, Unary::Floor),
    ),
    builtin("ceiling(x)", "", |a, _| rounding(a, Unary::Ceil)),
    builtin("ceil(x)", "", |a, _| rounding(a, Unary::Ceil)),
    builtin("round(x)", "", |a, _| rounding(a, Unary::Round)),
    builtin("int(x)", "", |a, _| rounding(a, Unary::Trunc)),
    builtin("fraction(x)", "The fractional part, x − `int(x)`.", |a, _| {
        a[0].number().map(|x| Math::Float(x - x.unary(Unary::Trunc)))
    }),
    builtin("to_int(x)", "Converts to an integer (toward 0), as an index needs, or to a float.", to_int),
    builtin("to_float(x)", "", |a, _| a[0].number().map(Math::Float)),
    builtin("div(a, b)", "a / b rounded down, as an integer.", floor_division),
    builtin("xor(a, b)", "Exclusive or, of two integers or two booleans.", |a, _| match (&a[0], &a[1]) {
        (Math::Int(a), Math::Int(b)) => Ok(Math::Int(a ^ b)),
        (Math::Bool(a), Math::Bool(b)) => Ok(Math::Bool(a.choose(!*b, *b))),
        _ => Err(Error::invalid("expected two integers or two booleans")),
    }),
    builtin("is_nan(x)", "Tests of a number.", |a, _| Ok(Math::Bool(a[0].number()?.is_nan()))),
    builtin("is_finite(x)", "", |a, _| Ok(Math::Bool(a[0].number()?.abs().less(f64::INFINITY)))),
    builtin("is_infinite(x)", "", |a, _| Ok(Math::Bool(a[0].number()?.abs().equals(f64::INFINITY)))),
    builtin("is_even(n)", "", |a, checks| is_even(&a[0], checks).map(Math::Bool)),
    builtin("is_odd(n)", "", |a, checks| is_even(&a[0], checks).map(|even| Math::Bool(!even))),
    builtin("min(a, b)", "The lesser or the greater; NaN if either is NaN.", |a, _| least(&a[0], &a[1])),
    builtin("max(a, b)", "", |a, _| greatest(&a[0], &a[1])),
    builtin("clamp(x, low, high)", "x, held between two bounds.", |a, checks| {
        let is_reversed = a[2].number()?.less(a[1].number()?);
        checks.require(!is_reversed, || Error::invalid("`low` is above `high`"))?;
        least(&greatest(&a[0], &a[1])?, &a[2])
    }),
    builtin("lerp(a, b, u)", "(1 − u) a + u b, of numbers, vectors or arrays.", |a, checks| {
        lerp(&a[0], &a[1], a[2].number()?, checks)
    }),
    builtin(
        "smoothstep(low, high, x)",
        "0 below `low`, 1 above `high`, and 3u² − 2u³ between.",
        |a, _| {
            let (low, high) = (a[0].number()?, a[1].number()?);
            Ok(smoothstep((a[2].number()? - low) / (high - low)))
        },
    ),
    builtin("smoothstep(u)", "", |a, _| a[0].number().map(smoothstep)),
    builtin("linspace(a, b, n)", "n evenly spaced numbers or vectors, with both ends.", linspace),
];

fn unary(args: &[Math], op: Unary) -> Result<Math> {
    Ok(Math::Float(args[0].number()?.unary(op)))
}

fn binary(args: &[Math], op: Binary) -> Result<Math> {
    Ok(Math::Float(args[0].number()?.binary(op, args[1].number()?)))
}

/// A result that is an integer where all the arguments are.
fn like<'a>(args: impl IntoIterator<Item = &'a Math>, result: Scalar) -> Math {
    if args.into_iter().all(Math::may_be_integer) { Math::whole(result) } else { Math::Float(result) }
}

fn rounding(args: &[Math], op: Unary) -> Result<Math> {
    match args[0] {
        Math::Int(n) => Ok(Math::Int(n)),
        _ => Ok(Math::whole(args[0].number()?.unary(op) + 0.0)),
    }
}

fn to_int(args: &[Math], checks: &mut Checks) -> Result<Math> {
    if let Math::Int(_) = args[0] {
        return Ok(args[0].clone());
    }
    let x = args[0].number()?;
    checks.require(x.abs().less(i64::MAX as f64), || {
        Error::invalid("the number is NaN, or too large for an integer")
    })?;
    // Adding 0 turns -0 into 0, as an integer would have it.
    Ok(Math::whole(x.unary(Unary::Trunc) + 0.0))
}

fn floor_division(args: &[Math], checks: &mut Checks) -> Result<Math> {
    let (x, y) = (args[0].number()?, args[1].number()?);
    checks.require(!y.equals(0.0), || Error::invalid("division by zero"))?;
    if let [Math::Int(a), Math::Int(b)] = *args
        && let Some(quotient) = a.checked_div(b)
    {
        return Ok(Math::Int(quotient - i64::from(a % b != 0 && (a < 0) != (b < 0))));
    }
    require_exact(x, checks);
    Ok(Math::whole((x / y).floor() + 0.0))
}

fn is_even(n: &Math, checks: &mut Checks) -> Result<Truth> {
    let remainder = arithmetic("%", n, &Math::Int(2), checks)?.number()?.abs();
    checks.require(remainder.equals(0.0) | remainder.equals(1.0), || {
        Error::invalid("expected a whole number")
    })?;
    Ok(remainder.equals(0.0))
}

pub(super) fn least(a: &Math, b: &Math) -> Result<Math> {
    match (a, b) {
        (Math::Int(a), Math::Int(b)) => Ok(Math::Int(*a.min(b))),
        _ => Ok(like([a, b], a.number()?.min(b.number()?))),
    }
}

pub(super) fn greatest(a: &Math, b: &Math) -> Result<Math> {
    match (a, b) {
        (Math::Int(a), Math::Int(b)) => Ok(Math::Int(*a.max(b))),
        _ => Ok(like([a, b], a.number()?.max(b.number()?))),
    }
}

fn lerp(a: &Math, b: &Math, u: Scalar, checks: &mut Checks) -> Result<Math> {
    let from = arithmetic("*", &Math::Float(1.0 - u), a, checks)?;
    let to = arithmetic("*", &Math::Float(u), b, checks)?;
    arithmetic("+", &from, &to, checks)
}

fn smoothstep(u: Scalar) -> Math {
    let u = u.max(Scalar::ZERO).min(Scalar::ONE);
    Math::Float(u * u * (3.0 - 2.0 * u))
}

fn linspace(args: &[Math], checks: &mut Checks) -> Result<Math> {
    let n = args[2].count("n", MAX_ITEMS / 5)?;
    crate::platform::budget::reserve(n, size_of::<Math>() + 16)?;
    let last = n.saturating_sub(1).max(1) as f64;
    let span = arithmetic("-", &args[1], &args[0], checks)?;
    let point = |i: usize| {
        if i as f64 == last {
            return arithmetic("*", &args[1], &Math::Float(Scalar::ONE), checks);
        }
        // Dividing last makes linspace(0, 1, 11) hit 0.3 exactly.
        let stretched = arithmetic("*", &span, &Math::Float((i as f64).into()), checks)?;
        let offset = arithmetic("/", &stretched, &Math::Float(last.into()), checks)?;
        arithmetic("+", &args[0], &offset, checks)
    };
    (0..n).map(point).collect::<Result<_>>().map(Math::Array)
}
