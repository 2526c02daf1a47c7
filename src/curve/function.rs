//! The user's function of one number, with its derivatives: exact from a formula, and else from samples.

use std::sync::Mutex;

use super::PieceKind;
use super::fitted::Fitted;
use super::points::wrong_count;
use super::series::factorial;
use crate::error::{Error, Result};
use crate::kernel::{self, Callable, Graph, Scalar, Truth};
use crate::platform::threads::locked;

pub(super) type Numbers = smallvec::SmallVec<[f64; 16]>;
type Call = Box<dyn Fn(f64) -> Result<Vec<f64>> + Send + Sync>;

/// A formula in input 0. Its other inputs keep their `values`.
pub(crate) struct Expression {
    pub graph: Graph,
    pub outputs: Vec<Scalar>,
    /// Where this holds, the function must be called.
    pub fault: Truth,
    pub values: Vec<f64>,
}

pub(crate) struct UserFunction {
    pub(super) len: usize,
    pub(super) span: [f64; 2],
    pub(super) piece_kind: PieceKind,
    compiled: Option<Mutex<Compiled>>,
    called: Option<(Call, Fitted)>,
}

struct Compiled {
    /// Its outputs have each order of derivative so far, one after another.
    expression: Expression,
    /// By their number of terms, less one; each with how often it has run.
    kernels: Vec<Option<Callable>>,
}

impl Compiled {
    /// `None` at a fault.
    fn derivatives(&mut self, u: f64, len: usize, terms: usize) -> Result<Option<Numbers>> {
        const MAX_NODES: usize = 500_000;
        const RUNS_UNTIL_NATIVE: usize = 200;
        let Expression { graph, outputs, fault, values } = &mut self.expression;
        while outputs.len() < len * terms {
            if graph.record(Graph::recorded_len) > MAX_NODES {
                let order = terms - 1;
                let message = format!("the formula of this curve's derivative of order {order} is too long");
                return Err(Error::invalid(message));
            }
            let last = &outputs[outputs.len() - len..];
            let next =
                graph.record(|| kernel::tangents(last, &[(Scalar::input(0), 0, Scalar::ONE)], 1).concat());
            outputs.extend(next);
        }
        self.kernels.resize_with(self.kernels.len().max(terms), || None);
        let make = || Callable::new(graph, &outputs[..len * terms], *fault, 0..1, RUNS_UNTIL_NATIVE);
        let mut results: Numbers = smallvec::smallvec![0.0; len * terms];
        let callable = self.kernels[terms - 1].get_or_insert_with(make);
        Ok(callable.call(values, &[u], &mut results).then_some(results))
    }
}

impl UserFunction {
    /// One that gives `len` numbers over this span.
    pub fn called(
        len: usize,
        span: [f64; 2],
        call: impl Fn(f64) -> Result<Vec<f64>> + Send + Sync + 'static,
    ) -> Self {
        let checked = move |u: f64| match call(u)? {
            numbers if numbers.len() == len => Ok(numbers),
            numbers => Err(wrong_count("weights", len, numbers.len(), "give as many each time")),
        };
        let called = Some((Box::new(checked) as Call, Fitted::new(span)));
        Self { len, span, piece_kind: PieceKind::Sampled, compiled: None, called }
    }

    /// The same function, with its formula.
    pub fn with_expression(self, mut expression: Expression) -> Self {
        let degree = expression.graph.record(|| kernel::degree(&expression.outputs, 0));
        let degree = degree.filter(|&degree| degree <= super::MAX_ORDER);
        let piece_kind = degree.map_or(PieceKind::Exact, PieceKind::Polynomials);
        let called = self.called.filter(|_| expression.fault != Truth::FALSE);
        let compiled = Some(Mutex::new(Compiled { expression, kernels: Vec::new() }));
        Self { piece_kind, called, compiled, ..self }
    }

    /// Its numbers for each of so many Taylor coefficients in turn.
    pub(super) fn series(&self, u: f64, terms: usize) -> Result<Numbers> {
        let exact = self.compiled.as_ref().map(|it| locked(it).derivatives(u, self.len, terms));
        let mut numbers = match (exact.transpose()?.flatten(), &self.called) {
            (Some(numbers), _) => numbers,
            (None, Some((call, fitted))) => {
                call(u)?.into_iter().chain(fitted.derivatives(call, u, terms - 1)?).collect()
            }
            (None, None) => unreachable!("a formula that may fault keeps its closure"),
        };
        for (order, numbers) in numbers.chunks_mut(self.len).enumerate().skip(2) {
            numbers.iter_mut().for_each(|number| *number /= factorial(order));
        }
        Ok(numbers)
    }

    /// Where its formula takes another branch.
    pub(super) fn breaks(&self) -> Result<Vec<f64>> {
        let Some(compiled) = &self.compiled else { return Ok(Vec::new()) };
        let Expression { graph, outputs, values, .. } = &mut locked(compiled).expression;
        let Some(branch) = graph.record(|| kernel::branches(&outputs[..self.len], Scalar::input(0))) else {
            return Ok(Vec::new());
        };
        let mut kernel = Callable::new(graph, &[branch], Truth::FALSE, 0..1, 0);
        super::joins::breaks_by(self.span, |u| {
            let mut sum = [0.0];
            kernel.call(values, &[u], &mut sum);
            Ok(sum[0])
        })
    }
}
