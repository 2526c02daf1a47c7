//! The rows of contacts: the twin of `geometry/feature_pair.rs` and `constraints/contact.rs`.

use super::Mechanics;
use super::rows::{Kind, Row};
use super::stage::{Frame, Stage};
use crate::collision::ContactPoint;
use crate::error::{Error, Result};
use crate::geometry::Feature::{self, *};
use crate::geometry::{FeaturePair, Vec3};
use crate::kernel::Scalar;
use crate::model::FrictionSource;
use crate::sensitivity::algebra::{Moving, Triple};
use crate::sensitivity::unsupported;

pub(super) struct Contact {
    pub bodies: [usize; 2],
    features: FeaturePair,
    size: f64,
    restitution: Scalar,
    /// At rest, and in sliding.
    pub friction: [Scalar; 2],
    rolling_friction: Scalar,
}

impl Mechanics {
    pub(super) fn contacts(&self, points: &[ContactPoint]) -> Result<Vec<Contact>> {
        points.iter().map(|point| self.contact(point)).collect()
    }

    fn contact(&self, point: &ContactPoint) -> Result<Contact> {
        let bodies = point.pair.bodies;
        let mean =
            |of: fn(&[Option<Scalar>; 4]) -> Option<Scalar>| match bodies.map(|it| of(&self.materials[it])) {
                [Some(a), Some(b)] if a != b => (a * b).sqrt(),
                [a, b] => a.or(b).unwrap_or(Scalar::ZERO),
            };
        let source = self
            .filtered
            .get(&bodies[0])
            .zip(self.filtered.get(&bodies[1]))
            .and_then(|(a, b)| a.friction_source(b));
        let friction = |of: fn(&[Option<Scalar>; 4]) -> Option<Scalar>| match source {
            Some(FrictionSource::Side(side)) => of(&self.materials[bodies[side]]).unwrap_or(Scalar::ZERO),
            Some(FrictionSource::Value(value)) => value.into(),
            None => mean(of),
        };
        let (restitution, sliding, rolling_friction) =
            (mean(|it| it[0]), friction(|it| it[1]), mean(|it| it[3]));
        let at_rest =
            Some(friction(|it| it[2].or(it[1]))).filter(|it| it.value() > sliding.value()).unwrap_or(sliding);
        if [restitution, at_rest, rolling_friction].iter().any(|it| it.is_tracked() && it.value() == 0.0) {
            return Err(Error::invalid("a restitution or a friction has no derivative at 0")
                .with_help("start a little above 0"));
        }
        let features =
            point.features.ok_or_else(|| unsupported("a contact between these curved surfaces"))?;
        Ok(Contact {
            bodies,
            features,
            size: point.pair.size,
            restitution,
            friction: [at_rest, sliding],
            rolling_friction,
        })
    }
}

/// A feature on a body whose shape may stretch.
struct Placed {
    feature: Feature,
    frame: Frame,
    scale: Triple,
    growth: Scalar,
}

impl Placed {
    fn point(&self, local: Vec3) -> Moving {
        self.frame.point(self.scale.scaled(local.into()))
    }

    fn direction(&self, local: Vec3) -> Moving {
        self.frame.direction(local.into())
    }

    /// A round shape is as wide as it is deep.
    fn radius(&self) -> Scalar {
        self.feature.radius() * self.scale.0[0] + self.growth
    }

    /// The point of its core that is lowest along `normal`.
    fn lowest(&self, normal: Moving) -> Moving {
        match self.feature {
            Rim { center, axis, arm } => {
                let axis = self.direction(axis);
                let down = (axis.times(axis.dot(normal)) - normal).unit().0;
                let is_flipped = axis.at.cross(normal.at).value().norm() < 0.5
                    && down.at.dot(self.direction(arm).at).value() < 0.0;
                self.point(center)
                    + down.scaled(self.scale.0[0] * if is_flipped { -arm.norm() } else { arm.norm() })
            }
            Oval { center, arms } => {
                let arms = arms.map(|arm| self.frame.direction(self.scale.scaled(arm.into())));
                let parts = arms.map(|arm| arm.dot(normal));
                let [at, rate] = [0, 1].map(|order| Triple(parts.map(|part| part[order])));
                let shares = Moving { at, rate }.unit().0;
                (0..3).fold(self.point(center), |point, axis| {
                    point - arms[axis].times([shares.at.0[axis], shares.rate.0[axis]])
                })
            }
            Ball { center: point, .. } | Line { point, .. } | Flat { point, .. } => self.point(point),
        }
    }

    fn nearest(&self, to: Moving) -> Moving {
        let Line { point, along, .. } = self.feature else { return self.lowest(to) };
        let (start, along) = (self.point(point), self.direction(along));
        start + along.times(along.dot(to - start))
    }
}

impl Stage<'_> {
    /// The point, the normal from the second body to the first, and the gap.
    pub fn touch(&self, contact: &Contact) -> (Moving, Moving, Scalar) {
        let FeaturePair { top, base, is_swapped } = contact.features;
        let [top, base] = [(top, is_swapped), (base, !is_swapped)].map(|(feature, is_second)| {
            let index = contact.bodies[usize::from(is_second)];
            let body = self.mechanics.bodies.get(index);
            let (scale, growth) =
                body.map_or((Vec3::repeat(1.0).into(), Scalar::ZERO), |it| (it.scale, it.growth));
            Placed { feature, frame: self.frames[index], scale, growth }
        });
        let (center, normal, distance) = match (top.feature, base.feature) {
            (_, Flat { point, normal }) => {
                let normal = base.direction(normal);
                let center = top.lowest(normal);
                (center, normal, normal.at.dot(center.at - base.point(point).at))
            }
            (Line { point, along, .. }, Line { point: other, along: other_along, .. }) => {
                let (start, along, other_along) =
                    (top.point(point), top.direction(along), base.direction(other_along));
                let (normal, offset) = (along.cross(other_along).unit().0, start - base.point(other));
                let sideways = other_along.cross(normal);
                let ([p, dp], [q, dq]) = (offset.dot(sideways), along.dot(sideways));
                (start - along.times([p / q, (dp - p / q * dq) / q]), normal, normal.at.dot(offset.at))
            }
            _ => {
                let center = top.lowest(Moving::still(Vec3::y().into()));
                let (normal, distance) = (center - base.nearest(center)).unit();
                (center, normal, distance)
            }
        };
        let gap = distance - top.radius() - base.radius();
        (center - normal.scaled(top.radius()), normal.scaled(if is_swapped { -1.0 } else { 1.0 }), gap)
    }

    pub fn add_contact_rows(&self, contacts: &[Contact], rows: &mut Vec<Row>) {
        let is_free_particle =
            |&body: &usize| self.is_free(body) && self.mechanics.bodies[body].rigid.is_none();
        for (index, contact) in contacts.iter().enumerate() {
            let (first, (point, normal, gap)) = (rows.len(), self.touch(contact));
            let (ends, across) = (contact.bodies.map(|body| (Some(body), point)), normal.at.across());
            rows.push(
                Row::new(Kind::Unilateral { restitution: contact.restitution }, gap)
                    .along(self, ends, normal),
            );
            let pair = |friction| [Kind::Friction(friction), Kind::SecondFriction].into_iter().zip(across);
            if contact.friction[0].value() > 0.0 {
                rows.extend(
                    pair(contact.friction).map(|(kind, axis)| {
                        Row::new(kind, Scalar::ZERO).along(self, ends, Moving::still(axis))
                    }),
                );
            }
            if contact.rolling_friction.value() > 0.0 && !contact.bodies.iter().any(is_free_particle) {
                rows.extend(pair([contact.rolling_friction / contact.size; 2]).map(|(kind, axis)| {
                    let at = axis * contact.size;
                    Row::new(kind, Scalar::ZERO).about(
                        self,
                        ends,
                        Moving { at, rate: normal.at * -at.dot(normal.rate) },
                    )
                }));
            }
            rows[first..].iter_mut().for_each(|row| row.owner = self.mechanics.joints.len() + index);
        }
    }
}
