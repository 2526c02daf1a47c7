//! The method of lines: the values at the unknown nodes, as a system for the integrators.

use std::sync::Arc;

use super::assembly::{Assembler, CENTRE, Stencils, Unknowns};
use super::problem::{Equation, Method, Problem};
use crate::error::{Error, Result};
use crate::numerics::{Cholesky, largest};
use crate::ode::{Entry, Jacobian, System};
use crate::text;

/// (row, column, value)
type Entries = Vec<(u32, u32, f64)>;

pub(super) struct Lines {
    pub problem: Arc<Problem>,
    unknowns: Unknowns,
    stiffness: Stencils,
    /// Each unknown's own share of the mass.
    weights: Vec<f64>,
    /// The elements' mass matrix, and its factor.
    mass: Option<(Entries, Cholesky)>,
    /// With the time that it is for.
    load: (f64, Vec<f64>),
    all: Vec<f64>,
}

impl Lines {
    pub fn new(problem: Arc<Problem>) -> Result<Self> {
        let (grid, assembler) = (&problem.grid, Assembler::new(&problem));
        let (unknowns, masses) = (Unknowns::new(grid), assembler.mass()?);
        let weights: Vec<f64> =
            unknowns.nodes.iter().map(|&node| masses.0[grid.index(node)].iter().sum()).collect();
        let mass = (problem.method == Method::Elements).then(|| {
            let mut entries: Vec<_> = unknowns.entries(grid, &masses).collect();
            // Mass that is shared with a moving side would need the side's rates. Lumping it keeps the order.
            if grid.values().any(|value| value.varies_in_time) {
                let mut shared = weights.clone();
                entries.iter().for_each(|&(row, _, mass)| shared[row as usize] -= mass);
                entries.extend((0..).zip(shared).map(|(row, mass)| (row, row, mass)));
            }
            let mut factor = Cholesky::in_given_order();
            let is_factored = factor.factor(weights.len(), entries.iter().copied());
            is_factored
                .then_some((entries, factor))
                .ok_or_else(|| Error::invalid("`speed` varies too widely for elements"))
        });
        let (stiffness, load, all) =
            (assembler.stiffness()?, (0.0, assembler.load(0.0)?), vec![0.0; grid.len()]);
        Ok(Self { unknowns, stiffness, weights, mass: mass.transpose()?, load, all, problem })
    }

    /// u, and then a wave's uₜ.
    pub fn start(&self) -> Result<Vec<f64>> {
        let Problem { initial, velocity, grid, equation, .. } = &*self.problem;
        let parts = &[initial, velocity][..*equation as usize];
        parts
            .iter()
            .flat_map(|part| self.unknowns.nodes.iter().map(|&node| part.at(grid.place(node), 0.0)))
            .collect()
    }

    pub fn values(&self, y: &[f64], time: f64) -> Result<Vec<f64>> {
        self.unknowns.values(&self.problem.grid, y, time)
    }

    /// A bound on the eigenvalues of M⁻¹ K; for differences, Gershgorin's.
    pub fn stiffest(&self) -> Result<f64> {
        let own = |(&node, weight)| 2.0 * self.stiffness.0[self.problem.grid.index(node)][CENTRE] / weight;
        match self.mass {
            Some(_) => Assembler::new(&self.problem).stiffest_element(),
            None => Ok(largest(self.unknowns.nodes.iter().zip(&self.weights).map(own))),
        }
    }

    /// About how large u gets, given the times at which the data peak.
    pub fn amplitude(&mut self, start: &[f64], peaks: Vec<f64>) -> Result<f64> {
        let problem = self.problem.clone();
        let cells = largest(problem.grid.0.iter().map(|axis| axis.cells as f64));
        let lasting = problem
            .duration
            .min((cells * cells / self.stiffest()?).powf(1.0 / f64::from(problem.equation as u8)));
        let (u, velocities) = start.split_at(self.weights.len());
        let mut most = largest(velocities.iter().copied()) * lasting;
        for time in (0..if problem.is_driven() { 32 } else { 1 })
            .map(|k| problem.duration * (0.618_034 * f64::from(k)).fract())
            .chain(peaks)
        {
            self.prepare(time, u)?;
            let supply = largest(
                self.unknowns
                    .nodes
                    .iter()
                    .zip(&self.weights)
                    .map(|(&node, weight)| self.load.1[problem.grid.index(node)] / weight),
            );
            most = most
                .max(largest(self.all.iter().copied()))
                .max(supply * lasting.powi(problem.equation as i32));
        }
        Ok(most)
    }

    fn prepare(&mut self, time: f64, u: &[f64]) -> Result<()> {
        if self.problem.source.varies_in_time && self.load.0 != time {
            self.load = (time, Assembler::new(&self.problem).load(time)?);
        }
        self.unknowns.spread(&self.problem.grid, u, time, &mut self.all)
    }
}

impl System for Lines {
    fn positions(&self) -> usize {
        if self.problem.equation == Equation::Wave { self.weights.len() } else { 0 }
    }

    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.prepare(t, y)?;
        self.unknowns.imbalance(&self.problem.grid, &self.stiffness, &self.load.1, &self.all, out);
        match &mut self.mass {
            Some((_, factor)) => drop(factor.solve(out, 0.0)),
            None => out.iter_mut().zip(&self.weights).for_each(|(out, weight)| *out /= weight),
        }
        Ok(())
    }

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let (rates, rest) = out.split_at_mut(self.positions());
        rates.copy_from_slice(&y[y.len() - rates.len()..]);
        self.acceleration(t, y, rest)
    }

    fn linearise(&mut self, _: f64, _: &[f64], out: &mut Jacobian) -> Result<()> {
        let is_wave = self.positions() > 0;
        out.entries.extend(self.unknowns.entries(&self.problem.grid, &self.stiffness).map(
            |(row, column, k)| {
                let slope = -k / self.weights[row as usize];
                Entry {
                    row,
                    column,
                    by_position: if is_wave { slope } else { 0.0 },
                    by_value: if is_wave { 0.0 } else { slope },
                }
            },
        ));
        if let Some((mass, _)) = &self.mass {
            out.inertia.extend(
                mass.iter().map(|&(row, column, mass)| (row, column, mass / self.weights[row as usize])),
            );
            out.inertia.extend((0..self.weights.len() as u32).map(|row| (row, row, -1.0)));
        }
        out.weights.clone_from(&self.weights);
        out.is_symmetric = true;
        Ok(())
    }

    fn describe(&self, component: usize) -> String {
        let place = self.problem.grid.place(self.unknowns.nodes[component % self.weights.len()]);
        format!("u at {}", text::list(&place[..self.problem.grid.dimensions()]))
    }

    fn check_interrupt(&self) -> Result<()> {
        self.problem.context.check_interrupt()
    }

    fn ignores_velocity(&self) -> bool {
        self.positions() > 0
    }
}
