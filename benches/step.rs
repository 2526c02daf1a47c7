//! The time of one step under drag: `cargo bench --bench step`.

use divan::Bencher;
use divan::counter::ItemsCount;
use sprung::{Embedding, Particle, Targets, World};

fn main() {
    sprung::limit_threads(std::num::NonZeroUsize::MIN);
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
