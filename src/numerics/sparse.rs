//! The structure of a sparse matrix, kept for as long as its entries come in the same places.

use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};

/// Compressed columns.
#[derive(Default)]
pub(super) struct Pattern {
    pub places: Vec<(u32, u32)>,
    /// Where each entry goes among the values.
    pub slots: Vec<u32>,
    pub starts: Vec<usize>,
    pub rows: Vec<usize>,
}

impl Pattern {
    /// Lays itself out for these places, unless it is already. Says whether it has changed.
    pub fn follow(&mut self, size: usize, places: impl Iterator<Item = (u32, u32)> + Clone) -> bool {
        let count =
            |count: usize, place| if self.places.get(count) == Some(&place) { count + 1 } else { usize::MAX };
        if self.starts.len() == size + 1 && places.clone().fold(0, count) == self.places.len() {
            return false;
        }
        self.places.clear();
        places.for_each(|place| self.places.push(place));
        // A counting sort by column.
        let mut ends = vec![0; size + 1];
        self.places.iter().for_each(|&(_, column)| ends[column as usize + 1] += 1);
        (1..=size).for_each(|column| ends[column] += ends[column - 1]);
        let mut sorted = vec![(0, 0); self.places.len()];
        for (entry, &(row, column)) in self.places.iter().enumerate() {
            sorted[ends[column as usize]] = (row, entry as u32);
            ends[column as usize] += 1;
        }
        (self.slots, self.starts, self.rows) = (vec![0; self.places.len()], vec![0], Vec::new());
        let mut start = 0;
        for &end in &ends[..size] {
            let column = &mut sorted[std::mem::replace(&mut start, end)..end];
            column.sort_unstable_by_key(|entry| entry.0);
            for alike in column.chunk_by(|a, b| a.0 == b.0) {
                alike.iter().for_each(|&(_, entry)| self.slots[entry as usize] = self.rows.len() as u32);
                self.rows.push(alike[0].0 as usize);
            }
            self.starts.push(self.rows.len());
        }
        true
    }

    pub fn symbolic(&self) -> SymbolicSparseColMatRef<'_, usize> {
        let size = self.starts.len() - 1;
        SymbolicSparseColMatRef::new_checked(size, size, &self.starts, None, &self.rows)
    }

    pub fn matrix<'a, T>(&'a self, values: &'a [T]) -> SparseColMatRef<'a, usize, T> {
        SparseColMatRef::new(self.symbolic(), values)
    }
}
