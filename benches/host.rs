//! A host's work beside Rapier's: `cargo bench --bench host`. Each figure is the best of five rounds.

use std::hint::black_box;
use std::time::Instant;

use rapier3d_f64::control::{CharacterAutostep, CharacterLength, KinematicCharacterController};
use rapier3d_f64::prelude as rapier;
use rapier3d_f64::prelude::{ColliderBuilder, QueryFilter, RigidBodyBuilder, Vector};
use sprung::{Material, Query, RigidBody, Scene, Shape, World};

const FRAMES: usize = 900;

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn best(mut work: impl FnMut()) -> f64 {
    (0..5).map(|_| seconds(&mut work)).fold(f64::INFINITY, f64::min)
}

fn report(name: &str, ours: f64, theirs: f64) {
    println!("{name}: {:.2} µs against {:.2} µs, a ratio of {:.2}", 1e6 * ours, 1e6 * theirs, theirs / ours);
}

/// Points that fill a cube of side 100 evenly.
fn point(i: u32) -> [f64; 3] {
    [0.819_172_513_4, 0.671_043_606_7, 0.549_700_477_9]
        .map(|step| 100.0 * (f64::from(i) * step).fract() - 50.0)
}

/// Balls and turned boxes. Both sides must give the same total distance.
fn rays() -> sprung::Result<()> {
    let (mut ours, mut theirs) = (World::new(), rapier::PhysicsWorld::default());
    let shapes = [Shape::sphere(0.5)?, Shape::cuboid([1.0; 3])?];
    for i in 0..10_000 {
        let (kind, turn) = (i as usize % 2, point(7 * i));
        let body = RigidBody::at(point(i)).rot(sprung::Quat::from_scaled_axis(turn.into()));
        ours.add_body(body.shape(shapes[kind].clone()).fixed())?;
        let collider =
            if kind == 0 { ColliderBuilder::ball(0.5) } else { ColliderBuilder::cuboid(0.5, 0.5, 0.5) };
        theirs.insert(RigidBodyBuilder::fixed().translation(point(i).into()).rotation(turn.into()), collider);
    }
    theirs.step();
    let rays: Vec<_> = (20_000..120_000)
        .map(|i| rapier::Ray::new(point(i).into(), Vector::from(point(i * 977 % 65_521 + 1)).normalize()))
        .collect();
    let (query, mut totals) = (Query::new(), [0.0; 2]);
    let own = best(|| {
        let hits =
            rays.iter().flat_map(|it| ours.ray(it.origin.to_array(), it.dir.to_array(), &query).unwrap());
        totals[0] = hits.map(|hit| hit.distance).sum();
    });
    let other = best(|| {
        let hits =
            rays.iter().flat_map(|it| theirs.cast_ray_and_get_normal(it, 1e9, true, QueryFilter::new()));
        totals[1] = hits.map(|hit| hit.1.time_of_impact).sum();
    });
    assert!((totals[0] / totals[1] - 1.0).abs() < 1e-9, "{totals:?}");
    report("a ray among 10,000 bodies", own / 1e5, other / 1e5);
    Ok(())
}

/// Whether the player runs, jumps and fires.
fn input(frame: usize) -> [bool; 3] {
    [(60..300).contains(&frame), (90..240).contains(&frame), frame % 120 == 30]
}

fn our_game() -> sprung::Result<Vec<f64>> {
    let mut scene = Scene::from_source(include_str!("../examples/game/level.rhai"))?;
    let world = scene.world_mut();
    let frame = |frame| {
        let [run, jump, fire] = input(frame);
        seconds(|| {
            world.set_datum("run", i64::from(run)).unwrap();
            world.set_datum("jump", jump).and(world.set_datum("fire", fire)).and(world.step()).unwrap();
        })
    };
    Ok((0..FRAMES).map(frame).collect())
}

/// The same level, with Rapier's own character controller.
fn their_game() -> Vec<f64> {
    let (mut world, dt) = (rapier::PhysicsWorld::default(), 1.0 / 60.0);
    let block = |[x, y, z]: [f64; 3]| ColliderBuilder::cuboid(x / 2.0, y / 2.0, z / 2.0).friction(0.6);
    let at = |body: RigidBodyBuilder, x, y| body.translation(Vector::new(x, y, 0.0));
    world.colliders.insert(ColliderBuilder::new(rapier::SharedShape::halfspace(Vector::Y)).friction(0.6));
    world.insert(at(RigidBodyBuilder::fixed(), 18.5, 1.5), block([5.0, 3.0, 2.0]));
    world.insert(at(RigidBodyBuilder::fixed(), 19.0, 4.0), block([0.4, 2.0, 2.0]).sensor(true));
    for (row, column) in (0..4).flat_map(|row| (0..4 - row).map(move |it| (f64::from(row), f64::from(it)))) {
        let body = at(RigidBodyBuilder::dynamic(), 4.0 + 0.65 * (column + row / 2.0), 0.3 + 0.6 * row);
        let flat = body.enabled_translations(true, true, false).enabled_rotations(false, false, true);
        world.insert(flat, block([0.6; 3]).mass(20.0));
    }
    let lift =
        world.insert(at(RigidBodyBuilder::kinematic_velocity_based(), 15.0, 0.1), block([2.0, 0.2, 2.0])).0;
    let shape = rapier::SharedShape::capsule_y(0.5, 0.3);
    let hero = at(RigidBodyBuilder::kinematic_position_based(), 0.0, 0.81);
    let hero = world.insert(hero, ColliderBuilder::new(shape.clone())).0;
    let step = CharacterAutostep { max_height: CharacterLength::Absolute(0.3), ..Default::default() };
    let controller = KinematicCharacterController { autostep: Some(step), ..Default::default() };
    let (filter, mut rise) = (QueryFilter::new().exclude_rigid_body(hero).exclude_sensors(), 0.0);
    let frame = |frame| {
        let [run, jump, fire] = input(frame);
        seconds(|| {
            world.step();
            world.bodies[lift].set_linvel(if frame % 360 < 180 { Vector::Y } else { -Vector::Y }, true);
            rise -= 9.81 * dt;
            let (pose, wanted) =
                (*world.bodies[hero].position(), Vector::new(4.0 * f64::from(run), rise, 0.0) * dt);
            let (queries, mut met) = (world.query_pipeline_with_filter(filter), Vec::new());
            let moved = controller.move_shape(dt, &queries, &*shape, &pose, wanted, |it| met.push(it));
            let dispatcher = world.narrow_phase.query_dispatcher();
            let mut queries = world.broad_phase.as_query_pipeline_mut(
                dispatcher,
                &mut world.bodies,
                &mut world.colliders,
                filter,
            );
            controller.solve_character_collision_impulses(dt, &mut queries, &*shape, 70.0, &met);
            world.bodies[hero].set_next_kinematic_translation(pose.translation + moved.translation);
            if moved.grounded {
                rise = 5.5 * f64::from(jump);
            }
            let ray = rapier::Ray::new(pose.translation, Vector::X);
            if let Some((hit, far)) =
                fire.then(|| world.cast_ray(&ray, 10.0, true, QueryFilter::only_dynamic())).flatten()
            {
                let body = world.colliders[hit].parent().unwrap();
                world.bodies[body].apply_impulse_at_point(150.0 * Vector::X, ray.point_at(far), true);
            }
        })
    };
    (0..FRAMES).map(frame).collect()
}

/// Each frame's best time, in rising order. The first frame, which sets up, is left out.
fn sorted_frames(game: impl Fn() -> Vec<f64>) -> Vec<f64> {
    let rounds: Vec<_> = (0..5).map(|_| game()).collect();
    let mut frames: Vec<_> =
        (1..FRAMES).map(|at| rounds.iter().map(|it| it[at]).fold(f64::INFINITY, f64::min)).collect();
    frames.sort_by(f64::total_cmp);
    frames
}

fn rollback() -> sprung::Result<()> {
    let (mut world, shape) = (World::new(), Shape::cuboid([0.5; 3])?);
    world.set_gravity([0.0, -9.81, 0.0])?;
    world.set_dt(1.0 / 60.0)?;
    world.add_plane([0.0, 1.0, 0.0], [0.0; 3], Material::default())?;
    for i in 0..1000 {
        let [x, y, z] = [i % 10, i / 100, i / 10 % 10].map(|it| 0.55 * f64::from(it));
        world.add_body(RigidBody::at([x, y + 0.3, z]).shape(shape.clone()))?;
    }
    world.steps(20)?;
    let (bytes, snapshot) = (world.to_bytes()?, world.snapshot());
    let save = best(|| _ = black_box(world.to_bytes().unwrap()));
    let load = best(|| world.restore_bytes(&bytes).unwrap());
    let both = best(|| world.restore_bytes(&bytes).and(world.step()).unwrap());
    let kept = best(|| world.restore(&snapshot).and(world.step()).unwrap());
    let [save, load, both, kept] = [save, load, both, kept].map(|it| 1e3 * it);
    println!("1,000 boxes, {} bytes: save {save:.2} ms, restore {load:.2} ms", bytes.len());
    println!("restore and step: {both:.2} ms from bytes, {kept:.2} ms from a snapshot");
    Ok(())
}

fn calls() {
    for kibibytes in [8192, 1024, 256] {
        let time = || {
            let mut scene = Scene::from_source("fn next(n) { n + 1 }").unwrap();
            best(|| (0..10_000).for_each(|n| _ = scene.call("next", &[n.into()]).unwrap())) * 100.0
        };
        let time =
            std::thread::Builder::new().stack_size(kibibytes << 10).spawn(time).unwrap().join().unwrap();
        println!("a call of a script on a stack of {kibibytes} KiB: {time:.2} µs");
    }
}

fn main() -> sprung::Result<()> {
    sprung::limit_threads(std::num::NonZeroUsize::MIN);
    rays()?;
    let [ours, theirs] = [sorted_frames(|| our_game().unwrap()), sorted_frames(their_game)];
    report("the game's median frame", ours[FRAMES / 2], theirs[FRAMES / 2]);
    report("its worst frame", ours[FRAMES - 2], theirs[FRAMES - 2]);
    calls();
    rollback()
}
