//! The bodies that are fixed or asleep, in a tree that lasts while they come and go.

use smallvec::SmallVec;

use super::{Colliders, Sweep};
use crate::geometry::{Bounds, DynamicTree};
use crate::model::{Columns, Model, SPIN};

#[derive(Clone, Copy)]
struct Entry {
    number: u64,
    is_fixed: bool,
    /// Its numbers in the state.
    state: [f64; 6 + SPIN],
    /// Which tree it is in, and its place among the leaves.
    leaf: Option<(u8, u32)>,
}

#[derive(Default)]
pub(crate) struct RestingBodies {
    /// In order of numbers.
    entries: Vec<Entry>,
    /// As in a `BodyTree`.
    trees: [DynamicTree; 2],
    /// By leaf, its body's row.
    rows: Vec<usize>,
    spare_leaves: Vec<u32>,
}

/// How the bodies differ from those that were known.
#[derive(Default)]
pub(crate) struct Changes {
    /// Those that are new, or have moved.
    pub rows: Vec<usize>,
    /// A fixed one has come, gone or moved.
    pub is_of_fixed: bool,
}

#[inline(always)]
fn state_of(model: &Model, row: usize, motion: Columns) -> [f64; 6 + SPIN] {
    let mut state = [0.0; 6 + SPIN];
    (0..6).for_each(|column| state[column] = motion.y[column * motion.stride + row]);
    model
        .spin_index(row, motion.stride)
        .into_iter()
        .for_each(|at| state[6..].copy_from_slice(&motion.y[at..at + SPIN]));
    state
}

impl RestingBodies {
    /// Whether these `rows`, which it holds, are where they were.
    pub fn are_in_place(&self, model: &Model, motion: Columns, rows: &[usize]) -> bool {
        self.entries.iter().zip(rows).all(|(entry, &row)| entry.state == state_of(model, row, motion))
    }

    /// Makes it hold these `rows`, which are in order. The shapes of those that it has are as they were.
    pub fn update(
        &mut self,
        model: &Model,
        colliders: &Colliders,
        motion: Columns,
        rows: &[usize],
    ) -> Changes {
        let is_same_body = |(entry, &row): (&Entry, &usize)| {
            (entry.number, entry.is_fixed)
                == (model.bodies.ids()[row].number(), model.bodies.items()[row].fixed)
                && entry.leaf.is_none_or(|(_, leaf)| self.rows[leaf as usize] == row)
        };
        if self.entries.len() == rows.len()
            && self.entries.iter().zip(rows).all(is_same_body)
            && self.are_in_place(model, motion, rows)
        {
            return Changes::default();
        }
        let mut old =
            std::mem::replace(&mut self.entries, Vec::with_capacity(rows.len())).into_iter().peekable();
        let (mut gone, mut new) = (Vec::new(), Vec::new());
        for &row in rows {
            let (number, is_fixed) = (model.bodies.ids()[row].number(), model.bodies.items()[row].fixed);
            let state = state_of(model, row, motion);
            let is_same = |it: &Entry| (it.number, it.is_fixed, it.state) == (number, is_fixed, state);
            gone.extend(std::iter::from_fn(|| old.next_if(|it| it.number <= number && !is_same(it))));
            let known = old.next_if(|it| it.number == number);
            known.and_then(|it| it.leaf).into_iter().for_each(|(_, leaf)| self.rows[leaf as usize] = row);
            new.extend(known.is_none().then_some(self.entries.len()));
            self.entries.push(known.unwrap_or(Entry { number, is_fixed, state, leaf: None }));
        }
        gone.extend(old);
        let bounds =
            |row: usize| colliders.swept_bounds(row, &model.frame_in(row, motion).pose, Sweep::default());
        if 4 * (gone.len() + new.len()) > rows.len() {
            self.build(colliders, rows, &bounds);
        } else {
            for (tree, leaf) in gone.iter().filter_map(|it| it.leaf) {
                self.trees[usize::from(tree)].remove(leaf as usize);
                self.spare_leaves.push(leaf);
            }
            for &at in new.iter().filter(|&&at| colliders.solids[rows[at]].is_some()) {
                let (tree, leaf) = self.add_leaf(colliders, at, rows[at]);
                self.trees[tree].insert(leaf, bounds(rows[at]));
            }
        }
        let is_of_fixed = gone.iter().chain(new.iter().map(|&at| &self.entries[at])).any(|it| it.is_fixed);
        Changes { rows: new.into_iter().map(|at| rows[at]).collect(), is_of_fixed }
    }

    fn build(&mut self, colliders: &Colliders, rows: &[usize], bounds: &dyn Fn(usize) -> Bounds) {
        (self.rows, self.spare_leaves) = Default::default();
        let mut leaves: [Vec<(usize, Bounds)>; 2] = Default::default();
        for (at, &row) in rows.iter().enumerate().filter(|it| colliders.solids[*it.1].is_some()) {
            let (tree, leaf) = self.add_leaf(colliders, at, row);
            leaves[tree].push((leaf, bounds(row)));
        }
        self.trees = leaves.map(DynamicTree::new);
    }

    /// Gives the entry at this place a tree and a leaf.
    fn add_leaf(&mut self, colliders: &Colliders, at: usize, row: usize) -> (usize, usize) {
        let (tree, leaf) =
            (u8::from(!colliders.is_target(row)), self.spare_leaves.pop().unwrap_or(self.rows.len() as u32));
        self.rows.resize(self.rows.len().max(leaf as usize + 1), 0);
        (self.rows[leaf as usize], self.entries[at].leaf) = (row, Some((tree, leaf)));
        (tree.into(), leaf as usize)
    }

    /// Those that `body` can hit, and whose boxes meet `bounds`, in order.
    pub fn near(&self, colliders: &Colliders, body: usize, bounds: &Bounds) -> SmallVec<[usize; 16]> {
        let mut found = SmallVec::<[usize; 16]>::new();
        for tree in colliders.trees_for(body, &self.trees) {
            tree.visit_meeting(bounds, &mut |leaf| found.push(self.rows[leaf]));
        }
        found.retain(|&mut other| colliders.can_hit([body, other]));
        found.sort_unstable();
        found
    }
}
