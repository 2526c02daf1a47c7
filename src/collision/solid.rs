//! Rays, casts and gaps of whole solids, for questions outside a step's own search.

use std::cell::Cell;
use std::sync::Arc;

use smallvec::SmallVec;

use super::colliders::{POINT_SIZE, Solid};
use crate::geometry::{Bounds, Convex, Entry, Mat3, Piece, Placed, Pose, Separation, Shape, Vec3, across};
use crate::model::{Body, Plane};

/// A solid at its place.
#[derive(Clone, Copy)]
pub(crate) struct Posed<'a> {
    pub solid: &'a Solid,
    pub pose: Pose,
}

impl Solid {
    pub fn of_shape(shape: &Shape) -> Self {
        Self { shape: Some(shape.clone()), own: None, reach: shape.reach(), is_free: false }
    }

    /// Whatever its material says. A rigid body without a shape has none.
    pub fn of_body(body: &Body) -> Option<Self> {
        let ball = || Some(Self::of_piece(Convex::Round { half: 0.0, radius: body.radius }, body.radius));
        body.rigid().map_or_else(ball, |rigid| rigid.shape.as_ref().map(Self::of_shape))
    }

    pub fn of_plane(plane: &Plane) -> (Self, Pose) {
        let normal = Vec3::from(plane.normal);
        let rot = Mat3::from_columns(&[across(normal)[1], normal, across(normal)[0]]);
        (Self::of_piece(Convex::Ground, 0.0), Pose { pos: plane.point.into(), rot })
    }

    fn of_piece(convex: Convex, reach: f64) -> Self {
        Self { shape: None, own: Some(Arc::new(Piece::new(convex, Vec3::zeros()))), reach, is_free: false }
    }

    fn is_plane(&self) -> bool {
        matches!(self.pieces()[0].convex, Convex::Ground)
    }

    /// What tolerances are shares of.
    pub fn size(&self) -> f64 {
        match self.reach {
            _ if self.is_plane() => f64::INFINITY,
            0.0 => POINT_SIZE,
            reach => reach,
        }
    }

    /// How far its surface moves when it turns by a radian, at the most. A ball's stays where it is.
    pub fn swing(&self) -> f64 {
        match self.pieces() {
            [piece] if piece.convex.is_ball() && piece.pose.pos == Vec3::zeros() => 0.0,
            _ => self.reach,
        }
    }
}

impl<'a> Posed<'a> {
    pub fn piece(&self, index: usize) -> Placed<'a> {
        self.solid.pieces()[index].on(&self.pose)
    }

    /// Not for a plane.
    pub fn bounds(&self) -> Bounds {
        match self.solid.pieces().len() {
            ..=8 => (1..self.solid.pieces().len())
                .fold(self.piece(0).bounds(), |all, at| all.with(self.piece(at).bounds())),
            _ => Bounds::around(self.pose.pos, self.solid.reach),
        }
    }

    fn with_many_pieces(&self) -> Option<&'a Shape> {
        self.solid.shape.as_ref().filter(|shape| shape.pieces().len() > 1)
    }

    /// The least of what `meet` gives for the pieces within `margin` of a ray. It gets the bound so far.
    fn first<T>(
        &self,
        (origin, direction): (Vec3, Vec3),
        [margin, max]: [f64; 2],
        meet: impl Fn(usize, f64) -> Option<(f64, T)>,
    ) -> Option<T> {
        let Some(shape) = self.with_many_pieces() else {
            return meet(0, max).filter(|it| it.0 <= max).map(|it| it.1);
        };
        let (bound, mut best) = (Cell::new(max), None);
        let ray = (self.pose.local(origin), self.pose.rot.tr_mul(&direction));
        shape.tree().visit_along(ray, Vec3::repeat(margin), &bound, |index| {
            if let Some((distance, found)) = meet(index, bound.get()).filter(|it| it.0 <= bound.get()) {
                bound.set(distance);
                best = Some(found);
            }
        });
        best
    }

    /// See [`Placed::ray`].
    pub fn ray(&self, origin: Vec3, direction: Vec3, max: f64) -> Option<Entry> {
        let rounding = 1e-13 * (origin.amax() + self.pose.pos.amax() + self.solid.reach);
        // The way out of a mesh may lie beyond `max`.
        let is_hollow = self.solid.shape.as_ref().is_some_and(Shape::has_interior);
        let bounds = [1e3 * rounding, if is_hollow { f64::INFINITY } else { max }];
        let meet = |index: usize, _| self.piece(index).ray(origin, direction, rounding).map(|it| (it.0, it));
        match self.first((origin, direction), bounds, meet)? {
            (_, normal) if is_hollow && normal.dot(&direction) > 0.0 => Some((0.0, -direction)),
            entry => Some(entry).filter(|it| it.0 <= max),
        }
    }

    /// See [`Placed::cast`].
    pub fn cast(&self, other: &Self, direction: Vec3, max: f64) -> Option<(Entry, Vec3)> {
        if self.is_buried_with(other) {
            return Some(((0.0, -direction), self.pose.pos));
        }
        let tolerance = self.tolerance(other) / 10.0;
        let of_piece = |(index, piece): (usize, &Piece)| {
            let own = self.piece(index);
            let meet =
                |at: usize, max| own.cast(&other.piece(at), direction, max, tolerance).map(|it| (it.0.0, it));
            other.first((own.pose.pos, direction), [1.001 * piece.radii[1], max], meet)
        };
        self.solid.pieces().iter().enumerate().filter_map(of_piece).min_by(|a, b| a.0.0.total_cmp(&b.0.0))
    }

    /// Of their gap.
    pub fn tolerance(&self, other: &Self) -> f64 {
        let rounding = self.pose.pos.amax() + other.pose.pos.amax() + self.solid.reach + other.solid.reach;
        super::RELATIVE_TOLERANCE * self.solid.size().min(other.solid.size()) + 1e-14 * rounding
    }

    /// Whether a piece of one lies within the material of the other's mesh.
    pub fn is_buried_with(&self, other: &Self) -> bool {
        let holds = |outer: &Self, inner: &Self| {
            let mesh =
                outer.solid.shape.as_ref().filter(|shape| shape.has_interior() && !inner.solid.is_plane());
            mesh.is_some_and(|mesh| mesh.encloses(outer.pose.local(inner.piece(0).pose.pos)))
        };
        holds(self, other) || holds(other, self)
    }

    /// The pairs of pieces that may be within `margin`. Only `other` may be a plane.
    pub fn near_pieces(&self, other: &Self, margin: f64) -> SmallVec<[[usize; 2]; 4]> {
        let is_swapped = self.solid.pieces().len() > other.solid.pieces().len() && !other.solid.is_plane();
        let ((few, many), mut pairs) =
            (if is_swapped { (other, self) } else { (self, other) }, SmallVec::new());
        for (index, piece) in few.solid.pieces().iter().enumerate() {
            let mut add = |at: usize| pairs.push(if is_swapped { [at, index] } else { [index, at] });
            match many.with_many_pieces() {
                Some(shape) => {
                    let center = many.pose.local(few.piece(index).pose.pos);
                    shape.tree().visit_meeting(&Bounds::around(center, piece.radii[1] + margin), &mut add)
                }
                None => add(0),
            }
        }
        pairs
    }

    pub fn separation(&self, other: &Self, [own, theirs]: [usize; 2]) -> Separation {
        Separation::of(&self.piece(own), &other.piece(theirs))
    }

    /// Negative for an overlap. A gap beyond `margin` may be given as that.
    pub fn gap(&self, other: &Self, margin: f64) -> f64 {
        let gaps =
            self.near_pieces(other, margin).into_iter().map(|pieces| self.separation(other, pieces).gap);
        match gaps.reduce(f64::min).unwrap_or(margin) {
            gap @ 0.0.. if self.is_buried_with(other) => -gap,
            gap => gap,
        }
    }
}
