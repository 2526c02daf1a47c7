//! One Newton step knows only the pairs that push where it starts. So it may drive others deep into a stiff pair
//! potential, and gain their energy. Such a step is halved until it does not.

use super::{StepRequest, StepResult, StepScheme};
use crate::constraints::{ConstraintSolver, read_rate};
use crate::dynamics::Dynamics;
use crate::error::{Error, Result};
use crate::forces::Forces;
use crate::model::{Context, Effect, ForceData, Model, Role, Settings};
use crate::ode::{Clock, Cost, Driver, Inertia, Multirate, Rates, Span};
use crate::text;

const MAX_HALVINGS: usize = 12;

pub(super) struct WithoutOvershoot<'a> {
    pub scheme: &'a mut dyn StepScheme,
    pub force: &'a ForceData,
}

/// A potential of pairs, or one that may read a sum over them.
pub(super) fn pair_potential<'a>(model: &'a Model, forces: &Forces) -> Option<&'a ForceData> {
    let is_of_pairs = |role| role == Role::PairPotential || (role == Role::Potential && forces.reads_sums());
    model
        .forces
        .items()
        .iter()
        .filter(|force| force.enabled)
        .find(|force| matches!(&force.effect, Effect::Element(data) if data.role().is_some_and(is_of_pairs)))
}

impl StepScheme for WithoutOvershoot<'_> {
    fn step(
        &mut self,
        mut solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        let (cx, start, mut bounds) =
            (solver.cx, request.start, first_part(request.bounds, solver.cx.settings.dt));
        let (active, mut inertia, mut wasted) =
            (solver.constraints.bilateral(), Inertia::default(), Cost::default());
        Dynamics::new(solver.reborrow(), &active).measure_inertia(start, &mut inertia);
        let allowed = inertia.kinetic_energy(&start[3 * cx.body_count()..]) / 16.0 + inertia.least_energy;
        let (before, mut end) =
            (solver.forces.at_stage(cx, bounds.start, start, Forces::energy)?, start.to_vec());
        for _ in 0..=MAX_HALVINGS {
            let mut step =
                self.scheme.step(solver.reborrow(), driver, &StepRequest { bounds, ..*request })?;
            let span = Span::between(bounds.start, step.cut.unwrap_or(driver.span().end));
            driver.interpolate(&mut step.dynamics(solver.reborrow()), start, span.end, &mut end)?;
            let gain = solver.forces.at_stage(cx, span.end, &end, Forces::energy)? - before;
            let excess = gain - allowed * (span.h / cx.settings.dt).sqrt() - 1e-12 * before.abs();
            if excess <= 0.0
                || excess <= 2.0 * most_work(step.dynamics(solver.reborrow()), span, &inertia, [start, &end])?
            {
                step.cost += wasted;
                return Ok(step);
            }
            wasted += Cost { steps: 0, rejected: step.cost.rejected + 1, ..step.cost };
            bounds = bounds.part(0, 2);
            driver.forget();
            if Clock::is_too_fine(bounds.h, bounds.end) {
                break;
            }
        }
        let message = format!(
            "the step of linearly_implicit_euler from t = {} gains energy, however short it is",
            text::short(bounds.start)
        );
        let error = Error::diverged(message).at(self.force.origin.clone());
        Err(error
            .with_label("this potential is too stiff for it")
            .with_help("lower its stiffness or dt, or use integrator \"auto\""))
    }
}

/// What is left of a step that was halved goes on in halves, quarters and so on.
fn first_part(bounds: Span, dt: f64) -> Span {
    let left = bounds.h / dt * f64::from(1 << MAX_HALVINGS);
    match left.round() as usize {
        count if (left - left.round()).abs() < 1e-6 && count > 0 => {
            bounds.part(0, count >> count.trailing_zeros())
        }
        _ => bounds,
    }
}

/// About the most that forces without an energy, and animated bodies, can have done between two states.
fn most_work(
    mut dynamics: Dynamics,
    span: Span,
    inertia: &Inertia,
    [start, end]: [&[f64]; 2],
) -> Result<f64> {
    let (n, settings) =
        (dynamics.positions(), Settings { track_work: true, ..dynamics.solver.cx.settings.clone() });
    let (cx, mut rates) = (&Context { settings: &settings, ..*dynamics.solver.cx }, vec![0.0; end.len() - n]);
    let mut tracked = Dynamics::new(ConstraintSolver { cx, ..dynamics.solver.reborrow() }, dynamics.active);
    tracked.acceleration(span.end, end, &mut rates)?;
    let (power, ConstraintSolver { forces, constraints, .. }) = (rates[rates.len() - 1], &mut tracked.solver);
    let speed = |row: usize| {
        let rate = read_rate(cx, row, &end[n..]);
        rate.xyz().norm() + constraints.colliders.swing(row) * rate.fixed_rows::<3>(3).norm()
    };
    let fastest = constraints
        .colliders
        .all
        .iter()
        .filter(|&&row| forces.is_animated(row))
        .map(|&row| speed(row))
        .fold(0.0, f64::max);
    forces.at_stage(cx, span.start, start, |forces, stage| forces.rates(stage, &mut rates))?;
    let impulse: f64 =
        inertia.masses[..n].iter().zip(&rates).map(|(mass, a)| mass * (fastest + span.h * a.abs())).sum();
    Ok(span.h * power.max(0.0) + fastest * impulse)
}
