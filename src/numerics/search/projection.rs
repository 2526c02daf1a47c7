//! Moves a point onto the constraints by Newton's method, with the shortest step that meets their tangents.
//! Unlike a penalty, that takes no account of how flat they are.

use super::objective::{Objective, Point};
use crate::error::Result;
use crate::numerics::largest;
use crate::numerics::linear::{Column, Matrix, Svd};

/// The constraints that are to be 0: the equalities, and the inequalities that have been broken. Each is the index of a
/// closure, and of a number that it gives.
#[derive(Clone, Default)]
pub(super) struct ActiveSet(Vec<(usize, usize)>);

/// The values of the active constraints, and their derivatives by each unknown's size. Both have the constraints' scales.
pub(super) struct Tangents {
    values: Column,
    pub jacobian: Matrix,
}

impl ActiveSet {
    /// Those of the constraints, with their scales.
    pub fn values(&self, objective: &Objective, point: &Point) -> Column {
        let value = |&(index, row): &(usize, usize)| {
            point.constraints[index][row] * objective.constraints[index].scales[row]
        };
        self.0.iter().map(value).collect::<Vec<_>>().into()
    }

    /// Takes in those that this point breaks.
    pub fn tangents(&mut self, objective: &mut Objective, point: &Point) -> Result<Tangents> {
        let mut all = Vec::new();
        for (index, constraint) in objective.constraints.iter_mut().enumerate() {
            let values = &point.constraints[index];
            let rows = (0..values.len()).filter(|&row| constraint.is_equality || values[row] < 0.0);
            self.0.extend(rows.map(|row| (index, row)));
            all.push(constraint.function.jacobian(&point.x, values, &objective.space)?);
        }
        self.0.sort_unstable();
        self.0.dedup();
        let sizes = objective.space.sizes(&point.x);
        let jacobian = Matrix::from_fn(self.0.len(), sizes.len(), |at, column| {
            let (index, row) = self.0[at];
            all[index][(row, column)] * sizes[column] * objective.constraints[index].scales[row]
        });
        Ok(Tangents { values: self.values(objective, point), jacobian })
    }
}

impl Tangents {
    /// Whether each constraint by itself is within this distance, in sizes.
    pub fn are_within(&self, distance: f64) -> bool {
        let mut rows = self.values.iter().zip(self.jacobian.row_iter());
        rows.all(|(value, row)| value.abs() <= distance * row.amax())
    }

    /// An unknown that it would push through a bound stays there.
    fn step(mut self, objective: &Objective, x: &Column) -> Result<Column> {
        loop {
            let lengths: Vec<f64> =
                self.jacobian.row_iter().map(|row| row.amax().max(f64::MIN_POSITIVE)).collect();
            let wanted = Matrix::from_fn(lengths.len(), 1, |row, _| {
                if lengths[row] > f64::MIN_POSITIVE { -self.values[row] / lengths[row] } else { 0.0 }
            });
            let svd = Svd::new(&self.jacobian.map_with_location(|row, _, slope| slope / lengths[row]))?;
            let step = svd.divide(&wanted, |s| if s > 1e-14 * svd.s[0] { 1.0 / s } else { 0.0 });
            let is_blocked = |&index: &usize| {
                self.jacobian.column(index).amax() > 0.0
                    && objective.space.blocks(index, x[index], step[index])
            };
            let blocked: Vec<usize> = (0..x.len()).filter(is_blocked).collect();
            if blocked.is_empty() {
                return Ok(step.column(0).component_mul(&objective.space.sizes(x)));
            }
            blocked.into_iter().for_each(|index| self.jacobian.column_mut(index).fill(0.0));
        }
    }
}

/// It goes on for as long as its steps shrink, since at a cusp each constraint is nearly met far from the tip.
/// `None` if it gets nowhere near them.
pub(super) fn project(
    objective: &mut Objective,
    mut active: ActiveSet,
    mut point: Point,
) -> Result<Option<Point>> {
    const MAX_STEPS: usize = 400;
    const MAX_GROWING_STEPS: usize = 20;
    let (mut found, mut shortest, mut last, mut growing) = (None, f64::INFINITY, f64::INFINITY, 0);
    // Beyond some tips the steps go to and fro, and only drift in. There a slight miss that shrinks much has to do.
    let (origin, mut closest, mut least_miss) = (point.x.clone(), None::<Point>, None::<f64>);
    for _ in 0..MAX_STEPS {
        if !point.constraints.iter().all(|values| values.sum().is_finite()) {
            break;
        }
        let tangents = active.tangents(objective, &point)?;
        let (is_met, miss) = (tangents.are_within(1e-7), largest(tangents.values.iter().copied()));
        if miss == 0.0 {
            found = Some(point);
            break;
        }
        if !tangents.jacobian.sum().is_finite() {
            break;
        }
        let goal = *least_miss.get_or_insert(if miss <= 1e-7 { miss / 100.0 } else { 0.0 });
        if miss < goal {
            (closest, least_miss) = (Some(point.clone()), Some(miss));
        }
        let step = tangents.step(objective, &point.x)?;
        let reach = objective.space.reach(&step, &origin);
        if is_met && (reach < shortest || found.is_none()) {
            found = Some(point.clone());
        }
        growing += usize::from(reach >= last && (found.is_some() || goal == 0.0));
        if growing == MAX_GROWING_STEPS || !reach.is_normal() || step.amax() <= 1e-14 * point.x.amax() {
            break;
        }
        (shortest, last) = (shortest.min(reach), reach);
        let share = (0.5 / objective.space.reach(&step, &point.x)).min(1.0);
        point = objective.at(&point.x + step * share)?;
    }
    Ok(found.or(closest).filter(|point| point.results[0].is_finite()))
}
