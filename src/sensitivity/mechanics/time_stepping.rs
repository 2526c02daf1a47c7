//! The two ends of a step of time-stepping: the twin of `stepping/time_stepping/`.
//!
//! The engine lets a body bounce at an end of the step, whenever it would strike. Differentiating just that would
//! miss that it strikes sooner if it is nearer. So each bounce gets its saltation term, as an event does.

use super::Regime;
use super::contact::Contact;
use super::impulses::Impact;
use super::rows::{Kind, Row};
use super::transition::{bodies_of, rows_with, struck_first};
use crate::constraints::{ImpactRecord, TimeStepRecord};
use crate::error::{Error, Result};
use crate::kernel::{Branches, Scalar};
use crate::sensitivity::{State, System};

impl Regime {
    /// Gives the state after the bounces, and leaves the one that the integrator starts from. This regime is the joints'.
    pub fn start_time_step(
        &self,
        record: &TimeStepRecord,
        h: Scalar,
        state: &mut State,
    ) -> Result<Vec<Scalar>> {
        let (mechanics, [bounces, pushes]) = (&*self.mechanics, &record.start);
        self.bounce(bounces, state)?;
        let (bounced, mut rows) =
            (state.y.clone(), rows_with(mechanics, &mechanics.contacts(&pushes.contacts)?, state));
        let stage = mechanics.rough_stage(state.t, &bounced);
        let accelerations = self.reactions(&stage, &mut Branches::default()).accelerations;
        for row in rows.iter_mut().filter(|row| !row.is_rigid()) {
            let gap = row.value.with_value(row.value.value().max(0.0));
            row.rate = row.rate + record.lead * h * (row.bias + row.times(&accelerations)) + gap / h;
        }
        Impact::new(&stage, rows).resolve(pushes, h / h.value(), state)?;
        Ok(bounced)
    }

    /// Gives the state without the bounces at the end, and leaves the one with them.
    pub fn end_time_step(
        &self,
        record: &TimeStepRecord,
        h: Scalar,
        state: &mut State,
    ) -> Result<Vec<Scalar>> {
        let (mechanics, [bounces, stops]) = (&*self.mechanics, &record.end);
        let contacts = mechanics.contacts(&stops.contacts)?;
        state.adopt(&bounces.before);
        if bounces.before != record.integrated {
            self.close_gaps(&contacts, stops, state);
        }
        let mut unbounced = state.clone();
        self.bounce(bounces, state)?;
        let (bounced, rows) = (state.y.clone(), rows_with(mechanics, &contacts, state));
        Impact::new(&mechanics.rough_stage(state.t, &bounced), rows).resolve(stops, h / h.value(), state)?;
        for (number, (&after, before)) in unbounced.y.iter_mut().zip(state.y.iter().zip(bounced)) {
            *number = *number + (after - before);
        }
        self.project(state.t, &mut state.y)?;
        unbounced.adopt(&record.finals[0]);
        state.adopt(&record.finals[1]);
        Ok(unbounced.y)
    }

    /// The engine has corrected the positions, so the gaps that bear a load stay shut whatever the inputs do.
    fn close_gaps(&self, contacts: &[Contact], stops: &ImpactRecord, state: &mut State) {
        let (mechanics, before) = (&*self.mechanics, state.y.clone());
        let rows = rows_with(mechanics, contacts, state);
        let is_shut = |&(index, row): &(usize, &Row)| {
            matches!(row.kind, Kind::Bilateral)
                || (row.is_unilateral() && stops.solves[0].multipliers.get(index) > Some(&0.0))
        };
        let shut: Vec<&Row> = rows.iter().enumerate().filter(is_shut).map(|it| it.1).collect();
        let moves = mechanics.rough_stage(state.t, &before).least_motion(&shut, |row| -row.value.variation());
        mechanics.displace(&mut state.y, &moves);
    }

    /// Each island goes on by δt = −δg / g′, bounces, and goes back by δt with the velocities that it then has.
    fn bounce(&self, record: &ImpactRecord, state: &mut State) -> Result<()> {
        let mechanics = &*self.mechanics;
        state.adopt(&record.before);
        if record.solves.is_empty() {
            return Ok(());
        }
        let contacts = mechanics.contacts(&record.contacts)?;
        let rows = rows_with(mechanics, &contacts, state);
        let cause = |row: &Row| (row.value.variation() / -row.rate.value(), bodies_of(row));
        let causes = struck_first(&rows, record).into_iter().map(|row| cause(&rows[row]));
        let delays = mechanics.first_of_each_island(causes, rows.iter().map(bodies_of));
        let shift = |state: &mut State, sign: f64| {
            let slope = state.slope(self)?;
            for (delay, places) in &delays {
                places.iter().for_each(|&at| state.y[at] = state.y[at] + sign * slope[at] * *delay);
            }
            Ok::<_, Error>(())
        };
        shift(state, 1.0)?;
        let (before, rows) = (state.y.clone(), rows_with(mechanics, &contacts, state));
        Impact::new(&mechanics.rough_stage(state.t, &before), rows).resolve(record, Scalar::ONE, state)?;
        shift(state, -1.0)
    }

    /// The slope at the end of a step of `h`, in which the velocities have changed steadily since `start`.
    pub fn slope_after_time_step(&self, start: &[f64], h: f64, end: &[f64], t: f64) -> Result<Vec<f64>> {
        let mut slope = State { t: t.into(), y: end.iter().map(|&it| it.into()).collect() }.slope(self)?;
        let spins = self
            .mechanics
            .bodies
            .iter()
            .filter_map(|it| it.rigid.as_ref())
            .flat_map(|it| it.at + 4..it.at + 7);
        (self.positions()..2 * self.positions())
            .chain(spins)
            .for_each(|at| slope[at] = (end[at] - start[at]) / h);
        Ok(slope)
    }
}
