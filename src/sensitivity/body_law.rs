//! A force on each of many particles, with its partial derivatives, as one compiled kernel and one block on the tape.

use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Result;
use crate::kernel::tracking::{Block, Sweep, Vector};
use crate::kernel::{Kernel, Output, Rows, Scalar, sparse_tangents, tangents};
use crate::model::{Formula, Input, Role};
use crate::numerics::is_finite;

pub(super) struct BodyLaw {
    /// It gives the three parts of the force, and then a derivative for each term.
    kernel: Mutex<Kernel>,
    /// The axis and the slot of each.
    terms: Vec<(usize, usize)>,
}

/// Where a slot's numbers come from.
#[derive(Clone)]
pub(super) enum Source {
    Uniform(Scalar),
    /// This column of the state.
    State(usize),
    /// By row.
    Each(Arc<[Scalar]>),
}

impl BodyLaw {
    /// If it reads only the time, its own body, and a few numbers.
    pub fn new(Formula { graph, value, inputs, .. }: &mut Formula, slots: usize, role: Role) -> Option<Self> {
        const MAX_SLOTS: usize = 48;
        let is_own = |input: &Input| {
            matches!(input, Input::Motion { .. } | Input::Mass { .. } | Input::Property { .. })
        };
        if slots > MAX_SLOTS || !inputs.iter().all(|it| is_own(&it.1) || matches!(it.1, Input::Time)) {
            return None;
        }
        let (forces, partials) = graph.record(|| {
            let by_position = |(slot, input): &(usize, Input)| match *input {
                Input::Motion { component: axis @ ..3, .. } => {
                    Some((Scalar::input(*slot), axis, -Scalar::ONE))
                }
                _ => None,
            };
            let forces = match role {
                Role::Force => value.clone(),
                Role::Potential => {
                    tangents(value, &inputs.iter().filter_map(by_position).collect::<Vec<_>>(), 3).concat()
                }
                _ => return None,
            };
            let each: Vec<_> = (0..slots).map(|slot| (Scalar::input(slot), slot, Scalar::ONE)).collect();
            let partials = sparse_tangents(&forces, &each);
            Some((forces, partials))
        })?;
        let terms = partials
            .iter()
            .enumerate()
            .flat_map(|(axis, row)| row.iter().map(move |it| (axis, it.0)))
            .collect();
        let outputs: Vec<Output> =
            forces.into_iter().chain(partials.iter().flatten().map(|it| it.1)).map(Output::Column).collect();
        let kernel =
            Kernel::new(graph, &outputs, |slot| inputs.iter().any(|it| it.0 == slot && is_own(&it.1)));
        Some(Self { kernel: Mutex::new(kernel), terms })
    }

    /// The forces on the bodies in these rows, in three columns. `None` if a derivative is not finite, as that of a length at 0.
    pub fn forces(this: &Arc<Self>, sources: Vec<Source>, rows: &Arc<[usize]>, y: &Vector) -> Option<Vector> {
        let (mut kernel, len, n) =
            (this.kernel.lock().unwrap_or_else(PoisonError::into_inner), rows.len(), y.len() / 6);
        let uniform =
            |source: &Source| if let Source::Uniform(number) = source { number.value() } else { 0.0 };
        let column = |&slot: &usize| -> Vec<f64> {
            match &sources[slot] {
                Source::Uniform(number) => vec![number.value(); len],
                Source::State(column) => rows.iter().map(|row| y.values[column * n + row]).collect(),
                Source::Each(numbers) => rows.iter().map(|&row| numbers[row].value()).collect(),
            }
        };
        let columns: Vec<Vec<f64>> = kernel.column_inputs().iter().map(column).collect();
        let mut results = vec![0.0; (3 + this.terms.len()) * len];
        kernel.run(Rows {
            len,
            uniforms: &sources.iter().map(uniform).collect::<Vec<_>>(),
            columns: &columns.iter().map(Vec::as_slice).collect::<Vec<_>>(),
            outputs: &mut results.chunks_mut(len).collect::<Vec<_>>(),
            sums: &mut [],
        });
        let forces = is_finite(&results).then(|| results[..3 * len].to_vec())?;
        Some(Vector::of_block(
            forces,
            Linearised { law: this.clone(), sources, rows: rows.clone(), state: (y.first, n), results },
        ))
    }
}

struct Linearised {
    law: Arc<BodyLaw>,
    sources: Vec<Source>,
    rows: Arc<[usize]>,
    /// Its first id or 0, and the length of its columns.
    state: (u32, usize),
    results: Vec<f64>,
}

impl Linearised {
    /// Each derivative of a result by a tracked number, with the ids of both.
    #[inline]
    fn for_each_partial(&self, first: u32, mut visit: impl FnMut(usize, usize, f64)) {
        let (len, (state, n)) = (self.rows.len(), self.state);
        for (&(axis, slot), partials) in self.law.terms.iter().zip(self.results[3 * len..].chunks(len)) {
            let each = (first as usize + axis * len..).zip(self.rows.iter().zip(partials));
            match &self.sources[slot] {
                Source::Uniform(number) if number.is_tracked() => {
                    each.for_each(|(result, (_, &by))| visit(result, number.id() as usize, by))
                }
                Source::State(column) if state != 0 => {
                    each.for_each(|(result, (row, &by))| visit(result, state as usize + column * n + row, by))
                }
                Source::Each(numbers) => {
                    each.for_each(|(result, (&row, &by))| visit(result, numbers[row].id() as usize, by))
                }
                _ => {}
            }
        }
    }
}

impl Block for Linearised {
    fn push(&self, first: u32, Sweep { lanes, numbers }: &mut Sweep) -> Result<()> {
        for lane in 0..*lanes {
            self.for_each_partial(first, |result, id, by| {
                numbers[result * *lanes + lane] += by * numbers[id * *lanes + lane]
            });
        }
        Ok(())
    }

    fn pull(&self, first: u32, Sweep { lanes, numbers }: &mut Sweep) -> Result<()> {
        for lane in 0..*lanes {
            self.for_each_partial(first, |result, id, by| {
                numbers[id * *lanes + lane] += by * numbers[result * *lanes + lane]
            });
        }
        Ok(())
    }
}
