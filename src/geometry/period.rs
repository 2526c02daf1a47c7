//! Space that repeats.

use super::Vec3;

/// The length after which space repeats along each axis; infinite where it does not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Period(pub [f64; 3]);

impl Default for Period {
    fn default() -> Self {
        Self([f64::INFINITY; 3])
    }
}

impl Period {
    /// Adding this and taking it away again rounds to a whole number, in plain and in compiled code alike.
    pub const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

    #[inline]
    pub fn repeats(self) -> bool {
        self != Self::default()
    }

    /// Those that repeat, each with its length.
    #[inline]
    pub fn axes(self) -> impl Iterator<Item = (usize, f64)> {
        self.0.into_iter().enumerate().filter(|it| it.1.is_finite())
    }

    /// The whole periods that are nearest to `offset`.
    #[inline]
    pub fn shift(self, offset: Vec3) -> Vec3 {
        Vec3::from_fn(|axis, _| match self.0[axis] {
            f64::INFINITY => 0.0,
            length => (offset[axis] * (1.0 / length) + Self::ROUNDER - Self::ROUNDER) * length,
        })
    }

    /// The shortest of the offsets that differ from this one by whole periods.
    #[inline]
    pub fn nearest(self, offset: Vec3) -> Vec3 {
        if self.repeats() { offset - self.shift(offset) } else { offset }
    }

    /// The image of `point` that is nearest to `origin`.
    #[inline]
    pub fn image(self, point: Vec3, origin: Vec3) -> Vec3 {
        point + self.shift(origin - point)
    }
}
