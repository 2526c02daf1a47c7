//! Chooses the integrator, and its step or its tolerance.

use super::Quantity;
use super::forcing::{histories, longest_step, peaks};
use super::problem::{Equation, Problem};
use super::scale::Scale;
use super::schedule::Schedule;
use super::species::Species;
use crate::error::{Error, Result};
use crate::numerics::largest;
use crate::ode::{Clock, Method, MethodInfo, OwnSteppers};
use crate::text;

/// A wave's fixed steps may be cut short so often. A regular pattern of unequal steps makes short waves grow.
const MAX_INTERRUPTIONS: usize = 64;
const ADAPTIVE_FOR_WAVES: &str = "dop853";

/// How the length of a step is chosen.
pub(super) enum StepControl {
    Fixed { dt: f64 },
    Adaptive { rtol: f64, max_step: f64, scale: Scale },
}

pub(super) fn choose(species: &mut Species, y: &[f64], schedule: &Schedule) -> Result<(Method, StepControl)> {
    let mut method = integrator(species.problem())?;
    if !method.is_adaptive() {
        let is_named = !matches!(species.problem().integrator, None | Some(Method::Auto));
        let suits = |dt| is_named || schedule.interruptions(dt) <= MAX_INTERRUPTIONS;
        let dt = suits(0.0).then(|| fixed_step(species, y, &method, schedule)).transpose()?;
        if let Some(dt) = dt.filter(|&dt| suits(dt)) {
            return Ok((method, StepControl::Fixed { dt }));
        }
        method = Method::parse(ADAPTIVE_FOR_WAVES, &OwnSteppers::default())?;
    }
    let problem = species.problem().clone();
    // Far below the grid's own error.
    let rtol =
        (1e-3 / largest(problem.grid.0.iter().map(|axis| axis.cells as f64)).powi(2)).clamp(1e-10, 1e-6);
    // The method's own estimate of the error does the rest, once it sees the data change.
    let histories = all_histories(species, Quantity::is_opaque_in_time)?;
    let max_step = match problem.dt {
        Some(dt) => dt,
        None if species.is_driven() => longest_step(&problem, &histories, 0.1)?,
        None => problem.duration,
    };
    let scale = Scale::new(species, schedule, &peaks(&problem, &histories))?;
    Ok((method, StepControl::Adaptive { rtol, max_step, scale }))
}

fn all_histories(species: &Species, picks: fn(&Quantity) -> bool) -> Result<Vec<Vec<f64>>> {
    let each = species.all.iter().map(|lines| histories(&lines.problem, picks));
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

fn integrator(problem: &Problem) -> Result<Method> {
    let is_wave = problem.equation == Equation::Wave;
    let refuse = |name: &str, why: &str| {
        let able = if is_wave {
            "\"velocity_verlet\", \"rk4\" or \"implicit_midpoint\""
        } else {
            "\"bdf\", \"backward_euler\" or \"rk4\""
        };
        Err(Error::invalid(format!("the integrator \"{name}\" {why}")).with_help(format!("use {able}")))
    };
    match &problem.integrator {
        None | Some(Method::Auto) => {
            // A reaction has rates of its own, which the grid does not bound.
            let for_waves = if problem.has_reaction { ADAPTIVE_FOR_WAVES } else { "velocity_verlet" };
            Method::parse(if is_wave { for_waves } else { "bdf" }, &OwnSteppers::default())
        }
        Some(Method::External(name)) => refuse(name, "steps only worlds"),
        Some(method) if method.is_second_order() && !is_wave => {
            refuse(method.name(), "is for x″ = a, and diffusion is of first order")
        }
        Some(method) if is_wave && method.info().is_some_and(MethodInfo::amplifies_oscillations) => {
            refuse(method.name(), "makes a grid's short waves grow at any step, so it is unstable here")
        }
        Some(method) => Ok(method.clone()),
    }
}

fn fixed_step(species: &mut Species, y: &[f64], method: &Method, schedule: &Schedule) -> Result<f64> {
    let ([spread, reacting], problem) = (species.stiffest(y)?, species.problem());
    let (is_wave, name) = (problem.equation == Equation::Wave, method.name());
    let [rate, reaction_rate] = [spread + reacting, reacting].map(|it| if is_wave { it.sqrt() } else { it });
    let limit = |info: &MethodInfo| if is_wave { info.stability } else { info.stability_in_decay() };
    let reach = method.info().map_or(f64::INFINITY, limit);
    let (stable, duration) = (reach / rate, problem.duration);
    let dt = match problem.dt {
        Some(dt) if dt.min(duration) > stable * (1.0 + 1e-9) => {
            let [dt, stable] = [text::short(dt), text::rounded(stable * 0.995, 3)];
            let message =
                format!("{name} is unstable on this grid with `dt` = {dt}: it needs at most {stable}");
            return Err(Error::invalid(message).with_help("leave `dt` out, or use an implicit integrator"));
        }
        Some(dt) => dt,
        None if stable.is_infinite() => {
            let message = format!("no limit of stability sets the step of {name}, so it needs a `dt`");
            return Err(Error::invalid(message));
        }
        None => {
            let mut longest = match problem.has_reaction {
                true => (duration / 1000.0).min(0.02 / reaction_rate),
                false => duration / 8.0,
            };
            if species.is_driven() {
                let histories = all_histories(species, |it| it.varies_in_time)?;
                longest = longest.min(longest_step(problem, &histories, 5e-4)?);
            }
            let is_interrupted = is_wave && schedule.interruptions(stable) > 0;
            let margin = if is_interrupted { 0.5 } else { 0.9 };
            duration / (duration / longest.min(margin * stable)).ceil().max(1.0)
        }
    };
    let nodes = problem.grid.len() as f64;
    if duration > 0.0 && (Clock::is_too_fine(dt, duration) || duration / dt * nodes.max(100.0) > 1e11) {
        let [steps, dt] = [duration / dt, dt].map(|number| text::rounded(number, 2));
        return Err(Error::invalid(format!("this would take {steps} steps of {dt}, which is too many"))
            .with_help("shorten `duration`, lower `n`, or use \"spectral\" or an implicit integrator"));
    }
    Ok(dt)
}
