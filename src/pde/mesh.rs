//! Nodes at any places along each axis, each with a hat function.

use std::ops::Range;

use super::grid::{Grid, Node};

/// An axis with one knot has one cell, which is a point of weight 1.
#[derive(Clone)]
pub(super) struct Mesh {
    pub knots: [Vec<f64>; 2],
    pub wraps: [bool; 2],
}

impl Mesh {
    pub fn of(grid: &Grid) -> Self {
        let axes = grid.0.each_ref();
        Self { knots: axes.map(|axis| axis.nodes()), wraps: axes.map(|axis| axis.is_periodic()) }
    }

    /// The side at one end of an axis.
    pub fn side(mut self, across: usize, end: usize) -> Self {
        self.knots[across] = vec![self.knots[across][end * (self.knots[across].len() - 1)]];
        self
    }

    pub fn len(&self) -> usize {
        self.knots[0].len() * self.knots[1].len()
    }

    pub fn cells(&self) -> [usize; 2] {
        self.knots.each_ref().map(|knots| (knots.len() - 1).max(1))
    }

    /// A bit for each axis that is more than a point.
    pub fn axes(&self) -> u8 {
        u8::from(self.knots[0].len() > 1) | u8::from(self.knots[1].len() > 1) << 1
    }

    /// y runs fastest. A node that repeats another has that one's index.
    pub fn index(&self, node: Node) -> usize {
        let [i, j] = [0, 1].map(|at| if self.wraps[at] { node[at] % self.cells()[at] } else { node[at] });
        i * self.knots[1].len() + j
    }

    pub fn node(&self, index: usize) -> Node {
        [index / self.knots[1].len(), index % self.knots[1].len()]
    }

    pub fn place(&self, node: Node) -> [f64; 2] {
        [0, 1].map(|at| self.knots[at][node[at]])
    }

    /// The ends of some cells along an axis.
    pub fn range(&self, axis: usize, cells: Range<usize>) -> [f64; 2] {
        [cells.start, cells.end].map(|knot| self.knots[axis][knot.min(self.knots[axis].len() - 1)])
    }

    /// The corners of a cell, each with its hat function at a point of that cell.
    pub fn hats(&self, cell: Node, point: [f64; 2]) -> impl Iterator<Item = (Node, f64)> + use<> {
        let [across, up] = [0, 1].map(|at| {
            let [low, high] = self.range(at, cell[at]..cell[at] + 1);
            let share = if low < high { (point[at] - low) / (high - low) } else { 0.0 };
            [(cell[at], 1.0 - share), (cell[at] + 1, share)].into_iter().take(1 + usize::from(low < high))
        });
        across.flat_map(move |(i, a)| up.clone().map(move |(j, b)| ([i, j], a * b)))
    }

    /// The nodes along an axis that are up to `margin` cells from one.
    pub fn around(&self, axis: usize, cell: usize, margin: usize) -> impl Iterator<Item = usize> + use<> {
        let (nodes, period) = (self.knots[axis].len(), self.wraps[axis].then_some(self.cells()[axis]));
        (0..2 * margin + 2).filter_map(move |offset| match period {
            Some(period) => Some((cell + offset + margin * period - margin) % period),
            None => (cell + offset).checked_sub(margin).filter(|&node| node < nodes),
        })
    }
}
