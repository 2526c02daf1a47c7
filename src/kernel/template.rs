//! Copies a formula from one graph into the one that is being recorded.

use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::{Scalar, Truth};

/// Some outputs of a graph, ready to be copied any number of times.
pub(crate) struct Template<'a> {
    graph: &'a Graph,
    outputs: &'a [Scalar],
    nodes: Vec<Node>,
    /// The copy of each node. A truth that is known is a mask.
    copies: Vec<Scalar>,
}

fn truth(copy: Scalar) -> Truth {
    match copy {
        Scalar::Known(mask) | Scalar::Tracked(mask, _) => Truth::Known(mask.to_bits() != 0),
        Scalar::Node(node) => Truth::Node(node),
    }
}

fn mask(truth: Truth) -> Scalar {
    match truth {
        Truth::Known(truth) => super::op::mask(truth).into(),
        Truth::Node(node) => Scalar::Node(node),
    }
}

impl<'a> Template<'a> {
    pub fn new(graph: &'a Graph, outputs: &'a [Scalar]) -> Self {
        let roots = outputs.iter().filter(|output| output.constant().is_none()).map(|output| output.node());
        let copies = vec![Scalar::ZERO; graph.entries.len()];
        Self { graph, outputs, nodes: graph.reachable(roots), copies }
    }

    /// The outputs, with `input` for each input. What is then known is worked out. A look-up that is
    /// not loses its table, so the copy is for reading and not for running.
    pub fn copy(&mut self, input: impl Fn(usize) -> Scalar) -> Vec<Scalar> {
        for &node in &self.nodes {
            let of = |node: Node| self.copies[node as usize];
            self.copies[node as usize] = match self.graph.entries[node as usize] {
                Entry::Input(index) => input(index as usize),
                Entry::Constant(bits) => f64::from_bits(bits).into(),
                _ if let Some(&(sign, base, exponent)) = self.graph.powers.get(&node) => {
                    sign * of(base).pow(exponent)
                }
                Entry::Op(Op::Unary(Unary::Not, a)) => mask(!truth(of(a))),
                Entry::Op(Op::Unary(op, a)) => of(a).unary(op),
                Entry::Op(Op::Binary(Binary::And, a, b)) => mask(truth(of(a)) & truth(of(b))),
                Entry::Op(Op::Binary(Binary::Or, a, b)) => mask(truth(of(a)) | truth(of(b))),
                Entry::Op(Op::Binary(Binary::First, a, _)) => of(a),
                Entry::Op(Op::Binary(op, a, b)) => of(a).binary(op, of(b)),
                Entry::Op(Op::Select(condition, yes, no)) => truth(of(condition)).select(of(yes), of(no)),
                Entry::Op(Op::Load { start, len, index }) => match of(index) {
                    Scalar::Known(index) => input(start as usize + (index as usize).min(len as usize - 1)),
                    index => Scalar::load(0, 1, index),
                },
                Entry::Op(Op::Call { callee, args }) => {
                    Scalar::call_shared(self.graph.callees[callee as usize].clone(), args.map(of))
                }
            };
        }
        let copy = |&output: &Scalar| {
            if let Scalar::Node(node) = output { self.copies[node as usize] } else { output }
        };
        self.outputs.iter().map(copy).collect()
    }
}
