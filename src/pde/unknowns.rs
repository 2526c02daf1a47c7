//! The nodes whose values are unknown, and the values that the sides give the others.

use std::collections::BTreeMap;

use super::Problem;
use super::assembly::Stencils;
use super::averaging::Averager;
use super::grid::{Grid, Node};
use super::mesh::Mesh;
use crate::error::Result;

/// Numbers the unknown nodes.
pub(super) struct Unknowns {
    pub nodes: Vec<Node>,
    /// By the index of a node; `GIVEN` for one that is not among them.
    numbers: Vec<u32>,
    /// The nodes on sides that give values, by index and ascending, each with its value.
    given: Vec<(usize, f64)>,
    /// The time that those values are for.
    time: Option<f64>,
    /// For each such side, the axis that it ends and at which end.
    sides: Vec<(usize, usize, Averager)>,
}

const GIVEN: u32 = u32::MAX;

impl Unknowns {
    pub fn new(problem: &Problem) -> Self {
        let grid = &problem.grid;
        let (nodes, mut numbers) = (grid.unknowns(), vec![GIVEN; grid.len()]);
        (0..).zip(&nodes).for_each(|(number, &node)| numbers[grid.index(node)] = number);
        let given =
            grid.nodes().filter(|&node| grid.twin(node) == node && numbers[grid.index(node)] == GIVEN);
        let sides = grid.sides().map(|(across, end, value)| {
            (across, end, Averager::new(Mesh::of(grid).side(across, end), value.features(), problem.duration))
        });
        let given = given.map(|node| (grid.index(node), 0.0)).collect();
        Self { given, nodes, numbers, time: None, sides: sides.collect() }
    }

    /// That of the node with this index, if it is unknown.
    pub fn number(&self, index: usize) -> Option<usize> {
        Some(self.numbers[index]).filter(|&number| number != GIVEN).map(|number| number as usize)
    }

    /// A side's nodes take means where samples would miss something, but for a corner between two values.
    fn read_sides(&mut self, grid: &Grid, time: f64) -> Result<()> {
        let mut means = BTreeMap::new();
        for (across, end, averager) in &mut self.sides {
            let Some(value) = grid.0[*across].value(*end) else { continue };
            for moment in averager.local_moments(time, |point| value.at(point, time))? {
                let mut node = [moment.index; 2];
                node[*across] = *end * grid.0[*across].cells;
                if grid.0[1 - *across].free().contains(&moment.index) {
                    means.insert(grid.index(node), moment.mean());
                }
            }
        }
        self.time = None;
        for (index, value) in &mut self.given {
            *value = match means.get(index) {
                Some(&mean) => mean,
                None => grid.given(grid.place(grid.node(*index)), time)?.unwrap_or(0.0),
            };
        }
        self.time = Some(time);
        Ok(())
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

    /// Writes the values at all nodes that repeat no other, from the unknowns and their unit.
    pub fn spread(&mut self, grid: &Grid, u: (&[f64], f64), time: f64, all: &mut [f64]) -> Result<()> {
        let (u, unit) = u;
        self.nodes.iter().zip(u).for_each(|(&node, &value)| all[grid.index(node)] = value * unit);
        if self.time.is_none_or(|known| known != time && grid.values().any(|value| value.varies_in_time)) {
            self.read_sides(grid, time)?;
        }
        self.given.iter().for_each(|&(index, value)| all[index] = value);
        Ok(())
    }

    /// The values at all nodes.
    pub fn values(&mut self, grid: &Grid, u: (&[f64], f64), time: f64) -> Result<Vec<f64>> {
        let mut all = vec![0.0; grid.len()];
        self.spread(grid, u, time, &mut all)?;
        Ok(grid.nodes().map(|node| all[grid.index(grid.twin(node))]).collect())
    }

    /// f − K u for each, from the values at all nodes. K's rows sum to 0, so it takes differences, which round less.
    pub fn imbalance(&self, grid: &Grid, stiffness: &Stencils, load: &[f64], all: &[f64], out: &mut [f64]) {
        for (&node, out) in self.nodes.iter().zip(out) {
            let here = grid.index(node);
            let row = stiffness.row(grid, node);
            *out = row.fold(load[here], |sum, (index, weight)| sum - weight * (all[index] - all[here]));
        }
    }
}
