//! The simplest back end: one step after another, on one row at a time.

use super::op::{self, Op};
use super::program::{Data, Program, Step};
use super::run::Rows;

/// Fills the registers of the steps that are the same for every row.
pub(super) fn run_uniform(program: &Program, data: &Data, uniforms: &[f64], registers: &mut Vec<f64>) {
    registers.resize(program.steps.len(), 0.0);
    for (node, step) in program.steps[..program.first_varying].iter().enumerate() {
        registers[node] = match *step {
            Step::Uniform(input) => uniforms[input as usize],
            Step::Constant(index) => data.constants[index as usize],
            Step::Op(op) => apply(op, data, registers, uniforms),
            Step::Column(_) => unreachable!("columns vary"),
        };
    }
}

pub(super) fn run_rows(program: &Program, data: &Data, registers: &mut [f64], rows: Rows) {
    for row in 0..rows.len {
        for (node, step) in program.steps.iter().enumerate().skip(program.first_varying) {
            registers[node] = match *step {
                Step::Column(column) => rows.columns[column as usize][row],
                Step::Op(op) => apply(op, data, registers, rows.uniforms),
                Step::Uniform(_) | Step::Constant(_) => unreachable!("uniforms come first"),
            };
        }
        for (sink, output) in program.column_sinks.iter().zip(rows.outputs.iter_mut()) {
            sink.add(&mut output[row], registers[sink.node as usize]);
        }
        for (sink, sum) in program.sum_sinks.iter().zip(rows.sums.iter_mut()) {
            sink.add(sum, registers[sink.node as usize]);
        }
    }
}

#[inline(always)]
fn apply(op: Op, data: &Data, registers: &[f64], uniforms: &[f64]) -> f64 {
    let value = |node: u32| registers[node as usize];
    let operands = match op {
        Op::Unary(_, a) | Op::Load { index: a, .. } => [value(a), 0.0, 0.0],
        Op::Binary(_, a, b) => [value(a), value(b), 0.0],
        Op::Select(a, b, c) | Op::Call { args: [a, b, c], .. } => [value(a), value(b), value(c)],
    };
    apply_to(op, data, operands, uniforms)
}

/// From the values of as many operands as it has.
#[inline(always)]
pub(super) fn apply_to(op: Op, data: &Data, [a, b, c]: [f64; 3], uniforms: &[f64]) -> f64 {
    match op {
        Op::Unary(op, _) => op.apply(a),
        Op::Binary(op, ..) => op.apply(a, b),
        Op::Select(..) => op::select(a, b, c),
        Op::Load { start, len, .. } => op::load(&uniforms[start as usize..][..len as usize], a),
        Op::Call { callee, .. } => data.callees[callee as usize].call([a, b, c]),
    }
}
