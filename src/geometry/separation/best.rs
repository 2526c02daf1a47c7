//! The best of the directions that have been tried, and whether a better one can exist.
//!
//! A clearance is never above the distance. It is the distance where the two points that limit it lie on
//! one line along its normal: it is then *attained*.

use super::Separation;
use crate::geometry::Vec3;

pub(super) struct Best {
    pub found: Separation,
    /// The greatest clearance that is attained.
    attained: f64,
    /// Lengths within this are alike.
    pub rounding: f64,
    /// An overlap that is deeper may have a shorter way out, on another side.
    shallow: f64,
}

impl Best {
    /// For two pieces of about these sizes.
    pub fn new([first, second]: [f64; 2]) -> Self {
        Self {
            found: Separation { gap: f64::NEG_INFINITY, normal: Vec3::y() },
            attained: f64::NEG_INFINITY,
            rounding: 1e-13 * (first + second),
            shallow: 1e-3 * first.min(second),
        }
    }

    /// The earlier of two that are alike stays. Gives the answer, once no other need be tried.
    pub fn offer(&mut self, tried: Separation, is_attained: bool) -> Option<Separation> {
        if tried.gap > self.found.gap + self.rounding {
            self.found = tried;
        }
        if is_attained {
            self.attained = self.attained.max(tried.gap);
        }
        self.answer().filter(|found| found.gap > -self.shallow)
    }

    /// After all have been tried. `None` if the best is not known to be the distance.
    pub fn answer(&self) -> Option<Separation> {
        (self.attained.is_finite() && self.attained >= self.found.gap - 100.0 * self.rounding)
            .then_some(self.found)
    }
}
