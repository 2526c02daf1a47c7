//! Writes what has changed in captured variables, and the closures that the set-up does not make.

use rhai::{Array, Dynamic, FnPtr, Map};
use rustc_hash::FxHashMap;

use super::set_up::{SetUp, Variable};
use super::values;
use crate::error::{Error, Result};
use crate::geometry::Shape;
use crate::io::state::{CaptureEntry, CapturedEntry, ChangeEntry, CurveEntry, FunctionEntry, KeyEntry};
use crate::script::closure::Closure;
use crate::script::curves::ScriptCurve;
use crate::script::runtime::Runtime;
use crate::script::{convert, running, scoping};
use crate::world::{SavedClosures, Stored, World};

/// Each level is up to three of TOML, whose readers limit nesting.
const MAX_DEPTH: usize = 20;

pub(super) fn save(runtime: &Runtime, set_up: &SetUp, world: &World) -> Result<SavedClosures> {
    for other in set_up.others.values() {
        let now = other.slot.with(|world| Ok(world.version())).ok();
        if other.version.zip(now).is_some_and(|(then, now)| then != now) {
            let why = "belongs to another world, which has changed since the set-up";
            let help = "a state file holds one world: make the other anew each time, as with `w.fork()`";
            return Err(cannot_save(&other.variable, why).with_help(help));
        }
    }
    let indices = FxHashMap::default();
    let mut writer = Writer { runtime, set_up, world, entries: Vec::new(), indices, waiting: Vec::new() };
    for variable in &set_up.variables {
        let changes = writer.changes(variable)?;
        if !changes.is_empty() {
            let index = writer.index_of_known(variable);
            writer.entries[index].changes = changes;
        }
    }
    let mut constructors = FxHashMap::default();
    for held in world.closures().filter(|&held| !set_up.has_made(held)) {
        let Some((key, source)) = held.key().zip(held.source) else { continue };
        let constructor = match (source.downcast_ref::<Closure>(), values::of_source(source)) {
            (Some(closure), _) => writer
                .function(held.noun, &closure.pointer, &closure.addresses, MAX_DEPTH)
                .map_err(|error| error.at(closure.place()))?,
            (_, curve) => writer.value(held.noun, &curve.unwrap_or_default(), MAX_DEPTH)?,
        };
        constructors.insert(key, constructor);
    }
    while let Some((index, name, value)) = writer.waiting.pop() {
        let to = Some(writer.value(&name, &value, MAX_DEPTH)?);
        writer.entries[index].changes = vec![ChangeEntry { at: Vec::new(), to }];
    }
    Ok(SavedClosures { constructors, captures: writer.entries })
}

fn cannot_save(name: &str, why: &str) -> Error {
    Error::invalid(format!("cannot save the world: the captured variable `{name}` {why}"))
}

fn in_use(name: &str) -> Error {
    cannot_save(name, "is in use by a method that has not returned")
        .with_help(format!("call `save` after that method, not from within one of `{name}`"))
}

struct Writer<'a> {
    runtime: &'a Runtime,
    set_up: &'a SetUp,
    world: &'a World,
    entries: Vec<CaptureEntry>,
    /// Of `entries`, by address.
    indices: FxHashMap<usize, usize>,
    /// Variables of the run that have an entry with no value yet, each with its name and its value.
    waiting: Vec<(usize, String, Dynamic)>,
}

impl Writer<'_> {
    fn changes(&mut self, variable: &Variable) -> Result<Vec<ChangeEntry>> {
        let (name, mut changes) = (&variable.place.name, Vec::new());
        let mut compare =
            |now: &Dynamic| self.compare(name, now, &variable.start, &mut Vec::new(), &mut changes);
        if let Some(now) = running::held_at(variable.address) {
            compare(&now)?;
        } else if let Some(now) = variable.cell.read_lock::<Dynamic>() {
            compare(&now)?;
        } else if !variable.start.is_fnptr() || self.runtime.assigns_to(name) {
            return Err(in_use(name));
        }
        Ok(changes)
    }

    /// Goes into maps, so that what the run has left alone in one follows the set-up.
    fn compare(
        &mut self,
        name: &str,
        now: &Dynamic,
        then: &Dynamic,
        at: &mut Vec<KeyEntry>,
        changes: &mut Vec<ChangeEntry>,
    ) -> Result<()> {
        let is_map = |value: &Dynamic| !value.is_shared() && value.is_map();
        let mut pairs = Vec::new();
        let maps = now.read_lock::<Map>().zip(then.read_lock::<Map>());
        let arrays = now.read_lock::<Array>().zip(then.read_lock::<Array>());
        match (&maps, &arrays) {
            (Some((now_entries, then_entries)), _) if is_map(now) && is_map(then) => {
                let removed = then_entries.keys().filter(|key| !now_entries.contains_key(*key));
                pairs.extend(now_entries.keys().chain(removed).map(|key| {
                    (KeyEntry::Name(key.to_string()), now_entries.get(key), then_entries.get(key))
                }));
            }
            (_, Some((now, then)))
                if now.len() == then.len() && now.iter().chain(then.iter()).all(is_map) =>
            {
                pairs.extend((0..now.len()).map(|it| (KeyEntry::Index(it), now.get(it), then.get(it))));
            }
            _ if values::is_same(now, then) => {}
            _ => changes.push(ChangeEntry { at: at.clone(), to: Some(self.value(name, now, MAX_DEPTH)?) }),
        }
        for (key, now, then) in pairs {
            at.push(key);
            match now.zip(then) {
                Some((now, then)) => values::deeper(|| self.compare(name, now, then, at, changes))?,
                None => changes.push(ChangeEntry {
                    at: at.clone(),
                    to: now.map(|now| self.value(name, now, MAX_DEPTH)).transpose()?,
                }),
            }
            at.pop();
        }
        Ok(())
    }

    fn index_of_known(&mut self, variable: &Variable) -> usize {
        *self.indices.entry(variable.address).or_insert_with(|| {
            self.entries.push(CaptureEntry { place: Some(variable.place.clone()), changes: Vec::new() });
            self.entries.len() - 1
        })
    }

    fn variable(&mut self, name: &str, cell: &Dynamic, address: Option<usize>) -> Result<CapturedEntry> {
        let (set_up, address) =
            (self.set_up, address.or_else(|| values::address(cell)).ok_or_else(|| in_use(name))?);
        if let Some(&known) = set_up.by_address.get(&address) {
            return Ok(CapturedEntry::Variable(self.index_of_known(&set_up.variables[known])));
        }
        if !self.indices.contains_key(&address) {
            let value = running::held_at(address).or_else(|| Some(cell.read_lock::<Dynamic>()?.clone()));
            self.waiting.push((self.entries.len(), name.into(), value.ok_or_else(|| in_use(name))?));
            self.indices.insert(address, self.entries.len());
            self.entries.push(CaptureEntry { place: None, changes: Vec::new() });
        }
        Ok(CapturedEntry::Variable(self.indices[&address]))
    }

    /// `addresses` are those of its captures, where they are known.
    fn function(
        &mut self,
        name: &str,
        pointer: &FnPtr,
        addresses: &[usize],
        depth: usize,
    ) -> Result<CapturedEntry> {
        let code = self.runtime.find_in_scripts(|script| {
            let def = script.definition(pointer.fn_name())?;
            Some((values::code_name(script, def), def.clone()))
        });
        let mut captures = Vec::new();
        for (index, capture) in pointer.iter_curry().enumerate() {
            let name =
                code.as_ref().and_then(|(_, def)| def.params.get(index)).map_or(name, |it| it.as_str());
            captures.push(match addresses.get(index) {
                Some(&address) if address != 0 => self.variable(name, capture, Some(address))?,
                _ => self.value(name, capture, depth)?,
            });
        }
        match (scoping::is_closure(pointer.fn_name()), code) {
            (false, _) => Ok(CapturedEntry::Function(FunctionEntry { name: pointer.fn_name().into(), captures })),
            (_, Some((name, _))) => Ok(CapturedEntry::Closure(FunctionEntry { name, captures })),
            _ => Err(Error::invalid("cannot save the world: a closure that was made after the set-up is of a script that the host has compiled")
                .with_help("make it in the set-up, or run the script as a `Scene`")),
        }
    }

    fn values(&mut self, name: &str, values: &[Dynamic], depth: usize) -> Result<Vec<CapturedEntry>> {
        values.iter().map(|value| self.value(name, value, depth)).collect()
    }

    fn value(&mut self, name: &str, value: &Dynamic, depth: usize) -> Result<CapturedEntry> {
        let too_deep = || {
            cannot_save(name, &format!("is nested more than {MAX_DEPTH} deep"))
                .with_help("keep the items in one flat array")
        };
        let (depth, identity) = (depth.checked_sub(1).ok_or_else(too_deep)?, self.world.identity());
        if value.is_shared() {
            return self.variable(name, value, None);
        }
        let is_foreign = values::slot_of(value)
            .is_some_and(|slot| slot.number != identity.number && !identity.descends_from(slot.number));
        Ok(if let Some(items) = value.read_lock::<Array>() {
            CapturedEntry::Array(self.values(name, &items, depth)?)
        } else if let Some(entries) = value.read_lock::<Map>() {
            let mut map = std::collections::BTreeMap::new();
            for (key, item) in entries.iter() {
                map.insert(key.to_string(), self.value(name, item, depth)?);
            }
            CapturedEntry::Map(map)
        } else if let Some(pointer) = value.read_lock::<FnPtr>() {
            self.function(name, &pointer, &[], depth)?
        } else if !is_foreign && let Some(simple) = values::simple(value) {
            simple
        } else if let Some(place) = values::identity(value).and_then(|it| self.set_up.by_identity.get(&it)) {
            CapturedEntry::SetUp(place.clone())
        } else if let Some(shape) = value.read_lock::<Shape>() {
            CapturedEntry::Shape(shape.outline().store())
        } else if let Some(curve) = ScriptCurve::of(value)
            && let Some(samples) = values::samples(&curve)
        {
            // A curve has its own copies of what it captured, and each use of it is made again from those.
            let shared = std::mem::take(&mut self.indices);
            let args = self.values(name, &curve.making.args, depth)?;
            self.indices = shared;
            CapturedEntry::Curve(CurveEntry { name: curve.making.name.into(), args, samples })
        } else {
            let what =
                convert::describe(value) + if is_foreign { " that is not the saved world's" } else { "" };
            return Err(cannot_save(name, &format!("holds {what}, which a state file has no form for"))
                .with_help("make it in the set-up, or keep only the numbers that you need of it"));
        })
    }
}
