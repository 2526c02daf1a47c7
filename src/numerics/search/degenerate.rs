//! Where constraints are flat, or meet in a cusp, a point far from them misses them by very little, and no finite
//! multipliers hold it. So the method of multipliers stops short, or finds them infeasible. Its end is then projected onto
//! the constraints, and the search goes on from there.

use super::constrained::{self, Scaling};
use super::minimum::Method;
use super::objective::{Objective, Point, Unbounded};
use super::poll::PollResult;
use super::projection::{ActiveSet, project};
use super::{Budget, Given, Space};
use crate::error::Result;
use crate::numerics::linear::{Column, Matrix, Svd};
use crate::numerics::{VectorFunction, scatter};

/// A minimum under constraints of any shape.
pub(super) fn solve(
    objective: &mut Objective,
    method: Method,
    mut end: Point,
    budget: &mut Budget,
) -> Result<PollResult> {
    let coarse = objective.space.clone();
    let first = constrained::solve(objective, method, &mut end, budget);
    match &first {
        Ok(polled) => end = polled.lowest.clone(),
        Err(error) if error.is_fatal() || error.attachment::<Unbounded>().is_some() => return first,
        Err(_) => {}
    }
    let mut active = ActiveSet::default();
    if active.tangents(objective, &end)?.are_within(1e-9) && first.is_ok() {
        return first;
    }
    let fine = std::mem::replace(&mut objective.space, coarse);
    let nearest = project(objective, active.clone(), end.clone())?;
    match (first, nearest) {
        (Ok(polled), Some(lowest)) if is_slight(&objective.space, &end, &lowest) => {
            objective.space = fine;
            Ok(PollResult { lowest, ..polled })
        }
        (Ok(polled), Some(mut lowest)) if is_approach(objective, &end, &lowest)? => {
            constrained::rescale(objective, &end, Scaling::BySpans)?;
            let jacobian = active.tangents(objective, &end)?.jacobian;
            let pinned = solve_pinned(objective, method, &lowest, &jacobian, budget);
            for outcome in [pinned, solve_from_boundary(objective, method, lowest.clone(), budget)] {
                match outcome {
                    Ok(other) if other.lowest.results[0] < lowest.results[0] => lowest = other.lowest,
                    Ok(_) => {}
                    Err(error) => drop(error.unless_fatal()?),
                }
            }
            Ok(PollResult { lowest, ..polled })
        }
        (first, nearest) => {
            let is_near = first.is_ok()
                && nearest.as_ref().is_some_and(|point| is_short(&objective.space, &end, point));
            let boundary = leave_top(objective, &active, &end)?.or(nearest);
            match boundary.map(|point| solve_from_boundary(objective, method, point, budget)) {
                // Anything is level at a scale that is fine enough.
                Some(Ok(polled)) => Ok(PollResult { level: Vec::new(), ..polled }),
                Some(Err(error)) if error.is_fatal() || !is_near => Err(error),
                _ => {
                    objective.space = fine;
                    first
                }
            }
        }
    }
}

fn is_short(space: &Space, from: &Point, to: &Point) -> bool {
    space.reach(&(&to.x - &from.x), &from.x) <= 3e-7
}

/// Whether a move is short, and also beside x itself or in its effect on f.
fn is_slight(space: &Space, from: &Point, to: &Point) -> bool {
    let (before, after) = (from.results[0], to.results[0]);
    is_short(space, from, to)
        && ((&to.x - &from.x).amax() <= 1e-3 * from.x.amax()
            || (after - before).abs() <= 1e-10 * before.abs())
}

/// Whether a move onto the constraints only takes back what the pull of f had gained. Then f is nearly linear along it.
fn is_approach(objective: &mut Objective, from: &Point, to: &Point) -> Result<bool> {
    let middle = objective.at((&from.x + &to.x) / 2.0)?;
    let [start, middle, end] = [from, &middle, to].map(|point| point.results[0]);
    let is_linear = (start + end - 2.0 * middle).abs() <= 0.2 * (end - start).abs() + 1e-14 * end.abs();
    Ok(is_linear && objective.space.reach(&(&to.x - &from.x), &from.x) <= 0.2)
}

/// A point on the constraints, for an `end` at the flat top of one, where no slope leads out. It sets off at the
/// distance over which they change by their own size.
fn leave_top(objective: &mut Objective, active: &ActiveSet, end: &Point) -> Result<Option<Point>> {
    let (sizes, misses) = (objective.space.sizes(&end.x), active.values(objective, end));
    for side in [0.1, -0.1] {
        let mut offset = sizes.map_with_location(|index, _, size| side * size * (1.0 + 0.3 * scatter(index)));
        let mut beside = objective.at(&end.x + &offset)?;
        for _ in 0..200 {
            offset /= 2.0;
            let nearer = objective.at(&end.x + &offset)?;
            if (active.values(objective, &nearer) - &misses).norm() <= misses.norm() {
                break;
            }
            beside = nearer;
        }
        if let Some(point) = project(objective, active.clone(), beside)? {
            return Ok(Some(point));
        }
    }
    Ok(None)
}

/// From a point on the constraints, with the scales that it and they have there.
fn solve_from_boundary(
    objective: &mut Objective,
    method: Method,
    mut point: Point,
    budget: &mut Budget,
) -> Result<PollResult> {
    objective.space.shrink_together(&point.x, &objective.space.small(&point.x));
    let polled =
        constrained::solve_at_scale(objective, method, &mut point, Scaling::ByFirstJacobian, budget)?;
    projected(objective, polled)
}

/// With x held as it is along the directions in which the constraints' `jacobian` is small. The rest of the problem is regular.
fn solve_pinned(
    objective: &mut Objective,
    method: Method,
    point: &Point,
    jacobian: &Matrix,
    budget: &mut Budget,
) -> Result<PollResult> {
    let space = &objective.space;
    let inside =
        jacobian.map_with_location(|_, j, slope| if space.blocks(j, point.x[j], 0.0) { 0.0 } else { slope });
    let (svd, sizes) = (Svd::new(&inside)?, space.sizes(&point.x));
    let slight: Vec<usize> = (0..svd.rank(None)).filter(|&k| svd.s[k] < 0.03).collect();
    let normals = svd.vt.select_rows(&slight).map_with_location(|_, j, part| part / sizes[j]);
    let planes =
        Given { function: Box::new(Planes { normals, origin: point.x.clone() }), rows: slight.len() };
    let function = objective.f.beside(planes, sizes.len())?;
    constrained::add(objective, function, true)?;
    let outcome = objective.at(point.x.clone()).and_then(|mut start| {
        constrained::solve_at_scale(objective, method, &mut start, Scaling::BySpans, budget)
    });
    objective.constraints.pop();
    projected(objective, outcome?)
}

fn projected(objective: &mut Objective, polled: PollResult) -> Result<PollResult> {
    let end = objective.at(polled.lowest.x.clone())?;
    match project(objective, ActiveSet::default(), end.clone())? {
        Some(lowest)
            if objective.space.reach(&(&lowest.x - &end.x), &end.x) <= 1e-5
                || is_approach(objective, &end, &lowest)? =>
        {
            Ok(PollResult { lowest, ..polled })
        }
        _ => Err(constrained::too_flat(&end)),
    }
}

/// normals · (x − origin)
struct Planes {
    normals: Matrix,
    origin: Column,
}

impl VectorFunction for Planes {
    fn evaluate(&mut self, _: &[f64], x: &[f64], out: &mut [f64]) -> Result<()> {
        out.copy_from_slice((&self.normals * (Column::from_column_slice(x) - &self.origin)).as_slice());
        Ok(())
    }

    fn exact_jacobian(&mut self, _: &[f64], _: &[f64], visit: &mut dyn FnMut(usize, usize, f64)) -> bool {
        let rows = self.normals.nrows();
        self.normals.iter().enumerate().for_each(|(at, &slope)| visit(at % rows, at / rows, slope));
        true
    }

    fn is_exact(&self) -> bool {
        true
    }
}
