//! Finds out why a step blew up, and warns of steps that are bound to.

use super::dynamics::Dynamics;
use super::forces::Suspect;
use super::rigid::SPIN;
use super::{End, World};
use crate::error::{Error, Result};
use crate::numerics::is_finite;
use crate::source::Location;
use crate::text;

const NOT_FINITE: &str = "look for a division by zero or the root of a negative number";

/// A force that was not finite.
pub(super) struct Culprit {
    pub row: usize,
    pub name: &'static str,
    pub origin: Option<Location>,
    /// Whether the state was absurd already, so that the force only overflowed.
    pub is_overflow: bool,
}

/// `component` of the state was not finite at `time`. `repeat` takes that step again.
pub(super) fn explain_blow_up(
    dynamics: &mut Dynamics,
    time: f64,
    component: usize,
    repeat: impl FnOnce(&mut Dynamics),
) -> Error {
    let world = dynamics.world;
    dynamics.workspace.forces.inquest = Some(None);
    repeat(dynamics);
    let culprit = dynamics.workspace.forces.inquest.take().flatten();

    // An adaptive method has tried shorter steps already.
    let is_adaptive = world.method().is_adaptive();
    let not_finite = if is_adaptive {
        NOT_FINITE.into()
    } else {
        format!("{NOT_FINITE}; or lower dt, if a step overshoots")
    };
    let (bodies, time) = (world.body_count(), text::short(time));
    let message = match (&culprit, component.checked_sub(6 * bodies)) {
        (Some(culprit), _) => {
            format!("{} reached a non-finite velocity at t = {time}", world.describe_row(culprit.row))
        }
        (None, Some(slot)) => {
            let error = Error::diverged(format!(
                "{} stopped being finite at t = {time}",
                world.describe_component(component)
            ));
            let variable = world.model().variables.items().get(slot);
            return error
                .at(variable.and_then(|variable| variable.function.location()))
                .with_help(not_finite);
        }
        (None, None) => {
            let quantity = if component < 3 * bodies { "position" } else { "velocity" };
            format!(
                "{} reached a non-finite {quantity} at t = {time}",
                world.describe_row(component % bodies)
            )
        }
    };
    let error = Error::diverged(message);
    let stiffest = Network::of(world).filter(|network| network.safe_step(world) < world.settings().dt);
    match (culprit, stiffest) {
        (Some(Culprit { is_overflow: false, name, origin, .. }), _) => {
            let help = match name {
                "gravitation" => {
                    "two bodies are at one place: move them apart, or give `gravitation` a `softening`"
                }
                _ => &not_finite,
            };
            error
                .at(origin)
                .with_label(format!("this `{name}` gave a value that is not finite"))
                .with_help(help)
        }
        (_, Some(spring)) => spring.blame(error, world),
        (culprit, None) => {
            let label = format!("the motion grew without bound under {}", world.describe_method());
            let help = if is_adaptive {
                "the forces themselves run away: check their signs and sizes"
            } else {
                "lower dt, or for stiff forces use integrator \"radau\"; if it still blows up at the same time, the forces themselves run away"
            };
            error.at(culprit.and_then(|culprit| culprit.origin)).with_label(label).with_help(help)
        }
    }
}

impl World {
    /// Refuses a reading that is not finite although the state is. `blame` finds the force at fault.
    pub(super) fn require_finite(
        &self,
        is_right: bool,
        reading: &str,
        blame: impl FnOnce() -> Result<Option<Suspect>>,
    ) -> Result<()> {
        if is_right || !is_finite(&self.content.motion.y) {
            return Ok(());
        }
        let (suspect, time) = (blame()?, text::short(self.time()));
        let help = match self.coincident_rows() {
            Some(rows) => {
                let [a, b] = rows.map(|row| self.describe_row(row));
                let place = text::point(self.content.motion.columns().pos(rows[0]));
                let is_gravitation = suspect.as_ref().is_some_and(|it| it.0 == "gravitation");
                let other_cure = if is_gravitation { ", or give `gravitation` a `softening`" } else { "" };
                format!("{a} and {b} are both at {place}: move them apart{other_cure}")
            }
            None => NOT_FINITE.into(),
        };
        let error = Error::diverged(format!("{reading} is not finite at t = {time}")).with_help(help);
        Err(suspect.into_iter().fold(error, |error, (name, origin)| {
            error.at(origin).with_label(format!("this `{name}` gave a value that is not finite"))
        }))
    }

    pub(super) fn blame_load(&self) -> Result<Option<Suspect>> {
        self.with_fresh_workspace(|workspace, stage| workspace.forces.blame_load(stage))
    }

    /// The first two bodies that are at one place.
    fn coincident_rows(&self) -> Option<[usize; 2]> {
        let (motion, mut seen) = (self.content.motion.columns(), rustc_hash::FxHashMap::default());
        let place = |row: usize| <[f64; 3]>::from(motion.pos(row)).map(|x| (x + 0.0).to_bits());
        (0..self.body_count()).find_map(|row| Some([seen.insert(place(row), row)?, row]))
    }

    pub(super) fn describe_component(&self, component: usize) -> String {
        let (bodies, variables) = (self.body_count(), self.model().variables.len());
        match component.checked_sub(6 * bodies) {
            None => {
                let part = ["pos.x", "pos.y", "pos.z", "vel.x", "vel.y", "vel.z"][component / bodies];
                format!("`{part}` of {}", self.describe_row(component % bodies))
            }
            Some(slot) if slot < variables => "a variable".into(),
            Some(slot) if slot < self.model().first_winding() => {
                let (spin, part) = ((slot - variables) / SPIN, (slot - variables) % SPIN);
                let row = self.model().bodies.items().iter().position(|body| body.spin == Some(spin as u32));
                format!(
                    "`{}` of {}",
                    if part < 4 { "rot" } else { "omega" },
                    self.describe_row(row.unwrap_or(0))
                )
            }
            Some(slot) if slot < self.model().first_winding() + self.model().windings => {
                "a hinge's angle or a bead's offset".into()
            }
            Some(_) => "the work".into(),
        }
    }
}

/// Bodies that were given no `pos` would all touch each other, and their contacts would fill the memory.
pub(super) fn refuse_heap_at_one_place(world: &World) -> Result<()> {
    const MOST_AT_ONE_PLACE: usize = 64;
    let (bodies, particles_collide) = (world.model().bodies.items(), world.settings().particle_collisions);
    if world.model().spins <= MOST_AT_ONE_PLACE && !particles_collide {
        return Ok(());
    }
    let mut counts = rustc_hash::FxHashMap::default();
    for (row, body) in bodies.iter().enumerate() {
        let has_surface =
            body.rigid().map_or(particles_collide && body.radius > 0.0, |rigid| rigid.shape.is_some());
        if has_surface && !body.fixed && !body.material().is_ghost && body.material().group.is_none() {
            let pos = world.content.motion.columns().pos(row);
            let count = counts.entry(<[f64; 3]>::from(pos).map(f64::to_bits)).or_insert(0);
            *count += 1;
            if *count > MOST_AT_ONE_PLACE {
                return Err(Error::invalid(format!(
                    "over {MOST_AT_ONE_PLACE} bodies that collide are all at {}",
                    text::point(pos)
                ))
                .with_help("give each its own `pos`, or let them share a `group`"));
            }
        }
    }
    Ok(())
}

/// An unstable run may end before it overflows, with numbers that mean nothing.
pub(super) fn warn_of_doubtful_settings(world: &World) {
    let (settings, method) = (world.settings(), world.method());
    if method.is_adaptive() {
        if let Some(term) = world.tree_gravitation().filter(|_| !method.is_taylor()) {
            let warning = Error::invalid("a tree's forces jump, which may stall an adaptive method");
            world.host.warn(
                warning.at(term.origin.clone()).with_help("use \"velocity_verlet\", or leave `theta` out"),
            );
        }
        return;
    }

    if let Some(network) =
        Network::of(world).filter(|network| 1.12 * stability(world) / network.least_rate < settings.dt)
    {
        world.host.warn(
            network.blame(
                Error::invalid("the step is too long for the springs: the motion will blow up"),
                world,
            ),
        );
    }
    settings.limits.ignored_by(method.name()).into_iter().for_each(|warning| world.host.warn(warning));
}

fn stability(world: &World) -> f64 {
    world.method().info().map_or(f64::INFINITY, |method| method.stability)
}

/// How fast the springs' modes x″ + c x′ + ω² x = 0 are.
pub(super) struct Network {
    /// Of the stiffest spring.
    origin: Option<Location>,
    /// The fastest mode is no slower than that spring alone,
    least_rate: f64,
    /// and no faster than all springs at one body together (Gershgorin).
    pub most_rate: f64,
    /// The median of that over the bodies.
    pub typical_rate: f64,
}

impl Network {
    pub fn of(world: &World) -> Option<Self> {
        let model = world.model();
        if model.springs.len() == 0 {
            return None;
        }
        let mut inverse_masses: Vec<f64> =
            model.bodies.items().iter().map(|body| if body.fixed { 0.0 } else { 1.0 / body.mass }).collect();
        world.animated_rows().for_each(|row| inverse_masses[row] = 0.0);
        let row = |end: &End| model.bodies.find(end.body()?);
        let mut sums = vec![(0.0, 0.0); model.bodies.len()];
        let mut fastest = (0.0, None);
        for link in model.springs.items() {
            let rows = link.ends.each_ref().map(row);
            let free = || rows.into_iter().flatten().filter(|&row| inverse_masses[row] > 0.0);
            let mobility: f64 = free().map(|row| inverse_masses[row]).sum();
            let (omega_squared, c) = (link.k * mobility, link.damping * mobility);
            free().for_each(|row| sums[row] = (sums[row].0 + omega_squared, sums[row].1 + c));
            let speed = omega_squared.sqrt().max((c + (c * c - 4.0 * omega_squared).max(0.0).sqrt()) / 2.0);
            if speed > fastest.0 {
                fastest = (speed, Some(link));
            }
        }
        let mut rates: Vec<f64> =
            sums.iter().map(|(omega_squared, c)| (c + (c * c + 4.0 * omega_squared).sqrt()) / 2.0).collect();
        let (most_rate, middle) = (rates.iter().copied().fold(0.0, f64::max), rates.len() / 2);
        let typical_rate = *rates.select_nth_unstable_by(middle, f64::total_cmp).1;
        Some(Self { origin: fastest.1?.origin.clone(), least_rate: fastest.0, most_rate, typical_rate })
    }

    /// Every mode is stable below this step.
    fn safe_step(&self, world: &World) -> f64 {
        stability(world) / self.most_rate
    }

    fn blame(self, error: Error, world: &World) -> Error {
        let (safe, dt) = (text::rounded_down(self.safe_step(world), 2), text::short(world.settings().dt));
        let label = format!("this spring needs dt < {safe} with {}, and dt is {dt}", world.stats().method);
        error.at(self.origin).with_label(label).with_help("lower dt, or use integrator \"backward_euler\"")
    }
}
