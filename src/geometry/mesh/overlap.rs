//! Finds which other shells each piece of a shell's surface lies within.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::box_tree::BoxTree;
use super::cuts::{Polygon, RAY, Slab, height_of, pieces, projected};
use super::shells::Shell;
use super::{corners_of, normal_of, reversed_if};
use crate::error::Result;
use crate::geometry::polytope::{greatest, sides};
use crate::geometry::{Bounds, Tree, Vec3};
use crate::numerics::DisjointSets;
use crate::platform::budget;

/// Shells touch where they are within this share of their size, which is above the rounding of an STL file.
const TOUCH: f64 = 1e-6;

/// Shells, by their places.
type Within = SmallVec<[usize; 2]>;

#[derive(Default)]
pub(super) struct Overlaps {
    /// The surface of each shell, by the others that it lies within.
    pub regions: BTreeMap<(usize, Within), Vec<[Vec3; 3]>>,
    /// Each pair whose surfaces touch or cross, in both orders.
    pub touching: BTreeSet<(usize, usize)>,
}

impl Overlaps {
    fn add(&mut self, shell: usize, within: Within, triangles: impl IntoIterator<Item = [Vec3; 3]>) {
        self.regions.entry((shell, within)).or_default().extend(triangles);
    }
}

/// A shell's triangles, about the origin of its group.
struct Member {
    tree: BoxTree,
    bounds: Bounds,
}

struct Group {
    members: Vec<Member>,
    tree: Tree,
    rounding: f64,
    /// For each member, a number that it shares with those that it overlaps. Others only touch it, and need no cuts.
    clusters: Vec<usize>,
}

/// Coordinates are from `origin`, which should be near the shells.
pub(super) fn find(vertices: &[Vec3], shells: &[&Shell], origin: Vec3) -> Result<Overlaps> {
    let triangles_of = |shell: &Shell| -> Vec<[Vec3; 3]> {
        shell.triangles.iter().map(|&it| corners_of(vertices, it).map(|corner| corner - origin)).collect()
    };
    let mut overlaps = Overlaps::default();
    let group = Group::of(shells.iter().map(|shell| triangles_of(shell)))?;
    for (own, shell) in shells.iter().enumerate() {
        let is_tangled = shell.is_pinched || group.crosses_itself(own)?;
        group.cut_shell(own, &shell.triangles, is_tangled, &mut overlaps)?;
    }
    Ok(overlaps)
}

fn middle_of(corners: &[Vec3]) -> Vec3 {
    corners.iter().sum::<Vec3>() / corners.len() as f64
}

/// The one that the ray meets best.
fn widest(triangles: impl Iterator<Item = [Vec3; 3]>) -> [Vec3; 3] {
    greatest(triangles, |&it| normal_of(it).dot(&RAY).abs())
}

impl Group {
    fn of(shells: impl Iterator<Item = Vec<[Vec3; 3]>>) -> Result<Self> {
        let member = |triangles: Vec<[Vec3; 3]>| {
            budget::spend(20 * triangles.len())?;
            let bounds = Bounds::of(triangles.iter().flatten().copied());
            Ok(Member { tree: BoxTree::new(triangles), bounds })
        };
        let members = shells.map(member).collect::<Result<Vec<_>>>()?;
        let size = Bounds::of(members.iter().flat_map(|it| [it.bounds.low, it.bounds.high])).size();
        let (tree, clusters) =
            (Tree::new(members.iter().map(|it| it.bounds).collect()), vec![0; members.len()]);
        let mut group = Self { members, tree, rounding: 4e-15 * size, clusters };
        group.clusters = group.find_clusters()?;
        Ok(group)
    }

    fn margin(&self, own: usize) -> f64 {
        (TOUCH * self.members[own].bounds.size()).max(100.0 * self.rounding)
    }

    /// The other members of its cluster whose boxes meet these bounds.
    fn others(&self, own: usize, bounds: Bounds) -> impl Iterator<Item = usize> {
        let near = self.tree.meeting(&bounds).into_iter();
        near.filter(move |&it| it != own && self.clusters[it] == self.clusters[own])
    }

    /// The layer just beneath a triangle of a member. What only touches the member stays out of it.
    fn beneath(&self, own: usize, corners: [Vec3; 3]) -> Option<Slab> {
        let margin = self.margin(own);
        Slab::on(corners, [-2.0 * margin, -margin], -margin)
    }

    /// Two shells overlap if one passes beneath the other's surface, or holds a point from there.
    fn find_clusters(&self) -> Result<Vec<usize>> {
        let mut sets = DisjointSets::new(self.members.len());
        for (own, Member { tree, .. }) in self.members.iter().enumerate() {
            let face = widest(tree.triangles.iter().copied());
            let point = middle_of(&face) - 2.0 * self.margin(own) * normal_of(face).normalize();
            let probe = Probe { point, height: Vec3::ith(2, point.z), rank: (own, 0) };
            self.within(&probe)?.into_iter().for_each(|other| sets.join(own, other));
            for &corners in &tree.triangles {
                for other in self.others(own, Bounds::of(corners)) {
                    if sets.root(own) != sets.root(other)
                        && let Some(slab) = self.beneath(own, corners)
                        && slab.triangles_of(&self.members[other].tree)?.next().is_some()
                    {
                        sets.join(own, other);
                    }
                }
            }
        }
        Ok((0..self.members.len()).map(|at| sets.root(at)).collect())
    }

    fn crosses_itself(&self, own: usize) -> Result<bool> {
        let tree = &self.members[own].tree;
        for &corners in &tree.triangles {
            // At a sharp edge, a neighbour passes beneath.
            if let Some(slab) = self.beneath(own, corners)
                && slab.triangles_of(tree)?.any(|(other, _)| other.iter().all(|it| !corners.contains(it)))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `indices` are the vertices of its triangles. One that `is_tangled` may overlap itself.
    fn cut_shell(
        &self,
        own: usize,
        indices: &[[u32; 3]],
        is_tangled: bool,
        overlaps: &mut Overlaps,
    ) -> Result<()> {
        let (triangles, margin) = (&self.members[own].tree.triangles, self.margin(own));
        // Triangles that nothing comes near lie within the same shells as their neighbours.
        let (mut clear, mut is_clear) = (DisjointSets::new(triangles.len()), vec![false; triangles.len()]);
        let mut at_vertex = FxHashMap::default();
        for (at, &corners) in triangles.iter().enumerate() {
            let Some(slab) = Slab::on(corners, [-margin, margin], margin) else { continue };
            let mut cuts = Vec::new();
            is_clear[at] = !is_tangled;
            let others = self.others(own, Bounds::of(corners).widened(margin));
            for other in others.chain(is_tangled.then_some(own)) {
                for (triangle, part) in slab.triangles_of(&self.members[other].tree)? {
                    cuts.extend(slab.cuts_by(triangle, &part));
                    overlaps.touching.extend([(own, other), (other, own)]);
                    is_clear[at] = false;
                }
            }
            if is_clear[at] {
                indices[at].iter().for_each(|&vertex| clear.join(at, *at_vertex.entry(vertex).or_insert(at)));
            } else {
                self.sort_pieces((own, at), &pieces(corners, cuts, self.rounding)?, is_tangled, overlaps)?;
            }
        }
        for group in clear.groups().into_iter().filter(|group| is_clear[group[0]]) {
            let all = || group.iter().map(|&at| triangles[at]);
            let face = widest(all());
            let probe = Probe { point: middle_of(&face), height: height_of(face), rank: (own, 0) };
            overlaps.add(own, self.within(&probe)?, all());
        }
        Ok(())
    }

    /// Adds each piece of a triangle to its region, unless it is inside its own shell.
    fn sort_pieces(
        &self,
        rank @ (own, at): (usize, usize),
        pieces: &[Polygon],
        is_tangled: bool,
        overlaps: &mut Overlaps,
    ) -> Result<()> {
        budget::reserve(pieces.len(), 8 * size_of::<[Vec3; 3]>())?;
        let corners = self.members[own].tree.triangles[at];
        for piece in pieces {
            let probe = Probe { point: middle_of(piece), height: height_of(corners), rank };
            let in_front = match is_tangled {
                true => self.winding(own, &probe)? - i32::from(normal_of(corners).dot(&RAY) < 0.0),
                false => 0,
            };
            // Behind it, the shell winds once more.
            if matches!(in_front, 0 | -1) {
                let fan = piece.windows(2).skip(1).map(|side| [piece[0], side[0], side[1]]);
                overlaps.add(own, self.within(&probe)?, fan.map(|it| reversed_if(in_front == -1, it)));
            }
        }
        Ok(())
    }

    /// The other shells that wind about it.
    fn within(&self, probe: &Probe) -> Result<Within> {
        let mut within = Within::new();
        for other in self.others(probe.rank.0, Bounds::around(probe.point, 1e6 * self.rounding)) {
            within.extend((self.winding(other, probe)? != 0).then_some(other));
        }
        Ok(within)
    }

    /// How often a member winds about the place just above the probe.
    fn winding(&self, member: usize, &Probe { point, height, rank }: &Probe) -> Result<i32> {
        let (Member { tree, bounds }, place) = (&self.members[member], projected(point));
        let end = point + RAY * (bounds.high.z - point.z);
        let near = tree.passing(|extent| extent.is_near_segment(point, end, 1e6 * self.rounding));
        budget::spend(4 + near.len())?;
        let is_above = |&at: &usize| {
            let rise = (height_of(tree.triangles[at]) - height).dot(&place);
            rise > 0.0 || (rise == 0.0 && (member, at) > rank)
        };
        Ok(near.into_iter().filter(is_above).map(|at| facing(tree.triangles[at], place)).sum())
    }
}

/// A point on a triangle.
struct Probe {
    point: Vec3,
    height: Vec3,
    /// The places of its shell and its triangle. Of two faces in one plane, the later is the higher.
    rank: (usize, usize),
}

/// 1 if the ray through `place` leaves by the triangle, −1 if it enters, and 0 if it misses. At an edge, one triangle has it.
fn facing(corners: [Vec3; 3], place: Vec3) -> i32 {
    let flat = |it: Vec3| robust::Coord { x: it.x, y: it.y };
    let is_left = |(from, to): (Vec3, Vec3)| {
        let turn = robust::orient2d(flat(from), flat(to), flat(place));
        turn > 0.0 || (turn == 0.0 && (from.y, to.x) > (to.y, from.x))
    };
    match sides(&corners.map(projected)).filter(|&side| is_left(side)).count() {
        3 => 1,
        0 => -1,
        _ => 0,
    }
}
