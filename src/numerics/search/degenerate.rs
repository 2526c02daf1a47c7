//! Where constraints are flat, or meet in a cusp, a point far from them misses them by very little, and no finite
//! multipliers hold it. So the method of multipliers stops short, or finds them infeasible. Its end is then projected onto
//! the constraints, and the search goes on from there.

use super::constrained::{self, Scaling};
use super::minimum::Method;
use super::objective::{Objective, Point, Unbounded};
use super::poll::Findings;
use super::projection::{ActiveSet, project};
use super::{Budget, Given};
use crate::error::Result;
use crate::numerics::linear::{Column, Matrix, Svd};
use crate::numerics::{VectorFunction, scatter};

/// A minimum under constraints of any shape.
pub(super) fn solve(
    objective: &mut Objective,
    method: Method,
    mut end: Point,
    budget: &mut Budget,
) -> Result<Findings> {
    let coarse = objective.space.clone();
    let first = constrained::solve(objective, method, &mut end, budget);
    match &first {
        Ok(findings) => end = findings.lowest.clone(),
        Err(error) if error.is_fatal() || error.attachment::<Unbounded>().is_some() => return first,
        Err(_) => {}
    }
    let mut active = ActiveSet::default();
    if active.tangents(objective, &end)?.are_met() && first.is_ok() {
        return first;
    }
    let fine = std::mem::replace(&mut objective.space, coarse);
    let projected = project(objective, active.clone(), end.clone())?;
    let reach = |point: &Point| objective.space.reach(&(&point.x - &end.x), &end.x);
    match (first, projected) {
        (Ok(findings), Some(lowest))
            if reach(&lowest) <= 3e-7 && (&lowest.x - &end.x).amax() <= 1e-3 * end.x.amax() =>
        {
            objective.space = fine;
            Ok(Findings { lowest, ..findings })
        }
        (Ok(findings), Some(mut lowest)) if reach(&lowest) <= 0.2 => {
            let slopes = constrained::rescale(objective, &end, Scaling::BySpans)
                .and_then(|()| active.tangents(objective, &end))?
                .slopes;
            let pinned = solve_pinned(objective, method, &lowest, &slopes, budget);
            for outcome in [pinned, solve_from_boundary(objective, method, lowest.clone(), budget)] {
                match outcome {
                    Ok(other) if other.lowest.results[0] < lowest.results[0] => lowest = other.lowest,
                    Ok(_) => {}
                    Err(error) => drop(error.unless_fatal()?),
                }
            }
            Ok(Findings { lowest, ..findings })
        }
        // The end may be at the top of a constraint, where no slope leads out.
        (first, _) => {
            let offset = objective
                .space
                .sizes(&end.x)
                .map_with_location(|index, _, size| 0.1 * size * scatter(index).abs());
            for side in [1.0, -1.0] {
                let beside = objective.at(&end.x + &offset * side)?;
                if let Some(point) = project(objective, active.clone(), beside)? {
                    // Anything is level at a scale that is fine enough.
                    return solve_from_boundary(objective, method, point, budget)
                        .map(|found| Findings { level: Vec::new(), ..found });
                }
            }
            objective.space = fine;
            first
        }
    }
}

/// From a point on the constraints, with the scales that it and they have there.
fn solve_from_boundary(
    objective: &mut Objective,
    method: Method,
    mut point: Point,
    budget: &mut Budget,
) -> Result<Findings> {
    objective.space.shrink_together(&point.x, &objective.space.small(&point.x));
    let findings =
        constrained::solve_at_scale(objective, method, &mut point, Scaling::ByFirstSlopes, budget)?;
    projected(objective, findings)
}

/// With x held as it is along the ways in which the constraints' `slopes` are slight. The rest of the problem is regular.
fn solve_pinned(
    objective: &mut Objective,
    method: Method,
    point: &Point,
    slopes: &Matrix,
    budget: &mut Budget,
) -> Result<Findings> {
    let space = &objective.space;
    let inside =
        slopes.map_with_location(|_, j, slope| if space.blocks(j, point.x[j], 0.0) { 0.0 } else { slope });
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

fn projected(objective: &mut Objective, findings: Findings) -> Result<Findings> {
    let end = objective.at(findings.lowest.x.clone())?;
    let lowest = project(objective, ActiveSet::default(), end)?
        .ok_or_else(|| constrained::too_flat(&findings.lowest))?;
    Ok(Findings { lowest, ..findings })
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
