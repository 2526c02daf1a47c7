//! Rapier's bodies: keeping them as ours are, and reading them back.

use rapier3d_f64::math::{Pose, Vector};
use rapier3d_f64::prelude as rp;
use serde::{Deserialize, Serialize};

use super::applied::Applied;
use super::{Pile, Sets, from_rotation, rotation_of, to_pose, to_rotation};
use crate::geometry::{Mat3, Quat, Vec3, from_parry, to_parry};
use crate::model::{Columns, Context, Lock, Model, set_row, unlocked, write_spin};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub handle: rp::RigidBodyHandle,
    inertia: Option<[[f64; 3]; 3]>,
    /// The mass and, in a planar world, the moment about z, as they were last given.
    weight: [f64; 2],
    /// The radius of a ball within each piece of its shape.
    thickness: f64,
    /// The joint that keeps its locked coordinates, or its z in a planar world. Rapier's own lock would take away its friction.
    rail: Option<rp::ImpulseJointHandle>,
}

/// Where a body is, and how it moves.
#[derive(PartialEq)]
pub(crate) struct BodyMotion {
    pose: Pose,
    vel: Vector,
    omega: Vector,
}

impl BodyMotion {
    fn of(body: &rp::RigidBody) -> Self {
        Self { pose: *body.position(), vel: body.linvel(), omega: body.angvel() }
    }

    fn of_row(model: &Model, row: usize, motion: Columns) -> Self {
        let (rot, omega) = model.spin_in(row, motion);
        Self { pose: to_pose(motion.pos(row), rot), vel: to_parry(motion.vel(row)), omega: to_parry(omega) }
    }

    /// At the steady velocities that lead from one pose to the other in the time `h`.
    pub fn between([from, to]: [(Vec3, Quat); 2], h: f64) -> Self {
        let turn = (to.1 * from.1.inverse()).scaled_axis();
        Self { pose: to_pose(from.0, from.1), vel: to_parry((to.0 - from.0) / h), omega: to_parry(turn / h) }
    }

    /// Rapier does more work for a body that was written to, so one that is right is left alone.
    pub fn impose(&self, bodies: &mut rp::RigidBodySet, handle: rp::RigidBodyHandle) {
        if *self != Self::of(&bodies[handle]) {
            let body = &mut bodies[handle];
            body.set_position(self.pose, true);
            body.set_linvel(self.vel, true);
            body.set_angvel(self.omega, true);
        }
    }
}

/// Nothing sleeps, and no spin is capped.
pub(crate) fn builder(kind: rp::RigidBodyType) -> rp::RigidBodyBuilder {
    rp::RigidBodyBuilder::new(kind).can_sleep(false).allow_fast_rotation(true)
}

impl Pile {
    /// Says whether anything changed.
    pub fn match_bodies(&mut self, cx: &Context, start: Columns) -> bool {
        let (table, sets, mut has_changed) = (&cx.bodies, &mut self.sets, false);
        self.bodies.retain(|&number, entry| {
            let stays = table.row_of_number(number).is_some();
            if !stays {
                sets.remove_body(entry.handle);
                has_changed = true;
            }
            stays
        });
        let mut kinds: Vec<_> = (table.items().iter())
            .map(|body| if body.fixed { rp::RigidBodyType::Fixed } else { rp::RigidBodyType::Dynamic })
            .collect();
        cx.animated_rows().for_each(|row| kinds[row] = rp::RigidBodyType::KinematicVelocityBased);
        for (row, ((id, body), kind)) in table.iter().zip(kinds).enumerate() {
            let entry = self.bodies.entry(id.number()).or_insert_with(|| {
                let pieces = body.rigid().and_then(|rigid| rigid.shape.as_ref()).map(|shape| shape.pieces());
                let thinnest = pieces.into_iter().flatten().map(|piece| piece.radii[0]).reduce(f64::min);
                let handle = sets.bodies.insert(builder(kind).pose(BodyMotion::of_row(cx, row, start).pose));
                let thickness = thinnest.unwrap_or(0.0);
                Entry { handle, inertia: None, weight: [0.0; 2], thickness, rail: None }
            });
            let (locks, theirs) = (locks(cx, row), &sets.bodies[entry.handle]);
            let inertia = <[[f64; 3]; 3]>::from(body.inertia());
            if (theirs.body_type(), theirs.locked_axes(), entry.inertia) != (kind, locks, Some(inertia)) {
                sets.bodies[entry.handle].set_body_type(kind, true);
                sets.bodies[entry.handle].set_locked_axes(locks, true);
                // They would turn it about its locked axes.
                sets.bodies[entry.handle].enable_gyroscopic_forces(body.lock.rot == [false; 3]);
                (entry.inertia, entry.weight, has_changed) = (Some(inertia), [0.0; 2], true);
            }
            let held =
                RAIL_AXES.into_iter().zip(lock_of(cx, row).pos).filter(|it| it.1).map(|it| it.0).collect();
            let rail = entry.rail.and_then(|rail| sets.joints.get(rail));
            if rail.map_or(rp::JointAxesMask::empty(), |it| it.data.locked_axes) != held {
                has_changed = true;
                if let Some(rail) = entry.rail.take() {
                    sets.joints.remove(rail, true);
                }
                if !held.is_empty() {
                    let ground = sets.ground();
                    entry.rail =
                        Some(sets.joints.insert(ground, entry.handle, rp::GenericJoint::new(held), true));
                }
            }
        }
        has_changed
    }

    /// Gives each body its state, its mass and its loads for a step of length `h`.
    pub fn ready_bodies(&mut self, cx: &Context, start: Columns, applied: &Applied, h: f64) {
        let (Sets { bodies, joints, .. }, end) = (&mut self.sets, Columns::compact(&applied.end, start.len));
        for (row, entry) in self.bodies.values_mut().enumerate() {
            let moving = if bodies[entry.handle].is_kinematic() {
                BodyMotion::between([start, end].map(|it| (it.pos(row), cx.spin_in(row, it).0)), h)
            } else {
                BodyMotion::of_row(cx, row, start)
            };
            moving.impose(bodies, entry.handle);
            entry.update_masses(bodies, cx, row, start);
            let level = |rail: &rp::ImpulseJoint| held_by(rail) * moving.pose.translation;
            let is_off = |rail: &_| joints.get(*rail).is_some_and(|it| it.data.local_anchor1() != level(it));
            if let Some(rail) = entry.rail.filter(is_off).and_then(|rail| joints.get_mut(rail, false)) {
                rail.data.set_local_anchor1(level(rail));
            }
            if !bodies[entry.handle].is_dynamic() {
                continue;
            }
            // A body that could pass through another within the step looks ahead along its way.
            let is_fast = moving.vel.length() * h > entry.thickness.max(cx.bodies.items()[row].radius) / 2.0;
            let lookahead = if is_fast { f64::MAX.sqrt() } else { 0.0 };
            let [force, torque] = applied.loads.get(row).map_or([Vector::ZERO; 2], |both| both.map(to_parry));
            let theirs = &bodies[entry.handle];
            if (theirs.user_force(), theirs.user_torque(), theirs.soft_ccd_prediction())
                != (force, torque, lookahead)
            {
                let body = &mut bodies[entry.handle];
                body.reset_forces(false);
                body.reset_torques(false);
                body.add_force(force, false);
                body.add_torque(torque, false);
                body.set_soft_ccd_prediction(lookahead);
            }
        }
    }

    /// How the step left each free body. A rail gives a little, which is taken back.
    fn outcomes(&self) -> impl Iterator<Item = (usize, BodyMotion)> {
        self.bodies.values().enumerate().filter_map(|(row, entry)| {
            let body = &self.sets.bodies[entry.handle];
            let mut moving = BodyMotion::of(body);
            if let Some(rail) = entry.rail.and_then(|rail| self.sets.joints.get(rail)) {
                let free = Vector::ONE - held_by(rail);
                moving.pose.translation = free * moving.pose.translation + rail.data.local_anchor1();
                moving.vel *= free;
                moving.omega *= Vector::from(body.is_rotation_locked().map(|it| f64::from(!it)));
            }
            body.is_dynamic().then_some((row, moving))
        })
    }

    /// Writes the free bodies to the compact state `y`.
    pub fn read_bodies(&self, model: &Model, y: &mut [f64]) {
        for (row, BodyMotion { pose, vel, omega }) in self.outcomes() {
            set_row(y, self.bodies.len(), row, from_parry(pose.translation), from_parry(vel));
            if let Some(at) = model.spin_index(row, self.bodies.len()) {
                write_spin(&mut y[at..], (from_rotation(pose.rotation), from_parry(omega)));
            }
        }
    }

    /// Whether the free bodies are as the step left them.
    pub fn agrees_with(&self, model: &Model, motion: Columns) -> bool {
        self.outcomes().all(|(row, moving)| moving == BodyMotion::of_row(model, row, motion))
    }
}

impl Entry {
    /// Rapier would take (I⁻¹)zz for a body that turns about z alone, and not 1 / Izz. So all three moments of a body
    /// with one free axis are that about the axis.
    fn update_masses(&mut self, bodies: &mut rp::RigidBodySet, cx: &Context, row: usize, motion: Columns) {
        let inertia = || cx.bodies.items()[row].rigid().map(|rigid| &rigid.inertia);
        let axis = unlocked(Vec3::repeat(1.0), lock_of(cx, row).rot);
        let on_axis = (axis.sum() == 1.0).then(inertia).flatten();
        let moment =
            on_axis.map_or(0.0, |inertia| inertia.momentum(cx.spin_in(row, motion).0, axis).dot(&axis));
        let mass = cx.mass_in(row, motion);
        if mass == self.weight[0] && (moment - self.weight[1]).abs() <= 1e-12 * moment {
            return;
        }
        self.weight = [mass, moment];
        let (moments, axes) = (inertia().filter(|_| on_axis.is_none()))
            .map_or((Vec3::repeat(moment), Mat3::identity()), |inertia| (inertia.moments, inertia.axes));
        let (moments, frame) = (to_parry(moments), to_rotation(rotation_of(axes)));
        let properties = rp::MassProperties::with_principal_inertia_frame(Vector::ZERO, mass, moments, frame);
        bodies[self.handle].set_additional_mass_properties(properties, true);
    }
}

fn lock_of(cx: &Context, row: usize) -> Lock {
    let (own, planar) =
        (cx.bodies.items()[row].lock, if cx.settings.planar { Lock::PLANAR } else { Lock::default() });
    let either = |a: [bool; 3], b: [bool; 3]| [0, 1, 2].map(|axis| a[axis] || b[axis]);
    Lock { pos: either(own.pos, planar.pos), rot: either(own.rot, planar.rot) }
}

fn locks(cx: &Context, row: usize) -> rp::LockedAxes {
    use rp::LockedAxes as Axes;
    let axes = [Axes::ROTATION_LOCKED_X, Axes::ROTATION_LOCKED_Y, Axes::ROTATION_LOCKED_Z];
    let is_particle = cx.bodies.items()[row].spin.is_none();
    axes.into_iter().zip(lock_of(cx, row).rot).filter(|it| it.1 || is_particle).map(|it| it.0).collect()
}

const RAIL_AXES: [rp::JointAxesMask; 3] =
    [rp::JointAxesMask::LIN_X, rp::JointAxesMask::LIN_Y, rp::JointAxesMask::LIN_Z];

/// 1 along the axes that a rail holds, and 0 along the others.
fn held_by(rail: &rp::ImpulseJoint) -> Vector {
    RAIL_AXES.map(|axis| f64::from(rail.data.locked_axes.contains(axis))).into()
}
