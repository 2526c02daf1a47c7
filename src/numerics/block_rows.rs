//! A sparse matrix by rows, whose columns come in blocks of six: one block for each body.

use std::ops::Range;

pub(crate) type Six = nalgebra::Vector6<f64>;

#[derive(Clone, Default)]
pub(crate) struct BlockRows {
    /// Where each row's entries end.
    pub(super) ends: Vec<usize>,
    pub(super) blocks: Vec<usize>,
    pub values: Vec<Six>,
}

impl BlockRows {
    pub fn with_capacity(rows: usize, entries: usize) -> Self {
        Self {
            ends: Vec::with_capacity(rows),
            blocks: Vec::with_capacity(entries),
            values: Vec::with_capacity(entries),
        }
    }

    pub fn clear(&mut self) {
        self.ends.clear();
        self.blocks.clear();
        self.values.clear();
    }

    /// No block may come twice in a row.
    #[inline(always)]
    pub fn push(&mut self, entries: impl Iterator<Item = (usize, Six)>) {
        for (block, value) in entries {
            self.blocks.push(block);
            self.values.push(value);
        }
        self.ends.push(self.blocks.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(super) fn entries(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]
    }

    /// One row of J z.
    #[inline]
    pub(super) fn times(&self, row: usize, z: &[Six]) -> f64 {
        self.entries(row).map(|entry| self.values[entry].dot(&z[self.blocks[entry]])).sum()
    }

    /// The square of a row's length.
    pub fn weight(&self, row: usize) -> f64 {
        self.values[self.entries(row)].iter().map(Six::norm_squared).sum()
    }

    /// The blocks in use, in order, and each entry's place among them.
    pub(super) fn used_blocks(&self) -> (Vec<usize>, Vec<usize>) {
        let mut used = self.blocks.clone();
        used.sort_unstable();
        used.dedup();
        let places = self.blocks.iter().map(|block| used.partition_point(|it| it < block)).collect();
        (used, places)
    }
}
