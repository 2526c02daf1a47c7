//! What happens between two steps: the event that has ended the first moves in time, and its impulses are applied.
//!
//! With a guard g, the event is late by δt = −δg / g′. The state is moved on by that, so that the next step starts
//! at a tracked time. That is the saltation term.

use super::contact::Contact;
use super::impulses::Impact;
use super::rows::{Kind, Row, slip};
use super::{Mechanics, Regime};
use crate::collision::{Colliders, ON_FEATURE};
use crate::constraints::{ImpactRecord, RowState};
use crate::error::{Error, Result};
use crate::geometry::{Frame, Vec3};
use crate::kernel::tracking::{briefly, slope_at_zero};
use crate::kernel::{Branches, Scalar};
use crate::model::Tracked;
use crate::numerics::{DisjointSets, largest};
use crate::sensitivity::{State, System, Triple, free_jump};
use crate::text;

/// A guard that reaches 0 within this share of `dt` may be the cause. One that is not does no harm, as nothing jumps with it.
const NEAR: f64 = 0.1;

type Guard<'a> = Box<dyn Fn(&State) -> Result<Scalar> + 'a>;

/// A number that has reached its level, and the bodies that it is about.
struct Cause<'a> {
    guard: Guard<'a>,
    bodies: Vec<usize>,
}

pub(crate) struct Transition<'a> {
    pub mechanics: &'a Mechanics,
    /// That of the step which has led here, with the slope at its end; none after an edit.
    pub arrival: Option<(&'a Regime, Vec<f64>)>,
    /// Whether that step was cut short by an event.
    pub is_cut: bool,
    /// Whether the slope is that of a fixed step's dense output.
    pub is_discrete: bool,
    pub impacts: &'a [ImpactRecord],
    /// The engine's colliders, and the frames of its bodies.
    pub colliders: (&'a Colliders, &'a [Frame]),
    /// The engine's state afterwards, and the regime that follows.
    pub values: &'a [f64],
    pub next: &'a dyn Fn() -> Result<Regime>,
    pub dt: f64,
    /// Whether the step was one of time-stepping, which leaves bodies a little within each other.
    pub is_rough: bool,
    pub wants_hits: bool,
}

/// Two bodies that have struck each other, and what is tracked of their hit.
pub(crate) type TrackedHit = ([usize; 2], Tracked);

pub(super) fn rows_with(mechanics: &Mechanics, contacts: &[Contact], state: &State) -> Vec<Row> {
    let (mut y, branches) = (state.y.clone(), &mut Branches::default());
    mechanics.prescribe(state.t, &mut y, branches);
    let stage = mechanics.stage(state.t, &y);
    let [mut rows, _] = stage.joint_rows(branches);
    stage.add_contact_rows(contacts, &mut rows);
    rows
}

pub(super) fn bodies_of(row: &Row) -> Vec<usize> {
    row.entries.iter().map(|it| it.0).collect()
}

/// The rows that begin an impact, the fastest first. Others may be struck in its course.
pub(super) fn struck_first(rows: &[Row], record: &ImpactRecord) -> Vec<usize> {
    let begins = |&at: &usize| {
        record.approaches.get(at) > Some(&0.0) && rows[at].is_unilateral() && rows[at].rate.value() < 0.0
    };
    let mut struck: Vec<usize> = (0..rows.len()).filter(begins).collect();
    struck.sort_by(|&a, &b| rows[a].rate.value().total_cmp(&rows[b].rate.value()));
    struck
}

/// A number of the row at `index` and of those after it, for which only the rows of its own contact are made.
fn guard_of_row<'a>(
    (mechanics, contacts): (&'a Mechanics, &'a [Contact]),
    (rows, index): (&[Row], usize),
    read: impl Fn(&[Row], usize) -> Scalar + 'a,
) -> Cause<'a> {
    let (owner, joints) = (rows[index].owner, mechanics.joints.len());
    let first_of = |owner: usize| rows.partition_point(|row| row.owner < owner);
    let (own, place) = match owner.checked_sub(joints) {
        Some(contact) => (&contacts[contact..=contact], index - first_of(owner) + first_of(joints)),
        None => (&[][..], index),
    };
    Cause {
        guard: Box::new(move |at| Ok(read(&rows_with(mechanics, own, at), place))),
        bodies: bodies_of(&rows[index]),
    }
}

impl Mechanics {
    /// Of things that are each about some bodies, the first on each island of the `links`, with the places of that
    /// island's numbers in the state. One that is about no body is about all.
    pub(super) fn first_of_each_island<T>(
        &self,
        things: impl Iterator<Item = (T, Vec<usize>)>,
        links: impl Iterator<Item = Vec<usize>>,
    ) -> Vec<(T, Vec<usize>)> {
        let (count, is_free) =
            (self.bodies.len(), |body: &usize| self.bodies.get(*body).is_some_and(|it| it.is_free));
        let (mut islands, mut seen, mut chosen) = (DisjointSets::new(count), Vec::new(), Vec::new());
        for mut bodies in links {
            bodies.retain(is_free);
            bodies.windows(2).for_each(|pair| islands.join(pair[0], pair[1]));
        }
        for (thing, bodies) in things {
            let root = bodies.into_iter().find(is_free).map(|body| islands.root(body));
            if !seen.contains(&root) && (root.is_some() || seen.is_empty()) {
                seen.push(root);
                let places = (0..count).filter(|&body| Some(islands.root(body)) == root).flat_map(|body| {
                    let spin = self.bodies[body].rigid.as_ref().map_or(0..0, |it| it.at..it.at + 7);
                    (0..6).map(move |column| column * count + body).chain(spin)
                });
                chosen.push((thing, places.collect()));
            }
        }
        chosen
    }
}

impl Transition<'_> {
    pub fn apply(&self, state: &mut State) -> Result<Vec<TrackedHit>> {
        let (mechanics, time) = (self.mechanics, text::short(state.t.value()));
        let contacts =
            self.impacts.iter().map(|it| mechanics.contacts(&it.contacts)).collect::<Result<Vec<_>>>()?;
        let (mut delays, mut is_explained) = (Vec::new(), true);
        if let Some((regime, slope)) = &self.arrival {
            let causes = self.causes(regime, slope, contacts.first().map_or(&[], Vec::as_slice), state)?;
            is_explained = !causes.is_empty() || !self.is_cut;
            // The first takes the whole world along. Those of other islands move only their own bodies, and back again below.
            for (index, (guard, places)) in causes.into_iter().enumerate() {
                let delay = state.time_to(slope, &guard)?;
                if index == 0 {
                    state.delay(delay, slope);
                } else if delay.is_tracked() {
                    places.iter().for_each(|&at| state.y[at] = state.y[at] + slope[at] * delay);
                    delays.push((delay, places));
                }
            }
        }
        if self.wants_hits && !delays.is_empty() {
            return Err(Error::invalid(format!(
                "`on_collision` hears of two events at once at t = {time}, so their order is open"
            )));
        }
        mechanics.prescribe(state.t, &mut state.y, &mut Branches::default());
        let (positions, mut hits) = (3 * mechanics.bodies.len(), Vec::new());
        let is_moved = |state: &State| {
            let moved = largest(
                state.y[..positions].iter().zip(self.values).map(|(ours, engines)| ours.value() - engines),
            );
            !self.is_rough && moved > 1e-6 * largest(self.values[..positions].iter().copied()).max(1e-3)
        };
        if is_moved(state) {
            (self.next)()?.project_positions(state.t, &mut state.y);
        }
        if is_moved(state) {
            return Err(Error::invalid(format!(
                "bodies had to be moved onto their joints or out of each other at t = {time}"
            )));
        }
        for (record, contacts) in self.impacts.iter().zip(&contacts) {
            state.adopt(&record.before);
            let before = state.clone();
            let stage = mechanics.stage(before.t, &before.y);
            let mut impact = Impact::new(&stage, rows_with(mechanics, contacts, &before));
            impact.resolve(record, Scalar::ONE, state)?;
            if self.wants_hits {
                hits.extend(tracked_hits(&stage, &impact, contacts));
            }
        }
        state.adopt(self.values);
        if let Some((_, before)) = self.arrival.as_ref().filter(|_| !delays.is_empty() || !is_explained) {
            let next = (self.next)()?;
            let (after, size) =
                (state.slope(&next)?, largest(before.iter().copied()).max(mechanics.gravity.value().norm()));
            if !is_explained
                && free_jump(&next, (state.t.value(), &state.values()), [before, &after])? > 1e-3 * size
            {
                return Err(Error::invalid(format!(
                    "the contacts change at t = {time} in a way that carries no derivative"
                )));
            }
            delays.iter().for_each(|(delay, places)| {
                places.iter().for_each(|&at| state.y[at] = state.y[at] - after[at] * *delay)
            });
        }
        Ok(hits)
    }

    /// One for each island, with the places of that island's numbers in the state.
    fn causes<'a>(
        &'a self,
        regime: &'a Regime,
        slope: &[f64],
        struck: &'a [Contact],
        state: &State,
    ) -> Result<Vec<(Guard<'a>, Vec<usize>)>> {
        let mechanics = self.mechanics;
        let [of_impact, held] =
            [struck, &regime.contacts].map(|contacts| briefly(|_| rows_with(mechanics, contacts, state)));
        let gap =
            |row: usize| guard_of_row((mechanics, struck), (&of_impact, row), |rows, at| rows[at].value);
        let mut causes: Vec<Cause> =
            self.impacts.iter().take(1).flat_map(|it| struck_first(&of_impact, it)).map(gap).collect();
        let mut near = Vec::new();
        for cause in if self.is_cut { self.candidates(regime, slope, state) } else { Vec::new() } {
            let margin = briefly(|_| (cause.guard)(state))?.value();
            let rate = slope_at_zero(|delay| {
                let mut later = state.clone();
                later.delay(delay, slope);
                (cause.guard)(&later)
            })?;
            near.extend(
                (margin.abs() < NEAR * self.dt * rate.abs()).then_some(((margin / rate).abs(), cause)),
            );
        }
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        causes.extend(near.into_iter().map(|it| it.1));
        let causes = causes.into_iter().map(|it| (it.guard, it.bodies));
        Ok(mechanics.first_of_each_island(causes, of_impact.iter().chain(&held).map(bodies_of)))
    }

    /// The guards of an active set, each of which is 0 where that ends.
    fn candidates<'a>(&'a self, regime: &'a Regime, slope: &[f64], state: &State) -> Vec<Cause<'a>> {
        let (mechanics, mut causes) = (self.mechanics, Vec::new());
        let mut earlier = state.clone();
        briefly(|_| earlier.delay((-1e-3 * self.dt).into(), slope));
        let is_near = |[was, is]: [f64; 2]| 1e-3 * is.abs() < 2.0 * NEAR * (is - was).abs();
        let [then, now] = [&earlier, state].map(|at| briefly(|_| rows_with(mechanics, &regime.contacts, at)));
        for (index, row) in now.iter().enumerate() {
            let read = match regime.state(index, row) {
                RowState::Sliding { heading, .. } => Some(heading),
                RowState::Saturated(_) => None,
                _ => continue,
            };
            let read = move |rows: &[Row], at: usize| {
                read.map_or(rows[at].rate, |heading| slip(rows, at).dot(heading.into()))
            };
            if is_near([&then, &now].map(|rows| briefly(|_| read(rows, index).value()))) {
                causes.push(guard_of_row((mechanics, &regime.contacts), (&now, index), read));
            }
        }
        let mut add = |bodies, guard: Guard<'a>| causes.push(Cause { guard, bodies });
        // No force jumps where a row lets go, but a fixed step's dense output has a slope of its own.
        if self.is_discrete && !regime.is_bilateral() {
            let [was, is] = [&earlier, state].map(|at| briefly(|_| regime.reactions_at(at).multipliers));
            for (index, row) in now
                .iter()
                .enumerate()
                .filter(|(index, row)| row.is_unilateral() && regime.state(*index, row) == RowState::Active)
            {
                if is_near([was[index].value(), is[index].value()]) {
                    add(bodies_of(row), Box::new(move |at| Ok(regime.reactions_at(at).multipliers[index])));
                }
            }
        }
        let (colliders, frames) = self.colliders;
        for (index, (contact, point)) in regime.contacts.iter().zip(&regime.active.contacts).enumerate() {
            let is_first_of_pair = regime.contacts[..index].iter().all(|it| it.bodies != contact.bodies);
            if is_first_of_pair && contact.friction[0].value() > contact.friction[1].value() {
                add(contact.bodies.into(), Box::new(move |at| Ok(friction_left(regime, contact, at))));
            }
            // The contact has come to the edge of a piece.
            let place = point.touch(frames).point.at;
            for (body, piece) in contact.bodies.into_iter().zip(colliders.placed(&point.pair, frames)) {
                let (distance, away) = piece.distance(place);
                if distance > ON_FEATURE * point.pair.tolerance {
                    let (edge, away) = (frames[body].pose.local(place), frames[body].pose.rot.tr_mul(&away));
                    add(
                        contact.bodies.into(),
                        Box::new(move |at| Ok(beyond_edge(mechanics, contact, (body, edge, away), at))),
                    );
                }
            }
        }
        // A force that has just jumped may have ended it.
        let seen = move |at: &State| {
            let mut branches = Branches::watching(&[]);
            regime.rates(at.t, &at.y, &mut branches).map(|_| branches.seen.unwrap_or_default())
        };
        if regime.has_branches() {
            let [then, now] = [&earlier, state].map(|at| briefly(|_| seen(at)).unwrap_or_default());
            for (index, _) in then.iter().zip(&now).enumerate().filter(|(_, (then, now))| then.0 != now.0) {
                let level = now[index].1.value();
                add(Vec::new(), Box::new(move |at| Ok(seen(at)?[index].1 - level)));
            }
        }
        causes
    }
}

/// How much more the contacts of a pair could bear before they slip.
fn friction_left(regime: &Regime, of: &Contact, state: &State) -> Scalar {
    let reactions = regime.reactions_at(state);
    let (mut pressing, mut friction) = (Scalar::ZERO, Triple::ZERO);
    for (row, &force) in reactions.rows.iter().zip(&reactions.multipliers) {
        let contact = row.owner.checked_sub(regime.mechanics.joints.len()).map(|at| &regime.contacts[at]);
        match row.kind {
            _ if contact.is_none_or(|it| it.bodies != of.bodies) => {}
            Kind::Unilateral { .. } => pressing = pressing + force,
            _ => friction += row.entries[0].1[0] * force,
        }
    }
    of.friction[0] * pressing - friction.norm()
}

/// How far a contact lies beyond a point of a body, along a direction. Both are in that body's axes.
fn beyond_edge(
    mechanics: &Mechanics,
    contact: &Contact,
    (body, edge, away): (usize, Vec3, Vec3),
    state: &State,
) -> Scalar {
    let mut y = state.y.clone();
    mechanics.prescribe(state.t, &mut y, &mut Branches::default());
    let stage = mechanics.stage(state.t, &y);
    let (frame, scale) =
        (&stage.frames[body], mechanics.bodies.get(body).map_or(Vec3::repeat(1.0).into(), |it| it.scale));
    (stage.touch(contact).0.at - frame.point(scale.scaled(edge.into())).at).dot(frame.rot.turn(away.into()))
}

/// As [`crate::constraints::Hit`] sums them.
fn tracked_hits(stage: &super::stage::Stage, impact: &Impact, contacts: &[Contact]) -> Vec<TrackedHit> {
    let mut sums: Vec<([usize; 2], Scalar, [Triple; 3])> = Vec::new();
    for (row, &impulse) in impact.rows.iter().zip(&impact.sums) {
        let Some(contact) = row.owner.checked_sub(stage.mechanics.joints.len()).map(|at| &contacts[at])
        else {
            continue;
        };
        let place = sums.iter().position(|it| it.0 == contact.bodies).unwrap_or(sums.len());
        sums.resize(sums.len().max(place + 1), (contact.bodies, Scalar::ZERO, [Triple::ZERO; 3]));
        let (_, weight, [moment, push, friction]) = &mut sums[place];
        *(if row.is_unilateral() { push } else { friction }) += row.entries[0].1[0] * impulse;
        if row.is_unilateral() {
            (*weight, *moment) = (*weight + impulse, *moment + stage.touch(contact).0.at * impulse);
        }
    }
    let hit = |(bodies, weight, [moment, push, friction]): ([usize; 2], Scalar, [Triple; 3])| {
        let vectors =
            [("point", moment * (1.0 / weight)), ("normal", push.unit()), ("friction_impulse", friction)];
        let numbers = [("time", stage.t.into()), ("impulse", push.norm().into())];
        (
            bodies,
            Tracked::entries(
                vectors.map(|(name, it)| (name, Tracked::items(it.0))).into_iter().chain(numbers),
            ),
        )
    };
    sums.into_iter().filter(|it| it.1.value() > 0.0).map(hit).collect()
}
