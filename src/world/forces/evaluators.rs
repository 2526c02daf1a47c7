//! The evaluators of one world. A new layout keeps the compiled code of the last.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Evaluator;
use crate::world::model::Model;
use crate::world::{Function, Role, Targets};

#[derive(Default)]
pub(super) struct Evaluators {
    all: Vec<Evaluator>,
    shared: FxHashMap<(usize, Role), usize>,
    spare: FxHashMap<(usize, Role), Vec<Evaluator>>,
}

fn key(function: &Arc<dyn Function>, role: Role) -> (usize, Role) {
    (Arc::as_ptr(function).addr(), role)
}

impl Evaluators {
    pub fn begin_layout(&mut self) {
        self.shared.clear();
        for evaluator in self.all.drain(..).rev() {
            self.spare.entry(key(&evaluator.function, evaluator.role)).or_default().push(evaluator);
        }
    }

    pub fn end_layout(&mut self) {
        self.spare.clear();
    }

    pub fn add(
        &mut self,
        function: &Arc<dyn Function>,
        role: Role,
        targets: &Targets,
        model: &Model,
    ) -> usize {
        let (mut rows, mut points) = (None, Vec::new());
        if let Some(targets) = &targets.0 {
            let found =
                targets.iter().filter_map(|&(id, point)| Some((model.bodies.find(id)? as u32, point)));
            (*rows.insert(Vec::new()), points) = found.unzip();
        } else if role == Role::Torque {
            rows = Some(
                (0..).zip(model.bodies.items()).filter_map(|(row, body)| body.spin.map(|_| row)).collect(),
            );
        }
        let index = self.push(function, role, rows);
        self.all[index].points = if points.iter().any(Option::is_some) { points } else { Vec::new() };
        index
    }

    /// One evaluator serves every use of a function that takes no bodies.
    pub fn shared(&mut self, function: &Arc<dyn Function>, role: Role) -> usize {
        if let Some(&index) = self.shared.get(&key(function, role)) {
            return index;
        }
        self.shared.insert(key(function, role), self.all.len());
        self.push(function, role, Some(Vec::new()))
    }

    fn push(&mut self, function: &Arc<dyn Function>, role: Role, rows: Option<Vec<u32>>) -> usize {
        let spare = self.spare.get_mut(&key(function, role)).and_then(Vec::pop);
        self.all.push(spare.unwrap_or_else(|| Evaluator::new(function, role)).for_rows(rows));
        self.all.len() - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = &Evaluator> {
        self.all.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Evaluator> {
        self.all.iter_mut()
    }
}

impl Index<usize> for Evaluators {
    type Output = Evaluator;
    fn index(&self, index: usize) -> &Evaluator {
        &self.all[index]
    }
}

impl IndexMut<usize> for Evaluators {
    fn index_mut(&mut self, index: usize) -> &mut Evaluator {
        &mut self.all[index]
    }
}
