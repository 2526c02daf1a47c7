//! A spring's `max_stretch`. It is a rope beside the spring, whose row is solved with the joints and
//! contacts. A chain of such ropes snaps taut too often for that, and may whip faster than a step can
//! follow, so chains and meshes are left to `relaxation`.

use super::clusters::Clusters;
use crate::world::World;
use crate::world::spring::Link;

/// The most limits that are ropes, among bodies that they join.
const MAX_ROPES: usize = 3;

/// The springs with a limit that can move a body, by their places.
#[derive(Default)]
pub(super) struct Limits {
    pub ropes: Vec<usize>,
    pub relaxed: Vec<usize>,
}

impl Limits {
    pub fn new(world: &World, inverse_masses: &[f64]) -> Self {
        let (links, mut limits) = (world.model().springs.items(), Self::default());
        let free_rows =
            |link: &Link| rows_of(world, link).map(|row| row.filter(|&row| inverse_masses[row] > 0.0));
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
        let (mut clusters, mut counts) = (Clusters::new(inverse_masses.len()), vec![0; inverse_masses.len()]);
        limited.iter().for_each(|&(_, ends)| _ = clusters.join(ends));
        limited.iter().for_each(|&(_, [row, _])| counts[clusters.root(row)] += 1);
        // Taylor's method can follow no rows.
        let takes_rows = !world.settings().integrator.is_taylor();
        for (index, [row, _]) in limited {
            let is_rope = takes_rows && counts[clusters.root(row)] <= MAX_ROPES;
            if is_rope { &mut limits.ropes } else { &mut limits.relaxed }.push(index);
        }
        limits
    }

    /// The bodies that each rope joins. An anchor has a row beyond all bodies.
    pub fn links<'a>(&'a self, world: &'a World) -> impl Iterator<Item = [usize; 2]> + 'a {
        let rows = |&index: &usize| rows_of(world, &world.model().springs.items()[index]);
        self.ropes.iter().map(rows).map(|rows| rows.map(|row| row.unwrap_or(world.body_count())))
    }
}

pub(super) fn rows_of(world: &World, link: &Link) -> [Option<usize>; 2] {
    link.ends.each_ref().map(|end| world.model().bodies.find(end.body()?))
}
