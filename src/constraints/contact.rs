//! The rows of a contact point: Signorini's condition along the normal, Coulomb's friction across it, and the
//! same law for a torque against rolling.

use super::bodies::Bodies;
use super::rows::{Attachment, Owner, Row, RowKind};
use crate::collision::ContactPoint;
use crate::geometry::{Moving, Touch, across};

impl ContactPoint {
    /// Its unilateral row, and its friction if it has any.
    pub fn add_rows(&self, index: usize, bodies: &Bodies, rows: &mut Vec<Row>) {
        let (moving, blend) = (self.moving_touch(&bodies.frames), self.pair.blend);
        let (is_known, Touch { point, normal, gap }) = (moving.is_some(), moving.unwrap_or(self.spot.into()));
        let ends = self.pair.bodies.map(|body| Attachment { body: Some(body), point });
        let mut add = |kind: RowKind, value: f64, direction: Moving| {
            let row = Row::new(Owner::Contact(index), kind, value, self.pair.tolerance)
                .along(bodies, ends, direction);
            rows.push(Row { bias: if is_known { row.bias } else { 0.0 }, ..row });
        };
        add(RowKind::Unilateral { restitution: blend.restitution }, gap, normal);
        if blend.static_friction > 0.0 {
            let [first, second] = across(normal.at).map(Moving::still);
            add(RowKind::Friction([blend.static_friction, blend.friction]), 0.0, first);
            add(RowKind::SecondFriction, 0.0, second);
        }
        // C′ is the rate of rolling times the pair's size, so it is a speed, as the other rows' are.
        if blend.rolling_friction > 0.0
            && !self.pair.bodies.iter().any(|&it| bodies.mass.is_free_particle(it))
        {
            let kinds =
                [RowKind::Friction([blend.rolling_friction / self.pair.size; 2]), RowKind::SecondFriction];
            for (kind, axis) in kinds.into_iter().zip(across(normal.at)) {
                let (at, row) =
                    (self.pair.size * axis, Row::new(Owner::Contact(index), kind, 0.0, self.pair.tolerance));
                rows.push(row.about(bodies, ends, Moving { at, rate: -at.dot(&normal.rate) * normal.at }));
            }
        }
    }
}
