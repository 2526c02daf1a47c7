//! The method `rapier`, for large piles.
//!
//! Rapier steps in place, and the world holds that step until it takes another. Asked for the same
//! step again, after an event or an error or in a fork, it gives the one that it holds. The world's own
//! state rules: what differs from it is set anew before a step, so no step needs undoing.

#[cfg(not(feature = "rapier"))]
mod absent;
#[cfg(feature = "rapier")]
mod adapter;

#[cfg(not(feature = "rapier"))]
pub(crate) use absent::Rapier;
#[cfg(feature = "rapier")]
pub(crate) use adapter::Rapier;

/// Springs reach Rapier once a step, and are stable while their rate times `dt` is below this.
pub(crate) const STABILITY: f64 = 2.0;
