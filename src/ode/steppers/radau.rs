//! Radau IIA of order 5: a cubic that meets the equation at three points, the last at the step's end.

use super::kept::Kept;
use crate::error::Result;
use crate::numerics::{Complex, Lu, largest};
use crate::ode::interpolant::Interpolant;
use crate::ode::jacobian::add_mass_times;
use crate::ode::step::{START, Step, Stepper, Verdict, advance, combine, provide};

/// 0, then (4 ∓ √6) / 10 and 1.
static NODES: [f64; 4] = [0.0, 0.155_051_025_721_682_2, 0.644_948_974_278_317_8, 1.0];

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
    kept: Kept,
    stages: Stages,
}

#[derive(Default)]
struct Stages {
    lu: Lu<Complex>,
    is_regular: bool,
    /// Each stage less the step's start; the same in the eigenbasis; and scratch space.
    rises: Vec<Vec<f64>>,
    transformed: Vec<Vec<f64>>,
    slopes: Vec<Vec<f64>>,
    residuals: Vec<Vec<f64>>,
    complex: Vec<Complex>,
}

fn transform(matrix: &[[f64; 3]; 3], from: &[Vec<f64>], to: &mut [Vec<f64>]) {
    for (row, out) in matrix.iter().zip(to) {
        let columns = from[0].iter().zip(&from[1]).zip(&from[2]);
        out.iter_mut()
            .zip(columns)
            .for_each(|(out, ((a, b), c))| *out = row[0] * a + row[1] * b + row[2] * c);
    }
}

/// The weight of each stage in the cubic at θ, and in its slope.
fn weights(theta: f64) -> [[(usize, f64); 3]; 2] {
    let both = [(1, 2, 3), (2, 1, 3), (3, 1, 2)].map(|(own, first, second)| {
        let scale = 1.0 / (NODES[own] * (NODES[own] - NODES[first]) * (NODES[own] - NODES[second]));
        let (a, b) = (theta - NODES[first], theta - NODES[second]);
        [(own - 1, scale * theta * a * b), (own - 1, scale * (a * b + theta * (a + b)))]
    });
    [0, 1].map(|which| both.map(|pair| pair[which]))
}

impl Stages {
    /// From the last step's cubic.
    fn guess(&mut self, step: &Step) {
        let (history, ratio) = (&step.memory.history, step.span.h / step.memory.steps.last);
        for (rise, node) in self.rises.iter_mut().zip(&NODES[1..]) {
            if history.len() == 3 && ratio < 20.0 {
                let [mut terms, _] = weights(1.0 + node * ratio);
                terms[2].1 -= 1.0;
                combine(rise, None, 1.0, &terms, history);
            } else {
                rise.fill(0.0);
            }
        }
        transform(&T_INVERSE, &self.rises, &mut self.transformed);
    }

    /// One step of Newton's method. Returns its size.
    fn correct(&mut self, kept: &mut Kept, step: &mut Step) -> Result<f64> {
        let Self { lu, rises, transformed, slopes, residuals, complex, .. } = self;
        for ((rise, slope), &node) in rises.iter().zip(&mut *slopes).zip(&NODES[1..]) {
            advance(step.next, step.y, 1.0, rise);
            step.f.derivative(step.span.at(node), step.next, slope)?;
        }
        transform(&T_INVERSE, slopes, residuals);
        let (real, sigma, mass) = (REAL / step.span.h, COMPLEX / step.span.h, step.f.system.mass());
        for (row, column, factor) in
            [(0, 0, real), (1, 1, sigma.re), (1, 2, -sigma.im), (2, 1, sigma.im), (2, 2, sigma.re)]
        {
            add_mass_times(mass, &mut residuals[row], -factor, &transformed[column]);
        }
        kept.note_residual(step, residuals[0].iter().zip(&residuals[1]).map(|(a, b)| a + b));
        kept.solve(&mut residuals[0]);
        complex.clear();
        complex.extend(residuals[1].iter().zip(&residuals[2]).map(|(&re, &im)| Complex::new(re, im)));
        kept.jacobian.solve(sigma, complex, |reduced| lu.solve(reduced));
        let size = largest((0..step.y.len()).map(|i| {
            let changes = [residuals[0][i], complex[i].re, complex[i].im];
            transformed.iter_mut().zip(changes).for_each(|(vector, change)| vector[i] += change);
            let end = step.y[i] + transformed[0][i] + transformed[1][i];
            largest(changes) / step.tolerance.at(step.y[i].abs().max(end.abs()))
        }));
        transform(&T, transformed, rises);
        Ok(size)
    }

    fn solve(&mut self, kept: &mut Kept, step: &mut Step) -> Result<Verdict> {
        match kept.prepare(step, REAL / step.span.h)? {
            Some(true) => self.is_regular = kept.jacobian.factor(COMPLEX / step.span.h, &mut self.lu),
            Some(false) => {}
            None => self.is_regular = false,
        }
        self.guess(step);
        for turns_left in (0..if self.is_regular { 7 } else { 0 }).rev() {
            let correction = self.correct(kept, step)?;
            if let Some(verdict) = kept.judge(step, correction, turns_left) {
                advance(step.next, step.y, 1.0, &self.rises[2]);
                return Ok(verdict);
            }
        }
        Ok(Verdict::Rejected)
    }

    /// (γ M / h − J)⁻¹ (f − M u′) at θ, with f in `residuals[0]`: for a stiff component the distance to
    /// where it should be, and for the others the drift over a step.
    fn defect(&mut self, kept: &mut Kept, step: &Step, theta: f64) -> f64 {
        let [defect, slope, _] = &mut self.residuals[..] else { unreachable!("three residuals") };
        combine(slope, None, 1.0 / step.span.h, &weights(theta)[1], &self.rises);
        add_mass_times(step.f.system.mass(), defect, -1.0, slope);
        kept.solve(defect);
        step.size_of(defect)
    }

    fn error(&mut self, kept: &mut Kept, step: &mut Step) -> Result<f64> {
        step.use_start_slope()?;
        self.residuals[0].copy_from_slice(&step.slopes.at[START]);
        let mut at_start = self.defect(kept, step, 0.0);
        if at_start > 1.0 && (step.rejected > 0 || step.memory.history.is_empty()) {
            // A start off the slow solution is no error of this step, so it is moved there.
            advance(&mut self.slopes[0], step.y, 1.0, &self.residuals[0]);
            step.f.derivative(step.span.start, &self.slopes[0], &mut self.residuals[0])?;
            at_start = self.defect(kept, step, 0.0);
        }
        // A stiff component is exact at the nodes whatever the step, so it is checked between them.
        combine(&mut self.slopes[0], Some(step.y), 1.0, &weights(WORST_PLACE)[0], &self.rises);
        step.f.derivative(step.span.at(WORST_PLACE), &self.slopes[0], &mut self.residuals[0])?;
        Ok(largest([at_start, self.defect(kept, step, WORST_PLACE)]))
    }
}

impl Stepper for Radau {
    fn step(&mut self, step: &mut Step) -> Result<Verdict> {
        let (Self { kept, stages }, h) = (self, step.span.h.abs());
        for buffers in [&mut stages.rises, &mut stages.transformed, &mut stages.slopes, &mut stages.residuals]
        {
            provide(buffers, 3, step.y.len());
        }
        let verdict = kept.converge(step, |kept, step| stages.solve(kept, step))?;
        if verdict != Verdict::Accepted {
            return Ok(verdict);
        }
        let error = stages.error(kept, step)?;
        let verdict = step.judge(error, 4);
        if verdict == Verdict::Accepted {
            let (steps, error) = (&mut step.memory.steps, error.max(0.01));
            if !step.memory.history.is_empty() && error > 0.01 {
                // Gustafsson: an error that has been growing will go on to.
                let trend = h / steps.last.abs() * (steps.last_error / error).sqrt().sqrt();
                steps.next *= trend.clamp(0.2, 1.0);
            }
            if kept.rate > 1e-3 {
                step.memory.linearised_at.clear();
            } else if (h..1.2 * h).contains(&steps.next) {
                // So the factors serve again.
                steps.next = h;
            }
            (steps.last, steps.last_error) = (step.span.h, error);
            step.memory.history.clone_from(&stages.rises);
        }
        Ok(verdict)
    }

    fn fit(&mut self, step: &mut Step, out: &mut Interpolant) -> Result<()> {
        out.begin(&NODES);

        out.push(0.0, step.y);
        self.stages.rises.iter().for_each(|rise| out.push(1.0, rise));
        out.finish();
        out.coefficients[..step.y.len()].copy_from_slice(step.y);
        Ok(())
    }

    fn forget(&mut self) {
        self.kept.forget();
    }
}
