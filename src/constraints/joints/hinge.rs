//! A hinge, or revolute joint: the bodies share a point and an axis.

use super::frames::{JointFrames, SAME_AXIS};
use super::{JointRows, JointType};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{Coordinate, JointData, JointForm, JointKind};

pub(crate) static HINGE: JointType =
    JointType { default_axis: |_| Vec3::z(), needs_rigid: |_, _| true, ..JointType::new(KIND, add_rows) };

const KIND: JointKind = JointKind {
    coordinate: Some(Coordinate {
        name: "angle",
        is_integrated: true,
        read: |joint, model, motion| JointFrames::at(joint, model, motion).angle(joint, model, motion),
    }),
    ..JointKind::new("hinge", JointForm::Frames)
};

fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let frames = out.frames(joint);
    let [angle, _] = frames.angle(joint, &out.stage.cx, out.stage.motion);
    out.add_point(&frames);
    out.add_right_angles(&frames, SAME_AXIS);
    out.add_coordinate(&out.angle_about(&frames, angle, frames.axes[1][0]), joint)
}
