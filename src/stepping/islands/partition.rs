//! Sorts the bodies that are awake into parts that can't affect each other within a step.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::history::IslandHistory;
use super::layout::Layout;
use super::{PartRun, Submodel};
use crate::collision::{BodyTree, Colliders, Surfaces, Sweep};
use crate::geometry::{Bounds, Frame, Tree};
use crate::model::{BodyId, Columns, Context};
use crate::numerics::DisjointSets;
use crate::ode::Span;
use crate::stepping::policy::is_steered;
use crate::thresholds::{
    MAX_ALIKE_ISLANDS, MAX_BODIES_IN_SMALL_ISLAND, MAX_EVENT_CONTACTS_IN_ISLAND, MIN_BODIES_IN_CLUSTER,
    MIN_BODIES_IN_STEERED_STACK, MIN_SPRINGS_FOR_TIME_STEPPING, TIME_STEPPING_PERIOD,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PartKind {
    /// All that touches nothing, and has no events.
    Flight,
    /// One island, which is stepped as a world of its own would be.
    Island,
    /// All the islands of the crowd solver.
    Crowd,
}

/// Rows, in order.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    pub kind: PartKind,
    pub free: Vec<usize>,
    /// The fixed and animated bodies that those may touch.
    pub held: Vec<usize>,
}

/// A body that may move in this step.
#[derive(Clone, Copy)]
pub(super) struct Mover {
    pub row: usize,
    pub sweep: Sweep,
    /// Until this time it belongs to the crowd.
    pub in_crowd_until: f64,
}

pub(super) struct Partition {
    pub parts: Vec<Part>,
    /// The crowd's bodies, each with the time until which it stays there.
    pub crowd: Vec<(usize, f64)>,
}

/// Some movers that may touch or are linked, directly or not.
#[derive(Default)]
struct Island {
    free: Vec<usize>,
    held: Vec<usize>,
    /// An estimate.
    contact_points: usize,
    in_crowd_until: f64,
    is_in_cluster: bool,
    is_near_faces: bool,
}

/// What the movers may touch, by their places in the list.
struct Neighbours {
    islands: DisjointSets,
    /// Bodies that are about to pile up: they lie within a body's reach of each other.
    clusters: DisjointSets,
    held: Vec<(usize, usize)>,
    contact_points: Vec<usize>,
    /// Those that may touch the faces of a surface.
    near_faces: Vec<usize>,
    /// The sleeping islands that they may touch.
    woken: BTreeSet<usize>,
}

pub(super) struct Partitioner<'a> {
    pub cx: &'a Context<'a>,
    pub colliders: &'a Colliders,
    pub surfaces: &'a Surfaces,
    pub layout: &'a Layout,
    pub history: &'a IslandHistory,
    pub span: Span,
}

impl Partitioner<'_> {
    /// The bodies that wake are added to `movers`, which stay in order of rows.
    pub fn partition(&self, movers: &mut Vec<Mover>) -> Partition {
        loop {
            let mut neighbours = self.neighbours(movers);
            if neighbours.woken.is_empty() {
                return self.parts(self.islands(movers, &mut neighbours));
            }
            let rows = neighbours.woken.iter().flat_map(|&island| &self.layout.sleepers[island].rows);
            movers.extend(rows.map(|&row| self.mover(row)));
            movers.sort_unstable_by_key(|mover| mover.row);
        }
    }

    /// It is foreseen to go on as it does, or to fall.
    pub fn mover(&self, row: usize) -> Mover {
        let (frame, h) = (&self.layout.frames[row], self.span.h);
        let (swing, reach) =
            self.solid(row).map_or((0.0, 0.0), |row| (self.colliders.swing(row), self.colliders.reach(row)));
        let slack = (h * frame.omega.norm()).min(2.0) * swing
            + h * h * self.cx.settings.gravity.norm()
            + 2e-3 * reach;
        let in_crowd_until = self.history.in_crowd_until(self.cx.bodies.ids()[row].number());
        Mover { row, sweep: Sweep { shift: h * frame.vel, slack, ..Sweep::default() }, in_crowd_until }
    }

    /// Makes its sweep hold the `frame` that it has at this share of the step, by this factor. True if it did not.
    pub fn widen(&self, mover: &mut Mover, share: f64, frame: Frame, factor: f64) -> bool {
        let Some(row) = self.solid(mover.row) else { return false };
        let (from, to) = (self.layout.frames[row].pose, frame.pose);
        let turn = (to.rot - from.rot).norm() * std::f64::consts::FRAC_1_SQRT_2 * self.colliders.swing(row);
        let strayed = (to.pos - from.pos - share * mover.sweep.shift).norm() + turn;
        let is_beyond = strayed > mover.sweep.slack + 1e-14 * to.pos.amax();
        mover.sweep.slack = if is_beyond { factor * strayed } else { mover.sweep.slack };
        is_beyond
    }

    /// The same for a part's free bodies, at the middle and the end of each of its steps.
    pub fn widen_along(
        &self,
        movers: &mut [Mover],
        part: &Part,
        submodel: &Submodel,
        run: &PartRun,
        factor: f64,
    ) -> bool {
        let (model, mut y, mut has_widened) = (&*submodel.model, Vec::new(), false);
        let place_of = |(own, &id): (usize, &BodyId)| {
            let row = self.cx.bodies.find(id).filter(|&row| self.layout.is_free[row])?;
            Some((own, movers.binary_search_by_key(&row, |mover| mover.row).ok()?))
        };
        let places: Vec<(usize, usize)> =
            model.bodies.ids().iter().enumerate().filter_map(place_of).collect();
        let ends = run.steps.iter().skip(1).map(|step| step.span.start).chain([self.span.end]);
        for (step, end) in run.steps.iter().zip(ends) {
            for time in [end, (step.span.start + end) / 2.0]
                .into_iter()
                .take(if part.kind == PartKind::Crowd { 1 } else { 2 })
            {
                step.evaluate(time, &mut y);
                let (share, state) =
                    ((time - self.span.start) / self.span.h, Columns::compact(&y, model.body_count()));
                for &(own, place) in &places {
                    has_widened |= self.widen(&mut movers[place], share, model.frame_in(own, state), factor);
                }
            }
        }
        has_widened
    }

    fn solid(&self, row: usize) -> Option<usize> {
        self.colliders.solids[row].as_ref().map(|_| row)
    }

    fn is_in_crowd(&self, until: f64) -> bool {
        until > self.span.start
    }

    /// A tolerance asks for events wherever they can be had.
    fn may_prefer_crowd(&self) -> bool {
        !self.cx.settings.limits.has_tolerance()
    }

    fn neighbours(&self, movers: &[Mover]) -> Neighbours {
        let (Self { cx, colliders, layout, .. }, len) = (self, movers.len());
        let (sets, contact_points) = (|| DisjointSets::new(len), vec![0; len]);
        let mut all = Neighbours {
            islands: sets(),
            clusters: sets(),
            held: Vec::new(),
            contact_points,
            near_faces: Vec::new(),
            woken: BTreeSet::new(),
        };
        let place_of = |row: usize| movers.binary_search_by_key(&row, |mover| mover.row).ok();
        let solids = || movers.iter().enumerate().filter(|(_, mover)| self.solid(mover.row).is_some());
        let bounds =
            |mover: &Mover| colliders.swept_bounds(mover.row, &layout.frames[mover.row].pose, mover.sweep);
        // The crowd finds the pairs among its own bodies.
        let others = solids().filter(|(_, mover)| !self.is_in_crowd(mover.in_crowd_until));
        let tree = BodyTree::new(colliders, others.map(|(_, mover)| (mover.row, bounds(mover))));
        let may_pile =
            self.may_prefer_crowd() && cx.settings.gravity.norm() > 0.0 && len >= MIN_BODIES_IN_CLUSTER;
        let points = |[a, b]: [usize; 2]| {
            if colliders.swing(a) == 0.0 || (b < cx.body_count() && colliders.swing(b) == 0.0) {
                1
            } else {
                4
            }
        };
        let mut near = Vec::new();
        for (place, mover) in solids() {
            let (a, own, is_in_crowd) = (mover.row, bounds(mover), self.is_in_crowd(mover.in_crowd_until));
            let may_touch = |b: usize, other: Sweep| match a < b {
                true => colliders.may_touch(cx, &layout.frames, [a, b], mover.sweep.against(other)),
                false => colliders.may_touch(cx, &layout.frames, [b, a], other.against(mover.sweep)),
            };
            let is_free = colliders.solid(a).is_free;
            for b in layout.resting.near(colliders, a, &own).into_iter().filter(|&b| place_of(b).is_none()) {
                match layout.homes[b] {
                    Some(island) if !all.woken.contains(&island) && may_touch(b, Sweep::default()) => {
                        _ = all.woken.insert(island)
                    }
                    None if is_free && (is_in_crowd || may_touch(b, Sweep::default())) => {
                        all.held.push((place, b));
                        all.contact_points[place] += points([a, b]);
                    }
                    _ => {}
                }
            }
            if !is_free {
                continue;
            }
            all.contact_points[place] +=
                colliders.planes_near(own).map(|plane| points([a, plane])).sum::<usize>();
            let around = own.widened(if may_pile { 2.0 * colliders.reach(a) } else { 0.0 });
            tree.add_near(colliders, a, &around, &mut near);
            for (b, other) in near.drain(..).filter_map(|b| Some((b, place_of(b)?))) {
                let ([p, q], is_other_free) =
                    ([a, b].map(|body| colliders.reach(body)), colliders.solid(b).is_free);
                if may_pile
                    && is_other_free
                    && !cx.material_at(a).passes_through(cx.material_at(b))
                    && (layout.frames[a].pose.pos - layout.frames[b].pose.pos).norm() < p + q + p.min(q)
                {
                    all.clusters.join(place, other);
                }
                let is_new = is_in_crowd || !is_other_free || a < b;
                if is_new && own.meets(&bounds(&movers[other])) && may_touch(b, movers[other].sweep) {
                    all.contact_points[place] += points([a, b]);
                    if is_other_free { all.islands.join(place, other) } else { all.held.push((place, b)) }
                }
            }
        }
        for (place, mover) in movers.iter().enumerate() {
            place_of(layout.links.roots[mover.row])
                .into_iter()
                .for_each(|root| all.islands.join(place, root));
        }
        self.add_faces(movers, &mut all);
        all
    }

    /// The faces of a surface may touch whatever meets its box.
    fn add_faces(&self, movers: &[Mover], all: &mut Neighbours) {
        let Self { colliders, surfaces, layout, .. } = self;
        let place_of = |row: usize| movers.binary_search_by_key(&row, |mover| mover.row).ok();
        let bounds = |row: usize| {
            let (pose, sweep) =
                (&layout.frames[row].pose, place_of(row).map_or(Sweep::default(), |it| movers[it].sweep));
            self.solid(row)
                .map_or(Bounds::around(pose.pos, 0.0), |row| colliders.swept_bounds(row, pose, sweep))
        };
        // A sheet counts as one of its corners: a free one, or else one that moves.
        let rank = |row: &usize| (!layout.is_free[*row], place_of(*row).is_none());
        let corners: Vec<_> =
            surfaces.sheets.iter().map(|sheet| sheet.rows.iter().copied().min_by_key(rank)).collect();
        let boxes: Vec<Bounds> = surfaces.sheets.iter().map(|sheet| sheet.bounds(&bounds)).collect();
        let (tree, thick) =
            (Tree::new(boxes.clone()), (0..boxes.len()).filter(|&it| surfaces.sheets[it].thickness > 0.0));
        let others = thick.filter_map(|it| Some((corners[it]?, boxes[it])));
        for (a, own) in others.chain(surfaces.obstacles.iter().map(|it| (it.row, bounds(it.row)))) {
            for b in
                tree.meeting(&own.widened(0.02 * own.size())).into_iter().filter_map(|sheet| corners[sheet])
            {
                for (row, other) in [(a, b), (b, a)] {
                    match (place_of(row).filter(|_| layout.is_free[row]), place_of(other)) {
                        (Some(place), Some(other)) if layout.is_free[movers[other].row] => {
                            all.islands.join(place, other)
                        }
                        (Some(place), _) if !layout.is_free[other] => {
                            all.held.push((place, other));
                            all.contact_points[place] += 1;
                        }
                        (None, Some(_)) => all.woken.extend(layout.homes[row]),
                        _ => {}
                    }
                    all.near_faces.extend(place_of(row).filter(|_| layout.is_free[row]));
                }
            }
        }
    }

    fn islands(&self, movers: &[Mover], neighbours: &mut Neighbours) -> Vec<Island> {
        let (mut islands, mut homes, mut weights) =
            (Vec::<Island>::new(), vec![0; movers.len()], vec![0; movers.len()]);
        for (place, mover) in movers.iter().enumerate() {
            weights[neighbours.clusters.root(place)] +=
                if self.is_in_crowd(mover.in_crowd_until) { MIN_BODIES_IN_CLUSTER } else { 1 };
        }
        for (place, mover) in movers.iter().enumerate().filter(|(_, mover)| self.layout.is_free[mover.row]) {
            // A set's root is its first item.
            let root = neighbours.islands.root(place);
            homes[place] = if root == place { islands.len() } else { homes[root] };
            islands.extend((root == place).then(Island::default));
            let island = &mut islands[homes[place]];
            island.free.push(mover.row);
            island.contact_points += neighbours.contact_points[place];
            island.in_crowd_until = island.in_crowd_until.max(mover.in_crowd_until);
            island.is_in_cluster |= !self.is_in_crowd(mover.in_crowd_until)
                && weights[neighbours.clusters.root(place)] >= MIN_BODIES_IN_CLUSTER;
        }
        neighbours.near_faces.iter().for_each(|&place| islands[homes[place]].is_near_faces = true);
        neighbours.held.iter().for_each(|&(place, row)| islands[homes[place]].held.push(row));
        islands
    }

    fn parts(&self, islands: Vec<Island>) -> Partition {
        let mut alike: FxHashMap<_, usize> = FxHashMap::default();
        let touching =
            islands.iter().filter(|it| it.contact_points > 0 && !self.is_in_crowd(it.in_crowd_until));
        touching.for_each(|island| *alike.entry(self.likeness(island)).or_default() += 1);
        let empty = |kind: PartKind| Part { kind, free: Vec::new(), held: Vec::new() };
        let (mut flight, mut crowd, mut parts, mut times) =
            (empty(PartKind::Flight), empty(PartKind::Crowd), Vec::new(), Vec::new());
        let renewed = self.span.start + TIME_STEPPING_PERIOD * self.cx.settings.dt;
        let is_steered = std::cell::LazyCell::new(|| is_steered(self.cx));
        for island in islands {
            let groups = || island.free.iter().map(|&row| self.layout.links.group(row));
            let (is_in_crowd, needs_own_method) = (
                self.is_in_crowd(island.in_crowd_until),
                island.is_near_faces || groups().any(|it| it.needs_own_method),
            );
            let is_common = || {
                island.contact_points > 0
                    && alike.get(&self.likeness(&island)).is_some_and(|&count| count > MAX_ALIKE_ISLANDS)
            };
            let is_busy = || {
                island.free.len() > MAX_BODIES_IN_SMALL_ISLAND
                    && island.free.iter().any(|&row| self.is_time_stepping(row))
            };
            // Each body of a stack lies on a face.
            let is_steered_stack = || {
                island.free.len() >= MIN_BODIES_IN_STEERED_STACK
                    && island.contact_points >= 4 * island.free.len()
                    && *is_steered
            };
            let joins = || {
                island.contact_points > MAX_EVENT_CONTACTS_IN_ISLAND
                    || island.is_in_cluster
                    || is_common()
                    || is_busy()
                    || is_steered_stack()
            };
            let part = if is_in_crowd || (!needs_own_method && joins()) {
                // What touches the crowd and can't join it takes all of the crowd along.
                crowd.kind = if needs_own_method { PartKind::Island } else { crowd.kind };
                times.extend(
                    island
                        .free
                        .iter()
                        .map(|&row| (row, if is_in_crowd { island.in_crowd_until } else { renewed })),
                );
                &mut crowd
            } else if island.contact_points == 0
                && groups().all(|it| !it.may_switch && it.springs < MIN_SPRINGS_FOR_TIME_STEPPING)
                && !self.layout.links.is_whole
            {
                &mut flight
            } else {
                parts.push(empty(PartKind::Island));
                parts.last_mut().expect("it was just pushed")
            };
            part.free.extend(island.free);
            part.held.extend(island.held);
        }
        times.retain(|_| crowd.kind == PartKind::Crowd);
        times.sort_unstable_by_key(|it| it.0);
        parts.extend([flight, crowd].into_iter().filter(|part| !part.free.is_empty()));
        for Part { free, held, .. } in &mut parts {
            free.sort_unstable();
            held.sort_unstable();
            held.dedup();
        }
        Partition { parts, crowd: times }
    }

    fn is_time_stepping(&self, row: usize) -> bool {
        let part = self.history.part_of(self.cx.bodies.ids()[row].number());
        part.is_some_and(|it| !it.is_crowd && it.contact.is_time_stepping(self.span.start))
    }

    /// Islands are alike if they have as many bodies, and their first ones are of one kind.
    fn likeness(&self, island: &Island) -> (usize, bool, [Option<u64>; 2]) {
        let (row, material) = (island.free[0], self.cx.material_at(island.free[0]));
        let is_round = self.solid(row).is_some_and(|row| self.colliders.swing(row) == 0.0);
        (
            island.free.len(),
            is_round,
            [material.restitution, material.friction].map(|it| it.map(|it| (4.0 * it) as u64)),
        )
    }
}
