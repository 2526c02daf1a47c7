//! How a spline's costs grow with its points: `cargo bench --bench curves`.

use divan::Bencher;
use sprung::{Curve, Points, Vec3};

const SIZES: [u32; 4] = [1_000, 10_000, 100_000, 1_000_000];

fn main() {
    divan::main();
}

fn coil(u: f64) -> Vec3 {
    Vec3::new((0.1 * u).cos(), (0.1 * u).sin(), 0.01 * u)
}

fn points(count: u32) -> Points {
    Points::new((0..count).map(|index| coil(index.into())))
}

fn spline(count: u32) -> Curve {
    points(count).cubic_spline().unwrap()
}

/// Parameters all over the domain, so that no look-up finds the last one's segment in the cache.
fn time_look_ups<T>(bencher: Bencher, end: f64, look_up: impl Fn(f64) -> T) {
    let mut share = 0.0;
    look_up(0.0);
    bencher.bench_local(|| {
        share = (share + std::f64::consts::FRAC_1_PI) % 1.0;
        look_up(share * end)
    });
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn build(bencher: Bencher, count: u32) {
    bencher.with_inputs(|| points(count)).bench_local_values(|points| points.cubic_spline().unwrap());
}

#[divan::bench(args = SIZES, sample_count = 3)]
fn first_length(bencher: Bencher, count: u32) {
    bencher.with_inputs(|| spline(count)).bench_local_refs(|curve| curve.length().unwrap());
}

#[divan::bench(args = SIZES, sample_size = 1000)]
fn at(bencher: Bencher, count: u32) {
    let curve = spline(count);
    time_look_ups(bencher, count.into(), |u| curve.at(u).unwrap());
}

#[divan::bench(args = SIZES, sample_size = 100)]
fn at_a_distance(bencher: Bencher, count: u32) {
    let curve = spline(count).by_arc_length().unwrap();
    time_look_ups(bencher, curve.domain()[1], |s| curve.at(s).unwrap());
}

#[divan::bench(args = SIZES, sample_size = 10)]
fn closest(bencher: Bencher, count: u32) {
    let curve = spline(count);
    time_look_ups(bencher, count.into(), |u| curve.closest(coil(u) + 0.1 * Vec3::x()).unwrap());
}
