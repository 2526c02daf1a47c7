//! A hinge, or revolute joint: the bodies share a point and an axis.

use super::frames::{JointFrames, SAME_AXIS};
use super::{JointRows, JointType};
use crate::error::Result;
use crate::geometry::{Vec3, unwrapped};
use crate::model::{Columns, Coordinate, JointData, JointForm, JointKind, Model};

pub(crate) static HINGE: JointType =
    JointType { default_axis: |_| Vec3::z(), needs_rigid: |_, _| true, ..JointType::new(KIND, add_rows) };

const KIND: JointKind = JointKind {
    coordinate: Some(Coordinate {
        name: "angle",
        is_integrated: true,
        read: |joint, model, motion| angle(&JointFrames::at(joint, model, motion), joint, model, motion),
    }),
    ..JointKind::new("hinge", JointForm::Frames)
};

/// With its rate. It is on the turn that the state has integrated.
fn angle(frames: &JointFrames, joint: &JointData, model: &Model, motion: Columns) -> [f64; 2] {
    let ([a, b], [first, second]) = (frames.axes, frames.omegas);
    let angle = a[1].at.dot(&b[2].at).atan2(a[1].at.dot(&b[1].at));
    [unwrapped(angle, motion.variable(joint.coordinate_slot(model))), b[0].at.dot(&(first - second))]
}

fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let frames = out.frames(joint);
    let [angle, _] = angle(&frames, joint, &out.stage.cx, out.stage.motion);
    out.add_point(&frames);
    out.add_right_angles(&frames, SAME_AXIS);
    out.add_coordinate(&out.angle_about(&frames, angle, frames.axes[1][0]), &joint.options);
    Ok(())
}
