//! Featherstone's articulated-body algorithm, as a factor S of the inverse mass matrix: M⁻¹ = S Sᵀ.
//!
//! Sᵀ takes a load from the leaves to the root, and S a motion back out, each in time linear in the axes. Between the
//! two the mass is the identity, as the solvers want it.

use nalgebra::Matrix6;

use super::JointTrees;
use super::kinematics::at_point;
use crate::constraints::{halves, six};
use crate::geometry::{Mat3, Vec3};
use crate::model::Context;
use crate::numerics::{BlockRows, Six};

#[derive(Default)]
pub(super) struct Buffers {
    /// By link, in world axes about its centre.
    inertias: Vec<Mat3>,
    /// By axis.
    articulated: Vec<Matrix6<f64>>,
    /// One scaled row, and the blocks that it has touched.
    row: Vec<Six>,
    touched: Vec<usize>,
}

/// Forces on the trees.
#[derive(Clone)]
pub(crate) struct TreeLoads {
    /// By axis: the spatial force on the links that it is the last to move, and the effort along it.
    spatial: Vec<Six>,
    pub efforts: Vec<f64>,
}

impl TreeLoads {
    pub fn less(mut self, other: &Self) -> Self {
        self.spatial.iter_mut().zip(&other.spatial).for_each(|(own, other)| *own -= other);
        self.efforts.iter_mut().zip(&other.efforts).for_each(|(own, other)| *own -= other);
        self
    }
}

impl JointTrees {
    /// For the links as last placed. `added` gives what is to be added to an axis's diagonal entry, from its pivot.
    pub fn factor(&mut self, cx: &Context, mut added: impl FnMut(usize, f64) -> f64) {
        let Buffers { inertias, articulated, .. } = &mut self.buffers;
        articulated.clear();
        articulated.resize(self.axes.len(), Matrix6::zeros());
        inertias.clear();
        for link in &self.links {
            let (body, (pos, rot)) = (&cx.bodies.items()[link.row], self.poses[link.row]);
            let (rot, arm) = (rot.to_rotation_matrix().into_inner(), (pos - link.origin).cross_matrix());
            let (inertia, moment) = (rot * body.inertia() * rot.transpose(), body.mass * arm);
            inertias.push(inertia);
            if let Some(sum) = link.last_axis.map(|axis| &mut articulated[axis]) {
                let about_origin = inertia - moment * arm;
                for col in 0..3 {
                    sum[(col, col)] += body.mass;
                    for row in 0..3 {
                        sum[(row, 3 + col)] -= moment[(row, col)];
                        sum[(3 + row, col)] += moment[(row, col)];
                        sum[(3 + row, 3 + col)] += about_origin[(row, col)];
                    }
                }
            }
        }
        for (at, axis) in self.axes.iter_mut().enumerate().rev() {
            let (earlier, [own, ..]) = articulated.split_at_mut(at) else { break };
            let momentum = *own * axis.twist;
            let pivot = momentum.dot(&axis.twist).max(0.0);
            let inverse = 1.0 / (pivot + added(at, pivot)).max(f64::MIN_POSITIVE);
            (axis.response, axis.inverse_root) = (inverse * momentum, inverse.sqrt());
            if let Some(parent) = axis.parent {
                for col in 0..6 {
                    (0..6).for_each(|row| {
                        earlier[parent][(row, col)] += own[(row, col)] - axis.response[row] * momentum[col]
                    });
                }
            }
        }
    }

    pub fn no_loads(&self) -> TreeLoads {
        TreeLoads { spatial: vec![Six::zeros(); self.len()], efforts: vec![0.0; self.len()] }
    }

    /// The axis that moves a body last, and the spatial force of a force and a torque about its centre.
    #[inline]
    fn spatial_force(&self, row: usize, load: &Six) -> Option<(usize, Six)> {
        let (link, (force, torque)) = (&self.links[(*self.places.get(row)?)?], halves(load));
        Some((link.last_axis?, six(force, torque + (self.poses[row].0 - link.origin).cross(&force))))
    }

    /// What is no link takes none.
    #[inline]
    pub fn add_load(&self, loads: &mut TreeLoads, row: usize, load: &Six) {
        self.spatial_force(row, load).into_iter().for_each(|(axis, force)| loads.spatial[axis] += force);
    }

    /// The same for a force at a point.
    pub fn add_force_at(&self, loads: &mut TreeLoads, row: usize, point: Vec3, force: Vec3) {
        let arm = point - self.poses.get(row).map_or(point, |pose| pose.0);
        self.add_load(loads, row, &six(force, arm.cross(&force)));
    }

    /// Adds the weights, less the forces that would keep these speeds steady. It needs the factors.
    pub fn add_inertial_loads(&self, cx: &Context, speeds: &[f64], loads: &mut TreeLoads) {
        let (velocities, mut accelerations, mut carrier) =
            (self.velocities(speeds), Vec::<Six>::with_capacity(self.len()), Six::zeros());
        for (axis, &speed) in self.axes.iter().zip(speeds) {
            carrier = if axis.is_carried {
                axis.parent.map_or(Six::zeros(), |parent| velocities[parent])
            } else {
                carrier
            };
            let ((vel, omega), (slide, turn)) = (halves(&carrier), halves(&(speed * axis.twist)));
            let own = six(omega.cross(&slide) + vel.cross(&turn), omega.cross(&turn));
            accelerations.push(axis.parent.map_or(own, |parent| accelerations[parent] + own));
        }
        for (link, inertia) in self.links.iter().zip(&self.buffers.inertias) {
            let Some(axis) = link.last_axis else { continue };
            let arm = self.poses[link.row].0 - link.origin;
            let ((vel, omega), (linear, angular)) =
                (at_point(&velocities[axis], arm), at_point(&accelerations[axis], arm));
            let force = cx.bodies.items()[link.row].mass * (cx.settings.gravity - linear - omega.cross(&vel));
            loads.spatial[axis] +=
                six(force, arm.cross(&force) - inertia * angular - omega.cross(&(inertia * omega)));
        }
    }

    /// Sᵀ times the impulse of these loads over this time.
    pub fn scale(&self, TreeLoads { mut spatial, efforts }: TreeLoads, time: f64) -> Vec<Six> {
        let mut scaled = vec![Six::zeros(); self.blocks];
        for (at, axis) in self.axes.iter().enumerate().rev() {
            let (force, effort) = (spatial[at], efforts[at] + spatial[at].dot(&axis.twist));
            scaled[axis.place / 6][axis.place % 6] = time * effort * axis.inverse_root;
            axis.parent.into_iter().for_each(|parent| spatial[parent] += force - effort * axis.response);
        }
        scaled
    }

    /// S z: the change of each axis's speed.
    pub fn unscale(&self, scaled: &[Six]) -> Vec<f64> {
        let (mut changes, mut spatial) =
            (Vec::with_capacity(self.len()), Vec::<Six>::with_capacity(self.len()));
        for axis in &self.axes {
            let carried = axis.parent.map_or(Six::zeros(), |parent| spatial[parent]);
            let change =
                scaled[axis.place / 6][axis.place % 6] * axis.inverse_root - axis.response.dot(&carried);
            changes.push(change);
            spatial.push(carried + change * axis.twist);
        }
        changes
    }

    /// Adds Sᵀ j to the matrix, for the row j that has these loads on bodies and these efforts along axes.
    pub fn push_row(
        &mut self,
        matrix: &mut BlockRows,
        loads: &[(usize, Six)],
        efforts: impl Iterator<Item = (usize, f64)>,
    ) {
        let (mut row, mut touched) =
            (std::mem::take(&mut self.buffers.row), std::mem::take(&mut self.buffers.touched));
        row.resize(self.blocks, Six::zeros());
        let of_loads = loads
            .iter()
            .filter_map(|(body, load)| self.spatial_force(*body, load))
            .map(|(axis, force)| (axis, force, 0.0));
        for (first, mut force, mut given) in
            of_loads.chain(efforts.map(|(axis, effort)| (axis, Six::zeros(), effort)))
        {
            let mut next = Some(first);
            while let Some(axis) = next.map(|at| &self.axes[at]) {
                let (effort, block) = (std::mem::take(&mut given) + force.dot(&axis.twist), axis.place / 6);
                row[block][axis.place % 6] += effort * axis.inverse_root;
                touched.extend((touched.last() != Some(&block)).then_some(block));
                (force, next) = (force - effort * axis.response, axis.parent);
            }
        }
        touched.sort_unstable();
        touched.dedup();
        matrix.push(touched.drain(..).map(|block| (block, std::mem::take(&mut row[block]))));
        (self.buffers.row, self.buffers.touched) = (row, touched);
    }
}
