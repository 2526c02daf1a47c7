//! Arithmetic on Taylor series that are cut off at one length.

use std::ops::{Add, Mul};

/// The coefficient of δᵏ is the k-th derivative over k!.
pub(super) type Series<T> = smallvec::SmallVec<[T; 4]>;

/// A number, or a vector of them.
pub(super) trait Term: Copy + Add<Output = Self> + Mul<f64, Output = Self> {}
impl<T: Copy + Add<Output = T> + Mul<f64, Output = T>> Term for T {}

pub(super) fn factorial(n: usize) -> f64 {
    (1..=n).map(|k| k as f64).product()
}

/// Cauchy's product, as long as the shorter of the two.
pub(super) fn product<A: Copy, B: Copy, C: Add<Output = C>>(
    a: &[A],
    b: &[B],
    times: impl Fn(A, B) -> C,
) -> Series<C> {
    let term = |k: usize| (1..=k).fold(times(a[0], b[k]), |sum, j| sum + times(a[j], b[k - j]));
    (0..a.len().min(b.len())).map(term).collect()
}

pub(super) fn scaled<T: Term>(a: &[T], factor: &[f64]) -> Series<T> {
    product(a, factor, |term, factor| term * factor)
}

/// From a p′ = exponent a′ p. The first term must be positive.
pub(super) fn power(a: &[f64], exponent: f64) -> Series<f64> {
    let mut p: Series<f64> = smallvec::smallvec![a[0].powf(exponent)];
    for k in 1..a.len() {
        let sum: f64 = (1..=k).map(|j| (exponent * j as f64 - (k - j) as f64) * a[j] * p[k - j]).sum();
        p.push(sum / (k as f64 * a[0]));
    }
    p
}

/// The derivative, which is one term shorter.
pub(super) fn slope<T: Term>(a: &[T]) -> Series<T> {
    a.iter().enumerate().skip(1).map(|(k, &term)| term * k as f64).collect()
}

/// `outer`, expanded at the first term of `inner`, as a series in the variable of `inner`.
pub(super) fn compose<T: Term>(outer: &[T], inner: &[f64]) -> Series<T> {
    let mut sum: Series<T> = smallvec::smallvec![outer[inner.len() - 1]];
    for &term in outer[..inner.len() - 1].iter().rev() {
        sum = [term].into_iter().chain(scaled(&sum, &inner[1..])).collect();
    }
    sum
}

/// The series of y with y(0) = `start`, where `rate` gives the terms of y′ from those of y so far.
pub(super) fn solve<T: Term>(start: T, len: usize, rate: impl Fn(&[T]) -> Series<T>) -> Series<T> {
    let mut y: Series<T> = smallvec::smallvec![start];
    for k in 1..len {
        y.push(rate(&y)[k - 1] * (1.0 / k as f64));
    }
    y
}
