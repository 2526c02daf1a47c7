//! Worlds and scenes in a Rust host.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprung::{Anchor, Embedding, ErrorKind, Particle, Scene, Spring, Targets, Value, Vec3, World};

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
        world.add_gravitation(sprung::Gravitation::new(0.5).softening(0.2)).unwrap();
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
fn endless_recursion_is_an_error_on_a_thread_of_the_usual_size() {
    let script = "fn f(x) { if x > 0 { [x].map(|y| 1 + f(y + 1))[0] } else { 0 } }
        world.particle(#{ pos: [1, 0] }); world.force(|p| [f(p.pos.x), 0]);";
    let step = || Scene::from_source(script).unwrap().world_mut().step().unwrap_err();
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(step);
    assert!(thread.unwrap().join().unwrap().message().contains("too deeply"));
}

#[derive(Clone)]
struct Rocket(f64);

#[test]
fn scripts_get_the_hosts_functions_and_types_after_a_reload_too() {
    let wind = Arc::new(Mutex::new(1.0));
    let shared = wind.clone();
    let embedding = Embedding::new().engine(move |engine| {
        let wind = shared.clone();
        engine.register_fn("wind", move || Vec3::x() * *wind.lock().unwrap());
        engine
            .register_get("thrust", |rocket: &mut Rocket| rocket.0)
            .register_fn("*", |rocket: Rocket, by: f64| Rocket(rocket.0 * by));
    });
    let script = "world.particle(); world.force(|p| wind()); assert(world.force(|p| 0.0 * p.vel).compiled); fn boost(it) { (it * 2.0).thrust }";
    let mut scene = embedding.source("").unwrap();
    assert_eq!(scene.reload_source("let = 1;").unwrap_err().kind(), ErrorKind::Syntax);
    scene.reload_source(script).unwrap();
    scene.world_mut().run(1.0).unwrap();
    *wind.lock().unwrap() = 4.0;
    scene.world_mut().run(1.0).unwrap();
    assert!((scene.world().velocities()[0][0] - 5.0).abs() < 1e-12);
    assert_eq!(scene.call_dynamic("boost", (Rocket(3.0),)).unwrap().as_float(), Ok(6.0));
}

#[test]
fn a_script_names_an_integrator_that_the_host_wrote() {
    let embedding = Embedding::new().prepare(|world| {
        world.add_second_order_integrator("kick_drift", |f, t, x, v, h| {
            for (at, a) in f.acceleration(t, x, v)?.into_iter().enumerate() {
                v[at] += h * a;
                x[at] += h * v[at];
            }
            Ok(())
        })
    });
    // After n steps, x = g h² n (n + 1) / 2.
    let script = r#"world.integrator = "kick_drift"; world.gravity = [0, 10]; let p = world.particle(); world.run(1); assert_close(p.pos.y, 5.05, 1e-12);"#;
    embedding.source(script).unwrap().reload().unwrap();
}

#[test]
fn a_constraint_and_an_inequality_in_rust_bear_the_weight() {
    let mut world = World::new();
    world.set("gravity", [0.0, -10.0, 0.0]).unwrap();
    let [a, b] = [1.0, 2.0].map(|y| world.add_particle(Particle::at([0.0, y, 0.0])).unwrap());
    world.add_constraint(&[a, b], |bodies, _| vec![bodies[1].pos.y - bodies[0].pos.y - 1.0]).unwrap();
    let floor = world.add_inequality(&[a], |bodies, _| vec![bodies[0].pos.y]).unwrap();
    world.run(1.0).unwrap();
    assert!(
        (world.positions()[1][1] - 1.0).abs() < 1e-6
            && (world.joint_reaction(floor).unwrap().0.y - 20.0).abs() < 1e-5
    );
}

#[test]
fn messages_reach_the_host_from_a_failed_load_and_from_a_world_without_a_script() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let (prints, warnings) = (heard.clone(), heard.clone());
    let embedding =
        Embedding::new().on_message(move |message| prints.lock().unwrap().push(message.to_string()));
    let error = embedding.source("print(7);\n  throw 1;").unwrap_err();
    assert_eq!(error.location().map(|at| (at.line(), at.column())), Some((2, 3)));

    let mut world = World::new();
    world.on_warning(move |warning| warnings.lock().unwrap().push(warning.message().into()));
    world
        .set("integrator", "rk4")
        .and_then(|()| world.set("rtol", 1e-3))
        .and_then(|()| world.step())
        .unwrap();
    assert!(
        matches!(&heard.lock().unwrap()[..], [print, warning] if print == "7" && warning.contains("rk4"))
    );
}

#[test]
fn a_refused_state_file_changes_nothing() {
    let (folder, script) = (tempfile::tempdir().unwrap(), "world.particle(#{ vel: [1, 0] });");
    let path = folder.path().join("state.toml");
    let [mut scene, other] =
        [script, &script.replace('1', "2")].map(|script| Scene::from_source(script).unwrap());
    scene
        .world_mut()
        .run(1.0)
        .and_then(|()| scene.world().save(&path))
        .and_then(|()| scene.world_mut().run(1.0))
        .unwrap();
    let good = std::fs::read_to_string(&path).unwrap();
    other.world().save(&path).unwrap();
    assert!(scene.resume(&path).unwrap_err().message().contains("another scene"));
    for len in (0..good.trim_end().len()).step_by(7) {
        std::fs::write(&path, &good[..len]).unwrap();
        assert!(scene.resume(&path).is_err() && scene.world().time() == 2.0, "{len}");
    }
}

#[test]
fn a_constraint_that_loses_its_value_ends_the_run() {
    let mut world = World::new();
    let bead = world.add_particle(Particle::at([1.0, 0.0, 0.0]).vel([0.0, 1.0, 0.0])).unwrap();
    world
        .add_constraint(&[bead], |bodies, t| {
            vec![if t < 0.5 { bodies[0].pos.norm() - 1.0 } else { f64::NAN }]
        })
        .unwrap();
    assert!(world.run(1.0).is_err() && (world.time() - 0.5).abs() < 0.01);
}

#[test]
fn a_potential_a_rope_a_variable_and_an_animation_from_rust_follow_their_closed_forms() {
    let mut world = World::new();
    let [swinging, hanging, keyed] =
        [[1.0, 0.0, 0.0], [0.0, -2.0, 0.0], [0.0; 3]].map(|at| world.add_particle(Particle::at(at)).unwrap());
    world.add_potential(swinging, |p, _| 2.0 * p.pos.norm_squared()).unwrap();
    world.add_force(hanging, |_, _| Vec3::new(0.0, -3.0, 0.0)).unwrap();
    let rope = world.add_rope(hanging, Vec3::zeros(), None).unwrap();
    let path = sprung::Points::new([Vec3::zeros(), 4.0 * Vec3::z()]).bezier(None).unwrap();
    world.animate_along(keyed, Some(&path), None).unwrap();
    let integral =
        world.add_variable(0.0, move |w| w.position(swinging).map_or(f64::NAN, |pos| pos.x)).unwrap();
    world.set_variable(integral, 1.0).unwrap();
    world.run(0.5).unwrap();
    let found = [world.variable(integral), world.joint_tension(rope), world.position(keyed).map(|pos| pos.z)];
    let expected = [1.0 + 1f64.sin() / 2.0, 3.0, 2.0];
    assert!(
        found.into_iter().zip(expected).all(|(found, expected)| (found.unwrap() - expected).abs() < 1e-7)
    );
}

#[test]
fn a_cleared_parameter_has_its_default_again() {
    let mut scene = Scene::from_source(r#"world.particle(#{ pos: [param("x", 1.0), 0] });"#).unwrap();
    scene.set_param("x", 5.0);
    scene.reload().unwrap();
    assert_eq!(scene.world().positions()[0], [5.0]);
    scene.clear_param("x");
    scene.reload().unwrap();
    assert_eq!(scene.world().positions()[0], [1.0]);
}

#[test]
fn taylor_refuses_closures_in_rust_by_name() {
    let ode = sprung::Ode::new(|_, y, slope| slope[0] = -y[0]).method("taylor");
    assert!(ode.solve(&[1.0], [0.0, 1.0]).unwrap_err().message().contains("written in Rust"));
}

#[test]
fn a_file_that_could_not_be_resumed_does_not_replace_a_good_one() {
    let (folder, script) = (tempfile::tempdir().unwrap(), "world.particle();");
    let (path, push) = (folder.path().join("state.toml"), |world: &mut World| {
        world.add_force(Targets::all(), |_, _| Vec3::x()).map(drop)
    });
    for (time, words) in [(None, "another set-up"), (Some(1.0), "after the first step")] {
        let mut scene = Scene::from_source(script).unwrap();
        time.map(|time| scene.world_mut().run(time)).transpose().unwrap();
        scene.world().save(&path).unwrap();
        push(scene.world_mut()).unwrap();
        assert!(scene.world().save(&path).unwrap_err().message().contains(words));
        Scene::from_source(script).unwrap().resume(&path).unwrap();
    }
    let embedding = Embedding::new().prepare(push);
    let [mut first, mut second] = [(); 2].map(|()| embedding.source(script).unwrap());
    first.world_mut().run(1.0).and_then(|()| first.world().save(&path)).unwrap();
    second.resume(&path).and_then(|()| second.world_mut().run(1.0)).unwrap();
    assert!((second.world().momentum().x - 2.0).abs() < 1e-12);
}

#[test]
fn a_bad_file_leaves_captured_variables_alone_and_forks_share_them() {
    let (folder, script) = (
        tempfile::tempdir().unwrap(),
        r#"let n = 0; world.particle(); world.every(1, || n += 1); world.probe("n", || n);"#,
    );
    let [mut first, mut second] = [(); 2].map(|()| Scene::from_source(script).unwrap());
    let (good, bad) = (folder.path().join("good.toml"), folder.path().join("bad.toml"));
    first.world_mut().run(2.5).and_then(|()| first.world().save(&good)).unwrap();
    std::fs::write(&bad, std::fs::read_to_string(&good).unwrap().replace("mass = 1.0", "mass = -1.0"))
        .unwrap();
    assert!(second.resume(&bad).is_err() && second.world().probe("n").unwrap() == 0.0.into());
    second.resume(&good).and_then(|()| second.world().fork().run(1.0)).unwrap();
    assert_eq!(second.world().probe("n").unwrap(), 4.0.into());
}
