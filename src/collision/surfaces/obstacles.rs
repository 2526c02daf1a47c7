//! Where a convex piece touches the edges or the inside of a face. The face's corners collide as particles.

use super::seams::FLUSH;
use super::{Obstacle, Surfaces};
use crate::error::Result;
use crate::geometry::{Bounds, Convex, Piece, Placed, Pose, Tree, Vec3, barycentric, closest_shares};
use crate::model::Model;
use crate::platform::budget;

/// A face and a piece of an obstacle, by their places.
#[derive(Clone, Copy)]
pub(crate) struct ObstaclePair {
    pub face: usize,
    pub obstacle: usize,
    pub piece: usize,
    /// The lesser of theirs.
    pub size: f64,
}

/// How a face's corners and an obstacle are placed before a move, and after it.
pub(crate) struct Sweeps<'a> {
    /// Those of all bodies before it.
    pub positions: &'a [f64],
    pub corners: [[Vec3; 3]; 2],
    pub poses: [Pose; 2],
}

/// In the world's axes, at the start of the move.
#[derive(Clone, Copy)]
pub(crate) struct ObstacleTouch {
    /// Tells it from the pair's others.
    pub feature: u32,
    pub weights: [f64; 3],
    /// Towards the face.
    pub normal: Vec3,
    pub point: Vec3,
    pub gap: f64,
}

impl ObstaclePair {
    /// What is found of it stands while its bodies travel this far.
    pub fn allowance(&self) -> f64 {
        0.025 * self.size
    }
}

impl Surfaces {
    /// The corners of its face, and then its obstacle.
    pub fn rows_of(&self, pair: &ObstaclePair) -> [u32; 4] {
        let [a, b, c] = self.faces[pair.face].rows;
        [a, b, c, self.obstacles[pair.obstacle].row as u32]
    }

    /// Those that may touch, if each body's centre stays within its `bounds`, and its surface within its `travel`.
    pub fn obstacle_pairs(
        &self,
        model: &Model,
        pose: &dyn Fn(usize) -> Pose,
        bounds: &dyn Fn(usize) -> Bounds,
        travel: &dyn Fn(usize) -> f64,
    ) -> Result<Vec<ObstaclePair>> {
        let around = |it: &Obstacle| match it.solid.pieces() {
            [piece] if travel(it.row) < it.solid.reach => {
                piece.on(&pose(it.row)).bounds().widened(travel(it.row) + 0.03 * it.solid.reach)
            }
            _ => bounds(it.row).widened(1.03 * it.solid.reach),
        };
        let (tree, mut pairs) = (Tree::new(self.obstacles.iter().map(around).collect()), Vec::new());
        let near = self
            .sheets
            .iter()
            .filter(|sheet| !self.obstacles.is_empty() && !tree.meeting(&sheet.bounds(bounds)).is_empty());
        for (place, face) in
            near.flat_map(|sheet| sheet.faces.clone()).map(|place| (place, &self.faces[place]))
        {
            let ([a, b, c], before) = (face.rows.map(|row| bounds(row as usize)), pairs.len());
            let own = a.with(b).with(c);
            for obstacle in
                tree.meeting(&own).into_iter().filter(|&it| self.may_hit(model, place, &self.obstacles[it]))
            {
                let (Obstacle { row, solid }, corners) =
                    (&self.obstacles[obstacle], face.rows.map(|row| pose(row as usize).pos));
                let width = Bounds::of(corners).size();
                let near = match solid.shape.as_ref().filter(|shape| shape.pieces().len() > 1) {
                    Some(shape) => {
                        shape.tree().meeting(&own.widened(0.04 * width + travel(*row)).within(&pose(*row)))
                    }
                    None => smallvec::smallvec![0],
                };
                let size = |piece: &Piece| {
                    width.min(if let Convex::Triangle(_) = piece.convex {
                        solid.reach
                    } else {
                        piece.radii[1]
                    })
                };
                pairs.extend(near.into_iter().map(|piece| ObstaclePair {
                    face: place,
                    obstacle,
                    piece,
                    size: size(&solid.pieces()[piece]),
                }));
            }
            super::super::broad_phase::make_room_for_pairs(before, pairs.len())?;
        }
        budget::spend(self.faces.len() / 4 + 4 * pairs.len()).map(|()| pairs)
    }

    fn may_hit(&self, model: &Model, face: usize, Obstacle { row, solid }: &Obstacle) -> bool {
        let corners = self.faces[face].rows.map(|row| row as usize);
        let is_joined = |&corner: &usize| corner == *row || self.linked.contains(&[corner, *row]);
        (solid.is_free || corners.iter().any(|&corner| self.is_free[corner]))
            && (solid.shape.is_some() || self.roots[*row] != self.roots[corners[0]])
            && !corners.iter().any(is_joined)
            && !self.material(face).passes_through(model.material_at(*row))
    }

    /// Visits where the pair touches or comes to during the move. Gives how far it may travel before it must be looked at again.
    /// The face is as thick as a ball of this `radius`.
    pub fn touches(
        &self,
        pair: &ObstaclePair,
        sweeps: &Sweeps,
        radius: f64,
        visit: &mut dyn FnMut(ObstacleTouch),
    ) -> f64 {
        let (face, piece) =
            (&self.faces[pair.face], &self.obstacles[pair.obstacle].solid.pieces()[pair.piece]);
        let frames = sweeps.poses.map(|pose| piece.on(&pose).pose);
        let ends = [0, 1].map(|time| sweeps.corners[time].map(|corner| frames[time].local(corner)));
        let (placed, piece) =
            (piece.on(&sweeps.poses[0]), Placed { convex: &piece.convex, pose: Pose::at(Vec3::zeros()) });
        // A triangle has no inside to push an edge back out of, so edges keep a little away from it: less, if they lie flat on it.
        let skin_of = |above: Option<Vec3>| match piece.convex {
            Convex::Triangle(_) => radius.max(if above.is_some() { 3e-4 } else { 5e-3 } * pair.size),
            _ => radius,
        };
        let above = side_of_triangle(piece.convex, &ends[0], pair.size);
        let skin = skin_of(above);
        let near = Near { piece, ends, skin, above, reach: skin + pair.allowance(), depth: 0.5 * pair.size };

        let away = piece.distance(ends[0].iter().sum::<Vec3>() / 3.0).1;
        let [before, after] = ends.map(|corners| near.clearance(away, &corners));
        if before.min(after) > near.reach {
            return before - skin;
        }
        let mut add = |feature: u32, weights: [f64; 3], [normal, point]: [Vec3; 2], skin: f64| {
            let own: Vec3 = (0..3).map(|at| weights[at] * ends[0][at]).sum();
            let (gap, point) = (normal.dot(&(own - point)) - skin, frames[0].point(point));
            visit(ObstacleTouch { feature, weights, normal: frames[0].rot * normal, point, gap });
        };
        for (at, next) in [(0, 1), (1, 2), (2, 0)].into_iter().filter(|it| face.owns_edge[it.0]) {
            let edge = ends.map(|it| [it[at], it[next]]);
            // A flag may be pinned within its pole.
            let is_buried = |end: usize| {
                !self.is_free[face.rows[end] as usize] && near.piece.distance(ends[0][end]).0 <= near.reach
            };
            let Some((share, normal, point)) =
                near.of_edge(edge).filter(|_| !is_buried(at) && !is_buried(next))
            else {
                continue;
            };
            let above = side_of_triangle(near.piece.convex, &edge[0], pair.size);
            let (mut weights, skin) = ([0.0; 3], skin_of(above));
            (weights[at], weights[next]) = (1.0 - share, share);
            let flat = || {
                let own = (
                    &[face.rows[at], face.rows[next]][..],
                    sweeps.corners[0][at].lerp(&sweeps.corners[0][next], share),
                );
                let found = self.true_normal(
                    own,
                    (&placed, frames[0].rot * normal),
                    [skin, pair.size],
                    sweeps.positions,
                );
                found.map(|normal| frames[0].rot.tr_mul(&normal))
            };
            if let Some(normal) = above.or_else(flat) {
                add(at as u32, weights, [normal, point], skin);
            }
        }
        near.visit_inside(&mut |feature, weights, normal, point| {
            add(feature, weights, [normal, point], skin)
        });
        pair.allowance()
    }
}

/// The normal of a piece that is a triangle, towards these points, if they all lie on one side of it.
fn side_of_triangle(convex: &Convex, points: &[Vec3], size: f64) -> Option<Vec3> {
    let Convex::Triangle(triangle) = convex else { return None };
    let side = if triangle.is_solid { 1.0 } else { triangle.normal.dot(&points.iter().sum()).signum() };
    let least = if triangle.is_solid { -FLUSH * size } else { 0.0 };
    points.iter().all(|point| side * triangle.normal.dot(point) >= least).then(|| side * triangle.normal)
}

/// Takes a feature, the weights of the face's corners, the normal, and the point on the piece.
type Add<'a> = dyn FnMut(u32, [f64; 3], Vec3, Vec3) + 'a;

/// A face near a piece, in the piece's axes.
struct Near<'a> {
    piece: Placed<'a>,
    ends: [[Vec3; 3]; 2],
    /// The distance to keep, and that within which it touches.
    skin: f64,
    reach: f64,
    /// See [`side_of_triangle`].
    above: Option<Vec3>,
    /// What is deeper than this was placed so, and is let be.
    depth: f64,
}

impl Near<'_> {
    fn clearance(&self, normal: Vec3, points: &[Vec3]) -> f64 {
        points.iter().fold(f64::INFINITY, |least, point| least.min(normal.dot(point)))
            - normal.dot(&self.piece.support(normal))
    }

    /// The share of the way along an edge at which it is nearest or deepest, and the normal there.
    fn nearest(&self, [from, to]: [Vec3; 2]) -> (f64, Vec3) {
        const MAX_STEPS: usize = 24;
        let along = to - from;
        if let Convex::Round { half, .. } = *self.piece.convex {
            let [share, _] = closest_shares([from, to], [Vec3::ith(1, -half), Vec3::ith(1, half)]);
            return (share, self.piece.distance(from + share * along).1);
        }
        // The distance is convex along the edge, so it lies above its tangents.
        let probe = |share: f64| {
            let (value, normal) = self.piece.distance(from + share * along);
            (share, value, normal.dot(&along), normal)
        };
        let (mut low, mut high, level) = (probe(0.0), probe(1.0), 1e-7 * along.norm());
        if low.2 >= -level || high.2 <= level {
            return if low.2 >= -level && (high.2 > level || low.1 <= high.1) {
                (0.0, low.3)
            } else {
                (1.0, high.3)
            };
        }
        let mut share = 0.5;
        for _ in 0..MAX_STEPS {
            share = ((high.1 - high.2 * high.0) - (low.1 - low.2 * low.0)) / (low.2 - high.2);
            let (bound, middle) = (low.1 + low.2 * (share - low.0), probe(share.max(low.0).min(high.0)));
            *(if middle.2 < 0.0 { &mut low } else { &mut high }) = middle;
            if middle.1 - bound <= level {
                break;
            }
        }
        // At a kink, the normal is the blend that lies across the edge.
        (share.clamp(0.0, 1.0), (high.2 * low.3 - low.2 * high.3).try_normalize(0.0).unwrap_or(low.3))
    }

    /// By conservative advancement: the share of the way along it, the normal and the point at which an edge first touches between its ends.
    fn of_edge(&self, [from, to]: [[Vec3; 2]; 2]) -> Option<(f64, Vec3, Vec3)> {
        const MAX_STEPS: usize = 32;
        let mut time = 0.0;
        for _ in 0..MAX_STEPS {
            let now = [0, 1].map(|end| from[end].lerp(&to[end], time));
            let (share, mut normal) = self.nearest(now);
            if let Some(front) = self.piece.front().filter(|front| front.dot(&normal) < -0.7) {
                normal = front;
            }
            let [here, there] = [&now, &to].map(|ends| self.clearance(normal, ends));
            if here <= self.reach && share > 0.0 && share < 1.0 {
                let point = now[0].lerp(&now[1], share);
                let is_shallow =
                    here > -self.depth && self.piece.distance(point).0 <= here.abs() + self.reach;
                return is_shallow.then(|| {
                    (
                        share,
                        normal,
                        point - (normal.dot(&point) - normal.dot(&self.piece.support(normal))) * normal,
                    )
                });
            }
            if there > self.skin.min(here) || time == 1.0 {
                return None;
            }
            // Where an end touches, the rest may yet swing in.
            time = if here <= self.reach {
                1.0
            } else {
                time + (1.0 - time) * (here - self.skin) / (here - there)
            };
        }
        None
    }

    /// The piece's corners, or its furthest point, that reach the face's plane within the face.
    fn visit_inside(&self, add: &mut Add) {
        let normal_of = |[a, b, c]: &[Vec3; 3]| (b - a).cross(&(c - a)).try_normalize(0.0);
        let (Some(first), Some(last)) = (normal_of(&self.ends[0]), normal_of(&self.ends[1])) else { return };
        let (side, rounding) = (first.dot(&self.ends[0][0]).signum(), self.piece.convex.rounding());
        let reach = self.reach + rounding;
        for (corner, feature) in self.piece.facet(side * first).corners.into_iter().zip(3..) {
            let heights = [first.dot(&(self.ends[0][0] - corner)), last.dot(&(self.ends[1][0] - corner))];
            let side = match self.piece.convex {
                _ if let Some(above) = self.above.filter(|it| first.dot(it).abs() > 0.1) => {
                    first.dot(&above).signum()
                }
                Convex::Triangle(_) if heights[0].abs() > 0.5 * self.skin => heights[0].signum(),
                _ => self.piece.front().map_or(side, |front| first.dot(&front).signum()),
            };
            let [before, after] = heights.map(|height| side * height);
            if before < rounding - self.depth || before.min(after) > reach {
                continue;
            }
            let time = if before <= reach {
                0.0
            } else {
                ((before - self.skin - rounding) / (before - after)).min(1.0)
            };
            let now = [0, 1, 2].map(|at| self.ends[0][at].lerp(&self.ends[1][at], time));
            let (weights, normal) = (barycentric(now, corner), side * normal_of(&now).unwrap_or(first));
            if weights.iter().all(|&weight| weight >= -1e-3) {
                add(feature, weights, normal, corner + rounding * normal);
            }
        }
    }
}
