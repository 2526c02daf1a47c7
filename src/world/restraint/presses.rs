//! The contact forces of one solve, as the start of the next.

use super::rows::{Owner, Row};
use super::survey::Survey;
use crate::world::Vec3;

/// The force at a point between two bodies, by their places.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::world) struct Press(pub [usize; 2], pub [f64; 3], pub [f64; 3]);

impl Survey {
    /// The forces that give these impulses within `duration`.
    pub fn presses(&self, impulses: &[f64], duration: f64) -> Vec<Press> {
        let press = |(index, row): (usize, &Row)| {
            let (Owner::Site(site), true) = (row.owner, row.is_stop() && impulses[index] * duration > 0.0)
            else {
                return None;
            };
            let force = (impulses[index] * row.direction() + self.friction(index, impulses)) / duration;
            Some(Press(self.sites[site].pair.bodies, self.sites[site].spot.point.into(), force.into()))
        };
        self.rows.iter().enumerate().filter_map(press).collect()
    }

    /// Multipliers for which each of the forces acts at the site that is nearest to it.
    pub fn guess(&self, presses: &[Press], duration: f64, may_bear: impl Fn(usize) -> bool) -> Vec<f64> {
        let mut stops: rustc_hash::FxHashMap<_, smallvec::SmallVec<[_; 4]>> = Default::default();
        for (index, row) in
            self.rows.iter().enumerate().filter(|(index, _)| !presses.is_empty() && may_bear(*index))
        {
            if let (Owner::Site(site), true) = (row.owner, row.is_stop()) {
                stops
                    .entry(self.sites[site].pair.bodies)
                    .or_default()
                    .push((index, self.sites[site].spot.point));
            }
        }
        let mut guess = vec![0.0; self.rows.len()];
        for Press(bodies, point, force) in presses {
            let distance = |stop: &(usize, Vec3)| (stop.1 - Vec3::from(*point)).norm_squared();
            let nearest =
                stops.get(bodies).into_iter().flatten().min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let is_pressed =
                |(stop, _): &&(usize, Vec3)| self.rows[*stop].direction().dot(&Vec3::from(*force)) > 0.0;
            let Some(&(stop, _)) = nearest.filter(is_pressed) else { continue };
            for index in
                (stop..self.rows.len()).take_while(|&index| self.rows[index].owner == self.rows[stop].owner)
            {
                guess[index] += duration * self.rows[index].direction().dot(&Vec3::from(*force));
            }
        }
        guess
    }
}
