//! A thread's share of a group. Each chunk sums for its own nodes, and the chunks are added in order, so the
//! number of threads changes no bits.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::block::{BLOCK, Block, STRIDE, zeroed};
use super::definite::{self, Use};
use super::runs::scatter;
use crate::error::Result;
use crate::forces::stencil::{Node, Order};
use crate::geometry::Mat3;

#[derive(Clone, Copy)]
pub(super) enum Job {
    Energy,
    /// With the time β of the damping.
    Forces {
        damping: f64,
    },
    /// And with the share that is kept of the negative stiffness.
    Stiffness {
        damping: f64,
        kept: f64,
    },
}

impl Job {
    pub fn orders(self) -> &'static [Order] {
        match self {
            Self::Energy => &[Order::Energy],
            Self::Forces { damping: 0.0 } => &[Order::Gradient],
            Self::Forces { .. } => &[Order::Gradient, Order::Hessian],
            Self::Stiffness { .. } => &[Order::Hessian],
        }
    }
}

/// How the gradient at one node changes with another node, and with its rate.
pub(super) struct Coupling {
    pub nodes: [u16; 2],
    /// If not, the transposes hold the other way.
    pub is_diagonal: bool,
    pub slopes: [Mat3; 2],
}

pub(super) struct Chunk {
    pub elements: Range<usize>,
    /// Their `body` is a row. They are in its order.
    pub nodes: Vec<Node>,
    /// For each node of an element, its place there in each element.
    places: Vec<Vec<u16>>,
    /// The energy, or the power of the damping.
    pub total: f64,
    /// By axis.
    pub gradients: [Vec<f64>; 3],
    pub couplings: Vec<Coupling>,
    /// For each pair of each element's nodes, its place among those.
    pairs: Vec<u32>,
}

/// Fills columns for a block. False if it can't.
pub(super) type Evaluate<'a> = dyn FnMut(&Block, Order, &mut [f64]) -> Result<bool> + 'a;

impl Chunk {
    pub fn new(elements: Range<usize>, rows: &[Vec<u32>], own: &[Node]) -> Self {
        let rows_of = |node: &Node| &rows[node.body][elements.clone()];
        let key = |node: &Node, row: u32| u64::from(node.is_turn) << 32 | u64::from(row);
        let mut keys: Vec<u64> =
            own.iter().flat_map(|node| rows_of(node).iter().map(move |&row| key(node, row))).collect();
        keys.sort_unstable();
        keys.dedup();
        let places_of = |node: &Node| {
            rows_of(node).iter().map(|&row| keys.partition_point(|&it| it < key(node, row)) as u16).collect()
        };
        let places = own.iter().map(places_of).collect();
        let nodes =
            keys.iter().map(|&key| Node { body: key as u32 as usize, is_turn: key >> 32 == 1 }).collect();
        Self {
            elements,
            nodes,
            places,
            total: 0.0,
            gradients: Default::default(),
            couplings: Vec::new(),
            pairs: Vec::new(),
        }
    }

    /// `whole` stands for all of the group. False if some block could not be evaluated.
    pub fn run(
        &mut self,
        job: Job,
        whole: &Block,
        buffers: &mut [Vec<f64>; 2],
        evaluate: &mut Evaluate,
    ) -> Result<bool> {
        self.clear(job, whole.nodes.len());
        for start in self.elements.clone().step_by(BLOCK) {
            let (block, [first, second]) =
                (&Block { elements: start..self.elements.end.min(start + BLOCK), ..*whole }, &mut *buffers);
            let results = zeroed(first, block.count_of(job.orders()[0]));
            if !evaluate(block, job.orders()[0], results)? {
                return Ok(false);
            }
            match job {
                Job::Energy => self.total += results[..block.elements.len()].iter().sum::<f64>(),
                Job::Forces { damping: time } => {
                    if time > 0.0 {
                        let hessians = zeroed(second, block.count_of(Order::Hessian));
                        if !evaluate(block, Order::Hessian, hessians)? {
                            return Ok(false);
                        }
                        definite::apply(
                            block,
                            Use::Damp { hessians, time, gradients: results, power: &mut self.total },
                        );
                    }
                    self.add_gradients(block, results);
                }
                Job::Stiffness { damping: time, kept } => {
                    if time > 0.0 {
                        let out = zeroed(second, block.count_of(Order::Hessian));
                        definite::apply(block, Use::DampingMatrices { hessians: results, time, out });
                        self.add_couplings(block, out, 1);
                    }
                    if kept < 1.0 {
                        definite::apply(block, Use::Soften(results, kept));
                    }
                    self.add_couplings(block, results, 0);
                }
            }
        }
        Ok(true)
    }

    fn clear(&mut self, job: Job, count: usize) {
        self.total = 0.0;
        match job {
            Job::Energy => {}
            Job::Forces { .. } => {
                for parts in &mut self.gradients {
                    parts.clear();
                    parts.resize(self.nodes.len(), 0.0);
                }
            }
            Job::Stiffness { .. } if self.pairs.is_empty() => self.find_couplings(count),
            Job::Stiffness { .. } => self.couplings.iter_mut().for_each(|it| it.slopes = [Mat3::zeros(); 2]),
        }
    }

    fn find_couplings(&mut self, count: usize) {
        let mut known = FxHashMap::default();
        for element in 0..self.elements.len() {
            for (row, col) in (0..count).flat_map(|row| (0..=row).map(move |col| (row, col))) {
                let [a, b] = [row, col].map(|node| self.places[node][element]);
                let (nodes, is_diagonal) = ([a.max(b), a.min(b)], row == col);
                self.pairs.push(*known.entry((nodes, is_diagonal)).or_insert_with(|| {
                    self.couplings.push(Coupling { nodes, is_diagonal, slopes: [Mat3::zeros(); 2] });
                    self.couplings.len() as u32 - 1
                }));
            }
        }
    }

    fn add_gradients(&mut self, block: &Block, columns: &[f64]) {
        let (first, len) = (block.elements.start - self.elements.start, block.elements.len().min(BLOCK));
        let [x, y, z] = &mut self.gradients;
        for (places, parts) in self.places.iter().zip(columns.as_chunks::<STRIDE>().0.as_chunks::<3>().0) {
            scatter([&parts[0], &parts[1], &parts[2]], &places[first..][..len], [x, y, z]);
        }
    }

    fn add_couplings(&mut self, block: &Block, columns: &[f64], which: usize) {
        let (count, first) = (block.nodes.len(), block.elements.start - self.elements.start);
        for (pair, (row, col)) in (0..count).flat_map(|row| (0..=row).map(move |col| (row, col))).enumerate()
        {
            let entries: [&[f64]; 9] = std::array::from_fn(|at| {
                let [a, b] = [3 * row + at % 3, 3 * col + at / 3];
                &columns[(a.max(b) * (a.max(b) + 1) / 2 + a.min(b)) * STRIDE..][..STRIDE]
            });
            let places = self.places[row][first..].iter().zip(&self.places[col][first..]);
            for (at, (own, other)) in places.take(block.elements.len()).enumerate() {
                let slopes = Mat3::from_fn(|a, b| entries[3 * b + a][at]);
                let coupling =
                    &mut self.couplings[self.pairs[(first + at) * count * (count + 1) / 2 + pair] as usize];
                coupling.slopes[which] += if own < other { slopes.transpose() } else { slopes };
            }
        }
    }
}
