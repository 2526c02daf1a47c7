//! What an integrator asks of its equations: M y′ = f(t, y), where y = [x, v, the rest] and x′ = v. There need be no x.

use super::{FeatureSearch, Jacobian, Multirate, Samples, Span, Tracing, accumulate, not_smooth};
use crate::error::Result;
use crate::kernel::{Scalar, Series};

/// The last four parts have defaults, which suit equations without a formula, constraints, units or masses.
pub(crate) trait System: Linearisation + Formulas + Manifold + ErrorScales + Multirate {}

impl<T: Linearisation + Formulas + Manifold + ErrorScales + Multirate> System for T {}

/// The right-hand side, which is all that an explicit method needs.
pub(crate) trait Rates {
    /// The length of x.
    fn positions(&self) -> usize;

    /// Writes the derivative of all that follows x: the accelerations, then the rates of the rest.
    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()>;

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()>;

    /// Whether `acceleration` reads only t and x, so that its value outlives a change of v.
    fn ignores_velocity(&self) -> bool {
        false
    }

    /// Whether it changes only with a restart of the method, so that no history can go stale unnoticed.
    fn is_closed(&self) -> bool {
        false
    }

    /// How errors call a component of y.
    fn describe(&self, component: usize) -> String;

    fn check_interrupt(&self) -> Result<()>;
}

/// For implicit methods.
pub(crate) trait Linearisation: Rates {
    /// Adds the derivatives of `acceleration` to an empty `out`.
    fn linearise(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()>;

    /// M as (row, column, value), where it is singular. `None` stands for the identity.
    fn mass(&self) -> Option<&[(u32, u32, f64)]> {
        None
    }

    /// Whether `linearise` is so slow that `auto` had better keep to its explicit method.
    fn has_costly_jacobian(&self) -> bool {
        false
    }

    /// The errors that a step has anyway, so that its equations need not be solved more closely: a
    /// share of the velocities, and an acceleration.
    fn inherent_error(&self) -> [f64; 2] {
        [0.0; 2]
    }
}

/// For Taylor's method, and for the search for narrow features.
pub(crate) trait Formulas {
    /// Records `derivative` as a formula. What is no unknown of that is as it is at `t` and `y`.
    fn trace(&mut self, _t: f64, _y: &[f64], _tracing: &mut Tracing) -> Result<Vec<Scalar>> {
        Err(not_smooth("equations that have no formula"))
    }

    /// Where the series of that formula may be kept for as long as it holds.
    fn kept_series(&mut self) -> Option<&mut Option<Series>> {
        None
    }

    /// Whether it has a formula that may be flat up to a narrow feature.
    fn may_hide_features(&mut self) -> bool {
        false
    }

    /// Hands each call of those formulas to the search.
    fn find_features(&mut self, _samples: &mut Samples, _search: &mut FeatureSearch) -> Result<()> {
        Ok(())
    }

    /// Adds to `out` a bound on the rounding within the formulas for each component of the derivative.
    fn add_rounding(&mut self, _t: f64, _y: &[f64], _out: &mut [f64]) {}
}

/// The constraints on y.
pub(crate) trait Manifold: Rates {
    /// Whether y must lie on a surface, as unit quaternions and joints demand.
    fn is_constrained(&self) -> bool {
        false
    }

    /// `acceleration`, without the constraints' share.
    fn free_acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.acceleration(t, y, out)
    }

    /// `acceleration`, without what `drift` sees to.
    fn kick(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.acceleration(t, y, out)
    }

    /// Moves y on without forces, but for an impulse at the start that makes it end on its surface.
    /// False if there is none.
    fn drift(&mut self, span: Span, y: &mut [f64]) -> Result<bool> {
        let (x, v) = y.split_at_mut(self.positions());
        accumulate(x, span.h, v);
        Ok(true)
    }

    /// Corrects the parts of y that are prescribed, and puts it on its surface.
    fn project(&mut self, _t: f64, _y: &mut [f64]) -> Result<()> {
        Ok(())
    }

    /// Whether the rates may be ill-conditioned across the surface, as at a linkage's dead point.
    fn may_be_singular(&self) -> bool {
        false
    }

    /// Takes from an error of y the part that `project` would take back.
    fn keep_tangent_part(&mut self, _t: f64, _y: &[f64], _error: &mut [f64]) -> Result<()> {
        Ok(())
    }

    fn has_limits(&self) -> bool {
        false
    }

    /// Moves y back within its limits, and says whether any acted. The methods know nothing of these.
    fn limit(&mut self, _t: f64, _y: &mut [f64]) -> Result<bool> {
        Ok(false)
    }
}

/// For the control of errors.
pub(crate) trait ErrorScales {
    /// How many components at the end of y are not in use.
    fn unused(&self) -> usize {
        0
    }

    /// A length that errors are judged against even where the motion is smaller, since the constraints
    /// are not held more closely.
    fn least_scale(&self) -> f64 {
        0.0
    }

    /// How many components at the end of y keep the plain tolerance: angles, which have no units, and tallies.
    fn unscaled(&self) -> usize {
        0
    }

    /// How many components at the end of y only add up a rate, which the Jacobian leaves out. No rate reads them.
    fn tallies(&self) -> usize {
        0
    }
}
