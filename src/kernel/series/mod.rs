//! The Taylor series of the solution of y′ = f(t, y), from the graph of f.

mod layout;
mod loops;
mod recurrences;
mod rules;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub(super) use layout::{LANES, Layout};
pub(crate) use rules::Obstacle;
#[cfg(feature = "jit")]
pub(super) use {layout::Shape, loops::is_fused, recurrences::Machine, recurrences::expand};

use super::Scalar;
#[cfg(feature = "jit")]
use super::jit::Unrolled;
use rules::Rules;

#[derive(Clone)]
pub(crate) struct Series {
    layout: Arc<Layout>,
    /// Block after block, and in each coefficient after coefficient.
    coefficients: Vec<[f64; LANES]>,
    #[cfg(feature = "jit")]
    unrolled: Option<Arc<Unrolled>>,
    /// It may look tame up to a pulse, or run on past the zero of a root.
    pub may_mislead: bool,
}

impl Series {
    /// From the graph that is being recorded, whose inputs are y and then t.
    pub fn new(rates: &[Scalar], order: usize) -> Result<Self, Obstacle> {
        let rules = Rules::new(rates)?;
        let layout = Layout::new(&rules, order);
        Ok(Self {
            #[cfg(feature = "jit")]
            unrolled: Unrolled::shared(&layout),
            layout: Arc::new(layout),
            coefficients: Vec::new(),
            may_mislead: rules.may_mislead(),
        })
    }

    pub fn order(&self) -> usize {
        self.layout.shape.len - 1
    }

    /// The multiplications of an expansion, and the bytes that it needs.
    pub fn cost(&self) -> [usize; 2] {
        [self.layout.cost, self.layout.shape.blocks * self.layout.shape.len * size_of::<[f64; LANES]>()]
    }

    /// Finds the series in s of y(t + s `unit`).
    pub fn expand(&mut self, t: f64, y: &[f64], unit: f64) {
        let Self { layout, coefficients, .. } = self;
        let (shape, end) = (&layout.shape, layout.shape.state_blocks() * layout.shape.len);
        coefficients.resize(shape.blocks * shape.len, [0.0; LANES]);
        let (whole, rest) = y.as_chunks::<LANES>();
        whole.iter().enumerate().for_each(|(block, values)| coefficients[block * shape.len] = *values);
        rest.iter().enumerate().for_each(|(lane, value)| coefficients[end - shape.len][lane] = *value);
        (coefficients[end], coefficients[end + 1]) = ([t, 1.0, 0.0, 0.0], [unit, 0.0, 0.0, 0.0]);
        #[cfg(feature = "jit")]
        if self.unrolled.as_ref().is_some_and(|code| code.run(&layout.weights, unit, coefficients)) {
            return;
        }
        loops::run(layout, unit, coefficients);
    }

    fn block(&self, index: usize) -> &[[f64; LANES]] {
        &self.coefficients[index * self.layout.shape.len..][..self.layout.shape.len]
    }

    /// Coefficient k of one component of y.
    #[inline]
    pub fn coefficient(&self, k: usize, component: usize) -> f64 {
        self.block(component / LANES)[k][component % LANES]
    }

    /// Writes y(s) − y(0) and dy/ds. Horner's rule takes the odd and the even terms apart, which halves its wait.
    pub fn evaluate(&self, s: f64, rise: &mut [f64], slope: &mut [f64]) {
        crate::platform::simd::widest(
            #[inline(always)]
            || {
                for (index, (rise, slope)) in rise.chunks_mut(LANES).zip(slope.chunks_mut(LANES)).enumerate()
                {
                    let (block, square) = (self.block(index), s * s);
                    let (pairs, last) = block[2..].as_chunks::<2>();
                    let (mut values, mut rates) =
                        ([last.first().copied().unwrap_or_default(), [0.0; LANES]], [[0.0; LANES]; 2]);
                    for pair in pairs.iter().rev() {
                        let sums = values.as_flattened_mut().iter_mut().zip(rates.as_flattened_mut());
                        for ((value, rate), coefficient) in sums.zip(pair.as_flattened()) {
                            (*value, *rate) = (*value * square + coefficient, *rate * square + *value);
                        }
                    }
                    for (lane, (rise, slope)) in rise.iter_mut().zip(slope).enumerate().take(LANES) {
                        // y(s) − y(0) = s (y₁ + s q), where q = even(s²) + s odd(s²).
                        let q = values[0][lane] + s * values[1][lane];
                        let rate = values[1][lane] + 2.0 * s * (rates[0][lane] + s * rates[1][lane]);
                        (*rise, *slope) =
                            (s * (block[1][lane] + s * q), block[1][lane] + s * (2.0 * q + s * rate));
                    }
                }
            },
        );
    }

    /// Appends the polynomial in s / `length`, order after order, without its constant.
    pub fn append_scaled(&self, length: f64, out: &mut Vec<f64>) {
        let (start, count) = (out.len(), self.layout.shape.components);
        out.resize(start + count * self.order(), 0.0);
        for index in 0..self.layout.shape.state_blocks() {
            let (mut power, mut at, used) = (1.0, start + index * LANES, count - index * LANES);
            for coefficient in &self.block(index)[1..] {
                power *= length;
                // Adding 0 drops the sign of a zero, in which machine code and the loops may differ.
                let mut scaled = *coefficient;
                scaled.iter_mut().for_each(|c| *c = *c * power + 0.0);
                match used {
                    LANES.. => out[at..at + LANES].copy_from_slice(&scaled),
                    _ => (0..LANES - 1)
                        .filter(|&lane| lane < used)
                        .for_each(|lane| out[at + lane] = scaled[lane]),
                }
                at += count;
            }
        }
    }
}
