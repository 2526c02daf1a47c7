//! The loop of `solve_ode`: from stop to stop, step by step, and from event to event.

use std::sync::Arc;

use super::check::{check, choose, refuse_endless, sense};
use super::equations::{Equations, inputs};
use super::mass::Mass;
use super::replay::Replay;
use super::{Crossing, Event, Options, Solution};
use crate::check::all_finite;
use crate::error::{Error, Result};
use crate::numerics::{Monitor, VectorFunction};
use crate::ode::adaptive::AlgebraicJump;
use crate::ode::{
    Clock, Control, Cost, Driver, EventFunctions, EventScan, EventState, Failure, Limits, Memory, Method,
    Samples, Span, Stats, is_same_time, may_hide_crossing,
};
use crate::text;

/// Half a gigabyte.
const MAX_NUMBERS: usize = 1 << 26;

pub(crate) fn solve(
    function: &mut dyn VectorFunction,
    events: &mut [Event],
    options: Options,
    context: &dyn Monitor,
    start: &[f64],
    span: [f64; 2],
) -> Result<Solution> {
    check(&options, start, span, events.iter().any(|event| event.stops))?;
    let Options { method, dt, limits, times, stops, mass } = options;
    let mass = Mass::new(mass, start.len())?;
    let method = method.transpose()?.unwrap_or_default();
    let is_blind = (matches!(method, Method::Auto) || method.is_taylor())
        && function.bounds().is_none_or(|(bounds, _)| bounds.has_calls());
    let method = choose(method, &mass, start.len())?;
    let mut memory = Memory::default();
    memory.steps.next = dt.unwrap_or(0.0);
    let dt = dt.unwrap_or(((span[1] - span[0]).abs() / 100.0).min(0.01));
    if !method.is_adaptive() {
        refuse_endless(dt, span)?;
        limits.ignored_by(method.name()).inspect(|warning| context.warn(warning.clone()));
    }
    let positions = if method.is_second_order() { start.len() / 2 } else { 0 };
    let mut run = Run {
        equations: Equations { mass, positions, ..Equations::new(function, context, span) },
        is_unchanging: events.is_empty() && stops.is_empty(),
        states: events.iter().map(|event| EventState::new(event.direction)).collect(),
        events,
        driver: Driver::new(method),
        memory,
        span,
        limits,
        is_blind,
        has_just_jumped: false,
        clock: Clock::new(span[0] * sense(span), dt),
        time: span[0],
        y: start.into(),
        between: start.into(),
        times,
        cost: Cost::default(),
        solution: Solution::new(span[0], start),
    };
    let outcome = run.through(stops);
    let mut solution = run.solution;
    solution.stats = Stats::new(run.driver.method().name_in_use(&run.memory), run.cost);
    match outcome {
        Ok(()) => Ok(solution),
        Err(error) => Err(error.with_attachment(solution)),
    }
}

struct Run<'a, 'b> {
    equations: Equations<'a>,
    events: &'a mut [Event<'b>],
    states: Vec<EventState>,
    driver: Driver,
    memory: Memory,
    span: [f64; 2],
    limits: Limits,
    /// The function can't be bounded, so steps stay short enough to sample a pulse.
    is_blind: bool,
    /// It has started afresh beyond a jump, and taken no step since.
    has_just_jumped: bool,
    /// The equations stay as they are, so that a step can be taken again later.
    is_unchanging: bool,
    /// A fixed method's grid, in time that runs forward.
    clock: Clock,
    time: f64,
    y: Vec<f64>,
    /// A state within the step.
    between: Vec<f64>,
    times: Option<Vec<f64>>,
    cost: Cost,
    solution: Solution,
}

impl Run<'_, '_> {
    fn through(&mut self, mut stops: Vec<f64>) -> Result<()> {
        let ([from, to], sense) = (self.span, sense(self.span));
        stops.sort_by(|a, b| (a * sense).total_cmp(&(b * sense)));
        let is_stop = |time: f64| {
            let next =
                stops.partition_point(|&stop| (time - stop) * sense > 0.0 && !is_same_time(stop, time));
            stops.get(next).is_some_and(|&stop| is_same_time(stop, time))
        };
        let offset = |time: f64| {
            if is_stop(time) { (16.0 * f64::EPSILON * time.abs()).max(f64::MIN_POSITIVE) } else { 0.0 }
        };
        let is_inner = |&&stop: &&f64| (to - stop) * sense > 0.0 && !is_same_time(stop, to);
        for &end in stops.iter().filter(is_inner).chain([&to]) {
            let is_first = self.cost.steps == 0;
            if end != to && ((end - self.time) * sense <= 0.0 || is_same_time(end, self.time)) {
                continue;
            }
            let [near, far] = [self.time + sense * offset(self.time), end - sense * offset(end)];
            self.equations.window = [near.min(far).max(from.min(to)), near.max(far).min(from.max(to))];
            self.restart(is_first)?;
            if is_first {
                self.arrive(from)?;
            }
            while self.time != end {
                if self.step_toward(end)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// After a jump in the state or in f.
    fn restart(&mut self, is_first: bool) -> Result<()> {
        self.memory.restart();
        self.driver.forget();
        self.between.clone_from(&self.y);
        let time = self.equations.clamped(self.time);
        self.equations.mass.settle(self.equations.function, time, &mut self.y)?;
        let is_moved = |&i: &usize| (self.y[i] - self.between[i]).abs() > 1e-6 * self.y[i].abs() + 1e-9;
        if let Some(i) = (0..self.y.len()).find(is_moved).filter(|_| is_first) {
            let y = text::short(self.y[i]);
            let message = format!("`y0` does not meet the algebraic equations, so y[{i}] starts at {y}");
            let warning = Error::invalid(message).with_help("start from a state that meets them");
            self.equations.context.warn(warning);
        }
        Ok(())
    }

    fn control(&self) -> Result<Control> {
        let [from, to] = self.span;
        let past = (self.time - from).abs().max(1.0);
        if !to.is_finite() && (past > 1e150 || self.cost.steps > 1_000_000) {
            let (time, steps) = (text::short(self.time), self.cost.steps);
            return Err(Error::diverged(format!(
                "no event had ended the span by t = {time}, after {steps} steps"
            ))
            .with_help("see that its function does cross zero; or give the span an end"));
        }
        let reach = if to.is_finite() { (to - from).abs() } else { past };
        let may_end_sooner = self.events.iter().any(|event| event.stops) && past < (to - self.time).abs();
        let horizon = if may_end_sooner { self.time + past * sense(self.span) } else { to };
        let blind = (reach / 100.0).max(1e3 * f64::EPSILON * self.time.abs());
        Ok(self.limits.bounded_control([reach, blind], self.is_blind, [horizon; 2]))
    }

    fn bounds(&self, end: f64) -> Span {
        let (sense, start) = (sense(self.span), self.time);
        if self.driver.method().is_adaptive() {
            return Span::between(start, end);
        }
        let span = self.clock.next_step(end * sense);
        let end = if is_same_time(span.end * sense, end) { end } else { span.end * sense };
        Span { start, end, h: span.h * sense }
    }

    /// Returns whether an event has ended the solution.
    fn step_toward(&mut self, end: f64) -> Result<bool> {
        self.equations.context.check_interrupt()?;
        let (bounds, control) = (self.bounds(end), self.control()?);
        let attempt = self.driver.attempt(&mut self.equations, bounds, &self.y, &self.memory, &control);
        if let Err(Failure::Other(error)) = &attempt
            && let Some(&AlgebraicJump(beyond)) = error.attachment()
            && !std::mem::replace(&mut self.has_just_jumped, true)
        {
            self.time = if (end - beyond) * sense(self.span) > 0.0 { beyond } else { end };
            self.restart(false)?;
            return self.arrive(self.time).map(|()| false);
        }
        self.cost += attempt.map_err(|failure| self.explain(failure))?;
        self.has_just_jumped = false;
        let span = self.driver.span();
        if self.solution.is_dense() {
            self.keep_step(span)?;
        }
        let mut reached = span.start;
        while !self.events.is_empty() && reached != span.end {
            let EventScan { time, outcome, states } = self.scan(reached)?;
            (reached, self.states) = (time, states);
            self.report_before(time)?;
            self.driver.interpolate(&mut self.equations, &self.y, time, &mut self.between)?;
            self.solution.reach(time, &self.between);
            let fired = outcome.map_err(|(index, error)| match index {
                Some(index) => error.in_context(|| format!("this is event {index}")),
                None => error,
            })?;
            let (is_changed, stops) = self.fire(time, &fired)?;
            if is_changed || stops {
                (self.time, self.y) = (time, self.between.clone());
                self.restart(false)?;
                return self.arrive(time).map(|()| stops);
            }
        }
        self.report_before(span.end)?;
        self.driver.accept(&mut self.y, &mut self.memory);
        self.arrive(span.end).map(|()| false)
    }

    fn keep_step(&mut self, span: Span) -> Result<()> {
        let can_wait = self.is_unchanging && self.driver.fit_can_wait();
        if can_wait && self.solution.replay.is_none() {
            self.solution.replay =
                Replay::of(&self.equations, &self.driver).map(|replay| Arc::new(replay.into()));
        }
        if can_wait && self.solution.replay.is_some() {
            self.solution.add_start(span, &self.y);
        } else {
            self.solution.add_piece(span, self.driver.fit(&mut self.equations, &self.y)?);
        }
        Ok(())
    }

    fn scan(&mut self, from: f64) -> Result<EventScan> {
        let (states, step) = (self.states.clone(), self.driver.span());
        EventScan::new(self, states, step, from, from)
    }

    /// On the state in `between`. Returns whether that has changed, and whether the solution ends.
    fn fire(&mut self, time: f64, fired: &[usize]) -> Result<(bool, bool)> {
        for &index in fired {
            self.solution.events.push(Crossing { index, time, state: self.between.clone() });
            if let Some(action) = &mut self.events[index].action {
                action(time, &mut self.between)?;
                let label = || format!("after the action of event {index}, at t = {}", text::short(time));
                all_finite("y", &self.between).map_err(|error| error.in_context(label))?;
            }
        }
        // An action may also change a variable that f has captured.
        let has_acted = fired.iter().any(|&index| self.events[index].action.is_some());
        let functions = self.events.iter_mut().map(|event| event.condition.refresh());
        let has_news =
            has_acted && functions.fold(self.equations.function.refresh(), |any, has_news| any | has_news);
        self.check_size()?;
        let stops = fired.iter().any(|&index| self.events[index].stops);
        Ok((has_news || self.between != self.solution.last(), stops))
    }

    /// The next of `times`.
    fn due(&self) -> Option<f64> {
        self.times.as_ref()?.get(self.solution.times().len()).copied()
    }

    fn report_before(&mut self, end: f64) -> Result<()> {
        while let Some(time) = self.due().filter(|&time| (end - time) * sense(self.span) > 0.0) {
            self.driver.interpolate(&mut self.equations, &self.y, time, &mut self.between)?;
            self.solution.report(time, &self.between);
        }
        Ok(())
    }

    fn arrive(&mut self, time: f64) -> Result<()> {
        self.time = time;
        if !self.driver.method().is_adaptive() {
            self.clock.move_to(time * sense(self.span));
        }
        self.solution.reach(time, &self.y);
        if self.times.is_none() {
            self.solution.report(time, &self.y);
        }
        while let Some(due) = self.due().filter(|&due| is_same_time(due, time)) {
            self.solution.report(due, &self.y);
        }
        self.check_size()
    }

    fn check_size(&mut self) -> Result<()> {
        if self.solution.size() > MAX_NUMBERS && self.times.is_some() {
            self.solution.drop_pieces();
        }
        if self.solution.size() > MAX_NUMBERS {
            let (time, steps) = (text::short(self.time), self.cost.steps);
            let message =
                format!("the solution has filled half a gigabyte by t = {time}, with {steps} steps");
            return Err(Error::invalid(message)
                .with_help("give `times`, so that only those are kept; or take longer steps"));
        }
        Ok(())
    }

    fn explain(&self, failure: Failure) -> Error {
        let (time, component) = match failure {
            Failure::Other(error) => return error,
            Failure::NotFinite { time, component } => (text::short(time), component),
        };
        let error = Error::diverged(format!("y[{component}] or its derivative is not finite at t = {time}"));
        let (method, has_grown) = (self.driver.method(), self.y.iter().any(|y| y.abs() > 1e30));
        error.with_help(match (has_grown, method.is_adaptive()) {
            (true, false) => "the solution grew without bound: lower dt; if the problem is stiff, use \"radau\" or \"backward_euler\"",
            (true, true) => "the solution grew without bound: end the span sooner",
            (false, _) => "look for a division by zero, or the root or logarithm of a negative number; or shorten the steps, if one overshoots",
        })
    }
}

impl EventFunctions for Run<'_, '_> {
    fn state(&mut self, time: f64) -> Result<&mut [f64]> {
        self.equations.context.check_interrupt()?;
        self.driver.interpolate(&mut self.equations, &self.y, time, &mut self.between)?;
        Ok(&mut self.between)
    }

    fn read(&mut self, time: f64, values: &mut [f64]) -> Result<()> {
        let mut pairs = self.events.iter_mut().zip(values.chunks_mut(1));
        pairs.try_for_each(|(event, value)| event.condition.evaluate(&[time], &self.between, value))
    }

    fn may_hide_crossing(&mut self, span: [f64; 2]) -> Result<bool> {
        let is_suspect =
            |event: &mut Event| event.condition.bounds().is_some_and(|it| it.0.may_hide_features());
        if !self.events.iter_mut().any(is_suspect) {
            return Ok(false);
        }
        let mut samples = Samples::default();
        samples.take(span, self.y.len(), |time, out| {
            self.driver.interpolate(&mut self.equations, &self.y, time, out)
        })?;
        let mut formulas = self.events.iter_mut().filter_map(|event| event.condition.bounds());
        Ok(formulas
            .any(|(bounds, values)| may_hide_crossing(bounds, &inputs(samples.time(), &samples, values))))
    }
}
