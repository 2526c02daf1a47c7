//! Reading and changing a world's settings.

use std::sync::Arc;

use super::{World, generator};
use crate::error::Result;
use crate::model::{Settings, Value};
use crate::ode::{Memory, Method};

impl World {
    pub(crate) fn settings(&self) -> &Settings {
        &self.content.settings
    }

    /// Reads a setting, such as `"dt"` or `"duration"`, by its name in scripts.
    pub fn setting(&self, name: &str) -> Result<Value> {
        self.settings().get(name)
    }

    /// Changes a setting, by its name in scripts.
    ///
    /// ```
    /// let mut world = sprung::World::new();
    /// world.set("gravity", [0.0, -9.81, 0.0])?;
    /// world.set("integrator", "velocity_verlet")?;
    /// assert!(world.set("dt", 0).is_err());
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> Result<()> {
        let mut settings = self.settings().clone();
        settings.set(name, &value.into(), &self.host.steppers)?;
        if !self.pinned.contains(&name) {
            if settings.planar && !self.settings().planar {
                self.check_planar()?;
            }
            let content = self.edit();
            if name == "seed" {
                content.random = generator(settings.seed);
            }
            let before = std::mem::replace(&mut content.settings, Arc::new(settings));
            self.follow_settings(&before);
        }
        Ok(())
    }

    /// Restarts the integrator, if the settings that it heeds are no longer these.
    pub(super) fn follow_settings(&mut self, before: &Settings) {
        let laid_out = |it: &Settings| (it.planar, it.particle_collisions, it.integrator.is_taylor());
        if laid_out(before) != laid_out(self.settings()) {
            // These are laid out with the model.
            self.edit_model();
            self.restart();
        }
        let heeded = |it: &Settings| (it.gravity, it.dt, it.limits, it.track_work);
        if before.integrator != self.settings().integrator {
            self.content.memory = Memory::default();
            self.restart();
        } else if heeded(before) != heeded(self.settings()) {
            self.restart();
        }
    }

    /// Sets it for good: later assignments are checked and then ignored.
    pub(crate) fn pin(&mut self, name: &str, value: Value) -> Result<()> {
        let name = Settings::known_name(name)?;
        // The script that is yet to run may give a stepper this name.
        if let ("integrator", Value::Text(method)) = (name, &value)
            && Method::parse(method, &self.host.steppers).is_err()
        {
            self.host
                .steppers
                .define(method, None)
                .or_else(|_| Method::parse(method, &self.host.steppers).map(drop))?;
        }
        self.pinned.retain(|pinned| *pinned != name);
        self.set(name, value)?;
        self.pinned.push(name);
        Ok(())
    }
}
