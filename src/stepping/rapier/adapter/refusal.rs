//! What Rapier cannot honour.

use super::joints::locked_axes;
use crate::error::{Error, Result};
use crate::model::{JointForm, Material, Model};
use crate::text;

/// Rapier takes the reciprocal of a very small number to be 0.
const MASSES: std::ops::RangeInclusive<f64> = 1e-15..=1e15;

pub(crate) fn refusal(what: &str, cure: &str) -> Error {
    Error::invalid(format!("the method \"rapier\" cannot honour {what}"))
        .with_help(format!("{cure}, or use another integrator, such as \"auto\""))
}

fn check_friction(material: &Material, owner: impl FnOnce() -> String) -> Result<()> {
    if !material.pushes_nothing() && material.static_friction.is_some_and(|it| Some(it) != material.friction)
    {
        let what = format!("the `static_friction` of {}, which differs from its `friction`", owner());
        return Err(refusal(&what, "give `friction` alone"));
    }
    if !material.pushes_nothing() && material.rolling_friction.is_some_and(|it| it > 0.0) {
        return Err(refusal(&format!("the `rolling_friction` of {}", owner()), "leave it out"));
    }
    Ok(())
}

pub(crate) fn check_model(model: &Model) -> Result<()> {
    if let Some(joint) = model.joints.items().iter().find(|joint| locked_axes(joint).is_none()) {
        let (aside, cure) = match joint.kind.form {
            JointForm::Closure => (", which is a closure", "build it from rods, ropes and joints"),
            JointForm::Curve => ("", "use a `slider`, or `animate` it along the curve"),
            JointForm::Series => (", which is one of several in series", "put a body between them"),
            _ => ("", "build it from rods, ropes, hinges and sliders"),
        };
        let what = format!("{}{aside}", model.describe_joint(joint));
        return Err(refusal(&what, cure).at(joint.origin.clone()));
    }
    if let Some((_, joint)) =
        model.whole_joints().find(|it| it.1.is_of_machine() || it.1.options.friction > 0.0)
    {
        let options = &joint.options;
        let parts = [
            ("`servo`", options.servo.is_some()),
            ("`spring`", options.spring.is_some()),
            ("`damping`", options.damping > 0.0),
            ("`friction`", options.friction > 0.0),
            ("`armature`", options.armature > 0.0),
        ];
        let part = parts.into_iter().find(|it| it.1).map_or("closure for the `effort`", |it| it.0);
        return Err(refusal(&format!("the {part} of {}", model.describe_joint(joint)), "leave it out")
            .at(joint.origin.clone()));
    }
    if let Some(spring) = model.springs.items().iter().find(|spring| spring.max_stretch.is_some()) {
        return Err(refusal("`max_stretch`", "add a `rope` beside the spring").at(spring.origin.clone()));
    }
    if model
        .surfaces
        .items()
        .iter()
        .any(|it| it.options.thickness > 0.0 && !it.options.material.pushes_nothing())
    {
        return Err(refusal(
            "a surface with a `thickness`",
            "give it `collide: false`, and only its particles collide",
        ));
    }
    model.planes.items().iter().try_for_each(|plane| check_friction(&plane.material, || "a plane".into()))?;
    for (row, body) in model.bodies.items().iter().enumerate() {
        check_friction(body.material(), || model.describe_row(row))?;
        let moments = body.rigid().into_iter().flat_map(|rigid| rigid.inertia.moments.iter());
        let mut sizes = [("mass", body.mass)].into_iter().chain(moments.map(|&it| ("inertia", it)));
        if let Some((name, size)) = sizes.find(|(_, size)| !body.fixed && !MASSES.contains(size)) {
            let what = format!("the `{name}` of {}, which is {}", model.describe_row(row), text::short(size));
            return Err(refusal(&what, "choose units that bring it between 1e-15 and 1e15"));
        }
    }
    Ok(())
}
