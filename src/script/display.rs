//! Values as people read them.

use rhai::{Array, Dynamic, FnPtr, Map};

use super::bindings::{FieldValue, LuValue, SolutionValue};
use super::builtins::{MatrixValue, Rotation};
use super::curves::ScriptCurve;
use super::handles::{self, Handle, WorldHandle};
use super::running;
use crate::error::Result;
use crate::geometry::{Shape, Vec3};
use crate::model::{BodyId, End, JointForm, JointId, Thing};
use crate::text::{self, count, point, short};
use crate::world::{Snapshot, World};

/// Numbers keep all their digits, except in the summary of a world or its parts.
/// With `most`, longer arrays and maps show only that many items.
pub(crate) fn show(value: &Dynamic, most: Option<usize>) -> String {
    show_nested(value, most.unwrap_or(usize::MAX), 32)
}

/// With a line for each row, and the columns aligned. `None` for any other value.
pub(super) fn show_matrix(value: &Dynamic, most: usize) -> Option<String> {
    let m = value.read_lock::<MatrixValue>()?;
    let rest = |count: usize| (count > most).then(|| format!(".. {} more", count - most));
    let numbers =
        |row: &[f64]| row.iter().take(most).map(|&x| text::exact(x + 0.0)).chain(rest(m.cols)).collect();
    let rows: Vec<Vec<String>> = m.entries.chunks(m.cols).take(most).map(numbers).collect();
    let widths: Vec<usize> = (0..rows.first()?.len())
        .map(|col| rows.iter().map(|row| row[col].len()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        format!(
            "[{}]",
            row.iter()
                .zip(&widths)
                .map(|(entry, width)| format!("{entry:>width$}"))
                .collect::<Vec<_>>()
                .join(", ")
        )
    };
    Some(format!(
        "matrix([{}])",
        rows.iter().map(line).chain(rest(m.rows())).collect::<Vec<_>>().join(",\n        ")
    ))
}

fn show_nested(value: &Dynamic, most: usize, depth: usize) -> String {
    let Some(depth) = depth.checked_sub(1) else { return "..".into() };
    let list = |items: &mut dyn ExactSizeIterator<Item = String>| {
        let rest = (items.len() > most).then(|| format!(".. {} more", items.len() - most));
        items.take(most).chain(rest).collect::<Vec<_>>().join(", ")
    };
    let numbers = |parts: &[f64]| list(&mut parts.iter().map(|&x| text::exact(x + 0.0)));
    if let Ok(x) = value.as_float() {
        if x.is_finite() { format!("{x:?}") } else { text::exact(x) }
    } else if let Some(v) = value.read_lock::<Vec3>() {
        format!("vec3({})", numbers(v.as_slice()))
    } else if let Some(q) = value.read_lock::<Rotation>() {
        format!("quat({})", numbers(&q.0))
    } else if let Some(m) = value.read_lock::<MatrixValue>() {
        format!("matrix([{}])", list(&mut m.entries.chunks(m.cols).map(|row| format!("[{}]", numbers(row)))))
    } else if let Some(items) = value.read_lock::<Array>() {
        format!("[{}]", list(&mut items.iter().map(|item| show_nested(item, most, depth))))
    } else if let Some(entries) = value.read_lock::<Map>() {
        let mut entries = entries.iter().map(|(key, it)| format!("{key}: {}", show_nested(it, most, depth)));
        format!("#{{{}}}", list(&mut entries))
    } else if let Some(pointer) = value.read_lock::<FnPtr>() {
        show_closure(&pointer)
    } else if let Some(shape) = value.read_lock::<Shape>() {
        format!("{:?}", *shape)
    } else if let Some((handle, local)) = handles::point_from_dynamic(value)
        && let Thing::Body(id) = handle.id
    {
        let shown = handle.peek(|world, _| show_end(world, &End::Offset(id, local)));
        shown.unwrap_or_else(|_| "point on a removed body".into())
    } else if let Some(snapshot) = value.read_lock::<Snapshot>() {
        format!("snapshot at t = {}", short(snapshot.time()))
    } else if let Some(curve) = ScriptCurve::of(value) {
        curve.describe()
    } else if let Some(solution) = value.read_lock::<SolutionValue>() {
        solution.describe()
    } else if let Some(field) = value.read_lock::<FieldValue>() {
        format!("{:?}", field.0)
    } else if let Some(factors) = value.read_lock::<LuValue>() {
        factors.describe()
    } else if let Some(handle) = value.read_lock::<WorldHandle>() {
        handle.read(|world, _| Ok(show_world(world))).unwrap_or_else(|_| "world".into())
    } else if let Some(handle) = handles::from_dynamic(value) {
        show_part(&handle).unwrap_or_else(|_| format!("removed {}", handle.id.noun()))
    } else {
        format!("{:?}", value.flatten_clone())
    }
}

fn show_closure(pointer: &FnPtr) -> String {
    let params = |script: &std::sync::Arc<super::runtime::Script>| {
        let def = script.definition(pointer.fn_name())?;
        Some(def.params.get(pointer.curry().len()..)?.join(", "))
    };
    match running::runtime().ok().and_then(|runtime| runtime.find_in_scripts(params)) {
        Some(params) if pointer.is_anonymous() => format!("|{params}| .."),
        _ => pointer.to_string(),
    }
}

fn show_world(world: &World) -> String {
    let model = world.model();
    let parts = [
        (model.planes.len(), "plane"),
        (model.springs.len(), "spring"),
        (model.joints.len(), "joint"),
        (model.forces.len(), "force"),
        (world.hooks().count(), "hook"),
    ];
    let parts: String =
        parts.iter().filter(|part| part.0 > 0).map(|&(n, noun)| format!(", {}", count(n, noun))).collect();
    let (time, bodies) = (short(world.time()), count(world.body_count(), "body"));
    format!("world at t = {time}: {bodies}{parts}; {}", world.describe_method())
}

fn label(world: &World, id: BodyId) -> Result<String> {
    Ok(world.name(id)?.map_or_else(|| format!("body {}", id.number()), |name| format!("body {name:?}")))
}

fn show_end(world: &World, end: &End) -> Result<String> {
    match end {
        End::Body(id) => label(world, *id),
        End::Offset(id, local) => Ok(format!("{} at {}", label(world, *id)?, point(*local))),
        End::Point(at) => Ok(point(*at)),
        End::Path(_) => Ok("a moving point".into()),
    }
}

fn show_body(world: &World, id: BodyId) -> Result<String> {
    let (body, omega) = (world.properties(id)?, world.angular_velocity(id)?);
    let parts = [
        world.shape(id)?.map(|shape| format!("{shape:?}")),
        Some(format!("pos {}", point(world.position(id)?))),
        Some(if body.fixed { "fixed".into() } else { format!("vel {}", point(world.velocity(id)?)) }),
        (body.rigid().is_some() && !body.fixed).then(|| format!("omega {}", point(omega))),
        Some(format!("mass {}", short(world.mass(id)?))),
    ];
    Ok(format!("{} ({})", label(world, id)?, parts.into_iter().flatten().collect::<Vec<_>>().join(", ")))
}

fn show_joint(world: &World, id: JointId) -> Result<String> {
    let joint = world.joint(id)?;
    let ends = joint.ends.iter().map(|end| show_end(world, end)).collect::<Result<Vec<_>>>()?;
    let ends = match joint.function {
        Some(_) if joint.kind.form == JointForm::Curve => format!("on {}", ends[0]),
        Some(_) => format!("on {}", ends.join(" and ")),
        None if joint.kind.form == JointForm::Coupling => format!("on {}", ends.join(" and ")),
        None => format!("from {}", ends.join(" to ")),
    };
    let coordinate = |name| world.joint_motion(id).map(|(value, _)| format!(" ({name} {})", short(value)));
    let state = match (&joint.kind.coordinate, joint.options.length) {
        _ if joint.options.is_broken => " (broken)".into(),
        (_, Some(length)) => format!(" (length {})", short(length)),
        (Some(it), _) => coordinate(it.name)?,
        _ => String::new(),
    };
    Ok(format!("{} {ends}{state}", joint.kind.name))
}

fn show_part(handle: &Handle<Thing>) -> Result<String> {
    let switched = |enabled: bool| if enabled { "" } else { " (disabled)" };
    handle.peek(|world, _| {
        Ok(match handle.id {
            Thing::Body(id) => show_body(world, id)?,
            Thing::Joint(id) => show_joint(world, id)?,
            Thing::Plane(id) => {
                let plane = world.plane(id)?;
                let name = plane.name.as_ref().map(|name| format!(" {name:?}")).unwrap_or_default();
                format!("plane{name} (normal {}, point {})", point(plane.normal), point(plane.point))
            }
            Thing::Spring(id) => {
                let spring = world.spring(id)?;
                let [a, b] = spring.ends.each_ref().map(|end| show_end(world, end));
                let law = if spring.law.is_some() {
                    "a law".into()
                } else {
                    format!("k {}, rest {}", short(spring.k), short(spring.rest))
                };
                format!("spring from {} to {} ({law}, damping {})", a?, b?, short(spring.damping))
            }
            Thing::Force(id) => {
                world.force(id).map(|force| format!("{}{}", force.effect.name(), switched(force.enabled)))?
            }
            Thing::Hook(id) => world
                .hook(id)
                .map(|hook| format!("hook {}{}", hook.trigger.name(), switched(hook.enabled)))?,
            Thing::Variable(id) => format!("variable (value {})", short(world.variable(id)?)),
            Thing::Surface(id) => {
                format!("surface of {}", count(world.surface(id)?.triangles.len(), "triangle"))
            }
        })
    })
}
