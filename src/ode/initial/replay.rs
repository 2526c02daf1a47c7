//! Dense output on demand. Most solutions are read at a few times only, so a step whose polynomial
//! is costly leaves just its start behind, and is taken again when asked for.

use super::equations::Equations;
use crate::error::Result;
use crate::numerics::VectorFunction;
use crate::ode::{Driver, Span};

pub(super) struct Replay {
    function: Box<dyn VectorFunction + Send>,
    window: [f64; 2],
    driver: Driver,
    /// The start of the step that the driver holds.
    held: Option<f64>,
}

impl Replay {
    /// `None` unless the equations can be kept as they are.
    pub fn of(equations: &Equations, driver: &Driver) -> Option<Self> {
        let function = equations.mass.is_identity().then(|| equations.function.frozen())??;
        Some(Self { function, window: equations.window, driver: driver.for_repeats(), held: None })
    }

    /// The state at a fraction of the step from `y`.
    pub fn evaluate(&mut self, span: Span, y: &[f64], fraction: f64, out: &mut [f64]) -> Result<()> {
        let mut equations = Equations::new(&mut *self.function, &(), self.window);
        if self.held.take() != Some(span.start) {
            self.driver.repeat(&mut equations, span, y)?;
        }
        self.driver.fit(&mut equations, y)?.evaluate(fraction, out);
        self.held = Some(span.start);
        Ok(())
    }
}
