//! A host may catch a panic of its own closure, and go on.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sprung::{Embedding, Particle, Scene, Targets, Vec3, World};

/// A function that panics the first time that it gets a time beyond 0.5.
fn fuse() -> impl Fn(f64) + Clone + Send + Sync {
    let has_blown = Arc::new(AtomicBool::new(false));
    move |time| assert!(time < 0.505 || has_blown.swap(true, Ordering::Relaxed), "the host's panic")
}

/// The world's one particle must fall freely, before the panic and after it.
#[track_caller]
fn survives(world: &mut World, method: &str) {
    let assert_falls = |world: &World| {
        let [speed] = world.velocities()[1] else { panic!("the world has lost its particle") };
        assert!((speed + 10.0 * world.time()).abs() < 1e-9, "{method}: {speed} at {}", world.time());
    };
    world.set("gravity", [0.0, -10.0, 0.0]).unwrap();
    world.set("integrator", method).unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| world.run(1.0))).is_err());
    assert!((0.49..0.61).contains(&world.time()), "{method}: {}", world.time());
    assert_falls(world);
    world.run(1.0).unwrap();
    assert!(world.time() > 1.49);
    assert_falls(world);
}

#[test]
fn a_world_goes_on_after_its_force_or_hook_has_panicked() {
    for method in ["rk4"].into_iter().chain(cfg!(feature = "rapier").then_some("rapier")) {
        for place in ["force", "every", "on_step", "on_frame"] {
            let (mut world, fuse) = (World::new(), fuse());
            world.add_particle(Particle::at([0.0; 3])).unwrap();
            match place {
                "force" => _ = world.add_force(Targets::all(), move |_, time| (fuse(time), Vec3::zeros()).1),
                "every" => _ = world.every(0.1, move |world| (fuse(world.time()), Ok(())).1),
                "on_step" => _ = world.on_step(move |world| (fuse(world.time()), Ok(())).1),
                _ => _ = world.on_frame(move |world| (fuse(world.time()), Ok(())).1),
            }
            survives(&mut world, method);
        }
    }
}

fn scene_with_fuse(script: &str) -> Scene {
    let fuse = fuse();
    Embedding::new()
        .engine(move |engine| _ = engine.register_fn("fuse", fuse.clone()))
        .source(script)
        .unwrap()
}

#[test]
fn a_scene_goes_on_after_a_registered_function_has_panicked() {
    for closure in [
        "world.force(|p, t| { fuse(t); [0, 0] })",
        "world.every(0.1, || fuse(world.time))",
        "world.on_frame(|w| fuse(w.time))",
        "world.when(|w| w.time - 0.55, |w| fuse(w.time))",
    ] {
        let mut scene = scene_with_fuse(&format!("world.particle(); {closure}; fn now() {{ world.time }}"));
        survives(scene.world_mut(), "rk4");
        assert_eq!(scene.call("now", &[]).unwrap(), scene.world().time().into());
    }
}

#[test]
fn a_panic_within_a_scripts_own_run_leaves_its_world_and_the_thread_whole() {
    let script =
        "world.particle(#{ vel: [1, 0] }); world.on_step(|w| fuse(w.time)); fn play() { world.run(1); }";
    // More often than runs may be nested.
    for _ in 0..10 {
        let mut scene = scene_with_fuse(script);
        assert!(catch_unwind(AssertUnwindSafe(|| scene.call("play", &[]))).is_err());
        scene.call("play", &[]).unwrap();
        assert!((scene.world().positions()[0][0] - 1.51).abs() < 1e-9);
    }
    Scene::from_source("world.particle(); assert(world.force(|p| -p.pos).compiled); world.run(1);").unwrap();
}
