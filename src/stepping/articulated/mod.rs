//! Time-stepping in joint coordinates, for machines: Moreau's midpoint rule, with servos and damping taken implicitly.
//!
//! A step moves half way at the old speeds, finds all forces and impulses there, and moves on at the new speeds. It is
//! of order 2 between impacts, and the joints of the trees hold exactly.

mod drives;
mod impulses;

use super::{StepRequest, StepResult, StepScheme, TimeStepped};
use crate::constraints::joints::JointRows;
use crate::constraints::{
    Configuration, ConstraintSolver, ConstraintSystem, JointTrees, RowKind, TreeLoads, six,
};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{Columns, Loads, Stage};
use crate::numerics::{Six, is_finite, largest};
use crate::ode::{Clock, Cost, Driver, Span};
use crate::platform::budget;
use drives::Drives;
use impulses::{Middle, Problem, WarmStart};

/// In one step, in radians: a body's turn, and a spring's swing.
const MAX_TURNS: [f64; 2] = [0.1, 0.25];
/// What the change of the applied forces within a step may leave: in radians, or as a share of the scene's finest length.
const MAX_ERROR: f64 = 1e-4;
const MAX_PARTS: f64 = 1024.0;
/// A gap is taken as flat where its bodies turn by less in a step. A body that pivots so loses up to 0.2% of its weight's work.
const MIN_TURN_FOR_CURVATURE: f64 = 0.004;

pub(crate) struct Articulated;

impl StepScheme for Articulated {
    fn step(
        &mut self,
        mut solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        budget::count_step()?;
        let mut trees = solver.constraints.trees.take().expect("the policy has found trees");
        let result = solver.with_system(|solver, system| step(solver, &mut trees, system, driver, request));
        solver.constraints.trees = Some(trees);
        result
    }
}

fn step(
    solver: &mut ConstraintSolver,
    trees: &mut JointTrees,
    system: &mut ConstraintSystem,
    driver: &mut Driver,
    request: &StepRequest,
) -> Result<StepResult> {
    let (cx, whole, motion) =
        (solver.cx, request.to_next_tick(), Columns::compact(request.start, solver.cx.body_count()));
    let (start, speeds) = trees.read(cx, motion);
    let turning = largest(solver.forces.free_spins().map(|(_, row)| cx.spin_in(row, motion).1.norm()));
    let rate = (turning / MAX_TURNS[0])
        .max(solver.forces.fastest_spring_rate(cx) / MAX_TURNS[1])
        .max(request.history.step_rate);
    let (mut parts, mut cost) = (
        (whole.h * rate * (1.0 - 1e-9)).ceil().clamp(1.0, MAX_PARTS),
        Cost { steps: 1, rejected: 0, evaluations: 1 },
    );
    let warm_start = &WarmStart::new(&request.history.warm_start);
    let (span, error, mut end, problem) = loop {
        cx.host.check_interrupt()?;
        let span = if parts > 1.0 {
            Span { end: whole.start + whole.h / parts, h: whole.h / parts, ..whole }
        } else {
            whole
        };
        let mut step = Step::begin(solver.reborrow(), trees, (&start, &speeds), span);
        let (loads, error) = step.find_forces(system, request.start, warm_start)?;
        if error <= 1.0 || span.h < cx.settings.dt / MAX_PARTS || Clock::is_too_fine(span.h / 8.0, whole.end)
        {
            let (end, problem) = step.finish(system, loads, warm_start, request.start)?;
            break (span, error, end, problem);
        }
        (parts, cost.rejected, cost.evaluations) = (2.0 * parts, cost.rejected + 1, cost.evaluations + 1);
    };
    let active = solver.constraints.bilateral();
    if system.rows.iter().any(|row| row.kind == RowKind::Bilateral) || trees.has_loose_angles {
        solver.project(&active, span.end, &mut end)?;
    }
    let energy = solver.forces.tracked_energy(cx, span.start, request.start)?;
    solver.forces.count_work(cx, span.end, &mut end, energy)?;
    driver.adopt_chord(span, [request.start, &end], &end, request.memory);
    let mut hits = Vec::new();
    request.wants_hits.then(|| system.add_hits(cx, span.end, &problem.impacts(system), &mut hits));
    let time_stepped = TimeStepped {
        hits: [Vec::new(), hits],
        should_continue: !system.contacts.is_empty(),
        warm_start: problem.forces(system, span.h),
        // The error goes with the cube of the step.
        step_rate: (2.0 * error).min(2.0).cbrt() / span.h,
        ..TimeStepped::default()
    };
    Ok(StepResult { cost, active, time_stepped: Some(time_stepped), ..StepResult::default() })
}

/// One try at a step. The trees are placed in its middle.
struct Step<'a> {
    solver: ConstraintSolver<'a>,
    trees: &'a mut JointTrees,
    span: Span,
    start: &'a Configuration,
    /// Those of the start.
    speeds: &'a [f64],
    middle: Configuration,
    drives: Drives,
    /// How the speeds are foreseen to change.
    foreseen: Vec<f64>,
    /// The rates of the variables.
    rates: Vec<f64>,
}

impl<'a> Step<'a> {
    fn begin(
        solver: ConstraintSolver<'a>,
        trees: &'a mut JointTrees,
        (start, speeds): (&'a Configuration, &'a [f64]),
        span: Span,
    ) -> Self {
        let (middle, mut drives) =
            (trees.moved(start, speeds, span.h / 2.0), Drives::new(solver.cx, trees, span));
        trees.place(&middle);
        drives.factor(solver.cx, trees);
        let rates = vec![0.0; solver.cx.variables.len()];
        Self { solver, trees, span, start, speeds, middle, drives, foreseen: Vec::new(), rates }
    }

    /// Reads the bodies, and the joints that are left as rows.
    fn read_system(&mut self, stage: &Stage, system: &mut ConstraintSystem) -> Result<()> {
        let ConstraintSystem { bodies, rows, contacts, .. } = system;
        bodies.read(stage, self.solver.forces, &self.solver.constraints.colliders.planes);
        rows.clear();
        contacts.clear();
        for &(place, is_limit_alone) in &self.trees.others {
            JointRows::new(stage, self.solver.forces, bodies, true, rows).add_joint(place)?;
            rows.retain(|row| {
                !is_limit_alone || row.is_unilateral() || row.owner != crate::constraints::Owner::Joint(place)
            });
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

    /// Foresees the speeds of the middle from the forces of the start, and reads the system there. Gives the loads there
    /// but for the drives', and the step's error as a share of what is allowed.
    fn find_forces(
        &mut self,
        system: &mut ConstraintSystem,
        y: &[f64],
        warm_start: &WarmStart,
    ) -> Result<(TreeLoads, f64)> {
        let (cx, Span { h, .. }, speeds, stage) =
            (self.solver.cx, self.span, self.speeds, &Stage::compact(self.solver.cx, self.span.start, y));
        let may_change = self.trees.has_explicit_forces
            || cx.springs.len() + cx.forces.len() > 0
            || self.solver.forces.may_read_any_body(cx);
        system.rows.clear();
        (!self.trees.others.is_empty()).then(|| self.read_system(stage, system)).transpose()?;
        self.drives.read(&mut self.solver, self.trees, stage, (self.start, speeds))?;
        let applied = self.applied_loads(stage, system)?;
        let with_drives = |step: &Self, mut loads: TreeLoads| {
            (step.drives.add_to(&mut loads, (&step.middle, speeds)), loads).1
        };
        for _ in 0..2 {
            let mut loads = with_drives(self, applied.clone());
            self.trees.add_inertial_loads(cx, speeds, &mut loads);
            warm_start.add_to(self.trees, &system.rows, &mut loads);
            self.foreseen = self.trees.changes(loads, h);
            if !self.drives.saturate((&self.middle, speeds), &self.foreseen, false) {
                break;
            }
            self.drives.factor(cx, self.trees);
        }
        let before = may_change.then(|| with_drives(self, applied.clone()));

        let halfway: Vec<f64> =
            speeds.iter().zip(&self.foreseen).map(|(speed, change)| speed + change / 2.0).collect();
        let y = self.state(y, self.span.at(0.5), &halfway)?;
        let stage = &Stage::compact(cx, self.span.at(0.5), &y);
        self.read_system(stage, system)?;
        let (mut loads, mut error) = (applied, 0.0);
        if let Some(before) = before {
            self.drives.read(&mut self.solver, self.trees, stage, (&self.middle, &halfway))?;
            loads = self.applied_loads(stage, system)?;
            let changes = self.trees.changes(with_drives(self, loads.clone()).less(&before), h);
            let size = |axis: usize| -> f64 {
                if self.trees.is_linear(axis) { self.solver.constraints.finest_length } else { 1.0 }
            };
            error = h / 3.0 * largest(changes.iter().enumerate().map(|(axis, change)| *change / size(axis)))
                / MAX_ERROR;
        }
        self.trees.add_inertial_loads(cx, &halfway, &mut loads);
        Ok((loads, error))
    }

    /// Finds the contacts and the impulses, and gives the state at the end.
    fn finish(
        &mut self,
        system: &mut ConstraintSystem,
        loads: TreeLoads,
        warm_start: &WarmStart,
        y: &[f64],
    ) -> Result<(Vec<f64>, Problem)> {
        /// After so many rounds no servo leaves its bound again, so that they end.
        const MAX_RELEASES: usize = 3;
        let (cx, h, speeds, len) = (self.solver.cx, self.span.h, self.speeds, system.bodies.frames.len());
        let gained = self.trees.body_velocities(&self.foreseen, len);
        system.bodies.accelerations.clear();
        system.bodies.accelerations.extend(gained.iter().map(|change| change * (1.0 / h)));
        self.solver
            .constraints
            .colliders
            .may_meet()
            .then(|| system.find_contacts_ahead(&self.solver, h, &vec![0.0; len], MIN_TURN_FOR_CURVATURE))
            .transpose()?;
        system.rows.iter_mut().for_each(|row| row.rate -= row.times(&gained) / 2.0);

        let mut reach: Vec<f64> = self.foreseen.iter().map(|change| 2.0 * change.abs() + 1e-3 / h).collect();
        let (changes, problem, blocks): (Vec<f64>, Problem, usize) = (0..)
            .find_map(|round| {
                let mut attempt = || {
                    let middle = Middle { cx, h, configuration: &self.middle, speeds, reach: &reach };
                    let (mut problem, mut all) =
                        (Problem::new(self.trees, system, &middle, warm_start), loads.clone());
                    self.drives.add_to(&mut all, (&self.middle, speeds));
                    let mut scaled: Vec<Six> = self.trees.scale(all, h);
                    problem.solve(&mut scaled)?;
                    let changes = self.trees.unscale(&scaled);
                    let has_saturated =
                        self.drives.saturate((&self.middle, speeds), &changes, round < MAX_RELEASES);
                    has_saturated.then(|| self.drives.factor(cx, self.trees));
                    let has_missed = self.widen(&mut reach, &changes);
                    Ok((!has_saturated && !has_missed).then_some((changes, problem, scaled.len())))
                };
                attempt().transpose() as Option<Result<_>>
            })
            .expect("the rounds end")?;

        let ends: Vec<f64> = speeds.iter().zip(&changes).map(|(speed, change)| speed + change).collect();
        let mut end = self.trees.moved(&self.middle, &ends, h / 2.0);
        if let Some(moves) = problem.correction(blocks)?.map(|scaled| self.trees.unscale(&scaled)) {
            let turn =
                largest(moves.iter().enumerate().filter(|it| !self.trees.is_linear(it.0)).map(|it| *it.1));
            end = self.trees.moved(&end, &moves, (2.0 * MAX_TURNS[0] / turn).min(1.0));
        }
        // What the sweeps have left of a limit's error.
        for combination in
            self.trees.combinations.iter().filter(|it| cx.joints.items()[it.joint].screw(0).is_some())
        {
            let (value, limits) = (
                &mut end.values[combination.terms[0].0],
                cx.joints.items()[combination.joint].options.limits,
            );
            *value = limits.map_or(*value, |[low, high]| value.clamp(low, high));
        }
        self.trees.place(&end);
        let y = self.state(y, self.span.end, &ends)?;
        if !is_finite(&y) {
            let (time, at) =
                (crate::text::short(self.span.start), y.iter().position(|it| !it.is_finite()).unwrap_or(0));
            return Err(Error::diverged(format!(
                "{} is not finite after t = {time}",
                cx.describe_component(at)
            ))
            .with_help("look for a force, an effort or a target that grows without bound"));
        }
        Ok((y, problem))
    }

    /// True if these changes of speed take a coordinate past a limit that was out of `reach`, which then holds them.
    fn widen(&self, reach: &mut [f64], changes: &[f64]) -> bool {
        let is_missed = |it: &&crate::constraints::Combination| {
            let next =
                it.of(&self.middle.values) - it.origin + self.span.h * (it.of(self.speeds) + it.of(changes));
            let is_beyond = self.solver.cx.joints.items()[it.joint]
                .options
                .limits
                .is_some_and(|[low, high]| next < low - 1e-5 || next > high + 1e-5);
            is_beyond && it.terms.iter().any(|&(axis, _)| changes[axis].abs() > reach[axis])
        };
        let has_missed = self.trees.combinations.iter().any(|it| is_missed(&it));
        reach
            .iter_mut()
            .zip(changes)
            .filter(|_| has_missed)
            .for_each(|(reach, change)| *reach = reach.max(2.0 * change.abs()));
        has_missed
    }
}
