//! Poisson's equation by differences or elements: K u = f, by a sparse Cholesky factor.

use super::Problem;
use super::assembly::{Assembler, Load};
use super::averaging::Averager;
use super::mesh::Mesh;
use super::unknowns::Unknowns;
use crate::error::{Error, Result};
use crate::numerics::{Cholesky, largest};
use crate::text;

/// The values at all nodes. Where no side gives one, their mean is 0.
pub(super) fn solve(problem: &Problem) -> Result<Vec<f64>> {
    let (grid, assembler) = (&problem.grid, Assembler::new(problem));
    let (mut unknowns, mut stiffness, mut load) =
        (Unknowns::new(problem), assembler.stiffness()?.0, Load::new(problem)?.values);
    let areas = problem.is_floating().then(|| assembler.weigh(|_| Ok(1.0), &[])).transpose()?;
    let whole = grid.0[0].length() * grid.0[1].length();
    if let Some(areas) = &areas {
        let mean = load.iter().sum::<f64>() / whole;
        load.iter_mut().zip(areas).for_each(|(load, area)| *load -= mean * area);
        // A spring to the ground, which carries nothing since the loads cancel. `imbalance` does not see it.
        stiffness.0[0][super::assembly::CENTRE] *= 2.0;
    }
    let (count, mut factor) = (unknowns.nodes.len(), Cholesky::in_given_order());
    let is_factored = factor.factor(count, unknowns.entries(grid, &stiffness));
    let (mut u, mut change, mut all) = (vec![0.0; count], vec![0.0; count], vec![0.0; grid.len()]);
    // On a fine grid the factor loses digits, which refinement wins back.
    for _ in (0..30).take_while(|_| is_factored) {
        problem.context.check_interrupt()?;
        unknowns.spread(grid, (&u, 1.0), 0.0, &mut all)?;
        unknowns.imbalance(grid, &stiffness, &load, &all, &mut change);
        factor.solve(&mut change, 0.0);
        u.iter_mut().zip(&change).for_each(|(u, change)| *u += change);
        if largest(change.iter().copied()) <= 1e-9 * largest(u.iter().chain(&all).copied()) {
            let mut values = unknowns.values(grid, (&u, 1.0), 0.0)?;
            let mean = areas.iter().flatten().zip(&values).map(|(area, u)| area * u).sum::<f64>() / whole;
            values.iter_mut().for_each(|u| *u -= mean);
            return Ok(values);
        }
    }
    Err(Error::diverged("the equations are singular to rounding, and their solution did not converge")
        .with_help("bring the diffusivity's extremes, or the cells' width and height, nearer together"))
}

/// With no side to flow out of, there is a steady state only if the source sums to 0.
pub(super) fn check_balance(problem: &Problem) -> Result<()> {
    let integrals = |order: usize| {
        let [across, up] = problem.grid.0.each_ref().map(|axis| axis.gauss(axis.cells.max(64), order));
        let mut points = across.iter().flat_map(|x| up.iter().map(move |y| (x, y)));
        points.try_fold([0.0; 2], |[net, gross], (x, y)| {
            let part = problem.source.at([x.0, y.0], 0.0)? * x.1 * y.1;
            Ok::<_, Error>([net + part, gross + part.abs()])
        })
    };
    let mut averager = Averager::new(Mesh::of(&problem.grid), problem.source.features(), 0.0);
    let moments = averager.all_moments(|point| problem.source.at(point, 0.0))?;
    let [net, gross, doubt] = if moments.is_empty() {
        let ([rough, _], [other, _], [net, gross]) = (integrals(1)?, integrals(2)?, integrals(3)?);
        [net, gross, (net - rough).abs().max((net - other).abs()).min(0.1 * gross)]
    } else {
        let parts = moments.iter().map(|moment| moment.integral);
        [parts.clone().sum(), parts.map(f64::abs).sum(), 0.0]
    };
    if net.abs() <= 1e-3 * gross + 3.0 * doubt {
        return Ok(());
    }
    let net = text::rounded(net, 3);
    Err(Error::invalid(format!(
        "there is no solution: no side gives a value, so `source` must integrate to 0, and it gives {net}"
    ))
    .with_help("give one side a value, or subtract the source's mean"))
}
