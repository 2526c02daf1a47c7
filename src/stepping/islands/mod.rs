//! Stepping by islands: for one `dt`, each part of the world is stepped alone, by the scheme that suits it.
//!
//! So an event costs what its island does, a pendulum beside a heap keeps its accuracy, and what sleeps costs nothing.

mod handover;
mod history;
mod layout;
mod links;
mod partition;
mod sleep;
mod submodel;
mod trajectory;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::policy::{gives_mechanisms_to_crowd, is_steered};
use super::{StepRequest, StepResult, StepScheme};
use crate::constraints::{ConstraintSolver, Constraints, Hit, SurfaceHistory};
use crate::dynamics::Projection;
use crate::error::Result;
use crate::model::{Columns, Context, JointOptions, Stage};
use crate::ode::{Cost, DenseStep, Driver, Span};
use crate::thresholds::{
    MAX_TIMED_HITS, MIN_BODIES_FOR_ISLANDS, MIN_BODIES_IN_STEERED_STACK, TIME_STEPPING_PERIOD,
};
use handover::{inherit, next_history};
pub(crate) use history::{IslandHistory, PartHistory, SleepingBodies, SleepingIsland};
use layout::Layout;
pub(crate) use partition::PartKind;
use partition::{Mover, Part, Partition, Partitioner};
pub(crate) use submodel::Submodel;
use trajectory::Trajectory;

/// Steps a part as a world of its own. Only a world can, since closures need one to read.
pub(crate) trait PartStepper {
    fn run(&mut self, submodel: &Submodel, y: Vec<f64>, history: PartHistory, span: Span) -> Result<PartRun>;
}

/// What a part has done in one step.
pub(crate) struct PartRun {
    pub y: Vec<f64>,
    pub history: PartHistory,
    pub steps: Vec<DenseStep>,
    pub cost: Cost,
    /// The change of its energy less its work, if that is tracked.
    pub drift: f64,
    pub hits: Vec<Hit>,
    /// When velocities jumped.
    pub jumps: Vec<f64>,
    /// The joints that have changed, each with when it last did.
    pub joints: Vec<(usize, f64, JointOptions)>,
}

/// What such a step leaves for the world.
#[derive(Default)]
pub(crate) struct IslandsStepped {
    pub history: Arc<IslandHistory>,
    /// Each with the time at which hooks are to hear of it, in order.
    pub hits: Vec<(f64, Hit)>,
    /// When some velocity jumps, in order.
    pub jumps: Vec<f64>,
    pub joints: Vec<(usize, JointOptions)>,
    /// Whether some part was time-stepped.
    pub is_rough: bool,
}

/// Caches.
#[derive(Default)]
pub(crate) struct IslandWorkspace {
    layout: Option<Layout>,
    /// Those of the last step, and the revision of the model that they were taken from.
    submodels: (u64, FxHashMap<Part, Arc<Submodel>>),
}

pub(crate) struct ByIslands<'a> {
    pub workspace: &'a mut IslandWorkspace,
    pub stepper: &'a mut dyn PartStepper,
}

/// A part that has been stepped.
struct Stepped {
    part: Part,
    submodel: Arc<Submodel>,
    run: PartRun,
}

impl StepScheme for ByIslands<'_> {
    fn step(
        &mut self,
        mut solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        let (cx, solver) = (solver.cx, &mut solver);
        let (span, history) = (request.to_next_tick(), request.history.islands.clone().unwrap_or_default());
        let layout = self.layout(solver, request)?;
        let (movers, partition, parts) = self.step_parts(solver, &layout, &history, request, span)?;
        let mut y = request.start.to_vec();
        parts.iter().for_each(|it| it.submodel.scatter(&it.run.y, &mut y));
        solver.forces.prescribe(cx, span.end, &mut y)?;
        let mut next =
            next_history(solver, (&layout, &movers), (&partition, &parts), span, request.start, &mut y)?;
        let other_work = count_other_work(solver, &parts, span, request.start, &mut y)?;
        self.workspace.layout = Some(layout);

        let (mut result, mut stepped) = summarise(&parts, span);
        let mut trajectory = Trajectory { span, parts: Vec::new(), other_work };
        for Stepped { submodel, run, .. } in parts {
            trajectory.parts.push((submodel, run.steps));
            next.parts.push(run.history);
        }
        driver.adopt(span, y, Some(Box::new(trajectory)), request.memory);
        stepped.history = Arc::new(next);
        result.islands = Some(stepped);
        Ok(result)
    }
}

impl ByIslands<'_> {
    fn layout(&mut self, solver: &mut ConstraintSolver, request: &StepRequest) -> Result<Layout> {
        let stage = Stage::compact(solver.cx, request.bounds.start, request.start);
        let sleepers = request.history.islands.as_ref().map(|it| it.sleepers.clone()).unwrap_or_default();
        Layout::update(self.workspace.layout.take(), solver, &stage, &sleepers, request.history.has_edits)
    }

    /// Whether the world is large enough for islands to pay, or has several and some need time-stepping.
    pub fn suits(&mut self, solver: &mut ConstraintSolver, request: &StepRequest) -> Result<bool> {
        let (colliders, history) = (&solver.constraints.colliders, request.history);
        if !may_divide(solver.cx) || !colliders.may_meet() {
            return Ok(false);
        }
        if history.islands.is_some() {
            return Ok(true);
        }
        let least = if is_steered(solver.cx) { MIN_BODIES_IN_STEERED_STACK } else { MIN_BODIES_FOR_ISLANDS };
        if (colliders.all.len() < least && history.time_steps == 0)
            || solver.constraints.trees.as_ref().is_some_and(|it| it.is_one_tree())
        {
            return Ok(false);
        }
        let layout = self.layout(solver, request)?;
        let free = || solver.constraints.colliders.all.iter().filter(|&&row| layout.is_free[row]);
        let loose = free().filter(|&&row| !layout.links.group(row).needs_own_method).count();
        let has_several = free().any(|&row| {
            free().next().is_some_and(|&first| layout.links.roots[row] != layout.links.roots[first])
        });
        self.workspace.layout = Some(layout);
        Ok(loose >= least || (has_several && history.time_steps > 0))
    }

    /// Whether it has bodies with joints that collide, and that the crowd solver is to take from time-stepping.
    pub fn has_mechanism(&mut self, solver: &mut ConstraintSolver, request: &StepRequest) -> Result<bool> {
        if !gives_mechanisms_to_crowd(solver.cx)
            || !may_divide(solver.cx)
            || !solver.constraints.colliders.may_meet()
        {
            return Ok(false);
        }
        let layout = self.layout(solver, request)?;
        let has_one = layout.links.is_mechanism(&solver.forces.free_rows().collect::<Vec<_>>());
        self.workspace.layout = Some(layout);
        Ok(has_one)
    }

    /// Where a body has gone further than was foreseen, the parts are found again, and those that differ are stepped.
    fn step_parts(
        &mut self,
        solver: &mut ConstraintSolver,
        layout: &Layout,
        history: &IslandHistory,
        request: &StepRequest,
        span: Span,
    ) -> Result<(Vec<Mover>, Partition, Vec<Stepped>)> {
        let (cx, later) = (solver.cx, prescribed_later(solver, request.start, span)?);
        let Constraints { colliders, surfaces, .. } = &*solver.constraints;
        let partitioner = Partitioner { cx, colliders, surfaces, layout, history, span };
        let mut movers: Vec<Mover> = layout.moving.iter().map(|&row| partitioner.mover(row)).collect();
        for mover in movers.iter_mut().filter(|mover| !layout.is_free[mover.row]) {
            let states = later.iter().map(|(share, y)| (*share, Columns::compact(y, cx.body_count())));
            states.for_each(|(share, state)| {
                _ = partitioner.widen(mover, share, cx.frame_in(mover.row, state), 1.25)
            });
        }
        let (revision, mut known) = std::mem::take(&mut self.workspace.submodels);
        known.retain(|_, _| revision == cx.revision);
        let mut done: FxHashMap<Part, Stepped> = FxHashMap::default();
        for round in 0.. {
            let (partition, mut has_widened) = (partitioner.partition(&mut movers), false);
            for part in &partition.parts {
                if done.contains_key(part) {
                    continue;
                }
                cx.host.check_interrupt()?;
                let submodel = known
                    .remove(part)
                    .unwrap_or_else(|| Arc::new(Submodel::new(cx, &layout.links, part, request.start.len())));
                let inherited = inherit(cx, history, request.history, part, &submodel, span);
                let run = self.stepper.run(&submodel, submodel.gather(request.start), inherited, span)?;
                let is_time_stepped = part.kind == PartKind::Island && run.history.contact.time_steps > 0;
                if is_time_stepped && gives_mechanisms_to_crowd(cx) && layout.links.is_mechanism(&part.free) {
                    let own = movers.iter_mut().filter(|mover| part.free.binary_search(&mover.row).is_ok());
                    own.for_each(|mover| {
                        mover.in_crowd_until = span.start + TIME_STEPPING_PERIOD * cx.settings.dt
                    });
                    has_widened = true;
                }
                // A chain of impacts would take a round for each link.
                let is_all = part.kind == PartKind::Crowd && part.free.len() == cx.body_count();
                has_widened |= !is_all
                    && partitioner.widen_along(
                        &mut movers,
                        part,
                        &submodel,
                        &run,
                        1.25 * 2f64.powi(round / 2),
                    );
                done.insert(part.clone(), Stepped { part: part.clone(), submodel, run });
            }
            if !has_widened {
                let parts: Vec<Stepped> =
                    partition.parts.iter().filter_map(|part| done.remove(part)).collect();
                self.workspace.submodels =
                    (cx.revision, parts.iter().map(|it| (it.part.clone(), it.submodel.clone())).collect());
                return Ok((movers, partition, parts));
            }
        }
        unreachable!("the sweeps only grow, until no part changes")
    }
}

/// The search for islands sees no images.
fn may_divide(cx: &Context) -> bool {
    !(cx.is_frozen() || (cx.settings.periodic.repeats() && cx.settings.particle_collisions))
}

/// The state with the animated bodies where they are at some fractions of the step.
fn prescribed_later(
    solver: &mut ConstraintSolver,
    start: &[f64],
    span: Span,
) -> Result<Vec<(f64, Vec<f64>)>> {
    let shares = [0.25, 0.5, 0.75, 1.0].into_iter().take(if solver.forces.prescribes() { 4 } else { 0 });
    let at = |share: f64| {
        let mut y = start.to_vec();
        solver.forces.prescribe(solver.cx, span.at(share), &mut y).map(|()| (share, y))
    };
    shares.map(at).collect()
}

/// Adds to the work in `y` the change of energy that no part has seen, and gives it.
fn count_other_work(
    solver: &mut ConstraintSolver,
    parts: &[Stepped],
    span: Span,
    start: &[f64],
    y: &mut [f64],
) -> Result<f64> {
    let (cx, work) = (solver.cx, y.len() - 1);
    let energies = solver
        .forces
        .tracked_energy(cx, span.start, start)?
        .zip(solver.forces.tracked_energy(cx, span.end, y)?);
    let drift: f64 = parts.iter().map(|it| it.run.drift).sum();
    let other = energies.map_or(0.0, |(before, after)| (after - before) - (y[work] - start[work]) - drift);
    y[work] += other;
    Ok(other)
}

/// The step is cut where a joint first breaks, since the model changes there.
fn summarise(parts: &[Stepped], span: Span) -> (StepResult, IslandsStepped) {
    let runs = || parts.iter().map(|it| &it.run);
    let changes = || {
        parts.iter().flat_map(|it| {
            it.run.joints.iter().map(|(at, time, options)| (it.submodel.joints[*at], *time, options))
        })
    };
    let end = changes().filter(|it| it.2.is_broken).map(|it| it.1).fold(span.end, f64::min);
    let joints = changes().filter(|it| it.1 <= end).map(|(at, _, options)| (at, options.clone())).collect();
    // A hook that edits the world has the rest of the step taken again, so many hits wait for its end.
    let exact = || parts.iter().filter(|it| it.part.kind != PartKind::Crowd).map(|it| &it.run);
    let are_few = exact().map(|run| run.hits.len()).sum::<usize>() <= MAX_TIMED_HITS;
    let due = |it: &Stepped, hit: &Hit| {
        if are_few && it.part.kind != PartKind::Crowd { hit.time.max(span.start.next_up()) } else { end }
    };
    let mut hits: Vec<_> = parts
        .iter()
        .flat_map(|it| it.run.hits.iter().filter(|hit| hit.time <= end).map(move |hit| (due(it, hit), *hit)))
        .collect();
    hits.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.time.total_cmp(&b.1.time)));
    let mut jumps: Vec<f64> = exact().flat_map(|run| &run.jumps).copied().collect();
    jumps.sort_by(f64::total_cmp);
    let most = |count: fn(&Cost) -> u64| runs().map(|run| count(&run.cost)).max().unwrap_or(0);
    let cost = Cost {
        steps: most(|it| it.steps).max(1),
        rejected: most(|it| it.rejected),
        evaluations: most(|it| it.evaluations),
    };
    let is_rough = runs().any(|run| run.history.contact.time_steps > 0);
    let crushed = runs().flat_map(|run| &run.history.contact.surfaces.crushed).copied().collect();
    let result = StepResult {
        cost,
        surfaces: Some(SurfaceHistory { crushed, ..SurfaceHistory::default() }),
        cut: (end < span.end).then_some(end),
        projection: Projection::Skipped,
        ..StepResult::default()
    };
    (result, IslandsStepped { hits, jumps, joints, is_rough, ..IslandsStepped::default() })
}
