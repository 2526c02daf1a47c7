use proptest::prelude::*;

use super::*;

fn vector(size: f64) -> impl Strategy<Value = Vec3> {
    prop::array::uniform3(-size..size).prop_map(Vec3::from)
}

fn shape() -> impl Strategy<Value = Shape> {
    let sizes = prop::array::uniform3(0.2..1.0f64);
    (0..7, sizes, prop::collection::vec(vector(0.8), 6..30)).prop_map(|(kind, [a, b, c], points)| {
        match kind {
            0 => Shape::sphere(a),
            1 => Shape::cuboid([a, b, c]),
            2 => Shape::capsule(a, b),
            3 => Shape::cylinder(a, b),
            4 => Shape::cone(a, b),
            5 => Shape::ellipsoid([a, b, c]),
            _ => Shape::convex(points),
        }
        .unwrap()
    })
}

fn pose(turn: Vec3) -> Pose {
    Pose::new(Vec3::zeros(), Quat::from_scaled_axis(turn))
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    /// The first is brought up to the second until they touch.
    #[test]
    fn spots_lie_on_both_surfaces(a in shape(), b in shape(), turns in [vector(3.0), vector(3.0)], way in vector(1.0)) {
        let (mut first, second) = (a.pieces()[0].on(&pose(turns[0])), b.pieces()[0].on(&pose(turns[1])));
        let (start, mut range) = (first.pose.pos, [0.0, 5.0]);
        for _ in 0..60 {
            let middle = (range[0] + range[1]) / 2.0;
            first.pose.pos = start + middle * way.normalize();
            range[usize::from(Separation::of(&first, &second).gap > 0.0)] = middle;
        }
        let apart = Separation::of(&first, &second);
        prop_assert!(apart.gap.abs() < 1e-7 && first.clearance(&second, apart.normal) > -1e-3, "{apart:?}");
        let spots = manifold(&first, &second, apart, 1e-7, 1e-7);
        prop_assert!(!spots.is_empty());
        for spot in spots {
            prop_assert!([first, second].iter().all(|piece| piece.distance(spot.point).0.abs() < 1e-5), "{spot:?}");
        }
        // Moved off along the normal, they are that far apart.
        first.pose.pos += 0.01 * apart.normal;
        prop_assert!((Separation::of(&first, &second).gap - 0.01).abs() < 1e-7);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(4))]

    #[test]
    fn inertia_agrees_with_a_count_of_cells(a in shape(), b in shape(), turn in vector(3.0)) {
        const CELLS: i32 = 30;
        let apart = Vec3::new(1.0, 0.5, 0.0) * (a.reach() + b.reach());
        let both = [(a.clone(), apart, Quat::from_scaled_axis(turn)), (b, Vec3::zeros(), Quat::identity())];
        for shape in [a, Shape::compound(both).unwrap()] {
            let (cell, mut inside) = (shape.reach() / f64::from(CELLS), Vec::new());
            for index in 0..(2 * CELLS).pow(3) {
                let place = Vec3::from_fn(|axis, _| f64::from(index / (2 * CELLS).pow(axis as u32) % (2 * CELLS) - CELLS));
                // Shifted in no pattern, so that faces along the grid count fairly.
                let point = cell * place.zip_map(&Vec3::new(0.754_877, 0.569_840, 0.618_034), |x, by| x + (f64::from(index) * by).fract());
                inside.extend(shape.contains(point).then_some(point));
            }
            let count = inside.len() as f64;
            let moments: Mat3 = inside.iter().map(|r| Mat3::identity() * r.norm_squared() - r * r.transpose()).sum();
            prop_assert!((count * cell.powi(3) / shape.volume() - 1.0).abs() < 0.04);
            prop_assert!((moments / count - shape.gyration()).amax() < 0.04 * shape.gyration().trace());
        }
    }
}

#[test]
fn a_hull_with_points_on_its_faces_is_a_box() {
    let grid =
        (0..27).map(|index| Vec3::new(f64::from(index % 3), f64::from(index / 3 % 3), f64::from(index / 9)));
    let (hull, cube) = (Shape::convex(grid).unwrap(), Shape::cuboid([2.0; 3]).unwrap());
    assert!(
        (hull.gyration() - cube.gyration()).amax() < 1e-14 && (hull.center().add_scalar(-1.0)).amax() < 1e-14
    );
    for shape in [hull, cube] {
        let Convex::Polytope(polytope) = &shape.pieces()[0].convex else { panic!("a box has faces") };
        assert!(polytope.faces.len() == 6 && polytope.faces.iter().all(|face| face.corners.len() == 4));
        assert!((mass::Moments::enclosed(polytope.triangles()).volume - 8.0).abs() < 1e-13);
    }
}

#[test]
fn a_hull_of_many_points_in_one_face_is_a_prism() {
    const CORNERS: usize = 20_000;
    let (angle, turn) =
        (std::f64::consts::TAU / CORNERS as f64, Quat::from_scaled_axis(Vec3::new(1.0, 2.0, 3.0)));
    let rim = |at: usize| {
        Vec3::new((angle * (at / 2) as f64).cos(), (angle * (at / 2) as f64).sin(), (at % 2) as f64)
    };
    let prism = Shape::convex((0..2 * CORNERS).map(|at| turn * rim(at))).unwrap();
    assert!((prism.volume() - CORNERS as f64 / 2.0 * angle.sin()).abs() < 1e-10);
    assert!((prism.center() - turn * Vec3::z() / 2.0).norm() < 1e-10);
}

proptest! {
    #![proptest_config(crate::testing::seeded(100))]

    /// Points of a grid repeat, and lie in lines and planes; turned, they nearly do.
    #[test]
    fn a_hull_agrees_with_that_of_parry(cells in prop::collection::vec(prop::array::uniform3(0..4u8), 20..80), turn in vector(3.0)) {
        let points: Vec<Vec3> = cells.iter().map(|cell| Vec3::from(cell.map(f64::from))).collect();
        let (corners, triangles) = parry3d_f64::transformation::convex_hull(&points.iter().map(|&it| to_parry(it)).collect::<Vec<_>>());
        let volume = mass::Moments::enclosed(triangles.iter().map(|it| it.map(|at| from_parry(corners[at as usize])))).volume;
        for turn in [Quat::identity(), Quat::from_scaled_axis(turn)] {
            prop_assert!((Shape::convex(points.iter().map(|it| turn * it)).unwrap().volume() - volume).abs() < 1e-10);
        }
    }
}
