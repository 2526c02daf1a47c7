//! Roots and fixed points from a start.

use super::bracketed::{self, Proposal};
use super::objective::Objective;
use super::restarts::Restart;
use super::shapes::is_asymptote;
use super::{Answer, Budget, Given, Sampled, Search, Space, unconverged};
use crate::error::{Error, Result, Warning};
use crate::numerics::linear::{Column, Matrix, Svd};
use crate::numerics::{is_finite, scatter};
use crate::text;
use crate::thresholds::MAX_UNKNOWNS_FOR_FIXED_POINT_CHECK;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Brent,
    Bisection,
    Newton,
    Secant,
    Broyden,
}

const METHODS: [(&str, Method); 5] = [
    ("brent", Method::Brent),
    ("bisection", Method::Bisection),
    ("newton", Method::Newton),
    ("secant", Method::Secant),
    ("broyden", Method::Broyden),
];

impl<'a> Search<'a> {
    pub(crate) fn find_root(self, f: Given<'a>) -> Result<Answer> {
        let (method, (mut f, space)) = (self.options.method(&METHODS)?, self.square(f)?);
        if !matches!(method, Some(Method::Newton | Method::Broyden)) {
            self.options.require_one(space.len(), "\"newton\" or \"broyden\"")?;
        }
        let bracketed = |f: &mut Sampled| {
            let proposal = match method {
                None | Some(Method::Brent) => Proposal::Parabola,
                Some(Method::Bisection) => Proposal::Middle,
                Some(Method::Newton) => Proposal::Tangent,
                Some(Method::Secant | Method::Broyden) => Proposal::Secant,
            };
            let solve = |f: &mut Sampled, ends| {
                bracketed::solve(f, &space, ends, proposal, &mut self.options.budget(10_000))
            };
            match self.options.bracket {
                Some(ends) => solve(f, ends),
                None => bracketed::step_out(f, &space, solve),
            }
        };
        if self.options.bracket.is_some() || matches!(method, Some(Method::Brent | Method::Bisection)) {
            return bracketed(&mut f);
        }
        let first = f.at_start(&space.start)?.amax();
        let outcome = DampedNewton::new(&mut f, self.unconstrained()?, space.start.clone())?
            .run(method.unwrap_or(Method::Newton), &mut self.options.budget(1000));
        match outcome {
            Err(error) if method.is_none() && self.options.max_iterations.is_none() && !error.is_fatal() => {
                if space.len() == 1 {
                    return bracketed(&mut f).or_else(|second| second.unless_fatal().and(Err(error)));
                }
                self.restart(f, first)?.ok_or(error)
            }
            outcome => outcome,
        }
    }

    /// A root that leaves no doubt, from some other start. `first` is the residual at the given one.
    fn restart(&self, f: Sampled, first: f64) -> Result<Option<Answer>> {
        let mut objective = Objective::new(f, self.unconstrained()?, true);
        for restart in Restart::all(objective.space.len()) {
            let mut budget = self.options.budget(200);
            objective.f.coarseness = 0;
            let outcome = restart.place(&mut objective, &mut budget).and_then(|x| {
                objective.f.coarseness = 0;
                DampedNewton::new(&mut objective.f, self.unconstrained()?, x)?
                    .run(Method::Newton, &mut budget)
            });
            match outcome {
                Ok(answer) if answer.warning.is_none() && answer.value <= 1e-6 * first => {
                    return Ok(Some(answer));
                }
                Ok(_) => {}
                Err(error) => drop(error.unless_fatal()?),
            }
        }
        Ok(None)
    }

    /// The error that is left is the step times r / (1 − r), where steps shrink at the rate r.
    pub(crate) fn find_fixed_point(self, g: Given<'a>) -> Result<Answer> {
        const WINDOW: usize = 8;
        self.options.method(&[("iteration", ())])?;
        let ((mut g, space), mut budget) = (self.square(g)?, self.options.budget(100_000));
        let (mut x, mut image, mut steps) = (space.start.clone(), g.at_start(&space.start)?, Vec::new());
        let runs_off = |error: Error| {
            error.with_help("the iteration needs |g′| < 1; `root(|x| g.call(x) - x, ..)` does not")
        };
        let (mut last, mut steps_ahead, mut gain) = (Column::zeros(x.len()), 0, 0.0);
        loop {
            let step = &image - &x;
            steps.push(step.norm());
            // Rounding goes to and fro. A drift, however slow, does not.
            steps_ahead = if step.dot(&last) > 0.9 * step.norm() * last.norm() { steps_ahead + 1 } else { 0 };
            let recent = &steps[steps.len().saturating_sub(WINDOW + 1)..];
            let rate = (step.norm() / recent[0]).powf(1.0 / (recent.len() - 1) as f64).max(0.5);
            let length = space.measure(&step, &x);
            let mut is_near = recent.len() > 3 && rate < 1.0 && length / (1.0 - rate) <= 0.5;
            // A fast rate may still hide a slow one.
            if is_near && !space.is_fine(&step, &x) {
                if length * gain <= 0.5 {
                    gain = distance_to_fixed_point(&mut g, &space, &x, &image)? / length;
                }
                is_near = length * gain <= 0.5;
            }
            let is_rounding = rate >= 1.0
                && space.reach(&step, &x) <= 64.0 * f64::EPSILON
                && recent.len() > WINDOW
                && steps_ahead < WINDOW;
            if is_near || is_rounding || step.amax() == 0.0 {
                return Ok(Answer::of_root(x.as_slice(), step.as_slice(), budget.spent));
            }
            budget.spend(x.as_slice()).map_err(runs_off)?;
            (x, last) = (space.clamp(image), step);
            image = g.at(x.as_slice())?;
            if !is_finite(image.as_slice()) || space.is_lost(&image) {
                let how = if image.sum().is_nan() { ": g gives NaN" } else { ": x grows without bound" };
                return Err(runs_off(unconverged(how, x.as_slice())));
            }
        }
    }
}

/// In tolerances, by Newton's step (I − g′)⁻¹ (g − x). It is 0 where that is too costly, or there is none.
fn distance_to_fixed_point(g: &mut Sampled, space: &Space, x: &Column, image: &Column) -> Result<f64> {
    if x.len() > MAX_UNKNOWNS_FOR_FIXED_POINT_CHECK {
        return Ok(0.0);
    }
    let jacobian = Matrix::identity(x.len(), x.len()) - g.jacobian(x, image, space)?;
    let way = jacobian.lu().solve(&(image - x)).filter(|way| is_finite(way.as_slice()));
    Ok(way.map_or(0.0, |way| space.measure(&way, x)))
}

/// Newton's method and its kin, with steps that are cut back until they shrink the residual.
struct DampedNewton<'a, 'b> {
    f: &'a mut Sampled<'b>,
    space: Space,
    x: Column,
    residual: Column,
    /// They make the equations alike in size.
    weights: Column,
}

impl<'a, 'b> DampedNewton<'a, 'b> {
    fn new(f: &'a mut Sampled<'b>, space: Space, x: Column) -> Result<Self> {
        let residual = f.at_start(&x)?;
        Ok(Self { f, space, x, weights: residual.map(|_| f64::INFINITY), residual })
    }

    fn run(&mut self, method: Method, budget: &mut Budget) -> Result<Answer> {
        let (first, mut is_found) = (self.residual.amax(), false);
        loop {
            let outcome = self.walk(method, budget);
            is_found |= outcome.is_ok();
            // A root near 0 may have a scale of its own there, far below that of the start.
            let zeroed = self.space.zeroed(&self.x, &self.space.tiny(&self.x));
            let is_zero = zeroed == self.x
                || self.f.trial(zeroed.as_slice())?.lp_norm(1) <= 2.0 * self.residual.lp_norm(1);
            match outcome {
                Err(error) if error.is_fatal() => return Err(error),
                _ if !is_zero && self.residual.amax() > 0.0 && self.space.shrink_to(&self.x) => {
                    self.f.coarseness = 0
                }
                // At the finer scale it may meet only rounding.
                Err(error) if !is_found || self.residual.amax() > 1e-10 * first => return Err(error),
                _ => return self.answer(budget.spent),
            }
        }
    }

    fn walk(&mut self, method: Method, budget: &mut Budget) -> Result<()> {
        let mut kept: Option<Matrix> = None;
        while self.residual.amax() > 0.0 {
            budget.spend(self.x.as_slice())?;
            let is_fresh = kept.is_none();
            let mut jacobian = kept.take().map_or_else(|| self.linearise(method), Ok)?;
            let (x, residual, sizes) = (self.x.clone(), self.residual.clone(), self.space.sizes(&self.x));
            let scaled = jacobian.map_with_location(|i, j, slope| self.weights[i] * slope * sizes[j]);
            let wanted = -residual.component_mul(&self.weights);
            let full = scaled.clone().lu().solve(&wanted).map(|step| step.component_mul(&sizes));

            if let Some(full) = full.filter(|full| is_finite(full.as_slice()))
                && self.cut_back(&full, is_fresh)?
            {
                if self.space.measure(&full, &x) <= 1.0
                    && self.length(&self.residual) <= 0.7 * wanted.norm()
                    && (self.space.is_fine(&full, &x) || self.would_cross(&full, &residual)?)
                {
                    break;
                }
            } else if !is_fresh {
                continue;
            } else if self.is_noise()? {
                break;
            } else if !self.bend(&scaled, &wanted)? && !self.f.coarsen() {
                let miss = text::rounded(self.residual.amax(), 3);
                return Err(self.no_root(&format!(": no step lowers the residual of {miss}")));
            } else {
                continue;
            }
            if self.space.is_lost(&self.x) {
                return Err(self.fading());
            }
            // Broyden's update, which for one number gives the secant.
            if method != Method::Newton {
                let (moved, relative) = (&self.x - &x, (&self.x - &x).component_div(&sizes));
                let miss = &self.residual - residual - &jacobian * moved;
                jacobian.ger(1.0 / relative.norm_squared(), &miss, &relative.component_div(&sizes), 1.0);
                kept = Some(jacobian);
            }
        }
        Ok(())
    }

    fn linearise(&mut self, method: Method) -> Result<Matrix> {
        let jacobian = match method {
            Method::Secant => self.f.differences(&self.x, &self.residual, &self.space)?,
            _ => self.f.jacobian(&self.x, &self.residual, &self.space)?,
        };
        let sizes = self.space.sizes(&self.x).transpose();
        for (row, weight) in self.weights.iter_mut().enumerate() {
            let size = jacobian.row(row).component_mul(&sizes).amax().max(self.residual[row].abs());
            *weight = if size.is_normal() { 1.0 / size } else { 1.0 };
        }
        Ok(jacobian)
    }

    fn length(&self, residual: &Column) -> f64 {
        residual.component_mul(&self.weights).norm()
    }

    /// Takes the step if it leaves less than this share of the residual.
    fn try_step(&mut self, step: &Column, share: f64) -> Result<bool> {
        let x = self.space.clamp(&self.x + step);
        let residual = self.f.trial(x.as_slice())?;
        let is_better = self.length(&residual) < share * self.length(&self.residual);
        if is_better {
            (self.x, self.residual) = (x, residual);
        }
        Ok(is_better)
    }

    /// Whether the same step once more would reverse the residual of before it, so that the root lies between.
    fn would_cross(&mut self, step: &Column, before: &Column) -> Result<bool> {
        let beyond = self.f.trial(self.space.clamp(&self.x + step).as_slice())?;
        Ok(self.length(&(beyond + before)) < self.length(before))
    }

    fn cut_back(&mut self, full: &Column, is_fresh: bool) -> Result<bool> {
        let first = (100.0 / self.space.reach(full, &self.x)).min(1.0);
        for share in (0..if is_fresh { 12 } else { 2 }).map(|halvings| first * 0.5f64.powi(halvings)) {
            if self.try_step(&(full * share), 1.0 - 1e-2 * share)? {
                return Ok(true);
            }
        }
        Ok(first < 1.0 && self.try_step(full, 0.99)?)
    }

    /// Levenberg's steps, which bend towards steepest descent where the Jacobian is near to singular; and
    /// then a nudge, for where it is level.
    fn bend(&mut self, scaled: &Matrix, wanted: &Column) -> Result<bool> {
        let (svd, sizes) = (Svd::new(scaled)?, self.space.sizes(&self.x));
        let wanted = Matrix::from_column_slice(wanted.len(), 1, wanted.as_slice());
        let dampings = (-12..6).map(|power| 10f64.powi(power));
        let bent =
            dampings.map(|damping| svd.divide(&wanted, |s| s / (s * s + damping)).column(0).into_owned());
        let nudges =
            [1e-2, -1e-2, 0.3, -0.3].map(|length| sizes.map_with_location(|i, _, _| length * scatter(i)));
        for step in bent.chain(nudges) {
            if self.try_step(&step.component_mul(&sizes), 1.0 - 1e-6)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether each residual is no larger than the function's own roughness here, and that is slight.
    fn is_noise(&mut self) -> Result<bool> {
        let sizes = self.space.sizes(&self.x);
        let way =
            sizes.map_with_location(|i, _, size| size * (1.0 + 0.5 * scatter(i)).copysign(scatter(i + 7)));
        let spacings: &[f64] = if self.f.is_exact() { &[1e-13, 1e-10] } else { &[1e-13, 1e-10, 1e-7, 1e-5] };
        let tolerance = 1.0 / self.space.measure(&way, &self.x);
        let mut change = |offset: f64| {
            let values = self.f.trial(self.space.clamp(&self.x + &way * offset).as_slice())?;
            Ok((values - &self.residual).map(|change| if change.is_finite() { change } else { 0.0 }))
        };
        let (mut rough, mut broad) = (Column::zeros(way.len()), Column::zeros(way.len()));
        for side in [-1.0, 1.0] {
            rough = rough.sup(&change(side * tolerance)?.abs());
            broad = broad.sup(&change(side * (1e3 * tolerance).max(1e-2))?.abs());
            for spacing in spacings {
                let terms = (1..)
                    .zip([1.0, -4.0, 6.0, -4.0, 1.0])
                    .map(|(k, weight)| Ok(change(side * spacing * f64::from(k))? * weight));
                rough = rough.sup(&terms.sum::<Result<Column>>()?.abs());
            }
        }
        Ok((0..way.len()).all(|i| self.residual[i].abs() <= (4.0 * rough[i]).min(2e-3 * broad[i])))
    }

    fn no_root(&self, how: &str) -> Error {
        unconverged(how, self.x.as_slice()).with_help("there may be no root; else start nearer to it")
    }

    fn fading(&self) -> Error {
        self.no_root(": f fades as x runs off, and never reaches 0")
    }

    /// The equations that are exactly 0 here, and on one side too.
    fn level_rows(&mut self) -> Result<Vec<usize>> {
        let Self { f, space, x, residual, .. } = self;
        let sizes = space.sizes(x).sup(&space.start.abs());
        let offset = sizes.map_with_location(|i, _, size| size * 1e-2 * (1.0 + 0.3 * scatter(i)));
        let mut least = Column::repeat(x.len(), f64::INFINITY);
        for beside in [&*x + &offset, &*x - &offset] {
            if residual.amin() == 0.0 && space.clamp(beside.clone()) == beside {
                least = least.zip_map(&f.trial(beside.as_slice())?, |least, value| least.min(value.abs()));
            }
        }
        Ok((0..x.len()).filter(|&row| residual[row] == 0.0 && least[row] == 0.0).collect())
    }

    fn answer(&mut self, iterations: usize) -> Result<Answer> {
        let mut answer = Answer::of_root(self.x.as_slice(), self.residual.as_slice(), iterations);
        let level = self.level_rows()?;
        if !level.is_empty() {
            let Self { f, space, x, .. } = self;
            let mut height = |share: f64| {
                let place = space.clamp(&space.start + (&*x - &space.start) * share);
                f.trial(place.as_slice()).map(|values| values.select_rows(&level).lp_norm(1))
            };
            // An equation that is always 0, such as that of z in a plane, is meant to say nothing.
            if level.len() == x.len() || height(0.0)? > 0.0 {
                if is_asymptote(height)? {
                    return Err(self.fading());
                }
                answer.warning =
                    Some(Warning(Error::invalid("f is 0 beside this root too, so the root is one of many")));
            }
        }
        Ok(answer)
    }
}
