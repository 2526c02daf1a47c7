//! A planar joint: the first body's point stays `height` above a plane of the second, whose normal is the
//! axis. It is the example in `docs/architecture.md`, and only tests have it.

use super::frames::SAME_AXIS;
use super::{JointRows, JointType};
use crate::check::finite;
use crate::constraints::rows::Row;
use crate::error::Result;
use crate::model::{JointData, JointForm, JointKind, Parameter};

pub(crate) static PLANAR: JointType = JointType::new(KIND, add_rows);

const KIND: JointKind = JointKind {
    parameters: &[Parameter::new("height", finite).or(0.0)],
    ..JointKind::new("planar_joint", JointForm::Frames)
};

fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let (frames, [height]) = (out.frames(joint), joint.parameters.values());
    let along_axis = out.offset_along(&frames, 0);
    out.rows.push(Row { value: along_axis.value - height, ..along_axis });
    out.add_right_angles(&frames, SAME_AXIS);
    Ok(())
}
