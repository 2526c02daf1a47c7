//! The values that built-ins work on, and their forms in Rhai.

use std::array::from_fn;

use rhai::{Array, Dynamic};

use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::kernel::{Scalar, Truth};
use crate::script::tracking;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::script) enum Math {
    Bool(Truth),
    Int(i64),
    /// A number that is not known yet, and that the interpreter may hold as an integer.
    Whole(Scalar),
    Float(Scalar),
    Vector([Scalar; 3]),
    /// w, x, y, z, of length 1.
    Rotation([Scalar; 4]),
    Matrix(Matrix<Scalar>),
    Array(Vec<Math>),
}

/// Row after row.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::script) struct Matrix<T> {
    pub cols: usize,
    pub entries: Vec<T>,
}

pub(in crate::script) type MatrixValue = Matrix<f64>;

#[derive(Clone, Copy, Debug)]
pub(in crate::script) struct Rotation(pub [f64; 4]);

impl<T: Copy> Matrix<T> {
    pub fn from_fn(rows: usize, cols: usize, entry: impl Fn(usize, usize) -> T) -> Self {
        Self { cols, entries: (0..rows * cols).map(|at| entry(at / cols, at % cols)).collect() }
    }

    pub fn rows(&self) -> usize {
        self.entries.len() / self.cols
    }

    pub fn at(&self, row: usize, col: usize) -> T {
        self.entries[row * self.cols + col]
    }

    pub fn map<U>(&self, convert: impl Fn(T) -> U) -> Matrix<U> {
        Matrix { cols: self.cols, entries: self.entries.iter().map(|&entry| convert(entry)).collect() }
    }
}

impl Math {
    /// Deeper arrays are not numeric data; the limit keeps recursion off the end of the stack.
    const MAX_DEPTH: usize = 16;

    pub fn from_dynamic(value: &Dynamic) -> Option<Self> {
        Self::from_nested(value, Self::MAX_DEPTH, false)
    }

    /// With the derivatives that its tags give.
    pub fn from_tracked(value: &Dynamic) -> Option<Self> {
        Self::from_nested(value, Self::MAX_DEPTH, true)
    }

    /// With those, while the interpreter carries them.
    #[inline]
    pub fn from_argument(value: &Dynamic) -> Option<Self> {
        Self::from_nested(value, Self::MAX_DEPTH, tracking::is_on())
    }

    fn from_nested(value: &Dynamic, depth: usize, is_tracked: bool) -> Option<Self> {
        let number =
            |index: usize, x: f64| if is_tracked { tracking::number_of(value, index, x) } else { x.into() };
        Some(if let Ok(x) = value.as_float() {
            Self::Float(number(0, x))
        } else if let Ok(n) = value.as_int() {
            Self::Int(n)
        } else if let Some(v) = value.read_lock::<Vec3>() {
            Self::Vector(from_fn(|at| number(at, v[at])))
        } else if let Some(items) = value.read_lock::<Array>() {
            let depth = depth.checked_sub(1)?;
            Self::Array(
                items.iter().map(|item| Self::from_nested(item, depth, is_tracked)).collect::<Option<_>>()?,
            )
        } else if let Some(q) = value.read_lock::<Rotation>() {
            Self::Rotation(from_fn(|at| number(at, q.0[at])))
        } else if let Some(m) = value.read_lock::<MatrixValue>() {
            Self::Matrix(Matrix {
                cols: m.cols,
                entries: m.entries.iter().enumerate().map(|(at, &x)| number(at, x)).collect(),
            })
        } else {
            Self::Bool(Truth::Known(value.as_bool().ok()?))
        })
    }

    /// `None` if any part is not known yet.
    pub fn to_dynamic(&self) -> Option<Dynamic> {
        let known = |x: &Scalar| (!matches!(x, Scalar::Node(_))).then(|| x.value());
        let (value, numbers): (Dynamic, &[Scalar]) = match self {
            Self::Bool(truth) => (truth.constant()?.into(), &[]),
            Self::Int(n) => ((*n).into(), &[]),
            Self::Whole(x) | Self::Float(x) => (known(x)?.into(), std::slice::from_ref(x)),
            Self::Vector(all @ [x, y, z]) => (Dynamic::from(Vec3::new(known(x)?, known(y)?, known(z)?)), all),
            Self::Rotation(all @ [w, x, y, z]) => {
                (Dynamic::from(Rotation([known(w)?, known(x)?, known(y)?, known(z)?])), all)
            }
            Self::Matrix(m) => {
                let entries = m.entries.iter().map(known).collect::<Option<_>>()?;
                (Dynamic::from(MatrixValue { cols: m.cols, entries }), &m.entries)
            }
            Self::Array(items) => {
                (items.iter().map(Self::to_dynamic).collect::<Option<Array>>()?.into(), &[])
            }
        };
        Some(tracking::tagged(value, numbers))
    }

    /// A result that the interpreter holds as an integer, where one fits.
    pub fn whole(x: Scalar) -> Self {
        match x.constant() {
            Some(known) if known.fract() == 0.0 && known.abs() < i64::MAX as f64 => Self::Int(known as i64),
            Some(_) => Self::Float(x),
            None => Self::Whole(x),
        }
    }

    pub fn may_be_integer(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Whole(_))
    }

    pub fn floats(parts: impl IntoIterator<Item = Scalar>) -> Self {
        Self::Array(parts.into_iter().map(Self::Float).collect())
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Bool(_) => "a boolean".into(),
            Self::Int(_) | Self::Whole(_) | Self::Float(_) => "a number".into(),
            Self::Vector(_) => "a vector".into(),
            Self::Rotation(_) => "a rotation".into(),
            Self::Matrix(m) => format!("a {} x {} matrix", m.rows(), m.cols),
            Self::Array(items) => format!("an array of {}", text::count(items.len(), "item")),
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        Error::invalid(format!("expected {what}, not {}", self.describe()))
    }

    pub fn as_number(&self) -> Option<Scalar> {
        match *self {
            Self::Int(n) => Some((n as f64).into()),
            Self::Whole(x) | Self::Float(x) => Some(x),
            _ => None,
        }
    }

    pub fn number(&self) -> Result<Scalar> {
        self.as_number().ok_or_else(|| self.expected("a number"))
    }

    /// A whole number from 0 to `most`, which must be known now.
    pub fn count(&self, name: &str, most: usize) -> Result<usize> {
        let n = self.number()?;
        match if n.is_tracked() { Some(n.value()) } else { n.constant() } {
            Some(n) if n.fract() == 0.0 && (0.0..=most as f64).contains(&n) => Ok(n as usize),
            Some(n) => Err(Error::invalid(format!(
                "`{name}` must be a whole number from 0 to {most}, not {}",
                text::exact(n)
            ))),
            None => Err(Error::invalid(format!("`{name}` is not a constant"))),
        }
    }

    /// The parts of a vector, or of an array of numbers.
    pub fn numbers(&self) -> Result<Vec<Scalar>> {
        match self {
            Self::Vector(parts) => Ok(parts.to_vec()),
            Self::Array(items) => items.iter().map(Self::number).collect(),
            _ => Err(self.expected("a vector or an array of numbers")),
        }
    }

    /// A vector, or an array of two or three numbers.
    pub fn vector(&self) -> Result<[Scalar; 3]> {
        match self {
            Self::Vector(parts) => Ok(*parts),
            Self::Array(items) if items.len() == 2 => {
                Ok([items[0].number()?, items[1].number()?, Scalar::ZERO])
            }
            Self::Array(items) if items.len() == 3 => {
                Ok([items[0].number()?, items[1].number()?, items[2].number()?])
            }
            _ => Err(self.expected("a vector, [x, y, z] or [x, y]")),
        }
    }

    pub fn rotation(&self) -> Result<[Scalar; 4]> {
        if let Self::Rotation(parts) = self { Ok(*parts) } else { Err(self.expected("a rotation")) }
    }

    /// A matrix, or an array of rows.
    pub fn matrix(&self) -> Result<Matrix<Scalar>> {
        let rows = match self {
            Self::Matrix(m) => return Ok(m.clone()),
            Self::Array(rows) => rows.iter().map(Self::numbers).collect::<Result<Vec<_>>>()?,
            _ => return Err(self.expected("a matrix or an array of rows")),
        };
        let cols = rows.first().map_or(0, Vec::len);
        if cols == 0 || rows.iter().any(|row| row.len() != cols) {
            return Err(Error::invalid("the rows of a matrix must have one length, and not be empty"));
        }
        Ok(Matrix { cols, entries: rows.concat() })
    }
}
