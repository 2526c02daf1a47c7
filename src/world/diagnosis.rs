//! Finds out why a step blew up, and warns of steps that are bound to.

use super::dynamics::Dynamics;
use super::forces::Forces;
use super::{End, World};
use crate::error::{Error, ErrorKind};
use crate::ode::{Driver, Span};
use crate::source::Location;
use crate::text;

/// A force that was not finite.
pub(super) struct Culprit {
    pub row: usize,
    pub name: &'static str,
    pub origin: Option<Location>,
    /// Whether the state was absurd already, so that the force only overflowed.
    pub is_overflow: bool,
}

/// `component` is one of the step's results that is not finite.
pub(super) fn explain_blow_up(
    dynamics: &mut Dynamics,
    driver: &mut Driver,
    span: Span,
    component: usize,
) -> Error {
    let world = dynamics.world;
    dynamics.workspace.forces.inquest = Some(None);
    driver.restart();
    if let Err(error) = driver.attempt(dynamics, span, &world.content.motion.y) {
        dynamics.workspace.forces.inquest = None;
        return error;
    }
    let culprit = dynamics.workspace.forces.inquest.take().flatten();

    let (bodies, time) = (world.body_count(), text::short(span.end));
    let message = match &culprit {
        Some(culprit) => {
            format!("{} reached a non-finite velocity at t = {time}", world.describe_row(culprit.row))
        }
        None if component == 6 * bodies => format!("the work stopped being finite at t = {time}"),
        None => {
            let quantity = if component < 3 * bodies { "position" } else { "velocity" };
            format!(
                "{} reached a non-finite {quantity} at t = {time}",
                world.describe_row(component % bodies)
            )
        }
    };
    let error = Error::new(ErrorKind::Diverged, message);
    let stiffest =
        stiffest_spring(world, &dynamics.workspace.forces).filter(|spring| spring.safe_step < span.h);
    match (culprit, stiffest) {
        (Some(Culprit { is_overflow: false, name, origin, .. }), _) => {
            let help = match name {
                "gravitation" => {
                    "two bodies are at one place: move them apart, or give `gravitation` a `softening`"
                }
                _ => {
                    "look for a division by zero or the root of a negative number; or lower dt, if a step overshoots"
                }
            };
            error
                .at(origin)
                .with_label(format!("this `{name}` gave a value that is not finite"))
                .with_help(help)
        }
        (_, Some(spring)) => spring.blame(error, world),
        (culprit, None) => {
            let label = format!("the motion grew without bound with {}", method_and_step(world));
            let help = "lower dt; if it still blows up at the same time, the forces themselves run away";
            error.at(culprit.and_then(|culprit| culprit.origin)).with_label(label).with_help(help)
        }
    }
}

fn method_and_step(world: &World) -> String {
    format!("{}, and dt is {}", world.stats().method, text::short(world.settings().dt))
}

/// An unstable run may end before it overflows, with numbers that mean nothing.
pub(super) fn warn_of_doubtful_settings(world: &World, forces: &Forces) {
    let settings = world.settings();
    if let Some(spring) = stiffest_spring(world, forces).filter(|spring| spring.fatal_step < settings.dt) {
        world.host.warn(
            spring.blame(
                Error::invalid("the step is too long for the springs: the motion will blow up"),
                world,
            ),
        );
    }
    if [settings.rtol, settings.atol, settings.min_step, settings.max_step].iter().any(Option::is_some) {
        let message = format!(
            "{} takes fixed steps, and ignores rtol, atol, min_step and max_step",
            world.stats().method
        );
        world.host.warn(Error::invalid(message).with_help("set dt to control the error"));
    }
}

struct StiffSpring {
    origin: Option<Location>,
    /// Every mode is stable below this step.
    safe_step: f64,
    /// Some mode is unstable above this step.
    fatal_step: f64,
}

impl StiffSpring {
    fn blame(self, error: Error, world: &World) -> Error {
        let label = format!(
            "this spring needs dt < {} with {}",
            text::rounded(self.safe_step, 2),
            method_and_step(world)
        );
        error
            .at(self.origin)
            .with_label(label)
            .with_help("lower dt, or lower k and damping, or raise the mass")
    }
}

/// Bounds the fastest mode x″ + c x′ + ω² x = 0: from below by the stiffest spring alone, and from
/// above by the sum of the springs at one body (Gershgorin).
fn stiffest_spring(world: &World, forces: &Forces) -> Option<StiffSpring> {
    let model = world.model();
    if model.springs.len() == 0 {
        return None;
    }
    let row = |end: &End| if let End::Body(id) = end { model.bodies.find(*id) } else { None };
    let mut sums = vec![(0.0, 0.0); model.bodies.len()];
    let mut fastest = (0.0, None);
    for link in model.springs.items() {
        let rows = link.ends.each_ref().map(row);
        let free = || rows.into_iter().flatten().filter(|&row| forces.inverse_masses[row] > 0.0);
        let mobility: f64 = free().map(|row| forces.inverse_masses[row]).sum();
        let (omega_squared, c) = (link.k * mobility, link.damping * mobility);
        free().for_each(|row| sums[row] = (sums[row].0 + omega_squared, sums[row].1 + c));
        let speed = omega_squared.sqrt().max((c + (c * c - 4.0 * omega_squared).max(0.0).sqrt()) / 2.0);
        if speed > fastest.0 {
            fastest = (speed, Some(link));
        }
    }
    let bound = sums
        .iter()
        .map(|(omega_squared, c)| (c + (c * c + 4.0 * omega_squared).sqrt()) / 2.0)
        .fold(0.0, f64::max);
    let stability = world.settings().integrator.resolve().stability;
    // No method's region of stability reaches more than 12% beyond its `stability`.
    let fatal_step = 1.12 * stability / fastest.0;
    Some(StiffSpring { origin: fastest.1?.origin.clone(), safe_step: stability / bound, fatal_step })
}
