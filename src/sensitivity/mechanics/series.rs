//! Joints in series: the twin of `constraints/joints/series.rs`.

use std::array::from_fn;

use super::rows::{Kind, Row};
use super::stage::{Frame, Six, Stage};
use crate::constraints::joints::series::Series;
use crate::geometry::{Pose, Quat, parts_of, quaternion};
use crate::kernel::Scalar;
use crate::sensitivity::{Rotation, Triple};

fn plain_pose(frame: &Frame) -> Pose {
    Pose::new(frame.pos.value(), Quat::new_normalize(quaternion(&frame.rot.parts().map(Scalar::value))))
}

fn flat([linear, angular]: Six) -> [Scalar; 6] {
    from_fn(|at| if at < 3 { linear.0[at] } else { angular.0[at - 3] })
}

/// The axes' twists about the first body's centre, and the pose that these values give that body.
fn forward(series: &Series, [a, b]: [&Frame; 2], values: &[Scalar; 6]) -> ([Six; 6], Triple, Rotation) {
    let (mut pos, mut rot) = (b.pos, b.rot);
    let twists = from_fn(|at| {
        let screw = &series.axes[at].0;
        let (point, direction) = (pos + rot.turn(screw.point.into()), rot.turn(screw.direction.into()));
        if !screw.turns {
            pos += direction * values[at];
            return [direction, Triple::ZERO];
        }
        rot = rot.turned(direction * values[at]);
        pos = point - rot.turn(screw.point.into());
        [direction.cross(a.pos - point), direction]
    });
    let zero = Rotation::of(&parts_of(&series.zero.rotation()).map(Scalar::from));
    (twists, pos + rot.turn(series.zero.pos.into()), rot.times(zero))
}

impl Stage<'_> {
    /// The row of each of its six axes. `guess` has each joint's coordinate, by its place.
    pub fn series_rows(
        &self,
        series: &Series,
        bodies: [Option<usize>; 2],
        guess: impl Fn(usize) -> f64,
    ) -> [Row; 6] {
        let [a, b] = bodies.map(|body| body.map_or(Frame::ORIGIN, |body| self.frames[body]));
        let known = series.solve([&plain_pose(&a), &plain_pose(&b)], guess);
        let times_inverse = |row: usize, vector: [Scalar; 6]| {
            crate::kernel::dot(&from_fn::<_, 6, _>(|at| Scalar::from(known.inverse[(row, at)])), &vector)
        };

        // One step of Newton's method gives the values their derivatives, and W − W δS W gives the inverse W its own.
        let (_, pos, rot) = forward(series, [&a, &b], &from_fn(|at| known.values[at].into()));
        let turn = a.rot.times(rot.conjugate());
        let miss = flat([a.pos - pos, turn.v * 2f64.copysign(turn.w.value())]);
        let values: [Scalar; 6] = from_fn(|at| times_inverse(at, miss).with_value(known.values[at]));
        let twists = forward(series, [&a, &b], &values).0;
        let inverse: [[Scalar; 6]; 6] = from_fn(|row| {
            let changes = twists.map(|twist| times_inverse(row, flat(twist)));
            let entry = |col: usize| {
                (0..6).fold(Scalar::ZERO, |sum, at| sum - changes[at] * known.inverse[(at, col)])
            };
            from_fn(|col| entry(col).with_value(known.inverse[(row, col)]))
        });

        let arm = a.pos - b.pos;
        let (mut vel, mut omega) = (b.vel + b.omega.cross(arm), b.omega);
        let rates = inverse.map(|row| crate::kernel::dot(&row, &flat([a.vel - vel, a.omega - omega])));
        let (mut linear, mut angular) = (-omega.cross(b.vel), Triple::ZERO);
        for (twist, rate) in twists.into_iter().zip(rates) {
            let [slide, turn] = twist.map(|it| it * rate);
            (linear, angular) = (linear + omega.cross(slide) + vel.cross(turn), angular + omega.cross(turn));
            (vel, omega) = (vel + slide, omega + turn);
        }
        from_fn(|at| {
            let (force, torque) = (Triple::of(&inverse[at]), Triple::of(&inverse[at][3..]));
            let loads = [[force, torque], [-force, -(torque + arm.cross(force))]];
            Row {
                entries: bodies
                    .into_iter()
                    .zip(loads)
                    .filter_map(|(body, load)| Some((body?, load)))
                    .collect(),
                rate: rates[at],
                bias: -crate::kernel::dot(&inverse[at], &flat([linear + omega.cross(vel), angular])),
                ..Row::new(Kind::Bilateral, values[at])
            }
        })
    }
}
