//! Finds where a formula jumps, or varies on a scale that samples would miss.
//!
//! Its indicators are bounded by interval arithmetic. Where each stays near its values at the edge of a region,
//! nothing lies hidden inside. That holds however small a feature is beside the rest of the formula.

mod partition;

use std::f64::consts::PI;

pub(crate) use partition::{Goal, Partition};

use crate::kernel::{Bounds, Enclosure, Graph, Scalar, Usage, indicators};

/// The lowest value and the highest.
type Range = [f64; 2];

/// Infinite ranges are searched this far.
pub(crate) const MAX_REACH: f64 = 1e40;

/// What an input of a formula stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Variable {
    /// The coordinate along this axis of a region.
    Axis(usize),
    /// It may be anything, and the features that depend on it are left to the solver.
    Unknown,
    /// The variable of an integral within the formula.
    Inner,
}

/// Their bits among the axes.
const UNKNOWN: u8 = 0x80;
const INNER: u8 = 0x40;

/// How a function will be sampled between two cuts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sampling {
    /// By a method that refines wherever its samples show anything, as they do of waves and of singular points.
    Adaptive,
    /// At a few fixed places.
    Fixed,
}

#[derive(Clone, Copy)]
struct Indicator {
    /// Its place among the outputs of the bounds.
    output: usize,
    usage: Usage,
    /// A bit for each axis that it depends on.
    axes: u8,
}

impl Indicator {
    /// Whether its range over a region is near its range over a part of that.
    fn agrees(self, whole: &[Range], part: &[Range], sampling: Sampling) -> bool {
        let (whole, part) = (whole[self.output], part[self.output]);
        let ratio = if sampling == Sampling::Adaptive { 8.0 } else { 2.0 };
        // Beyond `limit` floats have run out. A NaN differs from nothing.
        let differs = |offset: f64, limit: f64| {
            let [whole, part] = [whole, part].map(|range| magnitudes(range).map(|size| size + offset));
            whole[0] < limit && (part[0] > ratio * whole[0] || whole[1] > ratio * part[1])
        };
        !match self.usage {
            Usage::Branch => whole[0] < part[0] || whole[1] > part[1],
            Usage::Exponent => differs(1.0, 750.0),
            Usage::Divisor => differs(0.0, 1e300),
            Usage::Phase => sampling == Sampling::Fixed && (part[0] - whole[0]).max(whole[1] - part[1]) > PI,
        }
    }
}

/// The least and the greatest.
fn magnitudes([low, high]: Range) -> Range {
    if low <= 0.0 && high >= 0.0 {
        [0.0, high.max(-low)]
    } else {
        [low.abs().min(high.abs()), high.max(-low)]
    }
}

/// A formula as a function on a region, which has a range for each axis.
#[derive(Clone)]
pub(crate) struct Features {
    /// Of the results, and then of the indicators.
    bounds: Bounds,
    results: usize,
    indicators: Vec<Indicator>,
    /// Each input's value, unless it is a variable.
    values: Vec<f64>,
    variables: Vec<Option<Variable>>,
}

impl Features {
    /// `variables` pairs inputs with what they stand for. The others keep their `values`.
    pub fn new(
        graph: &mut Graph,
        results: &[Scalar],
        values: &[f64],
        variables: &[(usize, Variable)],
    ) -> Self {
        let mut by_input = vec![None; values.len()];
        variables.iter().for_each(|&(input, variable)| by_input[input] = Some(variable));
        let mask = |input: usize| match by_input[input] {
            Some(Variable::Axis(axis)) => 1 << axis,
            Some(Variable::Unknown) => UNKNOWN,
            Some(Variable::Inner) => INNER,
            None => 0,
        };
        let mut found = graph.record(|| indicators(results, mask));
        found.retain(|indicator| indicator.mask & UNKNOWN == 0);
        let outputs: Vec<Scalar> = results.iter().copied().chain(found.iter().map(|it| it.value)).collect();
        let found = (results.len()..).zip(&found);
        let indicators =
            found.map(|(output, it)| Indicator { output, usage: it.usage, axes: it.mask }).collect();
        let bounds = Bounds::new(graph, &outputs);
        Self { bounds, results: results.len(), indicators, values: values.into(), variables: by_input }
    }

    /// Adds the features of the results' reciprocals.
    pub fn with_reciprocals(mut self, axes: u8) -> Self {
        let divisor = |output| Indicator { output, usage: Usage::Divisor, axes };
        self.indicators.extend((0..self.results).map(divisor));
        self
    }

    /// Whether some feature depends both on one of the `first` axes and on one of the `second`, which are masks.
    pub fn couples(&self, first: u8, second: u8) -> bool {
        self.indicators.iter().any(|it| it.axes & first != 0 && it.axes & second != 0 && it.axes & INNER == 0)
    }

    /// Whether a few fixed samples follow it along these axes, which are a mask.
    pub fn is_smooth(&mut self, region: &[Range], axes: u8) -> bool {
        if !self.couples(axes, axes) {
            return true;
        }
        let ranges: Vec<Range> = self.bound(region, 0).map(|it| it.range).collect();
        let ends = [0, 1].map(|end| ranges.iter().map(|range| [range[end]; 2]).collect::<Vec<_>>());
        let is_resolved = |it: &Indicator| ends.iter().all(|end| it.agrees(&ranges, end, Sampling::Fixed));
        let mut relevant = self.indicators.iter().filter(|it| it.axes & axes != 0 && it.axes & INNER == 0);
        ranges[..self.results].iter().all(|[low, high]| low == high) || relevant.all(is_resolved)
    }

    /// The results and the indicators, on a path along one axis of a region.
    fn bound<'a>(&'a mut self, region: &'a [Range], along: usize) -> impl Iterator<Item = &'a Enclosure> {
        let (values, variables) = (&self.values, &self.variables);
        let input = move |input: usize| match variables[input] {
            Some(Variable::Axis(axis)) if axis == along => Enclosure::line(region[axis]),
            Some(Variable::Axis(axis)) => Enclosure::within(region[axis]),
            Some(Variable::Unknown | Variable::Inner) => Enclosure::within([-MAX_REACH, MAX_REACH]),
            None => Enclosure::constant(values[input]),
        };
        self.bounds.run(input)
    }
}
