//! The motion under one active set.

use std::sync::Arc;

use super::contact::Contact;
use super::forces::Loads;

use super::rows::{Kind, Row, add_entry, dot, normal_row, slip};
use super::stage::{Six, Stage};
use super::{Mechanics, PlainSprings};
use crate::constraints::{ActiveSet, RowState};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::kernel::tracking::Vector;
use crate::kernel::{Branches, Scalar};
use crate::model::JointId;
use crate::numerics::largest;
use crate::sensitivity::algebra::{Rotation, Triple};
use crate::sensitivity::{State, System};
use crate::thresholds::MAX_ROWS_WITH_DERIVATIVES;

pub(crate) struct Regime {
    pub mechanics: Arc<Mechanics>,
    pub(super) active: ActiveSet,
    pub(super) contacts: Vec<Contact>,
}

/// What the forces and the active rows do at one moment.
pub(super) struct Reactions {
    pub loads: Loads,
    pub rows: Vec<Row>,
    pub multipliers: Vec<Scalar>,
    pub accelerations: Vec<Six>,
}

impl Regime {
    pub fn new(mechanics: Arc<Mechanics>, active: &ActiveSet) -> Result<Self> {
        if 3 * (mechanics.joints.len() + active.contacts.len()) > MAX_ROWS_WITH_DERIVATIVES {
            let most = MAX_ROWS_WITH_DERIVATIVES / 3;
            return Err(Error::invalid(format!("it has more than {most} joints and points of contact")));
        }
        Ok(Self { contacts: mechanics.contacts(&active.contacts)?, active: active.clone(), mechanics })
    }

    /// Whether it has no contacts and no rows that may let go.
    pub fn is_bilateral(&self) -> bool {
        self.active.states.is_empty()
    }

    pub(super) fn is_bound(&self) -> bool {
        self.mechanics.joints.len() + self.contacts.len() > 0
    }

    pub(super) fn state(&self, index: usize, row: &Row) -> RowState {
        let usual = if row.is_rigid() { RowState::Active } else { RowState::Inactive };
        self.active.states.get(index).copied().unwrap_or(usual)
    }

    pub(super) fn rows(&self, stage: &Stage, branches: &mut Branches) -> Vec<Row> {
        let [mut rows, idle] = stage.joint_rows(branches);
        stage.add_contact_rows(&self.contacts, &mut rows);
        rows.extend(idle);
        rows
    }

    pub(super) fn active_rows<'a>(&self, rows: &'a [Row], is_position: bool) -> Vec<&'a Row> {
        let is_wanted = |&(index, row): &(usize, &Row)| {
            self.state(index, row) == RowState::Active && (!is_position || row.binds_position())
        };
        rows.iter().enumerate().filter(is_wanted).map(|it| it.1).collect()
    }

    /// The rows of a contact's frictions that slide, each with its multiplier for a unit of the contact's force.
    fn drag(&self, rows: &[Row], stop: usize) -> Vec<(usize, Scalar)> {
        let sliding = |first: usize| {
            let row =
                rows.get(first).filter(|it| it.owner == rows[stop].owner && rows[stop].is_unilateral())?;
            let (Kind::Friction([_, mu]), RowState::Sliding { heading, floor }) =
                (row.kind, self.state(first, row))
            else {
                return None;
            };
            let (normal, slip, heading) =
                (rows[normal_row(rows, first)].axis, slip(rows, first), Triple::from(heading));
            let heading = (heading - normal * heading.dot(normal)).unit();
            let ahead = slip.dot(heading);
            let direction = (slip + heading * (ahead.abs().max(floor.into()) - ahead)).unit();
            Some([first, first + 1].map(|row| (row, -mu * direction.dot(rows[row].axis))))
        };
        [stop + 1, stop + 3].into_iter().filter_map(sliding).flatten().collect()
    }

    /// −I⁻¹ (ω × I ω)
    fn gyroscopic(&self, stage: &Stage, body: usize) -> Triple {
        if self.mechanics.is_planar || self.mechanics.bodies[body].rigid.is_none() {
            return Triple::ZERO;
        }
        let omega = stage.frames[body].omega;
        stage.response(body, [Triple::ZERO, stage.spin_momentum(body, omega).cross(omega)])[1]
    }

    pub(super) fn reactions(&self, stage: &Stage, branches: &mut Branches) -> Reactions {
        let (mechanics, loads) = (&*self.mechanics, stage.loads(branches));
        let mut accelerations = vec![[Triple::ZERO; 2]; stage.frames.len()];
        for body in (0..mechanics.bodies.len()).filter(|&body| stage.is_free(body)) {
            let [linear, angular] = stage.response(body, loads.0[body]);
            accelerations[body] =
                [linear + stage.within_plane(mechanics.gravity), angular + self.gyroscopic(stage, body)];
        }
        for animation in &mechanics.animations {
            let linear = animation.path.as_ref().map_or(Triple::ZERO, |path| stage.path(path, branches)[2]);
            accelerations[animation.row] = [
                linear,
                animation.turn.as_ref().map_or(Triple::ZERO, |turn| stage.turn(turn, branches).1[1]),
            ];
        }
        if !self.is_bound() {
            return Reactions { loads, rows: Vec::new(), multipliers: Vec::new(), accelerations };
        }
        let rows = self.rows(stage, branches);
        let (mut multipliers, mut held, mut responses) =
            (vec![Scalar::ZERO; rows.len()], Vec::new(), Vec::new());
        for (index, row) in rows.iter().enumerate() {
            multipliers[index] = match (row.kind, self.state(index, row)) {
                (Kind::Effort(effort), _) => effort,
                (Kind::Motor(most), RowState::Saturated(force)) => most * force.signum(),
                (_, RowState::Active) => {
                    let (mut push, drag) = (row.entries.clone(), self.drag(&rows, index));
                    for &(friction, share) in &drag {
                        rows[friction].entries.iter().for_each(|&(body, entry)| {
                            add_entry(&mut push, body, entry.map(|it| it * share))
                        });
                    }
                    responses.push(stage.responses(&push));
                    held.push((index, drag));
                    continue;
                }
                _ => continue,
            };
            for (body, motion) in stage.responses(&row.entries) {
                (0..2).for_each(|half| accelerations[body][half] += motion[half] * multipliers[index]);
            }
        }
        let active: Vec<&Row> = held.iter().map(|it| &rows[it.0]).collect();
        // Redundant rows share a load by their own mobilities, whatever friction adds to those.
        let own = |row: &&Row| {
            row.entries
                .iter()
                .filter(|it| stage.is_free(it.0))
                .fold(Scalar::ZERO, |sum, &(body, entry)| sum + dot(entry, stage.response(body, entry)))
        };
        let weights: Option<Vec<Scalar>> =
            held.iter().any(|it| !it.1.is_empty()).then(|| active.iter().map(own).collect());
        let (forces, changes) = stage
            .solve(&active, (&responses, weights.as_deref()), |row| -(row.bias + row.times(&accelerations)));
        for ((index, drag), force) in held.into_iter().zip(forces) {
            multipliers[index] = force;
            drag.into_iter().for_each(|(row, share)| multipliers[row] = share * force);
        }
        accelerations
            .iter_mut()
            .zip(changes)
            .for_each(|(sum, change)| (0..2).for_each(|half| sum[half] += change[half]));
        Reactions { loads, rows, multipliers, accelerations }
    }

    pub(super) fn reactions_at(&self, state: &State) -> Reactions {
        let (mut y, branches) = (state.y.clone(), &mut Branches::default());
        self.mechanics.prescribe(state.t, &mut y, branches);
        self.reactions(&self.mechanics.stage(state.t, &y), branches)
    }

    /// The size of the force in a joint, by which it breaks.
    pub fn load_of(&self, joint: JointId, state: &State) -> Scalar {
        let (Reactions { rows, multipliers, .. }, place) =
            (self.reactions_at(state), self.mechanics.joint(joint).map(|it| it.0));
        let own = rows.iter().zip(multipliers).filter(|it| Some(it.0.owner) == place);
        own.filter_map(|(row, force)| Some(row.entries.first()?.1[0] * force)).sum::<Triple>().norm()
    }

    /// For a kick, the bodies do not turn as they would without torques.
    fn rates_of(&self, t: Scalar, y: &[Scalar], is_kick: bool, branches: &mut Branches) -> Vec<Scalar> {
        let (mechanics, mut y) = (&*self.mechanics, y.to_vec());
        mechanics.prescribe(t, &mut y, branches);
        if self.active.has_loops {
            self.project_onto_rows(t, &mut y);
        }
        let (stage, mut rates) = (mechanics.stage(t, &y), vec![Scalar::ZERO; y.len()]);
        let accelerations = self.reactions(&stage, branches).accelerations;
        for (row, body) in mechanics.bodies.iter().enumerate().filter(|it| it.1.is_free) {
            let ([linear, mut angular], frame) = (accelerations[row], &stage.frames[row]);
            mechanics.set_columns(&mut rates, 0, row, frame.vel);
            mechanics.set_columns(&mut rates, 3, row, linear);
            let Some(rigid) = &body.rigid else { continue };
            if is_kick {
                angular = angular - self.gyroscopic(&stage, row);
            } else {
                rates[rigid.at..][..4]
                    .copy_from_slice(&Rotation::of(&y[rigid.at..]).rate(frame.omega).parts());
            }
            rates[rigid.at + 4..][..3].copy_from_slice(&angular.0);
        }
        for (slot, variable) in mechanics.variables.iter().enumerate().filter(|it| !it.1.is_mass) {
            rates[6 * mechanics.bodies.len() + slot] = stage.number(&variable.function, branches);
        }
        self.angles(&stage).for_each(|(at, [_, speed])| rates[at] = speed);
        rates
    }

    /// Where the state holds each hinge's angle or bead's offset, with the value and the rate that the bodies give it.
    fn angles<'a>(&'a self, stage: &'a Stage) -> impl Iterator<Item = (usize, [Scalar; 2])> + 'a {
        self.mechanics
            .joints
            .iter()
            .enumerate()
            .filter_map(|(place, joint)| Some((joint.place_of_coordinate()?, stage.coordinate(place)?)))
    }

    pub(super) fn project_onto_rows(&self, t: Scalar, y: &mut [Scalar]) {
        self.project_positions(t, y);
        let stage = self.mechanics.stage(t, y);
        let rows = self.rows(&stage, &mut Branches::default());
        let kicks = stage.least_motion(&self.active_rows(&rows, false), |row| -row.rate);
        self.mechanics.kick(y, &kicks);
    }

    /// By Newton's method. The derivatives need a round even where the values don't.
    pub(super) fn project_positions(&self, t: Scalar, y: &mut [Scalar]) {
        const MAX_ROUNDS: usize = 12;
        let mut last = f64::INFINITY;
        for _ in 0..MAX_ROUNDS {
            let stage = self.mechanics.stage(t, y);
            let rows = self.rows(&stage, &mut Branches::default());
            let moves = stage.least_motion(&self.active_rows(&rows, true), |row| -row.value);
            self.mechanics.displace(y, &moves);
            let moved = largest(moves.iter().flatten().map(|it| it.value().amax()));
            let size = largest(y[..self.positions()].iter().map(|it| it.value()));
            if !(moved > 1e-9 * size && moved < 0.7 * std::mem::replace(&mut last, moved)) {
                return;
            }
        }
    }

    /// Moves the state on without forces, as [`crate::model::Rigid`]'s inertia does.
    fn coast(&self, end: Scalar, h: Scalar, y: &mut [Scalar]) {
        let (mechanics, before) = (&*self.mechanics, y.to_vec());
        let stage = mechanics.stage(end, &before);
        for (row, (body, frame)) in mechanics.bodies.iter().zip(&stage.frames).enumerate() {
            mechanics.set_columns(y, 0, row, frame.pos + frame.vel * h);
            let Some(rigid) = body.rigid.as_ref().filter(|_| body.is_free) else { continue };
            let (mut rot, mut omega) = (frame.rot, frame.omega);
            if mechanics.is_planar {
                rot = rot.turned(omega * h);
            } else {
                let principal = |at: usize| Triple::from(Vec3::from(rigid.axes.column(at)));
                let mut moments = [0, 1, 2]
                    .map(|at| (principal(at), principal(at).dot(rigid.inertia.times(principal(at)))));
                moments.sort_by(|a, b| a.1.value().total_cmp(&b.1.value()));
                let ([least, (_, middle), most], momentum) = (moments, stage.spin_momentum(row, omega));
                for ((axis, moment), share) in [(least, 0.5), (most, 1.0), (least, 0.5)] {
                    let axis = rot.turn(axis);
                    rot = rot.turned(axis * (share * h * (1.0 / moment - 1.0 / middle) * axis.dot(momentum)));
                }
                rot = rot.turned(momentum * (h / middle));
                omega = rot.turn(rigid.inverse.times(rot.conjugate().turn(momentum)));
            }
            y[rigid.at..][..7].copy_from_slice(&[&rot.parts()[..], &omega.0].concat());
        }
        mechanics.prescribe(end, y, &mut Branches::default());
    }

    /// SHAKE: Newton's method for the impulses, along the rows at the start, after which the state coasts onto the rows at the end.
    fn shake(&self, t: Scalar, h: Scalar, mut start: Vec<Scalar>) -> Vec<Scalar> {
        const MAX_ROUNDS: usize = 60;
        let (mechanics, before, branches) = (&*self.mechanics, start.clone(), &mut Branches::default());
        let first = mechanics.stage(t, &before);
        let rows = self.rows(&first, branches);
        let responses: Vec<_> =
            self.active_rows(&rows, true).iter().map(|row| first.responses(&row.entries)).collect();
        let mut rounds_left = if responses.is_empty() { 0 } else { MAX_ROUNDS };
        loop {
            let mut y = start.clone();
            self.coast(t + h, h, &mut y);
            if rounds_left == 0 {
                return y;
            }
            let rows = self.rows(&mechanics.stage(t + h, &y), branches);
            let active = self.active_rows(&rows, true);
            let kicks = first.solve(&active, (&responses, None), |row| -row.value / h).1;
            mechanics.kick(&mut start, &kicks);
            let is_close = largest(active.iter().map(|row| row.value.value())) < 1e-11;
            rounds_left = if is_close { rounds_left.min(3) } else { rounds_left } - 1;
        }
    }
}

impl System for Regime {
    fn positions(&self) -> usize {
        3 * self.mechanics.bodies.len()
    }

    fn rates(&self, t: Scalar, y: &[Scalar], branches: &mut Branches) -> Result<Vec<Scalar>> {
        Ok(self.rates_of(t, y, false, branches))
    }

    fn derivative(&self, t: Scalar, y: &Vector, branches: &mut Branches) -> Result<Vector> {
        let Some(springs) = self.mechanics.plain_springs.as_ref().filter(|_| !self.is_bound()) else {
            return Ok(Vector::of(&self.rates(t, &y.scalars(), branches)?));
        };
        Ok(PlainSprings::derivative(springs, y, &self.mechanics.other_forces(t, y, branches)))
    }

    fn has_branches(&self) -> bool {
        self.mechanics.has_branches
    }

    /// How redundant rows share a load is known only to about half the digits.
    fn noise(&self) -> f64 {
        let sliding = self.active.states.iter().filter(|it| matches!(it, RowState::Sliding { .. }));
        if sliding.count() > 3 {
            1e-6
        } else if self.active.has_loops {
            1e-8
        } else {
            0.0
        }
    }

    fn load(&self) -> f64 {
        self.active.peak_acceleration.max(self.mechanics.gravity.value().norm())
    }

    fn needs_projection(&self) -> bool {
        self.is_bound() || self.mechanics.has_free_spins || self.mechanics.prescribes()
    }

    fn project(&self, t: Scalar, y: &mut [Scalar]) -> Result<()> {
        self.mechanics.prescribe(t, y, &mut Branches::default());
        for rigid in self.mechanics.bodies.iter().filter(|it| it.is_free).filter_map(|it| it.rigid.as_ref()) {
            let unit = Rotation::of(&y[rigid.at..]).unit();
            y[rigid.at..][..4].copy_from_slice(&unit.parts());
        }
        if self.is_bound() {
            self.project_onto_rows(t, y);
            let angles: Vec<_> = self.angles(&self.mechanics.stage(t, y)).collect();
            angles.into_iter().for_each(|(at, [angle, _])| y[at] = angle);
        }
        Ok(())
    }

    fn rattle(&self, t: Scalar, h: Scalar, y: &Vector, is_symmetric: bool) -> Option<Result<Vector>> {
        if !self.is_bound() && !self.mechanics.has_free_spins {
            return None;
        }
        let kick_at = |t, y: &[Scalar]| self.rates_of(t, y, true, &mut Branches::default());
        let kicked = |y: &[Scalar], h: Scalar, kick: &[Scalar]| -> Vec<Scalar> {
            y.iter()
                .zip(kick)
                .enumerate()
                .map(|(at, (&y, &rate))| if at < self.positions() { y } else { y + h * rate })
                .collect()
        };
        let (y, share) = (y.scalars(), if is_symmetric { h / 2.0 } else { h });
        let first = kick_at(t, &y);
        let moved = self.shake(t, h, kicked(&y, share, &first));
        let last =
            is_symmetric.then(|| kicked(&moved, share, &kick_at(t + h, &kicked(&moved, share, &first))));
        Some(Ok(Vector::of(&last.unwrap_or(moved))))
    }
}
