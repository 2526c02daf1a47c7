//! A bead on a wire.
//!
//! Its distance along the wire is part of the state, so that it keeps to its own branch where the wire
//! crosses itself. It is on one smooth run at a time, whose ends are limits. Between steps, it is
//! taken round a corner with its speed, as a tight bend would take it.

use std::sync::Arc;

use super::{JointRows, JointType, Jump, LIMIT, tolerance};
use crate::collision::TOUCH;
use crate::constraints::rows::{Attachment, Row, RowKind};
use crate::curve::{Wire, WirePoint};
use crate::error::{Error, Result};
use crate::geometry::{Moving, Vec3};
use crate::model::{
    BodyId, Columns, Coordinate, End, Function, JointData, JointForm, JointKind, JointOptions, Model, Stage,
};
use crate::source::Location;

pub(crate) static BEAD: JointType =
    JointType { next_jump: Some(next_jump), ..JointType::new(KIND, add_rows) };

const KIND: JointKind = JointKind {
    coordinate: Some(Coordinate { name: "offset", is_integrated: true, read: offset }),
    ..JointKind::new("bead", JointForm::Curve)
};

/// For a body at `pos`: the joint at the nearest point of the curve, and the distance of that along it.
pub(crate) fn bead_on(
    curve: Arc<dyn Function>,
    (body, pos): (BodyId, Vec3),
    mut options: JointOptions,
    origin: Option<Location>,
) -> Result<(JointData, f64)> {
    let wire = curve.curve().ok_or_else(|| Error::invalid("a wire must be a curve"))?.wire()?;
    let distance = wire.closest(pos, None)?;
    options.smooth_range = Some(wire.run_at(distance));
    let ends = vec![End::Body(body), End::Point(wire.wire_point(wire.run_at(0.0), 0.0)?.point)];
    Ok((JointData { function: Some(curve), ..JointData::new(&BEAD.kind, ends, options, origin) }, distance))
}

/// A bead at one moment.
struct Bead<'a> {
    wire: Wire<'a>,
    run: [f64; 2],
    row: usize,
    wire_point: WirePoint,
    speed: f64,
    tolerance: f64,
}

fn wire_of(joint: &JointData) -> Option<Result<Wire<'_>>> {
    Some(joint.function.as_ref()?.curve()?.wire())
}

impl<'a> Bead<'a> {
    fn of(joint: &'a JointData, model: &Model, motion: Columns) -> Result<Self> {
        let (Some(wire), Some(run), Some(row)) =
            (wire_of(joint), joint.options.smooth_range, model.row_of(&joint.ends[0]))
        else {
            return Err(Error::invalid("this `bead` lacks its body or its wire"));
        };
        let (wire, pos) = (wire?, motion.pos(row));
        let wire_point = wire.near(run, motion.variable(joint.coordinate_slot(model)), pos)?;
        let size = Some(wire.length().min(1.0)).filter(|&size| size > 0.0).unwrap_or(1.0);
        let speed = wire_point.gain(pos) * wire_point.tangent.dot(&motion.vel(row));
        Ok(Self { wire, run, row, wire_point, speed, tolerance: tolerance(size, pos) })
    }

    /// To another part of its wire, if that is far nearer than its own.
    fn jump_to_nearest(&self, motion: Columns) -> Result<Option<Jump>> {
        let (Self { wire, wire_point, .. }, pos) = (self, motion.pos(self.row));
        let gap = |run: [f64; 2], distance: f64| {
            Ok::<_, Error>((wire.wire_point(run, distance.clamp(run[0], run[1]))?.point - pos).norm())
        };
        let own = gap(self.run, wire_point.distance)?;
        if own <= 1e3 * self.tolerance {
            return Ok(None);
        }
        let coordinate = wire.closest(pos, Some(wire_point.distance))?;
        let (smooth_range, vel) = (wire.run_at(coordinate), motion.vel(self.row));
        let is_nearer = gap(smooth_range, coordinate)? < 0.5 * own;
        Ok(is_nearer.then_some(Jump { smooth_range, coordinate, pos, vel }))
    }

    fn jump_at_corner(self, stage: &Stage, applied: &dyn Fn() -> Result<Vec3>) -> Result<Option<Jump>> {
        let Self { wire, run, row, wire_point, speed, tolerance } = self;
        // All is counted outward, through the end that it is at.
        for (end, sign) in [(0, -1.0), (1, 1.0)] {
            let (past, speed, reach) =
                (sign * (wire_point.distance - run[end]), sign * speed, TOUCH * tolerance);
            let Some(next) = wire.run_beyond(run, end).filter(|_| past >= -reach) else { continue };
            let (onward, applied) = (sign * wire.wire_point(next, run[end])?.tangent, applied()?);
            let (before, after) = (sign * applied.dot(&wire_point.tangent), applied.dot(&onward));
            // What has overshot gets the energy that it would have had on the next run.
            let square = speed * speed + 2.0 * past.max(0.0) * (after - before);
            let goes_on = match speed * speed > 20.0 * reach * applied.norm() || past > 10.0 * reach {
                true => square > 0.0 && (speed > 0.0 || past > 10.0 * reach),
                false => after > (-before).max(0.0) + 1e-9 * applied.norm(),
            };
            if !goes_on && past <= 10.0 * reach {
                continue;
            }
            let (smooth_range, coordinate, speed) = match goes_on {
                true => (next, run[end] + sign * past.max(0.0), square.max(0.0).sqrt().copysign(speed)),
                false => (run, run[end], 0.0),
            };
            let there = wire.wire_point(smooth_range, coordinate)?;
            let is_fixed = stage.cx.bodies.items()[row].fixed;
            let vel = if is_fixed { stage.motion.vel(row) } else { sign * speed * there.tangent };
            return Ok(Some(Jump { smooth_range, coordinate, pos: there.point, vel }));
        }
        Ok(None)
    }
}

fn offset(joint: &JointData, model: &Model, motion: Columns) -> [f64; 2] {
    Bead::of(joint, model, motion).map_or([f64::NAN; 2], |bead| [bead.wire_point.distance, bead.speed])
}

/// C = n·(x − r(s)), for the two normals n of the wire at its nearest point r(s).
fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let Bead { wire, run, row, wire_point, speed, tolerance } =
        Bead::of(joint, &out.stage.cx, out.stage.motion)?;
    let (WirePoint { distance, point, tangent, bend }, bodies, owner) = (wire_point, out.bodies, out.owner);
    let center = Moving { at: bodies.frames[row].pose.pos, rate: bodies.frames[row].vel };
    let on_wire = Attachment { body: None, point: Moving::still(point) };
    let ends = [Attachment { body: Some(row), point: center }, on_wire];
    let row = |value: f64, direction: Moving| {
        Row::new(owner, RowKind::Bilateral, value, tolerance).along(bodies, ends, direction)
    };
    // A normal that does not twist has n′ = −(n·T′) T.
    let normal =
        |at: Vec3| row(at.dot(&(center.at - point)), Moving { at, rate: -at.dot(&bend) * speed * tangent });
    out.rows.extend(wire.normals(tangent).map(normal));
    let free = row(distance, Moving { at: tangent, rate: speed * bend });
    for end in [0, 1].into_iter().filter(|&end| run[end].is_finite()) {
        let limit = Row { kind: LIMIT, value: distance - run[end], ..free.clone() };
        if !(out.may_overshoot && wire.run_beyond(run, end).is_some()) {
            out.rows.push(if end == 0 { limit } else { limit.reversed() });
        }
    }
    out.add_coordinate(&free, joint)
}

fn next_jump(
    joint: &JointData,
    stage: &Stage,
    is_moved: bool,
    applied: &dyn Fn() -> Result<Vec3>,
) -> Result<Option<Jump>> {
    if !wire_of(joint).is_some_and(|wire| wire.is_ok_and(|wire| is_moved || wire.has_corners())) {
        return Ok(None);
    }
    let bead = Bead::of(joint, &stage.cx, stage.motion)?;
    match if is_moved { bead.jump_to_nearest(stage.motion)? } else { None } {
        None => bead.jump_at_corner(stage, applied),
        found => Ok(found),
    }
}
