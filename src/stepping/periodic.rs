//! Refuses what does not work across the edges of space that repeats.

use super::RAPIER;
use crate::error::{Error, Result};
use crate::forces::gravitation::GRAVITATION;
use crate::model::{Effect, ElementData, End, Model, Settings, SpringData, Stage};
use crate::text;

const AXES: [&str; 3] = ["x", "y", "z"];

fn unfit(what: &str, cure: &str) -> Error {
    Error::invalid(format!("{what} does not work where space is `periodic`")).with_help(cure)
}

/// Half of the shortest period along which bodies move.
fn half_period(settings: &Settings) -> f64 {
    let axes = settings.periodic.axes().filter(|it| it.0 < 2 || !settings.planar);
    axes.fold(f64::INFINITY, |least, it| least.min(it.1 / 2.0))
}

/// Each body sees only the nearest image of another, so no force may reach further than half a period.
pub(crate) fn check_periodic_force(data: &ElementData, settings: &Settings) -> Result<()> {
    let (half, name) = (half_period(settings), data.role().map_or(data.name, |role| role.name()));
    if half.is_finite() && data.name == GRAVITATION.name {
        return Err(unfit(
            "`gravitation`, which has no cutoff,",
            "write it as a `pair_potential` with a `cutoff`",
        ));
    }
    let is_bond = data.targets.0.as_ref().is_some_and(|all| all.len() <= 2);
    match data.cutoff().filter(|&cutoff| cutoff > half) {
        Some(f64::INFINITY) if is_bond => Ok(()),
        Some(f64::INFINITY) => Err(unfit(
            &format!("a `{name}` without a `cutoff`"),
            &format!("give it one of {} or less, which is half a period", text::short(half)),
        )),
        Some(cutoff) => {
            let [cutoff, half] = [cutoff, half].map(text::short);
            let error = Error::invalid(format!(
                "the `cutoff` of a `{name}` is {cutoff}, and half a period is only {half}"
            ));
            Err(error.with_help("lower the cutoff, or make `periodic` longer"))
        }
        None => Ok(()),
    }
}

pub(crate) fn check_periodic_forces(model: &Model, settings: &Settings) -> Result<()> {
    model.forces.items().iter().try_for_each(|force| match &force.effect {
        Effect::Element(data) => {
            check_periodic_force(data, settings).map_err(|error| error.at(force.origin.clone()))
        }
        Effect::Animation { .. } => Ok(()),
    })
}

/// All that a step needs.
pub(crate) fn check_periodic(stage: &Stage) -> Result<()> {
    if !stage.cx.settings.periodic.repeats() {
        return Ok(());
    }
    if stage.cx.settings.integrator == RAPIER {
        return Err(unfit("the integrator rapier", "use integrator \"auto\""));
    }
    check_periodic_forces(&stage.cx, stage.cx.settings)?;
    check_colliders(&stage.cx, stage.cx.settings)?;
    check_spans(stage)
}

fn check_colliders(model: &Model, settings: &Settings) -> Result<()> {
    for plane in model.planes.items().iter().filter(|it| !it.material.pushes_nothing()) {
        if let Some((axis, _)) = settings.periodic.axes().find(|it| plane.normal[it.0].abs() > 1e-12) {
            let (what, axis) = (format!("a plane with the normal {}", text::point(plane.normal)), AXES[axis]);
            return Err(unfit(&what, &format!("give {axis} a period of INF, or let the plane run along it")));
        }
    }
    let bodies = || model.bodies.items().iter().enumerate().filter(|it| !it.1.material().pushes_nothing());
    let solids = || bodies().filter(|it| it.1.rigid().is_none_or(|rigid| rigid.shape.is_some()));
    for (row, body) in solids().filter(|it| it.1.rigid().is_some()) {
        let can_hit = |(other, it): (usize, &crate::model::Body)| {
            other != row && !(it.fixed && body.fixed) && !it.material().passes_through(body.material())
        };
        if solids().any(can_hit) {
            let cure = "only particles and planes collide there: use a particle with a `radius`, or `collide: false`";
            return Err(unfit(&format!("contact with the shape of {}", model.describe_row(row)), cure));
        }
    }
    if let Some((row, _)) =
        solids().find(|it| settings.particle_collisions && 2.0 * it.1.radius > half_period(settings))
    {
        let error = Error::invalid(format!("{} is wider than half a period", model.describe_row(row)));
        return Err(error.with_help("lower its `radius`, or make `periodic` longer"));
    }
    match model.has_thick_surfaces() {
        true => Err(unfit("contact of a surface with a `thickness`", "give it `collide: false`")),
        false => Ok(()),
    }
}

/// Joints, limits on stretch, elements and triangles take their bodies where they are, and see no images.
fn check_spans(stage: &Stage) -> Result<()> {
    let (cx, period) = (&stage.cx, stage.cx.settings.periodic);
    let straddles = |ends: &[End]| {
        let [Ok(a), Ok(b)] = [0, 1].map(|side| stage.position_of(&ends[side])) else { return false };
        period.shift(a - b) != crate::geometry::Vec3::zeros()
    };
    let refusal = |what: &str| {
        let error = Error::invalid(format!("{what} spans more than half a period, and sees no nearer image"));
        error.with_help("place its bodies side by side: a `pos` may lie outside the `periodic` box")
    };
    let mut joints =
        cx.whole_joints().map(|it| it.1).filter(|it| it.ends.len() == 2 && !it.kind.has_closure());
    if let Some(joint) = joints.find(|it| straddles(&it.ends)) {
        return Err(refusal(&cx.describe_joint(joint)).at(joint.origin.clone()));
    }
    if let Some(spring) = cx.springs.items().iter().find(|it| it.max_stretch.is_some() && straddles(&it.ends))
    {
        return Err(refusal("the `max_stretch` of this spring").at(spring.origin.clone()));
    }
    let is_too_long = |it: &&SpringData| it.rest > half_period(cx.settings) && straddles(&it.ends);
    if let Some(spring) = cx.springs.items().iter().find(is_too_long) {
        let error =
            Error::invalid("the `rest` of this spring is over half a period, and its ends see nearer images");
        return Err(error
            .at(spring.origin.clone())
            .with_help("set `periodic` before adding the spring, or shorten it"));
    }
    let is_wide = |bodies: &[crate::model::BodyId]| {
        bodies.iter().any(|&it| straddles(&[End::Body(bodies[0]), End::Body(it)]))
    };
    for (force, _, elements) in cx.element_potentials() {
        if elements.groups.iter().any(|group| group.bodies.chunks(group.form.arity).any(is_wide)) {
            return Err(refusal("an element of this `element_potential`").at(force.origin.clone()));
        }
    }
    match cx.surfaces.items().iter().flat_map(|it| &it.triangles).any(|corners| is_wide(corners)) {
        true => Err(refusal("a triangle of a surface")),
        false => Ok(()),
    }
}
