//! The inside of a closed mesh or a heightfield, whose pieces are only its surface.

use super::polytope::{sides, sort_by_score};
use super::{Bounds, Outline, Pose, Shape, Vec3};

/// The shortest way from a point within the material to the outside.
pub(crate) struct Exit {
    /// The triangle that it leaves by.
    pub piece: usize,
    pub direction: Vec3,
    pub depth: f64,
}

impl Shape {
    /// Whether the point is within its own closed surface: a ray along y leaves that more often than it enters.
    pub(crate) fn encloses(&self, point: Vec3) -> bool {
        let Some(surface) = self.surface().filter(|_| self.has_interior()) else { return false };
        let ray = Bounds { low: point, high: Vec3::new(point.x, point.y.max(self.reach()), point.z) };
        self.tree().meeting(&ray).into_iter().map(|at| crossing(&surface[at], point)).sum::<i32>() > 0
    }

    /// `None` for a point that is within no mesh or heightfield of the shape.
    pub(crate) fn exit(&self, point: Vec3) -> Option<Exit> {
        if !self.has_interior() || point.norm() > self.reach() {
            return None;
        }
        let mut first = 0;
        for (part, pose) in self.parts() {
            if let Some(Exit { piece, direction, depth }) = part.exit(pose.local(point)) {
                return Some(Exit { piece: first + piece, direction: pose.rot * direction, depth });
            }
            first += part.pieces().len();
        }
        if !self.encloses(point) {
            return None;
        }
        let mut radii = (0..=12).rev().map(|halvings| 2.0 * self.reach() / f64::from(1 << halvings));
        radii.find_map(|radius| self.exit_within(point, radius))
    }

    fn exit_within(&self, point: Vec3, radius: f64) -> Option<Exit> {
        let is_terrain = matches!(**self.outline(), Outline::Heightfield(_));
        let by = |piece: usize| {
            let placed = self.pieces()[piece].on(&Pose::at(Vec3::zeros()));
            let (outward, (depth, away)) = (placed.front()?, placed.distance(point));
            let direction = if depth > 1e-12 * self.reach() { -away } else { outward };
            // Nothing leaves terrain by its base.
            let is_way_out = direction.dot(&outward) > 0.0 && !(is_terrain && outward.y < -0.5);
            (is_way_out && depth <= radius).then_some(Exit { piece, direction, depth })
        };
        let near = self.tree().meeting(&Bounds::around(point, radius));
        let mut exits: Vec<Exit> = near.into_iter().filter_map(by).collect();
        let mut order: Vec<usize> = (0..exits.len()).collect();
        sort_by_score(&mut order, &|&at| exits[at].depth);
        // Where shells overlap, a triangle may lie within the material.
        let is_open = |exit: &Exit| {
            let (foot, step) = (point + exit.depth * exit.direction, 1e-9 * self.reach());
            let placed = self.pieces()[exit.piece].on(&Pose::at(Vec3::zeros()));
            // Straight on from a sharp crease lies its other wall, so the triangle's own front counts too.
            let is_free = |front: Vec3| !self.encloses(foot.lerp(&placed.pose.pos, 1e-3) + step * front);
            !self.encloses(foot + step * exit.direction) || placed.front().is_some_and(is_free)
        };
        order.into_iter().find(|&at| is_open(&exits[at])).map(|at| exits.swap_remove(at))
    }
}

/// 1 if a ray from the point along y leaves by the triangle, and −1 if it enters. Of the triangles at an
/// edge or a vertex that it strikes, just one counts, as if the ray were moved a little along x and less along z.
fn crossing(corners: &[Vec3; 3], point: Vec3) -> i32 {
    let flat = |it: Vec3| robust::Coord { x: it.x, y: it.z };
    let is_left = |(from, to): (Vec3, Vec3)| {
        let turns = [robust::orient2d(flat(from), flat(to), flat(point)), from.z - to.z, to.x - from.x];
        turns.into_iter().find(|&turn| turn != 0.0).map(|turn| turn > 0.0)
    };
    let ([a, b, c], mut all) = (*corners, sides(corners).map(is_left));
    let Some(faces_down) = all.next().flatten().filter(|&first| all.all(|it| it == Some(first))) else {
        return 0;
    };
    match (faces_down, (b - a).cross(&(c - a)).dot(&(point - a)) < 0.0) {
        (false, true) => 1,
        (true, false) => -1,
        _ => 0,
    }
}
