//! Orders of convergence, on manufactured solutions.

use std::f64::consts::{PI, TAU};

use super::{Boundary, Field, Pde, Quantity, Side};

const GRIDS: [&str; 2] = ["finite_difference", "finite_element"];
const DOMAIN: [[f64; 2]; 2] = [[0.0, 1.0], [0.0, 2.0]];

type Exact = fn(f64, f64, f64) -> f64;

/// By a difference of order 4.
fn slope(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    (8.0 * (f(x + 1e-3) - f(x - 1e-3)) - (f(x + 2e-3) - f(x - 2e-3))) / 12e-3
}

/// ∇·(D ∇u), along x alone on a line.
fn spread(u: Exact, d: Exact, dimensions: usize, [x, y, t]: [f64; 3]) -> f64 {
    let up = slope(|y| d(x, y, t) * slope(|y| u(x, y, t), y), y);
    slope(|x| d(x, y, t) * slope(|x| u(x, y, t), x), x) + if dimensions == 2 { up } else { 0.0 }
}

fn steady(f: impl Fn(f64, f64, f64) -> f64 + Send + Sync + 'static) -> Quantity {
    Quantity::in_space(move |x, y| f(x, y, 0.0))
}

/// The root of the mean square, over the nodes.
fn error(field: &Field, u: Exact) -> f64 {
    let nodes = field.nodes();
    let places =
        nodes[0].iter().flat_map(|&x| nodes.get(1).map_or(&[0.0][..], |up| up).iter().map(move |&y| (x, y)));
    let squares: Vec<f64> = places
        .zip(field.values().unwrap())
        .map(|((x, y), value)| (value - u(x, y, field.time())).powi(2))
        .collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

fn order(pde: &Pde, n: usize, u: Exact, read: impl Fn(Field) -> Field) -> f64 {
    let [coarse, fine] = [n, 2 * n].map(|n| error(&read(pde.clone().cells([n]).solve().unwrap()), u));
    (coarse / fine).log2()
}

fn poisson(u: Exact, d: Exact, dimensions: usize) -> Pde {
    let source = steady(move |x, y, t| spread(u, d, dimensions, [x, y, t]));
    Pde::poisson(&DOMAIN[..dimensions], steady(d)).source(source).boundary(Boundary::Value(steady(u)))
}

const EVEN: Exact = |_, _, _| 1.5;
const UNEVEN: Exact = |x, y, _| 1.0 + x * x + 0.5 * y.sin();

/// Solutions, each with the sides that are insulated or periodic.
fn sided() -> Vec<(Exact, Vec<(Side, Boundary)>)> {
    use {Boundary::*, Side::*};
    vec![
        (|x, y, t| (2.0 * x + y - t).sin() + x * x, vec![]),
        (|x, y, t| (x * x - t).cos() * (1.0 + y), vec![(Left, Insulated)]),
        (
            |x, y, t| ((x - 1.0).powi(2) + t).sin() * (y * y / 3.0).cos(),
            vec![(Right, Insulated), (Bottom, Insulated)],
        ),
        (|x, y, t| (TAU * x + t + 1.0).sin() * (0.5 * y).exp(), vec![(Left, Periodic), (Right, Periodic)]),
        (|x, y, t| (PI * y + 1.0).cos() * (x + t).exp(), vec![(Bottom, Periodic), (Top, Periodic)]),
    ]
}

fn with_sides(pde: Pde, sides: &[(Side, Boundary)]) -> Pde {
    let dimensions = pde.domain.len();
    sides
        .iter()
        .filter(|side| (side.0 as usize) < 2 * dimensions)
        .fold(pde, |pde, (side, boundary)| pde.side(*side, boundary.clone()))
}

/// It is periodic on the domain.
const RIPPLED: Exact = |x, y, _| 2.0 + 0.5 * (TAU * x).sin() * (PI * y).cos();

#[test]
fn poisson_converges_at_second_order_by_every_method_and_side() {
    for ((u, sides), dimensions) in sided().into_iter().flat_map(|case| [(case.clone(), 1), (case, 2)]) {
        for (method, d) in [
            (GRIDS[0], RIPPLED),
            (GRIDS[1], RIPPLED),
            ("spectral", EVEN),
            ("variational", EVEN),
            ("variational", RIPPLED),
        ] {
            let pde = with_sides(poisson(u, d, dimensions), &sides).method(method);
            let is_exact = error(&pde.clone().cells([32]).solve().unwrap(), u) < 1e-8;
            let order = order(&pde, 32, u, |field| field);
            assert!(is_exact || order > 1.8, "{method} in {dimensions}D with {} sides: {order}", sides.len());
        }
    }
}

#[test]
fn waves_and_diffusion_converge_at_second_order_with_moving_sides() {
    for ((u, sides), dimensions) in sided().into_iter().flat_map(|case| [(case.clone(), 1), (case, 2)]) {
        let (domain, rate) = (&DOMAIN[..dimensions], move |x, y, t| slope(|t| u(x, y, t), t));
        let heat = move |x, y, t| rate(x, y, t) - spread(u, RIPPLED, dimensions, [x, y, t]);
        let push = move |x, y, t| {
            slope(|t| rate(x, y, t), t)
                - UNEVEN(x, y, t).powi(2) * spread(u, |_, _, _| 1.0, dimensions, [x, y, t])
        };
        let diffusion =
            Pde::diffusion(domain, steady(RIPPLED), 0.1).source(Quantity::in_space_and_time(heat));
        let wave = Pde::wave(domain, steady(UNEVEN), 0.1)
            .source(Quantity::in_space_and_time(push))
            .velocity(steady(rate));
        // Manufactured sources are slow, so a rectangle gets one pair of each.
        for (pde, method) in [(&diffusion, 0), (&wave, 1), (&diffusion, 1), (&wave, 0)]
            .into_iter()
            .skip(sides.len() % 2 * (dimensions - 1) * 2)
            .take(4 / dimensions)
        {
            let pde =
                pde.clone().initial(steady(u)).boundary(Boundary::Value(Quantity::in_space_and_time(u)));
            let order = order(&with_sides(pde, &sides).method(GRIDS[method]), 16, u, |field| {
                field.at_time(0.0777).unwrap()
            });
            assert!(order > 1.8, "{} in {dimensions}D with {} sides: {order}", GRIDS[method], sides.len());
        }
    }
}

#[test]
fn series_converge_faster_than_any_power_on_smooth_periodic_data() {
    let u: Exact = |x, y, _| (TAU * x).sin() * ((TAU * x).cos() + (PI * y).sin()).exp();
    for method in ["spectral", "variational"] {
        let pde = poisson(u, EVEN, 2).boundary(Boundary::Periodic).method(method);
        let errors = [4, 8, 16, 32].map(|n| error(&pde.clone().cells([n]).solve().unwrap(), u));
        assert!(errors[1] / errors[2] > 10.0 * errors[0] / errors[1] && errors[3] < 1e-8, "{errors:?}");
    }
    let travelling: Exact = |x, _, t| (TAU * (x - 2.0 * t)).sin().exp();
    let wave = Pde::wave(&DOMAIN[..1], 2.0, 7.3)
        .initial(steady(travelling))
        .velocity(steady(move |x, y, t| slope(|t| travelling(x, y, t), t)));
    assert!(
        error(&wave.boundary(Boundary::Periodic).method("spectral").cells([32]).solve().unwrap(), travelling)
            < 1e-7
    );
}

#[test]
fn random_walks_converge_as_the_root_of_their_number() {
    for ((u, sides), dimensions) in sided()
        .into_iter()
        .flat_map(|case| [(case.clone(), 2), (case, 1)])
        .filter(|it| it.1 == 2 || it.0.1.len() < 2)
    {
        let pde = with_sides(poisson(u, EVEN, dimensions), &sides).method("monte_carlo");
        let (point, exact) =
            (&[0.3, 0.8][..dimensions], u(0.3, if dimensions == 2 { 0.8 } else { 0.0 }, 0.0));
        let miss = |walks, seed| pde.clone().walks(walks, seed).solve().unwrap().at(point).unwrap() - exact;
        let [few, many] = [(10, 120), (640, 30)].map(|(walks, seeds)| {
            ((0..seeds).map(|seed| miss(walks, seed).powi(2)).sum::<f64>() / seeds as f64).sqrt()
        });
        assert!((5.0..13.0).contains(&(few / many)), "{few} and {many}");
    }
}

#[test]
fn earlier_times_read_the_same_in_any_order() {
    let bump = Quantity::in_space(|x, _| (-50.0 * (x - 0.3).powi(2)).exp());
    for pde in [Pde::wave(&DOMAIN[..1], 1.0, 9.0), Pde::diffusion(&DOMAIN[..1], 0.01, 9.0)] {
        let field = pde.initial(bump.clone()).solve().unwrap();
        let read = |step: i32| field.at_time(0.45 * f64::from(step)).unwrap().values().unwrap();
        let forward: Vec<_> = (0..=20).map(read).collect();
        assert!((0..=20).map(|turn| turn * 8 % 21).all(|step| read(step) == forward[step as usize]));
        assert_eq!(forward[20], field.values().unwrap());
    }
}
