//! Hinges and sliders in series between two bodies, with nothing that has a mass between them. A universal joint is one.
//!
//! Locked axes make the series up to six, so that its six coordinates follow from the two poses by Newton's method.
//! The inverse of the axes' Jacobian then has a row for each: the locked ones are constraints.

use nalgebra::Matrix6;
use smallvec::SmallVec;

use super::{JointRows, JointType, tolerance};
use crate::collision::RELATIVE_TOLERANCE;
use crate::constraints::{Owner, Row, RowKind, halves, six};
use crate::error::{Error, Result};
use crate::geometry::{Frame, Pose, Screw, Vec3};
use crate::model::{Columns, Coordinate, JointData, JointForm, JointKind, Model};
use crate::numerics::Six;

pub(crate) static SERIAL_HINGE: JointType = JointType::new(kind("serial_hinge", "angle"), add_rows);
pub(crate) static SERIAL_SLIDER: JointType = JointType::new(kind("serial_slider", "offset"), add_rows);

const fn kind(name: &'static str, coordinate: &'static str) -> JointKind {
    let coordinate = Some(Coordinate { name: coordinate, is_integrated: true, read });
    JointKind { coordinate, ..JointKind::new(name, JointForm::Series) }
}

/// From the second body of its joints to the first.
#[derive(Clone)]
pub(crate) struct Series {
    /// In the second body's axes, with all coordinates at 0. Each has the place of its joint, unless it is locked.
    pub axes: [(Screw, Option<usize>); 6],
    /// The first body's pose then, in the same axes.
    pub zero: Pose,
    size: f64,
}

/// A series at one moment.
pub(crate) struct Solution {
    pub values: Six,
    /// By columns, each axis's velocity at the first body's centre and its ω, in world axes.
    twists: Matrix6<f64>,
    pub inverse: Matrix6<f64>,
}

/// The vector of `candidates` that has most left outside the span of `basis`, which then gains it.
fn extend_basis(basis: &mut SmallVec<[Six; 6]>, candidates: impl Iterator<Item = Six>) -> Option<usize> {
    let rest = |vector: Six| basis.iter().fold(vector, |rest, known| rest - known.dot(&rest) * known);
    let (place, best) =
        candidates.map(rest).enumerate().max_by(|a, b| a.1.norm_squared().total_cmp(&b.1.norm_squared()))?;
    basis.push(best.try_normalize(1e-6)?);
    Some(place)
}

impl Series {
    /// That of one of its joints. `None` if their axes are not independent.
    pub fn of(joint: &JointData, model: &Model) -> Option<Self> {
        Self::new(
            model
                .linked_to(joint)
                .map(|(place, it, _)| Some((it.screw(1)?, place)))
                .collect::<Option<_>>()?,
            joint.zero_pose(0)?,
        )
    }

    pub fn new(own: SmallVec<[(Screw, usize); 6]>, zero: Pose) -> Option<Self> {
        let arms = own.iter().filter(|it| it.0.turns).map(|it| (it.0.point - zero.pos).norm());
        let size = Some(arms.fold(0.0, f64::max)).filter(|&arm| arm > 1e-9).unwrap_or(1.0);
        let scaled = |screw: &Screw| {
            let (linear, angular) = screw.twist(zero.pos);
            six(if screw.turns { linear / size } else { linear }, angular)
        };
        let (mut all, mut turns, units) =
            (SmallVec::new(), SmallVec::new(), [Vec3::x(), Vec3::y(), Vec3::z()]);
        for (screw, _) in &own {
            extend_basis(&mut all, [scaled(screw)].into_iter())?;
            extend_basis(&mut turns, screw.turns.then(|| six(screw.direction, Vec3::zeros())).into_iter());
        }
        let mut axes: SmallVec<[_; 6]> = own.iter().map(|&(screw, place)| (screw, Some(place))).collect();
        // Beside the first axis of their kind, the locked ones keep their angles to that, so they add no singular pose.
        for is_turn in [true, false] {
            let first = axes.iter().position(|it| it.1.is_some() && it.0.turns == is_turn).unwrap_or(0);
            let screws = units.map(|direction| Screw { direction, turns: is_turn, ..axes[first].0 });
            while if is_turn { turns.len() < 3 } else { all.len() < 6 } {
                let best = match is_turn {
                    true => extend_basis(&mut turns, units.into_iter().map(|it| six(it, Vec3::zeros())))?,
                    false => extend_basis(&mut all, screws.iter().map(scaled))?,
                };
                if is_turn {
                    extend_basis(&mut all, [scaled(&screws[best])].into_iter())?;
                }
                axes.insert(first + 1, (screws[best], None));
            }
        }
        Some(Self { axes: axes.into_inner().ok()?, zero, size })
    }

    /// For the poses of the first body and the second, from a `guess` of each joint's coordinate by its place.
    pub fn solve(&self, [a, b]: [&Pose; 2], guess: impl Fn(usize) -> f64) -> Solution {
        const MAX_ROUNDS: usize = 30;
        let mut values = Six::from_fn(|at, _| self.axes[at].1.map_or(0.0, &guess));
        let (mut twists, mut inverse, mut last) = (Matrix6::zeros(), Matrix6::zeros(), f64::INFINITY);
        for _ in 0..MAX_ROUNDS {
            let mut pose = *b;
            for (at, (screw, _)) in self.axes.iter().enumerate() {
                let (linear, angular) = screw.placed(&pose).twist(a.pos);
                twists.set_column(at, &six(linear, angular));
                pose = pose.then(&screw.displacement(values[at]));
            }
            pose = pose.then(&self.zero);
            inverse = twists.try_inverse().unwrap_or(Matrix6::repeat(f64::NAN));
            let change = inverse
                * six(
                    a.pos - pose.pos,
                    Pose { rot: a.rot * pose.rot.transpose(), ..pose }.rotation().scaled_axis(),
                );
            let share = |at: usize| change[at].abs() / if self.axes[at].0.turns { 1.0 } else { self.size };
            let turn = (0..6).filter(|&at| self.axes[at].0.turns).map(share).fold(0.0, f64::max);
            values += change * (0.5 / turn).min(1.0);
            let left = (0..6).map(share).fold(0.0, f64::max);
            if left < 1e-13 || (left < 1e-8 && left > 0.5 * std::mem::replace(&mut last, left)) {
                break;
            }
        }
        Solution { values, twists, inverse }
    }

    fn solve_at(&self, frames: [&Frame; 2], model: &Model, motion: Columns) -> (Solution, Six) {
        let guess = |place: usize| motion.variable(model.joints.items()[place].coordinate_slot(model));
        let ([a, b], solution) = (frames, self.solve(frames.map(|it| &it.pose), guess));
        let rates = solution.inverse * six(a.vel - b.velocity_at(a.pose.pos), a.omega - b.omega);
        (solution, rates)
    }
}

fn read(joint: &JointData, model: &Model, motion: Columns) -> [f64; 2] {
    let [a, b] = [0, 1]
        .map(|side| model.row_of(&joint.ends[side]).map_or(Frame::ORIGIN, |row| model.frame_in(row, motion)));
    let found = Series::of(joint, model).and_then(|series| {
        let is_own = |place: usize| model.joints.items()[place].coordinate_index == joint.coordinate_index;
        let (at, (solution, rates)) = (
            series.axes.iter().position(|it| it.1.is_some_and(is_own))?,
            series.solve_at([&a, &b], model, motion),
        );
        // One that is right keeps its bits, so that a second reading is no edit.
        let known = motion.variable(joint.coordinate_slot(model));
        let is_right = (solution.values[at] - known).abs() <= 4e-15 * (1.0 + known.abs());
        Some([if is_right { known } else { solution.values[at] }, rates[at]])
    });
    found.unwrap_or([f64::NAN; 2])
}

/// The first joint adds the rows of all.
fn add_rows(out: &mut JointRows, joint: &JointData) -> Result<()> {
    let (cx, first) = (&out.stage.cx, out.owner);
    if !cx.leads(out.place()) {
        return Ok(());
    }
    let series = Series::of(joint, cx)
        .ok_or_else(|| Error::invalid("the axes of these joints are not independent"))?;
    let bodies = [0, 1].map(|side| cx.row_of(&joint.ends[side]));
    let [a, b] = bodies.map(|body| body.map_or(&Frame::ORIGIN, |body| &out.bodies.frames[body]));
    let ((Solution { values, twists, inverse }, rates), arm) =
        (series.solve_at([a, b], cx, out.stage.motion), a.pose.pos - b.pose.pos);

    // The first body's acceleration, if neither the second nor any coordinate accelerates. It is summed as a spatial one.
    let (mut vel, mut omega) = (b.velocity_at(a.pose.pos), b.omega);
    let (mut linear, mut angular) = (-omega.cross(&b.vel), Vec3::zeros());
    for (twist, &rate) in twists.column_iter().zip(&rates) {
        let (slide, turn) = halves(&(twist * rate));
        (linear, angular) = (linear + omega.cross(&slide) + vel.cross(&turn), angular + omega.cross(&turn));
        (vel, omega) = (vel + slide, omega + turn);
    }
    let biases = -inverse * six(linear + omega.cross(&vel), angular);

    let row = |at: usize, owner: Owner| {
        let (force, torque) = halves(&inverse.row(at).transpose());
        let tolerance =
            if series.axes[at].0.turns { RELATIVE_TOLERANCE } else { tolerance(series.size, a.pose.pos) };
        let loads = [six(force, torque), -six(force, torque + arm.cross(&force))];
        let entries = bodies.into_iter().zip(loads).filter_map(|(body, load)| Some((body?, load))).collect();
        Row {
            owner,
            kind: RowKind::Bilateral,
            entries,
            value: values[at],
            rate: rates[at],
            bias: biases[at],
            tolerance,
        }
    };
    out.rows.extend((0..6).filter(|&at| series.axes[at].1.is_none()).map(|at| row(at, first)));
    for (at, place) in (0..6).filter_map(|at| Some((at, series.axes[at].1?))) {
        out.owner = Owner::Joint(place);
        out.add_coordinate(&row(at, out.owner), &cx.joints.items()[place])?;
    }
    Ok(())
}
