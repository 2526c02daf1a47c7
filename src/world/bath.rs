//! Heat baths. Each step of a world that has one lies between two changes of the velocities.

use std::sync::Arc;

use super::World;
use super::closure::numbers_function;
use crate::error::{Error, Result};
use crate::forces::bath::{BATH, Thermalisation, fastest_bath};
use crate::geometry::Vec3;
use crate::model::{Columns, Effect, ElementData, ForceId, Function, Targets};
use crate::ode::{Method, Span};
use crate::stepping::RAPIER;
use crate::text;
use crate::thresholds::{MAX_BATH_DECAY_PER_STEP, MAX_SUBSTEPS};

/// The function takes the place of the number.
pub(crate) fn bath_data(
    rate: f64,
    temperature: f64,
    function: Option<Arc<dyn Function>>,
) -> Result<ElementData> {
    let number = if function.is_some() {
        f64::NEG_INFINITY
    } else {
        crate::check::non_negative("temperature", temperature)?
    };
    Ok(BATH.data(&[rate, number], function))
}

/// # Heat
impl World {
    /// Adds Langevin's friction −m `rate` v, and the noise that keeps the targets at `temperature`, which is k T.
    ///
    /// ```
    /// use sprung::{Particle, Targets, World};
    ///
    /// let mut world = World::new();
    /// for _ in 0..2000 {
    ///     world.add_particle(Particle::at([0.0; 3]))?;
    /// }
    /// world.add_bath(Targets::all(), 2.0, 10.0)?;
    /// world.run(1.0)?;
    /// assert!((world.kinetic_energy() / 2000.0 - 3.0).abs() < 0.2);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn add_bath(&mut self, targets: impl Into<Targets>, temperature: f64, rate: f64) -> Result<ForceId> {
        self.add_effect(
            Effect::Element(bath_data(rate, temperature, None)?.with_targets(targets.into())),
            None,
        )
    }

    /// The same, with a temperature that follows the time.
    pub fn add_varying_bath(
        &mut self,
        targets: impl Into<Targets>,
        temperature: impl Fn(f64) -> f64 + Send + Sync + 'static,
        rate: f64,
    ) -> Result<ForceId> {
        let function = numbers_function(move |_, time| Vec3::x() * temperature(time));
        self.add_effect(
            Effect::Element(bath_data(rate, 0.0, Some(function))?.with_targets(targets.into())),
            None,
        )
    }

    /// Before a step towards `end`: makes the first change, unless that has been made. True if joints or contacts
    /// have yet to answer it.
    pub(super) fn begin_bath_step(&mut self, end: f64) -> Result<bool> {
        let has_bath = self.content.bath_step.is_none() && self.with_workspace(|it, _| it.forces.has_baths());
        let Some(rate) = has_bath.then(|| fastest_bath(self.model())).flatten() else { return Ok(false) };
        let method = self.method();
        let parts = self.parts_for_bath(&method, rate)?;
        let (whole, _) = self.plan_step(&method, end, false)?;
        let count = (parts * whole.h / self.dt() - 1e-6).ceil().max(1.0);
        let step = Span::between(whole.start, whole.part(0, count as usize).end);
        self.refuse_tracked_bath();
        self.thermalise(step, false)?;
        self.content.bath_step = Some(step);
        Ok(self.is_constrained())
    }

    /// Makes the second, once the step has ended.
    pub(super) fn end_bath_step(&mut self) -> Result<()> {
        if let Some(step) = self.content.bath_step.filter(|step| self.content.clock.has_reached(step.end)) {
            self.thermalise(step, true)?;
            self.content.bath_step = None;
        }
        Ok(())
    }

    fn refuse_tracked_bath(&mut self) {
        if self.is_tracked() {
            self.refuse_tracking("a `bath`");
        }
    }

    /// Into how many steps `dt` is cut. Where friction takes much of the speed in one, bodies diffuse too fast.
    fn parts_for_bath(&self, method: &Method, rate: f64) -> Result<f64> {
        let (decay, is_auto) = (rate * self.dt(), self.settings().integrator == Method::Auto);
        let at_bath = |error: Error| {
            let mut baths =
                self.model().forces.items().iter().filter(|it| it.enabled && it.effect.name() == BATH.name);
            error.at(baths.next().and_then(|it| it.origin.clone()))
        };
        if method.is_adaptive() {
            let error =
                Error::invalid(format!("a `bath` needs fixed steps, and {} is adaptive", method.name()));
            return Err(at_bath(error.with_help("use integrator \"auto\" or \"velocity_verlet\"")));
        }
        let parts = if is_auto { (decay / MAX_BATH_DECAY_PER_STEP).ceil().max(1.0) } else { 1.0 };
        if parts > MAX_SUBSTEPS as f64 {
            let error = Error::invalid(format!(
                "the `rate` of this bath times dt is {}, which is too high",
                text::short(decay)
            ));
            return Err(at_bath(error.with_help("lower dt, or the rate")));
        }
        if !is_auto && decay > 1.0 && self.content.cost.steps == 0 {
            let message = format!(
                "the `rate` of this bath times dt is {}, so bodies diffuse too fast",
                text::short(decay)
            );
            self.host
                .warn(at_bath(Error::invalid(message).with_help("lower dt, or use integrator \"auto\"")));
        }
        Ok(parts)
    }

    /// An impact within the step would turn the velocity against the noise that both changes of BAOAB share.
    fn thermalisation(&self, step: Span, is_after: bool) -> Thermalisation {
        let is_verlet = ["velocity_verlet", "verlet", "leapfrog"].contains(&self.method().name());
        Thermalisation { step, is_after, is_baoab: is_verlet && !self.may_switch() }
    }

    fn thermalise(&mut self, step: Span, is_after: bool) -> Result<()> {
        self.content.motion.compact();
        let mut y = self.content.motion.y.clone();
        self.change_velocities(self.thermalisation(step, is_after), &mut y)?;
        self.edit().motion.y = y;
        if self.is_constrained() || self.content.in_progress.is_some() || self.method() == RAPIER {
            self.restart();
            return Ok(());
        }
        self.content.memory.restart();
        let is_kept = self.with_solver(&self.method(), |solver| solver.ignores_velocity());
        if let Some(stepper) = &mut self.run.stepper {
            let motion = &self.content.motion;
            stepper.driver.follow_velocities(is_kept.then(|| &motion.y[3 * motion.len..6 * motion.len]));
        }
        Ok(())
    }

    fn change_velocities(&self, change: Thermalisation, y: &mut [f64]) -> Result<()> {
        let kinetic = |y: &[f64]| match self.track_work() {
            true => self.model().kinetic_energy_in(Columns::compact(y, self.body_count())),
            false => 0.0,
        };
        let before = kinetic(y);
        self.with_fresh_workspace(|it, stage| it.forces.thermalise(&stage.cx, change, y))?;
        y[y.len() - 1] += kinetic(y) - before;
        Ok(())
    }

    /// Within a step of BAOAB the velocities lack a part of their noise, which a frame is to show.
    pub(super) fn complete_frame(&self, y: &mut [f64]) -> Result<()> {
        match self.content.bath_step.map(|step| self.thermalisation(step, true)) {
            Some(change) if change.is_baoab && self.model().joints.len() == 0 => {
                self.change_velocities(change, y)
            }
            _ => Ok(()),
        }
    }
}
