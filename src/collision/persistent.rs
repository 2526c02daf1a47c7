//! Persistent manifolds: the contact points of each pair, kept from step to step with their forces.

use std::borrow::Cow;
use std::ops::Range;

use super::broad_phase::make_room_for_pairs;
use super::{Colliders, ContactPoint, NeighbourList, Pair, Sweep};
use crate::error::Result;
use crate::geometry::{Bounds, Convex, Frame, Pose, Separation, Vec3};
use crate::model::Model;
use crate::numerics::is_finite;
use crate::platform::{budget, threads};
use crate::thresholds::MIN_CONTACTS_FOR_THREADS;

/// A manifold is kept until its pieces have moved by this share of their size. On a curved piece the point of
/// contact moves on, so an old one would give a torque. A ball's is quickly found.
const KEEP_FLAT: f64 = 1e-2;
const KEEP_CURVED: f64 = 3e-4;
const KEEP_BALL: f64 = 1e-5;
/// It also lists the points within this share of the size, beyond those that are needed now.
const SPARE: f64 = 0.05;
/// A piece that would sink in by less than this share of the size passes by, as one does over the seam of two tiles.
const GRAZE: f64 = 2e-3;

/// Added to a plane's number in a key.
const PLANE: u64 = 1 << 62;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Manifold {
    /// The numbers of its two bodies, or of a body and a plane; and their pieces.
    pub key: [u64; 4],
    /// The first body's pose in the second's axes, when its points were found.
    pub pose: Pose,
    /// No other point was closer than this.
    pub margin: f64,
    /// For one without points, a direction that parts the pieces, in the second body's axes.
    pub axis: Vec3,
    /// The deepest, as a share of the size, when a step last ended.
    pub overlap: f64,
    pub points: Range<usize>,
}

impl Manifold {
    /// Their places in this model, if it has both.
    pub fn bodies(&self, model: &Model) -> Option<[usize; 2]> {
        let place = |number: u64| match number.checked_sub(PLANE) {
            Some(plane) => Some(model.body_count() + model.planes.row_of_number(plane)?),
            None => model.bodies.row_of_number(number),
        };
        Some([model.bodies.row_of_number(self.key[0])?, place(self.key[1])?])
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PersistentPoint {
    /// On each body, in its axes.
    pub anchors: [Vec3; 2],
    /// In the second body's axes.
    pub normal: Vec3,
    /// On the first body, in the two halves of the last step.
    pub forces: [Vec3; 2],
    /// Against rolling, in the later of those.
    pub torque: Vec3,
}

impl PersistentPoint {
    /// Its arms from the bodies' centres, its normal and its gap, where the bodies have these poses.
    #[inline]
    pub fn placed(&self, [a, b]: [&Pose; 2]) -> ([Vec3; 2], Vec3, f64) {
        let (arms, normal) = ([a.rot * self.anchors[0], b.rot * self.anchors[1]], b.rot * self.normal);
        (arms, normal, normal.dot(&((a.pos - b.pos) + (arms[0] - arms[1]))))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Manifolds {
    /// In the order of their keys.
    pub all: Vec<Manifold>,
    pub points: Vec<PersistentPoint>,
}

/// The bodies at one moment, and how they may move from there.
pub(crate) struct Scene<'a> {
    pub model: &'a Model,
    pub colliders: &'a Colliders,
    pub frames: &'a [Frame],
    pub sweeps: &'a [Sweep],
}

impl Scene<'_> {
    /// In the order of their keys.
    pub fn pairs(&self, neighbours: &mut NeighbourList) -> Result<Vec<Pair>> {
        let Self { model, colliders, frames, sweeps } = *self;
        colliders.locate_fixed(frames);
        let mut bounds = vec![Bounds::of([]); model.body_count()];
        colliders
            .all
            .iter()
            .for_each(|&body| bounds[body] = colliders.swept_bounds(body, &frames[body].pose, sweeps[body]));
        neighbours.update(colliders, &bounds)?;
        let meet = |&&[a, b]: &&[usize; 2]| {
            bounds
                .get(b)
                .map_or_else(|| colliders.is_near_plane(&bounds[a], b), |other| bounds[a].meets(other))
        };
        let pairs = threads::try_concat(neighbours.pairs.len(), MIN_CONTACTS_FOR_THREADS, |range, pairs| {
            neighbours.pairs[range].iter().filter(meet).try_for_each(|&[a, b]| {
                let before = pairs.len();
                colliders.add_pieces(model, frames, [a, b], sweeps[a].against(sweeps[b]).travel(), pairs);
                pairs[before..].sort_unstable_by_key(|pair| pair.pieces);
                // Overlaps go by the size, and must stay well short of the middle of what is thin.
                pairs[before..]
                    .iter_mut()
                    .for_each(|pair| pair.size = pair.size.min(50.0 * colliders.depth_to_middle(pair)));
                make_room_for_pairs(before, pairs.len())
            })
        })?;
        // Only this thread has the budget.
        budget::spend(colliders.all.len() + 16 * pairs.len())?;
        make_room_for_pairs(0, pairs.len()).map(|()| pairs)
    }

    fn key(&self, Pair { bodies, pieces, .. }: &Pair) -> [u64; 4] {
        let (a, b) = (self.model.thing_at(bodies[0]).number(), self.model.thing_at(bodies[1]).number());
        [
            a,
            if bodies[1] < self.model.body_count() { b } else { b + PLANE },
            pieces[0] as u64,
            pieces[1] as u64,
        ]
    }
}

impl Manifolds {
    /// The manifold of each pair, with the forces of the old ones. With `is_stale`, none of their points is kept.
    pub fn updated(&self, scene: &Scene, pairs: &[Pair], is_stale: bool) -> Self {
        let count = if pairs.len() < MIN_CONTACTS_FOR_THREADS { 1 } else { 4 * threads::count() - 3 };
        let mut parts: Vec<_> =
            pairs.chunks(pairs.len().div_ceil(count).max(1)).map(|pairs| (pairs, Self::default())).collect();
        threads::for_each(parts.iter_mut(), |(pairs, out)| *out = self.updated_part(scene, pairs, is_stale));
        let total: usize = parts.iter().map(|part| part.1.points.len()).sum();
        let joined = parts.into_iter().map(|part| part.1).reduce(|mut all, Self { all: more, points }| {
            all.all.reserve(pairs.len() - all.all.len());
            all.points.reserve(total - all.points.len());
            let shift = all.points.len();
            all.all.extend(
                more.into_iter()
                    .map(|it| Manifold { points: it.points.start + shift..it.points.end + shift, ..it }),
            );
            all.points.extend(points);
            all
        });
        joined.unwrap_or_default()
    }

    fn updated_part(&self, scene: &Scene, pairs: &[Pair], is_stale: bool) -> Self {
        let points = Vec::with_capacity(self.points.len().min(4 * pairs.len()) + pairs.len() / 4);
        let out = Self { all: Vec::with_capacity(pairs.len()), points };
        let mut update = Update { scene, frames: Cow::Borrowed(scene.frames), found: Vec::new(), out };
        let first = scene.key(&pairs[0]);
        let mut rest = self.all[self.all.partition_point(|old| old.key < first)..].iter().peekable();
        for pair in pairs {
            let key = scene.key(pair);
            while rest.next_if(|old| old.key < key).is_some() {}
            let old = rest.next_if(|old| old.key == key);
            let points = old.map_or(&[][..], |old| &self.points[old.points.clone()]);
            match old.filter(|old| !is_stale && update.still_holds(pair, old)) {
                Some(old) => update.out.push(old, self),
                None => update.find(pair, key, (old.map_or(0.0, |old| old.margin), points)),
            }
            update.look_ahead(pair);
        }
        update.out
    }

    /// Adds one of `other`'s, whose key comes after all that it has.
    pub fn push(&mut self, manifold: &Manifold, other: &Self) {
        let first = self.points.len();
        self.points.extend_from_slice(&other.points[manifold.points.clone()]);
        self.all.push(Manifold { points: first..self.points.len(), ..*manifold });
    }

    /// Where several have a key, the first one's.
    pub fn merged(parts: &[&Self]) -> Self {
        let mut all: Vec<_> =
            parts.iter().flat_map(|&part| part.all.iter().map(move |it| (it, part))).collect();
        all.sort_by_key(|it| it.0.key);
        all.dedup_by_key(|it| it.0.key);
        let mut merged = Self::default();
        all.into_iter().for_each(|(manifold, part)| merged.push(manifold, part));
        merged
    }

    pub fn is_consistent(&self) -> bool {
        let is_whole = |it: &Manifold| {
            self.points.get(it.points.clone()).is_some()
                && [it.pose.pos.as_slice(), it.pose.rot.as_slice(), it.axis.as_slice(), &[it.margin]]
                    .into_iter()
                    .all(is_finite)
        };
        let vectors =
            |it: &PersistentPoint| [it.anchors, it.forces, [it.normal, it.torque]].into_iter().flatten();
        self.all.iter().all(is_whole)
            && self.points.iter().flat_map(vectors).all(|it| is_finite(it.as_slice()))
    }
}

struct Update<'a> {
    scene: &'a Scene<'a>,
    /// The scene's, in which one body at a time is moved ahead.
    frames: Cow<'a, [Frame]>,
    found: Vec<ContactPoint>,
    out: Manifolds,
}

impl Update<'_> {
    fn sweep(&self, pair: &Pair) -> Sweep {
        self.scene.sweeps[pair.bodies[0]].against(self.scene.sweeps[pair.bodies[1]])
    }

    fn poses(&self, pair: &Pair) -> [&Pose; 2] {
        [&self.frames[pair.bodies[0]].pose, &self.frames[pair.bodies[1]].pose]
    }

    fn still_holds(&self, pair: &Pair, old: &Manifold) -> bool {
        let (colliders, sweep, [a, b]) = (self.scene.colliders, self.sweep(pair), self.poses(pair));
        if old.points.is_empty() {
            let (placed, normal) = (colliders.placed(pair, &self.frames), b.rot * old.axis);
            let apart = Separation { gap: placed[0].clearance(&placed[1], normal), normal };
            return !sweep.may_close(apart) && !colliders.is_buried(pair, &placed, &self.frames);
        }
        let (pose, pieces) = (b.relative(a), [colliders.piece(pair, 0), colliders.piece(pair, 1)]);
        // No point of the smaller piece has moved further than this against the other body.
        let center = if pieces[0].radii[1] <= pieces[1].radii[1] {
            pieces[0].pose.pos
        } else {
            old.pose.local(pieces[1].pose.pos)
        };
        let moved = (pose.point(center) - old.pose.point(center)).norm()
            + pair.size * (pose.rot - old.pose.rot).norm();
        let share_of = |convex: &Convex| match convex.is_curved() {
            true if convex.is_ball() => KEEP_BALL,
            true => KEEP_CURVED,
            false => KEEP_FLAT,
        };
        let share = share_of(&pieces[0].convex).min(share_of(&pieces[1].convex));
        moved <= share * pair.size && moved + sweep.travel() <= old.margin
    }

    /// A margin shrinks slowly, since the next step is likely to need it again.
    fn find(&mut self, pair: &Pair, key: [u64; 4], (old_margin, old): (f64, &[PersistentPoint])) {
        let (colliders, sweep, first) = (self.scene.colliders, self.sweep(pair), self.out.points.len());
        let margin =
            (sweep.travel() + SPARE * pair.size).max(if old.is_empty() { 0.0 } else { 0.9 * old_margin });
        let (placed, [&a, &b]) = (colliders.placed(pair, &self.frames), self.poses(pair));
        let apart = Separation::of(&placed[0], &placed[1]);
        self.found.clear();
        if !old.is_empty() || sweep.may_close(apart) || colliders.is_buried(pair, &placed, &self.frames) {
            colliders.add_contacts_of((pair, &placed), || apart, &self.frames, margin, &mut self.found);
        }
        let axis = if self.found.is_empty() { b.rot.tr_mul(&apart.normal) } else { Vec3::y() };
        for ContactPoint { spot, .. } in &self.found {
            // A manifold's point lies on one of the two surfaces.
            let on_first = match &placed {
                _ if spot.gap.abs() < 1e-5 * pair.size => true,
                [first, _] if first.convex.is_ball() => true,
                [_, second] if second.convex.is_ball() => false,
                [first, second] => first.distance(spot.point).0.abs() <= second.distance(spot.point).0.abs(),
            };
            let point = if on_first { spot.point } else { spot.point + spot.gap * spot.normal };
            let (anchors, zero) = ([a.local(point), b.local(point - spot.gap * spot.normal)], Vec3::zeros());
            self.out.points.push(PersistentPoint {
                anchors,
                normal: b.rot.tr_mul(&spot.normal),
                forces: [zero; 2],
                torque: zero,
            });
        }
        pass_forces_on(old, &mut self.out.points[first..]);
        self.out.all.push(Manifold {
            key,
            pose: b.relative(&a),
            margin,
            axis,
            overlap: 0.0,
            points: first..self.out.points.len(),
        });
    }

    /// If the last manifold's pair is about to strike, finds it again where it does.
    fn look_ahead(&mut self, pair: &Pair) {
        let shift = self.sweep(pair).shift;
        let is_fast = shift.norm_squared() > (10.0 * GRAZE * pair.size).powi(2);
        let Some(last) = self.out.all.last().filter(|_| is_fast).cloned() else { return };
        let points = &self.out.points[last.points.clone()];
        let is_struck = |it: &PersistentPoint| {
            let (_, normal, gap) = it.placed(self.poses(pair));
            gap.max(0.0) + normal.dot(&shift) < -GRAZE * pair.size
        };
        let is_loaded = points.iter().any(|it| it.forces[1] != Vec3::zeros());
        if !is_loaded && points.iter().any(is_struck) && self.advance(pair, shift) {
            let old = self.out.points.split_off(last.points.start);
            self.out.all.pop();
            self.find(pair, last.key, (last.margin, &old));
            self.frames.to_mut()[pair.bodies[0]] = self.scene.frames[pair.bodies[0]];
        }
    }

    /// Conservative advancement: moves the first body along `shift` to where it strikes, or has passed by.
    /// The normal at the start would stop what only passes. False if it strikes where it is.
    fn advance(&mut self, pair: &Pair, shift: Vec3) -> bool {
        const MAX_STEPS: usize = 12;
        let allowance = (GRAZE * pair.size).min(0.25 * self.scene.colliders.depth_to_middle(pair));
        let (start, mut share) = (self.poses(pair)[0].pos, 0.0);
        for _ in 0..MAX_STEPS {
            let Separation { gap, normal } = self.scene.colliders.separation(pair, &self.frames);
            let further = (gap + allowance) / (-normal.dot(&shift)).max(0.0);
            if gap < -allowance / 2.0 || share + further >= 1.0 || further.is_nan() {
                break;
            }
            share += further;
            self.frames.to_mut()[pair.bodies[0]].pose.pos = start + share * shift;
        }
        share > 0.0
    }
}

/// Each old point's forces go to the nearest new one, unless that faces another way.
fn pass_forces_on(old: &[PersistentPoint], new: &mut [PersistentPoint]) {
    for old in old.iter().filter(|it| it.forces != [Vec3::zeros(); 2]) {
        let distance = |it: &PersistentPoint| {
            (0..2).map(|side| (it.anchors[side] - old.anchors[side]).norm_squared()).sum::<f64>()
        };
        let nearest = new.iter_mut().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        if let Some(new) = nearest.filter(|new| new.normal.dot(&old.normal) > 0.7) {
            new.forces = [new.forces[0] + old.forces[0], new.forces[1] + old.forces[1]];
            new.torque += old.torque;
        }
    }
}
