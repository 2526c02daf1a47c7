//! The seam for a kind of force. `example.rs` is the shortest, and `docs/architecture.md` has the recipe.

use std::sync::Arc;

use super::features::{Allowed, Stages};
use super::jacobian::Assembly;
use super::symbols::Symbols;
use super::{Scratch, Stencils, TYPES, Torques};
use crate::error::Result;
use crate::model::{ElementData, Function, Loads, Model, Parameter, Parameters, Role, Stage, Targets};
use crate::ode::{FeatureSearch, Subflow};
use crate::text;

pub(crate) struct ForceType {
    /// That of the call that makes it, and in state files.
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// The job of its closure, if it takes one.
    pub role: Option<Role>,
    /// A parameter that may be given in place of the closure.
    pub instead_of_closure: Option<&'static str>,
    pub needs_surface: bool,
    /// Whether a target may be a point on a body. If not, such a target is refused.
    pub takes_points: bool,
    /// If it has one, [`ForceElement::energy`] gives it. If not, the engine counts the force's power as work.
    pub has_potential: bool,
    /// Whether [`ForceElement::linearise`] covers rigid bodies too, so that no differences are taken of it.
    pub knows_turns: bool,
    /// Lays one out. It is called again after each edit of the model, so an element may keep rows.
    pub element: Option<NewElement>,
}

type NewElement = fn(&ElementData, &Model, &mut Stencils) -> Box<dyn ForceElement>;

impl ForceType {
    /// One on whole bodies, with no closure, no surface and no potential.
    pub const fn new(name: &'static str, parameters: &'static [Parameter], element: NewElement) -> Self {
        Self { element: Some(element), ..Self::without_loads(name, parameters) }
    }

    /// A sum or a bath, which is no element.
    pub const fn without_loads(name: &'static str, parameters: &'static [Parameter]) -> Self {
        Self {
            name,
            parameters,
            role: None,
            instead_of_closure: None,
            needs_surface: false,
            takes_points: false,
            has_potential: false,
            knows_turns: false,
            element: None,
        }
    }

    pub fn named(name: &str) -> Result<&'static Self> {
        let found = TYPES.iter().copied().find(|it| it.name == name);
        found.ok_or_else(|| text::unknown("force", name, TYPES.iter().map(|it| it.name)))
    }

    /// A force of this type on all bodies, with a value for each parameter.
    pub fn data(&self, parameters: &[f64], function: Option<Arc<dyn Function>>) -> ElementData {
        ElementData {
            name: self.name,
            parameters: Parameters::new(self.parameters, parameters),
            targets: Targets::all(),
            surface: None,
            closure: function.zip(self.role),
            elements: None,
        }
    }
}

/// What an element is evaluated with.
pub(crate) struct Evaluation<'a> {
    pub stage: &'a Stage<'a>,
    /// By row, at this stage.
    pub masses: &'a [f64],
    /// 0 for the bodies that forces don't move.
    pub inverse_masses: &'a [f64],
    /// Whether the loads on those are needed too.
    pub wants_supports: bool,
    pub stencils: &'a mut Stencils,
    pub scratch: &'a mut Scratch,
}

/// One force, laid out for a model. The defaults are safe for any force without a closure or a potential.
pub(crate) trait ForceElement: Send {
    /// Adds its forces, and its torques about the centres of mass.
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<()>;

    /// Adds the derivatives of its forces by positions and velocities, for implicit methods. Those by the
    /// motion of a rigid body are found by differences, unless its type `knows_turns`.
    fn linearise(&mut self, at: &mut Evaluation, assembly: &mut Assembly) -> Result<()>;

    /// Its potential energy.
    fn energy(&mut self, _at: &mut Evaluation) -> Result<f64> {
        Ok(0.0)
    }

    /// Σ r · f, as far as it acts between bodies, with r from centre to centre. It may add anything to the loads.
    fn virial(&mut self, _at: &mut Evaluation, _loads: &mut Loads, _torques: &mut Torques) -> Result<f64> {
        Ok(0.0)
    }

    /// How fast its energy changes other than by the bodies' motion.
    fn explicit_power(&mut self, _at: &mut Evaluation) -> Result<f64> {
        Ok(0.0)
    }

    /// ∂U/∂m for the body in this row, where `explicit_power` does not count a mass that varies.
    fn energy_per_mass(&self, _at: &Evaluation, _row: usize) -> f64 {
        0.0
    }

    /// Adds its forces as formulas, for Taylor's method. With `None`, that method refuses it by name.
    fn trace(&self, _symbols: &mut Symbols, _stencils: &mut Stencils) -> Option<Result<()>> {
        None
    }

    /// Hands each call of its closure to the search for narrow features.
    fn find_features(
        &self,
        _stages: &Stages,
        _stencils: &mut Stencils,
        _search: &mut FeatureSearch,
        _allowed: &Allowed,
    ) -> Result<()> {
        Ok(())
    }

    /// Its forces that would change too much within the time `h` for kicks at the ends. `held` gives the
    /// bodies to leave out.
    fn close_encounters(
        &mut self,
        _at: &Evaluation,
        _h: f64,
        _held: &dyn Fn() -> Vec<usize>,
    ) -> Result<Option<Box<dyn Subflow>>> {
        Ok(None)
    }

    /// Visits a bound on the rounding in its force on each row.
    fn visit_rounding(&self, _stage: &Stage, _stencils: &mut Stencils, _visit: &mut dyn FnMut(usize, f64)) {}

    /// Other than through its closure. If no force does, Verlet's method saves an evaluation.
    fn reads_velocity(&self) -> bool {
        true
    }

    /// Whether, other than through its closure, one body's force depends on another.
    fn couples_bodies(&self) -> bool {
        true
    }

    /// Whether two bodies may pass in and out of its range within a step.
    fn has_cutoff(&self) -> bool {
        false
    }
}

/// The virial of a force that acts between bodies alone, and sees no images.
pub(super) fn virial_of_loads(
    force: &mut dyn ForceElement,
    at: &mut Evaluation,
    torques: &mut Torques,
) -> Result<f64> {
    let (motion, mut forces) = (at.stage.motion, vec![0.0; 3 * at.masses.len()]);
    let loads = &mut Loads::new(&mut forces, motion.len);
    force.add_to(at, loads, torques)?;
    Ok((0..motion.len).map(|row| (motion.pos(row) - motion.pos(0)).dot(&loads.get(row))).sum())
}
