//! Colours that read well on light and on dark.

pub(crate) type Rgb = [u8; 3];

pub(crate) const HUES: [Rgb; 8] = [
    [59, 130, 214],
    [240, 134, 42],
    [52, 168, 110],
    [221, 78, 88],
    [146, 108, 212],
    [36, 170, 186],
    [222, 112, 178],
    [196, 168, 44],
];

/// For what is fixed, and for rods and wires.
pub(crate) const GREY: Rgb = [138, 146, 158];

/// From blue, at −1, through grey to red.
pub(super) fn of_strain(share: f64) -> Rgb {
    let extreme: Rgb = if share < 0.0 { [36, 110, 235] } else { [232, 58, 48] };
    let share = if share.is_nan() { 0.0 } else { share.abs().min(1.0) };
    blend(GREY, extreme, share)
}

/// From blue, at 0, through green to yellow.
pub(super) fn of_shade(share: f64) -> Rgb {
    const SCALE: [Rgb; 3] = [[48, 96, 204], [44, 186, 168], [250, 212, 60]];
    let upper = usize::from(share >= 0.5);
    blend(SCALE[upper], SCALE[upper + 1], 2.0 * share - upper as f64)
}

pub(crate) fn blend(from: Rgb, to: Rgb, share: f64) -> Rgb {
    [0, 1, 2].map(|at| (f64::from(from[at]) * (1.0 - share) + f64::from(to[at]) * share) as u8)
}
