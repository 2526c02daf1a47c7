//! A user's closure on tracked numbers, with the derivatives that its role needs.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::body_law::{BodyLaw, Source};
use crate::error::{Error, Result};
use crate::kernel::tracking::Vector;
use crate::kernel::{Branches, Evaluator, Scalar, gradient, tangents};
use crate::model::{Captures, Context, ElementForm, Formula, Function, Input, Role, Total, Trace};
use crate::thresholds::MIN_ROWS_FOR_COLUMNS;

struct Code {
    /// It gives the values; then for each the gradient by the moving inputs; then each one's second derivative along their rates,
    /// or for an element the gradient's derivative along them.
    evaluator: Evaluator,
    len: usize,
    /// By slot.
    inputs: Vec<Option<Input>>,
    moving: Vec<usize>,
    body_law: Option<Arc<BodyLaw>>,
}

pub(crate) struct Expression {
    code: Arc<Code>,
    /// What it has captured, by slot.
    captured: Vec<Scalar>,
    /// For each slot that is a property of a body: its values by row.
    properties: FxHashMap<usize, Arc<[Scalar]>>,
}

/// What an expression gives.
pub(super) struct Results<'a> {
    code: &'a Code,
    numbers: Vec<Scalar>,
}

impl Results<'_> {
    pub fn values(&self) -> &[Scalar] {
        &self.numbers[..self.code.len]
    }

    pub fn gradient(&self, value: usize) -> impl Iterator<Item = (&Input, Scalar)> {
        let Code { len, inputs, moving, .. } = self.code;
        let inputs = moving.iter().filter_map(|&slot| inputs[slot].as_ref());
        inputs.zip(self.numbers[len + value * moving.len()..].iter().copied())
    }

    /// Of an element's energy.
    pub fn rates_of_gradient(&self) -> &[Scalar] {
        &self.numbers[1 + self.code.moving.len()..]
    }

    /// Σ ∂²f/∂xᵢ∂xⱼ xᵢ′ xⱼ′
    pub fn curvature(&self, value: usize) -> Scalar {
        self.numbers[self.numbers.len() - self.code.len + value]
    }
}

fn is_pose(input: &Input) -> bool {
    match *input {
        Input::Motion { component, .. }
        | Input::Spin { component, .. }
        | Input::Captured { component, .. } => {
            component < 3 || (Input::ROT..Input::OMEGA).contains(&component)
        }
        Input::Total { total, .. } => total == Total::CenterOfMass,
        _ => false,
    }
}

impl Code {
    fn new(
        Formula { graph, value, inputs: listed, .. }: &mut Formula,
        slots: usize,
        role: Role,
    ) -> Result<Self> {
        let is_followed = matches!(role, Role::Path | Role::Turn | Role::Constraint);
        let is_unruled =
            |input: &Input| matches!(input, Input::Joint { .. } | Input::Variable(_) | Input::Total { .. });
        if is_followed && listed.iter().any(|it| is_unruled(&it.1)) {
            return Err(super::unsupported(&format!(
                "{} that reads a joint, a variable or a total",
                role.with_article()
            )));
        }
        let moves = |input: &Input| {
            (is_pose(input) && (is_followed || role.is_potential()))
                || (is_followed && matches!(input, Input::Time))
        };
        let moving: Vec<usize> = listed.iter().filter(|it| moves(&it.1)).map(|it| it.0).collect();
        graph.separate_singular_values();
        let outputs = graph.record(|| {
            let inputs: Vec<Scalar> = moving.iter().map(|&slot| Scalar::input(slot)).collect();
            let each: Vec<_> =
                inputs.iter().enumerate().map(|(at, &input)| (input, at, Scalar::ONE)).collect();
            let along: Vec<_> =
                each.iter().map(|&(input, at, _)| (input, 0, Scalar::input(slots + at))).collect();
            if role == Role::Element {
                let slopes = gradient(value[0], &inputs);
                return [value.clone(), slopes.clone(), tangents(&slopes, &along, 1).concat()].concat();
            }
            let mut outputs = [value.clone(), tangents(value, &each, moving.len()).concat()].concat();
            if is_followed {
                outputs.extend(tangents(&tangents(value, &along, 1).concat(), &along, 1).concat());
            }
            outputs
        });
        let mut inputs = vec![None; slots];
        listed.iter().for_each(|(slot, input)| inputs[*slot] = Some(input.clone()));
        Ok(Self {
            evaluator: Evaluator::new(graph, &outputs),
            len: value.len(),
            inputs,
            moving,
            body_law: None,
        })
    }
}

fn not_compiled(role: Role, reason: &Error) -> Error {
    reason.clone().reworded(|why| format!("this {} does not compile: {why}", role.name()))
}

fn captured(cx: &Context, captures: &mut dyn Captures, values: &[f64]) -> Vec<Scalar> {
    let mut slots: Vec<Scalar> = values.iter().map(|&value| value.into()).collect();
    captures.track(cx, &mut slots);
    slots
}

impl Expression {
    /// Of a solver's function. What it reads of the world stands still, as in `trace.values`.
    pub fn of_trace(trace: &mut Trace, role: Role, cx: &Context) -> Result<Self> {
        let formula = trace.formula.as_mut().map_err(|reason| not_compiled(role, reason))?;
        let mut code = Code::new(formula, trace.values.len(), role)?;
        code.inputs.iter_mut().for_each(|input| drop(input.take_if(|it| !matches!(it, Input::Number(_)))));
        let captured = captured(cx, &mut *trace.captures, &trace.values);
        Ok(Self { code: Arc::new(code), captured, properties: FxHashMap::default() })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.code.inputs.iter().flatten()
    }

    pub fn has_branches(&self) -> bool {
        self.code.evaluator.has_branches()
    }

    pub fn is_tracked(&self) -> bool {
        self.captured.iter().any(|it| it.is_tracked())
    }

    /// `read` gives an input that the world supplies, and `rate` the rate of one that moves. `rows` are those of its bodies.
    pub(super) fn run(
        &self,
        rows: &[usize],
        [read, rate]: [&dyn Fn(&Input) -> Scalar; 2],
        branches: &mut Branches,
    ) -> Results<'_> {
        let code = &*self.code;
        let input = |slot: usize| match code.inputs.get(slot) {
            Some(None) => self.captured[slot],
            Some(Some(Input::Property { subject, .. })) => self.properties[&slot][rows[*subject]],
            Some(Some(input)) => read(input),
            None => code.inputs[code.moving[slot - code.inputs.len()]].as_ref().map_or(Scalar::ZERO, rate),
        };
        Results { code, numbers: code.evaluator.run(&input, branches) }
    }

    /// The forces on the particles in these rows, if it is a [`BodyLaw`].
    pub(super) fn forces_on(
        &self,
        rows: &Arc<[usize]>,
        (t, y): (Scalar, &Vector),
        masses: &Arc<[Scalar]>,
    ) -> Option<Vector> {
        let source = |(slot, input): (usize, &Option<Input>)| match *input {
            None => Source::Uniform(self.captured[slot]),
            Some(Input::Motion { component, .. }) => Source::State(component),
            Some(Input::Mass { .. }) => Source::Each(masses.clone()),
            Some(Input::Property { .. }) => Source::Each(self.properties[&slot].clone()),
            Some(_) => Source::Uniform(t),
        };
        BodyLaw::forces(
            self.code.body_law.as_ref()?,
            self.code.inputs.iter().enumerate().map(source).collect(),
            rows,
            y,
        )
    }

    /// Of one that takes only numbers: `first`, and then the `rest`.
    pub(super) fn of_numbers(&self, first: Scalar, rest: &[Scalar], branches: &mut Branches) -> Vec<Scalar> {
        let read = |input: &Input| if let Input::Number(at @ 1..) = *input { rest[at - 1] } else { first };
        self.run(&[0; 2], [&read, &read], branches).numbers
    }
}

/// A closure, its job, and the form of the elements that it takes.
pub(super) type Usage<'a> = (&'a Arc<dyn Function>, Role, Option<&'a Arc<ElementForm>>);

/// What tells one from another.
pub(super) type UsageKey = (usize, Role, usize);

pub(super) fn key_of((function, role, form): Usage) -> UsageKey {
    (Arc::as_ptr(function).addr(), role, form.map_or(0, |it| Arc::as_ptr(it).addr()))
}

struct Traced {
    /// They keep their addresses from being used again.
    _usage: (Arc<dyn Function>, Option<Arc<ElementForm>>),
    values: Vec<f64>,
    captures: Box<dyn Captures>,
    code: Arc<Code>,
}

/// The traces of a world's closures, which last from hook to hook.
#[derive(Default)]
pub(crate) struct Expressions(FxHashMap<UsageKey, Traced>);

impl Expressions {
    /// `property` gives a property of the body in a row, from its name and the engine's value.
    pub(super) fn of(
        &mut self,
        cx: &Context,
        usage @ (function, role, form): Usage,
        targets: &[usize],
        property: &dyn Fn(usize, &crate::model::PropertyName, f64) -> Scalar,
    ) -> Result<Expression> {
        let (key, bodies) = (key_of(usage), || targets.iter().map(|&row| &cx.bodies.items()[row]));
        let is_true = |it: &mut Traced| {
            it.captures.refresh(cx, &mut it.values).is_some() && it.captures.suits(&mut bodies())
        };
        if !self.0.get_mut(&key).is_some_and(is_true) {
            let in_rust = || {
                Error::invalid(format!(
                    "{} that is written in Rust carries no derivative",
                    role.with_article()
                ))
            };
            let Trace { formula, values, captures, .. } =
                function.trace(cx, &mut bodies(), form).ok_or_else(in_rust)?;
            let mut formula = formula.map_err(|reason| not_compiled(role, &reason))?;
            let mut code =
                Code::new(&mut formula, values.len(), role).map_err(|error| error.at(function.location()))?;
            if targets.len() >= MIN_ROWS_FOR_COLUMNS && form.is_none() && !code.evaluator.has_look_ups() {
                code.body_law = BodyLaw::new(&mut formula, values.len(), role).map(Arc::new);
            }
            let code = Arc::new(code);
            self.0.insert(key, Traced { _usage: (function.clone(), form.cloned()), values, captures, code });
        }
        let Traced { values, captures, code, .. } = self.0.get_mut(&key).expect("it has just been traced");
        let column = |(slot, input): (usize, &Option<Input>)| {
            let Some(Input::Property { read, name, .. }) = input else { return None };
            let mut column = vec![Scalar::ZERO; cx.body_count()];
            for &row in targets {
                column[row] = property(row, name, read(cx.bodies.ids()[row], &cx.bodies.items()[row]));
            }
            Some((slot, column.into()))
        };
        let properties = code.inputs.iter().enumerate().filter_map(column).collect();
        Ok(Expression { code: code.clone(), captured: captured(cx, &mut **captures, values), properties })
    }
}
