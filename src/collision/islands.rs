//! Islands: the free bodies that touch or are joined, directly or not.

use super::narrow_phase::ContactPoint;
use crate::model::Model;
use crate::numerics::DisjointSets;

/// Whether the joints and these further links close a loop. All that is not free counts as one body.
pub(crate) fn has_loops(
    model: &Model,
    inverse_masses: &[f64],
    more: impl Iterator<Item = [usize; 2]>,
) -> bool {
    let ground = inverse_masses.len();
    let node = |body: Option<usize>| {
        body.filter(|&body| body < ground && inverse_masses[body] > 0.0).unwrap_or(ground)
    };
    let joints = model
        .joints
        .items()
        .iter()
        .enumerate()
        .filter(|(place, it)| !it.options.is_broken && model.leads(*place));
    let joints = joints.map(|(_, joint)| [0, 1].map(|side| model.row_of(joint.ends.get(side)?)));
    let mut islands = DisjointSets::new(ground + 1);
    joints.chain(more.map(|link| link.map(Some))).any(|link| {
        let [a, b] = link.map(|body| islands.root(node(body)));
        islands.join(a, b);
        a == b
    })
}

/// How many contact points are closed, among so many `bodies`, and the most in one island.
pub(crate) fn count_touching(
    contacts: &[ContactPoint],
    bodies: usize,
    is_free: impl Fn(usize) -> bool,
) -> [usize; 2] {
    let touching =
        || contacts.iter().filter(|it| it.spot.gap <= 1e-4 * it.pair.size).map(|it| it.pair.bodies);
    let (mut islands, mut counts) = (DisjointSets::new(bodies), vec![0; bodies]);
    touching().filter(|&[a, b]| is_free(a) && is_free(b)).for_each(|[a, b]| islands.join(a, b));
    touching().for_each(|[a, b]| counts[islands.root(if is_free(a) { a } else { b })] += 1);
    [counts.iter().sum(), counts.into_iter().max().unwrap_or(0)]
}
