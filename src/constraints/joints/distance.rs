//! Rods and ropes: C = length − |a − b|, so that the multiplier is the tension.

use super::{JointRows, JointType, LIMIT, tolerance};
use crate::constraints::rows::{Attachment, Row, RowKind};
use crate::error::Result;
use crate::geometry::{Moving, Vec3};
use crate::model::{End, JointForm, JointKind, Role};

pub(crate) static ROD: JointType =
    JointType::new(JointKind::new("rod", JointForm::Distance), |out, joint| {
        add_distance_row(out, RowKind::Bilateral, &joint.ends, joint.options.length.unwrap_or_default())
    });

pub(crate) static ROPE: JointType = JointType {
    is_unilateral: true,
    ..JointType::new(JointKind::new("rope", JointForm::Distance), |out, joint| {
        add_distance_row(out, LIMIT, &joint.ends, joint.options.length.unwrap_or_default())
    })
};

#[inline(always)]
pub(crate) fn add_distance_row(out: &mut JointRows, kind: RowKind, ends: &[End], length: f64) -> Result<()> {
    let attach = |end: &End| Attachment::of(end, &out.stage.cx, |body| &out.bodies.frames[body]).0;
    let (mut sides, mut acceleration) = ([attach(&ends[0]), attach(&ends[1])], Vec3::zeros());
    if let Some((side, sign, path)) =
        ends[0].path().map(|path| (0, 1.0, path)).or(ends[1].path().map(|path| (1, -1.0, path)))
    {
        let jet = out.forces.jet(path, Role::Path, out.stage, &[])?;
        let [at, rate, curve] = [0, 1, 2].map(|order| Vec3::from_column_slice(jet.order(order)));
        (sides[side].point, acceleration) = (Moving { at, rate }, sign * curve);
    }
    let (toward, distance) = (sides[1].point - sides[0].point).unit();
    let row = Row::new(out.owner, kind, length - distance, tolerance(length, sides[0].point.at))
        .along(out.bodies, sides, toward);
    out.rows.push(Row { bias: row.bias + toward.at.dot(&acceleration), ..row });
    Ok(())
}
