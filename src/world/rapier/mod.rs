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
pub(super) use absent::Held;
#[cfg(feature = "rapier")]
pub(super) use adapter::Held;

use super::{Contact, JointId, Vec3, World};
use crate::error::Error;
use crate::io::state::RapierEntry;

/// Springs reach Rapier once a step, and are stable while their rate times `dt` is below this.
pub(super) const STABILITY: f64 = 2.0;

/// The forces of a step.
pub(super) struct Reactions {
    /// Each point, with the row of the body from which it is seen.
    pub contacts: Vec<(usize, Contact)>,
    /// The force on the first body, and the torque about the joint's point.
    pub joints: Vec<(JointId, Vec3, Vec3)>,
}

impl World {
    fn pass_over(&self, blob: &RapierEntry) {
        let message = format!("this build cannot read the saved contacts of rapier {}", blob.version);
        let help = "they are found afresh, so the run goes on close to the unbroken one, but not bit for bit";
        self.host.warn(Error::invalid(message).with_help(help));
    }
}
