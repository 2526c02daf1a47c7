//! A bead on a wire: the twin of `constraints/joints/bead.rs`. It goes by the curve's own parameter, in which the
//! curve is linear in its points.

use super::End;
use super::drive::Drive;
use super::joints::LIMIT;
use super::rows::{Attachment, Kind, Row};
use super::stage::Stage;
use crate::curve::AnyCurve;
use crate::error::{Error, Result};
use crate::kernel::{Branches, Scalar, tracking};
use crate::sensitivity::algebra::{Moving, Triple};

pub(super) struct Bead {
    pub ends: [End; 2],
    pub curve: AnyCurve,
    pub run: [f64; 2],
    pub drive: Drive,
}

/// The place on the wire that is nearest to the bead.
struct Place {
    ends: [Attachment; 2],
    /// Its derivatives leave out how the wire before it stretches.
    distance: Scalar,
    speed: Scalar,
    tangent: Moving,
    normals: [Triple; 2],
}

impl Bead {
    fn place(&self, stage: &Stage) -> Result<Place> {
        let ((body, center, _), wire) =
            (stage.attach(&self.ends[0], &mut Branches::default()), self.curve.wire()?);
        let guess = self.drive.place.map_or(0.0, |at| stage.y[at].value());
        let nearest = wire.near(self.run, guess, center.at.value())?;
        let jet = |u: Scalar| {
            let order = |order: usize| self.curve.tracked_parts(u, order).map(|parts| Triple::of(&parts));
            Ok::<_, Error>([order(0)?, order(1)?, order(2)?])
        };
        // One step of Newton's method on (x − r)·r′ = 0 gives the parameter its derivatives.
        let u = wire.parameter(self.run, nearest.distance)?;
        let [point, velocity, _] = jet(u.into())?;
        let (gain, stretch) = (nearest.gain(center.at.value()), velocity.value().norm());
        let onward = (center.at - point).dot(velocity).variation() * (gain / stretch);
        let [point, velocity, acceleration] = jet(u + onward / stretch)?;
        let tangent = velocity.unit();
        let bend = (acceleration - tangent * tangent.dot(acceleration)) * (1.0 / velocity.dot(velocity));
        let speed = tangent.dot(center.rate) / (1.0 - bend.dot(center.at - point));
        Ok(Place {
            ends: [(body, center), (None, Moving::still(point))],
            distance: onward.with_value(nearest.distance),
            speed,
            tangent: Moving { at: tangent, rate: bend * speed },
            normals: wire
                .normals(nearest.tangent)
                .map(|it| Triple::from(it) - tangent * tangent.dot(it.into())),
        })
    }

    pub fn coordinate(&self, stage: &Stage) -> Option<[Scalar; 2]> {
        self.place(stage).map_err(tracking::lose).ok().map(|it| [it.distance, it.speed])
    }

    /// The last is that of its coordinate.
    pub fn rows(&self, stage: &Stage) -> Vec<Row> {
        let mut rows = Vec::new();
        let Place { ends, distance, tangent, normals, .. } = self.place(stage).unwrap_or_else(|error| {
            tracking::lose(error);
            let still = Moving::still(Triple::ZERO);
            Place {
                ends: [(None, still); 2],
                distance: Scalar::ZERO,
                speed: Scalar::ZERO,
                tangent: still,
                normals: [still.at; 2],
            }
        });
        let row =
            |value: Scalar, direction: Moving| Row::new(Kind::Bilateral, value).along(stage, ends, direction);
        for at in normals {
            rows.push(row(
                at.dot(ends[0].1.at - ends[1].1.at),
                Moving { at, rate: tangent.at * -at.dot(tangent.rate) },
            ));
        }
        let free = row(distance, tangent);
        for end in [0, 1].into_iter().filter(|&end| self.run[end].is_finite()) {
            let limit = Row { kind: LIMIT, value: distance - self.run[end], ..free.clone() };
            rows.push(if end == 0 { limit } else { limit.reversed() });
        }
        rows.push(free);
        rows
    }
}
