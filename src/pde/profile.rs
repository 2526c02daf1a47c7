//! Functions along one axis that meet its ends' conditions. Series are made of their products.

use std::f64::consts::{FRAC_PI_2, TAU};

use super::grid::Axis;
use crate::numerics::linear::Matrix;

/// A sine or a cosine, with so many periods in [`Axis::period`].
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub harmonic: usize,
    pub is_sine: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Profile {
    Wave(Mode),
    /// It is 1 at this end, and solves f″ = rate² f with the other end's condition.
    Decay {
        end: usize,
        rate: f64,
    },
}

impl Axis {
    /// After how many lengths a function repeats, once it is mirrored at each end: oddly at a fixed one.
    pub(super) fn period(&self) -> usize {
        match self.is_fixed() {
            _ if self.is_periodic() => 1,
            [low, high] if low == high => 2,
            _ => 4,
        }
    }

    /// The lowest, which vanish at a fixed end and are level at an insulated one.
    pub(super) fn modes(&self, count: usize) -> Vec<Mode> {
        let is_sine = self.is_fixed()[0];
        let mode = |k: usize| match self.period() {
            1 => Mode { harmonic: k.div_ceil(2), is_sine: k > 0 && k.is_multiple_of(2) },
            2 => Mode { harmonic: k + usize::from(is_sine), is_sine },
            _ => Mode { harmonic: 2 * k + 1, is_sine },
        };
        (0..count.max(1)).map(mode).collect()
    }

    pub(super) fn wavenumber(&self, mode: Mode) -> f64 {
        TAU * mode.harmonic as f64 / (self.period() as f64 * self.length())
    }

    /// A profile's value and slope.
    pub(super) fn trace(&self, profile: Profile, x: f64) -> [f64; 2] {
        match profile {
            Profile::Wave(mode) => {
                let k = self.wavenumber(mode);
                let (sine, cosine) =
                    (k * (x - self.range[0]) - if mode.is_sine { FRAC_PI_2 } else { 0.0 }).sin_cos();
                [cosine, -k * sine]
            }
            Profile::Decay { end, rate } => {
                let (length, distance, inward) =
                    (self.length(), (x - self.range[end]).abs(), 1.0 - 2.0 * end as f64);
                // sinh or cosh of rate (length − distance), over that of rate length.
                let near = (-rate * distance).exp();
                let [echo, whole] = [length - distance, length].map(|way| (-2.0 * rate * way).exp_m1());
                match self.is_fixed()[1 - end] {
                    true if rate == 0.0 => [1.0 - distance / length, -inward / length],
                    true => [near * echo / whole, inward * rate * near * (2.0 + echo) / whole],
                    false => {
                        [near * (2.0 + echo) / (2.0 + whole), inward * rate * near * echo / (2.0 + whole)]
                    }
                }
            }
        }
    }

    /// The values or with `order` 1 the slopes, with a row for each place.
    pub(super) fn table(&self, profiles: &[Profile], places: &[f64], order: usize) -> Matrix {
        Matrix::from_fn(places.len(), profiles.len(), |row, column| {
            self.trace(profiles[column], places[row])[order]
        })
    }
}

pub(super) fn waves(modes: &[Mode]) -> Vec<Profile> {
    modes.iter().map(|&mode| Profile::Wave(mode)).collect()
}
