//! Finds the variables that a set-up's closures can reach, and keeps their values.

use std::any::Any;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rhai::{Array, Dynamic, FnPtr, Map, ScriptFuncDef};
use rustc_hash::{FxHashMap, FxHashSet};

use super::values::{self, Identity};
use crate::io::state::PlaceEntry;
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::ScriptCurve;
use crate::script::running::WorldSlot;
use crate::script::runtime::Runtime;
use crate::world::{PartClosure, World};

pub(super) struct Variable {
    /// The variable itself, which closures share.
    pub cell: Dynamic,
    pub address: usize,
    /// Its value at the end of the set-up.
    pub start: Dynamic,
    pub place: PlaceEntry,
}

/// A world besides the scene's, that a closure can reach.
pub(super) struct OtherWorld {
    pub slot: Arc<WorldSlot>,
    pub version: Option<u64>,
    pub variable: String,
}

#[derive(Default)]
pub(super) struct SetUp {
    /// The number of the scene's world.
    pub world: Option<u64>,
    pub has_ended: bool,
    /// Modules and steppers that have yet to be searched.
    pub waiting: Vec<(String, Vec<(String, Dynamic)>)>,
    /// The ids of its parts are below this.
    parts: u64,
    /// By address. Each is kept, so that no other comes to have its address.
    closures: FxHashMap<usize, Box<dyn Any + Send + Sync>>,
    pub variables: Vec<Variable>,
    /// Indices of `variables`.
    pub by_address: FxHashMap<usize, usize>,
    /// Variables, and values that have an identity. One may have several places.
    pub by_place: FxHashMap<PlaceEntry, Dynamic>,
    pub by_identity: FxHashMap<Identity, PlaceEntry>,
    pub others: FxHashMap<u64, OtherWorld>,
    /// A variable that holds a value of the host's own type.
    pub unseen: Option<String>,
}

fn address_of(source: &dyn Any) -> usize {
    let closure = source.downcast_ref::<Closure>().map(|closure| std::ptr::from_ref(&**closure).addr());
    closure.or_else(|| Some(source.downcast_ref::<ScriptCurve>()?.curve.address())).unwrap_or(0)
}

impl SetUp {
    /// Whether the set-up, when it runs again, gives this part this closure.
    pub fn has_made(&self, held: PartClosure) -> bool {
        held.part < self.parts
            && held.source.is_some_and(|source| self.closures.contains_key(&address_of(source)))
    }

    /// Adds what is new. If a variable is in use it adds nothing, and closures are saved whole until the next time.
    pub fn record(&mut self, runtime: &Runtime, world: Option<&World>) {
        let mut search = Search::new(runtime, self);
        let (mut parts, mut constants) = (self.parts, None);
        for PartClosure { part, source, .. } in world.into_iter().flat_map(World::closures) {
            let Some(source) = source else { continue };
            let address = address_of(source);
            parts = parts.max(part + 1);
            if self.closures.contains_key(&address) || search.found.closures.contains_key(&address) {
                continue;
            }
            let Some(value) = values::of_source(source) else { continue };
            let closure = source.downcast_ref::<Closure>();
            constants = constants.or_else(|| closure?.main_state().constants);
            search.add(PlaceEntry::part(part), "", &value);
            let kept: Box<dyn Any + Send + Sync> = match closure {
                Some(closure) => Box::new(closure.clone()),
                None => Box::new(value),
            };
            search.found.closures.insert(address, kept);
        }
        for (name, value) in
            constants.as_ref().and_then(|all| rhai::locked_read(all)).iter().flat_map(|all| all.iter())
        {
            search.add("global".into(), name, value);
        }
        for (owner, values) in &self.waiting {
            values.iter().for_each(|(name, value)| search.add(owner.clone(), name, value));
        }
        if let Some(found) = search.finish() {
            self.absorb(found);
            (self.parts, self.has_ended) = (parts, true);
        }
        for other in self.others.values_mut().filter(|other| world.is_some() || other.version.is_none()) {
            other.version = other.slot.with(|world| Ok(world.version())).ok();
        }
    }

    fn absorb(&mut self, found: Self) {
        self.waiting.clear();
        self.closures.extend(found.closures);
        for variable in found.variables {
            self.by_address.insert(variable.address, self.variables.len());
            self.variables.push(variable);
        }
        self.by_place.extend(found.by_place);
        self.by_identity.extend(found.by_identity);
        self.others.extend(found.others);
        self.unseen = self.unseen.take().or(found.unseen);
    }
}

/// With their present values.
pub(super) fn variables_within(runtime: &Runtime, values: impl Iterator<Item = Dynamic>) -> Vec<Variable> {
    let nothing = SetUp::default();
    let mut search = Search::new(runtime, &nothing);
    values.for_each(|value| search.add(String::new(), "", &value));
    search.finish().map(|found| found.variables).unwrap_or_default()
}

/// Breadth first, one owner after another.
struct Search<'a> {
    runtime: &'a Runtime,
    known: &'a SetUp,
    found: SetUp,
    is_blocked: bool,
    definitions: FxHashMap<String, Option<Arc<ScriptFuncDef>>>,
    owner: String,
    /// The addresses of the variables that have a place with this owner.
    placed: FxHashSet<usize>,
    /// How many places of each name the owner has.
    counts: FxHashMap<String, usize>,
    /// New variables, whose values have yet to be searched.
    queue: VecDeque<usize>,
}

impl<'a> Search<'a> {
    fn new(runtime: &'a Runtime, known: &'a SetUp) -> Self {
        Self {
            runtime,
            known,
            found: SetUp::default(),
            is_blocked: false,
            definitions: Default::default(),
            owner: String::new(),
            placed: Default::default(),
            counts: Default::default(),
            queue: VecDeque::new(),
        }
    }

    fn add(&mut self, owner: String, name: &str, value: &Dynamic) {
        if owner != self.owner {
            self.search_queue();
            (self.owner, self.placed, self.counts) = (owner, Default::default(), Default::default());
        }
        self.visit(name, value);
    }

    fn finish(mut self) -> Option<SetUp> {
        self.search_queue();
        (!self.is_blocked).then_some(self.found)
    }

    fn search_queue(&mut self) {
        while let Some(index) = self.queue.pop_front() {
            let Variable { start, place, .. } = &mut self.found.variables[index];
            let (value, name) = (start.take(), place.name.clone());
            self.visit(&name, &value);
            self.found.variables[index].start = value;
        }
    }

    fn place(&mut self, name: &str, value: &Dynamic) -> PlaceEntry {
        let count = self.counts.entry(name.into()).or_default();
        loop {
            let place = PlaceEntry { owner: self.owner.clone(), name: name.into(), index: *count };
            *count += 1;
            if !self.known.by_place.contains_key(&place) && !self.found.by_place.contains_key(&place) {
                self.found.by_place.insert(place.clone(), value.clone());
                return place;
            }
        }
    }

    /// `name` is that of the variable which is or holds the value.
    fn visit(&mut self, name: &str, value: &Dynamic) {
        if self.is_blocked {
            return;
        }
        if value.is_shared() {
            self.visit_variable(name, value);
        } else if let Some(items) = value.read_lock::<Array>() {
            values::deeper(|| items.iter().for_each(|item| self.visit(name, item)));
        } else if let Some(entries) = value.read_lock::<Map>() {
            values::deeper(|| entries.values().for_each(|item| self.visit(name, item)));
        } else if let Some(pointer) = value.read_lock::<FnPtr>() {
            let find =
                || self.runtime.find_in_scripts(|script| script.definition(pointer.fn_name()).cloned());
            let def = self.definitions.entry(pointer.fn_name().into()).or_insert_with(find).clone();
            for (index, capture) in pointer.iter_curry().enumerate() {
                let parameter = def.as_ref().and_then(|def| def.params.get(index));
                values::deeper(|| self.visit(parameter.map_or(name, |it| it.as_str()), capture));
            }
        } else if value.is_variant() {
            self.visit_object(name, value);
        }
    }

    fn visit_variable(&mut self, name: &str, cell: &Dynamic) {
        let Some(address) = values::address(cell) else {
            self.is_blocked = true;
            return;
        };
        if !self.placed.insert(address) {
            return;
        }
        let place = self.place(name, cell);
        if let (false, Entry::Vacant(slot)) =
            (self.known.by_address.contains_key(&address), self.found.by_address.entry(address))
        {
            self.queue.push_back(*slot.insert(self.found.variables.len()));
            let variable = Variable { cell: cell.clone(), address, start: cell.flatten_clone(), place };
            self.found.variables.push(variable);
        }
    }

    fn visit_object(&mut self, name: &str, value: &Dynamic) {
        match values::slot_of(value) {
            Some(slot) if Some(slot.number) == self.known.world => return,
            Some(slot) => {
                let other = || OtherWorld { slot: slot.clone(), version: None, variable: name.into() };
                self.found.others.entry(slot.number).or_insert_with(other);
            }
            None if values::simple(value).is_some() => return,
            None if values::identity(value).is_none() && !value.type_name().starts_with("rhai::") => {
                self.found.unseen.get_or_insert_with(|| name.into());
            }
            None => {}
        }
        let is_new = |it: &Identity| {
            !self.known.by_identity.contains_key(it) && !self.found.by_identity.contains_key(it)
        };
        if let Some(identity) = values::identity(value).filter(is_new) {
            let place = self.place(&convert::describe(value), value);
            self.found.by_identity.insert(identity, place);
        }
    }
}
