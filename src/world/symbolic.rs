//! Forces and energies in Rust that are written on symbols, and so are compiled as a script's are.

use std::cell::RefCell;
use std::sync::Arc;

use super::closure::BodyState;
use super::keyed::Unchanging;
use super::{Symbol, SymbolVector, World};
use crate::error::Result;
use crate::forces::law::law_data;
use crate::geometry::{Vec3, parts_of};
use crate::kernel::{Graph, Scalar, Truth};
use crate::model::{
    Body, Call, Context, Effect, ElementForm, ForceId, Formula, Function, Input, PropertyName, Role, Stage,
    Targets, Trace,
};

/// The components that follow those of a body's motion.
const MASS: usize = Input::OMEGA + 3;
const RADIUS: usize = MASS + 1;

/// A body as a symbolic closure sees it.
pub struct SymbolicBody<'a> {
    /// By the numbers of [`Input`]'s components.
    read: &'a dyn Fn(usize) -> Scalar,
}

impl<'a> SymbolicBody<'a> {
    fn vector(&self, first: usize) -> SymbolVector<'a> {
        SymbolVector::of([0, 1, 2].map(|axis| (self.read)(first + axis)))
    }

    /// Its position.
    pub fn pos(&self) -> SymbolVector<'a> {
        self.vector(0)
    }

    /// Its velocity; zero in a potential.
    pub fn vel(&self) -> SymbolVector<'a> {
        self.vector(3)
    }

    /// Its angular velocity, in world axes; zero there too.
    pub fn omega(&self) -> SymbolVector<'a> {
        self.vector(Input::OMEGA)
    }

    /// A vector that is given in its axes, in the world's.
    pub fn turn(&self, local: impl Into<SymbolVector<'a>>) -> SymbolVector<'a> {
        let (local, w, axis) =
            (local.into(), Symbol::of((self.read)(Input::ROT)), self.vector(Input::ROT + 1));
        local + 2.0 * axis.cross(axis.cross(local) + w * local)
    }

    /// Its mass.
    pub fn mass(&self) -> Symbol<'a> {
        Symbol::of((self.read)(MASS))
    }

    /// Its radius.
    pub fn radius(&self) -> Symbol<'a> {
        Symbol::of((self.read)(RADIUS))
    }
}

type Law = dyn for<'a> Fn(&[SymbolicBody<'a>; 2], Symbol<'a>) -> Vec<Scalar> + Send + Sync;

struct Symbolic(Role, Box<Law>);

impl Symbolic {
    /// `read` takes the subject and the component.
    fn evaluate(&self, read: &dyn Fn(usize, usize) -> Scalar, time: Scalar) -> Vec<Scalar> {
        let is_held =
            |part: usize| matches!(part, 3..Input::ROT | Input::OMEGA..MASS) && !self.0.may_read_velocity();
        let [a, b] = [0, 1]
            .map(|subject| move |part: usize| if is_held(part) { Scalar::ZERO } else { read(subject, part) });
        self.1(&[SymbolicBody { read: &a }, SymbolicBody { read: &b }], Symbol::of(time))
    }
}

impl Function for Symbolic {
    fn call(&self, stage: &Stage, call: &Call) -> Result<Vec3> {
        let read = |subject: usize, part: usize| {
            let BodyState { pos, vel, rot, omega, mass, radius, .. } = BodyState::of(stage, call, subject);
            [pos.as_slice(), vel.as_slice(), &parts_of(&rot), omega.as_slice(), &[mass, radius]].concat()
                [part]
                .into()
        };
        let value = self.evaluate(&read, stage.time.into());
        Ok(Vec3::from_fn(|axis, _| value.get(axis).map_or(0.0, |it| it.value())))
    }

    fn trace(
        &self,
        _: &Context,
        _: &mut dyn Iterator<Item = &Body>,
        _: Option<&Arc<ElementForm>>,
    ) -> Option<Trace> {
        let (mut graph, read_so_far) = (Graph::default(), RefCell::new(Vec::new()));
        let read = |subject: usize, part: usize| {
            let mut all = read_so_far.borrow_mut();
            let place = all.iter().position(|&it| it == (subject, part));
            Scalar::input(1 + place.unwrap_or_else(|| (all.len(), all.push((subject, part))).0))
        };
        let (value, reads_time) = graph.record(|| {
            let value = self.evaluate(&read, Scalar::input(0));
            let reads_time =
                value.iter().any(|&it| !crate::kernel::Reduction::is_free(it, &[Scalar::input(0)]));
            (value, reads_time)
        });
        let input = |(subject, component): (usize, usize)| match component {
            ..Input::ROT => Input::Motion { subject, component },
            MASS => Input::Mass { subject },
            RADIUS => Input::Property {
                subject,
                read: Arc::new(|_, body| body.radius),
                name: PropertyName::Own("radius".into()),
                label: "radius".into(),
            },
            _ => Input::Spin { subject, component },
        };
        let of_bodies = read_so_far.into_inner();
        let values = vec![0.0; 1 + of_bodies.len()];
        let inputs = reads_time
            .then_some((0, Input::Time))
            .into_iter()
            .chain((1..).zip(of_bodies.into_iter().map(input)))
            .collect();
        let formula = Formula {
            graph,
            value,
            fault: Truth::FALSE,
            inputs,
            looks_at_bodies: false,
            reads_constants: false,
        };
        Some(Trace { formula: Ok(formula), values, captures: Box::new(Unchanging), may_run: true })
    }

    fn sees_world(&self) -> bool {
        false
    }
}

/// # Symbolic forces
///
/// The engine runs each of these closures once, on [`Symbol`]s, and compiles the formula that it gives. So what a closure
/// captures must not change. Its derivatives are exact, for implicit methods and for those of a run too.
impl World {
    /// As [`add_force`](Self::add_force).
    pub fn add_symbolic_force(
        &mut self,
        targets: impl Into<Targets>,
        force: impl for<'a> Fn(&SymbolicBody<'a>, Symbol<'a>) -> SymbolVector<'a> + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_symbolic(
            Role::Force,
            targets.into(),
            None,
            Box::new(move |it, time| force(&it[0], time).parts().into()),
        )
    }

    /// As [`add_torque`](Self::add_torque).
    pub fn add_symbolic_torque(
        &mut self,
        targets: impl Into<Targets>,
        torque: impl for<'a> Fn(&SymbolicBody<'a>, Symbol<'a>) -> SymbolVector<'a> + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_symbolic(
            Role::Torque,
            targets.into(),
            None,
            Box::new(move |it, time| torque(&it[0], time).parts().into()),
        )
    }

    /// As [`add_pair_force`](Self::add_pair_force).
    pub fn add_symbolic_pair_force(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: Option<f64>,
        force: impl for<'a> Fn(&SymbolicBody<'a>, &SymbolicBody<'a>, Symbol<'a>) -> SymbolVector<'a>
        + Send
        + Sync
        + 'static,
    ) -> Result<ForceId> {
        self.add_symbolic(
            Role::PairForce,
            targets.into(),
            cutoff,
            Box::new(move |[a, b], time| force(a, b, time).parts().into()),
        )
    }

    /// As [`add_potential`](Self::add_potential).
    ///
    /// ```
    /// use sprung::{Particle, Targets, World};
    ///
    /// let mut world = World::new();
    /// let planet = world.add_particle(Particle::at([2.0, 0.0, 0.0]))?;
    /// let sun = world.add_symbolic_potential(Targets::all(), |body, _time| -8.0 * body.mass() / body.pos().norm())?;
    /// assert!(world.is_compiled(sun)? && world.net_force(planet)?.x == -2.0);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn add_symbolic_potential(
        &mut self,
        targets: impl Into<Targets>,
        energy: impl for<'a> Fn(&SymbolicBody<'a>, Symbol<'a>) -> Symbol<'a> + Send + Sync + 'static,
    ) -> Result<ForceId> {
        self.add_symbolic(
            Role::Potential,
            targets.into(),
            None,
            Box::new(move |it, time| vec![energy(&it[0], time).0]),
        )
    }

    /// As [`add_pair_potential`](Self::add_pair_potential).
    pub fn add_symbolic_pair_potential(
        &mut self,
        targets: impl Into<Targets>,
        cutoff: Option<f64>,
        energy: impl for<'a> Fn(&SymbolicBody<'a>, &SymbolicBody<'a>, Symbol<'a>) -> Symbol<'a>
        + Send
        + Sync
        + 'static,
    ) -> Result<ForceId> {
        self.add_symbolic(
            Role::PairPotential,
            targets.into(),
            cutoff,
            Box::new(move |[a, b], time| vec![energy(a, b, time).0]),
        )
    }

    fn add_symbolic(
        &mut self,
        role: Role,
        targets: Targets,
        cutoff: Option<f64>,
        law: Box<Law>,
    ) -> Result<ForceId> {
        self.add_effect(Effect::Element(law_data(role, Arc::new(Symbolic(role, law)), targets, cutoff)), None)
    }
}
