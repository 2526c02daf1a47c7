//! The wave, diffusion and Poisson equations, on a line or a rectangle.
//!
//! All are m ∂ᵏu/∂tᵏ = ∇·(D ∇u) + m (s + r(u)), with k = 2, 1 or 0. A line is a rectangle whose y axis has one node.

mod assembly;
mod averaging;
mod field;
mod forcing;
mod grid;
mod layers;
mod lift;
mod lines;
mod marching;
mod memory;
mod mesh;
mod poisson;
mod problem;
mod profile;
mod quantity;
mod reaction;
mod scale;
mod schedule;
mod series;
mod species;
mod spectral;
mod step_control;
#[cfg(test)]
mod tests;
mod unknowns;
mod variational;
mod walks;

use std::sync::{Arc, Mutex};

pub use field::Field;
pub(crate) use problem::{Equation, Problem};
pub use quantity::Quantity;
pub(crate) use reaction::Reaction;

use crate::error::{Error, Result};
use crate::numerics::Monitor;
use crate::ode::{Method, OwnSteppers};

/// A side of the domain: the low and the high end of x, and those of y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
#[non_exhaustive]
pub enum Side {
    Left,
    Right,
    Bottom,
    Top,
}

pub(crate) const SIDES: [&str; 4] = ["left", "right", "bottom", "top"];

/// What holds on a side.
#[derive(Clone)]
#[non_exhaustive]
pub enum Boundary {
    /// u is given.
    Value(Quantity),
    /// Nothing flows through: ∂u/∂n = 0.
    Insulated,
    /// It joins the opposite side, which must be periodic too.
    Periodic,
}

/// A partial differential equation, with the options of a script's `solve_wave`, `solve_diffusion` and
/// `solve_poisson`. They are checked by [`Pde::solve`].
///
/// ```
/// use std::f64::consts::PI;
/// use sprung::{Boundary, Pde, Quantity};
///
/// let rod = Pde::diffusion([[0.0, 1.0]], 0.5, 0.2).initial(Quantity::in_space(|x, _y| (PI * x).cos()));
/// let heat = rod.boundary(Boundary::Insulated).cells([200]).solve()?;
/// assert!((heat.at(&[0.0])? - (-0.1 * PI * PI).exp()).abs() < 1e-5);
/// # Ok::<(), sprung::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Pde {
    pub(crate) equation: Equation,
    pub(crate) domain: Vec<[f64; 2]>,
    pub(crate) cells: Option<Vec<usize>>,
    pub(crate) method: Option<String>,
    pub(crate) sides: [Option<Boundary>; 4],
    /// For the sides that have none of their own.
    pub(crate) boundary: Boundary,
    /// The speed or the diffusivity.
    pub(crate) coefficient: Quantity,
    pub(crate) source: Quantity,
    pub(crate) reaction: Option<Reaction>,
    pub(crate) initial: Option<Quantity>,
    pub(crate) velocity: Option<Quantity>,
    pub(crate) duration: f64,
    pub(crate) integrator: Option<Result<Method>>,
    pub(crate) dt: Option<f64>,
    pub(crate) walks: Option<usize>,
    pub(crate) seed: u64,
    pub(crate) context: Arc<dyn Monitor + Send + Sync>,
}

impl Pde {
    pub(crate) fn new(kind: Equation, domain: Vec<[f64; 2]>, coefficient: Quantity, duration: f64) -> Self {
        Self {
            equation: kind,
            domain,
            cells: None,
            method: None,
            sides: Default::default(),
            boundary: Boundary::Value(0.0.into()),
            coefficient,
            source: 0.0.into(),
            reaction: None,
            initial: None,
            velocity: None,
            duration,
            integrator: None,
            dt: None,
            walks: None,
            seed: 0,
            context: Arc::new(()),
        }
    }

    /// uₜₜ = speed² ∇²u + source. The domain is the range of x, or those of x and y.
    pub fn wave(domain: impl Into<Vec<[f64; 2]>>, speed: impl Into<Quantity>, duration: f64) -> Self {
        Self::new(Equation::Wave, domain.into(), speed.into(), duration)
    }

    /// uₜ = ∇·(diffusivity ∇u) + source
    pub fn diffusion(
        domain: impl Into<Vec<[f64; 2]>>,
        diffusivity: impl Into<Quantity>,
        duration: f64,
    ) -> Self {
        Self::new(Equation::Diffusion, domain.into(), diffusivity.into(), duration)
    }

    /// ∇·(diffusivity ∇u) = source
    pub fn poisson(domain: impl Into<Vec<[f64; 2]>>, diffusivity: impl Into<Quantity>) -> Self {
        Self::new(Equation::Poisson, domain.into(), diffusivity.into(), 0.0)
    }

    /// Sets the source, in place of 0.
    pub fn source(self, source: impl Into<Quantity>) -> Self {
        Self { source: source.into(), ..self }
    }

    /// Adds a source that depends on the field: a function of u, and of `[x, y, t]`.
    pub fn reaction(self, reaction: impl Fn(f64, [f64; 3]) -> f64 + Send + 'static) -> Self {
        self.reaction_of_species(move |u, at, rates| rates[0] = reaction(u[0], at))
    }

    /// The same for [`Pde::solve_with`]: it is given each species' u, and writes each one's rate.
    pub fn reaction_of_species(
        self,
        reaction: impl Fn(&[f64], [f64; 3], &mut [f64]) + Send + 'static,
    ) -> Self {
        let function = Arc::new(Mutex::new(reaction::Native(reaction)));
        Self { reaction: Some(Reaction { function, features: None, varies_in_time: true }), ..self }
    }

    /// Sets u at time 0, in place of 0.
    pub fn initial(self, initial: impl Into<Quantity>) -> Self {
        Self { initial: Some(initial.into()), ..self }
    }

    /// Sets a wave's uₜ at time 0, in place of 0.
    pub fn velocity(self, velocity: impl Into<Quantity>) -> Self {
        Self { velocity: Some(velocity.into()), ..self }
    }

    /// Sets what holds on the sides, in place of the value 0.
    pub fn boundary(self, boundary: Boundary) -> Self {
        Self { boundary, ..self }
    }

    /// Sets what holds on one side.
    pub fn side(mut self, side: Side, boundary: Boundary) -> Self {
        self.sides[side as usize] = Some(boundary);
        self
    }

    /// Sets the number of cells or modes along each axis, or one for both.
    pub fn cells(self, counts: impl Into<Vec<usize>>) -> Self {
        Self { cells: Some(counts.into()), ..self }
    }

    /// Chooses the method by its name in scripts.
    pub fn method(self, name: &str) -> Self {
        Self { method: Some(name.into()), ..self }
    }

    /// Chooses the integrator that takes differences or elements through time.
    pub fn integrator(self, name: &str) -> Self {
        Self { integrator: Some(Method::parse(name, &OwnSteppers::default())), ..self }
    }

    /// Sets a fixed integrator's step, or an adaptive one's longest. One that is not stable is refused.
    pub fn dt(self, dt: f64) -> Self {
        Self { dt: Some(dt), ..self }
    }

    /// Sets how many walks `"monte_carlo"` takes from each point that is asked for, and their seed.
    pub fn walks(self, count: usize, seed: u64) -> Self {
        Self { walks: Some(count), seed, ..self }
    }

    /// The field at the last time.
    pub fn solve(self) -> Result<Field> {
        Ok(self.solve_with([])?.remove(0))
    }

    /// The fields of several species: this one, and then the others. Those have their own coefficient, source, start
    /// and sides, and take all else from this one.
    ///
    /// ```
    /// use sprung::{Boundary, Pde};
    ///
    /// let closed = Pde::diffusion([[0.0, 1.0]], 1.0, 2.0).boundary(Boundary::Insulated);
    /// let decay = closed.clone().initial(1.0).reaction_of_species(|u, _, rates| rates.copy_from_slice(&[-u[0], u[0]]));
    /// let product = &decay.solve_with([closed])?[1];
    /// assert!((product.at(&[0.5])? - 1.0 + (-2f64).exp()).abs() < 1e-5);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn solve_with(self, others: impl IntoIterator<Item = Self>) -> Result<Vec<Field>> {
        let alike = |Self { sides, boundary, coefficient, source, initial, velocity, .. }| {
            Problem::new(Self { sides, boundary, coefficient, source, initial, velocity, ..self.clone() })
        };
        let problems = [self.clone()].into_iter().chain(others).map(alike).collect::<Result<Vec<_>>>()?;
        let wraps = |problem: &Problem| problem.grid.0.each_ref().map(grid::Axis::is_periodic);
        if problems.iter().any(|problem| wraps(problem) != wraps(&problems[0])) {
            return Err(Error::invalid("a side must be periodic for all species, or for none"));
        }
        memory::reserve(&problems)?;
        Field::solve(problems, self.reaction)
    }
}
