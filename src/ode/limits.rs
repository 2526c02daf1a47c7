//! The tolerances and step limits of adaptive methods.

use crate::check::{non_negative, positive};
use crate::error::{Error, Result};

/// As the user gave them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Limits {
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
    pub min_step: Option<f64>,
    pub max_step: Option<f64>,
}

/// With every gap filled, for one step.
#[derive(Clone, Copy)]
pub(crate) struct Control {
    pub(super) rtol: f64,
    /// `None` to follow the problem's own scales.
    pub(super) atol: Option<f64>,
    pub(super) min_step: f64,
    pub(super) max_step: f64,
    /// The longest step where a formula's bounds can't rule out a pulse.
    pub(super) blind_step: f64,
    /// Where the run is meant to end, and a time that even the longest run must reach soon. They only
    /// tell whether the steps will ever get there.
    pub(super) horizons: [f64; 2],
}

impl Limits {
    pub const RTOL: f64 = 1e-8;
    pub const ATOL: f64 = 1e-10;

    pub fn check(self) -> Result<()> {
        for (name, tolerance) in [("rtol", self.rtol), ("atol", self.atol)] {
            tolerance.map(|tolerance| non_negative(name, tolerance)).transpose()?;
        }
        for (name, step) in [("min_step", self.min_step), ("max_step", self.max_step)] {
            step.map(|step| positive(name, step)).transpose()?;
        }
        if (self.rtol, self.atol) == (Some(0.0), Some(0.0)) {
            return Err(Error::invalid("`rtol` and `atol` cannot both be 0"));
        }
        if self.min_step.zip(self.max_step).is_some_and(|(least, most)| least > most) {
            return Err(Error::invalid("`min_step` must not be above `max_step`"));
        }
        Ok(())
    }

    pub fn has_tolerance(self) -> bool {
        self.rtol.or(self.atol).is_some()
    }

    /// What to tell the user of a fixed method, who has set any.
    pub fn ignored_by(self, method: &str) -> Option<Error> {
        let message = || format!("{method} takes fixed steps, and ignores rtol, atol, min_step and max_step");
        (self != Self::default()).then(|| Error::invalid(message()).with_help("set dt to control the error"))
    }

    /// `longest` is a finite step, which serves if `max_step` is not set.
    pub fn control(self, longest: f64, horizons: [f64; 2]) -> Control {
        let min_step = self.min_step.unwrap_or(0.0);
        let max_step = self.max_step.unwrap_or(longest.max(min_step));
        let rtol = self.rtol.unwrap_or(Self::RTOL);
        Control { rtol, atol: self.atol, min_step, max_step, blind_step: max_step, horizons }
    }

    /// The same, where steps of `blind` are short enough to sample a pulse. They are kept to that if the
    /// system `is_blind`: it has a function that can't be bounded.
    pub fn bounded_control(self, [longest, blind]: [f64; 2], is_blind: bool, horizons: [f64; 2]) -> Control {
        let blind_step = self.control(blind, horizons).max_step;
        Control { blind_step, ..self.control(if is_blind { blind } else { longest }, horizons) }
    }
}
