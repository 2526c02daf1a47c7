//! The rows of joints, in the order that `constraints/joints/` gives them.

use std::array::from_fn;
use std::f64::consts::TAU;
use std::sync::Arc;

use super::bead::Bead;
use super::drive::{Drive, JointRows};
use super::rows::{Attachment, Kind, Row, add_entry};
use super::stage::{Call, Frame, Stage};
use super::{End, Expression, Maker, triple};
use crate::constraints::joints::series::Series;
use crate::error::Result;
use crate::geometry::{Quat, parts_of};
use crate::kernel::{Binary, Branches, Scalar, tracking};
use crate::model::{Input, JointData, JointForm, JointId, Role, SpringData, SpringId, Tracked};
use crate::sensitivity::algebra::{Moving, Rotation, Triple};
use crate::sensitivity::unsupported;

pub(super) const LIMIT: Kind = Kind::Unilateral { restitution: Scalar::ZERO };

pub(super) struct Joint {
    /// A spring's rope has none.
    pub id: Option<JointId>,
    pub form: Form,
}

pub(super) enum Form {
    Broken,
    Distance {
        ends: [End; 2],
        length: Scalar,
        kind: Kind,
    },
    Closure {
        function: Arc<Expression>,
        kind: Kind,
    },
    Frames(Box<Frames>),
    Bead(Box<Bead>),
    /// One joint of a series, with the rows of its two bodies.
    Series(Box<(Series, [Option<usize>; 2], Drive)>),
    /// The places of its joints and their weights, and its origin. A gear has no drive.
    Coupling(Vec<(usize, Scalar)>, Scalar, Option<Box<Drive>>),
}

pub(super) struct Frames {
    name: &'static str,
    pub ends: [End; 2],
    axes: [[Triple; 3]; 2],
    /// The first body's rotation in the second's axes, as they were placed.
    placed: Rotation,
    drive: Drive,
}

impl Joint {
    pub fn drive(&self) -> Option<&Drive> {
        match &self.form {
            Form::Frames(frames) => Some(&frames.drive),
            Form::Bead(bead) => Some(&bead.drive),
            Form::Series(parts) => Some(&parts.2),
            Form::Coupling(.., drive) => drive.as_deref(),
            _ => None,
        }
    }

    pub fn place_of_coordinate(&self) -> Option<usize> {
        self.drive()?.place
    }
}

impl Maker<'_> {
    pub(super) fn joint(&mut self, id: JointId, joint: &JointData) -> Result<Joint> {
        let (own, options, name) = (self.tracks.of(id), &joint.options, joint.kind.name);
        let kind = if matches!(name, "rope" | "inequality") { LIMIT } else { Kind::Bilateral };
        let drive = self.drive(joint, own)?;
        let form = match (joint.kind.form, &joint.function, options.axes) {
            _ if options.is_broken && !joint.kind.integrates_coordinate() => Form::Broken,
            (JointForm::Distance, ..) => {
                let length = own.entry("length").number(options.length.unwrap_or_default());
                Form::Distance { ends: self.ends(&joint.ends, own)?, length, kind }
            }
            (JointForm::Closure, Some(function), _) => {
                Form::Closure { function: self.expression(function, Role::Constraint, &[])?, kind }
            }
            (JointForm::Frames, _, Some(axes))
                if matches!(name, "hinge" | "slider" | "ball_joint" | "weld") =>
            {
                Form::Frames(Box::new(Frames {
                    name: if options.is_broken { "" } else { name },
                    placed: Self::placed_rotation(joint, own)?,
                    ends: self.ends(&joint.ends, own)?,
                    axes: from_fn(|side| {
                        from_fn(|at| triple(own.entry("axes").item(side).item(at), axes[side][at].into()))
                    }),
                    drive,
                }))
            }
            (JointForm::Curve, Some(function), _) if !options.is_broken => {
                let (Some(curve), Some(run)) = (function.curve(), options.smooth_range) else {
                    return Err(unsupported("this `bead`"));
                };
                if curve.is_tracked() && options.limits.is_some() {
                    return Err(unsupported("a limit along a wire that changes with the inputs"));
                }
                Form::Bead(Box::new(Bead {
                    ends: self.ends(&joint.ends, own)?,
                    curve: curve.clone(),
                    run,
                    drive,
                }))
            }
            (JointForm::Series, ..) if let Some(series) = Series::of(joint, self.cx) => {
                Form::Series(Box::new((series, [0, 1].map(|side| self.cx.row_of(&joint.ends[side])), drive)))
            }
            (JointForm::Coupling, ..) if self.cx.linked_to(joint).any(|it| it.1.options.is_broken) => {
                Form::Broken
            }
            (JointForm::Coupling, ..) => {
                let terms = self
                    .cx
                    .linked_to(joint)
                    .zip(0..)
                    .map(|(it, at)| (it.0, own.entry("weights").item(at).number(it.2)));
                let origin = own.entry("origin").number(joint.parameters.values::<1>()[0]);
                Form::Coupling(
                    terms.collect(),
                    origin,
                    joint.kind.coordinate.as_ref().map(|_| Box::new(drive)),
                )
            }
            _ => return Err(unsupported(&format!("a `{name}`"))),
        };
        Ok(Joint { id: Some(id), form })
    }

    fn placed_rotation(joint: &JointData, own: &Tracked) -> Result<Rotation> {
        if joint.options.servo.is_some()
            && joint.kind.coordinate.is_none()
            && !own.entry("is_turned").is_nothing()
        {
            return Err(unsupported("the rotation at which a ball joint with a servo is placed"));
        }
        let rot = joint.zero_pose(0).map_or(Quat::identity(), |pose| pose.rotation());
        Ok(Rotation::of(&parts_of(&rot).map(Scalar::from)))
    }

    pub(super) fn rope(&mut self, id: SpringId, spring: &SpringData) -> Result<Joint> {
        let own = self.tracks.of(id);
        let length = own.entry("rest").number(spring.rest)
            * (1.0 + own.entry("max_stretch").number(spring.max_stretch.unwrap_or_default()));
        Ok(Joint {
            id: None,
            form: Form::Distance { ends: self.ends(&spring.ends, own)?, length, kind: LIMIT },
        })
    }
}

/// The two sides of a joint, as they move.
struct Sides<'a> {
    stage: &'a Stage<'a>,
    ends: [Attachment; 2],
    axes: [[Moving; 3]; 2],
}

impl<'a> Sides<'a> {
    fn new(stage: &'a Stage<'a>, joint: &Frames) -> Self {
        let ends = joint
            .ends
            .each_ref()
            .map(|end| stage.attach(end, &mut Branches::default()))
            .map(|it| (it.0, it.1));
        let frames = ends.map(|end| end.0.map_or(Frame::ORIGIN, |body| stage.frames[body]));
        Self { stage, ends, axes: from_fn(|side| joint.axes[side].map(|axis| frames[side].direction(axis))) }
    }

    fn frames(&self) -> [Frame; 2] {
        self.ends.map(|end| end.0.map_or(Frame::ORIGIN, |body| self.stage.frames[body]))
    }

    fn linear(&self, ends: [Attachment; 2], direction: Moving) -> Row {
        Row::new(Kind::Bilateral, direction.at.dot(self.ends[0].1.at - self.ends[1].1.at))
            .along(self.stage, ends, direction)
    }

    fn offset_along(&self, axis: usize) -> Row {
        let [a, b] = self.ends;
        self.linear([a, (b.0, b.0.map_or(Moving::still(a.1.at), |_| a.1))], self.axes[1][axis])
    }

    fn right_angle(&self, [of_a, of_b]: [usize; 2]) -> Row {
        let (p, q) = (self.axes[0][of_a], self.axes[1][of_b]);
        Row::new(Kind::Bilateral, p.at.dot(q.at)).about(self.stage, self.ends, p.cross(q))
    }

    /// That of a hinge's angle, or of a slider's offset.
    fn coordinate(&self, joint: &Frames) -> Option<Row> {
        let Some(at) = joint.drive.place else {
            return (joint.name == "slider").then(|| self.offset_along(0));
        };
        let [a, b] = self.axes;
        let angle = a[1].at.dot(b[2].at).binary(Binary::Atan2, a[1].at.dot(b[1].at));
        let turns = ((self.stage.y[at].value() - angle.value()) / TAU).round();
        Some(Row::new(Kind::Bilateral, angle + TAU * turns).about(self.stage, self.ends, b[0]))
    }
}

impl Stage<'_> {
    /// The value and the rate of the joint in this place.
    pub fn coordinate(&self, place: usize) -> Option<[Scalar; 2]> {
        match &self.mechanics.joints[place].form {
            Form::Bead(bead) => bead.coordinate(self),
            _ => self.coordinate_row(place).map(|row| [row.value, row.rate]),
        }
    }

    /// The row of that coordinate; for a gear, of the sum that it holds.
    pub fn coordinate_row(&self, place: usize) -> Option<Row> {
        match &self.mechanics.joints[place].form {
            Form::Frames(frames) => Sides::new(self, frames).coordinate(frames),
            Form::Bead(bead) => bead.rows(self).pop(),
            Form::Series(parts) => {
                let at = parts.0.axes.iter().position(|it| it.1 == Some(place))?;
                self.rows_of_series(&parts.0, parts.1).into_iter().nth(at)
            }
            Form::Coupling(terms, origin, _) => {
                let mut sum = Row::new(Kind::Bilateral, -*origin);
                for &(place, weight) in terms {
                    let row = self.coordinate_row(place)?;
                    (sum.value, sum.rate, sum.bias) = (
                        sum.value + weight * row.value,
                        sum.rate + weight * row.rate,
                        sum.bias + weight * row.bias,
                    );
                    row.entries.iter().for_each(|&(body, entry)| {
                        add_entry(&mut sum.entries, body, entry.map(|it| it * weight))
                    });
                }
                Some(sum)
            }
            _ => None,
        }
    }

    fn rows_of_series(&self, series: &Series, bodies: [Option<usize>; 2]) -> [Row; 6] {
        self.series_rows(series, bodies, |place| {
            self.mechanics.joints[place].place_of_coordinate().map_or(0.0, |at| self.y[at].value())
        })
    }

    /// The energy in the joints' rotors, and in their springs.
    pub fn energies_of_joints(&self) -> [Scalar; 2] {
        let mut sums = [Scalar::ZERO; 2];
        for (place, joint) in self.mechanics.joints.iter().enumerate() {
            let Some(drive) = joint.drive().filter(|it| it.armature.value() > 0.0 || it.spring.is_some())
            else {
                continue;
            };
            let (value, square) = match (&joint.form, self.coordinate(place)) {
                (Form::Frames(frames), _) if frames.name.is_empty() => continue,
                (_, Some([value, speed])) => (value, speed * speed),
                (Form::Frames(frames), None) => {
                    let [a, b] = Sides::new(self, frames).frames();
                    (Scalar::ZERO, (a.omega - b.omega).dot(a.omega - b.omega))
                }
                _ => continue,
            };
            let [k, rest] = drive.spring.unwrap_or([Scalar::ZERO; 2]);
            sums = [
                sums[0] + drive.armature * square / 2.0,
                sums[1] + k * (value - rest) * (value - rest) / 2.0,
            ];
        }
        sums
    }

    /// Its value or its rate, as users read them.
    pub fn read_coordinate(&self, id: JointId, is_speed: bool) -> Option<Scalar> {
        let (place, joint) = self.mechanics.joint(id)?;
        if !is_speed && matches!(&joint.form, Form::Bead(bead) if bead.curve.is_tracked()) {
            tracking::lose(unsupported("the `offset` along a wire that changes with the inputs"));
        }
        Some(self.coordinate(place)?[usize::from(is_speed)])
    }

    /// With the efforts of 0 apart, since the engine has no rows for those.
    pub fn joint_rows(&self, branches: &mut Branches) -> [Vec<Row>; 2] {
        let out = &mut JointRows::default();
        for (owner, joint) in self.mechanics.joints.iter().enumerate() {
            let firsts = [out.rows.len(), out.idle.len()];
            match &joint.form {
                Form::Broken => {}
                Form::Distance { ends, length, kind } => {
                    let [a, b] = ends.each_ref().map(|end| self.attach(end, branches));
                    let (toward, distance) = (b.1 - a.1).unit();
                    let row =
                        Row::new(*kind, *length - distance).along(self, [(a.0, a.1), (b.0, b.1)], toward);
                    out.rows.push(Row { bias: row.bias + toward.at.dot(a.2 - b.2), ..row });
                }
                Form::Closure { function, kind } => {
                    self.add_closure_rows(function, *kind, &mut out.rows, branches)
                }
                Form::Frames(frames) => self.add_frame_rows(frames, out, branches),
                Form::Bead(bead) => {
                    out.rows.extend(bead.rows(self));
                    out.rows
                        .pop()
                        .into_iter()
                        .for_each(|free| bead.drive.add_rows(self, &free, out, branches));
                }
                Form::Series(parts) if parts.0.axes[0].1 == Some(owner) => {
                    let rows = self.rows_of_series(&parts.0, parts.1);
                    let axes = || rows.iter().zip(parts.0.axes.iter().map(|it| it.1));
                    out.rows.extend(axes().filter(|it| it.1.is_none()).map(|it| it.0.clone()));
                    for (free, drive) in axes()
                        .filter_map(|(free, place)| Some((free, self.mechanics.joints[place?].drive()?)))
                    {
                        drive.add_rows(self, free, out, branches);
                    }
                }
                Form::Series(_) => {}
                Form::Coupling(.., drive) => match (self.coordinate_row(owner), drive) {
                    (Some(free), Some(drive)) => drive.add_rows(self, &free, out, branches),
                    (row, _) => out.rows.extend(row),
                },
            }
            out.rows[firsts[0]..]
                .iter_mut()
                .chain(&mut out.idle[firsts[1]..])
                .for_each(|row| row.owner = owner);
        }
        [&mut out.rows, &mut out.idle].map(std::mem::take)
    }

    fn add_closure_rows(
        &self,
        function: &Expression,
        kind: Kind,
        rows: &mut Vec<Row>,
        branches: &mut Branches,
    ) {
        let results = self.run(function, &Call::NONE, branches);
        for (at, &value) in results.values().iter().enumerate() {
            let mut row = Row { bias: results.curvature(at), ..Row::new(kind, value) };
            for (input, slope) in results.gradient(at) {
                row.rate = row.rate + slope * self.rate_of(input);
                let Input::Captured { body, component } = *input else { continue };
                let Some((body, frame)) =
                    self.mechanics.rows.get(&body).map(|&body| (body, &self.frames[body]))
                else {
                    continue;
                };
                add_entry(&mut row.entries, body, self.load_along(body, component, slope));
                // At a steady ω, q″ = ½ ω q′.
                if let Some(part) = component.checked_sub(Input::ROT) {
                    row.bias = row.bias + slope * frame.rot.rate(frame.omega).rate(frame.omega).parts()[part];
                }
            }
            rows.push(row);
        }
    }

    fn add_frame_rows(&self, joint: &Frames, out: &mut JointRows, branches: &mut Branches) {
        let (sides, rows) = (Sides::new(self, joint), &mut out.rows);
        match joint.name {
            "" => return,
            "slider" => rows.extend([1, 2].map(|axis| sides.offset_along(axis))),
            _ => rows.extend(
                [0, 1, 2]
                    .map(|axis| sides.linear(sides.ends, Moving::still(Triple::along(axis, Scalar::ONE)))),
            ),
        }
        let right_angles = match joint.name {
            "ball_joint" => 0,
            "hinge" => 2,
            _ => 3,
        };
        rows.extend(
            [[0, 1], [0, 2], [1, 2]].into_iter().take(right_angles).map(|pair| sides.right_angle(pair)),
        );
        if let ("ball_joint", Some([_, most])) = (joint.name, joint.drive.limits) {
            let [[a, ..], [b, ..]] = sides.axes;
            let (toward, sine) = a.cross(b).unit();
            rows.push(
                Row::new(LIMIT, most.min(4.0.into()) - sine.binary(Binary::Atan2, a.at.dot(b.at)))
                    .about(self, sides.ends, toward),
            );
        }
        if joint.name == "ball_joint" && joint.drive.acts() {
            let [a, b] = sides.frames();
            let turns = [0, 1, 2].map(|axis| {
                Row::new(Kind::Bilateral, Scalar::ZERO).about(
                    self,
                    sides.ends,
                    b.direction(Triple::along(axis, Scalar::ONE)),
                )
            });
            joint.drive.add_ball_rows(
                self,
                turns,
                b.rot.conjugate().times(a.rot).times(joint.placed.conjugate()),
                out,
                branches,
            );
        }
        sides.coordinate(joint).into_iter().for_each(|free| joint.drive.add_rows(self, &free, out, branches));
    }
}
