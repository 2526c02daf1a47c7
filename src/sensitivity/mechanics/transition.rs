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
use crate::sensitivity::{State, System, Triple};
use crate::text;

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
    pub impacts: &'a [ImpactRecord],
    /// The engine's colliders, and the frames of its bodies.
    pub colliders: (&'a Colliders, &'a [Frame]),
    /// The engine's state afterwards, and the regime that follows.
    pub values: &'a [f64],
    pub next: &'a dyn Fn() -> Result<Regime>,
    pub dt: f64,
    pub wants_hits: bool,
}

/// Two bodies that have struck each other, and what is tracked of their hit.
pub(crate) type TrackedHit = ([usize; 2], Tracked);

fn rows_with(mechanics: &Mechanics, contacts: &[Contact], state: &State) -> Vec<Row> {
    let (mut y, branches) = (state.y.clone(), &mut Branches::default());
    mechanics.prescribe(state.t, &mut y, branches);
    let stage = mechanics.stage(state.t, &y);
    let [mut rows, _] = stage.joint_rows(branches);
    stage.add_contact_rows(contacts, &mut rows);
    rows
}

fn bodies_of(row: &Row) -> Vec<usize> {
    row.entries.iter().map(|it| it.0).collect()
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
            for (index, (Cause { guard, .. }, places)) in causes.into_iter().enumerate() {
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
        let moved = largest(
            state.y[..positions].iter().zip(self.values).map(|(ours, engines)| ours.value() - engines),
        );
        if moved > 1e-6 * largest(self.values[..positions].iter().copied()).max(1e-3) {
            return Err(Error::invalid(format!(
                "bodies had to be moved onto their joints or out of each other at t = {time}"
            )));
        }
        for (record, contacts) in self.impacts.iter().zip(&contacts) {
            state.adopt(&record.before);
            let before = state.clone();
            let stage = mechanics.stage(before.t, &before.y);
            let mut impact = Impact::new(&stage, rows_with(mechanics, contacts, &before));
            record.solves.iter().try_for_each(|solve| impact.add(solve))?;
            impact.apply(mechanics, &mut state.y);
            let size = largest(record.before.iter().chain(&record.after).copied());
            if largest(state.y.iter().zip(&record.after).map(|(ours, engines)| ours.value() - engines))
                > 1e-6 * size
            {
                return Err(Error::invalid(format!(
                    "the impact at t = {time} does something that carries no derivative"
                )));
            }
            if self.wants_hits {
                hits.extend(tracked_hits(&stage, &impact, contacts));
            }
        }
        state.adopt(self.values);
        if let Some((_, before)) = self.arrival.as_ref().filter(|_| !delays.is_empty() || !is_explained) {
            let after = state.slope(&(self.next)()?)?;
            let (jump, size) =
                (largest(before.iter().zip(&after).map(|(a, b)| a - b)), largest(before.iter().copied()));
            if !is_explained && jump > 1e-4 * size.max(mechanics.gravity.value().norm()) {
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
    ) -> Result<Vec<(Cause<'a>, Vec<usize>)>> {
        let (mechanics, count) = (self.mechanics, self.mechanics.bodies.len());
        let links = |contacts| {
            briefly(|_| rows_with(mechanics, contacts, state).iter().map(bodies_of).collect::<Vec<_>>())
        };
        let (of_impact, mut causes) = (links(struck), Vec::new());
        if let Some(record) = self.impacts.first() {
            let mut rows: Vec<usize> =
                (0..of_impact.len()).filter(|&row| record.approaches[row] > 0.0).collect();
            rows.sort_by(|&a, &b| record.approaches[b].total_cmp(&record.approaches[a]));
            causes.extend(rows.into_iter().map(|row| Cause {
                guard: Box::new(move |at| Ok(rows_with(mechanics, struck, at)[row].value)),
                bodies: of_impact[row].clone(),
            }));
        }
        for cause in if self.is_cut { self.candidates(regime, slope, state) } else { Vec::new() } {
            let margin = briefly(|_| (cause.guard)(state))?.value();
            let rate = slope_at_zero(|delay| {
                let mut later = state.clone();
                later.delay(delay, slope);
                (cause.guard)(&later)
            })?;
            causes.extend((margin.abs() < 1e-3 * self.dt * rate.abs()).then_some(cause));
        }
        let (mut islands, is_free) = (DisjointSets::new(count), |body: &usize| {
            mechanics.bodies.get(*body).is_some_and(|it| it.is_free)
        });
        for mut bodies in of_impact.into_iter().chain(links(&regime.contacts)) {
            bodies.retain(is_free);
            bodies.windows(2).for_each(|pair| islands.join(pair[0], pair[1]));
        }
        let (mut seen, mut chosen) = (Vec::new(), Vec::new());
        for cause in causes {
            let root = cause.bodies.iter().find(|it| is_free(it)).map(|&body| islands.root(body));
            // One that is about no body is about all.
            if !seen.contains(&root) && (root.is_some() || seen.is_empty()) {
                seen.push(root);
                let places = (0..count).filter(|&body| Some(islands.root(body)) == root).flat_map(|body| {
                    let spin = mechanics.bodies[body].rigid.as_ref().map_or(0..0, |it| it.at..it.at + 7);
                    (0..6).map(move |column| column * count + body).chain(spin)
                });
                chosen.push((cause, places.collect()));
            }
        }
        Ok(chosen)
    }

    /// The guards of an active set, each of which is 0 where that ends.
    fn candidates<'a>(&'a self, regime: &'a Regime, slope: &[f64], state: &State) -> Vec<Cause<'a>> {
        let (mechanics, mut causes) = (self.mechanics, Vec::new());
        let rows_at = move |at: &State| rows_with(mechanics, &regime.contacts, at);
        let mut add = |bodies, guard: Guard<'a>| causes.push(Cause { guard, bodies });
        for (index, row) in briefly(|_| rows_at(state)).iter().enumerate() {
            match (regime.state(index, row), row.kind) {
                (RowState::Sliding { heading, .. }, _) => {
                    add(bodies_of(row), Box::new(move |at| Ok(slip(&rows_at(at), index).dot(heading.into()))))
                }
                (RowState::Saturated(_), _) => {
                    add(bodies_of(row), Box::new(move |at| Ok(rows_at(at)[index].rate)))
                }
                _ => {}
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
            let mut earlier = state.clone();
            briefly(|_| earlier.delay((-1e-3 * self.dt).into(), slope));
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
    let (mut y, branches) = (state.y.clone(), &mut Branches::default());
    regime.mechanics.prescribe(state.t, &mut y, branches);
    let reactions = regime.reactions(&regime.mechanics.stage(state.t, &y), branches);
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
