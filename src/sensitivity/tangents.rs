//! Carries tangents through one leg, in parts whose errors are held to a tolerance.

use std::rc::Rc;
use std::sync::Arc;

use super::jumps::refuse_jump;
use super::leg::{Arrival, Part};
use super::scheme::Rates;
use super::{Leg, Scheme};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::Scalar;
use crate::kernel::tracking::{self, Sweep, Vector};
use crate::numerics::largest;
use crate::ode::tableaux;
use crate::platform::budget;
use crate::text;

/// A state with its tangents or adjoints.
#[derive(Clone)]
pub(super) struct Carried {
    pub t: Scalar,
    pub y: Rc<Vec<f64>>,
    pub lanes: Vec<f64>,
}

/// Takes a part from fresh sources, which `sweep` then gets with the result. Only the sweep's own numbers stay.
pub(super) fn through<T>(
    (leg, part): (&Leg, &Part),
    (t, y): (Scalar, &Rc<Vec<f64>>),
    sweep: &mut Sweep,
    carry: impl FnOnce(&mut Sweep, tracking::Mark, &Vector, Arrival) -> Result<T>,
) -> Result<T> {
    budget::spend(1 + y.len() / 16)?;
    let result = tracking::briefly(|mark| {
        let source = Vector::source(y.clone());
        let arrival = leg.take(part, t, source.clone())?;
        tracking::loss().map_or(Ok(()), Err)?;
        sweep.fit();
        carry(sweep, mark, &source, arrival)
    });
    sweep.fit();
    result
}

fn lanes_of(vector: &Vector, sweep: &Sweep) -> Vec<f64> {
    match vector.first {
        0 => vec![0.0; vector.len() * sweep.lanes],
        first => sweep.numbers[sweep.range(first, vector.len())].into(),
    }
}

/// With its error, as a share of what is allowed.
pub(super) fn push_part(leg: &Leg, part: &Part, from: &Carried, sweep: &mut Sweep) -> Result<(Carried, f64)> {
    through((leg, part), (from.t, &from.y), sweep, |sweep, mark, source, (t, y, errors)| {
        let range = sweep.range(source.first, source.len());
        sweep.numbers[range].copy_from_slice(&from.lanes);
        sweep.forward(mark)?;
        let to = Carried { t, lanes: lanes_of(&y, sweep), y: y.values };
        let share = error_share(leg, [from, &to], &errors, sweep);
        // Across a jump, the error is of the order of the step's whole change.
        if let (Part::Step { held, .. }, Some(error), true) = (part, errors.first(), share <= 1.0) {
            let change = largest(from.y.iter().zip(&*to.y).map(|(from, to)| to - from));
            if largest(error.values.iter().copied()) > 1e-6 * change {
                refuse_jump(
                    &Rates { system: &*leg.system, held },
                    [(from.t.value(), &from.y), (t.value(), &to.y)],
                )?;
            }
        }
        Ok((to, share))
    })
}

/// Positions, velocities and the rest each have a scale of their own, in the values and in each lane.
fn error_share(leg: &Leg, ends: [&Carried; 2], errors: &[Vector], sweep: &Sweep) -> f64 {
    let Some(len) = errors.first().map(Vector::len) else { return 0.0 };
    let (n, size) = (leg.system.positions(), largest(ends.iter().flat_map(|it| it.y.iter().copied())));
    // What rests under a load has only rounding for its state and its derivatives.
    let rounding =
        1e-11 * leg.system.load() * (ends[1].t.value() - ends[0].t.value()).abs() / leg.tolerance() + 1e-200;
    let share = |ends: [&[f64]; 2], errors: &[&[f64]], stride: usize, lane: usize| {
        let most = |numbers: &[f64], part: &std::ops::Range<usize>| {
            largest(part.clone().map(|at| numbers[at * stride + lane]))
        };
        let scale = |part: &_| most(ends[0], part).max(most(ends[1], part));
        let floor = 1e-3 * scale(&(0..len)) + 1e-5 * size + rounding;
        let of = |estimate: &[f64]| {
            largest(
                [0..n, n..2 * n, 2 * n..len].iter().map(|part| most(estimate, part) / scale(part).max(floor)),
            )
        };
        // Hairer's blend of DOP853's two estimates.
        let (fine, rough) = (of(errors[0]), errors.get(1).map_or(0.0, |it| of(it)));
        if fine == 0.0 { 0.0 } else { fine * fine / fine.hypot(0.1 * rough) }
    };
    let (values, lanes): (Vec<&[f64]>, Vec<_>) =
        errors.iter().map(|it| (&it.values[..], lanes_of(it, sweep))).unzip();
    let lanes: Vec<&[f64]> = lanes.iter().map(Vec::as_slice).collect();
    let of_lanes =
        (0..sweep.lanes).map(|lane| share(ends.map(|it| &it.lanes[..]), &lanes, sweep.lanes, lane));
    largest(of_lanes.chain([share(ends.map(|it| &it.y[..]), &values, 1, 0)])) / leg.tolerance()
}

pub(super) fn values_after(
    leg: &Leg,
    part: &Part,
    t: Scalar,
    y: &Rc<Vec<f64>>,
) -> Result<(Scalar, Rc<Vec<f64>>)> {
    budget::spend(1 + y.len() / 16)?;
    tracking::briefly(|_| {
        leg.take(part, t, Vector { values: y.clone(), first: 0 }).map(|(t, y, _)| (t, y.values))
    })
}

/// Carries tangents through a leg in steps that keep their error small, and that end where a branch changes.
/// `goal` is the engine's state at its end, which decides a branch that changes just there.
pub(super) fn push_accurately(
    leg: &Leg,
    mut at: Carried,
    goal: Option<&[f64]>,
    sweep: &mut Sweep,
) -> Result<(Carried, Vec<Part>)> {
    const MAX_PARTS: usize = 100_000;
    const MAX_SWITCHES: usize = 2000;
    let (start, end, mut plan, mut switches) = (at.t.value(), leg.reach.value(), Vec::new(), 0);
    if at.t.is_tracked() || (leg.is_fresh && leg.system.needs_projection()) {
        at = push_part(leg, &Part::Begin, &at, sweep)?.0;
        plan.push(Part::Begin);
    }
    let (mut h, mut held) = (end - start, leg.outcomes(start, &at.y, &[])?);
    // An explicit step is far cheaper, and often will do where the engine's was short.
    let mut is_explicit = leg.scheme.is_stiff();
    while at.t.value() != end {
        let now = at.t.value();
        let mut until = if h.abs() * 1.01 >= (end - now).abs() { end } else { now + h };
        let step = |end: f64| Part::Step { end, held: held.clone(), is_explicit };
        let (mut next, share) = match push_part(leg, &step(until), &at, sweep) {
            Err(error) if error.kind() == ErrorKind::Diverged => (at.clone(), f64::NAN),
            outcome => outcome?,
        };
        if is_explicit && (share > 1.0 || share.is_nan()) {
            is_explicit = false;
            continue;
        }
        h = (until - now)
            * if share.is_nan() { 0.25 } else { (0.8 * share.powf(-1.0 / 7.0)).clamp(0.2, 5.0) };
        let is_shortest = (until - now).abs() <= 1e-12 * (end - start).abs() + 1e-14 * now.abs();
        if plan.len() > MAX_PARTS || switches > MAX_SWITCHES || (is_shortest && share.is_nan()) {
            return Err(Error::invalid(format!(
                "the derivatives change too fast to follow at t = {}",
                text::short(now)
            )));
        }
        if (share > 1.0 || share.is_nan()) && !is_shortest {
            continue;
        }
        let has_switched = leg.has_switched(until, &next.y, &held)?;
        if has_switched {
            until = locate_switch(leg, &at, until, &held)?;
            next = push_part(leg, &step(until), &at, sweep)?.0;
        }
        plan.push(step(until));
        at = next;
        if let Some(goal) = goal.filter(|_| until == end && !has_switched && leg.system.has_branches())
            && leg.has_switched(end, goal, &held)?
        {
            at.y = Rc::new(goal.into());
        } else if !has_switched {
            continue;
        }
        let after = leg.outcomes(until, &at.y, &[])?;
        let switch =
            Part::Switch { outcomes: [std::mem::replace(&mut held, after.clone()), after], y: at.y.to_vec() };
        (at, switches) = (push_part(leg, &switch, &at, sweep)?.0, switches + 1);
        plan.push(switch);
    }
    // The engine may have stepped right up to a jump, and its state may lie beyond that.
    if let Some(goal) = goal {
        refuse_jump(&Rates { system: &*leg.system, held: &held }, [(end, &at.y), (end, goal)])?;
    }
    if leg.reach.is_tracked() {
        at = push_part(leg, &Part::End, &at, sweep)?.0;
        plan.push(Part::End);
    }
    Ok((at, plan))
}

/// The first time, by halving, at which some branch has changed. What is left soon needs only a step of low order.
fn locate_switch(leg: &Leg, from: &Carried, mut after: f64, held: &Arc<[f64]>) -> Result<f64> {
    let (mut before, mut start, last) = (from.t.value(), from.y.clone(), after);
    let mut leg = leg.clone();
    for round in 0..36 {
        match round {
            6 if !leg.scheme.is_stiff() => leg.scheme = Scheme::RungeKutta(&tableaux::RK4),
            18 => leg.scheme = Scheme::RungeKutta(&tableaux::EULER),
            _ => {}
        }
        let end = before.midpoint(after);
        let (_, y) = values_after(
            &leg,
            &Part::Step { end, held: held.clone(), is_explicit: false },
            before.into(),
            &start,
        )?;
        if leg.has_switched(end, &y, held)? {
            after = end;
        } else {
            (before, start) = (end, y);
        }
    }
    // The step that is taken may lag behind these.
    let later = after + 16.0 * (after - before);
    Ok(if (last - later) * (last - from.t.value()) > 0.0 { later } else { last })
}
