//! The matrices of M u⁽ᵏ⁾ = f − K u, summed cell by cell.
//!
//! Elements are bilinear, with Gauss's 2 × 2 rule. Differences are the five-point scheme in its conservative form:
//! the flux along an edge takes D at the edge's middle, and each node has its own share of the mass.
//! Where those samples would miss a feature of the data, both take means instead.

use super::averaging::{Averager, Moment};
use super::grid::{Grid, Node};
use super::layers::Layers;
use super::mesh::Mesh;
use super::problem::{Equation, Method, Problem};
use crate::error::Result;

/// For each node, its weights on the 3 × 3 nodes around it.
pub(super) struct Stencils(pub Vec<[f64; 9]>);

pub(super) const CENTRE: usize = 4;

impl Stencils {
    /// The weights that are not 0, each with the index of its node.
    pub fn row<'a>(&'a self, grid: &'a Grid, node: Node) -> impl Iterator<Item = (usize, f64)> + Clone + 'a {
        let beside = move |slot: usize| {
            let ahead = [node[0] + slot / 3, node[1] + slot % 3];
            grid.twin([0, 1].map(|at| ahead[at].checked_sub(1).unwrap_or_else(|| grid.0[at].cells - 1)))
        };
        let weights = self.0[grid.index(node)].iter().enumerate().filter(|weight| *weight.1 != 0.0);
        weights.map(move |(slot, &weight)| (grid.index(beside(slot)), weight))
    }
}

/// A point of the rule for a cell.
struct QuadraturePoint {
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
    /// The middles of the edges, for the differences' K.
    edges: Vec<QuadraturePoint>,
    /// The corners, for their M.
    vertices: Vec<QuadraturePoint>,
    /// The elements' rule.
    gauss: Vec<QuadraturePoint>,
}

impl<'a> Assembler<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        let (axes, is_line) = (&problem.grid.0, problem.grid.dimensions() == 1);
        let corners: Vec<Node> = [[0, 0], [1, 0], [0, 1], [1, 1]][..if is_line { 2 } else { 4 }].into();
        let rule = |across: &[f64], up: &[f64], counts: [bool; 2]| {
            let up = if is_line { &[0.0] } else { up };
            let weight = axes[0].spacing() * axes[1].spacing() / (across.len() * up.len()) as f64;
            let point = |place: [f64; 2]| {
                let ramp =
                    |corner: &Node, at: usize| if corner[at] == 1 { place[at] } else { 1.0 - place[at] };
                let slope = |corner: &Node, at: usize| {
                    (2.0 * corner[at] as f64 - 1.0) / axes[at].spacing()
                        * ramp(corner, 1 - at)
                        * f64::from(counts[at] && axes[at].cells > 0)
                };
                QuadraturePoint {
                    place,
                    weight,
                    hats: corners.iter().map(|corner| ramp(corner, 0) * ramp(corner, 1)).collect(),
                    slopes: corners.iter().map(|corner| [slope(corner, 0), slope(corner, 1)]).collect(),
                }
            };
            across.iter().flat_map(|&x| up.iter().map(move |&y| [x, y])).map(point).collect::<Vec<_>>()
        };
        let (gauss, ends) = ([-1.0, 1.0].map(|side| 0.5 + side / 12f64.sqrt()), [0.0, 1.0]);
        let upward = if is_line { Vec::new() } else { rule(&ends, &[0.5], [false, true]) };
        let edges = rule(&[0.5], &ends, [true, false]).into_iter().chain(upward).collect();
        let [vertices, gauss] = [ends, gauss].map(|places| rule(&places, &places, [true; 2]));
        Self { problem, corners, edges, vertices, gauss }
    }

    /// Visits each point of each cell, with its place and the indices of the cell's corners.
    fn visit(
        &self,
        rule: &[QuadraturePoint],
        mut visit: impl FnMut(&QuadraturePoint, [f64; 2], &[usize]) -> Result<()>,
    ) -> Result<()> {
        let (grid, mut indices) = (&self.problem.grid, Vec::new());
        for i in 0..grid.0[0].cells {
            self.problem.context.check_interrupt()?;
            for j in 0..grid.0[1].cells.max(1) {
                indices.clear();
                let nodes = self.corners.iter().map(|corner| grid.twin([i + corner[0], j + corner[1]]));
                indices.extend(nodes.map(|node| grid.index(node)));
                for point in rule {
                    let x = grid.0[0].place(i as f64 + point.place[0]);
                    let y = grid.0[1].place(j as f64 + point.place[1]);
                    visit(point, [x, y], &indices)?;
                }
            }
        }
        Ok(())
    }

    /// Adds to a matrix, in the cells that `includes` picks by the indices of their corners.
    fn add(
        &self,
        matrix: &mut Stencils,
        (rule, includes): (&[QuadraturePoint], impl Fn(&[usize]) -> bool),
        mut density: impl FnMut(&QuadraturePoint, [f64; 2], &[usize]) -> Result<f64>,
        product: impl Fn(&QuadraturePoint, usize, usize) -> f64,
    ) -> Result<()> {
        self.visit(rule, |point, place, indices| {
            if !includes(indices) {
                return Ok(());
            }
            let weight = point.weight * density(point, place, indices)?;
            for (a, from) in self.corners.iter().enumerate() {
                for (b, to) in self.corners.iter().enumerate() {
                    matrix.0[indices[a]][CENTRE + 3 * to[0] + to[1] - 3 * from[0] - from[1]] +=
                        weight * product(point, a, b);
                }
            }
            Ok(())
        })
    }

    /// K = ∫ D ∇φ·∇φ, and whether D has layers. Near those, elements take the edges' conductances too.
    pub fn stiffness(&self) -> Result<(Stencils, bool)> {
        let (problem, mut matrix) = (self.problem, Stencils(vec![[0.0; 9]; self.problem.grid.len()]));
        let product = |it: &QuadraturePoint, a: usize, b: usize| {
            it.slopes[a][0] * it.slopes[b][0] + it.slopes[a][1] * it.slopes[b][1]
        };
        let layers = (problem.equation != Equation::Wave).then(|| Layers::new(problem)).transpose()?;
        let layers = layers.filter(|layers| !layers.cells.is_empty());
        let reach = layers.as_ref().map_or_else(Vec::new, Layers::reach);
        let rule = if problem.method == Method::Elements { &self.gauss } else { &self.edges };
        let is_plain = |indices: &[usize]| reach.get(indices[0]) != Some(&true);
        self.add(&mut matrix, (rule, is_plain), |_, place, _| problem.conductance(place), product)?;
        if let Some(mut layers) = layers {
            let of_edge = |it: &QuadraturePoint, place, _: &[usize]| {
                layers.conductance(place, usize::from(it.place[0] != 0.5))
            };
            self.add(&mut matrix, (&self.edges, |indices: &[usize]| !is_plain(indices)), of_edge, product)?;
        }
        Ok((matrix, !reach.is_empty()))
    }

    /// M = ∫ m φ φ, and whether m has layers. Near those, each node has its own share, by the mean of m.
    pub fn mass(&self) -> Result<(Stencils, bool)> {
        let (problem, grid) = (self.problem, &self.problem.grid);
        let mut matrix = Stencils(vec![[0.0; 9]; grid.len()]);
        let features = problem.coefficient_features().filter(|_| problem.equation == Equation::Wave);
        let moments =
            Averager::new(Mesh::of(grid), features, 0.0).local_moments(0.0, |it| problem.capacity(it))?;
        let mean = |index| {
            moments.binary_search_by_key(&index, |moment| moment.index).ok().map(|at| moments[at].mean())
        };
        let is_lumped = |indices: &[usize]| indices.iter().all(|&index| mean(index).is_some());
        let product = |it: &QuadraturePoint, a: usize, b: usize| it.hats[a] * it.hats[b];
        let rule = if problem.method == Method::Elements { &self.gauss[..] } else { &self.vertices };
        let plain = (rule, |indices: &[usize]| !is_lumped(indices));
        self.add(&mut matrix, plain, |_, place, _| problem.capacity(place), product)?;
        if !moments.is_empty() {
            let at_corner = |it: &QuadraturePoint, _, indices: &[usize]| {
                Ok(indices.iter().zip(&it.hats).filter_map(|(&index, hat)| Some(hat * mean(index)?)).sum())
            };
            self.add(&mut matrix, (&self.vertices, is_lumped), at_corner, product)?;
        }
        Ok((matrix, !moments.is_empty()))
    }

    /// ∫ density φ for each node, but for those whose moments are known. The density is not asked for where it counts
    /// for no unknown.
    pub fn weigh(&self, density: impl Fn([f64; 2]) -> Result<f64>, known: &[Moment]) -> Result<Vec<f64>> {
        let (grid, mut sums) = (&self.problem.grid, vec![0.0; self.problem.grid.len()]);
        if self.problem.method == Method::Elements {
            self.visit(&self.gauss, |point, place, indices| {
                let weight = point.weight * density(place)?;
                indices.iter().zip(&point.hats).for_each(|(&index, hat)| sums[index] += weight * hat);
                Ok(())
            })?;
        } else {
            let mut known = known.iter().map(|moment| moment.index).peekable();
            for i in grid.0[0].free() {
                self.problem.context.check_interrupt()?;
                for (node, index) in grid.0[1].free().map(|j| ([i, j], grid.index([i, j]))) {
                    while known.next_if(|&other| other < index).is_some() {}
                    if known.peek() != Some(&index) {
                        sums[index] = grid.area(node) * density(grid.place(node))?;
                    }
                }
            }
        }
        known.iter().for_each(|moment| sums[moment.index] = moment.integral);
        Ok(sums)
    }

    /// A bound on the eigenvalues of M⁻¹ K for elements: that of the stiffest cell by itself.
    pub fn stiffest_element(&self) -> Result<f64> {
        let mut most = 0.0f64;
        self.visit(&self.gauss, |_, place, _| {
            most = most.max(self.problem.coefficient.positive_at(place)?);
            Ok(())
        })?;
        let axes = self.problem.grid.0.iter().filter(|axis| axis.cells > 0);
        Ok(most.powi(if self.problem.equation == Equation::Wave { 2 } else { 1 })
            * axes.map(|axis| 12.0 / axis.spacing().powi(2)).sum::<f64>())
    }
}

/// f = ∫ m s φ for each node, at one time.
pub(super) struct Load {
    pub values: Vec<f64>,
    time: f64,
    averager: Averager,
}

impl Load {
    /// At time 0.
    pub fn new(problem: &Problem) -> Result<Self> {
        let averager = problem.averager_with_mass(&problem.source);
        let mut load = Self { values: vec![0.0; problem.grid.len()], time: 0.0, averager };
        if problem.source.constant != Some(0.0) {
            load.assemble(problem, 0.0)?;
        }
        Ok(load)
    }

    pub fn move_to(&mut self, problem: &Problem, time: f64) -> Result<()> {
        if problem.source.varies_in_time && self.time != time { self.assemble(problem, time) } else { Ok(()) }
    }

    fn assemble(&mut self, problem: &Problem, time: f64) -> Result<()> {
        let density = |place| Ok(problem.capacity(place)? * problem.supply(place, time)?);
        let moments = self.averager.local_moments(time, density)?;
        (self.values, self.time) = (Assembler::new(problem).weigh(density, &moments)?, time);
        Ok(())
    }
}
