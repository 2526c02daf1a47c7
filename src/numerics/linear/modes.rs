//! The least eigenvalues of a sparse symmetric matrix K, among the vectors z with J z = 0.

use super::{Eigen, Matrix};
use crate::error::{Error, Result};
use crate::numerics::{Cholesky, Lu, largest, scatter};
use crate::platform::budget;
use crate::thresholds::{MAX_FREEDOMS_FOR_ALL_MODES, MAX_FREEDOMS_FOR_DENSE_MODES};

pub(crate) struct Eigenproblem {
    pub size: usize,
    /// (row, column, value), with both halves. Those in one place add up.
    pub stiffness: Vec<(u32, u32, f64)>,
    /// The rows of J, each of length 1. They may repeat each other.
    pub rows: Vec<Vec<(u32, f64)>>,
    /// An eigenvalue that is further below 0 is no error of K.
    pub noise: f64,
}

impl Eigenproblem {
    /// No eigenvalue is larger.
    pub fn bound(stiffness: &[(u32, u32, f64)], size: usize) -> f64 {
        let mut sums = vec![0.0; size];
        stiffness.iter().for_each(|&(row, _, value)| sums[row as usize] += value.abs());
        largest(sums)
    }

    /// So many, or all. `None` if one is negative.
    pub fn least(&self, count: Option<usize>) -> Result<Option<Eigen>> {
        let wanted = count.unwrap_or(self.size).min(self.size);
        let is_few = 4 * (wanted + 8) < self.size.saturating_sub(self.rows.len());
        let found = match self.size {
            _ if is_few && self.size > MAX_FREEDOMS_FOR_DENSE_MODES => self.by_iteration(wanted)?,
            ..=MAX_FREEDOMS_FOR_ALL_MODES => Some(self.all()?),
            size => {
                let error = Error::invalid(format!("{size} freedoms are too many for so many modes"));
                return Err(error.with_help("ask for the slowest few: `modes(10)`"));
            }
        };
        Ok(found.filter(|it| it.values.first().is_none_or(|&least| least >= -self.noise)).map(
            |Eigen { mut values, vectors }| {
                values.truncate(wanted);
                Eigen { vectors: vectors.columns(0, values.len()).into(), values }
            },
        ))
    }

    /// JᵀJ
    fn penalties(&self) -> impl Iterator<Item = (u32, u32, f64)> + Clone {
        self.rows.iter().flat_map(|row| row.iter().flat_map(|a| row.iter().map(|b| (a.0, b.0, a.1 * b.1))))
    }

    /// Rayleigh and Ritz: those within the span of these orthonormal columns.
    fn within(&self, basis: &Matrix) -> Result<Eigen> {
        if basis.ncols() == 0 {
            return Ok(Eigen { values: Vec::new(), vectors: basis.clone() });
        }
        let mut product = Matrix::zeros(self.size, basis.ncols());
        for (mut to, from) in product.column_iter_mut().zip(basis.column_iter()) {
            self.stiffness
                .iter()
                .for_each(|&(row, column, value)| to[row as usize] += value * from[column as usize]);
        }
        let small = basis.tr_mul(&product);
        let Eigen { values, vectors } = Eigen::new(&((&small + small.transpose()) / 2.0))?;
        Ok(Eigen { values, vectors: basis * vectors })
    }

    fn all(&self) -> Result<Eigen> {
        let mut square = Matrix::zeros(self.size, self.size);
        self.penalties().for_each(|(row, column, value)| square[(row as usize, column as usize)] += value);
        if self.rows.is_empty() || self.size == 0 {
            return self.within(&Matrix::identity(self.size, self.size));
        }
        let Eigen { values, vectors } = Eigen::new(&square)?;
        self.within(&vectors.columns(0, values.partition_point(|&it| it < 1e-12)).into())
    }

    /// Subspace iteration, with the inverse of K + σ I on the constraints.
    fn by_iteration(&self, count: usize) -> Result<Option<Eigen>> {
        const MAX_ROUNDS: usize = 2000;
        let (size, bound, width) =
            (self.size, Self::bound(&self.stiffness, self.size).max(self.noise), 2 * count + 8);
        let shift = self.noise.max(1e-11 * bound) / bound;
        let scaled = self.stiffness.iter().map(|&(row, column, value)| (row, column, value / bound));
        let shifted = scaled.chain((0..size as u32).map(|at| (at, at, shift)));
        // K is positive on the constraints if a stiff enough penalty on them makes it so everywhere.
        if !Cholesky::default().factor(
            size,
            shifted.clone().chain(self.penalties().map(|(row, column, value)| (row, column, 1e3 * value))),
        ) {
            return Ok(None);
        }
        let borders = self.rows.iter().zip(size as u32..).flat_map(|(row, at)| {
            row.iter()
                .flat_map(move |&(column, value)| [(at, column, value), (column, at, value)])
                .chain([(at, at, -1e-13)])
        });
        let (mut factors, mut column) = (Lu::default(), vec![0.0; size + self.rows.len()]);
        budget::reserve(size * width, 32)?;
        factors.factor(column.len(), shifted.chain(borders));
        let (mut basis, mut last) = (
            Matrix::from_fn(size, width, |row, col| scatter(row * 31 + col * 7919 + row * col)),
            Matrix::zeros(size, count),
        );
        for _ in 0..MAX_ROUNDS {
            budget::spend(size * width / 8)?;
            for mut vector in basis.column_iter_mut() {
                column.fill(0.0);
                column[..size].copy_from_slice(vector.as_slice());
                factors.solve(&mut column);
                vector.copy_from_slice(&column[..size]);
            }
            let found = self.within(&basis.qr().q())?;
            // How far the last round's vectors stick out of this one's span.
            let is_first = last.amax() == 0.0;
            let change = (&last - &found.vectors * found.vectors.tr_mul(&last)).norm();
            if change < 1e-8 && !is_first {
                return Ok(Some(found));
            }
            (last, basis) = (found.vectors.columns(0, count).into(), found.vectors);
        }
        Err(Error::diverged("the search for the modes did not converge").with_help("ask for more of them"))
    }
}
