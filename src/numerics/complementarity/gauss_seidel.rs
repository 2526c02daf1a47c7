//! Projected Gauss-Seidel for one island, whose work goes with its rows, where a factorisation's does not.
//!
//! The sweeps are sped up by Nesterov's momentum, which starts afresh when a sweep goes against it (O'Donoghue and
//! Candès, 2015). After each sweep z is projected on the equalities, so long chains don't slow it.

use std::cell::Cell;

use super::cone::{Cone, ConeRows, Five};
use super::domains::{Domains, IsDone};
use crate::error::Result;
use crate::numerics::{BlockRows, Conditioning, Equalities, Six};
use crate::thresholds::{
    CHEAP_CONTACT_UPDATES, MAX_CHEAP_FACTOR_COST, MAX_CHEAP_SWEEPS, MAX_CONES_FOR_EARLY_NEWTON,
    MAX_FACTOR_COST, MAX_FACTOR_COST_AT_REST, MAX_SWEEPS, MIN_SWEEPS,
};

/// An error of so many times the root mean square is an outlier.
const OUTLIER: f64 = 16.0;

/// Bounds on the weighted error of each row.
#[derive(Clone, Copy, Default)]
pub(crate) struct ErrorBounds {
    /// It must get there, whatever that costs.
    pub needed: f64,
    /// It gets there if that is cheap.
    pub wanted: f64,
    /// What is wanted is worth a factorisation.
    pub is_strict: bool,
    /// Nothing moves, so one costly solve may be the last.
    pub is_at_rest: bool,
}

/// Finds multipliers λ, with z = Jᵀ λ, that obey the laws of the cones and the equalities.
#[derive(Default)]
pub(crate) struct GaussSeidel {
    pub cones: Vec<Cone>,
    pub(super) equalities: Option<Box<EqualityRows>>,
    pub z: Vec<Six>,
    /// By block, its domain, where threads may share the sweeps; else empty. Equalities allow none.
    pub homes: Vec<u8>,
    /// What the last solve has left.
    pub error: f64,
}

#[derive(Default)]
pub(super) struct EqualityRows {
    pub solver: Equalities,
    pub offsets: Vec<f64>,
    pub multipliers: Vec<f64>,
    residual: Vec<f64>,
}

thread_local! {
    static DOMAINS: Cell<Domains> = Cell::default();
}

impl EqualityRows {
    /// Moves z onto them, and adds the multipliers that do so.
    #[inline(never)]
    pub fn relax(&mut self, z: &mut [Six]) {
        let Self { solver, offsets, multipliers, residual } = self;
        (0..offsets.len()).for_each(|row| residual[row] = -offsets[row] - solver.rows.times(row, z));
        solver.solve_again(residual);
        multipliers.iter_mut().zip(&solver.multipliers).for_each(|(sum, more)| *sum += more);
        solver.moves().for_each(|(block, by)| z[block] += by);
    }
}

impl GaussSeidel {
    pub fn new(blocks: usize) -> Self {
        Self { z: vec![Six::zeros(); blocks], ..Self::default() }
    }

    /// Factors them.
    pub fn set_equalities(&mut self, rows: BlockRows, conditioning: Conditioning) -> Result<()> {
        let (mut all, zeros) = (Box::<EqualityRows>::default(), vec![0.0; rows.len()]);
        all.solver.rows = rows;
        // The sweeps refine its answers.
        all.solver.solve_roughly(&zeros, conditioning)?;
        [all.offsets, all.multipliers, all.residual] = std::array::from_fn(|_| zeros.clone());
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
    pub fn solve(&mut self, rows: &impl ConeRows, bounds: ErrorBounds) -> Result<usize> {
        const MAX_CONES_KEPT: usize = 50_000;
        let mut domains = DOMAINS.take();
        let sweeps = self.solve_in(rows, bounds, &mut domains);
        if self.cones.len() <= MAX_CONES_KEPT {
            DOMAINS.set(domains);
        }
        sweeps
    }

    /// After their offsets have changed. The cones keep their multipliers.
    pub fn solve_equalities(&mut self) {
        self.equalities.iter_mut().for_each(|it| it.relax(&mut self.z));
    }

    fn solve_in(
        &mut self,
        rows: &impl ConeRows,
        bounds: ErrorBounds,
        domains: &mut Domains,
    ) -> Result<usize> {
        let acting = self.start_from_guess(rows, domains);
        self.error = 0.0;
        if acting == 0 {
            return Ok(1);
        }
        let cheap = (CHEAP_CONTACT_UPDATES / acting).clamp(MIN_SWEEPS, MAX_CHEAP_SWEEPS);
        let close = match bounds {
            // Newton's method soon costs less than more sweeps.
            _ if bounds.is_strict && acting <= MAX_CONES_FOR_EARLY_NEWTON => bounds.needed,
            ErrorBounds { is_at_rest: true, wanted, .. } => wanted,
            ErrorBounds { is_strict: true, wanted, needed, .. } => wanted.max(0.02 * needed),
            ErrorBounds { needed, .. } => needed,
        };
        // Among very many, friction always jams a few, and those are not worth sweeps over all.
        let has_friction = self.cones.iter().any(|cone| cone.frictions() > 0);
        let is_close = |sweeps: usize, error: f64, squares: f64, close: f64| {
            error <= close
                || (has_friction
                    && sweeps >= MAX_CHEAP_SWEEPS
                    && OUTLIER * (squares / acting as f64).sqrt() <= close)
        };
        let is_done = |sweeps, error, squares| {
            error <= bounds.wanted || (sweeps >= cheap && is_close(sweeps, error, squares, close))
        };
        let (mut sweeps, error) = self.sweep_until(domains, MAX_SWEEPS / 4, &is_done);
        let is_far = sweeps == MAX_SWEEPS / 4 && error > 4.0 * bounds.needed;
        let affordable = match error {
            _ if error <= bounds.wanted || !error.is_finite() => return Ok(sweeps),
            _ if bounds.is_at_rest && error > 1e-3 * bounds.needed => MAX_FACTOR_COST_AT_REST,
            _ if is_far || (bounds.is_strict && error > 0.1 * bounds.needed) => MAX_FACTOR_COST,
            _ if bounds.is_strict => MAX_CHEAP_FACTOR_COST,
            _ => 0.0,
        };
        let is_solved = self.can_factor_within(affordable) && self.solve_by_newton(rows, bounds)?;
        if is_solved {
            self.error = bounds.wanted;
        } else if is_far {
            let is_done = |_, error, squares| is_close(MAX_SWEEPS, error, squares, bounds.needed);
            sweeps += self.sweep_until(domains, MAX_SWEEPS - sweeps, &is_done).0;
        }
        if is_far {
            self.add_no_energy(rows);
        }
        Ok(sweeps)
    }

    /// Where friction jams, there may be no answer, and the multipliers grow. If they leave ½|z|² + λ·offset higher than
    /// none would, they are scaled to where it is least.
    fn add_no_energy(&mut self, rows: &impl ConeRows) {
        let (mut base, mut slope) = (vec![Six::zeros(); self.z.len()], 0.0);
        let multipliers = self.multipliers().to_vec();
        if let Some(equalities) = &mut self.equalities {
            equalities.multipliers.fill(0.0);
            equalities.relax(&mut base);
        }
        for (place, Cone { blocks, law, .. }) in self.cones.iter().enumerate() {
            for row in (0..5).filter(|&row| law.multiplier[row] != 0.0) {
                let rate: f64 = rows(place, row)
                    .iter()
                    .zip(blocks)
                    .map(|(entry, &block)| entry.dot(&base[block as usize]))
                    .sum();
                slope += law.multiplier[row] * (law.offset[row] + rate);
            }
        }
        let curvature: f64 = self.z.iter().zip(&base).map(|(z, base)| (z - base).norm_squared()).sum();
        let may_vanish = self.cones.iter().all(|cone| cone.law.bounds[0] <= 0.0);
        let share =
            if may_vanish && slope + curvature / 2.0 > 0.0 { (-slope / curvature).max(0.0) } else { 1.0 };
        self.cones.iter_mut().for_each(|cone| cone.law.multiplier *= share);
        self.z.iter_mut().zip(&base).for_each(|(z, base)| *z = base + share * (*z - base));
        let own = self.equalities.iter_mut().flat_map(|it| &mut it.multipliers);
        own.zip(multipliers).for_each(|(base, found)| *base += share * (found - *base));
    }

    fn sweep_until(&mut self, domains: &mut Domains, most: usize, is_done: &IsDone) -> (usize, f64) {
        let found = domains.sweep((&mut self.z, &self.homes), self.equalities.as_deref_mut(), most, is_done);
        domains.write_multipliers(&mut self.cones);
        self.error = found.1;
        if let Some(equalities) = &mut self.equalities {
            self.z.fill(Six::zeros());
            domains.add_impulses(&mut self.z);
            equalities.multipliers.fill(0.0);
            equalities.relax(&mut self.z);
        }
        found
    }

    /// A guess that is too great, as after an impact, is scaled to where ½|z|² + λ·offset is least. Gives the number
    /// of cones that act.
    fn start_from_guess(&mut self, rows: &impl ConeRows, domains: &mut Domains) -> usize {
        let (mut work, mut acting) = (0.0, 0);
        for cone in &mut self.cones {
            let used = if cone.is_idle() { 0 } else { 1 + 2 * cone.frictions() };
            cone.law.multiplier =
                Five::from_fn(|row, _| if row < used { cone.law.multiplier[row] } else { 0.0 });
            (work, acting) =
                (work + cone.law.multiplier.dot(&cone.law.offset), acting + usize::from(used > 0));
        }
        domains.fill(&self.cones, &self.homes, rows, &mut self.z);
        if let Some(equalities) = &mut self.equalities {
            equalities.multipliers.fill(0.0);
            equalities.relax(&mut self.z);
            return acting;
        }
        let share = (-work / self.z.iter().map(Six::norm_squared).sum::<f64>()).max(0.0);
        if share < 0.9 && work != 0.0 {
            domains.scale_multipliers(share);
            self.z.iter_mut().for_each(|z| *z *= share);
        }
        acting
    }
}
