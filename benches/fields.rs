//! Partial differential equations on a square, by the cells a side: `cargo bench --bench fields`.

use sprung::{Pde, Quantity};

const SQUARE: [[f64; 2]; 2] = [[0.0, 1.0]; 2];

fn main() {
    sprung::limit_threads(std::num::NonZeroUsize::MIN);
    divan::main();
}

fn bump() -> Quantity {
    Quantity::in_space(|x, y| (-50.0 * ((x - 0.4).powi(2) + (y - 0.5).powi(2))).exp())
}

fn solve(pde: Pde, method: &str, n: usize) -> Vec<f64> {
    pde.method(method).cells([n]).solve().and_then(|field| field.values()).unwrap()
}

#[divan::bench(consts = [250, 1000], args = ["finite_difference", "finite_element", "spectral"], sample_count = 3)]
fn poisson<const N: usize>(method: &str) -> Vec<f64> {
    solve(Pde::poisson(SQUARE, 1.0).source(bump()), method, N)
}

#[divan::bench(args = ["finite_difference", "finite_element", "spectral"], sample_count = 3)]
fn diffusion_128(method: &str) -> Vec<f64> {
    solve(Pde::diffusion(SQUARE, 1.0, 0.1).initial(bump()), method, 128)
}

#[divan::bench(args = ["finite_difference", "finite_element", "spectral"], sample_count = 3)]
fn wave_128(method: &str) -> Vec<f64> {
    solve(Pde::wave(SQUARE, 1.0, 1.0).initial(bump()), method, 128)
}
