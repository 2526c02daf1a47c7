//! The derivatives of a run, for Rust hosts.

use super::edits::{within, within_mut};
use crate::error::{Error, Result};
use crate::kernel::{Scalar, tracking};
use crate::model::{BodyId, JointId, SpringId, Thing, VariableId};
use crate::world::{PathKey, World};

/// One number of a world, for [`World::run_with_derivatives`]. An axis is 0, 1 or 2.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Component {
    /// A body's position along an axis.
    Position(BodyId, usize),
    /// Its velocity along an axis.
    Velocity(BodyId, usize),
    /// Its angular velocity about an axis.
    AngularVelocity(BodyId, usize),
    /// Its mass.
    Mass(BodyId),
    /// A spring's `k`.
    Stiffness(SpringId),
    /// Its damping.
    Damping(SpringId),
    /// Its rest length.
    RestLength(SpringId),
    /// The length of a rod or a rope.
    JointLength(JointId),
    /// The effort of a hinge or a slider.
    JointEffort(JointId),
    /// The coefficient of sliding friction that a body or a plane sets.
    Friction(Thing),
    /// The restitution that it sets.
    Restitution(Thing),
    /// A variable's value.
    Variable(VariableId),
    /// Gravity along an axis.
    Gravity(usize),
    /// A float in the world's `data`.
    Datum(String),
}

impl Component {
    /// Its owner, the name of its property, its place within that, and its value.
    fn find(&self, world: &World) -> Result<(Option<Thing>, &'static str, Option<PathKey>, f64)> {
        let part =
            |owner: Option<Thing>, name, vector: crate::geometry::Vec3, axis: usize| match vector.get(axis) {
                Some(&value) => Ok((owner, name, Some(PathKey::Index(axis)), value)),
                None => Err(Error::invalid(format!("an axis is 0, 1 or 2, not {axis}"))),
            };
        let own = |owner: Thing, name, value: Option<f64>| {
            let missing = || {
                Error::invalid(format!("this {} sets no `{name}`", owner.noun())).with_help("set it first")
            };
            Ok((Some(owner), name, None, value.ok_or_else(missing)?))
        };
        match *self {
            Self::Position(id, axis) => part(Some(id.into()), "pos", world.position(id)?, axis),
            Self::Velocity(id, axis) => part(Some(id.into()), "vel", world.velocity(id)?, axis),
            Self::AngularVelocity(id, axis) => {
                part(Some(id.into()), "omega", world.angular_velocity(id)?, axis)
            }
            Self::Gravity(axis) => part(None, "gravity", world.settings().gravity, axis),
            Self::Mass(id) => own(id.into(), "mass", Some(world.mass(id)?)),
            Self::Stiffness(id) => own(id.into(), "k", Some(world.spring_k(id)?)),
            Self::Damping(id) => own(id.into(), "damping", Some(world.spring_damping(id)?)),
            Self::RestLength(id) => own(id.into(), "rest", Some(world.spring_rest(id)?)),
            Self::JointLength(id) => own(id.into(), "length", Some(world.joint_length(id)?)),
            Self::JointEffort(id) => own(id.into(), "effort", Some(world.joint_effort(id)?)),
            Self::Friction(thing) => own(thing, "friction", world.material(thing)?.friction),
            Self::Restitution(thing) => own(thing, "restitution", world.material(thing)?.restitution),
            Self::Variable(id) => own(id.into(), "value", Some(world.variable(id)?)),
            Self::Datum(ref key) => match world.datum(key) {
                Some(&crate::model::Value::Float(value)) => {
                    Ok((None, "data", Some(PathKey::Name(key.as_str().into())), value))
                }
                _ => Err(Error::invalid(format!("`world.data.{key}` is no float"))),
            },
        }
    }

    /// Makes it an input, unless it is one already.
    fn track(&self, world: &mut World) -> Result<Scalar> {
        let (owner, name, key, value) = self.find(world)?;
        let place = within_mut(world.edit_tracks().place(owner, name), key.as_slice());
        if !place.is_nothing() {
            return Err(Error::invalid(format!("{self:?} is listed twice")));
        }
        let source = Scalar::source(value);
        *place = source.into();
        Ok(source)
    }

    fn read(&self, world: &World) -> Result<Scalar> {
        let (owner, name, key, value) = self.find(world)?;
        Ok(within(world.tracked(owner, name), key.as_slice()).number(value))
    }
}

impl World {
    /// Does what [`run`](Self::run) does, and gives the exact derivatives of some numbers at its end by some at its
    /// start: a row for each in `of`, with a column for each in `by`. They hold through joints, impacts and friction.
    ///
    /// It is an error, after the run, if something on the way carries no derivative, such as a closure in Rust.
    ///
    /// ```
    /// use sprung::{Component, Particle, Spring, World};
    ///
    /// let mut world = World::new();
    /// let bob = world.add_particle(Particle::at([1.0, 0.0, 0.0]))?;
    /// let spring = world.add_spring(bob, [0.0, 0.0, 0.0], Spring::new(4.0).rest(0.0))?;
    /// let slopes = world.run_with_derivatives(1.0, &[Component::Position(bob, 0)], &[Component::Stiffness(spring)])?;
    /// // x = cos(√k t)
    /// assert!((slopes[0][0] + 2f64.sin() / 4.0).abs() < 1e-7);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn run_with_derivatives(
        &mut self,
        seconds: f64,
        of: &[Component],
        by: &[Component],
    ) -> Result<Vec<Vec<f64>>> {
        if of.is_empty() || by.is_empty() {
            return Err(Error::invalid("`of` and `by` must each list a component at least"));
        }
        of.iter().try_for_each(|it| it.find(self).map(drop))?;
        self.as_one_call(|world| {
            tracking::record(|| {
                let inputs = by.iter().map(|it| it.track(world)).collect::<Result<Vec<_>>>()?;
                world.run(seconds)?;
                let outputs = of.iter().map(|it| it.read(world)).collect::<Result<Vec<_>>>()?;
                let slopes = tracking::jacobian(&inputs, &outputs).map_err(crate::sensitivity::inexact)?;
                Ok(slopes.chunks(inputs.len()).map(Vec::from).collect())
            })
        })
    }
}
