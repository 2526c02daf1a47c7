//! Products of vectors of [`Scalar`]s.

use super::Scalar;

pub(crate) fn dot(u: &[Scalar], v: &[Scalar]) -> Scalar {
    u.iter().zip(v).map(|(&a, &b)| a * b).reduce(|sum, term| sum + term).unwrap_or(Scalar::ZERO)
}

pub(crate) fn norm(v: &[Scalar]) -> Scalar {
    dot(v, v).sqrt()
}

pub(crate) fn cross(u: [Scalar; 3], v: [Scalar; 3]) -> [Scalar; 3] {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| u[i] * v[j] - u[j] * v[i])
}
