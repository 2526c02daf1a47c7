//! What can be read off a world: energies, momenta, forces and counters.

use std::sync::Arc;

use super::dynamics::Dynamics;
use super::forces::{Evaluator, Forces};
use super::motion::{Columns, Loads};
use super::{BodyId, Function, Quat, Role, Stage, TermKind, Total, Vec3, World};
use crate::check::finite_vector;
use crate::error::{Error, Result};
use crate::numerics::slope_at_zero;
use crate::ode::{Manifold, Rates};

impl World {
    /// (mass, position, velocity) of every body.
    fn masses<'a>(&'a self, motion: Columns<'a>) -> impl Iterator<Item = (f64, Vec3, Vec3)> + 'a {
        (0..self.body_count()).map(move |row| (self.mass_in(row, motion), motion.pos(row), motion.vel(row)))
    }

    pub(super) fn animated_rows(&self) -> impl Iterator<Item = usize> {
        self.model().terms.items().iter().filter_map(|term| match term.kind {
            TermKind::Animation { body, .. } if term.enabled => self.model().bodies.find(body),
            _ => None,
        })
    }

    /// The bodies that are not animated, since those belong to the surroundings.
    fn own_rows(&self) -> impl Iterator<Item = usize> {
        let animated: rustc_hash::FxHashSet<usize> = self.animated_rows().collect();
        (0..self.body_count()).filter(move |row| !animated.contains(row))
    }

    fn free_masses<'a>(&'a self, motion: Columns<'a>) -> impl Iterator<Item = (f64, Vec3, Vec3)> + 'a {
        self.own_rows().map(move |row| (self.mass_in(row, motion), motion.pos(row), motion.vel(row)))
    }

    /// (I ω, ω) of those that are rigid.
    fn free_spins<'a>(&'a self, motion: Columns<'a>) -> impl Iterator<Item = (Vec3, Vec3)> + 'a {
        self.own_rows().take_while(|_| self.model().spins > 0).filter_map(move |row| {
            let (rot, omega) = self.spin_in(row, motion);
            Some((self.model().bodies.items()[row].rigid()?.inertia.momentum(rot, omega), omega))
        })
    }

    /// A total, and for the centre of mass its velocity.
    pub(super) fn total(&self, total: Total, motion: Columns) -> (Vec3, Vec3) {
        match total {
            Total::Momentum => (self.free_masses(motion).map(|(m, _, v)| m * v).sum(), Vec3::zeros()),
            Total::CenterOfMass => {
                let add = |sum: (f64, Vec3, Vec3), (m, x, v): (f64, Vec3, Vec3)| {
                    (sum.0 + m, sum.1 + m * x, sum.2 + m * v)
                };
                let (mass, moment, momentum) = self.masses(motion).fold(Default::default(), add);
                (moment / mass, momentum / mass)
            }
        }
    }

    fn kinetic_energy_in(&self, motion: Columns) -> f64 {
        let moving = self.free_masses(motion).fold(0.0, |sum, (m, _, v)| sum + m * v.norm_squared() / 2.0);
        self.free_spins(motion).fold(moving, |sum, (momentum, omega)| sum + momentum.dot(&omega) / 2.0)
    }

    fn potential_energy_in(&self, forces: &mut Forces, stage: &Stage) -> Result<f64> {
        let gravity = self.settings().gravity;
        let height = self.masses(stage.motion).fold(0.0, |sum, (m, x, _)| sum - m * gravity.dot(&x));
        Ok(height + forces.potential_energy(stage)?)
    }

    pub(super) fn energy_in(&self, forces: &mut Forces, stage: &Stage) -> Result<f64> {
        Ok(self.kinetic_energy_in(stage.motion) + self.potential_energy_in(forces, stage)?)
    }

    /// Σ (m v² + ω·I ω)/2, over the bodies that are not animated.
    pub fn kinetic_energy(&self) -> f64 {
        self.kinetic_energy_in(self.content.motion.columns())
    }

    /// The energy in gravity, springs with a `k`, gravitation and potentials.
    pub fn potential_energy(&self) -> Result<f64> {
        let energy = self.with_fresh_workspace(|workspace, stage| {
            self.potential_energy_in(&mut workspace.forces, stage)
        })?;
        let blame = || self.with_fresh_workspace(|workspace, stage| workspace.forces.blame_energy(stage));
        self.require_finite(energy.is_finite(), "the potential energy", blame).map(|()| energy)
    }

    /// Kinetic plus potential energy.
    pub fn energy(&self) -> Result<f64> {
        Ok(self.kinetic_energy() + self.potential_energy()?)
    }

    /// The same for outputs, which show an energy that is not finite and go on.
    pub(crate) fn energy_to_show(&self) -> Result<f64> {
        self.with_fresh_workspace(|workspace, stage| self.energy_in(&mut workspace.forces, stage))
    }

    /// Σ m v, over the bodies that are not animated.
    pub fn momentum(&self) -> Vec3 {
        self.total(Total::Momentum, self.content.motion.columns()).0
    }

    /// Σ m (x − point) × v + I ω, over the bodies that are not animated.
    pub fn angular_momentum_about(&self, point: impl Into<Vec3>) -> Vec3 {
        let (point, motion) = (point.into(), self.content.motion.columns());
        let orbital = self.free_masses(motion).map(|(m, x, v)| m * (x - point).cross(&v));
        orbital.chain(self.free_spins(motion).map(|(momentum, _)| momentum)).sum()
    }

    /// The centre of mass of all bodies. An empty world has none.
    pub fn center_of_mass(&self) -> Result<Vec3> {
        if self.body_count() == 0 {
            return Err(Error::invalid("a world without bodies has no center of mass"));
        }
        Ok(self.total(Total::CenterOfMass, self.content.motion.columns()).0)
    }

    /// The rate at which `energy` changes: the power of all that has no potential.
    pub fn power(&self) -> Result<f64> {
        let mut loads = vec![0.0; 3 * self.body_count()];
        let mut power = self.with_fresh_workspace(|workspace, stage| {
            workspace.forces.add_to(stage, &mut Loads::new(&mut loads, self.body_count()), true)
        })?;
        if self.is_restrained() {
            let (motion, loads) = (self.content.motion.columns(), self.restraining_loads()?);
            for row in self.own_rows() {
                let (force, torque) = loads.on(row);
                power += force.dot(&motion.vel(row)) + torque.dot(&self.spin_in(row, motion).1);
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
            self.require_finite(false, &format!("the force on {}", self.describe_row(row)), || {
                self.blame_load()
            })?;
        }
        if !self.is_restrained() {
            return Ok((force, torque));
        }
        let (push, turn) = self.restraining_loads()?.on(row);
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
        if body.fixed {
            return Ok(Vec3::zeros());
        }
        if !self.is_animated(id) {
            let free = self.net_force(id)? / self.mass(id)?;
            return Ok(if self.settings().planar { free.xy().push(0.0) } else { free });
        }
        // The path may follow other bodies, so the whole world moves on.
        let (row, mut motion) = (self.body_row(id)?, self.content.motion.clone());
        motion.compact();
        let loads = self.is_restrained().then(|| self.restraining_loads()).transpose()?;
        self.with_fresh_workspace(|workspace, _| {
            let (mut dynamics, mut rates) = (Dynamics::new(self, workspace), vec![0.0; motion.y.len()]);
            let (velocities, accelerations) = rates.split_at_mut(dynamics.positions());
            velocities.copy_from_slice(&motion.y[velocities.len()..][..velocities.len()]);
            dynamics.free_acceleration(self.time(), &motion.y, accelerations)?;
            if let Some(loads) = &loads {
                let mut accelerations = Loads::new(accelerations, self.body_count());
                for (row, inverse_mass) in dynamics.workspace.forces.inverse_masses.iter().enumerate() {
                    accelerations.add(row, *inverse_mass * loads.on(row).0);
                }
            }
            let mut velocity_after = |delay: f64| {
                let mut later: Vec<f64> =
                    motion.y.iter().zip(&rates).map(|(y, rate)| y + delay * rate).collect();
                dynamics.workspace.forces.prescribe(self, self.time() + delay, &mut later)?;
                Ok(Columns::compact(&later, self.body_count()).vel(row))
            };
            let now = velocity_after(0.0)?;
            slope_at_zero(velocity_after, now, 1.0)
        })
    }

    pub(super) fn path_position(&self, path: &Arc<dyn Function>) -> Result<Vec3> {
        finite_vector("anchor", path.call(&Stage::now(self), &Default::default())?)
    }

    pub(super) fn path_motion(&self, path: &Arc<dyn Function>) -> Result<(Vec3, Vec3)> {
        Evaluator::ready(path, Role::Path, self).path_motion(&Stage::now(self))
    }

    pub(super) fn turn_motion(&self, turn: &Arc<dyn Function>) -> Result<(Quat, Vec3)> {
        Evaluator::ready(turn, Role::Turn, self).turn_motion(&Stage::now(self))
    }

    /// Whether a closure of this world runs compiled; the error says what stops it.
    pub(crate) fn compilation(&self, function: &Arc<dyn Function>) -> Result<()> {
        self.with_fresh_workspace(|workspace, _| {
            workspace.forces.compilation(function).and(workspace.conditions.compilation(function))
        })
    }
}
