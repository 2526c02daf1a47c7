use proptest::prelude::*;

use super::*;
use crate::error::Result;
use crate::geometry::{Bounds, Frame, Pose, Quat, Separation, Shape, Vec3};
use crate::model::Material;
use crate::world::{Particle, RigidBody, World};

fn ball(radius: f64, pos: impl Into<Vec3>) -> RigidBody {
    RigidBody::at(pos).shape(Shape::sphere(radius).unwrap())
}

fn cube(pos: impl Into<Vec3>) -> RigidBody {
    RigidBody::at(pos).shape(Shape::cuboid([1.0; 3]).unwrap())
}

fn world_of(bodies: impl IntoIterator<Item = RigidBody>, has_ground: bool) -> World {
    let mut world = World::new();
    for body in bodies {
        world.add_body(body).unwrap();
    }
    has_ground.then(|| world.add_plane(Vec3::y(), [0.0; 3], Material::default()).unwrap());
    world
}

fn inverse_masses(world: &World) -> Vec<f64> {
    world.model().bodies.items().iter().map(|body| if body.fixed { 0.0 } else { 1.0 / body.mass }).collect()
}

/// With the pairs that may meet if each body moves by `travel`.
fn broad_phase(world: &World, travel: f64) -> (Colliders, Vec<Frame>, Vec<Pair>) {
    let cx = world.context();
    let colliders = Colliders::new(&cx, &inverse_masses(world));
    let bodies = (0..cx.body_count()).map(|row| cx.frame_in(row, world.stage().motion));
    let frames: Vec<Frame> = bodies.chain(colliders.planes.iter().copied().map(Frame::still)).collect();
    let bounds = |body: usize| Bounds::around(frames[body].pose.pos, travel);
    let pairs = colliders.pairs(&cx, &frames, bounds, |_| travel).unwrap();
    (colliders, frames, pairs)
}

/// Those with a gap below 0.1.
fn contacts(world: &World) -> Vec<ContactPoint> {
    let ((colliders, frames, pairs), mut contacts) = (broad_phase(world, 0.1), Vec::new());
    pairs.into_iter().for_each(|pair| colliders.add_contacts(pair, &frames, 0.1, &mut contacts));
    contacts
}

/// The contact points are these, to within the gap along the normal.
#[track_caller]
fn assert_contacts(world: &World, points: &[[f64; 3]], normal: [f64; 3], gap: f64) {
    let (found, normal) = (contacts(world), Vec3::from(normal));
    assert_eq!(found.len(), points.len());
    for &point in points {
        let is_there = |it: &&ContactPoint| (it.spot.point - Vec3::from(point)).cross(&normal).norm() < 1e-9;
        let spot = found.iter().find(is_there).unwrap_or_else(|| panic!("none at {point:?}")).spot;
        assert!((spot.point - Vec3::from(point)).norm() <= gap.abs() + 1e-9, "{}", spot.point);
        assert!((spot.normal - normal).norm() < 1e-9, "{}", spot.normal);
        assert!((spot.gap - gap).abs() < 1e-9, "{}", spot.gap);
    }
}

#[test]
fn balls_touch_on_the_line_of_their_centres_whether_apart_or_overlapping() {
    for gap in [0.05, 0.0, -0.05] {
        let world = world_of([ball(0.5, (1.5 + gap) * Vec3::new(0.6, 0.8, 0.0)), ball(1.0, [0.0; 3])], false);
        assert_contacts(&world, &[[0.6, 0.8, 0.0]], [0.6, 0.8, 0.0], gap);
    }
    assert!(contacts(&world_of([ball(0.5, [1.61, 0.0, 0.0]), ball(1.0, [0.0; 3])], false)).is_empty());
}

#[test]
fn a_ball_touches_the_nearest_face_edge_or_corner_of_a_box() {
    for (point, normal) in [
        ([0.1, 0.5, -0.2], [0.0, 1.0, 0.0]),
        ([0.5, 0.5, 0.3], [0.6, 0.8, 0.0]),
        ([0.5, 0.5, 0.5], [1.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0]),
    ] {
        let center = Vec3::from(point) + 0.27 * Vec3::from(normal);
        assert_contacts(&world_of([ball(0.25, center), cube([0.0; 3])], false), &[point], normal, 0.02);
    }
}

#[test]
fn a_box_rests_on_the_corners_of_what_it_covers() {
    let corners = |[x, far_x]: [f64; 2], [z, far_z]: [f64; 2]| {
        [[x, 0.0, z], [far_x, 0.0, z], [x, 0.0, far_z], [far_x, 0.0, far_z]]
    };
    let up = [0.0, 1.0, 0.0];
    assert_contacts(&world_of([cube([0.0, 0.51, 0.0])], true), &corners([-0.5, 0.5], [-0.5, 0.5]), up, 0.01);
    let stack = world_of([cube([0.3, 0.5, 0.6]), cube([0.0, -0.5, 0.0])], false);
    assert_contacts(&stack, &corners([-0.2, 0.5], [0.1, 0.5]), up, 0.0);
}

#[test]
fn crossed_edges_touch_at_one_point() {
    let on_edge =
        |pos: [f64; 3], axis: Vec3| cube(pos).rot(Quat::from_scaled_axis(45f64.to_radians() * axis));
    let reach = 0.5f64.sqrt();
    let bodies = [on_edge([0.2, reach + 0.01, 0.1], Vec3::x()), on_edge([0.0, -reach, 0.0], Vec3::z())];
    assert_contacts(&world_of(bodies, false), &[[0.0, 0.0, 0.1]], [0.0, 1.0, 0.0], 0.01);
}

#[test]
fn ghosts_groups_and_pairs_of_fixed_bodies_make_no_pairs() {
    let count = |change: fn(RigidBody) -> RigidBody| {
        broad_phase(&world_of([0.0, 0.5].map(|x| change(ball(1.0, [x, 0.0, 0.0]))), false), 0.0).2.len()
    };
    assert_eq!(count(|body| body), 1);
    assert_eq!(count(RigidBody::fixed), 0);
    assert_eq!(count(|body| body.material(Material::default().collide(false))), 0);
    assert_eq!(count(|body| body.material(Material::default().group("chain"))), 0);
}

#[test]
fn a_fixed_body_does_not_join_the_islands_that_touch_it() {
    let row = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.05].map(|x| ball(0.5, [x, 0.5, 0.0]));
    let contacts = contacts(&world_of(row, true));
    // Five closed gaps in the row, and seven points on the plane.
    assert_eq!(count_touching(&contacts, 8, |body| body < 7), [12, 5 + 6]);
    let off_the_fixed: Vec<_> = contacts.into_iter().filter(|it| it.pair.bodies != [2, 7]).collect();
    assert_eq!(count_touching(&off_the_fixed, 8, |body| body < 7 && body != 2), [11, 3 + 3]);
}

#[test]
fn a_chain_is_a_loop_once_it_meets_itself_or_is_held_twice() -> Result<()> {
    let mut world = World::new();
    let [a, b, c] = [1.0, 2.0, 3.0].map(|x| world.add_particle(Particle::at([x, 0.0, 0.0])).unwrap());
    world.add_rod(a, [0.0; 3], None)?;
    world.add_rod(a, b, None)?;
    world.add_rod(b, c, None)?;
    let with = |inverse_masses: [f64; 3], links: &[[usize; 2]]| {
        has_loops(world.model(), &inverse_masses, links.iter().copied())
    };
    assert!(!with([1.0; 3], &[]));
    assert!(with([1.0; 3], &[[0, 2]]));
    // By a plane, and by a fixed body.
    assert!(with([1.0; 3], &[[2, 3]]) && with([1.0, 1.0, 0.0], &[]));
    Ok(())
}

#[test]
fn a_ball_that_grazes_another_is_a_near_miss_and_one_that_strikes_is_not() {
    for (offset, misses) in [(1.01, true), (0.9, false)] {
        let world =
            world_of([ball(0.5, [-1.0, offset, 0.0]).vel([2.0, 0.0, 0.0]), ball(0.5, [0.0; 3])], false);
        let (colliders, frames, pairs) = broad_phase(&world, 2.0);
        assert_eq!(is_near_miss(&colliders, &pairs[0], &frames, 1.0), misses);
    }
}

fn vector(size: f64) -> impl Strategy<Value = Vec3> {
    [-size..size, -size..size, -size..size].prop_map(Vec3::from)
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    #[test]
    fn the_broad_phase_finds_once_each_pair_that_brute_force_does(
        balls in prop::collection::vec((0.05..0.8, vector(3.0)), 40),
        travel in 0.0..0.3,
    ) {
        let world = world_of(balls.iter().map(|&(radius, pos)| ball(radius, pos)), true);
        let found: Vec<[usize; 2]> = broad_phase(&world, travel).2.iter().map(|pair| pair.bodies).collect();
        let count = |pair: [usize; 2]| found.iter().filter(|it| **it == pair).count();
        for (a, &(radius, pos)) in balls.iter().enumerate() {
            let on_plane = (balls.len(), pos.y - radius - travel, pos.y - radius - travel);
            let on_balls = balls.iter().enumerate().skip(a + 1).map(|(b, &(other, at))| {
                let reach = radius + other + 2.0 * travel;
                (b, (pos - at).norm() - reach, (pos - at).amax() - reach)
            });
            for (b, gap, gap_of_boxes) in on_balls.chain([on_plane]) {
                let allowed = usize::from(gap <= 0.0)..=usize::from(gap_of_boxes < 1e-3);
                prop_assert!(allowed.contains(&count([a, b])), "{a} and {b}");
            }
        }
    }

    /// The first body falls, and both turn. These pairs have a formula for their gap.
    #[test]
    fn the_bound_on_a_gap_is_never_above_it(
        [turn, vel, omega, other_omega] in [vector(3.0), vector(3.0), vector(2.0), vector(2.0)],
        h in 0.01..0.2,
    ) {
        let (above, origin) = ([0.3, 1.6, -0.2], [0.0; 3]);
        for bodies in [
            vec![ball(0.5, above), ball(0.7, origin)],
            vec![ball(0.5, above), cube(origin)],
            vec![cube(above), ball(0.5, origin)],
            vec![cube(above)],
        ] {
            let has_ground = bodies.len() == 1;
            let (colliders, start, pairs) = broad_phase(&world_of(bodies, has_ground), 2.0);
            let at = |t: f64| {
                let (gravity, mut frames) = (-10.0 * Vec3::y(), start.clone());
                let rot = |omega: Vec3| Quat::from_scaled_axis(t * omega) * Quat::from_scaled_axis(turn);
                let pos = Vec3::from(above) + t * vel + t * t / 2.0 * gravity;
                frames[0] = Frame { pose: Pose::new(pos, rot(omega)), vel: vel + t * gravity, omega };
                if !has_ground {
                    (frames[1].pose, frames[1].omega) = (Pose::new(origin.into(), rot(other_omega)), other_omega);
                }
                frames
            };
            let gaps = (0..=16).map(|index| {
                let [a, b] = colliders.placed(&pairs[0], &at(h * f64::from(index) / 16.0));
                Separation::of(&a, &b).gap
            });
            let least = gaps.fold(f64::INFINITY, f64::min);
            let bound = bound_clearance(&colliders, &pairs[0], [&at(0.0), &at(h)], h).lowest();
            // Nor is it so low as to be useless.
            prop_assert!(bound <= least + 1e-12 && bound > least - 40.0 * h * h, "{bound} for {least}");
        }
    }
}
