//! Each coefficient from those before it.

use super::layout::{Instruction, Shape};
use super::rules::Kind;
use crate::kernel::op::{Binary, Unary};

/// Does arithmetic on the lanes of blocks, or writes code that does. Both give the same bits.
pub(in crate::kernel) trait Machine {
    type Lanes: Copy;

    /// From now on, the coefficients k are the newest, and only so many lanes matter.
    fn begin(&mut self, _k: usize, _lanes: u8) {}

    fn load(&mut self, at: usize) -> Self::Lanes;
    fn store(&mut self, at: usize, lanes: Self::Lanes);
    fn splat(&mut self, number: f64) -> Self::Lanes;
    fn add(&mut self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    fn mul(&mut self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    fn div(&mut self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    fn sqrt(&mut self, a: Self::Lanes) -> Self::Lanes;
    fn unary(&mut self, op: Unary, a: Self::Lanes) -> Self::Lanes;
    fn binary(&mut self, op: Binary, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;

    /// `sum` + `factor` times what is at that place.
    fn add_product(&mut self, sum: Option<Self::Lanes>, factor: Self::Lanes, at: usize) -> Self::Lanes;

    /// Coefficient k of the sum of these terms.
    fn sum(&mut self, terms: std::ops::Range<usize>, k: usize) -> Self::Lanes;

    /// The unit of time.
    fn unit(&mut self) -> Self::Lanes;
}

/// Σ weight(j) aⱼ bₖ₋ⱼ for j from `first` to k, in two sums from the middle outward, so that the
/// newest coefficients come last.
#[inline(always)]
fn convolve<M: Machine>(
    m: &mut M,
    [a, b]: [usize; 2],
    first: usize,
    k: usize,
    weight: Option<impl Fn(f64) -> f64>,
) -> M::Lanes {
    macro_rules! add {
        ($sum:expr, $j:expr) => {{
            let mut factor = m.load(a + $j);
            if let Some(weight) = &weight {
                let weight = m.splat(weight(f64::from($j as i32)));
                factor = m.mul(factor, weight);
            }
            m.add_product($sum, factor, b + k - $j)
        }};
    }
    let (mut low, mut high) = ((first + k) / 2, (first + k) / 2 + 1);
    let mut lower = add!(None, low);
    if high > k {
        return lower;
    }
    let mut upper = add!(None, high);
    while high < k {
        (low, high) = (low - 1, high + 1);
        (lower, upper) = (add!(Some(lower), low), add!(Some(upper), high));
    }
    if low > first {
        lower = add!(Some(lower), first);
    }
    m.add(lower, upper)
}

const UNWEIGHTED: Option<fn(f64) -> f64> = None;

#[inline(always)]
fn square<M: Machine>(m: &mut M, a: usize, k: usize) -> M::Lanes {
    let mut half = None;
    for j in (0..k.div_ceil(2)).rev() {
        let factor = m.load(a + j);
        half = Some(m.add_product(half, factor, a + k - j));
    }
    let twice = match half {
        Some(half) if k % 2 == 1 => return m.add(half, half),
        Some(half) => Some(m.add(half, half)),
        None => None,
    };
    let middle = m.load(a + k / 2);
    m.add_product(twice, middle, a + k / 2)
}

/// A rounded 1/n would bias the large terms of every step alike, so those are truly divided.
#[inline(always)]
fn over<M: Machine>(m: &mut M, lanes: M::Lanes, n: usize) -> M::Lanes {
    let is_large = matches!(n, 3 | 5 | 6 | 7);
    let number = m.splat(if is_large { n as f64 } else { 1.0 / n as f64 });
    if is_large { m.div(lanes, number) } else { m.mul(lanes, number) }
}

/// `sum` / (`factor` times what is at that place), with the division off the way of the sum.
#[inline(always)]
fn over_first<M: Machine>(m: &mut M, sum: M::Lanes, factor: f64, at: usize) -> M::Lanes {
    let (one, factor) = (m.splat(1.0), m.splat(factor));
    let divisor = m.add_product(None, factor, at);
    let inverse = m.div(one, divisor);
    m.mul(sum, inverse)
}

#[inline(always)]
fn first<M: Machine>(m: &mut M, kind: Kind, [a, b]: [usize; 2]) -> M::Lanes {
    let (a, b) = (m.load(a), m.load(b));
    match kind {
        Kind::Quotient => m.div(a, b),
        // The powers of a distance that forces have.
        Kind::Power(bits) if let exponent @ (0.5 | -0.5 | -1.5 | -2.5) = f64::from_bits(bits) => {
            let (mut power, one) = (m.sqrt(a), m.splat(1.0));
            for _ in 0..exponent.abs() as u32 {
                power = m.mul(power, a);
            }
            if exponent < 0.0 { m.div(one, power) } else { power }
        }
        Kind::Power(bits) => {
            let exponent = m.splat(f64::from_bits(bits));
            m.binary(Binary::Pow, a, exponent)
        }
        Kind::Chain(Some(function)) => m.unary(function, a),
        Kind::Angle => m.binary(Binary::Atan2, a, b),
        _ => m.splat(0.0),
    }
}

/// Coefficient k of w, from those of its operands a and b up to k, and its own before.
#[inline(always)]
fn next<M: Machine>(m: &mut M, kind: Kind, k: usize, [a, b, w]: [usize; 3]) -> M::Lanes {
    let order = f64::from(k as i32);
    match (kind, k) {
        (Kind::Sum, _) => m.sum(a..b, k),
        (Kind::Product, _) => convolve(m, [a, b], 0, k, UNWEIGHTED),
        (Kind::Square, _) => square(m, a, k),
        (_, 0) => first(m, kind, [a, b]),
        // w b = a
        (Kind::Quotient, _) => {
            let (known, minus) = (convolve(m, [b, w], 1, k, UNWEIGHTED), m.splat(-1.0));
            let excess = m.add_product(Some(known), minus, a + k);
            over_first(m, excess, -1.0, b)
        }
        // a w′ = e w a′
        (Kind::Power(bits), _) => {
            let sum = convolve(m, [a, w], 1, k, Some(|j| f64::from_bits(bits) * j - (order - j)));
            over_first(m, sum, order, a)
        }
        (Kind::Chain(_), _) => {
            let sum = convolve(m, [a, b], 1, k, Some(|j| j));
            over(m, sum, k)
        }
        (Kind::Angle | Kind::Source, _) => m.splat(0.0),
    }
}

/// Fills all blocks, given the state's values and the whole series of the time.
#[inline(always)]
pub(in crate::kernel) fn expand<M: Machine>(m: &mut M, shape: &Shape) {
    for k in 0..shape.len - 1 {
        for &Instruction { kind, used, out, operands: [a, b] } in &shape.instructions {
            m.begin(k, used);
            let coefficient = next(m, kind, k, [a as usize, b as usize, out as usize]);
            m.store(out as usize + k, coefficient);
        }
        for block in 0..shape.state_blocks() {
            m.begin(k, (shape.components - block * super::LANES).min(super::LANES) as u8);
            let (rate, unit) = (m.sum(block..block + 1, k), m.unit());
            let rise = m.mul(rate, unit);
            let coefficient = over(m, rise, k + 1);
            m.store(block * shape.len + k + 1, coefficient);
        }
    }
}
