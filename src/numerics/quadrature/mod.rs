//! Definite integrals.

mod adaptive;
mod approach;
mod panel;

use super::{Features, Goal, MAX_REACH, Monitor, Partition, Sampling, gauss_rule, largest};
use crate::check::{all_finite, positive};
use crate::error::{Error, Result};
use crate::text;

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Midpoint,
    Trapezoid,
    Simpson,
    Gauss,
}

const METHODS: [(&str, Option<Rule>); 5] = [
    ("adaptive", None),
    ("midpoint", Some(Rule::Midpoint)),
    ("trapezoid", Some(Rule::Trapezoid)),
    ("simpson", Some(Rule::Simpson)),
    ("gauss", Some(Rule::Gauss)),
];

/// An integral over a range, with the options of a script's `integrate`. They are checked by [`Quadrature::of`].
///
/// ```
/// let area = sprung::Quadrature::over(0.0, f64::INFINITY).of(|x| Ok((-x).exp() / x.sqrt()))?;
/// assert!((area - std::f64::consts::PI.sqrt()).abs() < 1e-10);
/// # Ok::<(), sprung::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Quadrature {
    ends: [f64; 2],
    pub(crate) method: Option<String>,
    pub(crate) n: Option<usize>,
    pub(crate) tolerance: Option<f64>,
    pub(crate) points: Vec<f64>,
}

struct Integrand<'a> {
    function: &'a mut dyn FnMut(f64) -> Result<f64>,
    context: &'a dyn Monitor,
}

impl Integrand<'_> {
    fn at(&mut self, x: f64) -> Result<f64> {
        self.context.check_interrupt()?;
        (self.function)(x).map_err(|error| error.in_context(|| format!("at x = {}", text::exact(x))))
    }

    /// Where it need have no value: NaN if it fails.
    fn peek(&mut self, x: f64) -> Result<f64> {
        self.at(x).or_else(|error| error.unless_fatal().map(|_| f64::NAN))
    }
}

fn not_finite(x: f64, value: f64) -> Error {
    let what = if value.is_nan() { "NaN" } else { "infinite" };
    Error::diverged(format!("the integrand is {what} at x = {}", text::exact(x)))
}

impl Quadrature {
    /// From `a` to `b`, which may be infinite, and in either order.
    pub fn over(a: f64, b: f64) -> Self {
        Self { ends: [a, b], method: None, n: None, tolerance: None, points: Vec::new() }
    }

    /// Chooses `"midpoint"`, `"trapezoid"`, `"simpson"` or `"gauss"` in place of `"adaptive"`.
    pub fn method(self, name: &str) -> Self {
        Self { method: Some(name.into()), ..self }
    }

    /// Sets the number of such a rule's intervals, or of Gauss's nodes. Without it they double until the result settles.
    pub fn n(self, n: usize) -> Self {
        Self { n: Some(n), ..self }
    }

    /// Sets the absolute error that is allowed, in place of ten digits.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// Declares where the integrand has a kink, a jump, a narrow peak or a singularity.
    pub fn points(self, points: impl Into<Vec<f64>>) -> Self {
        Self { points: points.into(), ..self }
    }

    /// Integrates `f`.
    pub fn of(&self, mut f: impl FnMut(f64) -> Result<f64>) -> Result<f64> {
        self.within(&mut f, None, &())
    }

    /// Finds what samples could miss of a formula, whose only axis is x.
    pub(crate) fn search(&self, features: &mut Features) -> Result<Partition> {
        let [a, b] = self.ends;
        let reach = MAX_REACH.max(largest(self.ends.into_iter().filter(|end| end.is_finite())));
        let region = [[a.min(b).max(-reach), a.max(b).min(reach)]];
        let tolerance = self.tolerance.map_or(0.0, |tolerance| 1e-3 * tolerance);
        let goal = Goal { sampling: Sampling::Adaptive, tolerance, max_work: 200_000_000 };
        features.partition(&region, 0, goal)
    }

    /// Whether it promises an accuracy, which a rule with a given `n` does not.
    pub(crate) fn has_goal(&self) -> bool {
        self.n.is_none()
    }

    pub(crate) fn within(
        &self,
        function: &mut dyn FnMut(f64) -> Result<f64>,
        partition: Option<&Partition>,
        context: &dyn Monitor,
    ) -> Result<f64> {
        let rule = text::choose("method", self.method.as_deref().unwrap_or("adaptive"), &METHODS)?;
        let (cuts, f) = (self.cuts(rule)?, &mut Integrand { function, context });
        let value = match (rule, self.n) {
            _ if cuts.len() == 1 => return Ok(0.0),
            (None, _) => adaptive::integrate(f, cuts, partition, self.tolerance)?,
            (Some(rule), Some(n)) => rule.sum(f, &cuts, n)?[0],
            (Some(rule), None) => {
                let value = rule.refine(f, &cuts, self.tolerance)?;
                match partition.filter(|it| !(it.cuts.is_empty() && it.jumps.is_empty())) {
                    Some(partition) => self.confirm(value, f, cuts, partition)?,
                    None => value,
                }
            }
        };
        if !value.is_finite() {
            return Err(Error::diverged("the integral is too large for a float"));
        }
        Ok(if self.ends[0] < self.ends[1] { value } else { 0.0 - value })
    }

    /// A rule may settle on a value before its nodes have met a narrow feature.
    fn confirm(&self, value: f64, f: &mut Integrand, cuts: Vec<f64>, partition: &Partition) -> Result<f64> {
        let gross = Rule::Midpoint.sum(f, &cuts, 100)?[1];
        let expected = adaptive::integrate(f, cuts, Some(partition), self.tolerance)?;
        if (value - expected).abs() <= 10.0 * goal(self.tolerance, expected, gross) {
            return Ok(value);
        }
        Err(Error::diverged("this rule's nodes miss a jump or a narrow peak of the integrand")
            .with_help("use \"adaptive\""))
    }

    /// The ends and the points, ascending, once all options are checked.
    fn cuts(&self, rule: Option<Rule>) -> Result<Vec<f64>> {
        let [a, b] = self.ends;
        let refuse = |message: &str, help: &str| Err(Error::invalid(message).with_help(help));
        self.tolerance.map(|tolerance| positive("tol", tolerance)).transpose()?;
        all_finite("points", &self.points)?;
        match (rule, self.n) {
            _ if a.is_nan() || b.is_nan() => return Err(Error::invalid("a limit of the integral is NaN")),
            (None, Some(_)) => {
                let help = "set `tol`, or name a rule: `method: \"simpson\"`";
                return refuse("the adaptive method takes no `n`", help);
            }
            (Some(_), _) if !(b - a).is_finite() => {
                return refuse("this rule needs a finite range", "use \"adaptive\"");
            }
            (_, Some(_)) if self.tolerance.is_some() => {
                return refuse("`n` and `tol` cannot both be met", "give one");
            }
            (Some(Rule::Simpson), Some(n)) if n % 2 == 1 => {
                let help = "`n` counts the intervals, and each parabola spans two";
                return refuse("Simpson's rule needs an even `n`", help);
            }
            (Some(rule), Some(n)) if !(1..=rule.most()).contains(&n) => {
                return Err(Error::invalid(format!("`n` must be from 1 to {}, not {n}", rule.most())));
            }
            _ => {}
        }
        let inner = self.points.iter().copied().filter(|&point| a.min(b) < point && point < a.max(b));
        let mut cuts: Vec<f64> = inner.chain(self.ends).collect();
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        Ok(cuts)
    }
}

/// The error that is allowed, for an integral of this value whose integrand's magnitude integrates to `gross`.
fn goal(tolerance: Option<f64>, value: f64, gross: f64) -> f64 {
    tolerance.map_or((1e-10 * value.abs()).max(1e-12 * gross), |tolerance| tolerance.max(1e-14 * gross))
}

impl Rule {
    fn most(self) -> usize {
        if self == Self::Gauss { 10_000 } else { 1_000_000_000 }
    }

    /// The integrals of f and of |f|, with `n` between each two cuts.
    fn sum(self, f: &mut Integrand, cuts: &[f64], n: usize) -> Result<[f64; 2]> {
        let (gauss, h) = (if self == Self::Gauss { gauss_rule(n) } else { Vec::new() }, 1.0 / n as f64);
        let node = |k: usize| match (self, k == 0 || k == n) {
            (Self::Gauss, _) => gauss[k],
            (Self::Midpoint, _) => ((k as f64 + 0.5) * h, h),
            (Self::Trapezoid, is_end) => (k as f64 / n as f64, if is_end { h / 2.0 } else { h }),
            (Self::Simpson, is_end) => {
                (k as f64 / n as f64, h / 3.0 * if is_end { 1.0 } else { [2.0, 4.0][k % 2] })
            }
        };
        let (mut sum, mut lost, mut gross) = (0.0, 0.0, 0.0);
        let count = n + usize::from(matches!(self, Self::Trapezoid | Self::Simpson));
        for ends in cuts.windows(2) {
            for (share, weight) in (0..count).map(node) {
                let x = if share == 1.0 { ends[1] } else { ends[0] + share * (ends[1] - ends[0]) };
                let value = f.at(x)?;
                if !value.is_finite() {
                    return Err(not_finite(x, value).with_help("\"adaptive\" takes singular points"));
                }
                // Kahan's sum.
                let term = value * weight * (ends[1] - ends[0]) + lost;
                (sum, lost, gross) = (sum + term, term - ((sum + term) - sum), gross + term.abs());
            }
        }
        Ok([sum, gross])
    }

    /// About doubles n, by way of no multiple, so that no wave hides between the nodes of two rounds.
    fn refine(self, f: &mut Integrand, cuts: &[f64], tolerance: Option<f64>) -> Result<f64> {
        let (mut n, mut earlier, mut last_gross) = (10, [f64::NAN; 2], f64::NAN);
        while n <= self.most().min(10_000_000) {
            let [value, gross] = self.sum(f, cuts, n)?;
            let goal = goal(tolerance, value, gross);
            // Nothing but zeros may mean that the nodes have missed a peak.
            if (gross > 0.0 || n > 1000)
                && (value - earlier[0]).abs() <= goal
                && (value - earlier[1]).abs() <= 8.0 * goal
                // The two sides of a pole may cancel, but their magnitudes grow.
                && (gross - last_gross).abs() <= 0.02 * gross
            {
                return Ok(value);
            }
            (n, earlier, last_gross) = (2 * n + 2, [value, earlier[0]], gross);
        }
        Err(Error::diverged(format!("this rule did not converge by n = {}", n / 2 - 1))
            .with_help("use \"adaptive\", give a looser `tol`, or give `n`"))
    }
}
