//! One condition on the motion: a row of the constraints' Jacobian.

use smallvec::SmallVec;

use super::bodies::{Bodies, halves, six};
use crate::collision::{RELATIVE_TOLERANCE, TOUCH};
use crate::geometry::{Moving, Vec3};
use crate::numerics::{Law, Six};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RowKind {
    /// C = 0
    Bilateral,
    /// C ≥ 0
    Unilateral {
        restitution: f64,
    },
    /// The rate is 0, if this much force will do it.
    Motor(f64),
    /// A force that is given.
    Effort(f64),
    /// The rate changes as that of a rotor with this inertia does. Solvers take the rotors as bodies after the planes.
    Armature {
        inertia: f64,
        rotor: usize,
    },
    /// Friction, on this row and the next, with the coefficients at rest and in sliding. That against sliding
    /// follows its contact's unilateral row, and that against rolling comes last.
    Friction([f64; 2]),
    SecondFriction,
}

/// By its place among the joints, the springs, or the contacts of a system.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Owner {
    Joint(usize),
    /// Its `max_stretch`.
    Spring(usize),
    Contact(usize),
}

impl Owner {
    pub fn is_contact(self) -> bool {
        matches!(self, Self::Contact(_))
    }
}

#[derive(Clone)]
pub(crate) struct Row {
    pub owner: Owner,
    pub kind: RowKind,
    /// The force and the torque that a multiplier of 1 puts on each body. The solvers need one entry for each.
    pub entries: SmallVec<[(usize, Six); 2]>,
    /// C, C′ = J v, and the part J′ v of C″ that remains if no body accelerates.
    pub value: f64,
    pub rate: f64,
    pub bias: f64,
    pub tolerance: f64,
}

/// Where a row acts: on a body, or on the world at a point that moves as it is told to.
#[derive(Clone, Copy)]
pub(crate) struct Attachment {
    pub body: Option<usize>,
    pub point: Moving,
}

impl Attachment {
    /// Its velocity, whose rate is that without accelerations; and the entry of a force there.
    #[inline(always)]
    fn motion(&self, bodies: &Bodies, force: Vec3) -> (Moving, Six) {
        let Some(frame) = self.body.map(|body| &bodies.frames[body]) else {
            return (Moving::still(self.point.rate), Six::zeros());
        };
        let arm = self.point.at - frame.pose.pos;
        let velocity = Moving {
            at: frame.vel + frame.omega.cross(&arm),
            rate: frame.omega.cross(&(self.point.rate - frame.vel)),
        };
        (velocity, six(force, arm.cross(&force)))
    }
}

impl Row {
    #[inline(always)]
    pub fn new(owner: Owner, kind: RowKind, value: f64, tolerance: f64) -> Self {
        Self { owner, kind, entries: SmallVec::new(), value, rate: 0.0, bias: 0.0, tolerance }
    }

    /// Starts a new row with C′ = d·(u₁ − u₂), where u = v + ω × r is the velocity of a body at its point.
    #[inline(always)]
    pub fn along(self, bodies: &Bodies, ends: [Attachment; 2], direction: Moving) -> Self {
        debug_assert!(self.entries.is_empty(), "`along` comes before `about`");
        let (first, second) = (ends[0].motion(bodies, direction.at), ends[1].motion(bodies, -direction.at));
        let [rate, bias] = direction.dot(first.0 - second.0);
        let (both, len) = match (ends[0].body, ends[1].body) {
            (Some(a), b) => ([(a, first.1), (b.unwrap_or(0), second.1)], 1 + usize::from(b.is_some())),
            (None, b) => ([(b.unwrap_or(0), second.1); 2], usize::from(b.is_some())),
        };
        Self { entries: SmallVec::from_buf_and_len(both, len), rate, bias, ..self }
    }

    /// Adds d·(ω₁ − ω₂) to C′.
    pub fn about(mut self, bodies: &Bodies, ends: [Attachment; 2], direction: Moving) -> Self {
        for (end, direction) in [(ends[0], direction), (ends[1], -direction)] {
            if let Some(body) = end.body {
                let [rate, bias] = direction.dot(Moving::still(bodies.frames[body].omega));
                (self.rate, self.bias) = (self.rate + rate, self.bias + bias);
                self.add_entry(body, six(Vec3::zeros(), direction.at));
            }
        }
        self
    }

    #[inline]
    pub fn add_entry(&mut self, body: usize, load: Six) {
        match self.entries.iter_mut().find(|entry| entry.0 == body) {
            Some(entry) => entry.1 += load,
            None => self.entries.push((body, load)),
        }
    }

    /// The row of −C.
    pub fn reversed(&self) -> Self {
        let entries = self.entries.iter().map(|(body, entry)| (*body, -entry)).collect();
        Self { entries, value: -self.value, rate: -self.rate, bias: -self.bias, ..*self }
    }

    #[inline]
    pub fn times(&self, by_body: &[Six]) -> f64 {
        self.entries.iter().map(|(body, entry)| entry.dot(&by_body[*body])).sum()
    }

    /// C″
    #[inline]
    pub fn acceleration(&self, bodies: &Bodies) -> f64 {
        self.bias + self.times(&bodies.accelerations)
    }

    /// Its entries for the bodies that it can move, as solvers take them.
    #[inline(always)]
    pub fn scaled<'a>(&'a self, bodies: &'a Bodies) -> impl Iterator<Item = (usize, Six)> + 'a {
        let free = self.entries.iter().filter(|(body, _)| bodies.mass.is_free(*body));
        let rotor = match self.kind {
            RowKind::Armature { inertia, rotor } => {
                Some((bodies.frames.len() + rotor, Six::ith(0, -inertia.sqrt().recip())))
            }
            _ => None,
        };
        free.map(|(body, entry)| (*body, bodies.mass.scale(*body, entry))).chain(rotor)
    }

    pub fn is_armature(&self) -> bool {
        matches!(self.kind, RowKind::Armature { .. })
    }

    /// In which it pushes its first body.
    pub fn direction(&self) -> Vec3 {
        self.entries.first().map_or(Vec3::zeros(), |(_, entry)| halves(entry).0)
    }

    /// The same, or for a friction against rolling, about which it turns that body.
    pub fn axis(&self) -> Vec3 {
        if self.resists_rolling() { halves(&self.entries[0].1).1.normalize() } else { self.direction() }
    }

    pub fn resists_rolling(&self) -> bool {
        matches!(self.kind, RowKind::Friction(_) | RowKind::SecondFriction)
            && self.direction() == Vec3::zeros()
    }

    pub fn is_unilateral(&self) -> bool {
        matches!(self.kind, RowKind::Unilateral { .. })
    }

    pub fn binds_position(&self) -> bool {
        self.kind == RowKind::Bilateral || self.is_unilateral() || self.is_armature()
    }

    pub fn restitution(&self) -> f64 {
        if let RowKind::Unilateral { restitution } = self.kind { restitution } else { 0.0 }
    }

    /// The acceleration that a multiplier of 1 gives it.
    pub fn mobility(&self, bodies: &Bodies) -> f64 {
        self.scaled(bodies).map(|(_, entry)| entry.norm_squared()).sum()
    }

    /// Adds the accelerations that a multiplier gives.
    pub fn exert(&self, force: f64, bodies: &mut Bodies) {
        for (body, entry) in &self.entries {
            let change = force * bodies.mass.response(*body, entry);
            bodies.accelerations[*body] += change;
        }
    }

    pub fn is_touching(&self) -> bool {
        self.is_unilateral() && self.value <= TOUCH * self.tolerance
    }

    /// Whether it holds whatever the force.
    pub fn is_rigid(&self) -> bool {
        matches!(self.kind, RowKind::Bilateral | RowKind::Motor(f64::INFINITY) | RowKind::Armature { .. })
    }

    /// How far the position is from one that it allows.
    pub fn violation(&self) -> f64 {
        match self.kind {
            RowKind::Bilateral => self.value.abs(),
            RowKind::Unilateral { .. } => 0.0 - self.value.min(0.0),
            _ => 0.0,
        }
    }

    /// The size of what it joins, in the units of C.
    pub fn size(&self) -> f64 {
        self.tolerance / RELATIVE_TOLERANCE
    }

    /// Below this, its rate is the error of its direction, or too slow to matter within `dt`.
    pub fn noise(&self, bodies: &Bodies, dt: f64) -> f64 {
        let part = |(body, entry): &(usize, Six)| {
            let ((linear, angular), frame) = (halves(entry), &bodies.frames[*body]);
            linear.norm() * frame.vel.norm()
                + (angular.norm() + linear.norm() * self.size()) * frame.omega.norm()
        };
        1e-11 * self.entries.iter().map(part).sum::<f64>() + 1e-4 * self.tolerance / dt
    }

    /// That of a force over this `duration`, or of a force itself if that is 1.
    pub fn law(&self, duration: f64, is_at_rest: bool) -> Law {
        match self.kind {
            _ if self.is_rigid() => Law::Equal,
            RowKind::Unilateral { .. } => Law::AtLeast(0.0),
            RowKind::Motor(most) if duration * most > 0.0 => Law::Within(duration * most),
            RowKind::Friction(mu) => {
                Law::Friction { mu: mu[usize::from(!is_at_rest)], may_stick: is_at_rest }
            }
            _ => Law::Idle,
        }
    }
}

/// The vector that has these parts along the friction rows from `first` on.
pub(super) fn in_tangent_plane(rows: &[Row], first: usize, part: impl Fn(usize) -> f64) -> Vec3 {
    part(first) * rows[first].axis() + part(first + 1) * rows[first + 1].axis()
}

/// The unilateral row whose force bounds the friction from `first` on.
pub(crate) fn normal_row(rows: &[Row], first: usize) -> usize {
    if rows[first - 1].is_unilateral() { first - 1 } else { first - 3 }
}

/// The first row of each friction of the contact in this row.
pub(super) fn friction_rows(rows: &[Row], stop: usize) -> impl Iterator<Item = usize> + Clone {
    let is_friction =
        |&first: &usize| rows.get(first).is_some_and(|row| matches!(row.kind, RowKind::Friction(_)));
    [stop + 1, stop + 3].into_iter().take_while(is_friction)
}

/// The velocity at which the first body slides over the second, or the like for its rolling.
pub(crate) fn slip(rows: &[Row], first: usize) -> Vec3 {
    in_tangent_plane(rows, first, |row| rows[row].rate)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Frame;

    #[test]
    fn a_row_that_moves_and_turns_a_body_has_one_entry_for_it() {
        let mut bodies = Bodies::default();
        bodies.frames.push(Frame::ORIGIN);
        let (point, axis) = (Moving::still(Vec3::x()), Moving::still(Vec3::z()));
        let ends = [Attachment { body: Some(0), point }, Attachment { body: None, point }];
        let row = Row::new(Owner::Joint(0), RowKind::Bilateral, 0.0, 1.0).along(&bodies, ends, axis);
        let torque = Vec3::x().cross(&Vec3::z()) + Vec3::z();
        assert_eq!(row.about(&bodies, ends, axis).entries[..], [(0, six(Vec3::z(), torque))]);
    }
}
