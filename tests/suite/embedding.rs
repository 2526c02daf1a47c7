//! Worlds and scenes in a Rust host.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprung::{Anchor, Particle, Scene, Spring, Targets, Value, Vec3, World};

#[test]
fn a_scene_and_its_fork_run_on_other_threads_to_the_same_bits() {
    let script = "let p = world.particle(#{ pos: [1, 0] }); world.force(|q| -p.pos); world.every(0.3, || p.vel.y += random());";
    let mut scene = Scene::from_source(script).unwrap();
    let (mut fork, id) = (scene.world().fork(), scene.world().bodies().next().unwrap());
    let ends = [
        std::thread::spawn(move || fork.run(2.0).and_then(|()| fork.position(id))),
        std::thread::spawn(move || scene.world_mut().run(2.0).and_then(|()| scene.world().position(id))),
    ];
    let [a, b] = ends.map(|thread| thread.join().unwrap().unwrap());
    assert!(a == b && (a.x - 2f64.cos()).abs() < 1e-8 && a.y != 0.0);
}

#[test]
fn a_reload_that_fails_keeps_the_scene() {
    let mut scene = Scene::from_source(
        r#"world.particle(#{ mass: param("mass", 1) }); fn weigh(g) { world.bodies[0].mass * g }"#,
    )
    .unwrap();
    scene.world_mut().run(1.0).unwrap();
    scene.set_param("mass", -1);
    assert!(scene.reload().is_err() && scene.world().time() == 1.0);
    scene.set_param("mass", 2.5);
    scene.reload().unwrap();
    assert_eq!((scene.world().time(), scene.call("weigh", &[10.into()]).unwrap()), (0.0, Value::Float(25.0)));
    assert!(scene.call("wiegh", &[]).unwrap_err().help().unwrap().contains("weigh"));
}

#[test]
fn a_moving_anchor_drives_a_spring() {
    let mut world = World::new();
    world.set("dt", 0.001).unwrap();
    let bob = world.add_particle(Particle::at([0.0; 3])).unwrap();
    world
        .add_spring(bob, Anchor::moving(|t| Vec3::x() * 0.1 * (3.0 * t).sin()), Spring::new(4.0).rest(0.0))
        .unwrap();
    world.run(5.0).unwrap();
    assert!((world.position(bob).unwrap().x - 0.08 * (1.5 * 10f64.sin() - 15f64.sin())).abs() < 1e-10);
}

#[test]
fn another_worlds_handle_is_refused() {
    let (mut a, mut b) = (World::new(), World::new());
    let [in_a, in_b] = [&mut a, &mut b].map(|world| world.add_particle(Particle::at([0.0; 3])).unwrap());
    assert!(
        in_a.number() == in_b.number()
            && b.position(in_a).is_err()
            && b.add_spring(in_a, in_b, Spring::new(1.0)).is_err()
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn inner_forces_conserve_both_momenta_and_energy_less_work(
        motions in prop::collection::vec((prop::array::uniform3(-0.3..0.3f64), prop::array::uniform3(-1.0..1.0f64), 0.5..2.0f64), 2..7),
    ) {
        let mut world = World::new();
        world.set("dt", 0.002).unwrap();
        world.set("track_work", true).unwrap();
        let mut last = None;
        for (index, (offset, vel, mass)) in motions.into_iter().enumerate() {
            let id = world.add_particle(Particle::at(Vec3::from(offset) + 2.0 * index as f64 * Vec3::x()).vel(vel).mass(mass)).unwrap();
            last.replace(id).map(|last| world.add_spring(last, id, Spring::new(5.0).damping(0.3).rest(1.5)).unwrap());
        }
        world.add_gravitation(0.5, 0.2).unwrap();
        world.add_pair_potential(Targets::all(), None, |a, b, _| (-(a.pos - b.pos).norm_squared()).exp()).unwrap();
        world.add_pair_force(Targets::all(), Some(100.0), |a, b, t| 0.1 * t * (b.pos - a.pos)).unwrap();
        let totals = |world: &World| (world.momentum(), world.angular_momentum_about([0.0; 3]), world.energy().unwrap() - world.work().unwrap());
        let before = totals(&world);
        world.run(0.3).unwrap();
        let after = totals(&world);
        prop_assert!((after.0 - before.0).norm() < 1e-9 && (after.1 - before.1).norm() < 1e-8 && (after.2 - before.2).abs() < 1e-8);
    }
}

#[test]
fn a_variable_that_a_hook_changes_is_seen_by_the_next_step() {
    let script =
        "let push = 1.0; world.particle(); world.force(|p| [push, 0]); world.after(0.5, || push = 3.0);";
    let mut scene = Scene::from_source(script).unwrap();
    (0..100).for_each(|_| scene.world_mut().step().unwrap());
    assert!((scene.world().momentum().x - 2.0).abs() < 1e-13);
}

#[test]
fn endless_recursion_is_an_error_on_a_thread_of_the_documented_size() {
    let script = "fn f(x) { if x > 0 { [x].map(|y| 1 + f(y + 1))[0] } else { 0 } }
        world.particle(#{ pos: [1, 0] }); world.force(|p| [f(p.pos.x), 0]); world.step();";
    let thread =
        std::thread::Builder::new().stack_size(2 << 20).spawn(|| Scene::from_source(script).unwrap_err());
    assert!(thread.unwrap().join().unwrap().message().contains("too deeply"));
}
