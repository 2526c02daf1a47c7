//! The derivative functions, as arrangements of a Jacobian.

use super::{Form, Math, Matrix};
use crate::error::{Error, Result};
use crate::kernel::Scalar;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::script) enum Operator {
    Derivative,
    Gradient,
    Jacobian,
    Hessian,
    Divergence,
    Curl,
}

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "derivative" => Self::Derivative,
            "gradient" => Self::Gradient,
            "jacobian" => Self::Jacobian,
            "hessian" => Self::Hessian,
            "divergence" => Self::Divergence,
            "curl" => Self::Curl,
            _ => return None,
        })
    }

    /// Refuses a function that it does not apply to.
    pub fn check(self, x: &Form, result: &Form) -> Result<()> {
        let is_field = [x, result].iter().all(|form| (2..=3).contains(&form.size()));
        let expected = match self {
            Self::Gradient | Self::Hessian if *result != Form::Number => {
                "a number; for several, use `jacobian`".into()
            }
            Self::Divergence if x.size() != result.size() && !is_field => {
                format!("as many numbers as `x` has, which is {}", x.size())
            }
            Self::Curl if !is_field => "a vector, and `x` must be one".into(),
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("`f` gives {}, and must give {expected}", result.describe())))
    }

    /// `slopes` has a row for each number of the result; for a Hessian, of the gradient.
    pub fn apply(self, x: &Form, result: &Form, slopes: Matrix<Scalar>) -> Math {
        let at = |row: usize, col: usize| {
            if row < slopes.rows() && col < slopes.cols { slopes.at(row, col) } else { Scalar::ZERO }
        };
        match (self, x, result) {
            (Self::Derivative | Self::Hessian, Form::Number, form)
            | (Self::Derivative | Self::Gradient, form, Form::Number) => {
                form.build(&mut slopes.entries.into_iter())
            }
            (Self::Divergence, ..) => Math::Float((1..slopes.cols).fold(at(0, 0), |sum, k| sum + at(k, k))),
            (Self::Curl, ..) => Math::Vector([(2, 1), (0, 2), (1, 0)].map(|(i, j)| at(i, j) - at(j, i))),
            _ => Math::Matrix(slopes),
        }
    }
}
