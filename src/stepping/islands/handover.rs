//! What a step by islands takes over from the history, and what it leaves there.

use std::sync::Arc;

use super::history::{IslandHistory, PartHistory, SleepingIsland};
use super::layout::{Layout, applied_rates};
use super::partition::{Mover, Part, PartKind, Partition};
use super::{Stepped, Submodel, sleep};
use crate::collision::Manifolds;
use crate::constraints::{ConstraintSolver, write_rate};
use crate::error::Result;
use crate::model::{Columns, Context, Stage};
use crate::numerics::Six;
use crate::ode::{Memory, Span};
use crate::stepping::policy::gives_mechanisms_to_crowd;
use crate::stepping::{ContactHistory, Phase};
use crate::thresholds::{EVENT_RATE_DECAY, MAX_BODIES_IN_SMALL_ISLAND, MAX_EVENT_RATE, TIME_STEPPING_PERIOD};

/// A part that is as it was goes on. Any other takes the event rate of its busiest body, or the crowd's manifolds.
pub(super) fn inherit(
    cx: &Context,
    old: &IslandHistory,
    whole: &ContactHistory,
    part: &Part,
    submodel: &Submodel,
    span: Span,
) -> PartHistory {
    let bodies: Vec<u64> = submodel.model.bodies.ids().iter().map(|id| id.number()).collect();
    let is_crowd = part.kind == PartKind::Crowd;
    let before = match part.kind {
        PartKind::Crowd => old.parts.iter().find(|it| it.is_crowd),
        PartKind::Flight => old.parts.iter().rev().take(2).find(|it| !it.is_crowd && it.bodies == bodies),
        PartKind::Island => {
            let parts = part.free.iter().filter_map(|&row| old.part_of(cx.bodies.ids()[row].number()));
            parts.max_by(|a, b| a.contact.event_rate.total_cmp(&b.contact.event_rate))
        }
    };
    let same = before.filter(|it| it.bodies == bodies && it.memory.is_consistent(submodel.sources.len() + 1));
    let (mut contact, mut memory) =
        (before.map(|it| it.contact.clone()).unwrap_or_default(), Memory::default());
    let has_woken =
        |it: &&SleepingIsland| it.manifolds.is_some() && bodies.binary_search(&it.bodies[0]).is_ok();
    let woken = old
        .sleepers
        .iter()
        .take_while(|_| is_crowd)
        .filter(has_woken)
        .filter_map(|it| it.manifolds.as_deref());
    if let all @ [_, _, ..] = &[&*contact.manifolds].into_iter().chain(woken).collect::<Vec<_>>()[..] {
        contact.manifolds = Arc::new(Manifolds::merged(all));
    }
    // A mechanism keeps the time-stepping that the world had begun. One that has just left the crowd goes back soon,
    // if its events are still too many.
    if before.is_none() && submodel.model.joints.len() > 0 && gives_mechanisms_to_crowd(cx) {
        if whole.islands.is_none() {
            contact.time_stepping_until = whole.time_stepping_until;
        }
        let was_in_crowd = |crowd: &PartHistory| {
            part.free.iter().any(|&row| crowd.bodies.binary_search(&cx.bodies.ids()[row].number()).is_ok())
        };
        if old.parts.last().is_some_and(|last| last.is_crowd && was_in_crowd(last)) {
            (contact.event_rate, contact.last_event) =
                (MAX_EVENT_RATE - TIME_STEPPING_PERIOD * EVENT_RATE_DECAY, span.start);
        }
    }
    let is_own = |number: &u64| submodel.model.surfaces.row_of_number(*number).is_some();
    contact.surfaces.crushed = whole.surfaces.crushed.iter().copied().filter(is_own).collect();
    match same {
        Some(same) if !whole.has_edits => memory = same.memory.clone(),
        _ if is_crowd && !whole.has_edits => contact.phase = Phase::Resolved,
        _ => {
            (contact.phase, contact.warm_start, memory.steps.next) = (Phase::Edited, Arc::default(), span.h);
            // What the step before has left is no bad start.
            contact.is_rough |= whole.is_rough || !whole.has_edits;
        }
    }
    PartHistory { bodies, is_crowd, memory, contact }
}

/// Without its parts. The islands that have come to rest are stopped in `y`.
pub(super) fn next_history(
    solver: &mut ConstraintSolver,
    (layout, movers): (&Layout, &[Mover]),
    (partition, parts): (&Partition, &[Stepped]),
    span: Span,
    start: &[f64],
    y: &mut [f64],
) -> Result<IslandHistory> {
    let (cx, len, mut crowd, mut resting) =
        (solver.cx, solver.cx.body_count(), partition.crowd.clone(), Vec::new());
    let (number, mut homes) = (|row: usize| cx.bodies.ids()[row].number(), Vec::new());
    for (home, Stepped { part, run, .. }) in parts.iter().enumerate() {
        let ends = [Columns::compact(start, len), Columns::compact(y, len)];
        homes.extend(
            part.free.iter().filter(|_| part.kind == PartKind::Island).map(|&row| (number(row), home)),
        );
        for island in sleep::touching_islands(cx, layout, part, run) {
            let is_at_rest = island.is_at_rest(cx, &solver.constraints.colliders, (part, run), ends);
            if part.kind == PartKind::Crowd && (is_at_rest || island.rows.len() > MAX_BODIES_IN_SMALL_ISLAND)
            {
                let until =
                    if is_at_rest { span.start } else { span.end + TIME_STEPPING_PERIOD * cx.settings.dt };
                let places = island
                    .rows
                    .iter()
                    .filter_map(|row| partition.crowd.binary_search_by_key(row, |it| it.0).ok());
                places.for_each(|place| crowd[place].1 = until);
            }
            resting.extend(is_at_rest.then_some(island.rows));
        }
    }
    homes.sort_unstable();
    resting.iter().flatten().for_each(|&row| write_rate(cx, row, &Six::zeros(), &mut y[3 * len..]));
    let sleepers = layout.still_asleep(movers);
    let sleepers = if resting.is_empty() {
        sleepers
    } else {
        let stage = Stage::compact(cx, span.end, y);
        let (rates, colliders) = (applied_rates(solver, &stage)?, &solver.constraints.colliders);
        let crowd = parts
            .iter()
            .find(|it| it.part.kind == PartKind::Crowd)
            .map(|it| it.run.history.contact.manifolds.clone());
        let kept = sleep::manifolds_to_keep(cx, &resting, &crowd.unwrap_or_default());
        let asleep = |(rows, manifolds): (&Vec<usize>, _)| SleepingIsland {
            manifolds,
            bodies: rows.iter().map(|&row| number(row)).collect(),
            fingerprint: layout.fingerprint(&stage, colliders, &rates, rows),
        };
        sleepers.iter().cloned().chain(resting.iter().zip(kept).map(asleep)).collect()
    };
    let crowd =
        crowd.into_iter().filter(|it| it.1 > span.end).map(|(row, until)| (number(row), until)).collect();
    Ok(IslandHistory { sleepers, crowd, parts: Vec::new(), homes })
}
