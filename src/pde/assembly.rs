//! The matrices of M u⁽ᵏ⁾ = f − K u, summed cell by cell.
//!
//! Elements are bilinear, with Gauss's 2 × 2 rule. Differences are the five-point scheme in its conservative form:
//! the flux along an edge takes D at the edge's middle, and each node has its own share of the mass.

use super::grid::{Grid, Node};
use super::problem::{Equation, Method, Problem};
use crate::error::Result;

/// For each node, its weights on the 3 × 3 nodes around it.
pub(super) struct Stencils(pub Vec<[f64; 9]>);

pub(super) const CENTRE: usize = 4;

impl Stencils {
    /// The weights that are not 0, each with the index of its node.
    pub fn row<'a>(&'a self, grid: &'a Grid, node: Node) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let beside =
            move |slot: usize| {
                let offsets = [slot / 3, slot % 3];
                grid.twin([0, 1].map(|at| {
                    (node[at] + offsets[at]).checked_sub(1).unwrap_or_else(|| grid.0[at].cells - 1)
                }))
            };
        let weights = self.0[grid.index(node)].iter().enumerate().filter(|weight| *weight.1 != 0.0);
        weights.map(move |(slot, &weight)| (grid.index(beside(slot)), weight))
    }
}

/// A point of the rule for a cell.
struct Station {
    /// In shares of the cell.
    place: [f64; 2],
    weight: f64,
    /// The hat function of each corner, and the parts of its gradient that count here.
    hats: Vec<f64>,
    slopes: Vec<[f64; 2]>,
}

pub(super) struct Assembler<'a> {
    problem: &'a Problem,
    corners: Vec<Node>,
    /// The rules for K, and for M and f.
    fluxes: Vec<Station>,
    masses: Vec<Station>,
}

impl<'a> Assembler<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let (axes, is_line) = (&problem.grid.0, problem.grid.dimensions() == 1);
        let corners: Vec<Node> = [[0, 0], [1, 0], [0, 1], [1, 1]][..if is_line { 2 } else { 4 }].into();
        let rule = |across: &[f64], up: &[f64], counts: [bool; 2]| {
            let up = if is_line { &[0.0] } else { up };
            let weight = axes[0].spacing() * axes[1].spacing() / (across.len() * up.len()) as f64;
            let station = |place: [f64; 2]| {
                let ramp =
                    |corner: &Node, at: usize| if corner[at] == 1 { place[at] } else { 1.0 - place[at] };
                let slope = |corner: &Node, at: usize| {
                    (2.0 * corner[at] as f64 - 1.0) / axes[at].spacing()
                        * ramp(corner, 1 - at)
                        * f64::from(counts[at] && axes[at].cells > 0)
                };
                Station {
                    place,
                    weight,
                    hats: corners.iter().map(|corner| ramp(corner, 0) * ramp(corner, 1)).collect(),
                    slopes: corners.iter().map(|corner| [slope(corner, 0), slope(corner, 1)]).collect(),
                }
            };
            across.iter().flat_map(|&x| up.iter().map(move |&y| [x, y])).map(station).collect::<Vec<_>>()
        };
        let (gauss, ends) = ([-1.0, 1.0].map(|side| 0.5 + side / 12f64.sqrt()), [0.0, 1.0]);
        let (fluxes, masses) = if problem.method == Method::Elements {
            (rule(&gauss, &gauss, [true; 2]), rule(&gauss, &gauss, [true; 2]))
        } else {
            let upward = if is_line { Vec::new() } else { rule(&ends, &[0.5], [false, true]) };
            (
                rule(&[0.5], &ends, [true, false]).into_iter().chain(upward).collect(),
                rule(&ends, &ends, [false; 2]),
            )
        };
        Self { problem, corners, fluxes, masses }
    }

    /// Visits each station of each cell, with its place and the indices of the cell's corners.
    fn visit(
        &self,
        rule: &[Station],
        mut visit: impl FnMut(&Station, [f64; 2], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let (grid, mut indices) = (&self.problem.grid, Vec::new());
        for i in 0..grid.0[0].cells {
            self.problem.context.check_interrupt()?;
            for j in 0..grid.0[1].cells.max(1) {
                indices.clear();
                indices.extend(
                    self.corners.iter().map(|corner| grid.index(grid.twin([i + corner[0], j + corner[1]]))),
                );
                for station in rule {
                    visit(
                        station,
                        [
                            grid.0[0].place(i as f64 + station.place[0]),
                            grid.0[1].place(j as f64 + station.place[1]),
                        ],
                        &indices,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn matrix(
        &self,
        rule: &[Station],
        density: impl Fn([f64; 2]) -> Result<f64>,
        product: impl Fn(&Station, usize, usize) -> f64,
    ) -> Result<Stencils> {
        let mut stencils = vec![[0.0; 9]; self.problem.grid.len()];
        self.visit(rule, |station, place, indices| {
            let weight = station.weight * density(place)?;
            for (a, from) in self.corners.iter().enumerate() {
                for (b, to) in self.corners.iter().enumerate() {
                    stencils[indices[a]][CENTRE + 3 * to[0] + to[1] - 3 * from[0] - from[1]] +=
                        weight * product(station, a, b);
                }
            }
            Ok(())
        })?;
        Ok(Stencils(stencils))
    }

    /// K = ∫ D ∇φ·∇φ
    pub fn stiffness(&self) -> Result<Stencils> {
        let product = |it: &Station, a: usize, b: usize| {
            it.slopes[a][0] * it.slopes[b][0] + it.slopes[a][1] * it.slopes[b][1]
        };
        self.matrix(&self.fluxes, |place| self.problem.conductance(place), product)
    }

    /// M = ∫ m φ φ
    pub fn mass(&self) -> Result<Stencils> {
        self.matrix(&self.masses, |place| self.problem.capacity(place), |it, a, b| it.hats[a] * it.hats[b])
    }

    /// ∫ density φ, for each node. The density is not asked for where it counts for no unknown.
    pub fn weigh(&self, density: impl Fn([f64; 2]) -> Result<f64>) -> Result<Vec<f64>> {
        let (grid, mut sums) = (&self.problem.grid, vec![0.0; self.problem.grid.len()]);
        self.visit(&self.masses, |station, place, indices| {
            let is_fixed = |at: usize| {
                (0..2).any(|end| place[at] == grid.0[at].range[end] && grid.0[at].is_fixed()[end])
            };
            if !is_fixed(0) && !is_fixed(1) {
                let weight = station.weight * density(place)?;
                indices.iter().zip(&station.hats).for_each(|(&index, hat)| sums[index] += weight * hat);
            }
            Ok(())
        })?;
        Ok(sums)
    }

    /// f = ∫ m s φ
    pub fn load(&self, time: f64) -> Result<Vec<f64>> {
        match self.problem.source.constant {
            Some(0.0) => Ok(vec![0.0; self.problem.grid.len()]),
            _ => self.weigh(|place| Ok(self.problem.capacity(place)? * self.problem.supply(place, time)?)),
        }
    }

    /// A bound on the eigenvalues of M⁻¹ K for elements: that of the stiffest cell by itself.
    pub fn stiffest_element(&self) -> Result<f64> {
        let mut most = 0.0f64;
        self.visit(&self.masses, |_, place, _| {
            most = most.max(self.problem.coefficient.positive_at(place)?);
            Ok(())
        })?;
        let axes = self.problem.grid.0.iter().filter(|axis| axis.cells > 0);
        Ok(most.powi(if self.problem.equation == Equation::Wave { 2 } else { 1 })
            * axes.map(|axis| 12.0 / axis.spacing().powi(2)).sum::<f64>())
    }
}

/// Numbers the unknown nodes.
pub(super) struct Unknowns {
    pub nodes: Vec<Node>,
    /// By the index of a node; `GIVEN` for one that is not among them.
    numbers: Vec<u32>,
    /// The nodes on sides that give values, by index.
    given: Vec<(usize, [f64; 2])>,
}

const GIVEN: u32 = u32::MAX;

impl Unknowns {
    pub fn new(grid: &Grid) -> Self {
        let (nodes, mut numbers) = (grid.unknowns(), vec![GIVEN; grid.len()]);
        (0..).zip(&nodes).for_each(|(number, &node)| numbers[grid.index(node)] = number);
        let given =
            grid.nodes().filter(|&node| grid.twin(node) == node && numbers[grid.index(node)] == GIVEN);
        Self { given: given.map(|node| (grid.index(node), grid.place(node))).collect(), nodes, numbers }
    }

    /// (row, column, value) of a matrix among them.
    pub fn entries<'a>(
        &'a self,
        grid: &'a Grid,
        matrix: &'a Stencils,
    ) -> impl Iterator<Item = (u32, u32, f64)> + Clone + 'a {
        let row = move |(row, &node)| {
            matrix.row(grid, node).map(move |(index, weight)| (row, self.numbers[index], weight))
        };
        (0..).zip(&self.nodes).flat_map(row).filter(|entry| entry.1 != GIVEN)
    }

    /// Writes the values at all nodes that repeat no other.
    pub fn spread(&self, grid: &Grid, u: &[f64], time: f64, all: &mut [f64]) -> Result<()> {
        self.nodes.iter().zip(u).for_each(|(&node, &value)| all[grid.index(node)] = value);
        for &(index, place) in &self.given {
            all[index] = grid.given(place, time)?.unwrap_or(0.0);
        }
        Ok(())
    }

    /// The values at all nodes.
    pub fn values(&self, grid: &Grid, u: &[f64], time: f64) -> Result<Vec<f64>> {
        let mut all = vec![0.0; grid.len()];
        self.spread(grid, u, time, &mut all)?;
        Ok(grid.nodes().map(|node| all[grid.index(grid.twin(node))]).collect())
    }

    /// f − K u for each, from the values at all nodes. K's rows sum to 0, so it takes differences, which round less.
    pub fn imbalance(&self, grid: &Grid, stiffness: &Stencils, load: &[f64], all: &[f64], out: &mut [f64]) {
        for (&node, out) in self.nodes.iter().zip(out) {
            let here = grid.index(node);
            *out = stiffness
                .row(grid, node)
                .fold(load[here], |sum, (index, weight)| sum - weight * (all[index] - all[here]));
        }
    }
}
