//! A world as a system of equations, and the workspace that evaluates it.

use super::events::Conditions;
use super::forces::Forces;
use super::motion::{Columns, Loads};
use super::{Stage, World};
use crate::error::Result;
use crate::ode::{Jacobian, System};

/// Everything that is derived from a world to make it fast. It is never saved or copied.
#[derive(Default)]
pub(super) struct Workspace {
    pub forces: Forces,
    pub conditions: Conditions,
    /// The net forces, and the version of the world that they belong to.
    pub net_forces: (Vec<f64>, Option<u64>),
    /// A stage with its animated bodies on their paths, and its masses worked out.
    prescribed: Vec<f64>,
    /// A captured variable has changed since the last step.
    has_news: bool,
}

impl Workspace {
    /// Reads captured variables again.
    pub fn refresh(&mut self, world: &World) {
        if self.forces.refresh(world) {
            self.has_news = true;
            self.net_forces.1 = None;
        }
        self.has_news |= self.conditions.refresh(world);
    }
}

/// When the next body expires.
#[derive(Clone, Copy)]
pub(super) struct Expiry {
    pub time: f64,
    /// If not, the body may leave at the end of the step, and steps stay whole.
    pub affects_others: bool,
}

impl World {
    /// Lends the workspace, laid out for the present model.
    pub(super) fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let mut workspace = self.workspace.take().unwrap_or_default();
        if workspace.forces.revision != Some(self.model().revision) {
            workspace.forces.lay_out(self);
        }
        let result = work(&mut workspace);
        self.workspace.replace(Some(workspace));
        result
    }

    /// Lends the workspace with captured variables read again, to answer a question about now.
    pub(super) fn with_fresh_workspace<T>(&self, work: impl FnOnce(&mut Workspace, &Stage) -> T) -> T {
        self.with_workspace(|workspace| {
            workspace.refresh(self);
            work(workspace, &Stage::now(self))
        })
    }

    /// Returns whether the forces or the conditions may have changed since the last step.
    pub(super) fn ready_for_step(&self, may_have_changed: bool) -> bool {
        self.with_workspace(|workspace| {
            if may_have_changed || workspace.forces.calls_closures {
                workspace.refresh(self);
            }
            // Nothing tells what a closure without a formula reads.
            let is_blind = workspace.forces.has_opaque_closures || workspace.conditions.has_opaque_closures();
            std::mem::take(&mut workspace.has_news) || (may_have_changed && is_blind)
        })
    }

    pub(super) fn expiry(&self) -> Expiry {
        self.with_workspace(|workspace| Expiry {
            time: workspace.forces.next_expiry,
            affects_others: workspace.forces.couples_bodies || self.settings().track_work,
        })
    }
}

pub(super) struct Dynamics<'a> {
    pub world: &'a World,
    pub workspace: &'a mut Workspace,
}

impl<'a> Dynamics<'a> {
    pub fn new(world: &'a World, workspace: &'a mut Workspace) -> Self {
        Self { world, workspace }
    }
}

impl Dynamics<'_> {
    fn at_stage<T>(
        &mut self,
        t: f64,
        y: &[f64],
        work: impl FnOnce(&mut Forces, &Stage) -> Result<T>,
    ) -> Result<T> {
        let Workspace { forces, prescribed, .. } = &mut *self.workspace;
        if forces.prescribes() {
            y.clone_into(prescribed);
            forces.prescribe(self.world, t, prescribed)?;
        }
        let y = if forces.prescribes() { prescribed } else { y };
        work(forces, &Stage::new(self.world, t, Columns::compact(y, self.world.body_count())))
    }
}

impl System for Dynamics<'_> {
    fn positions(&self) -> usize {
        3 * self.world.body_count()
    }

    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let (settings, bodies) = (self.world.settings(), self.world.body_count());
        self.at_stage(t, y, |forces, stage| {
            out.fill(0.0);
            let mut loads = Loads::new(out, bodies);
            let power = forces.add_to(stage, &mut loads, settings.track_work)?;
            forces.divide_by_mass(&mut loads, settings);
            out[out.len() - 1] = power;
            forces.add_rates(stage, &mut out[3 * bodies..])
        })
    }

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let (velocities, rest) = out.split_at_mut(self.positions());
        velocities.copy_from_slice(&y[velocities.len()..][..velocities.len()]);
        // What is prescribed stands still for the integrator, which so finds no error in it.
        self.workspace.forces.hold(&mut Loads::new(velocities, self.world.body_count()));
        self.acceleration(t, y, rest)
    }

    fn linearise(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        self.at_stage(t, y, |forces, stage| forces.linearise(stage, out))
    }

    fn describe(&self, component: usize) -> String {
        self.world.describe_component(component)
    }

    fn check_interrupt(&self) -> Result<()> {
        self.world.host.check_interrupt()
    }

    fn ignores_velocity(&self) -> bool {
        !self.workspace.forces.reads_velocity
            && !self.world.settings().track_work
            && self.world.model().variables.len() == 0
    }

    fn project(&mut self, t: f64, y: &mut [f64]) -> Result<()> {
        self.workspace.forces.prescribe(self.world, t, y)
    }

    fn has_limits(&self) -> bool {
        self.workspace.forces.limits_stretch()
    }

    fn limit(&mut self, t: f64, y: &mut [f64]) -> Result<bool> {
        self.workspace.forces.limit_stretch(self.world, t, y)
    }

    fn unused(&self) -> usize {
        (!self.world.settings().track_work).into()
    }
}
