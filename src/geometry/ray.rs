//! Where a ray, or a convex piece that moves straight, first meets a piece.

use super::separation::witness;
use super::{Convex, Placed, Pose, Separation, Vec3, barycentric};

/// The distance along a unit direction, and the outward normal of what is met there.
pub(crate) type Entry = (f64, Vec3);

/// The stretch of a line that lies within a convex solid.
#[derive(Clone, Copy)]
struct Chord {
    entry: Entry,
    exit: f64,
}

impl Chord {
    const WHOLE: Self = Self { entry: (f64::NEG_INFINITY, Vec3::new(0.0, 0.0, 0.0)), exit: f64::INFINITY };

    fn within(self, other: Self) -> Option<Self> {
        let entry = if other.entry.0 > self.entry.0 { other.entry } else { self.entry };
        Some(Self { entry, exit: self.exit.min(other.exit) }).filter(|it| it.entry.0 <= it.exit)
    }

    /// Of two solids whose union is convex.
    fn joined(self, other: Self) -> Self {
        let entry = if other.entry.0 < self.entry.0 { other.entry } else { self.entry };
        Self { entry, exit: self.exit.max(other.exit) }
    }
}

#[derive(Clone, Copy)]
struct Line {
    origin: Vec3,
    direction: Vec3,
}

impl Line {
    fn at(self, distance: f64) -> Vec3 {
        self.origin + distance * self.direction
    }

    /// Of normal·x ≤ offset.
    #[inline]
    fn behind(self, normal: Vec3, offset: f64) -> Option<Chord> {
        let (height, rate) = (normal.dot(&self.origin) - offset, normal.dot(&self.direction));
        match rate {
            0.0 => (height <= 0.0).then_some(Chord::WHOLE),
            ..0.0 => Some(Chord { entry: (-height / rate, normal), ..Chord::WHOLE }),
            _ => Some(Chord { exit: -height / rate, ..Chord::WHOLE }),
        }
    }

    fn in_ellipsoid(self, center: Vec3, radii: Vec3) -> Option<Chord> {
        let (origin, direction) =
            ((self.origin - center).component_div(&radii), self.direction.component_div(&radii));
        let middle = -origin.dot(&direction) / direction.norm_squared();
        let half = ((1.0 - (origin + middle * direction).norm_squared()) / direction.norm_squared()).sqrt();
        let normal = || (origin + (middle - half) * direction).component_div(&radii).normalize();
        (half >= 0.0).then(|| Chord { entry: (middle - half, normal()), exit: middle + half })
    }

    /// Of x² + z² ≤ r², where r runs linearly from `low` at y = −`half` to `high` at `half`.
    fn in_frustum(self, half: f64, [low, high]: [f64; 2]) -> Option<Chord> {
        let slab = self.behind(Vec3::y(), half)?.within(self.behind(-Vec3::y(), half)?)?;
        // From the point nearest to the centre, the quadratic keeps its digits.
        let (start, slope) = (-self.origin.dot(&self.direction), (high - low) / (2.0 * half));
        let (point, direction) = (self.at(start), self.direction);
        let (radius, growth) = ((low + high) / 2.0 + slope * point.y, slope * direction.y);
        let a = direction.xz().norm_squared() - growth * growth;
        let b = point.xz().dot(&direction.xz()) - radius * growth;
        let c = point.xz().norm_squared() - radius * radius;
        if a == 0.0 && b == 0.0 {
            return (c <= 0.0).then_some(slab);
        }
        let square = if a < 0.0 { (b * b - a * c).max(0.0) } else { b * b - a * c };
        let q = -(b + Some(square).filter(|&it| it >= 0.0)?.sqrt().copysign(b));
        let roots = if q == 0.0 { [0.0; 2] } else { [q / a, c / q] };
        let (first, last) = (start + roots[0].min(roots[1]), start + roots[0].max(roots[1]));
        // A steep line meets both halves of the double cone.
        let (entry, exit) = match (a < 0.0, growth > 0.0) {
            (false, _) => (first, last),
            (true, true) => (last, f64::INFINITY),
            (true, false) => (f64::NEG_INFINITY, first),
        };
        let across = self.at(entry).xz().try_normalize(0.0).filter(|_| entry.is_finite()).unwrap_or_default();
        slab.within(Chord { entry: (entry, Vec3::new(across.x, -slope, across.y).normalize()), exit })
    }

    fn within(self, convex: &Convex) -> Option<Chord> {
        match *convex {
            Convex::Round { half: 0.0, radius } => self.in_ellipsoid(Vec3::zeros(), Vec3::repeat(radius)),
            Convex::Round { half, radius } => {
                let ends = [-half, half].map(|y| self.in_ellipsoid(Vec3::ith(1, y), Vec3::repeat(radius)));
                ends.into_iter().chain([self.in_frustum(half, [radius; 2])]).flatten().reduce(Chord::joined)
            }
            Convex::Lathed { half, radii } => self.in_frustum(half, radii),
            Convex::Ellipsoid(radii) => self.in_ellipsoid(Vec3::zeros(), radii),
            Convex::Polytope(ref it) => it
                .faces
                .iter()
                .try_fold(Chord::WHOLE, |all, face| all.within(self.behind(face.normal, face.offset)?)),
            Convex::Triangle(ref it) => {
                let rate = it.normal.dot(&self.direction);
                let distance = -it.normal.dot(&self.origin) / rate;
                // The margin keeps a ray from slipping between two triangles.
                let is_within =
                    barycentric(it.corners, self.at(distance)).iter().all(|&weight| weight >= -1e-10);
                let facing = if rate > 0.0 && !it.is_solid { -it.normal } else { it.normal };
                is_within.then_some(Chord { entry: (distance, facing), exit: distance })
            }
            Convex::Ground => self.behind(Vec3::y(), 0.0),
        }
    }
}

impl Placed<'_> {
    /// A ray that starts within it meets it at 0. One that starts on its surface, within `rounding`, and leaves, does not.
    /// The normal of a mesh's triangle that is met from within points along the ray.
    pub fn ray(&self, origin: Vec3, direction: Vec3, rounding: f64) -> Option<Entry> {
        let line = Line { origin: self.pose.local(origin), direction: self.pose.rot.tr_mul(&direction) };
        let Chord { entry: (distance, normal), exit } = line.within(self.convex)?;
        let enters_mesh = self.front().is_some_and(|front| front.dot(&direction) < 0.0);
        let is_ahead = exit > if enters_mesh { -rounding } else { rounding };
        is_ahead.then(|| {
            if distance < -rounding { (0.0, -direction) } else { (distance.max(0.0), self.pose.rot * normal) }
        })
    }

    /// The same for this piece as it moves towards `other`, by Newton's method: the gap is convex in the distance, so no
    /// step passes the first touch. It also gives the point of that.
    pub fn cast(&self, other: &Self, direction: Vec3, max: f64, tolerance: f64) -> Option<(Entry, Vec3)> {
        const MAX_STEPS: usize = 100;
        let mut distance = 0.0;
        for step in 1..=MAX_STEPS {
            let moved =
                Self { pose: Pose { pos: self.pose.pos + distance * direction, ..self.pose }, ..*self };
            let Separation { gap, normal } = Separation::of(&moved, other);
            let (closing, overlaps) = (-normal.dot(&direction), gap < -1e3 * tolerance);
            if closing <= 1e-12 && !overlaps {
                return None;
            }
            if gap <= tolerance || step == MAX_STEPS {
                let point = match (self.convex.is_ball(), other.convex) {
                    (true, _) | (_, Convex::Ground) => moved.support(-normal) - gap * normal,
                    _ => witness(&moved, other, normal),
                };
                return Some(((distance, normal), point));
            }
            distance = Some(distance + gap / closing).filter(|&it| it <= max)?;
        }
        None
    }
}
