//! The dense output of a step by islands: each part's own steps, side by side.

use std::sync::Arc;

use super::Submodel;
use crate::ode::{DenseOutput, DenseStep, Span};

/// One after another. Each lasts until the next starts, so at an impact the state is the one after.
fn evaluate(steps: &[DenseStep], time: f64, out: &mut Vec<f64>) {
    steps[steps.partition_point(|step| step.span.start <= time).saturating_sub(1)].evaluate(time, out);
}

pub(super) struct Trajectory {
    pub span: Span,
    pub parts: Vec<(Arc<Submodel>, Vec<DenseStep>)>,
    /// The work that no part has counted, as on animated bodies.
    pub other_work: f64,
}

impl DenseOutput for Trajectory {
    fn evaluate(&self, start: &[f64], time: f64, out: &mut [f64]) {
        let mut y = Vec::new();
        out.copy_from_slice(start);
        out[out.len() - 1] += self.other_work * (time - self.span.start) / self.span.h;
        for (submodel, steps) in self.parts.iter().filter(|(_, steps)| !steps.is_empty()) {
            evaluate(steps, time, &mut y);
            submodel.scatter(&y, out);
        }
    }
}
