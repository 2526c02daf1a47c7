//! The steps between two events, as one block on the tape.
//!
//! Tangents go forward through the steps. Adjoints go backward from checkpoints, whose number grows as the root of the steps'.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use super::leg::{Arrival, Part};
use super::{Leg, Scheme, State};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::Scalar;
use crate::kernel::tracking::{self, Block, Sweep, Vector};
use crate::numerics::largest;
use crate::ode::tableaux;
use crate::platform::budget;
use crate::text;
use crate::thresholds::MAX_NUMBERS_IN_CHECKPOINTS;

/// What a segment or a record of impulses keeps for each number of the state, with its equations.
const BYTES_PER_NUMBER: usize = 80;

pub(crate) struct Segment {
    start: State,
    legs: Vec<Leg>,
    /// The engine's state before every `stride`-th leg, and after the last.
    checkpoints: Vec<Vec<f64>>,
    stride: usize,
    last: Vec<f64>,
}

impl Segment {
    pub fn new(start: State) -> Self {
        tracking::hold(BYTES_PER_NUMBER * start.y.len());
        Self { last: start.values(), start, legs: Vec::new(), checkpoints: Vec::new(), stride: 1 }
    }

    /// If the time that it reaches can be moved.
    pub fn last_leg(&mut self) -> Option<&mut Leg> {
        self.legs.last_mut().filter(|leg| !matches!(leg.scheme, Scheme::Jump(_)))
    }

    pub fn end_time(&self) -> Scalar {
        self.time_before(self.legs.len())
    }

    /// `end` is the engine's state after the leg.
    pub fn add(&mut self, leg: Leg, end: &[f64]) {
        if matches!(leg.scheme, Scheme::Jump(_)) {
            tracking::hold(BYTES_PER_NUMBER * end.len());
        }
        let start = std::mem::replace(&mut self.last, end.into());
        self.checkpoints.extend(self.legs.len().is_multiple_of(self.stride).then_some(start));
        self.legs.push(leg);
        if self.checkpoints.len() * end.len() > MAX_NUMBERS_IN_CHECKPOINTS
            && self.checkpoints.len() > 2 * self.stride
        {
            self.checkpoints = std::mem::take(&mut self.checkpoints).into_iter().step_by(2).collect();
            self.stride *= 2;
        }
    }

    /// Puts it on the tape, and gives the state at its end.
    pub fn finish(self) -> State {
        let Some(t) = self.legs.last().map(|leg| leg.reach) else { return self.start };
        let plans = RefCell::new(vec![Rc::default(); self.legs.len()]);
        State { t, y: Vector::of_block(self.last.clone(), Replay { segment: self, plans }).scalars() }
    }

    fn time_before(&self, leg: usize) -> Scalar {
        leg.checked_sub(1).map_or(self.start.t, |before| self.legs[before].reach)
    }

    fn state_before(&self, leg: usize) -> Option<&[f64]> {
        match leg == self.legs.len() {
            true => Some(&self.last),
            false => leg.is_multiple_of(self.stride).then(|| &self.checkpoints[leg / self.stride][..]),
        }
    }

    /// The state to go on from after a leg: the engine's, where that is kept.
    fn confirm(&self, leg: usize, start: &[f64], end: Rc<Vec<f64>>) -> Result<Rc<Vec<f64>>> {
        let Some(kept) = self.state_before(leg + 1) else { return Ok(end) };
        self.legs[leg].check([start, &end, kept], self.stride).map(|()| Rc::new(kept.into()))
    }
}

struct Replay {
    segment: Segment,
    /// The parts of each leg that is not discrete, as the last `push` chose them.
    plans: RefCell<Vec<Rc<[Part]>>>,
}

/// A state with its tangents or adjoints.
#[derive(Clone)]
struct Carried {
    t: Scalar,
    y: Rc<Vec<f64>>,
    lanes: Vec<f64>,
}

/// Takes a part from fresh sources, which `sweep` then gets with the result. Only the sweep's own numbers stay.
fn through<T>(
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
fn push_part(leg: &Leg, part: &Part, from: &Carried, sweep: &mut Sweep) -> Result<(Carried, f64)> {
    through((leg, part), (from.t, &from.y), sweep, |sweep, mark, source, (t, y, errors)| {
        let range = sweep.range(source.first, source.len());
        sweep.numbers[range].copy_from_slice(&from.lanes);
        sweep.forward(mark)?;
        let to = Carried { t, lanes: lanes_of(&y, sweep), y: y.values };
        let share = error_share(leg, [from, &to], &errors, sweep);
        Ok((to, share))
    })
}

/// Positions, velocities and the rest each have a scale of their own, in the values and in each lane.
fn error_share(leg: &Leg, ends: [&Carried; 2], errors: &[Vector], sweep: &Sweep) -> f64 {
    let Some(len) = errors.first().map(Vector::len) else { return 0.0 };
    let (n, size) = (leg.system.positions(), largest(ends.iter().flat_map(|it| it.y.iter().copied())));
    let share = |ends: [&[f64]; 2], errors: &[&[f64]], stride: usize, lane: usize| {
        let most = |numbers: &[f64], part: &std::ops::Range<usize>| {
            largest(part.clone().map(|at| numbers[at * stride + lane]))
        };
        let scale = |part: &_| most(ends[0], part).max(most(ends[1], part));
        let floor = 1e-3 * scale(&(0..len)) + 1e-5 * size + 1e-200;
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

fn values_after(leg: &Leg, part: &Part, t: Scalar, y: &Rc<Vec<f64>>) -> Result<(Scalar, Rc<Vec<f64>>)> {
    budget::spend(1 + y.len() / 16)?;
    tracking::briefly(|_| {
        leg.take(part, t, Vector { values: y.clone(), first: 0 }).map(|(t, y, _)| (t, y.values))
    })
}

/// Carries tangents through a leg in steps that keep their error small, and that end where a branch changes.
/// `goal` is the engine's state at its end, which decides a branch that changes just there.
fn push_accurately(
    leg: &Leg,
    mut at: Carried,
    goal: Option<&[f64]>,
    sweep: &mut Sweep,
) -> Result<(Carried, Vec<Part>)> {
    const MAX_PARTS: usize = 1_000_000;
    const MAX_SWITCHES: usize = 200;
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

impl Replay {
    fn parts(&self, leg: usize) -> Rc<[Part]> {
        if self.segment.legs[leg].scheme.is_discrete() {
            Rc::new([Part::Whole])
        } else {
            self.plans.borrow()[leg].clone()
        }
    }

    /// Goes back from the end of the leg before `legs.end`, to a checkpoint.
    fn pull_legs(&self, legs: std::ops::Range<usize>, adjoint: &mut [f64], sweep: &mut Sweep) -> Result<()> {
        let (segment, mut starts) = (&self.segment, Vec::new());
        let mut y = Rc::new(segment.checkpoints[legs.start / segment.stride].clone());
        for index in legs.clone() {
            let (parts, mut t) = (self.parts(index), segment.time_before(index));
            for part in 0..parts.len() {
                starts.push((index, part, t, y.clone()));
                if index + 1 < legs.end || part + 1 < parts.len() {
                    (t, y) = values_after(&segment.legs[index], &parts[part], t, &y)?;
                }
            }
        }
        for (index, part, t, y) in starts.into_iter().rev() {
            let (leg, part) = (&segment.legs[index], &self.parts(index)[part]);
            through((leg, part), (t, &y), sweep, |sweep, mark, source, (_, end, _)| {
                if let (Part::Whole, Some(kept)) = (part, segment.state_before(index + 1)) {
                    leg.check([&y, &end.values, kept], segment.stride)?;
                }
                let range = sweep.range(end.first, end.len());
                sweep.numbers[range].copy_from_slice(adjoint);
                sweep.backward(mark)?;
                adjoint.copy_from_slice(&sweep.numbers[sweep.range(source.first, source.len())]);
                Ok(())
            })?;
        }
        Ok(())
    }
}

impl Block for Replay {
    fn push(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let (segment, count) = (&self.segment, sweep.lanes);
        let lanes = (0..segment.last.len() * count)
            .map(|at| sweep.get(segment.start.y[at / count], at % count))
            .collect();
        let mut at = Carried { t: segment.start.t, y: Rc::new(segment.start.values()), lanes };
        for (index, leg) in segment.legs.iter().enumerate() {
            let start = at.y.clone();
            if leg.scheme.is_discrete() {
                at = push_part(leg, &Part::Whole, &at, sweep)?.0;
            } else {
                let plan;
                (at, plan) = push_accurately(leg, at, segment.state_before(index + 1), sweep)?;
                self.plans.borrow_mut()[index] = plan.into();
            }
            (at.t, at.y) = (leg.reach, segment.confirm(index, &start, at.y)?);
        }
        let range = sweep.range(first, at.y.len());
        sweep.numbers[range].copy_from_slice(&at.lanes);
        Ok(())
    }

    fn pull(&self, first: u32, sweep: &mut Sweep) -> Result<()> {
        let (Segment { start, legs, stride, .. }, count) = (&self.segment, sweep.lanes);
        let mut adjoint = sweep.numbers[sweep.range(first, start.y.len())].to_vec();
        if adjoint.iter().all(|&it| it == 0.0) {
            return Ok(());
        }
        for leg in (0..legs.len()).step_by(*stride).rev() {
            self.pull_legs(leg..legs.len().min(leg + stride), &mut adjoint, sweep)?;
        }
        adjoint
            .iter()
            .enumerate()
            .for_each(|(at, &amount)| sweep.add(start.y[at / count], at % count, amount));
        Ok(())
    }

    fn is_adaptive(&self) -> bool {
        self.segment.legs.iter().any(|leg| !leg.scheme.is_discrete())
    }
}
