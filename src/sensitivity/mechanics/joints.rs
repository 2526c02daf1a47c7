//! The rows of joints, in the order that `constraints/joints/` gives them.

use std::array::from_fn;
use std::f64::consts::TAU;
use std::sync::Arc;

use super::bead::Bead;
use super::rows::{Attachment, Kind, Row, add_entry};
use super::stage::{Call, Frame, Stage};
use super::{End, Expression, Maker, triple};
use crate::error::Result;
use crate::kernel::{Binary, Branches, Scalar, tracking};
use crate::model::{Input, JointData, JointForm, JointId, Role, SpringData, SpringId};
use crate::sensitivity::algebra::{Moving, Triple};
use crate::sensitivity::unsupported;

pub(super) const LIMIT: Kind = Kind::Unilateral { restitution: Scalar::ZERO };

pub(super) struct Joint {
    /// A spring's rope has none.
    pub id: Option<JointId>,
    pub form: Form,
}

pub(super) enum Form {
    Broken,
    Distance { ends: [End; 2], length: Scalar, kind: Kind },
    Closure { function: Arc<Expression>, kind: Kind },
    Frames(Box<Frames>),
    Bead(Box<Bead>),
}

pub(super) struct Frames {
    name: &'static str,
    pub ends: [End; 2],
    axes: [[Triple; 3]; 2],
    drive: Drive,
}

/// What acts on a joint's one coordinate.
pub(super) struct Drive {
    limits: Option<[Scalar; 2]>,
    /// The speed, and the greatest force.
    motor: Option<[Scalar; 2]>,
    effort: Scalar,
    /// Where the state holds the coordinate, if it does.
    pub place: Option<usize>,
}

impl Drive {
    /// `free` is the coordinate's own row. An effort of 0 goes to the second list.
    pub fn add_rows(&self, free: &Row, [rows, idle]: [&mut Vec<Row>; 2]) {
        let bound = |kind: Kind, limit: Scalar| Row { kind, value: free.value - limit, ..free.clone() };
        match self.limits {
            Some([low, high]) if low.value() == high.value() => rows.push(bound(Kind::Bilateral, low)),
            Some([low, high]) => {
                rows.extend(low.value().is_finite().then(|| bound(LIMIT, low)));
                rows.extend(high.value().is_finite().then(|| bound(LIMIT, high).reversed()));
            }
            None => {}
        }
        let driven = |kind: Kind, speed: Scalar| Row {
            kind,
            value: Scalar::ZERO,
            rate: free.rate - speed,
            ..free.clone()
        };
        rows.extend(self.motor.map(|[speed, most]| driven(Kind::Motor(most), speed)));
        if self.effort.constant() != Some(0.0) {
            if self.effort.value() == 0.0 { idle } else { rows }
                .push(driven(Kind::Effort(self.effort), Scalar::ZERO));
        }
    }
}

impl Joint {
    pub fn place_of_coordinate(&self) -> Option<usize> {
        match &self.form {
            Form::Frames(frames) => frames.drive.place,
            Form::Bead(bead) => bead.drive.place,
            _ => None,
        }
    }
}

impl Maker<'_> {
    pub(super) fn joint(&mut self, id: JointId, joint: &JointData) -> Result<Joint> {
        let (own, options, name) = (self.tracks.of(id), &joint.options, joint.kind.name);
        let kind = if matches!(name, "rope" | "inequality") { LIMIT } else { Kind::Bilateral };
        let motor = own.entry("motor");
        let drive = Drive {
            limits: options
                .limits
                .map(|limits| from_fn(|at| own.entry("limits").item(at).number(limits[at]))),
            motor: options.motor.map(|it| {
                [motor.entry("speed").number(it.speed), motor.entry("max_force").number(it.max_force)]
            }),
            effort: own.entry("effort").number(options.effort),
            place: joint
                .kind
                .integrates_coordinate()
                .then(|| 6 * self.cx.body_count() + joint.coordinate_slot(self.cx)),
        };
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
            _ => return Err(unsupported(&format!("a `{name}`"))),
        };
        Ok(Joint { id: Some(id), form })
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
    /// Its value and its rate.
    pub fn coordinate(&self, joint: &Joint) -> Option<[Scalar; 2]> {
        match &joint.form {
            Form::Frames(frames) => {
                Sides::new(self, frames).coordinate(frames).map(|row| [row.value, row.rate])
            }
            Form::Bead(bead) => bead.coordinate(self),
            _ => None,
        }
    }

    /// That of a hinge's angle or a slider's offset.
    pub fn coordinate_row(&self, id: JointId) -> Option<Row> {
        let Form::Frames(frames) = &self.mechanics.joint(id)?.1.form else { return None };
        Sides::new(self, frames).coordinate(frames)
    }

    /// Its value or its rate, as users read them.
    pub fn read_coordinate(&self, id: JointId, is_speed: bool) -> Option<Scalar> {
        let joint = self.mechanics.joint(id)?.1;
        if !is_speed && matches!(&joint.form, Form::Bead(bead) if bead.curve.is_tracked()) {
            tracking::lose(unsupported("the `offset` along a wire that changes with the inputs"));
        }
        Some(self.coordinate(joint)?[usize::from(is_speed)])
    }

    /// With the efforts of 0 apart, since the engine has no rows for those.
    pub fn joint_rows(&self, branches: &mut Branches) -> [Vec<Row>; 2] {
        let [mut rows, mut idle] = [Vec::new(), Vec::new()];
        for (owner, joint) in self.mechanics.joints.iter().enumerate() {
            let firsts = [rows.len(), idle.len()];
            match &joint.form {
                Form::Broken => {}
                Form::Distance { ends, length, kind } => {
                    let [a, b] = ends.each_ref().map(|end| self.attach(end, branches));
                    let (toward, distance) = (b.1 - a.1).unit();
                    let row =
                        Row::new(*kind, *length - distance).along(self, [(a.0, a.1), (b.0, b.1)], toward);
                    rows.push(Row { bias: row.bias + toward.at.dot(a.2 - b.2), ..row });
                }
                Form::Closure { function, kind } => {
                    self.add_closure_rows(function, *kind, &mut rows, branches)
                }
                Form::Frames(frames) => self.add_frame_rows(frames, [&mut rows, &mut idle]),
                Form::Bead(bead) => bead.add_rows(self, [&mut rows, &mut idle]),
            }
            rows[firsts[0]..].iter_mut().chain(&mut idle[firsts[1]..]).for_each(|row| row.owner = owner);
        }
        [rows, idle]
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

    fn add_frame_rows(&self, joint: &Frames, [rows, idle]: [&mut Vec<Row>; 2]) {
        let sides = Sides::new(self, joint);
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
        sides.coordinate(joint).into_iter().for_each(|free| joint.drive.add_rows(&free, [rows, idle]));
    }
}
