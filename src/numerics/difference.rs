//! Derivatives of functions that can only be called.

use nalgebra::SVector;

use crate::error::Result;

/// f′(0), by central differences at h and h/2 with one Richardson step, where `centre` is f(0).
///
/// The step starts at `scale / 1024`, and shrinks until the function looks like a parabola across
/// it. So a feature far smaller than `scale`, or a kink nearby, does not spoil the result.
pub(crate) fn slope_at_zero<const N: usize>(
    mut f: impl FnMut(f64) -> Result<SVector<f64, N>>,
    centre: SVector<f64, N>,
    scale: f64,
) -> Result<SVector<f64, N>> {
    const TRIES: usize = 14;
    const TOLERANCE: f64 = 1e-5;
    // A power of two, so that x + h is exact.
    let mut h = (scale.log2().floor() - 10.0).exp2();
    let mut best = (f64::INFINITY, SVector::repeat(f64::NAN));
    for attempt in 1..=TRIES {
        let samples = (|| Ok([f(-h)?, f(-h / 2.0)?, f(h / 2.0)?, f(h)?]))();
        match samples {
            // The step may have left the function's domain.
            Err(error) if attempt == TRIES && best.0.is_infinite() => return Err(error),
            Err(_) => {}
            Ok([far_left, left, right, far_right]) => {
                let (wide, narrow) = ((far_right - far_left) / (2.0 * h), (right - left) / h);
                let bend = (far_right + far_left - 2.0 * centre) / h;
                let unexplained =
                    (bend - 4.0 * (right + left - 2.0 * centre) / h).amax() + (wide - narrow).amax();
                let rounding = 64.0 * f64::EPSILON * centre.amax().max(far_right.amax()) / h;
                let slope = narrow + (narrow - wide) / 3.0;
                if slope.iter().all(|part| part.is_finite()) {
                    if unexplained <= TOLERANCE * slope.amax() + rounding {
                        return Ok(slope);
                    }
                    let doubt = unexplained + rounding;
                    if doubt < best.0 {
                        best = (doubt, slope);
                    }
                }
            }
        }
        h /= 8.0;
    }
    Ok(best.1)
}

#[cfg(test)]
mod tests {
    use nalgebra::Vector1;

    use super::*;

    fn slope(f: impl Fn(f64) -> f64, x: f64) -> f64 {
        slope_at_zero(|h| Ok(Vector1::new(f(x + h))), Vector1::new(f(x)), x.abs().max(1.0)).unwrap().x
    }

    #[test]
    fn finds_the_slope_at_any_scale() {
        assert!((slope(f64::sin, 1.0) - 1f64.cos()).abs() < 1e-11);
        assert!((slope(f64::sin, 1e5) - 1e5f64.cos()).abs() < 1e-9);
        let bump = |x: f64| (-(x * 1e9).powi(2)).exp();
        assert!((slope(bump, 1e-9) / (-2e9 * bump(1e-9)) - 1.0).abs() < 1e-8);
    }

    #[test]
    fn keeps_clear_of_kinks_and_of_the_domain_edge() {
        assert!((slope(f64::abs, 1e-6) - 1.0).abs() < 1e-9);
        assert_eq!(slope(f64::abs, 0.0), 0.0);
        assert!((slope(f64::ln, 1e-6) / 1e6 - 1.0).abs() < 1e-8);
    }
}
