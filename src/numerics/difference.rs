//! Derivatives of functions that can only be called.

use nalgebra::allocator::Allocator;
use nalgebra::{DVector, DefaultAllocator, Dim, OVector};

use super::{first_normal, is_finite, largest};
use crate::error::{Error, Result, has_failed};

/// f′(0), by central differences at h and h/2 with one Richardson step, where `centre` is f(0).
///
/// The step starts at `scale / 1024`, and shrinks until the function looks like a parabola across
/// it. So a feature far smaller than `scale`, or a kink nearby, does not spoil the result.
pub(crate) fn slope_at_zero<D: Dim>(
    mut f: impl FnMut(f64) -> Result<OVector<f64, D>>,
    centre: OVector<f64, D>,
    scale: f64,
) -> Result<OVector<f64, D>>
where
    DefaultAllocator: Allocator<D>,
{
    const TRIES: usize = 14;
    const TOLERANCE: f64 = 1e-5;
    // A power of two, so that x + h is exact.
    let mut h = (scale.log2().floor() - 10.0).exp2();
    let mut best = (f64::INFINITY, centre.map(|_| f64::NAN));
    for attempt in 1..=TRIES {
        let samples = (|| Ok([f(-h)?, f(-h / 2.0)?, f(h / 2.0)?, f(h)?]))();
        match samples {
            // The step may have left the function's domain.
            Err(error) if attempt == TRIES && best.0.is_infinite() => return Err(error),
            Err(_) => {}
            Ok([far_left, left, right, far_right]) => {
                let (wide, narrow) = ((&far_right - &far_left) / (2.0 * h), (&right - &left) / h);
                let bend = (&far_right + far_left - 2.0 * &centre) / h;
                let unexplained =
                    (bend - 4.0 * (right + left - 2.0 * &centre) / h).amax() + (&wide - &narrow).amax();
                let rounding = 64.0 * f64::EPSILON * centre.amax().max(far_right.amax()) / h;
                let slope = &narrow + (&narrow - wide) / 3.0;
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

/// A textbook difference, by how many steps its two points lie from x.
pub(crate) type Stencil = [f64; 2];

/// ∂f/∂x by columns. Without a stencil it is [`slope_at_zero`]'s; without an `h`, about the best for the stencil.
pub(crate) fn difference_columns(
    f: &mut dyn FnMut(&[f64]) -> Result<Vec<f64>>,
    x: &[f64],
    stencil: Option<Stencil>,
    h: Option<f64>,
) -> Result<Vec<Vec<f64>>> {
    let centre = DVector::from(f(x)?);
    let column = |index: usize| {
        let mut along = |offset: f64| {
            let mut moved = x.to_vec();
            moved[index] += offset;
            f(&moved).map(DVector::from)
        };
        let scale = if stencil.is_some() { x[index].abs() } else { largest(x.iter().copied()) }.max(1.0);
        let slopes = match stencil {
            None => slope_at_zero(along, centre.clone(), scale)?,
            Some([back, ahead]) => {
                let h = h.unwrap_or(scale * f64::EPSILON.powf(1.0 / (1.0 + ahead - back)));
                if x[index] + h == x[index] {
                    return Err(Error::invalid("`h` is lost in the rounding of `x`").with_help("raise it"));
                }
                (along(ahead * h)? - along(back * h)?) / ((ahead - back) * h)
            }
        };
        Ok(slopes.data.into())
    };
    (0..x.len()).map(column).collect()
}

/// Visits (row, column, ∂f/∂x) where that is not 0, to about ten digits: enough for Newton's method.
/// At the edge of f's domain the difference is one-sided.
pub(crate) fn central_jacobian(
    x: &[f64],
    rows: usize,
    mut f: impl FnMut(&[f64], &mut [f64]) -> Result<()>,
    visit: &mut dyn FnMut(usize, usize, f64),
) -> Result<()> {
    let floor = first_normal([1e-3 * largest(x.iter().copied())]);
    let (mut moved, mut sides) = (x.to_vec(), [vec![0.0; rows], vec![0.0; rows]]);
    for column in 0..x.len() {
        let h = f64::EPSILON.cbrt() * x[column].abs().max(floor);
        let mut places = [x[column] - h, x[column] + h];
        for (place, values) in places.iter_mut().zip(&mut sides) {
            moved[column] = *place;
            if has_failed(f(&moved, values))? || !is_finite(values) {
                *place = x[column];
                f(x, values)?;
            }
        }
        moved[column] = x[column];
        for (row, (left, right)) in sides[0].iter().zip(&sides[1]).enumerate().filter(|(_, (a, b))| a != b) {
            visit(row, column, (right - left) / (places[1] - places[0]));
        }
    }
    Ok(())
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
