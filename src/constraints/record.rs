//! What the solver has found, kept while a derivative is being taken.

use super::{ConstraintSystem, Impulses, Owner};
use crate::collision::{Colliders, ContactPoint};
use crate::numerics::{Law, Solved, largest};

/// One solve for impulses, of which this share was applied.
pub(crate) struct ImpulseSolve {
    pub laws: Vec<Law>,
    pub multipliers: Vec<f64>,
    pub slacks: Vec<f64>,
    pub share: f64,
}

impl ImpulseSolve {
    pub fn new(laws: &[Law], Solved { multipliers, slacks, .. }: &Solved, share: f64) -> Self {
        Self { laws: laws.into(), multipliers: multipliers.clone(), slacks: slacks.clone(), share }
    }
}

/// The impulses at one moment, by row of the joints and of the contacts that took part, with the states before and after.
pub(crate) struct ImpactRecord {
    pub contacts: Vec<ContactPoint>,
    pub approaches: Vec<f64>,
    pub solves: Vec<ImpulseSolve>,
    pub before: Vec<f64>,
    pub after: Vec<f64>,
}

impl ConstraintSystem {
    /// It takes the solves out of `impulses`.
    pub fn record(
        &self,
        colliders: &Colliders,
        impulses: &mut Impulses,
        [before, after]: [&[f64]; 2],
    ) -> ImpactRecord {
        let (mut solves, mut approaches) =
            (std::mem::take(&mut impulses.solves), impulses.approaches.clone());
        let rounding = 1e-13 * largest(solves.iter().flat_map(|it| it.multipliers.iter().copied()));
        let mut is_used = vec![false; self.contacts.len()];
        for (index, row) in self.rows.iter().enumerate() {
            if let Owner::Contact(contact) = row.owner {
                is_used[contact] |=
                    approaches[index] > 0.0 || solves.iter().any(|it| it.multipliers[index].abs() > rounding);
            }
        }
        let is_kept =
            |row: usize| !matches!(self.rows[row].owner, Owner::Contact(contact) if !is_used[contact]);
        keep(&mut approaches, is_kept);
        for ImpulseSolve { laws, multipliers, slacks, .. } in &mut solves {
            keep(laws, is_kept);
            keep(multipliers, is_kept);
            keep(slacks, is_kept);
        }
        let mut contacts = self.contacts.clone();
        keep(&mut contacts, |contact| is_used[contact]);
        contacts.iter_mut().for_each(|it| it.features = colliders.features(it, &self.bodies.frames));
        ImpactRecord { contacts, approaches, solves, before: before.into(), after: after.into() }
    }
}

fn keep<T>(items: &mut Vec<T>, is_kept: impl Fn(usize) -> bool) {
    let mut places = 0..;
    items.retain(|_| places.next().is_some_and(&is_kept));
    items.shrink_to_fit();
}

/// A step of time-stepping. At each end come the bounces, and then the impulses that keep every law.
pub(crate) struct TimeStepRecord {
    pub start: [ImpactRecord; 2],
    /// Under a steady acceleration a, the integrator moves by h v + `lead` h² a.
    pub lead: f64,
    pub integrated: Vec<f64>,
    pub end: [ImpactRecord; 2],
    /// The state at its end without the bounces there, and with them.
    pub finals: [Vec<f64>; 2],
}
