//! Runs a formula on tracked numbers, and can hold each of its branches as it was.

use super::graph::Graph;
use super::op::{Binary, Op, Unary, mask};
use super::program::{Extracted, Output, Step, extract};
use super::scalar::Scalar;

/// The comparisons and roundings of some formulas, in the order in which they are met.
#[derive(Default)]
pub(crate) struct Branches<'a> {
    /// The outcomes to go on with, whatever the numbers say.
    held: &'a [f64],
    count: usize,
    /// If wanted: each one's own outcome, and the number at whose level that changes.
    pub seen: Option<Vec<(f64, Scalar)>>,
}

impl<'a> Branches<'a> {
    pub fn holding(held: &'a [f64]) -> Self {
        Self { held, count: 0, seen: None }
    }

    pub fn watching(held: &'a [f64]) -> Self {
        Self { held, count: 0, seen: Some(Vec::new()) }
    }

    fn decide(&mut self, outcome: f64, guard: impl FnOnce() -> Scalar) -> f64 {
        self.count += 1;
        if let Some(seen) = &mut self.seen {
            seen.push((outcome + 0.0, guard()));
        }
        self.held.get(self.count - 1).copied().unwrap_or(outcome)
    }

    pub fn less(&mut self, a: Scalar, b: Scalar) -> bool {
        self.decide(f64::from(a.value() < b.value()), || a - b) != 0.0
    }
}

pub(crate) struct Evaluator(Extracted);

impl Evaluator {
    pub fn new(graph: &mut Graph, outputs: &[Scalar]) -> Self {
        Self(extract(graph, &outputs.iter().map(|&it| Output::Sum(it)).collect::<Vec<_>>(), |_| false))
    }

    pub fn has_branches(&self) -> bool {
        self.0.program.steps.iter().any(|step| {
            use {Binary::*, Unary::*};
            matches!(
                step,
                Step::Op(
                    Op::Unary(Floor | Ceil | Trunc | Round, _) | Op::Binary(Less | LessOrEqual | Rem, ..)
                )
            )
        })
    }

    /// A truth is a known mask.
    pub fn run(&self, input: &dyn Fn(usize) -> Scalar, branches: &mut Branches) -> Vec<Scalar> {
        let Extracted { program, data, .. } = &self.0;
        let mut values: Vec<Scalar> = Vec::with_capacity(program.steps.len());
        for step in &program.steps {
            let of = |node: u32| values[node as usize];
            values.push(match *step {
                Step::Uniform(slot) | Step::Column(slot) => input(slot as usize),
                Step::Constant(index) => data.constants[index as usize].into(),
                Step::Op(Op::Unary(op @ (Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::Round), a)) => {
                    branches.decide(op.apply(of(a).value()), || of(a)).into()
                }
                Step::Op(Op::Binary(op @ (Binary::Less | Binary::LessOrEqual), a, b)) => {
                    let holds = op.apply(of(a).value(), of(b).value()).to_bits() != 0;
                    mask(branches.decide(f64::from(holds), || of(a) - of(b)) != 0.0).into()
                }
                Step::Op(Op::Binary(Binary::Rem, a, b)) => {
                    let (x, y) = (of(a).value(), of(b).value());
                    let own = ((x - x % y) / y).round();
                    let whole = branches.decide(own, || of(a) / of(b));
                    (of(a) - whole * of(b)).with_value(x % y + (own - whole) * y)
                }
                Step::Op(Op::Unary(op, a)) => of(a).unary(op),
                Step::Op(Op::Binary(op, a, b)) => of(a).binary(op, of(b)),
                Step::Op(Op::Select(condition, yes, no)) => {
                    of(if of(condition).value().to_bits() != 0 { yes } else { no })
                }
                Step::Op(Op::Load { start, len, index }) => {
                    input(start as usize + (of(index).value() as usize).min(len as usize - 1))
                }
                Step::Op(Op::Call { callee, args }) => {
                    data.callees[callee as usize].call_tracked(args.map(of))
                }
            });
        }
        let output =
            |sink: &super::program::Sink| values[sink.node as usize] * if sink.subtract { -1.0 } else { 1.0 };
        program.sum_sinks.iter().map(output).collect()
    }
}
