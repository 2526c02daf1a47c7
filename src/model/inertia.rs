//! A rigid body's inertia, and how it turns with and without a torque.

use super::Lock;
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Quat, Vec3, turned};
use crate::text;

/// In the body's axes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inertia {
    pub matrix: Mat3,
    /// The principal axes, as columns, and their moments.
    pub axes: Mat3,
    pub moments: Vec3,
    /// S in I⁻¹ = S Sᵀ.
    root: Mat3,
    /// The axes of the world about which it can't turn.
    pub locked: [bool; 3],
}

impl Inertia {
    /// Refuses one that is not symmetric and positive definite.
    pub fn new(matrix: Mat3) -> Result<Self> {
        crate::check::all_finite("inertia", matrix.as_slice())?;
        if (matrix - matrix.transpose()).amax() > 1e-9 * matrix.amax() {
            return Err(Error::invalid("`inertia` must be a symmetric matrix"));
        }
        let is_diagonal = matrix == Mat3::from_diagonal(&matrix.diagonal());
        let (mut axes, mut moments) = (Mat3::identity(), matrix.diagonal());
        if !is_diagonal {
            let found = (matrix / matrix.amax()).symmetric_eigen();
            (axes, moments) = (found.eigenvectors, found.eigenvalues * matrix.amax());
            axes *= axes.determinant().signum();
        }
        if !moments.iter().all(|moment| moment.is_normal() && *moment > 0.0) {
            return Err(impossible(moments, "one is not positive")
                .with_help("even a thin rod has a small moment about its length"));
        }
        Ok(Self {
            matrix,
            axes,
            moments,
            locked: [false; 3],
            root: axes * Mat3::from_diagonal(&moments.map(|it| it.sqrt().recip())),
        })
    }

    /// Refuses one that no body can have. The equations of motion take it, and model files may hold it.
    pub fn check_triangle(&self) -> Result<()> {
        // The margin lets a flat plate's moments be rounded to three digits.
        if self.moments.max() > 1.005 * (self.moments.sum() - self.moments.max()) {
            return Err(impossible(self.moments, "one is more than the sum of the other two")
                .with_help("check the moments, or give a `shape` and leave `inertia` out"));
        }
        Ok(())
    }

    /// I ω, in world axes.
    pub fn momentum(&self, rot: Quat, omega: Vec3) -> Vec3 {
        rot * (self.matrix * rot.inverse_transform_vector(&omega))
    }

    /// I⁻¹ τ, in world axes. In the plane it turns about z alone.
    pub fn response(&self, rot: Quat, torque: Vec3, is_planar: bool) -> Vec3 {
        if self.is_locked() {
            let root = self.locked_root(rot.to_rotation_matrix().matrix(), is_planar);
            return root * root.tr_mul(&torque);
        }
        if is_planar {
            return Vec3::ith(2, torque.z / self.momentum(rot, Vec3::z()).z);
        }
        rot * (self.axes
            * self.axes.tr_mul(&rot.inverse_transform_vector(&torque)).component_div(&self.moments))
    }

    /// The matrix of [`Self::response`].
    pub fn inverse(&self, rot: Quat, is_planar: bool) -> Mat3 {
        Mat3::from_columns(&[0, 1, 2].map(|axis| self.response(rot, Vec3::ith(axis, 1.0), is_planar)))
    }

    /// −I⁻¹ (ω × I ω), by Euler's equations. It is exactly 0 where the moments are equal.
    pub fn gyroscopic(&self, rot: Quat, omega: Vec3) -> Vec3 {
        if self.is_locked() {
            return self.response(rot, self.momentum(rot, omega).cross(&omega), false);
        }
        let (own, moments) = (self.axes.tr_mul(&rot.inverse_transform_vector(&omega)), self.moments);
        let part = |axis: usize, _| {
            let [next, last] = [1, 2].map(|ahead| (axis + ahead) % 3);
            (moments[next] - moments[last]) / moments[axis] * own[next] * own[last]
        };
        rot * (self.axes * Vec3::from_fn(part))
    }

    /// S in I⁻¹ = S Sᵀ, in world axes.
    pub fn root_of_inverse(&self, rot: &Mat3, is_planar: bool) -> Mat3 {
        if self.is_locked() {
            return self.locked_root(rot, is_planar);
        }
        if is_planar {
            let z = rot.row(2).transpose();
            return Mat3::from_diagonal(&Vec3::ith(2, z.dot(&(self.matrix * z)).sqrt().recip()));
        }
        rot * self.root
    }

    #[inline]
    fn is_locked(&self) -> bool {
        self.locked != [false; 3]
    }

    /// The same for the block of I on the free axes. With I = L Lᵀ there, S is L⁻ᵀ.
    fn locked_root(&self, rot: &Mat3, is_planar: bool) -> Mat3 {
        let is_free = |axis: usize| !(self.locked[axis] || (is_planar && Lock::PLANAR.rot[axis]));
        let kept = |all: Mat3, rest: f64| {
            Mat3::from_fn(
                |i, j| if is_free(i) && is_free(j) { all[(i, j)] } else { f64::from(i == j) * rest },
            )
        };
        let lower =
            kept(rot * self.matrix * rot.transpose(), self.moments.max()).cholesky().map(|it| it.unpack());
        kept(
            lower.and_then(|it| it.solve_lower_triangular(&Mat3::identity())).unwrap_or_default().transpose(),
            0.0,
        )
    }

    /// The rotation and ω after a time `h` without a torque. The energy is split into that of a ball
    /// and two rests, each an exact turn, which is symplectic and keeps the angular momentum.
    pub fn coast(&self, mut rot: Quat, omega: Vec3, h: f64) -> (Quat, Vec3) {
        if self.is_locked() {
            // The midpoint rule, which is exact about one axis.
            let mean = omega + h / 2.0 * self.gyroscopic(rot, omega);
            return (turned(rot, h * mean), omega + h * self.gyroscopic(turned(rot, h / 2.0 * mean), mean));
        }
        let (momentum, mut order) = (self.momentum(rot, omega), [0, 1, 2]);
        order.sort_by(|&a, &b| self.moments[a].total_cmp(&self.moments[b]));
        let [least, middle, most] = order;
        for (index, share) in [(least, 0.5), (most, 1.0), (least, 0.5)] {
            let (axis, excess) =
                (rot * self.axes.column(index), 1.0 / self.moments[index] - 1.0 / self.moments[middle]);
            if excess != 0.0 {
                rot = turned(rot, share * h * excess * axis.dot(&momentum) * axis);
            }
        }
        rot = turned(rot, h / self.moments[middle] * momentum);
        (rot, self.response(rot, momentum, false))
    }
}

fn impossible(moments: Vec3, why: &str) -> Error {
    Error::invalid(format!(
        "no body has this `inertia`: of its principal moments {}, {why}",
        text::point(moments)
    ))
}
