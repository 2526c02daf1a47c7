//! Roots between two points of opposite sign.

use crate::error::Result;

/// Closes in on where f first leaves the sign that it has at `near`, until `near` and `far` are
/// within `width` or rounding. Each is (x, f(x)). Returns the far end, where f is 0 or has crossed.
///
/// It takes secants with the Illinois rule, and every fourth step bisects, so that a jump is found too.
pub(crate) fn narrow_bracket(
    mut f: impl FnMut(f64) -> Result<f64>,
    mut near: (f64, f64),
    mut far: (f64, f64),
    width: f64,
) -> Result<(f64, f64)> {
    let (sign, mut weights, mut last_side) = (near.1.signum(), [near.1, far.1], None);
    for turn in 1.. {
        let (gap, least) = (far.0 - near.0, width.max(f64::EPSILON * near.0.abs().max(far.0.abs())));
        let share = if turn % 4 == 0 || far.1 == 0.0 && turn > 1 {
            0.5
        } else {
            weights[0] / (weights[0] - weights[1])
        };
        let margin = (least / gap.abs()).min(0.5);
        let x = near.0 + gap * if share.is_nan() { 0.5 } else { share.clamp(margin, 1.0 - margin) };
        if gap.abs() <= width || x == near.0 || x == far.0 {
            break;
        }
        let value = f(x)?;
        let side = usize::from(value * sign <= 0.0);
        let was_zero = far.1 == 0.0;
        *[&mut near, &mut far][side] = (x, value);
        weights[side] = value;
        if last_side.replace(side) == Some(side) {
            weights[1 - side] /= 2.0;
        }
        // A lone zero is the root; f may also rest at 0, and then the search goes on for the first.
        if value == 0.0 && !was_zero && f(x - least.copysign(gap) * 64.0)? * sign > 0.0 {
            break;
        }
    }
    Ok(far)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn root(f: impl Fn(f64) -> f64, from: f64, to: f64) -> f64 {
        narrow_bracket(|x| Ok(f(x)), (from, f(from)), (to, f(to)), 1e-20).unwrap().0
    }

    #[test]
    fn finds_roots_jumps_and_the_start_of_a_rest() {
        assert!((root(f64::cos, 0.0, 3.0) - std::f64::consts::FRAC_PI_2).abs() < 1e-15);
        assert!((root(|x| x.powi(3), 1.0, -2.0)).abs() < 1e-19);
        assert!((root(|x| if x < 0.3 { -1.0 } else { 9.0 }, 0.0, 1.0) - 0.3).abs() < 1e-15);
        assert!((root(|x| (0.3 - x).max(0.0), 0.0, 1.0) - 0.3).abs() < 1e-13);
    }
}
