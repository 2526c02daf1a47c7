//! A step of time-stepping as three legs: the impulses at its start, the integrator's step, and the impulses at its end.

use std::sync::Arc;

use super::{Leg, Regime, Scheme, Segment, State, System};
use crate::constraints::TimeStepRecord;
use crate::error::Result;
use crate::kernel::Scalar;

pub(crate) struct TimeStep {
    /// That of the joints alone.
    pub regime: Arc<Regime>,
    pub record: Arc<TimeStepRecord>,
    /// The integrator's, over the whole step.
    pub leg: Leg,
    pub start: Scalar,
}

/// A state without the work.
pub(crate) fn numbers(y: &[f64]) -> &[f64] {
    &y[..y.len() - 1]
}

type End = fn(&Regime, &TimeStepRecord, Scalar, &mut State) -> Result<Vec<Scalar>>;

impl TimeStep {
    fn h(&self) -> Scalar {
        self.leg.end - self.start
    }

    /// `is_inner` asks for the state on the step's side of the bounces, between which its dense output is a line.
    fn jump(&self, reach: Scalar, end: End, is_inner: bool) -> Leg {
        let (regime, record, h) = (self.regime.clone(), self.record.clone(), self.h());
        let jump = move |mut state: State| {
            end(&regime, &record, h, &mut state).map(|y| if is_inner { y } else { state.y })
        };
        Leg { scheme: Scheme::Jump(Arc::new(jump)), reach, is_fresh: false, ..self.leg.clone() }
    }

    fn add_up_to_end(&self, segment: &mut Segment, is_inner: bool) {
        let record = &self.record;
        segment.add(self.jump(self.start, Regime::start_time_step, false), numbers(&record.start[1].after));
        segment.add(
            Leg { reach: self.leg.end, is_fresh: false, ..self.leg.clone() },
            numbers(&record.integrated),
        );
        segment.add(
            self.jump(self.leg.end, Regime::end_time_step, is_inner),
            numbers(&record.finals[usize::from(!is_inner)]),
        );
    }

    /// Gives the slope at its end.
    pub fn add_to(&self, segment: &mut Segment) -> Result<Vec<f64>> {
        self.add_up_to_end(segment, false);
        let (record, span) = (&self.record, self.leg.span);
        self.regime.slope_after_time_step(
            &record.start[0].after,
            self.h().value(),
            numbers(&record.finals[0]),
            span.end,
        )
    }

    /// The state where its leg reaches, short of its end, and the slope there. The engine's is `values`.
    pub fn within(&self, start: State, values: &[f64]) -> Result<(State, Vec<f64>)> {
        let (mut first, mut whole) = (Segment::new(start.clone()), Segment::new(start));
        first.add(self.jump(self.start, Regime::start_time_step, true), numbers(&self.record.start[0].after));
        self.add_up_to_end(&mut whole, true);
        let ((a, b), t) = ((first.finish().y, whole.finish().y), self.leg.reach);
        let (share, h) = ((t - self.start) / self.h(), self.h().value());
        let mut state = State { t, y: a.iter().zip(&b).map(|(&a, &b)| a + share * (b - a)).collect() };
        self.regime.project(t, &mut state.y)?;
        state.adopt(values);
        Ok((state, a.iter().zip(&b).map(|(a, b)| (b.value() - a.value()) / h).collect()))
    }
}
