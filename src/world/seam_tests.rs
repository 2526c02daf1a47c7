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

fn trap(world: &mut World, k: f64, targets: Targets) -> Result<ForceId> {
    world.add_effect(Effect::Element(ElementData { targets, ..TRAP.data(&[k], None) }), None)
}

fn planar(normal: Vec3, height: f64) -> Joint {
    Joint { parameters: vec![height], ..Joint::new(&PLANAR, Some(Vec3::zeros()), Some(normal)) }
}

/// A body that slides without friction on a slope of 30°, and a particle in a trap of ω = 2.
fn scene(world: &mut World) -> Result<()> {
    let (sin, cos) = 30f64.to_radians().sin_cos();
    let slider = world.add_body(RigidBody::at([0.0; 3]))?;
    world.add_joint(slider, None, planar(Vec3::new(sin, cos, 0.0), 0.0))?;
    let bob = world.add_particle(Particle::at([1.0, -2.5, 0.0]).mass(2.0))?;
    trap(world, 8.0, bob.into())?;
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
    trap(&mut world, 1.0, Targets::all())?;
    world.set("integrator", "taylor")?;
    assert!(world.step().is_err_and(|error| error.message().contains("`trap`")));
    if world.set("integrator", "rapier").is_ok() {
        scene(&mut world)?;
        assert!(world.step().is_err_and(|error| error.message().contains("the planar on")));
    }
    Ok(())
}

#[test]
fn their_parameters_are_checked_and_saved() -> Result<()> {
    assert!(
        trap(&mut World::new(), -1.0, Targets::all()).is_err_and(|error| error.message().contains("`k`"))
    );
    let folder = tempfile::tempdir().unwrap();
    let (path, mut saved) = (folder.path().join("state.toml"), Embedding::new().prepare(scene).source("")?);
    saved.world_mut().run(0.5)?;
    saved.world().save(&path)?;
    let text = std::fs::read_to_string(&path).unwrap();
    assert!(text.contains("k = 8.0") && text.contains("height = 0.0"));
    let mut resumed = Embedding::new().prepare(scene).source("")?;
    resumed.resume(&path)?;
    resumed.world_mut().run(0.5)?;
    assert_eq!(resumed.world().time(), 1.0);
    assert_at_closed_form(resumed.world(), 1e-6);
    Ok(())
}
