//! The structure of a sparse matrix, kept for as long as its entries come in the same places.

use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};

/// Compressed columns.
#[derive(Default)]
pub(super) struct Pattern {
    places: Vec<(u32, u32)>,
    /// Where each entry goes among the values.
    pub slots: Vec<u32>,
    pub starts: Vec<usize>,
    pub rows: Vec<usize>,
}

impl Pattern {
    /// Lays itself out for these places, unless it is already. Says whether it has changed.
    pub fn follow(&mut self, size: usize, places: impl Iterator<Item = (u32, u32)> + Clone) -> bool {
        if self.starts.len() == size + 1 && places.clone().eq(self.places.iter().copied()) {
            return false;
        }
        self.places = places.collect();
        let mut columns = vec![Vec::new(); size];
        for (entry, &(row, column)) in self.places.iter().enumerate() {
            columns[column as usize].push((row, entry as u32));
        }
        (self.slots, self.starts, self.rows) = (vec![0; self.places.len()], vec![0], Vec::new());
        for mut column in columns {
            column.sort_unstable();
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
