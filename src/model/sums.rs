//! The values of sums over neighbours at one stage.

use std::sync::Arc;

use super::{Effect, ElementData, ForceId, Model, Role, Stage};
use crate::error::{Error, Result};
use crate::geometry::Vec3;

/// One sum, for all bodies.
pub(crate) struct SumValues {
    pub id: ForceId,
    /// Never the same twice.
    pub stamp: u64,
    pub bodies: usize,
    /// One column or three, by row. A body that is no target has NaN.
    pub numbers: Vec<f64>,
}

impl SumValues {
    pub fn width(&self) -> usize {
        if self.numbers.len() > self.bodies { 3 } else { 1 }
    }

    pub fn column(&self, axis: usize) -> &[f64] {
        &self.numbers[axis * self.bodies..][..self.bodies]
    }

    /// With a lone number in x.
    pub fn at(&self, row: usize) -> Vec3 {
        Vec3::from_fn(|axis, _| self.numbers.get(axis * self.bodies + row).copied().unwrap_or(0.0))
    }
}

/// One number of one body's sum.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct SumPlace {
    pub sum: ForceId,
    pub row: usize,
    pub axis: usize,
}

/// The sums that have been worked out at a stage.
#[derive(Default)]
pub(crate) struct KnownSums {
    pub all: Vec<Arc<SumValues>>,
    /// For finite differences: a change in one number, and a list of those that closures read.
    change: Option<(SumPlace, f64)>,
    reads: Option<Vec<SumPlace>>,
}

impl KnownSums {
    pub fn get(&self, id: ForceId) -> Option<&Arc<SumValues>> {
        self.all.iter().find(|it| it.id == id)
    }

    /// For a closure that is called.
    pub fn read(&mut self, sum: ForceId, row: usize) -> Option<Vec3> {
        let (mut value, width) = self.get(sum).map(|it| (it.at(row), it.width()))?;
        if let Some((place, change)) = self.change.filter(|it| (it.0.sum, it.0.row) == (sum, row)) {
            value[place.axis] += change;
        }
        if let Some(reads) = self.reads.as_mut().filter(|it| !it.contains(&SumPlace { sum, row, axis: 0 })) {
            reads.extend((0..width).map(|axis| SumPlace { sum, row, axis }));
        }
        Some(value)
    }
}

impl Stage<'_> {
    /// Holds the sums as `other` has them, whatever its own state.
    pub fn with_sums_of(self, other: &Stage) -> Self {
        self.sums.borrow_mut().all.clone_from(&other.sums.borrow().all);
        self
    }

    pub fn sum(&self, id: ForceId) -> Option<Arc<SumValues>> {
        self.sums.borrow().get(id).cloned()
    }

    /// With the numbers of sums that its closures have read.
    pub fn noting_reads<T>(&self, evaluate: impl FnOnce() -> T) -> (T, Vec<SumPlace>) {
        self.sums.borrow_mut().reads = Some(Vec::new());
        (evaluate(), self.sums.borrow_mut().reads.take().unwrap_or_default())
    }

    /// Its closures read one number of a sum as if that were greater by `change`.
    pub fn with_changed_sum<T>(&self, place: SumPlace, change: f64, evaluate: impl FnOnce() -> T) -> T {
        self.sums.borrow_mut().change = Some((place, change));
        let result = evaluate();
        self.sums.borrow_mut().change = None;
        result
    }
}

impl Model {
    /// The forces that act, apart from animations.
    pub fn enabled_elements(&self) -> impl Iterator<Item = &ElementData> {
        self.forces.items().iter().filter_map(|force| match &force.effect {
            Effect::Element(data) if force.enabled => Some(data),
            _ => None,
        })
    }

    /// Refuses the handle of any other force.
    pub fn sum_data(&self, id: ForceId) -> Result<&ElementData> {
        match &self.forces.items()[self.forces.row(id)?].effect {
            Effect::Element(data) if data.role().is_some_and(Role::is_sum) => Ok(data),
            other => Err(Error::invalid(format!("a `{}` is no sum", other.name()))
                .with_help("`of` reads what `pair_sum` or `wall_sum` has returned")),
        }
    }

    /// Refuses a body that is not among the targets of a sum, which has this value for it.
    pub fn check_sum(&self, id: ForceId, row: usize, value: Vec3) -> Result<Vec3> {
        let (data, body) = (self.sum_data(id)?, self.bodies.ids()[row]);
        if value.x.is_nan() && data.targets.0.as_ref().is_some_and(|all| all.iter().all(|it| it.0 != body)) {
            let error =
                Error::invalid(format!("{} is not among the targets of this sum", self.describe_row(row)));
            return Err(error.with_help("give the sum, and the closures that read it, the same targets"));
        }
        Ok(value)
    }
}
