//! Runs a program four or eight rows at a time, on a processor with AVX2 or AVX-512.
//!
//! The loop has no branches, so each value's next use is known, and the one that is needed last gives up its register.

use super::Code;
use super::x86::{self, Assembler, Base, Opcode, Operand};
use crate::kernel::op::{Binary, Node, Op, Unary};
use crate::kernel::program::{Data, Program, Sink, Step};
use crate::kernel::run::Rows;
use crate::kernel::tape;
use crate::platform::simd::{before_alignment, processor};

/// The frame starts with a vector for each operand of a call. The sums follow, and then what has no register.
const ARGUMENTS: usize = 3;

/// These follow the program's steps, as uniform values: the sign, all but the sign, and all.
const BITS: [u64; 3] = [1 << 63, u64::MAX >> 1, u64::MAX];

/// How many rows this processor takes at once, if more than two.
pub(super) fn lanes() -> Option<usize> {
    match processor() {
        pulp::Arch::V4(_) => Some(8),
        pulp::Arch::V3(_) => Some(4),
        _ => None,
    }
}

pub(super) struct Wide {
    code: Code,
    lanes: usize,
    /// In vectors.
    frame_len: usize,
}

/// For the operations that have no instruction.
struct Context<'a> {
    program: &'a Program,
    data: &'a Data,
    uniforms: &'a [f64],
    lanes: usize,
}

type Entry = unsafe extern "sysv64" fn(*const usize, *mut f64, usize, *const f64, *const Context);

/// Works out a step lane by lane, from the operands at the start of the frame, and leaves it in place of the first.
extern "sysv64" fn apply_by_lane(context: &Context, frame: &mut [f64; 8 * ARGUMENTS], node: Node) {
    let Context { program, data, uniforms, lanes } = *context;
    let Step::Op(op) = program.steps[node as usize] else { return };
    for lane in 0..lanes {
        let operands = [frame[lane], frame[lanes + lane], frame[2 * lanes + lane]];
        frame[lane] = tape::apply_to(op, data, operands, uniforms);
    }
}

impl Wide {
    pub fn new(program: &Program, lanes: usize) -> Option<Self> {
        let mut writer = Writer::new(program, lanes);
        writer.write_steps();
        let frame_len = writer.frame_len.max(2 * ARGUMENTS);
        Some(Self { code: Code::of_bytes(&writer.assembler.end_loop())?, lanes, frame_len })
    }

    /// Runs the first `len` rows, which are a whole number of lanes and not none.
    ///
    /// # Safety
    /// `addresses` has that of each of the program's columns and outputs, each of `len` numbers or more.
    pub unsafe fn run(
        &self,
        (program, data): (&Program, &Data),
        (rows, len): (&mut Rows, usize),
        addresses: &[usize],
        [values, frame]: &mut [Vec<f64>; 2],
    ) {
        tape::run_uniform(program, data, rows.uniforms, values);
        values.extend(BITS.map(f64::from_bits));
        frame.resize(self.frame_len * self.lanes + 8, 0.0);
        let first = before_alignment(frame);
        let (frame, sums) =
            (&mut frame[first..], ARGUMENTS * self.lanes..(ARGUMENTS + program.sum_sinks.len()) * self.lanes);
        frame[sums.clone()].fill(0.0);
        let context = Context { program, data, uniforms: rows.uniforms, lanes: self.lanes };
        // SAFETY: `Assembler` wrote a function of this type for this program. It touches the caller's rows, and
        // the frame and the values, which have just been given their lengths.
        unsafe {
            let entry = std::mem::transmute::<super::Entry, Entry>(self.code.entry);
            entry(addresses.as_ptr(), frame.as_mut_ptr(), 8 * len, values.as_ptr(), &raw const context);
        }
        for (sum, parts) in rows.sums.iter_mut().zip(frame[sums].chunks(self.lanes)) {
            parts.iter().for_each(|part| *sum += part);
        }
    }
}

#[derive(Clone, Copy)]
enum Instruction {
    /// With two operands.
    Plain(Opcode),
    /// With one, and one of the `BITS`.
    OnBits(Opcode, usize),
    Compare(u8),
    Round(u8),
    Sqrt,
    Copy,
    Select,
    Call,
}

impl Instruction {
    fn of(op: Op) -> Self {
        use {Binary::*, Unary::*};
        match op {
            Op::Unary(Neg, _) => Self::OnBits(x86::XOR, 0),
            Op::Unary(Abs, _) => Self::OnBits(x86::AND, 1),
            Op::Unary(Not, _) => Self::OnBits(x86::XOR, 2),
            Op::Unary(Unary::Sqrt, _) => Self::Sqrt,
            Op::Unary(Floor, _) => Self::Round(9),
            Op::Unary(Ceil, _) => Self::Round(10),
            Op::Unary(Trunc, _) => Self::Round(11),
            Op::Unary(Freeze, _) | Op::Binary(First, ..) => Self::Copy,
            Op::Binary(Add, ..) => Self::Plain(x86::ADD),
            Op::Binary(Sub, ..) => Self::Plain(x86::SUB),
            Op::Binary(Mul, ..) => Self::Plain(x86::MUL),
            Op::Binary(Div, ..) => Self::Plain(x86::DIV),
            Op::Binary(And, ..) => Self::Plain(x86::AND),
            Op::Binary(Or, ..) => Self::Plain(x86::OR),
            Op::Binary(Equal, ..) => Self::Compare(0),
            Op::Binary(Less, ..) => Self::Compare(0x11),
            Op::Binary(LessOrEqual, ..) => Self::Compare(0x12),
            Op::Select(..) => Self::Select,
            _ => Self::Call,
        }
    }
}

/// Where a sink adds: to the output with this place among the pointers, or to the sum with this place in the frame.
#[derive(Clone, Copy)]
enum Total {
    Output(usize),
    Sum(usize),
}

#[derive(Clone, Default)]
struct Value {
    /// The steps that are yet to read it, the last first.
    uses: Vec<usize>,
    register: Option<u8>,
    slot: Option<usize>,
}

struct Writer<'a> {
    program: &'a Program,
    assembler: Assembler,
    lanes: usize,
    values: Vec<Value>,
    /// By register. The last is kept for sums.
    holders: Vec<Option<usize>>,
    /// The value that the mask register of AVX-512 holds.
    mask: Option<usize>,
    free_slots: Vec<usize>,
    frame_len: usize,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program, lanes: usize) -> Self {
        let assembler = Assembler::begin_loop(lanes);
        let mut writer = Self {
            program,
            holders: vec![None; assembler.registers() - 1],
            assembler,
            lanes,
            values: vec![Value::default(); program.steps.len() + BITS.len()],
            mask: None,
            free_slots: Vec::new(),
            frame_len: ARGUMENTS + program.sum_sinks.len(),
        };
        for step in (program.first_varying..program.steps.len()).rev() {
            writer.operands(step).into_iter().for_each(|operand| writer.values[operand].uses.push(step));
        }
        writer
    }

    fn operands(&self, step: usize) -> Vec<usize> {
        let Step::Op(op) = self.program.steps[step] else { return Vec::new() };
        let bits = match Instruction::of(op) {
            Instruction::OnBits(_, which) => Some(self.program.steps.len() + which),
            _ => None,
        };
        op.operands().map(|node| node as usize).chain(bits).collect()
    }

    fn write_steps(&mut self) {
        let Program { steps, column_sinks, sum_sinks, first_varying, .. } = self.program;
        let columns = steps.iter().filter(|step| matches!(step, Step::Column(_))).count();
        let mut sinks = vec![Vec::new(); steps.len()];
        let outputs = column_sinks.iter().zip((columns..).map(Total::Output));
        for (&sink, total) in outputs.chain(sum_sinks.iter().zip((ARGUMENTS..).map(Total::Sum))) {
            sinks[sink.node as usize].push((sink, total));
        }
        for (step, sinks) in sinks.into_iter().enumerate() {
            if let (Step::Op(op), true) = (steps[step], step >= *first_varying) {
                self.write_op(step, Instruction::of(op));
            }
            sinks.into_iter().for_each(|(sink, total)| self.write_sink(sink, total));
            self.release(step);
        }
    }

    fn write_op(&mut self, step: usize, instruction: Instruction) {
        let (operands, mut sources) = (self.operands(step), [0; 3]);
        for (source, &operand) in sources.iter_mut().zip(&operands) {
            *source = self.load(operand, &operands);
        }
        for &operand in &operands {
            self.values[operand].uses.pop();
            self.release(operand);
        }
        if let Instruction::Call = instruction {
            for (slot, &source) in sources.iter().enumerate().take(operands.len()) {
                self.assembler.vector(x86::STORE, source, 0, self.in_frame(slot));
            }
            (0..self.holders.len()).for_each(|register| self.evict(register));
            self.assembler.call(apply_by_lane as *const () as usize, step as u32);
        }
        let (target, [a, b, _], result) = (self.take_register(step, &[]), sources, self.in_frame(0));
        let out = &mut self.assembler;
        match instruction {
            Instruction::Plain(opcode) | Instruction::OnBits(opcode, _) => {
                out.vector(opcode, target, a, Operand::Register(b))
            }
            Instruction::Compare(predicate) => out.compare(predicate, target, [a, b]),
            Instruction::Round(mode) => out.round(mode, target, a),
            Instruction::Sqrt => out.vector(x86::SQRT, target, 0, Operand::Register(a)),
            Instruction::Copy => out.vector(x86::LOAD, target, 0, Operand::Register(a)),
            Instruction::Select => out.select(target, sources, self.mask == Some(operands[0])),
            Instruction::Call => out.vector(x86::LOAD, target, 0, result),
        }
        match instruction {
            Instruction::Compare(_) => self.mask = Some(step),
            Instruction::Select => self.mask = Some(operands[0]),
            Instruction::Call => self.mask = None,
            _ => {}
        }
    }

    fn write_sink(&mut self, sink: Sink, total: Total) {
        let (value, spare) = (self.load(sink.node as usize, &[]), self.holders.len() as u8);
        let place = match total {
            Total::Output(pointer) => self.assembler.row_of(pointer),
            Total::Sum(slot) => self.in_frame(slot),
        };
        let opcode = if sink.subtract { x86::SUB } else { x86::ADD };
        self.assembler.vector(x86::LOAD, spare, 0, place);
        self.assembler.vector(opcode, spare, spare, Operand::Register(value));
        self.assembler.vector(x86::STORE, spare, 0, place);
    }

    fn in_frame(&self, slot: usize) -> Operand {
        Operand::Memory(Base::Rbp, 8 * self.lanes * slot)
    }

    /// The register that has the value. Those of the `kept` values stay as they are.
    fn load(&mut self, node: usize, kept: &[usize]) -> u8 {
        if let Some(register) = self.values[node].register {
            return register;
        }
        let register = self.take_register(node, kept);
        let (opcode, source) = match (self.values[node].slot, self.program.steps.get(node)) {
            (Some(slot), _) => (x86::LOAD, self.in_frame(slot)),
            (_, Some(&Step::Column(column))) => (x86::LOAD, self.assembler.row_of(column as usize)),
            _ => (x86::BROADCAST, Operand::Memory(Base::Rsi, 8 * node)),
        };
        self.assembler.vector(opcode, register, 0, source);
        register
    }

    fn take_register(&mut self, node: usize, kept: &[usize]) -> u8 {
        let next_use = |register: &usize| match self.holders[*register] {
            Some(holder) if kept.contains(&holder) => 0,
            Some(holder) => self.values[holder].uses.last().map_or(usize::MAX - 1, |step| step + 1),
            None => usize::MAX,
        };
        let register = (0..self.holders.len()).max_by_key(next_use).unwrap_or_default();
        self.evict(register);
        (self.holders[register], self.values[node].register) = (Some(node), Some(register as u8));
        register as u8
    }

    /// Frees a register. A value that can't be read again from its source goes to the frame.
    fn evict(&mut self, register: usize) {
        let Some(node) = self.holders[register].take() else { return };
        self.values[node].register = None;
        let is_computed =
            node >= self.program.first_varying && matches!(self.program.steps.get(node), Some(Step::Op(_)));
        if is_computed && self.values[node].slot.is_none() {
            let slot = self.free_slots.pop().unwrap_or(self.frame_len);
            (self.values[node].slot, self.frame_len) = (Some(slot), self.frame_len.max(slot + 1));
            self.assembler.vector(x86::STORE, register as u8, 0, self.in_frame(slot));
        }
    }

    /// Frees what a value holds, if no step needs it any more.
    fn release(&mut self, node: usize) {
        let Value { uses, register, slot } = &mut self.values[node];
        if uses.is_empty() {
            register.take().into_iter().for_each(|register| self.holders[register as usize] = None);
            self.free_slots.extend(slot.take());
        }
    }
}
