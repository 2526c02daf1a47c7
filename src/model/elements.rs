//! The elements of an `element_potential`, in groups that one formula serves.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{BodyId, Value};
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};

pub(crate) const MAX_BODIES_IN_ELEMENT: usize = 8;
const MAX_GROUPS: usize = 256;
/// Elements change their order only within so many.
pub(crate) const ELEMENTS_IN_CHUNK: usize = 1024;

/// A few bodies that share an energy, for [`World::add_element_potential`](crate::World::add_element_potential).
#[derive(Clone, Debug)]
#[must_use]
pub struct Element {
    pub(crate) bodies: Vec<BodyId>,
    pub(crate) values: BTreeMap<String, Value>,
}

impl Element {
    /// Of 1 to 8 bodies.
    pub fn new(bodies: impl Into<Vec<BodyId>>) -> Self {
        Self { bodies: bodies.into(), values: BTreeMap::new() }
    }

    /// Gives it a value of its own, such as a length at rest.
    pub fn value(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.values.insert(key.into(), value.into());
        self
    }
}

/// What the elements of a group share: how many bodies they have, and all of their values but the numbers.
#[derive(Debug, PartialEq)]
pub(crate) struct ElementForm {
    pub arity: usize,
    /// A map, with the numbers of some element.
    pub values: Value,
}

#[derive(Clone)]
pub(crate) struct ElementGroup {
    pub form: Arc<ElementForm>,
    /// Each element's place among those that were given, its bodies, and its numbers.
    pub places: Vec<u32>,
    pub bodies: Vec<BodyId>,
    pub numbers: Vec<f64>,
}

#[derive(Clone, Default)]
pub(crate) struct Elements {
    pub groups: Vec<ElementGroup>,
    /// Of their fastest vibration when they were added, in rad/s.
    pub rate: f64,
    /// The bodies whose shapes overlapped then. They don't collide.
    pub overlaps: Vec<[BodyId; 2]>,
}

/// One element, with its bodies wherever the caller has put them.
pub(crate) struct ElementCall<'a> {
    pub form: &'a ElementForm,
    pub numbers: &'a [f64],
    /// The row, the position and the rotation of each.
    pub bodies: &'a [(usize, Vec3, Quat)],
}

impl ElementCall<'_> {
    pub fn values(&self) -> BTreeMap<String, Value> {
        let mut values = self.form.values.clone();
        set_numbers(&mut values, &mut self.numbers.iter().copied());
        if let Value::Map(entries) = values { entries } else { BTreeMap::new() }
    }
}

impl ElementGroup {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn numbers_of(&self, element: usize) -> &[f64] {
        let width = self.numbers.len() / self.len();
        &self.numbers[element * width..][..width]
    }

    /// Whether its lists suit its form.
    pub fn is_consistent(&self) -> bool {
        let (ElementForm { arity, values }, mut own) = (&*self.form, Vec::new());
        matches!(values, Value::Map(_))
            && add_numbers(values, &mut own).is_ok()
            && (1..=MAX_BODIES_IN_ELEMENT).contains(arity)
            && (self.bodies.len(), self.numbers.len()) == (arity * self.len(), own.len() * self.len())
    }

    fn bodies_of(&self, element: usize) -> &[BodyId] {
        &self.bodies[element * self.form.arity..][..self.form.arity]
    }

    fn select(&self, elements: impl Iterator<Item = usize>) -> Self {
        let mut kept = Self::empty(self.form.clone());
        for element in elements {
            kept.places.push(self.places[element]);
            kept.bodies.extend(self.bodies_of(element));
            kept.numbers.extend(self.numbers_of(element));
        }
        kept
    }

    fn retain(&self, stays: &dyn Fn(BodyId) -> bool) -> Self {
        self.select(
            (0..self.len()).filter(|&element| self.bodies_of(element).iter().all(|&body| stays(body))),
        )
    }

    /// Puts first the fours in which each element has the next bodies, as along a row of a grid. SIMD reads those whole.
    fn sorted_into_runs(&self) -> Self {
        let key = |element: usize| {
            let (bodies, mut offsets) = (self.bodies_of(element), [0; MAX_BODIES_IN_ELEMENT]);
            let first = bodies[0].number();
            offsets
                .iter_mut()
                .zip(bodies)
                .for_each(|(offset, body)| *offset = body.number().wrapping_sub(first));
            (offsets, first, element)
        };
        let mut order = Vec::with_capacity(self.len());
        for start in (0..self.len()).step_by(ELEMENTS_IN_CHUNK) {
            let mut keys: Vec<_> = (start..self.len().min(start + ELEMENTS_IN_CHUNK)).map(key).collect();
            keys.sort_unstable();
            let mut others = Vec::new();
            for run in keys.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1) {
                let (fours, rest) = run.split_at(run.len() / 4 * 4);
                order.extend(fours.iter().map(|key| key.2));
                others.extend(rest.iter().map(|key| key.2));
            }
            others.sort_unstable();
            order.append(&mut others);
        }
        self.select(order.into_iter())
    }

    fn empty(form: Arc<ElementForm>) -> Self {
        Self { form, places: Vec::new(), bodies: Vec::new(), numbers: Vec::new() }
    }
}

impl Elements {
    pub fn new(elements: impl Iterator<Item = Result<Element>>) -> Result<Self> {
        let mut all = Self::default();
        for (element, place) in elements.zip(0..) {
            let added = element.and_then(|element| all.push(element, place));
            added.map_err(|error| error.in_context(|| format!("in element {place}")))?;
        }
        all.groups.iter_mut().for_each(|group| *group = group.sorted_into_runs());
        Ok(all)
    }

    fn push(&mut self, Element { bodies, values }: Element, place: u32) -> Result<()> {
        let (arity, values) = (bodies.len(), Value::Map(values));
        if !(1..=MAX_BODIES_IN_ELEMENT).contains(&arity) {
            return Err(Error::invalid(format!(
                "an element has 1 to {MAX_BODIES_IN_ELEMENT} bodies, not {arity}"
            )));
        }
        let is_alike =
            |group: &ElementGroup| group.form.arity == arity && are_alike(&group.form.values, &values);
        let found = self.groups.iter().position(is_alike).unwrap_or(self.groups.len());
        if found == MAX_GROUPS {
            let error = Error::invalid(format!(
                "the elements differ in over {MAX_GROUPS} ways, apart from their numbers"
            ));
            return Err(
                error.with_help("give them the same keys, and leave out strings that tell each apart")
            );
        }
        if found == self.groups.len() {
            self.groups.push(ElementGroup::empty(Arc::new(ElementForm { arity, values: values.clone() })));
        }
        let group = &mut self.groups[found];
        group.places.push(place);
        group.bodies.extend(bodies);
        add_numbers(&values, &mut group.numbers)
    }

    pub fn len(&self) -> usize {
        self.groups.iter().map(ElementGroup::len).sum()
    }

    /// Each once, in order of creation.
    pub fn bodies(&self) -> Vec<BodyId> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut all: Vec<BodyId> = self
            .groups
            .iter()
            .flat_map(|group| &group.bodies)
            .copied()
            .filter(|&it| seen.insert(it))
            .collect();
        all.sort_unstable_by_key(|body| body.number());
        all
    }

    /// Those whose bodies all stay.
    pub fn retain(&self, stays: &dyn Fn(BodyId) -> bool) -> Self {
        let overlaps = self.overlaps.iter().filter(|pair| pair.iter().all(|&body| stays(body))).copied();
        let groups = self.groups.iter().map(|group| group.retain(stays));
        Self { groups: groups.collect(), rate: self.rate, overlaps: overlaps.collect() }
    }
}

/// Whether they differ in their numbers alone.
fn are_alike(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => a == b,
        (Value::Matrix(a), Value::Matrix(b)) => a.iter().map(Vec::len).eq(b.iter().map(Vec::len)),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_alike(a, b))
        }
        (Value::Map(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && are_alike(a.1, b.1))
        }
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}

fn add_numbers(value: &Value, out: &mut Vec<f64>) -> Result<()> {
    match value {
        Value::Unit | Value::Text(_) => {}
        &Value::Bool(truth) => out.push(truth.into()),
        &Value::Int(n) => out.push(n as f64),
        &Value::Float(x) => out.push(x),
        Value::Vector(parts) => out.extend(parts),
        Value::Rotation(parts) => out.extend(parts),
        Value::Matrix(rows) => rows.iter().for_each(|row| out.extend(row)),
        Value::Array(items) => items.iter().try_for_each(|item| add_numbers(item, out))?,
        Value::Map(entries) => entries.iter().try_for_each(|(key, item)| match item.has_nan() {
            true => Err(Error::invalid(format!("`{key}` must not be NaN"))),
            false => add_numbers(item, out),
        })?,
        Value::Handle(_) | Value::Point(..) => {
            let error = Error::invalid(format!("an element's own value can't be {}", value.describe()));
            return Err(error.with_help("list each body in `bodies`"));
        }
    }
    Ok(())
}

fn set_numbers(value: &mut Value, numbers: &mut dyn Iterator<Item = f64>) {
    let mut next = || numbers.next().unwrap_or_default();
    match value {
        Value::Bool(truth) => *truth = next() != 0.0,
        Value::Int(n) => *n = next() as i64,
        Value::Float(x) => *x = next(),
        Value::Vector(parts) => parts.fill_with(next),
        Value::Rotation(parts) => parts.fill_with(next),
        Value::Matrix(rows) => rows.iter_mut().flatten().for_each(|entry| *entry = next()),
        Value::Array(items) => items.iter_mut().for_each(|item| set_numbers(item, numbers)),
        Value::Map(entries) => entries.values_mut().for_each(|item| set_numbers(item, numbers)),
        Value::Unit | Value::Text(_) | Value::Handle(_) | Value::Point(..) => {}
    }
}
