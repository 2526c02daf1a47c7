//! Arithmetic and comparison as formulas mean them.

use super::{Checks, Math, matrices, rotations};
use crate::error::{Error, Result};
use crate::kernel::{Binary, Scalar, Truth};

pub(super) const ARITHMETIC: [&str; 6] = ["+", "-", "*", "/", "%", "**"];
pub(super) const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];

/// Beyond this, floats skip integers.
pub(super) const EXACT_INTEGERS: f64 = (1u64 << 53) as f64;

pub(in crate::script) fn is_operator(name: &str) -> bool {
    ARITHMETIC.contains(&name) || COMPARISONS.contains(&name)
}

/// Applies an operator to one operand or two.
pub(in crate::script) fn operate(op: &str, operands: &[Math], checks: &mut Checks) -> Result<Math> {
    match (op, operands) {
        ("-", [x]) => negate(x),
        ("+", [x]) => negate(x).map(|_| x.clone()),
        ("==", [a, b]) => Ok(Math::Bool(equal(a, b))),
        ("!=", [a, b]) => Ok(Math::Bool(!equal(a, b))),
        ("<", [a, b]) | (">", [b, a]) => order(a, b, false),
        ("<=", [a, b]) | (">=", [b, a]) => order(a, b, true),
        (_, [a, b]) => arithmetic(op, a, b, checks),
        _ => Err(Error::invalid(format!("`{op}` takes two operands"))),
    }
}

/// `a op= b`. Stock Rhai's `array += item` pushes, so here that is refused, not given a new meaning.
pub(in crate::script) fn apply_assignment(op: &str, a: &Math, b: &Math, checks: &mut Checks) -> Result<Math> {
    let is_push = match (a, b) {
        (Math::Array(_), Math::Array(_)) => false,
        (Math::Array(_), Math::Vector(_)) => a.vector().is_err(),
        _ => matches!(a, Math::Array(_)),
    };
    if op == "+" && is_push {
        let error = Error::invalid(format!("`+=` of {} to an array is ambiguous", b.describe()));
        return Err(error.with_help("write `a.push(x)` to add an item, or `a = a + x` to add to every item"));
    }
    arithmetic(op, a, b, checks)
}

fn negate(x: &Math) -> Result<Math> {
    Ok(match x {
        Math::Int(n) => n.checked_neg().map_or(Math::Float((-(*n as f64)).into()), Math::Int),
        // An integer has no negative zero.
        Math::Whole(x) => Math::Whole(0.0 - *x),
        Math::Float(x) => Math::Float(-*x),
        Math::Vector(parts) => Math::Vector(parts.map(|part| -part)),
        Math::Matrix(m) => Math::Matrix(m.map(|entry| -entry)),
        Math::Array(items) => Math::Array(items.iter().map(negate).collect::<Result<_>>()?),
        Math::Bool(_) | Math::Rotation(_) => {
            return Err(Error::invalid(format!("cannot negate {}", x.describe())));
        }
    })
}

pub(in crate::script) fn equal(a: &Math, b: &Math) -> Truth {
    let all = |a: &[Scalar], b: &[Scalar]| {
        a.iter().zip(b).fold(Truth::Known(a.len() == b.len()), |all, (&a, &b)| all & a.equals(b))
    };
    match (a, b) {
        (Math::Int(a), Math::Int(b)) => Truth::Known(a == b),
        (Math::Bool(a), Math::Bool(b)) => a.choose(*b, !*b),
        (Math::Rotation(a), Math::Rotation(b)) => all(a, b),
        (Math::Matrix(a), Math::Matrix(b)) if a.cols == b.cols => all(&a.entries, &b.entries),
        (Math::Array(a), Math::Array(b)) => {
            a.iter().zip(b).fold(Truth::Known(a.len() == b.len()), |all, (a, b)| all & equal(a, b))
        }
        (Math::Vector(v), other) | (other, Math::Vector(v)) => {
            other.vector().map_or(Truth::FALSE, |other| all(v, &other))
        }
        _ => a.as_number().zip(b.as_number()).map_or(Truth::FALSE, |(a, b)| a.equals(b)),
    }
}

fn order(a: &Math, b: &Math, or_equal: bool) -> Result<Math> {
    Ok(Math::Bool(match (a, b, a.as_number().zip(b.as_number())) {
        (Math::Int(a), Math::Int(b), _) => Truth::Known(a < b || (or_equal && a == b)),
        (.., Some((a, b))) if or_equal => a.at_most(b),
        (.., Some((a, b))) => a.less(b),
        _ => {
            let error = Error::invalid(format!("{} and {} have no order", a.describe(), b.describe()));
            return Err(error.with_help("compare numbers, such as `v.norm()` or `v.y`"));
        }
    }))
}

fn operation(op: &str) -> Binary {
    match op {
        "+" => Binary::Add,
        "-" => Binary::Sub,
        "*" => Binary::Mul,
        "/" => Binary::Div,
        "%" => Binary::Rem,
        _ => Binary::Pow,
    }
}

pub(super) fn arithmetic(op: &str, a: &Math, b: &Math, checks: &mut Checks) -> Result<Math> {
    let binary = operation(op);
    let unsupported =
        || Error::invalid(format!("`{op}` does not apply to {} and {}", a.describe(), b.describe()));
    match (a, b, a.as_number(), b.as_number()) {
        (&Math::Int(a), &Math::Int(b), ..) => Ok(integers(binary, a, b)),
        (.., Some(x), Some(y)) if a.may_be_integer() && b.may_be_integer() => {
            if binary == Binary::Rem {
                require_exact(x, checks);
            }
            Ok(Math::Whole(x.binary(binary, y) + 0.0))
        }
        (.., Some(x), Some(y)) => Ok(Math::Float(x.binary(binary, y))),
        (Math::Rotation(q), ..) if binary == Binary::Mul => rotations::times(*q, b),
        (Math::Matrix(_), ..) | (_, Math::Matrix(_), ..) => {
            matrices::arithmetic(binary, a, b).unwrap_or_else(|| Err(unsupported()))
        }
        (Math::Array(_), ..) | (_, Math::Array(_), ..)
            if let Some(error) = matrices::ambiguity(binary, a, b) =>
        {
            Err(error)
        }
        (Math::Array(xs), Math::Array(ys), ..) if xs.len() != ys.len() => {
            let (m, n) = (xs.len(), ys.len());
            let message = format!("`{op}` on arrays goes item by item, but these have {m} and {n} items");
            Err(Error::invalid(message).with_help("to join two arrays, write `a.append(b)`"))
        }
        (Math::Array(xs), Math::Array(ys), ..) => {
            collect(xs.iter().zip(ys).map(|(x, y)| arithmetic(op, x, y, checks)))
        }
        (Math::Array(xs), _, _, Some(_)) => collect(xs.iter().map(|x| arithmetic(op, x, b, checks))),
        (_, Math::Array(ys), Some(_), _) => collect(ys.iter().map(|y| arithmetic(op, a, y, checks))),
        (Math::Vector(v), _, _, Some(k)) if matches!(binary, Binary::Mul | Binary::Div) => {
            Ok(Math::Vector(v.map(|x| x.binary(binary, k))))
        }
        (_, Math::Vector(v), Some(k), _) if binary == Binary::Mul => Ok(Math::Vector(v.map(|x| k * x))),
        (Math::Vector(_), _, _, None) | (_, Math::Vector(_), None, _)
            if !matches!(binary, Binary::Rem | Binary::Pow) =>
        {
            let (u, v) = (a.vector()?, b.vector()?);
            Ok(Math::Vector([0, 1, 2].map(|axis| u[axis].binary(binary, v[axis]))))
        }
        (Math::Vector(_), ..) if binary == Binary::Pow => {
            Err(unsupported().with_help("for v·v, write `v.norm_squared()`"))
        }
        _ => Err(unsupported()),
    }
}

fn collect(items: impl Iterator<Item = Result<Math>>) -> Result<Math> {
    items.collect::<Result<_>>().map(Math::Array)
}

/// A kernel holds integers as floats. Past 2^53 their low digits are the interpreter's to work out.
pub(super) fn require_exact(x: Scalar, checks: &mut Checks) {
    if x.constant().is_none() {
        checks.fault = checks.fault | !x.abs().less(EXACT_INTEGERS);
    }
}

/// An integer where the true result is one, and else the nearest float.
fn integers(op: Binary, a: i64, b: i64) -> Math {
    let power = |exponent: i64| a.checked_pow(u32::try_from(exponent).ok()?);
    let exact = match op {
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::Div => a.checked_div(b).filter(|quotient| quotient * b == a),
        Binary::Rem => a.checked_rem(b),
        _ => power(b),
    };
    exact.map(Math::Int).unwrap_or_else(|| {
        let (x, y) = (a as f64, b as f64);
        Math::Float(match (op, b.checked_neg().and_then(power)) {
            (Binary::Pow, Some(inverse)) if (inverse as f64).abs() < EXACT_INTEGERS => {
                (1.0 / inverse as f64).into()
            }
            (Binary::Pow, _) => x.powf(y).into(),
            _ => Scalar::from(x).binary(op, y.into()),
        })
    })
}
