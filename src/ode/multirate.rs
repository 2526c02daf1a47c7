//! What the methods with sub-steps ask of a system beyond its rates. Only worlds have those methods.

use super::Span;
use crate::error::Result;

pub(crate) trait Multirate {
    /// A bound on the rate of the fastest vibration or decay that is known beforehand.
    fn fastest_rate(&mut self) -> f64 {
        0.0
    }

    fn measure_inertia(&mut self, _y: &[f64], _out: &mut Inertia) {}

    /// Whether contacts act as stiff dampers, which only backward Euler brings to rest.
    fn has_penalty_contacts(&self) -> bool {
        false
    }

    /// The forces that would change too much within `span` for kicks at its ends.
    fn close_encounters(&mut self, _span: Span, _y: &[f64]) -> Result<Option<Box<dyn Subflow>>> {
        Ok(None)
    }

    /// Before each try at a step.
    fn begin_substeps(&mut self, _step: Span) {}

    /// After a sub-step's first kick: the impulses with which `y` drifts into nothing. `before` has the
    /// velocities before that kick, and gets the bounces too.
    fn keep_gaps_open(&mut self, _span: Span, _before: &mut [f64], _y: &mut [f64]) -> Result<()> {
        Ok(())
    }

    /// After its second kick: the impulses that stop what has arrived. Gives the energy that a shorter
    /// sub-step would have kept.
    fn stop_approaches(&mut self, _before: &[f64], _velocities: &mut [f64]) -> f64 {
        0.0
    }
}

/// Some of the forces, with the motion under them alone.
pub(crate) trait Subflow: Send {
    /// Whether they are so many that a shorter sub-step costs less.
    fn is_crowded(&self) -> bool;

    /// Takes their share out of the accelerations at `y`.
    fn remove_forces(&self, y: &[f64], accelerations: &mut [f64]);

    /// Writes to the state `out` where they take their bodies from x and v.
    fn advance(&self, span: Span, x: &[f64], v: &[f64], out: &mut [f64]) -> Result<()>;
}

/// What turns velocities into kinetic energy. The lists have an item for each component after x.
#[derive(Default)]
pub(crate) struct Inertia {
    pub masses: Vec<f64>,
    /// The velocities that count as rest.
    pub frame: Vec<f64>,
    /// Errors are judged against no less than this.
    pub least_energy: f64,
}

impl Inertia {
    pub fn kinetic_energy(&self, velocities: &[f64]) -> f64 {
        let parts = self.masses.iter().zip(&self.frame).zip(velocities);
        parts.map(|((mass, frame), v)| mass * (v - frame).powi(2) / 2.0).sum()
    }
}

/// The sub-steps of a step: those of TR-BDF2, or else of Verlet's method.
#[derive(Clone, Copy, Default)]
pub(crate) struct Division {
    pub count: usize,
    pub is_implicit: bool,
    /// Whether a brief one is cut off the first.
    pub starts_briefly: bool,
}

impl Division {
    /// Into so many parts the first is cut for that.
    pub const BRIEF: usize = 16;

    /// As shares of the step.
    pub fn ends(self) -> impl Iterator<Item = f64> {
        let brief = self.starts_briefly.then_some(1.0 / Self::BRIEF as f64);
        brief.into_iter().chain((1..=self.count).map(|it| it as f64)).map(move |it| it / self.count as f64)
    }
}
