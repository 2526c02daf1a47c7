//! Limits on how a body moves that need no joint: locked axes, and the steady motion of a kinematic body.

use std::collections::BTreeMap;

use crate::geometry::{Quat, Vec3, turned};

/// The axes of the world along which a body can't move, and about which it can't turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    /// For x, y and z.
    pub pos: [bool; 3],
    /// The same.
    pub rot: [bool; 3],
}

impl Lock {
    /// It turns about y alone, as a character or a top does.
    pub const UPRIGHT: Self = Self { pos: [false; 3], rot: [true, false, true] };

    #[inline]
    pub(crate) fn is_none(self) -> bool {
        self == Self::default()
    }

    /// Those of a body that moves in the xy plane.
    pub(crate) const PLANAR: Self = Self { pos: [false, false, true], rot: [true, true, false] };
}

/// Without its parts along the locked axes.
#[inline]
pub(crate) fn unlocked(vector: Vec3, locked: [bool; 3]) -> Vec3 {
    Vec3::from_fn(|axis, _| if locked[axis] { 0.0 } else { vector[axis] })
}

/// How a kinematic body was last set going.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Launch {
    pub time: f64,
    pub pos: Vec3,
    pub vel: Vec3,
    pub rot: Quat,
    pub omega: Vec3,
}

impl Launch {
    pub fn pose_at(&self, time: f64) -> (Vec3, Quat) {
        let since = time - self.time;
        let turn = since * self.omega;
        (self.pos + since * self.vel, if turn == Vec3::zeros() { self.rot } else { turned(self.rot, turn) })
    }
}

/// By the body's number. They lie beside the model, so that steering a body lays nothing out again.
pub(crate) type Launches = BTreeMap<u64, Launch>;
