//! The time of one step: `cargo bench`.

use divan::Bencher;
use divan::counter::ItemsCount;
use sprung::{Embedding, Particle, Spring, Targets, World};

fn main() {
    divan::main();
}

fn fill(world: &mut World, count: usize) {
    world.set("integrator", "symplectic_euler").unwrap();
    world.set("dt", 1e-6).unwrap();
    for index in 0..count {
        world.add_particle(Particle::at([index as f64, 0.0, 0.0]).vel([3.0, 4.0, 0.0])).unwrap();
    }
}

fn time_steps(bencher: Bencher, world: &mut World) {
    world.step().unwrap();
    bencher.counter(ItemsCount::new(world.bodies().count())).bench_local(|| world.step().unwrap());
}

/// The same force from a script and from Rust.
#[divan::bench_group(max_time = 1, min_time = 0.3)]
mod drag {
    use super::*;

    const COUNTS: [usize; 5] = [1, 100, 10_000, 100_000, 1_000_000];

    #[divan::bench(args = COUNTS)]
    fn script(bencher: Bencher, count: usize) {
        let mut scene =
            Embedding::trusted().source("let c = 0.3; world.force(|p| -c * p.vel.norm() * p.vel);").unwrap();
        fill(scene.world_mut(), count);
        time_steps(bencher, scene.world_mut());
    }

    #[divan::bench(args = COUNTS)]
    fn rust(bencher: Bencher, count: usize) {
        let (mut world, c) = (World::new(), divan::black_box(0.3));
        world.add_force(Targets::all(), move |p, _| -c * p.vel.norm() * p.vel).unwrap();
        fill(&mut world, count);
        time_steps(bencher, &mut world);
    }
}

#[divan::bench(args = [10_000, 100_000, 1_000_000], max_time = 1, min_time = 0.3)]
fn chain_of_springs(bencher: Bencher, count: usize) {
    let mut world = World::new();
    fill(&mut world, count);
    for pair in world.bodies().collect::<Vec<_>>().windows(2) {
        world.add_spring(pair[0], pair[1], Spring::new(100.0).damping(0.1).rest(0.9)).unwrap();
    }
    time_steps(bencher, &mut world);
}

#[divan::bench(args = [1_000, 10_000, 100_000], max_time = 1, min_time = 0.3)]
fn pairs_with_a_cutoff(bencher: Bencher, count: usize) {
    let script = r#"
        import "std/forces" as forces;
        world.pair_potential(#{ cutoff: 2.5 }, forces::lennard_jones(1, 1));
    "#;
    let mut scene = Embedding::trusted().source(script).unwrap();
    let (world, side) = (scene.world_mut(), (count as f64).cbrt().ceil() as usize);
    fill(world, 0);
    for index in 0..count {
        let cell = [index % side, index / side % side, index / side / side];
        world.add_particle(Particle::at(cell.map(|place| 1.2 * place as f64))).unwrap();
    }
    time_steps(bencher, world);
}
