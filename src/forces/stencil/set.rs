//! The stencils of one world. A new layout keeps the compiled code of the last.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Stencil;
use crate::model::{ElementData, ElementForm, Function, Model, Role};

#[derive(Default)]
pub(crate) struct Stencils {
    all: Vec<Stencil>,
    shared: FxHashMap<(usize, Role), usize>,
    spare: FxHashMap<(usize, Role), Vec<Stencil>>,
}

fn key(function: &Arc<dyn Function>, role: Role) -> (usize, Role) {
    (Arc::as_ptr(function).addr(), role)
}

impl Stencils {
    pub fn begin_layout(&mut self) {
        self.shared.clear();
        for stencil in self.all.drain(..).rev() {
            self.spare.entry(key(&stencil.function, stencil.role)).or_default().push(stencil);
        }
    }

    pub fn end_layout(&mut self) {
        self.spare.clear();
    }

    /// The index of the stencil for the closure of a force whose type has one.
    pub fn of(&mut self, ElementData { closure, targets, .. }: &ElementData, model: &Model) -> usize {
        let &(ref function, role) = closure.as_ref().expect("a type with a role gets a closure");
        if role.subjects() == 0 {
            return self.shared(function, role);
        }
        let (mut rows, mut points) = (None, Vec::new());
        if let Some(listed) = &targets.0 {
            rows = Some(targets.rows(model).into_iter().map(|row| row as u32).collect());
            points = listed.iter().map(|target| target.1).collect();
        } else if role == Role::Torque {
            rows = Some(
                (0..).zip(model.bodies.items()).filter_map(|(row, body)| body.spin.map(|_| row)).collect(),
            );
        }
        let index = self.push(function, role, rows);
        self.all[index].points = if points.iter().any(Option::is_some) { points } else { Vec::new() };
        index
    }

    /// The same for those of its elements that have this form.
    pub fn of_elements(&mut self, data: &ElementData, form: &Arc<ElementForm>, model: &Model) -> usize {
        let &(ref function, role) = data.closure.as_ref().expect("a type with a role gets a closure");
        let index = self.push(
            function,
            role,
            Some(data.targets.rows(model).into_iter().map(|row| row as u32).collect()),
        );
        let stencil = &mut self.all[index];
        if stencil.form.replace(form.clone()).as_ref() != Some(form) {
            stencil.traced = None;
        }
        index
    }

    /// One stencil serves every use of a function that takes no bodies.
    pub fn shared(&mut self, function: &Arc<dyn Function>, role: Role) -> usize {
        if let Some(&index) = self.shared.get(&key(function, role)) {
            return index;
        }
        self.shared.insert(key(function, role), self.all.len());
        self.push(function, role, Some(Vec::new()))
    }

    fn push(&mut self, function: &Arc<dyn Function>, role: Role, rows: Option<Vec<u32>>) -> usize {
        let spare = self.spare.get_mut(&key(function, role)).and_then(Vec::pop);
        self.all.push(spare.unwrap_or_else(|| Stencil::new(function, role)).for_rows(rows));
        self.all.len() - 1
    }

    pub fn iter(&self) -> impl Iterator<Item = &Stencil> {
        self.all.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Stencil> {
        self.all.iter_mut()
    }
}

impl Index<usize> for Stencils {
    type Output = Stencil;
    fn index(&self, index: usize) -> &Stencil {
        &self.all[index]
    }
}

impl IndexMut<usize> for Stencils {
    fn index_mut(&mut self, index: usize) -> &mut Stencil {
        &mut self.all[index]
    }
}
