//! A mechanism in its joints' coordinates: posing it, its accelerations, and the efforts that a motion needs.

use super::World;
use crate::check::{all_finite, finite};
use crate::constraints::Linkage;
use crate::constraints::joints::{hinge::HINGE, slider::SLIDER};
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3, quaternion};
use crate::kernel::Scalar;
use crate::model::{BodyId, End, JointId, Thing, Tracked, write_spin};
use crate::numerics::is_finite;
use crate::sensitivity::{Rotation, Triple, unsupported};

/// A body's pose and velocity. Its numbers may be tracked, so that one formula gives a pose and its derivatives.
#[derive(Clone, Copy)]
struct Placement {
    pos: Triple,
    rot: Rotation,
    vel: Triple,
    omega: Triple,
}

impl Placement {
    const GROUND: Self =
        Self { pos: Triple::ZERO, rot: Rotation::NONE, vel: Triple::ZERO, omega: Triple::ZERO };

    fn velocity_at(&self, point: Triple) -> Triple {
        self.vel + self.omega.cross(point - self.pos)
    }
}

impl World {
    /// Turns a hinge to this angle. The side of its first body moves, or the other if that one is held, and all other
    /// joints keep their values and their speeds. In a closed loop the loop's joints follow; it is an error if they can't.
    pub fn set_joint_angle(&mut self, id: JointId, angle: f64) -> Result<()> {
        self.joint_with(id, "angle")?;
        self.pose_joint(id, [finite("angle", angle)?, self.joint_motion(id)?.1])
    }

    /// The same for a slider.
    pub fn set_joint_offset(&mut self, id: JointId, offset: f64) -> Result<()> {
        self.joint_with(id, "offset")?;
        self.pose_joint(id, [finite("offset", offset)?, self.joint_motion(id)?.1])
    }

    /// The same for the rate of either.
    pub fn set_joint_speed(&mut self, id: JointId, speed: f64) -> Result<()> {
        self.pose_joint(id, [self.joint_motion(id)?.0, finite("speed", speed)?])
    }

    /// The rate of a hinge's, a slider's or a bead's speed.
    pub fn joint_acceleration(&self, id: JointId) -> Result<f64> {
        let (joint, loads) = (self.rows_of_coordinates(&[id])?[0], self.reactions()?.loads());
        self.with_compact_state(|mut solver, y| solver.coordinate_acceleration(self.time(), y, joint, loads))
    }

    /// The mass matrix in these joints' coordinates, by rows. A joint that is not listed moves freely, or as its motor says.
    pub fn mass_matrix(&self, joints: &[JointId]) -> Result<Vec<Vec<f64>>> {
        let rows = self.rows_of_coordinates(joints)?;
        self.with_compact_state(|mut solver, y| solver.mass_matrix(self.time(), y, &rows))
    }

    /// The efforts that give these joints these accelerations now, against gravity and the other forces. Contacts are left
    /// out, as are these joints' own limits, motors and efforts. A joint that is not listed moves freely, or as its motor says.
    pub fn inverse_dynamics(&self, joints: &[JointId], accelerations: &[f64]) -> Result<Vec<f64>> {
        let rows = self.rows_of_coordinates(joints)?;
        all_finite("accelerations", accelerations)?;
        if accelerations.len() != joints.len() {
            let [wanted, given] = [joints.len(), accelerations.len()];
            return Err(Error::invalid(format!(
                "`accelerations` must have a number for each joint: {wanted}, not {given}"
            )));
        }
        let efforts = self.with_compact_state(|mut solver, y| {
            solver.inverse_dynamics(self.time(), y, &rows, accelerations)
        })?;
        self.require_finite(is_finite(&efforts), "an effort", || self.blame_load()).map(|()| efforts)
    }

    fn rows_of_coordinates(&self, joints: &[JointId]) -> Result<Vec<usize>> {
        self.host.has_stepped.store(true, std::sync::atomic::Ordering::Relaxed);
        let mut seen = rustc_hash::FxHashSet::default();
        if joints.is_empty() {
            return Err(Error::invalid("`joints` must list a hinge, a slider or a bead, or several"));
        }
        let row = |&id: &JointId| {
            let (joint, row) = (self.joint_with(id, "speed")?, self.model().joints.row(id)?);
            if !joint.options.is_broken && seen.insert(row) {
                return Ok(row);
            }
            let fault = if joint.options.is_broken { "is broken" } else { "is listed twice" };
            Err(Error::invalid(format!("{} {fault}", self.model().describe_joint(joint))))
        };
        joints.iter().map(row).collect()
    }

    /// Gives its coordinate this value and this rate.
    fn pose_joint(&mut self, id: JointId, wanted: [f64; 2]) -> Result<()> {
        self.apply_removals();
        let (now, (row, linkage)) = (<[f64; 2]>::from(self.joint_motion(id)?), self.linkage_of(id)?);
        if wanted == now {
            return Ok(());
        }
        let mut motion = self.content.motion.clone();
        motion.compact();
        let (model, joint) = (self.model(), self.joint(id)?);
        if !joint.bodies().filter_map(|body| model.bodies.find(body)).any(|row| self.is_free(row)) {
            return Err(Error::invalid(format!(
                "{} joins nothing that can move",
                model.describe_joint(joint)
            ))
            .with_help("its bodies are fixed or animated"));
        }
        if linkage.is_in_loop[row] {
            let held = model.joints.items().iter().enumerate();
            let held = held.filter(|&(at, joint)| !linkage.is_in_loop[at] && !joint.options.is_broken);
            let held = held.filter_map(|(at, joint)| Some((at, joint.coordinate(model, motion.columns())?)));
            let targets: Vec<_> = [(row, wanted)].into_iter().chain(held).collect();
            if !self.with_fresh_solver(|mut solver| solver.pose(self.time(), &mut motion.y, &targets))? {
                let message =
                    format!("{} is in a closed loop that can't follow it there", model.describe_joint(joint));
                return Err(Error::invalid(message)
                    .with_help("the loop is rigid, or this is beyond its reach or at a dead point"));
            }
        } else {
            let changes = [0, 1].map(|at| Scalar::from(wanted[at] - now[at]));
            for (body, Placement { pos, rot, vel, omega }) in self.moved_side(id, &linkage, changes)? {
                let row = self.body_row(body)?;
                motion.set(row, pos.value(), vel.value());
                if let Some(at) = model.spin_index(row, motion.stride) {
                    let rot = Quat::new_normalize(quaternion(&rot.parts().map(Scalar::value)));
                    write_spin(&mut motion.y[at..], (rot, omega.value()));
                }
            }
            if joint.kind.integrates_coordinate() {
                motion.slots_mut()[joint.coordinate_slot(model)] = wanted[0];
            }
        }
        if !is_finite(&motion.y) {
            return Err(Error::invalid("this value is too large for the bodies to follow"));
        }
        self.change_motion(|own| *own = motion)?;
        // A jump is drawn as one.
        self.content.previous.take_if(|_| wanted[0] != now[0]);
        Ok(())
    }

    /// With the joint's row. It is an error unless the joint can be posed.
    fn linkage_of(&self, id: JointId) -> Result<(usize, Linkage)> {
        let (row, joint) = (self.rows_of_coordinates(&[id])?[0], self.joint(id)?);
        if !joint.is(&HINGE) && !joint.is(&SLIDER) {
            return Err(Error::invalid(format!("a `{}` can't be posed", joint.kind.name))
                .with_help("set its body's `pos` and `vel`"));
        }
        let axis = self.joint_axis(id)?[1].value();
        if self.settings().planar && (if joint.is(&HINGE) { axis.xy().norm() } else { axis.z.abs() }) > 1e-9 {
            return Err(Error::invalid("this joint can't move within the plane of a `planar` world"));
        }
        Ok((row, self.with_workspace(|it, cx| Linkage::new(cx, &it.forces.inverse_masses))))
    }

    fn placement(&self, body: Option<BodyId>) -> Result<Placement> {
        let Some(id) = body else { return Ok(Placement::GROUND) };
        let own = |name: &str, value: Vec3| Triple(self.tracked(Some(id.into()), name).numbers(value.into()));
        let (pos, rot) = self.tracked_pose(id)?;
        Ok(Placement {
            pos,
            rot,
            vel: own("vel", self.velocity(id)?),
            omega: own("omega", self.angular_velocity(id)?),
        })
    }

    /// A point on it, and its direction.
    fn joint_axis(&self, id: JointId) -> Result<[Triple; 2]> {
        let (joint, own) = (self.joint(id)?, |name: &str| self.tracked(Some(id.into()), name));
        let (End::Offset(_, local) | End::Point(local)) = joint.ends[1] else { return Ok([Triple::ZERO; 2]) };
        let (b, axis) = (self.placement(joint.ends[1].body())?, joint.options.axes.unwrap_or_default()[1][0]);
        let point = b.pos + b.rot.turn(Triple(own("b").numbers(local.into())));
        Ok([point, b.rot.turn(Triple(own("axes").item(1).item(0).numbers(axis)))])
    }

    /// The bodies that move if the coordinate and its rate change so. They keep their motion as the other side sees it.
    fn moved_side(
        &self,
        id: JointId,
        linkage: &Linkage,
        changes: [Scalar; 2],
    ) -> Result<Vec<(BodyId, Placement)>> {
        let (model, joint, [point, axis]) = (self.model(), self.joint(id)?, self.joint_axis(id)?);
        let first = model.row_of(&joint.ends[0]).unwrap_or_default();
        let (rows, is_first) = linkage.free_side(model.joints.row(id)?, first);
        let base = self.placement(joint.ends[usize::from(is_first)].body())?;
        let along = changes.map(|change| axis * if is_first { change } else { -change });
        let none = [Triple::ZERO; 2];
        let ([angle, spin], [shift, speed]) = if joint.is(&HINGE) { (along, none) } else { (none, along) };
        let turn = Rotation::NONE.turned(angle);
        let moved = |row: usize| {
            let body = model.bodies.ids()[row];
            let old = self.placement(Some(body))?;
            let arm = turn.turn(old.pos - point);
            let (pos, relative) = (point + arm + shift, turn.turn(old.vel - base.velocity_at(old.pos)));
            let vel = base.velocity_at(pos) + relative + spin.cross(arm) + speed;
            let omega = base.omega + turn.turn(old.omega - base.omega) + spin;
            Ok((body, Placement { pos, rot: turn.times(old.rot), vel, omega }))
        };
        rows.into_iter().map(moved).collect()
    }

    /// What is to be tracked once the joint's `angle`, `offset` or `speed` has been set to the value.
    pub(crate) fn tracks_after_posing(
        &mut self,
        id: JointId,
        name: &str,
        value: Scalar,
    ) -> Result<Vec<(Thing, &'static str, Tracked)>> {
        let mut tracks = Vec::new();
        if !self.is_tracked() && !value.is_tracked() {
            return Ok(tracks);
        }
        self.apply_removals();
        let ((row, linkage), which) = (self.linkage_of(id)?, usize::from(name == "speed"));
        if linkage.is_in_loop[row] {
            return Err(unsupported("posing a closed loop"));
        }
        let (now, mut changes) = (<[f64; 2]>::from(self.joint_motion(id)?)[which], [Scalar::ZERO; 2]);
        changes[which] = value - self.tracked_reading(Some(id.into()), name)?.number(now);
        for (body, Placement { pos, rot, vel, omega }) in self.moved_side(id, &linkage, changes)? {
            let parts = [("pos", &pos.0[..]), ("vel", &vel.0), ("rot", &rot.parts()), ("omega", &omega.0)];
            for (name, numbers) in
                parts.into_iter().take(if self.properties(body)?.rigid().is_some() { 4 } else { 2 })
            {
                tracks.push((body.into(), name, Tracked::items(numbers.iter().copied())));
            }
        }
        tracks.extend((name == "angle").then(|| (id.into(), "turns", value.into())));
        Ok(tracks)
    }
}
