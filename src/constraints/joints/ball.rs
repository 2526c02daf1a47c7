//! A ball joint, or spherical joint: the bodies share a point. Its limit bounds the angle between their axes.

use super::{JointRows, JointType, LIMIT};
use crate::constraints::rows::Row;
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{JointData, JointForm, JointKind};

pub(crate) static BALL_JOINT: JointType = JointType {
    own_limits: Some(check_swing),
    default_axis: |arm| arm.try_normalize(0.0).unwrap_or(Vec3::x()),
    needs_rigid: |options, _| options.limits.is_some(),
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
    Ok(())
}
