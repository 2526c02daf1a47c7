//! The roots of polynomials: the eigenvalues of the companion matrix, refined.

use super::Matrix;
use super::spectrum::{sorted, spectrum};
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::numerics::{Complex, Field};

/// The roots of a polynomial, whose highest power comes first, in the form of [`eigenvalues`](super::eigenvalues).
pub fn polynomial_roots(coefficients: &[f64]) -> Result<Vec<[f64; 2]>> {
    const MAX_DEGREE: usize = 2000;
    all_finite("coefficients", coefficients)?;
    let is_used = |c: &f64| *c != 0.0;
    let (Some(first), Some(last)) =
        (coefficients.iter().position(is_used), coefficients.iter().rposition(is_used))
    else {
        return Err(Error::invalid("`coefficients` has none that is not 0, so every number is a root"));
    };
    let (terms, degree) = (&coefficients[first..=last], last - first);
    if degree > MAX_DEGREE {
        return Err(Error::invalid(format!("the degree must be at most {MAX_DEGREE}, not {degree}")));
    }
    let companion = Matrix::from_fn(degree, degree, |i, j| {
        if i == 0 { -terms[j + 1] / terms[0] } else { f64::from(i == j + 1) }
    });
    let mut roots = spectrum(super::within_range(companion)?)?;
    refine(terms, &mut roots)?;
    roots.resize(coefficients.len() - 1 - first, Complex::default());
    Ok(sorted(roots))
}

/// p / p′ at z, and |p| as a share of its terms' sizes. Outside the unit circle it goes by 1 / z, so that nothing overflows.
fn newton(terms: &[f64], z: Complex) -> (Complex, f64) {
    let (is_far, degree) = (z.norm() > 1.0, terms.len() - 1);
    let w = if is_far { z.inverse() } else { z };
    let (mut value, mut slope, mut size) = (Complex::default(), Complex::default(), 0.0);
    for term in (0..=degree).map(|k| terms[if is_far { degree - k } else { k }]) {
        (value, slope, size) = (value * w + term, slope * w + value, size * w.norm() + term.abs());
    }
    let per_slope = if is_far { z * (value * degree as f64 - slope * w).inverse() } else { slope.inverse() };
    (value * per_slope, value.norm() / size)
}

/// Aberth's method, on each root that is not one to rounding: a small one beside large ones has few digits yet.
fn refine(terms: &[f64], roots: &mut [Complex]) -> Result<()> {
    let rounding = 4.0 * f64::EPSILON * terms.len() as f64;
    for sweep in 0..300 {
        let mut is_done = true;
        for k in 0..roots.len() {
            let (step, miss) = newton(terms, roots[k]);
            if miss <= rounding {
                continue;
            }
            let others = roots.iter().filter(|&&other| other != roots[k]);
            let pushes: Complex = others.map(|other| (roots[k] - other).inverse()).sum();
            let step = step * (Complex::from(1.0) - step * pushes).inverse();
            // A nudge lets real roots become a pair, and equal ones part.
            roots[k] -= step * Complex::new(1.0, if sweep % 10 == 9 { 0.3 } else { 0.0 });
            if roots[k].im.abs() < 1e-10 * roots[k].re.abs() {
                roots[k].im = 0.0;
            }
            is_done = false;
        }
        if is_done {
            return Ok(());
        }
    }
    Err(Error::diverged("the search for the roots did not converge")
        .with_help("scale the variable, so that the coefficients are nearer in size"))
}
