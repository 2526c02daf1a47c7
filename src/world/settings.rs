//! Reading and changing a world's settings.

use std::sync::Arc;

use super::{Integrator, World, generator};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{Camera, Sampling, Settings, Units, Value};
use crate::ode::{Limits, Memory, Method};

/// The getter and the setter of each setting that is a field as it stands.
macro_rules! settings {
    ($($(#[$doc:meta])* $get:ident, $set:ident, $($field:ident).+: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $get(&self) -> $type {
            self.settings().$($field).+
        }

        #[doc = concat!("Sets [`", stringify!($get), "`](Self::", stringify!($get), ").")]
        pub fn $set(&mut self, $get: $type) -> Result<()> {
            self.edit_settings(stringify!($get), |settings| settings.$($field).+ = $get)
        }
    )*};
}

/// # Settings
impl World {
    /// Uniform gravity, 0 at first.
    pub fn gravity(&self) -> Vec3 {
        self.settings().gravity
    }

    /// Sets [`gravity`](Self::gravity).
    pub fn set_gravity(&mut self, gravity: impl Into<Vec3>) -> Result<()> {
        self.edit_settings("gravity", |settings| settings.gravity = gravity.into())
    }

    /// The method that was chosen, [`Integrator::Auto`] at first. [`stats`](Self::stats) names the one in use.
    pub fn integrator(&self) -> Integrator {
        Integrator::of(&self.settings().integrator)
    }

    /// Sets [`integrator`](Self::integrator).
    pub fn set_integrator(&mut self, integrator: Integrator) -> Result<()> {
        self.set("integrator", integrator)
    }

    /// An adaptive method's relative tolerance, 1e-8 at first.
    pub fn rtol(&self) -> f64 {
        self.settings().limits.rtol.unwrap_or(Limits::RTOL)
    }

    /// Sets [`rtol`](Self::rtol).
    pub fn set_rtol(&mut self, rtol: f64) -> Result<()> {
        self.edit_settings("rtol", |settings| settings.limits.rtol = Some(rtol))
    }

    /// The time at which [`run_to_end`](Self::run_to_end) stops, 10 at first. It may be infinite.
    pub fn duration(&self) -> f64 {
        self.settings().duration()
    }

    /// Sets [`duration`](Self::duration).
    pub fn set_duration(&mut self, duration: f64) -> Result<()> {
        self.edit_settings("duration", |settings| settings.duration = Some(duration))
    }

    /// The length after which space repeats along each axis; infinite where it does not, as at first.
    pub fn periodic(&self) -> Vec3 {
        self.settings().periodic.0.into()
    }

    /// Sets [`periodic`](Self::periodic). Pair closures, springs and colliding particles then see the nearest image.
    pub fn set_periodic(&mut self, lengths: impl Into<Vec3>) -> Result<()> {
        self.set("periodic", lengths.into())
    }

    /// The names of the units, for the labels of pictures. SI at first.
    pub fn units(&self) -> Units {
        self.settings().units.as_deref().cloned().unwrap_or_default()
    }

    /// Sets [`units`](Self::units).
    pub fn set_units(&mut self, units: Units) -> Result<()> {
        self.edit_settings("units", |settings| settings.units = Some(units.into()))
    }

    settings! {
        /// The first view of pictures.
        camera, set_camera, camera: Camera;
        /// The length of a fixed method's step, and how far [`step`](Self::step) goes. 0.01 at first.
        dt, set_dt, dt: f64;
        /// An adaptive method's absolute tolerance. Without one, it follows the scene's own scales.
        atol, set_atol, limits.atol: Option<f64>;
        /// An adaptive method's shortest step.
        min_step, set_min_step, limits.min_step: Option<f64>;
        /// An adaptive method's longest step.
        max_step, set_max_step, limits.max_step: Option<f64>;
        /// Frames a second, for probes and [`on_frame`](Self::on_frame). 60 at first.
        fps, set_fps, fps: f64;
        /// How a run finds the state at a frame, [`Sampling::Interpolate`] at first.
        sampling, set_sampling, sampling: Sampling;
        /// The seed of [`random`](Self::random), 0 at first. Setting it starts the sequence again.
        seed, set_seed, seed: i64;
        /// Whether [`work`](Self::work) is integrated along with the motion. Off at first.
        track_work, set_track_work, track_work: bool;
        /// Whether bodies move in the xy plane alone. Off at first.
        planar, set_planar, planar: bool;
        /// Whether particles with a radius hit each other. Off at first.
        particle_collisions, set_particle_collisions, particle_collisions: bool;
    }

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
        self.edit_settings(name, |own| *own = settings)
    }

    /// Changes the setting `name`, unless it is pinned or the result can't be right.
    fn edit_settings(&mut self, name: &str, change: impl FnOnce(&mut Settings)) -> Result<()> {
        let mut settings = self.settings().clone();
        change(&mut settings);
        settings.check()?;
        if !self.pinned.contains(&name) {
            if settings.planar && !self.settings().planar {
                self.check_planar()?;
            }
            if settings.periodic != self.settings().periodic {
                crate::stepping::check_periodic_forces(self.model(), &settings)?;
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
        let laid_out =
            |it: &Settings| (it.planar, it.particle_collisions, it.periodic, it.integrator.is_taylor());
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
            let steppers = &self.host.steppers;
            steppers.define(method, None).or_else(|_| Method::parse(method, steppers).map(drop))?;
        }
        self.pinned.retain(|pinned| *pinned != name);
        self.set(name, value)?;
        self.pinned.push(name);
        Ok(())
    }
}
