//! The parts that joints between two frames are built from. Side `a` is the first body, and `b` the second or the world.

use std::f64::consts::PI;

use super::{JointRows, tolerance};
use crate::collision::RELATIVE_TOLERANCE;
use crate::constraints::rows::{Attachment, Row, RowKind};
use crate::geometry::{Frame, Mat3, Moving, Quat, Vec3, unwrapped};
use crate::model::{Columns, End, JointData, Model};

/// The two sides of a joint of [`JointForm::Frames`], as they move.
pub(crate) struct JointFrames {
    pub ends: [Attachment; 2],
    /// For each side, its axis and the two directions across it. As the joint was placed, both sides' were alike.
    pub axes: [[Moving; 3]; 2],
    pub omegas: [Vec3; 2],
    /// The longer arm from a body's centre to the joint's point, or else 1 m.
    size: f64,
}

impl Attachment {
    /// With the frame of its body. A moving anchor is left at the origin.
    #[inline(always)]
    pub fn of<'a>(end: &End, model: &Model, frame_of: impl Fn(usize) -> &'a Frame) -> (Self, &'a Frame) {
        let body = model.row_of(end);
        let frame = body.map_or(&Frame::ORIGIN, frame_of);
        let point = match *end {
            End::Offset(_, local) => frame.point(local),
            End::Point(point) => Moving::still(point),
            End::Body(_) | End::Path(_) => Moving { at: frame.pose.pos, rate: frame.vel },
        };
        (Self { body, point }, frame)
    }
}

impl JointFrames {
    #[inline(always)]
    fn new(joint: &JointData, [(first, a), (second, b)]: [(Attachment, &Frame); 2]) -> Self {
        let own = joint.options.axes.as_ref().unwrap_or(&[[[0.0; 3]; 3]; 2]);
        let axes = |frame: &Frame, [p, q, r]: &[[f64; 3]; 3]| {
            [frame.direction((*p).into()), frame.direction((*q).into()), frame.direction((*r).into())]
        };
        let arm = |end: &Attachment, frame: &Frame| {
            end.body.map_or(0.0, |_| (end.point.at - frame.pose.pos).norm())
        };
        Self {
            ends: [first, second],
            axes: [axes(a, &own[0]), axes(b, &own[1])],
            omegas: [a.omega, b.omega],
            size: Some(arm(&first, a).max(arm(&second, b))).filter(|&arm| arm > 1e-9).unwrap_or(1.0),
        }
    }

    /// About the axis, with its rate. Its whole turns are those of the joint's integrated coordinate.
    pub fn angle(&self, joint: &JointData, model: &Model, motion: Columns) -> [f64; 2] {
        let ([a, b], [first, second]) = (self.axes, self.omegas);
        let angle = a[1].at.dot(&b[2].at).atan2(a[1].at.dot(&b[1].at));
        [unwrapped(angle, motion.variable(joint.coordinate_slot(model))), b[0].at.dot(&(first - second))]
    }

    /// For reading a coordinate.
    pub fn at(joint: &JointData, model: &Model, motion: Columns) -> Self {
        let frame = |side: usize| {
            model.row_of(&joint.ends[side]).map_or(Frame::ORIGIN, |row| model.frame_in(row, motion))
        };
        let frames = [0, 1].map(frame);
        Self::new(joint, [0, 1].map(|side| Attachment::of(&joint.ends[side], model, |_| &frames[side])))
    }
}

impl JointRows<'_> {
    pub fn frames(&self, joint: &JointData) -> JointFrames {
        let side =
            |side: usize| Attachment::of(&joint.ends[side], &self.stage.cx, |body| &self.bodies.frames[body]);
        JointFrames::new(joint, [side(0), side(1)])
    }

    fn linear(&self, frames: &JointFrames, ends: [Attachment; 2], direction: Moving) -> Row {
        let (a, b) = (frames.ends[0].point.at, frames.ends[1].point.at);
        let (value, tolerance) = (direction.at.dot(&(a - b)), tolerance(frames.size, a));
        Row::new(self.owner, RowKind::Bilateral, value, tolerance).along(self.bodies, ends, direction)
    }

    /// Keeps the two points together: C = a − b.
    pub fn add_point(&mut self, frames: &JointFrames) {
        for axis in 0..3 {
            self.rows.push(self.linear(frames, frames.ends, Moving::still(Vec3::ith(axis, 1.0))));
        }
    }

    /// C = d·(a − b), where d is one of b's axes. The second body is pushed where the first one's point is.
    pub fn offset_along(&self, frames: &JointFrames, axis: usize) -> Row {
        let [a, b] = frames.ends;
        let point = b.body.map_or(Moving::still(a.point.at), |_| a.point);
        self.linear(frames, [a, Attachment { point, ..b }], frames.axes[1][axis])
    }

    /// An angle C that has this value, with C′ = d·(ω₁ − ω₂).
    pub fn angle_about(&self, frames: &JointFrames, value: f64, direction: Moving) -> Row {
        let row = Row::new(self.owner, RowKind::Bilateral, value, RELATIVE_TOLERANCE);
        row.about(self.bodies, frames.ends, direction)
    }

    /// For each pair, keeps that axis p of a at right angles to that axis q of b: C = p·q.
    pub fn add_right_angles(&mut self, frames: &JointFrames, pairs: &[[usize; 2]]) {
        if pairs.iter().any(|&[axis, _]| frames.axes[0][axis].at.dot(&frames.axes[1][axis].at) < 0.5) {
            return self.add_turn_back(frames, pairs);
        }
        for &[of_a, of_b] in pairs {
            let (p, q) = (frames.axes[0][of_a], frames.axes[1][of_b]);
            self.rows.push(self.angle_about(frames, p.at.dot(&q.at), p.cross(q)));
        }
    }

    /// The right angles hold after half a turn too. So after an edit far from them, C is the turn from b's axes to a's.
    #[cold]
    fn add_turn_back(&mut self, frames: &JointFrames, pairs: &[[usize; 2]]) {
        let [a, b] = frames.axes.map(|side| side.map(|it| it.at));
        let turn = match pairs == SAME_AXIS {
            true => Quat::rotation_between(&b[0], &a[0]).map_or(PI * b[1], |it| it.scaled_axis()),
            false => Quat::from_basis_unchecked(
                &[0, 1, 2].map(|axis| Mat3::from_columns(&a) * Vec3::from(b.map(|it| it[axis]))),
            )
            .scaled_axis(),
        };
        for &[first, second] in pairs {
            let about = frames.axes[1][first].cross(frames.axes[1][second]);
            self.rows.push(self.angle_about(frames, turn.dot(&about.at), about));
        }
    }
}

/// The right angles that keep the two axes in line, and those that allow no turn at all.
pub(crate) const SAME_AXIS: &[[usize; 2]] = &[[0, 1], [0, 2]];
pub(crate) const NO_TURN: &[[usize; 2]] = &[[0, 1], [0, 2], [1, 2]];
