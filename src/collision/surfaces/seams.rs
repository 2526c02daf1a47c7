//! Keeps things from catching on the inner edges and corners of a surface. Near one, the shortest way out points
//! sideways, though the faces around it make that no way at all.

use std::ops::Range;

use smallvec::SmallVec;

use super::{SurfacePair, Surfaces, vector_at};
use crate::geometry::{Bounds, Closest, Convex, Placed, Vec3};

/// Planes that are within this share of a contact's size are flush.
pub(super) const FLUSH: f64 = 2e-3;

impl Surfaces {
    /// The corners of the faces that have this edge or this corner.
    fn faces_at(&self, rows: &[u32]) -> impl Iterator<Item = [u32; 3]> {
        let faces = self.around.get(rows[0] as usize).into_iter().flatten();
        faces
            .map(|&face| self.faces[face as usize].rows)
            .filter(|all| rows[1..].iter().all(|row| all.contains(row)))
    }

    /// Whether those faces go on from a `point` of it in some way that is `towards` the other side. Those with a corner of `others` don't count.
    fn is_passed(
        &self,
        (rows, others): (&[u32], &[u32]),
        point: Vec3,
        towards: Vec3,
        positions: &[f64],
    ) -> bool {
        const SLOPE: f64 = 0.02;
        let goes_on = |row: u32| {
            let offset = vector_at(positions, positions.len() / 3, row as usize) - point;
            !rows.contains(&row) && !others.contains(&row) && towards.dot(&offset) > SLOPE * offset.norm()
        };
        self.faces_at(rows).any(|corners| corners.into_iter().any(goes_on))
    }

    /// Whether a face next to an edge or a corner of the pair is nearer than that, and so has a pair that does for both.
    pub fn is_shadowed(&self, pair: &SurfacePair, closest: &Closest, positions: &[f64]) -> bool {
        let is_passed = |side: Range<usize>, towards: Vec3| {
            let (mut rows, mut point) = (SmallVec::<[u32; 3]>::new(), Vec3::zeros());
            for at in side.filter(|&at| closest.weights[at] != 0.0) {
                rows.push(pair.rows[at]);
                point += closest.weights[at].abs()
                    * vector_at(positions, positions.len() / 3, pair.rows[at] as usize);
            }
            !rows.is_empty() && self.is_passed((&rows, &pair.rows), point, towards, positions)
        };
        let first = pair.features as usize;
        let is_within_face = first == 1 && !closest.weights.contains(&0.0);
        !is_within_face && (is_passed(first..4, closest.normal) || is_passed(0..first, -closest.normal))
    }

    /// The `normal` from a piece to a `point` of an edge or a corner; or that of a face there, if the piece lies to one side
    /// of it. A round piece touches that face elsewhere, and gets none. The surface is `skin` thick, and the contact has this `size`.
    pub fn true_normal(
        &self,
        (rows, point): (&[u32], Vec3),
        (piece, normal): (&Placed, Vec3),
        [skin, size]: [f64; 2],
        positions: &[f64],
    ) -> Option<Vec3> {
        let plane = |corners: [u32; 3]| {
            let at = |corner: usize| vector_at(positions, positions.len() / 3, corners[corner] as usize);
            let own = (at(1) - at(0)).cross(&(at(2) - at(0))).try_normalize(0.0)?;
            let outward = match piece.front() {
                _ if own.dot(&normal).abs() > 0.1 => normal,
                Some(front) => front,
                None if matches!(piece.convex, Convex::Triangle(_)) => return None,
                None => point - piece.pose.pos,
            };
            let own = own * own.dot(&outward).signum();
            let size = size.min(Bounds::of([at(0), at(1), at(2)]).size());
            Some(((own.dot(&(point - piece.support(own))) - skin) / size, own))
        };
        let Some((clearance, own)) = self.faces_at(rows).filter_map(plane).max_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return Some(normal);
        };
        let is_passed =
            |deepest: f64| clearance > -deepest && self.is_passed((rows, &[]), point, -normal, positions);
        match piece.convex {
            Convex::Round { .. } | Convex::Lathed { .. } | Convex::Ellipsoid(_) => {
                (!is_passed(5.0 * FLUSH)).then_some(normal)
            }
            _ => Some(if clearance.abs() <= FLUSH || is_passed(0.1) { own } else { normal }),
        }
    }
}
