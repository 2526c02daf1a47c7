//! The derivatives of a function that can only be called, from Chebyshev series.
//!
//! Its span is halved around each parameter until a series fits. The cells don't depend on what was
//! asked before, so neither do the answers.

use std::sync::{Arc, LazyLock, Mutex};

use rustc_hash::FxHashMap;

use super::function::Numbers;
use crate::error::Result;
use crate::numerics::{Chebyshev, largest};
use crate::platform::threads::locked;

const POINTS: usize = 17;
static CHEBYSHEV: LazyLock<Chebyshev<POINTS>> = LazyLock::new(Chebyshev::new);

type Call<'a> = &'a dyn Fn(f64) -> Result<Vec<f64>>;

pub(super) struct Fitted {
    span: [f64; 2],
    /// By the bits of their ends.
    cells: Mutex<FxHashMap<[u64; 2], Arc<Cell>>>,
}

struct Cell {
    /// For each number of the function.
    series: Vec<[f64; POINTS]>,
    /// The size of the last coefficients, of the largest, and of what rounding explains.
    tail: f64,
    size: f64,
    rounding: f64,
}

impl Fitted {
    pub fn new(span: [f64; 2]) -> Self {
        Self { span, cells: Mutex::default() }
    }

    fn cell(&self, call: Call, [start, end]: [f64; 2]) -> Result<Arc<Cell>> {
        const MAX_KEPT: usize = 200_000;
        let (cells, key) = (|| locked(&self.cells), [start, end].map(f64::to_bits));
        if let Some(known) = cells().get(&key) {
            return Ok(known.clone());
        }
        let samples = CHEBYSHEV.points(start, end).into_iter().map(call).collect::<Result<Vec<_>>>()?;
        let fit = |part: usize| CHEBYSHEV.coefficients(std::array::from_fn(|at| samples[at][part]));
        let series: Vec<_> = (0..samples[0].len()).map(fit).collect();
        let from = |first: usize| largest(series.iter().flat_map(|terms| terms[first..].iter().copied()));
        let rounding = 4.0 * f64::EPSILON * (from(0) + from(1) * start.abs().max(end.abs()) / (end - start));
        let cell = Arc::new(Cell { tail: from(POINTS - 4), size: from(0), rounding, series });
        let mut cells = cells();
        if cells.len() >= MAX_KEPT {
            cells.clear();
        }
        Ok(cells.entry(key).or_insert(cell).clone())
    }

    /// The ends of the cell that fits around `u`, and that cell.
    fn descend(&self, call: Call, u: f64) -> Result<([f64; 2], Arc<Cell>)> {
        const MAX_HALVINGS: usize = 44;
        let ([start, end], width) = (self.span, self.span[1] - self.span[0]);
        let laps = if (start..=end).contains(&u) { 0.0 } else { ((u - start) / width).floor() };
        let mut ends = self.span.map(|end| end + laps * width);
        let mut cell = self.cell(call, ends)?;
        let size = cell.size;
        for _ in 0..MAX_HALVINGS {
            let middle = ends[0].midpoint(ends[1]);
            if cell.tail <= cell.rounding.max(f64::EPSILON * size.min(1e3 * cell.size)) {
                break;
            }
            let halves = [[ends[0], middle], [middle, ends[1]]];
            let [own, other] = if u < middle { halves } else { [halves[1], halves[0]] };
            let next = self.cell(call, own)?;
            // The function's own noise does not shrink with the cell, on either side.
            if cell.tail < 1e-6 * size
                && next.tail > 0.6 * cell.tail
                && self.cell(call, other)?.tail > 0.6 * cell.tail
            {
                break;
            }
            (ends, cell) = (own, next);
        }
        Ok((ends, cell))
    }

    /// The numbers of each derivative in turn, from the first to that of this order.
    pub fn derivatives(&self, call: Call, u: f64, order: usize) -> Result<Numbers> {
        if order == 0 {
            return Ok(Numbers::new());
        }
        let ([start, end], cell) = self.descend(call, u)?;
        let (x, rate) = (1.0 - 2.0 * (u - start) / (end - start), -2.0 / (end - start));
        let (mut numbers, noise): (Numbers, _) =
            (smallvec::smallvec![0.0; order * cell.series.len()], cell.rounding.max(2.0 * cell.tail));
        for (part, series) in cell.series.iter().enumerate() {
            let last = series.iter().rposition(|term| term.is_nan() || term.abs() > noise);
            let len = last.map_or(0, |last| last + 1);
            let mut series = Numbers::from_slice(&series[..len]);
            for number in numbers[part..].iter_mut().step_by(cell.series.len()) {
                series = differentiate(&series, rate);
                *number = clenshaw(&series, x);
            }
        }
        Ok(numbers)
    }
}

/// dₖ₋₁ = dₖ₊₁ + 2 k cₖ, with d₀ halved.
fn differentiate(series: &[f64], rate: f64) -> Numbers {
    let mut slope: Numbers = smallvec::smallvec![0.0; series.len().saturating_sub(1)];
    for k in (1..series.len()).rev() {
        slope[k - 1] = slope.get(k + 1).unwrap_or(&0.0) + 2.0 * k as f64 * rate * series[k];
    }
    slope.iter_mut().take(1).for_each(|first| *first /= 2.0);
    slope
}

fn clenshaw(series: &[f64], x: f64) -> f64 {
    let (last, before) =
        series.iter().rev().fold((0.0, 0.0), |(last, before), term| (term + 2.0 * x * last - before, last));
    last - x * before
}
