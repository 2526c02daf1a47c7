//! A spring's `max_stretch`. It is a rope beside the spring, whose row is solved with the joints and
//! contacts. A mesh of such ropes would be too slow for that, and is left to `relaxation`.

use super::clusters::Clusters;
use crate::world::World;
use crate::world::spring::Link;

/// Limits that join bodies into more independent loops than this make a mesh.
const MAX_LOOPS: usize = 32;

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
        let (mut clusters, mut loops) = (Clusters::new(inverse_masses.len()), vec![0; inverse_masses.len()]);
        let closing: Vec<usize> = limited
            .iter()
            .filter(|(_, [a, b])| a != b && !clusters.join([*a, *b]))
            .map(|it| it.1[0])
            .collect();
        closing.into_iter().for_each(|row| loops[clusters.root(row)] += 1);
        // Taylor's method can follow no rows.
        let takes_rows = !world.settings().integrator.is_taylor();
        for (index, [row, _]) in limited {
            let is_rope = takes_rows && loops[clusters.root(row)] <= MAX_LOOPS;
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
