//! Pieces that are flush act as one surface: the edges and faces that lie within it touch nothing.
//!
//! A normal is *hidden* where the surface of all pieces together does not have it. It is then replaced by
//! that of a face which shows there. Any direction gives a plane that the piece lies behind, so this lets nothing through.

use smallvec::SmallVec;

use super::neighbours::Neighbours;
use super::{Colliders, ON_FEATURE, Pair, TOUCH};
use crate::geometry::{
    Bounds, Convex, Frame, ManifoldPoint, ManifoldPoints, Placed, Separation, Vec3, across, manifold_along,
    sides,
};

/// Directions that differ by less are one.
const PARALLEL: f64 = 1e-9;

/// A piece among its neighbours, with what touches it.
struct Seam<'a> {
    mover: Placed<'a>,
    piece: Placed<'a>,
    neighbours: Neighbours<'a>,
    /// The widest crack or step that is still flush.
    crack: f64,
    /// How far around a point we look. It is more than bodies sink in.
    reach: f64,
}

impl Colliders {
    /// Corrects a pair's separation and points for the neighbours of one side's piece.
    pub(super) fn smooth_seams(
        &self,
        pair: &Pair,
        side: usize,
        frames: &[Frame],
        margin: f64,
        (apart, spots): (&mut Separation, &mut ManifoldPoints),
    ) {
        let has_edges = |side| !matches!(self.piece(pair, side).convex, Convex::Ground);
        if spots.is_empty() || !self.may_have_neighbours(pair.bodies[side]) || !has_edges(1 - side) {
            return;
        }
        let (placed, crack, reach) =
            (self.placed(pair, frames), ON_FEATURE * pair.tolerance, 2e-3 * pair.size);
        let (mover, piece) = (placed[1 - side], placed[side]);
        let feet: SmallVec<[Vec3; 8]> = spots.iter().map(|spot| nearest_on(&piece, spot.point)).collect();
        let neighbours = self.neighbours(
            pair,
            side,
            frames,
            &Bounds::of(feet.iter().copied()).widened(2.0 * reach + crack),
        );
        if neighbours.is_empty() {
            return;
        }
        // Within a seam, normals point from the piece to the mover.
        let flip = |apart: &mut Separation, spots: &mut ManifoldPoints| {
            if side == 0 {
                *apart = apart.reversed();
                spots.iter_mut().for_each(|spot| spot.normal = -spot.normal);
            }
        };
        let seam = Seam { mover, piece, neighbours, crack, reach };
        flip(apart, spots);
        if let Some(shown) = seam.replacement(apart.normal, spots, &feet) {
            // What is apart from the piece and yet under that face lies behind it.
            let least = if apart.gap > crack { -crack } else { f64::NEG_INFINITY };
            (*spots, apart.normal) = (seam.points_along(shown, TOUCH * pair.tolerance), shown.normal);
            spots.retain(|spot| (least..=margin).contains(&spot.gap));
        }
        seam.drop_inner_points(apart.normal, spots);
        flip(apart, spots);
    }
}

fn nearest_on(piece: &Placed, point: Vec3) -> Vec3 {
    let (distance, normal) = piece.distance(point);
    point - distance * normal
}

impl Seam<'_> {
    /// If the normal is hidden, the face there that shows and leaves the greatest clearance. `feet` are the points, on the piece.
    fn replacement(&self, normal: Vec3, spots: &[ManifoldPoint], feet: &[Vec3]) -> Option<Separation> {
        let deepest = (0..spots.len()).min_by(|&a, &b| spots[a].gap.total_cmp(&spots[b].gap))?;
        let foot = feet[deepest];
        let is_hidden = match self.piece.facet(normal).normal.filter(|face| (face - normal).norm() < PARALLEL)
        {
            Some(face) => !feet.iter().any(|&foot| self.shows(&self.piece, face, foot)),
            None => self.neighbours.iter().any(|neighbour| self.rises(neighbour, normal, foot)),
        };
        if !is_hidden {
            return None;
        }
        let (near, mut best) = (self.reach + (-spots[deepest].gap).max(0.0), None::<Separation>);
        let touching = self.neighbours.iter().filter(|it| it.distance(foot).0 <= self.crack);
        for owner in [&self.piece].into_iter().chain(touching) {
            for face in owner.normals_near(foot, near) {
                let tried = Separation::along(&self.mover, &self.piece, face);
                if best.is_none_or(|best| tried.gap > best.gap + self.crack) && self.shows(owner, face, foot)
                {
                    best = Some(tried);
                }
            }
        }
        best
    }

    /// Whether a neighbour has the point too, and goes on beyond the plane that the piece has along `normal`.
    fn rises(&self, neighbour: &Placed, normal: Vec3, point: Vec3) -> bool {
        let is_beyond = if matches!(neighbour.convex, Convex::Ground) {
            (neighbour.pose.rot.column(1) - normal).norm() > PARALLEL
        } else {
            let top = neighbour.support(normal);
            normal.dot(&(top - self.piece.support(normal)))
                > PARALLEL * (top - point).norm() + self.crack / ON_FEATURE
        };
        is_beyond && neighbour.distance(point).0 <= self.crack
    }

    /// Whether some of a face, near a point, is covered by no other piece.
    fn shows(&self, owner: &Placed, normal: Vec3, point: Vec3) -> bool {
        if owner.front().is_some_and(|front| front.dot(&normal) < 0.0) {
            return false;
        }
        let (corners, [u, v]) = (owner.facet(normal).corners, across(normal));
        let point = point - normal.dot(&(point - corners.first().unwrap_or(&owner.pose.pos))) * normal;
        // Well within the face, so that a neighbour which slopes away from its edge covers it too.
        let within = |point: Vec3, (from, to): (Vec3, Vec3)| {
            let inward = normal.cross(&(to - from)).normalize();
            point + (10.0 * self.crack - inward.dot(&(point - from))).max(0.0) * inward
        };
        let covers = |other: &Placed, point: Vec3| {
            let (distance, away) = other.distance(point);
            distance < 0.0
                || (distance <= 2.0 * self.crack && other.front().is_some_and(|it| it.dot(&away) < -0.99))
        };
        [u, -u, v, -v].into_iter().any(|aside| {
            let sample = sides(&corners).chain(sides(&corners)).fold(point + self.reach * aside, within)
                + self.crack * normal;
            !self.neighbours.iter().chain([&self.piece]).any(|other| covers(other, sample))
        })
    }

    /// The points over the piece. Where there are none, its plane still stops what is on its way there.
    /// A gap that is closed beside the piece is a neighbour's.
    fn points_along(&self, apart: Separation, touch: f64) -> ManifoldPoints {
        let Separation { gap, normal } = apart;
        let mut spots = manifold_along(&self.mover, &self.piece, normal, self.crack);
        if spots.is_empty() && gap > touch {
            spots.push(ManifoldPoint { point: self.mover.support(-normal), normal, gap });
        }
        spots
    }

    /// Where a flat surface goes on all around, only the mover's own corners bear it, as on a plane.
    fn drop_inner_points(&self, normal: Vec3, spots: &mut ManifoldPoints) {
        let (own, facet) = (self.piece.facet(normal), self.mover.facet(-normal));
        let Some(up) = own.normal.filter(|up| facet.corners.len() > 1 && (up - normal).norm() < 1e-3) else {
            return;
        };
        let [u, v] = across(up);
        let is_flat_at = |point: Vec3| {
            let above = point + (self.reach - up.dot(&(point - own.corners[0]))) * up;
            let bears = |piece: &Placed| {
                let (height, away) = piece.distance(above);
                (height - self.reach).abs() <= self.crack / ON_FEATURE && (away - up).norm() < PARALLEL
            };
            bears(&self.piece) || self.neighbours.iter().any(bears)
        };
        spots.retain(|spot| {
            let is_own = |corner: &Vec3| (corner - spot.point).cross(&spot.normal).norm() <= 2.0 * self.crack;
            facet.corners.iter().any(is_own)
                || ![u, -u, v, -v].into_iter().all(|aside| is_flat_at(spot.point + self.reach * aside))
        });
    }
}
