//! Finds a pulse or a thin region that a step has passed over, unseen by its stages.
//!
//! Each formula is bounded along the step, by interval arithmetic. Where the bound shows more than one
//! change of branch, or a function too steep for a few samples, that stretch is halved. If its middle then
//! differs from its ends by more than the tolerance allows, the step must end there. The next try has
//! the feature at its end, where the estimate of the error sees it.

use std::sync::LazyLock;

use super::Span;
use super::tolerance::Tolerance;
use crate::error::Result;
use crate::kernel::{Bounds, Cause, Enclosure};
use crate::numerics::Chebyshev;

/// How many states describe a step.
pub(crate) const SAMPLES: usize = 6;

static CHEBYSHEV: LazyLock<Chebyshev<SAMPLES>> = LazyLock::new(Chebyshev::new);

/// A part of a step, by the shares of it at which it starts and ends.
pub(crate) type Stretch = [f64; 2];

/// The dense output at some times of a step, from its start to its end.
#[derive(Default)]
pub(crate) struct Samples {
    pub times: [f64; SAMPLES],
    pub states: [Vec<f64>; SAMPLES],
}

impl Samples {
    /// `state` writes the state at a time.
    pub fn take(
        &mut self,
        [start, end]: [f64; 2],
        len: usize,
        mut state: impl FnMut(f64, &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        self.times = CHEBYSHEV.points(start, end);
        self.states.iter_mut().zip(self.times).try_for_each(|(out, time)| {
            out.resize(len, 0.0);
            state(time, out)
        })
    }

    pub fn time(&self) -> Track {
        Track::line([self.times[0], self.times[SAMPLES - 1]])
    }

    pub fn component(&self, component: usize) -> Track {
        Track::through(self.states.each_ref().map(|state| state[component]))
    }
}

/// One number along a step: its first value, and a Chebyshev series for the rest.
#[derive(Clone, Copy)]
pub(crate) struct Track {
    ends: [f64; 2],
    series: [f64; SAMPLES],
    /// A bound on the second derivative by the share of the step.
    curvature: f64,
}

impl Track {
    pub fn line(ends: [f64; 2]) -> Self {
        Self { ends, series: [0.0; SAMPLES], curvature: 0.0 }
    }

    /// From its values at the times of the [`Samples`].
    pub fn through(values: [f64; SAMPLES]) -> Self {
        let ends = [values[0], values[SAMPLES - 1]];
        if values.iter().all(|&value| value == ends[0]) {
            return Self::line(ends);
        }
        let series = CHEBYSHEV.coefficients(values.map(|value| value - ends[0]));
        // |Tₖ″| ≤ k² (k² − 1) / 3, on a range of 2.
        let curvature = (2..SAMPLES).map(|k| (4 * k * k * (k * k - 1) / 3) as f64 * series[k].abs()).sum();
        Self { ends, series, curvature }
    }

    fn at(&self, share: f64) -> f64 {
        match share {
            0.0 => self.ends[0],
            1.0 => self.ends[1],
            _ if self.curvature == 0.0 => self.ends[0] + share * (self.ends[1] - self.ends[0]),
            _ => {
                // Clenshaw's recurrence.
                let x = 1.0 - 2.0 * share;
                let [b1, b2] =
                    self.series[1..].iter().rfold([0.0; 2], |[b1, b2], c| [c + 2.0 * x * b1 - b2, b1]);
                self.ends[0] + (self.series[0] + x * b1 - b2)
            }
        }
    }

    pub fn over(&self, stretch: Stretch) -> Enclosure {
        let bulge = self.curvature * (stretch[1] - stretch[0]).powi(2) / 8.0;
        Enclosure::curve(stretch.map(|share| self.at(share)), bulge)
    }
}

/// Whether the one output of an event's function may cross zero and back between its samples.
pub(crate) fn may_hide_crossing(bounds: &mut Bounds, input: &dyn Fn(usize, Stretch) -> Enclosure) -> bool {
    let is_in_doubt = |it: &Enclosure| it.cause.is_hidden() && it.range[0] < 0.0 && it.range[1] > 0.0;
    bounds.run(|slot| input(slot, [0.0, 1.0])).any(is_in_doubt)
}

/// Where a step must end, and the width of what lies there, as shares of it.
#[derive(Clone, Copy)]
pub(super) struct Feature {
    pub place: f64,
    pub width: f64,
}

/// The search of one step, to which a system hands each call of its formulas.
pub(crate) struct FeatureSearch<'a> {
    span: Span,
    tolerance: &'a Tolerance,
    ends: [&'a [f64]; 2],
    pub(super) first: Option<Feature>,
    /// Some formula's bounds stayed too wide to tell.
    pub(super) is_inconclusive: bool,
}

/// One output over a stretch.
#[derive(Clone, Copy)]
struct Finding {
    output: usize,
    enclosure: Enclosure,
    /// It holds a change of branch, or something as sudden, that would matter if it lasted.
    has_jump: bool,
}

/// One call of one formula.
struct Call<'a> {
    bounds: &'a mut Bounds,
    input: &'a dyn Fn(usize, Stretch) -> Enclosure,
    /// For each output, the error of its mean over the step that does not matter.
    allowed: &'a dyn Fn(usize) -> f64,
    shortest: f64,
    runs_left: usize,
    /// The end of the last stretch that held a jump.
    last_jump: Option<f64>,
}

/// Why a search ends early.
enum Stop {
    Found(Feature),
    OutOfRuns,
}

impl<'a> FeatureSearch<'a> {
    pub(super) fn new(span: Span, tolerance: &'a Tolerance, ends: [&'a [f64]; 2]) -> Self {
        Self { span, tolerance, ends, first: None, is_inconclusive: false }
    }

    /// The error in the mean of a component's derivative that a step may hide. A jump that the stages
    /// do see leaves about as much.
    pub fn allowed(&self, component: usize) -> f64 {
        let size = self.ends[0][component].abs().max(self.ends[1][component].abs());
        100.0 * self.tolerance.at(component, size) / self.span.h.abs()
    }

    /// Notes a feature, by its place and its width as shares of the step.
    pub fn end_at(&mut self, place: f64, width: f64) {
        if self.first.is_none_or(|first| place < first.place) {
            self.first = Some(Feature { place, width });
        }
    }

    /// `allowed` is that error for each output.
    pub fn examine(
        &mut self,
        bounds: &mut Bounds,
        input: &dyn Fn(usize, Stretch) -> Enclosure,
        allowed: &dyn Fn(usize) -> f64,
    ) -> Result<()> {
        const MAX_RUNS: usize = 400;
        let is_open = |(output, found): &(usize, &Enclosure)| found.roughness > allowed(*output);
        let open: Vec<usize> =
            bounds.run(|slot| input(slot, [0.0, 1.0])).enumerate().filter(is_open).map(|it| it.0).collect();
        let time = self.span.start.abs().max(self.span.end.abs());
        let shortest = 64.0 * f64::EPSILON * time / self.span.h.abs();
        let mut call = Call { bounds, input, allowed, shortest, runs_left: MAX_RUNS, last_jump: None };
        let found = match if open.is_empty() { Ok(Vec::new()) } else { call.search([0.0, 1.0], &open) } {
            Ok(_) => None,
            Err(Stop::Found(feature)) => Some(feature),
            // Jumps that are real but many are taken some at a time.
            Err(Stop::OutOfRuns) => {
                let reached = call.last_jump.filter(|&place| place < 1.0);
                self.is_inconclusive |= reached.is_none();
                reached.map(|place| Feature { place, width: place })
            }
        };
        found.inspect(|feature| self.end_at(feature.place, feature.width));
        crate::platform::budget::spend((1 + MAX_RUNS - call.runs_left) * call.bounds.cost() / 64)
    }
}

impl Call<'_> {
    /// Looks at these outputs, from left to right.
    fn search(&mut self, stretch: Stretch, outputs: &[usize]) -> Result<Vec<Finding>, Stop> {
        /// Not a half, where round numbers would put the edge of a pulse.
        const SPLIT: f64 = 0.485_281_374_238_57;
        self.runs_left = self.runs_left.checked_sub(1).ok_or(Stop::OutOfRuns)?;
        let ([start, end], allowed) = (stretch, self.allowed);
        let (width, middle) = (end - start, start + SPLIT * (end - start));
        let all: Vec<Enclosure> = self.bounds.run(|slot| (self.input)(slot, stretch)).copied().collect();
        let has_jump = |output: usize| all[output].roughness > allowed(output);
        let finding =
            |&output: &usize| Finding { output, enclosure: all[output], has_jump: has_jump(output) };
        let mut findings: Vec<Finding> = outputs.iter().map(finding).collect();
        // A branch that holds only near an end of the step has but one sample, where a ramp may be 0.
        let is_open = |it: &Finding| {
            let may_hide = it.enclosure.cause.is_hidden() || start == 0.0 || end == 1.0;
            may_hide && it.enclosure.roughness * width > allowed(it.output) && width > self.shortest
        };
        let mut open: Vec<&mut Finding> = findings.iter_mut().filter(|it| is_open(it)).collect();
        if !open.is_empty() {
            let outputs: Vec<usize> = open.iter().map(|it| it.output).collect();
            let left = self.search([start, middle], &outputs)?;
            let right = self.search([middle, end], &outputs)?;
            for (whole, (left, right)) in open.iter_mut().zip(left.iter().zip(right)) {
                let Enclosure { ends, roughness, cause, .. } = whole.enclosure;
                let bump = (left.enclosure.ends[1] - ends[0] - SPLIT * (ends[1] - ends[0])).abs();
                // A bump far below the bound is the curve of something smooth, unless the bound is that of a
                // steep function, which can be far too wide.
                let is_sudden = if width < 0.3 {
                    8.0 * bump >= width * roughness
                } else {
                    cause.is_hidden() && 16.0 * bump >= roughness
                };
                let is_narrow =
                    (left.has_jump && right.has_jump) || is_sudden || (cause == Cause::Steep && width < 0.15);
                if is_narrow && bump * width > allowed(whole.output) {
                    return Err(Stop::Found(Feature { place: middle, width }));
                }
                whole.has_jump = left.has_jump || right.has_jump;
            }
        }
        if findings.iter().any(|it| it.has_jump && matches!(it.enclosure.cause, Cause::Switch(_))) {
            self.last_jump = Some(end);
        }
        Ok(findings)
    }
}
