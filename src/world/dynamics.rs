//! A world as a system of equations, and the workspace that evaluates it.

use super::forces::Forces;
use super::motion::{Columns, Loads};
use super::{Stage, World, diagnosis};
use crate::error::Result;
use crate::ode::System;

/// Everything that is derived from a world to make it fast. It is never saved or copied.
#[derive(Default)]
pub(super) struct Workspace {
    pub forces: Forces,
    /// The net forces, and the version of the world that they belong to.
    pub net_forces: (Vec<f64>, Option<u64>),
    /// A stage with its animated bodies put on their paths.
    prescribed: Vec<f64>,
    /// A captured variable has changed since the last step.
    has_news: bool,
    /// The model's revision, the method and the step that were last checked for warnings.
    checked: (u64, &'static str, f64),
}

impl Workspace {
    /// Reads captured variables again.
    pub fn refresh(&mut self, world: &World) {
        if self.forces.refresh(world) {
            self.has_news = true;
            self.net_forces.1 = None;
        }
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

    /// Returns whether the forces have changed since the last step.
    pub(super) fn ready_for_step(&self, may_have_changed: bool) -> bool {
        self.with_workspace(|workspace| {
            if may_have_changed || workspace.forces.calls_closures {
                workspace.refresh(self);
            }
            let settings = self.settings();
            let now = (self.model().revision, settings.integrator.name(), settings.dt);
            if may_have_changed && std::mem::replace(&mut workspace.checked, now) != now {
                diagnosis::warn_of_doubtful_settings(self, &workspace.forces);
            }
            std::mem::take(&mut workspace.has_news)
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

impl System for Dynamics<'_> {
    fn positions(&self) -> usize {
        3 * self.world.body_count()
    }

    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let mut y = y;
        let Workspace { forces, prescribed, .. } = &mut *self.workspace;
        if forces.has_animations() {
            prescribed.clear();
            prescribed.extend_from_slice(y);
            forces.place_animated(self.world, t, prescribed)?;
            y = prescribed;
        }
        let stage = Stage::new(self.world, t, Columns::compact(y));
        out.fill(0.0);
        let mut loads = Loads::new(out, self.world.body_count());
        let power = forces.add_to(&stage, &mut loads, self.world.settings().track_work)?;
        forces.divide_by_mass(&mut loads, self.world.settings().gravity);
        out[self.positions()] = power;
        Ok(())
    }

    fn ignores_velocity(&self) -> bool {
        !self.workspace.forces.reads_velocity && !self.world.settings().track_work
    }

    fn project(&mut self, t: f64, y: &mut [f64]) -> Result<()> {
        self.workspace.forces.place_animated(self.world, t, y)
    }
}
