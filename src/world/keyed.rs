//! Curves in a world: as anchors, as keys for animations, and as wires.

use std::any::Any;
use std::sync::Arc;

use super::{Anchor, World};
use crate::curve::{AnyCurve, Curve};
use crate::error::Result;
use crate::geometry::{Quat, Vec3};
use crate::kernel::{Graph, Scalar, Unary};
use crate::model::{
    Body, BodyId, Call, Captures, Context, Effect, ElementForm, End, ForceId, Formula, Function, Input,
    Stage, Trace,
};

/// A curve as a function of time.
pub(crate) struct Keyed {
    pub curve: AnyCurve,
    pub gives: Gives,
    pub source: Option<Box<dyn Any + Send + Sync>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Gives {
    /// A position or a rotation, as its curve does.
    Point,
    Number,
    /// The turn about z by its number.
    Turn,
}

impl Keyed {
    pub(super) fn shared(curve: &AnyCurve) -> Arc<dyn Function> {
        Arc::new(Self { curve: curve.clone(), gives: Gives::Point, source: None })
    }

    /// A position, or a quaternion as w, x, y and z.
    fn value(&self, time: Scalar) -> Result<Vec<Scalar>> {
        let [x, y, z, w] = self.curve.parts(time, 0)?;
        Ok(match (self.curve.is_rotation(), self.gives) {
            (true, _) => vec![w, x, y, z],
            (_, Gives::Number) => vec![x],
            (_, Gives::Turn) => {
                vec![(x / 2.0).unary(Unary::Cos), Scalar::ZERO, Scalar::ZERO, (x / 2.0).unary(Unary::Sin)]
            }
            _ => vec![x, y, z],
        })
    }
}

pub(super) struct Unchanging;

impl Captures for Unchanging {
    fn refresh(&mut self, _: &Context, _: &mut [f64]) -> Option<bool> {
        Some(false)
    }

    fn suits(&self, _: &mut dyn Iterator<Item = &Body>) -> bool {
        true
    }
}

impl Function for Keyed {
    fn call(&self, stage: &Stage, _: &Call) -> Result<Vec3> {
        self.curve.at(stage.time).map(|point| point.xyz())
    }

    fn call_for_numbers(&self, stage: &Stage) -> Result<Vec<f64>> {
        Ok(self.value(stage.time.into())?.into_iter().filter_map(Scalar::constant).collect())
    }

    fn trace(
        &self,
        _: &Context,
        _: &mut dyn Iterator<Item = &Body>,
        _: Option<&Arc<ElementForm>>,
    ) -> Option<Trace> {
        let mut graph = Graph::default();
        let traced = graph.record(|| self.value(Scalar::input(0)).map(|value| (value[0].is_nan(), value)));
        let inputs = vec![(0, Input::Time)];
        let formula = traced.map(|(fault, value)| Formula {
            graph,
            value,
            fault,
            inputs,
            looks_at_bodies: false,
            reads_constants: false,
        });
        Some(Trace { formula, values: vec![0.0], captures: Box::new(Unchanging), may_run: true })
    }

    fn source(&self) -> Option<&dyn Any> {
        Some(self.source.as_deref()?)
    }

    fn curve(&self) -> Option<&AnyCurve> {
        Some(&self.curve)
    }
}

/// A point that follows the curve, whose parameter is the time.
impl From<&Curve> for Anchor {
    fn from(curve: &Curve) -> Self {
        Self(End::Path(Keyed::shared(&curve.0)))
    }
}

impl World {
    /// Drives the body by curves of time. It pushes others and is not pushed. What has no curve stays as it is.
    pub fn animate_along(
        &mut self,
        body: BodyId,
        pos: Option<&Curve>,
        rot: Option<&Curve<Quat>>,
    ) -> Result<ForceId> {
        let (path, turn) = (pos.map(|it| Keyed::shared(&it.0)), rot.map(|it| Keyed::shared(&it.0)));
        self.add_effect(Effect::Animation { body, path, turn }, None)
    }
}
