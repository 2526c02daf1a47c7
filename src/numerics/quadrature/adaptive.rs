//! Splits the stretch with the largest error, until the errors sum to little enough.

use std::collections::BTreeMap;

use super::approach::Approach;
use super::panel::{Estimate, Sample, measure};
use super::{Integrand, goal, not_finite};
use crate::error::{Error, Result};
use crate::numerics::Partition;
use crate::text;

const MAX_SPLITS: usize = 200_000;
/// Where floats run out before ten digits are reached, this share of the magnitude will do.
const PASSABLE: f64 = 1e-8;

#[derive(Clone, Copy)]
enum Stretch {
    /// Its ends and its middle.
    Panel([Sample; 3]),
    Approach(Approach),
}

/// How the range is cut at first.
#[derive(Clone, Copy)]
struct Cutting {
    parts: u32,
    /// At all powers of two as well.
    is_fine: bool,
}

/// Marks the error for a stretch where the integrand is not finite.
struct NoValue;

enum Halt {
    /// A singular point that was not declared.
    Found(f64),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

struct Work<'a, 'b> {
    f: &'a mut Integrand<'b>,
    /// By the bits of the error, and then by age.
    open: BTreeMap<(u64, usize), (Stretch, Estimate)>,
    /// Those that no split improves, each with its place.
    closed: Vec<(f64, Estimate)>,
    count: usize,
}

/// With a partition, no feature lies hidden between its cuts. Without one, only more samples can tell.
pub(super) fn integrate(
    f: &mut Integrand,
    mut breaks: Vec<f64>,
    partition: Option<&Partition>,
    tolerance: Option<f64>,
) -> Result<f64> {
    const MAX_FOUND: usize = 100;
    const MAX_PARTS: u32 = 1 << 14;
    /// It takes about this many to find both sides of a pulse.
    const MANY_SPLITS: usize = 50;
    let mut known = Vec::new();
    if let Some(partition) = partition {
        let declared = std::mem::take(&mut breaks);
        let is_apart = |&x: &f64| {
            let next = declared.partition_point(|&other| other < x - 16.0 * f64::EPSILON * x.abs());
            declared.get(next).is_none_or(|&other| other > x + 16.0 * f64::EPSILON * x.abs())
        };
        breaks =
            with_values(f, &partition.jumps)?.into_iter().filter(is_apart).chain(declared.clone()).collect();
        breaks.sort_by(f64::total_cmp);
        known = with_values(f, &partition.cuts)?;
    }
    let (mut cutting, most) = (Cutting { parts: 4, is_fine: false }, breaks.len() + MAX_FOUND);
    let mut earlier: Option<Estimate> = None;
    loop {
        let mut work = Work { f, open: BTreeMap::new(), closed: Vec::new(), count: 0 };
        let laid = breaks.windows(2).try_for_each(|ends| work.lay([ends[0], ends[1]], cutting, &known));
        match laid.and_then(|()| work.refine(tolerance)) {
            Ok((total, _)) if let Some(partition) = partition => {
                let allowed = tolerance.unwrap_or(PASSABLE * total.gross);
                return match partition.unsearched.filter(|unsearched| unsearched.0 > allowed) {
                    Some((_, x)) => Err(too_many_features(x)),
                    None => Ok(total.value),
                };
            }
            // A narrow peak may lie between all the samples.
            Ok((total, _)) if total.gross == 0.0 && !cutting.is_fine => {
                cutting = Cutting { parts: cutting.parts.max(1024), is_fine: true }
            }
            // Where it has found narrow features, more may lie between the samples.
            Ok((total, splits)) => {
                let slack = 2.0 * goal(tolerance, total.value, total.gross) + total.error;
                let is_sure = earlier.replace(total).map_or(splits < MANY_SPLITS, |earlier| {
                    (total.value - earlier.value).abs() <= slack + earlier.error
                });
                if is_sure || cutting.parts >= MAX_PARTS {
                    return Ok(total.value);
                }
                cutting.parts = (8 * cutting.parts).max(splits as u32).min(MAX_PARTS);
            }
            Err(Halt::Found(x)) if breaks.len() < most && !breaks.contains(&x) => {
                breaks.insert(breaks.partition_point(|&other| other < x), x)
            }
            Err(Halt::Found(x)) => return Err(unsettled(x)),
            Err(Halt::Failed(error)) => return Err(error),
        }
    }
}

/// Those of the places beside which the integrand has values. Far out a formula may have overflowed.
fn with_values(f: &mut Integrand, places: &[f64]) -> Result<Vec<f64>> {
    let mut kept = Vec::new();
    for &x in places {
        let offset = if x == 0.0 { 1e-30 } else { 1e-13 * x.abs() };
        kept.extend((f.peek(x - offset)?.is_finite() && f.peek(x + offset)?.is_finite()).then_some(x));
    }
    Ok(kept)
}

fn too_many_features(x: f64) -> Error {
    let x = text::short(x);
    Error::diverged(format!("the integrand has too many jumps or peaks to resolve, as near x = {x}"))
        .with_help("integrate over a shorter range, such as one period, or give a looser `tol`")
}

fn unsettled(x: f64) -> Error {
    let place = if x.is_finite() { format!("near x = {}", text::short(x)) } else { format!("towards {x}") };
    Error::diverged(format!("the integral did not converge {place}")).with_help(
        "it may diverge there; if it is rough, or oscillates without end, give a looser `tol` or change the variable",
    )
}

/// Where to cut at first: evenly, and on a wide range also at powers of two, since its features may be of any size.
fn first_cuts([a, b]: [f64; 2], Cutting { parts, is_fine }: Cutting) -> Vec<f64> {
    let is_wide = is_fine || b - a > 100.0;
    let even = (1..parts).map(|part| a + (b / f64::from(parts) - a / f64::from(parts)) * f64::from(part));
    let powers =
        (if is_fine { -100 } else { 0 }..=if is_fine { 100 } else { 40 }).map(|power| 2f64.powi(power));
    let origins = [0.0, if b.is_finite() { b } else { a }];
    let around = powers.flat_map(|power| origins.map(|origin| [origin - power, origin + power])).flatten();
    let clearance = |end: f64| if end.is_finite() { 1e-3 * end.abs().min(b - a) } else { 0.0 };
    let all = even.chain(around.filter(|_| is_wide)).chain([0.0]);
    let mut cuts: Vec<f64> = all.filter(|&x| a + clearance(a) < x && x < b - clearance(b)).collect();
    cuts.extend([2.0 * a, 2.0 * b].into_iter().filter(|&x| a < x && x < b && (b - a).is_infinite()));
    cuts
}

impl Work<'_, '_> {
    /// Covers the range between two breaks, and cuts it at the `known` places too.
    fn lay(&mut self, ends: [f64; 2], cutting: Cutting, known: &[f64]) -> Result<(), Halt> {
        let mut cuts = first_cuts(ends, cutting);
        cuts.extend(known[known.partition_point(|&x| x <= ends[0])..].iter().take_while(|&&x| x < ends[1]));
        cuts.sort_by(f64::total_cmp);
        cuts.dedup();
        let mut samples =
            cuts.into_iter().map(|x| Ok((x, self.f.peek(x)?))).collect::<Result<Vec<Sample>>>()?;
        for end in ends {
            samples.reverse();
            self.lay_end(&mut samples, end, ends[0] + (ends[1] - end))?;
        }
        samples.windows(2).try_for_each(|pair| self.add_panel([pair[0], pair[1]]))
    }

    /// Goes on from the last of the samples to `end`.
    fn lay_end(&mut self, samples: &mut Vec<Sample>, end: f64, other: f64) -> Result<(), Halt> {
        // Far out, a formula may overflow to NaN where its true value has long been nothing.
        let weight = |sample: &Sample| (sample.0 * sample.1).abs();
        let most = samples.iter().map(weight).filter(|it| it.is_finite()).fold(0.0, f64::max);
        let known = samples.iter().rposition(|sample| sample.1.is_finite());
        if let Some(last) = known.filter(|&at| at + 1 < samples.len() && weight(&samples[at]) < 1e-15 * most)
            && (samples[last + 1].0.abs() > 30.0 && samples[last + 1].1.is_nan() || end.is_infinite())
        {
            samples.truncate(last + 1);
            return Ok(());
        }
        let start = samples.last().map_or(other, |sample| sample.0);
        // The same holds where a formula breaks down by rounding, as exp(x) − 1 does near 0.
        let is_nothing = |&(x, value): &Sample| {
            ((x - if end.is_finite() { end } else { 0.0 }) * value).abs() < 1e-15 * most
        };
        let is_faded = samples.last().is_some_and(is_nothing);
        let lenient = |outcome| match outcome {
            Err(Halt::Failed(error)) if is_faded && error.attachment::<NoValue>().is_some() => Ok(()),
            outcome => outcome,
        };
        if end.is_infinite() {
            return lenient(self.add_approach(Approach { start, end }));
        }
        // Just inside, so that a jump at a break counts for its own side.
        let inward = (f64::EPSILON * end.abs()).max(1e-300).copysign(start - end);
        let [on, near, far] = [0.0, 2.0, 4096.0].map(|ulps| self.f.peek(end + ulps * inward));
        let (on, near, far, approach) = (on?, near?, far?, Approach { start, end });
        let is_singular = !on.is_finite() || !near.is_finite() || near.abs() > 1.05 * far.abs();
        if is_singular && approach.is_resolved() {
            return lenient(self.add_approach(approach));
        }
        samples.push((end, near));
        Ok(())
    }

    fn keep(&mut self, stretch: Stretch, estimate: Estimate) {
        self.count += 1;
        self.open.insert((estimate.error.abs().to_bits(), self.count), (stretch, estimate));
    }

    /// A lone point without a value is a break; a stretch of them is an error.
    fn on_missing_value(&mut self, (x, value): Sample) -> Halt {
        let has_value =
            |side: f64| self.f.peek(x + side * 1e-9 * x.abs().max(1e-9)).is_ok_and(f64::is_finite);
        match [-1.0, 1.0].into_iter().all(has_value) && x.abs() > 1e-30 || x == 0.0 {
            true => Halt::Found(x),
            false if value.is_infinite() && !(1e-15..1e15).contains(&x.abs()) => {
                unsettled(if x.abs() < 1.0 { 0.0 } else { x * f64::INFINITY }).with_attachment(NoValue).into()
            }
            false => not_finite(x, value)
                .with_help("keep the range where it has a value")
                .with_attachment(NoValue)
                .into(),
        }
    }

    fn add_panel(&mut self, mut ends: [Sample; 2]) -> Result<(), Halt> {
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some(&sample) = ends.iter().find(|end| !end.1.is_finite() && end.0 == 0.0) {
            return Err(self.on_missing_value(sample));
        }
        let (estimate, middle) = measure(self.f, ends)?.map_err(|sample| self.on_missing_value(sample))?;
        self.keep(Stretch::Panel([ends[0], middle, ends[1]]), estimate);
        Ok(())
    }

    fn add_approach(&mut self, approach: Approach) -> Result<(), Halt> {
        let estimate = approach.measure(self.f)?.map_err(|sample| self.on_missing_value(sample))?;
        self.keep(Stretch::Approach(approach), estimate);
        Ok(())
    }

    fn total(&self) -> Estimate {
        self.open.values().map(|part| part.1).chain(self.closed.iter().map(|part| part.1)).sum()
    }

    /// With the count of splits.
    fn refine(&mut self, tolerance: Option<f64>) -> Result<(Estimate, usize), Halt> {
        let (mut splits, mut place) = (0, 0.0);
        loop {
            let total = self.total();
            let goal = goal(tolerance, total.value, total.gross);
            let stuck: f64 = self.closed.iter().map(|part| part.1.error).sum();
            let passable = tolerance.map_or(PASSABLE * total.gross, |_| goal);
            if stuck > passable && total.error <= 2.0 * stuck {
                let worst = self.closed.iter().max_by(|a, b| a.1.error.total_cmp(&b.1.error));
                return Err(unsettled(worst.map_or(place, |part| part.0)).into());
            }
            if total.error <= goal + stuck || splits >= MAX_SPLITS {
                let is_passable = total.error <= goal + passable;
                return if is_passable { Ok((total, splits)) } else { Err(unsettled(place).into()) };
            }
            // Summing costs a pass over all, so it is done less often as they grow.
            for _ in 0..=splits / 16 {
                let Some((_, (stretch, estimate))) = self.open.pop_last() else { break };
                place = match stretch {
                    Stretch::Panel(samples) => self.halve(samples, estimate)?,
                    Stretch::Approach(approach) => self.advance(approach, estimate, total.gross)?,
                };
                splits += 1;
            }
        }
    }

    /// Returns its place, as `advance` does.
    fn halve(&mut self, [a, middle, b]: [Sample; 3], estimate: Estimate) -> Result<f64, Halt> {
        let ulps = (b.0 - a.0) / (f64::EPSILON * middle.0.abs()).max(1e-300);
        if (5e5..1e6).contains(&ulps)
            && let Some(x) = self.pole([a.0, b.0], a.1.abs().min(b.1.abs()))?
        {
            return Err(Halt::Found(x));
        }
        if ulps < 8.0 {
            self.closed.push((middle.0, estimate));
        } else {
            self.add_panel([a, middle]).and_then(|()| self.add_panel([middle, b]))?;
        }
        Ok(if middle.0.abs() > 1e12 { middle.0 * f64::INFINITY } else { middle.0 })
    }

    /// The float at which the magnitude peaks, if it still grows in the last digits.
    fn pole(&mut self, [mut a, mut b]: [f64; 2], edge: f64) -> Result<Option<f64>> {
        let mut height =
            |x: f64| self.f.peek(x).map(|value| if value.is_nan() { f64::INFINITY } else { value.abs() });
        let width = b - a;
        for _ in 0..60 {
            let (left, right) = (a + (b - a) / 3.0, b - (b - a) / 3.0);
            if height(left)? < height(right)? { a = left } else { b = right }
        }
        let mut peak = (a, 0.0);
        for x in [a.next_down(), a, a.next_up(), b, b.next_up()] {
            peak = Some((x, height(x)?)).filter(|it| it.1 > peak.1).unwrap_or(peak);
        }
        let beside = height(peak.0 - width / 8.0)?.max(height(peak.0 + width / 8.0)?).max(edge);
        Ok((peak.1 > 1.2 * beside).then_some(peak.0))
    }

    /// Leaves the first octaves to panels.
    fn advance(&mut self, approach: Approach, estimate: Estimate, gross: f64) -> Result<f64, Halt> {
        const STRIDE: usize = 3;
        let rest = Approach { start: approach.after(STRIDE), ..approach };
        let better = match rest.is_resolved() {
            true => Some(rest.measure(self.f)?.map_err(|sample| self.on_missing_value(sample))?),
            false => None,
        };
        // Near an end other than 0 the places are rounded, and that soon outweighs the gain.
        let is_rounded = (rest.start - rest.end).abs() < 1e-3 * rest.end.abs();
        let is_vain = |better: &Estimate| {
            is_rounded && better.error > estimate.error && estimate.error < PASSABLE * gross
        };
        let Some(better) = better.filter(|better| !is_vain(better)) else {
            self.closed.push((approach.end, estimate));
            return Ok(approach.end);
        };
        self.keep(Stretch::Approach(rest), better);
        for octave in 0..STRIDE {
            let [a, b] = [octave, octave + 1].map(|octave| approach.after(octave));
            let ends = [(a, self.f.peek(a)?), (b, self.f.peek(b)?)];
            self.add_panel(ends)?;
        }
        Ok(approach.end)
    }
}
