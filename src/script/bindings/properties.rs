//! Properties of worlds and their parts, from tables that the compiler reads too.

use std::any::TypeId;
use std::sync::Arc;

use rhai::Dynamic;

use crate::error::{Error, Result};
use crate::geometry::Shape;
use crate::model::{Role, Value};
use crate::script::api::{API, Api, Receiver};
use crate::script::convert;
use crate::script::handles::{Handle, Note};
use crate::script::running::{self, Access, WorldSlot};
use crate::text;
use crate::world::World;

/// What a property's value follows.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::script) enum Follows {
    /// Only edits, so it holds through a step.
    Edits,
    /// The time, or the pose of its own body or ends.
    Itself,
    OwnVelocity,
    Positions,
    /// The poses that a joint links.
    Joints,
    Velocities,
    Forces,
}

pub(in crate::script) type Setter<I> = fn(&mut World, I, Dynamic, &WorldSlot) -> Result<()>;

pub(in crate::script) struct Property<I> {
    pub name: &'static str,
    pub doc: &'static str,
    pub follows: Follows,
    pub get: fn(&World, I) -> Result<Value>,
    pub set: Option<Setter<I>>,
}

impl<I> Property<I> {
    pub const fn new(
        name: &'static str,
        doc: &'static str,
        follows: Follows,
        get: fn(&World, I) -> Result<Value>,
    ) -> Self {
        Self { name, doc, follows, get, set: None }
    }

    pub const fn writable(self, set: Setter<I>) -> Self {
        Self { set: Some(set), ..self }
    }
}

/// After `p.data.len()` Rhai writes `data` back, in case the method changed it. This tag on what
/// getters return tells that from an assignment, so that a force may still read such things.
pub(in crate::script) const FROM_GETTER: Tag = 0x5370;

/// That of a Rhai value, which Rhai does not export.
#[cfg(target_pointer_width = "64")]
pub(in crate::script) type Tag = i32;
#[cfg(target_pointer_width = "32")]
pub(in crate::script) type Tag = i16;

type Getter<I> = Arc<dyn Fn(&Handle<I>) -> Result<Dynamic> + Send + Sync>;

pub(super) fn register_type<I: Copy + PartialEq + Send + Sync + 'static>(
    api: &mut Api,
    owner: &'static str,
    properties: &'static [Property<I>],
) {
    let (this, any) = (TypeId::of::<Handle<I>>(), TypeId::of::<Dynamic>());
    api.custom_type::<Handle<I>>(owner);
    for (op, when_same) in [("==", true), ("!=", false)] {
        api.plain(op, &[this, this], Receiver::Copied, move |args| {
            let identity = |arg: &Dynamic| {
                let handle = arg.read_lock::<Handle<I>>()?;
                Some(((running::resolve(&handle.slot).0.number, handle.id), handle.local()))
            };
            // A point equals its body, so that a force can tell whose point it has.
            let is_same = identity(args[0])
                .zip(identity(args[1]))
                .is_some_and(|(a, b)| a.0 == b.0 && a.1.zip(b.1).is_none_or(|(a, b)| a == b));
            Ok((is_same == when_same).into())
        });
    }
    // Rhai falls back on the indexer for a property that it does not know.
    let unknown = move |args: &mut [&mut Dynamic]| {
        Err(text::unknown(&format!("{owner} property"), &args[1].to_string(), API.names_of(owner)))
    };
    api.plain("index$get$", &[this, any], Receiver::Borrowed, unknown);
    api.plain("index$set$", &[this, any, any], Receiver::Borrowed, unknown);
    register_properties(api, owner, properties);
}

pub(super) fn register_properties<I: Copy + Send + Sync + 'static>(
    api: &mut Api,
    owner: &'static str,
    properties: &'static [Property<I>],
) {
    for property in properties {
        let set = property.set.map(|set| {
            move |handle: &Handle<I>, value| handle.write(|world, slot| set(world, handle.id, value, slot))
        });
        let get: Getter<I> = Arc::new(|handle| read(property, handle));
        register_property(api, owner, property.name, property.doc, get, set);
    }
}

fn tagged(mut value: Dynamic) -> Dynamic {
    value.set_tag(FROM_GETTER);
    value
}

/// What the property's getter gives.
pub(super) fn read_tagged<I: Copy + 'static>(property: &Property<I>, owner: &Dynamic) -> Result<Dynamic> {
    running::holding(owner, |handle| read(property, handle)).map(tagged)
}

/// What depends on the forces can't be read while they are being worked out.
pub(super) fn refuse_among_forces(slot: &Arc<WorldSlot>, name: &str) -> Result<()> {
    match running::resolve(slot).1 {
        Access::Function(role) if !role.may_read_forces() => {
            Err(Error::invalid(format!("{} cannot read `{name}`", role.with_article())).with_help(
                "that depends on the forces being worked out; store it from a hook in `world.data`",
            ))
        }
        _ => Ok(()),
    }
}

/// Whether a closure may give this property of a joint.
pub(in crate::script) fn is_signal(name: &str) -> bool {
    matches!(name, "effort" | "target" | "control" | "servo")
}

fn read<I: Copy>(property: &Property<I>, handle: &Handle<I>) -> Result<Dynamic> {
    if let ("pos", Note::Placed(placement)) = (property.name, &handle.note)
        && let Some(pos) = placement.moved
    {
        return Ok(Dynamic::from(pos));
    }
    let is_dynamic = matches!(property.follows, Follows::OwnVelocity | Follows::Velocities | Follows::Forces);
    if is_dynamic && let (_, Access::Function(role)) = running::resolve(&handle.slot) {
        let refusal = || Error::invalid(format!("{} cannot read `{}`", role.with_article(), property.name));
        if property.follows == Follows::Forces {
            refuse_among_forces(&handle.slot, property.name)?;
        }
        if !role.may_read_velocity() {
            return Err(refusal()
                .with_help("it may depend on positions and time alone; what needs a velocity is a `force`"));
        }
    }
    if is_signal(property.name)
        && let (_, Access::Function(role @ (Role::Effort | Role::Target))) = running::resolve(&handle.slot)
    {
        let error =
            Error::invalid(format!("{} cannot read a joint's `{}`", role.with_article(), property.name));
        return Err(error.with_help("keep the value in a variable or a function, and let both use that"));
    }
    let get = |world: &World, slot: &Arc<WorldSlot>| match &handle.note {
        Note::Placed(placement) if let Some(value) = placement.read(property.name, world, slot)? => Ok(value),
        _ => Ok(convert::to_dynamic((property.get)(world, handle.id)?, slot)),
    };
    match property.follows {
        Follows::Edits | Follows::Itself | Follows::OwnVelocity => handle.peek(get),
        _ => handle.read(get),
    }
}

pub(super) fn register_property<I: Copy + Send + Sync + 'static>(
    api: &mut Api,
    owner: &str,
    name: &'static str,
    doc: &'static str,
    get: Getter<I>,
    set: Option<impl Fn(&Handle<I>, Dynamic) -> Result<()> + Send + Sync + 'static>,
) {
    api.document(&format!("{owner}.{name}"), doc);
    let (this, get_again) = (TypeId::of::<Handle<I>>(), get.clone());
    api.plain(&format!("get${name}"), &[this], Receiver::Borrowed, move |args| {
        running::holding(args[0], |handle| get(handle)).map(tagged)
    });
    api.plain(&format!("set${name}"), &[this, TypeId::of::<Dynamic>()], Receiver::Borrowed, move |args| {
        let value = args[1].take().flatten();
        running::holding(args[0], |handle| {
            let plain = |value: &Dynamic| {
                let shape = value.read_lock::<Shape>().map(|shape| Arc::as_ptr(shape.outline()));
                (convert::to_value(value, None).ok(), shape)
            };
            let is_unchanged = || {
                (set.is_none() && value.is_array())
                    || get_again(handle).is_ok_and(|now| plain(&now) == plain(&value))
            };
            match &set {
                _ if value.tag() == FROM_GETTER && is_unchanged() => Ok(()),
                Some(_) if handle.local().is_some() => {
                    Err(Error::invalid("a point on a body can only be read")
                        .with_help(format!("write to `.body.{name}`")))
                }
                Some(set) if value.is_fnptr() => set(handle, value).map_err(|error| {
                    error.with_help("for a value that changes, set it from a hook, such as `on_step`")
                }),
                Some(set) => set(handle, value),
                None => Err(Error::invalid(format!("`{name}` can only be read"))),
            }
        })?;
        Ok(Dynamic::UNIT)
    });
}
