//! What a closure reads of sums over neighbours.

use super::value::Val;
use super::{Flow, Lowerer, decline};
use crate::model::{ForceId, Input, Role, Thing, Value};
use crate::script::builtins::Math;
use crate::world::World;

impl Lowerer<'_> {
    /// `sum.of(body)`
    pub(super) fn sum_of(&mut self, sum: ForceId, body: &Val) -> Flow<Val> {
        if !self.role.may_read_sums() {
            return decline(format!("{} cannot read a sum", self.role.with_article()));
        }
        let data = self.world.sum_data(sum)?;
        let (is_vector, is_listed) = (data.role().is_some_and(Role::gives_vector), data.targets.0.is_some());
        let name = format!("sum {}", Thing::from(sum).number());
        self.steady(name.clone(), Box::new(move |world| world.sum_data(sum).map(|_| Value::Unit)))?;
        let (owner, input): (String, &dyn Fn(usize) -> Input) = match *body {
            Val::Point(ref point) => return self.sum_of(sum, &point.body),
            Val::Subject(subject) => {
                (format!("subject {subject}"), &move |axis| Input::Sum { subject, sum, axis })
            }
            // The world stands still while these run.
            Val::Part(Thing::Body(body))
                if self.role.is_of_frames() || matches!(self.role, Role::Routine(_)) =>
            {
                let read = move |world: &World| world.sum_of(sum, body).map(Value::from);
                return self.steady(format!("{name} of body {}", body.number()), Box::new(read));
            }
            Val::Part(Thing::Body(body)) => {
                self.part_property(body.into(), "removed")?;
                (format!("body {}", body.number()), &move |axis| Input::NamedSum { body, sum, axis })
            }
            ref other => return decline(format!("it reads a sum of {}", other.describe())),
        };
        let mut part = |axis: usize| self.input(format!("{owner}: {name} {axis}"), input(axis));
        let (first, vector) = (part(0), is_vector.then(|| [0, 1, 2].map(part)));
        // A body that is no target has NaN, and the interpreter says so.
        if is_listed || !matches!(body, Val::Subject(_)) {
            self.fault_if(first.is_nan());
        }
        Ok(Val::Math(vector.map_or(Math::Float(first), Math::Vector)))
    }
}
