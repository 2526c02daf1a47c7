//! One try at a step: its forces, its impulses, and its error.

use super::MAX_TURNS;
use super::drives::Drives;
use super::impulses::{Middle, Problem, WarmStart};
use crate::constraints::joints::JointRows;
use crate::constraints::{
    Combination, Configuration, ConstraintSolver, ConstraintSystem, JointTrees, Owner, RowKind, TreeLoads,
    six,
};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{Columns, Loads, Stage};
use crate::numerics::{Six, is_finite, largest};
use crate::ode::Span;

/// What the change of the applied forces within a step may leave: in radians, or as a share of the scene's finest length.
const MAX_ERROR: f64 = 1e-4;
/// What a step may make or lose, as a share of the kinetic energy, and of what its impacts take.
const MAX_ENERGY_ERRORS: [f64; 2] = [1e-3, 0.25];
/// A gap is taken as flat where its bodies turn by less in a step. A body that pivots so loses up to 0.2% of its weight's work.
const MIN_TURN_FOR_CURVATURE: f64 = 0.004;
/// The angles that changes of speed make in a step: one so small that the energy needs no check, and one that was so
/// badly foreseen that the forces are found again.
const CALM: f64 = 2e-4;
const SURPRISE: f64 = 0.01;

/// The trees are placed in its middle, until it is finished.
pub(super) struct Step<'a> {
    solver: ConstraintSolver<'a>,
    trees: &'a mut JointTrees,
    warm_start: &'a WarmStart<'a>,
    span: Span,
    start: Start<'a>,
    middle: Configuration,
    drives: Drives,
    /// How the speeds are foreseen to change.
    foreseen: Vec<f64>,
    /// The rates of the variables.
    rates: Vec<f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Start<'a> {
    pub y: &'a [f64],
    pub configuration: &'a Configuration,
    pub speeds: &'a [f64],
}

pub(super) struct Taken {
    pub end: Vec<f64>,
    pub problem: Problem,
    /// As a share of what is allowed.
    pub error: f64,
}

struct Solution {
    changes: Vec<f64>,
    problem: Problem,
    blocks: usize,
    /// Whether each servo has found its way to or from its bound.
    is_settled: bool,
}

impl<'a> Step<'a> {
    pub fn begin(
        solver: ConstraintSolver<'a>,
        trees: &'a mut JointTrees,
        start: Start<'a>,
        warm_start: &'a WarmStart,
        span: Span,
    ) -> Self {
        let (middle, mut drives) = (
            trees.moved(start.configuration, start.speeds, span.h / 2.0),
            Drives::new(solver.cx, trees, span),
        );
        trees.place(&middle);
        drives.factor(trees);
        let rates = vec![0.0; solver.cx.variables.len()];
        Self { solver, trees, warm_start, span, start, middle, drives, foreseen: Vec::new(), rates }
    }

    /// `None` if it `may_refuse`, and a shorter one is needed.
    pub fn take(mut self, system: &mut ConstraintSystem, may_refuse: bool) -> Result<Option<Taken>> {
        let (cx, h, speeds) = (self.solver.cx, self.span.h, self.start.speeds);
        let (mut applied, before) = self.foresee(system)?;
        let mut is_repeated = false;
        let (solution, inertial, mut error) = loop {
            let (inertial, error) = self.find_forces(system, &mut applied, before.as_ref())?;
            if may_refuse && error > 1.0 {
                return Ok(None);
            }
            let solution = self.solve(system, &applied, &inertial)?;
            if h * self.greatest_turn(|axis| solution.changes[axis] - self.foreseen[axis]) <= SURPRISE
                || std::mem::replace(&mut is_repeated, true)
            {
                break (solution, inertial, error);
            }
            self.foreseen = solution.changes;
        };
        let Solution { changes, problem, blocks, is_settled } = solution;
        let ends: Vec<f64> = speeds.iter().zip(&changes).map(|(speed, change)| speed + change).collect();
        if may_refuse && !(is_settled && h * self.greatest_turn(|axis| changes[axis]) <= 4.0 * MAX_TURNS[0]) {
            return Ok(None);
        }
        let work = (h * self.greatest_turn(|axis| changes[axis]) > CALM)
            .then(|| self.trees.work_of_others([speeds, &changes], &inertial, h));
        let (mut reached, moves) =
            (self.trees.moved(&self.middle, &ends, h / 2.0), problem.correction(blocks)?);
        let is_corrected = self.clamp(&mut reached, 1e-7) || moves.is_some();
        let mut end =
            if work.is_some() || !is_corrected { self.state_at(&reached, &ends)? } else { Vec::new() };
        if let Some(work) = work {
            let [change, size] = self
                .trees
                .energy_change(cx, [self.start.y, &end].map(|y| Columns::compact(y, cx.body_count())));
            error = error.max(
                (change - work).abs() / (MAX_ENERGY_ERRORS[0] * size + MAX_ENERGY_ERRORS[1] * problem.loss()),
            );
        }
        if may_refuse && error > 1.0 {
            return Ok(None);
        }
        if let Some(moves) = moves.map(|scaled| self.trees.unscale(&scaled)) {
            reached = self.trees.moved(
                &reached,
                &moves,
                (2.0 * MAX_TURNS[0] / self.greatest_turn(|axis| moves[axis])).min(1.0),
            );
        }
        if is_corrected {
            self.clamp(&mut reached, f64::INFINITY);
            end = self.state_at(&reached, &ends)?;
        }
        Ok(Some(Taken { end, problem, error }))
    }

    /// The largest of these amounts, among the axes that turn.
    #[inline]
    fn greatest_turn(&self, amount: impl Fn(usize) -> f64) -> f64 {
        largest((0..self.trees.len()).filter(|&axis| !self.trees.is_linear(axis)).map(amount))
    }

    /// Takes back what the sweeps have left of each limit's error, unless that is over `most`. True if one is.
    fn clamp(&self, reached: &mut Configuration, most: f64) -> bool {
        let mut is_beyond = false;
        for combination in &self.trees.combinations {
            let limits = self.solver.cx.joints.items()[combination.joint].options.limits;
            if let Some((axis, [low, high])) = self.trees.axis_of(combination).zip(limits) {
                match reached.values[axis].clamp(low, high) {
                    within if (within - reached.values[axis]).abs() <= most => reached.values[axis] = within,
                    _ => is_beyond = true,
                }
            }
        }
        is_beyond
    }

    /// The state at the end.
    fn state_at(&mut self, configuration: &Configuration, speeds: &[f64]) -> Result<Vec<f64>> {
        self.trees.place(configuration);
        let y = self.state(self.start.y, self.span.end, speeds)?;
        if is_finite(&y) {
            return Ok(y);
        }
        let (time, at) =
            (crate::text::short(self.span.start), y.iter().position(|it| !it.is_finite()).unwrap_or(0));
        Err(Error::diverged(format!(
            "{} is not finite after t = {time}",
            self.solver.cx.describe_component(at)
        ))
        .with_help("look for a force, an effort or a target that grows without bound"))
    }

    /// Reads the bodies, and the joints that are left as rows.
    fn read_system(&mut self, stage: &Stage, system: &mut ConstraintSystem) -> Result<()> {
        let ConstraintSystem { bodies, rows, contacts, .. } = system;
        bodies.read(stage, self.solver.forces, &self.solver.constraints.colliders.planes);
        rows.clear();
        contacts.clear();
        for &(place, is_limit_alone) in &self.trees.others {
            JointRows::new(stage, self.solver.forces, bodies, true, rows).add_joint(place)?;
            rows.retain(|row| !is_limit_alone || row.is_unilateral() || row.owner != Owner::Joint(place));
        }
        Ok(())
    }

    /// The springs and the forces, and the efforts of the system's rows.
    fn applied_loads(&mut self, stage: &Stage, system: &ConstraintSystem) -> Result<TreeLoads> {
        let (cx, forces, mut loads) = (self.solver.cx, &mut *self.solver.forces, self.trees.no_loads());
        if cx.springs.len() + cx.forces.len() > 0 {
            let mut columns = vec![0.0; 3 * cx.body_count()];
            let mut pushes = Loads::new(&mut columns, cx.body_count());
            forces.add_to(stage, &mut pushes, false)?;
            for row in forces.free_rows() {
                let torque =
                    cx.bodies.items()[row].spin.map_or(Vec3::zeros(), |spin| forces.torques.0[spin as usize]);
                self.trees.add_load(&mut loads, row, &six(pushes.get(row), torque));
            }
        }
        for row in &system.rows {
            if let RowKind::Effort(effort) = row.kind {
                row.entries
                    .iter()
                    .for_each(|(body, entry)| self.trees.add_load(&mut loads, *body, &(effort * entry)));
            }
        }
        forces.add_rates(stage, &mut self.rates).map(|()| loads)
    }

    /// The state at the end of this time, at these speeds, with the trees as they are placed.
    fn state(&mut self, start: &[f64], time: f64, speeds: &[f64]) -> Result<Vec<f64>> {
        let (cx, mut y) = (self.solver.cx, start.to_vec());
        self.trees.write(cx, speeds, &mut y);
        y[6 * cx.body_count()..]
            .iter_mut()
            .zip(&self.rates)
            .for_each(|(value, rate)| *value += (time - self.span.start) * rate);
        self.solver.forces.prescribe(cx, time, &mut y).map(|()| y)
    }

    fn with_drives(&self, mut loads: TreeLoads) -> TreeLoads {
        self.drives.add_to(&mut loads, (&self.middle, self.start.speeds));
        loads
    }

    /// Foresees the speeds from the forces of the start. Gives the applied loads there, and if those may change within
    /// the step, the same with the drives'.
    fn foresee(&mut self, system: &mut ConstraintSystem) -> Result<(TreeLoads, Option<TreeLoads>)> {
        let (cx, Start { y, configuration, speeds }) = (self.solver.cx, self.start);
        let stage = &Stage::compact(cx, self.span.start, y);
        let may_change = self.trees.has_explicit_forces
            || cx.springs.len() + cx.forces.len() > 0
            || self.solver.forces.may_read_any_body(cx);
        system.rows.clear();
        (!self.trees.others.is_empty()).then(|| self.read_system(stage, system)).transpose()?;
        self.drives.read(&mut self.solver, self.trees, stage, (configuration, speeds))?;
        let applied = self.applied_loads(stage, system)?;
        for _ in 0..2 {
            let mut loads = self.with_drives(applied.clone());
            self.trees.add_inertial_loads(cx, speeds, &mut loads);
            self.warm_start.add_to(self.trees, &system.rows, &mut loads);
            self.foreseen = self.trees.changes(loads, self.span.h);
            if !self.drives.saturate((&self.middle, speeds), &self.foreseen, 0) {
                break;
            }
            self.drives.factor(self.trees);
        }
        let before = may_change.then(|| self.with_drives(applied.clone()));
        Ok((applied, before))
    }

    /// Reads the system in the middle, and the `applied` loads if there were some `before`. Gives the inertial loads, and
    /// the error that the others' change leaves, as a share of what is allowed.
    fn find_forces(
        &mut self,
        system: &mut ConstraintSystem,
        applied: &mut TreeLoads,
        before: Option<&TreeLoads>,
    ) -> Result<(TreeLoads, f64)> {
        let (cx, h, mut error) = (self.solver.cx, self.span.h, 0.0);
        let halfway: Vec<f64> = self
            .start
            .speeds
            .iter()
            .zip(&self.foreseen)
            .map(|(speed, change)| speed + change / 2.0)
            .collect();
        let y = self.state(self.start.y, self.span.at(0.5), &halfway)?;
        let stage = &Stage::compact(cx, self.span.at(0.5), &y);
        self.read_system(stage, system)?;
        if let Some(before) = before {
            self.drives.read(&mut self.solver, self.trees, stage, (&self.middle, &halfway))?;
            *applied = self.applied_loads(stage, system)?;
            let changes = self.trees.changes(self.with_drives(applied.clone()).less(before), h);
            let size = |axis: usize| -> f64 {
                if self.trees.is_linear(axis) { self.solver.constraints.finest_length } else { 1.0 }
            };
            error = h / 3.0 * largest(changes.iter().enumerate().map(|(axis, change)| *change / size(axis)))
                / MAX_ERROR;
        }
        let mut inertial = self.trees.no_loads();
        self.trees.add_inertial_loads(cx, &halfway, &mut inertial);
        Ok((inertial, error))
    }

    /// Finds the contacts and the impulses.
    fn solve(
        &mut self,
        system: &mut ConstraintSystem,
        applied: &TreeLoads,
        inertial: &TreeLoads,
    ) -> Result<Solution> {
        /// Servos leave their bounds all at once, then one at a time, which can't cycle so easily, and then no more.
        const ROUNDS: [usize; 2] = [4, 12];
        let (cx, h, speeds, len) =
            (self.solver.cx, self.span.h, self.start.speeds, system.bodies.frames.len());
        let gained = self.trees.body_velocities(&self.foreseen, len);
        system.bodies.accelerations.clear();
        system.bodies.accelerations.extend(gained.iter().map(|change| change * (1.0 / h)));
        if self.solver.constraints.colliders.may_meet() {
            system.find_contacts_ahead(&self.solver, h, &vec![0.0; len], MIN_TURN_FOR_CURVATURE)?;
        }
        system.rows.iter_mut().for_each(|row| row.rate -= row.times(&gained) / 2.0);

        let mut reach: Vec<f64> = self.foreseen.iter().map(|change| 2.0 * change.abs() + 1e-3 / h).collect();
        for round in 0.. {
            let middle = Middle { cx, h, configuration: &self.middle, speeds, reach: &reach };
            let mut problem = Problem::new(self.trees, system, &middle, self.warm_start);
            let mut scaled: Vec<Six> = self.trees.scale(self.with_drives(applied.clone().with(inertial)), h);
            problem.solve(&mut scaled)?;
            let changes = self.trees.unscale(&scaled);
            let releases = if round < ROUNDS[0] { usize::MAX } else { usize::from(round < ROUNDS[1]) };
            let has_saturated = self.drives.saturate((&self.middle, speeds), &changes, releases);
            has_saturated.then(|| self.drives.factor(self.trees));
            if !self.widen(&mut reach, &changes) && !has_saturated {
                return Ok(Solution { changes, problem, blocks: scaled.len(), is_settled: releases > 0 });
            }
        }
        unreachable!("each further round holds a servo or a limit")
    }

    /// True if these changes of speed take a coordinate past a limit that was out of `reach`, which then holds them.
    fn widen(&self, reach: &mut [f64], changes: &[f64]) -> bool {
        let is_missed = |it: &Combination| {
            let next = || {
                it.of(&self.middle.values) - it.origin
                    + self.span.h * (it.of(self.start.speeds) + it.of(changes))
            };
            let is_beyond = |[low, high]: [f64; 2]| !(low - 1e-5..=high + 1e-5).contains(&next());
            it.terms.iter().any(|&(axis, _)| changes[axis].abs() > reach[axis])
                && self.solver.cx.joints.items()[it.joint].options.limits.is_some_and(is_beyond)
        };
        let has_missed = self.trees.combinations.iter().any(is_missed);
        reach
            .iter_mut()
            .zip(changes)
            .filter(|_| has_missed)
            .for_each(|(reach, change)| *reach = reach.max(2.0 * change.abs()));
        has_missed
    }
}
