//! Our joints as Rapier's, and what they pull with.
//!
//! Rapier measures its second body from its first, so our ends go to it in reverse.

use rapier3d_f64::prelude::{self as rp, JointAxesMask as Axes, JointAxis};
use serde::{Deserialize, Serialize};

use super::applied::Applied;
use super::bodies::{BodyMotion, builder};
use super::warnings::CURE;
use super::{Pile, SUBSTEPS, from_rotation, rotation_of, to_pose};
use crate::constraints::joints::{
    ball::BALL_JOINT,
    distance::{ROD, ROPE},
    hinge::HINGE,
    slider::SLIDER,
    weld::WELD,
};
use crate::error::Error;
use crate::geometry::{Mat3, Moving, Quat, Vec3, from_parry, to_parry, turned, unwrapped};
use crate::model::{Columns, Context, End, Id, JointData, JointId, Model};

/// A motor's damping that leaves no give, and a limit that is never reached.
const RIGID: f64 = 1e30;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    handle: rp::ImpulseJointHandle,
    plan: rp::GenericJoint,
    holds: [Hold; 2],
    /// The body that stands for an end that is a moving point.
    carrier: Option<rp::RigidBodyHandle>,
}

/// What an end is fastened to.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Hold {
    Body(u64),
    Ground,
    Path,
}

fn holds(joint: &JointData) -> [Hold; 2] {
    [0, 1].map(|side| match joint.ends[side] {
        End::Body(id) | End::Offset(id, _) => Hold::Body(id.number()),
        End::Point(_) => Hold::Ground,
        End::Path(_) => Hold::Path,
    })
}

pub(super) fn local_point(end: &End) -> Vec3 {
    if let End::Offset(_, point) | End::Point(point) = end { *point } else { Vec3::zeros() }
}

fn axes_of(joint: &JointData, side: usize) -> Mat3 {
    joint.options.axes.map_or(Mat3::identity(), |both| both[side].into())
}

/// An end's point, and its axis followed by the two directions across that.
fn placed(model: &Model, joint: &JointData, side: usize, motion: Columns) -> (Vec3, [Moving; 3]) {
    let (end, axes) = (&joint.ends[side], axes_of(joint, side));
    let frame = model.row_of(end).map(|row| model.frame_in(row, motion));
    let direction = |local: Vec3| frame.map_or(Moving::still(local), |frame| frame.direction(local));
    let point = frame.map_or(local_point(end), |frame| frame.pose.point(local_point(end)));
    (point, [0, 1, 2].map(|column| direction(axes.column(column).into())))
}

/// The force on the first body and the torque about its point, and that point.
pub(crate) fn effort(model: &Model, joint: &JointData, motion: Columns) -> ([Vec3; 2], Vec3) {
    let push = joint.options.effort.number().unwrap_or_default() * placed(model, joint, 1, motion).1[0].at;
    let wrench = if joint.is(&HINGE) { [Vec3::zeros(), push] } else { [push, Vec3::zeros()] };
    (wrench, placed(model, joint, 0, motion).0)
}

/// Writes each hinge's angle to the compact state `end`, on the turn to which its mean speed leads.
pub(crate) fn unwrap_hinges(model: &Model, start: Columns, end: &mut [f64], h: f64) {
    for hinge in model.joints.items().iter().filter(|joint| joint.is(&HINGE)) {
        let [before, after] = [start, Columns::compact(end, start.len)].map(|motion| {
            let [a, b] = [0, 1].map(|side| placed(model, hinge, side, motion).1);
            let ([cos, cos_rate], [sin, sin_rate]) = (a[1].dot(b[1]), a[1].dot(b[2]));
            (sin.atan2(cos), cos * sin_rate - sin * cos_rate)
        });
        let slot = hinge.coordinate_slot(model);
        let expected = start.variable(slot) + h * (before.1 + after.1) / 2.0;
        end[6 * start.len + slot] = unwrapped(after.0, expected);
    }
}

/// The one along or about which it moves.
fn free_axis(joint: &JointData) -> JointAxis {
    match joint {
        _ if joint.is(&HINGE) => JointAxis::AngX,
        _ if joint.is(&BALL_JOINT) => JointAxis::AngY,
        _ => JointAxis::LinX,
    }
}

/// `None` for a type of joint that Rapier lacks.
pub(crate) fn locked_axes(joint: &JointData) -> Option<Axes> {
    let known = [
        (&ROD, Axes::empty()),
        (&ROPE, Axes::empty()),
        (&BALL_JOINT, Axes::LOCKED_SPHERICAL_AXES),
        (&HINGE, Axes::LOCKED_REVOLUTE_AXES),
        (&SLIDER, Axes::LOCKED_PRISMATIC_AXES),
        (&WELD, Axes::LOCKED_FIXED_AXES),
    ];
    known.into_iter().find(|it| joint.is(it.0)).map(|it| it.1)
}

fn plan(model: &Model, joint: &JointData) -> rp::GenericJoint {
    let (options, axis) = (&joint.options, free_axis(joint));
    let mut plan = rp::GenericJoint::new(locked_axes(joint).unwrap_or(Axes::empty()));
    // A particle is never turned, and so must not hold the other end from turning.
    let mut bodies = joint.bodies().filter_map(|id| Some(&model.bodies.items()[model.bodies.find(id)?]));
    if bodies.any(|body| body.spin.is_none() && !body.fixed) {
        plan.locked_axes &= Axes::LIN_AXES;
    }
    [plan.local_frame2, plan.local_frame1] =
        [0, 1].map(|side| to_pose(local_point(&joint.ends[side]), rotation_of(axes_of(joint, side))));
    if let Some(length) = options.length {
        plan.coupled_axes = Axes::LIN_AXES;
        // Rapier has no least distance, so a rod is a motor of speed 0.
        match joint.is(&ROD) {
            true => plan.set_motor_velocity(axis, 0.0, RIGID),
            false => plan.set_limits(axis, [0.0, length]),
        };
    }
    if let Some(limits) = options.limits {
        plan.set_limits(axis, limits.map(|limit| limit.clamp(-RIGID, RIGID)));
        plan.coupled_axes.set(Axes::ANG_Y | Axes::ANG_Z, joint.is(&BALL_JOINT));
    }
    if let Some(motor) = options.motor {
        plan.set_motor_velocity(axis, motor.speed, RIGID)
            .set_motor_max_force(axis, motor.max_force.min(f64::MAX));
    }
    plan
}

impl Pile {
    /// Says whether anything changed.
    pub fn match_joints(&mut self, model: &Model) -> bool {
        let (table, sets, mut has_changed) = (&model.joints, &mut self.sets, false);
        self.joints.retain(|&number, entry| {
            let joint = table.row_of_number(number).map(|row| &table.items()[row]);
            let stays = joint.is_some_and(|joint| !joint.options.is_broken && holds(joint) == entry.holds);
            if !stays {
                sets.joints.remove(entry.handle, true);
                entry.carrier.into_iter().for_each(|carrier| sets.remove_body(carrier));
                has_changed = true;
            }
            stays
        });
        for (id, joint) in model.whole_joints() {
            let plan = plan(model, joint);
            let entry = self.joints.entry(id.key().number).or_insert_with(|| {
                let mut carrier = None;
                let [a, b] = holds(joint).map(|hold| match hold {
                    Hold::Body(number) => self.bodies[&number].handle,
                    Hold::Ground => sets.ground(),
                    Hold::Path => *carrier
                        .insert(sets.bodies.insert(builder(rp::RigidBodyType::KinematicVelocityBased))),
                });
                has_changed = true;
                Entry { handle: sets.joints.insert(b, a, plan, true), plan, holds: holds(joint), carrier }
            });
            if entry.plan != plan
                && let Some(theirs) = sets.joints.get_mut(entry.handle, true)
            {
                (theirs.data, entry.plan, has_changed) = (plan, plan, true);
            }
        }
        self.spend_on_chains(model);
        has_changed
    }

    /// One sweep over the joints passes a pull on by one link, so chains get more of them.
    fn spend_on_chains(&mut self, model: &Model) {
        const MORE_SWEEPS: usize = 11;
        let mut counts = vec![0; self.bodies.len()];
        let ends = model.whole_joints().flat_map(|(_, joint)| &joint.ends);
        ends.filter_map(|end| model.row_of(end)).for_each(|row| counts[row] += 1);
        for (entry, count) in self.bodies.values().zip(counts) {
            let sweeps = if count > 1 { MORE_SWEEPS } else { 0 };
            if self.sets.bodies[entry.handle].additional_pgs_iterations() != sweeps {
                self.sets.bodies[entry.handle].set_additional_pgs_iterations(sweeps);
            }
        }
    }

    /// Moves the ends that follow paths, and the limits of hinges that allow whole turns.
    pub fn ready_joints(&mut self, model: &Model, start: Columns, applied: &Applied, h: f64) {
        /// Rapier knows an angle only within a turn, so it is given the limits within this of the present one.
        const ANGLE_WINDOW: f64 = 3.0;
        for (carrier, points) in self.joints.values().filter_map(|entry| entry.carrier).zip(&applied.paths) {
            BodyMotion::between(points.map(|point| (point, Quat::identity())), h)
                .impose(&mut self.sets.bodies, carrier);
        }
        for ((_, joint), entry) in model.whole_joints().zip(self.joints.values()) {
            if let (true, Some([low, high])) = (joint.is(&HINGE), joint.options.limits)
                && high - low > 2.0 * ANGLE_WINDOW
                && let Some(theirs) = self.sets.joints.get_mut(entry.handle, false)
            {
                let angle = start.variable(joint.coordinate_slot(model)).clamp(low, high);
                let near = [low.max(angle - ANGLE_WINDOW), high.min(angle + ANGLE_WINDOW)];
                let is_in_window = near[0] == low || near[1] == high;
                theirs.data.set_limits(JointAxis::AngX, if is_in_window { near } else { [-RIGID, RIGID] });
            }
        }
    }

    /// Moves the rods' ends back to their distance. A motor that did so would leave them with that speed.
    pub fn restore_rods(&mut self, model: &Model) {
        const MAX_SWEEPS: usize = 20;
        let rods: Vec<_> = (model.whole_joints().zip(self.joints.values()))
            .filter(|((_, joint), _)| joint.is(&ROD))
            .filter_map(|((_, rod), entry)| Some((rod.options.length?, self.sets.joints.get(entry.handle)?)))
            .collect();
        for _ in 0..MAX_SWEEPS {
            let mut is_settled = true;
            for &(length, rod) in &rods {
                let rows = Rows::new(rod, &self.sets.bodies);
                let (row, excess) = (rows.free_row(0), (rows.points[1] - rows.points[0]).norm() - length);
                let pull = excess / rows.product(row, row);
                if excess.abs() <= 1e-9 * length || !pull.is_finite() {
                    continue;
                }
                is_settled = false;
                let moves =
                    [0, 1].map(|side| rows.response(side, row).map(|part| [pull, -pull][side] * part));
                for (handle, [shift, turn]) in [rod.body1(), rod.body2()].into_iter().zip(moves) {
                    let body = &self.sets.bodies[handle];
                    let rot = turned(from_rotation(*body.rotation()), turn);
                    let pose = to_pose(from_parry(body.translation()) + shift, Quat::new_normalize(*rot));
                    if body.is_dynamic() {
                        self.sets.bodies[handle].set_position(pose, false);
                    }
                }
            }
            if is_settled {
                break;
            }
        }
    }

    /// Rapier's joints give under a load that its sweeps do not settle.
    pub fn warn_of_gaps(&self, cx: &Context) {
        const SHARE: f64 = 0.1;
        let is_open = |((_, joint), entry): &((JointId, &JointData), &Entry)| {
            let Some(theirs) = self.sets.joints.get(entry.handle) else { return false };
            let rows = Rows::new(theirs, &self.sets.bodies);
            let (mut gap, [axis, _]) = (rows.points[1] - rows.points[0], rows.free_row(0));
            if joint.is(&SLIDER) {
                gap -= gap.dot(&axis) * axis;
            }
            gap.norm()
                > joint.options.length.map_or(SHARE * self.layout.unit, |length| (1.0 + SHARE) * length)
        };
        if let Some(((_, joint), _)) = cx.whole_joints().zip(self.joints.values()).find(is_open) {
            let message = format!("a {} has given way by more than a tenth under rapier", joint.kind.name);
            cx.host.warn(Error::invalid(message).with_help(CURE).at(joint.origin.clone()));
        }
    }

    /// The force on each first body and the torque about its point, at the end of the step.
    pub fn joint_reactions(&self, model: &Model, motion: Columns) -> Vec<(JointId, Vec3, Vec3)> {
        let substep = self.last.span.h / SUBSTEPS as f64;
        let reaction = |(id, joint): (JointId, &JointData)| {
            let theirs = self.sets.joints.get(self.joints.get(&id.key().number)?.handle)?;
            let [force, torque] = Rows::new(theirs, &self.sets.bodies).impulse();
            let [push, turn] = effort(model, joint, motion).0;
            Some((id, push - force / substep, turn - torque / substep))
        };
        model.whole_joints().filter_map(reaction).collect()
    }
}

/// A force, and a torque about the joint's point.
type Wrench = [Vec3; 2];

/// A joint's rows, as Rapier lays them out. Each is what its impulse does to Rapier's first body.
struct Rows<'a> {
    joint: &'a rp::ImpulseJoint,
    bodies: [&'a rp::RigidBody; 2],
    points: [Vec3; 2],
    rotations: [Quat; 2],
}

impl<'a> Rows<'a> {
    fn new(joint: &'a rp::ImpulseJoint, bodies: &'a rp::RigidBodySet) -> Self {
        let bodies = [&bodies[joint.body1()], &bodies[joint.body2()]];
        let frames =
            [bodies[0].position() * joint.data.local_frame1, bodies[1].position() * joint.data.local_frame2];
        let points = frames.map(|frame| from_parry(frame.translation));
        Self { joint, bodies, points, rotations: frames.map(|frame| from_rotation(frame.rotation)) }
    }

    /// That of a limit or a motor.
    fn free_row(&self, axis: usize) -> Wrench {
        let (first, zero) = (self.rotations[0] * Vec3::ith(axis % 3, 1.0), Vec3::zeros());
        let unit = |vector: Vec3| vector.try_normalize(0.0).unwrap_or(first);
        match (axis < 3, self.joint.data.coupled_axes.is_empty()) {
            (true, true) => [first, zero],
            (false, true) => [zero, first],
            (true, false) => [unit(self.points[1] - self.points[0]), zero],
            (false, false) => {
                let [first, second] = self.rotations.map(|rot| rot * Vec3::x());
                [zero, unit(first.cross(&second))]
            }
        }
    }

    /// A locked turn is a part of Im(q₁* q₂), whose rate is Im(q₁* Δω q₂) / 2.
    fn locked_row(&self, axis: usize) -> Wrench {
        let [first, second] = self.rotations.map(Quat::into_inner);
        let rate = |about: usize, _| {
            (first.conjugate() * nalgebra::Quaternion::from_imag(Vec3::ith(about, 0.5)) * second).imag()
                [axis - 3]
        };
        if axis < 3 {
            [self.rotations[0] * Vec3::ith(axis, 1.0), Vec3::zeros()]
        } else {
            [Vec3::zeros(), Vec3::from_fn(rate) * first.dot(&second).signum()]
        }
    }

    /// The force and the torque about a body's centre.
    fn about(&self, side: usize, [force, torque]: Wrench) -> Wrench {
        [force, (self.points[1] - from_parry(self.bodies[side].translation())).cross(&force) + torque]
    }

    /// The velocity and ω that an impulse gives to one body.
    fn response(&self, side: usize, impulse: Wrench) -> [Vec3; 2] {
        let (mass, [push, turn]) =
            (self.bodies[side].mass_properties(), self.about(side, impulse).map(to_parry));
        [mass.effective_inv_mass * push, mass.effective_world_inv_inertia.mul_vec(turn)].map(from_parry)
    }

    /// a M⁻¹ bᵀ
    fn product(&self, a: Wrench, b: Wrench) -> f64 {
        let share = |side: usize| {
            let ([force, torque], [vel, omega]) = (self.about(side, a), self.response(side, b));
            force.dot(&vel) + torque.dot(&omega)
        };
        share(0) + share(1)
    }

    /// That of the last substep. Rapier solves for it in rows that it has made orthogonal to the
    /// locked ones before them, turns first.
    fn impulse(&self) -> Wrench {
        let data = &self.joint.data;
        let among =
            |mask: Axes| [3, 4, 5, 0, 1, 2].into_iter().filter(move |axis| mask.bits() >> axis & 1 == 1);
        let plus = |a: Wrench, factor: f64, b: Wrench| [0, 1].map(|part| a[part] + factor * b[part]);
        let without = |row: Wrench, (locked, _): &(Wrench, f64)| match self.product(*locked, *locked) {
            square if square > 1e-20 => plus(row, -self.product(row, *locked) / square, *locked),
            _ => row,
        };
        let mut rows: Vec<(Wrench, f64)> = Vec::new();
        for axis in among(data.locked_axes) {
            rows.push((rows.iter().fold(self.locked_row(axis), without), self.joint.impulses[axis]));
        }
        let limit = among(data.limit_axes)
            .map(|axis| (rows.iter().fold(self.free_row(axis), without), data.limits[axis].impulse));
        let motor = among(data.motor_axes).map(|axis| (self.free_row(axis), data.motors[axis].impulse));
        let all = rows.iter().copied().chain(limit).chain(motor);
        all.fold([Vec3::zeros(); 2], |sum, (row, size)| plus(sum, size, row))
    }
}
