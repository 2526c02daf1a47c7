//! Rotations, as unit quaternions [w, x, y, z].

use super::vectors::unit;
use super::{Builtin, Checks, Math, builtin};
use crate::error::{Error, Result};
use crate::kernel::{Binary, Scalar, Unary, cross, dot, norm};

pub(super) const ALL: &[Builtin] = &[
    builtin(
        "rotation(axis, angle)",
        "A turn about an axis, by the right-hand rule. `q * v` turns a vector, and `q * r` is `r` followed by `q`. `q.inverse()` is the opposite turn.",
        |a, checks| {
            let (axis, half) = (unit(&a[0].vector()?, checks)?, a[1].number()? / 2.0);
            require_finite(axis[0] + axis[1] + axis[2] + half, checks)?;
            let sine = half.unary(Unary::Sin);
            Ok(Math::Rotation([half.unary(Unary::Cos), sine * axis[0], sine * axis[1], sine * axis[2]]))
        },
    ),
    builtin(
        "quat(w, x, y, z)",
        "A rotation from its quaternion, scaled to length 1. It has `.w`, `.x`, `.y` and `.z`.",
        |a, checks| {
            let parts = unit(&a.iter().map(Math::number).collect::<Result<Vec<_>>>()?, checks)?;
            require_finite(norm(&parts), checks)?;
            Ok(Math::Rotation([parts[0], parts[1], parts[2], parts[3]]))
        },
    ),
    builtin(
        "slerp(q0, q1, u)",
        "The rotation a fraction `u` of the way from `q0` to `q1`, turning steadily the short way.",
        |a, checks| {
            let ([w, x, y, z], u) = (a[0].rotation()?, a[2].number()?);
            require_finite(u, checks)?;
            let turn = times([w, -x, -y, -z], &Math::Rotation(a[1].rotation()?))?.rotation()?;
            times([w, x, y, z], &Math::Rotation(crate::curve::slerp(turn, u)))
        },
    ),
    builtin("angle(q)", "The angle of a rotation, from 0 to π, and its axis (x for no turn).", |a, _| {
        let [w, v @ ..] = a[0].rotation()?;
        Ok(Math::Float(2.0 * norm(&v).binary(Binary::Atan2, w.abs())))
    }),
    builtin("axis(q)", "", |a, _| {
        let [w, v @ ..] = a[0].rotation()?;
        let length = w.less(0.0).select(-norm(&v), norm(&v));
        let part = |(axis, unturned): (usize, f64)| length.vanishes().select(unturned, v[axis] / length);
        Ok(Math::Vector([(0, 1.0), (1, 0.0), (2, 0.0)].map(part)))
    }),
];

fn require_finite(x: Scalar, checks: &mut Checks) -> Result<()> {
    checks.require(x.abs().less(f64::INFINITY), || {
        Error::invalid("a rotation needs finite numbers, not NaN or infinity")
    })
}

/// `q * other`, for a rotation or a vector.
pub(super) fn times([w, u @ ..]: [Scalar; 4], other: &Math) -> Result<Math> {
    if let Math::Rotation([s, v @ ..]) = *other {
        let across = cross(u, v);
        let [x, y, z] = [0, 1, 2].map(|axis| w * v[axis] + s * u[axis] + across[axis]);
        return Ok(Math::Rotation([w * s - dot(&u, &v), x, y, z]));
    }
    // w t + u × t + v, with t = 2 u × v. The order is nalgebra's, so that a world gets the same bits.
    let v = other.vector()?;
    let t = cross(u, v).map(|part| 2.0 * part);
    let bend = cross(u, t);
    Ok(Math::Vector([0, 1, 2].map(|axis| w * t[axis] + bend[axis] + v[axis])))
}
