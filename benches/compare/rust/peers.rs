//! The scenes as diffsol and bare Rapier run them: `peers SCENE PEER`.

use std::time::Instant;

use diffsol::{NalgebraLU, NalgebraMat, OdeBuilder, OdeSolverMethod, OdeSolverStopReason};
use rapier3d_f64::prelude::*;

type Slope = fn(&[f64], &mut [f64]);
/// The Jacobian at y, times v.
type Tangent = fn(&[f64], &[f64], &mut [f64]);

/// The fastest of some runs, and the last one's result.
fn best<T>(rounds: usize, mut run: impl FnMut() -> (Instant, T)) -> (f64, T) {
    let runs = (0..rounds).map(|_| run()).map(|(start, result)| (start.elapsed().as_secs_f64(), result));
    runs.reduce(|before, (seconds, result)| (before.0.min(seconds), result)).unwrap()
}

/// By Tsitouras's pair, or with a Jacobian by BDF.
fn solve(
    f: Slope,
    tangent: Option<Tangent>,
    start: &[f64],
    end: f64,
    [rtol, atol]: [f64; 2],
) -> (f64, Vec<f64>) {
    macro_rules! last_state {
        ($solver:expr) => {{
            let mut solver = $solver.unwrap();
            solver.set_stop_time(end).unwrap();
            while solver.step().unwrap() != OdeSolverStopReason::TstopReached {}
            (0..start.len()).map(|i| solver.state().y[i]).collect()
        }};
    }
    best(20, || {
        let clock = Instant::now();
        let mut problem = OdeBuilder::<NalgebraMat<f64>>::new()
            .rtol(rtol)
            .atol([atol])
            .rhs_implicit(|y, _, _, out| f(y, out), |y, _, _, v, out| tangent.unwrap()(y, v, out))
            .init(|_, _, y| y.copy_from_slice(start), start.len())
            .build()
            .unwrap();
        problem.ode_options.max_number_timesteps = usize::MAX;
        match tangent {
            Some(_) => (clock, last_state!(problem.bdf::<NalgebraLU<f64>>())),
            None => (clock, last_state!(problem.tsit45())),
        }
    })
}

fn worst(errors: impl Iterator<Item = f64>) -> f64 {
    errors.fold(0.0, |most, error| most.max(error.abs()))
}

fn arenstorf() -> (f64, f64) {
    const MOON: f64 = 0.012277471;
    let f: Slope = |y, out| {
        let pull = |mass: f64, x: f64| mass / ((x * x + y[1] * y[1]) * (x * x + y[1] * y[1]).sqrt());
        let [near, far] = [y[0] + MOON, y[0] - 1.0 + MOON];
        let [earth, moon] = [pull(1.0 - MOON, near), pull(MOON, far)];
        let across = y[1] - 2.0 * y[2] - (earth + moon) * y[1];
        out.copy_from_slice(&[y[2], y[3], y[0] + 2.0 * y[3] - earth * near - moon * far, across]);
    };
    let start = [0.994, 0.0, 0.0, -2.001_585_106_379_082_4];
    let (seconds, y) = solve(f, None, &start, 17.065_216_560_157_964, [1e-10; 2]);
    (seconds, worst(y.iter().zip(start).map(|(y, start)| y - start)))
}

fn pleiades() -> (f64, f64) {
    let f: Slope = |y, out| {
        out[..14].copy_from_slice(&y[14..]);
        out[14..].fill(0.0);
        for i in 0..7 {
            for j in 0..i {
                let offset = [y[j] - y[i], y[7 + j] - y[7 + i]];
                let r2 = offset[0] * offset[0] + offset[1] * offset[1];
                let weight = 1.0 / (r2 * r2.sqrt());
                for (first, part) in [14, 21].into_iter().zip(offset) {
                    out[first + i] += (j + 1) as f64 * weight * part;
                    out[first + j] -= (i + 1) as f64 * weight * part;
                }
            }
        }
    };
    let mut start = [0.0; 28];
    start[..14].copy_from_slice(&[3, 3, -1, -3, 2, -2, 2, 3, -3, 2, 0, 0, -4, 4].map(f64::from));
    (start[19], start[20], start[24], start[25]) = (1.75, -1.5, -1.25, 1.0);
    let (seconds, y) = solve(f, None, &start, 3.0, [1e-10; 2]);
    let exact = solve(f, None, &start, 3.0, [1e-14; 2]).1;
    (seconds, worst(y.iter().zip(exact).map(|(y, exact)| y - exact)))
}

fn robertson() -> (f64, f64) {
    let f: Slope = |y, out| {
        let [slow, fast] = [0.04 * y[0] - 1e4 * y[1] * y[2], 3e7 * y[1] * y[1]];
        out.copy_from_slice(&[-slow, slow - fast, fast]);
    };
    let tangent: Tangent = |y, v, out| {
        let [slow, fast] = [0.04 * v[0] - 1e4 * (v[1] * y[2] + y[1] * v[2]), 6e7 * y[1] * v[1]];
        out.copy_from_slice(&[-slow, slow - fast, fast]);
    };
    let (seconds, y) = solve(f, Some(tangent), &[1.0, 0.0, 0.0], 1e5, [1e-8, 1e-12]);
    let exact = [0.017865921142099995, 7.274751468436527e-8, 0.9821340061103868];
    (seconds, worst(y.iter().zip(exact).map(|(y, exact)| y / exact - 1.0)))
}

fn vanderpol() -> (f64, f64) {
    let f: Slope = |y, out| out.copy_from_slice(&[y[1], 1000.0 * (1.0 - y[0] * y[0]) * y[1] - y[0]]);
    let tangent: Tangent = |y, v, out| {
        out.copy_from_slice(&[
            v[1],
            1000.0 * (1.0 - y[0] * y[0]) * v[1] - (2000.0 * y[0] * y[1] + 1.0) * v[0],
        ]);
    };
    let (seconds, y) = solve(f, Some(tangent), &[2.0, 0.0], 3000.0, [1e-8; 2]);
    (seconds, worst([y[0] + 1.5106069367441115, y[1] - 0.001_178_380_000_730_911].into_iter()))
}

/// Without `defaults` it has sprung's choices: nothing sleeps, and each point has Coulomb's friction.
fn pile(defaults: bool) -> (f64, f64) {
    best(3, || {
        let mut world = PhysicsWorld::default();
        if !defaults {
            world.integration_parameters.friction_model = FrictionModel::Coulomb;
        }
        world.colliders.insert(ColliderBuilder::new(SharedShape::halfspace(Vector::Y)).friction(0.5));
        for i in 0..1000 {
            let cell = Vector::from([i % 10, i / 100, i / 10 % 10].map(f64::from));
            let body =
                RigidBodyBuilder::dynamic().translation(0.55 * cell + 0.3 * Vector::Y).can_sleep(defaults);
            world.insert(body, ColliderBuilder::cuboid(0.25, 0.25, 0.25).friction(0.5));
        }
        let clock = Instant::now();
        (0..300).for_each(|_| world.step());
        (clock, (world.bodies.iter().map(|(_, body)| body.translation().y).sum::<f64>() / 1000.0 - 2.5).abs())
    })
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (seconds, error) = match arguments[0].as_str() {
        "arenstorf" => arenstorf(),
        "pleiades" => pleiades(),
        "robertson" => robertson(),
        "vanderpol" => vanderpol(),
        _ => pile(arguments[1] == "rapier-default"),
    };
    println!(r#"{{"seconds": {seconds:e}, "error": {error:e}}}"#);
}
