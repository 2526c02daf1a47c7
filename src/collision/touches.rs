//! When two things begin and cease to touch. It reads only their poses, and so serves every way of stepping.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::query_tree::{QueryTree, place_in};
use super::solid::Posed;
use crate::error::Result;
use crate::geometry::{Bounds, Frame, Tree};
use crate::model::{Body, BodyId, Columns, Context, Thing};
use crate::numerics::narrow_bracket;
use crate::platform::budget;
use crate::thresholds::MAX_TIMED_HITS;

/// Two things have begun to touch, or have ceased to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Touch {
    /// The sensor, if one is.
    pub a: BodyId,
    /// A body or a plane. When a touch ends, either may have been removed.
    pub b: Thing,
    /// False if they cease to.
    pub begins: bool,
    /// When.
    pub time: f64,
}

/// In tolerances, the gaps below which solids touch and above which they part: after an exact step, and a rough one.
const SOLID_GAPS: [[f64; 2]; 2] = [[2e2, 2e3], [2e5, 2e6]];
/// The same for a sensor. Between them, what is flush with it does not come and go.
const SENSOR_GAPS: [f64; 2] = [-10.0, 10.0];

/// The pairs that touch.
#[derive(Clone, Default)]
pub(crate) struct Touching(pub Arc<BTreeMap<[u64; 2], (BodyId, Thing)>>);

fn key(a: BodyId, b: Thing) -> [u64; 2] {
    let b = b.number() | if let Thing::Plane(_) = b { 1 << 63 } else { 0 };
    [a.number().min(b), a.number().max(b)]
}

impl FromIterator<(BodyId, Thing)> for Touching {
    fn from_iter<I: IntoIterator<Item = (BodyId, Thing)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().map(|(a, b)| (key(a, b), (a, b))).collect()))
    }
}

impl Touching {
    pub fn apply(&mut self, &Touch { a, b, begins, .. }: &Touch) {
        let pairs = Arc::make_mut(&mut self.0);
        _ = if begins { pairs.insert(key(a, b), (a, b)) } else { pairs.remove(&key(a, b)) };
    }
}

/// The bodies and planes whose touches are looked for. Each pair is by their places, in order.
pub(crate) struct TouchSearch<'a> {
    pub cx: &'a Context<'a>,
    pub tree: &'a QueryTree,
    pub touching: &'a Touching,
}

/// A step, by its dense output.
pub(crate) struct Path<'a> {
    pub span: [f64; 2],
    /// Whether some of its contacts were time-stepped.
    pub is_rough: bool,
    /// The time of each impact within it, with the parties to that.
    pub hits: Vec<(f64, BodyId, Thing)>,
    pub state_at: &'a mut dyn FnMut(f64) -> Result<Vec<f64>>,
    /// Those found so far, by the bits of their times.
    pub states: FxHashMap<u64, Vec<f64>>,
}

impl Path<'_> {
    fn state(&mut self, cx: &Context, time: f64) -> Result<Columns<'_>> {
        const MAX_NUMBERS: usize = 1 << 22;
        if !self.states.contains_key(&time.to_bits()) {
            let state = (self.state_at)(time)?;
            budget::spend(1 + state.len() / 64)?;
            if self.states.len() > 8 + MAX_NUMBERS / state.len() {
                self.states.clear();
            }
            self.states.insert(time.to_bits(), state);
        }
        Ok(Columns::compact(&self.states[&time.to_bits()], cx.body_count()))
    }

    /// Between these, no body turns back twice.
    fn times(&self) -> Vec<f64> {
        let ([start, end], count) = (self.span, if self.is_rough { 1 } else { 2 });
        (0..count).map(|at| start + (end - start) * f64::from(at) / f64::from(count)).chain([end]).collect()
    }
}

/// How far a body's surface may stray from the straight lines between two frames that are `h` apart.
fn sag([from, to]: [&Frame; 2], swing: f64, h: f64) -> f64 {
    let chord = to.pose.pos - from.pose.pos;
    let angle = h * from.omega.norm().max(to.omega.norm());
    let turning = (angle * angle / 8.0 + h * (to.omega - from.omega).norm() / 4.0).min(2.0);
    (h * from.vel - chord).norm().max((h * to.vel - chord).norm()) / 2.0 + swing * turning
}

/// A pair's touch changes between these times.
struct Change {
    pair: [usize; 2],
    between: [f64; 2],
    begins: bool,
}

impl TouchSearch<'_> {
    fn is_sensed(&self, pair: [usize; 2]) -> bool {
        pair.iter().any(|&index| self.cx.material_at(index).is_sensor)
    }

    /// Solids touch where they would collide. A sensor notices kinematic and animated bodies too.
    fn may_touch(&self, pair @ [a, b]: [usize; 2], is_driven: &[bool]) -> bool {
        let (cx, [p, q]) = (self.cx, pair.map(|index| self.cx.material_at(index)));
        let (bodies, is_sensed) = (pair.map(|index| cx.bodies.items().get(index)), self.is_sensed(pair));
        let moves =
            |side: usize| bodies[side].is_some_and(|it| !it.fixed && (is_sensed || !is_driven[pair[side]]));
        let is_particle = |body: &Option<&Body>| body.is_some_and(|it| it.rigid().is_none());
        let are_balls =
            || cx.settings.particle_collisions && bodies.iter().flatten().all(|it| it.radius > 0.0);
        a != b
            && (moves(0) || moves(1))
            && !(p.is_ghost || q.is_ghost || p.passes_through(q))
            && (is_sensed || !bodies.iter().all(is_particle) || are_balls())
            && pair.iter().all(|&index| self.tree.posed(index).is_some())
            && !self.tree.are_linked(cx, pair)
    }

    fn driven_rows(&self) -> Vec<bool> {
        let mut is_driven = vec![false; self.cx.body_count()];
        self.cx.animated_rows().for_each(|row| is_driven[row] = true);
        is_driven
    }

    fn places_of(&self, a: BodyId, b: Thing) -> Option<[usize; 2]> {
        let (a, b) = (self.cx.bodies.find(a)?, self.cx.index_of(b)?);
        Some([a.min(b), a.max(b)])
    }

    fn known(&self, [a, b]: [usize; 2]) -> Option<&(BodyId, Thing)> {
        self.touching.0.get(&key(self.cx.bodies.ids()[a], self.cx.thing_at(b)))
    }

    fn touch(&self, [a, b]: [usize; 2], begins: bool, time: f64) -> Touch {
        let is_second = self.cx.material_at(b).is_sensor && !self.cx.material_at(a).is_sensor;
        let [a, b] = if is_second { [b, a] } else { [a, b] };
        Touch { a: self.cx.bodies.ids()[a], b: self.cx.thing_at(b), begins, time }
    }

    fn posed(&self, pair: [usize; 2]) -> [Posed<'_>; 2] {
        pair.map(|index| self.tree.posed(index).expect("only solids are paired"))
    }

    /// The gaps at which a pair touches and parts.
    fn limits(&self, pair: [usize; 2], of_solids: [f64; 2]) -> [f64; 2] {
        let [a, b] = self.posed(pair);
        if self.is_sensed(pair) { SENSOR_GAPS } else { of_solids }.map(|it| it * a.tolerance(&b))
    }

    /// What edits have brought about, among the bodies that `is_changed`. After a step alone it finds nothing.
    pub fn after_edits(&self, is_changed: &[bool], time: f64) -> Vec<Touch> {
        let (is_driven, mut touches) = (self.driven_rows(), Vec::new());
        let is_within = |pair: [usize; 2], side: usize| {
            let ([a, b], limit) =
                (self.posed(pair), self.limits(pair, [SOLID_GAPS[0][0], SOLID_GAPS[1][1]])[side]);
            self.may_touch(pair, &is_driven) && a.gap(&b, 2.0 * limit.abs()) <= limit
        };
        for &(a, b) in self.touching.0.values() {
            let pair =
                self.places_of(a, b).filter(|pair| pair.iter().all(|&it| self.tree.posed(it).is_some()));
            let stays = |pair: [usize; 2]| {
                pair.iter().all(|&it| is_changed.get(it) != Some(&true)) || is_within(pair, 1)
            };
            touches.extend((!pair.is_some_and(stays)).then_some(Touch { a, b, begins: false, time }));
        }
        let mut pairs = Vec::new();
        for (row, own) in (0..is_changed.len())
            .filter(|&row| is_changed[row])
            .filter_map(|row| Some((row, self.tree.posed(row)?)))
        {
            let near = self.tree.meeting(&own.bounds().widened(1e-5 * own.solid.size()));
            pairs.extend(
                near.into_iter()
                    .map(|other| [row.min(other), row.max(other)])
                    .filter(|&it| self.may_touch(it, &is_driven)),
            );
        }
        pairs.sort_unstable();
        pairs.dedup();
        pairs.retain(|&pair| self.known(pair).is_none() && is_within(pair, 0));
        touches.extend(pairs.into_iter().map(|pair| self.touch(pair, true, time)));
        touches
    }

    /// Those within a step, from the poses at its start that the tree has, in order of time.
    pub fn along(&self, path: &mut Path) -> Result<Vec<Touch>> {
        let mut hits: FxHashMap<[usize; 2], Vec<f64>> = FxHashMap::default();
        for &(time, a, b) in &path.hits {
            self.places_of(a, b).into_iter().for_each(|pair| hits.entry(pair).or_default().push(time));
        }
        let (mut changes, times) = (Vec::new(), path.times());
        for pair in self.candidates(path, hits.keys().copied().collect())? {
            let mut touches = self.known(pair).is_some();
            match self.is_sensed(pair) {
                true => times
                    .windows(2)
                    .try_for_each(|it| self.sense(path, pair, [it[0], it[1]], &mut touches, &mut changes))?,
                false => {
                    self.follow_solids(path, pair, hits.get(&pair).map_or(&[], Vec::as_slice), &mut changes)?
                }
            }
        }
        let (mut touches, are_few) = (Vec::new(), changes.len() <= MAX_TIMED_HITS);
        for change in &changes {
            let is_timed = self.is_sensed(change.pair) || (are_few && !path.is_rough);
            let time = if is_timed { self.locate(path, change)? } else { change.between[1] };
            touches.push(self.touch(change.pair, change.begins, time));
        }
        touches.sort_by(|a, b| a.time.total_cmp(&b.time));
        Ok(touches)
    }

    /// Adds to `pairs` those that may touch, and of which a body moves.
    fn candidates(&self, path: &mut Path, mut pairs: Vec<[usize; 2]>) -> Result<Vec<[usize; 2]>> {
        let (cx, times) = (self.cx, path.times());
        let start = path.state(cx, times[0])?.to_motion();
        let mut swept: Vec<Option<(Frame, Bounds)>> = vec![None; cx.body_count()];
        for (&before, &time) in times.iter().zip(&times[1..]) {
            let state = path.state(cx, time)?;
            for (row, swept) in swept.iter_mut().enumerate() {
                let is_still =
                    swept.is_none() && place_in(cx, row, state) == place_in(cx, row, start.columns());
                let Some(own) = self.tree.posed(row).filter(|_| !is_still) else { continue };
                let (from, bounds) =
                    swept.unwrap_or_else(|| (cx.frame_in(row, start.columns()), own.bounds()));
                let to = cx.frame_in(row, state);
                let margin = sag([&from, &to], own.solid.swing(), time - before) + 3e-3 * own.solid.size();
                let ends = [from, to].map(|it| Posed { pose: it.pose, ..own }.bounds());
                *swept = Some((to, bounds.with(ends[0].with(ends[1]).widened(margin))));
            }
        }
        let movers: Vec<(usize, Bounds)> =
            (0..).zip(&swept).filter_map(|(row, it)| Some((row, it.as_ref()?.1))).collect();
        let (tree, moves) = (Tree::new(movers.iter().map(|it| it.1).collect()), |index: usize| {
            matches!(swept.get(index), Some(Some(_)))
        });
        for &(row, bounds) in &movers {
            let still = self.tree.meeting(&bounds).into_iter().filter(|&other| !moves(other));
            let later =
                tree.meeting(&bounds).into_iter().map(|place| movers[place].0).filter(|&other| other > row);
            let before = pairs.len();
            pairs.extend(still.chain(later).map(|other| [row.min(other), row.max(other)]));
            budget::spend(1 + pairs.len() - before)?;
        }
        let known = self.touching.0.values().filter_map(|&(a, b)| self.places_of(a, b));
        pairs.extend(known.filter(|pair| pair.iter().any(|&index| moves(index))));
        pairs.sort_unstable();
        pairs.dedup();
        let is_driven = self.driven_rows();
        pairs.retain(|&pair| self.may_touch(pair, &is_driven));
        Ok(pairs)
    }

    fn frames(&self, path: &mut Path, pair: [usize; 2], time: f64) -> Result<[Frame; 2]> {
        let (state, posed) = (path.state(self.cx, time)?, self.posed(pair));
        Ok([0, 1].map(|side| match pair[side] < self.cx.body_count() {
            true => self.cx.frame_in(pair[side], state),
            false => Frame::still(posed[side].pose),
        }))
    }

    fn posed_in(&self, pair: [usize; 2], frames: &[Frame; 2]) -> [Posed<'_>; 2] {
        let posed = self.posed(pair);
        [0, 1].map(|side| Posed { pose: frames[side].pose, ..posed[side] })
    }

    fn gap(&self, path: &mut Path, pair: [usize; 2], time: f64) -> Result<f64> {
        let [a, b] = self.posed_in(pair, &self.frames(path, pair, time)?);
        Ok(a.gap(&b, 0.01 * a.solid.size().min(b.solid.size())))
    }

    /// Solids can't pass each other unseen: each touch lasts, or is an impact.
    fn follow_solids(
        &self,
        path: &mut Path,
        pair: [usize; 2],
        hits: &[f64],
        out: &mut Vec<Change>,
    ) -> Result<()> {
        let (mut times, mut touches) = (path.times(), self.known(pair).is_some());
        let (limits, mut before) =
            (self.limits(pair, SOLID_GAPS[usize::from(path.is_rough)]), times.remove(0));
        times.extend(hits);
        times.sort_by(f64::total_cmp);
        for time in times {
            let is_hit = hits.contains(&time);
            if touches != (is_hit || self.gap(path, pair, time)? <= limits[usize::from(touches)]) {
                touches = !touches;
                out.push(Change {
                    pair,
                    between: [if is_hit { time } else { before }, time],
                    begins: touches,
                });
            }
            before = time;
        }
        Ok(())
    }

    /// Halves the time until the pair is known to stay as it is, or changes once. Along straight lines the gap of two
    /// pieces is convex, and their clearance along a fixed normal is concave.
    fn sense(
        &self,
        path: &mut Path,
        pair: [usize; 2],
        between: [f64; 2],
        touches: &mut bool,
        out: &mut Vec<Change>,
    ) -> Result<()> {
        let ([from, to], limits) = (
            [self.frames(path, pair, between[0])?, self.frames(path, pair, between[1])?],
            self.limits(pair, [0.0; 2]),
        );
        let ([a, b], [p, q], h) =
            (self.posed_in(pair, &from), self.posed_in(pair, &to), between[1] - between[0]);
        let sag = sag([&from[0], &to[0]], a.solid.swing(), h) + sag([&from[1], &to[1]], b.solid.swing(), h);
        let turn =
            |side: usize, own: &Posed| (to[side].pose.rot - from[side].pose.rot).norm() * own.solid.swing();
        let travel =
            ((p.pose.pos - a.pose.pos) - (q.pose.pos - b.pose.pos)).norm() + turn(0, &a) + turn(1, &b) + sag;
        let (size, changes) = (
            a.solid.size().min(b.solid.size()),
            *touches != (self.gap(path, pair, between[1])? <= limits[usize::from(*touches)]),
        );
        let (near, middle) = (a.near_pieces(&b, travel + limits[1]), between[0] + h / 2.0);
        let stays_within = |&pieces: &[usize; 2]| {
            a.separation(&b, pieces).gap.max(p.separation(&q, pieces).gap) + sag <= limits[1]
        };
        let stays_apart = |&pieces: &[usize; 2]| {
            let start = a.separation(&b, pieces);
            start.gap.min(p.piece(pieces[0]).clearance(&q.piece(pieces[1]), start.normal)) - sag > limits[0]
        };
        let is_simple = a.solid.pieces().len() * b.solid.pieces().len() == 1 && sag <= 0.01 * size;
        let is_settled = match (changes, *touches) {
            (true, _) => is_simple || travel <= size / 4.0,
            (false, true) => {
                sag <= 1e-3 * size && travel <= size / 4.0 || near.iter().any(stays_within) || near.is_empty()
            }
            (false, false) => travel <= 1e-3 * size || near.iter().all(stays_apart),
        };
        if !is_settled && travel.is_finite() && between[0] < middle && middle < between[1] {
            self.sense(path, pair, [between[0], middle], touches, out)?;
            return self.sense(path, pair, [middle, between[1]], touches, out);
        }
        *touches ^= changes;
        out.extend(changes.then_some(Change { pair, between, begins: *touches }));
        Ok(())
    }

    fn locate(&self, path: &mut Path, &Change { pair, between: [from, to], begins }: &Change) -> Result<f64> {
        let level = match (self.is_sensed(pair), begins) {
            (true, _) => 0.0,
            (false, true) => self.limits(pair, [0.0; 2])[0],
            (false, false) => self.limits(pair, SOLID_GAPS[0])[1],
        };
        let mut excess =
            |time: f64| Ok((self.gap(path, pair, time)? - level) * if begins { 1.0 } else { -1.0 });
        match [excess(from)?, excess(to)?] {
            [_, last] if last >= 0.0 => Ok(to),
            [first, _] if first <= 0.0 => Ok(from),
            [first, last] => Ok(narrow_bracket(excess, (from, first), (to, last), 1e-12 * (to - from))?.0),
        }
    }
}
