//! Roots, minima and fits. Each method's answer is checked by means that don't depend on it.

mod bracketed;
mod constrained;
mod degenerate;
mod descent;
mod fit;
mod interval;
mod line;
mod minimum;
mod objective;
mod open;
mod poll;
mod projection;
mod restarts;
mod sampled;
mod shapes;
mod simplex;
mod space;
mod squares;
#[cfg(test)]
mod tests;
mod valley;

pub(crate) use sampled::Given;
use sampled::Sampled;
use space::Space;

use super::Monitor;
use crate::error::{Error, Result, Warning};
use crate::text;

/// What a [`Search`] or a `Programme` has found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The root, the fixed point or the minimum.
    pub x: Vec<f64>,
    /// The least value; for a fit the sum of squares, and for a root or a fixed point the largest residual.
    pub value: f64,
    /// Those of a root, a fixed point or a fit.
    pub residuals: Vec<f64>,
    /// How many steps the method took.
    pub iterations: usize,
    /// Of a fit, by rows: s² (JᵀJ)⁻¹, with s² = `value` / (m − n) for m residuals and n unknowns. It has none unless
    /// m > n and J has full rank.
    pub covariance: Option<Vec<Vec<f64>>>,
    /// Says so if the problem does not determine `x`.
    pub warning: Option<Warning>,
}

impl Answer {
    pub(crate) fn new(x: &[f64], value: f64, iterations: usize) -> Self {
        let x = x.iter().map(|x| x + 0.0).collect();
        Self { x, value, residuals: Vec::new(), iterations, covariance: None, warning: None }
    }

    fn of_root(x: &[f64], residuals: &[f64], iterations: usize) -> Self {
        let value = super::largest(residuals.iter().copied());
        Self { residuals: residuals.into(), ..Self::new(x, value, iterations) }
    }
}

/// Where and how to look, with the options of a script's `root`, `fixed_point`, `minimize` and `fit`.
///
/// A closure may run a whole simulation: derivatives are taken by differences, and where it fails at a trial
/// point the search steps back.
///
/// ```
/// use sprung::Search;
///
/// let dottie = Search::within(0.0, 1.0).root(|x| Ok(vec![x[0].cos() - x[0]]))?;
/// assert!((dottie.x[0] - 0.739_085_133_215_160_7).abs() < 1e-15);
///
/// let on_line = Search::near([0.0, 0.0]).equality(|x| Ok(x[0] + x[1] - 2.0));
/// let nearest = on_line.minimize(|x| Ok(x[0] * x[0] + x[1] * x[1]))?;
/// assert!((nearest.value - 2.0).abs() < 1e-8);
/// # Ok::<(), sprung::Error>(())
/// ```
#[must_use]
pub struct Search<'a> {
    pub(crate) options: Options,
    pub(crate) equalities: Vec<Given<'a>>,
    pub(crate) inequalities: Vec<Given<'a>>,
    context: &'a dyn Monitor,
}

#[derive(Default)]
pub(crate) struct Options {
    pub start: Option<Vec<f64>>,
    pub bracket: Option<[f64; 2]>,
    pub bounds: Option<Vec<[f64; 2]>>,
    pub method: Option<String>,
    pub tolerance: Option<f64>,
    pub max_iterations: Option<usize>,
}

impl Options {
    fn method<T: Copy>(&self, known: &[(&str, T)]) -> Result<Option<T>> {
        self.method.as_deref().map(|name| text::choose("method", name, known)).transpose()
    }

    /// Refuses a method for one number, where there are more.
    fn require_one(&self, count: usize, instead: &str) -> Result<()> {
        match &self.method {
            Some(name) if count > 1 => {
                Err(Error::invalid(format!("\"{name}\" finds one number, and `start` has {count}"))
                    .with_help(format!("use {instead}")))
            }
            _ => Ok(()),
        }
    }

    fn budget(&self, default: usize) -> Budget {
        Budget { spent: 0, most: self.max_iterations.unwrap_or(default) }
    }
}

/// Marks the error of a search that has used all its iterations, with the point that it had reached.
pub(crate) struct Exhausted {
    pub x: Vec<f64>,
    pub iterations: usize,
}

struct Budget {
    spent: usize,
    most: usize,
}

impl Budget {
    /// Counts one more iteration from `x`.
    fn spend(&mut self, x: &[f64]) -> Result<()> {
        if self.spent == self.most {
            return Err(unconverged(&format!(" in {}", text::count(self.most, "iteration")), x)
                .with_attachment(Exhausted { x: x.into(), iterations: self.spent })
                .with_help("start nearer, try another method, or raise `max_iterations`"));
        }
        self.spent += 1;
        Ok(())
    }
}

fn unconverged(how: &str, x: &[f64]) -> Error {
    Error::diverged(format!("the search did not converge{how}"))
        .with_label(format!("it had reached x = {}", text::list(x)))
}

impl<'a> Search<'a> {
    /// From this start. The size of each number is taken for its scale.
    pub fn near(start: impl Into<Vec<f64>>) -> Self {
        Self::of(Options { start: Some(start.into()), ..Options::default() }, &())
    }

    /// For one number in this bracket.
    pub fn within(low: f64, high: f64) -> Self {
        Self::of(Options { bracket: Some([low, high]), ..Options::default() }, &())
    }

    pub(crate) fn of(options: Options, context: &'a dyn Monitor) -> Self {
        Self { options, equalities: Vec::new(), inequalities: Vec::new(), context }
    }

    /// Chooses the method by its name in scripts.
    pub fn method(mut self, name: &str) -> Self {
        self.options.method = Some(name.into());
        self
    }

    /// Sets the absolute error that each number of x may keep.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.options.tolerance = Some(tolerance);
        self
    }

    /// Makes it an error that more are needed.
    pub fn max_iterations(mut self, most: usize) -> Self {
        self.options.max_iterations = Some(most);
        self
    }

    /// Gives `[low, high]` for each number. No closure is called outside them.
    pub fn bounds(mut self, bounds: impl Into<Vec<[f64; 2]>>) -> Self {
        self.options.bounds = Some(bounds.into());
        self
    }

    /// Demands that `c` is 0 at a minimum.
    pub fn equality(mut self, c: impl FnMut(&[f64]) -> Result<f64> + 'a) -> Self {
        self.equalities.push(Given::number(c));
        self
    }

    /// Demands that `c` is not negative at a minimum.
    pub fn inequality(mut self, c: impl FnMut(&[f64]) -> Result<f64> + 'a) -> Self {
        self.inequalities.push(Given::number(c));
        self
    }

    /// Finds where all that `f` gives is 0. It gives as many numbers as it takes.
    pub fn root(self, f: impl FnMut(&[f64]) -> Result<Vec<f64>> + 'a) -> Result<Answer> {
        let f = Given::numbers(f, &self.first_point()?)?;
        self.find_root(f)
    }

    /// Repeats x ← g(x) until that changes nothing.
    pub fn fixed_point(self, g: impl FnMut(&[f64]) -> Result<Vec<f64>> + 'a) -> Result<Answer> {
        let g = Given::numbers(g, &self.first_point()?)?;
        self.find_fixed_point(g)
    }

    /// Finds a local minimum.
    pub fn minimize(self, f: impl FnMut(&[f64]) -> Result<f64> + 'a) -> Result<Answer> {
        self.find_minimum(Given::number(f))
    }

    /// Makes the sum of the squares of the residuals least, by Levenberg and Marquardt's method.
    pub fn fit(self, residuals: impl FnMut(&[f64]) -> Result<Vec<f64>> + 'a) -> Result<Answer> {
        let residuals = Given::numbers(residuals, &self.first_point()?)?;
        self.find_fit(residuals)
    }

    /// The start, or the middle of the bracket.
    pub(crate) fn first_point(&self) -> Result<Vec<f64>> {
        Space::new(&self.options).map(|space| space.start.data.into())
    }

    fn sampled(&self, given: Given<'a>, space: &Space) -> Result<Sampled<'a>> {
        Sampled::new(given, space.len(), self.context)
    }

    /// For a search that takes no constraints, and whose function gives as many numbers as it takes.
    fn square(&self, f: Given<'a>) -> Result<(Sampled<'a>, Space)> {
        let space = self.unconstrained()?;
        if f.rows != space.len() {
            let [given, taken] = [f.rows, space.len()].map(|count| text::count(count, "number"));
            let message = format!("the sizes do not match: the closure takes {taken}, and gives {given}");
            return Err(Error::invalid(message).with_help("`fit` takes any number of residuals"));
        }
        Ok((self.sampled(f, &space)?, space))
    }

    fn unconstrained(&self) -> Result<Space> {
        if self.equalities.len() + self.inequalities.len() > 0 {
            return Err(Error::invalid("only `minimize` takes equalities and inequalities"));
        }
        Space::new(&self.options)
    }
}
