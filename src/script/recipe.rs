//! Saves and revives the closures that hooks make during a run, which the set-up does not make again.
//!
//! A recipe names the closure's code by its place in its file, and lists its captures. A variable
//! that came from the set-up is named by the hook that captured it there; any other is saved by value.

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::{Array, Dynamic, FnPtr, GlobalRuntimeState, Map, ScriptFuncDef};

use super::bindings::make_curve;
use super::closure::Closure;
use super::convert;
use super::curves::{Kind, ScriptCurve};
use super::handles::{Note, WorldHandle};
use super::running::{self, Home};
use super::runtime::{Runtime, Script};
use crate::error::{Error, Result};
use crate::geometry::{Outline, Shape};
use crate::numerics::largest;
use crate::world::{Action, Function, HookId, Reviver, Role, Stored, Thing, Value, World};

/// Where a closure's captures came from.
#[derive(Clone)]
pub(super) enum Lineage {
    SetUp,
    /// For each capture, the hook of the set-up that shares it, and its index there.
    Hook(Vec<Option<(HookId, usize)>>),
}

impl Lineage {
    pub fn of_new(addresses: &[usize]) -> Self {
        let Some((hook, maker)) = running::hook() else { return Self::SetUp };
        let origin = |address: &usize| {
            let index = maker.addresses.iter().position(|known| known == address && *address != 0)?;
            if let Self::Hook(origins) = &maker.lineage { origins[index] } else { Some((hook, index)) }
        };
        Self::Hook(addresses.iter().map(origin).collect())
    }
}

/// `file:line:column/parameters`, without the file's folder.
fn code_name(script: &Script, def: &ScriptFuncDef) -> String {
    let (file, at) =
        (script.source.name.rsplit(['/', '\\']).next().unwrap_or_default(), def.body.start_position());
    let file = if script.is_module { file } else { "" };
    format!("{file}:{}:{}/{}", at.line().unwrap_or(0), at.position().unwrap_or(0), def.params.join(","))
}

fn tagged(tag: &str, value: Value) -> Value {
    Value::Map(BTreeMap::from([(tag.into(), value)]))
}

/// `None` if a capture is not plain data, a shape, a curve, a closure or the world.
pub(super) fn write(closure: &Closure) -> Option<Value> {
    let origins = if let Lineage::Hook(origins) = &closure.lineage { &origins[..] } else { &[] };
    let recipe = write_pointer(&closure.runtime, &closure.pointer, origins, 4)?;
    Some(if closure.role == Some(Role::Collision) { tagged("on_collision", recipe) } else { recipe })
}

pub(super) fn write_curve(curve: &ScriptCurve) -> Option<Value> {
    write_capture(&*curve.making.runtime.upgrade()?, &Dynamic::from(curve.clone()), 6)
}

/// A few of its values. Its closure may have read the world, and would then not give them again.
fn fingerprint(curve: &ScriptCurve) -> Option<Value> {
    Some(Value::Array(curve.curve.sample(6).ok()?.iter().map(|point| point.sum().into()).collect()))
}

fn write_pointer(
    runtime: &Runtime,
    pointer: &FnPtr,
    origins: &[Option<(HookId, usize)>],
    depth: usize,
) -> Option<Value> {
    let code =
        runtime.find_in_scripts(|script| Some(code_name(script, script.definition(pointer.fn_name())?)))?;
    let capture = |(index, capture): (usize, &Dynamic)| match origins.get(index) {
        Some(&Some((hook, index))) => {
            Some(tagged("shared", Value::Array(vec![Value::Handle(hook.into()), Value::Int(index as i64)])))
        }
        _ => write_capture(runtime, capture, depth),
    };
    let captures = pointer.iter_curry().enumerate().map(capture);
    std::iter::once(Some(Value::Text(code))).chain(captures).collect::<Option<_>>().map(Value::Array)
}

fn write_capture(runtime: &Runtime, capture: &Dynamic, depth: usize) -> Option<Value> {
    let inner = |item: &Dynamic| write_capture(runtime, item, depth.checked_sub(1)?);
    Some(if let Ok(plain) = convert::to_value(capture, None) {
        tagged("value", plain)
    } else if let Some(pointer) = capture.read_lock::<FnPtr>() {
        tagged("closure", write_pointer(runtime, &pointer, &[], depth.checked_sub(1)?)?)
    } else if let Some(world) = capture.read_lock::<WorldHandle>() {
        tagged("world", Value::Bool(world.note == Note::GlobalWorld))
    } else if let Some(shape) = capture.read_lock::<Shape>() {
        tagged("shape", toml::to_string(&shape.outline().store()).ok()?.into())
    } else if let Some(curve) = ScriptCurve::of(capture) {
        let head = [Some(curve.making.name.into()), fingerprint(&curve)];
        tagged(
            "curve",
            Value::Array(head.into_iter().chain(curve.making.args.iter().map(inner)).collect::<Option<_>>()?),
        )
    } else if let Some(items) = capture.read_lock::<Array>() {
        tagged("array", Value::Array(items.iter().map(inner).collect::<Option<_>>()?))
    } else {
        let entries = capture.read_lock::<Map>()?;
        let entries = entries.iter().map(|(key, item)| Some((key.to_string(), inner(item)?)));
        tagged("map", Value::Map(entries.collect::<Option<_>>()?))
    })
}

pub(super) struct ScriptReviver<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub state: &'a GlobalRuntimeState,
    pub home: Arc<Home>,
}

type Revived = (FnPtr, Vec<Option<(HookId, usize)>>);

impl ScriptReviver<'_> {
    fn closure(&self, recipe: &Value, role: Option<Role>, set_up: &World) -> Result<Arc<Closure>> {
        let (pointer, origins) = self.pointer(recipe, set_up).ok_or_else(|| {
            Error::invalid("a closure that a hook made is not where it was in the script")
                .with_help("resume with the script that saved it")
        })?;
        Closure::new(self.runtime, pointer, role, self.state, Some(Lineage::Hook(origins))).map(Arc::new)
    }

    fn pointer(&self, recipe: &Value, set_up: &World) -> Option<Revived> {
        let Value::Array(parts) = recipe else { return None };
        let (Value::Text(code), captures) = parts.split_first()? else { return None };
        let def = self.runtime.find_in_scripts(|script| {
            script
                .ast
                .iter_fn_def()
                .find(|def| super::scoping::is_closure(&def.name) && code_name(script, def) == *code)
                .cloned()
        })?;
        let (mut pointer, mut origins) = (FnPtr::from(def), Vec::new());
        for capture in captures {
            let (value, origin) = self.capture(capture, set_up)?;
            pointer.add_curry(value);
            origins.push(origin);
        }
        Some((pointer, origins))
    }

    fn capture(&self, capture: &Value, set_up: &World) -> Option<(Dynamic, Option<(HookId, usize)>)> {
        let Value::Map(entry) = capture else { return None };
        let (tag, value) = entry.first_key_value()?;
        let inner = |item| Some(self.capture(item, set_up)?.0.flatten());
        let local = match (tag.as_str(), value) {
            ("shared", Value::Array(place)) => {
                let [Value::Handle(Thing::Hook(hook)), Value::Int(index)] = place[..] else { return None };
                let maker =
                    (&*set_up.hook(hook).ok()?.action as &dyn std::any::Any).downcast_ref::<Closure>()?;
                let index = usize::try_from(index).ok()?;
                return Some((maker.pointer.curry().get(index)?.clone(), Some((hook, index))));
            }
            ("closure", inner) => self.pointer(inner, set_up)?.0.into(),
            ("world", &Value::Bool(is_global)) => Dynamic::from(WorldHandle {
                home: self.home.clone(),
                id: (),
                note: if is_global { Note::GlobalWorld } else { Note::None },
            }),
            ("shape", Value::Text(text)) => {
                Dynamic::from(Shape::of(Outline::restore(toml::from_str(text).ok()?)).ok()?)
            }
            ("curve", Value::Array(parts)) => {
                let [Value::Text(name), saved, args @ ..] = &parts[..] else { return None };
                let made = make_curve(
                    self.runtime,
                    self.state,
                    name,
                    args.iter().map(inner).collect::<Option<_>>()?,
                )
                .ok()?;
                let [saved, found] =
                    [saved, &fingerprint(&made)?].map(|it| it.to_numbers("").unwrap_or_default());
                let gap = largest(saved.iter().zip(&found).map(|(saved, found)| saved - found));
                (gap <= 1e-12 * largest(found)).then(|| Dynamic::from(made))?
            }
            ("array", Value::Array(items)) => items.iter().map(inner).collect::<Option<Array>>()?.into(),
            ("map", Value::Map(entries)) => entries
                .iter()
                .map(|(key, item)| Some((key.into(), inner(item)?)))
                .collect::<Option<Map>>()?
                .into(),
            ("value", value) => convert::to_dynamic(value.clone(), &self.home),
            _ => return None,
        };
        Some((local.into_shared(), None))
    }
}

impl Reviver for ScriptReviver<'_> {
    fn function(&self, recipe: &Value, role: Role, set_up: &World) -> Result<Arc<dyn Function>> {
        if !matches!(recipe, Value::Map(tags) if tags.contains_key("curve")) {
            return Ok(self.closure(recipe, Some(role), set_up)?);
        }
        let curve = self.capture(recipe, set_up).and_then(|(curve, _)| ScriptCurve::of(&curve));
        let suits = |it: &ScriptCurve| {
            (role, it.kind) == (Role::Path, Kind::Vector) || (role == Role::Turn && it.kind != Kind::Vector)
        };
        curve.filter(suits).map(|curve| curve.into_function(role)).ok_or_else(|| {
            Error::invalid("a curve that a hook added does not come out as it was")
                .with_help("let its closure capture numbers, not bodies: `let start = p.pos;`")
        })
    }

    fn action(&self, recipe: &Value, set_up: &World) -> Result<Arc<dyn Action>> {
        Ok(match recipe {
            Value::Map(tags) if let Some(recipe) = tags.get("on_collision") => {
                self.closure(recipe, Some(Role::Collision), set_up)?
            }
            _ => self.closure(recipe, None, set_up)?,
        })
    }
}
