//! How fast a crowd's joints turn, which bounds its step.

use super::MAX_OVERLAP;
use crate::constraints::{ConstraintSystem, Row};
use crate::model::Model;
use crate::numerics::{DisjointSets, largest};

/// A link that holds hardly any of its mechanism's energy counts for this share of its rate.
const MIN_WEIGHT: f64 = 0.3;

/// A row's curvature J′ v over its size is the square of the rate Ω at which it turns. A step of h errs by about
/// (h Ω)² of the energy in that turn, so Ω counts by the root of that energy's share in the mechanism's.
pub(super) fn joint_rate(
    model: &Model,
    ConstraintSystem { bodies, rows, .. }: &ConstraintSystem,
    h: f64,
) -> f64 {
    if rows.is_empty() {
        return 0.0;
    }
    let free = |row: &Row| {
        row.entries
            .iter()
            .map(|entry| entry.0)
            .filter(|&body| bodies.mass.is_free(body))
            .collect::<smallvec::SmallVec<[usize; 2]>>()
    };
    let (len, items) = (model.body_count(), model.bodies.items());
    let (mut mechanisms, mut energies) = (DisjointSets::new(len), vec![0.0; len]);
    rows.iter().for_each(|row| free(row).windows(2).for_each(|pair| mechanisms.join(pair[0], pair[1])));
    // Both energies are doubled. That of spins is left out, which only shortens the step.
    (0..len).for_each(|body| {
        energies[mechanisms.root(body)] += items[body].mass * bodies.frames[body].vel.norm_squared()
    });
    let may_act = |row: &&Row| {
        !row.is_unilateral() || row.value + 2.0 * h * row.rate.min(0.0) <= MAX_OVERLAP * row.size()
    };
    largest(rows.iter().filter(|row| row.binds_position()).filter(may_act).map(|row| {
        let (square, own) = ((row.bias / row.size()).abs(), free(row));
        let is_linear = row.direction().amax() > 0.0;
        let arm = |body: usize| {
            if is_linear {
                row.size()
            } else {
                items[body].rigid().map_or(0.0, |it| (it.inertia.moments.max() / items[body].mass).sqrt())
            }
        };
        let energy = own
            .iter()
            .map(|&body| items[body].mass * square * arm(body).powi(2))
            .fold(f64::INFINITY, f64::min);
        let share = own.first().map_or(1.0, |&body| energy / energies[mechanisms.root(body)]);
        (square * share.min(1.0).max(MIN_WEIGHT.powi(2))).sqrt()
    }))
}
