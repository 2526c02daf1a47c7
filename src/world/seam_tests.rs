//! The examples of a force and a joint in `docs/architecture.md`. Their own files are all the code that they have.

use super::World;
use super::body::Particle;
use super::joints::Joint;
use super::rigid::RigidBody;
use crate::constraints::joints::example::PLANAR;
use crate::error::Result;
use crate::forces::example::TRAP;
use crate::geometry::Vec3;
use crate::model::{Effect, ElementData, ForceId, Targets};
use crate::ode::Method;
use crate::script::Embedding;

impl World {
    /// Pulls the targets towards the origin, by a force −k x.
    pub fn add_trap(&mut self, targets: impl Into<Targets>, k: f64) -> Result<ForceId> {
        let trap = ElementData { targets: targets.into(), ..TRAP.data(&[k], None) };
        self.add_effect(Effect::Element(trap), None)
    }
}

impl Joint {
    /// Lets the first body slide on a plane, and turn about its normal.
    pub fn planar(normal: impl Into<Vec3>, height: f64) -> Self {
        Self { parameters: vec![height], ..Self::new(&PLANAR, None, Some(normal.into())) }
    }
}

/// A body that slides without friction on a slope of 30°, and a particle in a trap of ω = 2.
fn scene(world: &mut World) -> Result<()> {
    let (sin, cos) = 30f64.to_radians().sin_cos();
    let slider = world.add_body(RigidBody::at([0.0; 3]))?;
    world.add_joint(slider, None, Joint::planar([sin, cos, 0.0], 0.0))?;
    let bob = world.add_particle(Particle::at([1.0, -2.5, 0.0]).mass(2.0))?;
    world.add_trap(bob, 8.0)?;
    world.set("gravity", [0.0, -10.0, 0.0])
}

fn assert_at_closed_form(world: &World, tolerance: f64) {
    let (t, [x, y, _]) = (world.time(), world.positions());
    assert!((x[0].hypot(y[0]) - 2.5 * t * t).abs() < tolerance, "{}", world.stats().method);
    assert!(
        (x[1] - (2.0 * t).cos()).abs() < tolerance && (y[1] + 2.5).abs() < tolerance,
        "{}",
        world.stats().method
    );
}

#[test]
fn a_new_force_and_joint_follow_their_closed_forms_under_every_method() -> Result<()> {
    for method in Method::all().filter(|method| method.name != "taylor") {
        let mut world = World::new();
        scene(&mut world)?;
        world.set("integrator", method.name)?;
        world.set("dt", 1e-3)?;
        let energy = world.energy()?;
        world.run(0.2)?;
        let tolerance = if method.order == 1 { 1e-2 } else { 1e-5 };
        assert_at_closed_form(&world, tolerance);
        assert!((world.energy()? - energy).abs() < 10.0 * tolerance, "{}", method.name);
    }
    Ok(())
}

#[test]
fn methods_that_lack_them_refuse_them_by_name() -> Result<()> {
    let mut world = World::new();
    world.add_particle(Particle::at([1.0, 0.0, 0.0]))?;
    world.add_trap(Targets::all(), 1.0)?;
    world.set("integrator", "taylor")?;
    assert!(world.step().is_err_and(|error| error.message().contains("`trap`")));
    if world.set("integrator", "rapier").is_ok() {
        scene(&mut world)?;
        assert!(world.step().is_err_and(|error| error.message().contains("the planar_joint on")));
    }
    Ok(())
}

#[test]
fn their_parameters_are_checked_and_saved() -> Result<()> {
    let mut world = World::new();
    let body = world.add_body(RigidBody::at([0.0; 3]))?;
    assert!(world.add_joint(body, None, Joint::planar(Vec3::y(), f64::NAN)).is_err());
    world.add_joint(body, None, Joint::planar(Vec3::y(), 0.25))?;
    assert!(world.add_trap(Targets::point(body, Vec3::x()), 1.0).is_err());
    assert!(world.to_toml()?.contains("height = 0.25"));
    assert!(World::new().add_trap(Targets::all(), -1.0).is_err_and(|error| error.message().contains("`k`")));
    let folder = tempfile::tempdir().unwrap();
    let (path, mut saved) = (folder.path().join("state.toml"), Embedding::new().prepare(scene).source("")?);
    saved.world_mut().run(0.5)?;
    saved.world().save(&path)?;
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.contains("k = 8.0") && text.contains("planar_joint"));
    let mut resumed = Embedding::new().prepare(scene).source("")?;
    resumed.resume(&path)?;
    resumed.world_mut().run(0.5)?;
    assert_eq!(resumed.world().time(), 1.0);
    assert_at_closed_form(resumed.world(), 1e-6);
    Ok(())
}
