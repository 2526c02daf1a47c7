//! Remembers what a trace read from outside the closure, to keep the trace true.
//!
//! Floats and vectors become inputs of the formula, and are read again before a step. Everything
//! else (integers, booleans, functions, lengths, bodies) shaped the formula, and is a guard: when it
//! changes, the closure is traced again.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rhai::{Array, Dynamic, FnPtr, Identifier, ImmutableString, Map};

use super::worlds::DataKinds;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::kernel::{Scalar, tracking};
use crate::model::{Body, Captures, Context, Thing, Value};
use crate::script::builtins::{MatrixValue, Rotation};
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::ScriptCurve;
use crate::script::handles::{self, Note, WorldHandle};
use crate::script::running::WorldSlot;
use crate::script::tracking::{attach, count_floats, number_of, tracked};
use crate::sensitivity::unsupported;
use crate::world::{PathKey, Store, World, within};

pub(super) type WorldReader = Box<dyn Fn(&World) -> Result<Value> + Send>;

pub(super) enum Root {
    Capture(usize),
    /// A module's variable, or a `global::` constant.
    Value(Dynamic),
    /// With the owner and the name under which the world's tracks may have it.
    World(WorldReader, Option<(Option<Thing>, String)>),
    /// It may be large, so only the parts that are used are read.
    Store(Store),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Path {
    root: usize,
    /// An index also leads into the captures of a closure.
    keys: Vec<PathKey>,
}

impl Path {
    pub fn of(root: usize) -> Self {
        Self { root, keys: Vec::new() }
    }

    pub fn then(&self, key: PathKey) -> Self {
        Self { root: self.root, keys: [&self.keys[..], &[key]].concat() }
    }
}

/// A value, less its floats and its items.
#[derive(Clone, PartialEq)]
pub(super) enum Seen {
    Missing,
    Unit,
    Bool(bool),
    Int(i64),
    Char(char),
    Text(ImmutableString),
    Range(Range<i64>),
    InclusiveRange(RangeInclusive<i64>),
    Float,
    Vector,
    Rotation,
    Matrix {
        cols: usize,
        len: usize,
    },
    Array(usize),
    Map(usize),
    Closure(ImmutableString, usize),
    Curve(ScriptCurve),
    Part(Thing),
    /// A point on this body.
    Point(Thing),
    World,
    OtherWorld(bool),
    Foreign(&'static str),
    /// A whole array, laid out as numbers; `None` if its items are not alike.
    Table(Option<Shape>),
}

#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    Int,
    /// An integer in some items, and a float in others.
    Number,
    Float,
    Bool,
    Vector,
    Array(usize, Arc<Shape>),
    Map(Arc<[(Identifier, Shape)]>),
}

impl Shape {
    /// How many numbers it takes.
    pub fn size(&self) -> usize {
        match self {
            Self::Int | Self::Number | Self::Float | Self::Bool => 1,
            Self::Vector => 3,
            Self::Array(len, item) => len * item.size(),
            Self::Map(entries) => entries.iter().map(|entry| entry.1.size()).sum(),
        }
    }

    /// The shape that fits both, if they differ only in their kinds of number.
    fn merged(self, other: &Self) -> Option<Self> {
        match (&self, other) {
            _ if self == *other => Some(self),
            (Self::Int | Self::Number | Self::Float, Self::Int | Self::Number | Self::Float) => {
                Some(Self::Number)
            }
            (Self::Array(len, item), Self::Array(other_len, other)) if len == other_len => {
                Some(Self::Array(*len, Self::clone(item).merged(other)?.into()))
            }
            (Self::Map(entries), Self::Map(others)) if entries.len() == others.len() => {
                let merge = |((key, entry), other): (&(Identifier, Self), &(Identifier, Self))| {
                    Some((key.clone(), entry.clone().merged(&other.1).filter(|_| *key == other.0)?))
                };
                entries.iter().zip(others.iter()).map(merge).collect::<Option<_>>().map(Self::Map)
            }
            _ => None,
        }
    }
}

struct Guard {
    path: Path,
    seen: Seen,
    /// The first slot of its numbers.
    start: usize,
}

/// What was found at a path.
#[derive(Clone)]
pub(super) struct CapturedValue {
    pub seen: Seen,
    /// The slots that hold its numbers.
    pub slots: Range<usize>,
    /// Whether its numbers are inputs of the formula, or constants.
    pub is_input: bool,
}

pub(super) struct CaptureTracker {
    closure: Closure,
    generation: u64,
    /// Floats are constants of the formula too.
    guards_floats: bool,
    /// The pause in script code during which the values were last read.
    read_in: Option<u64>,
    roots: Vec<Root>,
    /// The value of each root, once it is needed.
    resolved: Vec<Option<Dynamic>>,
    guards: Vec<Guard>,
    pub data_kinds: Vec<DataKinds>,
    pub values: Vec<f64>,
}

impl CaptureTracker {
    pub fn new(closure: &Closure, guards_floats: bool) -> Self {
        let (closure, generation) = (closure.clone(), closure.runtime.generation());
        Self {
            closure,
            generation,
            guards_floats,
            read_in: None,
            roots: Vec::new(),
            resolved: Vec::new(),
            guards: Vec::new(),
            data_kinds: Vec::new(),
            values: Vec::new(),
        }
    }

    pub fn add_root(&mut self, root: Root) -> usize {
        self.roots.push(root);
        self.resolved.push(None);
        self.roots.len() - 1
    }

    pub fn add_slot(&mut self) -> usize {
        self.values.push(0.0);
        self.values.len() - 1
    }

    pub fn finish(mut self, is_stale: bool) -> (Self, Vec<f64>) {
        if is_stale {
            self.generation = u64::MAX;
        }
        self.resolved.fill(None);
        let values = std::mem::take(&mut self.values);
        (self, values)
    }

    fn resolve(&mut self, root: usize, world: &World) {
        self.resolved[root].get_or_insert_with(|| match &self.roots[root] {
            Root::Capture(index) => self.closure.capture(*index),
            Root::Value(value) => value.clone(),
            Root::Store(_) => Dynamic::UNIT,
            Root::World(read, _) => read(world).map_or(Dynamic::from(Unreadable), |value| {
                convert::to_dynamic(value, &WorldSlot::vacant(world))
            }),
        });
    }

    /// Applies `read` to the value at `path`, and says whether the script can change that value.
    fn visit<T>(&self, path: &Path, world: &World, read: impl FnOnce(Found) -> T) -> (T, bool) {
        let mut is_variable = match self.roots[path.root] {
            Root::Capture(index) => self.closure.addresses[index] != 0,
            Root::Value(_) => false,
            Root::World(..) => true,
            Root::Store(store) => {
                let node = world.node(store, &path.keys);
                let copy = node.map(|it| convert::to_dynamic(it.to_value(), &WorldSlot::vacant(world)));
                return (read(copy.as_ref().map_err(|_| Seen::Missing)), true);
            }
        };
        (follow(self.resolved[path.root].as_ref(), &path.keys, &mut is_variable, read), is_variable)
    }

    /// Appends the floats of the value at `path` to `numbers`, and says whether the script can change it.
    fn look_at(&self, path: &Path, as_table: bool, world: &World, numbers: &mut Vec<f64>) -> (Seen, bool) {
        if let (&Root::Store(store), false) = (&self.roots[path.root], as_table)
            && let Ok(node) = world.node(store, &path.keys)
            && let Some(seen) = node.array_len().map(Seen::Array).or(node.map_len().map(Seen::Map))
        {
            return (seen, true);
        }
        self.visit(path, world, |found| look(found, as_table, world, numbers))
    }

    pub fn track(&mut self, path: &Path, as_table: bool, world: &World) -> CapturedValue {
        self.resolve(path.root, world);
        let (start, mut values) = (self.values.len(), std::mem::take(&mut self.values));
        let (seen, is_variable) = self.look_at(path, as_table, world, &mut values);
        self.values = values;
        // A tracked number is an input, so that its derivative reaches the formula.
        let is_tracked = |found: Found| found.is_ok_and(|it| !tracked(it).is_nothing());
        let has_numbers = self.values.len() > start && tracking::epoch() != 0;
        let is_variable = is_variable || (has_numbers && self.visit(path, world, is_tracked).0);
        if is_variable {
            self.guards.push(Guard { path: path.clone(), seen: seen.clone(), start });
        }
        CapturedValue { seen, slots: start..self.values.len(), is_input: is_variable && !self.guards_floats }
    }

    /// The keys of the map at `path`. Reading its length and each key guards them.
    pub fn keys(&self, path: &Path, world: &World) -> Vec<Identifier> {
        let keys = |found: Found| Some(found.ok()?.read_lock::<Map>()?.keys().cloned().collect());
        self.visit(path, world, keys).0.unwrap_or_default()
    }

    /// The row of each item of the array at `path`. `None` if one is no body of this world.
    pub fn rows_at(&mut self, path: &Path, world: &World) -> Option<Vec<usize>> {
        if let (Root::Store(Store::Bodies), []) = (&self.roots[path.root], &path.keys[..]) {
            return Some((0..world.body_count()).collect());
        }
        let row = |item: &Dynamic| {
            let handle = item
                .read_lock::<handles::Handle<crate::model::BodyId>>()
                .filter(|it| it.note == Note::None)?;
            let is_own = handle.slot.number == world.identity().number
                || world.identity().descends_from(handle.slot.number);
            world.model().bodies.find(handle.id).filter(|_| is_own)
        };
        self.resolve(path.root, world);
        let (rows, _) =
            self.visit(path, world, |found| found.ok()?.read_lock::<Array>()?.iter().map(row).collect());
        self.resolved.fill(None);
        rows
    }

    fn compare(&self, world: &World, values: &mut [f64]) -> Option<bool> {
        let (mut numbers, mut has_changed) = (Vec::new(), false);
        for Guard { path, seen, start } in &self.guards {
            numbers.clear();
            if self.look_at(path, matches!(seen, Seen::Table(_)), world, &mut numbers).0 != *seen {
                return None;
            }
            for (slot, &number) in values[*start..].iter_mut().zip(&numbers) {
                has_changed |= std::mem::replace(slot, number).to_bits() != number.to_bits();
            }
        }
        Some(has_changed)
    }
}

impl Captures for CaptureTracker {
    fn refresh(&mut self, cx: &Context, values: &mut [f64]) -> Option<bool> {
        let world = World::of(cx);
        if self.generation != self.closure.runtime.generation() {
            return None;
        }
        let reads_world = || self.roots.iter().any(|root| matches!(root, Root::World(..) | Root::Store(_)));
        let pause = self.closure.runtime.pause().filter(|_| !reads_world());
        if std::mem::replace(&mut self.read_in, pause) == pause && pause.is_some() {
            return Some(false);
        }
        (0..self.guards.len()).for_each(|index| self.resolve(self.guards[index].path.root, world));
        let outcome = self.compare(world, values).filter(|&has_changed| !(has_changed && self.guards_floats));
        self.resolved.fill(None);
        outcome
    }

    fn track(&mut self, cx: &Context, slots: &mut [Scalar]) {
        let world = World::of(cx);
        (0..self.guards.len()).for_each(|index| self.resolve(self.guards[index].path.root, world));
        for Guard { path, seen, start } in &self.guards {
            if matches!(seen, Seen::Array(_) | Seen::Map(_) | Seen::Closure(..)) {
                continue;
            }
            let (Ok(mut value), _) = self.visit(path, world, |found| found.map(Dynamic::flatten_clone))
            else {
                continue;
            };
            match &self.roots[path.root] {
                &Root::Store(store) => attach(&mut value, world.tracked_datum(store, &path.keys)),
                Root::World(_, Some((owner, name))) => {
                    attach(&mut value, within(world.kept_for_closure(*owner, name), &path.keys))
                }
                _ => {}
            }
            if self.guards_floats && !tracked(&value).is_nothing() {
                tracking::lose(
                    unsupported("a closure that compiles only with its floats as constants")
                        .at(self.closure.place()),
                );
            }
            track_numbers(&value, &mut slots[*start..].iter_mut());
        }
        self.resolved.fill(None);
    }

    fn suits(&self, targets: &mut dyn Iterator<Item = &Body>) -> bool {
        let targets: Vec<&Body> = if self.data_kinds.is_empty() { Vec::new() } else { targets.collect() };
        self.data_kinds.iter().all(|found| *found == DataKinds::of(&found.key, &targets))
    }
}

/// Takes as many slots as the value has numbers.
fn track_numbers<'a>(value: &Dynamic, slots: &mut impl Iterator<Item = &'a mut Scalar>) {
    if let Some(items) = value.read_lock::<Array>() {
        return items.iter().for_each(|item| track_numbers(item, slots));
    }
    if let Some(entries) = value.read_lock::<Map>() {
        return entries.values().for_each(|item| track_numbers(item, slots));
    }
    let is_counted = value.is_int() || value.is_bool();
    for (index, slot) in slots.take(if is_counted { 1 } else { count_floats(value) }).enumerate() {
        *slot = if is_counted { *slot } else { number_of(value, index, slot.value()) };
    }
}

#[derive(Clone)]
struct Unreadable;

/// A value, or what stands in the way.
type Found<'a> = Result<&'a Dynamic, Seen>;

fn follow<T>(
    value: Option<&Dynamic>,
    keys: &[PathKey],
    is_variable: &mut bool,
    read: impl FnOnce(Found) -> T,
) -> T {
    let Some(value) = value.filter(|value| value.is_shared() || !value.is::<Unreadable>()) else {
        return read(Err(Seen::Missing));
    };
    if value.is_shared() {
        *is_variable = true;
        return match value.read_lock::<Dynamic>() {
            Some(inner) => follow(Some(&inner), keys, is_variable, read),
            None => read(Err(Seen::Foreign("a variable that is in use"))),
        };
    }
    let Some((key, rest)) = keys.split_first() else { return read(Ok(value)) };
    match (key, value.read_lock::<Array>(), value.read_lock::<Map>(), value.read_lock::<FnPtr>()) {
        (PathKey::Index(index), Some(items), ..) => follow(items.get(*index), rest, is_variable, read),
        (PathKey::Name(name), _, Some(entries), _) => follow(entries.get(&**name), rest, is_variable, read),
        (PathKey::Index(at), .., Some(pointer)) => follow(pointer.curry().get(*at), rest, is_variable, read),
        _ => read(Err(Seen::Missing)),
    }
}

/// Appends the value's floats to `numbers`.
fn look(found: Found, as_table: bool, world: &World, numbers: &mut Vec<f64>) -> Seen {
    let value = match found {
        Ok(value) => value,
        Err(obstacle) => return obstacle,
    };
    let is_here = |slot: &WorldSlot| {
        slot.number == world.identity().number || world.identity().descends_from(slot.number)
    };
    let mut floats = |parts: &[f64], seen| {
        numbers.extend_from_slice(parts);
        seen
    };
    if as_table {
        let mut table = Vec::new();
        let shape = flatten(value, &mut table, 8).filter(|_| !table.is_empty());
        floats(if shape.is_some() { &table } else { &[] }, Seen::Table(shape))
    } else if let Ok(x) = value.as_float() {
        floats(&[x], Seen::Float)
    } else if let Ok(n) = value.as_int() {
        Seen::Int(n)
    } else if let Some(v) = value.read_lock::<Vec3>() {
        floats(v.as_slice(), Seen::Vector)
    } else if let Some(items) = value.read_lock::<Array>() {
        Seen::Array(items.len())
    } else if let Some(entries) = value.read_lock::<Map>() {
        Seen::Map(entries.len())
    } else if let Some(pointer) = value.read_lock::<FnPtr>() {
        Seen::Closure(pointer.fn_name().into(), pointer.curry().len())
    } else if let Some(q) = value.read_lock::<Rotation>() {
        floats(&q.0, Seen::Rotation)
    } else if let Some(m) = value.read_lock::<MatrixValue>() {
        floats(&m.entries, Seen::Matrix { cols: m.cols, len: m.entries.len() })
    } else if let Some(handle) = value.read_lock::<WorldHandle>() {
        if is_here(&handle.slot) { Seen::World } else { Seen::OtherWorld(handle.note == Note::GlobalWorld) }
    } else if let Some(handle) = handles::from_dynamic(value) {
        if is_here(&handle.slot) { Seen::Part(handle.id) } else { Seen::Foreign("a part of another world") }
    } else if let Some((handle, local)) =
        handles::point_from_dynamic(value).filter(|point| is_here(&point.0.slot))
    {
        floats(local.as_slice(), Seen::Point(handle.id))
    } else {
        look_at_plain(value)
    }
}

fn look_at_plain(value: &Dynamic) -> Seen {
    let kinds = [
        value.is_unit().then_some(Seen::Unit),
        value.as_bool().ok().map(Seen::Bool),
        value.as_char().ok().map(Seen::Char),
        value.as_immutable_string_ref().ok().map(|text| Seen::Text(text.clone())),
        ScriptCurve::of(value).map(Seen::Curve),
        value.read_lock::<Range<i64>>().map(|range| Seen::Range(range.clone())),
        value.read_lock::<RangeInclusive<i64>>().map(|range| Seen::InclusiveRange(range.clone())),
    ];
    kinds.into_iter().flatten().next().unwrap_or(Seen::Foreign("a value that only the interpreter knows"))
}

fn flatten(value: &Dynamic, numbers: &mut Vec<f64>, depth: usize) -> Option<Shape> {
    if let Some(x) = convert::as_number(value) {
        numbers.push(x);
        Some(if value.is_float() { Shape::Float } else { Shape::Int })
    } else if let Ok(truth) = value.as_bool() {
        numbers.push(f64::from(truth));
        Some(Shape::Bool)
    } else if let Some(v) = value.read_lock::<Vec3>() {
        numbers.extend(v.iter());
        Some(Shape::Vector)
    } else if let Some(items) = value.read_lock::<Array>() {
        let depth = depth.checked_sub(1)?;
        let first = flatten(items.first()?, numbers, depth)?;
        let item =
            items[1..].iter().try_fold(first, |shape, item| shape.merged(&flatten(item, numbers, depth)?))?;
        Some(Shape::Array(items.len(), item.into()))
    } else {
        let (entries, depth) = (value.read_lock::<Map>()?, depth.checked_sub(1)?);
        let shapes = entries.iter().map(|(key, item)| Some((key.clone(), flatten(item, numbers, depth)?)));
        shapes.collect::<Option<_>>().map(Shape::Map)
    }
}
