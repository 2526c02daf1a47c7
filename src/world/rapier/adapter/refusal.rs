//! What Rapier cannot honour.

use crate::error::{Error, Result};
use crate::text;
use crate::world::{JointKind, Material, World};

/// Rapier takes the reciprocal of a very small number to be 0.
const MASSES: std::ops::RangeInclusive<f64> = 1e-15..=1e15;

fn refusal(what: &str, cure: &str) -> Error {
    Error::invalid(format!("the method \"rapier\" cannot honour {what}"))
        .with_help(format!("{cure}, or use another integrator, such as \"auto\""))
}

impl World {
    /// Whether it would refuse nothing in the model.
    pub(in crate::world) fn suits_rapier(&self) -> bool {
        self.check_model_for_rapier().is_ok()
    }

    pub(super) fn check_settings_for_rapier(&self) -> Result<()> {
        if self.settings().track_work { Err(refusal("`track_work`", "turn it off")) } else { Ok(()) }
    }

    pub(super) fn check_model_for_rapier(&self) -> Result<()> {
        let model = self.model();
        if let Some(joint) = model.joints.items().iter().find(|joint| joint.kind.has_closure()) {
            let what = format!("{}, which is a closure", self.describe_coupling(joint));
            return Err(refusal(&what, "build it from rods, ropes and joints").at(joint.origin.clone()));
        }
        if let Some(bead) = model.joints.items().iter().find(|joint| joint.kind == JointKind::Bead) {
            return Err(refusal(
                &self.describe_coupling(bead),
                "use a `slider`, or `animate` it along the curve",
            )
            .at(bead.origin.clone()));
        }
        if let Some(link) = model.springs.items().iter().find(|link| link.max_stretch.is_some()) {
            return Err(refusal("`max_stretch`", "add a `rope` beside the spring").at(link.origin.clone()));
        }
        model
            .planes
            .items()
            .iter()
            .try_for_each(|plane| check_friction(&plane.material, || "a plane".into()))?;
        for (row, body) in model.bodies.items().iter().enumerate() {
            check_friction(body.material(), || self.describe_row(row))?;
            let moments = body.rigid().into_iter().flat_map(|rigid| rigid.inertia.moments.iter());
            let mut sizes = [("mass", body.mass)].into_iter().chain(moments.map(|&it| ("inertia", it)));
            if let Some((name, size)) = sizes.find(|(_, size)| !body.fixed && !MASSES.contains(size)) {
                let what =
                    format!("the `{name}` of {}, which is {}", self.describe_row(row), text::short(size));
                return Err(refusal(&what, "choose units that bring it between 1e-15 and 1e15"));
            }
        }
        Ok(())
    }
}

fn check_friction(material: &Material, owner: impl FnOnce() -> String) -> Result<()> {
    if !material.is_ghost && material.static_friction.is_some_and(|it| Some(it) != material.friction) {
        let what = format!("the `static_friction` of {}, which differs from its `friction`", owner());
        return Err(refusal(&what, "give `friction` alone"));
    }
    Ok(())
}
