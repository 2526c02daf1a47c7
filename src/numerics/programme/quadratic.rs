//! Hands a convex quadratic programme to Clarabel, an interior-point method, and polishes its answer.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{
    DefaultInfo, DefaultSettings, DefaultSolution, DefaultSolver, IPSolver, SolverStatus, SupportedConeT,
};

use super::{Programme, Row, Unbounded, infeasible, unbounded, unsolved};
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, Matrix, equilibrator};
use crate::numerics::{first_normal, largest};
use crate::platform::budget;
use crate::thresholds::MAX_SIZE_FOR_POLISHING;

/// A limit this many units away would spoil the solver's arithmetic. It is left out until x needs it.
const FAR: f64 = 1e3;

/// In a unit of x that brings it near 1, since the solver's tolerances are absolute too.
struct Scaled {
    p: Matrix,
    q: Column,
    /// Equalities first, and the bounds last.
    rows: Vec<Row>,
}

/// Returns x and the count of iterations.
pub(super) fn solve(programme: &Programme, p: &Matrix) -> Result<(Column, usize)> {
    crate::numerics::linear::check_budget(p, 1.0)?;
    check_convex(p)?;
    let units = units(programme, p);
    let p = p.map_with_location(|i, j, entry| entry * units[i] * units[j]);
    let (x, iterations) = solve_levelled(&programme.in_units(&units, Row::levelled), &p)?;
    Ok((x.component_mul(&units), iterations))
}

/// For each unknown, one in which its curvature is about 1; or else it weighs as much as the curved ones in some row.
fn units(programme: &Programme, p: &Matrix) -> Column {
    let curved = p.diagonal().map(|entry| if entry > 0.0 { equilibrator([entry.sqrt()]) } else { 0.0 });
    let costs = Column::from(programme.costs.clone());
    let rows = programme.rows.iter().map(|row| &row.a).chain([&costs]);
    let sizes: Vec<(&Column, f64)> =
        rows.map(|a| (a, a.component_mul(&curved).amax())).filter(|row| row.1 > 0.0).collect();
    curved.map_with_location(|index, _, unit| {
        if unit > 0.0 { unit } else { equilibrator(sizes.iter().map(|(a, size)| a[index] / size)) }
    })
}

fn solve_levelled(programme: &Programme, p: &Matrix) -> Result<(Column, usize)> {
    let (q, mut rows) = (Column::from(programme.costs.clone()), programme.rows.clone());
    rows.sort_by_key(|row| !row.is_equality);
    for (index, &[low, high]) in programme.bounds.iter().enumerate() {
        let row = |(sign, b): (f64, f64)| Row {
            a: Column::from_fn(q.len(), |at, _| if at == index { sign } else { 0.0 }),
            b,
            is_equality: false,
        };
        rows.extend([(-1.0, -low), (1.0, high)].into_iter().filter(|side| side.1.is_finite()).map(row));
    }
    // How far the constraints push x from 0, how far q pulls it, and how far it can go.
    let pushed = largest(rows.iter().map(|row| if row.is_equality { row.b } else { row.b.min(0.0) }));
    let (pulled, room) = (q.amax() / p.amax(), largest(rows.iter().map(|row| row.b)));
    let guess = first_normal([pushed.max(pulled.min(room)), pulled]);

    let (mut unit, mut iterations, mut best) = (1.0 / equilibrator([guess]), 0, None);
    let (mut rescalings, usual) = (0..3, largest([p.amax() * unit * unit, q.amax() * unit]));
    loop {
        let level = equilibrator([p.amax() * unit * unit, q.amax() * unit]);
        let in_unit = rows.iter().map(|row| Row { b: row.b / unit, ..row.clone() }).collect();
        let scaled = Scaled { p: p * (level * unit * unit), q: &q * (level * unit), rows: in_unit };
        let found = match scaled.interior() {
            Err(error) if best.is_some() && !error.is_fatal() => break,
            // A far limit may stop the way down, or a curvature that is slight in this unit.
            Err(error) if error.attachment::<Unbounded>().is_some() => {
                let stops = rows.iter().map(|row| row.b).filter(|&b| b > FAR * unit);
                let stops = stops.chain(Some(pulled).filter(|&pulled| pulled > 10.0 * unit));
                unit =
                    1.0 / equilibrator([stops.filter(|&stop| stop < 1e150).reduce(f64::min).ok_or(error)?]);
                continue;
            }
            found => found?,
        };
        iterations += found.iterations as usize;
        // The solver's tolerances are of this unit, which may be far coarser than the problem.
        let is_precise = |x: &Column, gap: f64| {
            let rounding = f64::EPSILON * (scaled.p.abs() * x.abs()).dot(&x.abs());
            gap + rounding <= 1e-7 * (((&scaled.p * x).dot(x) / 2.0 + scaled.q.dot(x)).abs() + usual * level)
        };
        if let Some((x, _)) = scaled.polish(&found).filter(|(x, gap)| is_precise(x, *gap)) {
            return Ok((x * unit, iterations));
        }
        let (x, gap) = (Column::from(found.x), (found.obj_val - found.obj_val_dual).abs());
        let is_inside =
            scaled.rows.iter().all(|row| row.b <= FAR || row.is_equality || row.miss(&x)[0] <= 0.0);
        if found.status == SolverStatus::Solved && is_inside && is_precise(&x, gap) {
            best = Some(&x * unit);
        }
        if (1e-2..1e2).contains(&x.amax()) || rescalings.next().is_none() {
            break;
        }
        unit /= equilibrator([x.amax()]);
    }
    best.map(|x| (x, iterations)).ok_or_else(|| unsolved("it reached only a few digits"))
}

fn check_convex(p: &Matrix) -> Result<()> {
    let levels: Vec<f64> = p.diagonal().iter().map(|entry| equilibrator([entry.abs().sqrt()])).collect();
    let scaled =
        p.map_with_location(|i, j, entry| entry * levels[i] * levels[j] + if i == j { 1e-11 } else { 0.0 });
    scaled.cholesky().map(drop).ok_or_else(|| {
        Error::invalid(
            "`p` must be positive semidefinite: this programme is not convex, and may be unbounded",
        )
        .with_help("`minimize` finds a local minimum")
    })
}

fn sparse(rows: usize, cols: usize, entry: impl Fn(usize, usize) -> f64) -> CscMatrix {
    let (mut starts, mut places, mut values) = (vec![0], Vec::new(), Vec::new());
    for column in 0..cols {
        for (row, value) in (0..rows).map(|row| (row, entry(row, column))).filter(|it| it.1 != 0.0) {
            places.push(row);
            values.push(value);
        }
        starts.push(places.len());
    }
    CscMatrix::new(rows, cols, starts, places, values)
}

impl Scaled {
    fn interior(&self) -> Result<DefaultSolution<f64>> {
        let (n, equalities) = (self.q.len(), self.rows.iter().filter(|row| row.is_equality).count());
        let cones = [
            SupportedConeT::ZeroConeT(equalities),
            SupportedConeT::NonnegativeConeT(self.rows.len() - equalities),
        ];
        let upper = sparse(n, n, |i, j| if i <= j { self.p[(i, j)] } else { 0.0 });
        let a = sparse(self.rows.len(), n, |i, j| self.rows[i].a[j]);
        let limit = |row: &Row| if row.b > FAR && !row.is_equality { f64::MAX } else { row.b };
        let b: Vec<f64> = self.rows.iter().map(limit).collect();
        let settings = DefaultSettings {
            verbose: false,
            tol_gap_abs: 1e-11,
            tol_gap_rel: 1e-11,
            tol_feas: 1e-10,
            ..Default::default()
        };
        let mut solver = DefaultSolver::new(&upper, self.q.as_slice(), &a, &b, &cones, settings)
            .map_err(|error| unsolved(&error.to_string()))?;
        let cost = upper.nnz() + a.nnz();
        solver.set_termination_callback(move |_: &DefaultInfo<f64>| budget::spend(4 + cost).is_err());
        solver.solve();
        // A spent budget stays spent.
        budget::spend(1)?;
        match solver.solution.status {
            SolverStatus::PrimalInfeasible | SolverStatus::AlmostPrimalInfeasible => Err(infeasible()),
            // That shows a way down, but not that there is anywhere to start from.
            SolverStatus::DualInfeasible | SolverStatus::AlmostDualInfeasible if self.q.amax() > 0.0 => {
                Self { p: Matrix::identity(n, n), q: Column::zeros(n), rows: self.rows.clone() }
                    .interior()
                    .and(Err(unbounded()))
            }
            _ => Ok(solver.solution),
        }
    }

    /// An interior point has half of its digits where a constraint only just binds. This solves for the optimum
    /// with the binding rows as equalities, and mends that choice. `None` unless the conditions of optimality hold;
    /// else with how far the value may be off.
    fn polish(&self, found: &DefaultSolution<f64>) -> Option<(Column, f64)> {
        let n = self.q.len();
        let mut binds: Vec<bool> =
            (0..self.rows.len()).map(|k| self.rows[k].is_equality || found.z[k] > found.s[k]).collect();
        let mut passable = None;
        for _ in 0..12 {
            let active: Vec<usize> = (0..binds.len()).filter(|&k| binds[k]).collect();
            let size = Some(n + active.len()).filter(|&size| size <= MAX_SIZE_FOR_POLISHING)?;
            let kkt = Matrix::from_fn(size, size, |i, j| match (i.max(j).checked_sub(n), i.min(j)) {
                (None, _) => self.p[(i, j)],
                (Some(row), column) if column < n => self.rows[active[row]].a[column],
                _ => 0.0,
            });
            let wanted =
                Column::from_fn(size, |i, _| if i < n { -self.q[i] } else { self.rows[active[i - n]].b });
            let mut both =
                Column::from_fn(size, |i, _| if i < n { found.x[i] } else { found.z[active[i - n]] });
            // A slight softness takes rows that repeat and directions that are level. Refinement removes it.
            let softness = |i: usize| if i < n { 1e-13 } else { -1e-13 };
            let soft = kkt.map_with_location(|i, j, entry| entry + f64::from(i == j) * softness(i)).lu();
            for _ in 0..8 {
                both += soft.solve(&(&wanted - &kkt * &both))?;
            }
            let (mut x, slack) = (both.rows(0, n).into_owned(), 1e-12 * both.amax().max(1e-3));
            if x.amax() <= 1e-2 * slack && self.rows.iter().all(|row| row.miss(&(&x * 0.0))[0] <= 0.0) {
                x.fill(0.0);
            }
            let left = (&wanted - &kkt * &both).abs();
            let is_solved = left.iter().all(|&miss| miss <= slack);
            // Each wrong row, and whether it is so by more than the rounding of the largest number.
            let terms = kkt.abs() * both.abs() + wanted.abs();
            let pulling = active.iter().zip(&both.as_slice()[n..]).filter(|&(&k, &z)| {
                let row = &self.rows[k];
                !row.is_equality
                    && (z < -slack || row.a.iter().zip(&terms).any(|(a, size)| z * a.abs() < -1e-9 * size))
            });
            let misses = (0..binds.len()).filter(|&k| !binds[k]).map(|k| (k, self.rows[k].miss(&x)));
            let broken = misses.filter(|&(_, [miss, size])| miss > slack.min(1e-9 * size));
            let broken = broken.map(|(k, [miss, _])| (k, miss > slack));
            let wrong: Vec<(usize, bool)> = pulling.map(|(&k, &z)| (k, z < -slack)).chain(broken).collect();
            let is_clear = wrong.iter().any(|it| it.1);
            if !is_clear && is_solved {
                passable = Some((x, left.dot(&both.abs())));
            }
            if wrong.is_empty() {
                break;
            }
            wrong.into_iter().filter(|it| it.1 == is_clear).for_each(|(k, _)| binds[k] = !binds[k]);
        }
        passable
    }
}
