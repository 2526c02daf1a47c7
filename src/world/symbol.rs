//! Numbers and vectors on which a Rust closure writes a formula.

use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub, SubAssign};

use crate::geometry::Vec3;
use crate::kernel::{Binary, Scalar, Unary, cross, dot, norm};

/// A number in a formula that the engine compiles and differentiates. It mixes with `f64`, and can't leave its closure.
#[derive(Clone, Copy)]
pub struct Symbol<'a>(pub(super) Scalar, PhantomData<*mut &'a ()>);

/// Three [`Symbol`]s. It mixes with [`Vec3`].
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct SymbolVector<'a> {
    pub x: Symbol<'a>,
    pub y: Symbol<'a>,
    pub z: Symbol<'a>,
}

impl From<f64> for Symbol<'_> {
    fn from(number: f64) -> Self {
        Self::of(number.into())
    }
}

impl From<Vec3> for SymbolVector<'_> {
    fn from(vector: Vec3) -> Self {
        Self::new(vector.x, vector.y, vector.z)
    }
}

macro_rules! functions {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        pub fn $name(self) -> Self {
            Self::of(self.0.unary(Unary::$op))
        }
    )*};
}

impl Symbol<'_> {
    pub(super) fn of(scalar: Scalar) -> Self {
        Self(scalar, PhantomData)
    }

    functions!(abs Abs, sqrt Sqrt, cbrt Cbrt, floor Floor, exp Exp, ln Ln, sin Sin, cos Cos, tan Tan, asin Asin, acos Acos, atan Atan, sinh Sinh, cosh Cosh, tanh Tanh);

    /// To any power.
    pub fn pow(self, exponent: impl Into<Self>) -> Self {
        Self::of(self.0.pow(exponent.into().0))
    }

    /// As [`f64::atan2`].
    pub fn atan2(self, x: impl Into<Self>) -> Self {
        Self::of(self.0.binary(Binary::Atan2, x.into().0))
    }

    /// The lesser.
    pub fn min(self, other: impl Into<Self>) -> Self {
        Self::of(self.0.min(other.into().0))
    }

    /// The greater.
    pub fn max(self, other: impl Into<Self>) -> Self {
        Self::of(self.0.max(other.into().0))
    }

    /// `if self < limit { yes } else { no }`
    pub fn if_below(self, limit: impl Into<Self>, yes: impl Into<Self>, no: impl Into<Self>) -> Self {
        Self::of(self.0.less(limit.into().0).select(yes.into().0, no.into().0))
    }
}

impl<'a> SymbolVector<'a> {
    /// From numbers or symbols.
    pub fn new(x: impl Into<Symbol<'a>>, y: impl Into<Symbol<'a>>, z: impl Into<Symbol<'a>>) -> Self {
        Self { x: x.into(), y: y.into(), z: z.into() }
    }

    pub(super) fn of([x, y, z]: [Scalar; 3]) -> Self {
        Self { x: Symbol::of(x), y: Symbol::of(y), z: Symbol::of(z) }
    }

    pub(super) fn parts(self) -> [Scalar; 3] {
        [self.x.0, self.y.0, self.z.0]
    }

    /// The dot product.
    pub fn dot(self, other: impl Into<Self>) -> Symbol<'a> {
        Symbol::of(dot(&self.parts(), &other.into().parts()))
    }

    /// The cross product.
    pub fn cross(self, other: impl Into<Self>) -> Self {
        Self::of(cross(self.parts(), other.into().parts()))
    }

    /// The length.
    pub fn norm(self) -> Symbol<'a> {
        Symbol::of(norm(&self.parts()))
    }

    /// Its square.
    pub fn norm_squared(self) -> Symbol<'a> {
        self.dot(self)
    }
}

/// Each line is an operator on two types, with how it gives its result.
macro_rules! operators {
    ($($($trait:ident::$method:ident)&+ for $left:ty, $right:ty => $out:ty: |$a:ident, $b:ident, $op:ident| $body:expr;)*) => {$($(
        impl<'a> $trait<$right> for $left {
            type Output = $out;
            fn $method(self, $b: $right) -> $out {
                let ($a, $op) = (self, <Scalar as $trait>::$method);
                $body
            }
        }
    )+)*};
}

operators! {
    Add::add & Sub::sub & Mul::mul & Div::div for Symbol<'a>, Symbol<'a> => Symbol<'a>: |a, b, op| Symbol::of(op(a.0, b.0));
    Add::add & Sub::sub & Mul::mul & Div::div for Symbol<'a>, f64 => Symbol<'a>: |a, b, op| Symbol::of(op(a.0, b.into()));
    Add::add & Sub::sub & Mul::mul & Div::div for f64, Symbol<'a> => Symbol<'a>: |a, b, op| Symbol::of(op(a.into(), b.0));
    Add::add & Sub::sub for SymbolVector<'a>, SymbolVector<'a> => SymbolVector<'a>:
        |a, b, op| SymbolVector::of([0, 1, 2].map(|axis| op(a.parts()[axis], b.parts()[axis])));
    Add::add & Sub::sub for SymbolVector<'a>, Vec3 => SymbolVector<'a>:
        |a, b, op| SymbolVector::of([0, 1, 2].map(|axis| op(a.parts()[axis], b[axis].into())));
    Add::add & Sub::sub for Vec3, SymbolVector<'a> => SymbolVector<'a>:
        |a, b, op| SymbolVector::of([0, 1, 2].map(|axis| op(a[axis].into(), b.parts()[axis])));
    Mul::mul & Div::div for SymbolVector<'a>, Symbol<'a> => SymbolVector<'a>: |a, b, op| SymbolVector::of(a.parts().map(|it| op(it, b.0)));
    Mul::mul & Div::div for SymbolVector<'a>, f64 => SymbolVector<'a>: |a, b, op| SymbolVector::of(a.parts().map(|it| op(it, b.into())));
    Mul::mul for Symbol<'a>, SymbolVector<'a> => SymbolVector<'a>: |a, b, op| SymbolVector::of(b.parts().map(|it| op(a.0, it)));
    Mul::mul for f64, SymbolVector<'a> => SymbolVector<'a>: |a, b, op| SymbolVector::of(b.parts().map(|it| op(a.into(), it)));
    Mul::mul for Symbol<'a>, Vec3 => SymbolVector<'a>: |a, b, op| SymbolVector::of([0, 1, 2].map(|axis| op(a.0, b[axis].into())));
}

macro_rules! in_place {
    ($($type:ident),*) => {$(
        impl Neg for $type<'_> {
            type Output = Self;
            fn neg(self) -> Self {
                -1.0 * self
            }
        }

        impl<T: Into<Self>> AddAssign<T> for $type<'_> {
            fn add_assign(&mut self, other: T) {
                *self = *self + other.into();
            }
        }

        impl<T: Into<Self>> SubAssign<T> for $type<'_> {
            fn sub_assign(&mut self, other: T) {
                *self = *self - other.into();
            }
        }
    )*};
}

in_place!(Symbol, SymbolVector);
