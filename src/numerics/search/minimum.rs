//! Runs a method until a poll finds nothing lower, and then sees that the place is a minimum.

use super::descent::{Direction, descend};
use super::interval::{self, Narrowing};
use super::objective::{Objective, Point, unbounded};
use super::poll::{NEAREST, PollResult, look_closer, poll};
use super::shapes::{hides_pole, is_asymptote, is_pole};
use super::{Answer, Budget, Given, Search, Space, constrained, degenerate, simplex, squares, unconverged};
use crate::error::{Error, Result, Topic, Warning};
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Interval(Narrowing),
    Descent(Direction),
    Simplex,
    Squares,
}

const METHODS: [(&str, Method); 9] = [
    ("brent", Method::Interval(Narrowing::Brent)),
    ("bisection", Method::Interval(Narrowing::Bisection)),
    ("golden", Method::Interval(Narrowing::Golden)),
    ("fibonacci", Method::Interval(Narrowing::Fibonacci)),
    ("steepest_descent", Method::Descent(Direction::Steepest)),
    ("conjugate_gradient", Method::Descent(Direction::Conjugate)),
    ("bfgs", Method::Descent(Direction::Bfgs)),
    ("newton", Method::Descent(Direction::Newton)),
    ("nelder_mead", Method::Simplex),
];

impl<'a> Search<'a> {
    pub(crate) fn find_minimum(mut self, f: Given<'a>) -> Result<Answer> {
        const MAX_DENSE: usize = 3000;
        let (space, is_free) =
            (Space::new(&self.options)?, self.equalities.len() + self.inequalities.len() == 0);
        let is_interval = self.options.bracket.is_some() && is_free;
        let default = if is_interval { METHODS[0].1 } else { Method::Descent(Direction::Bfgs) };
        let (method, n) = (self.options.method(&METHODS)?.unwrap_or(default), space.len());
        if n > MAX_DENSE && matches!(method, Method::Simplex | Method::Descent(Direction::Newton)) {
            return Err(Error::invalid(format!("this method takes up to {MAX_DENSE} numbers, not {n}"))
                .with_help("use \"bfgs\""));
        }
        let is_slow =
            matches!(method, Method::Simplex | Method::Descent(Direction::Steepest | Direction::Conjugate));
        let mut budget = self.options.budget(if is_slow { 200_000 } else { 10_000 + 100 * n });
        let mut objective = Objective::new(self.sampled(f, &space)?, space, false);
        if let Method::Interval(narrowing) = method {
            self.options.require_one(n, "\"bfgs\" or \"nelder_mead\"")?;
            if !is_free {
                return Err(Error::invalid("this method takes no equalities or inequalities")
                    .with_help("use \"bfgs\""));
            }
            if let Some([low, high]) = self.options.bracket.map(|_| objective.space.bounds[0]) {
                let x = interval::narrow(&mut objective, narrowing, [low, high], &mut budget)?;
                let point = objective.at(vec![x].into())?;
                let mut polled = confirm(&mut objective, method, point, &mut budget)?;
                // On a plateau the method had nothing to go by.
                for part in (1..=255).filter(|_| !polled.level.is_empty()).collect::<Vec<u8>>() {
                    let trial = objective.at(vec![low + (high - low) * f64::from(part) / 256.0].into())?;
                    if trial.value < polled.lowest.value - polled.lowest.noise_level() {
                        polled = settle(&mut objective, method, trial, &mut budget)?;
                    }
                }
                return conclude(&mut objective, polled, &budget);
            }
        }
        let equalities = std::mem::take(&mut self.equalities).into_iter().map(|given| (given, true));
        let inequalities = std::mem::take(&mut self.inequalities).into_iter().map(|given| (given, false));
        for (given, is_equality) in equalities.chain(inequalities) {
            let function = self.sampled(given, &objective.space)?;
            constrained::add(&mut objective, function, is_equality)?;
        }
        let start = objective.at_start()?;
        let polled =
            if is_free { settle } else { degenerate::solve }(&mut objective, method, start, &mut budget)?;
        conclude(&mut objective, polled, &budget)
    }
}

/// One run of the method.
pub(super) fn run(
    objective: &mut Objective,
    method: Method,
    start: Point,
    budget: &mut Budget,
) -> Result<Point> {
    objective.functions().for_each(|function| function.coarseness = 0);
    match method {
        Method::Interval(narrowing) => {
            let ends = interval::enclose(objective, &start)?;
            let x = interval::narrow(objective, narrowing, ends, budget)?;
            Ok(Some(objective.at(vec![x].into())?).filter(|end| end.value <= start.value).unwrap_or(start))
        }
        Method::Descent(heading) => descend(objective, heading, start, budget),
        Method::Simplex => simplex::nelder_mead(objective, start, 0.1, budget),
        Method::Squares => {
            let mut point = start;
            squares::descend(objective, squares::Metric::Relative, &mut point, budget).map(|()| point)
        }
    }
}

pub(super) fn settle(
    objective: &mut Objective,
    method: Method,
    start: Point,
    budget: &mut Budget,
) -> Result<PollResult> {
    let end = run(objective, method, start, budget)?;
    confirm(objective, method, end, budget)
}

/// Runs the method again for as long as there is a reason to doubt where it has ended.
pub(super) fn confirm(
    objective: &mut Objective,
    method: Method,
    mut point: Point,
    budget: &mut Budget,
) -> Result<PollResult> {
    const MAX_RESTARTS: usize = 200;
    // Anything is level at a scale that is fine enough, so the start's scale decides.
    let mut level: Option<Vec<usize>> = None;
    for _ in 0..MAX_RESTARTS {
        let mut polled = poll(objective, &point)?;
        // The way down may be the crease of a kink, or a bent valley too narrow for differences. No poll follows those.
        let is_blind = polled.is_narrow && !objective.is_exact() && matches!(method, Method::Descent(_));
        if (polled.is_kinked || is_blind) && (2..=20).contains(&point.x.len()) {
            let mut allowance = Budget { spent: 0, most: 200_000 };
            let polished = simplex::nelder_mead(objective, polled.lowest.clone(), 1e-2, &mut allowance)?;
            let moved = &polished.x - &point.x;
            let is_far = objective.space.reach(&moved, &point.x) > NEAREST
                && objective.space.measure(&moved, &point.x) > 1.0;
            if is_far && polished.value < polled.lowest.value - point.noise_level() {
                polled.lowest = polished;
            }
        }
        if polled.lowest.x == point.x {
            polled.level.retain(|index| level.as_ref().is_none_or(|first| first.contains(index)));
            level = Some(polled.level.clone());
            // Under constraints, a penalty holds a tiny number off 0.
            match if objective.constraints.is_empty() { look_closer(objective, &point)? } else { None } {
                Some(closer) => polled.lowest = closer,
                None => return Ok(polled),
            }
        }
        budget.spend(point.x.as_slice())?;
        objective.check_near(&polled.lowest)?;
        point = run(objective, method, polled.lowest, budget)?;
    }
    refuse_pole(objective, &point)?;
    Err(unconverged(": wherever the method stops, a point nearby is lower", point.x.as_slice()).with_help(
        "f may be rough or noisy, or have no minimum: smooth it, give a looser `tol`, or try \"nelder_mead\"",
    ))
}

fn refuse_pole(objective: &mut Objective, point: &Point) -> Result<()> {
    let count = if objective.is_squares {
        0
    } else {
        point.x.len().min(if objective.f.is_costly() { 2 } else { 20 })
    };
    for (index, side) in (0..count).flat_map(|index| [(index, 1.0), (index, -1.0)]) {
        let size = objective.space.size(index, point.x[index]);
        let tolerance = objective.space.tolerance.unwrap_or(0.0);
        let height = |distance: f64| {
            let mut x = point.x.clone();
            x[index] += side * distance;
            objective.at(x).map(|beside| beside.value)
        };
        let has_pole = match (10.0 * tolerance).max(NEAREST * size) {
            near if near < 1e-4 * size => is_pole(height, near)?,
            _ => hides_pole(height, tolerance, NEAREST * size)?,
        };
        if has_pole {
            return Err(unbounded(point.x.as_slice())
                .with_help("it has a pole there: keep x away from it with `bounds`"));
        }
    }
    Ok(())
}

pub(super) fn conclude(objective: &mut Objective, polled: PollResult, budget: &Budget) -> Result<Answer> {
    let point = polled.lowest;
    refuse_pole(objective, &point)?;
    if polled.is_at_edge {
        let failure = objective.functions().find_map(|function| function.failure.take());
        let beyond =
            failure.map_or("the value is NaN or infinite".into(), |error| error.message().to_string());
        let how = format!(": it ran into the edge of the closure's domain, beyond which {beyond}");
        let help = "state that limit in `bounds` or `inequalities`";
        return Err(unconverged(&how, point.x.as_slice()).with_help(help));
    }
    for &index in &polled.level {
        let (start, ends) = (objective.space.start[index], objective.space.bounds[index]);
        let height = |share: f64| {
            let mut x = point.x.clone();
            x[index] = start + share * (x[index] - start);
            objective.at(x).map(|it| it.value)
        };
        if ends[usize::from(point.x[index] > start)].is_infinite() && is_asymptote(height)? {
            return Err(unbounded(point.x.as_slice()));
        }
    }
    let warning = polled.level.first().map(|index| {
        let name = if point.x.len() == 1 { "x".into() } else { format!("x[{index}]") };
        let place = text::list(point.x.as_slice());
        let message = format!("f is level in {name} beside {place}, so this minimum is one of many");
        let help = "see that f depends on it, or start where it does";
        Warning(Error::invalid(message).with_attachment(Topic("level")).with_help(help))
    });
    let value = if objective.is_squares { point.value } else { point.results[0] };
    Ok(Answer { warning, ..Answer::new(point.x.as_slice(), value, budget.spent) })
}
