//! Forces, potentials, paths and constraints written as Rust closures.

use std::sync::Arc;

use super::World;
use crate::constraints::joints::closure::{CONSTRAINT, INEQUALITY};
use crate::error::{Error, Result};
use crate::forces::law::law_data;
use crate::geometry::{Quat, Vec3, parts_of};
use crate::model::{
    BodyId, Call, Effect, End, ForceId, Function, JointData, JointId, JointKind, Role, Stage, Targets,
};

/// A body as a Rust closure sees it, at the moment that is being evaluated.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BodyState {
    /// The body's handle.
    pub id: BodyId,
    /// Its position.
    pub pos: Vec3,
    /// Its velocity; zero in a potential or a constraint, which depend on positions and time alone.
    pub vel: Vec3,
    /// Its mass.
    pub mass: f64,
    /// Its radius.
    pub radius: f64,
    /// Its rotation. A particle is never turned.
    pub rot: Quat,
    /// Its angular velocity, in world axes; zero there too.
    pub omega: Vec3,
}

impl BodyState {
    #[inline(always)]
    pub(super) fn of(stage: &Stage, call: &Call, subject: usize) -> Self {
        let (row, bodies) = (call.rows[subject], &stage.cx.bodies);
        let (id, body) = (bodies.ids()[row], &bodies.items()[row]);
        let (mut pos, mut vel) = (stage.motion.pos(row), stage.motion.vel(row));
        let (mut mass, mut rot, mut omega) = (body.mass, Quat::identity(), Vec3::zeros());
        if !call.is_plain {
            (mass, (rot, omega)) = (stage.cx.mass_in(row, stage.motion), stage.cx.spin_in(row, stage.motion));
            (pos, vel) =
                call.points[subject].map_or((pos, vel), |local| stage.cx.point_in(row, local, stage.motion));
        }
        let (pos, rot) = (call.moved[subject].unwrap_or(pos), call.turned[subject].unwrap_or(rot));
        Self { id, pos, vel, mass, radius: body.radius, rot, omega }
    }

    pub(super) fn at_rest(stage: &Stage, call: &Call, subject: usize) -> Self {
        Self { vel: Vec3::zeros(), omega: Vec3::zeros(), ..Self::of(stage, call, subject) }
    }
}

impl Stage<'_> {
    /// Lends the stage as a world of its own, for a closure to read.
    pub(crate) fn with_view<T>(&self, read: impl FnOnce(&mut World) -> T) -> T {
        let kept = self.view.take().and_then(|view| view.downcast().ok());
        let mut view =
            kept.unwrap_or_else(|| Box::new(World::of(&self.cx).view(self.time, self.motion.to_motion())));
        let swap = |view: &World| {
            self.sums.swap(&view.lent_sums);
            World::of(&self.cx).query_tree.swap(&view.query_tree);
        };
        swap(&view);
        let result = read(&mut view);
        swap(&view);
        self.view.set(Some(view));
        result
    }
}

/// With whether it gets the world.
struct Closure<F>(F, bool);

impl<F: Fn(&Stage, &Call) -> Vec3 + Send + Sync> Function for Closure<F> {
    #[inline(always)]
    fn call(&self, stage: &Stage, call: &Call) -> Result<Vec3> {
        Ok(self.0(stage, call))
    }

    fn sees_world(&self) -> bool {
        self.1
    }
}

/// A constraint, or a rotation in time.
struct Numbers<F>(F);

impl<F: Fn(&Stage) -> Result<Vec<f64>> + Send + Sync> Function for Numbers<F> {
    fn call(&self, _: &Stage, _: &Call) -> Result<Vec3> {
        Err(Error::invalid("this closure gives no vector"))
    }

    fn call_for_numbers(&self, stage: &Stage) -> Result<Vec<f64>> {
        self.0(stage)
    }

    fn sees_world(&self) -> bool {
        false
    }
}

pub(super) fn path_function(path: impl Fn(f64) -> Vec3 + Send + Sync + 'static) -> Arc<dyn Function> {
    Arc::new(Closure(move |stage: &Stage, _: &Call| path(stage.time), false))
}

pub(super) fn turn_function(rot: impl Fn(f64) -> Quat + Send + Sync + 'static) -> Arc<dyn Function> {
    Arc::new(Numbers(move |stage: &Stage| Ok(parts_of(&rot(stage.time)).into())))
}

/// Of [`Call::numbers`] and the time.
pub(super) fn numbers_function(f: impl Fn(Vec3, f64) -> Vec3 + Send + Sync + 'static) -> Arc<dyn Function> {
    Arc::new(Closure(move |stage: &Stage, call: &Call| f(call.numbers, stage.time), false))
}

/// Of two bodies and the time.
pub(super) fn pair_function(
    f: impl Fn(&BodyState, &BodyState, f64) -> Vec3 + Send + Sync + 'static,
) -> Arc<dyn Function> {
    let call = move |stage: &Stage, call: &Call| {
        f(&BodyState::of(stage, call, 0), &BodyState::of(stage, call, 1), stage.time)
    };
    Arc::new(Closure(call, false))
}

pub(super) fn world_function(read: impl Fn(&World) -> f64 + Send + Sync + 'static) -> Arc<dyn Function> {
    let call = move |stage: &Stage, _: &Call| Vec3::new(stage.with_view(|world| read(world)), 0.0, 0.0);
    Arc::new(Closure(call, true))
}

impl World {
    /// Adds the force that the closure gives for a body and the time.
    pub fn add_force(
        &mut self,
        targets: impl Into<Targets>,
        force: impl Fn(&BodyState, f64) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_law(
            Role::Force,
            targets.into(),
            None,
            #[inline(always)]
            move |stage, call| force(&BodyState::of(stage, call, 0), stage.time),
        )
    }

    /// Adds the torque that the closure gives for a rigid body and the time, in world axes.
    pub fn add_torque(
        &mut self,
        targets: impl Into<Targets>,
        torque: impl Fn(&BodyState, f64) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_law(Role::Torque, targets.into(), None, move |stage, call| {
            torque(&BodyState::of(stage, call, 0), stage.time)
        })
    }

    /// Adds the force that the closure gives on the first body of each pair closer than `cutoff`.
    /// The second body gets the opposite.
    pub fn add_pair_force(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: Option<f64>,
        force: impl Fn(&BodyState, &BodyState, f64) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_effect(
            Effect::Element(law_data(Role::PairForce, pair_function(force), targets.into(), cutoff)),
            None,
        )
    }

    /// Adds an energy for each body. Its force is found by finite differences.
    pub fn add_potential(
        &mut self,
        targets: impl Into<Targets>,
        energy: impl Fn(&BodyState, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_law(Role::Potential, targets.into(), None, move |stage, call| {
            Vec3::new(energy(&BodyState::at_rest(stage, call, 0), stage.time), 0.0, 0.0)
        })
    }

    /// Adds an energy for each pair closer than `cutoff`, shifted to 0 there.
    /// Its forces are found by finite differences.
    pub fn add_pair_potential(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: Option<f64>,
        energy: impl Fn(&BodyState, &BodyState, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_law(Role::PairPotential, targets.into(), cutoff, move |stage, call| {
            let [a, b] = [0, 1].map(|subject| BodyState::at_rest(stage, call, subject));
            Vec3::new(energy(&a, &b, stage.time), 0.0, 0.0)
        })
    }

    /// Moves the body along a path in time. It pushes others and is not pushed.
    pub fn animate(
        &mut self,
        body: BodyId,
        path: impl Fn(f64) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_effect(Effect::Animation { body, path: Some(path_function(path)), turn: None }, None)
    }

    /// The same for a rigid body, which is turned too.
    pub fn animate_pose(
        &mut self,
        body: BodyId,
        path: impl Fn(f64) -> Vec3 + Send + Sync + 'static,
        rot: impl Fn(f64) -> Quat + Send + Sync + 'static,
    ) -> Result<ForceId> {
        let turn = turn_function(rot);
        self.add_effect(Effect::Animation { body, path: Some(path_function(path)), turn: Some(turn) }, None)
    }

    /// Holds at 0 each number that the closure gives for these bodies and the time. Its derivatives are found by finite differences.
    ///
    /// ```
    /// use sprung::{Particle, World};
    ///
    /// let mut world = World::new();
    /// let bead = world.add_particle(Particle::at([1.0, 0.0, 0.0]).vel([0.0, 1.0, 0.0]))?;
    /// world.add_constraint(&[bead], |bodies, _time| vec![bodies[0].pos.norm() - 1.0])?;
    /// world.run(1.0)?;
    /// assert!((world.position(bead)?.x - 1f64.cos()).abs() < 1e-6);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn add_constraint(
        &mut self,
        bodies: &[BodyId],
        condition: impl Fn(&[BodyState], f64) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<JointId> {
        self.add_condition(&CONSTRAINT.kind, bodies, condition)
    }

    /// The same, but holds each at 0 or above.
    pub fn add_inequality(
        &mut self,
        bodies: &[BodyId],
        condition: impl Fn(&[BodyState], f64) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<JointId> {
        self.add_condition(&INEQUALITY.kind, bodies, condition)
    }

    fn add_condition(
        &mut self,
        kind: &'static JointKind,
        bodies: &[BodyId],
        condition: impl Fn(&[BodyState], f64) -> Vec<f64> + Send + Sync + 'static,
    ) -> Result<JointId> {
        if bodies.is_empty() {
            return Err(Error::invalid(format!("this {} has no bodies", kind.name)));
        }
        let (ends, bodies) = (bodies.iter().copied().map(End::Body).collect(), bodies.to_vec());
        let function = Arc::new(Numbers(move |stage: &Stage| {
            let state = |&id| {
                let call = Call { rows: [stage.cx.bodies.row(id)?, 0], ..Call::default() };
                Ok(BodyState::at_rest(stage, &call, 0))
            };
            Ok(condition(&bodies.iter().map(state).collect::<Result<Vec<_>>>()?, stage.time))
        }));
        let joint = JointData::new(kind, ends, Default::default(), None);
        self.add_closure_joint(JointData { function: Some(function), ..joint })
    }

    fn add_law(
        &mut self,
        role: Role,
        targets: Targets,
        cutoff: Option<f64>,
        law: impl Fn(&Stage, &Call) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_effect(Effect::Element(law_data(role, Arc::new(Closure(law, false)), targets, cutoff)), None)
    }
}
