//! Runs a formula on tracked numbers, and can hold each of its branches as it was.

use super::External;
use super::graph::Graph;
use super::op::{Binary, Op, Unary, mask};
use super::program::{Extracted, Output, Step, extract};
use super::scalar::Scalar;

/// The comparisons, roundings and pieces of curves of some formulas, in the order in which they are met.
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

    /// Whether each takes its own outcome, unseen.
    pub fn are_free(&self) -> bool {
        self.held.is_empty() && self.seen.is_none()
    }

    pub fn less(&mut self, a: Scalar, b: Scalar) -> bool {
        self.decide(f64::from(a.value() < b.value()), || a - b) != 0.0
    }
}

/// Beyond the piece that is held, the function goes straight on. Pieces count up with the first argument.
fn call_on_piece(callee: &dyn External, [u, second, third]: [Scalar; 3], branches: &mut Branches) -> Scalar {
    let piece = |u: f64| callee.piece([u, second.value(), third.value()]);
    let own = piece(u.value());
    let way = branches.decide(own, || u) - own;
    if way == 0.0 || !way.is_finite() {
        return callee.call_tracked([u, second, third]);
    }
    let is_reached = |distance: f64| (piece(u.value() + distance.copysign(way)) - own) / way >= 1.0;
    let (mut short, mut far) = (0.0, f64::EPSILON * u.value().abs().max(1e-30));
    while !is_reached(far) && far.is_finite() {
        (short, far) = (far, 16.0 * far);
    }
    for _ in 0..52 {
        let middle = short.midpoint(far);
        *(if is_reached(middle) { &mut far } else { &mut short }) = middle;
    }
    let edge = u.value() + far.copysign(way);
    let at_edge = callee.call_tracked([u.with_value(edge), second, third]);
    let [slope, ..] =
        callee.partials([edge, second.value(), third.value()].map(Scalar::from), at_edge.value().into());
    at_edge.with_value(at_edge.value() + slope.map_or(0.0, Scalar::value) * (u.value() - edge))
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
                    Op::Unary(Floor | Ceil | Trunc | Round, _)
                        | Op::Binary(Less | LessOrEqual | Rem, ..)
                        | Op::Call { .. }
                )
            )
        })
    }

    /// Whether it reads an array or a curve, whose tracked numbers are no plain inputs.
    pub fn has_look_ups(&self) -> bool {
        self.0.program.steps.iter().any(|step| matches!(step, Step::Op(Op::Load { .. } | Op::Call { .. })))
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
                    call_on_piece(&*data.callees[callee as usize], args.map(of), branches)
                }
            });
        }
        let output =
            |sink: &super::program::Sink| values[sink.node as usize] * if sink.subtract { -1.0 } else { 1.0 };
        program.sum_sinks.iter().map(output).collect()
    }
}
