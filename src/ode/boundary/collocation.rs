//! Collocation: on each interval of a mesh, a quartic that meets the equation at four Gauss points.
//!
//! Its error is O(h⁵), and O(h⁸) at the mesh. f is never called at an end, which may be singular.
//! Intervals are split where the quartic strays from the equation, and the result counts only once
//! halving them all changes nothing.

use std::sync::LazyLock;

use super::{Boundary, no_convergence};
use crate::error::{Error, Result};
use crate::kernel::Enclosure;
use crate::numerics::{Goal, Lu, Newton, Problem, Sampling, Variable, is_finite, largest};
use crate::ode::interpolant::Interpolant;
use crate::ode::vectors::accumulate;
use crate::ode::{Cost, Solution, Span, Stats};
use crate::text;

const MAX_UNKNOWNS: usize = 400_000;
const STAGES: usize = 4;
static NODES: [f64; STAGES + 1] = [
    0.0,
    0.069_431_844_202_973_71,
    0.330_009_478_207_571_87,
    0.669_990_521_792_428_1,
    0.930_568_155_797_026_2,
];

/// The weight of the value at each node in the quartic at θ, and in its slope.
fn weights(theta: f64) -> [[f64; STAGES + 1]; 2] {
    let both: [_; STAGES + 1] = std::array::from_fn(|own| {
        NODES.iter().filter(|&&node| node != NODES[own]).fold([1.0, 0.0], |[value, slope], node| {
            [value * (theta - node), slope * (theta - node) + value].map(|part| part / (NODES[own] - node))
        })
    });
    [0, 1].map(|which| both.map(|pair| pair[which]))
}

/// Those of the slope at each Gauss point, and then of the value at the end.
static EQUATIONS: LazyLock<[[f64; STAGES + 1]; STAGES + 1]> = LazyLock::new(|| {
    std::array::from_fn(|row| NODES.get(row + 1).map_or(weights(1.0)[0], |&node| weights(node)[1]))
});

/// A mesh, and the state at each node of each interval and then at the end.
struct Curve {
    mesh: Vec<f64>,
    values: Vec<f64>,
}

fn spans(mesh: &[f64]) -> impl Iterator<Item = Span> {
    mesh.windows(2).map(|ends| Span::between(ends[0], ends[1]))
}

/// out = Σ weight × the state at each node, for weights that sum to `sum`. Differences are taken
/// first, so that a fine mesh loses no digits.
fn weigh(states: &[f64], weights: &[f64], sum: f64, out: &mut [f64]) {
    let (first, others) = states.split_at(out.len());
    for (i, out) in out.iter_mut().enumerate() {
        let rises = others.iter().skip(i).step_by(first.len()).map(|value| value - first[i]);
        *out = sum * first[i] + rises.zip(&weights[1..]).map(|(rise, weight)| rise * weight).sum::<f64>();
    }
}

impl Curve {
    fn sample(mesh: Vec<f64>, mut state: impl FnMut(f64) -> Result<Vec<f64>>) -> Result<Self> {
        let times = spans(&mesh).flat_map(|span| NODES.map(|node| span.at(node))).chain(mesh.last().copied());
        Ok(Self { values: times.map(&mut state).collect::<Result<Vec<_>>>()?.concat(), mesh })
    }

    fn len(&self) -> usize {
        self.values.len() / ((STAGES + 1) * (self.mesh.len() - 1) + 1)
    }

    fn intervals(&self) -> impl Iterator<Item = (Span, &[f64])> {
        spans(&self.mesh).zip(self.values.chunks((STAGES + 1) * self.len()))
    }

    fn split(&self, pieces: &[usize]) -> Result<Self> {
        let cuts = spans(&self.mesh)
            .zip(pieces)
            .flat_map(|(span, &count)| (0..count).map(move |cut| span.at(cut as f64 / count as f64)));
        let solution = self.solution();
        Self::sample(cuts.chain(self.mesh.last().copied()).collect(), |time| solution.at(time))
    }

    fn solution(&self) -> Solution {
        let (len, mut interpolant) = (self.len(), Interpolant::default());
        let mut solution = Solution::new(self.mesh[0], &self.values[..len]);
        for (span, states) in self.intervals() {
            interpolant.begin(&NODES);
            states.chunks(len).for_each(|state| interpolant.push(1.0, state));
            interpolant.finish();
            solution.add_piece(span, &interpolant);
            solution.report(span.start, &states[..len]);
        }
        let (end, last) = (self.mesh[self.mesh.len() - 1], &self.values[self.values.len() - len..]);
        solution.report(end, last);
        solution.reach(end, last);
        solution
    }
}

struct Equations<'a, 'b> {
    problem: &'a mut Boundary<'b>,
    mesh: Vec<f64>,
    len: usize,
    units: &'a [f64],
    lu: Lu<f64>,
    cost: Cost,
}

impl Equations<'_, '_> {
    fn ends(&self, values: &[f64]) -> Vec<f64> {
        [&values[..self.len], &values[values.len() - self.len..]].concat()
    }

    fn solve(&mut self, curve: &mut Curve) -> Result<bool> {
        self.mesh.clone_from(&curve.mesh);
        Newton::default().solve(self, &mut curve.values, 60)
    }

    /// Into how many pieces each interval must go. Its error is about h/20 of its largest defect.
    fn pieces(&mut self, curve: &Curve) -> Result<Vec<usize>> {
        let [mut state, mut slope, mut wanted] = [self.len; 3].map(|len| vec![0.0; len]);
        let places = [1e-6, 0.2, 0.5, 0.8, 1.0 - 1e-6].map(|theta| (theta, weights(theta)));
        let count = |(span, states): (Span, &[f64])| {
            let mut error = 0.0;
            for (theta, [of_value, of_slope]) in &places {
                weigh(states, of_value, 1.0, &mut state);
                weigh(states, of_slope, 0.0, &mut slope);
                self.problem.function.evaluate(&[span.at(*theta)], &state, &mut wanted)?;
                let errors = (0..self.len)
                    .map(|i| (slope[i] - span.h * wanted[i]) / 20.0 / (self.units[i] + state[i].abs()));
                error = largest(errors.chain([error]));
            }
            self.cost.evaluations += places.len() as u64;
            let needed = (error / self.problem.tolerance).powf(0.2).ceil();
            Ok(if error.is_nan() { 2 } else { needed.clamp(1.0, 4.0) as usize })
        };
        curve.intervals().map(count).collect()
    }

    /// Splits the intervals too along which y may pass a narrow feature of f, between the samples.
    fn split_at_features(&mut self, curve: &Curve, pieces: &mut [usize]) {
        /// Beyond this, the bounds are most likely too wide to tell.
        const MAX_INTERVALS: usize = 10_000;
        let (len, tolerance, [a, b]) = (self.len, self.problem.tolerance, self.problem.span);
        let Some((bounds, values)) = self.problem.function.bounds() else { return };
        if !bounds.may_hide_features() || pieces.len() >= MAX_INTERVALS {
            return;
        }
        let mut end = vec![0.0; len];
        for ((span, states), pieces) in curve.intervals().zip(pieces) {
            weigh(states, &EQUATIONS[STAGES], 1.0, &mut end);
            let path = |i: usize| {
                let off_chord =
                    |node: usize| states[node * len + i] - states[i] - NODES[node] * (end[i] - states[i]);
                Enclosure::curve([states[i], end[i]], 1.5 * largest((1..=STAGES).map(off_chord)))
            };
            let input = |slot: usize| match slot {
                // An end may lie on a jump.
                0 => Enclosure::line([1e-6, 1.0 - 1e-6].map(|theta| span.at(theta))),
                _ if slot <= len => path(slot - 1),
                _ => Enclosure::constant(values[slot]),
            };
            let may_hide = |(i, slope): (usize, &Enclosure)| {
                let allowed = tolerance * (self.units[i] + states[i].abs());
                slope.cause.is_hidden()
                    && (allowed..f64::INFINITY).contains(&(slope.roughness * span.h.abs()))
            };
            if span.h.abs() > 1e-9 * a.abs().max(b.abs()) && bounds.run(input).enumerate().any(may_hide) {
                *pieces = 4;
            }
        }
    }
}

impl Problem for Equations<'_, '_> {
    fn residual(&mut self, values: &[f64], out: &mut [f64]) -> Result<()> {
        self.problem.context.check_interrupt()?;
        let (len, mut slope) = (self.len, vec![0.0; self.len]);
        let (conditions, rows) = out.split_at_mut(len);
        let ends = self.ends(values);
        self.problem.conditions.evaluate(&[], &ends, conditions)?;
        for (index, (span, rows)) in spans(&self.mesh).zip(rows.chunks_mut((STAGES + 1) * len)).enumerate() {
            let states = &values[index * (STAGES + 1) * len..][..(STAGES + 2) * len];
            for (row, (out, own)) in rows.chunks_mut(len).zip(states.chunks(len).skip(1)).enumerate() {
                weigh(states, &EQUATIONS[row], f64::from(row == STAGES), out);
                if row < STAGES {
                    self.problem.function.evaluate(&[span.at(NODES[row + 1])], own, &mut slope)?;
                    accumulate(out, -span.h, &slope);
                } else {
                    accumulate(out, -1.0, own);
                }
            }
            self.cost.evaluations += STAGES as u64;
        }
        Ok(())
    }

    fn linearise(&mut self, values: &[f64]) -> Result<bool> {
        let (len, ends, mut entries) = (self.len, self.ends(values), Vec::new());
        let mut add = |row: usize, column: usize, slope: f64| {
            entries.push((row as u32, column as u32, if slope.is_finite() { slope } else { 0.0 }))
        };
        let far = values.len() - 2 * len;
        self.problem.conditions.jacobian(&[], &ends, len, &mut |row, column, slope| {
            add(row, column + if column < len { 0 } else { far }, slope)
        })?;
        for (index, span) in spans(&self.mesh).enumerate() {
            let first = index * (STAGES + 1) * len;
            for (row, weights) in EQUATIONS.iter().enumerate() {
                let own = first + (row + 1) * len;
                for (node, &weight) in weights.iter().enumerate() {
                    (0..len).for_each(|i| add(own + i, first + node * len + i, weight));
                }
                if row < STAGES {
                    let (time, state) = (span.at(NODES[row + 1]), &values[own..][..len]);
                    self.problem.function.jacobian(&[time], state, len, &mut |i, j, slope| {
                        add(own + i, own + j, -span.h * slope)
                    })?;
                } else {
                    (own..own + len).for_each(|i| add(i, i, -1.0));
                }
            }
        }
        Ok(self.lu.factor(values.len(), entries.iter().copied()))
    }

    fn solve(&mut self, rhs: &mut [f64]) {
        self.lu.solve(rhs);
    }

    fn tolerate(&self, magnitudes: &mut [f64]) {
        let sizes: Vec<f64> = (0..self.len)
            .map(|i| self.units[i] + largest(magnitudes.iter().skip(i).step_by(self.len).copied()))
            .collect();
        let share = (1e-3 * self.problem.tolerance).clamp(1e-15, 1e-9);
        magnitudes.iter_mut().zip(sizes.iter().cycle()).for_each(|(allowed, size)| *allowed = share * size);
    }
}

const CURE: &str = "give a closer guess, such as the solution of an easier problem, or raise `tol`";

/// The places, between the ends, at which f jumps or has a narrow feature whatever y is.
fn features(equations: &mut Equations) -> Result<Vec<f64>> {
    let ([a, b], unknowns) = (equations.problem.span, vec![Variable::Unknown; equations.len]);
    let variables = [&[Variable::Axis(0)], &unknowns[..]].concat();
    let Some(mut features) = equations.problem.function.features(&variables) else { return Ok(Vec::new()) };
    let goal = Goal { sampling: Sampling::Adaptive, tolerance: 0.0, max_work: 100_000_000 };
    let partition = features.partition(&[[a.min(b), a.max(b)]], 0, goal)?;
    let places = [partition.jumps, partition.cuts].concat();
    if partition.unsearched.is_some() || 2 * places.len() * (STAGES + 1) * equations.len > MAX_UNKNOWNS {
        return Err(Error::diverged("the equation of `solve_bvp` has too many jumps or peaks for a mesh")
            .with_help("replace what varies so finely by its mean"));
    }
    Ok(places)
}

/// So many even intervals, and the features too. A feature takes the place of an even cut that is near it.
fn first_mesh([a, b]: [f64; 2], count: u32, features: &[f64]) -> Vec<f64> {
    let mut cuts: Vec<_> =
        (1..count).map(|cut| Some(a + (b - a) * (f64::from(cut) / f64::from(count)))).collect();
    for place in features.iter().map(|feature| (feature - a) / (b - a) * f64::from(count)) {
        let nearest = (place.round() as usize).checked_sub(1).and_then(|cut| cuts.get_mut(cut));
        nearest.and_then(|cut| cut.take_if(|_| (place - place.round()).abs() < 0.25));
    }
    let mut mesh: Vec<f64> = cuts.into_iter().flatten().chain(features.iter().copied()).collect();
    mesh.sort_by(|first, second| if a < b { first.total_cmp(second) } else { second.total_cmp(first) });
    let is_same = |first: f64, second: f64| (first - second).abs() <= 1e-12 * first.abs();
    mesh.retain(|&cut| !is_same(cut, a) && !is_same(cut, b));
    mesh.dedup_by(|first, second| is_same(*first, *second));
    [&[a], &mesh[..], &[b]].concat()
}

/// From the guess, on ever finer meshes.
fn first_solution(equations: &mut Equations) -> Result<Curve> {
    let features = features(equations)?;
    let is_smooth =
        equations.problem.function.bounds().is_some_and(|(bounds, _)| !bounds.may_hide_features());
    for &count in if is_smooth { &[12, 96, 768][..] } else { &[192, 768] } {
        let mesh = first_mesh(equations.problem.span, count, &features);
        let mut curve = Curve::sample(mesh, |time| equations.problem.guess_at(time))?;
        if equations.solve(&mut curve)? {
            return Ok(curve);
        }
        if !is_finite(&curve.values) {
            let message =
                "`solve_bvp` did not converge: the equation or the conditions are not finite at the guess";
            return Err(Error::diverged(message).with_help("give another guess"));
        }
    }
    Err(no_convergence("Newton's method found no solution near the guess", CURE))
}

pub(super) fn solve(problem: &mut Boundary, units: &[f64]) -> Result<Solution> {
    let (len, tolerance) = (units.len(), problem.tolerance);
    let mut equations =
        Equations { problem, mesh: Vec::new(), len, units, lu: Lu::default(), cost: Cost::default() };
    let (mut curve, mut disagreements) = (first_solution(&mut equations)?, 0);
    for _ in 0..100 {
        let mut pieces = equations.pieces(&curve)?;
        equations.split_at_features(&curve, &mut pieces);
        let is_check = pieces.iter().all(|&count| count == 1);
        pieces.iter_mut().for_each(|count| *count += usize::from(is_check));
        let is_too_fine = spans(&curve.mesh).any(|span| span.h.abs() < 1e3 * f64::EPSILON * span.start.abs());
        let unknowns = pieces.iter().sum::<usize>() * (STAGES + 1) * len;
        if is_too_fine || disagreements > 5 || unknowns > MAX_UNKNOWNS {
            break;
        }
        curve = curve.split(&pieces)?;
        let before = curve.values.clone();
        if !equations.solve(&mut curve)? {
            let reason = "the solution on a coarse mesh has none near it on a finer one";
            return Err(no_convergence(reason, CURE));
        }
        let pairs = curve.values.iter().zip(before).zip(units.iter().cycle());
        let change = largest(pairs.map(|((now, then), unit)| (now - then) / (unit + now.abs())));
        // Halving leaves a 32nd of the error.
        if is_check && change <= 8.0 * tolerance {
            let mut solution = curve.solution();
            solution.stats =
                Stats::new("collocation", Cost { steps: curve.mesh.len() as u64 - 1, ..equations.cost });
            return Ok(solution);
        }
        disagreements += usize::from(is_check);
    }
    let intervals = text::count(curve.mesh.len() - 1, "interval");
    Err(no_convergence(&format!("the solution still changes on a mesh of {intervals}"), CURE))
}
