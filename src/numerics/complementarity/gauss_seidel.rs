//! Projected Gauss-Seidel for one island, whose work goes with its rows, where a factorisation's does not.
//!
//! The sweeps are sped up by nonlinear conjugate gradients (Silcowitz-Hansen, Niebe and Erleben, 2010), which take a
//! sweep's change as the gradient. Equalities are solved all at once in each sweep, so long chains don't slow it.

use nalgebra::Vector3;

use super::{Accuracy, Law, solve_laws};
use crate::error::Result;
use crate::numerics::{BlockRows, Conditioning, Equalities, Six};
use crate::thresholds::{
    CHEAP_CONTACT_UPDATES, MAX_CHEAP_SWEEPS, MAX_FACTOR_COST_WITHOUT_IMPACTS, MAX_FACTOR_COSTS, MAX_SWEEPS,
    MIN_SWEEPS,
};

type Three = Vector3<f64>;

/// What a [`Cone`] is to obey, with w = J z + `offset`.
#[derive(Clone, Copy, Default)]
pub(crate) struct ConeLaw {
    pub offset: Three,
    /// The first row has w = 0, or its λ is at one of these and against w.
    pub bounds: [f64; 2],
    /// The other two have w = 0, or their λ is μ times the first's and against w.
    pub mu: f64,
    pub guess: Three,
}

/// A bounded row on two blocks of z, with two rows of friction.
pub(crate) struct Cone {
    blocks: [u32; 2],
    rows: [[Six; 2]; 3],
    /// |J|², for the first row and for the longer of the others; and 1 over that.
    squares: [f64; 2],
    inverses: [f64; 2],
    /// What its errors count for.
    weight: f64,
    law: ConeLaw,
    pub multiplier: Three,
    /// In the last sweep, and the direction of search.
    change: Three,
    direction: Three,
}

impl Cone {
    pub fn new(blocks: [u32; 2], rows: [[Six; 2]; 3], weight: f64) -> Self {
        let [normal, first, second] = rows.map(|[a, b]| a.norm_squared() + b.norm_squared());
        let squares = [normal, first.max(second)];
        let inverses = squares.map(|square| if square > 0.0 { 1.0 / square } else { 0.0 });
        let [multiplier, change, direction] = [Three::zeros(); 3];
        Self {
            blocks,
            rows,
            squares,
            inverses,
            weight,
            law: ConeLaw::default(),
            multiplier,
            change,
            direction,
        }
    }

    pub fn set_law(&mut self, law: ConeLaw) {
        self.law = law;
    }

    fn is_idle(&self) -> bool {
        self.law.bounds == [0.0; 2]
    }

    #[inline(always)]
    fn times(&self, row: usize, z: &[Six; 2]) -> f64 {
        let [a, b] = &self.rows[row];
        let part = |at: usize| a[at] * z[0][at] + b[at] * z[1][at];
        (part(0) + part(2) + part(4)) + (part(1) + part(3) + part(5))
    }

    #[inline(always)]
    fn push(&self, row: usize, by: f64, z: &mut [Six; 2]) {
        for (z, row) in z.iter_mut().zip(&self.rows[row]) {
            (0..6).for_each(|at| z[at] += by * row[at]);
        }
    }

    /// Makes it obey its law. Gives the square of its change, weighted by the diagonal, and its error before.
    #[inline(always)]
    fn relax(&mut self, all: &mut [Six]) -> [f64; 2] {
        let (a, b, ConeLaw { offset, bounds, mu, .. }) =
            (self.blocks[0] as usize, self.blocks[1] as usize, &self.law);
        let (mut z, before) = ([all[a], all[b]], self.multiplier);
        let normal =
            (before.x - self.inverses[0] * (offset.x + self.times(0, &z))).max(bounds[0]).min(bounds[1]);
        if normal == 0.0 && before == Three::zeros() {
            self.change = before;
            return [0.0; 2];
        }
        self.push(0, normal - before.x, &mut z);
        let p = before.y - self.inverses[1] * (offset.y + self.times(1, &z));
        let q = before.z - self.inverses[1] * (offset.z + self.times(2, &z));
        let (limit, square) = (mu * normal.max(0.0), p * p + q * q);
        let share = if square > limit * limit { limit / square.sqrt() } else { 1.0 };
        self.multiplier = Three::new(normal, share * p, share * q);
        self.change = self.multiplier - before;
        self.push(1, self.change.y, &mut z);
        self.push(2, self.change.z, &mut z);
        [all[a], all[b]] = z;
        let [along, across] = self.squares;
        let errors = Three::new(along * self.change.x, across * self.change.y, across * self.change.z);
        [errors.dot(&self.change), self.weight * errors.x.abs().max(errors.y.abs()).max(errors.z.abs())]
    }
}

/// Bounds on the weighted error of each row.
#[derive(Clone, Copy, Default)]
pub(crate) struct ErrorBounds {
    /// It must get there, whatever that costs.
    pub needed: f64,
    /// It gets there if that is cheap.
    pub wanted: f64,
    /// Nothing moves, so one costly solve may be the last.
    pub is_at_rest: bool,
}

/// Finds multipliers λ, with z = Jᵀ λ, that obey the laws of the cones and the equalities.
#[derive(Default)]
pub(crate) struct GaussSeidel {
    pub cones: Vec<Cone>,
    equalities: Option<Box<EqualityRows>>,
    pub z: Vec<Six>,
}

#[derive(Default)]
struct EqualityRows {
    solver: Equalities,
    weights: Vec<f64>,
    offsets: Vec<f64>,
    multipliers: Vec<f64>,
    direction: Vec<f64>,
    residual: Vec<f64>,
}

impl EqualityRows {
    /// As [`Cone::relax`].
    fn relax(&mut self, z: &mut [Six]) -> [f64; 2] {
        let (rows, mut error) = (&self.solver.rows, 0.0f64);
        for (row, residual) in self.residual.iter_mut().enumerate() {
            let met: f64 =
                rows.entries(row).map(|entry| rows.values[entry].dot(&z[rows.blocks[entry]])).sum();
            *residual = -self.offsets[row] - met;
        }
        self.solver.solve_again(&self.residual);
        self.multipliers.iter_mut().zip(&self.solver.multipliers).for_each(|(sum, more)| *sum += more);
        self.solver.moves().for_each(|(block, by)| z[block] += by);
        // What rows that contradict each other leave is no error of the sweeps.
        let rows = &self.solver.rows;
        for (row, weight) in self.weights.iter().enumerate() {
            let met: f64 =
                rows.entries(row).map(|entry| rows.values[entry].dot(&z[rows.blocks[entry]])).sum();
            error = error.max(weight * (self.residual[row] + self.offsets[row] + met).abs());
        }
        [self.solver.moves().map(|(_, by)| by.norm_squared()).sum(), error]
    }
}

impl GaussSeidel {
    pub fn new(blocks: usize) -> Self {
        Self { z: vec![Six::zeros(); blocks], ..Self::default() }
    }

    /// Factors them. `weights` are what their errors count for.
    pub fn set_equalities(
        &mut self,
        rows: BlockRows,
        weights: Vec<f64>,
        conditioning: Conditioning,
    ) -> Result<()> {
        let (mut all, zeros) = (Box::<EqualityRows>::default(), vec![0.0; rows.len()]);
        all.solver.rows = rows;
        all.solver.solve(&zeros, conditioning)?;
        [all.offsets, all.multipliers, all.direction, all.residual] = std::array::from_fn(|_| zeros.clone());
        all.weights = weights;
        self.equalities = Some(all);
        Ok(())
    }

    /// Each equality has J z + offset = 0.
    pub fn offsets_mut(&mut self) -> &mut [f64] {
        self.equalities.as_mut().map_or(&mut [], |it| &mut it.offsets)
    }

    /// Those of the equalities.
    pub fn multipliers(&self) -> &[f64] {
        self.equalities.as_ref().map_or(&[], |it| &it.multipliers)
    }

    /// Gives the number of sweeps. Where they are slow, as in a tall stack, Newton's method takes over if it can afford to.
    pub fn solve(&mut self, bounds: ErrorBounds) -> Result<usize> {
        self.start_from_guess();
        let acting: Vec<u32> = (0..).zip(&self.cones).filter(|it| !it.1.is_idle()).map(|it| it.0).collect();
        let cheap = (CHEAP_CONTACT_UPDATES / acting.len().max(1)).clamp(MIN_SWEEPS, MAX_CHEAP_SWEEPS);
        let (sweeps, error) = self.sweep_until(&acting, MAX_SWEEPS / 4, |sweeps| {
            if sweeps < cheap { bounds.wanted } else { bounds.needed }
        });
        let affordable = match error {
            _ if error <= bounds.wanted || !error.is_finite() => return Ok(sweeps),
            _ if bounds.is_at_rest && error > 1e-3 * bounds.needed => MAX_FACTOR_COSTS[2],
            _ if bounds.is_at_rest || error > 4.0 * bounds.needed => MAX_FACTOR_COSTS[1],
            _ if bounds.wanted < 1e-2 * bounds.needed => MAX_FACTOR_COST_WITHOUT_IMPACTS,
            _ => MAX_FACTOR_COSTS[0],
        };
        let is_solved = self.factor_cost(&acting) <= affordable && self.solve_by_newton(&acting, bounds)?;
        let is_far = !is_solved && error > 4.0 * bounds.needed;
        Ok(sweeps
            + if is_far { self.sweep_until(&acting, MAX_SWEEPS - sweeps, |_| bounds.needed).0 } else { 0 })
    }

    /// Gives their number, and the error that is left.
    fn sweep_until(&mut self, acting: &[u32], most: usize, bound: impl Fn(usize) -> f64) -> (usize, f64) {
        let (mut before, mut direction) = (self.z.clone(), vec![Six::zeros(); self.z.len()]);
        let mut last_square = 0.0;
        for sweeps in 1.. {
            before.copy_from_slice(&self.z);
            let [square, error] = self.sweep(acting);
            if error <= bound(sweeps) || !square.is_finite() || sweeps >= most || acting.is_empty() {
                return (sweeps, if acting.is_empty() { 0.0 } else { error });
            }
            // Fletcher and Reeves's β. Where the gradient has grown, the search starts afresh.
            let beta = if square < last_square { square / last_square } else { 0.0 };
            last_square = square;
            for cone in acting.iter().map(|&cone| cone as usize) {
                let Cone { multiplier, direction, change, .. } = &mut self.cones[cone];
                *multiplier += beta * *direction;
                *direction = beta * *direction + *change;
            }
            if let Some(EqualityRows { solver, multipliers, direction, .. }) = self.equalities.as_deref_mut()
            {
                for ((multiplier, direction), change) in
                    multipliers.iter_mut().zip(direction).zip(&solver.multipliers)
                {
                    *multiplier += beta * *direction;
                    *direction = beta * *direction + change;
                }
            }
            for ((z, direction), before) in self.z.iter_mut().zip(&mut direction).zip(&before) {
                let change = *z - before;
                *z += beta * *direction;
                *direction = beta * *direction + change;
            }
        }
        unreachable!("the sweeps are limited")
    }

    fn sweep(&mut self, acting: &[u32]) -> [f64; 2] {
        let join = |[sum, most]: [f64; 2], [square, error]: [f64; 2]| [sum + square, most.max(error)];
        let Self { cones, equalities, z } = self;
        let of_cones = acting.iter().fold([0.0; 2], |all, &cone| join(all, cones[cone as usize].relax(z)));
        equalities.as_mut().map_or(of_cones, |equalities| join(of_cones, equalities.relax(z)))
    }

    /// The multiplications of a factorisation, by the widest level of a breadth-first search from a far block.
    fn factor_cost(&self, acting: &[u32]) -> f64 {
        let (len, cones) = (self.z.len(), acting.iter().map(|&it| &self.cones[it as usize]));
        let mut links: Vec<[usize; 2]> =
            cones.map(|it| it.blocks.map(|block| block as usize)).filter(|it| !it.contains(&0)).collect();
        if let Some(rows) = self.equalities.as_ref().map(|it| &it.solver.rows) {
            links.extend(
                (0..rows.len())
                    .filter_map(|row| <[usize; 2]>::try_from(&rows.blocks[rows.entries(row)]).ok()),
            );
        }
        links.dedup();
        let mut neighbours = vec![Vec::new(); len];
        links
            .into_iter()
            .flat_map(|[a, b]| [[a, b], [b, a]])
            .for_each(|[from, to]| neighbours[from].push(to));
        let search = |start: usize| {
            let (mut level, mut is_seen, mut widest, mut last) = (vec![start], vec![false; len], 1, start);
            is_seen[start] = true;
            while let Some(&any) = level.last() {
                (widest, last) = (widest.max(level.len()), any);
                level = level
                    .iter()
                    .flat_map(|&it| &neighbours[it])
                    .copied()
                    .filter(|&it| !std::mem::replace(&mut is_seen[it], true))
                    .collect();
            }
            (last, widest)
        };
        let busiest = (0..len).max_by_key(|&block| neighbours[block].len()).unwrap_or(0);
        240.0 * len as f64 * (search(search(busiest).0).1 as f64).powi(2)
    }

    /// From the multipliers so far. False if it has failed, and changed nothing.
    fn solve_by_newton(&mut self, acting: &[u32], bounds: ErrorBounds) -> Result<bool> {
        let (mut rows, mut laws, mut offsets, mut guess) =
            (BlockRows::default(), Vec::new(), Vec::new(), Vec::new());
        let count = |cone: &Cone| if cone.law.mu > 0.0 { 3 } else { 1 };
        for cone in acting.iter().map(|&it| &self.cones[it as usize]) {
            let normal = match cone.law.bounds {
                [least, f64::INFINITY] => Law::AtLeast(least),
                [least, most] if least == most => Law::Given(most),
                [_, most] => Law::Within(most),
            };
            for (row, law) in [normal, Law::Friction { mu: cone.law.mu, may_stick: false }, Law::Idle]
                .into_iter()
                .enumerate()
                .take(count(cone))
            {
                rows.push(
                    cone.blocks.iter().map(|&it| it as usize).zip(cone.rows[row]).filter(|it| it.0 > 0),
                );
                laws.push(law);
                offsets.push(cone.law.offset[row]);
                guess.push(cone.multiplier[row]);
            }
        }
        if let Some(EqualityRows {
            solver: Equalities { rows: own, .. },
            offsets: own_offsets,
            multipliers,
            ..
        }) = self.equalities.as_deref()
        {
            (0..own.len()).for_each(|row| {
                rows.push(own.entries(row).map(|entry| (own.blocks[entry], own.values[entry])))
            });
            laws.resize(rows.len(), Law::Equal);
            offsets.extend(own_offsets);
            guess.extend(multipliers);
        }
        let accuracy = match bounds.is_at_rest {
            true => Accuracy { max_work: 50.0 * MAX_FACTOR_COSTS[2], ..Accuracy::new(1e-10, 1e-6, 10) },
            false => Accuracy { max_work: 50.0 * MAX_FACTOR_COSTS[1], ..Accuracy::new(1e-7, 1e-4, 4) },
        };
        let solved = solve_laws(&rows, &laws, &offsets, &guess, accuracy)?;
        if solved.is_met {
            let mut rest = solved.multipliers.into_iter();
            for &cone in acting {
                let cone = &mut self.cones[cone as usize];
                (0..count(cone)).zip(&mut rest).for_each(|(row, found)| cone.multiplier[row] = found);
            }
            self.equalities.iter_mut().for_each(|it| it.multipliers = rest.by_ref().collect());
            self.z.fill(Six::zeros());
            solved.moves.into_iter().for_each(|(block, z)| self.z[block] = z);
        }
        Ok(solved.is_met)
    }

    /// A guess that is too great, as after an impact, is scaled to where ½|z|² + λ·offset is least.
    fn start_from_guess(&mut self) {
        self.z.fill(Six::zeros());
        let mut work = 0.0;
        for cone in &mut self.cones {
            cone.multiplier = if cone.is_idle() { Three::zeros() } else { cone.law.guess };
            if cone.multiplier != Three::zeros() {
                let [a, b] = cone.blocks.map(|it| it as usize);
                let mut z = [self.z[a], self.z[b]];
                (0..3).for_each(|row| cone.push(row, cone.multiplier[row], &mut z));
                [self.z[a], self.z[b]] = z;
                work += cone.multiplier.dot(&cone.law.offset);
            }
        }
        if let Some(equalities) = &mut self.equalities {
            equalities.multipliers.fill(0.0);
            equalities.relax(&mut self.z);
            return;
        }
        let share = -work / self.z.iter().map(Six::norm_squared).sum::<f64>();
        if share < 0.9 {
            self.cones.iter_mut().for_each(|cone| cone.multiplier *= share.max(0.0));
            self.z.iter_mut().for_each(|z| *z *= share.max(0.0));
        }
    }
}
