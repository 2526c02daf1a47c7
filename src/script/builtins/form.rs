//! How a value is laid out as a flat list of numbers, for solvers.

use rhai::Dynamic;

use super::{Math, Matrix};
use crate::error::Result;
use crate::kernel::Scalar;
use crate::script::convert;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::script) enum Form {
    Number,
    Vector,
    Matrix { rows: usize, cols: usize },
    Array(Vec<Form>),
}

impl Form {
    pub fn numbers(len: usize) -> Self {
        Self::Array(vec![Self::Number; len])
    }

    /// `None` unless it is made of numbers, vectors and matrices.
    pub fn of(value: &Math) -> Option<Self> {
        Some(match value {
            Math::Int(_) | Math::Whole(_) | Math::Float(_) => Self::Number,
            Math::Vector(_) => Self::Vector,
            Math::Matrix(m) => Self::Matrix { rows: m.rows(), cols: m.cols },
            Math::Array(items) => Self::Array(items.iter().map(Self::of).collect::<Option<_>>()?),
            Math::Bool(_) | Math::Rotation(_) => return None,
        })
    }

    /// The form and the numbers of an argument.
    pub fn read(name: &str, value: &Dynamic) -> Result<(Self, Vec<f64>)> {
        let form = Math::from_dynamic(value).as_ref().and_then(Self::of).filter(|form| form.size() > 0);
        let both = form.and_then(|form| form.numbers_of(value).map(|numbers| (form, numbers)));
        both.ok_or_else(|| convert::mismatch(name, "a number, a vector or an array of them", value))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Number => 1,
            Self::Vector => 3,
            Self::Matrix { rows, cols } => rows * cols,
            Self::Array(items) => items.iter().map(Self::size).sum(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Number => "a number".into(),
            Self::Vector => "a vector".into(),
            Self::Matrix { rows, cols } => format!("a {rows} x {cols} matrix"),
            Self::Array(items) if items.iter().all(|item| *item == Self::Number) => {
                format!("an array of {}", text::count(items.len(), "number"))
            }
            Self::Array(items) if items.len() <= 4 => {
                format!("[{}]", items.iter().map(Self::describe).collect::<Vec<_>>().join(", "))
            }
            Self::Array(items) => format!("an array of {}", text::count(items.len(), "item")),
        }
    }

    /// Takes as many numbers as it needs.
    pub fn build(&self, numbers: &mut impl Iterator<Item = Scalar>) -> Math {
        let mut next = || numbers.next().unwrap_or(Scalar::ZERO);
        match self {
            Self::Number => Math::Float(next()),
            Self::Vector => Math::Vector([next(), next(), next()]),
            &Self::Matrix { rows, cols } => {
                Math::Matrix(Matrix { cols, entries: numbers.take(rows * cols).collect() })
            }
            Self::Array(items) => Math::Array(items.iter().map(|item| item.build(numbers)).collect()),
        }
    }

    pub fn to_dynamic(&self, numbers: &[f64]) -> Dynamic {
        self.build(&mut numbers.iter().map(|&x| x.into())).to_dynamic().unwrap_or_default()
    }

    /// Appends the value's numbers. `None` if it has another form.
    pub fn flatten(&self, value: &Math, out: &mut Vec<Scalar>) -> Option<()> {
        match (self, value) {
            (Self::Number, _) => out.push(value.as_number()?),
            (Self::Vector, _) => out.extend(value.vector().ok()?),
            (&Self::Matrix { rows, cols }, _) => {
                out.extend(value.matrix().ok().filter(|m| (m.rows(), m.cols) == (rows, cols))?.entries)
            }
            (Self::Array(forms), Math::Array(items)) if forms.len() == items.len() => {
                forms.iter().zip(items).try_for_each(|(form, item)| form.flatten(item, out))?;
            }
            (Self::Array(_), Math::Vector(parts)) if *self == Self::numbers(3) => out.extend(parts),
            (Self::Array(_), _) => return None,
        }
        Some(())
    }

    pub fn numbers_of(&self, value: &Dynamic) -> Option<Vec<f64>> {
        let mut numbers = Vec::new();
        self.flatten(&Math::from_dynamic(value)?, &mut numbers)?;
        numbers.iter().map(|number| number.constant()).collect()
    }
}
