//! The solver for one connected set of rows.
//!
//! Each round minimises ½|z|² + Σ ψ(w), whose gradient is z − Jᵀ P(λ − ρ w), where P projects on what
//! the law allows. Then λ becomes that projection. Rows are scaled to length 1, so one ρ serves all.

use std::ops::Range;

use nalgebra::Vector2;

use super::{Accuracy, Law, Solved};
use crate::error::Result;
use crate::numerics::envelope::Envelope;
use crate::numerics::{BlockRows, Six, largest};
use crate::platform::simd;
use crate::thresholds::{MAX_GROUPS_WITHOUT_SWEEPS, MAX_SWEEPS};

type Two = Vector2<f64>;

/// One row, with a second of zeros; or the two rows of a friction.
struct Group {
    row: usize,
    law: Law,
    entries: Range<usize>,
    /// What its rows were divided by.
    length: f64,
    offset: Two,
    multiplier: Two,
    limit: f64,
    /// How far that was from its cone in the last round.
    last_step: f64,
    /// w, and how a step changes it.
    slack: Two,
    change: Two,
}

struct Entry {
    /// Its columns.
    start: usize,
    width: usize,
    rows: [Six; 2],
}

#[derive(Default)]
pub(super) struct Island {
    groups: Vec<Group>,
    entries: Vec<Entry>,
    /// Where each block's columns start.
    starts: Vec<usize>,
    matrix: Envelope,
    /// A buffer for the entries of the rows that hold, times the root of their stiffness.
    stiff_rows: Vec<Six>,
    z: Vec<f64>,
    step: Vec<f64>,
    stiffness: f64,
    factors_left: f64,
}

impl Group {
    #[inline]
    fn is_friction(&self) -> bool {
        matches!(self.law, Law::Friction { .. })
    }

    /// P(y), and the directions in which it follows y, each with how closely.
    #[inline]
    fn project(&self, y: Two) -> (Two, [(Two, f64); 2]) {
        let (first, second, none) = ((Two::x(), 1.0), (Two::y(), 1.0), (Two::zeros(), 0.0));
        match self.law {
            Law::Given(_) => (self.limit * Two::x(), [none; 2]),
            Law::AtLeast(_) if y.x <= self.limit => (self.limit * Two::x(), [none; 2]),
            Law::Within(_) if y.x.abs() >= self.limit => (self.limit.copysign(y.x) * Two::x(), [none; 2]),
            Law::Friction { .. } => match y.norm() {
                _ if self.limit == 0.0 => (Two::zeros(), [none; 2]),
                size if size < self.limit => (y, [first, second]),
                size => (self.limit / size * y, [(Two::new(-y.y, y.x) / size, self.limit / size), none]),
            },
            _ => (y, [first, none]),
        }
    }
}

/// `z` has three numbers to spare at its end, so a block of width 3 is read as one of 6, whose rows end in zeros.
#[inline]
fn times(entries: &[Entry], z: &[f64]) -> Two {
    entries.iter().fold(Two::zeros(), |sum, Entry { start, rows, .. }| {
        let z = Six::from_column_slice(&z[*start..][..6]);
        sum + Two::new(rows[0].dot(&z), rows[1].dot(&z))
    })
}

#[inline]
fn add_transposed(entries: &[Entry], by: Two, z: &mut [f64]) {
    for entry in entries {
        let sum = by.x * entry.rows[0] + by.y * entry.rows[1];
        z[entry.start..][..6].iter_mut().zip(sum.as_slice()).for_each(|(z, part)| *z += part);
    }
}

impl Island {
    /// `places` has each entry's block, counted within its island.
    pub fn gather(
        &mut self,
        rows: &BlockRows,
        places: &[usize],
        blocks: usize,
        members: impl Iterator<Item = (usize, Law)>,
        start: &Solved,
    ) -> Result<()> {
        self.groups.clear();
        self.entries.clear();
        let mut widths = vec![3; blocks];
        for (row, law) in members {
            let is_double = matches!(law, Law::Friction { .. });
            let both = |of: &[f64]| Two::new(of[row], if is_double { of[row + 1] } else { 0.0 });
            let length = rows.weight(row).max(if is_double { rows.weight(row + 1) } else { 0.0 }).sqrt();
            let follows_normal =
                self.groups.last().is_some_and(|last| last.row + 1 + usize::from(last.is_friction()) == row);
            if length == 0.0 || (is_double && !follows_normal) {
                continue;
            }
            let (first, own) = (self.entries.len(), rows.entries(row));
            for entry in own.clone() {
                let second = if is_double { rows.values[entry + own.len()] } else { Six::zeros() };
                let rows = [rows.values[entry] / length, second / length];
                if rows.iter().any(|row| row.as_slice()[3..] != [0.0; 3]) {
                    widths[places[entry]] = 6;
                }
                self.entries.push(Entry { start: places[entry], width: 0, rows });
            }
            let (offset, multiplier) = (both(&start.slacks) / length, both(&start.multipliers) * length);
            let entries = first..self.entries.len();
            let limit = match law {
                Law::Within(limit) | Law::AtLeast(limit) | Law::Given(limit) => limit * length,
                _ => 0.0,
            };
            self.groups.push(Group {
                row,
                law,
                entries,
                length,
                offset,
                multiplier,
                limit,
                last_step: 0.0,
                slack: offset,
                change: offset,
            });
        }
        self.lay_out(&widths)
    }

    fn lay_out(&mut self, widths: &[usize]) -> Result<()> {
        self.starts = vec![0];
        widths.iter().enumerate().for_each(|(block, width)| self.starts.push(self.starts[block] + width));
        let mut reaches = self.starts.clone();
        for group in &self.groups {
            let entries = &mut self.entries[group.entries.clone()];
            entries.sort_unstable_by_key(|entry| entry.start);
            let first = self.starts[entries[0].start];
            for entry in entries {
                reaches[entry.start] = reaches[entry.start].min(first);
                (entry.start, entry.width) = (self.starts[entry.start], widths[entry.start]);
            }
        }
        self.z.clear();
        self.z.resize(self.starts[widths.len()] + 3, 0.0);
        let firsts = widths.iter().zip(reaches).flat_map(|(&width, first)| std::iter::repeat_n(first, width));
        self.matrix.lay_out(firsts.collect())
    }

    pub fn solve(&mut self, accuracy: Accuracy, solved: &mut Solved) {
        const MORE_ROUNDS: usize = 25;
        const MIN_FACTORS: f64 = 30.0;
        let is_warm = self.groups.iter().any(|group| group.multiplier != Two::zeros());
        if !is_warm && self.largest_violation() == 0.0 && self.groups.iter().all(|group| group.limit == 0.0) {
            return;
        }
        for index in 0..self.groups.len() {
            if let Law::Friction { may_stick, .. } = self.groups[index].law {
                self.groups[index].limit =
                    if may_stick && !is_warm { f64::INFINITY } else { self.cone(index) };
            }
        }
        self.factors_left = accuracy.max_work / self.matrix.factor_cost();
        if self.factors_left < MIN_FACTORS && self.frictions().next().is_some() {
            self.sweep(accuracy.motion, MAX_SWEEPS);
            return self.report(1e-3 * largest(self.z.iter().copied()), solved);
        }
        // Sweeps share a load unevenly, which would show in a body or two.
        let is_large = self.groups.len() > MAX_GROUPS_WITHOUT_SWEEPS;
        if self.groups.len() == 1 || (is_large && self.frictions().next().is_some()) {
            self.sweep(accuracy.motion, if accuracy.is_swept { 1 } else { 100 });
        }
        let (mut is_met, mut last_error, mut trust, mut scale) = (false, f64::INFINITY, 1.0, 0.0);
        let mut mismatch = f64::INFINITY;
        self.stiffness = 1e3;
        for round in 0..accuracy.friction_rounds + MORE_ROUNDS {
            let is_minimal = self.minimise(accuracy.motion.max(1e-3 * last_error / scale).min(1e-3));
            let moved = self.update_multipliers();
            scale = largest(self.z.iter().copied()).max(1e-3 * self.largest_violation());
            is_met = is_minimal && moved <= self.stiffness * accuracy.motion * scale;
            let last_mismatch = mismatch;
            if round <= accuracy.friction_rounds {
                mismatch = self.mismatch();
            }
            let is_close = round >= accuracy.friction_rounds
                || mismatch <= accuracy.friction.max(1e-15 * self.stiffness) * scale;
            if (is_met && is_close) || self.factors_left < 0.0 {
                break;
            }
            let is_swinging = !is_close && self.follow_cones(trust);
            trust = if is_swinging { f64::max(0.2, 0.6 * trust) } else { f64::min(1.0, 1.2 * trust) };
            let error = moved / self.stiffness;
            let is_slow = !is_met && error > 0.02 * last_error && (is_close || moved > 3.0 * mismatch);
            let is_drifting = !is_close
                && !is_swinging
                && (mismatch / last_mismatch - 1.0).abs() < 0.05
                && self.stiffness < 1e5;
            if is_minimal && (is_slow || is_drifting) {
                self.stiffness = (10.0 * self.stiffness).min(1e11);
            }
            last_error = error;
        }
        solved.is_met &= is_met;
        solved.is_settled &= mismatch <= 1e-3 * scale;
        self.report(1e4 * accuracy.motion * scale, solved);
    }

    /// A slack up to `error` counts as 0.
    fn report(&self, error: f64, solved: &mut Solved) {
        for group in &self.groups {
            let is_error = group.slack.norm() <= error;
            for part in 0..if group.is_friction() { 2 } else { 1 } {
                solved.multipliers[group.row + part] = group.multiplier[part] / group.length;
                solved.slacks[group.row + part] =
                    if is_error { 0.0 } else { group.slack[part] * group.length };
            }
        }
    }

    /// Projected Gauss-Seidel. It is cheap, and soon has the limits of friction about right.
    fn sweep(&mut self, accuracy: f64, most: usize) {
        for group in &self.groups {
            add_transposed(&self.entries[group.entries.clone()], group.multiplier, &mut self.z);
        }
        for _ in 0..most {
            let mut moved = 0.0f64;
            for index in 0..self.groups.len() {
                if self.groups[index].is_friction() {
                    self.groups[index].limit = self.cone(index);
                }
                let group = &mut self.groups[index];
                let entries = &self.entries[group.entries.clone()];
                if group.limit == 0.0 && group.multiplier == Two::zeros() && group.is_friction() {
                    continue;
                }
                let next = group.project(group.multiplier - (group.offset + times(entries, &self.z))).0;
                let change = next - std::mem::replace(&mut group.multiplier, next);
                if change != Two::zeros() {
                    add_transposed(entries, change, &mut self.z);
                    moved = moved.max(change.amax());
                }
            }
            if moved <= accuracy * largest(self.z.iter().copied()) {
                break;
            }
        }
        for group in &mut self.groups {
            group.slack = group.offset + times(&self.entries[group.entries.clone()], &self.z);
        }
    }

    fn largest_violation(&self) -> f64 {
        largest(self.groups.iter().map(|group| match group.law {
            Law::Equal => group.offset.x,
            Law::AtLeast(_) => group.offset.x.min(0.0),
            _ => 0.0,
        }))
    }

    /// The limit that the normal force sets for this group's friction.
    fn cone(&self, index: usize) -> f64 {
        let Law::Friction { mu, .. } = self.groups[index].law else { return 0.0 };
        let normal = &self.groups[index - 1 - usize::from(self.groups[index - 1].is_friction())];
        mu * normal.multiplier.x.max(0.0) / normal.length * self.groups[index].length
    }

    fn frictions(&self) -> impl Iterator<Item = usize> + use<> {
        let all = 0..self.groups.len();
        all.filter(|&index| self.groups[index].is_friction()).collect::<Vec<_>>().into_iter()
    }

    /// How far any friction is from what its cone would give.
    fn mismatch(&self) -> f64 {
        largest(self.frictions().map(|index| {
            let group = &self.groups[index];
            let wanted = (group.multiplier - self.stiffness * group.slack).norm();
            wanted.min(self.cone(index)) - group.multiplier.norm().min(wanted)
        }))
    }

    /// Says whether the limits go back the way that they came.
    fn follow_cones(&mut self, share: f64) -> bool {
        let mut agreement = 0.0;
        for index in self.frictions() {
            let (cone, group) = (self.cone(index), &mut self.groups[index]);
            let step = if group.limit.is_finite() { cone - group.limit } else { 0.0 };
            agreement += step * std::mem::replace(&mut group.last_step, step);
            group.limit = cone - (1.0 - share) * step;
        }
        agreement < 0.0
    }

    /// Returns the largest change.
    fn update_multipliers(&mut self) -> f64 {
        largest(self.groups.iter_mut().map(|group| {
            let next = group.project(group.multiplier - self.stiffness * group.slack).0;
            (std::mem::replace(&mut group.multiplier, next) - next).amax()
        }))
    }

    /// Newton's method. False if it has not finished.
    fn minimise(&mut self, accuracy: f64) -> bool {
        const MAX_STEPS: usize = 20;
        for _ in 0..MAX_STEPS {
            self.newton_step();
            self.factors_left -= 1.0;
            let is_last = largest(self.step.iter().copied()) <= accuracy * largest(self.z.iter().copied());
            for group in &mut self.groups {
                group.change = times(&self.entries[group.entries.clone()], &self.step);
            }
            let (share, is_exact) = self.line_search();
            self.z.iter_mut().zip(&self.step).for_each(|(z, step)| *z += share * step);
            self.groups.iter_mut().for_each(|group| group.slack += share * group.change);
            if is_last || is_exact {
                return true;
            }
        }
        false
    }

    fn newton_step(&mut self) {
        self.step.clear();
        self.step.extend(self.z.iter().map(|z| -z));
        self.matrix.reset(1.0, true);
        simd::widest(
            #[inline(always)]
            || self.assemble(),
        );
        self.matrix.factor(0.0);
        self.matrix.solve(&mut self.step);
    }

    /// Adds the groups' forces to the step, and their stiffness to the matrix. Those between the same bodies are summed first.
    #[inline(always)]
    fn assemble(&mut self) {
        let Self { groups, entries, matrix, stiff_rows, step, stiffness, .. } = self;
        let starts = |group: &Group| entries[group.entries.clone()].iter().map(|entry| entry.start);
        for same in groups.chunk_by(|a, b| starts(a).eq(starts(b))) {
            stiff_rows.clear();
            for group in same {
                let entries = &entries[group.entries.clone()];
                let (force, directions) = group.project(group.multiplier - *stiffness * group.slack);
                add_transposed(entries, force, step);
                for (direction, share) in directions.into_iter().filter(|it| it.1 > 0.0) {
                    let scaled = (*stiffness * share).sqrt() * direction;
                    stiff_rows.extend(
                        entries.iter().map(|entry| scaled.x * entry.rows[0] + scaled.y * entry.rows[1]),
                    );
                }
            }
            let own = &entries[same[0].entries.clone()]
                [..if stiff_rows.is_empty() { 0 } else { same[0].entries.len() }];
            for (index, entry) in own.iter().enumerate() {
                for (other_index, other) in own[..=index].iter().enumerate() {
                    let mut sums = [[0.0; 6]; 6];
                    for row in stiff_rows.chunks_exact(own.len()) {
                        let (first, second) = (row[index].data.0[0], row[other_index].data.0[0]);
                        for (sums, factor) in sums.iter_mut().zip(first) {
                            (0..6).for_each(|at| sums[at] += factor * second[at]);
                        }
                    }
                    for (at, sums) in sums.iter().enumerate().take(entry.width) {
                        let is_diagonal = other_index == index;
                        matrix.add_run(
                            entry.start + at,
                            other.start,
                            &sums[..if is_diagonal { at } else { other.width }],
                        );
                        matrix.diagonal[entry.start + at] += if is_diagonal { sums[at] } else { 0.0 };
                    }
                }
            }
        }
    }

    /// The share of the step at which the function is least, and whether the function is one
    /// parabola all the way there.
    fn line_search(&self) -> (f64, bool) {
        let along: f64 = self.z.iter().zip(&self.step).map(|(z, step)| z * step).sum();
        let length: f64 = self.step.iter().map(|step| step * step).sum();
        let slopes = |share: f64| {
            self.groups.iter().fold([along + share * length, length], |[slope, curve], group| {
                let (force, directions) =
                    group.project(group.multiplier - self.stiffness * (group.slack + share * group.change));
                let bends = directions.iter().map(|(way, share)| share * way.dot(&group.change).powi(2));
                [slope - force.dot(&group.change), curve + self.stiffness * bends.sum::<f64>()]
            })
        };
        let ([steepest, first_curve], mut range, mut share) = (slopes(0.0), [0.0, 1.0], 1.0);
        for _ in 0..30 {
            let [slope, curve] = slopes(share);
            if slope.abs() <= 1e-2 * -steepest || (share == 1.0 && slope < 0.0) || steepest >= 0.0 {
                return (share, share == 1.0 && curve == first_curve);
            }
            range[usize::from(slope > 0.0)] = share;
            let next = share - slope / curve;
            share = if range[0] < next && next < range[1] { next } else { (range[0] + range[1]) / 2.0 };
        }
        (range[0], false)
    }

    /// z, by block.
    pub fn moves(&self) -> impl Iterator<Item = Six> {
        let padded = |z: &[f64]| Six::from_fn(|at, _| z.get(at).copied().unwrap_or(0.0));
        self.starts.windows(2).map(move |ends| padded(&self.z[ends[0]..ends[1]]))
    }
}
