//! The error that each component may have in one step.

use std::cell::Cell;

use crate::numerics::largest;

#[derive(Default)]
pub(super) struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
    /// A tighter one for each component, where the problem's own scales take the place of `atol`.
    pub scaled: Vec<Scaled>,
    /// The share of a component's size below which an estimate of its error is rounding.
    pub rounding: f64,
    /// For each component, the error of crossing a jump in the shortest step that the time allows.
    pub jumps: Vec<f64>,
    /// The component with the largest error, in the last try that failed by it.
    pub worst: Cell<Option<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Scaled {
    pub absolute: f64,
    /// The most that the component's size counts for.
    pub max_size: f64,
}

impl Tolerance {
    /// Without allocating.
    pub fn reset(&mut self, relative: f64, absolute: f64) {
        (self.relative, self.absolute) = (relative, absolute);
        self.scaled.clear();
        self.jumps.clear();
    }

    /// `atol` + `rtol` × size
    #[inline(always)]
    pub fn plain(&self, size: f64) -> f64 {
        self.absolute + self.relative * size.abs() + f64::MIN_POSITIVE
    }

    /// The error that a component of this size may have.
    #[inline(always)]
    pub fn at(&self, component: usize, size: f64) -> f64 {
        let (plain, size) = (self.plain(size), size.abs());
        let tightened = |own: &Scaled| {
            let allowed = own.absolute + self.relative * size.min(own.max_size) + self.rounding * size;
            plain.min(allowed + f64::MIN_POSITIVE)
        };
        self.scaled.get(component).map_or(plain, tightened) + self.jumps.get(component).unwrap_or(&0.0)
    }

    /// The largest component of `error`, in tolerances. So idle components change nothing.
    #[inline(always)]
    pub fn measure(&self, error: &[f64], y: &[f64], next: &[f64]) -> f64 {
        let parts = || error.iter().zip(y.iter().zip(next).map(|(y, next)| y.abs().max(next.abs())));
        let shares = || parts().enumerate().map(|(at, (error, size))| error / self.at(at, size));
        let found = match self.scaled.is_empty() && self.jumps.is_empty() {
            true => largest(parts().map(|(error, size)| error / self.plain(size))),
            false => largest(shares()),
        };
        if found > 1.0 {
            self.worst.set(shares().position(|share| share.abs() == found));
        }
        found
    }
}
