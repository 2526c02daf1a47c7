//! Radau IIA of order 5: a cubic that meets the equation at three points, the last at the step's end.

use super::simplified_newton::SimplifiedNewton;
use crate::error::Result;
use crate::numerics::{Complex, Lu, largest};
use crate::ode::interpolant::Interpolant;
use crate::ode::jacobian::add_mass_times;
use crate::ode::step::{START, Step, Stepper, Verdict};
use crate::ode::vectors::{advance, provide};

/// 0, then (4 ∓ √6) / 10 and 1.
const NODES: [f64; 4] = [0.0, 0.155_051_025_721_682_2, 0.644_948_974_278_317_8, 1.0];

/// The inverse of the tableau has these eigenvalues, and `T` holds its eigenvectors. In that basis
/// the three stages part into one real system and one complex.
const REAL: f64 = 3.637_834_252_744_496;
const COMPLEX: Complex = Complex::new(2.681_082_873_627_752, 3.050_430_199_247_411);
const T: [[f64; 3]; 3] = [
    [0.094_438_762_488_975_23, -0.141_255_295_020_954_19, -0.030_029_194_105_147_414],
    [0.250_213_122_965_333_4, 0.204_129_352_293_799_94, 0.382_942_112_757_261_87],
    [1.0, 1.0, 0.0],
];
const T_INVERSE: [[f64; 3]; 3] = [
    [4.178_718_591_551_905, 0.327_682_820_761_062_4, 0.523_376_445_499_449_5],
    [-4.178_718_591_551_905, -0.327_682_820_761_062_4, 0.476_623_554_500_550_5],
    [-0.502_872_634_945_787_6, 2.571_926_949_855_606, -0.596_039_204_828_225_1],
];

/// About where the cubic lies furthest from a solution that it meets at the nodes.
const WORST_PLACE: f64 = 0.86;

#[derive(Default)]
pub(in crate::ode) struct Radau {
    newton: SimplifiedNewton,
    stages: Stages,
}

#[derive(Default)]
struct Stages {
    lu: Lu<Complex>,
    is_regular: bool,
    /// Each stage less the step's start, and for each component the same in the eigenbasis.
    rises: Vec<Vec<f64>>,
    transformed: Vec<[f64; 3]>,
    /// Scratch space.
    slopes: Vec<Vec<f64>>,
    weighed: Vec<[f64; 3]>,
    real: Vec<f64>,
    complex: Vec<Complex>,
}

#[inline(always)]
fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
fn times(matrix: &[[f64; 3]; 3], vector: [f64; 3]) -> [f64; 3] {
    [dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)]
}

/// The three stages' values of each component.
#[inline(always)]
fn by_component(stages: &[Vec<f64>]) -> impl Iterator<Item = [f64; 3]> {
    stages[0].iter().zip(&stages[1]).zip(&stages[2]).map(|((&a, &b), &c)| [a, b, c])
}

/// The weight of each stage in the cubic at θ, and in its slope.
#[inline(always)]
fn weights(theta: f64) -> [[f64; 3]; 2] {
    let mut weights = [[0.0; 3]; 2];
    for (own, first, second) in [(1, 2, 3), (2, 1, 3), (3, 1, 2)] {
        let scale = 1.0 / (NODES[own] * (NODES[own] - NODES[first]) * (NODES[own] - NODES[second]));
        let (a, b) = (theta - NODES[first], theta - NODES[second]);
        (weights[0][own - 1], weights[1][own - 1]) =
            (scale * theta * a * b, scale * (a * b + theta * (a + b)));
    }
    weights
}

impl Stages {
    #[inline(always)]
    fn transform_back(&mut self) {
        for (rise, row) in self.rises.iter_mut().zip(T) {
            rise.iter_mut().zip(&self.transformed).for_each(|(rise, &parts)| *rise = dot(row, parts));
        }
    }

    /// From the last step's cubic.
    fn guess(&mut self, step: &Step) {
        let (history, ratio) = (&step.memory.history, step.span.h / step.memory.steps.last);
        self.transformed.clear();
        if history.len() == 3 && ratio < 20.0 {
            let mut ahead = [[0.0; 3]; 3];
            for (row, node) in ahead.iter_mut().zip(&NODES[1..]) {
                *row = weights(1.0 + node * ratio)[0];
                row[2] -= 1.0;
            }
            self.transformed.extend(by_component(history).map(|last| times(&T_INVERSE, times(&ahead, last))));
        }
        self.transformed.resize(step.y.len(), [0.0; 3]);
        self.transform_back();
    }

    /// One step of Newton's method. Returns its size.
    fn correct(&mut self, newton: &mut SimplifiedNewton, step: &mut Step) -> Result<f64> {
        let Self { lu, rises, transformed, slopes, weighed, real, complex, .. } = self;
        for ((rise, slope), &node) in rises.iter().zip(&mut *slopes).zip(&NODES[1..]) {
            advance(step.next, step.y, 1.0, rise);
            step.f.derivative(step.span.at(node), step.next, slope)?;
        }
        let (rate, sigma, mass) = (REAL / step.span.h, COMPLEX / step.span.h, step.f.system.mass());
        if let Some(mass) = mass {
            weighed.clear();
            weighed.resize(step.y.len(), [0.0; 3]);
            for &(row, column, value) in mass {
                (0..3).for_each(|part| {
                    weighed[row as usize][part] += value * transformed[column as usize][part]
                });
            }
        }
        let parts = by_component(slopes).zip(if mass.is_some() { &*weighed } else { &*transformed });
        for ((real, complex), (slopes, w)) in real.iter_mut().zip(&mut *complex).zip(parts) {
            let f = times(&T_INVERSE, slopes);
            (*real, *complex) =
                (f[0] - rate * w[0], Complex::new(f[1], f[2]) - sigma * Complex::new(w[1], w[2]));
        }
        newton.note_residual(step, real.iter().zip(&*complex).map(|(real, complex)| real + complex.re));
        newton.solve(real);
        newton.jacobian.solve(sigma, complex, |reduced| lu.solve(reduced));
        let mut size = 0.0;
        for (at, ((parts, y), (&real, complex))) in
            transformed.iter_mut().zip(step.y).zip(real.iter().zip(&*complex)).enumerate()
        {
            *parts = [parts[0] + real, parts[1] + complex.re, parts[2] + complex.im];
            let tolerance = step.tolerance.at(at, y.abs().max((y + parts[0] + parts[1]).abs()));
            size = largest([size, largest([real, complex.re, complex.im]) / tolerance]);
        }
        self.transform_back();
        Ok(size)
    }

    fn solve(&mut self, newton: &mut SimplifiedNewton, step: &mut Step) -> Result<Verdict> {
        match newton.prepare(step, REAL / step.span.h)? {
            Some(true) => self.is_regular = newton.jacobian.factor(COMPLEX / step.span.h, &mut self.lu),
            Some(false) => {}
            None => self.is_regular = false,
        }
        self.guess(step);
        for turns_left in (0..if self.is_regular { 7 } else { 0 }).rev() {
            let correction = self.correct(newton, step)?;
            if let Some(verdict) = newton.judge(step, correction, turns_left) {
                advance(step.next, step.y, 1.0, &self.rises[2]);
                return Ok(verdict);
            }
        }
        Ok(Verdict::Rejected)
    }

    /// (γ M / h − J)⁻¹ (f − M u′) at θ, with f in `real`: for a stiff component the distance to
    /// where it should be, and for the others the drift over a step.
    #[inline(always)]
    fn defect(&mut self, newton: &mut SimplifiedNewton, step: &Step, theta: f64) -> f64 {
        let (slope, weights) = (&mut self.slopes[1], weights(theta)[1]);
        for (slope, rises) in slope.iter_mut().zip(by_component(&self.rises)) {
            *slope = dot(weights, rises);
        }
        add_mass_times(step.f.system.mass(), &mut self.real, -1.0 / step.span.h, slope);
        newton.solve(&mut self.real);
        step.size_of(&self.real)
    }

    fn error(&mut self, newton: &mut SimplifiedNewton, step: &mut Step) -> Result<f64> {
        step.use_start_slope()?;
        self.real.copy_from_slice(&step.slopes.at[START]);
        let mut at_start = self.defect(newton, step, 0.0);
        if at_start > 1.0 && (step.rejected > 0 || step.memory.history.is_empty()) {
            // A start off the slow solution is no error of this step, so it is moved there.
            advance(&mut self.slopes[0], step.y, 1.0, &self.real);
            step.f.derivative(step.span.start, &self.slopes[0], &mut self.real)?;
            at_start = self.defect(newton, step, 0.0);
        }
        // A stiff component is exact at the nodes whatever the step, so it is checked between them.
        for ((state, y), rises) in self.slopes[0].iter_mut().zip(step.y).zip(by_component(&self.rises)) {
            *state = y + dot(weights(WORST_PLACE)[0], rises);
        }
        step.f.derivative(step.span.at(WORST_PLACE), &self.slopes[0], &mut self.real)?;
        Ok(largest([at_start, self.defect(newton, step, WORST_PLACE)]))
    }
}

impl Stepper for Radau {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        let (Self { newton, stages }, h) = (self, step.span.h.abs());
        if stages.real.len() != step.y.len() {
            provide(&mut stages.rises, 3, step.y.len());
            provide(&mut stages.slopes, 3, step.y.len());
            (stages.real, stages.complex) = (vec![0.0; step.y.len()], vec![Complex::default(); step.y.len()]);
        }
        let verdict = newton.converge(step, |newton, step| stages.solve(newton, step))?;
        if verdict != Verdict::Accepted {
            return Ok(verdict);
        }
        let error = stages.error(newton, step)?;
        let verdict = step.judge(error, 4);
        if verdict == Verdict::Accepted {
            step.predict_step(error, 4, !step.memory.history.is_empty());
            let steps = &mut step.memory.steps;
            // With constraints, a Jacobian costs as much as many iterations.
            if newton.rate > if step.f.system.is_constrained() { 0.02 } else { 1e-3 } {
                step.memory.linearised_at.clear();
            } else if (h..1.2 * h).contains(&steps.next) {
                // So the factors serve again.
                steps.next = h;
            }
            step.memory.history.clone_from(&stages.rises);
        }
        Ok(verdict)
    }

    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        out.begin(&NODES);
        out.push(1.0, step.y);
        // The divided differences over the first 2, 3 and 4 nodes.
        let [_, a, b, _] = NODES;
        let rows = [
            [1.0 / a, 0.0, 0.0],
            [1.0 / (a * (a - b)), 1.0 / (b * (b - a)), 0.0],
            [1.0 / (a * (a - b) * (a - 1.0)), 1.0 / (b * (b - a) * (b - 1.0)), 1.0 / ((1.0 - a) * (1.0 - b))],
        ];
        for row in rows {
            out.coefficients.extend(by_component(&self.stages.rises).map(|rises| dot(row, rises)));
        }
        Ok(())
    }

    fn forget(&mut self) {
        self.newton.forget();
    }
}
