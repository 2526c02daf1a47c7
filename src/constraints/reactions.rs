//! The forces of joints and contacts, by body and by joint.

use super::{ConstraintSystem, Owner, Row, RowKind, halves, six};
use crate::collision::Manifolds;
use crate::error::Result;
use crate::geometry::{Frame, Pose, Vec3};
use crate::model::{End, JointForm, Model, Stage, Thing};
use crate::numerics::Six;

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
pub(crate) struct Reactions {
    /// By body: the force, and the torque about its centre.
    on_bodies: Vec<Six>,
    /// By joint: the force on its first end, and the torque about that.
    pub on_joints: Vec<(Vec3, Vec3)>,
    /// By body.
    pub contacts: Vec<Vec<Contact>>,
    /// What goes into the joints' springs and rotors.
    pub stored_power: f64,
    /// Σ r · f of those between bodies, with r from centre to centre.
    pub virial: f64,
    /// The acceleration of each joint that has a rotor, by its place. A light link's own would lose digits.
    pub of_rotors: Vec<(usize, f64)>,
    /// By body, or empty: whether its contacts were left out.
    pub unread: Vec<bool>,
}

impl Reactions {
    pub fn none(model: &Model) -> Self {
        Self {
            on_bodies: vec![Six::zeros(); model.body_count()],
            on_joints: vec![Default::default(); model.joints.len()],
            contacts: vec![Vec::new(); model.body_count()],
            of_rotors: Vec::new(),
            stored_power: 0.0,
            virial: 0.0,
            unread: Vec::new(),
        }
    }

    /// The force and the torque on the body in this row.
    pub fn on(&self, row: usize) -> (Vec3, Vec3) {
        halves(&self.on_bodies[row])
    }

    pub fn add_at(&mut self, stage: &Stage, body: usize, point: Vec3, force: Vec3, torque: Vec3) {
        self.on_bodies[body] += six(force, torque + (point - stage.motion.pos(body)).cross(&force));
    }

    /// Adds it for both sides.
    pub fn add_contact(&mut self, stage: &Stage, body: usize, contact: Contact) {
        let other = if let Thing::Body(id) = contact.other { stage.cx.bodies.find(id) } else { None };
        let offset = other.map(|other| {
            stage.cx.settings.periodic.nearest(stage.motion.pos(body) - stage.motion.pos(other))
        });
        self.virial += offset
            .map_or(0.0, |it| it.dot(&(contact.normal_force * contact.normal + contact.friction_force)));
        let (normal, friction_force) = (-contact.normal, -contact.friction_force);
        let reversed = Contact { other: stage.cx.thing_at(body), normal, friction_force, ..contact };
        for (body, contact) in other.map(|other| (other, reversed)).into_iter().chain([(body, contact)]) {
            let force = contact.normal_force * contact.normal + contact.friction_force;
            self.add_at(stage, body, contact.point, force, Vec3::zeros());
            self.contacts[body].push(contact);
        }
    }

    /// The mean forces of a crowd's last step, at those of its points that still touch.
    pub fn add_manifolds(&mut self, stage: &Stage, manifolds: &Manifolds, planes: &[Pose]) {
        let (cx, all) = (&stage.cx, self);
        let pose = |at: usize| match at.checked_sub(cx.body_count()) {
            Some(plane) => planes.get(plane).copied(),
            None => Some(cx.frame_in(at, stage.motion).pose),
        };
        for manifold in &manifolds.all {
            let Some([a, b]) = manifold.bodies(cx) else { continue };
            let (Some(first), Some(second)) = (pose(a), pose(b)) else { continue };
            for point in &manifolds.points[manifold.points.clone()] {
                let ((arms, normal, gap), force) =
                    (point.placed([&first, &second]), (point.forces[0] + point.forces[1]) / 2.0);
                let (normal_force, torque) = (normal.dot(&force), point.torque);
                if normal_force > 0.0 && gap <= manifold.margin {
                    let (other, point, friction_force) =
                        (cx.thing_at(b), first.pos + arms[0], force - normal_force * normal);
                    all.add_contact(stage, a, Contact { other, point, normal, normal_force, friction_force });
                    let sides = [(a, torque), (b, -torque)].into_iter().filter(|it| it.0 < cx.body_count());
                    sides.for_each(|(body, torque)| all.add_at(stage, body, point, Vec3::zeros(), torque));
                }
            }
        }
    }

    pub fn loads(&self) -> Vec<Six> {
        self.on_bodies.clone()
    }

    pub fn with_rows(self, stage: &Stage, system: &ConstraintSystem, multipliers: &[f64]) -> Result<Self> {
        let (mut all, frames) =
            (Self { stored_power: system.stored_power(stage, multipliers), ..self }, &system.bodies.frames);
        for (index, (row, &force)) in system.rows.iter().zip(multipliers).enumerate() {
            if let Some(contact) = system.contact_of(row).filter(|_| !row.resists_rolling()) {
                if row.is_unilateral() && force > 0.0 {
                    let friction_force = system.friction(index, multipliers);
                    let ([body, other], point) = (contact.pair.bodies, contact.touch(frames).point.at);
                    let (other, normal) = (stage.cx.thing_at(other), row.direction());
                    let contact = Contact { other, point, normal, normal_force: force, friction_force };
                    all.add_contact(stage, body, contact);
                }
                continue;
            }
            let on_bodies = row.entries.iter().filter(|entry| entry.0 < stage.cx.body_count());
            let origin = on_bodies.clone().next().map(|it| stage.motion.pos(it.0)).unwrap_or_default();
            for (body, entry) in on_bodies {
                all.on_bodies[*body] += force * entry;
                all.virial += force * (stage.motion.pos(*body) - origin).dot(&entry.xyz());
            }
            if let Owner::Joint(joint) = row.owner {
                if let RowKind::Armature { inertia, .. } = row.kind {
                    all.of_rotors.push((joint, -force / inertia));
                }
                // The joints of a series all bear one load.
                let own = &stage.cx.joints.items()[joint];
                let others =
                    stage.cx.linked_to(own).filter(|it| own.kind.form == JointForm::Series && it.0 != joint);
                for (joint, data) in others.map(|it| (it.0, it.1)).chain([(joint, own)]) {
                    let (push, turn) = on_first_end(stage, &data.ends[0], row, frames)?;
                    let sums = &mut all.on_joints[joint];
                    *sums = (sums.0 + force * push, sums.1 + force * turn);
                }
            }
        }
        Ok(all)
    }
}

/// The force that a multiplier of 1 puts on a joint's first end, and the torque about that.
fn on_first_end(stage: &Stage, end: &End, row: &Row, frames: &[Frame]) -> Result<(Vec3, Vec3)> {
    let first = stage.cx.row_of(end);
    let Some((body, entry)) = row.entries.iter().find(|(body, _)| Some(*body) == first) else {
        return Ok((if first.is_none() { -row.direction() } else { Vec3::zeros() }, Vec3::zeros()));
    };
    let ((push, turn), arm) = (halves(entry), stage.position_of(end)? - frames[*body].pose.pos);
    Ok((push, turn - arm.cross(&push)))
}
