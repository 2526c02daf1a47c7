//! Warm starting: the contact forces of one solve, as the start of the next.

use super::{ConstraintSystem, Row};
use crate::geometry::Vec3;

/// The force at a point between two bodies, by their places.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ContactForce(pub [usize; 2], pub [f64; 3], pub [f64; 3]);

impl ConstraintSystem {
    /// The forces that give these impulses within `duration`.
    pub fn contact_forces(&self, impulses: &[f64], duration: f64) -> Vec<ContactForce> {
        let loaded = |(index, row): (usize, &Row)| {
            let is_loaded = row.is_unilateral() && impulses[index] * duration > 0.0;
            let contact = self.contact_of(row).filter(|_| is_loaded)?;
            let force = (impulses[index] * row.direction() + self.friction(index, impulses)) / duration;
            Some(ContactForce(contact.pair.bodies, contact.spot.point.into(), force.into()))
        };
        let mut forces = Vec::with_capacity(self.contacts.len());
        forces.extend(self.rows.iter().enumerate().filter_map(loaded));
        forces
    }

    /// Multipliers for which each of the forces acts at the contact that is nearest to it.
    pub fn guess(&self, last: &[ContactForce], duration: f64, may_bear: impl Fn(usize) -> bool) -> Vec<f64> {
        let mut stops = Vec::with_capacity(if last.is_empty() { 0 } else { self.contacts.len() });
        for (index, row) in
            self.rows.iter().enumerate().filter(|(index, _)| !last.is_empty() && may_bear(*index))
        {
            stops.extend(
                self.contact_of(row)
                    .filter(|_| row.is_unilateral())
                    .map(|it| (it.pair.bodies, (index, it.spot.point))),
            );
        }
        stops.sort_unstable_by_key(|it| (it.0, it.1.0));
        let mut guess = vec![0.0; self.rows.len()];
        for ContactForce(bodies, point, force) in last {
            let distance = |stop: &(usize, Vec3)| (stop.1 - Vec3::from(*point)).norm_squared();
            let own =
                stops[stops.partition_point(|it| it.0 < *bodies)..].iter().take_while(|it| it.0 == *bodies);
            let nearest = own.map(|it| &it.1).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let is_pressed =
                |(stop, _): &&(usize, Vec3)| self.rows[*stop].direction().dot(&Vec3::from(*force)) > 0.0;
            let Some(&(stop, _)) = nearest.filter(is_pressed) else { continue };
            let own = self.rows[stop..].iter().take_while(|row| row.owner == self.rows[stop].owner);
            for (guess, row) in guess[stop..].iter_mut().zip(own) {
                *guess += duration * row.direction().dot(&Vec3::from(*force));
            }
        }
        guess
    }
}
