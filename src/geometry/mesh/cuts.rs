//! Cuts a triangle into convex pieces, where other triangles cross it or lie on it.
//!
//! All is seen along one ray, so that each triangle is a height over the plane. Which of two is the higher follows
//! from the difference of their heights, which is the same for both. So faces that coincide, or nearly, never disagree.

use smallvec::SmallVec;

use super::box_tree::{BoxTree, OrientedBox};
use super::normal_of;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::geometry::polytope::{greatest, sides};
use crate::platform::budget;

/// No face that anyone draws lies along it.
pub(super) const RAY: Vec3 = Vec3::new(0.324_717_957_244_746, 0.412_454_033_640_108, 1.0);

pub(super) type Polygon = SmallVec<[Vec3; 8]>;

/// Its place seen along the ray, as (x, y, 1). Lines and heights are dot products with that.
pub(super) fn projected(point: Vec3) -> Vec3 {
    Vec3::new(point.x - RAY.x * point.z, point.y - RAY.y * point.z, 1.0)
}

/// The z of a triangle's plane, as a function of the projected place.
pub(super) fn height_of(corners: [Vec3; 3]) -> Vec3 {
    let normal = normal_of(corners);
    Vec3::new(-normal.x, -normal.y, normal.dot(&corners[0])) / normal.dot(&RAY)
}

/// Positive on its left.
fn line_through(from: Vec3, to: Vec3) -> Vec3 {
    let (start, along) = (projected(from), projected(to) - projected(from));
    Vec3::new(-along.y, along.x, along.y * start.x - along.x * start.y)
}

/// Where a linear function is 0 on a segment, if it is negative at just one end.
fn crossing((from, to): (Vec3, Vec3), level: impl Fn(Vec3) -> f64) -> Option<Vec3> {
    let [start, end] = [level(from), level(to)];
    ((start >= 0.0) != (end >= 0.0)).then(|| from + (to - from) * (start / (start - end)))
}

/// The part of a convex polygon where a linear function is not negative.
fn clipped(polygon: &[Vec3], level: impl Fn(Vec3) -> f64) -> Polygon {
    let mut kept = Polygon::new();
    for side in sides(polygon) {
        kept.extend((level(side.0) >= 0.0).then_some(side.0));
        kept.extend(crossing(side, &level));
    }
    kept
}

fn clipped_segment((from, to): (Vec3, Vec3), level: impl Fn(Vec3) -> f64) -> Option<(Vec3, Vec3)> {
    match (level(from) >= 0.0, crossing((from, to), &level)) {
        (is_kept, None) => is_kept.then_some((from, to)),
        (true, Some(end)) => Some((from, end)),
        (false, Some(start)) => Some((start, to)),
    }
}

/// A segment across a triangle at which it may enter a shell, and its line as seen along the ray.
pub(super) struct Cut {
    ends: (Vec3, Vec3),
    line: Vec3,
}

impl Cut {
    fn new(ends: (Vec3, Vec3), line: Vec3) -> Option<Self> {
        Some(Self { ends, line: line / line.xy().norm() }).filter(|it| it.line.sum().is_finite())
    }
}

/// A thin prism on a triangle.
pub(super) struct Slab {
    corners: [Vec3; 3],
    /// The triangle, less a negative margin. No point that matters is further from it than `reach`.
    core: [Vec3; 3],
    reach: f64,
    /// Half-spaces normal·x ≥ offset.
    planes: [(Vec3, f64); 5],
}

impl Slab {
    /// From one of the `heights` above the triangle to the other, and wider than it by `margin`. `None` without an area.
    pub fn on(corners @ [a, b, c]: [Vec3; 3], heights: [f64; 2], margin: f64) -> Option<Self> {
        let normal = normal_of(corners).try_normalize(0.0)?;
        let side = |from: Vec3, to: Vec3| (normal.cross(&(to - from)).normalize(), from, -margin);
        let planes = [(normal, a, heights[0]), (-normal, a, -heights[1]), side(a, b), side(b, c), side(c, a)];
        let planes = planes.map(|(normal, point, shift)| (normal, normal.dot(&point) + shift));
        // An inset triangle is the same one, scaled about its incentre.
        let lengths = Vec3::new((b - c).norm(), (c - a).norm(), (a - b).norm());
        let incentre = (lengths.x * a + lengths.y * b + lengths.z * c) / lengths.sum();
        let shrink = (-margin * lengths.sum() / normal_of(corners).norm()).max(0.0);
        let core = corners.map(|corner| corner + shrink * (incentre - corner));
        (shrink < 1.0).then(|| Self { corners, core, reach: heights[0].abs().max(heights[1].abs()), planes })
    }

    fn levels(&self) -> impl Iterator<Item = impl Fn(Vec3) -> f64> {
        self.planes.iter().map(|&(normal, offset)| move |point: Vec3| normal.dot(&point) - offset)
    }

    fn may_meet(&self, extent: &OrientedBox) -> bool {
        self.planes.iter().all(|&(normal, offset)| extent.highest(normal) >= offset)
            && !extent.is_clear_of(self.core, self.reach)
    }

    /// The tree's triangles that pass through it, each with the part that does.
    pub fn triangles_of(&self, tree: &BoxTree) -> Result<impl Iterator<Item = ([Vec3; 3], Polygon)>> {
        let near = tree.passing(|extent| self.may_meet(extent));
        budget::spend(2 + near.len())?;
        let is_near =
            |other: &[Vec3; 3]| self.levels().all(|level| other.iter().any(|&corner| level(corner) >= 0.0));
        let part = |other: [Vec3; 3]| {
            (other, self.levels().fold(Polygon::from_slice(&other), |rest, level| clipped(&rest, level)))
        };
        let near = near.into_iter().map(|at| tree.triangles[at]);
        Ok(near.filter(is_near).map(part).filter(|it| !it.1.is_empty()))
    }

    /// The cuts that one of those makes: along its edges, and where it passes from below to above.
    pub fn cuts_by(&self, other: [Vec3; 3], part: &[Vec3]) -> SmallVec<[Cut; 4]> {
        let along = |side: (Vec3, Vec3)| {
            Cut::new(self.levels().try_fold(side, clipped_segment)?, line_through(side.0, side.1))
        };
        let mut cuts: SmallVec<_> = sides(&other).filter_map(along).collect();
        let rise = height_of(other) - height_of(self.corners);
        let mut ends = sides(part).filter_map(|side| crossing(side, |point| rise.dot(&projected(point))));
        if let Some(first) = ends.next() {
            let last = greatest(ends.chain([first]), |it| (it - first).norm_squared());
            cuts.extend(Cut::new((first, last), rise));
        }
        cuts
    }
}

/// Convex pieces of a triangle that no cut crosses by more than `rounding`, by a binary partition.
pub(super) fn pieces(corners: [Vec3; 3], cuts: Vec<Cut>, rounding: f64) -> Result<Vec<Polygon>> {
    let beyond = |cuts: &[Cut], line: Vec3| -> Vec<Cut> {
        let level = |point: Vec3| line.dot(&projected(point)) - rounding;
        cuts.iter()
            .filter_map(|cut| Some(Cut { ends: clipped_segment(cut.ends, level)?, line: cut.line }))
            .collect()
    };
    let inward = normal_of(corners).dot(&RAY).signum();
    let borders = sides(&corners).map(|(from, to)| inward * line_through(from, to));
    let cuts = borders.fold(cuts, |cuts, line| beyond(&cuts, line / line.xy().norm()));
    let (mut open, mut pieces) = (vec![(Polygon::from_slice(&corners), cuts)], Vec::new());
    while let Some((polygon, mut cuts)) = open.pop() {
        budget::spend(2 + cuts.len())?;
        let next = |cuts: &mut Vec<Cut>| (!cuts.is_empty()).then(|| cuts.remove(cuts.len() / 2).line);
        let Some(line) = halving_line(&cuts, rounding).or_else(|| next(&mut cuts)) else {
            pieces.push(polygon);
            continue;
        };
        let is_reached = |line: Vec3| polygon.iter().any(|&it| line.dot(&projected(it)) > rounding);
        let has_both = is_reached(line) && is_reached(-line);
        for line in [line, -line].into_iter().filter(|&line| is_reached(line)) {
            let part =
                if has_both { clipped(&polygon, |it| line.dot(&projected(it))) } else { polygon.clone() };
            open.push((part, beyond(&cuts, line)));
        }
    }
    Ok(pieces)
}

/// A line that leaves a good share of many cuts on each side, and crosses few: along an axis, or along one of them.
fn halving_line(cuts: &[Cut], rounding: f64) -> Option<Vec3> {
    if cuts.len() <= 8 {
        return None;
    }
    let ends = || cuts.iter().map(|cut| [cut.ends.0, cut.ends.1].map(projected));
    let median = |axis: usize| {
        let mut middles: Vec<f64> = ends().map(|[from, to]| (from[axis] + to[axis]) / 2.0).collect();
        Vec3::ith(axis, 1.0) - Vec3::ith(2, *middles.select_nth_unstable_by(cuts.len() / 2, f64::total_cmp).1)
    };
    let reaching =
        |line: Vec3| ends().filter(|ends| ends.iter().any(|end| line.dot(end) >= rounding)).count();
    let lines =
        [median(0), median(1)].into_iter().chain([2, 3, 4].map(|sixths| cuts[cuts.len() * sixths / 6].line));
    let counted = lines.map(|line| (line, [line, -line].map(reaching)));
    let even = counted.filter(|(_, [left, right])| 4 * left.max(right) <= 3 * cuts.len());
    even.min_by_key(|(_, [left, right])| left + right).map(|best| best.0)
}
