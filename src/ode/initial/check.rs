//! Refuses a problem that can't be solved as it is posed.

use super::Options;
use super::equations::not_second_order;
use super::mass::Mass;
use crate::check::{all_finite, finite, positive};
use crate::error::{Error, Result};
use crate::ode::method::STIFF_CHOICE;
use crate::ode::{Clock, Method, is_same_time};
use crate::text;

/// 1 forward, and −1 backward.
pub(super) fn sense([from, to]: [f64; 2]) -> f64 {
    if to < from { -1.0 } else { 1.0 }
}

pub(super) fn check(options: &Options, start: &[f64], [from, to]: [f64; 2], may_stop: bool) -> Result<()> {
    if start.is_empty() {
        return Err(Error::invalid("`y0` must have a number at least"));
    }
    all_finite("y0", start).and(all_finite("stops", &options.stops)).and(finite("t0", from))?;
    if to.is_nan() || !may_stop {
        finite("t1", to)
            .and(finite("t1 - t0", to - from))
            .map_err(|error| error.with_help("only an event with `stop` can end a span without end"))?;
    }
    options.dt.map(|dt| positive("dt", dt)).transpose()?;
    options.limits.check()?;
    let times = options.times.as_deref().unwrap_or_default();
    let is_within = |&&time: &&f64| {
        let is_at_end = is_same_time(time, from) || is_same_time(time, to);
        time.is_finite() && ((from.min(to)..=from.max(to)).contains(&time) || is_at_end)
    };
    if let Some(&time) = times.iter().find(|time| !is_within(time)) {
        let [time, from, to] = [time, from, to].map(text::exact);
        let message = format!("`times` has {time}, which is outside the span from {from} to {to}");
        return Err(Error::invalid(message));
    }
    if !times.is_sorted_by(|a, b| (b - a) * sense([from, to]) >= 0.0) {
        return Err(Error::invalid("`times` must be in order, from t0 to t1"));
    }
    Ok(())
}

pub(super) fn choose(method: Method, mass: &Mass, len: usize) -> Result<Method> {
    if method.is_second_order() && !len.is_multiple_of(2) {
        return Err(not_second_order(&format!("y has {}", text::count(len, "number"))));
    }
    match method {
        Method::External(name) => {
            Err(Error::invalid(format!("{name:?} steps worlds, and cannot solve equations"))
                .with_help("use \"auto\""))
        }
        _ if mass.singular().is_none() || method.info().is_some_and(|info| info.solves_dae) => Ok(method),
        Method::Auto => Ok(Method::Named(&STIFF_CHOICE)),
        _ => {
            let able: Vec<&str> =
                Method::all().filter(|info| info.solves_dae).map(|info| info.name).collect();
            let message = format!("{} cannot solve a DAE, and `mass_matrix` is singular", method.name());
            Err(Error::invalid(message).with_help(format!("use one of {}", able.join(", "))))
        }
    }
}

pub(super) fn refuse_endless(dt: f64, [from, to]: [f64; 2]) -> Result<()> {
    let to = if to.is_finite() { to } else { from };
    let is_too_fine = Clock::is_too_fine(dt, from.abs().max(to.abs()));
    if to != from && (is_too_fine || (to - from).abs() / dt > crate::platform::budget::MAX_STEPS) {
        let [to, dt] = [to, dt].map(text::short);
        return Err(Error::invalid(format!("a run to t = {to} would never end with `dt` = {dt}"))
            .with_help("raise `dt`, or use an adaptive method such as \"auto\""));
    }
    Ok(())
}
