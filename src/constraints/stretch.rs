//! A spring's `max_stretch`. It is a rope beside the spring, whose row is solved with the joints and
//! contacts. A chain of such ropes snaps taut too often for that, and may whip faster than a step can
//! follow, so chains and meshes are left to `stretch_relaxation.rs`.

use super::joints::{JointRows, LIMIT, distance::add_distance_row};
use super::rows::Owner;
use crate::error::Result;
use crate::model::{Context, Model, SpringData};
use crate::numerics::DisjointSets;
use crate::thresholds::MAX_JOINED_ROPES;

/// The springs with a limit that can move a body, by their places.
#[derive(Default)]
pub(crate) struct StretchLimits {
    pub ropes: Vec<usize>,
    pub relaxed: Vec<usize>,
}

impl StretchLimits {
    pub fn new(cx: &Context, inverse_masses: &[f64]) -> Self {
        let (links, mut limits) = (cx.springs.items(), Self::default());
        let free_rows =
            |spring: &SpringData| spring.rows(cx).map(|row| row.filter(|&row| inverse_masses[row] > 0.0));
        let limited: Vec<(usize, [usize; 2])> = (0..links.len())
            .filter(|&index| links[index].max_stretch.is_some())
            .filter_map(|index| {
                let [a, b] = free_rows(&links[index]);
                Some((index, [a.or(b)?, b.or(a)?]))
            })
            .collect();
        if limited.is_empty() {
            return limits;
        }
        let (mut islands, mut counts) =
            (DisjointSets::new(inverse_masses.len()), vec![0; inverse_masses.len()]);
        limited.iter().for_each(|&(_, [a, b])| islands.join(a, b));
        limited.iter().for_each(|&(_, [row, _])| counts[islands.root(row)] += 1);
        // Taylor's method can follow no rows.
        let takes_rows = !cx.settings.integrator.is_taylor();
        for (index, [row, _]) in limited {
            let is_rope = takes_rows && counts[islands.root(row)] <= MAX_JOINED_ROPES;
            if is_rope { &mut limits.ropes } else { &mut limits.relaxed }.push(index);
        }
        limits
    }

    pub fn add_ropes(&self, out: &mut JointRows) -> Result<()> {
        self.ropes.iter().try_for_each(|&index| {
            let spring = &out.stage.cx.model.springs.items()[index];
            out.owner = Owner::Spring(index);
            add_distance_row(out, LIMIT, &spring.ends, spring.longest())
        })
    }

    /// The bodies that each rope joins. An anchor has a row beyond all bodies.
    pub fn links<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = [usize; 2]> + 'a {
        let rows = |&index: &usize| model.springs.items()[index].rows(model);
        self.ropes.iter().map(rows).map(|rows| rows.map(|row| row.unwrap_or(model.body_count())))
    }
}
