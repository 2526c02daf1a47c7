//! Every method, against closed forms.

use proptest::prelude::*;

use super::{Event, Method, MethodInfo, Ode, Solution};
use crate::numerics::largest;

/// A nonlinear oscillator, damped and driven so that x = sin t.
fn oscillator() -> Ode<'static> {
    Ode::new(|t, y, slope| {
        let pull = 2.0 * (t.sin() - y[0]) + 0.5 * (t.cos() - y[1]) + t.sin().powi(3) - y[0].powi(3);
        slope.copy_from_slice(&[y[1], pull - t.sin()]);
    })
}

/// The largest error at the ends of the steps, and a third of the way through them.
fn errors(solution: &Solution) -> [f64; 2] {
    let error = |time: f64| solution.at(time).map(|y| (y[0] - time.sin()).hypot(y[1] - time.cos())).unwrap();
    [1.0, 0.3].map(|share| {
        largest(solution.times().windows(2).map(|ends| error(ends[0] + share * (ends[1] - ends[0]))))
    })
}

/// The power of the mean step that those errors go as.
fn observed_orders(method: &MethodInfo) -> [f64; 2] {
    let [rough, fine] = [(0.02, 1e-7), (0.01, 1e-11)].map(|(dt, tolerance)| {
        let ode = oscillator().method(method.name);
        let ode = if method.adaptive { ode.rtol(tolerance).atol(tolerance) } else { ode };
        ode.dt(dt).solve(&[0.0, 1.0], [0.0, 30.0]).unwrap()
    });
    let ratio = fine.stats().steps as f64 / rough.stats().steps as f64;
    [0, 1].map(|which| (errors(&rough)[which] / errors(&fine)[which]).log(ratio))
}

/// `taylor` needs a script's formula, so scripts test it.
fn methods() -> impl Iterator<Item = &'static MethodInfo> {
    Method::all().filter(|method| method.name != "taylor")
}

#[test]
fn every_method_and_its_dense_output_have_their_order() {
    for method in methods() {
        // Beyond 8, an order does not show before rounding does.
        let order = f64::from(method.order.min(8));
        // Radau's cubic is the only dense output whose error outgrows that of the steps.
        let expected = [order, if method.name == "radau" { 4.0 } else { order }];
        let fits = |(seen, expected): (f64, f64)| {
            if method.adaptive { seen > 0.88 * expected } else { (seen - expected).abs() < 0.15 }
        };
        let observed = observed_orders(method);
        assert!(observed.into_iter().zip(expected).all(fits), "{}: {observed:?}", method.name);
    }
}

#[test]
fn every_method_runs_backward_and_stays_within_the_span() {
    for method in methods() {
        let ode = Ode::new(|t, y, slope| {
            assert!((0.3..=1.0).contains(&t), "{} at {t}", method.name);
            slope.copy_from_slice(&[y[1], -y[0]]);
        });
        let solution =
            ode.method(method.name).dt(0.003).solve(&[1f64.sin(), 1f64.cos()], [1.0, 0.3]).unwrap();
        assert!(errors(&solution).iter().all(|&error| error < 2e-3), "{}", method.name);
    }
}

#[test]
fn a_failure_holds_the_solution_so_far() {
    for method in methods() {
        let ode =
            Ode::new(|t, y, slope| slope.copy_from_slice(&[y[1], if t > 0.5 { f64::NAN } else { -y[0] }]));
        let error = ode.method(method.name).dt(0.01).solve(&[0.0, 1.0], [0.0, 1.0]).unwrap_err();
        let so_far = error.partial_solution().unwrap();
        assert!(
            error.message().contains("t = 0.5") && (so_far.end() - 0.5).abs() < 0.011,
            "{}: {error}",
            method.name
        );
        assert!(errors(so_far).iter().all(|&error| error < 1e-2), "{}", method.name);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(64))]

    /// A polynomial in y = t, whose steps are as long as the span allows.
    #[test]
    fn events_find_every_root_at_any_scale(
        gaps in prop::collection::vec(prop_oneof![1e-5..1e-3f64, 0.01..1.0f64], 1..8),
        scale in prop::sample::select(vec![1e-18, 1.0, -1.0, 1e9]),
        method in prop::sample::select(vec!["rk4", "dopri5", "dop853", "radau", "bdf"]),
    ) {
        let roots: Vec<f64> = (1..=gaps.len()).map(|count| gaps[..count].iter().sum()).collect();
        let ode = Ode::new(|_, _, slope| slope[0] = 1.0 / scale).method(method).dt(8.0 * scale.abs());
        let event = Event::when(|_, y| roots.iter().map(|root| y[0] - root).product());
        let solution = ode.event(event).solve(&[0.0], [0.0, 8.0 * scale]).unwrap();
        prop_assert_eq!(solution.events().len(), roots.len());
        prop_assert!(solution.events().iter().zip(&roots).all(|(event, root)| (event.time / scale - root).abs() < 1e-12));
    }

    #[test]
    fn events_find_a_near_pass_of_a_point(place in 1.0..999.0f64, width in 1e-3..0.9f64, miss in prop::sample::select(vec![0.0, 0.6])) {
        let event = Event::when(|_, y| (y[0] - place).hypot(miss * width) - width);
        let solution = Ode::new(|_, _, slope| slope[0] = 1.0).method("dopri5").event(event).solve(&[0.0], [0.0, 1000.0]).unwrap();
        let expected = [-1.0, 1.0].map(|side| place + side * width * f64::sqrt(1.0 - miss * miss));
        prop_assert_eq!(solution.events().len(), 2);
        prop_assert!(solution.events().iter().zip(expected).all(|(event, time)| (event.time - time).abs() < 1e-9));
    }

    /// y′ = −k (y − cos t) − sin t has the solution cos t, however stiff it is.
    #[test]
    fn stiff_methods_are_right_between_their_steps(
        exponent in 0.0..9.0f64,
        method in prop::sample::select(vec!["radau", "bdf", "auto"]),
    ) {
        let ode = Ode::new(|t, y, slope| slope[0] = -10f64.powf(exponent) * (y[0] - t.cos()) - t.sin());
        let solution = ode.method(method).solve(&[1.0], [0.0, 5.0]).unwrap();
        let error = largest((0..500).map(|k| f64::from(k) / 100.0).map(|time| solution.at(time).unwrap()[0] - time.cos()));
        prop_assert!(error < 1e-6 && solution.stats().steps < 1500, "{error} in {:?}", solution.stats());
    }
}
