//! The user's constraints: a row for each number that a closure gives.

use super::{JointRows, JointType, LIMIT};
use crate::collision::RELATIVE_TOLERANCE;
use crate::constraints::bodies::halves;
use crate::constraints::rows::{Row, RowKind};
use crate::error::{Error, Result};
use crate::forces::changed_length;
use crate::model::{JointData, JointForm, JointKind, Role};
use crate::text;

pub(crate) static CONSTRAINT: JointType =
    JointType::new(JointKind::new("constraint", JointForm::Closure), |out, joint| {
        add_rows(out, joint, RowKind::Bilateral)
    });

pub(crate) static INEQUALITY: JointType = JointType {
    is_unilateral: true,
    ..JointType::new(JointKind::new("inequality", JointForm::Closure), |out, joint| {
        add_rows(out, joint, LIMIT)
    })
};

fn add_rows(out: &mut JointRows, joint: &JointData, kind: RowKind) -> Result<()> {
    let JointRows { stage, forces, bodies, owner, rows, .. } = out;
    let Some(function) = &joint.function else { return Ok(()) };
    let mut targets: Vec<usize> = joint.bodies().filter_map(|id| stage.cx.bodies.find(id)).collect();
    targets.sort_unstable();
    targets.dedup();
    let jet = forces.jet(function, Role::Constraint, stage, &targets)?;
    if let Some(before) = joint.options.conditions.filter(|&before| before != jet.len) {
        return Err(changed_length(before, jet.len));
    }
    if !crate::numerics::is_finite(&jet.numbers) && crate::numerics::is_finite(stage.motion.y) {
        let (name, time) = (stage.cx.describe_joint(joint), text::short(stage.time));
        return Err(Error::diverged(format!("{name} has no finite value or slope at t = {time}"))
            .with_help("look for a division by zero, or the root of a number that is not positive"));
    }

    for value in 0..jet.len {
        let entries: smallvec::SmallVec<_> = jet.gradient(value).collect();
        // How much C changes as the bodies move by their distance from the origin, or turn by a radian.
        let change = |(body, entry): &(usize, _)| {
            let (linear, angular) = halves(entry);
            linear.norm() * bodies.frames[*body].pose.pos.norm().max(1e-2) + angular.norm()
        };
        let tolerance = RELATIVE_TOLERANCE * entries.iter().map(change).fold(1e-30, f64::max);
        let [value, rate, bias] = [0, 1, 2].map(|order| jet.order(order)[value]);
        rows.push(Row { owner: *owner, kind, entries, value, rate, bias, tolerance });
    }
    Ok(())
}
