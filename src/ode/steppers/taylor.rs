//! y(t + h) = Σ yₖ hᵏ, where the yₖ come from the formula of f. It is explicit, and needs f to be smooth.

use super::RungeKutta;
use super::tableaux::DOP853;
use crate::error::Result;
use crate::kernel::Series;
use crate::numerics::largest;
use crate::ode::interpolant::Interpolant;
use crate::ode::step::{END, Step, Stepper, Verdict, inverse_root};
use crate::ode::tracing::series_of;
use crate::ode::vectors::provide;
use crate::platform::budget;

pub(in crate::ode) const HIGHEST_ORDER: usize = 100;

/// How many units a step may have. Terms that allow more may be 0 by chance.
const FURTHEST: f64 = 8.0;

#[derive(Default)]
pub(in crate::ode) struct Taylor {
    /// `None` to follow the tolerance.
    order: Option<usize>,
    series: Option<Series>,
    /// The series counts time in this power of two, which keeps its terms in range and changes no digit.
    unit: f64,
    /// Where there is no series, as for |v| v at rest, or it fails twice, the step is this method's.
    stand_in: Option<RungeKutta>,
    stands_in: bool,
    /// The step is checked between its ends too.
    is_doubtful: bool,
    /// A rise, its slope, a state, and f there.
    scratch: Vec<Vec<f64>>,
}

/// The multiplications for a unit of time are fewest near −ln(tolerance)/2. But
/// they are cheap beside the rest of a step, so the order is higher.
fn best_order(tolerance: f64) -> usize {
    (8.0 - 0.36 * tolerance.ln()).round().max(10.0) as usize
}

/// The s at which the last terms are a part of the tolerance. The next ones are far smaller.
/// `None` if there is no series.
fn reach(series: &Series, step: &Step) -> Option<f64> {
    const SHARE: f64 = 0.2;
    const LONG: usize = 24;
    let (order, mut sizes, mut largest_term) = (series.order(), [0.0f64; 2], 0.0);
    for (component, y) in step.y.iter().enumerate() {
        let weight = (1.0 / SHARE / step.tolerance.at(component, *y)).min(f64::MAX);
        let [last, before] = [series.coefficient(order, component), series.coefficient(order - 1, component)];
        sizes = [largest([sizes[0], weight * last]), largest([sizes[1], weight * before])];
        largest_term = largest([largest_term, last, before]);
    }
    // An even or odd function lacks every other term.
    let before = if order < 6 { FURTHEST } else { inverse_root(sizes[1], order as i32 - 1) };
    let reach = inverse_root(sizes[0], order as i32).min(before).min(FURTHEST);
    largest_term
        .is_finite()
        .then(|| if order > LONG { reach.min(reach_without_cancelling(series, step)) } else { reach })
}

/// A high order allows steps in which large terms cancel. This keeps the sixth below the state's size.
fn reach_without_cancelling(series: &Series, step: &Step) -> f64 {
    let share = |(component, y): (usize, &f64)| {
        series.coefficient(6, component) / step.tolerance.plain(*y) * step.tolerance.relative
    };
    inverse_root(largest(step.y.iter().enumerate().map(share)), 6)
}

/// Whether the series' slope is f. The last terms can't tell of a kink or a pulse.
fn fits(step: &Step, by_series: &[f64], unit: f64, f: &[f64]) -> Verdict {
    let (h, per_unit) = (step.span.h.abs(), 1.0 / unit);
    let rounding = 64.0 * f64::EPSILON * h * largest(f.iter().copied());
    let sizes = (0..step.y.len()).map(|at| step.tolerance.at(at, step.y[at].abs().max(step.next[at].abs())));
    let excess = |((slope, f), tolerance): ((&f64, &f64), f64)| {
        h * (slope * per_unit - f) / (4.0 * tolerance + rounding.min(1e4 * tolerance))
    };
    Verdict::of(largest(by_series.iter().zip(f).zip(sizes).map(excess)))
}

impl Taylor {
    pub fn new(order: Option<usize>) -> Self {
        Self { order, unit: 1.0, ..Self::default() }
    }

    fn sum_series(&mut self, step: &mut Step) -> Result<Verdict> {
        const INNER_CHECKS: u32 = 7;
        provide(&mut self.scratch, 4, step.y.len());
        provide(&mut step.memory.history, 1, step.y.len());
        let (Some(series), [rise, slope, state, f]) = (&self.series, &mut self.scratch[..]) else {
            unreachable!("a step follows its proposal")
        };
        let length = step.span.h / self.unit;
        series.evaluate(length, rise, slope);
        // What rounding took from the last step is added to this one, and the new loss found by Knuth's two-sum.
        let parts = step.next.iter_mut().zip(step.y).zip(&mut *rise);
        for (((next, &y), rise), lost) in parts.zip(&step.memory.history[0]) {
            let wanted = *rise + lost;
            *next = y + wanted;
            let added = *next - y;
            *rise = (y - (*next - added)) + (wanted - added);
        }
        step.f.count += 1;
        step.find_slope(END)?;
        let mut verdict = fits(step, slope, self.unit, &step.slopes.at[END]);
        for check in 1..=if self.is_doubtful { INNER_CHECKS } else { 0 } {
            if verdict == Verdict::Accepted {
                // By the golden ratio, so that no period fits them all.
                let fraction = (f64::from(check) * 0.618_033_988_75).fract();
                series.evaluate(fraction * length, state, slope);
                state.iter_mut().zip(step.y).for_each(|(state, y)| *state += y);
                step.f.derivative(step.span.at(fraction), state, f)?;
                verdict = fits(step, slope, self.unit, f);
            }
        }
        let (next, h) = (&mut step.memory.steps.next, step.span.h.abs());
        // The stand-in starts from the first length.
        *next = match (verdict, step.rejected) {
            (Verdict::Accepted, _) => next.min(2.0 * h),
            (_, 0) => h / 2.0,
            _ => 2.0 * h,
        };
        if verdict == Verdict::Accepted {
            std::mem::swap(&mut step.memory.history[0], rise);
        }
        Ok(verdict)
    }
}

impl Stepper for Taylor {
    fn propose(&mut self, step: &mut Step) -> Result<()> {
        const EXPONENT: u64 = 0x7ff << 52;
        let series = match &mut self.series {
            Some(series) => series,
            none => {
                let order = self.order.unwrap_or_else(|| best_order(step.tolerance.relative));
                none.insert(series_of(step.f.system, step.span.start, step.y, order)?)
            }
        };
        budget::spend(series.cost()[0] / 200)?;
        self.unit = f64::from_bits(step.memory.steps.next.to_bits() & EXPONENT)
            .clamp(f64::MIN_POSITIVE, 1.0 / f64::MIN_POSITIVE);
        series.expand(step.span.start, step.y, self.unit);
        let reach = reach(series, step);
        (self.stands_in, self.is_doubtful) = (reach.is_none(), series.may_mislead || reach == Some(FURTHEST));
        if let Some(reach) = reach {
            step.memory.steps.next = self.unit * reach;
        }
        Ok(())
    }

    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        self.stands_in |= step.rejected >= 2;
        if !self.stands_in {
            return self.sum_series(step);
        }
        step.memory.history.clear();
        self.stand_in.get_or_insert_with(|| RungeKutta::new(&DOP853)).step(step)
    }

    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        match (&mut self.stand_in, &self.series) {
            (Some(stand_in), _) if self.stands_in => stand_in.fit(step, out),
            (_, Some(series)) => {
                out.begin(&[0.0; HIGHEST_ORDER + 1]);
                out.push(1.0, step.y);
                series.append_scaled(step.span.h / self.unit, &mut out.coefficients);
                Ok(())
            }
            _ => step.fit_cubic(out),
        }
    }

    fn fit_can_wait(&self) -> bool {
        !self.stands_in
    }

    fn forget(&mut self) {
        self.series = None;
    }
}
