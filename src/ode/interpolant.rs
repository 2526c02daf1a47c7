//! The state within a step, as a polynomial in the fraction θ of the step.

use super::Span;

/// Newton's form: c₀ + (θ − z₀) (c₁ + (θ − z₁) (c₂ + ..)), with a vector for each c.
#[derive(Clone, Default)]
pub(super) struct Interpolant {
    pub nodes: &'static [f64],
    pub coefficients: Vec<f64>,
    len: usize,
}

impl Interpolant {
    pub fn begin(&mut self, nodes: &'static [f64]) {
        self.nodes = nodes;
        self.coefficients.clear();
    }

    pub fn push(&mut self, factor: f64, vector: &[f64]) {
        self.len = vector.len();
        self.coefficients.extend(vector.iter().map(|x| factor * x));
    }

    pub fn last(&self) -> &[f64] {
        &self.coefficients[self.coefficients.len() - self.len..]
    }

    /// Turns what was pushed into divided differences. That was the value at each node, and where a
    /// node repeats, the next Taylor coefficient there.
    pub fn finish(&mut self) {
        let (len, nodes) = (self.len, self.nodes);
        let count = self.coefficients.len() / len.max(1);
        for level in 1..count {
            // From the top down, so each row still sees the last level's difference before it.
            for row in (level..count).rev().filter(|&row| nodes[row] != nodes[row - level]) {
                let before =
                    (level..row).rev().find(|&it| nodes[it] != nodes[it - level]).unwrap_or(level - 1);
                let (lower, upper) = self.coefficients.split_at_mut(row * len);
                let inverse = 1.0 / (nodes[row] - nodes[row - level]);
                for (c, before) in upper[..len].iter_mut().zip(&lower[before * len..]) {
                    *c = (*c - before) * inverse;
                }
            }
        }
    }

    /// Hermite's, from the values and the slopes at both ends of a step of `h`.
    pub fn cubic(&mut self, [from, to]: [&[f64]; 2], h: f64, [first, last]: [&[f64]; 2]) {
        self.begin(&[0.0, 0.0, 1.0, 1.0]);
        self.push(1.0, from);
        self.push(h, first);
        let parts = || from.iter().zip(to).zip(first).map(|((from, to), first)| (to - from, h * first));
        self.coefficients.extend(parts().map(|(rise, first)| rise - first));
        self.coefficients
            .extend(parts().zip(last).map(|((rise, first), last)| (h * last - rise) - (rise - first)));
    }

    pub fn line(&mut self, from: &[f64], to: &[f64]) {
        self.begin(&[0.0, 1.0]);
        self.push(1.0, from);
        self.push(1.0, to);
        self.finish();
    }

    pub fn evaluate(&self, fraction: f64, out: &mut [f64]) {
        evaluate(self.nodes, &self.coefficients, fraction, out);
    }
}

pub(super) fn evaluate(nodes: &[f64], coefficients: &[f64], fraction: f64, out: &mut [f64]) {
    out.fill(0.0);
    for (vector, node) in coefficients.chunks_exact(out.len()).zip(nodes).rev() {
        out.iter_mut().zip(vector).for_each(|(sum, c)| *sum = c + (fraction - node) * *sum);
    }
}

/// The dense output of one step, apart from the driver that took it.
pub(crate) struct DenseStep {
    pub span: Span,
    pub(super) interpolant: Interpolant,
}

impl DenseStep {
    pub fn evaluate(&self, time: f64, out: &mut Vec<f64>) {
        out.resize(self.interpolant.len, 0.0);
        self.interpolant.evaluate((time - self.span.start) / (self.span.end - self.span.start), out);
    }
}

/// That of a step which no stepper took.
pub(crate) trait DenseOutput: Send {
    fn evaluate(&self, start: &[f64], time: f64, out: &mut [f64]);
}
