//! Rows of the constraints' Jacobian, and the multipliers that give them what is wanted.

use smallvec::SmallVec;

use super::stage::{Six, Stage};
use crate::kernel::Scalar;
use crate::sensitivity::algebra::{Moving, Triple};
use crate::sensitivity::soft_factors::{SoftFactors, SparseRow};

pub(super) type Entries = SmallVec<[(usize, Six); 2]>;

/// As [`crate::constraints::RowKind`].
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Bilateral,
    Unilateral {
        restitution: Scalar,
    },
    Motor(Scalar),
    Effort(Scalar),
    Armature(Scalar),
    /// At rest, and in sliding.
    Friction([Scalar; 2]),
    SecondFriction,
}

#[derive(Clone)]
pub(super) struct Row {
    pub kind: Kind,
    /// The place of its joint, or those of the joints and then that of its contact.
    pub owner: usize,
    pub entries: Entries,
    pub value: Scalar,
    pub rate: Scalar,
    pub bias: Scalar,
    /// Along or about which it acts.
    pub axis: Triple,
}

/// A body or the world, and a point on it.
pub(super) type Attachment = (Option<usize>, Moving);

pub(super) fn dot([a, b]: Six, [c, d]: Six) -> Scalar {
    a.dot(c) + b.dot(d)
}

pub(super) fn add_entry(entries: &mut Entries, body: usize, entry: Six) {
    match entries.iter_mut().find(|it| it.0 == body) {
        Some((_, sum)) => *sum = [sum[0] + entry[0], sum[1] + entry[1]],
        None => entries.push((body, entry)),
    }
}

impl Row {
    pub fn new(kind: Kind, value: Scalar) -> Self {
        Self {
            kind,
            owner: 0,
            entries: Entries::new(),
            value,
            rate: Scalar::ZERO,
            bias: Scalar::ZERO,
            axis: Triple::ZERO,
        }
    }

    /// Adds d·(u₁ − u₂) to C′, where u = v + ω × r is the velocity of a body at its point.
    pub fn along(mut self, stage: &Stage, ends: [Attachment; 2], direction: Moving) -> Self {
        for ((body, point), direction) in ends.into_iter().zip([direction, direction.scaled(-1.0)]) {
            let mut velocity = Moving::still(point.rate);
            if let Some((body, frame)) = body.map(|body| (body, &stage.frames[body])) {
                let arm = point.at - frame.pos;
                velocity = Moving {
                    at: frame.vel + frame.omega.cross(arm),
                    rate: frame.omega.cross(point.rate - frame.vel),
                };
                add_entry(&mut self.entries, body, [direction.at, arm.cross(direction.at)]);
            }
            let [rate, bias] = direction.dot(velocity);
            (self.rate, self.bias) = (self.rate + rate, self.bias + bias);
        }
        Self { axis: direction.at, ..self }
    }

    /// Adds d·(ω₁ − ω₂) to C′.
    pub fn about(mut self, stage: &Stage, ends: [Attachment; 2], direction: Moving) -> Self {
        for ((body, _), direction) in ends.into_iter().zip([direction, direction.scaled(-1.0)]) {
            let Some(body) = body else { continue };
            let [rate, bias] = direction.dot(Moving::still(stage.frames[body].omega));
            (self.rate, self.bias) = (self.rate + rate, self.bias + bias);
            add_entry(&mut self.entries, body, [Triple::ZERO, direction.at]);
        }
        Self { axis: direction.at.unit(), ..self }
    }

    /// The row of −C.
    pub fn reversed(&self) -> Self {
        let entries = self.entries.iter().map(|&(body, entry)| (body, entry.map(|it| -it))).collect();
        Self { entries, value: -self.value, rate: -self.rate, bias: -self.bias, axis: -self.axis, ..*self }
    }

    pub fn times(&self, by_body: &[Six]) -> Scalar {
        self.entries.iter().fold(Scalar::ZERO, |sum, &(body, entry)| sum + dot(entry, by_body[body]))
    }

    pub fn is_unilateral(&self) -> bool {
        matches!(self.kind, Kind::Unilateral { .. })
    }

    pub fn is_rigid(&self) -> bool {
        matches!(self.kind, Kind::Bilateral | Kind::Armature(_))
            || matches!(self.kind, Kind::Motor(most) if most.value() == f64::INFINITY)
    }

    pub fn binds_position(&self) -> bool {
        matches!(self.kind, Kind::Bilateral | Kind::Unilateral { .. } | Kind::Armature(_))
    }
}

/// The unilateral row whose force bounds the friction from `first` on.
pub(super) fn normal_row(rows: &[Row], first: usize) -> usize {
    if rows[first - 1].is_unilateral() { first - 1 } else { first - 3 }
}

/// The velocity at which the first body slides over the second, or the like for its rolling.
pub(super) fn slip(rows: &[Row], first: usize) -> Triple {
    rows[first].axis * rows[first].rate + rows[first + 1].axis * rows[first + 1].rate
}

impl Stage<'_> {
    /// M⁻¹ times these loads.
    pub fn responses(&self, entries: &Entries) -> Entries {
        entries
            .iter()
            .filter(|it| self.is_free(it.0))
            .map(|&(body, load)| (body, self.response(body, load)))
            .collect()
    }

    /// How much each row changes for a unit of the response of each.
    pub fn mobilities(&self, rows: &[&Row], responses: &[Entries]) -> Vec<SparseRow> {
        let mut on_body: Vec<SmallVec<[(usize, &Six); 4]>> = vec![SmallVec::new(); self.frames.len()];
        for (column, response) in responses.iter().enumerate() {
            response.iter().for_each(|(body, motion)| on_body[*body].push((column, motion)));
        }
        let of = |(at, row): (usize, &&Row)| {
            let through = |&(body, entry): &(usize, Six)| {
                on_body[body].iter().map(move |&(column, motion)| (column, dot(entry, *motion)))
            };
            let rotor = if let Kind::Armature(inertia) = row.kind { Some((at, 1.0 / inertia)) } else { None };
            row.entries.iter().flat_map(through).chain(rotor).collect()
        };
        rows.iter().enumerate().map(of).collect()
    }

    /// For each body, the sum of the responses times their multipliers.
    pub fn motions(&self, responses: &[Entries], multipliers: &[Scalar]) -> Vec<Six> {
        let mut motions = vec![[Triple::ZERO; 2]; self.frames.len()];
        for (response, &multiplier) in responses.iter().zip(multipliers) {
            response.iter().for_each(|&(body, motion)| {
                (0..2).for_each(|half| motions[body][half] += motion[half] * multiplier)
            });
        }
        motions
    }

    /// The multipliers of these responses for which the rows change by `wanted`, and the motion of each body.
    pub fn solve(
        &self,
        rows: &[&Row],
        (responses, weights): (&[Entries], Option<&[Scalar]>),
        wanted: impl Fn(&Row) -> Scalar,
    ) -> (Vec<Scalar>, Vec<Six>) {
        let multipliers = SoftFactors::new(&self.mobilities(rows, responses), weights, self.softness)
            .solve(rows.iter().map(|row| wanted(row)).collect());
        let motions = self.motions(responses, &multipliers);
        (multipliers, motions)
    }

    /// The least motion, by mass, for which the rows change by `wanted`.
    pub fn least_motion(&self, rows: &[&Row], wanted: impl Fn(&Row) -> Scalar) -> Vec<Six> {
        self.solve(
            rows,
            (&rows.iter().map(|row| self.responses(&row.entries)).collect::<Vec<_>>(), None),
            wanted,
        )
        .1
    }
}
