//! All species on their grid, with the reaction between them, as one system for the integrators.

use std::ops::Range;
use std::sync::Arc;

use super::lines::Lines;
use super::problem::{Equation, Problem};
use super::reaction::{Reaction, Reactor};
use crate::error::Result;
use crate::numerics::largest;
use crate::ode::{Entry, ErrorScales, Formulas, Jacobian, Linearisation, Manifold, Rates};
use crate::text;

/// The state is each species' u in turn, and then each one's uₜ if they are waves.
pub(super) struct Species {
    pub all: Vec<Lines>,
    /// Where each one's u lies.
    pub ranges: Vec<Range<usize>>,
    /// What each one's part of the state is counted in.
    pub units: Vec<f64>,
    pub reactor: Option<Reactor>,
    /// Times are kept within this, so that a step sees data on its own side of a jump.
    pub window: [f64; 2],
}

impl Species {
    pub fn new(problems: &[Arc<Problem>], reaction: Option<Reaction>) -> Result<Self> {
        let all = problems.iter().cloned().map(Lines::new).collect::<Result<Vec<_>>>()?;
        let mut end = 0;
        let next = |lines: &Lines| {
            end += lines.weights.len();
            end - lines.weights.len()..end
        };
        let is_active = |index| all.iter().any(|lines| lines.unknowns.number(index).is_some());
        let reactor = reaction.map(|reaction| {
            Reactor::new(reaction, &problems[0], (0..problems[0].grid.len()).map(is_active).collect())
        });
        let (ranges, units) = (all.iter().map(next).collect(), vec![1.0; all.len()]);
        Ok(Self { ranges, units, all, reactor, window: [f64::NEG_INFINITY, f64::INFINITY] })
    }

    /// The first one's, for what they share.
    pub fn problem(&self) -> &Arc<Problem> {
        &self.all[0].problem
    }

    /// Whether any of the data change with time.
    pub fn is_driven(&self) -> bool {
        self.all.iter().any(|lines| lines.problem.is_driven())
            || self.reactor.as_ref().is_some_and(|reactor| reactor.reaction.varies_in_time)
    }

    /// The count of all unknown values of u.
    pub fn len(&self) -> usize {
        self.ranges.last().map_or(0, |range| range.end)
    }

    pub fn start(&self) -> Result<Vec<f64>> {
        let parts = (0..self.problem().equation as usize)
            .flat_map(|order| self.all.iter().map(move |it| it.start(order)));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat())
    }

    /// A bound on the eigenvalues of the Jacobian at the start: that of M⁻¹ K, and that of the reaction.
    pub fn stiffest(&mut self, y: &[f64]) -> Result<[f64; 2]> {
        let spread = self.all.iter().map(Lines::stiffest).collect::<Result<Vec<_>>>()?;
        let jacobian = self.reaction_jacobian(0.0, y)?;
        let sums = jacobian.chunks(self.all.len()).map(|row| row.iter().map(|slope| slope.abs()).sum());
        Ok([largest(spread), largest(sums)])
    }

    fn reaction_jacobian(&mut self, time: f64, y: &[f64]) -> Result<Vec<f64>> {
        let Some(reactor) = &mut self.reactor else { return Ok(Vec::new()) };
        for ((lines, range), &unit) in self.all.iter_mut().zip(&self.ranges).zip(&self.units) {
            lines.prepare(time, (&y[range.clone()], unit))?;
        }
        reactor.jacobian(time, &self.all.iter().map(|lines| &lines.values[..]).collect::<Vec<_>>())
    }

    fn within_window(&self, time: f64) -> f64 {
        time.max(self.window[0]).min(self.window[1])
    }
}

impl Rates for Species {
    fn positions(&self) -> usize {
        if self.problem().equation == Equation::Wave { self.len() } else { 0 }
    }

    fn acceleration(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let time = self.within_window(t);
        for ((lines, range), &unit) in self.all.iter_mut().zip(&self.ranges).zip(&self.units) {
            lines.rates(time, (&y[range.clone()], unit), &mut out[range.clone()])?;
            if unit != 1.0 {
                out[range.clone()].iter_mut().for_each(|rate| *rate /= unit);
            }
        }
        let Self { all, ranges, units, reactor: Some(reactor), .. } = self else { return Ok(()) };
        let values: Vec<&[f64]> = all.iter().map(|lines| &lines.values[..]).collect();
        reactor.rates(time, &values, |index, own, rate| {
            if let Some(number) = all[own].unknowns.number(index) {
                out[ranges[own].start + number] += rate / units[own];
            }
        })
    }

    fn derivative(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        let (rates, rest) = out.split_at_mut(self.positions());
        rates.copy_from_slice(&y[y.len() - rates.len()..]);
        self.acceleration(t, y, rest)
    }

    fn describe(&self, component: usize) -> String {
        let component = component % self.len();
        let own = self.ranges.partition_point(|range| range.end <= component);
        let (lines, name) =
            (&self.all[own], if self.all.len() == 1 { "u".into() } else { format!("u[{own}]") });
        let place = lines.problem.grid.place(lines.unknowns.nodes[component - self.ranges[own].start]);
        format!("{name} at {}", text::list(&place[..lines.problem.grid.dimensions()]))
    }

    fn check_interrupt(&self) -> Result<()> {
        self.problem().context.check_interrupt()
    }

    fn ignores_velocity(&self) -> bool {
        self.positions() > 0
    }
}

impl Linearisation for Species {
    /// M u⁽ᵏ⁾ = f − K u + M r, with each row over its own share of the mass.
    fn linearise(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        let (is_wave, count) = (self.positions() > 0, self.all.len());
        let jacobian = self.reaction_jacobian(self.within_window(t), y)?;
        for (own, (lines, range)) in self.all.iter().zip(&self.ranges).enumerate() {
            let (grid, first) = (&lines.problem.grid, range.start as u32);
            let mut add = |row: u32, column: u32, slope: f64| {
                let slope = slope / lines.weights[row as usize];
                let [by_position, by_value] = if is_wave { [slope, 0.0] } else { [0.0, slope] };
                out.entries.push(Entry { row: first + row, column, by_position, by_value });
            };
            lines.stiffness_entries().for_each(|(row, column, k)| add(row, first + column, -k));
            for (row, column, mass) in lines.mass_entries().filter(|_| !jacobian.is_empty()) {
                let index = grid.index(lines.unknowns.nodes[column as usize]);
                for (other, slope) in jacobian[(index * count + own) * count..][..count].iter().enumerate() {
                    if let Some(number) = self.all[other].unknowns.number(index) {
                        let column = (self.ranges[other].start + number) as u32;
                        add(row, column, mass * slope * self.units[other] / self.units[own]);
                    }
                }
            }
            if lines.shares_mass() {
                let scaled =
                    |(row, column, mass)| (first + row, first + column, mass / lines.weights[row as usize]);
                out.inertia.extend(lines.mass_entries().map(scaled));
                out.inertia.extend((first..range.end as u32).map(|row| (row, row, -1.0)));
            }
            out.weights.extend(&lines.weights);
        }
        // With elements one species has a small skew part, which is solved for by iteration.
        out.is_symmetric = count == 1;
        Ok(())
    }
}

impl Formulas for Species {}

impl Manifold for Species {}

impl ErrorScales for Species {}

impl crate::ode::Multirate for Species {}
