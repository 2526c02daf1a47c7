//! What a game's host needs: saving to bytes, hot reload, drawing, events and forces in Rust.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprung::{
    BodyId, Component, ContactEvent, Drawer, Embedding, Integrator, Material, Particle, Query, RigidBody,
    Scene, Shape, Spring, Targets, Value, Vec3, World, mint,
};

fn state(world: &World) -> (f64, [Vec<f64>; 3], [Vec<f64>; 3]) {
    (world.time(), world.positions().map(<[f64]>::to_vec), world.velocities().map(<[f64]>::to_vec))
}

fn heap(count: u32) -> World {
    let mut world = World::new();
    world.set_gravity([0.0, -9.81, 0.0]).unwrap();
    world.set_dt(1.0 / 60.0).unwrap();
    world.add_plane([0.0, 1.0, 0.0], [0.0; 3], Material::default()).unwrap();
    let shape = Shape::cuboid([0.4; 3]).unwrap();
    for i in 0..count {
        let [x, y, z] = [i % 5, i / 25, i / 5 % 5].map(f64::from);
        world
            .add_body(RigidBody::at([0.5 * x + 0.1 * y, 0.3 + 0.5 * y, 0.5 * z]).shape(shape.clone()))
            .unwrap();
    }
    world
}

#[test]
fn a_rollback_repeats_each_bit_and_keeps_the_handles() {
    for count in [3, 150] {
        let mut world = heap(count);
        let first = world.bodies().next().unwrap();
        world.steps(20).unwrap();
        let bytes = world.to_bytes().unwrap();
        world.steps(20).unwrap();
        let (expected, mut other) = (state(&world), World::new());
        world.remove(first).unwrap();
        for world in [&mut world, &mut other] {
            world.restore_bytes(&bytes).unwrap();
            world.steps(20).unwrap();
            assert_eq!(state(world), expected);
        }
        assert!(world.contains(first));
    }
}

/// A ball has fallen for 0.5 s of the 1 s to an elastic floor, and a lift has moved at 1 m/s from x = 9.
#[test]
fn the_bytes_of_format_2_open() {
    let mut world = World::new();
    world.restore_bytes(include_bytes!("../state_files/format_2.bin")).unwrap();
    world.run(1.5).unwrap();
    let [ball, lift] = ["ball", "lift"].map(|name| world.position(world.body(name).unwrap()).unwrap());
    assert!((ball.y - 5.5).abs() < 1e-7 && (lift - Vec3::new(11.0, 5.0, 0.0)).norm() < 1e-12);
}

#[test]
fn a_closure_comes_back_by_its_name_or_is_refused() {
    fn drag(world: &mut World, rate: &Value) -> sprung::Result<()> {
        let rate = rate.as_f64().unwrap();
        world.add_force(Targets::all(), move |body, _time| -rate * body.vel).map(drop)
    }
    let (mut world, mut other) = (World::new(), World::new());
    world.register("drag", drag);
    world.add_particle(Particle::at([0.0; 3]).vel([1.0, 0.0, 0.0])).unwrap();
    world.run(1.0).unwrap();
    world.add_registered("drag", 2.0).unwrap();
    let bytes = world.to_bytes().unwrap();
    assert!(other.restore_bytes(&bytes).unwrap_err().to_string().contains("drag"));
    assert_eq!(other.body_count(), 0);
    other.register("drag", drag);
    other.restore_bytes(&bytes).unwrap();
    other.run(1.0).unwrap();
    assert!((other.velocities()[0][0] - (-2f64).exp()).abs() < 1e-8);
}

#[test]
fn a_scene_rolls_back_its_captured_variables_and_later_hooks() {
    let script = "let n = 0; world.every(0.1, |w| { n += 1; let p = w.particle(#{ vel: [n, random()] }); w.after(0.25, |w| w.remove(p)); });";
    let mut scene = Scene::from_source(script).unwrap();
    scene.world_mut().run(0.55).unwrap();
    let bytes = scene.world().to_bytes().unwrap();
    scene.world_mut().run(1.0).unwrap();
    let (expected, mut fresh) = (state(scene.world()), Scene::from_source(script).unwrap());
    for scene in [&mut scene, &mut fresh] {
        scene.restore_bytes(&bytes).unwrap();
        scene.world_mut().run(1.0).unwrap();
        assert_eq!(state(scene.world()), expected);
    }
}

#[test]
fn a_hot_reload_keeps_the_motion_and_takes_the_new_laws() {
    let script = |before: &str, k: u32| {
        format!(
            "{before} let bob = world.particle(#{{ pos: [1, 0] }}); world.force(bob, |p| -{k} * p.pos);
            world.data.k = {k}; world.data.ticks = 0; world.every(1, |w| w.data.ticks += 1);"
        )
    };
    let mut scene = Scene::from_source(&script("world.particle(#{ name: `old`, pos: [0, 9] });", 1)).unwrap();
    let [old, bob] = scene.world().bodies().collect::<Vec<_>>()[..] else { panic!() };
    let guest = scene.world_mut().add_particle(Particle::at([0.0; 3]).vel([0.0, 0.0, 1.0])).unwrap();
    scene.world_mut().run(1.5).unwrap();
    let before = state(scene.world());
    assert!(scene.hot_reload_source(&script("throw `no`;", 4)).is_err());
    assert_eq!(state(scene.world()), before);

    let added = "world.particle(#{ name: `new`, pos: [5, 5] }); world.particle(#{ pos: [6, 6] });";
    scene.hot_reload_source(&script(added, 4)).unwrap();
    let bytes = scene.world().to_bytes().unwrap();
    for _ in 0..2 {
        scene.world_mut().run(1.0).unwrap();
        let world = scene.world();
        let expected = 1.5f64.cos() * 2f64.cos() - 1.5f64.sin() / 2.0 * 2f64.sin();
        assert!((world.position(bob).unwrap().x - expected).abs() < 1e-7);
        assert!((world.position(guest).unwrap().z - 2.5).abs() < 1e-12);
        assert!(!world.contains(old) && world.body_count() == 4);
        assert_eq!(world.position(world.body("new").unwrap()).unwrap(), Vec3::new(5.0, 5.0, 0.0));
        assert_eq!([world.datum("k"), world.datum("ticks")], [Some(&4.into()), Some(&3.into())]);
        scene.restore_bytes(&bytes).unwrap();
    }
}

#[test]
fn the_host_attaches_to_a_scripts_body_at_each_load() {
    let embedding = Embedding::new().finish(|world| {
        world.add_spring(world.body("bob")?, Vec3::zeros(), Spring::new(4.0).rest(0.0)).map(drop)
    });
    let mut scene = embedding.source("world.particle(#{ name: `bob`, pos: [1, 0] });").unwrap();
    scene.world_mut().run(1.0).unwrap();
    scene.hot_reload().unwrap();
    scene.world_mut().run(1.0).unwrap();
    assert!((scene.world().positions()[0][0] - 4f64.cos()).abs() < 1e-7);
    assert!(scene.hot_reload_source("world.particle();").unwrap_err().to_string().contains("bob"));
}

#[test]
fn a_symbolic_energy_has_exact_derivatives() {
    let mut world = World::new();
    world.set_integrator(Integrator::Dop853).unwrap();
    let bob = world.add_particle(Particle::at([1.0, 0.0, 0.0])).unwrap();
    let energy = world.add_symbolic_potential(Targets::all(), |it, _| 2.0 * it.pos().norm_squared()).unwrap();
    assert!(world.is_compiled(energy).unwrap() && world.energy().unwrap() == 2.0);
    let by = [Component::Position(bob, 0), Component::Velocity(bob, 0)];
    let slopes = world.run_with_derivatives(1.0, &by[..1], &by).unwrap();
    assert!((slopes[0][0] - 2f64.cos()).abs() < 1e-7 && (slopes[0][1] - 2f64.sin() / 2.0).abs() < 1e-7);
}

#[test]
fn the_queue_tells_of_a_bounce() {
    let mut world = World::new();
    world.add_plane([0.0, 1.0, 0.0], [0.0; 3], Material::default().restitution(1.0)).unwrap();
    world.add_particle(Particle::at([0.0, 1.0, 0.0]).vel([0.0, -3.0, 0.0])).unwrap();
    world.queue_events(true);
    world.run(1.0).unwrap();
    let (mut hits, mut touches) = (Vec::new(), Vec::new());
    for event in world.take_events() {
        match event {
            ContactEvent::Hit(hit) => hits.push(hit.impulse),
            ContactEvent::Touch(it) => touches.push((it.begins, (it.time - 1.0 / 3.0).abs() < 0.01)),
            _ => {}
        }
    }
    assert_eq!((hits.len(), touches), (1, vec![(true, true), (false, true)]));
    assert!(world.take_events().is_empty());
}

#[test]
fn drawings_follow_the_world_through_a_reload() {
    let script = |size: u32| {
        format!(
            "world.dt = 0.1; world.body(#{{ shape: sphere(1), vel: [1, 0, 0], color: `#102030` }});
            world.body(#{{ name: `box`, shape: cuboid([{size}, 2, 3]), pos: [0, 9, 0] }});"
        )
    };
    let (mut scene, mut drawer) = (Scene::from_source(&script(1)).unwrap(), Drawer::new());
    assert!(drawer.update(scene.world()).unwrap().all(|it| it.is_new));
    scene.world_mut().advance(0.25).unwrap();
    let ball: BodyId = scene.world().bodies().next().unwrap();
    let drawn = scene.world().drawn_position(ball).unwrap();
    let first = drawer.update(scene.world()).unwrap().next().unwrap().clone();
    assert_eq!((first.pos, first.color, first.is_new), (drawn, Some([16, 32, 48]), false));
    let plain: mint::Vector3<f64> = first.pos.into();
    assert_eq!(plain.x, drawn.x);

    scene.hot_reload_source(&script(5)).unwrap();
    let all: Vec<_> = drawer.update(scene.world()).unwrap().cloned().collect();
    assert_eq!((all[0].is_new, all[1].is_new, drawer.removed().len()), (false, true, 1));
    let corners = all[1].mesh.triangles.iter().map(|it| it.map(|at| all[1].mesh.positions[at as usize]));
    assert!((corners.map(|[a, b, c]| a.dot(&b.cross(&c)) / 6.0).sum::<f64>() - 30.0).abs() < 1e-12);
}

#[test]
fn a_script_recurses_on_a_small_stack() {
    let run = || {
        let mut scene =
            Scene::from_source("fn depth(n) { if n == 0 { 0 } else { 1 + depth(n - 1) } }").unwrap();
        assert_eq!(scene.call("depth", &[40.into()]).unwrap(), 40.into());
        assert!(scene.call("depth", &[1_000_000.into()]).is_err());
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(run).unwrap().join().unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_ray_stops_where_the_body_begins(kind in 0..4usize, turn: [i8; 3], aim: [i8; 3]) {
        let shapes = [Shape::sphere(1.0), Shape::cuboid([1.0, 2.0, 3.0]), Shape::capsule(0.6, 1.0), Shape::cylinder(0.7, 2.0)];
        let [turn, aim] = [turn, aim].map(|it| Vec3::from(it.map(f64::from)) / 512.0);
        let mut world = World::new();
        let body = RigidBody::at([0.0; 3]).shape(shapes[kind].clone()?).rot(sprung::Quat::from_scaled_axis(12.0 * turn));
        let (body, origin) = (world.add_body(body)?, Vec3::new(4.0, 3.0, 2.0));
        let hit = world.ray(origin, aim - origin, &Query::new())?.unwrap();
        let nudge = 1e-5 * (aim - origin).normalize();
        prop_assert!(world.contains_point(body, hit.point + nudge)? && !world.contains_point(body, hit.point - nudge)?);
        prop_assert!(hit.normal.dot(&nudge) < 0.0 && (hit.normal.norm() - 1.0).abs() < 1e-12);
    }

    #[test]
    fn damaged_bytes_are_refused_or_run(at: prop::sample::Index, byte: u8, is_cut: bool) {
        let mut world = heap(2);
        world.steps(12)?;
        let (mut bytes, before) = (world.to_bytes()?, state(&world));
        let at = at.index(bytes.len());
        if is_cut { bytes.truncate(at) } else { bytes[at] = byte }
        match world.restore_bytes(&bytes) {
            Ok(()) => prop_assert!(!is_cut),
            Err(_) => prop_assert_eq!(state(&world), before),
        }
    }
}
