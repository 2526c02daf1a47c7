//! A weld: the bodies move as one.

use super::frames::NO_TURN;
use super::{JointRows, JointType};
use crate::error::Result;
use crate::model::{JointData, JointForm, JointKind};

pub(crate) static WELD: JointType = JointType::new(JointKind::new("weld", JointForm::Frames), add_rows);

fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let frames = out.frames(joint);
    out.add_point(&frames);
    out.add_right_angles(&frames, NO_TURN);
    Ok(())
}
