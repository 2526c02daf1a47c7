//! The time of whole scenes with joints and contact: `cargo bench --bench contact`.

use divan::Bencher;
use divan::counter::ItemsCount;
use sprung::{Embedding, Material, Particle, RigidBody, Shape, World};

fn main() {
    sprung::limit_threads(std::num::NonZeroUsize::MIN);
    divan::main();
}

fn time_scene(bencher: Bencher, script: &str) {
    bencher
        .with_inputs(|| Embedding::trusted().source(script).unwrap())
        .bench_local_refs(|scene| scene.world_mut().run_to_end().unwrap());
}

/// Five simulated seconds.
#[divan::bench(sample_count = 3)]
fn heap_of_twenty(bencher: Bencher) {
    time_scene(bencher, include_str!("../scripts/pile.rhai"));
}

/// Three simulated seconds.
#[divan::bench(sample_count = 3)]
fn cloth_over_a_sphere(bencher: Bencher) {
    time_scene(bencher, include_str!("../scripts/drape.rhai"));
}

/// A sheet lands edge first, for 0.3 s. Contact between its own particles should cost under six times as much.
#[divan::bench(args = [false, true], sample_count = 3)]
fn sheet_presses_on_itself(bencher: Bencher, collides: bool) {
    let script = format!(
        r#"import "std/build" as build;
        world.gravity = [0, -9.81, 0];
        world.dt = 1 / 60;
        world.duration = 0.3;
        world.integrator = "linearly_implicit_euler";
        world.particle_collisions = {collides};
        world.body(#{{ shape: capsule(0.08, 1.4), rot: rotation([1, 0, 0], PI / 2), pos: [0, 0.3, 0], fixed: true, friction: 0.5 }});
        world.plane(#{{ friction: 0.5 }});
        build::cloth(world, #{{ rows: 32, cols: 32, size: [1.5, 1], origin: [-0.1, 0.5, -0.5], axes: [vec3(0.2, 1, 0).normalize(), [0, 0, 1]],
            mass: 0.3, k: 200, damping: 0.02, radius: 0.4 / 32, friction: 0.3 }});"#
    );
    time_scene(bencher, &script);
}

/// One simulated second of a block of about 5,000 or 50,000 tetrahedra.
#[divan::bench(args = [10, 21], sample_count = 3)]
fn solid_bounces(bencher: Bencher, cells: u32) {
    let script = format!(
        r#"import "std/soft" as soft;
        world.gravity = [0, -9.81, 0];
        world.duration = 1;
        world.plane(#{{ friction: 0.5 }});
        soft::solid(world, #{{ origin: [0, 0.3, 0], size: [0.5, 0.5, 0.5], counts: [{cells} + 1, {cells}, {cells} + 1], density: 1000, young: 1e5 }});"#
    );
    time_scene(bencher, &script);
}

fn falling_world() -> World {
    let mut world = World::new();
    world.set("gravity", [0.0, -9.81, 0.0]).unwrap();
    world.set("integrator", "rk4").unwrap();
    world.set("dt", 1e-3).unwrap();
    world
}

fn time_steps(bencher: Bencher, mut world: World) {
    world.step().unwrap();
    bencher.counter(ItemsCount::new(world.bodies().count())).bench_local(|| world.step().unwrap());
}

fn boxes_on_a_floor(count: u32, speed: f64) -> World {
    let (mut world, cube) = (falling_world(), Shape::cuboid([1.0; 3]).unwrap());
    world.add_plane([0.0, 1.0, 0.0], [0.0; 3], Material::default().friction(0.5)).unwrap();
    for index in 0..count {
        let pos = [1.5 * f64::from(index % 100), 0.5, 1.5 * f64::from(index / 100)];
        world.add_body(RigidBody::at(pos).vel([speed, 0.0, 0.0]).shape(cube.clone())).unwrap();
    }
    world
}

#[divan::bench(args = [100, 1_000, 10_000, 100_000], max_time = 1, min_time = 0.3)]
fn step_of_sliding_boxes(bencher: Bencher, count: u32) {
    time_steps(bencher, boxes_on_a_floor(count, 20.0));
}

/// Beside them a particle falls, so that each step has something to do.
#[divan::bench(args = [1_000, 10_000, 100_000], max_time = 1, min_time = 0.3)]
fn step_of_sleeping_boxes(bencher: Bencher, count: u32) {
    let mut world = boxes_on_a_floor(count, 0.0);
    world.add_particle(Particle::at([-9.0, 1e6, 0.0])).unwrap();
    world.steps(3).unwrap();
    time_steps(bencher, world);
}
