//! The spring by which the mouse pulls a body.

use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{BodyId, Effect, SpringId};
use crate::numerics::DisjointSets;
use crate::ode::Method;
use crate::platform::threads::locked;
use crate::world::{Anchor, Integrator, Spring, World};

/// Of the spring with all that hangs on it, in radians for each real second.
const FREQUENCY: f64 = 12.0;
/// The share of the view's size by which a weight may stretch it.
const SAG: f64 = 0.05;
/// The most mass that it is made to lift, over that of the body itself.
const MAX_LOAD: f64 = 1e4;
/// ω dt of the body alone on the spring, which any explicit method follows.
const MAX_PHASE: f64 = 0.5;

#[derive(Clone)]
pub(super) struct Hand {
    body: BodyId,
    spring: SpringId,
    target: Arc<Mutex<Vec3>>,
    /// The rate at which the body loses its velocity, and the time up to which it has.
    damping: f64,
    time: f64,
}

impl Hand {
    /// `None` if the world has no such body that forces move. `rate` is in simulated seconds for each real one.
    pub fn grab(
        world: &mut World,
        (number, local): (u64, Vec3),
        to: Vec3,
        size: f64,
        rate: f64,
    ) -> Result<Option<Self>> {
        let found =
            world.model().bodies.iter().find(|(id, it)| id.number() == number && !it.fixed && !it.kinematic);
        let Some((body, is_rigid)) = found.map(|(id, it)| (id, it.rigid().is_some())) else {
            return Ok(None);
        };
        // Taylor's method needs formulas, and the hand has none.
        if world.settings().integrator.is_taylor() {
            world.set_integrator(Integrator::Auto)?;
        }
        let frequency = (FREQUENCY / rate).max((world.gravity().norm() / (SAG * size)).sqrt());
        let (mass, method) = (world.mass(body)?, &world.settings().integrator);
        let is_stable =
            *method == Method::Auto || method.is_adaptive() || method.info().is_some_and(|it| it.implicit);
        let most = if is_stable { MAX_LOAD * frequency.powi(2) } else { (MAX_PHASE / world.dt()).powi(2) };
        let k = (load_of(world, body) * frequency.powi(2)).min(mass * most);
        let target = Arc::new(Mutex::new(to));
        let (place, end) = (target.clone(), if is_rigid { Anchor::on(body, local) } else { body.into() });
        let spring =
            world.add_spring(end, Anchor::moving(move |_| *locked(&place)), Spring::new(k).rest(0.0))?;
        Ok(Some(Self { body, spring, target, damping: 1.4 * (k / mass).sqrt(), time: world.time() }))
    }

    /// A spring damps only along itself, so the body is slowed here, between two runs.
    pub fn pull(&mut self, world: &mut World, to: Vec3) -> Result<()> {
        *locked(&self.target) = to;
        let share = (-self.damping * (world.time() - self.time)).exp();
        self.time = world.time();
        if !world.contains(self.body) {
            return Ok(());
        }
        if world.properties(self.body)?.rigid().is_some() {
            world.set_angular_velocity(self.body, share * world.angular_velocity(self.body)?)?;
        }
        world.set_velocity(self.body, share * world.velocity(self.body)?)
    }

    pub fn release(&self, world: &mut World) -> Result<()> {
        if world.contains(self.spring) { world.remove(self.spring) } else { Ok(()) }
    }
}

/// The mass of the body with all that springs, joints and elements tie to it.
fn load_of(world: &World, body: BodyId) -> f64 {
    let model = world.model();
    let row = |id: BodyId| model.bodies.row(id).ok().filter(|&row| !model.bodies.items()[row].fixed);
    let mut tied = DisjointSets::new(model.bodies.len());
    let mut tie = |bodies: &mut dyn Iterator<Item = BodyId>| {
        _ = bodies.filter_map(row).reduce(|a, b| (tied.join(a, b), b).1)
    };
    model.springs.items().iter().for_each(|it| tie(&mut it.bodies()));
    model.joints.items().iter().for_each(|it| tie(&mut it.bodies()));
    for force in model.forces.items() {
        if let Effect::Element(data) = &force.effect
            && data.elements.is_some()
        {
            tie(&mut data.targets.0.iter().flatten().map(|target| target.0));
        }
    }
    let (groups, own) = (tied.groups(), row(body).unwrap_or(0));
    let rows = groups
        .iter()
        .find(|group| group.binary_search(&own).is_ok())
        .map_or(std::slice::from_ref(&own), |it| it);
    rows.iter().map(|&row| model.bodies.items()[row].mass).sum()
}
