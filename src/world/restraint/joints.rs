//! The rows of rods, ropes, joints and the user's constraints.

use super::beads::Bead;
use super::bodies::{Bodies, halves};
use super::rows::{FINENESS, Grasp, Kind, Owner, Row};
use crate::error::{Error, Result};
use crate::geometry::{Frame, Moving, unwrapped};
use crate::text;
use crate::world::forces::{Forces, changed_length};
use crate::world::joint::Fitting;
use crate::world::motion::Columns;
use crate::world::{Coupling, End, JointId, JointKind, Role, Stage, Vec3, World};

pub(super) const STOP: Kind = Kind::Stop { restitution: 0.0 };

/// One end of a joint, as it moves.
struct Side<'a> {
    grasp: Grasp,
    frame: &'a Frame,
}

impl<'a> Side<'a> {
    /// A moving anchor is left at the origin.
    #[inline(always)]
    fn of(end: &End, world: &World, frame_of: impl Fn(usize) -> &'a Frame) -> Self {
        let body = end.body().and_then(|id| world.model().bodies.find(id));
        let frame = body.map_or(&Frame::ORIGIN, frame_of);
        let point = match *end {
            End::Offset(_, local) => frame.point(local),
            End::Point(point) => Moving::still(point),
            End::Body(_) | End::Path(_) => Moving { at: frame.pose.pos, rate: frame.vel },
        };
        Self { grasp: Grasp { body, point }, frame }
    }
}

/// For each side, its axis and the two directions across it.
fn axes(joint: &Coupling, sides: &[Side; 2]) -> [[Moving; 3]; 2] {
    let own = joint.fitting.axes.unwrap_or_default();
    [0, 1].map(|side| own[side].map(|local| sides[side].frame.direction(local.into())))
}

/// A hinge's angle or a slider's offset, and its rate. The angle is on the turn that the state has integrated.
fn coordinate(joint: &Coupling, sides: &[Side; 2], world: &World, motion: Columns) -> [f64; 2] {
    let [a, b] = axes(joint, sides);
    if joint.kind == JointKind::Slider {
        return b[0].dot(sides[0].grasp.point - sides[1].grasp.point);
    }
    let angle = a[1].at.dot(&b[2].at).atan2(a[1].at.dot(&b[1].at));
    let angle = unwrapped(angle, motion.variable(world.model().first_winding() + joint.winding));
    [angle, b[0].at.dot(&(sides[0].frame.omega - sides[1].frame.omega))]
}

pub(super) fn add_joint_rows(
    stage: &Stage,
    forces: &mut Forces,
    bodies: &Bodies,
    passes_corners: bool,
    rows: &mut Vec<Row>,
) -> Result<()> {
    let joints = stage.world.model().joints.items().iter().enumerate();
    for (index, joint) in joints.filter(|(_, joint)| !joint.fitting.is_broken) {
        let owner = Owner::Joint(index);
        if joint.kind.has_closure() {
            add_closure_rows(owner, joint, stage, forces, bodies, rows)
                .map_err(|error| error.at(joint.origin.clone()))?;
            continue;
        }
        if joint.kind == JointKind::Bead {
            let bead =
                Bead::of(joint, stage.world, stage.motion).map_err(|error| error.at(joint.origin.clone()))?;
            bead.add_rows(owner, &joint.fitting, bodies, passes_corners, rows);
            continue;
        }
        if let Some(length) = joint.fitting.length {
            let kind = if joint.kind == JointKind::Rod { Kind::Lock } else { STOP };
            rows.push(distance_row(owner, kind, (&joint.ends, length), stage, forces, bodies)?);
        } else {
            add_fitted_rows(owner, joint, &sides(&joint.ends, stage, bodies), stage, bodies, rows);
        }
    }
    Ok(())
}

/// A rope for each of these springs.
pub(super) fn add_stretch_rows(
    stage: &Stage,
    forces: &mut Forces,
    bodies: &Bodies,
    springs: &[usize],
    rows: &mut Vec<Row>,
) -> Result<()> {
    for &index in springs {
        let link = &stage.world.model().springs.items()[index];
        rows.push(distance_row(
            Owner::Spring(index),
            STOP,
            (&link.ends, link.longest()),
            stage,
            forces,
            bodies,
        )?);
    }
    Ok(())
}

#[inline(always)]
fn sides<'a>(ends: &[End], stage: &Stage, bodies: &'a Bodies) -> [Side<'a>; 2] {
    let frame_of = |body: usize| &bodies.frames[body];
    [Side::of(&ends[0], stage.world, frame_of), Side::of(&ends[1], stage.world, frame_of)]
}

/// C = length − |a − b|, so that the multiplier is the tension.
#[inline(always)]
fn distance_row(
    owner: Owner,
    kind: Kind,
    (ends, length): (&[End], f64),
    stage: &Stage,
    forces: &mut Forces,
    bodies: &Bodies,
) -> Result<Row> {
    let (mut sides, mut acceleration) = (sides(ends, stage, bodies), Vec3::zeros());
    if let Some((side, sign, path)) =
        ends[0].path().map(|path| (0, 1.0, path)).or(ends[1].path().map(|path| (1, -1.0, path)))
    {
        let jet = forces.jet(path, Role::Path, stage, &[])?;
        let [at, rate, curve] = [0, 1, 2].map(|order| Vec3::from_column_slice(jet.order(order)));
        (sides[side].grasp.point, acceleration) = (Moving { at, rate }, sign * curve);
    }
    let (toward, distance) = (sides[1].grasp.point - sides[0].grasp.point).unit();
    let row = Row::new(owner, kind, length - distance, tolerance(length, sides[0].grasp.point.at));
    let row = row.along(bodies, [sides[0].grasp, sides[1].grasp], toward);
    Ok(Row { bias: row.bias + toward.at.dot(&acceleration), ..row })
}

#[inline(always)]
pub(super) fn tolerance(size: f64, at: Vec3) -> f64 {
    FINENESS * size + 1e-12 * (at.x.abs() + at.y.abs() + at.z.abs())
}

fn add_fitted_rows(
    owner: Owner,
    joint: &Coupling,
    sides: &[Side; 2],
    stage: &Stage,
    bodies: &Bodies,
    rows: &mut Vec<Row>,
) {
    let ([a, b], ends, fitting) =
        (axes(joint, sides), sides.each_ref().map(|side| side.grasp), &joint.fitting);
    let offset = ends[0].point.at - ends[1].point.at;
    let arms = sides
        .iter()
        .filter(|side| side.grasp.body.is_some())
        .map(|side| (side.grasp.point.at - side.frame.pose.pos).norm());
    let size = Some(arms.fold(0.0, f64::max)).filter(|&arm| arm > 1e-9).unwrap_or(1.0);
    let linear = |ends: [Grasp; 2], direction: Moving| {
        Row::new(owner, Kind::Lock, direction.at.dot(&offset), tolerance(size, ends[0].point.at))
            .along(bodies, ends, direction)
    };
    let angular = |value: f64, direction: Moving| {
        Row::new(owner, Kind::Lock, value, FINENESS).about(bodies, ends, direction)
    };
    // C = p·q keeps a direction of each body at right angles.
    let square = |p: Moving, q: Moving| angular(p.at.dot(&q.at), p.cross(q));
    // A slider's rail is pushed where the slider is.
    let rail = [
        ends[0],
        Grasp { point: ends[1].body.map_or(Moving::still(ends[0].point.at), |_| ends[0].point), ..ends[1] },
    ];

    if joint.kind == JointKind::Slider {
        rows.extend([b[1], b[2]].map(|direction| linear(rail, direction)));
    } else {
        rows.extend((0..3).map(|axis| linear(ends, Moving::still(Vec3::ith(axis, 1.0)))));
    }
    if joint.kind == JointKind::BallJoint {
        let (toward, sine) = a[0].cross(b[0]).unit();
        let swing = sine.atan2(a[0].at.dot(&b[0].at));
        return rows.extend(
            fitting.limits.map(|[_, most]| Row { kind: STOP, ..angular(most.min(4.0) - swing, toward) }),
        );
    }
    rows.extend([square(a[0], b[1]), square(a[0], b[2])]);
    let free = match joint.kind {
        JointKind::Hinge => angular(coordinate(joint, sides, stage.world, stage.motion)[0], b[0]),
        JointKind::Slider => {
            rows.push(square(a[1], b[2]));
            linear(rail, b[0])
        }
        _ => return rows.push(square(a[1], b[2])),
    };
    add_free_rows(&free, fitting, rows);
}

/// The limits, the motor and the effort along the row that a joint leaves free.
pub(super) fn add_free_rows(free: &Row, fitting: &Fitting, rows: &mut Vec<Row>) {
    let bound = |kind: Kind, limit: f64| Row { kind, value: free.value - limit, ..free.clone() };
    match fitting.limits {
        Some([low, high]) if low == high => rows.push(bound(Kind::Lock, low)),
        Some([low, high]) => {
            rows.extend(low.is_finite().then(|| bound(STOP, low)));
            rows.extend(high.is_finite().then(|| bound(STOP, high).reversed()));
        }
        None => {}
    }
    let driven = |kind: Kind, speed: f64| Row { kind, value: 0.0, rate: free.rate - speed, ..free.clone() };
    rows.extend(fitting.motor.map(|motor| driven(Kind::Drive(motor.max_force), motor.speed)));
    rows.extend((fitting.effort != 0.0).then(|| driven(Kind::Effort(fitting.effort), 0.0)));
}

fn add_closure_rows(
    owner: Owner,
    joint: &Coupling,
    stage: &Stage,
    forces: &mut Forces,
    bodies: &Bodies,
    rows: &mut Vec<Row>,
) -> Result<()> {
    let Some(function) = &joint.function else { return Ok(()) };
    let mut targets: Vec<usize> =
        joint.bodies().filter_map(|id| stage.world.model().bodies.find(id)).collect();
    targets.sort_unstable();
    targets.dedup();
    let jet = forces.jet(function, Role::Constraint, stage, &targets)?;
    if let Some(before) = joint.fitting.conditions.filter(|&before| before != jet.len) {
        return Err(changed_length(before, jet.len));
    }
    if !crate::numerics::is_finite(&jet.numbers) && crate::numerics::is_finite(stage.motion.y) {
        let (name, time) = (stage.world.describe_coupling(joint), text::short(stage.time));
        return Err(Error::diverged(format!("{name} has no finite value or slope at t = {time}"))
            .with_help("look for a division by zero, or the root of a number that is not positive"));
    }
    let kind = if joint.kind == JointKind::Constraint { Kind::Lock } else { STOP };
    for value in 0..jet.len {
        let entries: smallvec::SmallVec<_> = jet.slopes(value).collect();
        // How much C changes as the bodies move by their distance from the origin, or turn by a radian.
        let change = |(body, entry): &(usize, _)| {
            let (linear, angular) = halves(entry);
            linear.norm() * bodies.frames[*body].pose.pos.norm().max(1e-2) + angular.norm()
        };
        let tolerance = FINENESS * entries.iter().map(change).fold(1e-30, f64::max);
        let [value, rate, bias] = [0, 1, 2].map(|order| jet.order(order)[value]);
        rows.push(Row { owner, kind, entries, value, rate, bias, tolerance });
    }
    Ok(())
}

impl World {
    pub(in crate::world) fn coordinate_in(&self, id: JointId, motion: Columns) -> Result<[f64; 2]> {
        let joint = self.coupling(id)?;
        joint.kind.require("speed", &[JointKind::Hinge, JointKind::Slider, JointKind::Bead])?;
        Ok(self.coordinate_of(joint, motion))
    }

    fn coordinate_of(&self, joint: &Coupling, motion: Columns) -> [f64; 2] {
        if joint.kind == JointKind::Bead {
            return Bead::of(joint, self, motion)
                .map_or([f64::NAN; 2], |bead| [bead.station.distance, bead.speed]);
        }
        let frame = |end: &End| {
            end.body().and_then(|id| self.model().bodies.find(id)).map(|body| self.frame_in(body, motion))
        };
        let frames = [0, 1].map(|side| frame(&joint.ends[side]).unwrap_or(Frame::ORIGIN));
        coordinate(
            joint,
            &[0, 1].map(|side| Side::of(&joint.ends[side], self, |_| &frames[side])),
            self,
            motion,
        )
    }

    /// The slot of each hinge and bead, with its coordinate and its speed.
    pub(in crate::world) fn windings_in<'a>(
        &'a self,
        motion: Columns<'a>,
    ) -> impl Iterator<Item = (usize, [f64; 2])> + 'a {
        let model = self.model();
        let wound = model.joints.items().iter().filter(|joint| joint.kind.is_wound()).take(model.windings);
        wound.map(move |joint| (model.first_winding() + joint.winding, self.coordinate_of(joint, motion)))
    }
}
