//! Vectors, matrices and rotations on tracked numbers.

use std::array::from_fn;
use std::ops::{Add, AddAssign, Mul, Neg, Sub};

use crate::geometry::Vec3;
use crate::kernel::{Scalar, Unary, cross};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Triple(pub [Scalar; 3]);

impl Triple {
    pub const ZERO: Self = Self([Scalar::ZERO; 3]);

    pub fn along(axis: usize, length: Scalar) -> Self {
        Self(from_fn(|at| if at == axis { length } else { Scalar::ZERO }))
    }

    /// From the first three numbers.
    pub fn of(numbers: &[Scalar]) -> Self {
        Self(from_fn(|at| numbers[at]))
    }

    pub fn value(self) -> Vec3 {
        self.0.map(Scalar::value).into()
    }

    pub fn dot(self, other: Self) -> Scalar {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    pub fn cross(self, other: Self) -> Self {
        Self(cross(self.0, other.0))
    }

    pub fn norm(self) -> Scalar {
        self.dot(self).sqrt()
    }

    /// The zero vector stays.
    pub fn unit(self) -> Self {
        let length = self.norm();
        if length.value() == 0.0 { Self::ZERO } else { self * (1.0 / length) }
    }

    /// Part by part.
    pub fn scaled(self, by: Self) -> Self {
        Self(from_fn(|at| self.0[at] * by.0[at]))
    }

    /// As [`crate::geometry::across`].
    pub fn across(self) -> [Self; 2] {
        let helper = Self::along(if self.0[2].value().abs() < 0.8 { 2 } else { 1 }, Scalar::ONE);
        let first = helper.cross(self).unit();
        [first, self.cross(first)]
    }
}

impl From<Vec3> for Triple {
    fn from(vector: Vec3) -> Self {
        Self(from_fn(|at| vector[at].into()))
    }
}

impl Add for Triple {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at] + other.0[at]))
    }
}

impl AddAssign for Triple {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Triple {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(from_fn(|at| self.0[at] - other.0[at]))
    }
}

impl Neg for Triple {
    type Output = Self;
    fn neg(self) -> Self {
        Self::ZERO - self
    }
}

impl<T: Into<Scalar>> Mul<T> for Triple {
    type Output = Self;
    fn mul(self, factor: T) -> Self {
        let factor = factor.into();
        Self(self.0.map(|part| part * factor))
    }
}

impl std::iter::Sum for Triple {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

/// By rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrix(pub [Triple; 3]);

impl Matrix {
    pub fn from_fn(entry: impl Fn(usize, usize) -> Scalar) -> Self {
        Self(from_fn(|row| Triple(from_fn(|col| entry(row, col)))))
    }

    pub fn at(&self, row: usize, col: usize) -> Scalar {
        self.0[row].0[col]
    }

    pub fn times(&self, vector: Triple) -> Triple {
        Triple(self.0.map(|row| row.dot(vector)))
    }

    pub fn trace(&self) -> Scalar {
        self.at(0, 0) + self.at(1, 1) + self.at(2, 2)
    }

    /// Of a symmetric one, by its cofactors.
    pub fn inverse(&self) -> Self {
        let cofactors: [Triple; 3] = from_fn(|row| self.0[(row + 1) % 3].cross(self.0[(row + 2) % 3]));
        let reciprocal = 1.0 / cofactors[0].dot(self.0[0]);
        Self(cofactors.map(|row| row * reciprocal))
    }
}

/// A quaternion, which turns vectors if it has length 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rotation {
    pub w: Scalar,
    pub v: Triple,
}

impl Rotation {
    pub const NONE: Self = Self { w: Scalar::ONE, v: Triple::ZERO };

    /// From the first four numbers, which are w, x, y and z.
    pub fn of(numbers: &[Scalar]) -> Self {
        Self { w: numbers[0], v: Triple::of(&numbers[1..]) }
    }

    pub fn parts(self) -> [Scalar; 4] {
        [self.w, self.v.0[0], self.v.0[1], self.v.0[2]]
    }

    pub fn unit(self) -> Self {
        let reciprocal = 1.0 / (self.w * self.w + self.v.dot(self.v)).sqrt();
        Self { w: self.w * reciprocal, v: self.v * reciprocal }
    }

    pub fn conjugate(self) -> Self {
        Self { w: self.w, v: -self.v }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            w: self.w * other.w - self.v.dot(other.v),
            v: other.v * self.w + self.v * other.w + self.v.cross(other.v),
        }
    }

    pub fn turn(self, vector: Triple) -> Triple {
        let twice = self.v.cross(vector) * 2.0;
        twice * self.w + self.v.cross(twice) + vector
    }

    /// q′ = ½ ω q
    pub fn rate(self, omega: Triple) -> Self {
        Self { w: Scalar::ZERO, v: omega * 0.5 }.times(self)
    }

    /// This, and then a turn by the vector `angle`.
    pub fn turned(self, angle: Triple) -> Self {
        let square = angle.dot(angle);
        // The series has a derivative at 0, where the length has none.
        let (cosine, sinc) = if square.value() < 1e-8 {
            (1.0 - square / 8.0, 0.5 - square / 48.0)
        } else {
            let size = square.sqrt();
            ((size / 2.0).unary(Unary::Cos), (size / 2.0).unary(Unary::Sin) / size)
        };
        Self { w: cosine, v: angle * sinc }.times(self)
    }
}

/// A vector and its derivative by time, as [`crate::geometry::Moving`].
#[derive(Clone, Copy)]
pub(crate) struct Moving {
    pub at: Triple,
    pub rate: Triple,
}

impl Moving {
    pub fn still(at: Triple) -> Self {
        Self { at, rate: Triple::ZERO }
    }

    pub fn dot(self, other: Self) -> [Scalar; 2] {
        [self.at.dot(other.at), self.rate.dot(other.at) + self.at.dot(other.rate)]
    }

    pub fn cross(self, other: Self) -> Self {
        Self { at: self.at.cross(other.at), rate: self.rate.cross(other.at) + self.at.cross(other.rate) }
    }

    /// Times a number, given with its rate.
    pub fn times(self, [factor, rate]: [Scalar; 2]) -> Self {
        Self { at: self.at * factor, rate: self.rate * factor + self.at * rate }
    }

    pub fn scaled(self, factor: impl Into<Scalar>) -> Self {
        self.times([factor.into(), Scalar::ZERO])
    }

    /// The direction and the length. A zero vector points along x.
    pub fn unit(self) -> (Self, Scalar) {
        let length = self.at.norm();
        if length.value() == 0.0 {
            return (Self::still(Vec3::x().into()), Scalar::ZERO);
        }
        let Self { at, rate } = self.scaled(1.0 / length);
        (Self { at, rate: rate - at * at.dot(rate) }, length)
    }
}

impl Add for Moving {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { at: self.at + other.at, rate: self.rate + other.rate }
    }
}

impl Sub for Moving {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { at: self.at - other.at, rate: self.rate - other.rate }
    }
}
