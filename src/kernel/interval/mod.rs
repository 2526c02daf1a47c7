//! Evaluates a formula on intervals, to find what falls between its samples.

mod enclosure;
mod functions;
mod screening;

pub(crate) use enclosure::{Cause, Enclosure};

use super::external::Callee;
use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::Scalar;
use enclosure::EVERYTHING;
use functions::{binary, power, select, square, unary};

#[derive(Clone, Copy)]
enum Step {
    Input(usize),
    Constant(f64),
    /// sign × base ** exponent, which has a narrower range than its products.
    Power(f64, Node, f64),
    Op(Op),
}

impl Step {
    /// Whether it rounds a result that varies.
    fn is_inexact(self, registers: &[Enclosure]) -> bool {
        use Binary::{Add, Atan2, Div, Hypot, Mul, Pow, Sub};
        use Unary::{Abs, Ceil, Floor, Neg, Not, Round, Trunc};
        let varies = |node: Node| !registers[node as usize].is_constant();
        match self {
            Self::Op(Op::Unary(Abs | Ceil | Floor | Neg | Not | Round | Trunc, _)) => false,
            Self::Power(_, a, _) | Self::Op(Op::Unary(_, a)) => varies(a),
            Self::Op(Op::Binary(Add | Atan2 | Div | Hypot | Mul | Pow | Sub, a, b)) => varies(a) || varies(b),
            _ => false,
        }
    }
}

/// Some outputs of a graph, ready to be bounded along any path of its inputs.
#[derive(Clone)]
pub(crate) struct Bounds {
    steps: Vec<Step>,
    outputs: Vec<Node>,
    callees: Vec<Callee>,
    registers: Vec<Enclosure>,
    may_hide_features: bool,
}

impl Bounds {
    pub fn new(graph: &mut Graph, outputs: &[Scalar]) -> Self {
        let roots: Vec<Node> = graph.record(|| outputs.iter().map(|output| output.node()).collect());
        let mut is_needed = vec![false; graph.entries.len()];
        roots.iter().for_each(|&root| is_needed[root as usize] = true);
        let step_at = |node: usize| match (graph.entries[node], graph.powers.get(&(node as Node))) {
            (Entry::Input(input), _) => Step::Input(input as usize),
            (Entry::Constant(bits), _) => Step::Constant(f64::from_bits(bits)),
            (_, Some(&(sign, base, exponent))) => Step::Power(sign, base, exponent),
            (Entry::Op(op), None) => Step::Op(op),
        };
        for node in (0..is_needed.len()).rev() {
            match step_at(node) {
                Step::Power(_, base, _) if is_needed[node] => is_needed[base as usize] = true,
                Step::Op(op) if is_needed[node] => op.operands().for_each(|it| is_needed[it as usize] = true),
                _ => {}
            }
        }
        let (mut steps, mut places) = (Vec::new(), vec![0; is_needed.len()]);
        for node in (0..is_needed.len()).filter(|&node| is_needed[node]) {
            places[node] = steps.len() as Node;
            steps.push(match step_at(node) {
                Step::Power(sign, base, exponent) => Step::Power(sign, places[base as usize], exponent),
                Step::Op(op) => Step::Op(op.renumbered(|operand| places[operand as usize])),
                leaf => leaf,
            });
        }
        Self {
            registers: vec![Enclosure::constant(0.0); steps.len()],
            steps,
            outputs: roots.iter().map(|&root| places[root as usize]).collect(),
            callees: graph.callees.clone(),
            may_hide_features: true,
        }
    }

    /// The work of one run, in operations.
    pub fn cost(&self) -> usize {
        self.steps.len()
    }

    /// Whether it calls a function, such as a curve, whose pieces can only be sampled.
    pub fn has_calls(&self) -> bool {
        !self.callees.is_empty()
    }

    /// Says which inputs change along a path.
    pub fn with_variables(self, varies: impl Fn(usize) -> bool) -> Self {
        Self { may_hide_features: screening::may_hide_features(&self.steps, varies), ..self }
    }

    /// If not, samples alone follow it, and it need not be run.
    pub fn may_hide_features(&self) -> bool {
        self.may_hide_features
    }

    /// Bounds the outputs, where `input` gives the path of each input.
    pub fn run(&mut self, input: impl FnMut(usize) -> Enclosure) -> impl Iterator<Item = &Enclosure> + Clone {
        self.evaluate::<false>(input)
    }

    /// How far rounding may move each output, where `input` gives each input and whether it varies.
    /// It is 0 for one that lies at a branch.
    pub fn rounding(&mut self, input: impl Fn(usize) -> (f64, bool)) -> impl Iterator<Item = f64> {
        let blurred = move |slot: usize| match input(slot) {
            (value, true) => Enclosure::constant(value).rounded(),
            (value, false) => Enclosure::constant(value),
        };
        let is_smooth = |it: &Enclosure| it.cause == Cause::None && it.width().is_finite();
        self.evaluate::<true>(blurred).map(move |output| if is_smooth(output) { output.width() } else { 0.0 })
    }

    fn evaluate<const ROUNDS: bool>(
        &mut self,
        mut input: impl FnMut(usize) -> Enclosure,
    ) -> impl Iterator<Item = &Enclosure> + Clone {
        for (node, step) in self.steps.iter().enumerate() {
            let of = |node: Node| &self.registers[node as usize];
            self.registers[node] = match *step {
                Step::Input(index) => input(index),
                Step::Constant(x) => Enclosure::constant(x),
                Step::Power(sign, base, exponent) => {
                    let power = power(of(base), exponent);
                    if sign < 0.0 { power.negated() } else { power }
                }
                Step::Op(Op::Unary(op, a)) if of(a).is_constant() && op != Unary::Not => {
                    Enclosure::constant(op.apply(of(a).range[0]))
                }
                Step::Op(Op::Unary(op, a)) => unary(op, of(a), node as Node),
                Step::Op(Op::Binary(op, a, b)) if of(a).is_constant() && of(b).is_constant() => {
                    Enclosure::constant(exactly(op, of(a).range[0], of(b).range[0]))
                }
                Step::Op(Op::Binary(Binary::Equal, a, b)) if a == b => Enclosure::constant(1.0),
                Step::Op(Op::Binary(Binary::Mul, a, b)) if a == b => square(of(a)),
                Step::Op(Op::Binary(op, a, b)) => binary(op, of(a), of(b), node as Node),
                Step::Op(Op::Select(condition, yes, no)) => {
                    self.narrowed(select(of(condition), of(yes), of(no)), [condition, yes, no])
                }
                Step::Op(Op::Load { start, len, index }) => {
                    load(|place| input(start as usize + place), len as usize, of(index), node as Node)
                }
                Step::Op(Op::Call { callee, args }) => {
                    call(&self.callees[callee as usize], args.map(of), node as Node)
                }
            };
            if ROUNDS && step.is_inexact(&self.registers) {
                self.registers[node] = self.registers[node].rounded();
            }
        }
        self.outputs.iter().map(|&output| &self.registers[output as usize])
    }

    /// A choice between the two sides of its own comparison is their `min` or `max`.
    fn narrowed(&self, chosen: Enclosure, [mut condition, yes, no]: [Node; 3]) -> Enclosure {
        if let Step::Op(Op::Binary(Binary::Or, first, _)) = self.steps[condition as usize] {
            condition = first;
        }
        let Step::Op(Op::Binary(Binary::Less | Binary::LessOrEqual, a, b)) = self.steps[condition as usize]
        else {
            return chosen;
        };
        let [first, second] = [yes, no].map(|node| self.registers[node as usize].range);
        let pick = match (a, b) {
            _ if (a, b) == (yes, no) => f64::min,
            _ if (a, b) == (no, yes) => f64::max,
            _ => return chosen,
        };
        match chosen.cause {
            Cause::None => chosen,
            _ => Enclosure { range: [pick(first[0], second[0]), pick(first[1], second[1])], ..chosen },
        }
    }
}

/// On two numbers, with 0 and 1 for truths.
fn exactly(op: Binary, a: f64, b: f64) -> f64 {
    match op {
        Binary::And => a.min(b),
        Binary::Or => a.max(b),
        Binary::Less | Binary::LessOrEqual | Binary::Equal => f64::from(op.apply(a, b).to_bits() != 0),
        _ => op.apply(a, b),
    }
}

fn load(mut entry: impl FnMut(usize) -> Enclosure, len: usize, index: &Enclosure, node: Node) -> Enclosure {
    let place = |index: f64| (index as usize).min(len - 1);
    let ([first, last], ends) = (index.range.map(place), index.ends.map(place));
    if last <= first {
        return entry(first);
    }
    let ranges = (first..=last).map(|place| entry(place).range);
    let range = ranges.fold([f64::NAN; 2], |[low, high], more| [low.min(more[0]), high.max(more[1])]);
    let cause = match index.cause {
        Cause::None => index.switch(node, ends[0] != ends[1] && last == first + 1),
        inherited => inherited,
    };
    Enclosure::erratic([0, 1].map(|end| entry(ends[end]).ends[end]), range, cause)
}

/// Within one of its pieces, or across one join, a function is judged by samples along the chord.
fn call(callee: &Callee, args: [&Enclosure; 3], node: Node) -> Enclosure {
    const SAMPLES: u32 = 4;
    let at = |share: f64| args.map(|arg| arg.ends[0] + share * (arg.ends[1] - arg.ends[0]));
    if args.iter().all(|arg| arg.is_constant()) {
        return Enclosure::constant(callee.call(at(0.0)));
    }
    let ends = [0, 1].map(|end| callee.call(args.map(|arg| arg.ends[end])));
    let [first, last] = [0, 1].map(|side| args.map(|arg| arg.range[side]));
    let joins = (callee.piece(last) - callee.piece(first)).abs();
    if joins > 1.0 {
        return Enclosure::erratic(ends, EVERYTHING, Cause::Branches);
    }
    let off_chord = |sample: u32| {
        let share = f64::from(sample) / f64::from(SAMPLES);
        (callee.call(at(share)) - ends[0] - share * (ends[1] - ends[0])).abs()
    };
    let [low, high] = enclosure::ordered(ends);
    let beyond = [first, last].map(|args| callee.call(args)).map(|value| (value - high).max(low - value));
    let found = Enclosure::curve(ends, 2.0 * (1..SAMPLES).map(off_chord).chain(beyond).fold(0.0, f64::max));
    let cause = match args.iter().fold(Cause::None, |all, arg| all.and(arg.cause)) {
        Cause::None if joins == 1.0 => args[0].switch(node, true),
        inherited => inherited,
    };
    found.rough(f64::INFINITY, cause)
}
