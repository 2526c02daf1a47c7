//! The derivatives of the impulses that the engine has solved for. Each row keeps the case of its law that held then.

use super::rows::{Entries, Kind, Row, normal_row};
use super::stage::Stage;
use crate::constraints::{ImpactRecord, ImpulseSolve};
use crate::error::{Error, Result};
use crate::kernel::Scalar;
use crate::kernel::tracking::{briefly, sparse_jacobian};
use crate::numerics::{Law, largest, scatter};
use crate::sensitivity::State;
use crate::sensitivity::soft_factors::{SoftFactors, SparseRow, times};
use crate::text;

/// What a row's impulse λ and its rate w after that obey.
#[derive(Clone, Copy)]
enum Case {
    Given(Scalar),
    /// w = 0
    Stopped,
    /// λ = −μ λₙ w / |w|, for the two rows from `first` on.
    Sliding {
        first: usize,
        mu: Scalar,
    },
}

fn cases(rows: &[Row], solve: &ImpulseSolve, last: &[Scalar], duration: Scalar) -> Vec<Case> {
    let still = 1e-9 * largest(rows.iter().map(|row| row.rate.value()));
    let case = |index: usize| {
        let first = index - usize::from(matches!(rows[index].kind, Kind::SecondFriction));
        match (solve.laws[first], rows[first].kind) {
            (Law::Equal, _) => Case::Stopped,
            (Law::AtLeast(least), _) if solve.multipliers[index] > least => Case::Stopped,
            (Law::Within(limit), _) if solve.multipliers[index].abs() < limit => Case::Stopped,
            (Law::Within(_), Kind::Motor(most)) => {
                Case::Given(solve.multipliers[index] * duration * most / most.value())
            }
            (Law::Given(_), Kind::Unilateral { restitution }) => Case::Given(restitution * last[index]),
            (Law::Friction { mu, .. }, Kind::Friction(both))
                if solve.multipliers[normal_row(rows, first)] > 0.0 =>
            {
                let is_stuck = solve.slacks[first].hypot(solve.slacks[first + 1]) <= still;
                if is_stuck {
                    Case::Stopped
                } else {
                    Case::Sliding { first, mu: both[usize::from(mu <= both[1].value())] }
                }
            }
            _ => Case::Given(Scalar::ZERO),
        }
    };
    (0..rows.len()).map(case).collect()
}

/// The rows at one pose, with the rates that the impulses so far have left them.
pub(super) struct Impact<'a> {
    stage: &'a Stage<'a>,
    pub rows: Vec<Row>,
    responses: Vec<Entries>,
    mobilities: Vec<SparseRow>,
    /// Of the last solve, with the energy that it took.
    last: (Vec<Scalar>, Scalar),
    pub sums: Vec<Scalar>,
    is_ambiguous: bool,
}

impl<'a> Impact<'a> {
    pub fn new(stage: &'a Stage<'a>, rows: Vec<Row>) -> Self {
        let responses: Vec<Entries> = rows.iter().map(|row| stage.responses(&row.entries)).collect();
        let (mobilities, zeros) =
            (stage.mobilities(&rows.iter().collect::<Vec<_>>(), &responses), vec![Scalar::ZERO; rows.len()]);
        Self {
            stage,
            rows,
            responses,
            mobilities,
            last: (zeros.clone(), Scalar::ZERO),
            sums: zeros,
            is_ambiguous: false,
        }
    }

    /// How much each row's rate changes.
    fn changes(&self, impulses: &[Scalar]) -> Vec<Scalar> {
        self.mobilities.iter().map(|row| times(row, impulses)).collect()
    }

    /// Whether it matters how redundant rows share an impulse, to the motion or to the rebound. The laws don't settle that.
    fn depends_on_sharing(&self, jacobian: &[SparseRow], factors: &SoftFactors) -> bool {
        let any: Vec<Scalar> = (0..jacobian.len()).map(|at| scatter(at).into()).collect();
        let settled = factors.solve(jacobian.iter().map(|row| times(row, &any)).collect());
        let open: Vec<Scalar> = any.iter().zip(settled).map(|(&any, settled)| any - settled).collect();
        let rebound = |(row, &share): (&Row, &Scalar)| match row.kind {
            Kind::Unilateral { restitution } if row.rate.value() < 0.0 => restitution * share,
            _ => Scalar::ZERO,
        };
        let effect = |impulses: &[Scalar]| largest(self.changes(impulses).iter().map(|it| it.value()));
        effect(&open).max(effect(&self.rows.iter().zip(&open).map(rebound).collect::<Vec<_>>()))
            > 1e-3 * effect(&any)
    }

    /// One step of Newton's method from the engine's impulses gives them their derivatives.
    fn add(&mut self, solve: &ImpulseSolve, duration: Scalar) -> Result<()> {
        let cases = cases(&self.rows, solve, &self.last.0, duration);
        let residuals = |impulses: &[Scalar]| {
            let rates: Vec<Scalar> =
                self.rows.iter().zip(self.changes(impulses)).map(|(row, change)| row.rate + change).collect();
            let residual = |(index, case): (usize, &Case)| match *case {
                Case::Given(impulse) => impulses[index] - impulse,
                Case::Stopped => rates[index],
                Case::Sliding { first, mu } => {
                    let slip = [first, first + 1].map(|row| rates[row].with_value(solve.slacks[row]));
                    impulses[index]
                        + mu * impulses[normal_row(&self.rows, first)] * slip[index - first]
                            / crate::kernel::norm(&slip)
                }
            };
            Ok(cases.iter().enumerate().map(residual).collect())
        };
        let mut jacobian = vec![SparseRow::new(); cases.len()];
        for (row, column, slope) in sparse_jacobian(&solve.multipliers, residuals)?.1 {
            jacobian[row as usize].push((column as usize, slope.into()));
        }
        let engines: Vec<Scalar> = solve.multipliers.iter().map(|&it| it.into()).collect();
        let factors = SoftFactors::new(&jacobian, None, self.stage.softness);
        let steps = factors.solve(residuals(&engines)?.iter().map(|it| it.variation()).collect());
        self.is_ambiguous |=
            !self.stage.is_rough && briefly(|_| self.depends_on_sharing(&jacobian, &factors));
        let impulses: Vec<Scalar> =
            engines.iter().zip(steps).map(|(&impulse, step)| impulse - step).collect();

        // A share s of them changes the energy by s `linear` + s² `square`, and a rebound gives back no more than was taken.
        let (changes, with) =
            (self.changes(&impulses), |rates: &[Scalar]| crate::kernel::dot(rates, &impulses));
        let (linear, square) =
            (with(&self.rows.iter().map(|row| row.rate).collect::<Vec<_>>()), with(&changes) / 2.0);
        let share = match solve.share < 1.0 - 1e-9 {
            true => ((linear * linear + 4.0 * square * self.last.1).sqrt() - linear) / (2.0 * square),
            false => Scalar::ONE,
        };
        self.rows.iter_mut().zip(changes).for_each(|(row, change)| row.rate = row.rate + share * change);
        self.sums.iter_mut().zip(&impulses).for_each(|(sum, &impulse)| *sum = *sum + share * impulse);
        self.last = (impulses, -(linear + square));
        Ok(())
    }

    /// Applies them to the state, which must come to the engine's. `duration` is 1, and grows as the step does.
    pub fn resolve(&mut self, record: &ImpactRecord, duration: Scalar, state: &mut State) -> Result<()> {
        let time = text::short(state.t.value());
        let unruled =
            || Error::invalid(format!("the impact at t = {time} does something that carries no derivative"));
        if self.rows.len() != record.approaches.len() {
            return Err(unruled());
        }
        record.solves.iter().try_for_each(|solve| self.add(solve, duration))?;
        if self.is_ambiguous {
            return Err(Error::invalid(format!(
                "the impact at t = {time} depends on how its points of contact share the blow, which the laws leave open"
            )));
        }
        self.stage.mechanics.kick(&mut state.y, &self.stage.motions(&self.responses, &self.sums));
        let gap = |from: &[f64]| largest(from.iter().zip(&record.after).map(|(from, to)| from - to));
        let (miss, size) = (gap(&state.values()), largest(record.after.iter().copied()));
        if miss.is_nan() || miss > 1e-6 * size + 1e-2 * gap(&record.before) {
            return Err(unruled());
        }
        state.adopt(&record.after);
        Ok(())
    }
}
