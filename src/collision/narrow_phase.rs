//! The points at which a pair touches.

use std::collections::BTreeSet;

use super::colliders::Solid;
use super::{Colliders, NEAR, Pair, TOUCH};
use crate::geometry::{
    Convex, Exit, FeaturePair, Frame, ManifoldPoint, ManifoldPoints, Moving, Piece, Placed, Pose, Separation,
    Touch, Vec3, manifold,
};

/// Within so many tolerances, a point is on a face, an edge or a corner.
pub(crate) const ON_FEATURE: f64 = 16.0;

/// A point at which a pair touches, or nearly does.
#[derive(Clone, Copy)]
pub(crate) struct ContactPoint {
    pub pair: Pair,
    pub spot: ManifoldPoint,
    pub features: Option<FeaturePair>,
}

impl Colliders {
    /// Adds those whose gap is below `margin`, or closed.
    pub fn add_contacts(&self, pair: Pair, frames: &[Frame], margin: f64, contacts: &mut Vec<ContactPoint>) {
        let (piece, [own, other]) = (self.piece(&pair, 0), pair.bodies.map(|body| &frames[body].pose));
        // The limbs of a figure on a floor need no search.
        if let (&Convex::Round { half, radius }, Convex::Ground) =
            (&piece.convex, &self.piece(&pair, 1).convex)
            && half > 0.0
        {
            let (center, arm, normal) = (
                own.point(piece.pose.pos),
                own.rot * (half * piece.pose.rot.column(1)),
                Vec3::from(other.rot.column(1)),
            );
            for end in [center - arm, center + arm] {
                let spot = ManifoldPoint {
                    point: end - radius * normal,
                    normal,
                    gap: normal.dot(&(end - other.pos)) - radius,
                };
                if spot.gap <= margin + TOUCH * pair.tolerance {
                    contacts.push(ContactPoint { pair, spot, features: None });
                }
            }
            return;
        }
        let placed = self.placed(&pair, frames);
        self.add_contacts_of(
            (&pair, &placed),
            || Separation::of(&placed[0], &placed[1]),
            frames,
            margin,
            contacts,
        );
    }

    /// The same, for one who may know the `separation` already.
    pub(super) fn add_contacts_of(
        &self,
        (&pair, [a, b]): (&Pair, &[Placed; 2]),
        separation: impl FnOnce() -> Separation,
        frames: &[Frame],
        margin: f64,
        contacts: &mut Vec<ContactPoint>,
    ) {
        let margin = margin + TOUCH * pair.tolerance;
        let radii = self.piece(&pair, 0).radii[1] + self.piece(&pair, 1).radii[1];
        let contact = |&spot: &ManifoldPoint| ContactPoint { pair, spot, features: None };
        if let Some(spots) = self.of_buried(&pair, [a, b], frames) {
            return contacts.extend(spots.iter().map(contact));
        }
        if (a.pose.pos - b.pose.pos).norm() > radii + margin {
            return;
        }
        let mut apart = separation();
        // From behind, a triangle is reached only through the material.
        let is_back =
            |piece: &Placed, normal: Vec3| piece.front().is_some_and(|it| it.dot(&normal) < -1.0 + 1e-12);
        if apart.gap > margin || is_back(b, apart.normal) || is_back(a, -apart.normal) {
            return;
        }
        let mut spots = manifold(a, b, apart, margin, ON_FEATURE * pair.tolerance);
        for side in [1, 0] {
            self.smooth_seams(&pair, side, frames, margin, (&mut apart, &mut spots));
        }
        contacts.extend(spots.iter().map(contact));
    }

    /// Whether one piece is within a mesh and leaves it by the other. Their distance does not show that.
    pub(super) fn is_buried(&self, pair: &Pair, [a, b]: &[Placed; 2], frames: &[Frame]) -> bool {
        self.of_buried(pair, [a, b], frames).is_some_and(|spots| !spots.is_empty())
    }

    /// A piece whose centre is within a mesh has one point, with the triangle that is its shortest way out.
    /// `None` if neither piece is buried.
    fn of_buried(&self, pair: &Pair, placed: [&Placed; 2], frames: &[Frame]) -> Option<ManifoldPoints> {
        (0..2).find_map(|side| {
            let (triangle, inner, pose) = (placed[side], placed[1 - side], &frames[pair.bodies[side]].pose);
            triangle.front().filter(|front| front.dot(&(inner.pose.pos - triangle.pose.pos)) <= 0.0)?;
            let solids = [side, 1 - side].map(|side| self.solid(pair.bodies[side]));
            let exit = way_out(solids, pose, self.piece(pair, 1 - side), inner.pose.pos)?;
            let normal = pose.rot * exit.direction;
            let point = inner.support(-normal);
            let gap = normal.dot(&(point - inner.pose.pos)) - exit.depth;
            let spot = ManifoldPoint { point, normal: if side == 0 { -normal } else { normal }, gap };
            Some((exit.piece == pair.pieces[side]).then_some(spot).into_iter().collect())
        })
    }

    pub fn features(&self, contact: &ContactPoint, frames: &[Frame]) -> Option<FeaturePair> {
        let ContactPoint { pair, spot, .. } = contact;
        let tolerance = ON_FEATURE * pair.tolerance + 1.5 * spot.gap.abs().min(1e-3 * pair.size);
        let poses = pair.frames(frames).map(|frame| frame.pose);
        FeaturePair::new(self.placed(pair, frames).each_ref(), poses.each_ref(), *spot, tolerance)
    }
}

/// For a piece of the second solid, with its centre at `center`, out of the first, which has this pose.
fn way_out([outer, inner]: [&Solid; 2], pose: &Pose, piece: &Piece, center: Vec3) -> Option<Exit> {
    let shape = outer.shape.as_ref().filter(|_| !matches!(piece.convex, Convex::Ground))?;
    // The centre of a triangle is on its body's surface, and so sinks in a little at any touch.
    let least =
        if matches!(piece.convex, Convex::Triangle(_)) { NEAR * inner.reach.min(outer.reach) } else { 0.0 };
    shape.exit(pose.local(center)).filter(|exit| exit.depth >= least)
}

/// Each piece of one solid whose centre is within a mesh of the other, paired with the triangle that it leaves by.
pub(super) fn buried_pieces(solids: [&Solid; 2], poses: [&Pose; 2]) -> BTreeSet<[usize; 2]> {
    let mut found = BTreeSet::new();
    for side in (0..2).filter(|&side| solids[side].shape.as_ref().is_some_and(|it| it.has_interior())) {
        for (index, piece) in solids[1 - side].pieces().iter().enumerate() {
            let exit = way_out(
                [solids[side], solids[1 - side]],
                poses[side],
                piece,
                poses[1 - side].point(piece.pose.pos),
            );
            found.extend(exit.map(|exit| if side == 0 { [exit.piece, index] } else { [index, exit.piece] }));
        }
    }
    found
}

impl ContactPoint {
    /// Without a feature pair, how it moves on is known only where the two turn as one.
    pub fn moving_touch(&self, frames: &[Frame]) -> Option<Touch> {
        let ([a, b], ManifoldPoint { point, normal, gap }) = (&self.pair.frames(frames), self.spot);
        self.features.map(|features| features.touch([a, b])).or_else(|| {
            let rate = (a.velocity_at(point) + b.velocity_at(point)) / 2.0;
            let normal = Moving { at: normal, rate: a.omega.cross(&normal) };
            let turns_as_one = (a.omega - b.omega).norm() < 0.2 * a.omega.norm();
            turns_as_one.then_some(Touch { point: Moving { at: point, rate }, normal, gap })
        })
    }

    pub fn touch(&self, frames: &[Frame]) -> Touch {
        self.moving_touch(frames).unwrap_or(self.spot.into())
    }
}
