//! Curves from the user's blending functions, which weigh a window that slides along the points.

use std::sync::Arc;

use super::function::UserFunction;
use super::pieces::{MAX_DEGREE, Pieces};
use super::points::{List, Points, wrong_count};
use super::{AnyCurve, Curve, CurveValue, Form, PieceKind, Point, Traits, evenly, interval_of};
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::text;

pub(super) struct Windows {
    points: Arc<[Point]>,
    width: usize,
    stride: usize,
    /// The first point of the first window.
    first: usize,
    pub breaks: Vec<f64>,
}

impl Windows {
    /// `what` names the curve, for errors.
    pub fn new(list: &List, width: usize, stride: usize, what: &str) -> Result<Self> {
        if !(1..=width).contains(&stride) {
            let message = format!("`stride` must be from 1 to the number of weights, {width}, not {stride}");
            return Err(Error::invalid(message));
        }
        let (len, least) = (list.points.len(), if list.is_closed { stride } else { width });
        list.require_points(least, what)?;
        let (segments, spare) = ((len - least) / stride + 1, (len - least) % stride);
        if spare > 0 {
            let (fewer, more) = (len - spare, len - spare + stride);
            return Err(Error::invalid(format!("{what} needs {fewer} or {more} points, not {len}"))
                .with_help(format!("the first segment takes {least}, and each further one {stride}")));
        }
        // The point of its window at which a segment starts, as far as one does.
        let lead = (width - stride).saturating_sub(1) / 2;
        let breaks = match list.plain_breaks(segments)? {
            Some(breaks) => breaks,
            None => {
                let (times, lead) = (list.distinct_parameters()?, if list.is_closed { 0 } else { lead });
                let times =
                    times[lead..].iter().step_by(stride).take(segments + 1).copied().collect::<Vec<_>>();
                if times.len() <= segments {
                    return Err(wrong_count("times", segments + 1, len, "give the ends of the segments"));
                }
                times
            }
        };
        let first = if list.is_closed { len - lead % len } else { 0 };
        Ok(Self { points: list.points[..].into(), width, stride, first, breaks })
    }

    pub fn points(&self, segment: usize) -> impl Iterator<Item = Point> + '_ {
        (0..self.width)
            .map(move |at| self.points[(self.first + segment * self.stride + at) % self.points.len()])
    }

    fn weigh(&self, segment: usize, weights: &[f64]) -> Point {
        self.points(segment).zip(weights).map(|(point, weight)| *weight * point).sum()
    }

    /// `weights` gives them at a share of a segment.
    fn traits(&self, list: &List, weights: impl Fn(f64) -> Result<Vec<f64>>) -> Result<Traits> {
        const PARTS: usize = 64;
        let shares = (0..=PARTS).map(|index| evenly([0.0, 1.0], index, PARTS));
        let samples = shares.map(|u| Ok((u, weights(u)?))).collect::<Result<Vec<_>>>()?;
        for (u, weights) in &samples {
            all_finite("weights", weights).map_err(|error| error.in_context(|| format!("at u = {u}")))?;
        }
        let worst = |step: usize| {
            let sums = samples.iter().map(|(u, weights)| (*u, weights.iter().step_by(step).sum::<f64>()));
            sums.max_by(|a, b| (a.1 - 1.0).abs().total_cmp(&(b.1 - 1.0).abs()))
                .filter(|(_, sum)| (sum - 1.0).abs() > 1e-9)
        };
        let traits = list.traits([self.breaks[0], self.breaks[self.breaks.len() - 1]]);
        // Hermite's basis takes points and tangents in turn, and only the points' weights sum to one.
        if self.stride == 2 && worst(2).is_none() {
            return Ok(Traits { points: self.points.iter().step_by(2).copied().collect(), ..traits });
        }
        let doubt = worst(1).map(|(u, sum)| {
            let sum = text::rounded(sum, 10);
            Error::invalid(format!("these weights don't sum to one: at u = {u} their sum is {sum}"))
                .with_help("so the curve changes its shape as its points move together; divide by the sum")
        });
        Ok(Traits { doubt, ..traits })
    }
}

struct Blend {
    windows: Windows,
    weights: UserFunction,
}

impl Form for Blend {
    fn expand(&self, u: f64, terms: &mut [Point]) -> Result<()> {
        let (windows, segment) = (&self.windows, interval_of(&self.windows.breaks, u));
        let (start, width) = (windows.breaks[segment], windows.breaks[segment + 1] - windows.breaks[segment]);
        let weights = self.weights.series((u - start) / width, terms.len())?;
        for ((term, weights), order) in terms.iter_mut().zip(weights.chunks(windows.width)).zip(0..) {
            *term = windows.weigh(segment, weights) / width.powi(order);
        }
        Ok(())
    }

    fn breaks(&self) -> Result<Vec<f64>> {
        let shares: Vec<f64> =
            self.weights.breaks()?.into_iter().filter(|share| (1e-14..1.0 - 1e-14).contains(share)).collect();
        let within = |ends: &[f64]| {
            let (start, width) = (ends[0], ends[1] - ends[0]);
            [start].into_iter().chain(shares.iter().map(move |share| start + share * width))
        };
        Ok(self.windows.breaks.windows(2).flat_map(within).collect())
    }

    fn piece_kind(&self) -> PieceKind {
        self.weights.piece_kind
    }
}

/// The weights of each Bézier point, from those of each power: uᵏ = Σⱼ C(j, k) / C(n, k) Bⱼ(u).
fn to_bernstein(by_power: &[&[f64]]) -> Vec<Vec<f64>> {
    let degree = by_power.len() - 1;
    let row = |point: usize| {
        let (mut weights, mut share) = (by_power[0].to_vec(), 1.0);
        for (power, row) in by_power.iter().enumerate().take(point + 1).skip(1) {
            share *= (point + 1 - power) as f64 / (degree + 1 - power) as f64;
            weights.iter_mut().zip(*row).for_each(|(weight, more)| *weight += share * more);
        }
        weights
    };
    (0..=degree).map(row).collect()
}

fn describe(width: usize, stride: usize) -> String {
    format!("a blend of {} with a stride of {stride}", text::count(width, "weight"))
}

impl<V: CurveValue<Rate = V>> Points<V> {
    /// Weighs a window of points by `weights`, as u goes from 0 to 1; then slides it on by `stride`.
    /// Its derivatives come from samples.
    pub fn blend(
        self,
        stride: usize,
        weights: impl Fn(f64) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<Curve<V>> {
        let len = weights(0.0).len();
        self.blend_by(stride, UserFunction::called(len, [0.0, 1.0], move |u| Ok(weights(u))))
    }

    pub(crate) fn blend_by(self, stride: usize, weights: UserFunction) -> Result<Curve<V>> {
        self.build(|list| {
            let windows = Windows::new(list, weights.len, stride, &describe(weights.len, stride))?;
            let traits = windows.traits(list, |u| Ok(weights.series(u, 1)?.into_vec()))?;
            Ok(AnyCurve::new(Blend { windows, weights }, traits))
        })
    }

    /// The same with the weights U M, where U = [uⁿ .. u 1] and `rows` are those of M.
    pub fn blend_matrix(self, stride: usize, rows: &[impl AsRef<[f64]>]) -> Result<Curve<V>> {
        let by_power: Vec<&[f64]> = rows.iter().rev().map(AsRef::as_ref).collect();
        let width = by_power.first().map_or(0, |row| row.len());
        if width == 0 || by_power.len() > MAX_DEGREE || by_power.iter().any(|row| row.len() != width) {
            let message = "a blending matrix needs 1 to 1000 rows of one length, which is not 0";
            return Err(Error::invalid(message)
                .with_help("it has a row for each power of u, highest first, and a column for each point"));
        }
        self.build(|list| {
            let (windows, bernstein) =
                (Windows::new(list, width, stride, &describe(width, stride))?, to_bernstein(&by_power));
            let weight = |u: f64, at: usize| by_power.iter().rev().fold(0.0, |sum, row| sum * u + row[at]);
            let traits = windows.traits(list, |u| Ok((0..width).map(|at| weight(u, at)).collect()))?;
            let pieces = Pieces::new(windows.breaks.clone(), by_power.len() - 1, |segment, controls| {
                controls.extend(bernstein.iter().map(|weights| windows.weigh(segment, weights)));
            })?;
            Ok(AnyCurve::new(pieces, traits))
        })
    }
}
