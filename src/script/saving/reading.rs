//! Gives captured variables their saved values, and makes again the closures of the saved run.

use std::cell::RefCell;
use std::sync::Arc;

use rhai::{Array, Dynamic, FnPtr, GlobalRuntimeState, Map};

use super::values;
use crate::error::{Error, Result};
use crate::geometry::{Outline, Shape};
use crate::io::state::{
    CaptureEntry, CapturedEntry, ChangeEntry, CurveEntry, FunctionEntry, KeyEntry, PlaceEntry,
};
use crate::model::{Function, Role};
use crate::numerics::largest;
use crate::platform::threads::locked;
use crate::script::bindings::make_curve;
use crate::script::closure::Closure;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::handles::{Note, WorldHandle};
use crate::script::running::{self, WorldSlot};
use crate::script::runtime::{Runtime, Script};
use crate::script::{convert, modules, scoping};
use crate::world::{Action, ClosureFactory, Stored, World};

pub(in crate::script) struct ScriptFactory<'a> {
    runtime: &'a Arc<Runtime>,
    state: &'a GlobalRuntimeState,
    slot: Arc<WorldSlot>,
    /// The file's variables, each with its entry until that has been applied.
    variables: RefCell<Vec<(Dynamic, Option<CaptureEntry>)>>,
}

fn not_in_script(what: &str) -> Error {
    Error::invalid(format!("{what} is not where it was in the script"))
        .with_help("resume with the script that saved it")
}

fn damaged() -> Error {
    Error::invalid("a `recipe` or one of its `captures` is damaged")
}

impl<'a> ScriptFactory<'a> {
    pub fn new(runtime: &'a Arc<Runtime>, state: &'a GlobalRuntimeState, slot: Arc<WorldSlot>) -> Self {
        Self { runtime, state, slot, variables: RefCell::default() }
    }

    /// Looks once more after importing `module`, which a hook of the saved run may have been the first to do.
    fn find_in<T>(&self, module: Option<&str>, set_up: &World, find: impl Fn() -> Option<T>) -> Option<T> {
        find().or_else(|| {
            let mut names = module.into_iter().flat_map(|file| [file.into(), format!("std/{file}")]);
            let import = |name: String| modules::import(self.runtime, None, &name).ok().and_then(|_| find());
            running::with_world(&mut set_up.fork(), self.runtime, running::Access::Script, |_| {
                Ok(names.find_map(import))
            })
            .ok()?
        })
    }

    fn at(&self, place: &PlaceEntry, set_up: &World) -> Result<Dynamic> {
        let find = || locked(&self.runtime.captures.0).by_place.get(place).cloned();
        self.find_in(place.owner.strip_prefix("module "), set_up, find)
            .ok_or_else(|| not_in_script(&format!("`{}`, which a closure has captured,", place.name)))
    }

    /// Its value comes first, since a curve copies what its closure has captured.
    fn variable(&self, index: usize, set_up: &World) -> Result<Dynamic> {
        let taken = self.variables.borrow_mut().get_mut(index).map(|it| (it.0.clone(), it.1.take()));
        let (cell, entry) = taken.ok_or_else(damaged)?;
        if let Some(CaptureEntry { place, changes }) = entry.filter(|entry| !entry.changes.is_empty()) {
            let mut value = cell.flatten_clone();
            for ChangeEntry { at, to } in changes {
                let to = to.map(|to| self.value(&to, set_up)).transpose()?;
                apply(&mut value, &at, to).ok_or_else(|| {
                    place.as_ref().map_or_else(damaged, |place| {
                        not_in_script(&format!("a part of `{}` that the run has changed", place.name))
                    })
                })?;
            }
            values::assign(cell.clone(), value);
        }
        Ok(cell)
    }

    fn values(&self, entries: &[CapturedEntry], set_up: &World) -> Result<Array> {
        values::deeper(|| entries.iter().map(|entry| self.value(entry, set_up)).collect())
    }

    fn value(&self, entry: &CapturedEntry, set_up: &World) -> Result<Dynamic> {
        Ok(match entry {
            &CapturedEntry::Variable(index) => values::deeper(|| self.variable(index, set_up))?,
            CapturedEntry::SetUp(place) => self.at(place, set_up)?,
            CapturedEntry::Array(items) => self.values(items, set_up)?.into(),
            CapturedEntry::Map(entries) => {
                let mut map = Map::new();
                for (key, item) in entries {
                    map.insert(key.into(), self.value(item, set_up)?);
                }
                map.into()
            }
            &CapturedEntry::Char(letter) => letter.into(),
            CapturedEntry::Blob(bytes) => Dynamic::from_blob(bytes.clone()),
            &CapturedEntry::Range([start, end]) => Dynamic::from(start..end),
            &CapturedEntry::InclusiveRange([start, end]) => Dynamic::from(start..=end),
            CapturedEntry::Timestamp => Dynamic::from_timestamp(web_time::Instant::now()),
            &CapturedEntry::World(is_global) => {
                let note = if is_global { Note::GlobalWorld } else { Note::None };
                Dynamic::from(WorldHandle { slot: self.slot.clone(), id: (), note })
            }
            CapturedEntry::Shape(shape) => Dynamic::from(Shape::of(Outline::restore(shape.clone()))?),
            CapturedEntry::Curve(curve) => Dynamic::from(self.curve(curve, set_up)?),
            CapturedEntry::Closure(FunctionEntry { name, captures }) => {
                self.curried(self.code(name, set_up)?, captures, set_up)?
            }
            CapturedEntry::Function(FunctionEntry { name, captures }) => {
                self.curried(FnPtr::new(name.as_str()).map_err(|_| damaged())?, captures, set_up)?
            }
            CapturedEntry::Plain(value) => convert::to_dynamic(set_up.value_from(value.clone()), &self.slot),
        })
    }

    fn code(&self, name: &str, set_up: &World) -> Result<FnPtr> {
        let in_script = |script: &Arc<Script>| {
            let mut closures = script.ast.iter_fn_def().filter(|def| scoping::is_closure(&def.name));
            closures.find(|def| values::code_name(script, def) == name).cloned()
        };
        let module = name.split(':').next().filter(|file| !file.is_empty());
        let def = self.find_in(module, set_up, || self.runtime.find_in_scripts(in_script));
        def.map(FnPtr::from).ok_or_else(|| not_in_script("a closure that was made during the run"))
    }

    fn curried(&self, mut pointer: FnPtr, captures: &[CapturedEntry], set_up: &World) -> Result<Dynamic> {
        pointer.set_curry(self.values(captures, set_up)?);
        Ok(pointer.into())
    }

    fn curve(&self, CurveEntry { name, args, samples }: &CurveEntry, set_up: &World) -> Result<ScriptCurve> {
        let is_as_it_was = |curve: &ScriptCurve| {
            values::samples(curve).is_some_and(|found| {
                largest(samples.iter().zip(&found).map(|(saved, found)| saved - found))
                    <= 1e-12 * largest(found)
            })
        };
        let made = make_curve(self.runtime, self.state, name, self.values(args, set_up)?);
        made.ok().filter(is_as_it_was).ok_or_else(|| {
            Error::invalid("a curve that a hook added does not come out as it was")
                .with_help("let its closure capture numbers, not bodies: `let start = p.pos;`")
        })
    }

    fn closure(&self, value: Dynamic, role: Option<Role>) -> Result<Arc<Closure>> {
        let pointer = value.try_cast::<FnPtr>().ok_or_else(damaged)?;
        Closure::new(self.runtime, pointer, role, self.state).map(Closure::shared)
    }

    fn warn_of_what_is_missing(&self, is_partial: bool) {
        let set_up = locked(&self.runtime.captures.0);
        let may_change = |it: &&super::set_up::Variable| {
            it.start.is_map()
                || self.runtime.assigns_to(&it.place.name)
                || (it.start.is_array() && self.runtime.changes(&it.place.name))
        };
        let lost = set_up.variables.iter().filter(|_| is_partial).find(may_change).map(|variable| {
            let name = &variable.place.name;
            let message =
                format!("a state file of format 1 does not hold captured variables, such as `{name}`");
            Error::invalid(message).with_help("they start as the set-up makes them")
        });
        let unseen = set_up.unseen.as_ref().map(|name| {
            Error::invalid(format!(
                "`{name}` holds a value of the host's own type, which starts as the set-up makes it"
            ))
            .with_help("if closures change that value, the host must restore it")
        });
        drop(set_up);
        lost.into_iter().chain(unseen).for_each(|warning| self.runtime.host.warn(warning));
    }
}

/// `None` if the value has no such place.
fn apply(value: &mut Dynamic, at: &[KeyEntry], to: Option<Dynamic>) -> Option<()> {
    match (at, to) {
        ([], to) => *value = to?,
        ([KeyEntry::Name(key)], Some(to)) => drop(value.write_lock::<Map>()?.insert(key.into(), to)),
        ([KeyEntry::Name(key)], None) => drop(value.write_lock::<Map>()?.remove(key.as_str())),
        ([KeyEntry::Name(key), rest @ ..], to) => {
            values::deeper(|| apply(value.write_lock::<Map>()?.get_mut(key.as_str())?, rest, to))?
        }
        ([KeyEntry::Index(index), rest @ ..], to) => {
            values::deeper(|| apply(value.write_lock::<Array>()?.get_mut(*index)?, rest, to))?
        }
    }
    Some(())
}

impl ClosureFactory for ScriptFactory<'_> {
    fn captures(&self, captures: Vec<CaptureEntry>, is_partial: bool, set_up: &World) -> Result<()> {
        // A script that steps the world itself has gone on from those values.
        for variable in locked(&self.runtime.captures.0).variables.iter().filter(|_| !is_partial) {
            values::assign(variable.cell.clone(), variable.start.clone());
        }
        let count = captures.len();
        for entry in captures {
            let cell = entry.place.as_ref().map(|place| self.at(place, set_up)).transpose()?;
            self.variables.borrow_mut().push((cell.unwrap_or_default().into_shared(), Some(entry)));
        }
        self.runtime.counted(|| (0..count).try_for_each(|index| self.variable(index, set_up).map(drop)))?;
        self.warn_of_what_is_missing(is_partial);
        Ok(())
    }

    fn function(&self, constructor: &CapturedEntry, role: Role, set_up: &World) -> Result<Arc<dyn Function>> {
        let value = self.value(constructor, set_up)?;
        let Some(curve) = ScriptCurve::of(&value) else { return Ok(self.closure(value, Some(role))?) };
        let suits = matches!(
            (role, curve.kind),
            (Role::Path, Kind::Vector) | (Role::Effort | Role::Target, Kind::Number)
        ) || (role == Role::Turn && curve.kind != Kind::Vector);
        suits.then(|| curve.into_function(role)).ok_or_else(damaged)
    }

    fn action(
        &self,
        constructor: &CapturedEntry,
        role: Option<Role>,
        set_up: &World,
    ) -> Result<Arc<dyn Action>> {
        Ok(self.closure(self.value(constructor, set_up)?, role)?)
    }
}
