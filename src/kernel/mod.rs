//! Formulas as graphs of scalar operations, their derivatives, and the back ends that run them.
//!
//! Arithmetic on [`Scalar`]s inside [`Graph::record`] builds a graph. A [`Kernel`] runs part of a
//! graph over rows of inputs.

mod accumulation;
mod analysis;
mod callable;
mod columns;
mod derivative;
mod evaluator;
mod external;
mod gradient;
mod graph;
mod hoisting;
mod indicators;
mod interval;
#[cfg(feature = "jit")]
mod jit;
mod op;
mod program;
mod run;
mod scalar;
mod series;
mod singular;
mod substitution;
mod tape;
mod template;
#[cfg(test)]
mod tests;
pub(crate) mod tracking;
mod vector;

pub(crate) use accumulation::Reduction;
pub(crate) use analysis::{branches, degree};
pub(crate) use callable::Callable;
pub(crate) use derivative::{Seed, sparse_tangents, tangents};
pub(crate) use evaluator::{Branches, Evaluator};
pub(crate) use external::External;
pub(crate) use gradient::gradient;
pub(crate) use graph::Graph;
pub(crate) use hoisting::Change;
pub(crate) use indicators::{Usage, indicators};
pub(crate) use interval::{Bounds, Cause, Enclosure};
pub(crate) use op::{Binary, Unary, hash, mix};
pub(crate) use program::Output;
pub(crate) use run::{Kernel, Rows};
pub(crate) use scalar::{Scalar, Truth};
pub(crate) use series::{Obstacle, Series};
pub(crate) use singular::{polar_factor, singular_values};
pub(crate) use substitution::{Substitution, reads_sign_of_zero};
pub(crate) use template::Template;
pub(crate) use vector::{cross, dot, norm};
