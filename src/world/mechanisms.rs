//! A mechanism in its joints' coordinates: its accelerations, and the efforts that a motion needs.

use super::World;
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::model::JointId;
use crate::numerics::is_finite;

impl World {
    /// The rate of a hinge's, a slider's or a bead's speed.
    pub fn joint_acceleration(&self, id: JointId) -> Result<f64> {
        let (joint, reactions) = (self.rows_of_coordinates(&[id])?[0], self.reactions()?);
        if let Some(&(_, acceleration)) = reactions.of_rotors.iter().find(|it| it.0 == joint) {
            return Ok(acceleration);
        }
        let loads = reactions.loads();
        self.with_compact_state(|mut solver, y| solver.coordinate_acceleration(self.time(), y, joint, loads))
    }

    /// The mass matrix in these joints' coordinates, by rows. A joint that is not listed moves freely, or as its motor says.
    pub fn mass_matrix(&self, joints: &[JointId]) -> Result<Vec<Vec<f64>>> {
        let rows = self.rows_of_coordinates(joints)?;
        self.with_compact_state(|mut solver, y| solver.mass_matrix(self.time(), y, &rows))
    }

    /// The efforts that give these joints these accelerations now, against gravity and the other forces. Contacts are left
    /// out, as are actuators and these joints' own limits, friction, motors, servos and efforts. A joint that is not listed moves freely, or as its motor says.
    pub fn inverse_dynamics(&self, joints: &[JointId], accelerations: &[f64]) -> Result<Vec<f64>> {
        let rows = self.rows_of_coordinates(joints)?;
        all_finite("accelerations", accelerations)?;
        if accelerations.len() != joints.len() {
            let [wanted, given] = [joints.len(), accelerations.len()];
            return Err(Error::invalid(format!(
                "`accelerations` must have a number for each joint: {wanted}, not {given}"
            )));
        }
        let efforts = self.with_compact_state(|mut solver, y| {
            solver.inverse_dynamics(self.time(), y, &rows, accelerations)
        })?;
        self.require_finite(is_finite(&efforts), "an effort", || self.blame_load()).map(|()| efforts)
    }

    pub(super) fn rows_of_coordinates(&self, joints: &[JointId]) -> Result<Vec<usize>> {
        self.host.has_stepped.store(true, std::sync::atomic::Ordering::Relaxed);
        let mut seen = rustc_hash::FxHashSet::default();
        if joints.is_empty() {
            return Err(Error::invalid("`joints` must list a hinge, a slider or a bead, or several"));
        }
        let row = |&id: &JointId| {
            let (joint, row) = (self.joint_with(id, "speed")?, self.model().joints.row(id)?);
            if !joint.options.is_broken && seen.insert(row) {
                return Ok(row);
            }
            let fault = if joint.options.is_broken { "is broken" } else { "is listed twice" };
            Err(Error::invalid(format!("{} {fault}", self.model().describe_joint(joint))))
        };
        joints.iter().map(row).collect()
    }
}
