//! Levenberg and Marquardt's method: (JᵀJ + λ D²) step = −Jᵀ r, solved by the SVD of J D⁻¹.

use super::Budget;
use super::descent::MOST_IDLE;
use super::objective::{Objective, Point};
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, Matrix, Svd};

pub(super) fn fit(objective: &mut Objective, mut here: Point, budget: &mut Budget) -> Result<Point> {
    const FIRST_DAMPING: f64 = 1e-3;
    // D holds the greatest length that each column has had.
    let (mut lengths, mut damping, mut idle) =
        (Column::repeat(here.x.len(), f64::MIN_POSITIVE), FIRST_DAMPING, 0);
    while idle < MOST_IDLE {
        let slopes = objective.f.jacobian(&here.x, &here.results, &objective.space)?;
        let free = objective.space.free(&here.x, &slopes.tr_mul(&here.results));
        if free.is_empty() || here.value == 0.0 {
            break;
        }
        lengths = lengths.map_with_location(|index, _, length| length.max(slopes.column(index).norm()));
        let svd =
            Svd::new(&slopes.map_with_location(|_, j, slope| slope / lengths[j]).select_columns(&free))?;
        let wanted = Matrix::from_column_slice(slopes.nrows(), 1, (-&here.results).as_slice());
        let step_for = |objective: &Objective, damping: f64| {
            let step = svd.divide(&wanted, |s| s / (s * s + damping));
            objective.space.spread(&free, step.as_slice()).component_div(&lengths)
        };
        let is_near = objective.space.measure(&step_for(objective, 1e-28), &here.x) <= 1.0;

        let mut growth = 2.0;
        let found = loop {
            let step = step_for(objective, damping);
            if objective.space.reach(&step, &here.x) <= 10.0 {
                let next = objective.at(&here.x + &step)?;
                if next.value < here.value + if objective.f.coarseness == 0 { here.blur() } else { 0.0 } {
                    break Some(next);
                }
            }
            if objective.space.measure(&step, &here.x) <= 1.0 || damping > 1e300 {
                break None;
            }
            damping *= growth;
            growth = (2.0 * growth).min(16.0);
        };
        let Some(next) = found else {
            if is_near || !objective.coarsen() {
                break;
            }
            damping = FIRST_DAMPING;
            continue;
        };
        budget.spend(here.x.as_slice())?;
        objective.check_near(&next)?;
        // Nielsen's rule, by the share of the promised gain that came true.
        let promised = here.value - (&here.results + slopes * (&next.x - &here.x)).norm_squared();
        let is_idle = next.value >= here.value - here.blur();
        let share = if is_idle { 1.0 } else { ((here.value - next.value) / promised).clamp(0.0, 1.0) };
        damping = (damping * (1.0 - (2.0 * share - 1.0).powi(3)).max(0.1)).max(1e-28);
        (here, idle) = (
            next,
            if is_near {
                MOST_IDLE
            } else if is_idle {
                idle + 1
            } else {
                0
            },
        );
    }
    Ok(here)
}

/// Says so if some mix of the unknowns leaves the residuals as they are.
pub(super) fn doubt(objective: &mut Objective, here: &Point) -> Result<Option<Error>> {
    objective.f.coarseness = 0;
    let slopes = objective.f.jacobian(&here.x, &here.results, &objective.space)?;
    let is_inside = |&index: &usize| {
        !objective.space.blocks(index, here.x[index], 0.0) && slopes.column(index).norm().is_normal()
    };
    let columns: Vec<Column> =
        (0..here.x.len()).filter(is_inside).map(|index| slopes.column(index).normalize()).collect();
    if columns.is_empty() {
        return Ok(None);
    }
    let rank = Svd::new(&Matrix::from_columns(&columns))?.rank(Some(1e-9));
    Ok((rank < columns.len()).then(|| {
        Error::invalid(format!(
            "the residuals determine only {rank} of the {} numbers, so this fit is one of many",
            columns.len()
        ))
        .with_help("fit fewer numbers, or add data that tells them apart")
    }))
}
