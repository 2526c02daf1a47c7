//! Implicit steps, by the implicit function theorem: where R(z, p) = 0, δz = −(∂R/∂z)⁻¹ (∂R/∂p) δp.

use super::scheme::Rates;
use crate::error::{Error, Result};
use crate::kernel::tracking::{Block, Sweep, Vector, briefly, sparse_jacobian};
use crate::kernel::{Branches, Scalar};
use crate::numerics::{Lu, is_finite, largest};

/// Each stage solves zᵢ = y + h Σ aᵢⱼ f(t + cⱼ h, zⱼ). The step ends at y + `reach` (z − y), of the last.
pub(crate) struct Tableau {
    a: &'static [&'static [f64]],
    c: &'static [f64],
    reach: f64,
}

pub(super) static BACKWARD_EULER: Tableau = Tableau { a: &[&[1.0]], c: &[1.0], reach: 1.0 };
pub(super) static MIDPOINT: Tableau = Tableau { a: &[&[0.5]], c: &[0.5], reach: 2.0 };
pub(super) static TRAPEZOID: Tableau = Tableau { a: &[&[], &[0.5, 0.5]], c: &[0.0, 1.0], reach: 1.0 };

/// With γ = 2 − √2, its diagonal is γ/2.
const DIAGONAL: f64 = 1.0 - std::f64::consts::FRAC_1_SQRT_2;
pub(super) static TR_BDF2: Tableau = Tableau {
    a: &[&[], &[DIAGONAL, DIAGONAL], &[(1.0 - DIAGONAL) / 2.0, (1.0 - DIAGONAL) / 2.0, DIAGONAL]],
    c: &[0.0, 2.0 * DIAGONAL, 1.0],
    reach: 1.0,
};

const ROOT_6: f64 = 2.449_489_742_783_178;

/// Radau IIA, of order 5.
pub(super) static RADAU: Tableau = Tableau {
    a: &[
        &[(88.0 - 7.0 * ROOT_6) / 360.0, (296.0 - 169.0 * ROOT_6) / 1800.0, (-2.0 + 3.0 * ROOT_6) / 225.0],
        &[(296.0 + 169.0 * ROOT_6) / 1800.0, (88.0 + 7.0 * ROOT_6) / 360.0, (-2.0 - 3.0 * ROOT_6) / 225.0],
        &[(16.0 - ROOT_6) / 36.0, (16.0 + ROOT_6) / 36.0, 1.0 / 9.0],
    ],
    c: &[(4.0 - ROOT_6) / 10.0, (4.0 + ROOT_6) / 10.0, 1.0],
    reach: 1.0,
};

impl Tableau {
    pub(super) fn step(&self, f: &Rates, t: Scalar, h: Scalar, y: &Vector) -> Result<Vector> {
        let (n, y) = (y.len(), y.scalars());
        let residual = |z: &[Scalar]| {
            let slope = |(stage, c): (&[Scalar], &f64)| {
                f.system.rates(t + *c * h, stage, &mut Branches::holding(f.held))
            };
            let slopes = z.chunks(n).zip(self.c).map(slope).collect::<Result<Vec<_>>>()?;
            let part = |at: usize| {
                let terms = self.a[at / n].iter().zip(&slopes);
                z[at] - y[at % n] - h * terms.fold(Scalar::ZERO, |sum, (&a, slope)| sum + a * slope[at % n])
            };
            Ok((0..z.len()).map(part).collect())
        };
        let guess = y.iter().map(|it| it.value()).cycle().take(n * self.c.len()).collect();
        let stages = implicit_function(guess, &residual)?;
        let last = stages.len() - n;
        Ok(Vector::of(
            &(0..n).map(|at| y[at] + self.reach * (stages.at(last + at) - y[at])).collect::<Vec<_>>(),
        ))
    }
}

/// One Newton step of backward Euler, from the state that has drifted. Its derivative needs that of the Jacobian
/// along the step, which a central difference of the tracked rates gives to about twelve digits.
pub(super) fn linearly_implicit_euler(f: &Rates, t: Scalar, h: Scalar, y: &Vector) -> Result<Vector> {
    const SHARE: f64 = 1e-3;
    let (n, y) = (f.system.positions(), y.scalars());
    let guess: Vec<Scalar> =
        (0..y.len()).map(|at| if at < n { y[at] + h * y[n + at] } else { y[at] }).collect();
    let residual = |z: &[Scalar]| {
        let rates = |share: f64| {
            let state: Vec<Scalar> =
                guess.iter().zip(z).map(|(&from, &to)| from + share * (to - from)).collect();
            f.system.rates(t + h, &state, &mut Branches::holding(f.held))
        };
        let (here, ahead, behind) = (rates(0.0)?, rates(SHARE)?, rates(-SHARE)?);
        Ok((0..z.len())
            .map(|at| z[at] - y[at] - h * (here[at] + (ahead[at] - behind[at]) / (2.0 * SHARE)))
            .collect())
    };
    implicit_function(guess.iter().map(|it| it.value()).collect(), &residual)
}

type Residual<'a> = dyn Fn(&[Scalar]) -> Result<Vec<Scalar>> + 'a;

/// The z for which the residual is 0, by Newton's method from a guess. It fails with a diverged error.
pub(super) fn implicit_function(mut z: Vec<f64>, residual: &Residual) -> Result<Vector> {
    const MAX_ROUNDS: usize = 40;
    let (mut factors, mut last, mut is_slow) = (Lu::default(), f64::INFINITY, true);
    for _ in 0..MAX_ROUNDS {
        // The factors are kept for as long as they gain digits fast.
        let mut step = if is_slow {
            let (values, jacobian) = sparse_jacobian(&z, residual)?;
            factors.factor(z.len(), jacobian.into_iter());
            values
        } else {
            let known: Vec<Scalar> = z.iter().map(|&it| it.into()).collect();
            briefly(|_| residual(&known))?.iter().map(|it| it.value()).collect()
        };
        factors.solve(&mut step);
        if !is_finite(&step) {
            break;
        }
        z.iter_mut().zip(&step).for_each(|(z, step)| *z -= step);
        let (size, length) = (largest(z.iter().copied()), largest(step));
        if length <= 1e-13 * size || (length <= 1e-9 * size && length > 0.5 * last) {
            return at_root(z, residual);
        }
        is_slow = length > 0.1 * std::mem::replace(&mut last, length);
    }
    Err(Error::diverged("Newton's method does not settle on the equations of an implicit step"))
}

/// The same where z is known.
pub(super) fn at_root(z: Vec<f64>, residual: &Residual) -> Result<Vector> {
    let (jacobian, mut factors) = (sparse_jacobian(&z, residual)?.1, Lu::default());
    factors.factor(z.len(), jacobian.iter().copied());
    let residual = residual(&z.iter().map(|&it| it.into()).collect::<Vec<_>>())?;
    Ok(Vector::of_block(z, Root { residual, jacobian, factors }))
}

struct Root {
    residual: Vec<Scalar>,
    /// ∂R/∂z
    jacobian: Vec<(u32, u32, f64)>,
    factors: Lu<f64>,
}

impl Block for Root {
    fn push(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        for lane in 0..sweep.lanes {
            let mut change: Vec<f64> = self.residual.iter().map(|&it| -sweep.get(it, lane)).collect();
            self.factors.solve(&mut change);
            sweep.add_to_lane(first, lane, &change);
        }
        Ok(())
    }

    fn pull(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let mut transposed = Lu::default();
        transposed.factor(
            self.residual.len(),
            self.jacobian.iter().map(|&(row, column, slope)| (column, row, slope)),
        );
        for lane in 0..sweep.lanes {
            let mut adjoint = vec![0.0; self.residual.len()];
            sweep.read_lane(first, lane, &mut adjoint);
            transposed.solve(&mut adjoint);
            self.residual.iter().zip(adjoint).for_each(|(&to, amount)| sweep.add(to, lane, -amount));
        }
        Ok(())
    }
}
