//! Terrain from a grid of heights.

use super::mesh::{Mesh, Surface};
use super::{Vec3, shape};
use crate::check::{all_finite, positive};
use crate::error::{Error, Result};
use crate::platform::budget;
use crate::text;

/// `heights[i][j]` is y at the i-th x and the j-th z, over `size` about the origin.
#[derive(Debug)]
pub(crate) struct Heightfield {
    pub heights: Vec<Vec<f64>>,
    pub size: [f64; 2],
}

impl Heightfield {
    /// Of the nodes, along x and along z.
    pub fn counts(&self) -> [usize; 2] {
        [self.heights.len(), self.heights.first().map_or(0, Vec::len)]
    }

    fn check(&self) -> Result<()> {
        const MAX_CELLS: usize = 1 << 20;
        let [rows, columns] = self.counts();
        if let Some(row) = self.heights.iter().position(|row| row.len() != columns) {
            let found = text::count(self.heights[row].len(), "height");
            return Err(Error::invalid(format!(
                "`heights[{row}]` has {found}, and `heights[0]` has {columns}"
            ))
            .with_help("give every row as many heights, one for each z"));
        }
        if rows.min(columns) < 2 {
            return Err(Error::invalid(format!(
                "`heights` must be 2 by 2 at least, not {rows} by {columns}"
            ))
            .with_help("give a row for each x, with a height for each z"));
        }
        if (rows - 1) * (columns - 1) > MAX_CELLS {
            let message = format!("`heights` is {rows} by {columns}, and may have {MAX_CELLS} cells");
            return Err(Error::invalid(message).with_help("use a coarser grid, or several heightfields"));
        }
        self.size.iter().try_for_each(|&side| positive("size", side).map(drop))?;
        for (row, heights) in self.heights.iter().enumerate() {
            all_finite(&format!("heights[{row}]"), heights)?;
        }
        budget::reserve(2 * rows * columns, shape::BYTES_PER_TRIANGLE)
    }

    /// The nodes row by row, and two triangles for each cell.
    pub fn top(&self) -> Mesh {
        let [rows, columns] = self.counts();
        let place = |at: usize, count: usize, size: f64| (at as f64 / (count - 1) as f64 - 0.5) * size;
        let node = |at: usize| {
            let (i, j) = (at / columns, at % columns);
            [place(i, rows, self.size[0]), self.heights[i][j], place(j, columns, self.size[1])]
        };
        let cell = |at: usize| {
            let [a, b, c, d] = [at, at + 1, at + columns + 1, at + columns].map(|at| at as u32);
            [[a, b, c], [a, c, d]]
        };
        let cells = (0..(rows - 1) * columns).filter(|at| at % columns < columns - 1);
        Mesh { vertices: (0..rows * columns).map(node).collect(), triangles: cells.flat_map(cell).collect() }
    }

    /// The top, closed by upright sides and a level base, which lies a tenth of the shorter side below
    /// the lowest node.
    pub(super) fn block(&self) -> Result<Surface> {
        self.check()?;
        let (top, [rows, columns]) = (self.top(), self.counts());
        shape::check_points("heights", &top.vertices)?;
        let lowest = top.vertices.iter().map(|node| node[1]).fold(f64::INFINITY, f64::min);
        let base = lowest - self.size[0].min(self.size[1]) / 10.0;
        let node = |i: usize, j: usize| Vec3::from(top.vertices[i * columns + j]);
        let foot = |node: Vec3| Vec3::new(node.x, base, node.z);
        let (last_i, last_j) = (rows - 1, columns - 1);
        // Anticlockwise from above.
        let border: Vec<Vec3> = ((0..last_j).map(|j| node(0, j)))
            .chain((0..last_i).map(|i| node(i, last_j)))
            .chain((0..last_j).map(|j| node(last_i, last_j - j)))
            .chain((0..last_i).map(|i| node(last_i - i, 0)))
            .collect();
        let mut faces: Vec<[Vec3; 3]> = top.corners().collect();
        for (from, to) in super::polytope::sides(&border) {
            faces.extend([[to, from, foot(from)], [to, foot(from), foot(to)]]);
        }
        let [a, b, c, d] = [node(0, 0), node(last_i, 0), node(last_i, last_j), node(0, last_j)].map(foot);
        faces.extend([[a, b, c], [a, c, d]]);
        Ok(Surface(faces))
    }
}
