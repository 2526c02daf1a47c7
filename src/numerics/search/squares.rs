//! Levenberg and Marquardt's method in Moré's form: (JᵀJ + λ D²) step = −Jᵀ r, with the least λ that keeps
//! ‖D step‖ within a trust radius. It is solved by the SVD of J D⁻¹.

use super::Budget;
use super::descent::MAX_IDLE;
use super::objective::{Objective, Point};
use crate::error::Result;
use crate::numerics::linear::{Column, Matrix, Svd};

/// The longest step, in sizes. A simulation should not be run with wild parameters.
const MAX_REACH: f64 = 10.0;

/// The diagonal D, which measures steps.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Metric {
    /// Each unknown by its size, with a short first step.
    Relative,
    /// Each by the greatest length that its column of J has had, with a long first step.
    Columns,
    /// All alike.
    Plain,
}

impl Metric {
    fn update(self, diagonal: &Column, jacobian: &Matrix, sizes: &Column) -> Column {
        diagonal.map_with_location(|index, _, last| match self {
            Self::Relative => 1.0 / sizes[index],
            Self::Columns => last.max(jacobian.column(index).norm()),
            Self::Plain => 1.0,
        })
    }

    /// As a share of ‖D x‖.
    fn first_radius(self) -> f64 {
        match self {
            Self::Relative => 0.1,
            Self::Columns => 100.0,
            Self::Plain => 1.0,
        }
    }
}

/// The problem ‖r + A p‖ → least, in the singular vectors of A, divided by its largest singular value.
struct Linearised {
    svd: Svd,
    /// Each singular value that counts, and the part of −r along its vector.
    terms: Vec<(f64, f64)>,
}

impl Linearised {
    fn new(a: &Matrix, residuals: &Column, cutoff: Option<f64>) -> Result<Self> {
        let svd = Svd::new(a)?;
        let parts = svd.u.tr_mul(residuals);
        let terms = (0..svd.rank(cutoff)).map(|k| (svd.s[k] / svd.s[0], -parts[k] / svd.s[0])).collect();
        Ok(Self { svd, terms })
    }

    /// The best p that is not much longer than `radius`. Newton's method on 1 / ‖p‖ finds its λ from below.
    fn step(&self, radius: f64) -> Column {
        let (mut damping, mut step) = (0.0, Column::zeros(self.svd.s.len()));
        for _ in 0..50 {
            self.terms.iter().zip(&mut step).for_each(|((s, part), p)| *p = s * part / (s * s + damping));
            let length = step.norm();
            if length <= 1.1 * radius {
                break;
            }
            let shrinking =
                self.terms.iter().zip(&step).map(|((s, _), p)| (p / length).powi(2) / (s * s + damping));
            damping += (length / radius - 1.0) / shrinking.sum::<f64>();
        }
        self.svd.vt.tr_mul(&step)
    }
}

/// Fits in this metric. Where that stalls, it goes on in the others.
pub(super) fn descend(
    objective: &mut Objective,
    first: Metric,
    here: &mut Point,
    budget: &mut Budget,
) -> Result<()> {
    let metrics = [first, Metric::Relative, Metric::Columns];
    for metric in metrics.into_iter().skip(usize::from(first == Metric::Relative)) {
        objective.f.coarseness = 0;
        if fit(objective, metric, here, budget)? {
            break;
        }
    }
    Ok(())
}

/// Moves `here` downhill, and says whether Gauss and Newton's step shows it to be the minimum. After an error it is the
/// lowest point that was reached.
pub(super) fn fit(
    objective: &mut Objective,
    metric: Metric,
    here: &mut Point,
    budget: &mut Budget,
) -> Result<bool> {
    let (mut diagonal, mut radius, mut idle) = (Column::repeat(here.x.len(), f64::MIN_POSITIVE), None, 0);
    while idle < MAX_IDLE && here.value > 0.0 {
        let jacobian = objective.f.jacobian(&here.x, &here.results, &objective.space)?;
        let (mut free, sizes) =
            (objective.space.free(&here.x, &jacobian.tr_mul(&here.results)), objective.space.sizes(&here.x));
        free.retain(|&index| jacobian.column(index).norm() > 0.0);
        if free.is_empty() {
            break;
        }
        diagonal = metric.update(&diagonal, &jacobian, &sizes);
        let scaled = jacobian.map_with_location(|_, j, slope| slope / diagonal[j]).select_columns(&free);
        let linearised = Linearised::new(&scaled, &here.results, (!objective.is_exact()).then_some(1e-9))?;
        let step_within = |objective: &Objective, radius: f64| {
            objective.space.spread(&free, linearised.step(radius).as_slice()).component_div(&diagonal)
        };
        let is_near = objective.space.measure(&step_within(objective, f64::INFINITY), &here.x) <= 1.0;

        let mut trusted =
            radius.take().unwrap_or_else(|| metric.first_radius() * diagonal.component_mul(&sizes).norm());
        let found = loop {
            let step = step_within(objective, trusted);
            let length = step.component_mul(&diagonal).norm().min(trusted);
            if objective.space.reach(&step, &here.x) > MAX_REACH && length.is_normal() {
                trusted = length / 2.0;
                continue;
            }
            let next = objective.at(&here.x + &step)?;
            trusted = next_radius(here, &next, &jacobian, length, trusted);
            if next.value < here.value + if objective.f.coarseness == 0 { here.noise_level() } else { 0.0 } {
                break Some(next);
            }
            if objective.space.measure(&step, &here.x) <= 1.0 || !trusted.is_normal() {
                break None;
            }
        };
        if let Some(next) = found {
            budget.spend(here.x.as_slice())?;
            objective.check_near(&next)?;
            idle = if next.value < here.value - here.noise_level() { 0 } else { idle + 1 };
            (*here, radius) = (next, Some(trusted));
        } else if !is_near && !objective.coarsen() {
            break;
        }
        if is_near {
            return Ok(linearised.terms.len() == free.len());
        }
    }
    Ok(here.value == 0.0)
}

/// By the share of the promised gain that came true, over a step of this length.
fn next_radius(here: &Point, next: &Point, jacobian: &Matrix, length: f64, radius: f64) -> f64 {
    let change = jacobian * (&next.x - &here.x);
    let (slope, gain) = (2.0 * here.results.dot(&change), here.value - next.value);
    match gain / (-slope - change.norm_squared()) {
        share if gain > 0.0 && share >= 0.75 => 2.0 * length,
        share if gain > 0.0 && share > 0.25 && length < 0.9 * radius => 2.0 * length,
        share if gain > 0.0 && share > 0.25 => radius,
        _ => {
            // To the bottom of the parabola along the step.
            let bottom = slope / (2.0 * (slope + gain));
            length * if bottom > 0.1 { bottom.min(0.5) } else { 0.1 }
        }
    }
}
