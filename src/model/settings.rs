//! A world's settings, by name. Scripts, flags, config files and state files all come through here.

use std::sync::Arc;

use super::picture::{Camera, Units};
use super::value::Value;
use crate::check::{finite_vector, non_negative, positive};
use crate::error::{Error, Result};
use crate::geometry::{Period, Vec3};
use crate::ode::{Limits, Method, OwnSteppers};
use crate::text;

/// How a run finds the state at a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sampling {
    /// Within a step, so that frames never change the trajectory.
    Interpolate,
    /// A step ends on each frame.
    Clamp,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub gravity: Vec3,
    pub integrator: Method,
    pub dt: f64,
    pub limits: Limits,
    /// `None` until someone sets it.
    pub duration: Option<f64>,
    pub fps: f64,
    pub sampling: Sampling,
    pub seed: i64,
    pub track_work: bool,
    pub planar: bool,
    pub particle_collisions: bool,
    pub periodic: Period,
    pub camera: Camera,
    /// `None` until someone sets them.
    pub units: Option<Arc<Units>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            gravity: Vec3::zeros(),
            integrator: Method::Auto,
            dt: 0.01,
            limits: Limits::default(),
            duration: None,
            fps: 60.0,
            sampling: Sampling::Interpolate,
            seed: 0,
            track_work: false,
            planar: false,
            particle_collisions: false,
            periodic: Period::default(),
            camera: Camera::default(),
            units: None,
        }
    }
}

impl Settings {
    /// Each name, with its description for the reference.
    pub const ALL: [(&str, &str); 17] = [
        ("gravity", "Uniform gravity, `[0, 0, 0]` at first. Its potential is −m g·x."),
        (
            "integrator",
            "A name from `integrators()` or `stepper`, or a `runge_kutta(..)`. The default, `\"auto\"`, picks a method to suit the scene.",
        ),
        ("dt", "The length of a fixed method's step, and how far `step()` goes. 0.01 at first."),
        ("rtol", "An adaptive method's relative tolerance, 1e-8 at first."),
        (
            "atol",
            "An adaptive method's absolute tolerance. Until it is set, or if it is set to `()`, it is scaled to the sizes in the scene, though reading it gives 1e-10.",
        ),
        ("min_step", "An adaptive method's shortest step; `()` for none."),
        ("max_step", "An adaptive method's longest step; `()` for none."),
        ("duration", "The time at which `sprung run` stops, 10 at first."),
        ("fps", "Frames a second, for outputs, probes and `on_frame`. 60 at first."),
        (
            "sampling",
            "`\"interpolate\"` (frames never change the trajectory) or `\"clamp\"` (a step ends on each frame).",
        ),
        ("seed", "The seed of `random`, 0 at first. Setting it starts the sequence again."),
        ("track_work", "Whether `work` is integrated along with the motion. Off at first."),
        (
            "planar",
            "Whether bodies move in the xy plane alone. `rot`, `omega` and `inertia` may then be given as numbers, about z.",
        ),
        ("particle_collisions", "Whether particles with a radius hit each other. Off at first."),
        (
            "periodic",
            "`[lx, ly, lz]`: space repeats after these lengths. An axis with `INF`, the default, does not repeat. Pair closures, springs and colliding particles see the nearest image. `pos` is never wrapped.",
        ),
        (
            "camera",
            "`#{from, to, up}`: the camera's starting view in pictures. By default `up` is opposite to gravity, and the view frames what moves.",
        ),
        (
            "units",
            "`#{length, time, mass}`: the names of the units, for the labels of pictures. SI at first. They convert nothing.",
        ),
    ];

    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        Self::ALL.into_iter().map(|(name, _)| name)
    }

    pub fn known_name(name: &str) -> Result<&'static str> {
        Self::names().find(|known| *known == name).ok_or_else(|| Self::unknown(name))
    }

    fn unknown(name: &str) -> Error {
        text::unknown("setting", name, Self::names())
    }

    pub fn duration(&self) -> f64 {
        self.duration.unwrap_or(10.0)
    }

    /// `None` for a setting that has no value until it is given one.
    pub fn get_if_set(&self, name: &str) -> Result<Option<Value>> {
        Ok(match name {
            "gravity" => Some(self.gravity.into()),
            "integrator" => Some((&self.integrator).into()),
            "dt" => Some(self.dt.into()),
            "rtol" => self.limits.rtol.map(Value::Float),
            "atol" => self.limits.atol.map(Value::Float),
            "min_step" => self.limits.min_step.map(Value::Float),
            "max_step" => self.limits.max_step.map(Value::Float),
            "duration" => self.duration.map(Value::Float),
            "fps" => Some(self.fps.into()),
            "sampling" => Some(if self.sampling == Sampling::Clamp { "clamp" } else { "interpolate" }.into()),
            "seed" => Some(self.seed.into()),
            "track_work" => Some(self.track_work.into()),
            "planar" => Some(self.planar.into()),
            "particle_collisions" => Some(self.particle_collisions.into()),
            "periodic" => self.periodic.repeats().then_some(self.periodic.0.into()),
            "camera" => (self.camera != Camera::default()).then(|| self.camera.to_value()),
            "units" => self.units.as_ref().map(|units| units.to_value()),
            _ => return Err(Self::unknown(name)),
        })
    }

    pub fn get(&self, name: &str) -> Result<Value> {
        Ok(self.get_if_set(name)?.unwrap_or(match name {
            "rtol" => Value::Float(Limits::RTOL),
            "atol" => Value::Float(Limits::ATOL),
            "duration" => Value::Float(self.duration()),
            "periodic" => self.periodic.0.into(),
            "camera" => self.camera.to_value(),
            "units" => Units::default().to_value(),
            _ => Value::Unit,
        }))
    }

    /// Converts the value to the setting's type, and checks it.
    pub fn set(&mut self, name: &str, value: &Value, steppers: &OwnSteppers) -> Result<()> {
        let number = || value.as_f64().ok_or_else(|| value.mismatch(name, "a number"));
        let optional = || (*value != Value::Unit).then(number).transpose();
        match (name, value) {
            ("gravity", _) => {
                let mismatch = || value.mismatch(name, "a vector").with_help("write it as [0, -9.81, 0]");
                self.gravity = value.as_vec3().ok_or_else(mismatch)?;
            }
            ("integrator", _) => self.integrator = value.to_method(name, steppers)?,
            ("dt", _) => self.dt = number()?,
            ("rtol", _) => self.limits.rtol = Some(number()?),
            ("atol", _) => self.limits.atol = optional()?,
            ("min_step", _) => self.limits.min_step = optional()?,
            ("max_step", _) => self.limits.max_step = optional()?,
            ("duration", _) => self.duration = Some(number()?),
            ("fps", _) => self.fps = number()?,
            ("sampling", Value::Text(way)) => {
                self.sampling = match way.to_lowercase().as_str() {
                    "interpolate" => Sampling::Interpolate,
                    "clamp" => Sampling::Clamp,
                    _ => return Err(text::unknown("sampling", way, ["interpolate", "clamp"])),
                }
            }
            ("seed", &Value::Int(seed)) => self.seed = seed,
            ("track_work", &Value::Bool(on)) => self.track_work = on,
            ("planar", &Value::Bool(on)) => self.planar = on,
            ("particle_collisions", &Value::Bool(on)) => self.particle_collisions = on,
            ("periodic", Value::Unit) => self.periodic = Period::default(),
            ("periodic", _) => {
                let mismatch =
                    || value.mismatch(name, "a length for each axis").with_help("write it as [10, 10, INF]");
                self.periodic = Period(value.as_vec3().ok_or_else(mismatch)?.into());
                if matches!(value, Value::Array(lengths) if lengths.len() == 2) {
                    self.periodic.0[2] = f64::INFINITY;
                }
            }
            ("camera", _) => self.camera = Camera::read(value)?,
            ("units", _) => self.units = Some(Units::read(value)?.into()),
            ("sampling", _) => return Err(value.mismatch(name, "a string")),
            ("seed", _) => return Err(value.mismatch(name, "an integer")),
            ("track_work" | "planar" | "particle_collisions", _) => {
                return Err(value.mismatch(name, "true or false"));
            }
            _ => return Err(Self::unknown(name)),
        }
        self.check()
    }

    /// Refuses a number that is out of range. An infinite `max_step` becomes none.
    pub fn check(&mut self) -> Result<()> {
        self.limits.max_step.take_if(|step| *step == f64::INFINITY);
        let Limits { rtol, atol, min_step, max_step, .. } = self.limits;
        // Without an end, a run goes on until `stop()` or Ctrl-C.
        let duration = self.duration.filter(|&end| end != f64::INFINITY);
        for (name, value) in
            [("dt", Some(self.dt)), ("fps", Some(self.fps)), ("min_step", min_step), ("max_step", max_step)]
        {
            value.map(|value| positive(name, value)).transpose()?;
        }
        for (name, value) in [("rtol", rtol), ("atol", atol), ("duration", duration)] {
            value.map(|value| non_negative(name, value)).transpose()?;
        }
        if let Some(&length) =
            self.periodic.0.iter().find(|&&it| !(it.is_normal() && it > 0.0) && it != f64::INFINITY)
        {
            let error = Error::invalid(format!(
                "each length of `periodic` must be positive, and one is {}",
                text::short(length)
            ));
            return Err(error.with_help("write INF for an axis that does not repeat"));
        }
        self.camera.check()?;
        finite_vector("gravity", self.gravity).map(drop)
    }
}
