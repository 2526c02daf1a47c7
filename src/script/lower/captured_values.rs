//! Reads captured variables, a piece at a time, so that a large map costs only what is used of it.

use std::rc::Rc;

use rhai::Dynamic;

use super::captures::{CapturedValue, Path, Seen, Shape};
use super::chains::place;
use super::value::{Binding, BodyPoint, TablePart, Val};
use super::{Flow, Lowerer, decline};
use crate::kernel::{Scalar, Truth};
use crate::script::builtins::{Math, Matrix};
use crate::world::PathKey;

impl Lowerer<'_> {
    pub(super) fn import(&mut self, path: Path) -> Val {
        self.import_if_any(path).unwrap_or(Val::Foreign("something that does not exist"))
    }

    fn captured_value(&mut self, path: &Path, as_table: bool) -> &CapturedValue {
        self.captured_values
            .entry((path.clone(), as_table))
            .or_insert_with(|| self.tracker.track(path, as_table, self.world))
    }

    pub(super) fn import_if_any(&mut self, path: Path) -> Option<Val> {
        let CapturedValue { seen, slots, is_input } = self.captured_value(&path, false).clone();
        let number = |at: usize| {
            let slot = slots.start + at;
            if is_input { Scalar::input(slot) } else { self.tracker.values[slot].into() }
        };
        let opaque = |value: Dynamic| Val::Opaque(Rc::new(value));
        Some(match seen {
            Seen::Missing | Seen::Table(_) => return None,
            Seen::Unit => Val::Unit,
            Seen::Bool(truth) => Val::truth(Truth::Known(truth)),
            Seen::Int(n) => Val::Math(Math::Int(n)),
            Seen::Text(text) => Val::Text(text),
            Seen::Char(letter) => opaque(letter.into()),
            Seen::Curve(curve) => opaque(Dynamic::from(curve)),
            Seen::Range(range) => opaque(range.into()),
            Seen::InclusiveRange(range) => opaque(range.into()),
            Seen::Float => Val::float(number(0)),
            Seen::Vector => Val::Math(Math::Vector(std::array::from_fn(number))),
            Seen::Rotation => Val::Math(Math::Rotation(std::array::from_fn(number))),
            Seen::Matrix { cols, len } => {
                Val::Math(Math::Matrix(Matrix { cols, entries: (0..len).map(number).collect() }))
            }
            Seen::Array(_) | Seen::Map(_) => Val::Captured(Rc::new(path)),
            Seen::Closure(name, captures) => {
                let capture = |index| Binding::Outside(path.then(PathKey::Index(index)));
                Val::closure(name, (0..captures).map(capture).collect())
            }
            Seen::Part(thing) => Val::Part(thing),
            Seen::Point(body) => {
                Val::Point(Rc::new(BodyPoint { body: Val::Part(body), local: std::array::from_fn(number) }))
            }
            Seen::World => Val::World,
            Seen::OtherWorld(is_global) => Val::OtherWorld(is_global),
            Seen::Foreign(what) => Val::Foreign(what),
        })
    }

    /// The number of items of an array or a map.
    pub(super) fn length(&mut self, value: &Val) -> Option<usize> {
        match value {
            Val::Array(items) => Some(items.len()),
            Val::Map(entries) => Some(entries.len()),
            Val::Captured(path) => match self.captured_value(path, false).seen {
                Seen::Array(len) | Seen::Map(len) => Some(len),
                _ => None,
            },
            Val::Table(part) => match &part.shape {
                Shape::Array(len, _) => Some(*len),
                Shape::Map(entries) => Some(entries.len()),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn is_map(&mut self, value: &Val) -> bool {
        match value {
            Val::Captured(path) => matches!(self.captured_value(path, false).seen, Seen::Map(_)),
            Val::Table(part) => matches!(part.shape, Shape::Map(_)),
            other => matches!(other, Val::Map(_)),
        }
    }

    pub(super) fn entry_if_any(&mut self, map: &Val, key: &str) -> Option<Val> {
        match map {
            Val::Map(entries) => entries.get(key).cloned(),
            Val::Captured(path) if self.is_map(map) => {
                self.import_if_any(path.then(PathKey::Name(key.into())))
            }
            _ => None,
        }
    }

    /// A captured array or map as a plain one, with its items read; any other value as it is.
    pub(super) fn open(&mut self, value: Val) -> Flow<Val> {
        let (Val::Captured(_) | Val::Table(_), Some(len)) = (&value, self.length(&value)) else {
            return Ok(value);
        };
        self.spend(len.saturating_mul(8))?;
        let keys = match &value {
            Val::Captured(path) if self.is_map(&value) => self.tracker.keys(path, self.world),
            Val::Table(part) if let Shape::Map(entries) = &part.shape => {
                entries.iter().map(|entry| entry.0.clone()).collect()
            }
            _ => {
                let items = (0..len).map(|index| self.get(&value, &Val::int(index)));
                return items.collect::<Flow<Vec<_>>>().map(Val::array);
            }
        };
        let entry = |key: rhai::Identifier| Ok((key.clone(), self.get(&value, &Val::Text(key.into()))?));
        keys.into_iter().map(entry).collect::<Flow<Vec<_>>>().map(Val::map)
    }

    pub(super) fn get_captured(&mut self, path: &Rc<Path>, key: &Val) -> Flow<Val> {
        let whole = Val::Captured(path.clone());
        match (self.captured_value(path, false).seen.clone(), key) {
            (Seen::Map(_), Val::Text(name)) => self
                .entry_if_any(&whole, name)
                .map_or_else(|| decline(format!("a map has no key `{name}`")), Ok),
            (Seen::Array(len), Val::Math(Math::Int(index))) => {
                Ok(self.import(path.then(PathKey::Index(place(*index, len)?))))
            }
            (Seen::Array(len), Val::Text(name)) if name == "len" => Ok(Val::int(len)),
            (Seen::Array(len), &Val::Math(Math::Whole(index)))
                if let Some(body) = self.subject_at(path, len, index) =>
            {
                Ok(body)
            }
            (Seen::Array(_), Val::Math(Math::Whole(_)))
                if let CapturedValue { seen: Seen::Table(Some(shape)), slots, .. } =
                    self.captured_value(path, true).clone() =>
            {
                let table = TablePart { shape, start: slots.start, len: slots.len(), offset: Scalar::ZERO };
                self.get_in_table(&table, key)
            }
            _ => {
                let opened = self.open(whole)?;
                self.get(&opened, key)
            }
        }
    }

    pub(super) fn get_in_table(&mut self, part: &TablePart, key: &Val) -> Flow<Val> {
        let (shape, offset) = match (&part.shape, key) {
            (Shape::Array(len, item), Val::Math(Math::Int(index))) => {
                (&**item, Scalar::from((place(*index, *len)? * item.size()) as f64))
            }
            (Shape::Array(len, item), Val::Math(Math::Whole(index))) => {
                (&**item, self.checked_index(*index, *len) * item.size() as f64)
            }
            (Shape::Map(entries), Val::Text(name))
                if let Some(at) = entries.iter().position(|entry| entry.0 == name.as_str()) =>
            {
                let before: usize = entries[..at].iter().map(|entry| entry.1.size()).sum();
                (&entries[at].1, Scalar::from(before as f64))
            }
            _ => {
                let opened =
                    self.open(Val::Table(Rc::new(TablePart { shape: part.shape.clone(), ..*part })))?;
                return self.get(&opened, key);
            }
        };
        let offset = part.offset + offset;
        let load = |ahead: usize| Scalar::load(part.start + ahead, part.len - ahead, offset);
        Ok(match shape {
            Shape::Int => Val::Math(Math::Whole(load(0))),
            Shape::Number => {
                self.maybe_floats.add(&Math::Whole(load(0)));
                Val::Math(Math::Whole(load(0)))
            }
            Shape::Float => Val::float(load(0)),
            Shape::Bool => Val::truth(load(0).equals(1.0)),
            Shape::Vector => Val::Math(Math::Vector(std::array::from_fn(load))),
            Shape::Array(..) | Shape::Map(_) => {
                Val::Table(Rc::new(TablePart { shape: shape.clone(), offset, ..*part }))
            }
        })
    }
}
