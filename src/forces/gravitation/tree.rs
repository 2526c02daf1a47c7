//! Barnes and Hut's method: a cell that is far enough away pulls as one body at its centre of mass.
//!
//! Cells are halved along their longest side. Neighbours walk the tree together, as a group, and
//! then sum one list in SIMD lanes.

use std::ops::{ControlFlow, Range};

use super::pairs::{Field, PAIRS_PER_OPERATION, PointMasses, body_at, part_of};
use crate::error::Result;
use crate::geometry::{Bounds, Vec3};
use crate::model::Loads;
use crate::platform::{budget, threads};

const LEAF: usize = 8;
const GROUP: usize = 64;
/// Below it, cells are halved by count, so that no spacing makes the tree deep.
const DEEPEST_BY_SIZE: u32 = 64;

struct Cell {
    center: Vec3,
    mass: f64,
    /// From where on it pulls as one, squared.
    far_squared: f64,
    /// Among the sorted bodies.
    rows: Range<u32>,
    /// The first cell that is not within it.
    after: u32,
}

struct Group {
    cell: usize,
    corners: [Vec3; 2],
}

#[derive(Clone, Copy)]
struct Point {
    pos: Vec3,
    mass: f64,
    row: usize,
}

#[derive(Default)]
pub(crate) struct Tree {
    theta: f64,
    points: Vec<Point>,
    /// The same as columns.
    sorted: [Vec<f64>; 4],
    /// Each is followed by those within it.
    cells: Vec<Cell>,
    groups: Vec<Group>,
    results: Vec<Vec<f64>>,
}

fn columns(lists: &[Vec<f64>; 4]) -> PointMasses<'_> {
    lists.each_ref().map(Vec::as_slice)
}

impl Cell {
    fn rows(&self) -> Range<usize> {
        self.rows.start as usize..self.rows.end as usize
    }
}

impl Tree {
    pub fn new(theta: f64) -> Self {
        Self { theta, ..Self::default() }
    }

    fn build(&mut self, bodies: PointMasses) {
        let point =
            |row| Point { pos: Vec3::from_fn(|axis, _| bodies[axis][row]), mass: bodies[3][row], row };
        self.points.clear();
        self.points.extend((0..bodies[3].len()).map(point));
        self.cells.clear();
        self.groups.clear();
        if !self.points.is_empty() {
            self.add_cell(0..self.points.len(), 0, false);
        }
        for (column, given) in self.sorted.iter_mut().zip(bodies) {
            column.clear();
            column.extend(self.points.iter().map(|point| given[point.row]));
        }
    }

    fn add_cell(&mut self, rows: Range<usize>, depth: u32, is_in_group: bool) {
        let (points, cell) = (&mut self.points[rows.clone()], self.cells.len());
        let first = points[0].pos;
        let (mut low, mut high, mut mass, mut moment) = (first, first, 0.0, Vec3::zeros());
        for point in &*points {
            (low, high) = (low.zip_map(&point.pos, f64::min), high.zip_map(&point.pos, f64::max));
            (mass, moment) = (mass + point.mass, moment + point.mass * (point.pos - first));
        }
        let center = first + moment / mass;
        let width = (high - low).max().max((center - low).sup(&(high - center)).norm());
        let far_squared = (width / self.theta).powi(2);
        let own = rows.start as u32..rows.end as u32;
        self.cells.push(Cell { center, mass, far_squared, rows: own, after: 0 });
        if !is_in_group && points.len() <= GROUP {
            self.groups.push(Group { cell, corners: [low, high] });
        }
        if points.len() > LEAF {
            let axis = (high - low).imax();
            let (plane, mut middle) = (low[axis] / 2.0 + high[axis] / 2.0, 0);
            for index in 0..points.len() {
                points.swap(middle, index);
                middle += usize::from(points[middle].pos[axis] < plane);
            }
            if middle == 0 || middle == points.len() || depth > DEEPEST_BY_SIZE {
                middle = points.len() / 2;
                points.select_nth_unstable_by(middle, |a, b| a.pos[axis].total_cmp(&b.pos[axis]));
            }
            self.add_cell(rows.start..rows.start + middle, depth + 1, rows.len() <= GROUP);
            self.add_cell(rows.start + middle..rows.end, depth + 1, rows.len() <= GROUP);
        }
        self.cells[cell].after = self.cells.len() as u32;
    }

    /// The cells and bodies that pull a group from outside.
    fn sources(&self, &Group { cell: own, corners: [low, high] }: &Group) -> [Vec<f64>; 4] {
        let (mut sources, mut index) = ([(); 4].map(|()| Vec::with_capacity(2048)), 0);
        while let Some(cell) = self.cells.get(index) {
            let gap = (low - cell.center).sup(&(cell.center - high)).sup(&Vec3::zeros());
            let after = cell.after as usize;
            if (index..after).contains(&own) {
                index = if index == own { after } else { index + 1 };
            } else if gap.norm_squared() > cell.far_squared {
                let parts = [cell.center.x, cell.center.y, cell.center.z, cell.mass];
                sources.iter_mut().zip(parts).for_each(|(column, part)| column.push(part));
                index = after;
            } else {
                if after == index + 1 {
                    for (column, all) in sources.iter_mut().zip(&self.sorted) {
                        column.extend_from_slice(&all[cell.rows()]);
                    }
                }
                index += 1;
            }
        }
        sources
    }

    /// Has `work` make each group's results from its bodies and its sources, and hands those to `gather` in order.
    fn for_each_group(
        &mut self,
        bodies: PointMasses,
        work: impl Fn(PointMasses, PointMasses, &mut Vec<f64>) + Sync,
        mut gather: impl FnMut(&[Point], &[f64]),
    ) -> Result<()> {
        const AT_ONCE: usize = 256;
        const USUAL_SOURCES: usize = 2000;
        self.build(bodies);
        let mut results = std::mem::take(&mut self.results);
        results.resize(AT_ONCE, Vec::new());
        for groups in self.groups.chunks(AT_ONCE) {
            budget::spend(groups.len() * GROUP * USUAL_SOURCES.min(self.points.len()) / PAIRS_PER_OPERATION)?;
            threads::for_each(groups.iter().zip(&mut results), |(group, results)| {
                let own = part_of(columns(&self.sorted), self.cells[group.cell].rows());
                work(own, columns(&self.sources(group)), results);
            });
            for (group, results) in groups.iter().zip(&results) {
                gather(&self.points[self.cells[group.cell].rows()], results);
            }
        }
        self.results = results;
        Ok(())
    }

    pub fn add_to(&mut self, field: Field, bodies: PointMasses, loads: &mut Loads) -> Result<()> {
        let work = |own: PointMasses, sources: PointMasses, forces: &mut Vec<f64>| {
            let count = own[3].len();
            forces.resize(3 * count, 0.0);
            field.fill(forces, |field, forces| {
                let mut loads = Loads::new(forces, count);
                field.add_mutual(own, 1..count, &mut loads);
                (0..count).for_each(|row| loads.add(row, field.force_on(body_at(own, row), sources).into()));
            });
        };
        self.for_each_group(bodies, work, |points, forces| {
            for (index, point) in points.iter().enumerate() {
                loads.add(point.row, Vec3::from_fn(|axis, _| forces[axis * points.len() + index]));
            }
        })
    }

    /// Visits each two bodies whose boxes meet, by their rows.
    pub fn for_each_overlap(
        &mut self,
        bodies: PointMasses,
        bounds: impl Fn(usize) -> Bounds,
        mut visit: impl FnMut(usize, usize) -> ControlFlow<()>,
    ) -> Result<()> {
        self.build(bodies);
        let boxes: Vec<Bounds> = self.points.iter().map(|point| bounds(point.row)).collect();
        let halves = |cell: usize| {
            let is_leaf = self.cells[cell].after as usize == cell + 1;
            (!is_leaf).then(|| [cell + 1, self.cells[cell + 1].after as usize])
        };
        let mut around = vec![Bounds::of([]); self.cells.len()];
        for (index, cell) in self.cells.iter().enumerate().rev() {
            let own = &boxes[cell.rows()];
            around[index] = match halves(index) {
                Some([a, b]) => around[a].with(around[b]),
                None => own.iter().fold(own[0], |all, more| all.with(*more)),
            };
        }
        let (mut pending, mut leaves) = (Vec::from_iter(around.first().map(|_| [0, 0])), 0usize);
        while let Some([a, b]) = pending.pop() {
            let mut add = |a: usize, b: usize| pending.extend(around[a].meets(&around[b]).then_some([a, b]));
            match (halves(a), halves(b)) {
                (Some([p, q]), _) if a == b => {
                    [[p, p], [q, q], [p, q]].into_iter().for_each(|[a, b]| add(a, b))
                }
                (Some(parts), other)
                    if other.is_none() || self.cells[a].rows.len() >= self.cells[b].rows.len() =>
                {
                    parts.into_iter().for_each(|part| add(part, b))
                }
                (_, Some(parts)) => parts.into_iter().for_each(|part| add(a, part)),
                _ => {
                    leaves += 1;
                    if leaves.is_multiple_of(1024) {
                        budget::spend(1024)?;
                    }
                    let others = self.cells[b].rows();
                    for p in self.cells[a].rows().filter(|&p| boxes[p].meets(&around[b])) {
                        for q in others.start.max(p + 1)..others.end {
                            if boxes[p].meets(&boxes[q])
                                && visit(self.points[p].row, self.points[q].row).is_break()
                            {
                                return Ok(());
                            }
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub fn energy(&mut self, field: Field, bodies: PointMasses) -> Result<f64> {
        let work = |own: PointMasses, sources: PointMasses, energy: &mut Vec<f64>| {
            let outer: f64 = (0..own[3].len()).map(|row| field.energy_of(body_at(own, row), sources)).sum();
            *energy = vec![outer / 2.0 + field.mutual_energy(own, 1..own[3].len())];
        };
        let mut total = 0.0;
        self.for_each_group(bodies, work, |_, energy| total += energy[0]).map(|()| total)
    }
}
