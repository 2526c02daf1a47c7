//! The derivatives of a solution of `solve_ode`.

use std::sync::Arc;

use super::expression::Expression;
use super::{Leg, Scheme, Segment, State, System};
use crate::error::Result;
use crate::kernel::{Branches, Scalar};
use crate::ode::{Solution, Span, is_same_time};

pub(crate) struct Equation {
    pub f: Expression,
    /// Half of y under a method for x″ = a, and else 0.
    pub positions: usize,
}

impl System for Equation {
    fn positions(&self) -> usize {
        self.positions
    }

    fn rates(&self, t: Scalar, y: &[Scalar], branches: &mut Branches) -> Result<Vec<Scalar>> {
        Ok(self.f.of_numbers(t, y, branches))
    }

    fn has_branches(&self) -> bool {
        self.f.has_branches()
    }
}

pub(crate) struct TrackedEvent {
    pub condition: Expression,
    pub action: Option<Expression>,
    pub stops: bool,
}

pub(crate) struct TrackedSolution {
    equation: Arc<Equation>,
    scheme: Scheme,
    /// Each step, with the state at its start.
    steps: Vec<(Span, State)>,
    /// A fixed method's steps count from the start, and move with it.
    grid: Scalar,
    pub last: State,
    /// Before each event's action.
    pub events: Vec<State>,
}

impl TrackedSolution {
    /// `end` is that of the span.
    pub fn new(
        (equation, scheme): (Equation, Scheme),
        events: &[TrackedEvent],
        solution: &Solution,
        (start, end): (State, Scalar),
    ) -> Result<Self> {
        let grid = if scheme.is_discrete() { start.t.variation() } else { Scalar::ZERO };
        let mut this = Self {
            equation: Arc::new(equation),
            scheme,
            steps: Vec::new(),
            grid,
            last: start,
            events: Vec::new(),
        };
        let (spans, mut crossings) = (solution.steps()?, solution.events().iter().peekable());
        for (index, &span) in spans.iter().enumerate() {
            let until = spans.get(index + 1).map_or(solution.end(), |next| next.start);
            this.steps.push((span, this.last.clone()));
            let mut has_acted = false;
            while let Some(crossing) = crossings.next_if(|it| (until - it.time) * span.h >= 0.0) {
                let (TrackedEvent { condition, action, stops }, time) =
                    (&events[crossing.index], crossing.time);
                let (mut state, slope) = match has_acted {
                    true => (this.last.clone(), None),
                    false => this.within(index, time.into(), &crossing.state)?,
                };
                let slope = slope.map_or_else(|| state.slope(&*this.equation), Ok)?;
                let guard = |at: &State| Ok(condition.of_numbers(at.t, &at.y, &mut Branches::default())[0]);
                if time != span.start || index == 0 {
                    state.delay(state.time_to(&slope, &guard)?, &slope);
                }
                this.events.push(state.clone());
                if let Some(action) = action {
                    state.y = action.of_numbers(state.t, &state.y, &mut Branches::default());
                }
                if time == until && (*stops || action.is_some()) {
                    (this.last, has_acted) = (state, true);
                }
            }
            if !has_acted {
                let is_last = index + 1 == spans.len() && is_same_time(until, end.value());
                let time = if is_last { end.with_value(until) } else { grid.with_value(until) };
                this.last = this.within(index, time, &solution.at(until)?)?.0;
            }
        }
        Ok(this)
    }

    /// The state at a time within a step, where the engine has found these values; and the slope of a discrete step's dense output.
    fn within(&self, step: usize, time: Scalar, values: &[f64]) -> Result<(State, Option<Vec<f64>>)> {
        let (span, start) = &self.steps[step];
        let (system, end) = (self.equation.clone(), self.grid.with_value(span.end));
        let leg = Leg { system, scheme: self.scheme.clone(), span: *span, reach: time, end, is_fresh: false };
        let (slope, mut segment) = (leg.dense_slope(&start.values())?, Segment::new(start.clone()));
        segment.add(leg, values);
        Ok((segment.finish(), slope))
    }

    /// The state at any time that the solution covers, which has these values there.
    pub fn at(&self, time: Scalar, values: &[f64]) -> Result<Vec<Scalar>> {
        let has_begun = |(span, _): &(Span, State)| (time.value() - span.start) * span.h >= 0.0;
        let step = self.steps.partition_point(has_begun).saturating_sub(1);
        let nearest = self.steps.get(step).map(|it| &it.1).into_iter().chain([&self.last]);
        let Some(state) = nearest.into_iter().find(|it| is_same_time(it.t.value(), time.value())) else {
            return Ok(self.within(step, time, values)?.0.y);
        };
        let (mut state, by) = (state.clone(), (time - state.t).variation());
        if by.is_tracked() && time != state.t {
            state.delay(by, &state.slope(&*self.equation)?);
        }
        state.adopt(values);
        Ok(state.y)
    }

    /// The state at the start of each step, and at the end.
    pub fn nodes(&self) -> impl Iterator<Item = &State> {
        self.steps.iter().map(|it| &it.1).chain([&self.last])
    }
}
