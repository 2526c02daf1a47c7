//! A tree of boxes that move, for the vertices, edges and faces that may meet as their corners move straight.
//!
//! Two boxes stay apart if one side parts them both before and after. That holds in any frame, so speed costs nothing.
//! A leaf is a cluster of faces, with the vertices and edges that they own. Those are compared in SIMD lanes.

use super::{Surfaces, vector_at};
use crate::geometry::{Bounds, Vec3};
use crate::platform::simd;

const LANES: usize = 16;
const LEAF: u32 = 1 << 31;

/// The least x, y and z and the least −x, −y and −z: before a move, and after it.
#[derive(Clone, Copy)]
struct MovingBox([f32; 12]);

/// Where each of those has its opposite.
const OPPOSITE: [usize; 6] = [3, 4, 5, 0, 1, 2];

impl MovingBox {
    const EMPTY: Self = Self([f32::INFINITY; 12]);

    #[inline(always)]
    fn around(points: [Vec3; 2], margin: f64) -> Self {
        let mut all = Self::EMPTY;
        for (sides, point) in all.0.chunks_exact_mut(6).zip(points) {
            for axis in 0..3 {
                let margin = margin + 2e-7 * (point[axis].abs() + margin);
                (sides[axis], sides[3 + axis]) =
                    ((point[axis] - margin) as f32, (-point[axis] - margin) as f32);
            }
        }
        all
    }

    #[inline(always)]
    fn with(mut self, other: &Self) -> Self {
        for (own, &other) in self.0.as_chunks_mut().0.iter_mut().zip(other.0.as_chunks().0) {
            *own = simd::least_of(*own, other);
        }
        self
    }

    #[inline(always)]
    fn meets(&self, other: &Self) -> bool {
        let is_beyond = |at: usize, side: usize| self.0[at + side] > -other.0[at + OPPOSITE[side]];
        !(0..6).fold(false, |any, side| any | (is_beyond(0, side) & is_beyond(6, side)))
    }
}

/// The number of its corners, less 1.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Vertex,
    Edge,
    Face,
}

/// One of those: its corners, of which the last is repeated, and the face that owns it.
pub(super) type Item = ([u32; 3], u32);

/// Some of one kind, in lanes.
#[derive(Clone)]
#[repr(C, align(64))]
struct Items {
    boxes: [[f32; LANES]; 12],
    rows: [[u32; LANES]; 3],
    faces: [u32; LANES],
    len: usize,
}

impl Items {
    fn new(all: &[Item]) -> Self {
        let item = |lane: usize| all.get(lane).copied().unwrap_or_default();
        let rows = std::array::from_fn(|corner| std::array::from_fn(|lane| item(lane).0[corner]));
        Self {
            boxes: [[f32::INFINITY; LANES]; 12],
            rows,
            faces: std::array::from_fn(|lane| item(lane).1),
            len: all.len(),
        }
    }

    #[inline(always)]
    fn item(&self, lane: usize) -> Item {
        ([self.rows[0][lane], self.rows[1][lane], self.rows[2][lane]], self.faces[lane])
    }

    /// A bit for each lane that meets the box, and has none of these corners.
    #[inline(always)]
    fn meeting(&self, MovingBox(other): &MovingBox, [a, b]: [u32; 2]) -> u32 {
        let mut flags = [0; LANES];
        for (lane, flag) in flags.iter_mut().enumerate() {
            let mut is_out = false;
            for side in 0..6 {
                is_out |= (self.boxes[side][lane] > -other[OPPOSITE[side]])
                    & (self.boxes[6 + side][lane] > -other[6 + OPPOSITE[side]]);
            }
            for rows in &self.rows {
                is_out |= (rows[lane] == a) | (rows[lane] == b);
            }
            *flag = i8::from(is_out) - 1;
        }
        simd::sign_bits(flags) & ((1 << self.len) - 1)
    }
}

/// The places of its bits.
struct Bits(u32);

impl Iterator for Bits {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.0.trailing_zeros() as usize % LANES);
        self.0 &= self.0.wrapping_sub(1);
        lane
    }
}

struct Cluster {
    /// By kind.
    items: [Vec<Items>; 3],
    node: usize,
}

/// Its shape is made once, since a surface keeps its neighbours. A node comes before its two halves.
#[derive(Default)]
pub(super) struct FaceTree {
    /// The place of a node's second half, or with `LEAF` that of its cluster.
    nodes: Vec<u32>,
    boxes: Vec<MovingBox>,
    /// Whether a node has a corner that is free.
    is_free: Vec<bool>,
    clusters: Vec<Cluster>,
    /// By row.
    corners: Vec<MovingBox>,
}

impl FaceTree {
    pub fn new(surfaces: &Surfaces, centers: &[Vec3]) -> Self {
        let (mut tree, mut faces) = (Self::default(), (0..centers.len() as u32).collect::<Vec<_>>());
        tree.split(surfaces, centers, &mut faces);
        tree
    }

    fn split(&mut self, surfaces: &Surfaces, centers: &[Vec3], faces: &mut [u32]) {
        let node = self.nodes.len();
        self.nodes.push(LEAF | self.clusters.len() as u32);
        self.is_free.push(
            faces
                .iter()
                .flat_map(|&it| surfaces.faces[it as usize].rows)
                .any(|row| surfaces.is_free[row as usize]),
        );
        if faces.len() > LANES {
            let bounds = Bounds::of(faces.iter().map(|&face| centers[face as usize]));
            let (axis, middle) =
                ((bounds.high - bounds.low).imax(), (faces.len() / 2).next_multiple_of(LANES));
            faces.select_nth_unstable_by(middle, |&a, &b| {
                centers[a as usize][axis].total_cmp(&centers[b as usize][axis])
            });
            self.split(surfaces, centers, &mut faces[..middle]);
            self.nodes[node] = self.nodes.len() as u32;
            return self.split(surfaces, centers, &mut faces[middle..]);
        }
        let mut items: [Vec<Item>; 3] = Default::default();
        for (face, place) in faces.iter().map(|&place| (&surfaces.faces[place as usize], place)) {
            for (at, [from, to]) in (0..3).map(|at| (at, [face.rows[at], face.rows[(at + 1) % 3]])) {
                items[0].extend(face.owns_vertex[at].then_some(([from; 3], place)));
                items[1].extend(
                    face.owns_edge[at].then_some(([from.min(to), from.max(to), from.max(to)], place)),
                );
            }
            items[2].push((face.rows, place));
        }
        self.clusters
            .push(Cluster { items: items.map(|all| all.chunks(LANES).map(Items::new).collect()), node });
    }

    /// For a move between these positions. Each box has this `margin`.
    pub fn refit(&mut self, surfaces: &Surfaces, [from, to]: [&[f64]; 2], margin: f64) {
        let (len, first) = (from.len() / 3, surfaces.faces[0].rows[0] as usize);
        let origins = [vector_at(from, len, first), vector_at(to, len, first)];
        self.corners.resize(len, MovingBox::EMPTY);
        self.boxes.resize(self.nodes.len(), MovingBox::EMPTY);
        for &row in surfaces.sheets.iter().flat_map(|sheet| &sheet.rows) {
            self.corners[row] = MovingBox::around(
                [vector_at(from, len, row) - origins[0], vector_at(to, len, row) - origins[1]],
                margin,
            );
        }
        for Cluster { items, node } in &mut self.clusters {
            let mut whole = MovingBox::EMPTY;
            for items in items.iter_mut().flatten() {
                for lane in 0..items.len.min(LANES) {
                    let corner = |at: usize| &self.corners[items.rows[at][lane] as usize];
                    let own = corner(0).with(corner(1)).with(corner(2));
                    items.boxes.iter_mut().zip(own.0).for_each(|(lanes, side)| lanes[lane] = side);
                    whole = whole.with(&own);
                }
            }
            self.boxes[*node] = whole;
        }
        for (place, &node) in self.nodes.iter().enumerate().rev().filter(|it| it.1 & LEAF == 0) {
            self.boxes[place] = self.boxes[place + 1].with(&self.boxes[node as usize]);
        }
    }

    /// Pairs of nodes that between them have every two clusters once, for threads to share.
    pub fn tasks(&self, depth: usize) -> Vec<[u32; 2]> {
        let mut tasks = vec![[0, 0]];
        for _ in 0..depth {
            for task in std::mem::take(&mut tasks) {
                if self.descend(task, &mut tasks) {
                    tasks.push(task);
                }
            }
        }
        tasks
    }

    /// Adds the pairs of halves that may meet. True if both nodes are leaves.
    fn descend(&self, [a, b]: [u32; 2], out: &mut Vec<[u32; 2]>) -> bool {
        let halves = |node: u32| {
            Some(self.nodes[node as usize]).filter(|it| it & LEAF == 0).map(|second| [node + 1, second])
        };
        let mut add = |a: u32, b: u32| {
            let (p, q) = (a as usize, b as usize);
            out.extend(
                ((self.is_free[p] || self.is_free[q]) && self.boxes[p].meets(&self.boxes[q]))
                    .then_some([a, b]),
            );
        };
        match (halves(a), halves(b)) {
            (None, None) => return true,
            (Some([p, q]), _) if a == b => (add(p, p), add(q, q), add(p, q)).0,
            (Some([p, q]), Some([r, s])) => (add(p, r), add(p, s), add(q, r), add(q, s)).0,
            (Some([p, q]), None) => (add(p, b), add(q, b)).0,
            (None, Some([r, s])) => (add(a, r), add(a, s)).0,
        }
        false
    }

    /// Visits the clusters of a task that may meet, each with itself too, until `visit` gives false.
    pub fn visit(&self, task: [u32; 2], visit: &mut dyn FnMut([usize; 2]) -> bool) {
        let mut stack = vec![task];
        while let Some(pair) = stack.pop() {
            if self.descend(pair, &mut stack)
                && !visit(pair.map(|node| (self.nodes[node as usize] ^ LEAF) as usize))
            {
                return;
            }
        }
    }

    /// Lists the items of these `kinds`, one of each cluster, that may meet and share no corner. The first is no face.
    pub fn list(&self, [a, b]: [usize; 2], kinds: [Kind; 2], out: &mut Vec<[Item; 2]>) {
        out.clear();
        let both = [[a, b], [b, a]];
        simd::widest(
            #[inline(always)]
            || {
                for &[a, b] in &both[..if a == b || kinds[0] == kinds[1] { 1 } else { 2 }] {
                    self.list_one_way([&self.clusters[a], &self.clusters[b]], kinds, out);
                }
            },
        );
    }

    #[inline(always)]
    fn list_one_way(&self, [first, second]: [&Cluster; 2], kinds: [Kind; 2], out: &mut Vec<[Item; 2]>) {
        let is_same = first.node == second.node && kinds[0] == kinds[1];
        for (place, own) in first.items[kinds[0] as usize].iter().enumerate() {
            let near = own.meeting(&self.boxes[second.node], [u32::MAX; 2]);
            for (at, others) in
                second.items[kinds[1] as usize].iter().enumerate().skip(if is_same { place } else { 0 })
            {
                // All comparisons come first, so that no branch waits for one.
                let (mut masks, mut any) = ([0; LANES], 0);
                for lane in Bits(near) {
                    let mut its_box = MovingBox::EMPTY;
                    for side in 0..12 {
                        its_box.0[side] = own.boxes[side][lane];
                    }
                    let lanes = if is_same && at == place { !0 << lane } else { !0 };
                    masks[lane] = others.meeting(&its_box, [own.rows[0][lane], own.rows[1][lane]]) & lanes;
                    any |= u32::from(masks[lane] != 0) << lane;
                }
                for lane in Bits(any) {
                    for other in Bits(masks[lane]) {
                        out.push([own.item(lane), others.item(other)]);
                    }
                }
            }
        }
    }
}
