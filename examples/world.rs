//! Builds a world from Rust closures, with no script, and runs it on another thread.

use sprung::{Anchor, Particle, Spring, Targets, Vec3, World};

fn main() -> sprung::Result<()> {
    let mut world = World::new();
    world.set_gravity([0.0, -9.81, 0.0])?;
    world.set_dt(0.001)?;

    // A bob on a spring from a hand that shakes, slowed by the air.
    let bob = world.add_particle(Particle::at([0.0, -1.0, 0.0]).mass(0.2).name("bob"))?;
    let hand = Anchor::moving(|time| Vec3::new(0.1 * (3.0 * time).sin(), 0.0, 0.0));
    world.add_spring(hand, bob, Spring::new(50.0).damping(0.1))?;
    world.add_force(Targets::all(), |body, _time| -0.02 * body.vel.norm() * body.vel)?;
    world.every(1.0, move |world| {
        println!(
            "t = {}: x = {:.3} m, energy = {:.3} J",
            world.time(),
            world.position(bob)?.x,
            world.energy()?
        );
        Ok(())
    })?;

    std::thread::spawn(move || world.run(5.0)).join().expect("the run does not panic")
}
