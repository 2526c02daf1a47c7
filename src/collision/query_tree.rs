//! The solids of a world in a tree of boxes, which follows its edits and its steps.

use std::cell::{Cell, OnceCell};

use rustc_hash::FxHashSet;

use super::colliders::{Solid, linked_rows};
use super::solid::Posed;
use crate::geometry::{Bounds, DynamicTree, Pose, Vec3};
use crate::model::{Body, BodyId, Columns, Context, Plane};

/// A tree whose boxes have all been moved so often is built again.
const MAX_REFITS: usize = 32;

struct Item {
    id: BodyId,
    /// As it was when the solid was made.
    body: Body,
    solid: Option<Solid>,
    pose: Pose,
}

/// The planes are counted after the bodies.
#[derive(Default)]
pub(crate) struct QueryTree {
    revision: Option<u64>,
    items: Vec<Item>,
    /// By row, the position and the quaternion that the pose was made from.
    places: Vec<[f64; 7]>,
    planes: Vec<(Plane, Solid, Pose)>,
    tree: DynamicTree,
    /// The boxes that have been moved since it was built.
    moves: usize,
    /// By row, whether it has changed since [`Self::take_changed`].
    is_changed: Vec<bool>,
    links: usize,
    linked: OnceCell<FxHashSet<[usize; 2]>>,
}

/// Its position and its quaternion, as the state has them.
#[inline]
pub(super) fn place_in(cx: &Context, row: usize, motion: Columns) -> [f64; 7] {
    let (pos, turn) =
        (motion.pos(row), cx.spin_index(row, motion.stride).map_or(&[0.0; 4][..], |at| &motion.y[at..]));
    [pos.x, pos.y, pos.z, turn[0], turn[1], turn[2], turn[3]]
}

impl QueryTree {
    pub fn update(&mut self, cx: &Context, motion: Columns) {
        let mut needs_building = false;
        if self.revision.replace(cx.revision) != Some(cx.revision) {
            needs_building = self.follow_model(cx);
        }
        let mut moved = Vec::new();
        for (row, known) in self.places.iter_mut().enumerate() {
            let place = place_in(cx, row, motion);
            if std::mem::replace(known, place) != place {
                (self.items[row].pose, self.is_changed[row]) = (cx.frame_in(row, motion).pose, true);
                moved.push(row);
            }
        }
        self.moves += moved.len();
        let items = &self.items;
        let boxed = |row: usize| {
            Some((row, Posed { solid: items[row].solid.as_ref()?, pose: items[row].pose }.bounds()))
        };
        if needs_building || self.moves > MAX_REFITS * items.len() || self.tree.is_empty() {
            (self.tree, self.moves) = (DynamicTree::new((0..items.len()).filter_map(boxed).collect()), 0);
        } else {
            self.tree.move_all(moved.into_iter().filter_map(boxed).collect());
        }
    }

    /// Says whether the tree must be built again.
    fn follow_model(&mut self, cx: &Context) -> bool {
        let (kept, len) = (
            self.items.iter().zip(cx.bodies.ids()).take_while(|(it, id)| it.id == **id).count(),
            cx.body_count(),
        );
        let mut needs_building = len - kept > 16 + len / 4 || self.items.len() - kept > 16 + len / 4;
        (kept..self.items.len()).filter(|_| !needs_building).for_each(|row| self.tree.remove(row));
        self.items.truncate(kept);
        self.places.truncate(kept);
        self.places.resize(len, [f64::NAN; 7]);
        self.is_changed.resize(len, true);
        for (row, (id, body)) in cx.bodies.iter().enumerate() {
            if self.items.get(row).is_some_and(|it| it.body.is_same(body)) {
                continue;
            }
            let item =
                Item { id, body: body.clone(), solid: Solid::of_body(body), pose: Pose::at(Vec3::zeros()) };
            needs_building |= row < kept && item.solid.is_none() && self.items[row].solid.is_some();
            self.items.splice(row..kept.clamp(row, row + 1), [item]);
            self.places[row] = [f64::NAN; 7];
        }
        let links = cx.joints.len() + cx.springs.len();
        if std::mem::replace(&mut self.links, links) != links
            || !self.planes.iter().map(|it| &it.0).eq(cx.planes.items())
        {
            let placed = |plane: &Plane| (plane.clone(), Solid::of_plane(plane).0, Solid::of_plane(plane).1);
            self.planes = cx.planes.items().iter().map(placed).collect();
            self.mark_all(true);
        }
        self.linked = OnceCell::new();
        needs_building
    }

    pub fn mark_all(&mut self, is_changed: bool) {
        self.is_changed.fill(is_changed);
    }

    /// By row, whether it has moved or been edited since the last call.
    pub fn take_changed(&mut self) -> Vec<bool> {
        std::mem::replace(&mut self.is_changed, vec![false; self.items.len()])
    }

    pub fn are_linked(&self, cx: &Context, rows: [usize; 2]) -> bool {
        self.linked.get_or_init(|| linked_rows(cx)).contains(&rows)
    }

    #[inline]
    pub fn posed(&self, index: usize) -> Option<Posed<'_>> {
        match self.items.get(index) {
            Some(item) => Some(Posed { solid: item.solid.as_ref()?, pose: item.pose }),
            None => self.planes.get(index - self.items.len()).map(|it| Posed { solid: &it.1, pose: it.2 }),
        }
    }

    /// The bodies and the planes that may meet a box, in order.
    pub fn meeting(&self, bounds: &Bounds) -> Vec<usize> {
        let mut found = Vec::new();
        self.tree.visit_meeting(bounds, &mut |row| found.push(row));
        found.sort_unstable();
        let is_near = |plane: &Plane| {
            bounds.lowest(plane.normal.into()) <= Vec3::from(plane.normal).dot(&Vec3::from(plane.point))
        };
        found.extend((self.items.len()..).zip(&self.planes).filter(|it| is_near(&it.1.0)).map(|it| it.0));
        found
    }

    /// The least distance that `meet` gives, among what a box of these `half` sizes may meet along a ray. Of equal ones
    /// it is the first, so that the shape of the tree changes no answer. `meet` gets the bound so far.
    #[inline]
    pub fn first_along<T>(
        &self,
        ray: (Vec3, Vec3),
        half: Vec3,
        max: f64,
        meet: impl Fn(usize, Posed, f64) -> Option<(f64, T)>,
    ) -> Option<(usize, T)> {
        let (bound, mut best) = (Cell::new(max), None::<(usize, T)>);
        let mut visit = |index: usize| {
            let Some((distance, found)) = self.posed(index).and_then(|it| meet(index, it, bound.get()))
            else {
                return;
            };
            if distance < bound.get() || best.as_ref().is_none_or(|it| index < it.0) {
                bound.set(distance);
                best = Some((index, found));
            }
        };
        (self.items.len()..self.items.len() + self.planes.len()).for_each(&mut visit);
        self.tree.visit_along(ray, half, &bound, visit);
        best
    }
}
