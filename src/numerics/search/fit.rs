//! A fit is tried in several ways from the same start, since each way fails on some problems that another solves.

use super::minimum::{Method, conclude, confirm, run};
use super::objective::{Objective, Point};
use super::squares::{self, Metric};
use super::{Answer, Budget, Given, Search, valley};
use crate::error::{Error, Result, Warning};
use crate::numerics::linear::{Column, Matrix, Svd, least_squares};
use crate::thresholds::MAX_UNKNOWNS_FOR_SCATTERED_STARTS;

#[derive(Clone, Copy)]
enum Attempt {
    FromStart(Metric),
    /// It first fits the unknowns in which the residuals are linear.
    LinearPartFirst,
    /// From another start, if all before it have failed.
    Scattered(usize),
}

const ATTEMPTS: [Attempt; 4] = [
    Attempt::FromStart(Metric::Relative),
    Attempt::FromStart(Metric::Columns),
    Attempt::LinearPartFirst,
    Attempt::FromStart(Metric::Plain),
];

/// How an attempt has ended.
struct Outcome {
    answer: Result<Answer>,
    lowest: Point,
    /// A sum of squares that is only the error of x.
    negligible: f64,
}

impl Outcome {
    fn is_sound(&self) -> bool {
        self.answer.as_ref().is_ok_and(|answer| answer.warning.is_none())
    }

    /// Where another value lies: below 0 if it is clearly lower, and 0 if it is the same.
    fn gap(&self, value: f64) -> f64 {
        let gap = value - self.lowest.value;
        if gap.abs() > 1e-6 * value + self.negligible { gap } else { 0.0 }
    }

    /// Any minimum is better than an error, but a doubtful one only if it is as low.
    fn yields_to(&self, other: &Self) -> bool {
        let gap = self.gap(other.lowest.value);
        match (&self.answer, &other.answer) {
            (_, Err(_)) => false,
            (Err(_), _) => other.is_sound() || gap < 0.0 || other.lowest.value <= other.negligible,
            _ => gap < 0.0,
        }
    }
}

impl<'a> Search<'a> {
    /// It stops once the fit is exact or nearly linear, or two attempts agree on it.
    pub(crate) fn find_fit(self, residuals: Given<'a>) -> Result<Answer> {
        self.options.method(&[("levenberg_marquardt", ())])?;
        let space = self.unconstrained()?;
        let mut objective = Objective::new(self.sampled(residuals, &space)?, space, true);
        let (start, mut best) = (objective.at_start()?, None::<Outcome>);
        let is_small = start.x.len() <= MAX_UNKNOWNS_FOR_SCATTERED_STARTS;
        let scattered = if self.options.max_iterations.is_none() && is_small { 8 } else { 0 };
        for attempt in ATTEMPTS.into_iter().chain((0..scattered).map(Attempt::Scattered)) {
            objective.space = self.unconstrained()?;
            let has_answer = best.as_ref().is_some_and(|best| best.answer.is_ok());
            let (first, metric, iterations) = match attempt {
                Attempt::FromStart(metric) => (Some(start.clone()), metric, 5000),
                Attempt::LinearPartFirst => (fit_linear_part(&mut objective, &start)?, Metric::Columns, 5000),
                Attempt::Scattered(_) if has_answer => break,
                Attempt::Scattered(count) => {
                    (Some(objective.at(objective.space.scattered(count))?), Metric::Relative, 500)
                }
            };
            let Some(mut end) = first.filter(|first| first.value.is_finite()) else { continue };
            let mut budget = self.options.budget(if has_answer { 500 } else { iterations });
            let descent = squares::descend(&mut objective, metric, &mut end, &mut budget);
            match (&best, &descent) {
                (Some(best), Ok(())) if best.is_sound() && best.gap(end.value) == 0.0 => break,
                (Some(best), Ok(())) if best.answer.is_ok() && best.gap(end.value) >= 0.0 => continue,
                (Some(best), _) if matches!(attempt, Attempt::Scattered(_)) && best.gap(end.value) >= 0.0 => {
                    continue;
                }
                _ => {}
            }
            let outcome = match descent.and_then(|()| judge(&mut objective, end.clone(), &mut budget)) {
                Ok(outcome) => outcome,
                Err(error) => Outcome { answer: Err(error.unless_fatal()?), lowest: end, negligible: 0.0 },
            };
            if best.as_ref().is_none_or(|best| best.yields_to(&outcome)) {
                let is_exact = outcome.lowest.value <= outcome.negligible;
                if outcome.is_sound() && (is_exact || is_linear(&mut objective, &start, &outcome.lowest)?) {
                    return outcome.answer;
                }
                best = Some(outcome);
            }
        }
        best.expect("the first attempt has an outcome").answer
    }
}

/// Goes on from where a descent has ended, until that is a minimum.
fn judge(objective: &mut Objective, mut point: Point, budget: &mut Budget) -> Result<Outcome> {
    loop {
        let jacobian = follow_valley(objective, &mut point, budget)?;
        let polled = confirm(objective, Method::Squares, point.clone(), budget)?;
        let (lowest, negligible) = (polled.lowest.clone(), negligible(&point, &jacobian));
        if lowest.value > negligible && objective.space.reach(&(&lowest.x - &point.x), &point.x) > 1e-3 {
            point = lowest;
            continue;
        }
        let answer = conclude(objective, polled, budget)?;
        objective.f.coarseness = 0;
        let jacobian = if lowest.x == point.x {
            jacobian
        } else {
            objective.f.jacobian(&lowest.x, &lowest.results, &objective.space)?
        };
        let warning = answer.warning.clone().or(doubt(objective, &lowest, &jacobian)?.map(Warning));
        let (residuals, covariance) =
            (lowest.results.as_slice().into(), covariance(&jacobian, lowest.value)?);
        let answer = Ok(Answer { residuals, covariance, warning, ..answer });
        return Ok(Outcome { answer, lowest, negligible });
    }
}

/// Returns the Jacobian where it ends.
fn follow_valley(objective: &mut Objective, point: &mut Point, budget: &mut Budget) -> Result<Matrix> {
    loop {
        objective.f.coarseness = 0;
        let jacobian = objective.f.jacobian(&point.x, &point.results, &objective.space)?;
        if point.value <= negligible(point, &jacobian) {
            return Ok(jacobian);
        }
        let Some(lower) = valley::follow(objective, point, &jacobian)? else { return Ok(jacobian) };
        budget.spend(point.x.as_slice())?;
        *point = run(objective, Method::Squares, lower, budget)?;
    }
}

/// The sum of squares that an error of 1e-10 in each unknown would make.
fn negligible(point: &Point, jacobian: &Matrix) -> f64 {
    (jacobian.abs() * point.x.abs() * 1e-10).norm_squared()
}

/// Whether the residuals halfway between two points are about the mean of theirs.
fn is_linear(objective: &mut Objective, a: &Point, b: &Point) -> Result<bool> {
    let middle = objective.at((&a.x + &b.x) / 2.0)?;
    Ok((middle.results * 2.0 - &a.results - &b.results).norm() <= 1e-3 * (&a.results - &b.results).norm())
}

/// The best heights, offsets and other unknowns in which the residuals are linear, with the rest as they start.
/// Those need no guess, however far off they are. `None` if that gains nothing.
fn fit_linear_part(objective: &mut Objective, start: &Point) -> Result<Option<Point>> {
    let (mut linear, mut columns) = (Vec::new(), Vec::new());
    for (index, &x) in start.x.iter().enumerate() {
        let step =
            objective.space.size(index, x) * if objective.space.blocks(index, x, 1.0) { -1.0 } else { 1.0 };
        let beside = objective.at(&start.x + objective.space.spread(&[index], &[step]))?;
        let column = (&beside.results - &start.results) / (beside.x[index] - x);
        if column.norm().is_normal() && is_linear(objective, start, &beside)? {
            linear.push(index);
            columns.push(column);
        }
    }
    if linear.is_empty() {
        return Ok(None);
    }
    let wanted = Matrix::from_columns(&[-&start.results]);
    let step = match least_squares(&Matrix::from_columns(&columns), &wanted, None) {
        Ok((step, _)) => objective.space.spread(&linear, step.as_slice()),
        Err(error) => return error.unless_fatal().map(|_| None),
    };
    Ok(Some(objective.at(&start.x + step)?).filter(|point| point.value < start.value))
}

/// The columns are scaled to length 1 for it, so that the unknowns' units don't matter.
fn covariance(jacobian: &Matrix, squares: f64) -> Result<Option<Vec<Vec<f64>>>> {
    let ((rows, cols), lengths) =
        (jacobian.shape(), jacobian.column_iter().map(|it| it.norm()).collect::<Vec<_>>());
    if rows <= cols || !lengths.iter().all(|it| it.is_normal()) {
        return Ok(None);
    }
    let svd = Svd::new(&jacobian.map_with_location(|_, col, entry| entry / lengths[col]))?;
    let root = svd.vt.map_with_location(|row, col, entry| entry / svd.s[row] / lengths[col]);
    let all = root.tr_mul(&root) * (squares / (rows - cols) as f64);
    Ok((svd.rank(Some(1e-9)) == cols)
        .then(|| all.column_iter().map(|it| it.iter().copied().collect()).collect()))
}

/// Says so if some mix of the unknowns leaves the residuals as they are.
fn doubt(objective: &Objective, here: &Point, jacobian: &Matrix) -> Result<Option<Error>> {
    let is_inside = |&index: &usize| {
        !objective.space.blocks(index, here.x[index], 0.0) && jacobian.column(index).norm().is_normal()
    };
    let columns: Vec<Column> =
        (0..here.x.len()).filter(is_inside).map(|index| jacobian.column(index).normalize()).collect();
    if columns.is_empty() {
        return Ok(None);
    }
    let rank = Svd::new(&Matrix::from_columns(&columns))?.rank(Some(1e-9));
    let count = columns.len();
    let message =
        format!("the residuals determine only {rank} of the {count} numbers, so this fit is one of many");
    let help = "fit fewer numbers, or add data that tells them apart";
    Ok((rank < count).then(|| Error::invalid(message).with_help(help)))
}
