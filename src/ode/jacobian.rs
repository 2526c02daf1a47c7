//! Jacobians, and the linear systems (σ M − J) Δ = r that implicit methods solve with them.

use super::Linearisation;
use crate::error::{Error, Result};
use crate::numerics::{Cholesky, Field, Lu};
use crate::platform::budget;
use crate::thresholds::MAX_UNKNOWNS_FOR_DENSE_LU;

/// Rows and columns count from the end of x, so one column serves a velocity and its position.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub row: u32,
    pub column: u32,
    pub by_position: f64,
    /// By the velocity, or by one of the rest.
    pub by_value: f64,
}

/// How the force on each of two bodies changes with the motion of the other, where that is the same
/// both ways. It stands for 18 entries, which are most of those of a large network.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub bodies: [u32; 2],
    /// By the position, and by the velocity.
    pub slopes: [nalgebra::Matrix3<f64>; 2],
}

/// An infinite slope, such as that of a root at 0, holds at one point only.
#[inline(always)]
fn finite_or_zero(slope: f64) -> f64 {
    if slope.is_finite() { slope } else { 0.0 }
}

#[derive(Default)]
pub(crate) struct Jacobian {
    /// Those in one place add up.
    pub entries: Vec<Entry>,
    pub pairs: Vec<Pair>,
    /// For each (u, w), the first accelerations change by u wᵀ with the first positions. No sparse matrix could hold that.
    pub outer_products: Vec<(Vec<f64>, Vec<f64>)>,
    /// How many there are, for the rows of `pairs`.
    pub bodies: usize,
    /// C as (row, column, value), where the true Jacobian is (I + C)⁻¹ times `entries`: a great mass in
    /// each direction that constraints hold, or the mass that elements share.
    pub inertia: Vec<(u32, u32, f64)>,
    /// Whether the forces have no energy whose slope a line search could follow.
    pub lacks_energy: bool,
    /// Each row's mass, where there are masses: times these, the forces of a potential are symmetric.
    pub weights: Vec<f64>,
    /// Whether those weights make it exactly symmetric and definite.
    pub is_symmetric: bool,
    /// The share that is wanted of the negative stiffness; 1 for the exact Jacobian.
    pub kept: f64,
    /// Whether `kept` made a difference.
    pub depends_on_kept: bool,
    /// Whether it only serves an iteration, so that a rough one may do; and whether it is one, of which the whole would cost far more.
    pub may_be_rough: bool,
    pub is_rough: bool,
    positions: usize,
    size: usize,
    mass: Option<Vec<(u32, u32, f64)>>,
}

impl Jacobian {
    /// Refuses a matrix that would fill the memory.
    pub fn make_room(&mut self, entries: usize) -> Result<()> {
        const MAX_ENTRIES: usize = 40_000_000;
        if self.len().saturating_add(entries) > MAX_ENTRIES {
            let message = format!("an implicit method would need a Jacobian of over {MAX_ENTRIES} entries");
            let help = "use an explicit method, or give forces between pairs a `cutoff`";
            return Err(Error::invalid(message).with_help(help));
        }
        let is_full = self.len() + entries > self.entries.capacity() + 18 * self.pairs.capacity();
        budget::reserve(if is_full { entries.max(self.len()) } else { 0 }, 2 * size_of::<Entry>())
    }

    fn len(&self) -> usize {
        self.entries.len() + 18 * self.pairs.len()
    }

    /// The row and the column of one of a block's nine slopes.
    #[inline(always)]
    fn place(&self, [body, other]: [u32; 2], at: usize) -> (u32, u32) {
        let bodies = self.bodies as u32;
        (at as u32 % 3 * bodies + body, at as u32 / 3 * bodies + other)
    }

    fn entries_of_pairs(&self) -> impl Iterator<Item = Entry> + Clone {
        self.pairs.iter().flat_map(move |Pair { bodies: [a, b], slopes }| {
            (0..18).map(move |index| {
                let (row, column) = self.place(if index < 9 { [*a, *b] } else { [*b, *a] }, index % 9);
                let [by_position, by_value] =
                    [0, 1].map(|by| slopes[by][index % 9] / self.weights[row as usize]);
                Entry { row, column, by_position, by_value }
            })
        })
    }

    /// Turns the pairs into entries, so that those can be edited.
    pub fn expand_pairs(&mut self) -> &mut Vec<Entry> {
        let mut entries = std::mem::take(&mut self.entries);
        entries.extend(self.entries_of_pairs());
        self.pairs.clear();
        self.entries = entries;
        &mut self.entries
    }

    /// For a matrix that no weights make symmetric. Pairs are forces, and need the weights to become entries.
    pub fn drop_weights(&mut self) {
        self.expand_pairs();
        self.weights.clear();
    }

    pub(super) fn take(&mut self, f: &mut dyn Linearisation, t: f64, y: &[f64], kept: f64) -> Result<()> {
        f.check_interrupt()?;
        self.entries.clear();
        self.pairs.clear();
        self.outer_products.clear();
        self.weights.clear();
        self.inertia.clear();
        (self.lacks_energy, self.is_symmetric, self.is_rough) = (false, false, false);
        (self.kept, self.depends_on_kept) = (kept, false);
        (self.positions, self.size) = (f.positions(), y.len() - f.positions());
        self.mass = f.mass().map(Vec::from);
        f.linearise(t, y, self)?;
        // Factoring costs about the entries times those of a row, or more.
        budget::check_budget((self.len() as f64).powi(2) / self.size.max(1) as f64 / 12.0)
    }

    /// σ M − ∂a/∂v − ∂a/∂x / σ: what is left once Δx = (r + Δv) / σ is put in.
    fn reduced<T: Field>(
        &self,
        sigma: T,
        more: impl Iterator<Item = Entry> + Clone,
    ) -> impl Iterator<Item = (u32, u32, T)> + Clone {
        let identity = (0..if self.mass.is_some() { 0 } else { self.size as u32 }).map(|row| (row, row, 1.0));
        let mass = identity.chain(self.mass.iter().flatten().chain(&self.inertia).copied());
        let inverse = sigma.inverse();
        let slopes = self.entries.iter().copied().chain(more).map(move |it| {
            let by_position = inverse * T::from(finite_or_zero(it.by_position));
            (it.row, it.column, T::from(-finite_or_zero(it.by_value)) - by_position)
        });
        mass.map(move |(row, column, value)| (row, column, sigma * T::from(value))).chain(slopes)
    }

    /// Multiplies all that follows x by I + C.
    pub(super) fn weigh<T: Field>(&self, rest: &mut [T]) {
        if !self.inertia.is_empty() {
            let before = rest.to_vec();
            self.inertia.iter().for_each(|&(row, column, value)| {
                rest[row as usize] += T::from(value) * before[column as usize]
            });
        }
    }

    /// Solves for all of y, where `divide` solves the sparse part of the reduced system.
    pub(super) fn solve<T: Field>(&self, sigma: T, rhs: &mut [T], mut divide: impl FnMut(&mut [T])) {
        let (x, rest) = rhs.split_at_mut(self.positions);
        self.weigh(rest);
        if x.is_empty() {
            return divide(rest);
        }
        let inverse = sigma.inverse();
        x.iter_mut().for_each(|x| *x = inverse * *x);
        let all = self.entries.iter().copied().chain(self.entries_of_pairs());
        all.filter(|entry| entry.by_position != 0.0).for_each(|entry| {
            rest[entry.row as usize] += T::from(finite_or_zero(entry.by_position)) * x[entry.column as usize];
        });
        for (u, w) in &self.outer_products {
            let along = product(w, x);
            rest.iter_mut().zip(u).for_each(|(rest, &u)| *rest += T::from(u) * along);
        }
        self.solve_reduced(sigma, rest, divide);
        x.iter_mut().zip(rest).for_each(|(x, v)| *x += inverse * *v);
    }

    /// Adds the outer products to a solve of the sparse part, one by one, by Sherman and Morrison's formula.
    fn solve_reduced<T: Field>(&self, sigma: T, rhs: &mut [T], mut divide: impl FnMut(&mut [T])) {
        let mut responses: Vec<Vec<T>> = Vec::new();
        let mut solve = |vector: &mut [T], responses: &[Vec<T>]| {
            divide(vector);
            for (response, (_, w)) in responses.iter().zip(&self.outer_products) {
                let share = product(w, vector) * (sigma - product(w, response)).inverse();
                vector.iter_mut().zip(response).for_each(|(part, &more)| *part += share * more);
            }
        };
        for (u, _) in &self.outer_products {
            let mut response: Vec<T> =
                (0..rhs.len()).map(|at| u.get(at).copied().unwrap_or(0.0).into()).collect();
            solve(&mut response, &responses);
            responses.push(response);
        }
        solve(rhs, &responses);
    }

    pub(super) fn factor<T: Field>(&self, sigma: T, lu: &mut Lu<T>) -> bool {
        lu.factor(self.size, self.reduced(sigma, self.entries_of_pairs()))
    }
}

fn product<T: Field>(real: &[f64], other: &[T]) -> T {
    let mut sum = T::from(0.0);
    real.iter().zip(other).for_each(|(&a, &b)| sum += T::from(a) * b);
    sum
}

/// out += factor M x
#[inline]
pub(super) fn add_mass_times(mass: Option<&[(u32, u32, f64)]>, out: &mut [f64], factor: f64, x: &[f64]) {
    match mass {
        None => super::vectors::accumulate(out, factor, x),
        Some(mass) => {
            mass.iter().for_each(|&(row, column, m)| out[row as usize] += factor * m * x[column as usize])
        }
    }
}

/// The factors of a real reduced matrix: Cholesky's where those will do, and else LU.
#[derive(Default)]
pub(super) struct Factors {
    cholesky: Cholesky,
    lu: Lu<f64>,
    sigma: f64,
    uses_cholesky: bool,
}

impl Factors {
    /// False, with no factors, unless the matrix is positive definite.
    pub fn factor_definite(&mut self, jacobian: &Jacobian, sigma: f64) -> bool {
        let weighted = jacobian
            .reduced(sigma, std::iter::empty())
            .map(|(row, column, value)| (row, column, [jacobian.weights[row as usize] * value, 0.0]));
        let of_pairs =
            jacobian.pairs.iter().flat_map(|&Pair { bodies, slopes: [by_position, by_velocity] }| {
                let block =
                    -by_velocity.map(finite_or_zero) - by_position.map(finite_or_zero) * sigma.recip();
                (0..9).map(move |at| {
                    let (row, column) = jacobian.place(bodies, at);
                    (row, column, [block[at], block[at % 3 * 3 + at / 3]])
                })
            });
        self.sigma = sigma;
        self.uses_cholesky = !jacobian.weights.is_empty()
            && self.cholesky.factor_mirrored(jacobian.size, weighted.chain(of_pairs));
        self.uses_cholesky
            && (jacobian.size > MAX_UNKNOWNS_FOR_DENSE_LU || self.factor_general(jacobian, sigma))
    }

    pub fn factor_general(&mut self, jacobian: &Jacobian, sigma: f64) -> bool {
        (self.sigma, self.uses_cholesky) = (sigma, false);
        jacobian.factor(sigma, &mut self.lu)
    }

    /// False if the matrix is singular.
    pub fn factor(&mut self, jacobian: &Jacobian, sigma: f64) -> bool {
        (jacobian.size > MAX_UNKNOWNS_FOR_DENSE_LU && self.factor_definite(jacobian, sigma))
            || self.factor_general(jacobian, sigma)
    }

    /// Applies σ (σ M − J)⁻¹ to all of y.
    pub fn filter(&mut self, jacobian: &Jacobian, vector: &mut [f64]) {
        vector.iter_mut().for_each(|x| *x *= self.sigma);
        jacobian.solve(self.sigma, vector, |reduced| self.divide_sparse(jacobian, reduced, 0.05));
    }

    /// Solves the reduced system, to a relative `accuracy` at least.
    pub fn divide(&mut self, jacobian: &Jacobian, rhs: &mut [f64], accuracy: f64) {
        jacobian.solve_reduced(self.sigma, rhs, |rhs| self.divide_sparse(jacobian, rhs, accuracy));
    }

    /// The same, without its outer products.
    pub fn divide_sparse(&mut self, jacobian: &Jacobian, rhs: &mut [f64], accuracy: f64) {
        if self.uses_cholesky {
            rhs.iter_mut().zip(&jacobian.weights).for_each(|(r, weight)| *r *= weight);
            if self.cholesky.solve(rhs, accuracy) {
                return;
            }
            rhs.iter_mut().zip(&jacobian.weights).for_each(|(r, weight)| *r /= weight);
            self.factor_general(jacobian, self.sigma);
        }
        self.lu.solve(rhs);
    }
}
