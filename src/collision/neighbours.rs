//! The pieces that adjoin a piece and move with it: those of its own body, and of all fixed bodies for a fixed one.

use std::sync::{PoisonError, RwLock};

use smallvec::SmallVec;

use super::{Colliders, Pair};
use crate::geometry::{Bounds, Frame, Placed, Pose, Tree};
use crate::model::Material;

/// The fixed bodies that collide.
#[derive(Default)]
pub(super) struct FixedBodies {
    /// In order.
    rows: Vec<usize>,
    /// Of all bodies and planes, if any has a group.
    materials: Vec<Material>,
    /// A cache, since a fixed body may be placed anew between steps.
    index: RwLock<Option<Index>>,
}

/// By the places in `rows`.
struct Index {
    poses: Vec<Pose>,
    tree: Tree,
}

impl FixedBodies {
    pub fn new(rows: Vec<usize>, materials: Vec<Material>) -> Self {
        Self { rows, materials, index: RwLock::default() }
    }

    /// Of a body that is not one of them. `None` if it is the first with a group.
    pub fn set_material(&mut self, row: usize, is_new: bool, material: &Material) -> Option<()> {
        if self.materials.is_empty() {
            return (!material.is_filtered()).then_some(());
        }
        self.materials.splice(row..row + usize::from(!is_new), [material.clone()]);
        Some(())
    }

    fn with_index<T>(&self, read: impl FnOnce(&Index) -> Option<T>) -> Option<T> {
        self.index.read().unwrap_or_else(PoisonError::into_inner).as_ref().and_then(read)
    }
}

pub(super) type Neighbours<'a> = SmallVec<[Placed<'a>; 8]>;

impl Colliders {
    /// Notices fixed bodies that have been moved. Call it before `add_contacts` whenever one may have been; `pairs` does.
    pub fn locate_fixed(&self, frames: &[Frame]) {
        let (fixed, pose) = (&self.fixed, |&row: &usize| frames[row].pose);
        let is_fresh =
            |index: &Index| fixed.rows.iter().map(pose).eq(index.poses.iter().copied()).then_some(());
        if fixed.rows.len() > 1 && fixed.with_index(is_fresh).is_none() {
            let bounds = |&row: &usize| match self.solid(row).pieces() {
                [piece] => piece.on(&frames[row].pose).bounds(),
                _ => Bounds::around(frames[row].pose.pos, self.reach(row)),
            };
            let (poses, all) =
                (fixed.rows.iter().map(pose).collect(), fixed.rows.iter().map(bounds).collect());
            *fixed.index.write().unwrap_or_else(PoisonError::into_inner) =
                Some(Index { poses, tree: Tree::new(all) });
        }
    }

    /// Whether one side of a pair may have any neighbours.
    pub(super) fn may_have_neighbours(&self, body: usize) -> bool {
        let has_company = self.fixed.rows.len() + self.planes.len() > 1;
        self.solid(body).pieces().len() > 1
            || (has_company && !self.solid(body).is_free && self.fixed.rows.binary_search(&body).is_ok())
    }

    /// Those of one side's piece whose bounds meet these, and that the other side can hit.
    pub(super) fn neighbours(
        &self,
        pair: &Pair,
        side: usize,
        frames: &[Frame],
        bounds: &Bounds,
    ) -> Neighbours<'_> {
        let (body, other, mut found) = (pair.bodies[side], pair.bodies[1 - side], Neighbours::new());
        let mut add = |row: usize| {
            let (solid, pose) = (self.solid(row), &frames[row].pose);
            let near = match &solid.shape {
                Some(shape) if shape.pieces().len() > 1 => shape.tree().meeting(&bounds.within(pose)),
                _ => smallvec::smallvec![0],
            };
            let others = near.into_iter().filter(|&piece| (row, piece) != (body, pair.pieces[side]));
            found.extend(others.map(|piece| solid.pieces()[piece].on(pose)));
        };
        add(body);
        let FixedBodies { rows, materials, .. } = &self.fixed;
        if let Ok(place) = rows.binary_search(&body) {
            let meeting =
                |index: &Index| (index.poses[place] == frames[body].pose).then(|| index.tree.meeting(bounds));
            let near = self.fixed.with_index(meeting).or_else(|| {
                self.locate_fixed(frames);
                self.fixed.with_index(meeting)
            });
            let planes = (self.solids.len() - self.planes.len()..self.solids.len())
                .filter(|&at| self.solids[at].is_some());
            let can_hit = |&row: &usize| {
                !self.linked.contains(&[row.min(other), row.max(other)])
                    && !materials.get(row).is_some_and(|own| own.passes_through(&materials[other]))
            };
            let bodies = near.into_iter().flatten().map(|place| rows[place]).filter(|&row| row != body);
            bodies.chain(planes).filter(can_hit).for_each(add);
        }
        found
    }
}
