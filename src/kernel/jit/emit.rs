//! Writes a program as a Cranelift function: uniform steps once, then a loop over the rows.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, F64X2, I32, I64};
use cranelift_codegen::ir::{AbiParam, BlockArg, InstBuilder, MemFlagsData, Signature, Type, Value};
use cranelift_frontend::FunctionBuilder;

use super::pipeline::Pipeline;
use crate::kernel::external::Callee;
use crate::kernel::op::{Binary, Op, Unary};
use crate::kernel::program::{Program, Sink, Step};

pub(super) extern "C" fn apply_unary(op: Unary, x: f64) -> f64 {
    op.apply(x)
}

pub(super) extern "C" fn apply_binary(op: Binary, a: f64, b: f64) -> f64 {
    op.apply(a, b)
}

extern "C" fn apply_external(callee: &Callee, a: f64, b: f64, c: f64) -> f64 {
    callee.call([a, b, c])
}

/// A loop over pairs of rows, or one row alone.
pub(super) fn program(builder: &mut FunctionBuilder, params: &[Value], program: &Program, lanes: u8) {
    let number = if lanes == 2 { F64X2 } else { F64 };
    Emitter { builder, number, lanes, uniforms: params[0], callees: params[7], values: Vec::new() }
        .body(program, params);
}

struct Emitter<'a, 'b> {
    builder: &'a mut FunctionBuilder<'b>,
    number: Type,
    lanes: u8,
    uniforms: Value,
    callees: Value,
    /// The value of each step so far. A truth is a vector mask with two lanes, and a flag with one.
    values: Vec<Value>,
}

pub(super) fn memory() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl Emitter<'_, '_> {
    fn body(&mut self, program: &Program, params: &[Value]) {
        let &[_, constants, columns, outputs, sums, first_row, end_row, _] = params else {
            unreachable!("eight parameters")
        };
        let (uniform_steps, varying_steps) = program.steps.split_at(program.first_varying);
        for step in uniform_steps {
            let value = match *step {
                Step::Uniform(input) => match &program.arguments {
                    Some(range) if range.contains(&(input as usize)) => {
                        self.broadcast(columns, input - range.start as u32)
                    }
                    _ => self.broadcast(self.uniforms, input),
                },
                Step::Constant(index) => self.broadcast(constants, index),
                Step::Op(op) => self.op(op),
                Step::Column(_) => unreachable!("columns vary"),
            };
            self.values.push(value);
        }
        if program.arguments.is_some() {
            return self.write_results(&program.sum_sinks, sums, outputs);
        }
        let column_count = varying_steps.iter().filter(|step| matches!(step, Step::Column(_))).count();
        let columns = self.pointers(columns, column_count);
        let outputs = self.pointers(outputs, program.column_sinks.len());
        let eight = self.builder.ins().iconst(I64, 8);
        let [start, end] = [first_row, end_row].map(|row| self.builder.ins().imul(row, eight));
        if self.lanes == 1 {
            self.compute(program, &columns, start, |_| true);
            self.add_to_outputs(program, &outputs, start);
            for (index, &sink) in program.sum_sinks.iter().enumerate() {
                let before = self.builder.ins().load(F64, memory(), sums, 8 * index as i32);
                let after = self.accumulate(before, sink);
                self.builder.ins().store(memory(), after, sums, 8 * index as i32);
            }
            return;
        }
        let zero = self.builder.ins().f64const(0.0);
        let zero = self.splat(zero);

        // The loop carries the byte offset of the row, the sums, and what is worked out a turn ahead.
        let Pipeline { is_early, carried: ahead } = Pipeline::of(program);
        let early = |this: &mut Self, offset: Value| -> Vec<Value> {
            this.compute(program, &columns, offset, |node| is_early[node]);
            ahead.iter().map(|&node| this.values[node]).collect()
        };
        let (turn, done) = (self.builder.create_block(), self.builder.create_block());
        let initial = [vec![start], vec![zero; program.sum_sinks.len()], early(self, start)].concat();
        for &value in &initial {
            self.builder.append_block_param(turn, self.builder.func.dfg.value_type(value));
        }
        let stride = self.builder.ins().iconst(I64, 8 * i64::from(self.lanes));
        let last = self.builder.ins().isub(end, stride);
        self.builder.ins().jump(turn, &arguments(&initial));
        self.builder.switch_to_block(turn);
        let given = self.builder.block_params(turn).to_vec();
        let (offset, (totals, known)) = (given[0], given[1..].split_at(program.sum_sinks.len()));
        let next = self.builder.ins().iadd(offset, stride);
        let within = self.builder.ins().umin(next, last);
        let for_next = early(self, within);
        ahead.iter().zip(known).for_each(|(&node, &value)| self.values[node] = value);
        self.compute(program, &columns, offset, |node| {
            !is_early[node] || matches!(program.steps[node], Step::Column(_))
        });
        self.add_to_outputs(program, &outputs, offset);
        let totals = totals.iter().zip(&program.sum_sinks);
        let totals: Vec<Value> = totals.map(|(&total, &sink)| self.accumulate(total, sink)).collect();
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, next, end);
        let carried = arguments(&[&[next], &totals[..], &for_next].concat());
        self.builder.ins().brif(more, turn, &carried, done, &[]);

        self.builder.switch_to_block(done);
        for (index, &total) in totals.iter().enumerate() {
            let mut sum = self.builder.ins().load(F64, memory(), sums, 8 * index as i32);
            for lane in 0..self.lanes {
                let part = self.lane(total, lane);
                sum = self.builder.ins().fadd(sum, part);
            }
            self.builder.ins().store(memory(), sum, sums, 8 * index as i32);
        }
    }

    /// In pairs, since a caller that reads two at once would wait for two single stores.
    fn write_results(&mut self, sinks: &[Sink], out: Value, last: Value) {
        let zero = self.builder.ins().f64const(0.0);
        let results: Vec<Value> = sinks.iter().map(|&sink| self.accumulate(zero, sink)).collect();
        let Some((&fault, results)) = results.split_last() else { return };
        for (index, pair) in results.chunks(2).enumerate() {
            let value = pair.get(1).map_or(pair[0], |&second| join(self.builder, pair[0], second));
            self.builder.ins().store(memory(), value, out, 16 * index as i32);
        }
        self.builder.ins().store(memory(), fault, last, 0);
    }

    /// Some of the varying steps, at a byte offset into the columns.
    fn compute(
        &mut self,
        program: &Program,
        columns: &[Value],
        offset: Value,
        is_wanted: impl Fn(usize) -> bool,
    ) {
        self.values.resize(program.steps.len(), offset);
        for node in (program.first_varying..program.steps.len()).filter(|&node| is_wanted(node)) {
            self.values[node] = match program.steps[node] {
                Step::Column(column) => {
                    let address = self.builder.ins().iadd(columns[column as usize], offset);
                    self.builder.ins().load(self.number, memory(), address, 0)
                }
                Step::Op(op) => self.op(op),
                Step::Uniform(_) | Step::Constant(_) => unreachable!("uniforms come first"),
            };
        }
    }

    fn add_to_outputs(&mut self, program: &Program, outputs: &[Value], offset: Value) {
        for (&sink, &output) in program.column_sinks.iter().zip(outputs) {
            let address = self.builder.ins().iadd(output, offset);
            let before = self.builder.ins().load(self.number, memory(), address, 0);
            let after = self.accumulate(before, sink);
            self.builder.ins().store(memory(), after, address, 0);
        }
    }

    fn pointers(&mut self, table: Value, count: usize) -> Vec<Value> {
        (0..count).map(|index| self.builder.ins().load(I64, memory(), table, 8 * index as i32)).collect()
    }

    fn broadcast(&mut self, array: Value, index: u32) -> Value {
        let value = self.builder.ins().load(F64, memory(), array, 8 * index as i32);
        self.splat(value)
    }

    fn splat(&mut self, value: Value) -> Value {
        if self.lanes == 1 { value } else { self.builder.ins().splat(self.number, value) }
    }

    fn lane(&mut self, value: Value, lane: u8) -> Value {
        if self.lanes == 1 { value } else { self.builder.ins().extractlane(value, lane) }
    }

    fn accumulate(&mut self, total: Value, sink: Sink) -> Value {
        let value = self.values[sink.node as usize];
        let ins = self.builder.ins();
        if sink.subtract { ins.fsub(total, value) } else { ins.fadd(total, value) }
    }

    fn op(&mut self, op: Op) -> Value {
        let operands: Vec<Value> = op.operands().map(|node| self.values[node as usize]).collect();
        match op {
            Op::Unary(op, _) => self.unary(op, operands[0]),
            Op::Binary(op, ..) => self.binary(op, operands[0], operands[1]),
            Op::Select(..) if self.lanes == 1 => {
                self.builder.ins().select(operands[0], operands[1], operands[2])
            }
            Op::Select(..) => {
                let mask = self.builder.ins().bitcast(self.number, MemFlagsData::new(), operands[0]);
                self.builder.ins().bitselect(mask, operands[1], operands[2])
            }
            Op::Call { callee, .. } => {
                let offset = self.builder.ins().iconst(I64, i64::from(callee) * size_of::<Callee>() as i64);
                let callee = self.builder.ins().iadd(self.callees, offset);
                self.by_lane(&operands, |emitter, args| {
                    call(emitter.builder, apply_external as *const (), callee, args)
                })
            }
            Op::Load { start, len, .. } => {
                self.by_lane(&operands, |emitter, index| emitter.load(start, len, index[0]))
            }
        }
    }

    fn unary(&mut self, op: Unary, x: Value) -> Value {
        match op {
            Unary::Freeze => x,
            Unary::Neg => self.builder.ins().fneg(x),
            Unary::Abs => self.builder.ins().fabs(x),
            Unary::Sqrt => self.builder.ins().sqrt(x),
            Unary::Floor => self.builder.ins().floor(x),
            Unary::Ceil => self.builder.ins().ceil(x),
            Unary::Trunc => self.builder.ins().trunc(x),
            Unary::Not if self.lanes == 2 => self.builder.ins().bnot(x),
            Unary::Not => {
                let one = self.builder.ins().iconst(cranelift_codegen::ir::types::I8, 1);
                self.builder.ins().bxor(x, one)
            }
            _ => self.by_lane(&[x], |emitter, x| emitter.call_op(apply_unary as *const (), op as u32, x)),
        }
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        match op {
            Binary::First => a,
            Binary::Add => self.builder.ins().fadd(a, b),
            Binary::Sub => self.builder.ins().fsub(a, b),
            Binary::Mul => self.builder.ins().fmul(a, b),
            Binary::Div => self.builder.ins().fdiv(a, b),
            Binary::Less => self.builder.ins().fcmp(FloatCC::LessThan, a, b),
            Binary::LessOrEqual => self.builder.ins().fcmp(FloatCC::LessThanOrEqual, a, b),
            Binary::Equal => self.builder.ins().fcmp(FloatCC::Equal, a, b),
            Binary::And => self.builder.ins().band(a, b),
            Binary::Or => self.builder.ins().bor(a, b),
            _ => self.by_lane(&[a, b], |emitter, both| {
                emitter.call_op(apply_binary as *const (), op as u32, both)
            }),
        }
    }

    /// For what has no vector instruction.
    fn by_lane(&mut self, operands: &[Value], scalar: impl Fn(&mut Self, &[Value]) -> Value) -> Value {
        let in_lane = |emitter: &mut Self, lane| {
            let parts: Vec<Value> = operands.iter().map(|&operand| emitter.lane(operand, lane)).collect();
            scalar(emitter, &parts)
        };
        let first = in_lane(self, 0);
        (1..self.lanes).fold(self.splat(first), |vector, lane| {
            let part = in_lane(self, lane);
            self.builder.ins().insertlane(vector, part, lane)
        })
    }

    fn call_op(&mut self, function: *const (), op: u32, operands: &[Value]) -> Value {
        let op = self.builder.ins().iconst(I32, i64::from(op));
        call(self.builder, function, op, operands)
    }

    fn load(&mut self, start: u32, len: u32, index: Value) -> Value {
        let index = self.builder.ins().fcvt_to_uint_sat(I64, index);
        let last = self.builder.ins().iconst(I64, i64::from(len) - 1);
        let index = self.builder.ins().umin(index, last);
        let eight = self.builder.ins().iconst(I64, 8);
        let offset = self.builder.ins().imul(index, eight);
        let address = self.builder.ins().iadd(self.uniforms, offset);
        self.builder.ins().load(F64, memory(), address, 8 * start as i32)
    }
}

fn arguments(values: &[Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}

pub(super) fn call(
    builder: &mut FunctionBuilder,
    function: *const (),
    first: Value,
    operands: &[Value],
) -> Value {
    let mut signature = Signature::new(builder.func.signature.call_conv);
    signature.params.push(AbiParam::new(builder.func.dfg.value_type(first)));
    signature.params.extend(operands.iter().map(|_| AbiParam::new(F64)));
    signature.returns.push(AbiParam::new(F64));
    let signature = builder.import_signature(signature);
    let address = builder.ins().iconst(I64, function as i64);
    let call = builder.ins().call_indirect(signature, address, &[&[first], operands].concat());
    builder.inst_results(call)[0]
}

pub(super) fn join(builder: &mut FunctionBuilder, first: Value, second: Value) -> Value {
    let vector = builder.ins().splat(F64X2, first);
    builder.ins().insertlane(vector, second, 1)
}
