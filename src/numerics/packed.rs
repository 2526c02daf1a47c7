//! Six numbers in three SIMD registers. Our level of optimisation would work on them one by one.

use std::ops::{Add, Mul, Sub};

use wide::f64x2;

use super::Six;

#[derive(Clone, Copy, Default)]
pub(crate) struct Packed([f64x2; 3]);

impl Packed {
    #[inline(always)]
    pub fn of(six: &Six) -> Self {
        let [[a, b, c, d, e, f]] = six.data.0;
        Self([f64x2::from_array([a, b]), f64x2::from_array([c, d]), f64x2::from_array([e, f])])
    }

    #[inline(always)]
    pub fn unpacked(self) -> Six {
        let ([a, b], [c, d], [e, f]) = (self.0[0].to_array(), self.0[1].to_array(), self.0[2].to_array());
        Six::new(a, b, c, d, e, f)
    }

    /// Two numbers whose sum is the dot product.
    #[inline(always)]
    pub fn halves_of_dot(self, other: Self) -> f64x2 {
        self.0[0] * other.0[0] + self.0[1] * other.0[1] + self.0[2] * other.0[2]
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f64 {
        sum_of(self.halves_of_dot(other))
    }
}

#[inline(always)]
pub(super) fn sum_of(halves: f64x2) -> f64 {
    let [a, b] = halves.to_array();
    a + b
}

impl Add for Packed {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self([self.0[0] + other.0[0], self.0[1] + other.0[1], self.0[2] + other.0[2]])
    }
}

impl Sub for Packed {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self([self.0[0] - other.0[0], self.0[1] - other.0[1], self.0[2] - other.0[2]])
    }
}

impl Mul<f64> for Packed {
    type Output = Self;
    #[inline(always)]
    fn mul(self, factor: f64) -> Self {
        let factor = f64x2::splat(factor);
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }
}
