//! The gradient of one number, in reverse mode, which costs a few times the number however many inputs it has.
//!
//! Each adjoint carries the condition under which its branch is taken, so a NaN in the other stays out.

use super::derivative::{partials, power_rule, slope};
use super::external::callee;
use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};
use super::scalar::{Scalar, Truth, entry};

/// Where the condition fails it is 0, whatever the number.
type Adjoint = (Truth, Scalar);

pub(crate) fn gradient(output: Scalar, inputs: &[Scalar]) -> Vec<Scalar> {
    let (root, inputs) = (output.node(), inputs.iter().map(|input| input.node()).collect::<Vec<_>>());
    let nodes = Graph::recording(|graph| graph.reachable([root]));
    let mut varies = vec![false; Graph::recorded_len()];
    inputs.iter().for_each(|&input| varies[input as usize] = true);
    for &node in &nodes {
        if let Entry::Op(op) = entry(node) {
            varies[node as usize] |= !matches!(op, Op::Unary(Unary::Freeze, _))
                && op.operands().any(|operand| varies[operand as usize]);
        }
    }
    let mut adjoints: Vec<Option<Adjoint>> = vec![None; varies.len()];
    adjoints[root as usize] = Some((Truth::TRUE, Scalar::ONE));
    for &node in nodes.iter().rev() {
        let (Some((condition, adjoint)), Entry::Op(op)) = (adjoints[node as usize], entry(node)) else {
            continue;
        };
        for (operand, within, factor) in terms(node, op).into_iter().filter(|term| varies[term.0 as usize]) {
            let (known, more) = (&mut adjoints[operand as usize], (condition & within, adjoint * factor));
            *known = Some(known.map_or(more, |known| sum(known, more)));
        }
    }
    inputs.iter().map(|&input| adjoints[input as usize].map_or(Scalar::ZERO, value_of)).collect()
}

fn value_of((condition, adjoint): Adjoint) -> Scalar {
    condition.select(adjoint, 0.0)
}

fn sum(a: Adjoint, b: Adjoint) -> Adjoint {
    if a.0 == b.0 { (a.0, a.1 + b.1) } else { (a.0 | b.0, value_of(a) + value_of(b)) }
}

/// Each operand that a node changes with, where it does, and how fast.
fn terms(node: Node, op: Op) -> Vec<(Node, Truth, Scalar)> {
    let (result, always) = (Scalar::Node(node), |(operand, factor)| (operand, Truth::TRUE, factor));
    if let Some(term) = power_rule(node) {
        return vec![always(term)];
    }
    match op {
        Op::Unary(op, x) => slope(op, Scalar::of(x), result).map(|it| always((x, it))).into_iter().collect(),
        Op::Binary(Binary::First, a, _) => vec![always((a, Scalar::ONE))],
        Op::Binary(op, a, b) => {
            let both = partials(op, Scalar::of(a), Scalar::of(b), result).into_iter().flatten();
            [a, b].into_iter().zip(both).map(always).collect()
        }
        Op::Select(condition, yes, no) => {
            let is_extreme = Graph::recording(|graph| graph.extremes.contains(&node));
            let is_tie = if is_extreme { Scalar::of(yes).equals(Scalar::of(no)) } else { Truth::FALSE };
            let (condition, share) = (Truth::Node(condition), is_tie.select(0.5, 1.0));
            vec![(yes, condition | is_tie, share), (no, !condition | is_tie, share)]
        }
        Op::Load { .. } => Vec::new(),
        Op::Call { callee: index, args } => {
            let all = args.into_iter().zip(callee(index).partials(args.map(Scalar::of), result));
            all.filter_map(|(arg, partial)| Some(always((arg, partial?)))).collect()
        }
    }
}
