//! The portable back end for many rows: each step runs over a block of them, in SIMD loops.

use super::op::{self, Binary, Node, Op, Unary};
use super::program::{Data, Program, Step};
use super::run::Rows;

/// Small enough that the blocks of a typical formula stay in the first-level cache.
const BLOCK: usize = 256;

#[derive(Clone, Copy)]
enum Place {
    Nowhere,
    Column(usize),
    Block(usize),
}

pub(super) struct ColumnMachine {
    places: Vec<Place>,
    blocks: Vec<Vec<f64>>,
    arch: pulp::Arch,
}

impl ColumnMachine {
    /// Gives each step a block, and reuses the block after the step's last use.
    pub fn new(program: &Program) -> Self {
        const KEPT: usize = usize::MAX;
        let mut last_use = vec![None; program.steps.len()];
        for (user, step) in program.steps.iter().enumerate().skip(program.first_varying) {
            if let Step::Op(op) = step {
                op.operands().for_each(|operand| last_use[operand as usize] = Some(user));
            }
        }
        for sink in program.column_sinks.iter().chain(&program.sum_sinks) {
            last_use[sink.node as usize] = Some(KEPT);
        }

        let (mut places, mut free, mut count) = (Vec::new(), Vec::new(), 0);
        for (node, step) in program.steps.iter().enumerate() {
            places.push(match *step {
                _ if last_use[node].is_none() => Place::Nowhere,
                Step::Column(column) => Place::Column(column as usize),
                _ => Place::Block(free.pop().unwrap_or_else(|| {
                    count += 1;
                    count - 1
                })),
            });
            let Step::Op(op) = step else { continue };
            for operand in op.operands().map(|operand| operand as usize) {
                let is_spent = operand >= program.first_varying && last_use[operand] == Some(node);
                if let (true, Place::Block(block)) = (is_spent, places[operand]) {
                    last_use[operand] = None;
                    free.push(block);
                }
            }
        }
        Self { places, blocks: vec![vec![0.0; BLOCK]; count], arch: crate::platform::simd::processor() }
    }

    /// `registers` holds the values of the uniform steps.
    pub fn run(&mut self, program: &Program, data: &Data, registers: &[f64], rows: Rows) {
        for (place, &value) in self.places.iter().zip(&registers[..program.first_varying]) {
            if let Place::Block(block) = *place {
                self.blocks[block][..rows.len.min(BLOCK)].fill(value);
            }
        }
        let arch = self.arch;
        arch.dispatch(Run { machine: self, program, data, rows });
    }

    #[inline(always)]
    fn read<'a>(&'a self, node: Node, columns: &[&'a [f64]], start: usize, len: usize) -> &'a [f64] {
        match self.places[node as usize] {
            Place::Column(column) => &columns[column][start..start + len],
            Place::Block(block) => &self.blocks[block][..len],
            Place::Nowhere => unreachable!("every operand has a place"),
        }
    }
}

struct Run<'r, 'a, 'b> {
    machine: &'r mut ColumnMachine,
    program: &'r Program,
    data: &'r Data,
    rows: Rows<'a, 'b>,
}

impl pulp::WithSimd for Run<'_, '_, '_> {
    type Output = ();

    // Everything below is inlined, so that it is compiled for the instruction set that was chosen.
    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        let Self { machine, program, data, rows } = self;
        for start in (0..rows.len).step_by(BLOCK) {
            let len = BLOCK.min(rows.len - start);
            for node in program.first_varying..program.steps.len() {
                if let (Step::Op(op), Place::Block(block)) = (program.steps[node], machine.places[node]) {
                    let mut out = std::mem::take(&mut machine.blocks[block]);
                    let read = |node| machine.read(node, rows.columns, start, len);
                    apply(op, data, &mut out[..len], read, rows.uniforms);
                    machine.blocks[block] = out;
                }
            }
            for (sink, output) in program.column_sinks.iter().zip(rows.outputs.iter_mut()) {
                let values = machine.read(sink.node, rows.columns, start, len);
                output[start..].iter_mut().zip(values).for_each(|(total, &value)| sink.add(total, value));
            }
            for (sink, total) in program.sum_sinks.iter().zip(rows.sums.iter_mut()) {
                sink.add(total, sum(machine.read(sink.node, rows.columns, start, len)));
            }
        }
    }
}

#[inline(always)]
fn apply<'a>(op: Op, data: &Data, out: &mut [f64], read: impl Fn(Node) -> &'a [f64], uniforms: &[f64]) {
    // The cheap operations each get a loop of their own, which vectorises.
    macro_rules! loops {
        ($op:ident, $kind:ident: $($cheap:ident)*, $rows:expr, |$row:pat_param| $value:expr) => {
            match $op {
                $($kind::$cheap => {
                    let $op = $kind::$cheap;
                    for (out, $row) in out.iter_mut().zip($rows) { *out = $value }
                })*
                _ => for (out, $row) in out.iter_mut().zip($rows) { *out = $value }
            }
        };
    }
    match op {
        Op::Unary(op, a) => loops!(op, Unary: Neg Abs Sqrt Floor Not, read(a), |&a| op.apply(a)),
        Op::Binary(op, a, b) => loops!(
            op,
            Binary: Add Sub Mul Div Less LessOrEqual Equal And Or,
            read(a).iter().zip(read(b)),
            |(&a, &b)| op.apply(a, b)
        ),
        Op::Select(condition, yes, no) => {
            let rows = out.iter_mut().zip(read(condition)).zip(read(yes)).zip(read(no));
            for (((out, &condition), &yes), &no) in rows {
                *out = op::select(condition, yes, no);
            }
        }
        Op::Call { callee, args } => {
            let (callee, args) = (&data.callees[callee as usize], args.map(read));
            out.iter_mut().enumerate().for_each(|(row, out)| *out = callee.call(args.map(|arg| arg[row])));
        }
        Op::Load { start, len, index } => {
            let table = &uniforms[start as usize..][..len as usize];
            out.iter_mut().zip(read(index)).for_each(|(out, &index)| *out = op::load(table, index));
        }
    }
}

/// Eight running sums, whatever the instruction set, so that the order of additions is fixed.
#[inline(always)]
fn sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane += value);
    }
    lanes.iter().chain(rest).sum()
}
