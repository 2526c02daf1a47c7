//! Bodies that forces don't move, or move only along some axes.

use std::sync::Arc;

use super::World;
use crate::error::{Error, Result};
use crate::model::{BodyId, Launch, Lock};

/// # Kinematic and locked bodies
impl World {
    /// Whether the body goes on at its own velocities, pushes others, and is not pushed.
    pub fn is_kinematic(&self, id: BodyId) -> Result<bool> {
        Ok(self.properties(id)?.kinematic)
    }

    /// Sets [`is_kinematic`](Self::is_kinematic). Such a body is no longer fixed.
    pub fn set_kinematic(&mut self, id: BodyId, kinematic: bool) -> Result<()> {
        kinematic.then(|| self.refuse_animated(id)).transpose()?;
        self.edit_body(id, |body| (body.kinematic, body.fixed) = (kinematic, body.fixed && !kinematic))
    }

    /// The axes along and about which the body can't move.
    pub fn lock(&self, id: BodyId) -> Result<Lock> {
        Ok(self.properties(id)?.lock)
    }

    /// Sets [`lock`](Self::lock), which stops the body's motion along those axes.
    pub fn set_lock(&mut self, id: BodyId, lock: Lock) -> Result<()> {
        (!lock.is_none()).then(|| self.refuse_animated(id)).transpose()?;
        self.edit_body(id, |body| body.lock = lock)?;
        self.set_velocity(id, self.velocity(id)?)?;
        self.set_angular_velocity(id, self.angular_velocity(id)?)
    }

    /// A kinematic body goes on from the motion that it has now.
    pub(super) fn launch(&mut self, id: BodyId) -> Result<()> {
        if self.properties(id)?.kinematic {
            let (time, (pos, vel)) = (self.content.clock.reached(), (self.position(id)?, self.velocity(id)?));
            let launch =
                Launch { time, pos, vel, rot: self.rotation(id)?, omega: self.angular_velocity(id)? };
            Arc::make_mut(&mut self.content.launches).insert(id.number(), launch);
        }
        Ok(())
    }

    /// The solvers of surfaces and of stretch take a particle to move alike in all directions.
    pub(super) fn refuse_unfit_locks(&self) -> Result<()> {
        let model = self.model();
        let corners = model.surfaces.items().iter().flat_map(|it| it.triangles.as_flattened()).copied();
        let limited =
            model.springs.items().iter().filter(|it| it.max_stretch.is_some()).flat_map(|it| it.bodies());
        let mut rows = corners.chain(limited).filter_map(|id| model.bodies.find(id));
        match model
            .has_locks()
            .then(|| rows.find(|&row| model.bodies.items()[row].lock.pos != [false; 3]))
            .flatten()
        {
            Some(row) => Err(Error::invalid(format!(
                "{} has a `lock`, and is part of a surface or has a spring with `max_stretch`",
                model.describe_row(row)
            ))
            .with_help("hold it by a `slider` or a `constraint` instead")),
            None => Ok(()),
        }
    }
}
