//! The steps between two events, as one block on the tape.
//!
//! Tangents go forward through the steps. Adjoints go backward from checkpoints, whose number grows as the root of the steps'.

use std::cell::RefCell;
use std::rc::Rc;

use super::leg::Part;
use super::tangents::{Carried, push_accurately, push_part, through, values_after};
use super::{Leg, Scheme, State};
use crate::error::Result;
use crate::kernel::Scalar;
use crate::kernel::tracking::{self, Block, Sweep, Vector};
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
