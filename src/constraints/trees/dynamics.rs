//! Featherstone's articulated-body algorithm, as a factor S of the inverse mass matrix: M⁻¹ = S Sᵀ.
//!
//! Sᵀ takes a load from the leaves to the root, and S a motion back out, each in time linear in the axes. Between the
//! two the mass is the identity, as the solvers want it.

use super::JointTrees;
use super::kinematics::at_point;
use crate::constraints::{halves, six};
use crate::geometry::{Mat3, Vec3};
use crate::model::Context;
use crate::numerics::{BlockRows, Packed, Six};
use crate::platform::simd::widest;

#[derive(Default)]
pub(super) struct Buffers {
    /// By link, in world axes about its centre.
    pub(super) inertias: Vec<Mat3>,
    /// By axis, the columns of its articulated inertia. Between uses they are 0.
    articulated: Vec<[Packed; 6]>,
    /// By axis, what a pass has found for it.
    pub(super) passed: Vec<Packed>,
    accelerations: Vec<Packed>,
    /// By block, up to three scaled rows; and the blocks that they have touched.
    rows: Vec<[Six; 3]>,
    touched: Vec<usize>,
}

/// Forces on the trees.
#[derive(Clone)]
pub(crate) struct TreeLoads {
    /// By axis: the spatial force on the links that it is the last to move, and the effort along it.
    pub(super) spatial: Vec<Packed>,
    pub efforts: Vec<f64>,
}

impl TreeLoads {
    pub fn with(mut self, other: &Self) -> Self {
        self.spatial.iter_mut().zip(&other.spatial).for_each(|(own, other)| *own = *own + *other);
        self.efforts.iter_mut().zip(&other.efforts).for_each(|(own, other)| *own += other);
        self
    }

    pub fn less(mut self, other: &Self) -> Self {
        self.spatial.iter_mut().zip(&other.spatial).for_each(|(own, other)| *own = *own - *other);
        self.efforts.iter_mut().zip(&other.efforts).for_each(|(own, other)| *own -= other);
        self
    }

    #[inline(always)]
    fn add(&mut self, (axis, force): (usize, Packed)) {
        self.spatial[axis] = self.spatial[axis] + force;
    }
}

/// The columns of a body's spatial inertia, about an origin from which its centre is at `arm`.
#[inline(always)]
fn spatial_inertia(mass: f64, own: &Mat3, arm: Vec3) -> [Packed; 6] {
    let ([[a, b, c]], [[x, y, z]]) = (arm.data.0, (mass * arm).data.0);
    let (xy, xz, yz) = (own.m12 - x * b, own.m13 - x * c, own.m23 - y * c);
    [
        Packed::of(&Six::new(mass, 0.0, 0.0, 0.0, z, -y)),
        Packed::of(&Six::new(0.0, mass, 0.0, -z, 0.0, x)),
        Packed::of(&Six::new(0.0, 0.0, mass, y, -x, 0.0)),
        Packed::of(&Six::new(0.0, -z, y, own.m11 + y * b + z * c, xy, xz)),
        Packed::of(&Six::new(z, 0.0, -x, xy, own.m22 + x * a + z * c, yz)),
        Packed::of(&Six::new(-y, x, 0.0, xz, yz, own.m33 + x * a + y * b)),
    ]
}

impl JointTrees {
    /// For the links as last placed. `added` gives what is to be added to an axis's diagonal entry, from its pivot.
    pub fn factor(&mut self, mut added: impl FnMut(usize, f64) -> f64) {
        widest(
            #[inline(always)]
            || {
                let Buffers { inertias, articulated, .. } = &mut self.buffers;
                articulated.resize(self.axes.len(), Default::default());
                inertias.clear();
                for link in &self.links {
                    let (pos, rot) = self.poses[link.row];
                    let rot = rot.to_rotation_matrix().into_inner();
                    let inertia = rot * link.inertia * rot.transpose();
                    inertias.push(inertia);
                    if let Some(axis) = link.last_axis {
                        let own = spatial_inertia(link.mass, &inertia, pos - link.origin);
                        articulated[axis].iter_mut().zip(own).for_each(|(sum, own)| *sum = *sum + own);
                    }
                }
                for (at, axis) in self.axes.iter_mut().enumerate().rev() {
                    let (earlier, [own, ..]) = articulated.split_at_mut(at) else { break };
                    let (own, [[a, b, c, d, e, f]]) = (std::mem::take(own), axis.twist.unpacked().data.0);
                    let momentum =
                        (own[0] * a + own[1] * b) + (own[2] * c + own[3] * d) + (own[4] * e + own[5] * f);
                    let pivot = momentum.dot(axis.twist).max(0.0);
                    let inverse = 1.0 / (pivot + added(at, pivot)).max(f64::MIN_POSITIVE);
                    (axis.response, axis.inverse_root) = (momentum * inverse, inverse.sqrt());
                    if let Some(parent) = axis.parent {
                        for ((sum, own), &part) in
                            earlier[parent].iter_mut().zip(&own).zip(&momentum.unpacked().data.0[0])
                        {
                            *sum = *sum + *own - axis.response * part;
                        }
                    }
                }
            },
        )
    }

    pub fn no_loads(&self) -> TreeLoads {
        TreeLoads { spatial: vec![Packed::default(); self.len()], efforts: vec![0.0; self.len()] }
    }

    /// The axis that moves a body last, and the spatial force of a force and a torque about its centre.
    #[inline(always)]
    fn spatial_force(&self, row: usize, load: &Six) -> Option<(usize, Packed)> {
        let (link, (force, torque)) = (&self.links[(*self.places.get(row)?)?], halves(load));
        Some((
            link.last_axis?,
            Packed::of(&six(force, torque + (self.poses[row].0 - link.origin).cross(&force))),
        ))
    }

    /// What is no link takes none.
    #[inline]
    pub fn add_load(&self, loads: &mut TreeLoads, row: usize, load: &Six) {
        self.spatial_force(row, load).into_iter().for_each(|force| loads.add(force));
    }

    /// The same for a force at a point.
    pub fn add_force_at(&self, loads: &mut TreeLoads, row: usize, point: Vec3, force: Vec3) {
        if let Some(pose) = self.poses.get(row) {
            self.add_load(loads, row, &six(force, (point - pose.0).cross(&force)));
        }
    }

    /// Adds the weights, less the forces that would keep these speeds steady. It needs the factors.
    pub fn add_inertial_loads(&mut self, cx: &Context, speeds: &[f64], loads: &mut TreeLoads) {
        widest(
            #[inline(always)]
            || {
                self.find_velocities(speeds);
                let Buffers { passed: velocities, accelerations, inertias, .. } = &mut self.buffers;
                let mut carrier = Packed::default();
                accelerations.resize(self.axes.len(), carrier);
                for (at, (axis, &speed)) in self.axes.iter().zip(speeds).enumerate() {
                    carrier = if axis.is_carried { axis.of_parent(velocities) } else { carrier };
                    let ((vel, omega), (slide, turn)) =
                        (halves(&carrier.unpacked()), halves(&(axis.twist * speed).unpacked()));
                    let own = six(omega.cross(&slide) + vel.cross(&turn), omega.cross(&turn));
                    accelerations[at] = axis.of_parent(accelerations) + Packed::of(&own);
                }
                for (link, inertia) in self.links.iter().zip(&*inertias) {
                    let Some(axis) = link.last_axis else { continue };
                    let arm = self.poses[link.row].0 - link.origin;
                    let ((vel, omega), (linear, angular)) =
                        (at_point(velocities[axis], arm), at_point(accelerations[axis], arm));
                    let force = link.mass * (cx.settings.gravity - linear - omega.cross(&vel));
                    loads.add((
                        axis,
                        Packed::of(&six(
                            force,
                            arm.cross(&force) - inertia * angular - omega.cross(&(inertia * omega)),
                        )),
                    ));
                }
            },
        )
    }

    /// Sᵀ times the impulse of these loads over this time.
    pub fn scale(&self, mut loads: TreeLoads, time: f64) -> Vec<Six> {
        let mut scaled = vec![Six::zeros(); self.blocks];
        for (at, axis) in self.axes.iter().enumerate().rev() {
            let (force, effort) = (loads.spatial[at], loads.efforts[at] + loads.spatial[at].dot(axis.twist));
            scaled[axis.block][axis.slot] = time * effort * axis.inverse_root;
            axis.parent.into_iter().for_each(|parent| loads.add((parent, force - axis.response * effort)));
        }
        scaled
    }

    /// S z: the change of each axis's speed.
    pub fn unscale(&mut self, scaled: &[Six]) -> Vec<f64> {
        let (mut changes, spatial) = (vec![0.0; self.len()], &mut self.buffers.passed);
        spatial.resize(self.axes.len(), Packed::default());
        for (at, (axis, change)) in self.axes.iter().zip(&mut changes).enumerate() {
            let carried = axis.of_parent(spatial);
            *change = scaled[axis.block][axis.slot] * axis.inverse_root - axis.response.dot(carried);
            spatial[at] = carried + axis.twist * *change;
        }
        changes
    }

    /// How these loads change the speeds in this time.
    pub fn changes(&mut self, loads: TreeLoads, time: f64) -> Vec<f64> {
        let scaled = self.scale(loads, time);
        self.unscale(&scaled)
    }

    /// Adds Sᵀ j to the matrix for each row j that has these loads. All are on the same bodies.
    pub fn push_loads<const N: usize>(&mut self, matrix: &mut BlockRows, rows: [&[(usize, Six)]; N]) {
        widest(
            #[inline(always)]
            || {
                for (entry, &(body, _)) in rows[0].iter().enumerate() {
                    let Some(axis) = self.places.get(body).and_then(|it| self.links[(*it)?].last_axis) else {
                        continue;
                    };
                    let force =
                        |row: usize| self.spatial_force(body, &rows[row][entry].1).unwrap_or_default().1;
                    self.pass_to_root::<N>(axis, std::array::from_fn(force), 0.0);
                }
                self.push_touched(matrix, N);
            },
        )
    }

    /// The same for the row of one of the `combinations`, times `sign`.
    pub fn push_coordinate(&mut self, matrix: &mut BlockRows, combination: usize, sign: f64) {
        for term in 0..self.combinations[combination].terms.len() {
            let (axis, weight) = self.combinations[combination].terms[term];
            self.pass_to_root(axis, [Packed::default()], sign * weight);
        }
        self.push_touched(matrix, 1);
    }

    /// The rows go together, since each step of one waits for the last.
    #[inline(always)]
    fn pass_to_root<const N: usize>(&mut self, first: usize, mut forces: [Packed; N], mut given: f64) {
        let (Buffers { rows, touched, .. }, mut next) = (&mut self.buffers, Some(first));
        rows.resize(self.blocks, Default::default());
        while let Some(axis) = next.map(|at| &self.axes[at]) {
            for (force, row) in forces.iter_mut().zip(&mut rows[axis.block]) {
                let effort = given + force.dot(axis.twist);
                row[axis.slot] += effort * axis.inverse_root;
                *force = *force - axis.response * effort;
            }
            if touched.last() != Some(&axis.block) {
                touched.push(axis.block);
            }
            (given, next) = (0.0, axis.parent);
        }
    }

    fn push_touched(&mut self, matrix: &mut BlockRows, count: usize) {
        let Buffers { rows, touched, .. } = &mut self.buffers;
        touched.sort_unstable();
        touched.dedup();
        (0..count).for_each(|at| {
            matrix.push(touched.iter().map(|&block| (block, std::mem::take(&mut rows[block][at]))))
        });
        touched.clear();
    }
}
