//! A system's equations as one formula, which the Taylor method needs.

use super::Formulas;
use crate::error::{Error, Result};
use crate::kernel::{Graph, Obstacle, Scalar, Series};
use crate::source::Location;

/// The unknowns of the formula that is being recorded.
pub(crate) struct Tracing {
    pub time: Scalar,
    pub state: Vec<Scalar>,
    /// The size of the graph when each closure began.
    origins: Vec<(usize, Option<Location>)>,
}

/// The refusal of what has no Taylor series.
pub(crate) fn not_smooth(what: &str) -> Error {
    Error::invalid(format!("\"taylor\" cannot take {what}"))
        .with_help("it needs a smooth formula for every force or derivative: use \"dop853\" or \"auto\"")
}

/// Refuses a formula that has grown too large.
pub(crate) fn check_size() -> Result<()> {
    const MAX_NODES: usize = 1_000_000;
    crate::platform::budget::spend(4)?;
    if Graph::recorded_len() > MAX_NODES {
        return Err(Error::invalid("\"taylor\" cannot take equations of over a million operations")
            .with_help("use \"dop853\", \"velocity_verlet\" or \"auto\""));
    }
    Ok(())
}

impl Tracing {
    /// What is recorded from now on is the fault of the closure there.
    pub fn blame(&mut self, origin: Option<Location>) {
        self.origins.push((Graph::recorded_len(), origin));
    }
}

pub(super) fn series_of(system: &mut dyn Formulas, t: f64, y: &[f64], order: usize) -> Result<Series> {
    if let Some(Some(kept)) = system.kept_series()
        && kept.order() == order
    {
        return Ok(kept.clone());
    }
    let series = trace_series(system, t, y, order)?;
    system.kept_series().into_iter().for_each(|kept| *kept = Some(series.clone()));
    Ok(series)
}

fn trace_series(system: &mut dyn Formulas, t: f64, y: &[f64], order: usize) -> Result<Series> {
    Graph::default().record(|| {
        let state =
            (0..y.len()).map(|index| check_size().map(|()| Scalar::input(index))).collect::<Result<_>>()?;
        let mut tracing = Tracing { time: Scalar::input(y.len()), state, origins: Vec::new() };
        let series =
            Series::new(&system.trace(t, y, &mut tracing)?, order).map_err(|Obstacle { place, name }| {
                let origin = tracing.origins.iter().rfind(|origin| origin.0 <= place);
                not_smooth(name).at(origin.and_then(|origin| origin.1.clone()))
            })?;
        crate::platform::budget::reserve(series.cost()[1], 1).map(|()| series)
    })
}

/// The refusal of a closure, from the reason why it has no formula.
pub(crate) fn no_formula(reason: Error) -> Error {
    reason
        .reworded(|why| format!("\"taylor\" cannot take a closure that is not compiled: {why}"))
        .with_help("use \"dop853\" or \"auto\"")
}
