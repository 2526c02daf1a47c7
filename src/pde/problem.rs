//! A problem whose options have been checked.

use std::sync::Arc;

use super::averaging::Averager;
use super::grid::{Axis, Grid};
use super::layers::Layers;
use super::mesh::Mesh;
use super::{Boundary, Pde, Quantity, SIDES};
use crate::check::{all_finite, non_negative, positive};
use crate::error::{Error, Result};
use crate::numerics::{Features, Monitor};
use crate::ode;
use crate::text;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Equation {
    Poisson,
    Diffusion,
    Wave,
}

impl Equation {
    pub fn coefficient(self) -> &'static str {
        if self == Self::Wave { "speed" } else { "diffusivity" }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Differences,
    Elements,
    Spectral,
    Variational,
    Walks,
}

const METHODS: [(&str, Method); 5] = [
    ("finite_difference", Method::Differences),
    ("finite_element", Method::Elements),
    ("spectral", Method::Spectral),
    ("variational", Method::Variational),
    ("monte_carlo", Method::Walks),
];

#[derive(Clone)]
pub(crate) struct Problem {
    pub(super) equation: Equation,
    pub(super) method: Method,
    pub(super) grid: Grid,
    pub(super) coefficient: Quantity,
    pub(super) source: Quantity,
    pub(super) initial: Quantity,
    pub(super) velocity: Quantity,
    pub(super) has_reaction: bool,
    pub(super) duration: f64,
    pub(super) integrator: Option<ode::Method>,
    pub(super) dt: Option<f64>,
    pub(super) walks: usize,
    pub(super) seed: u64,
    pub(super) context: Arc<dyn Monitor + Send + Sync>,
}

impl Problem {
    pub(super) fn new(pde: Pde) -> Result<Self> {
        let method = text::choose("method", pde.method.as_deref().unwrap_or("finite_difference"), &METHODS)?;
        let (grid, is_steady) = (grid(&pde, method)?, pde.equation == Equation::Poisson);
        let is_stepped = !is_steady && matches!(method, Method::Differences | Method::Elements);
        let stepped = "finite differences and elements in time";
        let idle = [
            ("initial", pde.initial.is_some() && is_steady, "equations in time"),
            ("reaction", pde.reaction.is_some() && is_steady, "equations in time"),
            ("velocity", pde.velocity.is_some() && pde.equation != Equation::Wave, "waves"),
            ("walks", pde.walks.is_some() && method != Method::Walks, "\"monte_carlo\""),
            ("integrator", pde.integrator.is_some() && !is_stepped, stepped),
            ("dt", pde.dt.is_some() && !is_stepped, stepped),
        ];
        if let Some((option, _, user)) = idle.iter().find(|option| option.1) {
            return Err(Error::invalid(format!("`{option}` is only for {user}")).with_help("leave it out"));
        }
        let named =
            |name, quantity: Option<Quantity>| quantity.unwrap_or(0.0.into()).named(name, grid.dimensions());
        let problem = Self {
            equation: pde.equation,
            method,
            coefficient: named(pde.equation.coefficient(), Some(pde.coefficient)).steady()?,
            source: named("source", Some(pde.source)),
            initial: named("initial", pde.initial).steady()?,
            velocity: named("velocity", pde.velocity).steady()?,
            has_reaction: pde.reaction.is_some(),
            duration: non_negative("duration", pde.duration)?,
            integrator: pde.integrator.transpose()?,
            dt: pde.dt.map(|dt| positive("dt", dt)).transpose()?,
            walks: positive("walks", pde.walks.unwrap_or(10_000) as f64)? as usize,
            seed: pde.seed,
            context: pde.context,
            grid,
        };
        if is_steady {
            problem.forcings().try_for_each(|quantity| quantity.clone().steady().map(drop))?;
        } else if matches!(method, Method::Variational | Method::Walks) {
            return Err(problem.refuse("an equation in time"));
        } else if problem.has_reaction && !is_stepped {
            return Err(problem.refuse("a reaction"));
        }
        Ok(problem)
    }

    fn forcings(&self) -> impl Iterator<Item = &Quantity> {
        self.grid.values().chain([&self.source])
    }

    /// Whether the source or a side changes with time.
    pub(super) fn is_driven(&self) -> bool {
        self.forcings().any(|quantity| quantity.varies_in_time)
    }

    /// Whether no side gives a value, so that a constant can be added to a steady solution.
    pub(super) fn is_floating(&self) -> bool {
        self.grid.values().next().is_none()
    }

    pub(super) fn method_name(&self) -> &'static str {
        METHODS[self.method as usize].0
    }

    /// The error for a case that the method can't serve. It names those that can.
    pub(super) fn refuse(&self, case: &str) -> Error {
        let (is_steady, is_even) =
            (self.equation == Equation::Poisson, self.even_coefficient().is_ok_and(|it| it.is_some()));
        let can_expand = is_even && !self.is_driven() && !self.has_reaction;
        let can = [true, true, can_expand, is_steady, is_steady && is_even && !self.is_floating()];
        let able: Vec<String> =
            METHODS.iter().zip(can).filter(|it| it.1).map(|it| format!("\"{}\"", it.0.0)).collect();
        Error::invalid(format!("\"{}\" cannot take {case}", self.method_name()))
            .with_help(format!("use {}", able.join(" or ")))
    }

    /// The coefficient, if it is the same all over.
    pub(super) fn even_coefficient(&self) -> Result<Option<f64>> {
        let first = self.coefficient.positive_at(self.grid.place([0, 0]))?;
        let parts = if self.coefficient.constant.is_some() { 0 } else { 64 };
        let [across, up] =
            self.grid.0.each_ref().map(|axis| axis.gauss(parts.max(axis.cells.min(parts * 4)), 2));
        for point in across.iter().flat_map(|x| up.iter().map(|y| [x.0, y.0])) {
            if (self.coefficient.positive_at(point)? / first - 1.0).abs() > 1e-14 {
                return Ok(None);
            }
        }
        Ok(Layers::new(self)?.cells.is_empty().then_some(first))
    }

    /// The coefficient's, and those of its reciprocal, unless it vanishes at the edge as the radius of a disc does.
    pub(super) fn coefficient_features(&self) -> Option<Features> {
        let (features, [across, up]) =
            (self.coefficient.features()?, self.grid.0.each_ref().map(|axis| axis.cells));
        let corners = [[0, 0], [across, 0], [0, up], [across, up]].map(|node| self.grid.place(node));
        let is_positive = corners.iter().all(|&corner| self.coefficient.positive_at(corner).is_ok());
        Some(if is_positive { features.with_reciprocals(0b11) } else { features })
    }

    /// For a quantity times m.
    pub(super) fn averager_with_mass(&self, quantity: &Quantity) -> Averager {
        let of_mass = self.coefficient_features().filter(|_| self.equation == Equation::Wave);
        Averager::new(Mesh::of(&self.grid), quantity.features().into_iter().chain(of_mass), self.duration)
            .with_noise(quantity.is_a_start())
    }

    pub(super) fn require_even_coefficient(&self) -> Result<f64> {
        self.even_coefficient()?
            .ok_or_else(|| self.refuse(&format!("a {} that varies", self.equation.coefficient())))
    }

    /// D
    pub(super) fn conductance(&self, point: [f64; 2]) -> Result<f64> {
        if self.equation == Equation::Wave { Ok(1.0) } else { self.coefficient.positive_at(point) }
    }

    /// m
    pub(super) fn capacity(&self, point: [f64; 2]) -> Result<f64> {
        Ok(if self.equation == Equation::Wave { self.coefficient.positive_at(point)?.powi(-2) } else { 1.0 })
    }

    /// s. Poisson's source stands on the other side.
    pub(super) fn supply(&self, point: [f64; 2], time: f64) -> Result<f64> {
        Ok(self.source.at(point, time)? * if self.equation == Equation::Poisson { -1.0 } else { 1.0 })
    }
}

pub(super) fn default_cells(dimensions: usize) -> usize {
    if dimensions == 1 { 200 } else { 64 }
}

fn grid(pde: &Pde, method: Method) -> Result<Grid> {
    let dimensions = pde.domain.len();
    if !(1..=2).contains(&dimensions) {
        return Err(Error::invalid(format!("`domain` must have one range or two, not {dimensions}")));
    }
    let counts = match pde.cells.as_deref() {
        None => vec![default_cells(dimensions); dimensions],
        Some(&[count]) => vec![count; dimensions],
        Some(counts) if counts.len() == dimensions => counts.into(),
        Some(_) => return Err(Error::invalid("`n` must be one count, or one for each axis of the domain")),
    };
    let (least, longest, most) = match method {
        Method::Variational => (1, 1_000, 512 * 512),
        Method::Spectral if dimensions == 2 => (2, 2_048, 2_048 * 2_048),
        _ => (2, 1 << 22, 1 << 22),
    };
    let is_allowed = |count: &usize| (least..=longest).contains(count);
    if !counts.iter().all(is_allowed) || counts.iter().product::<usize>() > most {
        let given = counts.iter().map(usize::to_string).collect::<Vec<_>>().join(" x ");
        let name = METHODS[method as usize].0;
        let rule = format!("from {least} to {longest} for \"{name}\", and {most} in all");
        return Err(Error::invalid(format!("`n` must be {rule}, not {given}")));
    }
    if let Some(side) = (2 * dimensions..4).find(|&side| pde.sides[side].is_some()) {
        return Err(Error::invalid(format!("a line has no `{}`", SIDES[side]))
            .with_help("its ends are `left` and `right`"));
    }
    let axis = |at: usize| {
        let sides = [2 * at, 2 * at + 1];
        let ends = sides.map(|side| match (pde.sides[side].clone(), pde.boundary.clone()) {
            (Some(Boundary::Value(value)), _) => Boundary::Value(value.named(SIDES[side], dimensions)),
            (None, Boundary::Value(value)) => Boundary::Value(value.named("boundary", dimensions)),
            (own, common) => own.unwrap_or(common),
        });
        if matches!(ends[0], Boundary::Periodic) != matches!(ends[1], Boundary::Periodic) {
            let [low, high] = sides.map(|side| SIDES[side]);
            return Err(Error::invalid(format!("`{low}` and `{high}` must both be periodic, or neither")));
        }
        let axis = Axis { range: pde.domain[at], cells: counts[at], ends };
        all_finite("domain", &axis.range)?;
        if !(1e-100..1e100).contains(&axis.length()) || axis.spacing() < 1e-13 * axis.range[0].abs() {
            let range = text::list(&axis.range);
            let message = format!("`domain` must go from low to high, with room for its cells, not {range}");
            return Err(Error::invalid(message));
        }
        Ok(axis)
    };
    Ok(Grid([axis(0)?, if dimensions == 2 { axis(1)? } else { Axis::flat() }]))
}
