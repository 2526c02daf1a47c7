//! The rows of one contact point or one limit, laid out for Gauss-Seidel on the velocities of a state.

use smallvec::SmallVec;

use crate::constraints::{Bodies, ConstraintSolver, Loading, PenaltyContact, Row, RowKind, rate_indices};
use crate::geometry::Vec3;

/// A unilateral row, and two for each kind of friction.
const ROWS: usize = 5;
pub(super) type PerRow = [f64; ROWS];

/// One velocity that the rows read.
struct Term {
    index: usize,
    jacobian: PerRow,
    /// M⁻¹ Jᵀ, which is 0 for a body that is not free.
    response: PerRow,
    is_free: bool,
}

/// The solves of a sub-step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Bounce,
    Start,
    End,
}

pub(super) struct Block {
    terms: SmallVec<[Term; 3]>,
    /// J M⁻¹ Jᵀ
    mobility: [PerRow; ROWS],
    /// The coefficients at rest and in sliding, for each two rows of friction.
    frictions: SmallVec<[[f64; 2]; 2]>,
    pub free_bodies: SmallVec<[usize; 2]>,
    /// Whether one pass over its rows solves them.
    pub is_diagonal: bool,
    /// The part of the gap's rate that no velocity of the state gives, as that of a moving anchor.
    pub drift: f64,
    pub gap: f64,
    /// What the drift adds to that beyond its rate, as a rope's end leaves the arc.
    pub bend: f64,
    pub tolerance: f64,
    /// A move by less than this does not matter.
    pub slack: f64,
    pub restitution: f64,
    /// Those of its forces on the first body.
    pub directions: [Vec3; 3],
    /// By stage.
    pub impulses: [PerRow; 3],
    /// The least rate that the present solve allows, if it takes part.
    pub least_rate: Option<f64>,
    /// The place of the penalty that has stood for it.
    pub penalty: Option<u32>,
    /// When the solver last looked at it.
    pub visit: usize,
    pub strike: Strike,
}

/// How a gap closes within a sub-step. The speed is 0 if it does not.
#[derive(Clone, Copy, Default)]
pub(super) struct Strike {
    pub speed: f64,
    /// Of a bounce: after what share of the sub-step it comes, and what the first kick has added to the rate.
    pub share: f64,
    pub kick: f64,
}

impl Block {
    /// `None` if the rows can move nothing.
    pub fn new(solver: &ConstraintSolver, bodies: &Bodies, rows: &[Row], velocities: &[f64]) -> Option<Self> {
        let model = solver.cx.model;
        let (mut terms, mut free_bodies) = (SmallVec::<[Term; 3]>::new(), SmallVec::new());
        for (place, &(body, _)) in rows[0].entries.iter().enumerate() {
            let (is_free, first) = (bodies.mass.is_free(body), terms.len());
            if !is_free && !solver.forces.is_animated(body) {
                continue;
            }
            let (jacobian, response) = ([0.0; ROWS], [0.0; ROWS]);
            let term = |(_, index)| Term { index: index as usize, jacobian, response, is_free };
            terms.extend(rate_indices(model, body).map(term));
            free_bodies.extend(is_free.then_some(body));
            for (at, row) in rows.iter().enumerate() {
                let (entry, response) =
                    (&row.entries[place].1, bodies.mass.response(body, &row.entries[place].1));
                for (part, term) in terms[first..].iter_mut().enumerate() {
                    (term.jacobian[at], term.response[at]) = (entry[part], response[part]);
                }
            }
        }
        let mut mobility = [[0.0; ROWS]; ROWS];
        for term in &terms {
            for (column, response) in mobility.iter_mut().zip(term.response).take(rows.len()) {
                add_scaled(column, response, &term.jacobian);
            }
        }
        let friction = |row: &Row| if let RowKind::Friction(mu) = row.kind { Some(mu) } else { None };
        let mut block = Self {
            is_diagonal: terms.iter().filter(|term| term.is_free).count() == 3 * free_bodies.len()
                && (0..rows.len()).all(|at| (mobility[at][at] / mobility[0][0] - 1.0).abs() < 1e-9),
            terms,
            mobility,
            frictions: rows.iter().filter_map(friction).collect(),
            free_bodies,
            drift: 0.0,
            gap: rows[0].value,
            bend: 0.0,
            tolerance: rows[0].tolerance,
            slack: 0.0,
            restitution: rows[0].restitution(),
            directions: [0, 1, 2].map(|at| rows.get(at).map_or(Vec3::zeros(), Row::direction)),
            impulses: [[0.0; ROWS]; 3],
            least_rate: None,
            penalty: None,
            visit: 0,
            strike: Strike::default(),
        };
        if !rows[0].owner.is_contact() {
            block.drift = rows[0].rate - block.rate(velocities);
        }
        (mobility[0][0] > 0.0).then_some(block)
    }

    /// What takes the place of the block `before`, with its impulses or else the `guess`. If those are in the
    /// velocities, they stay so.
    pub fn succeed(
        before: Option<Self>,
        mut made: Option<Self>,
        guess: Option<Vec3>,
        velocities: Option<&mut [f64]>,
    ) -> Option<Self> {
        if let Some(block) = &mut made {
            block.penalty = before.as_ref().and_then(|it| it.penalty);
            for stage in [Stage::Start, Stage::End] {
                let impulse =
                    before.as_ref().map(|it| it.impulse_on_first(stage)).or(guess).unwrap_or_default();
                let parts = block.directions.map(|direction| direction.dot(&impulse));
                if parts[0] > 0.0 {
                    block.impulses[stage as usize][..3].copy_from_slice(&parts);
                }
            }
        }
        if let Some(velocities) = velocities {
            before.iter().for_each(|it| it.take_back(velocities));
            made.iter().for_each(|it| it.apply(&it.impulses[Stage::Start as usize], velocities));
        }
        made
    }

    pub fn impulse_on_first(&self, stage: Stage) -> Vec3 {
        self.directions
            .iter()
            .zip(self.impulses[stage as usize])
            .map(|(direction, impulse)| impulse * direction)
            .sum()
    }

    /// Takes the impulses of the start out of the velocities.
    pub fn take_back(&self, velocities: &mut [f64]) {
        self.apply(&self.impulses[Stage::Start as usize].map(|impulse| -impulse), velocities);
    }

    /// For a step from these velocities, with the impulses of the start as the load to expect.
    pub fn as_penalty(&self, velocities: &[f64], [h, stiffness]: [f64; 2]) -> PenaltyContact {
        let three = |of: &PerRow| Vec3::from_row_slice(&of[..3]);
        let free = self.terms.iter().filter(|term| term.is_free);
        let terms = free.map(|it| (it.index as u32, three(&it.jacobian), three(&it.response))).collect();
        let loading = Loading {
            gap: self.gap,
            rates: self.terms.iter().map(|it| velocities[it.index] * three(&it.jacobian)).sum(),
            load: three(&self.impulses[Stage::Start as usize]) / h,
            mass: 1.0 / self.normal_mobility(),
            friction: self.frictions.first().copied().unwrap_or_default(),
        };
        PenaltyContact::with_terms(terms, velocities, loading, [h, stiffness])
    }

    /// Of the gap.
    #[inline]
    pub fn rate(&self, velocities: &[f64]) -> f64 {
        self.terms.iter().fold(self.drift, |sum, term| sum + term.jacobian[0] * velocities[term.index])
    }

    /// The change in that rate for a unit of impulse.
    pub fn normal_mobility(&self) -> f64 {
        self.mobility[0][0]
    }

    /// The power of a stage's impulses on the free bodies at these velocities.
    pub fn power(&self, stage: Stage, velocities: &[f64]) -> f64 {
        let free = self.terms.iter().filter(|term| term.is_free);
        free.map(|term| dot(&term.jacobian, &self.impulses[stage as usize]) * velocities[term.index]).sum()
    }

    #[inline]
    pub fn apply(&self, impulses: &PerRow, velocities: &mut [f64]) {
        self.terms.iter().for_each(|term| velocities[term.index] += dot(&term.response, impulses));
    }

    /// One pass of projected Gauss-Seidel. Says whether it changed anything that matters to a move of `h`.
    pub fn relax(&mut self, stage: Stage, least_rate: f64, h: f64, velocities: &mut [f64]) -> bool {
        const ACCURACY: f64 = 1e-6;
        let (mut rates, mut changes) = ([0.0; ROWS], [0.0; ROWS]);
        self.terms.iter().for_each(|term| add_scaled(&mut rates, velocities[term.index], &term.jacobian));
        // What has only pushed an overlap out gives that back, or it would add energy.
        let least = if stage == Stage::End { -self.impulses[Stage::Start as usize][0] } else { 0.0 };
        let (impulses, mobility) = (&mut self.impulses[stage as usize], &self.mobility);
        let normal = (impulses[0] - (rates[0] + self.drift - least_rate) / mobility[0][0]).max(least);
        changes[0] = normal - impulses[0];
        add_scaled(&mut rates, changes[0], &mobility[0]);
        let mut worst = changes[0].abs() * mobility[0][0];
        for (pair, [at_rest, sliding]) in self.frictions.iter().enumerate() {
            let [p, q] = [1 + 2 * pair, 2 + 2 * pair];
            let greatest = mobility[p][p].max(mobility[q][q]);
            if greatest == 0.0 {
                continue;
            }
            let wanted = [impulses[p] - rates[p] / greatest, impulses[q] - rates[q] / greatest];
            let (size, load) = ((wanted[0] * wanted[0] + wanted[1] * wanted[1]).sqrt(), normal.max(0.0));
            let share = if size <= at_rest * load { 1.0 } else { sliding * load / size };
            for (at, wanted) in [(p, wanted[0]), (q, wanted[1])] {
                changes[at] = share * wanted - impulses[at];
                add_scaled(&mut rates, changes[at], &mobility[at]);
                worst = worst.max(changes[at].abs() * greatest);
            }
        }
        add_scaled(impulses, 1.0, &changes);
        impulses[0] = normal;
        let matters = worst > ACCURACY * normal.abs() * mobility[0][0] && h * worst >= self.slack;
        if worst > 0.0 {
            self.apply(&changes, velocities);
        }
        matters
    }
}

#[inline(always)]
fn add_scaled(sum: &mut PerRow, factor: f64, more: &PerRow) {
    let [a, b, c, d, e] = *sum;
    *sum = [
        a + factor * more[0],
        b + factor * more[1],
        c + factor * more[2],
        d + factor * more[3],
        e + factor * more[4],
    ];
}

#[inline(always)]
fn dot(a: &PerRow, b: &PerRow) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4]
}
