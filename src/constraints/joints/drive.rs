//! The rows along a joint's coordinate: its limits, its motor, its friction, its armature and its effort.

use super::{JointRows, LIMIT};
use crate::constraints::{Owner, Row, RowKind};
use crate::error::Result;
use crate::model::JointData;

impl JointRows<'_> {
    /// The place of the joint whose rows are being added.
    pub(super) fn place(&self) -> usize {
        if let Owner::Joint(place) = self.owner {
            place
        } else {
            unreachable!("only a joint has a coordinate")
        }
    }

    /// Whether its limits and all that drives it are left out. Its spring, its damping and its armature stay.
    pub(super) fn is_passive(&self) -> bool {
        self.passive.get(self.place()) == Some(&true)
    }

    /// `free` is the row of the coordinate itself.
    pub fn add_coordinate(&mut self, free: &Row, joint: &JointData) -> Result<()> {
        let (options, place, is_passive) = (&joint.options, self.place(), self.is_passive());
        self.coordinates.get_mut(place).into_iter().for_each(|kept| *kept = Some(free.clone()));
        let bound = |kind: RowKind, limit: f64| Row { kind, value: free.value - limit, ..free.clone() };
        match options.limits.filter(|_| !is_passive) {
            Some([low, high]) if low == high => self.rows.push(bound(RowKind::Bilateral, low)),
            Some([low, high]) => {
                self.rows.extend(low.is_finite().then(|| bound(LIMIT, low)));
                self.rows.extend(high.is_finite().then(|| bound(LIMIT, high).reversed()));
            }
            None => {}
        }
        let driven =
            |kind: RowKind, speed: f64| Row { kind, value: 0.0, rate: free.rate - speed, ..free.clone() };
        if !is_passive {
            self.rows.extend(options.motor.map(|motor| driven(RowKind::Motor(motor.max_force), motor.speed)));
            self.rows.extend((options.friction > 0.0).then(|| driven(RowKind::Motor(options.friction), 0.0)));
        }
        self.add_armature(free, options.armature, 0);
        if options.has_effort() {
            let motion = [free.value, free.rate];
            let mut effort = options.passive_law().at(motion);
            if !is_passive {
                let command =
                    options.command().map(|it| self.forces.signal(it, joint, 1, self.stage)).transpose()?;
                effort += self.forces.signal(&options.effort, joint, 0, self.stage)?;
                effort += command.map_or(0.0, |command| options.active_law(command).at(motion));
            }
            self.rows.push(driven(RowKind::Effort(effort), 0.0));
        }
        Ok(())
    }

    /// Ties a rotor of this inertia to a row's rate. A joint may have one for each of three axes.
    pub(super) fn add_armature(&mut self, free: &Row, inertia: f64, axis: usize) {
        if inertia > 0.0 {
            let kind = RowKind::Armature { inertia, rotor: 3 * self.place() + axis };
            self.rows.push(Row { kind, value: 0.0, rate: 0.0, ..free.clone() });
        }
    }
}
