//! Beads on wires.
//!
//! A bead's distance along its wire is part of the state, so that it keeps to its own branch where the
//! wire crosses itself. It is on one smooth run at a time, whose ends are stops. Between steps, it is
//! taken round a corner with its speed, as a tight bend would take it.

use super::bodies::Bodies;
use super::joints::{STOP, add_free_rows, tolerance};
use super::rows::{Grasp, Kind, Owner, Row, TOUCH};
use crate::curve::{Curve, Station, Wire};
use crate::error::{Error, Result};
use crate::geometry::Moving;
use crate::source::Location;
use crate::world::joint::Fitting;
use crate::world::keyed::Keyed;
use crate::world::motion::Columns;
use crate::world::{BodyId, Coupling, End, Function, JointId, JointKind, Vec3, World};

/// A bead at one moment.
pub(super) struct Bead<'a> {
    wire: Wire<'a>,
    run: [f64; 2],
    row: usize,
    pub station: Station,
    pub speed: f64,
    tolerance: f64,
}

impl<'a> Bead<'a> {
    pub fn of(joint: &'a Coupling, world: &World, motion: Columns) -> Result<Self> {
        let (Some(curve), Some(run), Some(row)) = (
            joint.function.as_ref().and_then(|it| it.curve()),
            joint.fitting.run,
            joint.ends[0].body().and_then(|id| world.model().bodies.find(id)),
        ) else {
            return Err(Error::invalid("this `bead` lacks its body or its wire"));
        };
        let (wire, pos) = (curve.wire()?, motion.pos(row));
        let station = wire.near(run, motion.variable(world.model().first_winding() + joint.winding), pos)?;
        let size = Some(wire.length().min(1.0)).filter(|&size| size > 0.0).unwrap_or(1.0);
        let speed = station.gain(pos) * station.tangent.dot(&motion.vel(row));
        Ok(Self { wire, run, row, station, speed, tolerance: tolerance(size, pos) })
    }

    /// With `passes_corners`, only the wire's own ends stop it.
    pub fn add_rows(
        &self,
        owner: Owner,
        fitting: &Fitting,
        bodies: &Bodies,
        passes_corners: bool,
        rows: &mut Vec<Row>,
    ) {
        let (Station { distance, point, tangent, bend }, frame) = (self.station, &bodies.frames[self.row]);
        let ends = [
            Grasp { body: Some(self.row), point: Moving { at: frame.pose.pos, rate: frame.vel } },
            Grasp { body: None, point: Moving::still(point) },
        ];
        let row = |value: f64, direction: Moving| {
            Row::new(owner, Kind::Lock, value, self.tolerance).along(bodies, ends, direction)
        };
        // A normal that does not twist has n′ = −(n·T′) T.
        let normal = |at: Vec3| {
            row(at.dot(&(frame.pose.pos - point)), Moving { at, rate: -at.dot(&bend) * self.speed * tangent })
        };
        rows.extend(self.wire.normals(tangent).map(normal));
        let free = row(distance, Moving { at: tangent, rate: self.speed * bend });
        for end in [0, 1].into_iter().filter(|&end| self.run[end].is_finite()) {
            let stop = Row { kind: STOP, value: distance - self.run[end], ..free.clone() };
            if !(passes_corners && self.wire.run_beyond(self.run, end).is_some()) {
                rows.push(if end == 0 { stop } else { stop.reversed() });
            }
        }
        add_free_rows(&free, fitting, rows);
    }
}

/// Where a bead is to go on from.
struct Turn {
    run: [f64; 2],
    distance: f64,
    pos: Vec3,
    vel: Vec3,
}

impl World {
    /// Threads the body on a wire, at its nearest point. The wire's ends stop it, unless they meet or
    /// the curve extends. [`World::joint_motion`] gives its distance along the wire.
    pub fn add_bead(&mut self, body: BodyId, wire: &Curve) -> Result<JointId> {
        self.thread(body, Keyed::shared(&wire.0), Fitting::default(), None)
    }

    pub(crate) fn thread(
        &mut self,
        body: BodyId,
        function: std::sync::Arc<dyn Function>,
        mut fitting: Fitting,
        origin: Option<Location>,
    ) -> Result<JointId> {
        let wire = function.curve().ok_or_else(|| Error::invalid("a wire must be a curve"))?.wire()?;
        let distance = wire.closest(self.position(body)?, None)?;
        fitting.run = Some(wire.run_at(distance));
        let ends = vec![End::Body(body), End::Point(wire.station(wire.run_at(0.0), 0.0)?.point)];
        self.add_coupling(
            Coupling { function: Some(function), ..Coupling::new(JointKind::Bead, ends, fitting, origin) },
            distance,
        )
    }

    /// Finds again those that an edit has moved, and takes others round the corners that they have reached.
    pub(super) fn guide_beads(&mut self, is_edited: bool) -> Result<()> {
        const MOST_CORNERS: usize = 100_000;
        let may_move = |joint: &Coupling| {
            let wire = joint.function.as_ref().and_then(|it| it.curve()?.wire().ok());
            wire.is_some_and(|wire| is_edited || wire.has_corners())
        };
        let beads: Vec<JointId> =
            self.model().whole_joints().filter(|(_, joint)| may_move(joint)).map(|it| it.0).collect();
        for id in beads {
            let mut turn = if is_edited { self.new_place(id)? } else { None };
            for _ in 0..MOST_CORNERS {
                let Some(next) =
                    turn.take().map_or_else(|| self.turn_at_corner(id), |turn| Ok(Some(turn)))?
                else {
                    break;
                };
                self.edit_fitting(id, |fitting| fitting.run = Some(next.run))?;
                let joint = self.coupling(id)?;
                let (slot, row) = (self.model().first_winding() + joint.winding, self.bead(id)?.row);
                self.change_motion(|motion| {
                    motion.set(row, next.pos, next.vel);
                    motion.slots_mut()[slot] = next.distance;
                })?;
            }
        }
        Ok(())
    }

    fn bead(&self, id: JointId) -> Result<Bead<'_>> {
        Bead::of(self.coupling(id)?, self, self.content.motion.columns())
    }

    /// If another part of its wire is far nearer than its own.
    fn new_place(&self, id: JointId) -> Result<Option<Turn>> {
        let (Bead { wire, run, row, station, tolerance, .. }, motion) =
            (self.bead(id)?, self.content.motion.columns());
        let (pos, vel) = (motion.pos(row), motion.vel(row));
        let gap = |run: [f64; 2], distance: f64| {
            Ok::<_, Error>((wire.station(run, distance.clamp(run[0], run[1]))?.point - pos).norm())
        };
        let own = gap(run, station.distance)?;
        if own <= 1e3 * tolerance {
            return Ok(None);
        }
        let distance = wire.closest(pos, Some(station.distance))?;
        let run = wire.run_at(distance);
        Ok((gap(run, distance)? < 0.5 * own).then_some(Turn { run, distance, pos, vel }))
    }

    fn turn_at_corner(&self, id: JointId) -> Result<Option<Turn>> {
        let (Bead { wire, run, row, station, speed, tolerance }, motion) =
            (self.bead(id)?, self.content.motion.columns());
        let body = self.model().bodies.ids()[row];
        // All is counted outward, through the end that it is at.
        for (end, sign) in [(0, -1.0), (1, 1.0)] {
            let (past, speed, reach) =
                (sign * (station.distance - run[end]), sign * speed, TOUCH * tolerance);
            let Some(next) = wire.run_beyond(run, end).filter(|_| past >= -reach) else { continue };
            let onward = sign * wire.station(next, run[end])?.tangent;
            let applied = self.acceleration(body)? - self.joint_reaction(id)?.0 / self.mass(body)?;
            let (before, after) = (sign * applied.dot(&station.tangent), applied.dot(&onward));
            // What has overshot gets the energy that it would have had on the next run.
            let square = speed * speed + 2.0 * past.max(0.0) * (after - before);
            let goes_on = match speed * speed > 20.0 * reach * applied.norm() || past > 10.0 * reach {
                true => square > 0.0 && (speed > 0.0 || past > 10.0 * reach),
                false => after > (-before).max(0.0) + 1e-9 * applied.norm(),
            };
            if !goes_on && past <= 10.0 * reach {
                continue;
            }
            let (run, distance, speed) = match goes_on {
                true => (next, run[end] + sign * past.max(0.0), square.max(0.0).sqrt().copysign(speed)),
                false => (run, run[end], 0.0),
            };
            let there = wire.station(run, distance)?;
            let vel =
                if self.properties(body)?.fixed { motion.vel(row) } else { sign * speed * there.tangent };
            return Ok(Some(Turn { run, distance, pos: there.point, vel }));
        }
        Ok(None)
    }
}
