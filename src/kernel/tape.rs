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
    match op {
        Op::Unary(op, a) => op.apply(value(a)),
        Op::Binary(op, a, b) => op.apply(value(a), value(b)),
        Op::Select(condition, yes, no) => op::select(value(condition), value(yes), value(no)),
        Op::Load { start, len, index } => op::load(&uniforms[start as usize..][..len as usize], value(index)),
        Op::Call { callee, args } => data.callees[callee as usize].call(args.map(value)),
    }
}
