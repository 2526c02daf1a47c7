//! What can be read off the joints and contacts.

use std::sync::Arc;

use super::bodies::halves;
use super::rows::Owner;
use super::survey::Survey;
use crate::error::Result;
use crate::numerics::{Six, largest};
use crate::world::dynamics::Dynamics;
use crate::world::{BodyId, JointId, JointKind, Thing, Vec3, World};

/// A point at which a body is pressed by another, or by a plane.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contact {
    /// The other body, or the plane.
    pub other: Thing,
    /// Where they touch.
    pub point: Vec3,
    /// The direction in which the body is pushed.
    pub normal: Vec3,
    /// The size of the push.
    pub normal_force: f64,
    /// The force on the body across the normal.
    pub friction_force: Vec3,
}

/// The forces of all joints and contacts at one moment.
#[derive(Default)]
pub(in crate::world) struct Readings {
    /// By body: the force, and the torque about its centre.
    on_bodies: Vec<Six>,
    /// By joint: the force on its first end, and the torque about that.
    on_joints: Vec<(Vec3, Vec3)>,
    /// By body.
    contacts: Vec<Vec<Contact>>,
}

impl Readings {
    /// The force and the torque on the body in this row.
    pub fn on(&self, row: usize) -> (Vec3, Vec3) {
        halves(&self.on_bodies[row])
    }

    fn add_at(&mut self, world: &World, body: usize, point: Vec3, force: Vec3, torque: Vec3) {
        let arm = point - world.content.motion.columns().pos(body);
        self.on_bodies[body] += super::bodies::six(force, torque + arm.cross(&force));
    }

    fn add_contact(&mut self, world: &World, body: usize, contact: Contact) {
        let other = if let Thing::Body(id) = contact.other { world.model().bodies.find(id) } else { None };
        let Contact { normal, friction_force, .. } = contact;
        let reversed = Contact {
            other: world.thing_at(body),
            normal: -normal,
            friction_force: -friction_force,
            ..contact
        };
        for (body, contact) in other.map(|other| (other, reversed)).into_iter().chain([(body, contact)]) {
            self.add_at(
                world,
                body,
                contact.point,
                contact.normal_force * contact.normal + contact.friction_force,
                Vec3::zeros(),
            );
            self.contacts[body].push(contact);
        }
    }
}

impl Dynamics<'_> {
    /// The multipliers of the rows that carry a load now. The step's own mode stays as it is.
    pub(super) fn reactions(&mut self, t: f64, y: &[f64]) -> Result<(Survey, Vec<f64>)> {
        let band = if self.world.content.contact.is_rough() { 1e-3 } else { 0.0 };
        let kept = std::mem::take(&mut self.workspace.restraint.mode);
        let mut find = || {
            let (mut survey, mut forces) = (self.survey(t, y, band, true)?, Vec::new());
            if self.workspace.restraint.is_watched {
                self.classify(t, y, &mut survey, band)?;
                self.survey_mode(t, y, &mut survey)?;
            }
            let mode = self.workspace.restraint.mode.clone();
            if survey.is_crowded() {
                return Ok((survey, mode.forces.clone()));
            }
            self.accelerate(t, y, &mut survey)?;
            self.workspace.restraint.react(&mut survey, &mut forces)?;
            let forces = if survey.is_lawful(&mode, &forces) { forces } else { mode.forces.clone() };
            Ok((survey, forces))
        };
        let found = find();
        self.workspace.restraint.mode = kept;
        found
    }
}

impl World {
    fn with_compact_state<T>(&self, work: impl FnOnce(&mut Dynamics, &[f64]) -> T) -> T {
        let mut motion = self.content.motion.clone();
        motion.compact();
        self.with_fresh_workspace(|workspace, _| work(&mut Dynamics::new(self, workspace), &motion.y))
    }

    pub(in crate::world) fn restraining_loads(&self) -> Result<Arc<Readings>> {
        let known = self.with_fresh_workspace(|workspace, _| {
            let known = workspace.restraint.loads.as_ref();
            known
                .filter(|(version, _)| *version == self.version && !workspace.forces.calls_closures)
                .map(|it| it.1.clone())
        });
        if let Some(known) = known {
            return Ok(known);
        }
        let (len, joints) = (self.body_count(), &self.model().joints);
        let mut loads = Readings {
            on_bodies: vec![Six::zeros(); len],
            on_joints: vec![Default::default(); joints.len()],
            contacts: vec![Vec::new(); len],
        };
        match self.rapier_reactions() {
            Some(reactions) => {
                reactions
                    .contacts
                    .into_iter()
                    .for_each(|(body, contact)| loads.add_contact(self, body, contact));
                for (id, force, torque) in reactions.joints {
                    let (joint, ends) = (joints.row(id)?, &self.coupling(id)?.ends);
                    loads.on_joints[joint] = (force, torque);
                    for (end, sign) in ends.iter().zip([1.0, -1.0]) {
                        if let Some(body) = end.body() {
                            loads.add_at(
                                self,
                                self.body_row(body)?,
                                self.end_position(&ends[0])?,
                                sign * force,
                                sign * torque,
                            );
                        }
                    }
                }
            }
            None => self.add_own_loads(&mut loads)?,
        }
        let loads = Arc::new(loads);
        self.with_workspace(|workspace| workspace.restraint.loads = Some((self.version, loads.clone())));
        Ok(loads)
    }

    fn add_own_loads(&self, loads: &mut Readings) -> Result<()> {
        let (survey, forces) = self.with_compact_state(|dynamics, y| dynamics.reactions(self.time(), y))?;
        let is_finite = survey.bodies.accelerations.iter().flatten().chain(&forces).all(|it| it.is_finite());
        self.require_finite(
            is_finite || survey.rows.is_empty(),
            "the force of a joint or a contact",
            || self.blame_load(),
        )?;
        for (index, (row, &force)) in survey.rows.iter().zip(&forces).enumerate() {
            match row.owner {
                Owner::Site(site) if row.is_stop() && force > 0.0 => {
                    let (site, friction_force) = (&survey.sites[site], survey.friction(index, &forces));
                    let (other, point) =
                        (self.thing_at(site.pair.bodies[1]), site.touch(&survey.bodies.frames).point.at);
                    let contact = Contact {
                        other,
                        point,
                        normal: row.direction(),
                        normal_force: force,
                        friction_force,
                    };
                    loads.add_contact(self, site.pair.bodies[0], contact);
                }
                Owner::Site(_) => {}
                Owner::Spring(_) => {
                    row.entries.iter().for_each(|(body, entry)| loads.on_bodies[*body] += force * entry)
                }
                Owner::Joint(joint) => {
                    row.entries.iter().for_each(|(body, entry)| loads.on_bodies[*body] += force * entry);
                    let end = &self.model().joints.items()[joint].ends[0];
                    let first = end.body().map(|id| self.body_row(id)).transpose()?;
                    let (push, turn) = match row.entries.iter().find(|(body, _)| Some(*body) == first) {
                        Some((body, entry)) => {
                            let ((push, turn), arm) = (
                                halves(entry),
                                self.end_position(end)? - survey.bodies.frames[*body].pose.pos,
                            );
                            (push, turn - arm.cross(&push))
                        }
                        None => {
                            (if first.is_none() { -row.direction() } else { Vec3::zeros() }, Vec3::zeros())
                        }
                    };
                    let sums = &mut loads.on_joints[joint];
                    *sums = (sums.0 + force * push, sums.1 + force * turn);
                }
            }
        }
        Ok(())
    }

    /// The force of a joint on its first body, and its torque about the joint's point. Both include
    /// its limits, its motor and its effort.
    pub fn joint_reaction(&self, id: JointId) -> Result<(Vec3, Vec3)> {
        self.coupling(id)?;
        Ok(self.restraining_loads()?.on_joints[self.model().joints.row(id)?])
    }

    /// A rod's or a rope's pull; negative when a rod pushes.
    pub fn joint_tension(&self, id: JointId) -> Result<f64> {
        let tether = self.coupling(id)?;
        tether.kind.require("tension", &[JointKind::Rod, JointKind::Rope])?;
        let toward = self.end_position(&tether.ends[1])? - self.end_position(&tether.ends[0])?;
        Ok(self.joint_reaction(id)?.0.dot(&toward.try_normalize(0.0).unwrap_or(Vec3::x())) + 0.0)
    }

    /// A hinge's unwrapped angle, a slider's offset or a bead's distance along its wire, and the rate of that.
    pub fn joint_motion(&self, id: JointId) -> Result<(f64, f64)> {
        self.coordinate_in(id, self.content.motion.columns()).map(Into::into)
    }

    /// Where others press on the body.
    pub fn contacts(&self, id: BodyId) -> Result<Vec<Contact>> {
        let row = self.body_row(id)?;
        Ok(if self.is_restrained() { self.restraining_loads()?.contacts[row].clone() } else { Vec::new() })
    }

    /// How far the worst of the rods, ropes, joints and constraints is from holding: a length, an
    /// angle, or a closure's value.
    pub fn constraint_error(&self) -> Result<f64> {
        let mut survey = Survey::default();
        self.with_compact_state(|dynamics, y| dynamics.survey_joints(self.time(), y, &mut survey))?;
        Ok(largest(survey.rows.iter().map(super::rows::Row::violation)))
    }
}
