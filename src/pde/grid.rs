//! The nodes of a rectangle, and which of them are unknown.

use std::ops::Range;

use super::{Boundary, Quantity};
use crate::error::{Error, Result};
use crate::text;

#[derive(Clone)]
pub(super) struct Axis {
    pub range: [f64; 2],
    /// 0 for the y axis of a line, which is insulated and 1 wide.
    pub cells: usize,
    pub ends: [Boundary; 2],
}

impl Axis {
    pub fn flat() -> Self {
        Self { range: [0.0, 1.0], cells: 0, ends: [Boundary::Insulated, Boundary::Insulated] }
    }

    pub fn length(&self) -> f64 {
        self.range[1] - self.range[0]
    }

    pub fn spacing(&self) -> f64 {
        self.length() / self.cells.max(1) as f64
    }

    /// The place so many cells from the start.
    pub fn place(&self, cells: f64) -> f64 {
        let share = cells / self.cells.max(1) as f64;
        if share == 1.0 { self.range[1] } else { self.range[0] + share * self.length() }
    }

    pub fn nodes(&self) -> Vec<f64> {
        (0..=self.cells).map(|node| self.place(node as f64)).collect()
    }

    /// The integral of a node's hat function.
    pub fn width(&self, node: usize) -> f64 {
        let is_end = self.cells > 0 && !self.is_periodic() && (node == 0 || node == self.cells);
        self.spacing() * if is_end { 0.5 } else { 1.0 }
    }

    pub fn value(&self, end: usize) -> Option<&Quantity> {
        if let Boundary::Value(value) = &self.ends[end] { Some(value) } else { None }
    }

    pub fn is_fixed(&self) -> [bool; 2] {
        [0, 1].map(|end| self.value(end).is_some())
    }

    pub fn is_periodic(&self) -> bool {
        matches!(self.ends[0], Boundary::Periodic)
    }

    /// The nodes that have no given value, and repeat no other.
    pub fn free(&self) -> Range<usize> {
        let [low, high] = self.is_fixed();
        usize::from(low)..self.cells + usize::from(!high && !self.is_periodic())
    }

    /// The node that this one is the same as.
    pub fn twin(&self, node: usize) -> usize {
        if self.is_periodic() && node == self.cells { 0 } else { node }
    }

    /// Gauss's nodes and weights, with so many in each of so many equal parts.
    pub fn gauss(&self, parts: usize, order: usize) -> Vec<(f64, f64)> {
        let (rule, width) = (crate::numerics::gauss_rule(order), self.length() / parts.max(1) as f64);
        let within = |part: usize| {
            rule.iter().map(move |(x, weight)| (self.range[0] + (part as f64 + x) * width, weight * width))
        };
        if self.cells == 0 { vec![(0.0, 1.0)] } else { (0..parts).flat_map(within).collect() }
    }

    /// Brings a coordinate into the range, if it is periodic or only rounding off.
    pub fn admit(&self, name: &str, x: f64) -> Result<f64> {
        let ([low, high], slack) = (self.range, 1e-12 * self.range[0].abs().max(self.range[1].abs()));
        match x {
            _ if (low - slack..=high + slack).contains(&x) => Ok(x.clamp(low, high)),
            _ if self.is_periodic() && x.is_finite() => Ok(low + (x - low).rem_euclid(self.length())),
            _ => {
                let [x, low, high] = [x, low, high].map(text::exact);
                let message = format!("{name} = {x} is outside the domain, which goes from {low} to {high}");
                Err(Error::invalid(message))
            }
        }
    }
}

pub(super) type Node = [usize; 2];

#[derive(Clone)]
pub(super) struct Grid(pub [Axis; 2]);

impl Grid {
    pub fn dimensions(&self) -> usize {
        1 + usize::from(self.0[1].cells > 0)
    }

    pub fn len(&self) -> usize {
        (self.0[0].cells + 1) * (self.0[1].cells + 1)
    }

    /// y runs fastest.
    pub fn index(&self, [i, j]: Node) -> usize {
        i * (self.0[1].cells + 1) + j
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> + use<> {
        let rows = self.0[1].cells + 1;
        (0..self.len()).map(move |index| [index / rows, index % rows])
    }

    pub fn node(&self, index: usize) -> Node {
        [index / (self.0[1].cells + 1), index % (self.0[1].cells + 1)]
    }

    pub fn area(&self, node: Node) -> f64 {
        self.0[0].width(node[0]) * self.0[1].width(node[1])
    }

    pub fn place(&self, node: Node) -> [f64; 2] {
        [0, 1].map(|axis| self.0[axis].place(node[axis] as f64))
    }

    pub fn twin(&self, node: Node) -> Node {
        [0, 1].map(|axis| self.0[axis].twin(node[axis]))
    }

    pub fn values(&self) -> impl Iterator<Item = &Quantity> {
        self.0.iter().flat_map(|axis| [axis.value(0), axis.value(1)]).flatten()
    }

    /// The sides that give values, each after the axis that it ends and at which end.
    pub fn sides(&self) -> impl Iterator<Item = (usize, usize, &Quantity)> {
        (0..4).filter_map(|side| Some((side / 2, side % 2, self.0[side / 2].value(side % 2)?)))
    }

    /// The value that the sides give a point, if it is on one that does. At a corner it is their mean.
    pub fn given(&self, point: [f64; 2], time: f64) -> Result<Option<f64>> {
        let (mut sum, mut count) = (0.0, 0.0);
        for (axis, x) in self.0.iter().zip(point) {
            for value in (0..2).filter(|&end| x == axis.range[end]).filter_map(|end| axis.value(end)) {
                (sum, count) = (sum + value.at(point, time)?, count + 1.0);
            }
        }
        Ok((count > 0.0).then(|| sum / count))
    }

    /// The unknown nodes by nested dissection: each line comes after the two halves that it parts. In that order
    /// the factor of a matrix has O(n log n) entries.
    pub fn unknowns(&self) -> Vec<Node> {
        let mut order = Vec::new();
        dissect(self.0.each_ref().map(Axis::free), self.0.each_ref().map(Axis::is_periodic), &mut order);
        order
    }

    /// Between the values at the nodes, by straight lines along each axis.
    pub fn interpolate(&self, values: &[f64], point: [f64; 2]) -> f64 {
        self.corners(point).map(|(node, hat)| hat * values[self.index(node)]).sum()
    }

    /// The corners of the cell that holds a point, each with its hat function there.
    pub fn corners(&self, point: [f64; 2]) -> impl Iterator<Item = (Node, f64)> + use<> {
        let [across, up] = [0, 1].map(|at| {
            let axis = &self.0[at];
            let cells = (point[at] - axis.range[0]) / axis.spacing();
            let first = (cells as usize).min(axis.cells.saturating_sub(1));
            [(first, 1.0 - (cells - first as f64)), (axis.cells.min(first + 1), cells - first as f64)]
        });
        across.into_iter().flat_map(move |(i, a)| up.map(|(j, b)| ([i, j], a * b)))
    }
}

/// A block that `wraps` round is cut at its seam first.
fn dissect(block: [Range<usize>; 2], mut wraps: [bool; 2], order: &mut Vec<Node>) {
    let seam = wraps.iter().position(|&wraps| wraps);
    let [width, height] = [block[0].len(), block[1].len()];
    if width.min(height) <= 1 || (seam.is_none() && width * height <= 16) {
        return order.extend(block[0].clone().flat_map(|i| block[1].clone().map(move |j| [i, j])));
    }
    let axis = seam.unwrap_or(usize::from(height > width));
    let Range { start, end } = block[axis];
    let cut = if std::mem::take(&mut wraps[axis]) { start } else { start.midpoint(end) };
    for part in [start..cut, cut + 1..end, cut..cut + 1] {
        let mut smaller = block.clone();
        smaller[axis] = part;
        dissect(smaller, wraps, order);
    }
}
