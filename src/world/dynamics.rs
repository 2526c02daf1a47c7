//! A world as a system of equations, and the workspace that evaluates it.

use super::events::Conditions;
use super::forces::{Forces, Stages, Torques};
use super::motion::{Columns, Loads};
use super::restraint::Restraint;
use super::rigid::{SPIN, read_spin, write_spin};
use super::{Stage, Vec3, World};
use crate::error::Result;
use crate::kernel::Scalar;
use crate::ode::{
    ErrorScales, FeatureSearch, Formulas, Jacobian, Linearisation, Manifold, Rates, Samples, Span, Tracing,
};
use crate::platform::simd::for_parts;

/// Everything that is derived from a world to make it fast. It is never saved or copied.
#[derive(Default)]
pub(super) struct Workspace {
    pub forces: Forces,
    pub restraint: Restraint,
    pub conditions: Conditions,
    /// The net forces and torques, and the version of the world that they belong to.
    pub net_forces: ((Vec<f64>, Torques), Option<u64>),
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
            (self.net_forces.1, self.restraint.loads) = (None, None);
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
            workspace.restraint.lay_out(self, &workspace.forces.inverse_masses);
        }
        let result = work(&mut workspace);
        self.workspace.replace(Some(workspace));
        result
    }

    /// Lends the workspace with captured variables read again, to answer a question about now.
    pub(super) fn with_fresh_workspace<T>(&self, work: impl FnOnce(&mut Workspace, &Stage) -> T) -> T {
        self.host.account.during(|| {
            self.with_workspace(|workspace| {
                workspace.refresh(self);
                work(workspace, &Stage::now(self))
            })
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
            affects_others: workspace.forces.couples_bodies
                || workspace.restraint.is_active
                || self.settings().track_work,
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
    pub fn at_stage<T>(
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

    /// The rates under the forces alone, of a state whose prescribed parts are in place.
    pub fn unrestrained(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        rates(
            &mut self.workspace.forces,
            &Stage::new(self.world, t, Columns::compact(y, self.world.body_count())),
            out,
        )
    }
}

fn rates(forces: &mut Forces, stage: &Stage, out: &mut [f64]) -> Result<()> {
    let (world, bodies) = (stage.world, stage.world.body_count());
    for_parts(
        out,
        #[inline(always)]
        |_, part| part.fill(0.0),
    );
    let power = forces.add_to(stage, &mut Loads::new(out, bodies), world.settings().track_work)?;
    forces.divide_by_mass(&mut out[..3 * bodies], world.settings());
    out[out.len() - 1] = power;
    let slots = &mut out[3 * bodies..];
    if world.model().spins + world.model().windings > 0 {
        forces.add_spin_rates(stage, &mut slots[world.model().variables.len()..]);
        world.windings_in(stage.motion).for_each(|(slot, [_, speed])| slots[slot] = speed);
    }
    forces.add_rates(stage, slots)
}

impl Rates for Dynamics<'_> {
    fn positions(&self) -> usize {
        3 * self.world.body_count()
    }

    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        if !self.is_bound() {
            self.free_acceleration(t, y, out)?;
            let cushions = &self.workspace.restraint.cushions;
            cushions.iter().for_each(|cushion| cushion.add_to(self.world, &y[self.positions()..], out));
            return Ok(());
        }
        let mut state = std::mem::take(&mut self.workspace.prescribed);
        y.clone_into(&mut state);
        let outcome = self
            .workspace
            .forces
            .prescribe(self.world, t, &mut state)
            .and_then(|()| self.restrained(t, &mut state, out));
        self.workspace.prescribed = state;
        outcome
    }

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let (velocities, rest) = out.split_at_mut(self.positions());
        let given = &y[velocities.len()..];
        for_parts(
            velocities,
            #[inline(always)]
            |start, part| part.copy_from_slice(&given[start..][..part.len()]),
        );
        // What is prescribed stands still for the integrator, which so finds no error in it.
        self.workspace.forces.hold(&mut Loads::new(velocities, self.world.body_count()));
        self.acceleration(t, y, rest)
    }

    fn describe(&self, component: usize) -> String {
        self.world.describe_component(component)
    }

    fn check_interrupt(&self) -> Result<()> {
        self.world.host.check_interrupt()
    }

    fn ignores_velocity(&self) -> bool {
        !self.workspace.forces.reads_velocity
            && !self.is_constrained()
            && !self.world.settings().track_work
            && self.world.model().variables.len() == 0
    }
}

impl Linearisation for Dynamics<'_> {
    fn linearise(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        self.add_slopes(t, y, out)
    }

    fn has_costly_jacobian(&self) -> bool {
        self.is_constrained() && self.workspace.restraint.is_jacobian_costly(self.world.body_count())
    }

    fn roughness(&self) -> [f64; 2] {
        self.workspace.restraint.roughness()
    }
}

impl Formulas for Dynamics<'_> {
    fn trace(&mut self, tracing: &mut Tracing) -> Result<Vec<Scalar>> {
        self.workspace.forces.trace(&Stage::now(self.world), tracing)
    }

    fn may_hide_features(&mut self) -> bool {
        self.workspace.forces.may_hide_features() || self.workspace.forces.has_cutoff()
    }

    fn find_features(&mut self, samples: &mut Samples, search: &mut FeatureSearch) -> Result<()> {
        let forces = &mut self.workspace.forces;
        for (&time, state) in samples.times.iter().zip(&mut samples.states) {
            forces.prescribe(self.world, time, state)?;
        }
        forces.find_features(&Stages::new(self.world, samples), search)
    }

    fn add_rounding(&mut self, t: f64, y: &[f64], out: &mut [f64]) {
        let stage = Stage::new(self.world, t, Columns::compact(y, self.world.body_count()));
        self.workspace.forces.add_rounding(&stage, &mut out[3 * self.world.body_count()..]);
    }
}

impl Manifold for Dynamics<'_> {
    fn is_constrained(&self) -> bool {
        self.is_bound() || self.workspace.forces.free_spins().next().is_some()
    }

    fn free_acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.at_stage(t, y, |forces, stage| rates(forces, stage, out))
    }

    /// The drift turns the bodies as they would turn without torques.
    fn kick(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.acceleration(t, y, out)?;
        let (world, positions) = (self.world, self.positions());
        for (_, row) in self.workspace.forces.free_spins() {
            if let (Some(at), Some(rigid)) =
                (world.spin_index(row, world.body_count()), world.model().bodies.items()[row].rigid())
            {
                let ((rot, omega), rates) = (read_spin(&y[at..]), &mut out[at - positions..][..SPIN]);
                let gyroscopic = if world.settings().planar {
                    Vec3::zeros()
                } else {
                    rigid.inertia.gyroscopic(rot, omega)
                };
                rates[..4].fill(0.0);
                rates[4..].iter_mut().zip(&gyroscopic).for_each(|(rate, part)| *rate -= part);
            }
        }
        Ok(())
    }

    fn drift(&mut self, span: Span, y: &mut [f64]) -> Result<bool> {
        self.shake(span, y)
    }

    fn project(&mut self, t: f64, y: &mut [f64]) -> Result<()> {
        let (world, len) = (self.world, self.world.body_count());
        self.workspace.forces.prescribe(world, t, y)?;
        for at in self.workspace.forces.free_spins().filter_map(|(_, row)| world.spin_index(row, len)) {
            let unit = read_spin(&y[at..]);
            write_spin(&mut y[at..], unit);
        }
        if self.is_bound() && !self.workspace.restraint.is_glancing && crate::numerics::is_finite(y) {
            self.hold(t, y)?;
            let found: Vec<_> = world.windings_in(Columns::compact(y, len)).collect();
            found.into_iter().for_each(|(slot, [coordinate, _])| y[6 * len + slot] = coordinate);
        }
        Ok(())
    }

    fn has_limits(&self) -> bool {
        self.workspace.restraint.relaxes_stretch()
    }

    fn limit(&mut self, t: f64, y: &mut [f64]) -> Result<bool> {
        self.relax_stretch(t, y)
    }
}

impl ErrorScales for Dynamics<'_> {
    fn unused(&self) -> usize {
        (!self.world.settings().track_work).into()
    }

    /// Steps that are short for no reason would also pass for a crowd of contacts.
    fn least_scale(&self) -> f64 {
        match (self.is_bound(), self.workspace.restraint.is_watched) {
            (false, _) => 0.0,
            (true, false) => 1e-12 * self.world.finest_length(),
            (true, true) => self.world.finest_length(),
        }
    }

    fn unscaled(&self) -> usize {
        self.world.content.motion.y.len() - 2 * self.positions() - self.world.model().variables.len()
    }

    fn tallies(&self) -> usize {
        self.world.settings().track_work.into()
    }
}
