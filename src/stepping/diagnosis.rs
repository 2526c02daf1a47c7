//! Finds out why a step blew up, and warns of steps that are bound to.

use crate::constraints::ConstraintSolver;
use crate::error::{Error, Result};
use crate::forces::gravitation::tree_gravitation;
use crate::forces::{Forces, SpringRates};
use crate::model::{Context, Culprit, Settings, Stage};
use crate::ode::{Limits, Memory, Method};
use crate::text;

pub(crate) const NOT_FINITE: &str = "look for a division by zero or the root of a negative number";

/// `component` of the state was not finite at `time`.
pub(super) fn explain_blow_up(
    cx: &Context,
    (method, memory): (&Method, &Memory),
    (time, component): (f64, usize),
    culprit: Option<Culprit>,
) -> Error {
    // An adaptive method has tried shorter steps already.
    let is_adaptive = method.is_adaptive();
    let advice = if is_adaptive { "" } else { "; or lower dt, if a step overshoots" };
    let not_finite = format!("{NOT_FINITE}{advice}");
    let (bodies, time) = (cx.body_count(), text::short(time));
    let message = match (&culprit, component.checked_sub(6 * bodies)) {
        (Some(culprit), _) => {
            format!("{} reached a non-finite velocity at t = {time}", cx.describe_row(culprit.row))
        }
        (None, Some(slot)) => {
            let message = format!("{} stopped being finite at t = {time}", cx.describe_component(component));
            let origin = cx.variables.items().get(slot).and_then(|variable| variable.function.location());
            return Error::diverged(message).at(origin).with_help(not_finite);
        }
        (None, None) => {
            let quantity = if component < 3 * bodies { "position" } else { "velocity" };
            format!("{} reached a non-finite {quantity} at t = {time}", cx.describe_row(component % bodies))
        }
    };
    let error = Error::diverged(message);
    let stiffest = SpringRates::of(cx).filter(|springs| safe_step(springs, method) < cx.settings.dt);
    match (culprit, stiffest) {
        (Some(Culprit { is_overflow: false, name, origin, .. }), _) => {
            let help = match name {
                "gravitation" => {
                    "two bodies are at one place: move them apart, or give `gravitation` a `softening`"
                }
                _ => &not_finite,
            };
            let label = format!("this `{name}` gave a value that is not finite");
            error.at(origin).with_label(label).with_help(help)
        }
        (_, Some(springs)) => blame_springs(error, springs, method, cx.settings.dt),
        (culprit, None) => {
            let method = describe_method(method, memory, cx.settings);
            let label = format!("the motion grew without bound under {method}");
            let help = if is_adaptive {
                "the forces themselves run away: check their signs and sizes"
            } else {
                "lower dt, or for stiff forces use integrator \"radau\"; if it still blows up at the same time, the forces themselves run away"
            };
            error.at(culprit.and_then(|culprit| culprit.origin)).with_label(label).with_help(help)
        }
    }
}

/// An unstable run may end before it overflows, with numbers that mean nothing.
pub(crate) fn warn_of_doubtful_settings(cx: &Context, method: &Method) {
    let settings = cx.settings;
    if method.is_adaptive() {
        if let Some(force) = tree_gravitation(cx).filter(|_| !method.is_taylor()) {
            let warning = Error::invalid("a tree's forces jump, which may stall an adaptive method");
            let help = "use \"auto\" with no tolerance, or leave `theta` out";
            cx.host.warn(warning.at(force.origin.clone()).with_help(help));
        }
        return;
    }

    if let Some(springs) =
        SpringRates::of(cx).filter(|springs| 1.12 * stability(method) / springs.min_rate < settings.dt)
    {
        let warning = Error::invalid("the step is too long for the springs: the motion will blow up");
        cx.host.warn(blame_springs(warning, springs, method, settings.dt));
    }
    settings.limits.ignored_by(method.name()).into_iter().for_each(|warning| cx.host.warn(warning));
}

/// Too long a step makes a liquid boil, and never overflow. How stiff it is shows only once it has moved.
pub(crate) fn warn_of_stiff_sums(forces: &mut Forces, stage: &Stage, method: &Method) -> Result<()> {
    let (cx, dt) = (&stage.cx, stage.cx.settings.dt);
    if !forces.reads_sums() || method.is_adaptive() || !stability(method).is_normal() {
        return Ok(());
    }
    let cutoff = cx.enabled_elements().filter_map(|it| it.cutoff()).fold(f64::MAX, f64::min);
    if 1.12 * stability(method) < dt * forces.estimate_fastest_rate(stage, 1e-6 * cutoff)? {
        let (name, dt) = (method.name(), text::short(dt));
        let warning = Error::invalid(format!(
            "dt = {dt} is too long for {name} with the forces that read a sum: they will gain energy"
        ));
        cx.host.warn(
            warning.with_help("use integrator \"auto\", which finds the step that they need; or lower dt"),
        );
    }
    Ok(())
}

/// "rk4 with dt = 0.01"
pub(crate) fn describe_method(method: &Method, memory: &Memory, settings: &Settings) -> String {
    let name = method.name_in_use(memory);
    match method.is_adaptive() {
        true => format!("{name} with rtol = {}", text::short(settings.limits.rtol.unwrap_or(Limits::RTOL))),
        false => format!("{name} with dt = {}", text::short(settings.dt)),
    }
}

fn stability(method: &Method) -> f64 {
    method.info().map_or(f64::INFINITY, |method| method.stability)
}

/// Every mode of the springs is stable below this step.
fn safe_step(springs: &SpringRates, method: &Method) -> f64 {
    stability(method) / springs.max_rate
}

fn blame_springs(error: Error, springs: SpringRates, method: &Method, dt: f64) -> Error {
    let (safe, dt) = (text::rounded_down(safe_step(&springs, method), 2), text::short(dt));
    let label = format!("this {} needs dt < {safe} with {}, and dt is {dt}", springs.name, method.name());
    error.at(springs.origin).with_label(label).with_help("lower dt, or use integrator \"backward_euler\"")
}

/// Some of the `rates` of this compact state are not finite.
pub(super) fn explain_bad_force(solver: &mut ConstraintSolver, t: f64, y: &[f64], rates: &[f64]) -> Error {
    let (cx, mut again) = (solver.cx, rates.to_vec());
    let culprit = cx.find_culprit(|cx| _ = solver.forces.rates(&Stage::compact(cx, t, y), &mut again));
    let component = 3 * cx.body_count() + rates.iter().position(|it| !it.is_finite()).unwrap_or(0);
    explain_blow_up(cx, (&Method::MULTIRATE_VERLET, &Memory::default()), (t, component), culprit)
}
