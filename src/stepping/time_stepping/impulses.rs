//! The impulses at the two ends of a step.

use rustc_hash::FxHashSet;

use crate::constraints::{ConstraintSystem, ContactForce, ImpactWindow, Impulses, Row, RowKind};
use crate::error::Result;
use crate::model::{Context, Model};
use crate::numerics::{Law, Solved};

impl ConstraintSystem {
    pub fn is_of_particle(&self, model: &Model, row: &Row) -> bool {
        let is_particle =
            |&body: &usize| self.bodies.mass.is_free(body) && model.spin_index(body, 0).is_none();
        self.contact_of(row).is_some_and(|contact| contact.pair.bodies.iter().any(is_particle))
    }

    /// No impulses yet, but the speeds of what is coming on fast enough to count as a hit.
    pub fn arrivals(&self, window: &ImpactWindow) -> Impulses {
        let speed =
            |row: &Row| if row.is_unilateral() && -row.rate > window.slowest() { -row.rate } else { 0.0 };
        Impulses { approaches: self.rows.iter().map(speed).collect(), ..Impulses::none(self.rows.len()) }
    }

    /// The bodies that don't slip on each other during the step, whatever speed the forces build up.
    pub fn stuck_pairs(&self, start: &Solved) -> FxHashSet<[usize; 2]> {
        let stuck = |(index, row): (usize, &Row)| {
            let is_sliding = matches!(row.kind, RowKind::Friction(_)) && !row.resists_rolling();
            let is_stuck = is_sliding && start.slacks[index..][..2] == [0.0; 2];
            Some(self.contact_of(row).filter(|_| is_stuck)?.pair.bodies)
        };
        self.rows.iter().enumerate().filter_map(stuck).collect()
    }

    /// The impulses that stop what has arrived, with the forces of `duration`.
    pub fn end_impulses(
        &self,
        cx: &Context,
        time: f64,
        window: &ImpactWindow,
        duration: f64,
        stuck: &FxHashSet<[usize; 2]>,
        forces_before: &[ContactForce],
    ) -> Result<(Solved, Vec<Law>)> {
        let is_stuck = |row: &Row| self.contact_of(row).is_some_and(|it| stuck.contains(&it.pair.bodies));
        let slow = |row: &Row| if is_stuck(row) { f64::INFINITY } else { 0.0 };
        let guess = self.guess(forces_before, 1.0, |_| true);
        let mut laws = self.laws(duration, slow, |row| guess[row] > 0.0 || window.is_closed(&self.rows[row]));
        // What has borne a load and is parting gives the start's push back, or that would add energy.
        for (law, force) in laws.iter_mut().zip(&guess).filter(|(law, _)| **law == Law::AtLeast(0.0)) {
            *law = Law::AtLeast(-(window.h - duration) * force);
        }
        let guess: Vec<f64> = guess.iter().map(|force| duration * force).collect();
        let solved = self.solve(&mut laws, &self.rates(), &guess, self.rough_accuracy())?;
        self.refuse_unmet(cx, time, &laws, &solved).map(|()| (solved, laws))
    }

    /// The impulses with which a step that moves by h v + `lead` h² a keeps every law.
    pub fn start_impulses(
        &self,
        h: f64,
        lead: f64,
        is_soft: &[bool],
        last: &[ContactForce],
    ) -> Result<(Solved, Vec<Law>)> {
        let offset = |row: &Row| match row.is_rigid() {
            true => row.rate,
            false => row.rate + lead * h * row.acceleration(&self.bodies) + row.value.max(0.0) / h,
        };
        let (offsets, slow): (Vec<f64>, _) =
            (self.rows.iter().map(offset).collect(), 1e-3 * h * self.sinking());
        let mut laws = self.laws(lead * h, |_| slow, |row| !is_soft[row]);
        let guess = self.guess(last, lead * h, |row| laws[row] != Law::Idle);
        self.solve(&mut laws, &offsets, &guess, self.rough_accuracy()).map(|solved| (solved, laws))
    }
}
