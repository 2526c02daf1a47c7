//! A ball joint, or spherical joint: the bodies share a point. Its limit bounds the angle between their axes.

use super::{JointRows, JointType, LIMIT};
use crate::constraints::rows::{Row, RowKind};
use crate::error::{Error, Result};
use crate::geometry::{Frame, Quat, Vec3};
use crate::model::{JointData, JointForm, JointKind};

pub(crate) static BALL_JOINT: JointType = JointType {
    own_limits: Some(check_swing),
    default_axis: |arm| arm.try_normalize(0.0).unwrap_or(Vec3::x()),
    needs_rigid: |options, _| options.limits.is_some() || options.has_effort() || options.armature > 0.0,
    ..JointType::new(JointKind::new("ball_joint", JointForm::Frames), add_rows)
};

fn check_swing([low, high]: [f64; 2]) -> Result<()> {
    if low > 0.0 || high <= 0.0 {
        let error = Error::invalid("the `limits` of a ball_joint bound the swing of its axis");
        return Err(error.with_help("write [0, angle], with an angle above 0"));
    }
    Ok(())
}

fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let frames = out.frames(joint);
    out.add_point(&frames);
    if let Some([_, most]) = joint.options.limits {
        let [[a, ..], [b, ..]] = frames.axes;
        let (toward, sine) = a.cross(b).unit();
        let swing = sine.atan2(a.at.dot(&b.at));
        out.rows.push(Row { kind: LIMIT, ..out.angle_about(&frames, most.min(4.0) - swing, toward) });
    }
    let options = &joint.options;
    if !options.has_effort() && options.armature == 0.0 {
        return Ok(());
    }
    let [a, b] = frames.ends.map(|end| end.body.map_or(&Frame::ORIGIN, |body| &out.bodies.frames[body]));
    let omega = b.pose.rot.tr_mul(&(a.omega - b.omega));
    let mut torque = -options.damping * omega;
    if let Some(servo) = &options.servo {
        let error = servo_error(
            joint,
            b.pose.relative(&a.pose).rotation(),
            out.forces.turn_signal(&servo.target, out.stage)?,
        );
        torque += (servo.k * error - servo.damping * omega).cap_magnitude(servo.max_force);
    }
    for axis in 0..3 {
        let turn = out.angle_about(&frames, 0.0, b.direction(Vec3::ith(axis, 1.0)));
        out.add_armature(&turn, options.armature, axis);
        out.rows.extend(options.has_effort().then_some(Row { kind: RowKind::Effort(torque[axis]), ..turn }));
    }
    Ok(())
}

/// The rotation vector that takes the first body to the target, from its `rotation`. All are in the second's axes.
pub(crate) fn servo_error(joint: &JointData, rotation: Quat, target: Quat) -> Vec3 {
    let placed = joint.zero_pose(0).map_or(Quat::identity(), |pose| pose.rotation());
    (target * placed * rotation.inverse()).scaled_axis()
}
