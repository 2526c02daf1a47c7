//! Between steps: makes the state one that the joints and contacts allow.

use super::history::{ContactHistory, Phase};
use crate::collision::NEAR;
use crate::constraints::{
    ConstraintSolver, ConstraintSystem, Correction, Hit, ImpactRecord, ImpactWindow, Row, RowKind,
    closing_time, slip,
};
use crate::error::{Result, has_failed};
use crate::kernel::tracking;

pub(crate) enum Resolution {
    /// The records are kept while a derivative is being taken.
    Done(Vec<Hit>, Vec<ImpactRecord>),
    /// This joint gives way, and all is to be done again without it.
    Breaks(usize),
}

/// Corrects the positions of the compact state `y`, and resolves the impacts there.
pub(crate) fn resolve_impacts(
    mut solver: ConstraintSolver,
    (t, y): (f64, &mut [f64]),
    history: &ContactHistory,
    is_by_rapier: bool,
    wants_hits: bool,
) -> Result<Resolution> {
    let (cx, is_edited, mut hits) = (solver.cx, history.phase == Phase::Edited, Vec::new());
    let mut records = Vec::new();
    solver.forces.prescribe(cx, t, y)?;
    if is_edited || !history.is_time_stepping(t) {
        let energy = solver.forces.tracked_energy(cx, t, y)?;
        let mut system = correct_positions(&mut solver, t, y, history)?;
        if is_by_rapier {
            return Ok(Resolution::Done(hits, records));
        }
        if let Some(joint) =
            apply_impacts(&mut solver, t, y, &mut system, wants_hits.then_some(&mut hits), &mut records)?
        {
            return Ok(Resolution::Breaks(joint));
        }
        // Correction stops short of what a step's projection reaches.
        if !history.is_time_stepping(t) && !end_creeping(&mut solver, t, y, system)? && is_edited {
            solver.project(&solver.constraints.bilateral(), t, y)?;
        }
        solver.forces.count_work(cx, t, y, energy)?;
    }
    if solver.constraints.may_break {
        let (system, forces) = solver.reactions(t, y, history.is_rough)?;
        return Ok(system
            .overloaded(cx, &forces, 1.0)
            .map_or(Resolution::Done(hits, records), Resolution::Breaks));
    }
    Ok(Resolution::Done(hits, records))
}

fn correct_positions(
    solver: &mut ConstraintSolver,
    t: f64,
    y: &mut [f64],
    history: &ContactHistory,
) -> Result<ConstraintSystem> {
    let (is_edited, system) = (history.phase == Phase::Edited, solver.assemble(t, y, NEAR, false)?);
    if is_edited {
        system.warn_of_violations(solver.cx, t, if history.is_rough { [1e-3, 0.05] } else { [1e-6; 2] });
    }
    let how = if history.is_time_stepping(t) { Correction::ROUGH } else { Correction::FINE };
    let how = Correction { max_rounds: if is_edited { 100 } else { 8 }, keeps_momentum: !is_edited, ..how };
    let system = solver.correct_positions(t, y, system, how)?;
    system.refuse_violations(solver.cx, t).map(|()| system)
}

/// Applies the impulses of what is striking. Gives the joint that they would break.
fn apply_impacts(
    solver: &mut ConstraintSolver,
    t: f64,
    y: &mut [f64],
    system: &mut ConstraintSystem,
    mut hits: Option<&mut Vec<Hit>>,
    records: &mut Vec<ImpactRecord>,
) -> Result<Option<usize>> {
    const MAX_ROUNDS: usize = 30;
    let cx = solver.cx;
    for round in 1.. {
        system.keep_touching();
        let before = if tracking::is_live() { y.to_vec() } else { Vec::new() };
        let mut impulses = solver.impact(t, y, system, &ImpactWindow::default())?;
        if !impulses.solves.is_empty() {
            records.push(system.record(&solver.constraints.colliders, &mut impulses, [&before, y]));
        }
        // A blow counts as a force that lasts for dt.
        if let Some(joint) = system.overloaded(cx, &impulses.sums, cx.settings.dt) {
            return Ok(Some(joint));
        }
        hits.iter_mut().for_each(|hits| system.add_hits(cx, t, &impulses, hits));
        // A path that follows a struck body passes the blow on.
        let is_struck = impulses.sums.iter().any(|&impulse| impulse != 0.0);
        if !(is_struck && solver.forces.has_following_paths) || round == MAX_ROUNDS {
            break;
        }
        solver.forces.prescribe(cx, t, y)?;
        *system = solver.assemble(t, y, 0.0, false)?;
    }
    Ok(None)
}

/// A bounce or a slip that would end within the closing time ends now, which is how infinitely many
/// bounces end. False if there is none.
fn end_creeping(
    solver: &mut ConstraintSolver,
    t: f64,
    y: &mut [f64],
    mut system: ConstraintSystem,
) -> Result<bool> {
    if !system.rows.iter().any(|row| row.is_touching() || matches!(row.kind, RowKind::Motor(_))) {
        return Ok(false);
    }
    solver.accelerate(t, y, &mut system)?;
    let (peak_acceleration, dt) = (system.peak_acceleration(), solver.cx.settings.dt);
    let is_creeping = |(index, row): (usize, &Row)| {
        let speed = match row.kind {
            RowKind::Friction(_) => slip(&system.rows, index).norm(),
            RowKind::Motor(_) => row.rate.abs(),
            _ if row.is_touching() => row.rate.abs(),
            _ => return false,
        };
        speed > row.noise(&system.bodies, dt)
            && speed < 100.0 * peak_acceleration * closing_time(row.tolerance, peak_acceleration, dt)
    };
    if !system.rows.iter().enumerate().any(is_creeping) || system.is_crowded() {
        return Ok(false);
    }
    let (mut system, mut projected) = (solver.assemble(t, y, 0.0, true)?, y.to_vec());
    if let (active, true) = solver.find_active_set(t, y, &mut system, 0.0)?
        && !has_failed(solver.project(&active, t, &mut projected))?
    {
        y.copy_from_slice(&projected);
    }
    Ok(true)
}
