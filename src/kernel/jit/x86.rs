//! Encodes the few instructions of AVX2 and AVX-512 that a formula needs. Cranelift has no vectors wider than 128 bits.

/// A general register. All are among the first eight.
#[derive(Clone, Copy)]
pub(super) enum Base {
    Rax = 0,
    Rbp = 5,
    Rsi = 6,
}

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(u8),
    /// With an offset in bytes.
    Memory(Base, usize),
}

/// The opcode's map (1 for 0F, 2 for 0F 38, 3 for 0F 3A), its prefix (1 for 66, 2 for F3), and its last byte.
#[derive(Clone, Copy)]
pub(super) struct Opcode(u8, u8, u8);

pub(super) const LOAD: Opcode = Opcode(1, 1, 0x10);
pub(super) const STORE: Opcode = Opcode(1, 1, 0x11);
pub(super) const BROADCAST: Opcode = Opcode(2, 1, 0x19);
pub(super) const SQRT: Opcode = Opcode(1, 1, 0x51);
pub(super) const AND: Opcode = Opcode(1, 1, 0x54);
pub(super) const OR: Opcode = Opcode(1, 1, 0x56);
pub(super) const XOR: Opcode = Opcode(1, 1, 0x57);
pub(super) const ADD: Opcode = Opcode(1, 1, 0x58);
pub(super) const MUL: Opcode = Opcode(1, 1, 0x59);
pub(super) const SUB: Opcode = Opcode(1, 1, 0x5c);
pub(super) const DIV: Opcode = Opcode(1, 1, 0x5e);
const COMPARE: Opcode = Opcode(1, 1, 0xc2);
const ROUND: Opcode = Opcode(3, 1, 0x09);
const BLEND_BY_VECTOR: Opcode = Opcode(3, 1, 0x4b);
const BLEND_BY_MASK: Opcode = Opcode(2, 1, 0x65);
const MASK_TO_VECTOR: Opcode = Opcode(2, 2, 0x38);
const VECTOR_TO_MASK: Opcode = Opcode(2, 2, 0x39);

/// Writes a loop in the System V convention, as a function of (pointers, frame, end, uniforms, context).
///
/// rbx holds the pointers, rbp the frame, r12 the context, r13 the byte offset of the row, r14 its end, and
/// r15 and rsi the uniforms.
pub(super) struct Assembler {
    bytes: Vec<u8>,
    /// 4 or 8.
    lanes: usize,
    top_of_loop: usize,
}

impl Assembler {
    pub fn begin_loop(lanes: usize) -> Self {
        let saves = [0x53, 0x55, 0x41, 0x54, 0x41, 0x55, 0x41, 0x56, 0x41, 0x57, 0x50];
        // mov rbx, rdi; mov rbp, rsi; mov r14, rdx; mov r15, rcx; mov r12, r8; mov rsi, r15; xor r13d, r13d
        let moves = [[0x48, 0x89, 0xfb], [0x48, 0x89, 0xf5], [0x49, 0x89, 0xd6], [0x49, 0x89, 0xcf]];
        let more = [[0x4d, 0x89, 0xc4], [0x4c, 0x89, 0xfe], [0x45, 0x31, 0xed]];
        let bytes = [&saves[..], moves.as_flattened(), more.as_flattened()].concat();
        Self { top_of_loop: bytes.len(), bytes, lanes }
    }

    pub fn end_loop(mut self) -> Vec<u8> {
        // add r13, stride; cmp r13, r14; jb top
        self.bytes.extend([0x49, 0x83, 0xc5, 8 * self.lanes as u8, 0x4d, 0x39, 0xf5, 0x0f, 0x82]);
        let back = self.top_of_loop as i32 - (self.bytes.len() as i32 + 4);
        self.bytes.extend(back.to_le_bytes());
        // vzeroupper, the saved registers, and ret
        self.bytes.extend([
            0xc5, 0xf8, 0x77, 0x58, 0x41, 0x5f, 0x41, 0x5e, 0x41, 0x5d, 0x41, 0x5c, 0x5d, 0x5b, 0xc3,
        ]);
        self.bytes
    }

    pub fn registers(&self) -> usize {
        4 * self.lanes
    }

    /// The present row of the column that has this place among the pointers.
    pub fn row_of(&mut self, pointer: usize) -> Operand {
        // mov rax, [rbx + 8 pointer]; add rax, r13
        self.bytes.extend([0x48, 0x8b, 0x83]);
        self.bytes.extend((8 * pointer as u32).to_le_bytes());
        self.bytes.extend([0x4c, 0x01, 0xe8]);
        Operand::Memory(Base::Rax, 0)
    }

    /// Calls `function(context, frame, number)`, which may change every vector register.
    pub fn call(&mut self, function: usize, number: u32) {
        // vzeroupper; mov rdi, r12; mov rsi, rbp; mov edx, number; mov rax, function; call rax; mov rsi, r15
        self.bytes.extend([0xc5, 0xf8, 0x77, 0x4c, 0x89, 0xe7, 0x48, 0x89, 0xee, 0xba]);
        self.bytes.extend(number.to_le_bytes());
        self.bytes.extend([0x48, 0xb8]);
        self.bytes.extend((function as u64).to_le_bytes());
        self.bytes.extend([0xff, 0xd0, 0x4c, 0x89, 0xfe]);
    }

    /// `first` is 0 where the instruction has one source.
    pub fn vector(&mut self, opcode: Opcode, target: u8, first: u8, second: Operand) {
        self.masked(opcode, [target, first], second, 0);
    }

    fn masked(
        &mut self,
        Opcode(map, prefix, last): Opcode,
        [target, first]: [u8; 2],
        second: Operand,
        mask: u8,
    ) {
        let other = match second {
            Operand::Register(register) => register,
            Operand::Memory(base, _) => base as u8,
        };
        let inverted = |register: u8, bit: u8| !register >> bit & 1;
        let extensions = inverted(target, 3) << 7 | inverted(other, 4) << 6 | inverted(other, 3) << 5;
        let sources = (!first & 15) << 3 | 4 | prefix;
        if self.lanes == 8 {
            let length = 0x40 | inverted(first, 4) << 3 | mask;
            self.bytes.extend([0x62, extensions | inverted(target, 4) << 4 | map, 0x80 | sources, length]);
        } else {
            self.bytes.extend([0xc4, extensions | map, sources]);
        }
        let registers = (target & 7) << 3 | other & 7;
        match second {
            Operand::Register(_) => self.bytes.extend([last, 0xc0 | registers]),
            Operand::Memory(_, offset) => {
                self.bytes.extend([last, 0x80 | registers]);
                self.bytes.extend((offset as u32).to_le_bytes());
            }
        }
    }

    /// All bits are set in the lanes where the `predicate` of `vcmppd` holds.
    pub fn compare(&mut self, predicate: u8, target: u8, [a, b]: [u8; 2]) {
        self.vector(COMPARE, if self.lanes == 8 { 1 } else { target }, a, Operand::Register(b));
        self.bytes.push(predicate);
        if self.lanes == 8 {
            self.vector(MASK_TO_VECTOR, target, 0, Operand::Register(1));
        }
    }

    /// The `mode` is that of `vroundpd`.
    pub fn round(&mut self, mode: u8, target: u8, x: u8) {
        self.vector(ROUND, target, 0, Operand::Register(x));
        self.bytes.push(mode);
    }

    /// `is_in_mask` if the last comparison or selection had this condition.
    pub fn select(&mut self, target: u8, [condition, yes, no]: [u8; 3], is_in_mask: bool) {
        if self.lanes == 8 {
            if !is_in_mask {
                self.vector(VECTOR_TO_MASK, 1, 0, Operand::Register(condition));
            }
            self.masked(BLEND_BY_MASK, [target, no], Operand::Register(yes), 1);
        } else {
            self.vector(BLEND_BY_VECTOR, target, no, Operand::Register(yes));
            self.bytes.push(condition << 4);
        }
    }
}
