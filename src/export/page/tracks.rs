//! Numbers that change smoothly, in few bytes. `player/messages.js` reads them.
//!
//! A track's numbers are rounded to a grid of its own. Each is stored as its gap from a straight line through
//! the two before, in zigzag LEB128, which for smooth motion is a byte.

use crate::numerics::largest;

/// How finely a track is kept.
#[derive(Clone, Copy)]
pub(super) struct Grade {
    pub bits: i32,
    /// Where a track's extent is more than so many times its smallest vector, its grid is logarithmic.
    pub range: f64,
}

impl Grade {
    pub fn linear(bits: i32) -> Self {
        Self { bits, range: f64::INFINITY }
    }
}

pub(super) fn write_gap(out: &mut Vec<u8>, gap: i64) {
    let mut code = ((gap << 1) ^ (gap >> 63)).cast_unsigned();
    while code >= 0x80 {
        out.push(code as u8 | 0x80);
        code >>= 7;
    }
    out.push(code as u8);
}

/// The step, the knee and the origin of the grid, and then the levels of each part of the vectors.
/// With a knee, x = knee sinh(level step); with 0 for it, x = origin + level step.
pub(super) fn write_track(out: &mut Vec<u8>, width: usize, Grade { bits, range }: Grade, numbers: &[f64]) {
    let tame = |x: f64| if x.is_finite() { x } else { 0.0 };
    let column = |part: usize| numbers.iter().skip(part).step_by(width).map(move |&x| tame(x));
    let extent = largest((0..width).flat_map(|part| column(part).map(move |x| x - tame(numbers[part]))));
    let mut sizes =
        numbers.chunks(width).map(|it| largest(it.iter().map(|&x| tame(x)))).filter(|&it| it > 0.0);
    // A coarse track follows growth alone, since the noise of bodies at rest would fill it.
    let smallest = if bits > 16 { sizes.reduce(f64::min) } else { sizes.next() };
    let knee = smallest.filter(|it| extent > range * it).map(|it| it.max(1e-300 * extent.min(f64::MAX)));
    let step = knee.map_or(extent, |_| 1.0) / 2f64.powi(bits);
    let grid = [step, knee.unwrap_or(0.0)].into_iter().chain(numbers[..width].iter().map(|&x| tame(x)));
    out.extend(grid.flat_map(f64::to_le_bytes));
    for part in (0..width).filter(|_| step > 0.0) {
        let mut last = [0i64; 2];
        for x in column(part) {
            let level =
                (knee.map_or(x - tame(numbers[part]), |knee| (x / knee).asinh()) / step).round() as i64;
            write_gap(out, level - (2 * last[1] - last[0]));
            last = [last[1], level];
        }
    }
}
