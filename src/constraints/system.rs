//! The constraint system: all the rows at one moment, and the multipliers that obey their laws.

use super::bodies::{Bodies, add_rate, displace, halves, six};
use super::following::{Follower, find_followers};
use super::joints::JointRows;
use super::rows::normal_row;
use super::{ActiveSet, ConstraintSolver, Owner, Row, RowKind, slip};
use crate::collision::{ContactPoint, TOUCH, count_touching};
use crate::error::Result;
use crate::geometry::Bounds;
use crate::model::{Context, Model, Stage};
use crate::numerics::{Accuracy, BlockRows, Law, Six, Solved, largest, solve_laws};
use crate::thresholds::{
    MAX_CONTACTS_FOR_FINE_FORCES, MAX_CONTACTS_FOR_FINE_IMPULSES, MAX_EVENT_CONTACTS,
    MAX_EVENT_CONTACTS_IN_ISLAND, MAX_WORK_FOR_FORCES,
};

/// What time-stepping needs of a solve among many contacts.
pub(crate) const ROUGH: Accuracy = Accuracy::new(1e-6, 1e-3, 2);

/// The joints' rows come first, and the contacts' last.
#[derive(Clone, Default)]
pub(crate) struct ConstraintSystem {
    pub bodies: Bodies,
    pub contacts: Vec<ContactPoint>,
    pub rows: Vec<Row>,
    /// They are found with the accelerations.
    pub followers: Vec<Follower>,
    /// Forces and torques of contacts that have no rows, by body. They count among the applied ones.
    pub known_loads: Vec<Six>,
}

/// These take a compact state whose prescribed parts are in place.
impl ConstraintSolver<'_> {
    /// Reads the bodies, and the rows of the joints alone.
    pub fn read_joints(&mut self, t: f64, y: &[f64], system: &mut ConstraintSystem) -> Result<()> {
        let Self { forces, constraints, may_overshoot, .. } = self;
        let (stage, ConstraintSystem { bodies, contacts, rows, .. }) =
            (&Stage::compact(self.cx, t, y), system);
        forces.follow_masses(stage.motion);
        bodies.read(stage, forces, &constraints.colliders.planes);
        rows.clear();
        contacts.clear();
        let mut out = JointRows::new(stage, forces, bodies, *may_overshoot, rows);
        out.add_joints(constraints.has_couplings)?;
        constraints.limits.add_ropes(&mut out)
    }

    /// With the contacts of an active set that was found at another state.
    pub fn read_active(
        &mut self,
        active: &ActiveSet,
        t: f64,
        y: &[f64],
        system: &mut ConstraintSystem,
    ) -> Result<()> {
        self.read_joints(t, y, system)?;
        system.contacts.extend_from_slice(&active.contacts);
        system.add_contact_rows();
        Ok(())
    }

    /// With the contacts whose gap is closed, or below this `share` of their size.
    pub fn assemble(
        &mut self,
        t: f64,
        y: &[f64],
        share: f64,
        wants_features: bool,
    ) -> Result<ConstraintSystem> {
        self.assemble_without(&|_| false, t, y, share, wants_features)
    }

    /// The same, without the contacts of the bodies that it `skips`.
    pub(super) fn assemble_without(
        &mut self,
        skips: &dyn Fn(usize) -> bool,
        t: f64,
        y: &[f64],
        share: f64,
        wants_features: bool,
    ) -> Result<ConstraintSystem> {
        let mut system = ConstraintSystem::default();
        self.read_joints(t, y, &mut system)?;
        self.leave_limits_to_substeps(&mut system);
        let (colliders, frames) = (&self.constraints.colliders, &system.bodies.frames);
        let margin = |body: usize| share * colliders.reach(body);
        let bounds = |body: usize| Bounds::around(frames[body].pose.pos, margin(body));
        for pair in colliders.pairs_without(skips, self.cx, frames, bounds, margin)? {
            if !self.is_substepped(pair.bodies.into_iter()) {
                colliders.add_contacts(pair, frames, share * pair.size, &mut system.contacts);
            }
        }
        for contact in system.contacts.iter_mut().filter(|_| wants_features) {
            contact.features = colliders.features(contact, frames);
        }
        system.add_contact_rows();
        Ok(system)
    }

    /// Gives the bodies the accelerations that they have under the forces and the joints' efforts.
    /// `rates` gets those of the whole state, under the forces alone.
    pub fn accelerate_into(
        &mut self,
        t: f64,
        y: &[f64],
        system: &mut ConstraintSystem,
        rates: &mut [f64],
    ) -> Result<()> {
        let (stage, ConstraintSystem { bodies, rows, followers, known_loads, .. }) =
            (&Stage::compact(self.cx, t, y), system);
        self.forces.rates(stage, rates)?;
        self.add_penalty_forces(y, rates);
        bodies.read_accelerations(self.cx, rates);
        for (body, acceleration) in self.forces.animated_accelerations(stage)? {
            bodies.accelerations[body] = acceleration;
        }
        for (body, load) in known_loads.iter().enumerate() {
            let change = bodies.mass.response(body, load);
            bodies.accelerations[body] += change;
        }
        *followers = find_followers(stage, self.forces, rows)?;
        for row in rows {
            if let RowKind::Effort(effort) = row.kind {
                row.exert(effort, bodies);
            }
        }
        Ok(())
    }

    pub fn accelerate(&mut self, t: f64, y: &[f64], system: &mut ConstraintSystem) -> Result<()> {
        self.accelerate_into(t, y, system, &mut vec![0.0; y.len() - 3 * self.cx.body_count()])
    }

    #[inline]
    pub fn add_penalty_forces(&self, y: &[f64], rates: &mut [f64]) {
        self.penalties
            .iter()
            .for_each(|penalty| penalty.add_to(self.cx, &y[3 * self.cx.body_count()..], rates));
    }
}

impl ConstraintSystem {
    /// The contact that a row belongs to.
    #[inline]
    pub fn contact_of(&self, row: &Row) -> Option<&ContactPoint> {
        if let Owner::Contact(contact) = row.owner { Some(&self.contacts[contact]) } else { None }
    }

    /// Drops the contacts that are open.
    pub fn keep_touching(&mut self) {
        self.keep_contacts(|contact| contact.spot.gap <= TOUCH * contact.pair.tolerance);
    }

    pub fn keep_contacts(&mut self, keep: impl FnMut(&ContactPoint) -> bool) {
        self.rows.retain(|row| !row.owner.is_contact());
        self.contacts.retain(keep);
        self.add_contact_rows();
    }

    pub fn add_contact_rows(&mut self) {
        for (index, contact) in self.contacts.iter().enumerate() {
            contact.add_rows(index, &self.bodies, &mut self.rows);
        }
    }

    pub fn accuracy(&self) -> Accuracy {
        if self.contacts.len() <= MAX_CONTACTS_FOR_FINE_FORCES {
            Accuracy::new(1e-12, 1e-9, 60)
        } else {
            Accuracy { max_work: MAX_WORK_FOR_FORCES, ..Accuracy::new(1e-10, 1e-6, 25) }
        }
    }

    /// For time-stepping.
    pub fn rough_accuracy(&self) -> Accuracy {
        if self.contacts.len() <= MAX_CONTACTS_FOR_FINE_IMPULSES {
            Accuracy::new(1e-8, 1e-5, 20)
        } else {
            ROUGH
        }
    }

    /// See [`count_touching`].
    pub fn count_touching(&self) -> [usize; 2] {
        count_touching(&self.contacts, self.bodies.frames.len(), |body| self.bodies.mass.is_free(body))
    }

    /// Whether its contacts are too many to follow one by one.
    pub fn is_crowded(&self) -> bool {
        let is_beyond = |[all, in_island]: [usize; 2]| {
            all > MAX_EVENT_CONTACTS || in_island > MAX_EVENT_CONTACTS_IN_ISLAND
        };
        self.contacts.len() > MAX_EVENT_CONTACTS_IN_ISLAND && is_beyond(self.count_touching())
    }

    /// The greatest acceleration that a row with a limit has to deal with.
    pub fn peak_acceleration(&self) -> f64 {
        let is_bounded = |row: &&Row| {
            row.owner.is_contact() || row.is_unilateral() || matches!(row.kind, RowKind::Motor(_))
        };
        let pressing = self.rows.iter().filter(is_bounded).map(|row| row.acceleration(&self.bodies));
        let free = self.rows.iter().filter(is_bounded).flat_map(|row| &row.entries);
        largest(pressing.chain(free.map(|(body, _)| halves(&self.bodies.accelerations[*body]).0.norm())))
    }

    /// The power that goes into the joints' springs and rotors, where the rows have these forces.
    pub fn stored_power(&self, stage: &Stage, forces: &[f64]) -> f64 {
        let rate = |(body, entry): &(usize, Six)| {
            entry.dot(&six(self.bodies.frames[*body].vel, self.bodies.frames[*body].omega))
        };
        let rotors = self.rows.iter().zip(forces).filter(|it| it.0.is_armature());
        rotors.fold(stage.cx.joint_spring_energy(stage.motion)[1], |sum, (row, force)| {
            sum - force * row.entries.iter().map(rate).sum::<f64>()
        })
    }

    /// The fastest rate that a joint's spring, servo or damping gives its two bodies, if they had no other joints.
    pub fn drive_rate(&self, model: &Model) -> f64 {
        let rate = |row: &Row| {
            let (Owner::Joint(joint), RowKind::Effort(_)) = (row.owner, row.kind) else { return None };
            let options = &model.joints.items()[joint].options;
            let ([k, damping], inertia) =
                (options.gains(), 1.0 / row.mobility(&self.bodies) + options.armature);
            Some((k.abs() / inertia).sqrt() + damping.abs() / inertia)
        };
        largest(self.rows.iter().filter_map(rate))
    }

    /// For forces over a `duration`. A contact that `takes_part` leaves out has no friction either.
    pub fn laws(
        &self,
        duration: f64,
        slow: impl Fn(&Row) -> f64,
        takes_part: impl Fn(usize) -> bool,
    ) -> Vec<Law> {
        let law = |(index, row): (usize, &Row)| match row.kind {
            RowKind::Unilateral { .. } if !takes_part(index) => Law::Idle,
            RowKind::Friction(_) if !takes_part(normal_row(&self.rows, index)) => Law::Idle,
            RowKind::Friction(_) => row.law(duration, slip(&self.rows, index).norm() <= slow(row)),
            _ => row.law(duration, false),
        };
        self.rows.iter().enumerate().map(law).collect()
    }

    /// Where static friction gives way, it is solved again with the kinetic coefficient.
    pub fn solve(
        &self,
        laws: &mut [Law],
        offsets: &[f64],
        guess: &[f64],
        accuracy: Accuracy,
    ) -> Result<Solved> {
        const MAX_ROUNDS: usize = 4;
        let mut matrix = BlockRows::default();
        for (index, row) in self.rows.iter().enumerate() {
            let acts = laws[index - usize::from(row.kind == RowKind::SecondFriction)] != Law::Idle;
            matrix.push(row.scaled(&self.bodies).take_while(|_| acts));
        }
        let mut solved = solve_laws(&matrix, laws, offsets, guess, accuracy)?;
        for _ in 0..MAX_ROUNDS {
            let mut has_slipped = false;
            for (index, law) in laws.iter_mut().enumerate() {
                if let (Law::Friction { mu, may_stick }, RowKind::Friction([_, sliding])) =
                    (law, self.rows[index].kind)
                    && *mu > sliding
                    && solved.slacks[index..][..2] != [0.0; 2]
                    && solved.multipliers[normal_row(&self.rows, index)] > 0.0
                {
                    (*mu, *may_stick, has_slipped) = (sliding, false, true);
                }
            }
            if !has_slipped {
                break;
            }
            solved = solve_laws(&matrix, laws, offsets, &solved.multipliers, accuracy)?;
        }
        Ok(solved)
    }

    /// Applies a solution's impulses to the state.
    pub fn kick(&self, model: &Model, moves: impl Iterator<Item = (usize, Six)> + Clone, y: &mut [f64]) {
        let velocities = &mut y[3 * model.body_count()..];
        self.bodies.mass.motions(moves).for_each(|(body, change)| add_rate(model, body, &change, velocities));
    }

    /// Applies a share of them to the state, and to the system's own rates.
    pub fn push(&mut self, model: &Model, moves: &[(usize, Six)], share: f64, y: &mut [f64]) {
        self.kick(model, moves.iter().map(|(body, scaled)| (*body, share * scaled)), y);
        let mut changes = vec![Six::zeros(); self.bodies.frames.len()];
        for (body, change) in
            self.bodies.mass.motions(moves.iter().map(|(body, scaled)| (*body, share * scaled)))
        {
            changes[body] = change;
            let (frame, (linear, angular)) = (&mut self.bodies.frames[body], halves(&change));
            (frame.vel, frame.omega) = (frame.vel + linear, frame.omega + angular);
        }
        self.rows.iter_mut().filter(|row| !row.is_armature()).for_each(|row| row.rate += row.times(&changes));
    }

    /// Moves the bodies by a solution, as far as its rows can be trusted.
    pub fn shift(
        &self,
        cx: &Context,
        moves: impl Iterator<Item = (usize, Six)> + Clone,
        factor: f64,
        y: &mut [f64],
    ) {
        const MAX_ANGLE: f64 = 0.5;
        let moves = self.bodies.mass.motions(moves).map(|(body, by)| (body, factor * by));
        let share = (MAX_ANGLE / largest(moves.clone().flat_map(|(_, by)| [by[3], by[4], by[5]]))).min(1.0);
        let moves = moves.filter(|(_, by)| *by != Six::zeros());
        moves.for_each(|(body, by)| displace(cx, body, &(share * by), y));
    }

    /// "the rod on `bob`", or "the contact of `ball` with a plane".
    pub fn describe(&self, model: &Model, owner: Owner) -> String {
        match owner {
            Owner::Joint(index) => model.describe_joint(&model.joints.items()[index]),
            Owner::Spring(index) => {
                let rows = model.springs.items()[index].rows(model);
                let names: Vec<_> = rows.into_iter().flatten().map(|row| model.describe_row(row)).collect();
                format!("the `max_stretch` of the spring on {}", names.join(" and "))
            }
            Owner::Contact(index) => {
                let [a, b] = self.contacts[index].pair.bodies.map(|body| model.describe_at(body));
                format!("the contact of {a} with {b}")
            }
        }
    }
}
