//! A slider, or prismatic joint: the first body moves along the second's axis, and does not turn against it.

use super::frames::{JointFrames, NO_TURN};
use super::{JointRows, JointType};
use crate::error::Result;
use crate::model::{Columns, Coordinate, JointData, JointForm, JointKind, Model};

pub(crate) static SLIDER: JointType =
    JointType { needs_rigid: |_, side| side == 1, ..JointType::new(KIND, add_rows) };

const KIND: JointKind = JointKind {
    coordinate: Some(Coordinate { name: "offset", is_integrated: false, read: offset }),
    ..JointKind::new("slider", JointForm::Frames)
};

fn offset(joint: &JointData, model: &Model, motion: Columns) -> [f64; 2] {
    let JointFrames { ends: [a, b], axes, .. } = JointFrames::at(joint, model, motion);
    axes[1][0].dot(a.point - b.point)
}

fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let frames = out.frames(joint);
    let [along, across @ ..] = [0, 1, 2].map(|axis| out.offset_along(&frames, axis));
    out.rows.extend(across);
    out.add_right_angles(&frames, NO_TURN);
    out.add_coordinate(&along, joint)
}
