//! Implicit steps, by the implicit function theorem: where R(z, p) = 0, δz = −(∂R/∂z)⁻¹ (∂R/∂p) δp.

use super::scheme::Rates;
use crate::error::{Error, Result};
use crate::kernel::tracking::{Block, Sweep, Vector, sparse_jacobian};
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

type Residual<'a> = dyn Fn(&[Scalar]) -> Result<Vec<Scalar>> + 'a;

/// The z for which the residual is 0, by Newton's method from a guess. It fails with a diverged error.
pub(super) fn implicit_function(mut z: Vec<f64>, residual: &Residual) -> Result<Vector> {
    const MAX_ROUNDS: usize = 40;
    let (mut factors, mut last) = (Lu::default(), f64::INFINITY);
    for _ in 0..MAX_ROUNDS {
        let (mut step, jacobian) = sparse_jacobian(&z, residual)?;
        factors.factor(z.len(), jacobian.iter().copied());
        factors.solve(&mut step);
        if !is_finite(&step) {
            break;
        }
        z.iter_mut().zip(&step).for_each(|(z, step)| *z -= step);
        let (size, length) = (largest(z.iter().copied()), largest(step));
        if length <= 1e-13 * size
            || (length <= 1e-9 * size && length > 0.5 * std::mem::replace(&mut last, length))
        {
            return solution(z, jacobian, factors, residual);
        }
    }
    Err(Error::diverged("Newton's method does not settle on the equations of an implicit step"))
}

/// The same where z is known.
pub(super) fn at_root(z: Vec<f64>, residual: &Residual) -> Result<Vector> {
    let (jacobian, mut factors) = (sparse_jacobian(&z, residual)?.1, Lu::default());
    factors.factor(z.len(), jacobian.iter().copied());
    solution(z, jacobian, factors, residual)
}

fn solution(
    z: Vec<f64>,
    jacobian: Vec<(u32, u32, f64)>,
    factors: Lu<f64>,
    residual: &Residual,
) -> Result<Vector> {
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
        let (range, lanes) = (sweep.range(first, self.residual.len()), sweep.lanes);
        for lane in 0..lanes {
            let mut change: Vec<f64> = self.residual.iter().map(|&it| -sweep.get(it, lane)).collect();
            self.factors.solve(&mut change);
            sweep.numbers[range.clone()]
                .chunks_mut(lanes)
                .zip(change)
                .for_each(|(to, change)| to[lane] = change);
        }
        Ok(())
    }

    fn pull(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let (range, lanes, mut transposed) =
            (sweep.range(first, self.residual.len()), sweep.lanes, Lu::default());
        transposed.factor(
            self.residual.len(),
            self.jacobian.iter().map(|&(row, column, slope)| (column, row, slope)),
        );
        for lane in 0..lanes {
            let mut adjoint: Vec<f64> =
                sweep.numbers[range.clone()].chunks(lanes).map(|it| -it[lane]).collect();
            transposed.solve(&mut adjoint);
            self.residual.iter().zip(adjoint).for_each(|(&to, amount)| sweep.add(to, lane, amount));
        }
        Ok(())
    }
}
