//! The equations of motion, as a system for the integrators.

mod jacobian;
mod multirate;
mod shake;

use crate::constraints::{ActiveSet, ConstraintSolver, Constraints};
use crate::error::Result;
use crate::forces::Stages;
use crate::geometry::Vec3;
use crate::kernel::Scalar;
use crate::model::{Loads, SPIN, Stage, read_spin};
use crate::ode::{
    ErrorScales, FeatureSearch, Formulas, Jacobian, Linearisation, Manifold, Rates, Samples, Span, Tracing,
};
use crate::platform::simd::for_parts;
use crate::thresholds::{MAX_BODIES_FOR_DIFFERENCES, MAX_COLLIDERS_FOR_STIFF_METHOD, MIN_NETWORK_SIZE};

/// They are smooth, since one active set holds throughout.
pub(crate) struct Dynamics<'a> {
    pub solver: ConstraintSolver<'a>,
    pub active: &'a ActiveSet,
    pub projection: Projection,
}

/// How much is done to a state that the integrator hands over.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Projection {
    /// It is put on its active rows, and its stretch is relaxed.
    #[default]
    Full,
    /// Relaxation is no part of the path within a step.
    Rows,
    /// It stays off its rows, which is far cheaper.
    Skipped,
}

impl<'a> Dynamics<'a> {
    pub fn new(solver: ConstraintSolver<'a>, active: &'a ActiveSet) -> Self {
        Self { solver, active, projection: Projection::Full }
    }

    pub fn reborrow(&mut self) -> Dynamics<'_> {
        Dynamics { solver: self.solver.reborrow(), ..*self }
    }

    pub fn is_bound(&self) -> bool {
        self.solver.is_bound(self.active)
    }
}

impl Rates for Dynamics<'_> {
    fn positions(&self) -> usize {
        3 * self.solver.cx.body_count()
    }

    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        if !self.is_bound() {
            return self.free_acceleration(t, y, out).map(|()| self.solver.add_penalty_forces(y, out));
        }
        let solver = self.solver.reborrow();
        solver.forces.with_prescribed(solver.cx, t, y, |forces, y| {
            ConstraintSolver { forces, ..solver }.rates(self.active, t, y, out)
        })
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
        self.solver.forces.hold(&mut Loads::new(velocities, self.solver.cx.body_count()));
        self.acceleration(t, y, rest)
    }

    fn describe(&self, component: usize) -> String {
        self.solver.cx.describe_component(component)
    }

    fn check_interrupt(&self) -> Result<()> {
        self.solver.cx.host.check_interrupt()
    }

    fn ignores_velocity(&self) -> bool {
        self.solver.ignores_velocity() && !self.is_bound()
    }
}

impl Linearisation for Dynamics<'_> {
    fn linearise(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        self.add_jacobian(t, y, out)
    }

    /// Without springs, a heap is stiff only for the moments in which a slip ends.
    fn has_costly_jacobian(&self) -> bool {
        let Constraints { stiffness, colliders, .. } = &*self.solver.constraints;
        let is_heap = || {
            *stiffness == 0.0 && colliders.may_meet() && colliders.all.len() > MAX_COLLIDERS_FOR_STIFF_METHOD
        };
        // A mesh that was really stiff would have got sub-steps.
        let cx = self.solver.cx;
        let is_mesh = || {
            cx.element_potentials().next().is_some()
                && cx.elastic_links() >= MIN_NETWORK_SIZE
                && !cx.settings.limits.has_tolerance()
        };
        let has_many_sums = self.solver.forces.reads_sums() && cx.body_count() > MAX_BODIES_FOR_DIFFERENCES;
        is_mesh()
            || has_many_sums
            || (self.is_constrained() && (is_heap() || cx.body_count() > MAX_BODIES_FOR_DIFFERENCES))
    }

    /// What penalty contacts leave is taken back.
    fn inherent_error(&self) -> [f64; 2] {
        [if self.solver.penalties.is_empty() { 0.0 } else { 5e-3 }, 1e-11 * self.active.peak_acceleration]
    }
}

impl Formulas for Dynamics<'_> {
    fn trace(&mut self, t: f64, y: &[f64], tracing: &mut Tracing) -> Result<Vec<Scalar>> {
        self.solver.forces.trace(&Stage::compact(self.solver.cx, t, y), tracing)
    }

    fn may_hide_features(&mut self) -> bool {
        self.solver.forces.may_hide_features() || self.solver.forces.has_cutoff()
    }

    fn find_features(&mut self, samples: &mut Samples, search: &mut FeatureSearch) -> Result<()> {
        let forces = &mut self.solver.forces;
        for (&time, state) in samples.times.iter().zip(&mut samples.states) {
            forces.prescribe(self.solver.cx, time, state)?;
        }
        forces.find_features(&Stages::new(self.solver.cx, samples), search)
    }

    fn add_rounding(&mut self, t: f64, y: &[f64], out: &mut [f64]) {
        let stage = Stage::compact(self.solver.cx, t, y);
        self.solver.forces.add_rounding(&stage, &mut out[3 * self.solver.cx.body_count()..]);
    }
}

impl Manifold for Dynamics<'_> {
    fn is_constrained(&self) -> bool {
        self.is_bound() || self.solver.forces.free_spins().next().is_some()
    }

    fn free_acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.solver.forces.at_stage(self.solver.cx, t, y, |forces, stage| forces.rates(stage, out))
    }

    /// The drift turns the bodies as they would turn without torques.
    fn kick(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.acceleration(t, y, out)?;
        let (cx, positions) = (self.solver.cx, self.positions());
        for (_, row) in self.solver.forces.free_spins() {
            if let (Some(at), Some(rigid)) =
                (cx.spin_index(row, cx.body_count()), cx.bodies.items()[row].rigid())
            {
                let ((rot, omega), rates) = (read_spin(&y[at..]), &mut out[at - positions..][..SPIN]);
                let gyroscopic =
                    if cx.settings.planar { Vec3::zeros() } else { rigid.inertia.gyroscopic(rot, omega) };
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
        match self.projection {
            Projection::Skipped => self.solver.normalise(t, y),
            _ => self.solver.project(self.active, t, y),
        }
    }

    fn may_be_singular(&self) -> bool {
        self.active.is_linkage() && self.projection != Projection::Skipped
    }

    fn keep_tangent_part(&mut self, t: f64, y: &[f64], error: &mut [f64]) -> Result<()> {
        self.solver.keep_tangent_part(self.active, t, y, error)
    }

    fn has_limits(&self) -> bool {
        self.solver.constraints.relaxes_stretch()
    }

    fn limit(&mut self, t: f64, y: &mut [f64]) -> Result<bool> {
        if self.projection == Projection::Full { self.solver.relax_stretch(t, y) } else { Ok(false) }
    }
}

impl ErrorScales for Dynamics<'_> {
    fn unused(&self) -> usize {
        (!self.solver.cx.settings.track_work).into()
    }

    /// Steps that are short for no reason would also pass for a crowd of contacts.
    fn least_scale(&self) -> f64 {
        match (self.is_bound(), self.solver.constraints.may_switch) {
            (false, _) => 0.0,
            (true, false) => 1e-12 * self.solver.constraints.finest_length,
            (true, true) => self.solver.constraints.finest_length,
        }
    }

    fn unscaled(&self) -> usize {
        let layout = self.solver.cx.layout(0);
        layout.spins().len() + layout.coordinates().len() + 1
    }

    fn tallies(&self) -> usize {
        self.solver.cx.settings.track_work.into()
    }
}
