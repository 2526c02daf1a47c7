//! Finds the islands that a step has left at rest, and those that are large.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::PartRun;
use super::layout::Layout;
use super::partition::{Part, PartKind};
use crate::collision::{Colliders, Manifolds};
use crate::model::{Columns, Context};
use crate::numerics::{DisjointSets, largest};
use crate::stepping::crowd::MAX_OVERLAP_AT_REST;
use crate::thresholds::MAX_BODIES_IN_SMALL_ISLAND;

/// A body is at rest if it moves by less than this share of its size in one `dt`: under time-stepping, and else.
const STILL: [f64; 2] = [1e-6, 1e-11];

/// The free bodies of a part that touch or are linked at the end of a step.
pub(super) struct TouchingIsland {
    pub rows: Vec<usize>,
    /// Nothing drives it, and it need not be moved apart.
    may_rest: bool,
}

pub(super) fn touching_islands(
    cx: &Context,
    layout: &Layout,
    part: &Part,
    run: &PartRun,
) -> Vec<TouchingIsland> {
    let (mut sets, place_of) =
        (DisjointSets::new(part.free.len()), |row: usize| part.free.binary_search(&row).ok());
    let mut may_rest: Vec<bool> = part.free.iter().map(|&row| !layout.links.group(row).is_driven).collect();
    let is_animated = |row: usize| !layout.is_free[row] && !cx.bodies.items()[row].fixed;
    for (place, &row) in part.free.iter().enumerate() {
        sets.join(
            place,
            if part.kind == PartKind::Island {
                0
            } else {
                place_of(layout.links.roots[row]).unwrap_or(place)
            },
        );
    }
    may_rest[0] &= part.kind != PartKind::Island || !part.held.iter().copied().any(is_animated);
    let manifolds = &run.history.contact.manifolds;
    for manifold in manifolds.all.iter().filter(|it| !it.points.is_empty()) {
        let rows = [0, 1].map(|side| cx.bodies.row_of_number(manifold.key[side]));
        let places = rows.map(|row| place_of(row?));
        if let [Some(a), Some(b)] = places {
            sets.join(a, b);
        }
        let Some(place) = places[0].or(places[1]).filter(|&place| may_rest[place]) else { continue };
        may_rest[place] =
            !rows.into_iter().flatten().any(is_animated) && manifold.overlap <= MAX_OVERLAP_AT_REST;
    }
    let island = |places: Vec<usize>| TouchingIsland {
        may_rest: places.iter().all(|&place| may_rest[place]),
        rows: places.into_iter().map(|place| part.free[place]).collect(),
    };
    sets.groups().into_iter().map(island).collect()
}

impl TouchingIsland {
    /// What touches nothing has no friction to stop it, and so rests only where it has no speed at all.
    pub fn is_at_rest(
        &self,
        cx: &Context,
        colliders: &Colliders,
        (part, run): (&Part, &PartRun),
        ends: [Columns; 2],
    ) -> bool {
        let share = if part.kind == PartKind::Flight {
            0.0
        } else {
            STILL[usize::from(!run.history.contact.is_rough)]
        };
        let sized = self.rows.iter().map(|&row| (row, colliders.size(row)));
        let speed = |motion: Columns| {
            largest(
                sized
                    .clone()
                    .map(|(row, size)| motion.vel(row).norm() / size + cx.spin_in(row, motion).1.norm()),
            )
        };
        let moved =
            || largest(sized.clone().map(|(row, size)| (ends[0].pos(row) - ends[1].pos(row)).norm() / size));
        let [before, after] = ends.map(|motion| speed(motion) * cx.settings.dt);
        self.may_rest
            && before.max(after) <= share
            && after <= before.max(1e-2 * share)
            && moved() <= 10.0 * share
    }
}

/// For each of these islands, its own of the crowd's manifolds, if it is large.
pub(super) fn manifolds_to_keep(
    cx: &Context,
    islands: &[Vec<usize>],
    crowd: &Manifolds,
) -> Vec<Option<Arc<Manifolds>>> {
    let large = islands.iter().enumerate().filter(|it| it.1.len() > MAX_BODIES_IN_SMALL_ISLAND);
    let homes: FxHashMap<u64, usize> = large
        .flat_map(|(home, rows)| rows.iter().map(move |&row| (cx.bodies.ids()[row].number(), home)))
        .collect();
    let mut all = vec![None::<Manifolds>; islands.len()];
    for manifold in crowd.all.iter().filter(|it| !it.points.is_empty()) {
        if let Some(&home) = homes.get(&manifold.key[0]).or(homes.get(&manifold.key[1])) {
            all[home].get_or_insert_default().push(manifold, crowd);
        }
    }
    all.into_iter().map(|it| it.map(Arc::new)).collect()
}
