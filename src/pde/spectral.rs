//! The Fourier method. Sine and cosine transforms are real FFTs of the mirrored samples, and each mode's
//! equation is solved exactly in time.

use realfft::RealFftPlanner;

use super::Quantity;
use super::grid::Axis;
use super::problem::{Equation, Problem};
use super::profile::Mode;
use super::series::{Basis, Series, expand};
use crate::error::Result;
use crate::numerics::Complex;
use crate::numerics::linear::Matrix;

/// The modes that the unknown nodes of an axis determine.
struct Fourier {
    axis: Axis,
    modes: Vec<Mode>,
    places: Vec<f64>,
}

impl Fourier {
    fn new(axis: &Axis) -> Self {
        let places = axis.nodes()[axis.free()].into();
        Self { axis: axis.clone(), modes: axis.modes(axis.free().len()), places }
    }

    /// The nodes in one period.
    fn len(&self) -> usize {
        (self.axis.period() * self.axis.cells).max(1)
    }

    /// What turns a mode's coefficient into its term of the transform.
    fn factor(&self, mode: Mode) -> Complex {
        let share = if mode.harmonic == 0 || 2 * mode.harmonic == self.len() { 1.0 } else { 0.5 };
        if mode.is_sine { Complex::new(0.0, -share) } else { share.into() }
    }

    /// The values at all nodes, from each column of coefficients.
    fn synthesise(&self, coefficients: &Matrix) -> Matrix {
        let fft = RealFftPlanner::new().plan_fft_inverse(self.len());
        let (mut values, mut period) =
            (Matrix::zeros(self.axis.cells + 1, coefficients.ncols()), fft.make_output_vec());
        for (column, mut out) in coefficients.column_iter().zip(values.column_iter_mut()) {
            let mut spectrum = fft.make_input_vec();
            for (&mode, part) in self.modes.iter().zip(&column) {
                spectrum[mode.harmonic] += self.factor(mode) * part;
            }
            let is_done = fft.process(&mut spectrum, &mut period).is_ok();
            for (out, &value) in out.iter_mut().zip(period.iter().cycle()) {
                *out = if is_done { value } else { f64::NAN };
            }
        }
        values
    }
}

impl Basis for Fourier {
    fn modes(&self) -> &[Mode] {
        &self.modes
    }

    fn places(&self) -> &[f64] {
        &self.places
    }

    fn knots(&self) -> Vec<f64> {
        self.axis.nodes()
    }

    fn place_of(&self, knot: usize) -> Option<(usize, f64)> {
        self.axis.free().contains(&knot).then(|| (knot - self.axis.free().start, self.axis.width(knot)))
    }

    /// The transform of a hat function is sinc².
    fn damping(&self, mode: Mode) -> f64 {
        let angle = self.axis.wavenumber(mode) * self.axis.spacing() / 2.0;
        if angle == 0.0 { 1.0 } else { (angle.sin() / angle).powi(2) }
    }

    fn analyse(&self, samples: &Matrix) -> Matrix {
        let (n, signs) =
            (self.axis.cells, self.axis.is_fixed().map(|is_fixed| if is_fixed { -1.0 } else { 1.0 }));
        let fft = RealFftPlanner::new().plan_fft_forward(self.len());
        let (mut coefficients, mut spectrum) =
            (Matrix::zeros(self.modes.len(), samples.ncols()), fft.make_output_vec());
        for (column, mut out) in samples.column_iter().zip(coefficients.column_iter_mut()) {
            let mut period = fft.make_input_vec();
            period[self.axis.free()].copy_from_slice(column.as_slice());
            for node in n + 1..self.len() {
                let (sign, mirror) = if node <= 2 * n { (signs[1], n) } else { (signs[0], 2 * n) };
                period[node] = sign * period[2 * mirror - node];
            }
            fft.process(&mut period, &mut spectrum).expect("the plan made both buffers");
            out.iter_mut().zip(&self.modes).for_each(|(out, &mode)| {
                *out = (spectrum[mode.harmonic] / self.factor(mode)).re / self.len() as f64
            });
        }
        coefficients
    }
}

pub(super) struct Spectrum {
    pub series: Series,
    bases: [Fourier; 2],
    /// Each mode obeys a⁽ᵏ⁾ = supply − rate a.
    rates: Matrix,
    supply: Matrix,
    initial: Matrix,
    velocity: Matrix,
}

impl Spectrum {
    pub fn new(problem: &Problem) -> Result<Self> {
        if problem.is_driven() {
            return Err(problem.refuse("a source or a side that changes with time"));
        }
        let (grid, coefficient) = (&problem.grid, problem.require_even_coefficient()?);
        let bases = grid.0.each_ref().map(Fourier::new);
        let series = Series::new(grid, &bases)?;
        let lift = series.lift.on(grid, [bases[0].places(), bases[1].places()], [0, 0]);
        let start = |it: &Quantity, less| expand((grid, &bases), it, |point| it.at(point, 0.0), less);
        Ok(Self {
            rates: series.eigenvalues(grid)
                * coefficient.powi(if problem.equation == Equation::Wave { 2 } else { 1 }),
            supply: expand((grid, &bases), &problem.source, |point| problem.supply(point, 0.0), None)?,
            initial: start(&problem.initial, Some(lift))?,
            velocity: start(&problem.velocity, None)?,
            series,
            bases,
        })
    }

    pub fn coefficients(&self, equation: Equation, t: f64) -> Matrix {
        self.rates.map_with_location(|i, j, rate| {
            let (supply, initial, velocity) =
                (self.supply[(i, j)], self.initial[(i, j)], self.velocity[(i, j)]);
            let omega = rate.sqrt();
            match equation {
                Equation::Poisson if rate == 0.0 => 0.0,
                Equation::Poisson => supply / rate,
                Equation::Diffusion if rate == 0.0 => initial + supply * t,
                Equation::Diffusion => initial * (-rate * t).exp() - supply * (-rate * t).exp_m1() / rate,
                Equation::Wave if rate == 0.0 => initial + velocity * t + supply * t * t / 2.0,
                Equation::Wave => {
                    initial * (omega * t).cos()
                        + velocity * (omega * t).sin() / omega
                        + supply * 2.0 * (omega * t / 2.0).sin().powi(2) / rate
                }
            }
        })
    }

    /// The series at all nodes, without the lift.
    pub fn synthesise(&self, coefficients: &Matrix) -> Matrix {
        self.bases[1].synthesise(&self.bases[0].synthesise(coefficients).transpose()).transpose()
    }
}
