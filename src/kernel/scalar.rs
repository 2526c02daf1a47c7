//! Numbers and truths that are known now, or nodes of the graph being recorded. A known number may be tracked.
//!
//! Arithmetic on known values is plain IEEE arithmetic and needs no graph. So a formula written
//! once on `Scalar`s serves the interpreter and the compiler, and gives the same bits in both.
//! For that reason every simplification here is exact.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::graph::{Entry, Graph};
use super::op::{Binary, Node, Op, Unary};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar {
    Known(f64),
    Node(Node),
    /// With its id on the tape. It never meets a node.
    Tracked(f64, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Truth {
    Known(bool),
    Node(Node),
}

fn push(op: Op) -> Node {
    Graph::recording(|graph| graph.intern(Entry::Op(op)))
}

pub(super) fn entry(node: Node) -> Entry {
    Graph::recording(|graph| graph.entries[node as usize])
}

/// The same expression: not the comparison of values, which is [`Scalar::equals`].
impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Known(a), Self::Known(b)) => a.to_bits() == b.to_bits(),
            (Self::Node(a), Self::Node(b)) => a == b,
            (Self::Tracked(a, i), Self::Tracked(b, j)) => (a.to_bits(), i) == (b.to_bits(), j),
            _ => false,
        }
    }
}

impl Scalar {
    pub const ZERO: Self = Self::Known(0.0);
    pub const ONE: Self = Self::Known(1.0);

    pub fn input(index: usize) -> Self {
        Self::Node(Graph::recording(|graph| graph.intern(Entry::Input(index as u32))))
    }

    /// The input `start + index`, where `index` is held to `0..len`.
    pub fn load(start: usize, len: usize, index: Self) -> Self {
        Self::Node(push(Op::Load { start: start as u32, len: len as u32, index: index.node() }))
    }

    /// The same number as a node of its own, to differentiate by.
    pub fn independent(self) -> Self {
        let node = self.node();
        Self::Node(push(Op::Binary(Binary::First, node, Self::Known(Graph::recorded_len() as f64).node())))
    }

    pub fn constant(self) -> Option<f64> {
        match self {
            Self::Known(x) => Some(x),
            Self::Node(_) | Self::Tracked(..) => None,
        }
    }

    pub(super) fn of(node: Node) -> Self {
        match entry(node) {
            Entry::Constant(bits) => Self::Known(f64::from_bits(bits)),
            _ => Self::Node(node),
        }
    }

    pub(super) fn node(self) -> Node {
        match self {
            Self::Known(x) | Self::Tracked(x, _) => {
                Graph::recording(|graph| graph.intern(Entry::Constant(x.to_bits())))
            }
            Self::Node(node) => node,
        }
    }

    /// `x`, if this is `-x`.
    pub(super) fn negation_of(self) -> Option<Self> {
        let Self::Node(node) = self else { return None };
        let Entry::Op(Op::Unary(Unary::Neg, operand)) = entry(node) else { return None };
        Some(Self::Node(operand))
    }

    #[inline]
    pub fn unary(self, op: Unary) -> Self {
        match self {
            Self::Known(x) => Self::Known(op.apply(x)),
            Self::Tracked(..) => self.tracked_unary(op),
            Self::Node(node) => match (op, self.negation_of()) {
                (Unary::Neg, Some(positive)) => positive,
                _ => Self::Node(push(Op::Unary(op, node))),
            },
        }
    }

    #[inline]
    pub fn binary(self, op: Binary, other: Self) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Self::Known(op.apply(a, b)),
            (Self::Node(_), _) | (_, Self::Node(_)) => self.recorded_binary(op, other),
            _ => self.tracked_binary(op, other),
        }
    }

    fn recorded_binary(self, op: Binary, other: Self) -> Self {
        self.simplified(op, other).unwrap_or_else(|| {
            let (a, b) = (self.node(), other.node());
            let commutes = matches!(op, Binary::Add | Binary::Mul);
            Self::Node(push(if commutes && a > b { Op::Binary(op, b, a) } else { Op::Binary(op, a, b) }))
        })
    }

    /// Signs move outward, so that the forces on the two bodies of a pair share their nodes.
    fn simplified(self, op: Binary, other: Self) -> Option<Self> {
        use Binary::{Add, Div, Mul, Pow, Sub};
        match (op, self, other) {
            (Mul, x, Self::Known(1.0)) | (Mul, Self::Known(1.0), x) | (Div, x, Self::Known(1.0)) => Some(x),
            (Mul, x, Self::Known(-1.0)) | (Mul, Self::Known(-1.0), x) => Some(-x),
            (Mul | Div, a, b) => match (a.negation_of(), b.negation_of()) {
                (Some(a), _) => Some(-a.binary(op, b)),
                (_, Some(b)) => Some(-a.binary(op, b)),
                _ => None,
            },
            (Add, a, b) => b.negation_of().map(|b| a - b).or_else(|| a.negation_of().map(|a| b - a)),
            (Sub, a, b) => b.negation_of().map(|b| a + b),
            (Pow, Self::Node(base), Self::Known(exponent)) => {
                // The sign would move outward, and leave the recorded base out of the product.
                if let (Some(positive), 0.0) = (self.negation_of(), exponent.fract()) {
                    let power = positive.pow(exponent);
                    return Some(if exponent % 2.0 == 0.0 { power } else { -power });
                }
                let power = self.power_by_products(exponent)?;
                let (unsigned, sign) = power.negation_of().map_or((power, 1.0), |unsigned| (unsigned, -1.0));
                if let (Self::Node(node), false) = (unsigned, exponent == 1.0 || exponent == 0.5) {
                    Graph::recording(|graph| graph.powers.insert(node, (sign, base, exponent)));
                }
                Some(power)
            }
            _ => None,
        }
    }

    /// Small whole and half powers, by squaring and one square root.
    pub(super) fn power_by_products(self, exponent: f64) -> Option<Self> {
        let halves = (2.0 * exponent.abs()) as u32;
        if f64::from(halves) != 2.0 * exponent.abs() || halves > 64 {
            return None;
        }
        let mut product = if halves.is_multiple_of(2) { Self::ONE } else { self.sqrt() };
        let (mut square, mut bits) = (self, halves / 2);
        while bits > 0 {
            if bits & 1 == 1 {
                product = product * square;
            }
            bits >>= 1;
            if bits > 0 {
                square = square * square;
            }
        }
        Some(if exponent < 0.0 { 1.0 / product } else { product })
    }

    /// A sum that leaves out a known zero, and so may differ from `+` in the sign of a zero.
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(0.0), rest) | (rest, Self::Known(0.0)) => rest,
            _ => self + other,
        }
    }

    /// 0 unless the condition holds. The sign stays outside, so that a number and its opposite share the node.
    pub fn or_zero(self, condition: Truth) -> Self {
        self.negation_of().map_or_else(|| condition.select(self, 0.0), |x| -condition.select(x, 0.0))
    }

    pub fn pow(self, exponent: impl Into<Self>) -> Self {
        self.binary(Binary::Pow, exponent.into())
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::Abs)
    }

    pub fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    /// -1, 0 or 1; NaN stays NaN.
    pub fn sign(self) -> Self {
        Self::ZERO.less(self).select(1.0, self.less(0.0).select(-1.0, self.abs()))
    }

    /// NaN if either is NaN, so that a clamp hides no failure.
    pub fn min(self, other: Self) -> Self {
        self.extreme(self.less(other), other)
    }

    pub fn max(self, other: Self) -> Self {
        self.extreme(other.less(self), other)
    }

    fn extreme(self, wins: Truth, other: Self) -> Self {
        if (self.is_tracked() || other.is_tracked()) && self.value() == other.value() && self != other {
            return Self::derived(other.value(), [self, other], [0.5; 2]);
        }
        let chosen = (wins | self.is_nan()).select(self, other);
        let is_operand = chosen == self || chosen == other;
        if let (Self::Node(node), false) = (chosen.negation_of().unwrap_or(chosen), is_operand) {
            Graph::recording(|graph| graph.extremes.insert(node));
        }
        chosen
    }

    pub fn is_nan(self) -> Truth {
        !self.equals(self)
    }

    pub fn less(self, other: impl Into<Self>) -> Truth {
        self.compare(Binary::Less, other.into())
    }

    pub fn at_most(self, other: impl Into<Self>) -> Truth {
        self.compare(Binary::LessOrEqual, other.into())
    }

    /// `== 0`, where it only mends a formula at a point at which that has no value. It compares with −0,
    /// so that a series can tell it from a user's branch.
    pub fn vanishes(self) -> Truth {
        self.equals(-0.0)
    }

    pub fn equals(self, other: impl Into<Self>) -> Truth {
        self.compare(Binary::Equal, other.into())
    }

    fn compare(self, op: Binary, other: Self) -> Truth {
        match (self, other) {
            (Self::Node(_), _) | (_, Self::Node(_)) => {
                Truth::Node(push(Op::Binary(op, self.node(), other.node())))
            }
            _ => Truth::Known(op.apply(self.value(), other.value()).to_bits() != 0),
        }
    }
}

impl From<f64> for Scalar {
    fn from(x: f64) -> Self {
        Self::Known(x)
    }
}

impl Neg for Scalar {
    type Output = Self;
    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Into<Scalar>> $operator<T> for Scalar {
            type Output = Scalar;
            #[inline]
            fn $method(self, other: T) -> Scalar {
                self.binary(Binary::$operator, other.into())
            }
        }

        impl $operator<Scalar> for f64 {
            type Output = Scalar;
            #[inline]
            fn $method(self, other: Scalar) -> Scalar {
                Scalar::Known(self).binary(Binary::$operator, other)
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Truth {
    pub const TRUE: Self = Self::Known(true);
    pub const FALSE: Self = Self::Known(false);

    pub fn constant(self) -> Option<bool> {
        match self {
            Self::Known(truth) => Some(truth),
            Self::Node(_) => None,
        }
    }

    pub fn select(self, yes: impl Into<Scalar>, no: impl Into<Scalar>) -> Scalar {
        let (yes, no) = (yes.into(), no.into());
        match self {
            Self::Known(truth) => [no, yes][usize::from(truth)],
            _ if yes == no => yes,
            Self::Node(node) => match (self.negation_of(), yes.negation_of(), no.negation_of()) {
                (Some(opposite), ..) => opposite.select(no, yes),
                (_, Some(yes), Some(no)) => -self.select(yes, no),
                _ => Scalar::Node(push(Op::Select(node, yes.node(), no.node()))),
            },
        }
    }

    pub fn choose(self, yes: Self, no: Self) -> Self {
        if yes == no { yes } else { self & yes | !self & no }
    }

    fn negation_of(self) -> Option<Self> {
        let Self::Node(node) = self else { return None };
        let Entry::Op(Op::Unary(Unary::Not, operand)) = entry(node) else { return None };
        Some(Self::Node(operand))
    }

    /// `and` is decided by a false operand, and `or` by a true one.
    fn logic(self, op: Binary, other: Self, deciding: bool) -> Self {
        match (self, other) {
            (Self::Known(known), _) | (_, Self::Known(known)) if known == deciding => Self::Known(deciding),
            (Self::Known(_), rest) | (rest, Self::Known(_)) => rest,
            _ if self == other => self,
            _ if self.negation_of() == Some(other) || other.negation_of() == Some(self) => {
                Self::Known(deciding)
            }
            (Self::Node(a), Self::Node(b)) => Self::Node(push(Op::Binary(op, a.min(b), a.max(b)))),
        }
    }
}

impl Not for Truth {
    type Output = Self;
    fn not(self) -> Self {
        match self {
            Self::Known(truth) => Self::Known(!truth),
            Self::Node(node) => {
                self.negation_of().unwrap_or_else(|| Self::Node(push(Op::Unary(Unary::Not, node))))
            }
        }
    }
}

impl BitAnd for Truth {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.logic(Binary::And, other, false)
    }
}

impl BitOr for Truth {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.logic(Binary::Or, other, true)
    }
}
