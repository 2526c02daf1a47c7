//! A world's equations as one formula in its state, for the Taylor method.

use std::array::from_fn;

use super::stencil::Task;
use super::{Element, Forces};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::kernel::{Scalar, dot};
use crate::model::{Effect, Input, Stage, Total};
use crate::ode::{Tracing, not_smooth};

pub(crate) type Vector = [Scalar; 3];

pub(crate) fn known(vector: Vec3) -> Vector {
    from_fn(|axis| vector[axis].into())
}

pub(crate) fn difference(to: Vector, from: Vector) -> Vector {
    from_fn(|axis| to[axis].plus(-from[axis]))
}

/// The arguments of one call of a function.
#[derive(Clone, Copy)]
pub(crate) struct Arguments {
    pub rows: [usize; 2],
    /// From each body's centre to the point that is meant.
    pub arms: [Vec3; 2],
    /// A spring's length and rate.
    pub numbers: [Scalar; 2],
}

impl Arguments {
    pub fn none() -> Self {
        Self { rows: [0; 2], arms: [Vec3::zeros(); 2], numbers: [Scalar::ZERO; 2] }
    }
}

/// A stage whose numbers are unknown.
pub(crate) struct Symbols<'a> {
    /// For all that does not change.
    pub stage: &'a Stage<'a>,
    pub tracing: &'a mut Tracing,
    pub masses: Vec<f64>,
    is_free: Vec<bool>,
    /// The rates of the state. The forces gather where the accelerations will be.
    rates: Vec<Scalar>,
    /// That of the work, where it is tracked.
    pub power: Option<Scalar>,
}

impl Symbols<'_> {
    pub fn motion(&self, row: usize) -> [Vector; 2] {
        [0, 3].map(|first| from_fn(|axis| self.tracing.state[(first + axis) * self.masses.len() + row]))
    }

    pub fn add_force(&mut self, row: usize, force: Vector) {
        for (axis, part) in force.into_iter().enumerate() {
            let sum = &mut self.rates[(3 + axis) * self.masses.len() + row];
            *sum = sum.plus(part);
        }
    }

    pub fn add_power(&mut self, power: impl FnOnce() -> Scalar) {
        self.power = self.power.map(|sum| sum.plus(power()));
    }

    /// Adds a force that has no potential.
    pub fn add_working_force(&mut self, row: usize, force: Vector) {
        let ([_, vel], is_planar) = (self.motion(row), self.stage.cx.settings.planar);
        self.add_force(row, force);
        if self.is_free[row] {
            self.add_power(|| dot(&force[..if is_planar { 2 } else { 3 }], &vel));
        }
    }

    /// An input that follows `state`, which may be the rates too.
    fn follow(&self, input: &Input, state: &[Scalar]) -> Option<Scalar> {
        let (model, len) = (self.stage.cx.model, self.masses.len());
        Some(match *input {
            Input::Captured { body, component: component @ ..Input::ROT } => {
                state[component * len + model.bodies.find(body)?]
            }
            Input::Variable(id) => state[6 * len + model.variables.find(id)?],
            Input::Total { total: Total::KineticEnergy, .. } => {
                let squares = (3 * len..6 * len).filter(|at| self.is_free[at % len]);
                squares.fold(Scalar::ZERO, |sum, at| {
                    sum.plus(self.masses[at % len] / 2.0 * state[at] * state[at])
                })
            }
            Input::Total { total, axis } => {
                let (first, whole) =
                    if total == Total::Momentum { (3, 1.0) } else { (0, self.masses.iter().sum()) };
                let rows = (0..len).filter(|&row| total != Total::Momentum || self.is_free[row]);
                rows.fold(Scalar::ZERO, |sum, row| {
                    sum.plus(self.masses[row] / whole * state[(first + axis) * len + row])
                })
            }
            _ => return None,
        })
    }

    pub fn read(&self, input: &Input, call: &Arguments) -> Scalar {
        let bodies = &self.stage.cx.bodies;
        match *input {
            Input::Time if !self.stage.cx.is_frozen() => self.tracing.time,
            Input::Number(index) => call.numbers[index],
            Input::Motion { subject, component } => {
                let arm = call.arms[subject].get(component).copied().unwrap_or(0.0);
                self.tracing.state[component * self.masses.len() + call.rows[subject]].plus(arm.into())
            }
            Input::Spin { subject, component } => self.stage.component(call.rows[subject], component).into(),
            Input::Property { subject, ref read, .. } => {
                read(bodies.ids()[call.rows[subject]], &bodies.items()[call.rows[subject]]).into()
            }
            Input::Mass { subject } => self.masses[call.rows[subject]].into(),
            _ => self
                .follow(input, &self.tracing.state)
                .unwrap_or_else(|| self.stage.read(input).unwrap_or(f64::NAN).into()),
        }
    }

    /// How fast an input changes that is no argument and no velocity.
    pub fn rate_of(&self, input: &Input) -> Scalar {
        match input {
            Input::Time => f64::from(!self.stage.cx.is_frozen()).into(),
            _ => self.follow(input, &self.rates).unwrap_or(Scalar::ZERO),
        }
    }
}

impl Forces {
    fn refuse_rough(&self, stage: &Stage) -> Result<()> {
        let (model, forces) = (stage.cx.model, stage.cx.forces.items());
        let animation =
            forces.iter().find(|force| force.enabled && matches!(force.effect, Effect::Animation { .. }));
        Err(match model.joints.items().first() {
            Some(joint) => not_smooth(&format!("joints, such as {}", model.describe_joint(joint)))
                .at(joint.origin.clone()),
            _ if model.planes.len() > 0 => not_smooth("contact with a plane"),
            _ if self.reads_sums() => not_smooth("a `pair_sum` or a `wall_sum`"),
            _ if stage.cx.settings.periodic.repeats() => not_smooth("space that is `periodic`"),
            _ if model.has_locks() || model.kinematic_rows().next().is_some() => {
                not_smooth("a body that is `kinematic` or has a `lock`")
            }
            _ if model.spins > 0 => not_smooth("rigid bodies"),
            _ if stage.cx.settings.particle_collisions => not_smooth("contact by `particle_collisions`"),
            _ if let Some(force) = animation => not_smooth("`animate`").at(force.origin.clone()),
            _ if !self.varying_masses.is_empty() => not_smooth("a mass that varies"),
            _ => return Ok(()),
        })
    }

    /// The rate of each component of the state.
    pub fn trace(&mut self, stage: &Stage, tracing: &mut Tracing) -> Result<Vec<Scalar>> {
        self.refuse_rough(stage)?;
        let (len, settings) = (self.masses.len(), stage.cx.settings);
        let mut rates = vec![Scalar::ZERO; tracing.state.len()];
        for index in self.free_rows().flat_map(|row| [row, len + row, 2 * len + row]) {
            rates[index] = tracing.state[3 * len + index];
        }
        let is_free = self.inverse_masses.iter().map(|&inverse| inverse > 0.0).collect();
        let power = settings.track_work.then_some(Scalar::ZERO);
        let mut symbols = Symbols { stage, tracing, masses: self.masses.clone(), is_free, rates, power };
        for &(slot, stencil) in if stage.cx.is_frozen() { &[][..] } else { &self.rates } {
            symbols.rates[6 * len + slot] = self.stencils[stencil].trace_once(Task::Value, &mut symbols)?[0];
        }
        self.springs.trace(&mut symbols, &mut self.stencils)?;
        for Element { force, name, origin } in &self.elements {
            let refusal = || Err(not_smooth(&format!("`{name}`")));
            let traced = force.trace(&mut symbols, &mut self.stencils).unwrap_or_else(refusal);
            traced.map_err(|error| error.at(origin.clone()))?;
        }
        let Symbols { mut rates, power, .. } = symbols;
        for (index, rate) in rates[3 * len..6 * len].iter_mut().enumerate() {
            let (axis, inverse) = (index / len, self.inverse_masses[index % len]);
            let is_held = inverse == 0.0 || (settings.planar && axis == 2);
            *rate =
                if is_held { Scalar::ZERO } else { (*rate * inverse).plus(settings.gravity[axis].into()) };
        }
        rates.last_mut().into_iter().for_each(|work| *work = power.unwrap_or(Scalar::ZERO));
        Ok(rates)
    }
}
