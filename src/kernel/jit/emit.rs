//! Writes a program as a Cranelift function: uniform steps once, then a loop over the rows.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, F64X2, I32, I64};
use cranelift_codegen::ir::{
    AbiParam, BlockArg, Function, InstBuilder, MemFlagsData, Signature, Type, Value,
};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use crate::kernel::external::Callee;
use crate::kernel::op::{Binary, Op, Unary};
use crate::kernel::program::{Program, Sink, Step};

extern "C" fn apply_unary(op: Unary, x: f64) -> f64 {
    op.apply(x)
}

extern "C" fn apply_binary(op: Binary, a: f64, b: f64) -> f64 {
    op.apply(a, b)
}

extern "C" fn apply_external(callee: &Callee, a: f64, b: f64, c: f64) -> f64 {
    callee.call([a, b, c])
}

/// Fills `function` with code that has the signature `Entry`: a loop over pairs of rows, or one row alone.
pub(super) fn function(function: &mut Function, target: TargetFrontendConfig, program: &Program, lanes: u8) {
    function.signature.params.extend([AbiParam::new(I64); 8]);
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let params = builder.block_params(entry).to_vec();
    let number = if lanes == 2 { F64X2 } else { F64 };
    let mut emitter =
        Emitter { builder, number, lanes, uniforms: params[0], callees: params[7], values: Vec::new() };
    emitter.body(program, &params);
    emitter.builder.seal_all_blocks();
    emitter.builder.finalize(target);
}

struct Emitter<'a> {
    builder: FunctionBuilder<'a>,
    number: Type,
    lanes: u8,
    uniforms: Value,
    callees: Value,
    /// The value of each step so far. A truth is a vector mask with two lanes, and a flag with one.
    values: Vec<Value>,
}

fn memory() -> MemFlagsData {
    MemFlagsData::new().with_notrap()
}

impl Emitter<'_> {
    fn body(&mut self, program: &Program, params: &[Value]) {
        let &[_, constants, columns, outputs, sums, first_row, end_row, _] = params else {
            unreachable!("eight parameters")
        };
        let (uniform_steps, varying_steps) = program.steps.split_at(program.first_varying);
        for step in uniform_steps {
            let value = match *step {
                Step::Uniform(input) => self.broadcast(self.uniforms, input),
                Step::Constant(index) => self.broadcast(constants, index),
                Step::Op(op) => self.op(op),
                Step::Column(_) => unreachable!("columns vary"),
            };
            self.values.push(value);
        }
        let column_count = varying_steps.iter().filter(|step| matches!(step, Step::Column(_))).count();
        let columns = self.pointers(columns, column_count);
        let outputs = self.pointers(outputs, program.column_sinks.len());
        let eight = self.builder.ins().iconst(I64, 8);
        let [start, end] = [first_row, end_row].map(|row| self.builder.ins().imul(row, eight));
        if self.lanes == 1 {
            self.row(program, &columns, &outputs, start);
            for (index, &sink) in program.sum_sinks.iter().enumerate() {
                let before = self.builder.ins().load(F64, memory(), sums, 8 * index as i32);
                let after = self.accumulate(before, sink);
                self.builder.ins().store(memory(), after, sums, 8 * index as i32);
            }
            self.builder.ins().return_(&[]);
            return;
        }
        let zero = self.builder.ins().f64const(0.0);
        let zero = self.splat(zero);

        // The loop carries the byte offset of the row, and the sums.
        let (turn, done) = (self.builder.create_block(), self.builder.create_block());
        let offset = self.builder.append_block_param(turn, I64);
        let mut totals: Vec<Value> =
            program.sum_sinks.iter().map(|_| self.builder.append_block_param(turn, self.number)).collect();
        self.builder.ins().jump(turn, &carried(start, &vec![zero; totals.len()]));
        self.builder.switch_to_block(turn);
        self.row(program, &columns, &outputs, offset);
        for (total, &sink) in totals.iter_mut().zip(&program.sum_sinks) {
            *total = self.accumulate(*total, sink);
        }
        let stride = self.builder.ins().iconst(I64, 8 * i64::from(self.lanes));
        let next = self.builder.ins().iadd(offset, stride);
        let more = self.builder.ins().icmp(IntCC::UnsignedLessThan, next, end);
        self.builder.ins().brif(more, turn, &carried(next, &totals), done, &[]);

        self.builder.switch_to_block(done);
        for (index, &total) in totals.iter().enumerate() {
            let mut sum = self.builder.ins().load(F64, memory(), sums, 8 * index as i32);
            for lane in 0..self.lanes {
                let part = self.lane(total, lane);
                sum = self.builder.ins().fadd(sum, part);
            }
            self.builder.ins().store(memory(), sum, sums, 8 * index as i32);
        }
        self.builder.ins().return_(&[]);
    }

    /// The varying steps and the column outputs, at a byte offset into the columns.
    fn row(&mut self, program: &Program, columns: &[Value], outputs: &[Value], offset: Value) {
        for step in &program.steps[program.first_varying..] {
            let value = match *step {
                Step::Column(column) => {
                    let address = self.builder.ins().iadd(columns[column as usize], offset);
                    self.builder.ins().load(self.number, memory(), address, 0)
                }
                Step::Op(op) => self.op(op),
                Step::Uniform(_) | Step::Constant(_) => unreachable!("uniforms come first"),
            };
            self.values.push(value);
        }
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
        if sink.subtract {
            self.builder.ins().fsub(total, value)
        } else {
            self.builder.ins().fadd(total, value)
        }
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
                    emitter.call(apply_external as *const (), callee, args)
                })
            }
            Op::Load { start, len, .. } => {
                self.by_lane(&operands, |emitter, index| emitter.load(start, len, index[0]))
            }
        }
    }

    fn unary(&mut self, op: Unary, x: Value) -> Value {
        match op {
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
        self.call(function, op, operands)
    }

    fn call(&mut self, function: *const (), first: Value, operands: &[Value]) -> Value {
        let mut signature = Signature::new(self.builder.func.signature.call_conv);
        signature.params.push(AbiParam::new(self.builder.func.dfg.value_type(first)));
        signature.params.extend(operands.iter().map(|_| AbiParam::new(F64)));
        signature.returns.push(AbiParam::new(F64));
        let signature = self.builder.import_signature(signature);
        let address = self.builder.ins().iconst(I64, function as i64);
        let call = self.builder.ins().call_indirect(signature, address, &[&[first], operands].concat());
        self.builder.inst_results(call)[0]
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

fn carried(offset: Value, sums: &[Value]) -> Vec<BlockArg> {
    std::iter::once(&offset).chain(sums).map(|&value| value.into()).collect()
}
