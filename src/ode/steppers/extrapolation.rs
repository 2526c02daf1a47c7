//! Bulirsch and Stoer: Gragg's midpoint rule with ever more substeps, extrapolated to none.
//!
//! Run j takes 4j − 2 substeps, so every run has an odd one in the middle. The derivatives there
//! then extrapolate too, which gives dense output (Hairer and Ostermann).

use crate::error::Result;
use crate::ode::interpolant::Interpolant;
use crate::ode::step::{END, START, Step, Stepper, Verdict, growth};
use crate::ode::vectors::{accumulate, advance, provide};

const MIN_RUNS: usize = 3;
const MAX_RUNS: usize = 8;

static NODES: [f64; 2 * MAX_RUNS + 2] = {
    let mut nodes = [0.5; 2 * MAX_RUNS + 2];
    (nodes[0], nodes[1], nodes[2], nodes[3]) = (0.0, 0.0, 1.0, 1.0);
    nodes
};

fn substeps(run: usize) -> usize {
    4 * run - 2
}

/// The evaluations that so many runs take.
fn cost(runs: usize) -> f64 {
    (1 + 2 * runs * runs) as f64
}

/// The latest row of an Aitken-Neville table in h².
#[derive(Default)]
struct Table {
    row: Vec<Vec<f64>>,
    len: usize,
}

impl Table {
    /// Takes `value` from this run, and leaves the best extrapolation in its place.
    fn add(&mut self, run: usize, value: &mut [f64]) {
        provide(&mut self.row, self.len + 1, value.len());
        for (back, older) in self.row[..self.len].iter_mut().enumerate() {
            let weight = 1.0 / ((substeps(run) as f64 / substeps(run - back - 1) as f64).powi(2) - 1.0);
            for (value, older) in value.iter_mut().zip(older) {
                (*value, *older) = (*value + weight * (*value - *older), *value);
            }
        }
        self.row[self.len].copy_from_slice(value);
        self.len += 1;
    }
}

#[derive(Default)]
pub(in crate::ode) struct BulirschStoer {
    end: Table,
    /// The Taylor coefficients in the middle, by the fraction of the step.
    middle: Vec<Table>,
    slopes: Vec<Vec<f64>>,
    /// The last two substeps, and scratch space.
    states: Vec<Vec<f64>>,
    dense: Interpolant,
}

impl BulirschStoer {
    /// Leaves the best end so far in `step.next`.
    fn run(&mut self, step: &mut Step, run: usize) -> Result<()> {
        let ([older, newer, scratch], count) = (&mut self.states[..], substeps(run)) else {
            unreachable!("three states")
        };
        let (h, slopes) = (step.span.h / count as f64, &mut self.slopes);
        slopes[0].copy_from_slice(&step.slopes.at[START]);
        older.copy_from_slice(step.y);
        advance(newer, step.y, h, &slopes[0]);
        for (index, slope) in slopes.iter_mut().enumerate().take(count + 1).skip(1) {
            step.f.derivative(step.span.at(index as f64 / count as f64), newer, slope)?;
            if index == count / 2 {
                scratch.copy_from_slice(newer);
                self.middle[0].add(run, scratch);
            }
            if index < count {
                accumulate(older, 2.0 * h, slope);
                std::mem::swap(older, newer);
            }
        }
        // Gragg's smoothing, without which neither end of the step would be looked at.
        accumulate(older, h, &slopes[count]);
        step.next.iter_mut().zip(older.iter().zip(&*newer)).for_each(|(next, (a, b))| *next = (a + b) / 2.0);
        self.end.add(run, step.next);

        let mut factor = step.span.h;
        for (order, table) in self.middle.iter_mut().enumerate().skip(1).take(2 * run) {
            let differences = &slopes[count / 2 + 1 - order];
            scratch.iter_mut().zip(differences).for_each(|(out, difference)| *out = factor * difference);
            table.add(run, scratch);
            factor *= (count / 2) as f64 / (order + 1) as f64;
            for index in 0..(count + 1).saturating_sub(2 * order) {
                let (lower, upper) = slopes.split_at_mut(index + 2);
                lower[index].iter_mut().zip(&upper[0]).for_each(|(low, high)| *low = high - *low);
            }
        }
        Ok(())
    }

    fn error(&mut self, step: &Step) -> f64 {
        advance(&mut self.states[2], step.next, -1.0, &self.end.row[self.end.len - 2]);
        step.size_of(&self.states[2])
    }

    /// Fits the dense output, and returns the size of its last term.
    fn dense_error(&mut self, step: &mut Step) -> Result<f64> {
        step.find_slope(END)?;
        step.begin_hermite(&mut self.dense, &NODES);
        self.middle.iter().for_each(|table| self.dense.push(1.0, &table.row[table.len - 1]));
        self.dense.finish();
        // θ² (1 − θ)² (θ − ½)ⁿ peaks where (θ − ½)² = n / (4n + 16).
        let power = (self.middle.len() - 1) as f64;
        Ok(step.size_of(self.dense.last()) * (power / (4.0 * power + 16.0)).powf(power / 2.0)
            / (power + 4.0).powi(2))
    }
}

impl Stepper for BulirschStoer {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        let runs = usize::from(step.memory.steps.order / 2).clamp(MIN_RUNS, MAX_RUNS);
        provide(&mut self.states, 3, step.y.len());
        provide(&mut self.slopes, substeps(runs) + 1, step.y.len());
        self.middle.resize_with(2 * runs - 2, Table::default);
        self.middle.iter_mut().chain([&mut self.end]).for_each(|table| table.len = 0);
        step.use_start_slope()?;
        (1..runs).try_for_each(|run| self.run(step, run))?;
        let rougher = self.error(step);
        self.run(step, runs)?;
        let (mut error, power) = (self.error(step), 2 * runs as i32 - 1);

        // The next order is the one that needs the fewest evaluations for a unit of time.
        let reach = |error, power| growth(2.0 * error, power).min(4.0);
        let (lower, same) = (reach(rougher, power - 2), reach(error, power));
        let gain = (cost(runs - 1) / lower) / (cost(runs) / same);
        let (next_runs, mut factor) = match gain {
            ..0.8 if runs > MIN_RUNS => (runs - 1, lower.min(same)),
            1.1.. if runs < MAX_RUNS && error <= 1.0 && step.rejected == 0 => {
                (runs + 1, same * cost(runs + 1) / cost(runs))
            }
            _ => (runs, same),
        };
        if error <= 1.0 {
            error = self.dense_error(step)? / 4.0;
            factor = factor.min(growth(error, power + 2) * cost(next_runs.max(runs)) / cost(runs));
        }
        if error > 1.0 || step.rejected > 0 {
            factor = factor.min(growth(error, power + 2)).min(1.0);
        }
        (step.memory.steps.order, step.memory.steps.next) = (2 * next_runs as u8, factor * step.span.h.abs());
        Ok(Verdict::of(error))
    }

    fn fit(&mut self, _: &mut Step, out: &mut Interpolant) -> Result<()> {
        out.clone_from(&self.dense);
        Ok(())
    }
}
