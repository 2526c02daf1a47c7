//! Impacts with restitution, in the order of their times within a step.
//!
//! The law is that of an event-driven step: Poisson's, passed on at once through joints and loaded contacts. A
//! body keeps one velocity for the step, so an impulse at the time τ leaves it behind by the *lag* τ Δv.

use super::contact::Contact;
use super::system::{CrowdRows, CrowdSystem, Laws, STRICT, Solution};
use super::{MAX_ERROR, Moment};
use crate::collision::{Manifolds, Pair};
use crate::constraints::{halves, rebound_share, six};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::numerics::{ConeLaw, DisjointSets, Five, Six};

/// A group with more bodies takes all its impacts at once, twice in a step at the most.
const SMALL_GROUP: usize = 8;
const MAX_ROUNDS: usize = 24;

pub(super) struct Bounces {
    /// By body.
    pub changes: Vec<Six>,
    pub lags: Vec<Vec3>,
    /// By contact: its impulse, and the speed at which it was struck.
    pub impulses: Vec<Five>,
    pub approaches: Vec<f64>,
    pub joints: Vec<f64>,
    /// Elastic impacts were too many to take one after another. Others may go on for ever.
    pub has_too_many: bool,
    /// Whether there were any of those.
    pub has_elastic: bool,
}

/// The bodies that joints and loaded contacts join, which an impact reaches at once.
struct Groups {
    roots: Vec<usize>,
    /// By root.
    sizes: Vec<usize>,
    has_joints: Vec<bool>,
    /// By contact.
    is_resting: Vec<bool>,
    /// By body: what is held does not fall.
    accelerations: Vec<Six>,
}

impl Groups {
    fn new(system: CrowdRows, pairs: &[Pair], manifolds: &Manifolds) -> Self {
        let (bodies, len) = (system.bodies, system.bodies.frames.len());
        let is_resting = |it: &Contact| {
            manifolds.points[it.point].forces[1] != Vec3::zeros()
                || (it.gap <= MAX_ERROR * it.size && pairs[it.pair].blend.restitution == 0.0)
        };
        let is_resting: Vec<bool> = system.contacts.iter().map(is_resting).collect();
        let mut accelerations: Vec<Six> =
            bodies.accelerations.iter().map(|it| six(halves(it).0, Vec3::zeros())).collect();
        let (mut sets, mut is_joined) = (DisjointSets::new(len), vec![false; len]);
        let mut join = |members: &mut dyn Iterator<Item = usize>| {
            let free = members
                .filter(|&body| bodies.mass.is_free(body))
                .inspect(|&body| accelerations[body] = Six::zeros());
            free.reduce(|a, b| (sets.join(a, b), b).1)
        };
        system
            .contacts
            .iter()
            .zip(&is_resting)
            .filter(|it| *it.1)
            .for_each(|it| _ = join(&mut it.0.bodies.into_iter()));
        for row in system.joints {
            join(&mut row.entries.iter().map(|entry| entry.0))
                .into_iter()
                .for_each(|body| is_joined[body] = true);
        }
        let (roots, mut sizes, mut has_joints) =
            ((0..len).map(|body| sets.root(body)).collect::<Vec<_>>(), vec![0; len], vec![false; len]);
        for (body, &root) in roots.iter().enumerate() {
            (sizes[root], has_joints[root]) = (sizes[root] + 1, has_joints[root] | is_joined[body]);
        }
        Self { roots, sizes, has_joints, is_resting, accelerations }
    }
}

/// The impacts of one round. Each body's group and its time are known by a root.
struct Round {
    is_struck: Vec<bool>,
    roots: Vec<usize>,
    /// By root; infinite for a group that takes no part.
    times: Vec<f64>,
}

impl Bounces {
    pub fn find(
        system: &mut CrowdSystem,
        start: &Moment,
        (pairs, manifolds): (&[Pair], &Manifolds),
        h: f64,
        dt: f64,
    ) -> Result<Self> {
        let (len, contacts) = (system.rows.bodies.frames.len(), system.rows.contacts);
        let mut all = Self {
            changes: vec![Six::zeros(); len],
            lags: vec![Vec3::zeros(); len],
            impulses: vec![Five::zeros(); contacts.len()],
            approaches: vec![0.0; contacts.len()],
            joints: vec![0.0; system.rows.joints.len()],
            has_too_many: false,
            has_elastic: false,
        };
        let before = start.velocities();
        let is_hit = |speed: f64, contact: &Contact| {
            speed > start.slowest_hit(contact, pairs[contact.pair].blend.restitution, h, dt)
        };
        for (approach, contact) in all.approaches.iter_mut().zip(contacts) {
            *approach =
                Some(-contact.rate(&before).x).filter(|&speed| is_hit(speed / 4.0, contact)).unwrap_or(0.0);
        }
        if contacts.iter().all(|it| pairs[it.pair].blend.restitution == 0.0) {
            return Ok(all);
        }
        let (groups, mut clocks) = (Groups::new(system.rows, pairs, manifolds), vec![0.0f64; len]);
        for count in 0..MAX_ROUNDS {
            let mut velocities: Vec<Six> =
                before.iter().zip(&all.changes).map(|(v, change)| v + change).collect();
            let time_of = |contact: &Contact| {
                let is_spent = count >= 2
                    && contact.bodies.iter().any(|&body| groups.sizes[groups.roots[body]] > SMALL_GROUP);
                let since = contact.bodies.map(|body| clocks[body]).into_iter().fold(0.0, f64::max);
                let motion =
                    [all.gap(contact), contact.rate(&velocities).x, contact.rate(&groups.accelerations).x];
                let found = (pairs[contact.pair].blend.restitution > 0.0 && !is_spent)
                    .then(|| closing(motion, since))??;
                // Joints bend the paths, so there one that seems just to miss the step may fall within it.
                let has_joints = contact.bodies.iter().any(|&body| groups.has_joints[groups.roots[body]]);
                (found.0 <= if has_joints { 1.2 * h } else { h } && is_hit(found.1, contact))
                    .then_some(found.0)
            };
            let times: Vec<Option<f64>> = contacts.iter().map(time_of).collect();
            if times.iter().all(Option::is_none) {
                break;
            }
            let is_elastic = |(contact, time): (&Contact, &Option<f64>)| {
                time.is_some() && pairs[contact.pair].blend.restitution > super::ELASTIC_RESTITUTION
            };
            let has_elastic = contacts.iter().zip(&times).any(is_elastic);
            (all.has_elastic, all.has_too_many) =
                (all.has_elastic || has_elastic, has_elastic && count + 1 == MAX_ROUNDS);
            let round = Round::choose(
                system.rows,
                &groups,
                &times,
                if count + 4 < MAX_ROUNDS { 1e-4 * h } else { h },
            );
            for body in 0..len {
                let time =
                    if system.rows.bodies.mass.is_free(body) { round.times[round.roots[body]] } else { 0.0 };
                if time.is_finite() {
                    (clocks[body], velocities[body]) =
                        (time, velocities[body] + time * groups.accelerations[body]);
                }
            }
            all.collide(system, (pairs, &groups, &round), velocities, dt)?;
        }
        Ok(all)
    }

    /// As it would have been at the start, had the bodies always had their present velocities.
    pub fn gap(&self, contact: &Contact) -> f64 {
        contact.gap - contact.axes[0].dot(&(self.lags[contact.bodies[0]] - self.lags[contact.bodies[1]]))
    }

    /// Stops the approach, and then pushes on by the restitution times that impulse, but adds no energy.
    fn collide(
        &mut self,
        system: &mut CrowdSystem,
        (pairs, groups, round): (&[Pair], &Groups, &Round),
        mut velocities: Vec<Six>,
        dt: f64,
    ) -> Result<()> {
        let CrowdRows { bodies, joints, contacts, .. } = system.rows;
        let root_of = |contact: &Contact| {
            round.roots[contact.bodies[usize::from(!bodies.mass.is_free(contact.bodies[0]))]]
        };
        let (mut wanted, needed) = (vec![f64::INFINITY; velocities.len()], MAX_ERROR / dt);
        for (at, contact) in contacts.iter().enumerate().filter(|it| round.is_struck[it.0]) {
            let speed = -contact.rate(&velocities).x;
            self.approaches[at] = self.approaches[at].max(speed);
            contact
                .bodies
                .iter()
                .for_each(|&body| wanted[body] = (1e-7 * speed.abs() / contact.size).min(STRICT * needed));
        }
        let (mut taken, mut stopping) = (vec![0.0; velocities.len()], None::<Solution>);
        for _ in ["compression", "expansion"] {
            let of_contact = |at: usize| {
                let (contact, pair) = (&contacts[at], &pairs[contacts[at].pair]);
                let given = stopping
                    .as_ref()
                    .filter(|_| round.is_struck[at])
                    .map(|it| pair.blend.restitution * it.contacts[at].x);
                let takes_part = round.is_struck[at]
                    || (groups.is_resting[at] && round.times[root_of(contact)].is_finite());
                let bounds =
                    given.map_or([0.0, if takes_part { f64::INFINITY } else { 0.0 }], |given| [given; 2]);
                ConeLaw {
                    offset: contact.rate(&velocities),
                    bounds,
                    mu: contact.friction(pair, &velocities, dt),
                    multiplier: Five::zeros(),
                }
            };
            // A limit that is closed may be parting already.
            let limits: Vec<Option<f64>> = joints
                .iter()
                .map(|row| row.is_touching().then(|| (row.rate + row.times(&self.changes)).max(0.0)))
                .collect();
            let of_joint = |at: usize| ConeLaw {
                offset: Five::ith(0, limits[at].unwrap_or(0.0)),
                bounds: [0.0, if limits[at].is_some() { f64::INFINITY } else { 0.0 }],
                ..ConeLaw::default()
            };
            let solution =
                system.solve(&Laws { contact: &of_contact, joint: &of_joint, needed, wanted: &wanted })?;
            // A share s of it changes a group's energy by s λ·u + s² λ·(J Δv) / 2.
            let mut terms = vec![[0.0; 2]; velocities.len()];
            for (contact, impulse) in
                contacts.iter().zip(&solution.contacts).filter(|it| *it.1 != Five::zeros())
            {
                let [linear, square] = &mut terms[root_of(contact)];
                *linear += impulse.dot(&contact.rate(&velocities));
                *square += impulse.dot(&contact.rate(&solution.changes)) / 2.0;
            }
            for ((row, impulse), rate) in joints.iter().zip(&solution.joints).zip(&limits) {
                let body = row.entries.iter().map(|entry| entry.0).find(|&body| bodies.mass.is_free(body));
                if let Some((body, rate)) = body.zip(*rate) {
                    let [linear, square] = &mut terms[round.roots[body]];
                    (*linear, *square) =
                        (*linear + impulse * rate, *square + impulse * row.times(&solution.changes) / 2.0);
                }
            }
            let shares: Vec<f64> =
                terms.iter().zip(&taken).map(|(&terms, &taken)| rebound_share(terms, taken)).collect();
            for (body, change) in
                solution.changes.iter().enumerate().filter(|it| round.times[round.roots[it.0]].is_finite())
            {
                let (root, change) = (round.roots[body], shares[round.roots[body]] * change);
                (velocities[body], self.changes[body]) =
                    (velocities[body] + change, self.changes[body] + change);
                self.lags[body] += round.times[root] * halves(&change).0;
            }
            for ((sum, contact), impulse) in self.impulses.iter_mut().zip(contacts).zip(&solution.contacts) {
                *sum += shares[root_of(contact)] * impulse;
            }
            self.joints.iter_mut().zip(&solution.joints).for_each(|(sum, impulse)| *sum += impulse);
            taken = terms
                .iter()
                .zip(&shares)
                .map(|([linear, square], share)| -share * (linear + share * square))
                .collect();
            stopping = Some(solution);
        }
        Ok(())
    }
}

impl Round {
    /// The impacts that come first for the groups on both sides, or within `window` of that.
    fn choose(system: CrowdRows, groups: &Groups, times: &[Option<f64>], window: f64) -> Self {
        let (len, mass) = (groups.roots.len(), &system.bodies.mass);
        let sides = |contact: &Contact| {
            contact.bodies.into_iter().filter(|&body| mass.is_free(body)).map(|body| groups.roots[body])
        };
        let due = || {
            system
                .contacts
                .iter()
                .zip(times)
                .enumerate()
                .filter_map(|(at, (contact, time))| Some((at, contact, (*time)?)))
        };
        let mut firsts = vec![f64::INFINITY; len];
        due().for_each(|(_, contact, time)| {
            sides(contact).for_each(|root| firsts[root] = firsts[root].min(time))
        });
        let (mut is_struck, mut sets) = (vec![false; times.len()], DisjointSets::new(len));
        for (at, contact, time) in due() {
            is_struck[at] =
                sides(contact).all(|root| time <= firsts[root] + window || groups.sizes[root] > SMALL_GROUP);
            sides(contact).filter(|_| is_struck[at]).reduce(|a, b| (sets.join(a, b), b).1);
        }
        let (roots, mut times): (Vec<usize>, _) =
            (groups.roots.iter().map(|&root| sets.root(root)).collect(), vec![f64::INFINITY; len]);
        for (_, contact, time) in due().filter(|it| is_struck[it.0]) {
            // A lag would pull joints apart, so there an impact comes at the start.
            sides(contact).for_each(|root| {
                times[roots[root]] = times[roots[root]].min(if groups.has_joints[root] { 0.0 } else { time })
            });
        }
        Self { is_struck, roots, times }
    }
}

/// When a gap g + u t + a t² / 2 closes, from `since` on, and at what speed.
fn closing([gap, rate, acceleration]: [f64; 3], since: f64) -> Option<(f64, f64)> {
    let (gap, rate) =
        ((gap + since * (rate + since * acceleration / 2.0)).max(0.0), rate + since * acceleration);
    let speed = (rate * rate - 2.0 * acceleration * gap).sqrt();
    let delay = if rate < 0.0 { 2.0 * gap / (speed - rate) } else { -(speed + rate) / acceleration };
    (delay >= 0.0).then_some((since + delay, speed))
}
