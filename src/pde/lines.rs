//! The method of lines for one species: the rates of its values at the unknown nodes.

use std::sync::Arc;

use super::assembly::{Assembler, CENTRE, Load, Stencils};
use super::problem::{Equation, Method, Problem};
use super::unknowns::Unknowns;
use crate::error::{Error, Result};
use crate::numerics::{Cholesky, largest};

/// (row, column, value)
type Entries = Vec<(u32, u32, f64)>;

pub(super) struct Lines {
    pub problem: Arc<Problem>,
    pub unknowns: Unknowns,
    stiffness: Stencils,
    /// Each unknown's own share of the mass.
    pub weights: Vec<f64>,
    /// The elements' mass matrix, and its factor.
    mass: Option<(Entries, Cholesky)>,
    /// Whether the coefficient has features within a cell.
    is_layered: bool,
    load: Load,
    /// u at all nodes, as of the last `prepare`.
    pub values: Vec<f64>,
}

impl Lines {
    pub fn new(problem: Arc<Problem>) -> Result<Self> {
        let (grid, assembler) = (&problem.grid, Assembler::new(&problem));
        let (unknowns, (masses, has_rough_mass)) = (Unknowns::new(&problem), assembler.mass()?);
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
        let (stiffness, has_rough_stiffness) = assembler.stiffness()?;
        Ok(Self {
            unknowns,
            stiffness,
            weights,
            mass: mass.transpose()?,
            is_layered: has_rough_mass || has_rough_stiffness,
            load: Load::new(&problem)?,
            values: vec![0.0; grid.len()],
            problem,
        })
    }

    /// u at time 0, or with `order` 1 a wave's uₜ.
    pub fn start(&self, order: usize) -> Result<Vec<f64>> {
        let problem = &*self.problem;
        let quantity = [&problem.initial, &problem.velocity][order];
        let (value, mut start) = (|point| quantity.at(point, 0.0), vec![None; self.weights.len()]);
        let mut averager = problem.averager_with_mass(quantity);
        for moment in averager.weighed_moments(0.0, value, |it| problem.capacity(it))? {
            self.unknowns.number(moment.index).inspect(|&number| start[number] = Some(moment.mean()));
        }
        let nodes = self.unknowns.nodes.iter().zip(start);
        nodes.map(|(&node, mean)| mean.map_or_else(|| value(problem.grid.place(node)), Ok)).collect()
    }

    pub fn shares_mass(&self) -> bool {
        self.mass.is_some()
    }

    pub fn stiffness_entries(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        self.unknowns.entries(&self.problem.grid, &self.stiffness)
    }

    pub fn mass_entries(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        let lumped = (0..).zip(&self.weights).map(|(row, &weight)| (row, row, weight));
        self.mass.iter().flat_map(|mass| mass.0.iter().copied()).chain(lumped.filter(|_| self.mass.is_none()))
    }

    /// A bound on the eigenvalues of M⁻¹ K; for differences, Gershgorin's.
    pub fn stiffest(&self) -> Result<f64> {
        let grid = &self.problem.grid;
        let own = |(&node, weight)| 2.0 * self.stiffness.0[grid.index(node)][CENTRE] / weight;
        let lumped = largest(self.unknowns.nodes.iter().zip(&self.weights).map(own));
        match self.mass {
            None => Ok(lumped),
            // Along each axis, an element's mass is at least a quarter of its lumped one.
            Some(_) if self.is_layered => Ok(lumped * 4f64.powi(grid.dimensions() as i32)),
            Some(_) => Assembler::new(&self.problem).stiffest_element(),
        }
    }

    /// The time in which the slowest mode changes, or the duration if that is less.
    pub fn response_time(&self) -> Result<f64> {
        let cells = largest(self.problem.grid.0.iter().map(|axis| axis.cells as f64));
        let power = if self.problem.equation == Equation::Wave { 0.5 } else { 1.0 };
        Ok(self.problem.duration.min((cells * cells / self.stiffest()?).powf(power)))
    }

    /// About how large the sides and the source make u, if they stay for a `span` as they are at this time.
    pub fn forced_size(&mut self, time: f64, span: f64) -> Result<f64> {
        self.prepare(time, (&vec![0.0; self.weights.len()], 1.0))?;
        let loads =
            self.unknowns.nodes.iter().map(|&node| self.load.values[self.problem.grid.index(node)].abs());
        let supply = loads.sum::<f64>() / self.weights.iter().sum::<f64>();
        Ok(largest(self.values.iter().copied()).max(supply * span.powi(self.problem.equation as i32)))
    }

    /// Takes the unknowns with their unit.
    pub fn prepare(&mut self, time: f64, u: (&[f64], f64)) -> Result<()> {
        self.load.move_to(&self.problem, time)?;
        self.unknowns.spread(&self.problem.grid, u, time, &mut self.values)
    }

    /// M⁻¹ (f − K u)
    pub fn rates(&mut self, time: f64, u: (&[f64], f64), out: &mut [f64]) -> Result<()> {
        self.prepare(time, u)?;
        self.unknowns.imbalance(&self.problem.grid, &self.stiffness, &self.load.values, &self.values, out);
        match &mut self.mass {
            Some((_, factor)) => drop(factor.solve(out, 0.0)),
            None => out.iter_mut().zip(&self.weights).for_each(|(out, weight)| *out /= weight),
        }
        Ok(())
    }
}
