//! The energies of elements, and the gas within a surface.

use std::sync::Arc;

use super::forces::Loads;
use super::stage::{Call, Stage};
use super::{Expression, Maker};
use crate::error::Result;
use crate::kernel::{Branches, Scalar};
use crate::model::{ElementData, ElementGroup, Input, Role, Tracked, Value};
use crate::sensitivity::algebra::{Matrix, Triple};
use crate::sensitivity::expression::Results;
use crate::sensitivity::unsupported;

/// The elements that one formula serves, each with its rows and its numbers.
pub(super) struct Group {
    function: Arc<Expression>,
    elements: Vec<(Vec<usize>, Vec<Scalar>)>,
    damping: Scalar,
}

/// Visits what is tracked of each number of a value of this form.
fn visit_tracks<'a>(form: &Value, tracked: &'a Tracked, visit: &mut dyn FnMut(&'a Tracked)) {
    match form {
        Value::Bool(_) | Value::Int(_) | Value::Float(_) => visit(tracked),
        Value::Vector(_) => (0..3).for_each(|at| visit(tracked.item(at))),
        Value::Rotation(_) => (0..4).for_each(|at| visit(tracked.item(at))),
        Value::Matrix(rows) => (0..rows.len())
            .for_each(|row| (0..rows[row].len()).for_each(|col| visit(tracked.item(row).item(col)))),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| visit_tracks(item, tracked.item(at), visit))
        }
        Value::Map(entries) => {
            entries.iter().for_each(|(key, item)| visit_tracks(item, tracked.entry(key), visit))
        }
        _ => {}
    }
}

impl Maker<'_> {
    pub(super) fn groups(&mut self, data: &ElementData, own: &Tracked) -> Result<Vec<Group>> {
        let (cx, Some((function, _))) = (self.cx, &data.closure) else { return Ok(Vec::new()) };
        let (targets, damping) =
            (data.targets.rows(cx), own.entry("damping").number(data.parameters.values::<1>()[0]));
        let group = |group: &ElementGroup| {
            let function = self.expression_for((function, Role::Element, Some(&group.form)), &targets)?;
            if damping.constant() != Some(0.0) && function.inputs().any(|it| matches!(it, Input::Spin { .. }))
            {
                return Err(unsupported("the `damping` of elements that turn"));
            }
            let element = |(at, bodies): (usize, &[_])| {
                let (values, mut numbers) = (group.numbers_of(at), Vec::new());
                let tracked = own.entry("targets").item(group.places[at] as usize);
                visit_tracks(&group.form.values, tracked, &mut |it| {
                    numbers.push(it.number(values[numbers.len()]))
                });
                (bodies.iter().filter_map(|&id| cx.bodies.find(id)).collect(), numbers)
            };
            Ok(Group {
                function,
                damping,
                elements: group.bodies.chunks(group.form.arity).enumerate().map(element).collect(),
            })
        };
        data.elements.iter().flat_map(|it| &it.groups).filter(|it| it.len() > 0).map(group).collect()
    }
}

impl Stage<'_> {
    /// With the gradient's rate along these `velocities`.
    fn run_element<'g>(
        &self,
        group: &'g Group,
        at: usize,
        velocities: &[Triple],
        branches: &mut Branches,
    ) -> Results<'g> {
        let (rows, numbers) = &group.elements[at];
        let read = |input: &Input| match *input {
            Input::Number(at) => numbers[at],
            Input::Motion { subject, component } | Input::Spin { subject, component } => {
                self.frames[rows[subject]].component(component)
            }
            Input::Mass { subject } => self.frames[rows[subject]].mass,
            _ => self.read(input, &Call::NONE),
        };
        let rate = |input: &Input| match *input {
            Input::Motion { subject, component } => {
                velocities.get(subject).map_or(Scalar::ZERO, |it| it.0[component])
            }
            _ => Scalar::ZERO,
        };
        group.function.run(rows, [&read, &rate], branches)
    }

    pub(super) fn energy_of_group(&self, group: &Group, branches: &mut Branches) -> Scalar {
        (0..group.elements.len())
            .fold(Scalar::ZERO, |sum, at| sum + self.run_element(group, at, &[], branches).values()[0])
    }

    /// The damping is −β Pᵀ K P v. Where K has a negative part the engine's differs, and that ends the derivative.
    pub(super) fn add_group(&self, group: &Group, loads: &mut Loads, branches: &mut Branches) {
        for (at, (rows, _)) in group.elements.iter().enumerate() {
            let is_damped = group.damping.constant() != Some(0.0);
            let mut vectors: Vec<Triple> =
                rows.iter().filter(|_| is_damped).map(|&row| self.frames[row].vel).collect();
            self.remove_rigid_motion(rows, &mut vectors);
            let results = self.run_element(group, at, &vectors, branches);
            vectors.fill(Triple::ZERO);
            for ((input, slope), &rate) in results.gradient(0).zip(results.rates_of_gradient()) {
                if let Input::Motion { subject, component } | Input::Spin { subject, component } = *input {
                    loads.add(rows[subject], self.load_along(rows[subject], component, -slope));
                    vectors.get_mut(subject).into_iter().for_each(|it| it.0[component] = rate);
                }
            }
            self.remove_rigid_motion(rows, &mut vectors);
            rows.iter().zip(vectors).for_each(|(&row, force)| loads.0[row][0] += force * -group.damping);
        }
    }

    /// Of a vector at each of these bodies, or of none.
    fn remove_rigid_motion(&self, rows: &[usize], vectors: &mut [Triple]) {
        if vectors.is_empty() {
            return;
        }
        let mean = |all: &[Triple]| all.iter().copied().sum::<Triple>() * (1.0 / rows.len() as f64);
        let mut arms: Vec<Triple> = rows.iter().map(|&row| self.frames[row].pos).collect();
        let (center, drift) = (mean(&arms), mean(vectors));
        arms.iter_mut().for_each(|arm| *arm = *arm - center);
        let spread =
            Matrix::from_fn(|i, j| arms.iter().fold(Scalar::ZERO, |sum, arm| sum + arm.0[i] * arm.0[j]));
        // The small part keeps the inertia of a line regular.
        let diagonal = spread.trace() * (1.0 + 1e-9) + 1e-90;
        let inertia = Matrix::from_fn(|i, j| diagonal * f64::from(i == j) - spread.at(i, j));
        let omega = inertia.inverse().times(arms.iter().zip(&*vectors).map(|(arm, &it)| arm.cross(it)).sum());
        vectors.iter_mut().zip(arms).for_each(|(it, arm)| *it = *it - drift - omega.cross(arm));
    }

    /// (b − a) × (c − a)
    fn normal_of(&self, rows: &[usize; 3]) -> Triple {
        let [a, b, c] = rows.map(|row| self.frames[row].pos);
        (b - a).cross(c - a)
    }

    pub fn area_of(&self, triangles: &[[usize; 3]]) -> Scalar {
        triangles.iter().fold(Scalar::ZERO, |sum, rows| sum + self.normal_of(rows).norm() / 2.0)
    }

    pub fn signed_volume_of(&self, triangles: &[[usize; 3]]) -> Scalar {
        let arm = |rows: &[usize; 3]| self.frames[rows[0]].pos - self.frames[triangles[0][0]].pos;
        triangles.iter().fold(Scalar::ZERO, |sum, rows| sum + arm(rows).dot(self.normal_of(rows)) / 6.0)
    }

    pub(super) fn add_pressure(
        &self,
        law: &Expression,
        triangles: &[[usize; 3]],
        loads: &mut Loads,
        branches: &mut Branches,
    ) {
        let call = Call { numbers: Triple::along(0, self.signed_volume_of(triangles)), ..Call::NONE };
        let pressure = self.run(law, &call, branches).values()[0];
        for rows in triangles {
            let share = self.normal_of(rows) * (pressure / 6.0);
            rows.iter().for_each(|&row| loads.0[row][0] += share);
        }
    }
}
