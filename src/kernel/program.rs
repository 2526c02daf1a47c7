//! The part of a graph that some outputs need, in the form that the back ends run.

use super::external::Callee;
use super::graph::{Entry, Graph};
use super::op::{Node, Op};
use super::scalar::Scalar;

/// What to do with a value, for each row.
#[derive(Clone, Copy)]
pub(crate) enum Output {
    /// Add it to that row of the next output column.
    Column(Scalar),
    /// Add it to the next sum.
    Sum(Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    /// An input that is the same for every row.
    Uniform(u32),
    /// Constants are data, so formulas that differ only in their numbers share one program.
    Constant(u32),
    Column(u32),
    Op(Op),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sink {
    pub node: Node,
    pub subtract: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Program {
    pub steps: Vec<Step>,
    /// The steps before this one are the same for every row, and run once.
    pub first_varying: usize,
    pub column_sinks: Vec<Sink>,
    pub sum_sinks: Vec<Sink>,
    /// How many uniform inputs the steps can reach.
    pub uniforms_needed: usize,
    pub callees_needed: usize,
    /// For a plain function: the inputs that come apart from the rest. Its sums are then written, not added.
    pub arguments: Option<std::ops::Range<usize>>,
}

/// What programs of one shape differ in.
#[derive(Default)]
pub(super) struct Data {
    pub constants: Vec<f64>,
    pub callees: Vec<Callee>,
}

/// A program, and what ties it to the graph that it came from.
#[derive(Default)]
pub(super) struct Extracted {
    pub program: Program,
    pub data: Data,
    /// The input that each column holds.
    pub column_inputs: Vec<usize>,
    pub uniform_inputs: Vec<usize>,
}

pub(super) fn extract(graph: &mut Graph, outputs: &[Output], varies: impl Fn(usize) -> bool) -> Extracted {
    let sinks: Vec<Sink> = graph.record(|| {
        let sink = |&(Output::Column(value) | Output::Sum(value)): &Output| match value.negation_of() {
            Some(opposite) => Sink { node: opposite.node(), subtract: true },
            None => Sink { node: value.node(), subtract: false },
        };
        outputs.iter().map(sink).collect()
    });
    let mut nodes = graph.reachable(sinks.iter().map(|sink| sink.node));
    let mut varying = vec![false; graph.entries.len()];
    for &node in &nodes {
        varying[node as usize] = match graph.entries[node as usize] {
            Entry::Input(input) => varies(input as usize),
            Entry::Constant(_) => false,
            Entry::Op(op) => op.operands().any(|operand| varying[operand as usize]),
        };
    }
    nodes.sort_by_key(|&node| varying[node as usize]);

    let mut out = Extracted::default();
    (out.data.callees, out.program.callees_needed) = (graph.callees.clone(), graph.callees.len());
    out.program.first_varying = nodes.partition_point(|&node| !varying[node as usize]);
    let mut renumbered = vec![0; graph.entries.len()];
    for (position, &node) in nodes.iter().enumerate() {
        renumbered[node as usize] = position as Node;
        let step = match graph.entries[node as usize] {
            Entry::Input(input) if varying[node as usize] => {
                out.column_inputs.push(input as usize);
                Step::Column(out.column_inputs.len() as u32 - 1)
            }
            Entry::Input(input) => {
                out.uniform_inputs.push(input as usize);
                Step::Uniform(input)
            }
            Entry::Constant(bits) => {
                out.data.constants.push(f64::from_bits(bits));
                Step::Constant(out.data.constants.len() as u32 - 1)
            }
            Entry::Op(op) => Step::Op(op.renumbered(|operand| renumbered[operand as usize])),
        };
        let reach = match step {
            Step::Uniform(input) => input + 1,
            Step::Op(Op::Load { start, len, .. }) => start + len,
            _ => 0,
        };
        out.program.uniforms_needed = out.program.uniforms_needed.max(reach as usize);
        out.program.steps.push(step);
    }
    for (output, sink) in outputs.iter().zip(sinks) {
        let sink = Sink { node: renumbered[sink.node as usize], ..sink };
        match output {
            Output::Column(_) => out.program.column_sinks.push(sink),
            Output::Sum(_) => out.program.sum_sinks.push(sink),
        }
    }
    out
}

impl Sink {
    #[inline(always)]
    pub fn add(self, total: &mut f64, value: f64) {
        *total += if self.subtract { -value } else { value };
    }
}
