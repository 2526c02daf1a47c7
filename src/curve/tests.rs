//! What holds for every kind of curve, on generated points.

use proptest::prelude::*;

use super::{Curve, Outside, Points, Spacing};
use crate::Quadrature;
use crate::geometry::{Mat3, Quat, Vec3};

struct Kind {
    make: fn(Points, &[Vec3]) -> crate::Result<Curve>,
    interpolates: bool,
    continuity: f64,
    /// It goes coordinate by coordinate, so it follows only shifts and stretches along the axes.
    is_affine: bool,
}

const fn kind(
    interpolates: bool,
    continuity: f64,
    make: fn(Points, &[Vec3]) -> crate::Result<Curve>,
) -> Kind {
    Kind { make, interpolates, continuity, is_affine: true }
}

const QUADRATIC: [[f64; 3]; 3] = [[0.5, -1.0, 0.5], [-1.0, 1.0, 0.0], [0.5, 0.5, 0.0]];
const KINDS: [Kind; 16] = [
    kind(true, f64::INFINITY, |points, _| points.polynomial()),
    kind(true, 0.0, |points, _| points.linear()),
    kind(true, 1.0, |points, all| {
        points.hermite((0..all.len()).map(|i| all[(i + 3) % all.len()] - all[(i + 5) % all.len()]))
    }),
    kind(true, 2.0, |points, _| points.cubic_spline()),
    Kind { is_affine: false, ..kind(true, 1.0, |points, _| points.monotone_spline()) },
    kind(true, 1.0, |points, _| points.catmull_rom()),
    kind(true, 1.0, |points, _| points.cardinal(0.3)),
    kind(true, 1.0, |points, _| points.parabolic_blend()),
    kind(true, 1.0, |points, _| points.tcb(&[0.2], &[0.0], &[-0.4])),
    kind(true, 0.0, |points, _| points.tcb(&[0.2], &[0.5], &[0.0])),
    kind(false, 0.0, |points, _| points.bezier(Some(3))),
    kind(false, 2.0, |points, _| points.bspline(None, None)),
    kind(false, 4.0, |points, _| points.bspline(Some(5), None)),
    kind(false, 1.0, |points, all| {
        points.nurbs(&(1..=all.len()).map(|k| 1.0 + (k % 3) as f64).collect::<Vec<_>>(), Some(2), None)
    }),
    kind(false, 0.0, |points, _| points.blend_matrix(1, &QUADRATIC)),
    kind(false, 0.0, |points, _| points.blend(1, |u| vec![(1.0 - u) * u.cos(), 1.0 - (1.0 - u) * u.cos()])),
];

#[derive(Clone, Debug)]
struct Case {
    kind: usize,
    points: Vec<Vec3>,
    steps: Vec<f64>,
    /// `None` for given times.
    spacing: Option<Spacing>,
    is_closed: bool,
    /// A place within the domain.
    share: f64,
}

fn vectors() -> impl Strategy<Value = Vec3> {
    prop::array::uniform3(-2.0..2.0f64).prop_map(Vec3::from)
}

fn cases() -> impl Strategy<Value = Case> {
    let spacing = prop::sample::select(vec![
        None,
        Some(Spacing::Uniform),
        Some(Spacing::Centripetal),
        Some(Spacing::Chord),
    ]);
    let lists = (prop::collection::vec(vectors(), 10), prop::collection::vec(0.3..2.0f64, 11));
    (0..KINDS.len(), lists, spacing, any::<bool>(), 0.01..0.99f64).prop_map(
        |(kind, (mut points, steps), spacing, closed, share)| {
            let is_closed = closed && kind > 0;
            points.truncate(10 - usize::from(is_closed));
            Case { kind, points, steps, spacing, is_closed, share }
        },
    )
}

impl Case {
    fn times(&self) -> Vec<f64> {
        let step = |at: usize| {
            let gap = (self.points[(at + 1) % self.points.len()] - self.points[at]).norm();
            self.spacing.map_or(self.steps[at], |it| [1.0, gap.sqrt(), gap][it as usize])
        };
        (0..10).map(|end| (0..end).map(step).sum()).collect()
    }

    fn curve(&self) -> Curve {
        let points = Points::new(self.points.clone());
        let points =
            self.spacing.map_or(points.clone().times(self.times()), |spacing| points.spacing(spacing));
        (KINDS[self.kind].make)(if self.is_closed { points.closed() } else { points }, &self.points).unwrap()
    }

    fn within(&self, curve: &Curve) -> f64 {
        curve.domain()[0] + self.share * (curve.domain()[1] - curve.domain()[0])
    }
}

/// Against a central difference, unless a join lies within its step.
fn is_slope(f: impl Fn(f64) -> Vec3, u: f64, slope: Vec3) -> bool {
    [1e-5, 1e-7]
        .into_iter()
        .any(|h| ((f(u + h) - f(u - h)) / (2.0 * h) - slope).norm() < 1e-6 * (1.0 + slope.norm()))
}

/// By the general quadrature of the speed, which shares no code with the table.
fn brute_length(curve: &Curve) -> f64 {
    let [start, end] = curve.domain();
    let pieces = Quadrature::over(start, end).points(curve.0.breaks().unwrap()).tolerance(1e-11);
    pieces.of(|u| curve.derivative(u, 1).map(|velocity| velocity.norm())).unwrap()
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn interpolating_curves_pass_through_their_points(case in cases()) {
        let curve = case.curve();
        for (time, point) in case.times().into_iter().zip(case.points.iter().cycle()).filter(|_| KINDS[case.kind].interpolates) {
            prop_assert!((curve.at(time).unwrap() - point).norm() < 1e-11);
        }
        prop_assert!(!case.is_closed || (curve.at(0.0).unwrap() - curve.at(f64::INFINITY).unwrap()).norm() < 1e-13);
    }

    #[test]
    fn curves_follow_an_affine_map_of_their_points(case in cases(), rows in prop::array::uniform4(vectors())) {
        let case = Case { spacing: case.spacing.filter(|&it| it == Spacing::Uniform), ..case };
        let matrix = if KINDS[case.kind].is_affine { Mat3::from_columns(&rows[..3]) } else { Mat3::from_diagonal(&rows[0]) };
        let moved = Case { points: case.points.iter().map(|point| matrix * point + rows[3]).collect(), ..case.clone() };
        let (curve, u) = (case.curve(), case.within(&case.curve()));
        prop_assert!((moved.curve().at(u).unwrap() - (matrix * curve.at(u).unwrap() + rows[3])).norm() < 1e-10);
    }

    #[test]
    fn curves_are_as_smooth_as_their_kind_and_say_so(case in cases()) {
        let is_even_blend = case.kind == 14 && case.spacing == Some(Spacing::Uniform);
        let (curve, claimed) = (case.curve(), if is_even_blend { 1.0 } else { KINDS[case.kind].continuity });
        prop_assert_eq!(curve.continuity().unwrap(), claimed);
        let breaks = curve.0.breaks().unwrap();
        for (&join, order) in breaks[1..breaks.len() - 1].iter().flat_map(|join| (0..=claimed.min(4.0) as usize).map(move |order| (join, order))) {
            let [left, right] = [-1e-10, 1e-10].map(|offset| curve.derivative(join + offset, order).unwrap());
            prop_assert!((left - right).norm() < 1e-5 * (1.0 + left.norm()), "order {order} jumps at {join}");
        }
    }

    #[test]
    fn derivatives_match_finite_differences(case in cases()) {
        let curve = case.curve();
        let [start, end] = curve.domain();
        let timing = Points::new([start, end, start.midpoint(end)]).bezier(None).unwrap();
        for curve in [curve.by_arc_length().unwrap(), curve.retime(&timing).unwrap(), curve] {
            for (u, order) in (0..if case.kind == 15 { 2 } else { 3 }).map(|order| (case.within(&curve), order)) {
                prop_assert!(is_slope(|u| curve.derivative(u, order).unwrap(), u, curve.derivative(u, order + 1).unwrap()), "{curve:?} {order}");
            }
        }
    }

    #[test]
    fn by_arc_length_has_unit_speed_and_the_length_that_quadrature_finds(case in cases()) {
        let curve = case.curve();
        let (steady, length) = (curve.by_arc_length().unwrap(), curve.length().unwrap());
        prop_assert!((brute_length(&curve) - length).abs() < 1e-10 * length, "{} is not {length}", brute_length(&curve));
        let (u, s) = (case.within(&curve), case.within(&steady));
        prop_assert!((steady.derivative(s, 1).unwrap().norm() - 1.0).abs() < 1e-12);
        prop_assert!((steady.at(curve.0.length_to(u).unwrap()).unwrap() - curve.at(u).unwrap()).norm() < 1e-12 * length);
    }

    #[test]
    fn no_sample_is_nearer_than_the_closest_point(case in cases(), point in vectors()) {
        let curve = case.curve();
        let least = (curve.at(curve.closest(point).unwrap()).unwrap() - point).norm();
        prop_assert!(curve.sample(2000).unwrap().iter().all(|sample| (sample - point).norm() > least - 1e-12));
    }

    #[test]
    fn frames_follow_the_tangent_without_a_twist_or_close(case in cases()) {
        let curve = case.curve();
        let (frames, u) = (curve.frames().unwrap(), case.within(&curve));
        let (tangent, omega) = (curve.derivative(u, 1).unwrap().normalize(), frames.derivative(u, 1).unwrap());
        let y = |u: f64| frames.at(u).unwrap() * Vec3::y();
        prop_assert!((frames.at(u).unwrap() * Vec3::x() - tangent).norm() < 1e-11 && is_slope(y, u, omega.cross(&y(u))));
        prop_assert!(case.is_closed || omega.dot(&tangent).abs() < 1e-10 * (1.0 + omega.norm()));
        // A monotone spline may stop at a point, and leave in another direction.
        if KINDS[case.kind].continuity >= 1.0 && KINDS[case.kind].is_affine {
            prop_assert!(frames.continuity().unwrap() >= 0.0);
        }
    }

    #[test]
    fn a_curve_that_leaves_the_box_of_its_points_leaves_their_hull(case in cases(), rank in 1..=3usize) {
        let case = Case { points: case.points.iter().map(|point| Vec3::from_fn(|axis, _| point[axis % rank])).collect(), ..case };
        let curve = case.curve();
        let reach = |points: &[Vec3], side: f64| points.iter().fold(Vec3::repeat(-9.0), |most, point| most.sup(&(side * point)));
        let leaves = [-1.0, 1.0].into_iter().any(|side| (reach(&curve.sample(500).unwrap(), side) - reach(&case.points, side)).max() > 1e-8);
        let stays = curve.stays_in_hull().unwrap();
        prop_assert!(!(leaves && stays) && (stays || KINDS[case.kind].interpolates));
    }

    #[test]
    fn a_rotation_spline_meets_its_keys_and_turns_at_its_angular_velocity(case in cases()) {
        let keys: Vec<Quat> = case.points.iter().map(|&angle| Quat::from_scaled_axis(2.0 * angle)).collect();
        let points = Points::new(keys.clone()).times(case.times());
        let spline = if case.is_closed { points.closed() } else { points }.rotation_spline().unwrap();
        for (time, key) in case.times().into_iter().zip(keys) {
            prop_assert!((spline.at(time).unwrap() * key.inverse()).imag().norm() < 1e-13);
        }
        let (u, x) = (case.share * spline.domain()[1], |u: f64| spline.at(u).unwrap() * Vec3::x());
        prop_assert!(is_slope(x, u, spline.derivative(u, 1).unwrap().cross(&x(u))) && spline.continuity().unwrap() == 1.0);
    }
}

#[test]
fn a_rust_closure_has_its_derivatives_from_samples() {
    let helix = Curve::parametric([0.0, 50.0], Outside::Extend, |u| Vec3::new(u.cos(), u.sin(), u)).unwrap();
    for u in [0.0, 7.3, 25.0, 50.0, 61.0f64] {
        assert!((helix.derivative(u, 1).unwrap() - Vec3::new(-u.sin(), u.cos(), 1.0)).norm() < 1e-11, "{u}");
        assert!((helix.curvature(u).unwrap() - 0.5).abs() < 1e-9, "{u}");
    }
    assert!((helix.length().unwrap() - 50.0 * 2f64.sqrt()).abs() < 1e-10);
    let rough = Curve::parametric([0.0, 3.0], Outside::Clamp, |u| f64::from((u as f32).sin())).unwrap();
    assert!((rough.derivative(1.0, 1).unwrap() - 1f64.cos()).abs() < 1e-4);
}

#[test]
fn weights_that_do_not_sum_to_one_get_a_warning() {
    let blend =
        |gain: f64| Points::new([0.0, 1.0]).blend(1, move |u| vec![1.0 - u, gain * u]).unwrap().warning();
    assert!(blend(1.0).is_none() && blend(1.5).unwrap().message().contains("sum is 1.5"));
}
