//! What a world needs of a closure, whether a script or a Rust host wrote it.

use std::sync::Arc;

use super::{
    Body, BodyId, Context, ElementCall, ElementForm, ForceId, JointId, Loads, Stage, Total, VariableId,
};
use crate::curve::AnyCurve;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Vec3};
use crate::kernel::{Graph, Scalar, Truth};
use crate::source::Location;

/// The job that a function does, which fixes what it takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Force,
    Potential,
    Torque,
    PairForce,
    PairPotential,
    /// A body and its neighbour to a term of a sum: a number, or a vector.
    PairSum,
    VectorPairSum,
    /// The distance from a wall to a term of a sum, or to a coefficient of drag.
    WallSum,
    WallDrag,
    /// The time to a bath's k T.
    Temperature,
    /// An element to its energy.
    Element,
    /// A volume to the pressure within it.
    Pressure,
    /// (length, rate) to tension.
    SpringLaw,
    /// Time to position.
    Path,
    /// Time to rotation.
    Turn,
    /// Time to the numbers that a constraint bounds. Its targets are bound to it as captures.
    Constraint,
    /// The time, and its joint, to a joint's effort; or to a servo's target or an actuator's control.
    Effort,
    Target,
    /// Position to the air's velocity.
    Wind,
    /// The world to a variable's rate.
    Rate,
    /// The world to a body's mass.
    Mass,
    /// The world to the number whose crossing of zero is an event.
    Condition,
    /// Hooks that take the hit, and the touch.
    Collision,
    Touch,
    /// Hooks that only read the world, at each frame: for a number or a vector, and for nothing.
    Probe,
    FrameHook,
    /// A function that a solver calls, and no world keeps.
    Routine(&'static Signature),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
}

impl Role {
    /// "a force", or "an element_potential".
    pub fn with_article(self) -> String {
        format!("{} {}", if self.name().starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" }, self.name())
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Force => "force",
            Self::Potential => "potential",
            Self::PairForce => "pair_force",
            Self::PairPotential => "pair_potential",
            Self::PairSum | Self::VectorPairSum => "pair_sum",
            Self::WallSum => "wall_sum",
            Self::WallDrag => "wall_drag",
            Self::Temperature => "temperature",
            Self::Probe => "probe",
            Self::FrameHook => "frame hook",
            Self::Element => "element_potential",
            Self::Pressure => "pressure",
            Self::SpringLaw => "spring law",
            Self::Path => "path",
            Self::Torque => "torque",
            Self::Turn => "rotation in time",
            Self::Constraint => "constraint",
            Self::Effort => "effort",
            Self::Target => "target",
            Self::Wind => "wind",
            Self::Rate => "variable",
            Self::Mass => "mass",
            Self::Condition => "condition",
            Self::Collision => "collision hook",
            Self::Touch => "touch hook",
            Self::Routine(signature) => signature.name,
        }
    }

    /// The warning for one that has no formula, from the reason.
    pub fn interpreted(self, reason: &Error) -> Error {
        let reword = |why: &str| format!("this {} is interpreted, which is far slower: {why}", self.name());
        reason.clone().reworded(reword)
    }

    /// How many bodies it takes.
    pub fn subjects(self) -> usize {
        match self {
            Self::Force | Self::Torque | Self::Potential => 1,
            Self::PairForce | Self::PairPotential | Self::PairSum | Self::VectorPairSum => 2,
            _ => 0,
        }
    }

    pub const fn is_potential(self) -> bool {
        matches!(self, Self::Potential | Self::PairPotential | Self::Element)
    }

    pub fn gives_vector(self) -> bool {
        matches!(
            self,
            Self::Force | Self::Torque | Self::PairForce | Self::VectorPairSum | Self::Path | Self::Wind
        )
    }

    pub fn is_sum(self) -> bool {
        matches!(self, Self::PairSum | Self::VectorPairSum | Self::WallSum)
    }

    pub fn is_of_frames(self) -> bool {
        matches!(self, Self::Probe | Self::FrameHook)
    }

    /// The derivatives of these are taken by their own bodies alone.
    pub fn may_read_sums(self) -> bool {
        !matches!(self, Self::Element | Self::Path | Self::Turn | Self::Constraint | Self::Mass)
    }

    /// Whether its optional last parameter is the world, and not the time.
    pub fn takes_world(self) -> bool {
        matches!(self, Self::Rate | Self::Mass | Self::Condition) || self.is_of_frames()
    }

    /// The others are part of working out the forces.
    pub fn may_read_forces(self) -> bool {
        matches!(self, Self::Condition | Self::Routine(_)) || self.is_of_frames()
    }

    /// The engine differentiates these along the motion, and has no acceleration to do it with.
    pub fn may_read_velocity(self) -> bool {
        !self.is_potential() && !matches!(self, Self::Path | Self::Turn | Self::Constraint | Self::Mass)
    }
}

/// The arguments of one call.
#[derive(Clone, Copy, Default)]
pub(crate) struct Call {
    /// The row of each body that the function takes.
    pub rows: [usize; 2],
    /// Where to place each of those bodies, if not where the stage has it.
    pub moved: [Option<Vec3>; 2],
    /// And how to turn it.
    pub turned: [Option<Quat>; 2],
    /// The point on it that is meant, in its axes.
    pub points: [Option<Vec3>; 2],
    /// A spring's length and rate, the position for a wind, or the volume for a pressure.
    pub numbers: Vec3,
    /// It is known that no mass varies and no body turns, so a loop over bodies need not ask.
    pub is_plain: bool,
}

pub(crate) trait Function: Send + Sync {
    /// The value, with a lone number in x.
    fn call(&self, stage: &Stage, call: &Call) -> Result<Vec3>;

    /// The value of one that takes no bodies, however many numbers it has.
    fn call_for_numbers(&self, stage: &Stage) -> Result<Vec<f64>> {
        self.call(stage, &Call::default()).map(|vector| vector.as_slice().into())
    }

    /// The energy of an element.
    fn call_element(&self, _stage: &Stage, _element: &ElementCall) -> Result<f64> {
        Err(Error::invalid("this closure takes no element"))
    }

    /// The function as a formula, for the bodies in `targets`, and for elements of this `form`. `None` if it can only be called.
    fn trace(
        &self,
        _cx: &Context,
        _targets: &mut dyn Iterator<Item = &Body>,
        _form: Option<&Arc<ElementForm>>,
    ) -> Option<Trace> {
        None
    }

    /// For one that takes its joint as a parameter, and has yet to be given this one: the function that has.
    fn for_joint(&self, _joint: JointId) -> Option<Arc<dyn Function>> {
        None
    }

    /// Where a script defines it.
    fn location(&self) -> Option<Location> {
        None
    }

    /// The script's value that it is, which a state file can hold.
    fn source(&self) -> Option<&dyn std::any::Any> {
        None
    }

    /// The curve that it is, if it is one.
    fn curve(&self) -> Option<&AnyCurve> {
        None
    }

    /// Whether it may read a tracked number that is not its world's.
    fn is_tracked(&self) -> bool {
        self.curve().is_some_and(AnyCurve::is_tracked)
    }

    /// Whether it can read bodies other than those that it takes.
    fn sees_world(&self) -> bool {
        true
    }

    /// The sums that it reads, if it does not see the world.
    fn sums(&self) -> &[ForceId] {
        &[]
    }

    /// Adds the force on every body. It is here so that a Rust closure is inlined into the loop.
    fn add_to_all(&self, stage: &Stage, loads: &mut Loads) -> Result<(), (usize, Error)> {
        #[inline(always)]
        fn add<const PLAIN: bool>(
            function: &(impl Function + ?Sized),
            stage: &Stage,
            loads: &mut Loads,
        ) -> Result<(), (usize, Error)> {
            for row in 0..stage.motion.len {
                let force =
                    function.call(stage, &Call { rows: [row, 0], is_plain: PLAIN, ..Call::default() });
                loads.add(row, force.map_err(|error| (row, error))?);
            }
            Ok(())
        }
        if stage.cx.first_coordinate() == 0 {
            add::<true>(self, stage, loads)
        } else {
            add::<false>(self, stage, loads)
        }
    }
}

/// What tracing a function found.
pub(crate) struct Trace {
    /// The error says why there is no formula.
    pub formula: Result<Formula>,
    /// A slot for each input of the formula. `captures` keeps its own slots up to date.
    pub values: Vec<f64>,
    pub captures: Box<dyn Captures>,
    /// If not, the formula only tells what the function reads, so that steps fall where they would.
    pub may_run: bool,
}

pub(crate) struct Formula {
    pub graph: Graph,
    pub value: Vec<Scalar>,
    /// Where this holds the formula does not apply, and the function must be called.
    pub fault: Truth,
    /// The slots that the world fills.
    pub inputs: Vec<(usize, Input)>,
    /// Whether it depends on bodies other than those that it takes.
    pub looks_at_bodies: bool,
    /// Whether it holds the value of a `global::` constant, which a script may define again.
    pub reads_constants: bool,
}

type PropertyReader = Arc<dyn Fn(BodyId, &Body) -> f64 + Send + Sync>;

/// Where a body's tracks have a number.
#[derive(Clone)]
pub(crate) enum PropertyName {
    Untracked,
    Own(String),
    /// An entry of the matrix, by rows.
    Inertia(usize),
    /// A key of its `data`, and an item of that.
    Datum(String, usize),
}

/// An input of a formula that the world supplies. A `component` is 0 to 2 for a position, 3 to 5
/// for a velocity, 6 to 9 for a quaternion and 10 to 12 for ω.
#[derive(Clone)]
pub(crate) enum Input {
    Time,
    /// One of [`Call::numbers`], or of an element's.
    Number(usize),
    Motion {
        subject: usize,
        component: usize,
    },
    /// The same from component 6 on.
    Spin {
        subject: usize,
        component: usize,
    },
    /// A hinge's angle or a slider's offset, or the rate of that.
    Joint {
        id: JointId,
        is_speed: bool,
    },
    /// Something of a body that only an edit changes.
    Property {
        subject: usize,
        read: PropertyReader,
        name: PropertyName,
        /// The same for the same property of another subject.
        label: String,
    },
    Mass {
        subject: usize,
    },
    /// One number of a sum over neighbours, of a body that the function takes or names.
    Sum {
        subject: usize,
        sum: ForceId,
        axis: usize,
    },
    NamedSum {
        body: BodyId,
        sum: ForceId,
        axis: usize,
    },
    Variable(VariableId),
    /// The motion of a body that the function names.
    Captured {
        body: BodyId,
        component: usize,
    },
    Total {
        total: Total,
        axis: usize,
    },
}

impl Input {
    pub const ROT: usize = 6;
    pub const OMEGA: usize = 10;

    /// Which of the bodies that the function takes it belongs to.
    pub fn subject(&self) -> Option<usize> {
        match *self {
            Self::Motion { subject, .. }
            | Self::Spin { subject, .. }
            | Self::Property { subject, .. }
            | Self::Mass { subject }
            | Self::Sum { subject, .. } => Some(subject),
            _ => None,
        }
    }

    /// With the axis.
    pub fn sum(&self) -> Option<(ForceId, usize)> {
        if let Self::Sum { sum, axis, .. } | Self::NamedSum { sum, axis, .. } = *self {
            Some((sum, axis))
        } else {
            None
        }
    }

    /// Whether both are one property of their subjects, other than a position or a velocity.
    pub fn reads_the_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Spin { component, .. }, Self::Spin { component: other, .. }) => component == other,
            (Self::Property { label, .. }, Self::Property { label: other, .. }) => label == other,
            (Self::Mass { .. }, Self::Mass { .. }) => true,
            (Self::Sum { .. }, Self::Sum { .. }) => self.sum() == other.sum(),
            _ => false,
        }
    }
}

/// Keeps a trace true as the variables that it read change.
pub(crate) trait Captures: Send {
    /// Writes the present values to their slots, and says whether any changed.
    /// `None` means that the function must be traced again.
    fn refresh(&mut self, cx: &Context, values: &mut [f64]) -> Option<bool>;

    /// Gives the slots the derivatives of what they hold.
    fn track(&mut self, _cx: &Context, _slots: &mut [Scalar]) {}

    /// Whether the trace suits these bodies too.
    fn suits(&self, targets: &mut dyn Iterator<Item = &Body>) -> bool;
}
