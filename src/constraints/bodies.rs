//! The bodies at one moment, and their places in a compact state.

use super::mass::MassOperator;
use crate::forces::Forces;
use crate::geometry::{Frame, Pose, Vec3, turned};
use crate::model::{Context, Model, Stage, read_spin, write_spin};
use crate::numerics::Six;

pub(crate) fn six(linear: Vec3, angular: Vec3) -> Six {
    Six::new(linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
}

pub(crate) fn halves(six: &Six) -> (Vec3, Vec3) {
    (six.fixed_rows::<3>(0).into(), six.fixed_rows::<3>(3).into())
}

/// The planes follow the bodies, as if they were fixed ones.
#[derive(Clone, Default)]
pub(crate) struct Bodies {
    pub frames: Vec<Frame>,
    pub mass: MassOperator,
    pub accelerations: Vec<Six>,

    /// That of the model that it last read.
    revision: u64,
}

impl Bodies {
    pub fn read(&mut self, stage: &Stage, forces: &Forces, planes: &[Pose]) {
        let (cx, motion) = (&stage.cx, stage.motion);
        if self.revision != cx.revision {
            self.revision = cx.revision;
            self.frames = vec![Frame::ORIGIN; cx.body_count()];
            self.frames.extend(planes.iter().copied().map(Frame::still));
            self.mass = MassOperator::new(self.frames.len());
        }
        for (row, frame) in self.frames[..cx.body_count()].iter_mut().enumerate() {
            (frame.pose.pos, frame.vel) = (motion.pos(row), motion.vel(row));
        }
        forces.rigid_rows.iter().for_each(|&row| self.frames[row] = cx.frame_in(row, motion));
        self.mass.read(cx, forces, &self.frames);
    }

    /// Reads all but the particles again.
    pub fn read_rigid(&mut self, stage: &Stage, forces: &Forces) {
        forces.rigid_rows.iter().for_each(|&row| self.frames[row] = stage.cx.frame_in(row, stage.motion));
        self.mass.read_turns(&stage.cx, forces, &self.frames);
    }

    /// Takes them from the rates of a state, which start at its velocities.
    pub fn read_accelerations(&mut self, model: &Model, rates: &[f64]) {
        self.accelerations.clear();
        self.accelerations.extend((0..model.body_count()).map(|body| read_rate(model, body, rates)));
        self.accelerations.resize(self.frames.len(), Six::zeros());
    }
}

/// Where a part of a body's velocity or ω lies, counted from the first velocity of a compact state.
#[inline]
pub(crate) fn rate_index(model: &Model, body: usize, part: usize) -> Option<usize> {
    let len = model.body_count();
    if part < 3 {
        Some(part * len + body)
    } else {
        model.spin_index(body, len).map(|at| at + 1 + part - 3 * len)
    }
}

/// Each part that the body has, with that place.
pub(crate) fn rate_indices(model: &Model, body: usize) -> impl Iterator<Item = (usize, u32)> {
    (0..6).filter_map(move |part| Some((part, rate_index(model, body, part)? as u32)))
}

#[inline]
pub(crate) fn read_rate(model: &Model, body: usize, rates: &[f64]) -> Six {
    let read = |first: usize, stride: usize| {
        Vec3::new(rates[first], rates[first + stride], rates[first + 2 * stride])
    };
    six(read(body, model.body_count()), rate_index(model, body, 3).map_or(Vec3::zeros(), |at| read(at, 1)))
}

#[inline]
pub(crate) fn write_rate(model: &Model, body: usize, rate: &Six, rates: &mut [f64]) {
    (0..3).for_each(|axis| rates[axis * model.body_count() + body] = rate[axis]);
    if let Some(at) = rate_index(model, body, 3) {
        rates[at..at + 3].copy_from_slice(&rate.as_slice()[3..]);
    }
}

#[inline]
pub(super) fn add_rate(model: &Model, body: usize, change: &Six, rates: &mut [f64]) {
    write_rate(model, body, &(read_rate(model, body, rates) + change), rates);
}

/// Moves and turns a body of a compact state, and keeps its momenta about its centre.
pub(crate) fn displace(cx: &Context, body: usize, by: &Six, y: &mut [f64]) {
    let len = cx.body_count();
    (0..3).for_each(|axis| y[axis * len + body] += by[axis]);
    if let (Some(at), Some(rigid)) = (cx.spin_index(body, len), cx.bodies.items()[body].rigid()) {
        let (rot, omega) = read_spin(&y[at..]);
        let next = turned(rot, halves(by).1);
        let omega = rigid.inertia.response(next, rigid.inertia.momentum(rot, omega), cx.settings.planar);
        write_spin(&mut y[at..], (next, omega));
    }
}
