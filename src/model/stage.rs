//! What the equations of motion are evaluated with: a model in its context, at one moment.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Deref;

use super::{Call, Columns, End, Input, KnownSums, Model, Settings, Total};
use crate::check::finite_vector;
use crate::error::Result;
use crate::geometry::{Vec3, parts_of};
use crate::numerics::Monitor;
use crate::source::Location;

/// All that stays the same during a step. It dereferences to the model.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub model: &'a Model,
    pub settings: &'a Settings,
    pub closure_time: &'a ClosureTime,
    pub launches: &'a super::Launches,
    /// Takes warnings, and may end the work.
    pub host: &'a dyn Monitor,
    /// What the user's closures may read beyond the model. Only they know its type.
    pub owner: &'a dyn Any,
    /// Where this is given, each force is checked, and the first that is not finite is noted in it.
    pub culprit: Option<&'a OnceCell<Culprit>>,
}

impl Deref for Context<'_> {
    type Target = Model;

    #[inline]
    fn deref(&self) -> &Model {
        self.model
    }
}

/// A force that was not finite.
pub(crate) struct Culprit {
    pub row: usize,
    pub name: &'static str,
    pub origin: Option<Location>,
    /// Whether the state was absurd already, so that the force only overflowed.
    pub is_overflow: bool,
}

impl Context<'_> {
    /// The first force that is not finite in what `evaluate` does with the context that it gets.
    pub fn find_culprit(&self, evaluate: impl FnOnce(&Context)) -> Option<Culprit> {
        let culprit = OnceCell::new();
        evaluate(&Context { culprit: Some(&culprit), ..*self });
        culprit.into_inner()
    }

    /// Whether time stands still, as it does in a search for equilibrium.
    pub fn is_frozen(&self) -> bool {
        self.closure_time.frozen_at.is_some()
    }
}

/// The times just after the last corner of a path, and just before the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Corners {
    pub since: Option<f64>,
    pub until: Option<f64>,
}

impl Corners {
    /// Times that differ by this share are one corner.
    pub const BLUR: f64 = 32.0 * f64::EPSILON;
}

/// Where closures see another time than the integrator's.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct ClosureTime {
    pub frozen_at: Option<f64>,
    pub corners: Corners,
}

impl ClosureTime {
    /// A time at a corner is moved to the step's own side of it.
    #[inline]
    pub fn at(&self, time: f64) -> f64 {
        let reach = 4.0 * Corners::BLUR * time;
        match (self.frozen_at, self.corners.since, self.corners.until) {
            (Some(frozen), ..) => frozen,
            (_, Some(since), _) if time < since && since - time < reach => since,
            (.., Some(until)) if time > until && time - until < reach => until,
            _ => time,
        }
    }
}

/// A state at a time, such as a stage of a Runge-Kutta step.
pub(crate) struct Stage<'a> {
    pub cx: Context<'a>,
    pub time: f64,
    pub motion: Columns<'a>,
    /// The owner's copy of itself at this stage, once a closure has needed one.
    pub view: Cell<Option<Box<dyn Any>>>,
    pub sums: RefCell<KnownSums>,
    totals: [OnceCell<(Vec3, Vec3)>; 3],
}

impl<'a> Stage<'a> {
    #[inline]
    pub fn new(cx: &Context<'a>, time: f64, motion: Columns<'a>) -> Self {
        let time = cx.closure_time.at(time);
        Self {
            cx: *cx,
            time,
            motion,
            view: Cell::new(None),
            sums: RefCell::default(),
            totals: Default::default(),
        }
    }

    /// Of a state without spare places, as integrators have it.
    #[inline]
    pub fn compact(cx: &Context<'a>, time: f64, y: &'a [f64]) -> Self {
        Self::new(cx, time, Columns::compact(y, cx.body_count()))
    }

    pub fn total(&self, total: Total) -> (Vec3, Vec3) {
        *self.totals[total as usize].get_or_init(|| self.cx.total(total, self.motion))
    }

    /// The value of an input that no call's arguments change.
    pub fn read(&self, input: &Input) -> Option<f64> {
        let model = self.cx.model;
        Some(match *input {
            Input::Time => self.time,
            Input::Captured { body, component } => {
                model.bodies.find(body).map_or(f64::NAN, |row| self.component(row, component))
            }
            Input::Variable(id) => {
                model.variables.find(id).map_or(f64::NAN, |slot| self.motion.variable(slot))
            }
            Input::Total { total, axis } => self.total(total).0[axis],
            Input::Joint { id, is_speed } => (model.joints.find(id))
                .and_then(|row| model.joints.items()[row].coordinate(model, self.motion))
                .map_or(f64::NAN, |both| both[usize::from(is_speed)]),
            Input::NamedSum { body, sum, axis } => {
                model.bodies.find(body).zip(self.sum(sum)).map_or(f64::NAN, |(row, it)| it.at(row)[axis])
            }
            Input::Number(_)
            | Input::Sum { .. }
            | Input::Spin { .. }
            | Input::Motion { .. }
            | Input::Property { .. }
            | Input::Mass { .. } => return None,
        })
    }

    /// One number of a body's motion, as [`Input`] counts them.
    pub fn component(&self, row: usize, component: usize) -> f64 {
        if component < Input::ROT {
            return self.motion.column(component)[row];
        }
        let (rot, omega) = self.cx.spin_in(row, self.motion);
        component
            .checked_sub(Input::OMEGA)
            .map_or_else(|| parts_of(&rot)[component - Input::ROT], |axis| omega[axis])
    }

    pub fn position_of(&self, end: &End) -> Result<Vec3> {
        match *end {
            End::Body(id) => Ok(self.motion.pos(self.cx.bodies.row(id)?)),
            End::Offset(id, local) => Ok(self.cx.point_in(self.cx.bodies.row(id)?, local, self.motion).0),
            End::Point(point) => Ok(point),
            End::Path(ref path) => finite_vector("anchor", path.call(self, &Call::default())?),
        }
    }
}
