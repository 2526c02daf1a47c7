//! Other starts for Newton's method, for when it fails from the given one. Any root is an answer, so they can't mislead.

use super::Budget;
use super::objective::Objective;
use super::squares::{self, Metric};
use crate::error::Result;
use crate::numerics::linear::Column;

#[derive(Clone, Copy)]
pub(super) enum Restart {
    /// Where a fit of the residuals ends.
    Fitted(Metric),
    Scattered(usize),
}

impl Restart {
    /// Those that are worth their cost for so many unknowns, with the likeliest to stay near the start first.
    pub fn all(unknowns: usize) -> impl Iterator<Item = Self> {
        let fitted = [Metric::Relative, Metric::Columns].map(Self::Fitted);
        fitted.into_iter().chain((0..).map(Self::Scattered)).take(match unknowns {
            ..=100 => 14,
            101..=500 => 2,
            _ => 0,
        })
    }

    pub fn place(self, objective: &mut Objective, budget: &mut Budget) -> Result<Column> {
        match self {
            Self::Fitted(metric) => {
                let mut point = objective.at_start()?;
                squares::fit(objective, metric, &mut point, budget).map(|_| point.x)
            }
            Self::Scattered(count) => Ok(objective.space.scattered(count)),
        }
    }
}
