//! Position correction: moves bodies out of each other and onto their joints, and gives them no speed.

use super::system::{Contact, CrowdSystem, Laws};
use super::{JOINT_ERROR, MAX_OVERLAP, MAX_OVERLAP_AT_REST, MIN_SLIP};
use crate::collision::{ContactPoint, Manifolds, NEAR, Pair, Scene, Sweep};
use crate::constraints::{ConstraintSolver, ConstraintSystem, displace, halves};
use crate::error::Result;
use crate::geometry::{ManifoldPoint, Vec3};
use crate::numerics::{ConeLaw, Six, largest};

/// Also makes the velocities ones that the joints allow.
pub(super) fn after_edit(
    solver: &mut ConstraintSolver,
    t: f64,
    y: &mut [f64],
    old: &Manifolds,
) -> Result<Manifolds> {
    solver.forces.prescribe(solver.cx, t, y)?;
    let (_, manifolds, _) = separate(solver, t, y, old, None)?;
    if solver.cx.joints.len() > 0 {
        solver.project_velocities(t, y)?;
    }
    Ok(manifolds)
}

/// Gives the pairs, their manifolds and their contacts after that. Without the `known` pairs, anything may have changed.
pub(super) fn separate(
    solver: &mut ConstraintSolver,
    t: f64,
    y: &mut [f64],
    old: &Manifolds,
    known: Option<&[Pair]>,
) -> Result<(Vec<Pair>, Manifolds, Vec<Contact>)> {
    let (cx, mut system, mut last) = (solver.cx, ConstraintSystem::default(), None::<Manifolds>);
    let (mut pairs, mut has_moved_far) = (known.unwrap_or_default().to_vec(), known.is_none());
    let mut past = Vec::new();
    for round in 0.. {
        cx.host.check_interrupt()?;
        solver.read_joints(t, y, &mut system)?;
        let (colliders, frames) = (&solver.constraints.colliders, &system.bodies.frames);
        let mut sweeps = vec![Sweep::default(); frames.len()];
        colliders
            .all
            .iter()
            .filter(|&&body| colliders.solid(body).is_free)
            .for_each(|&body| sweeps[body].slack = 0.005 * colliders.reach(body));
        let scene = Scene { model: cx, colliders, frames, sweeps: &sweeps };
        if has_moved_far {
            pairs = scene.pairs()?;
        }
        let manifolds = last.as_ref().unwrap_or(old).updated(&scene, &pairs, round == 0 && known.is_none());
        let contacts = Contact::all(&manifolds, &pairs, frames, |pair, _| NEAR / 2.0 * pair.size);
        let depth = largest(contacts.iter().map(|it| it.gap.min(0.0) / it.size));
        let error = largest(system.rows.iter().map(|row| row.violation() / row.size()));
        if round == 0 && known.is_none() {
            with_deepest(&system, &pairs, &contacts).warn_of_violations(cx, t, [1e-3, 0.05]);
        }
        let max_rounds = if depth > NEAR || error > 1e3 * JOINT_ERROR { 60 } else { 8 };
        let is_slow = |it: &Contact| {
            it.bodies.iter().all(|&body| frames[body].vel.norm() * cx.settings.dt < MIN_SLIP * it.size)
        };
        let is_parted = depth <= MAX_OVERLAP
            && !contacts.iter().any(|it| it.gap < -MAX_OVERLAP_AT_REST * it.size && is_slow(it));
        // What is squeezed gets no better.
        past.push(depth.max(error));
        let is_stalled =
            past.len() > 3 && known.is_some() && past[past.len() - 1] > 0.9 * past[past.len() - 4];
        if (is_parted && error <= JOINT_ERROR) || round >= max_rounds || is_stalled {
            with_deepest(&system, &pairs, &contacts).refuse_violations(cx, t)?;
            return Ok((pairs, manifolds, contacts));
        }
        let moves = least_moves(
            &system,
            &contacts,
            if depth <= MAX_OVERLAP { MAX_OVERLAP_AT_REST } else { MAX_OVERLAP },
            solver.constraints.equalities.mass_ratio,
        )?;
        has_moved_far =
            colliders.all.iter().any(|&body| halves(&moves[body]).0.norm() > 0.2 * colliders.reach(body));
        for (body, by) in moves.iter().enumerate().filter(|(_, by)| **by != Six::zeros()) {
            const MAX_ANGLE: f64 = 0.5;
            displace(cx, body, &((MAX_ANGLE / halves(by).1.norm()).min(1.0) * by), y);
        }
        solver.forces.prescribe(cx, t, y)?;
        last = Some(manifolds);
    }
    unreachable!("the rounds are limited")
}

/// By mass. Overlaps that are well within the bound stay, or all of a heap would have to move.
fn least_moves(
    system: &ConstraintSystem,
    contacts: &[Contact],
    bound: f64,
    mass_ratio: f64,
) -> Result<Vec<Six>> {
    let law = |offset: f64, most: f64| ConeLaw {
        offset: Vec3::ith(0, offset),
        bounds: [0.0, most],
        ..ConeLaw::default()
    };
    let laws = Laws {
        contact: &|at| law(contacts[at].gap + 0.3 * bound * contacts[at].size, f64::INFINITY),
        joint: &|at| {
            law(system.rows[at].value, if system.rows[at].is_unilateral() { f64::INFINITY } else { 0.0 })
        },
        needed: 0.1 * bound,
        wanted: &|_| 0.1 * bound,
    };
    Ok(CrowdSystem::new(&system.bodies, &system.rows, contacts, mass_ratio)?.solve(&laws)?.changes)
}

/// For messages: the joints' rows, and that of the deepest contact if it is deep.
fn with_deepest(system: &ConstraintSystem, pairs: &[Pair], contacts: &[Contact]) -> ConstraintSystem {
    let deepest = contacts
        .iter()
        .filter(|it| it.gap < -NEAR * it.size)
        .min_by(|a, b| (a.gap / a.size).total_cmp(&(b.gap / b.size)));
    let mut all = ConstraintSystem { rows: system.rows.clone(), ..ConstraintSystem::default() };
    if let Some(&Contact { pair, bodies, arms, axes, gap, .. }) = deepest {
        let spot =
            ManifoldPoint { point: system.bodies.frames[bodies[0]].pose.pos + arms[0], normal: axes[0], gap };
        (all.bodies, all.contacts) =
            (system.bodies.clone(), vec![ContactPoint { pair: pairs[pair], spot, features: None }]);
        all.add_contact_rows();
    }
    all
}
