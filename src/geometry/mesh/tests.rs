use std::f64::consts::{PI, TAU};

use proptest::prelude::*;

use super::*;
use crate::geometry::{Mat3, Outline, Quat, Shape};

type Soup = Vec<[Vec3; 3]>;

/// Each side is cut into `cells` by `cells` squares.
fn tiled_box(low: [f64; 3], high: [f64; 3], cells: [usize; 6]) -> Soup {
    let mut soup = Soup::new();
    for (side, n) in cells.into_iter().enumerate() {
        let corner = |u: usize, v: usize| {
            let mut shares = [(side % 2) as f64, u as f64 / n as f64, v as f64 / n as f64];
            shares.rotate_right(side / 2);
            Vec3::from_fn(|axis, _| low[axis] + shares[axis] * (high[axis] - low[axis]))
        };
        for (u, v) in (0..n * n).map(|cell| (cell / n, cell % n)) {
            let [a, b, c, d] = [corner(u, v), corner(u + 1, v), corner(u + 1, v + 1), corner(u, v + 1)];
            soup.extend([[a, b, c], [a, c, d]].map(|it| reversed_if(side % 2 == 0, it)));
        }
    }
    soup
}

fn block(low: [f64; 3], high: [f64; 3]) -> Soup {
    tiled_box(low, high, [1; 6])
}

fn cube(low: f64, high: f64) -> Soup {
    block([low; 3], [high; 3])
}

fn inward(soup: Soup) -> Soup {
    soup.into_iter().map(|it| reversed_if(true, it)).collect()
}

fn moved(soup: &Soup, mut to: impl FnMut(Vec3) -> Vec3) -> Soup {
    soup.iter().map(|it| it.map(&mut to)).collect()
}

fn shape_of(soup: &Soup) -> Result<Shape> {
    let corners: Vec<[f64; 3]> = soup.iter().flatten().map(|&it| it.into()).collect();
    Shape::of(Outline::Mesh(Mesh::of_corners(&corners)))
}

#[track_caller]
fn assert_volume(parts: &[Soup], volume: f64) {
    let found = shape_of(&parts.concat()).unwrap().volume();
    assert!((found / volume - 1.0).abs() < 1e-12, "{found}, not {volume}");
}

#[test]
fn separate_shells_add_up_however_they_are_wound() {
    let pair = shape_of(&[cube(0.0, 2.0), inward(block([3.0, 0.0, 0.0], [4.0, 1.0, 1.0]))].concat()).unwrap();
    assert!(
        (pair.volume() - 9.0).abs() < 1e-13
            && (pair.center() - Vec3::new(11.5, 8.5, 8.5) / 9.0).norm() < 1e-13
    );
    assert!(pair.contains(Vec3::new(3.5, 0.5, 0.5) - pair.center()));
    assert_volume(&[cube(0.0, 1.0), inward(cube(1e9, 1e9 + 1.0))], 2.0);
}

#[test]
fn cavities_follow_from_nesting() {
    for flips in 0..8 {
        let shell = |depth: usize| {
            let soup = cube(depth as f64, 5.0 - depth as f64);
            if flips >> depth & 1 == 1 { inward(soup) } else { soup }
        };
        let shape = shape_of(&[shell(1), shell(2), shell(0)].concat()).unwrap();
        // A cube's moment is a⁵/6.
        assert!((shape.volume() - 99.0).abs() < 1e-12);
        assert!((shape.gyration() - Mat3::identity() * (3125.0 - 243.0 + 1.0) / 6.0 / 99.0).amax() < 1e-12);
        assert_eq!(
            [0.0, 1.0, 2.0, 3.0].map(|x| shape.contains(Vec3::new(x, 0.1, 0.2))),
            [true, false, true, false]
        );
    }
}

#[test]
fn parts_within_others_are_told_from_cavities() {
    let (hollow, pin) = ([cube(0.0, 5.0), inward(cube(1.0, 4.0))].concat(), block([2.0, 2.0, 0.0], [3.0; 3]));
    assert_volume(&[cube(0.0, 5.0), pin.clone()], 125.0);
    assert_volume(&[cube(0.0, 5.0), inward(pin.clone())], 122.0);
    assert_volume(&[hollow.clone(), pin], 100.0);
    // A rib across the cavity, and an insert that fills it.
    assert_volume(&[hollow.clone(), block([2.0, 2.0, 0.5], [3.0, 3.0, 4.5])], 101.0);
    assert_volume(&[hollow, cube(1.0, 4.0)], 125.0);
    let halves = [block([0.0; 3], [2.0, 4.0, 4.0]), block([2.0, 0.0, 0.0], [4.0; 3])].concat();
    assert_volume(&[halves, inward(cube(1.0, 3.0))], 56.0);
}

#[test]
fn repeated_and_degenerate_faces_change_nothing() {
    let (one, [a, b, _]) = (cube(0.0, 1.0), cube(0.0, 1.0)[0]);
    for extra in [
        one[..1].into(),
        inward(one[3..6].into()),
        one.clone(),
        inward(one.clone()),
        vec![[a, a, b], [a, (a + b) / 2.0, b]],
    ] {
        assert_volume(&[one.clone(), extra], 1.0);
    }
    assert_volume(&[one.clone(), tiled_box([0.0; 3], [1.0; 3], [3; 6])], 1.0);
    // The wall between two cubes, given once.
    assert_volume(&[one, block([1.0, 0.0, 0.0], [2.0, 1.0, 1.0])[2..].into()], 2.0);
}

#[test]
fn parts_with_t_junctions_may_share_a_face() {
    for cells in [[1, 2, 3, 1, 2, 3], [2, 1, 1, 3, 3, 2], [3, 3, 1, 2, 1, 1]] {
        let parts = [0.0, 1.0, 2.0].map(|x| tiled_box([x, 0.0, 0.0], [x + 1.0, 1.0, 1.0], cells));
        assert_volume(&parts, 3.0);
    }
}

#[test]
fn a_sphere_is_closed_at_its_seam_and_poles() {
    const N: usize = 24;
    let at = |ring: usize, step: usize| {
        let (polar, around) = (PI * ring as f64 / N as f64, TAU * step as f64 / N as f64);
        Vec3::new(polar.sin() * around.cos(), polar.sin() * around.sin(), polar.cos())
    };
    let cell =
        |(i, j)| [[at(i, j), at(i + 1, j), at(i + 1, j + 1)], [at(i, j), at(i + 1, j + 1), at(i, j + 1)]];
    let sphere: Soup = (0..N * N).map(|it| (it / N, it % N)).flat_map(cell).collect();
    // It is a stack of frustums of regular polygons.
    let frustum = |ring: usize| {
        let (top, bottom) = (at(ring, 0), at(ring + 1, 0));
        (top.z - bottom.z) / 3.0 * (top.x * top.x + top.x * bottom.x + bottom.x * bottom.x)
    };
    let volume = N as f64 / 2.0 * (TAU / N as f64).sin() * (0..N).map(frustum).sum::<f64>();
    assert_volume(std::slice::from_ref(&sphere), volume);
    // Half of it is sunk in a cube.
    assert_volume(&[sphere, block([-2.0, -2.0, -4.0], [2.0, 2.0, 0.0])], 64.0 + volume / 2.0);
}

#[test]
fn a_shell_that_passes_through_itself_counts_the_overlap_once() {
    // A bar of 1 by 1 bent into a loop, whose ends cross.
    let outer = [[-2.0, 0.0], [4.0, 0.0], [4.0, 4.0], [0.0, 4.0], [0.0, -2.0]];
    let inner = [[-2.0, 1.0], [3.0, 1.0], [3.0, 3.0], [1.0, 3.0], [1.0, -2.0]];
    let ring = |at: usize| {
        [(outer, 0.0), (inner, 0.0), (inner, 1.0), (outer, 1.0)]
            .map(|(line, z)| Vec3::new(line[at][0], line[at][1], z))
    };
    let wall = |at: usize| {
        [
            ring(at / 4)[at % 4],
            ring(at / 4)[(at + 1) % 4],
            ring(at / 4 + 1)[(at + 1) % 4],
            ring(at / 4 + 1)[at % 4],
        ]
    };
    let bar: Soup =
        (0..16).map(wall).chain([ring(0), ring(4)]).flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
    assert_volume(&[bar], 16.0 - 4.0 + 2.0 + 2.0);
}

#[test]
fn a_hole_is_refused_with_its_place_on_a_free_body() {
    let far = moved(&cube(0.0, 1.0)[2..].into(), |it| it.add_scalar(1e7));
    let thin = block([0.0; 3], [1.0, 1.0, 1e-5])[2..].into();
    for (soup, words) in [
        (cube(5.0, 6.0)[2..].into(), "from [5, "),
        ([cube(0.0, 1.0), far].concat(), "[10000000, "),
        (thin, "[0, "),
    ] {
        let error = shape_of(&soup).unwrap().check_movable(String::new).unwrap_err().summary();
        assert!(error.contains("not closed") && error.contains(words), "{error}");
    }
}

fn turn() -> impl Strategy<Value = Quat> {
    prop_oneof![Just([0.0; 3]), prop::array::uniform3(-2.0..2.0)]
        .prop_map(|it| Quat::from_scaled_axis(Vec3::from(it)))
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_damaged_box_is_mended_at_any_size_and_place(
        cells in prop::array::uniform6(1..5usize), turn in turn(), power in -9..9, offset in prop::sample::select(&[0.0, 1e3, 1e6]),
        noise in prop::sample::select(&[0.0, 1e-12, 1e-7, 1e-5]), mut rng in Just(()).prop_perturb(|(), rng| rng),
    ) {
        let (scale, size) = (10f64.powi(power), [1.0, 2.0, 3.0]);
        let mut shake = || Vec3::from_fn(|_, _| noise * rng.random_range(-1.0..1.0));
        let mut soup = moved(&tiled_box([0.0; 3], size, cells), |it| scale * (turn * it + shake()).add_scalar(offset));
        soup.iter_mut().for_each(|it| *it = reversed_if(rng.random_bool(0.3), *it));
        soup.push(soup[rng.random_range(0..soup.len())]);
        let (shape, tolerance) = (shape_of(&soup).unwrap(), 1e-12 + 10.0 * noise + 1e-14 * offset);
        let gyration = turn.to_rotation_matrix() * Mat3::from_diagonal(&Vec3::new(13.0, 10.0, 5.0)) * turn.inverse().to_rotation_matrix() / 12.0;
        prop_assert!((shape.volume() / scale.powi(3) / 6.0 - 1.0).abs() < tolerance);
        prop_assert!((shape.center() / scale - (turn * Vec3::from(size) / 2.0).add_scalar(offset)).norm() < tolerance);
        prop_assert!((shape.gyration() / scale.powi(2) - gyration).amax() < tolerance);
    }

    /// On a small grid, most boxes share corners, edges or planes. All stand on its floor, so none is a cavity.
    #[test]
    fn boxes_that_touch_or_overlap_fill_their_cells_once(
        boxes in prop::collection::vec((prop::array::uniform2(0..3usize), prop::array::uniform3(1..3usize)), 2..6),
        turn in turn(), is_rounded: bool, disorder in 0..3, mut rng in Just(()).prop_perturb(|(), rng| rng),
    ) {
        let ranges: Vec<_> = boxes.iter().map(|&([x, y], [w, h, d])| [[x, y, 0], [x + w, y + h, d]]).collect();
        let is_filled = |cell: &[usize; 3]| ranges.iter().any(|[low, high]| (0..3).all(|axis| (low[axis]..high[axis]).contains(&cell[axis])));
        let cells = (0..64).map(|it| [it % 4, it / 4 % 4, it / 16]).filter(is_filled);
        let unit = |cell: [usize; 3]| (Shape::cuboid([1.0; 3]).unwrap(), turn * Vec3::from(cell.map(|it| it as f64 + 0.5)), turn);
        let filled = Shape::compound(cells.map(unit)).unwrap();
        let mut soup: Soup = ranges.iter().flat_map(|[low, high]| block(low.map(|it| it as f64), high.map(|it| it as f64))).collect();
        match disorder {
            1 => (1..soup.len()).for_each(|last| soup.swap(last, rng.random_range(0..=last))),
            2 => soup.iter_mut().step_by(13).for_each(|it| *it = reversed_if(true, *it)),
            _ => {}
        }
        let shape = shape_of(&moved(&soup, |it| (turn * it).map(|x| if is_rounded { f64::from(x as f32) } else { x }))).unwrap();
        let tolerance = if is_rounded { 1e-5 } else { 1e-11 };
        prop_assert!((shape.volume() - filled.volume()).abs() < tolerance, "{} {}", shape.volume(), filled.volume());
        prop_assert!((shape.center() - filled.center()).norm() < tolerance && (shape.gyration() - filled.gyration()).amax() < tolerance);
    }
}
