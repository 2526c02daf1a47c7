//! Posing a mechanism by its joints' angles, offsets and speeds.

use std::collections::BTreeMap;

use super::World;
use crate::check::finite;
use crate::constraints::Linkage;
use crate::constraints::joints::coupling::GEAR;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3, quaternion};
use crate::kernel::Scalar;
use crate::model::{BodyId, JointData, JointForm, JointId, Motion, Thing, Tracked, write_spin};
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

    /// After the coordinate of an axis and its rate have changed so. It keeps its motion as `base` sees it.
    fn moved(&self, base: &Self, Axis { point, direction, turns }: Axis, changes: [Scalar; 2]) -> Self {
        let (along, none) = (changes.map(|change| direction * change), [Triple::ZERO; 2]);
        let ([angle, spin], [shift, speed]) = if turns { (along, none) } else { (none, along) };
        let turn = Rotation::NONE.turned(angle);
        let arm = turn.turn(self.pos - point);
        let (pos, relative) = (point + arm + shift, turn.turn(self.vel - base.velocity_at(self.pos)));
        let vel = base.velocity_at(pos) + relative + spin.cross(arm) + speed;
        Self {
            pos,
            rot: turn.times(self.rot),
            vel,
            omega: base.omega + turn.turn(self.omega - base.omega) + spin,
        }
    }
}

#[derive(Clone, Copy)]
struct Axis {
    point: Triple,
    direction: Triple,
    turns: bool,
}

/// A joint by its place, and how its coordinate and the rate of that change.
type Change = (usize, [Scalar; 2]);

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
        if !self.can_move(joint) {
            return Err(Error::invalid(format!(
                "{} joins nothing that can move",
                model.describe_joint(joint)
            ))
            .with_help("its bodies are fixed or animated"));
        }
        let (geared, is_plain) = self.geared_to(row, &linkage);
        if is_plain {
            let changes: Vec<Change> = geared
                .iter()
                .map(|&(place, ratio)| (place, [0, 1].map(|at| (ratio * (wanted[at] - now[at])).into())))
                .collect();
            for (row, Placement { pos, rot, vel, omega }) in self.moved_bodies(&linkage, &changes, &|id| {
                Ok(<[f64; 2]>::from(self.joint_motion(id)?).map(Scalar::from))
            })? {
                motion.set(row, pos.value(), vel.value());
                if let Some(at) = model.spin_index(row, motion.stride) {
                    let rot = Quat::new_normalize(quaternion(&rot.parts().map(Scalar::value)));
                    write_spin(&mut motion.y[at..], (rot, omega.value()));
                }
            }
            for (place, [change, _]) in
                changes.into_iter().filter(|it| model.joints.items()[it.0].kind.integrates_coordinate())
            {
                let slot = &mut motion.slots_mut()[model.joints.items()[place].coordinate_slot(model)];
                *slot = if place == row { wanted[0] } else { *slot + change.value() };
            }
        } else {
            self.pose_loop((row, wanted), &geared, &linkage, &mut motion)?;
        }
        if !is_finite(&motion.y) {
            return Err(Error::invalid("this value is too large for the bodies to follow"));
        }
        self.change_motion(|own| *own = motion)?;
        // A jump is drawn as one.
        self.content.previous.take_if(|_| wanted[0] != now[0]);
        Ok(())
    }

    fn can_move(&self, joint: &JointData) -> bool {
        joint.bodies().filter_map(|body| self.model().bodies.find(body)).any(|row| self.is_free(row))
    }

    /// The joints in loops follow, as do those that are geared to it or to them. All others keep their values.
    fn pose_loop(
        &self,
        target: (usize, [f64; 2]),
        geared: &[(usize, f64)],
        linkage: &Linkage,
        motion: &mut Motion,
    ) -> Result<()> {
        let (model, mut follows) = (self.model(), linkage.is_in_loop.clone());
        let gears = || {
            model
                .whole_joints()
                .filter(|it| it.1.is(&GEAR))
                .map(|it| model.linked_to(it.1).map(|it| it.0).collect::<Vec<_>>())
        };
        geared.iter().for_each(|it| follows[it.0] = true);
        while let Some(joints) = gears()
            .find(|joints| joints.iter().any(|&it| follows[it]) && !joints.iter().all(|&it| follows[it]))
        {
            joints.into_iter().for_each(|place| follows[place] = true);
        }
        let held = model.joints.items().iter().enumerate();
        let held = held.filter(|&(at, joint)| {
            !follows[at] && !joint.options.is_broken && joint.kind.form != JointForm::Coupling
        });
        let held = held.filter_map(|(at, joint)| Some((at, joint.coordinate(model, motion.columns())?)));
        let targets: Vec<_> = [target].into_iter().chain(held).collect();
        if self.with_fresh_solver(|mut solver| solver.pose(self.time(), &mut motion.y, &targets))? {
            return Ok(());
        }
        let joint = model.describe_joint(&model.joints.items()[target.0]);
        Err(Error::invalid(format!("{joint} is in a closed loop that can't follow it there"))
            .with_help("the loop is rigid, or this is beyond its reach or at a dead point"))
    }

    /// The joints that gears tie to the one in this place, itself first, each with its change for a unit of that one's.
    /// The flag tells that those ratios settle everything, since none of them is in a loop.
    fn geared_to(&self, first: usize, linkage: &Linkage) -> (Vec<(usize, f64)>, bool) {
        let (model, mut found, mut is_plain) = (self.model(), vec![(first, 1.0)], true);
        let mut gears: BTreeMap<usize, Vec<&JointData>> = BTreeMap::new();
        for (_, gear) in model
            .whole_joints()
            .filter(|it| it.1.is(&GEAR) && !model.linked_to(it.1).any(|it| it.1.options.is_broken))
        {
            model.linked_to(gear).for_each(|it| gears.entry(it.0).or_default().push(gear));
        }
        let (mut ratios, mut next) = (BTreeMap::from([(first, 1.0)]), 0);
        while let Some(&(place, ratio)) = found.get(next) {
            let joint = &model.joints.items()[place];
            is_plain &= !linkage.is_in_loop[place] && joint.screw(1).is_some() && self.can_move(joint);
            for gear in gears.get(&place).into_iter().flatten() {
                let own: f64 = model.linked_to(gear).filter(|it| it.0 == place).map(|it| it.2).sum();
                is_plain &= gear.linked.len() == 2;
                for (other, _, weight) in model.linked_to(gear).filter(|it| it.0 != place) {
                    let follows = -ratio * own / weight;
                    found.extend((!ratios.contains_key(&other)).then_some((other, follows)));
                    is_plain &=
                        (*ratios.entry(other).or_insert(follows) - follows).abs() <= 1e-12 * follows.abs();
                }
            }
            next += 1;
        }
        (found, is_plain)
    }

    /// With the joint's row. It is an error unless the joint can be posed.
    fn linkage_of(&self, id: JointId) -> Result<(usize, Linkage)> {
        let (row, joint) = (self.rows_of_coordinates(&[id])?[0], self.joint(id)?);
        if joint.screw(1).is_none() {
            return Err(Error::invalid(format!("this `{}` can't be posed", joint.kind.name)).with_help(
                if joint.linked.is_empty() { "set its body's `pos` and `vel`" } else { "pose its joints" },
            ));
        }
        let Axis { direction, turns, .. } = self.joint_axis(id, &self.placement(joint.ends[1].body())?)?;
        if self.settings().planar
            && (if turns { direction.value().xy().norm() } else { direction.value().z.abs() }) > 1e-9
        {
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

    /// Where what carries it is placed so.
    fn joint_axis(&self, id: JointId, carrier: &Placement) -> Result<Axis> {
        let (screw, own) = (self.joint(id)?.screw(1).expect("it can be posed"), |name: &str| {
            self.tracked(Some(id.into()), name)
        });
        let point = carrier.pos + carrier.rot.turn(Triple(own("b").numbers(screw.point.into())));
        let direction = carrier.rot.turn(Triple(own("axes").item(1).item(0).numbers(screw.direction.into())));
        Ok(Axis { point, direction, turns: screw.turns })
    }

    /// By row, the bodies that these changes move. `motion` gives a joint's coordinate and its rate before them.
    fn moved_bodies(
        &self,
        linkage: &Linkage,
        changes: &[Change],
        motion: &dyn Fn(JointId) -> Result<[Scalar; 2]>,
    ) -> Result<BTreeMap<usize, Placement>> {
        let (model, mut moved) = (self.model(), BTreeMap::new());
        for (done, &(place, change)) in changes.iter().enumerate() {
            let (id, joint) = (model.joints.ids()[place], &model.joints.items()[place]);
            let now = |row: Option<usize>, moved: &BTreeMap<usize, Placement>| match row
                .and_then(|row| moved.get(&row))
            {
                Some(placement) => Ok(*placement),
                None => self.placement(row.map(|row| model.bodies.ids()[row])),
            };
            let leader = model.linked_to(joint).next().map_or(place, |it| it.0);
            let (rows, is_first) =
                linkage.free_side(leader, model.row_of(&joint.ends[0]).unwrap_or_default());
            // In a series, the joints before it carry its axis.
            let mut carrier = now(model.row_of(&joint.ends[1]), &moved)?;
            let pass = |carrier: Placement, place: usize| {
                let (id, earlier) =
                    (model.joints.ids()[place], changes[..done].iter().find(|it| it.0 == place));
                let (before, change) = (motion(id)?, earlier.map_or([Scalar::ZERO; 2], |it| it.1));
                Ok::<_, Error>(carrier.moved(
                    &carrier,
                    self.joint_axis(id, &carrier)?,
                    [before[0] + change[0], before[1] + change[1]],
                ))
            };
            for (earlier, ..) in model.linked_to(joint).take_while(|it| it.0 != place) {
                carrier = pass(carrier, earlier)?;
            }
            let (base, change) = match (is_first, joint.linked.is_empty()) {
                (true, _) => (carrier, change),
                (false, true) => (now(model.row_of(&joint.ends[0]), &moved)?, change.map(|it| -it)),
                (false, false) => (pass(carrier, place)?, change.map(|it| -it)),
            };
            let axis = self.joint_axis(id, &carrier)?;
            for row in rows {
                moved.insert(row, now(Some(row), &moved)?.moved(&base, axis, change));
            }
        }
        Ok(moved)
    }

    /// A joint's coordinate and its rate, with their derivatives.
    pub(crate) fn tracked_joint_motion(&mut self, id: JointId) -> Result<[Scalar; 2]> {
        let ((value, speed), owner) = (self.joint_motion(id)?, Some(id.into()));
        Ok([
            self.tracked_reading(owner, "offset")?.number(value),
            self.tracked_reading(owner, "speed")?.number(speed),
        ])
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
        let ((row, linkage), which, model) =
            (self.linkage_of(id)?, usize::from(name == "speed"), self.content.model.clone());
        let (geared, is_plain) = self.geared_to(row, &linkage);
        if !is_plain {
            return Err(unsupported("posing a closed loop"));
        }
        if geared.len() > 1
            && model.joints.ids().iter().any(|&id| !self.tracked(Some(id.into()), "weights").is_nothing())
        {
            return Err(unsupported("posing through a gear whose ratio changes with the inputs"));
        }
        let mut motions = rustc_hash::FxHashMap::default();
        for &(place, _) in &geared {
            for id in
                model.joints.items()[place].linked.iter().map(|it| it.0).chain([model.joints.ids()[place]])
            {
                motions.insert(id, self.tracked_joint_motion(id)?);
            }
        }
        let change = |ratio: f64| {
            [0, 1].map(|at| if at == which { ratio * (value - motions[&id][at]) } else { Scalar::ZERO })
        };
        let changes: Vec<Change> = geared.iter().map(|&(place, ratio)| (place, change(ratio))).collect();
        for (row, Placement { pos, rot, vel, omega }) in
            self.moved_bodies(&linkage, &changes, &|id| Ok(motions[&id]))?
        {
            let parts = [("pos", &pos.0[..]), ("vel", &vel.0), ("rot", &rot.parts()), ("omega", &omega.0)];
            for (name, numbers) in
                parts.into_iter().take(if model.bodies.items()[row].rigid().is_some() { 4 } else { 2 })
            {
                tracks.push((model.bodies.ids()[row].into(), name, Tracked::items(numbers.iter().copied())));
            }
        }
        for (place, [change, _]) in changes.into_iter().filter(|_| which == 0) {
            let id = model.joints.ids()[place];
            tracks.push((id.into(), "turns", (motions[&id][0] + change).into()));
        }
        Ok(tracks)
    }
}
