//! Joints that act on a weighted sum of other joints' coordinates, C = Σ wᵢ qᵢ − origin: a gear holds it at 0, a fixed
//! tendon may limit or pull it, and an actuator drives it.

use super::{JointRows, JointType};
use crate::check::finite;
use crate::constraints::{Row, RowKind};
use crate::error::Result;
use crate::model::{Columns, Coordinate, JointData, JointForm, JointKind, Model, Parameter};

pub(crate) static GEAR: JointType = JointType::new(kind("gear", None), |out, joint| {
    out.rows.extend(sum_of_rows(out, joint));
    Ok(())
});
pub(crate) static TENDON: JointType = JointType::new(kind("tendon", Some(LENGTH)), add_rows);
pub(crate) static ACTUATOR: JointType = JointType::new(kind("actuator", Some(LENGTH)), add_rows);

const LENGTH: Coordinate = Coordinate { name: "offset", is_integrated: false, read: length };

const fn kind(name: &'static str, coordinate: Option<Coordinate>) -> JointKind {
    const ORIGIN: &[Parameter] = &[Parameter::new("origin", finite).or(0.0)];
    JointKind { parameters: ORIGIN, coordinate, ..JointKind::new(name, JointForm::Coupling) }
}

fn length(joint: &JointData, model: &Model, motion: Columns) -> [f64; 2] {
    let [origin] = joint.parameters.values();
    model.linked_to(joint).fold([-origin, 0.0], |sum, (_, other, weight)| {
        let [value, rate] = other.coordinate(model, motion).unwrap_or_default();
        [sum[0] + weight * value, sum[1] + weight * rate]
    })
}

/// `None` if one of the joints is broken.
fn sum_of_rows(out: &JointRows, joint: &JointData) -> Option<Row> {
    let [origin] = joint.parameters.values();
    let mut sum = Row::new(out.owner, RowKind::Bilateral, -origin, 0.0);
    for (place, _, weight) in out.stage.cx.linked_to(joint) {
        let row = out.coordinates.get(place)?.as_ref()?;
        (sum.value, sum.rate) = (sum.value + weight * row.value, sum.rate + weight * row.rate);
        sum.bias += weight * row.bias;
        // Many turns leave an angle fewer digits.
        sum.tolerance += weight.abs() * (row.tolerance + 1e-12 * row.value.abs());
        row.entries.iter().for_each(|(body, entry)| sum.add_entry(*body, weight * entry));
    }
    Some(sum)
}

fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    sum_of_rows(out, joint).map_or(Ok(()), |free| out.add_coordinate(&free, joint))
}
