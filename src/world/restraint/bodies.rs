//! The bodies at one moment, and how impulses move them.

use crate::geometry::{Frame, Pose, turned};
use crate::numerics::Six;
use crate::world::forces::Forces;
use crate::world::rigid::{read_spin, write_spin};
use crate::world::{Mat3, Stage, Vec3, World};

pub(super) fn six(linear: Vec3, angular: Vec3) -> Six {
    Six::new(linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
}

pub(super) fn halves(six: &Six) -> (Vec3, Vec3) {
    (six.fixed_rows::<3>(0).into(), six.fixed_rows::<3>(3).into())
}

/// The planes follow the bodies, as if they were fixed ones.
#[derive(Clone, Default)]
pub(super) struct Bodies {
    pub frames: Vec<Frame>,
    /// S in M⁻¹ = S Sᵀ, for moving and for turning. Solvers work in these coordinates.
    roots: Vec<(f64, Option<Mat3>)>,
    pub accelerations: Vec<Six>,
    is_planar: bool,
    /// That of the model that it last read.
    revision: u64,
}

impl Bodies {
    pub fn read(&mut self, stage: &Stage, forces: &Forces, planes: &[Pose]) {
        let world = stage.world;
        self.is_planar = world.settings().planar;
        let (bodies, motion) = (world.model().bodies.items(), stage.motion);
        if self.revision != world.model().revision {
            self.revision = world.model().revision;
            self.frames = bodies
                .iter()
                .map(|_| Frame::ORIGIN)
                .chain(planes.iter().copied().map(Frame::still))
                .collect();
            self.roots = vec![(0.0, None); self.frames.len()];
        }
        for (row, (frame, roots)) in
            self.frames.iter_mut().zip(&mut self.roots).take(bodies.len()).enumerate()
        {
            (frame.pose.pos, frame.vel, roots.0) =
                (motion.pos(row), motion.vel(row), forces.inverse_masses[row].sqrt());
        }
        for &row in &forces.rigid_rows {
            self.frames[row] = world.frame_in(row, motion);
            let free = bodies[row].rigid().filter(|_| self.is_free(row));
            self.roots[row].1 =
                free.map(|rigid| rigid.inertia.root_of_inverse(&self.frames[row].pose.rot, self.is_planar));
        }
    }

    /// Takes them from the rates of a state, which start at its velocities.
    pub fn read_accelerations(&mut self, world: &World, rates: &[f64]) {
        self.accelerations.clear();
        self.accelerations.extend((0..world.body_count()).map(|body| read_rate(world, body, rates)));
        self.accelerations.resize(self.frames.len(), Six::zeros());
    }

    pub fn is_free(&self, body: usize) -> bool {
        self.roots[body].0 > 0.0
    }

    /// Sᵀ j
    #[inline(always)]
    pub fn scale(&self, body: usize, row: &Six) -> Six {
        let ((root, turning), (linear, angular)) = (&self.roots[body], halves(row));
        let scaled =
            six(*root * linear, turning.as_ref().map_or(Vec3::zeros(), |root| root.tr_mul(&angular)));
        if !self.is_planar {
            return scaled;
        }
        // What is left of a row across the plane is rounding.
        let kept = Six::new(scaled[0], scaled[1], 0.0, 0.0, 0.0, scaled[5]);
        if row[0].abs() + row[1].abs() + row[5].abs() > 1e-12 * row.amax() { kept } else { Six::zeros() }
    }

    /// S z
    #[inline(always)]
    pub fn unscale(&self, body: usize, scaled: &Six) -> Six {
        let ((root, turning), (linear, angular)) = (&self.roots[body], halves(scaled));
        six(*root * linear, turning.as_ref().map_or(Vec3::zeros(), |root| root * angular))
    }

    /// M⁻¹ j
    pub fn response(&self, body: usize, row: &Six) -> Six {
        self.unscale(body, &self.scale(body, row))
    }
}

/// Where a part of a body's velocity or ω lies, counted from the first velocity of a compact state.
#[inline]
pub(super) fn rate_index(world: &World, body: usize, part: usize) -> Option<usize> {
    let len = world.body_count();
    if part < 3 {
        Some(part * len + body)
    } else {
        world.spin_index(body, len).map(|at| at + 1 + part - 3 * len)
    }
}

/// Each part that the body has, with that place.
pub(super) fn rate_indices(world: &World, body: usize) -> impl Iterator<Item = (usize, u32)> {
    (0..6).filter_map(move |part| Some((part, rate_index(world, body, part)? as u32)))
}

#[inline]
pub(super) fn read_rate(world: &World, body: usize, rates: &[f64]) -> Six {
    let read = |first: usize, stride: usize| {
        Vec3::new(rates[first], rates[first + stride], rates[first + 2 * stride])
    };
    six(read(body, world.body_count()), rate_index(world, body, 3).map_or(Vec3::zeros(), |at| read(at, 1)))
}

#[inline]
pub(super) fn write_rate(world: &World, body: usize, rate: &Six, rates: &mut [f64]) {
    (0..3).for_each(|axis| rates[axis * world.body_count() + body] = rate[axis]);
    if let Some(at) = rate_index(world, body, 3) {
        rates[at..at + 3].copy_from_slice(&rate.as_slice()[3..]);
    }
}

#[inline]
pub(super) fn add_rate(world: &World, body: usize, change: &Six, rates: &mut [f64]) {
    write_rate(world, body, &(read_rate(world, body, rates) + change), rates);
}

/// Moves and turns a body of a compact state, and keeps its momenta about its centre.
pub(super) fn displace(world: &World, body: usize, by: &Six, y: &mut [f64]) {
    let len = world.body_count();
    (0..3).for_each(|axis| y[axis * len + body] += by[axis]);
    if let (Some(at), Some(rigid)) = (world.spin_index(body, len), world.model().bodies.items()[body].rigid())
    {
        let (rot, omega) = read_spin(&y[at..]);
        let next = turned(rot, halves(by).1);
        let omega = rigid.inertia.response(next, rigid.inertia.momentum(rot, omega), world.settings().planar);
        write_spin(&mut y[at..], (next, omega));
    }
}
