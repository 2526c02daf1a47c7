//! Takes a grid through time. To read an earlier time it marches again from a checkpoint, which gives the same
//! steps and keeps the memory bounded.

use super::forcing::{histories, longest_step, peaks};
use super::lines::Lines;
use super::problem::{Equation, Problem};
use crate::error::{Error, Result};
use crate::numerics::largest;
use crate::ode::{
    Clock, Driver, Failure, Limits, Memory, Method, MethodInfo, OwnSteppers, Span, System, is_same_time,
};
use crate::text;

/// Checkpoints hold up to about 250 MB.
const MOST_NUMBERS: usize = 30_000_000;
const MOST_CHECKPOINTS: usize = 64;

#[derive(Clone)]
struct Moment {
    steps: u64,
    time: f64,
    y: Vec<f64>,
    memory: Memory,
}

pub(super) struct March {
    lines: Lines,
    driver: Driver,
    limits: Limits,
    /// A fixed method's step.
    dt: f64,
    now: Moment,
    /// The end of the step from `now` that the driver holds, if any.
    ahead: Option<f64>,
    checkpoints: Vec<Moment>,
    /// The steps between them.
    stride: u64,
}

impl March {
    pub fn new(mut lines: Lines) -> Result<Self> {
        let (problem, y) = (lines.problem.clone(), lines.start()?);
        let (method, mut limits) = (choose(&problem)?, Limits::default());
        let dt = if method.is_adaptive() { 0.0 } else { fixed_step(&problem, &method, lines.stiffest()?)? };
        if method.is_adaptive() {
            // Far below the grid's own error.
            let rtol = (1e-3 / largest(problem.grid.0.iter().map(|axis| axis.cells as f64)).powi(2))
                .clamp(1e-10, 1e-6);
            let histories = histories(&problem)?;
            let amplitude = lines.amplitude(&y, peaks(&problem, &histories))?;
            (limits.rtol, limits.atol) =
                (Some(rtol), Some(rtol * Some(amplitude).filter(|it| it.is_normal()).unwrap_or(1e-6)));
            // Its own estimate of the error does the rest, once it sees the data change.
            limits.max_step = problem
                .dt
                .or(problem.is_driven().then(|| longest_step(&problem, &histories, 0.1)).transpose()?);
        }
        let now = Moment { steps: 0, time: 0.0, y, memory: Memory::default() };
        Ok(Self {
            lines,
            driver: Driver::new(method),
            limits,
            dt,
            checkpoints: vec![now.clone()],
            now,
            ahead: None,
            stride: 1,
        })
    }

    /// The values at all nodes.
    pub fn values(&mut self, time: f64) -> Result<Vec<f64>> {
        let nearest = &self.checkpoints[self.checkpoints.partition_point(|moment| moment.time <= time) - 1];
        if time < self.now.time || nearest.time > self.now.time {
            (self.now, self.ahead) = (nearest.clone(), None);
            self.driver.forget();
        }
        while self.now.time < time {
            let end = self.ahead.map_or_else(|| self.attempt(), Ok)?;
            self.ahead = Some(end);
            if time < end {
                let mut y = self.now.y.clone();
                self.driver.interpolate(&mut self.lines, &self.now.y, time, &mut y)?;
                return self.lines.values(&y, time);
            }
            self.driver.accept(&mut self.now.y, &mut self.now.memory);
            (self.now.steps, self.now.time, self.ahead) = (self.now.steps + 1, end, None);
            self.remember();
        }
        self.lines.values(&self.now.y, time)
    }

    /// Returns the end of the step.
    fn attempt(&mut self) -> Result<f64> {
        self.lines.check_interrupt()?;
        let (start, duration) = (self.now.time, self.lines.problem.duration);
        let bounds = match (self.now.steps + 1) as f64 * self.dt {
            end if self.dt > 0.0 && is_same_time(end, duration) => Span { start, end: duration, h: self.dt },
            end if self.dt > 0.0 && end < duration => Span { start, end, h: self.dt },
            _ => Span { start, end: duration, h: duration - start },
        };
        let control = self.limits.control(duration, [duration; 2]);
        match self.driver.attempt(&mut self.lines, bounds, &self.now.y, &self.now.memory, &control) {
            Ok(_) => Ok(self.driver.span().end),
            Err(Failure::Other(error)) => Err(error),
            Err(Failure::NotFinite { time, component }) => Err(Error::diverged(format!(
                "{} is not finite at t = {}",
                self.lines.describe(component),
                text::short(time)
            ))
            .with_help("choose other units; or if you chose the integrator, lower `dt`")),
        }
    }

    fn remember(&mut self) {
        if self.now.steps == self.checkpoints.len() as u64 * self.stride {
            self.checkpoints.push(self.now.clone());
        }
        // A memory holds up to eight more vectors.
        if self.checkpoints.len() > (MOST_NUMBERS / (9 * self.now.y.len())).clamp(1, MOST_CHECKPOINTS) {
            self.stride *= 2;
            self.checkpoints.retain(|moment| moment.steps % self.stride == 0);
        }
    }
}

fn choose(problem: &Problem) -> Result<Method> {
    let is_wave = problem.equation == Equation::Wave;
    let refuse = |name: &str, why: &str| {
        let able = if is_wave {
            "\"velocity_verlet\", \"rk4\" or \"implicit_midpoint\""
        } else {
            "\"bdf\", \"backward_euler\" or \"rk4\""
        };
        Err(Error::invalid(format!("the integrator \"{name}\" {why}")).with_help(format!("use {able}")))
    };
    match &problem.integrator {
        None | Some(Method::Auto) => {
            Method::parse(if is_wave { "velocity_verlet" } else { "bdf" }, &OwnSteppers::default())
        }
        Some(Method::Rapier) => refuse("rapier", "steps only worlds"),
        Some(method) if method.is_second_order() && !is_wave => {
            refuse(method.name(), "is for x″ = a, and diffusion is of first order")
        }
        Some(method) if is_wave && method.info().is_some_and(MethodInfo::amplifies_oscillations) => {
            refuse(method.name(), "makes a grid's short waves grow at any step, so it is unstable here")
        }
        Some(method) => Ok(method.clone()),
    }
}

/// `stiffest` bounds the eigenvalues of M⁻¹ K.
fn fixed_step(problem: &Problem, method: &Method, stiffest: f64) -> Result<f64> {
    let rate = if problem.equation == Equation::Wave { stiffest.sqrt() } else { stiffest };
    let reach = method.info().map_or(f64::INFINITY, |info| {
        if problem.equation == Equation::Wave { info.stability } else { info.stability_in_decay() }
    });
    let (stable, duration) = (reach / rate, problem.duration);
    let dt = match problem.dt {
        Some(dt) if dt.min(duration) > stable * (1.0 + 1e-9) => {
            let [dt, stable] = [text::short(dt), text::rounded(stable * 0.995, 3)];
            return Err(Error::invalid(format!(
                "{} is unstable on this grid with `dt` = {dt}: it needs at most {stable}",
                method.name()
            ))
            .with_help("leave `dt` out, or use an implicit integrator"));
        }
        Some(dt) => dt,
        None if stable.is_infinite() => {
            return Err(Error::invalid(format!(
                "no limit of stability sets the step of {}, so it needs a `dt`",
                method.name()
            )));
        }
        None => {
            let longest = if problem.is_driven() {
                longest_step(problem, &histories(problem)?, 5e-4)?
            } else {
                duration / 8.0
            };
            duration / (duration / longest.min(0.9 * stable)).ceil().max(1.0)
        }
    };
    let nodes = problem.grid.len() as f64;
    if duration > 0.0 && (Clock::is_too_fine(dt, duration) || duration / dt * nodes.max(100.0) > 1e11) {
        let steps = text::rounded(duration / dt, 2);
        return Err(Error::invalid(format!(
            "this would take {steps} steps of {}, which is too many",
            text::rounded(dt, 2)
        ))
        .with_help("shorten `duration`, lower `n`, or use \"spectral\" or an implicit integrator"));
    }
    Ok(dt)
}
