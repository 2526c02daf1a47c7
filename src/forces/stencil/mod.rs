//! A stencil is one closure over tuples of bodies: it gathers their numbers, evaluates, and adds up the results.
//! It runs as a kernel where the closure has a formula, and by calling it where it has none.

mod batch;
mod compiled;
mod dependence;
mod direct;
mod inputs;
mod jet;
mod set;
mod sums;

use std::sync::Arc;

use super::features::Bounded;
use super::pairs::ClosePairs;
use super::symbols::{Arguments, Symbols};
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::kernel::Scalar;
use crate::model::{Body, Captures, Context, ElementForm, Function, Input, Loads, Model, Role, Stage};
use crate::numerics::Six;
use crate::ode::{no_formula, not_smooth};
use crate::text;
pub(crate) use batch::{Batch, Partial, Pick, Source, Task};
use compiled::Compiled;
pub(crate) use compiled::element::{ElementCode, Feed, Node, Order};
pub(crate) use compiled::pairs::PairJob;
use direct::Direct;
pub(crate) use jet::{Jet, changed_length};
pub(crate) use set::Stencils;

pub(crate) struct Stencil {
    pub function: Arc<dyn Function>,
    pub role: Role,
    /// The rows of the targets; `None` for all bodies.
    pub rows: Option<Vec<u32>>,
    /// For each target, the point on its body that is meant; empty if none has one.
    pub points: Vec<Option<Vec3>>,
    /// That of the elements whose energy it is.
    form: Option<Arc<ElementForm>>,
    /// Counts the changes in what it reads.
    pub version: u64,
    /// `None` before the first refresh, and for a function that can't be traced at all.
    traced: Option<Traced>,
    targets_changed: bool,
}

struct Traced {
    captures: Box<dyn Captures>,
    values: Vec<f64>,
    /// The error says why the function is called instead.
    compiled: Result<Compiled>,
    may_run: bool,
    has_warned: bool,
}

fn targets<'a>(model: &'a Model, rows: Option<&'a [u32]>) -> impl Iterator<Item = &'a Body> {
    let all = model.bodies.items();
    let listed = rows.into_iter().flatten().map(|&row| &all[row as usize]);
    listed.chain(if rows.is_none() { all } else { &[] })
}

pub(crate) fn reads_other_bodies(function: &dyn Function) -> Error {
    let error = Error::invalid("an element's energy may depend on the motion of its own bodies only");
    error.at(function.location()).with_help("list each body that it reads in `bodies`")
}

impl Stencil {
    pub fn new(function: &Arc<dyn Function>, role: Role) -> Self {
        Self {
            function: function.clone(),
            role,
            rows: Some(Vec::new()),
            points: Vec::new(),
            form: None,
            version: 0,
            traced: None,
            targets_changed: true,
        }
    }

    pub fn for_rows(self, rows: Option<Vec<u32>>) -> Self {
        Self { rows, targets_changed: true, ..self }
    }

    /// For a function that takes no bodies.
    pub fn ready(function: &Arc<dyn Function>, role: Role, cx: &Context) -> Self {
        let mut stencil = Self::new(function, role);
        stencil.refresh(cx);
        stencil
    }

    /// Says whether anything that the function reads has changed.
    pub fn refresh(&mut self, cx: &Context) -> bool {
        let targets_changed = std::mem::take(&mut self.targets_changed);
        let bodies = || targets(cx.model, self.rows.as_deref());
        let refreshed = self.traced.as_mut().and_then(|Traced { captures, values, .. }| {
            captures.refresh(cx, values).filter(|_| !targets_changed || captures.suits(&mut bodies()))
        });
        if refreshed.is_none() {
            self.traced = self.function.trace(cx, &mut bodies(), self.form.as_ref()).map(|trace| {
                let compiled = trace.formula.map(|formula| Compiled::new(formula, self.role));
                // Only its formula gives a path's velocity on each side of a corner.
                let may_run = trace.may_run || compiled.as_ref().is_ok_and(|it| it.is_branching_path);
                let has_warned = !trace.may_run;
                Traced { compiled, captures: trace.captures, values: trace.values, may_run, has_warned }
            });
        }
        if let (Some(Traced { compiled: Ok(compiled), .. }), true) =
            (&mut self.traced, self.form.is_none() && (targets_changed || refreshed.is_none()))
        {
            compiled.read_properties(cx, self.rows.as_deref());
        }
        self.version += u64::from(refreshed != Some(false) && self.traced.is_some());
        refreshed.unwrap_or(true)
    }

    /// The kernels of an element's energy, if it has a formula, and their uniform inputs at this stage.
    pub fn element_code(&mut self, stage: &Stage) -> Result<Option<(&mut ElementCode, &[f64])>> {
        let (Some(Traced { compiled: Ok(compiled), values, .. }), Some(form)) =
            (&mut self.traced, &self.form)
        else {
            return Ok(None);
        };
        if compiled.reads_totals() || !compiled.posed_bodies().is_empty() {
            return Err(reads_other_bodies(&*self.function));
        }
        let code = compiled.element_code(values.len(), form.arity);
        for (&slot, input) in &code.inputs {
            values[slot] = stage.read(input).unwrap_or_default();
        }
        Ok(Some((code, values)))
    }

    fn compiled(&self) -> Option<&Compiled> {
        self.traced.as_ref()?.compiled.as_ref().ok()
    }

    pub fn is_compiled(&self) -> bool {
        self.traced.as_ref().is_some_and(|traced| traced.may_run && traced.compiled.is_ok())
    }

    pub fn compilation(&self) -> Result<()> {
        match &self.traced {
            Some(traced) if traced.may_run => traced.compiled.as_ref().map(drop).map_err(Error::clone),
            _ => Err(Error::invalid("compilation is switched off").at(self.function.location())),
        }
    }

    pub fn runs(&self, function: &Arc<dyn Function>) -> bool {
        Arc::ptr_eq(&self.function, function)
    }

    /// Whether it has no formula, so that nothing tells what it reads.
    pub fn is_opaque(&self) -> bool {
        self.compiled().is_none()
    }

    #[inline]
    pub fn row_of(&self, target: usize) -> usize {
        self.rows.as_ref().map_or(target, |rows| rows[target] as usize)
    }

    /// Whether it is known to change with nothing but the bodies and the sums.
    pub fn is_steady(&self, stage: &Stage) -> bool {
        self.compiled().is_some_and(|it| !it.reads_time() && !it.reads_variables(stage))
    }

    pub fn bounded(&mut self) -> Option<Bounded<'_>> {
        if self.has_sum_inputs() {
            return None;
        }
        let Traced { compiled, values, .. } = self.traced.as_mut().filter(|_| self.form.is_none())?;
        Some(compiled.as_mut().ok()?.bounded(values))
    }

    pub fn is_branching_path(&self) -> bool {
        self.compiled().is_some_and(|compiled| compiled.is_branching_path)
    }

    pub fn is_following_path(&self) -> bool {
        matches!(self.role, Role::Path | Role::Turn)
            && self.function.sees_world()
            && self.may_read_other_bodies()
    }

    /// Of a branching path. NaN where its formula does not apply.
    pub fn branch(&mut self, stage: &Stage) -> f64 {
        let Some(Traced { compiled: Ok(compiled), values, .. }) = &mut self.traced else { return f64::NAN };
        let mut branch = [0.0];
        let applies = compiled.run(Task::Branch, stage, &Batch::SINGLE, values, &mut [&mut branch]);
        if applies { branch[0] } else { f64::NAN }
    }

    /// How many bodies its formula reads without taking them.
    pub fn count_of_others(&self, bodies: usize) -> usize {
        self.compiled().map_or(0, |it| if it.reads_totals() { bodies } else { it.posed_bodies().len() })
    }

    pub fn may_read_velocity(&self) -> bool {
        self.compiled().is_none_or(Compiled::reads_velocity)
    }

    pub fn may_read_own_rotation(&self) -> bool {
        self.compiled().is_none_or(Compiled::reads_own_rotation)
    }

    /// It has derivatives for the bodies that it reads. A constraint's `targets` are in order.
    pub fn jet(&mut self, stage: &Stage, targets: &[usize]) -> Result<Jet> {
        let named = |compiled: &Compiled| -> Option<Vec<usize>> {
            compiled.posed_bodies().into_iter().map(|id| stage.cx.bodies.find(id)).collect()
        };
        let named = self.compiled().filter(|compiled| compiled.has_jet()).and_then(named);
        if let (Some(Traced { compiled: Ok(compiled), values, may_run: true, .. }), Some(rows)) =
            (&mut self.traced, &named)
        {
            let len = compiled.value_len();
            let mut numbers = vec![0.0; len * (3 + 6 * rows.len())];
            let mut outputs: Vec<&mut [f64]> = numbers.chunks_mut(1).collect();
            if compiled.run(Task::Jet, stage, &Batch::SINGLE, values, &mut outputs) {
                return Ok(Jet { len, rows: rows.clone(), numbers });
            }
        }
        let direct = self.direct(stage);
        let rows = named.map_or_else(|| direct.rows_read(targets), Ok);
        let jet = rows.and_then(|rows| direct.jet(rows)).map_err(|error| direct.in_context(error, &[]))?;
        self.warn_if_interpreted(&stage.cx, 1);
        Ok(jet)
    }

    /// A rotation in time, and its ω.
    pub fn turn_motion(&mut self, stage: &Stage) -> Result<(Quat, Vec3)> {
        let (rot, omega, _) = self.jet(stage, &[])?.turning();
        Ok((rot, self.finite_on_path(omega, stage, "angular velocity")?))
    }

    pub fn address(&self) -> *const () {
        Arc::as_ptr(&self.function).cast()
    }

    pub fn may_read_time(&self) -> bool {
        self.compiled().is_none_or(Compiled::reads_time)
    }

    /// Whether it may read a body that it does not take.
    pub fn may_name_bodies(&self) -> bool {
        self.compiled().map_or_else(|| self.function.sees_world(), Compiled::names_bodies)
    }

    pub fn may_read_other_bodies(&self) -> bool {
        self.role.subjects() == 2 || self.compiled().is_none_or(Compiled::names_bodies)
    }

    /// Adds the results to `outputs`, which has a column for each output of the task.
    pub fn evaluate(
        &mut self,
        task: Task,
        stage: &Stage,
        batch: &Batch,
        outputs: &mut [&mut [f64]],
    ) -> Result<()> {
        if let Some(Traced { compiled: Ok(compiled), values, may_run: true, .. }) = &mut self.traced
            && compiled.run(task, stage, batch, values, outputs)
        {
            return Ok(());
        }
        self.direct(stage).evaluate(task, batch, self.rows.as_deref(), outputs)?;
        self.warn_if_interpreted(&stage.cx, batch.len);
        Ok(())
    }

    /// Adds to `outputs`, which are by target. False, with those as they were, if that takes calls.
    pub fn run_on_pairs(
        &mut self,
        job: PairJob,
        stage: &Stage,
        pairs: &ClosePairs,
        weights: &[&[f64]],
        outputs: &mut [&mut [f64]],
    ) -> bool {
        let Some(Traced { compiled: Ok(compiled), values, may_run: true, .. }) = &mut self.traced else {
            return false;
        };
        // The kernels have no slopes by the sums of other bodies.
        let needs_slopes = matches!(job, PairJob::Forces { .. }) && self.role != Role::PairForce;
        !(needs_slopes && compiled.inputs().any(|input| matches!(input, Input::NamedSum { .. })))
            && compiled.run_on_pairs(job, (stage, pairs), (weights, values), outputs)
    }

    /// The same for the forces between all of many targets, which have this `motion`.
    pub fn add_all_pairs(&mut self, stage: &Stage, motion: [&[f64]; 6], loads: &mut Loads) -> Result<bool> {
        let are_many =
            self.role.subjects() == 2 && motion[0].len() >= 2 * crate::thresholds::BODIES_FOR_EACH_STRIPE;
        match &mut self.traced {
            Some(Traced { compiled: Ok(compiled), values, may_run: true, .. }) if are_many => {
                compiled.add_all_pairs(stage, motion, values, loads)
            }
            _ => Ok(false),
        }
    }

    /// The value of a function that takes nothing and gives one number.
    pub fn number(&mut self, stage: &Stage) -> Result<f64> {
        self.lone_result(Task::Value, stage)
    }

    pub fn lone_result(&mut self, task: Task, stage: &Stage) -> Result<f64> {
        let mut result = [0.0];
        self.evaluate(task, stage, &Batch::SINGLE, &mut [&mut result]).map(|()| result[0])
    }

    /// Visits the derivatives of each call's forces, or of its value if it takes no body.
    pub fn visit_partials(
        &mut self,
        stage: &Stage,
        batch: &Batch,
        visit: &mut dyn FnMut(Partial),
    ) -> Result<()> {
        if let Some(Traced { compiled: Ok(compiled), values, may_run: true, .. }) = &mut self.traced
            && compiled.visit_partials(stage, batch, self.rows.as_deref(), values, visit)
        {
            return Ok(());
        }
        let reads_others = self.is_opaque() || self.role.is_potential();
        let others = if reads_others { self.other_rows(stage, &|_| true) } else { Vec::new() };
        let sources = |rows, others: &[usize]| self.sources(stage, batch, rows, others);
        self.direct(stage).visit_partials(batch, self.rows.as_deref(), &others, sources, visit)
    }

    /// The wanted rows that a potential's formula reads without taking them, in order. Without a
    /// formula, any body may be read.
    pub fn other_rows(&self, stage: &Stage, is_wanted: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let mut rows = Vec::new();
        match self.compiled() {
            Some(compiled) => {
                compiled.visit_shares(stage, &mut |_, row, _| rows.extend(is_wanted(row).then_some(row)))
            }
            None if self.function.sees_world() => {
                rows.extend((0..stage.motion.len).filter(|&row| is_wanted(row)))
            }
            None => {}
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// Visits a potential's loads on the bodies that it reads, of which only the `others` are needed.
    pub fn visit_reactions(
        &mut self,
        stage: &Stage,
        batch: &Batch,
        others: &[usize],
        visit: &mut dyn FnMut(usize, Six),
    ) -> Result<()> {
        if let Some(Traced { compiled: Ok(compiled), values, may_run: true, .. }) = &mut self.traced
            && compiled.visit_reactions(stage, batch, values, visit)
        {
            return Ok(());
        }
        self.direct(stage).visit_reactions(batch, self.rows.as_deref(), others, visit)
    }

    /// Adds the formulas of those forces, for these calls.
    pub fn trace_reactions(
        &mut self,
        symbols: &mut Symbols,
        calls: &mut dyn Iterator<Item = Arguments>,
    ) -> Result<()> {
        let mut sums = Vec::new();
        self.trace(Task::Reactions, symbols, calls, &mut |_, _, loads| {
            sums.resize(loads.len(), Scalar::ZERO);
            sums.iter_mut().zip(loads).for_each(|(sum, part)| *sum = sum.plus(part));
        })?;
        if let Some(compiled) = self.compiled().filter(|_| !sums.is_empty()) {
            compiled.visit_shares(symbols.stage, &mut |place, row, share| {
                symbols.add_force(row, std::array::from_fn(|axis| share * sums[6 * place + axis]))
            });
        }
        Ok(())
    }

    /// What one call may depend on, where it takes `rows`. Without a formula, it reads the `others` too.
    fn sources(&self, stage: &Stage, batch: &Batch, rows: [usize; 2], others: &[usize]) -> Vec<Source> {
        let (len, mut sources) = (stage.motion.len, Vec::new());
        if let Some(compiled) = self.compiled() {
            compiled.visit_sources(stage, rows, &mut |source| sources.push(source));
        } else {
            let components = if self.role.may_read_velocity() { 6 } else { 3 };
            for row in rows.into_iter().take(self.role.subjects()).chain(others.iter().copied()) {
                sources.extend((0..components).map(|component| Source::State(component * len + row)));
            }
            sources.extend((6 * len..6 * len + stage.cx.variables.len()).map(Source::State));
            sources.extend((0..batch.numbers.len()).map(Source::Number));
        }
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    /// The short way for a force on every body that has no formula. False if it does not apply.
    pub fn call_for_all(&mut self, stage: &Stage, loads: &mut Loads) -> Result<bool> {
        if self.role != Role::Force || self.rows.is_some() || self.is_compiled() {
            return Ok(false);
        }
        self.function
            .add_to_all(stage, loads)
            .map_err(|(row, error)| self.direct(stage).in_context(error, &[row]))?;
        self.warn_if_interpreted(&stage.cx, stage.motion.len);
        Ok(true)
    }

    /// Visits the formulas for the results of each call.
    pub fn trace(
        &mut self,
        task: Task,
        symbols: &mut Symbols,
        calls: &mut dyn Iterator<Item = Arguments>,
        visit: &mut dyn FnMut(&mut Symbols, &Arguments, Vec<Scalar>),
    ) -> Result<()> {
        symbols.tracing.blame(self.function.location());
        match &mut self.traced {
            Some(Traced { compiled: Ok(compiled), values, .. }) => {
                compiled.trace((task, values), symbols, calls, visit)
            }
            Some(Traced { compiled: Err(reason), .. }) => Err(no_formula(reason.clone())),
            None if self.function.curve().is_some() => Err(not_smooth("a curve")),
            None => Err(no_formula(Error::invalid("it is written in Rust"))),
        }
    }

    /// Those of a function that takes nothing.
    pub fn trace_once(&mut self, task: Task, symbols: &mut Symbols) -> Result<Vec<Scalar>> {
        let mut found = Vec::new();
        self.trace(task, symbols, &mut [Arguments::none()].into_iter(), &mut |_, _, results| found = results)
            .map(|()| found)
    }

    fn direct<'a>(&'a self, stage: &'a Stage) -> Direct<'a> {
        Direct { function: &*self.function, role: self.role, stage }
    }

    /// Only after calls that worked: a closure with a mistake gets its error, and no warning too.
    pub fn warn_if_interpreted(&mut self, cx: &Context, calls: usize) {
        if let Some(Traced { compiled: Err(reason), has_warned: has_warned @ false, .. }) = &mut self.traced
            && calls > 0
        {
            *has_warned = true;
            cx.host.warn(self.role.interpreted(reason));
        }
    }

    /// A path's position and velocity.
    pub fn path_motion(&mut self, stage: &Stage) -> Result<(Vec3, Vec3)> {
        let pos = self.path_vector(Task::Value, stage, "position")?;
        Ok((pos, self.path_vector(Task::Rate, stage, "velocity")?))
    }

    pub fn path_vector(&mut self, task: Task, stage: &Stage, quantity: &str) -> Result<Vec3> {
        let mut vector = [0.0; 3];
        self.evaluate(task, stage, &Batch::SINGLE, &mut vector.each_mut().map(std::slice::from_mut))?;
        self.finite_on_path(vector.into(), stage, quantity)
    }

    fn finite_on_path(&self, vector: Vec3, stage: &Stage, quantity: &str) -> Result<Vec3> {
        if vector.iter().all(|x| x.is_finite()) || !stage.motion.y.iter().all(|x| x.is_finite()) {
            return Ok(vector);
        }
        let message = format!("this path has no finite {quantity} at t = {}", text::short(stage.time));
        let error = Error::diverged(message).at(self.function.location());
        Err(error.with_help("look for a division by zero, or the root of a number that is not positive"))
    }
}
