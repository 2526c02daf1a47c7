//! Products of vectors of [`Scalar`]s.

use super::Scalar;

pub(crate) fn dot(u: &[Scalar], v: &[Scalar]) -> Scalar {
    u.iter().zip(v).map(|(&a, &b)| a * b).reduce(|sum, term| sum + term).unwrap_or(Scalar::ZERO)
}

pub(crate) fn norm(v: &[Scalar]) -> Scalar {
    dot(v, v).sqrt()
}

pub(crate) fn cross(u: [Scalar; 3], v: [Scalar; 3]) -> [Scalar; 3] {
    [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]]
}
