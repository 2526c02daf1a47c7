//! The method `rapier`, for large piles.
//!
//! Rapier steps in place, and the world holds that step until it takes another. Asked for the same
//! step again, after an event or an error or in a fork, it gives the one that it holds.

mod absent;

pub(super) use absent::Held;

use super::{Contact, JointId, Vec3};

/// The mean forces of a step.
pub(super) struct Reactions {
    /// Each point, with the row of the body from which it is seen.
    pub contacts: Vec<(usize, Contact)>,
    /// The force on the first body, and the torque about the joint's point.
    pub joints: Vec<(JointId, Vec3, Vec3)>,
}
