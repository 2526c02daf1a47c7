//! Functions of vectors. Those that make sense in any dimension take arrays of any length.

use super::{Builtin, Checks, Math, Matrix, builtin};
use crate::error::{Error, Result};
use crate::kernel::{Binary, Scalar, cross, dot, norm};

pub(super) const ALL: &[Builtin] = &[
    builtin(
        "vec3(x, y, z)",
        "A vector, with writable `.x`, `.y` and `.z`. `+ - * /` go part by part, and `*` and `/` also take a number.",
        |a, _| Ok(Math::Vector([a[0].number()?, a[1].number()?, a[2].number()?])),
    ),
    builtin("vec3(array)", "Converts between a vector and `[x, y, z]` or `[x, y]`.", |a, _| {
        a[0].vector().map(Math::Vector)
    }),
    builtin("to_array(v)", "", |a, _| a[0].numbers().map(Math::floats)),
    builtin("dot(a, b)", "The dot product.", |a, _| pair(a).map(|(u, v)| Math::Float(dot(&u, &v)))),
    builtin("cross(a, b)", "The cross product.", |a, _| {
        Ok(Math::Vector(cross(a[0].vector()?, a[1].vector()?)))
    }),
    builtin("norm(v)", "The length, or its square.", |a, _| a[0].numbers().map(|v| Math::Float(norm(&v)))),
    builtin("norm_squared(v)", "", |a, _| a[0].numbers().map(|v| Math::Float(dot(&v, &v)))),
    builtin(
        "normalize(v)",
        "The vector of length 1 in the same direction. The zero vector is an error.",
        |a, checks| Ok(shaped(unit(&a[0].numbers()?, checks)?)),
    ),
    builtin("distance(a, b)", "The distance between two points.", |a, _| {
        let (u, v) = pair(a)?;
        Ok(Math::Float(norm(&combine(&v, Binary::Sub, &u))))
    }),
    builtin("angle(a, b)", "The angle between two vectors, from 0 to π.", |a, checks| {
        // 2 atan2(|û − v̂|, |û + v̂|) keeps its digits near 0 and π, where acos loses half.
        let (u, v) = pair(a)?;
        let (u, v) = (unit(&u, checks)?, unit(&v, checks)?);
        let [across, along] = [Binary::Sub, Binary::Add].map(|op| norm(&combine(&u, op, &v)));
        Ok(Math::Float(2.0 * across.binary(Binary::Atan2, along)))
    }),
    builtin("project(v, onto)", "The part of `v` along `onto`.", |a, checks| {
        let (v, onto) = pair(a)?;
        checks.require(!dot(&onto, &onto).equals(0.0), no_direction)?;
        let share = dot(&v, &onto) / dot(&onto, &onto);
        Ok(shaped(onto.iter().map(|&part| share * part).collect()))
    }),
    builtin("outer(a, b)", "The matrix a bᵀ.", |a, _| {
        let has_vector = a.iter().any(|side| matches!(side, Math::Vector(_)));
        let (u, v) = match pair(a) {
            Ok(both) if has_vector => both,
            _ => (a[0].numbers()?, a[1].numbers()?),
        };
        super::matrices::check_size(u.len(), v.len())?;
        Ok(Math::Matrix(Matrix::from_fn(u.len(), v.len(), |row, col| u[row] * v[col])))
    }),
];

/// Two lists of one length. Beside three parts, `[x, y]` has z = 0.
fn pair(args: &[Math]) -> Result<(Vec<Scalar>, Vec<Scalar>)> {
    let (u, v) = (args[0].numbers()?, args[1].numbers()?);
    match (u.len(), v.len()) {
        (m, n) if m == n => Ok((u, v)),
        (2, 3) | (3, 2) => Ok((args[0].vector()?.into(), args[1].vector()?.into())),
        (m, n) => Err(Error::invalid(format!("the two have different lengths, {m} and {n}"))),
    }
}

/// A vector for two or three parts, and else an array.
fn shaped(parts: Vec<Scalar>) -> Math {
    let array = Math::floats(parts);
    array.vector().map_or(array, Math::Vector)
}

fn combine(u: &[Scalar], op: Binary, v: &[Scalar]) -> Vec<Scalar> {
    u.iter().zip(v).map(|(&a, &b)| a.binary(op, b)).collect()
}

pub(super) fn unit(v: &[Scalar], checks: &mut Checks) -> Result<Vec<Scalar>> {
    let length = norm(v);
    checks.require(!length.equals(0.0), no_direction)?;
    checks.require(!length.equals(f64::INFINITY), || {
        Error::invalid("this vector's length is too large for a float")
    })?;
    Ok(v.iter().map(|&part| part / length).collect())
}

fn no_direction() -> Error {
    Error::invalid("the zero vector has no direction")
        .with_help("where it may be zero, test `v.norm() > 0` first")
}
