//! The scalar operations, and what each one means. Every back end defers to `apply`.

use super::scalar::Scalar;

/// The index of an operation in its graph or program.
pub(crate) type Node = u32;

/// At run time a truth is a mask: all bits set, or none.
#[inline(always)]
pub(super) fn mask(truth: bool) -> f64 {
    f64::from_bits(if truth { u64::MAX } else { 0 })
}

#[inline(always)]
pub(super) fn select(mask: f64, yes: f64, no: f64) -> f64 {
    f64::from_bits(mask.to_bits() & yes.to_bits() | !mask.to_bits() & no.to_bits())
}

/// Any index, NaN too, reads inside the table.
#[inline(always)]
pub(super) fn load(table: &[f64], index: f64) -> f64 {
    table[(index as usize).min(table.len() - 1)]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u32)]
pub(crate) enum Unary {
    Neg,
    Abs,
    Sqrt,
    Cbrt,
    Floor,
    Ceil,
    Trunc,
    Round,
    Exp,
    Ln,
    Log2,
    Log10,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Not,
    /// The operand, without its derivatives.
    Freeze,
}

impl Unary {
    #[inline(always)]
    pub(super) fn apply(self, x: f64) -> f64 {
        match self {
            Self::Neg => -x,
            Self::Abs => x.abs(),
            Self::Sqrt => x.sqrt(),
            Self::Cbrt => x.cbrt(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::Trunc => x.trunc(),
            Self::Round => x.round(),
            Self::Exp => x.exp(),
            Self::Ln => x.ln(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Asinh => x.asinh(),
            Self::Acosh => x.acosh(),
            Self::Atanh => x.atanh(),
            Self::Freeze => x,
            Self::Not => f64::from_bits(!x.to_bits()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Pow,
    Atan2,
    Hypot,
    /// A number in [-1, 1) that depends on both operands and shows no pattern.
    Hash,
    /// The first operand. The second only makes the node unique.
    First,
    Less,
    LessOrEqual,
    Equal,
    And,
    Or,
}

impl Binary {
    #[inline(always)]
    pub(super) fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Rem => a % b,
            Self::Pow => power(a, b),
            Self::Atan2 => a.atan2(b),
            Self::Hypot => a.hypot(b),
            Self::Hash => hash(a, b),
            Self::First => a,
            Self::Less => mask(a < b),
            Self::LessOrEqual => mask(a <= b),
            Self::Equal => mask(a == b),
            Self::And => f64::from_bits(a.to_bits() & b.to_bits()),
            Self::Or => f64::from_bits(a.to_bits() | b.to_bits()),
        }
    }
}

/// The same bits whether or not the exponent was known when the formula was compiled.
fn power(base: f64, exponent: f64) -> f64 {
    let by_products = Scalar::from(base).power_by_products(exponent);
    by_products.and_then(Scalar::constant).unwrap_or_else(|| base.powf(exponent))
}

/// Scrambles the bits, with the multipliers of SplitMix64.
#[inline]
pub(crate) fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Adding zero makes -0 and 0 one lattice point.
pub(crate) fn hash(a: f64, b: f64) -> f64 {
    let bits = mix(mix((a + 0.0).to_bits()) ^ (b + 0.0).to_bits());
    (bits >> 11) as f64 / (1u64 << 52) as f64 - 1.0
}

/// A computation on earlier nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Unary(Unary, Node),
    Binary(Binary, Node, Node),
    Select(Node, Node, Node),
    /// Reads one of the inputs `start..start + len`.
    Load {
        start: u32,
        len: u32,
        index: Node,
    },
    /// One of the graph's external functions.
    Call {
        callee: u32,
        args: [Node; 3],
    },
}

impl Op {
    pub fn operands(self) -> impl Iterator<Item = Node> {
        let operands = match self {
            Self::Unary(_, a) | Self::Load { index: a, .. } => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) | Self::Call { args: [a, b, c], .. } => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }

    pub fn renumbered(self, new: impl Fn(Node) -> Node) -> Self {
        match self {
            Self::Unary(op, a) => Self::Unary(op, new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::Select(a, b, c) => Self::Select(new(a), new(b), new(c)),
            Self::Load { start, len, index } => Self::Load { start, len, index: new(index) },
            Self::Call { callee, args } => Self::Call { callee, args: args.map(new) },
        }
    }
}
