//! Tells material from cavities by how shells nest, and finds the mass of what they fill together.

use std::collections::BTreeMap;

use super::overlap::{self, Overlaps};
use super::shells::Shell;
use super::{Surface, corners_of, reversed_if, volume_under};
use crate::error::Result;
use crate::geometry::mass::Moments;
use crate::geometry::polytope::sort_by_score;
use crate::geometry::{Bounds, Tree, Vec3};
use crate::numerics::DisjointSets;
use crate::platform::budget;

/// The bulk is `None` if nothing is filled.
pub(super) fn solid(vertices: &[Vec3], shells: &[Shell]) -> Result<(Option<Moments>, Surface)> {
    let (mut bulks, mut surface) = (Vec::new(), Vec::new());
    for group in groups(shells)? {
        let bounds = Bounds::of(group.iter().flat_map(|it| [it.bounds.low, it.bounds.high]));
        let origin = (bounds.low + bounds.high) / 2.0;
        let overlaps = overlap::find(vertices, &group, origin)?;
        let signs = signs(&group, &overlaps);
        // There is material where the signs of the shells about a point add up to more than 0.
        let boundary = overlaps.regions.iter().flat_map(|((shell, within), triangles)| {
            let outside: i32 = within.iter().map(|&other| signs[other]).sum();
            let (is_filled_outside, is_filled_inside) = (outside > 0, outside + signs[*shell] > 0);
            let kept = triangles.iter().filter(move |_| is_filled_outside != is_filled_inside);
            kept.map(move |&corners| reversed_if(is_filled_outside, corners))
        });
        let mut moments = Moments::enclosed(boundary);
        moments.center += origin;
        if moments.volume > 1e-12 * group.iter().map(|it| it.volume).fold(0.0, f64::max) {
            bulks.push(moments);
        }
        for (shell, sign) in group.iter().zip(signs).filter(|it| it.1 != 0) {
            surface.extend(shell.triangles.iter().map(|&it| reversed_if(sign < 0, corners_of(vertices, it))));
        }
    }
    Ok(((!bulks.is_empty()).then(|| Moments::union(&bulks)), Surface(surface)))
}

/// Shells of different groups do not overlap, since their boxes do not. Each has its largest first.
fn groups(shells: &[Shell]) -> Result<Vec<Vec<&Shell>>> {
    let (tree, mut sets) =
        (Tree::new(shells.iter().map(|it| it.bounds).collect()), DisjointSets::new(shells.len()));
    for (at, shell) in shells.iter().enumerate() {
        let near = tree.meeting(&shell.bounds);
        budget::spend(near.len())?;
        let has_depth = |other: &Bounds| {
            (shell.bounds.high.inf(&other.high) - shell.bounds.low.sup(&other.low)).min() > 0.0
        };
        for other in near.into_iter().filter(|&other| has_depth(&shells[other].bounds)) {
            sets.join(at, other);
        }
    }
    let sorted = |mut group: Vec<usize>| {
        sort_by_score(&mut group, &|&at| -shells[at].volume);
        group.into_iter().map(|at| &shells[at]).collect()
    };
    Ok(sets.groups().into_iter().map(sorted).collect())
}

/// For each shell: 1 for material, −1 for a cavity, and 0 for a cavity that a part fills exactly.
///
/// A shell within material is a cavity, however it is wound. But one that reaches the material's surface,
/// as a pin does that is sunk flush, is a part, unless it is wound against the material.
fn signs(shells: &[&Shell], overlaps: &Overlaps) -> Vec<i32> {
    let mut signs: Vec<i32> = Vec::new();
    let volumes = Volumes::of(shells, overlaps);
    for (at, Volumes { own, shared, opposed }) in volumes.iter().enumerate() {
        let is_all = |volume: f64| volume >= (1.0 - 1e-5) * own;
        let is_opposed = |other: usize| shells[other].was_inward != shells[at].was_inward;
        let outer = shared
            .iter()
            .rfind(|&(&other, &volume)| is_all(volume) && *own < (1.0 - 1e-9) * volumes[other].own);
        let mut touched = overlaps.touching.range((at, 0)..(at + 1, 0)).map(|pair| pair.1);
        signs.push(match outer.map(|it| *it.0) {
            Some(outer) if signs[outer] < 0 => 1,
            Some(outer) if shells[at].is_two_sided && !shells[outer].is_two_sided => 0,
            Some(outer) if is_opposed(outer) || !touched.any(|it| it == outer || is_opposed(it)) => -1,
            // It may lie across the seam between two parts.
            None if is_all(*opposed) => -1,
            _ => 1,
        });
    }
    signs
}

/// Those of one shell.
#[derive(Clone, Default)]
struct Volumes {
    own: f64,
    /// What it shares with each earlier shell.
    shared: BTreeMap<usize, f64>,
    /// What it shares with all that are larger and wound the other way.
    opposed: f64,
}

impl Volumes {
    /// The surface of an intersection is the part of each surface that lies within the other.
    fn of(shells: &[&Shell], overlaps: &Overlaps) -> Vec<Self> {
        let mut all = vec![Self::default(); shells.len()];
        let opposes = |outer: usize, inner: usize| {
            let (outer, inner) = (shells[outer], shells[inner]);
            outer.was_inward != inner.was_inward && inner.volume < (1.0 - 1e-5) * outer.volume
        };
        for (&(shell, ref within), triangles) in &overlaps.regions {
            let volume: f64 = triangles.iter().copied().map(volume_under).sum();
            let is_covered = |inner: usize| within.iter().any(|&outer| opposes(outer, inner));
            all[shell].own += volume;
            all[shell].opposed += if is_covered(shell) { volume } else { 0.0 };
            for &other in within {
                *all[other.max(shell)].shared.entry(other.min(shell)).or_default() += volume;
                all[other].opposed += if opposes(shell, other) && !is_covered(other) { volume } else { 0.0 };
            }
        }
        all
    }
}
