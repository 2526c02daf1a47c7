//! What is minimised: f, or a sum of squares, with the terms of the augmented Lagrangian for constraints.

use super::{Sampled, Space, unconverged};
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, Matrix};

/// Adds −λ c + ρ c² / 2, which for an inequality levels off where its pull λ − ρ c ends.
pub(super) struct Constraint<'a> {
    pub function: Sampled<'a>,
    pub is_equality: bool,
    /// They turn its values into c, whose slopes are about 1.
    pub scales: Column,
    pub multipliers: Column,
}

impl Constraint<'_> {
    pub fn pulls(&self, values: &Column, penalty: f64) -> Column {
        let pulls = &self.multipliers - values.component_mul(&self.scales) * penalty;
        pulls.map(|pull| if pull < 0.0 && !self.is_equality { 0.0 } else { pull })
    }

    fn cost(&self, values: &Column, penalty: f64) -> f64 {
        let term = |(c, multiplier): (&f64, &f64)| {
            let c = if !self.is_equality && *c > multiplier / penalty { multiplier / penalty } else { *c };
            c * (penalty * c / 2.0 - multiplier)
        };
        values.component_mul(&self.scales).iter().zip(&self.multipliers).map(term).sum()
    }
}

#[derive(Clone)]
pub(super) struct Point {
    pub x: Column,
    /// Infinite where it has none.
    pub value: f64,
    /// What f gives, and what each constraint does.
    pub results: Column,
    pub constraints: Vec<Column>,
}

impl Point {
    /// A change in its value that may be rounding.
    pub fn noise_level(&self) -> f64 {
        16.0 * f64::EPSILON * self.value.abs()
    }
}

/// Marks the error of a function that has no floor.
pub(super) struct Unbounded;

pub(super) fn unbounded(x: &[f64]) -> Error {
    unconverged(": f goes on falling, so it is unbounded or has no least value", x)
        .with_help("check its sign, or give `bounds`")
        .with_attachment(Unbounded)
}

pub(super) struct Objective<'a> {
    pub f: Sampled<'a>,
    pub is_squares: bool,
    pub constraints: Vec<Constraint<'a>>,
    pub penalty: f64,
    pub space: Space,
}

impl<'a> Objective<'a> {
    pub fn new(f: Sampled<'a>, space: Space, is_squares: bool) -> Self {
        Self { f, is_squares, constraints: Vec::new(), penalty: 1.0, space }
    }

    pub fn functions(&mut self) -> impl Iterator<Item = &mut Sampled<'a>> {
        [&mut self.f].into_iter().chain(self.constraints.iter_mut().map(|it| &mut it.function))
    }

    pub fn is_exact(&mut self) -> bool {
        self.functions().all(|function| function.is_exact())
    }

    pub fn coarsen(&mut self) -> bool {
        self.functions().fold(false, |any, function| function.coarsen() | any)
    }

    pub fn at_start(&mut self) -> Result<Point> {
        let x = self.space.start.clone();
        let all = self.functions().map(|function| function.at_start(&x)).collect::<Result<_>>()?;
        let start = self.point(x, all);
        if start.value.is_infinite() {
            return Err(Error::invalid("the residuals at the start are too large to square")
                .with_help("start nearer"));
        }
        Ok(start)
    }

    /// At the nearest point within the bounds.
    pub fn at(&mut self, x: Column) -> Result<Point> {
        let x = self.space.clamp(x);
        let all = self.functions().map(|function| function.trial(x.as_slice())).collect::<Result<_>>()?;
        let point = self.point(x, all);
        if point.value == f64::NEG_INFINITY { Err(unbounded(point.x.as_slice())) } else { Ok(point) }
    }

    fn point(&self, x: Column, mut all: Vec<Column>) -> Point {
        let results = all.remove(0);
        self.revalue(Point { x, value: 0.0, results, constraints: all })
    }

    /// With today's multipliers and penalty.
    pub fn revalue(&self, point: Point) -> Point {
        let costs =
            self.constraints.iter().zip(&point.constraints).map(|(it, values)| it.cost(values, self.penalty));
        let own = if self.is_squares { point.results.norm_squared() } else { point.results[0] };
        let value = costs.fold(own, |sum, cost| sum + cost);
        Point { value: if value.is_nan() { f64::INFINITY } else { value }, ..point }
    }

    /// For each point that a method moves to.
    pub fn check_near(&self, point: &Point) -> Result<()> {
        if self.space.is_lost(&point.x) { Err(unbounded(point.x.as_slice())) } else { Ok(()) }
    }

    pub fn gradient(&mut self, point: &Point) -> Result<Column> {
        let jacobian = self.f.jacobian(&point.x, &point.results, &self.space)?;
        let mut gradient =
            if self.is_squares { jacobian.tr_mul(&point.results) * 2.0 } else { jacobian.row(0).transpose() };
        for (constraint, values) in self.constraints.iter_mut().zip(&point.constraints) {
            let pulls = constraint.pulls(values, self.penalty).component_mul(&constraint.scales);
            if pulls.amax() > 0.0 {
                gradient -= constraint.function.jacobian(&point.x, values, &self.space)?.tr_mul(&pulls);
            }
        }
        Ok(gradient)
    }

    /// Among these unknowns, each measured in its size.
    pub fn scaled_hessian(&mut self, point: &Point, gradient: &Column, free: &[usize]) -> Result<Matrix> {
        let (sizes, is_plain) = (self.space.sizes(&point.x), self.constraints.is_empty() && !self.is_squares);
        let hessian = match is_plain.then(|| self.f.exact_hessian(&point.x)).flatten() {
            Some(hessian) => hessian.select_columns(free),
            None => {
                let columns = free.iter().map(|&index| self.bend(point, gradient, index));
                let columns = columns.collect::<Result<Vec<_>>>()?;
                Matrix::from_fn(sizes.len(), free.len(), |row, column| columns[column][row])
            }
        };
        let scale = |i: usize, j: usize, entry: f64| entry * sizes[free[i]] * sizes[free[j]];
        let scaled = hessian.select_rows(free).map_with_location(scale);
        Ok((&scaled + scaled.transpose()).map(|twice| if twice.is_finite() { twice / 2.0 } else { 0.0 }))
    }

    /// The gradient's slope by one unknown.
    fn bend(&mut self, point: &Point, gradient: &Column, index: usize) -> Result<Column> {
        let h = self.space.size(index, point.x[index]) * if self.is_exact() { 1e-8 } else { 1e-4 };
        for h in [h, -h] {
            let mut x = point.x.clone();
            x[index] += h;
            let beside = self.at(x)?;
            let h = beside.x[index] - point.x[index];
            if h != 0.0 && beside.value.is_finite() {
                return Ok((self.gradient(&beside)? - gradient) / h);
            }
        }
        Ok(gradient * 0.0)
    }
}
