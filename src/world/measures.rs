//! What can be read off a world: energies, momenta, forces and counters.

use std::sync::Arc;

use super::{Workspace, World};
use crate::error::{Error, Result};
use crate::forces::Stencil;
use crate::geometry::{Quat, Vec3};
use crate::model::{BodyId, Columns, Function, Loads, Role, Stage, Total};
use crate::numerics::slope_at_zero;

impl World {
    /// Σ (m v² + ω·I ω)/2, over the bodies that are not animated, and the like for the joints' armature.
    pub fn kinetic_energy(&self) -> f64 {
        self.model().kinetic_energy_in(self.content.motion.columns())
    }

    /// The energy in gravity, springs with a `k`, gravitation and potentials.
    pub fn potential_energy(&self) -> Result<f64> {
        let energy =
            self.with_fresh_workspace(|workspace, stage| workspace.forces.potential_energy(stage))?;
        let blame = || self.with_fresh_workspace(|workspace, stage| workspace.forces.blame_energy(stage));
        self.require_finite(energy.is_finite(), "the potential energy", blame).map(|()| energy)
    }

    /// Kinetic plus potential energy.
    pub fn energy(&self) -> Result<f64> {
        Ok(self.kinetic_energy() + self.potential_energy()?)
    }

    /// The same for outputs, which show an energy that is not finite and go on.
    pub(crate) fn energy_to_show(&self) -> Result<f64> {
        self.with_fresh_workspace(|workspace, stage| workspace.forces.energy(stage))
    }

    /// Σ m v, over the bodies that are not animated.
    pub fn momentum(&self) -> Vec3 {
        self.model().total(Total::Momentum, self.content.motion.columns()).0
    }

    /// Σ m x × v + I ω, about the origin.
    pub fn angular_momentum(&self) -> Vec3 {
        self.angular_momentum_about([0.0; 3])
    }

    /// Σ m (x − point) × v + I ω, over the bodies that are not animated.
    pub fn angular_momentum_about(&self, point: impl Into<Vec3>) -> Vec3 {
        let (point, motion) = (point.into(), self.content.motion.columns());
        let orbital = self.model().free_masses(motion).map(|(m, x, v)| m * (x - point).cross(&v));
        orbital.chain(self.model().free_spins(motion).map(|(momentum, _)| momentum)).sum()
    }

    /// The centre of mass of all bodies. An empty world has none.
    pub fn center_of_mass(&self) -> Result<Vec3> {
        if self.body_count() == 0 {
            return Err(Error::invalid("a world without bodies has no center of mass"));
        }
        Ok(self.model().total(Total::CenterOfMass, self.content.motion.columns()).0)
    }

    /// Σ r · f over all forces between bodies, with r from centre to centre. The pressure is (Σ m v² + virial) / 3V.
    pub fn virial(&self) -> Result<f64> {
        let mut virial = self.with_fresh_workspace(|workspace, stage| workspace.forces.virial(stage))?;
        if self.is_constrained() {
            virial += self.reactions()?.virial;
        }
        self.require_finite(virial.is_finite(), "the virial", || self.blame_load()).map(|()| virial)
    }

    /// The rate at which `energy` changes: the power of all that has no potential.
    pub fn power(&self) -> Result<f64> {
        let mut loads = vec![0.0; 3 * self.body_count()];
        let mut power = self.with_fresh_workspace(|workspace, stage| {
            workspace.forces.add_to(stage, &mut Loads::new(&mut loads, self.body_count()), true)
        })?;
        if self.is_constrained() {
            let (motion, loads) = (self.content.motion.columns(), self.reactions()?);
            power += loads.stored_power;
            for row in self.model().own_rows() {
                let (force, torque) = loads.on(row);
                power += force.dot(&motion.vel(row)) + torque.dot(&self.model().spin_in(row, motion).1);
            }
        }
        self.require_finite(power.is_finite(), "the power", || self.blame_load()).map(|()| power)
    }

    /// The integral of `power`, while the `track_work` setting is on.
    pub fn work(&self) -> Result<f64> {
        if !self.settings().track_work {
            return Err(Error::invalid("`work` is not being tracked")
                .with_help("set `track_work` to true before the run"));
        }
        Ok(self.content.motion.work())
    }

    /// The force and the torque, apart from gravity.
    fn net_load(&self, id: BodyId) -> Result<(Vec3, Vec3)> {
        let (row, len, spin) = (self.body_row(id)?, self.body_count(), self.properties(id)?.spin);
        let (force, torque) = self.with_fresh_workspace(|workspace, stage| {
            let ((loads, torques), version) = &mut workspace.net_forces;
            if version.take() != Some(self.version) || workspace.forces.calls_closures {
                loads.clear();
                loads.resize(3 * len, 0.0);
                workspace.forces.add_with_supports(stage, &mut Loads::new(loads, len))?;
                torques.clone_from(&workspace.forces.torques);
            }
            *version = Some(self.version);
            Ok((Loads::new(loads, len).get(row), spin.map_or(Vec3::zeros(), |spin| torques.0[spin as usize])))
        })?;
        if !force.iter().chain(&torque).all(|it| it.is_finite()) {
            let reading = format!("the force on {}", self.model().describe_row(row));
            self.require_finite(false, &reading, || self.blame_load())?;
        }
        if !self.is_constrained() {
            return Ok((force, torque));
        }
        let (push, turn) = self.reactions_on(Some(row))?.on(row);
        Ok((force + push, torque + if spin.is_some() { turn } else { Vec3::zeros() }))
    }

    /// The sum of the forces on the body: gravity, joints and contacts too. A fixed body's is the load
    /// on its support.
    pub fn net_force(&self, id: BodyId) -> Result<Vec3> {
        Ok(self.net_load(id)?.0 + self.mass(id)? * self.settings().gravity)
    }

    /// The sum of the torques on the body, about its centre of mass.
    pub fn net_torque(&self, id: BodyId) -> Result<Vec3> {
        Ok(self.net_load(id)?.1)
    }

    /// The body's acceleration: 0 if it is fixed, and its path's if it is animated.
    pub fn acceleration(&self, id: BodyId) -> Result<Vec3> {
        let body = self.properties(id)?;
        if body.fixed || body.kinematic {
            return Ok(Vec3::zeros());
        }
        if !self.is_animated(id) {
            let free = crate::model::unlocked(self.net_force(id)? / self.mass(id)?, body.lock.pos);
            return Ok(if self.settings().planar { free.xy().push(0.0) } else { free });
        }
        // The path may follow other bodies, so the whole world moves on.
        let (row, mut motion) = (self.body_row(id)?, self.content.motion.clone());
        motion.compact();
        let loads = self.is_constrained().then(|| self.reactions()).transpose()?;
        self.with_fresh_workspace(|Workspace { forces, .. }, Stage { cx, .. }| {
            let mut rates = vec![0.0; motion.y.len()];
            let (velocities, accelerations) = rates.split_at_mut(3 * self.body_count());
            velocities.copy_from_slice(&motion.y[velocities.len()..][..velocities.len()]);
            forces
                .at_stage(cx, self.time(), &motion.y, |forces, stage| forces.rates(stage, accelerations))?;
            if let Some(loads) = &loads {
                let mut accelerations = Loads::new(accelerations, self.body_count());
                for (row, inverse_mass) in forces.inverse_masses.iter().enumerate() {
                    accelerations.add(row, *inverse_mass * loads.on(row).0);
                }
            }
            let mut velocity_after = |delay: f64| {
                let mut later: Vec<f64> =
                    motion.y.iter().zip(&rates).map(|(y, rate)| y + delay * rate).collect();
                forces.prescribe(cx, self.time() + delay, &mut later)?;
                Ok(Columns::compact(&later, self.body_count()).vel(row))
            };
            let now = velocity_after(0.0)?;
            slope_at_zero(velocity_after, now, 1.0)
        })
    }

    pub(super) fn path_motion(&self, path: &Arc<dyn Function>) -> Result<(Vec3, Vec3)> {
        Stencil::ready(path, Role::Path, &self.context()).path_motion(&self.stage())
    }

    pub(super) fn turn_motion(&self, turn: &Arc<dyn Function>) -> Result<(Quat, Vec3)> {
        Stencil::ready(turn, Role::Turn, &self.context()).turn_motion(&self.stage())
    }

    /// Whether a closure of this world runs compiled; the error says what stops it.
    pub(crate) fn compilation(&self, function: &Arc<dyn Function>) -> Result<()> {
        self.with_fresh_workspace(|workspace, _| {
            workspace.forces.compilation(function).and(workspace.conditions.compilation(function))
        })
    }
}
