//! A probe or a frame hook as kernels: one for each of its passes over the bodies, and one for its result.

use super::captures::CaptureTracker;
use super::reductions::Pass;
use super::{Shapes, attempt};
use crate::error::Result;
use crate::forces::read_subject;
use crate::kernel::{Kernel, Output, Reduction, Rows, Scalar};
use crate::model::{Body, Captures, Formula, Input, Role, Stage};
use crate::platform::budget;
use crate::script::closure::Closure;
use crate::world::World;

/// A closure that declines so often, or is traced again so often to no gain, is left to the interpreter.
const MAX_TRACES: usize = 4;

#[derive(Default)]
pub(in crate::script) struct Measure {
    compiled: Option<Box<Compiled>>,
    /// Those without passes.
    traces: usize,
}

struct Compiled {
    inputs: Vec<(usize, Input)>,
    values: Vec<f64>,
    tracker: CaptureTracker,
    passes: Vec<(Pass, Kernel)>,
    /// Its last sum counts the faults.
    result: Kernel,
    len: usize,
    /// Of the model whose bodies it suits.
    revision: u64,
}

impl Measure {
    /// Brings it up to date, and says whether it is compiled.
    pub fn refresh(&mut self, closure: &Closure, role: Role, world: &World) -> bool {
        if !self.compiled.as_mut().is_some_and(|it| it.refresh(world)) {
            self.compiled = (self.traces < MAX_TRACES).then(|| Compiled::new(closure, role, world)).flatten();
            self.traces += usize::from(self.compiled.as_ref().is_none_or(|it| it.passes.is_empty()));
        }
        self.compiled.is_some()
    }

    /// The numbers of its result. `None` if the interpreter must give them.
    pub fn read(&mut self, world: &World) -> Result<Option<Vec<f64>>> {
        self.compiled.as_mut().map_or(Ok(None), |it| it.run(world))
    }
}

impl Compiled {
    fn new(closure: &Closure, role: Role, world: &World) -> Option<Box<Self>> {
        let bodies: Vec<&Body> = world.model().bodies.items().iter().collect();
        let (formula, (tracker, values), passes) =
            attempt(closure, role, &Shapes::of(role), world, &bodies, false);
        let Formula { mut graph, value, fault, inputs, .. } = formula.ok()?;
        let varies = |slot: usize| {
            inputs
                .iter()
                .any(|it| it.0 == slot && (it.1.subject().is_some() || matches!(it.1, Input::Number(_))))
        };
        let with_kernel = |pass: Pass| {
            let terms: Vec<Output> = pass.reductions.iter().map(|it| Output::Column(it.1)).collect();
            (pass, Kernel::new(&mut graph, &terms, varies))
        };
        let passes = passes.into_iter().map(with_kernel).collect();
        let fault = graph.record(|| fault.select(1.0, 0.0));
        let outputs: Vec<Output> = value.iter().chain([&fault]).copied().map(Output::Sum).collect();
        let (result, revision) = (Kernel::new(&mut graph, &outputs, |_| false), world.model().revision);
        Some(Box::new(Self { inputs, values, tracker, passes, result, len: value.len(), revision }))
    }

    /// False if it must be traced again.
    fn refresh(&mut self, world: &World) -> bool {
        let is_edited = std::mem::replace(&mut self.revision, world.model().revision) != self.revision;
        self.tracker.refresh(&world.context(), &mut self.values).is_some()
            && (!is_edited || self.tracker.suits(&mut world.model().bodies.items().iter()))
    }

    fn run(&mut self, world: &World) -> Result<Option<Vec<f64>>> {
        let (stage, Self { inputs, values, tracker, passes, result, len, .. }) = (world.stage(), self);
        let is_read = |id| inputs.iter().any(|it| it.1.sum().is_some_and(|sum| sum.0 == id));
        if inputs.iter().any(|it| it.1.sum().is_some()) {
            stage.sums.borrow_mut().all = world.sum_values(&is_read)?;
        }
        inputs.iter().for_each(|(slot, input)| values[*slot] = stage.read(input).unwrap_or_default());
        for (Pass { domain, reductions }, kernel) in passes {
            budget::reserve(
                domain.len,
                size_of::<f64>() * (kernel.column_inputs().len() + reductions.len()),
            )?;
            budget::spend(1 + domain.len / 8)?;
            let rows = domain.bodies.as_ref().map_or(Some(Vec::new()), |path| tracker.rows_at(path, world));
            let Some(rows) = rows else { return Ok(None) };
            let read = inputs.iter().filter(|it| kernel.column_inputs().contains(&it.0));
            let read: Vec<_> =
                read.map(|(slot, input)| (*slot, column(&stage, input, &rows, domain.len))).collect();
            let of_slot = |slot: &usize| read.iter().find(|it| it.0 == *slot).map(|it| &it.1[..]);
            let columns = &kernel.column_inputs().iter().filter_map(of_slot).collect::<Vec<_>>();
            let mut terms = vec![0.0; reductions.len() * domain.len];
            let outputs = &mut terms.chunks_mut(domain.len).collect::<Vec<_>>();
            kernel.run(Rows { len: domain.len, uniforms: values, columns, outputs, sums: &mut [] });
            for (&(kind, _, slot), terms) in reductions.iter().zip(outputs) {
                values[slot] = reduce(kind, terms);
            }
        }
        let mut sums = vec![0.0; *len + 1];
        result.run(Rows { len: 1, uniforms: values, columns: &[], outputs: &mut [], sums: &mut sums });
        Ok((sums.pop() == Some(0.0)).then_some(sums))
    }
}

/// An input for each turn of a pass over the bodies in these rows.
fn column(stage: &Stage, input: &Input, rows: &[usize], len: usize) -> Vec<f64> {
    let of_rows = |source: &[f64]| rows.iter().map(|&row| source[row]).collect();
    match *input {
        Input::Number(_) => (0..len).map(|turn| turn as f64).collect(),
        Input::Motion { component, .. } => of_rows(stage.motion.column(component)),
        Input::Sum { sum, axis, .. } if let Some(values) = stage.sum(sum) => of_rows(values.column(axis)),
        _ => rows.iter().map(|&row| read_subject(stage, input, &[(row, None)]).unwrap_or(f64::NAN)).collect(),
    }
}

/// In order, as the interpreter does.
fn reduce(kind: Reduction, terms: &[f64]) -> f64 {
    match kind {
        Reduction::Sum => terms.iter().sum(),
        _ => terms
            .iter()
            .fold(Scalar::from(kind.identity()), |so_far, &term| kind.combine(so_far, term.into()))
            .value(),
    }
}
