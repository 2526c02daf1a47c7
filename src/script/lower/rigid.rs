//! What a closure reads of rotations, of points on bodies, and of joints.

use std::f64::consts::TAU;
use std::rc::Rc;

use super::value::{BodyPoint, Val};
use super::{Flow, Lowerer, decline};
use crate::constraints::joints::{hinge::HINGE, slider::SLIDER};
use crate::kernel::{Scalar, Truth, Unary};
use crate::model::{End, Input, JointForm, JointId, Role, Value};
use crate::script::builtins::Math;
use crate::world::World;

impl Lowerer<'_> {
    fn read(&mut self, owner: &Val, name: &str) -> Flow<Val> {
        self.get(owner, &Val::Text(name.into()))
    }

    /// `body.at(offset)`
    pub(super) fn point_at(&mut self, owner: &Val, offset: &Val) -> Flow<Val> {
        let offset = self.numeric(offset)?.vector()?;
        offset.iter().for_each(|part| self.fault_if(!part.abs().less(f64::INFINITY)));
        Ok(Val::Point(Rc::new(match owner {
            Val::Point(point) => BodyPoint {
                body: point.body.clone(),
                local: [0, 1, 2].map(|axis| point.local[axis] + offset[axis]),
            },
            body => BodyPoint { body: body.clone(), local: offset },
        })))
    }

    /// `body.to_local(point)`
    pub(super) fn localise(&mut self, owner: &Val, point: &Val) -> Flow<Val> {
        let point = Val::Math(Math::Vector(self.numeric(point)?.vector()?));
        let (rot, pos) = (self.read(owner, "rot")?, self.read(owner, "pos")?);
        let operands = vec![self.apply("inverse", vec![rot])?, self.apply("-", vec![point, pos])?];
        self.apply("*", operands)
    }

    pub(super) fn point_property(&mut self, point: &BodyPoint, name: &str) -> Flow<Val> {
        let (body, local) = (&point.body, Val::Math(Math::Vector(point.local)));
        match name {
            "pos" | "vel" => {
                let (own, rot) = (self.read(body, name)?, self.read(body, "rot")?);
                let mut extra = self.apply("*", vec![rot, local])?;
                if name == "vel" {
                    let omega = self.read(body, "omega")?;
                    extra = self.apply("cross", vec![omega, extra])?;
                }
                self.apply("+", vec![own, extra])
            }
            // A subject may be a point itself, whose place is not known here.
            "local" if matches!(body, Val::Part(_)) => Ok(local),
            "body" if matches!(body, Val::Part(_)) => Ok(body.clone()),
            _ => self.read(body, name),
        }
    }

    /// A joint's `angle`, `offset` or `speed`. A constraint or a potential gets it from the poses, for its derivatives.
    pub(super) fn coordinate(&mut self, id: JointId, owner: &str, name: &str) -> Flow<Val> {
        let is_posed = (self.role == Role::Constraint || self.role.is_potential()) && name != "speed";
        if !self.role.may_read_velocity() && !is_posed {
            return decline(format!("it reads a joint's `{name}`"));
        }
        let (label, owned) = (format!("`{name}` of {owner}"), name.to_owned());
        let check = move |world: &World| world.joint(id)?.require(&owned).map(|()| Value::Unit);
        self.steady(label.clone(), Box::new(check))?;
        let given = self.input(label, Input::Joint { id, is_speed: name == "speed" });
        if is_posed { self.coordinate_of_poses(id, given) } else { Ok(Val::float(given)) }
    }

    /// The same from its bodies' poses. A hinge takes its whole turns from the `given` angle.
    fn coordinate_of_poses(&mut self, id: JointId, given: Scalar) -> Flow<Val> {
        let joint = self.world.joint(id)?.clone();
        if let Some(coordinate) =
            joint.kind.coordinate.as_ref().filter(|_| !joint.is(&HINGE) && !joint.is(&SLIDER))
        {
            let aside =
                if joint.kind.form == JointForm::Series { ", which is one of several in series" } else { "" };
            return decline(format!("it reads the `{}` of a {}{aside}", coordinate.name, joint.kind.label()));
        }
        let constant = |parts: [f64; 3]| Val::Math(Math::Vector(parts.map(Scalar::Known)));
        let mut sides = Vec::new();
        for (end, axes) in joint.ends.iter().zip(joint.options.axes.unwrap_or_default()) {
            let (End::Offset(_, point) | End::Point(point)) = *end else {
                return decline("it reads a joint of moving anchors");
            };
            let mut side = [point.into(), axes[0], axes[1], axes[2]].map(constant);
            if let Some(body) = end.body().map(|id| Val::Part(id.into())) {
                let (pos, rot) = (self.read(&body, "pos")?, self.read(&body, "rot")?);
                for vector in &mut side {
                    *vector = self.apply("*", vec![rot.clone(), vector.clone()])?;
                }
                side[0] = self.apply("+", vec![pos, side[0].clone()])?;
            }
            sides.push(side);
        }
        let [[first, _, arm, _], [second, axis, x, y]] = [sides[0].clone(), sides[1].clone()];
        if joint.is(&SLIDER) {
            let offset = self.apply("-", vec![first, second])?;
            return self.apply("dot", vec![axis, offset]);
        }
        let parts = vec![self.apply("dot", vec![arm.clone(), y])?, self.apply("dot", vec![arm, x])?];
        let angle = self.apply("atan2", parts)?;
        let angle = self.numeric(&angle)?.number()?;
        Ok(Val::float(angle + ((given - angle) / TAU).unary(Unary::Round) * TAU))
    }

    /// The number, if it stands for an amount about z.
    pub(super) fn about_z(&mut self, value: &Math) -> Flow<Option<Scalar>> {
        let Some(number) = value.as_number() else { return Ok(None) };
        let is_planar = self.world_property(&"planar".into())?.is_same(&Val::truth(Truth::TRUE));
        Ok(is_planar.then_some(number))
    }

    /// The quaternion of a rotation, or of an angle about z.
    pub(super) fn quaternion(&mut self, value: &Math) -> Flow<Option<[Scalar; 4]>> {
        let Some(angle) = self.about_z(value)? else { return Ok(value.rotation().ok()) };
        self.fault_if(!angle.abs().less(f64::INFINITY));
        let half = angle / 2.0;
        Ok(Some([half.unary(Unary::Cos), Scalar::ZERO, Scalar::ZERO, half.unary(Unary::Sin)]))
    }
}
