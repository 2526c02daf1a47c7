//! The Jacobian of the motion where bodies turn or constraints hold.

use super::Restraint;
use super::bodies::{rate_index, rate_indices};
use super::mode::State;
use super::rows::{Owner, Row};
use super::survey::Survey;
use crate::error::Result;
use crate::numerics::central_jacobian;
use crate::ode::{Entry, Jacobian, Linearisation, Manifold, Rates};
use crate::world::dynamics::Dynamics;
use crate::world::rigid::SPIN;
use crate::world::{Mat3, World};

/// Up to this many bodies, differences give the whole Jacobian, constraints included.
const MOST_BY_DIFFERENCES: usize = 24;

/// The indices of the state that belong to a body.
fn indices(world: &World, body: usize) -> impl Iterator<Item = usize> {
    let len = world.body_count();
    (0..6)
        .map(move |part| part * len + body)
        .chain(world.spin_index(body, len).into_iter().flat_map(|at| at..at + SPIN))
}

impl Restraint {
    /// Without springs, a heap is stiff only for the moments in which a slip ends.
    pub fn is_jacobian_costly(&self, bodies: usize) -> bool {
        let is_heap = self.stiffness == 0.0 && self.colliders.may_meet() && self.colliders.all.len() > 6;
        is_heap || bodies > MOST_BY_DIFFERENCES
    }
}

type RatesOf<'a> = fn(&mut Dynamics<'a>, f64, &[f64], &mut [f64]) -> Result<()>;

impl<'a> Dynamics<'a> {
    pub(in crate::world) fn add_slopes(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        let (world, len, is_bound) = (self.world, self.world.body_count(), self.is_bound());
        let is_cushioned = !self.workspace.restraint.cushions.is_empty();
        out.lacks_energy =
            world.model().variables.len() > 0 || is_bound || (self.is_constrained() && !is_cushioned);
        if is_bound && len <= MOST_BY_DIFFERENCES {
            let free = self.workspace.forces.free_rows();
            let columns = free
                .flat_map(|body| indices(world, body))
                .chain(6 * len..6 * len + world.model().variables.len());
            return self.add_differences(t, y, &columns.collect::<Vec<_>>(), Self::acceleration, out);
        }
        self.at_stage(t, y, |forces, stage| forces.linearise(stage, out))?;
        let mut turning: Vec<usize> = self.workspace.forces.rows_that_turn_bodies().collect();
        if !turning.is_empty() {
            turning.sort_unstable();
            turning.dedup();
            out.spell_out().retain(|it| {
                it.column as usize >= 3 * len || turning.binary_search(&(it.column as usize % len)).is_err()
            });
            let columns: Vec<usize> = turning.iter().flat_map(|&body| indices(world, body)).collect();
            self.add_differences(t, y, &columns, Self::free_acceleration, out)?;
            self.weigh_spins(out);
        }
        self.workspace
            .restraint
            .cushions
            .iter()
            .for_each(|cushion| cushion.add_slopes(world, &y[3 * len..], out));
        if is_bound {
            self.add_held_rows(t, y, out)?;
        }
        if world.settings().planar {
            let is_across = |index: u32| (2 * len..3 * len).contains(&(index as usize));
            out.spell_out().retain(|entry| !is_across(entry.row) && !is_across(entry.column));
        }
        Ok(())
    }

    fn add_differences(
        &mut self,
        t: f64,
        y: &[f64],
        columns: &[usize],
        rates: RatesOf<'a>,
        out: &mut Jacobian,
    ) -> Result<()> {
        let (positions, mut state) = (3 * self.world.body_count(), y.to_vec());
        let start: Vec<f64> = columns.iter().map(|&index| y[index]).collect();
        let evaluate = |values: &[f64], found: &mut [f64]| {
            columns.iter().zip(values).for_each(|(&index, &value)| state[index] = value);
            self.check_interrupt()?;
            rates(self, t, &state, found)
        };
        central_jacobian(&start, y.len() - positions, evaluate, &mut |row, place, slope| {
            let (column, by_position, by_value) = columns[place]
                .checked_sub(positions)
                .map_or((columns[place], slope, 0.0), |column| (column, 0.0, slope));
            if slope != 0.0 && row + 1 < y.len() - positions {
                out.entries.push(Entry { row: row as u32, column: column as u32, by_position, by_value });
            }
        })
    }

    /// With these, the rows of ω are nearly symmetric, and those of the rotations hardly count.
    fn weigh_spins(&self, out: &mut Jacobian) {
        for (_, body) in self.workspace.forces.free_spins() {
            let moment = self.world.model().bodies.items()[body].inertia().trace() / 3.0;
            if let Some(at) = rate_index(self.world, body, 3) {
                out.weights[at - 4..at].fill(1e-6 * moment);
                out.weights[at..at + 3].fill(moment);
            }
        }
    }

    /// Each held row is a great mass along itself, and a taut rod is stiff across itself by T / L.
    /// That leaves out the rows' turning, which Newton's method makes up for.
    fn add_held_rows(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        const GREAT: f64 = 1e7;
        let (world, mut survey, mut forces) = (self.world, Survey::default(), Vec::new());
        self.survey_mode(t, y, &mut survey)?;
        self.accelerate(t, y, &mut survey)?;
        self.workspace.restraint.react(&mut survey, &mut forces)?;
        let (bodies, mode) = (&survey.bodies, &self.workspace.restraint.mode);
        let parts = |body: usize| rate_indices(world, body);
        for (index, row) in
            survey.rows.iter().enumerate().filter(|(index, row)| mode.state(*index, row) == State::Held)
        {
            let weight = row.mobility(bodies);
            let free = || row.entries.iter().filter(|(body, _)| bodies.is_free(*body) && weight > 0.0);
            out.make_room(36 * free().count().pow(2))?;
            let across = tether_stiffness(world, row, forces[index]);
            for ((body, own), (other, theirs)) in
                free().flat_map(|own| free().map(move |theirs| (own, theirs)))
            {
                let response = GREAT / weight * bodies.response(*body, own);
                let pull =
                    if body == other { -1.0 } else { 1.0 } * self.workspace.forces.inverse_masses[*body];
                for ((part, row), (by, column)) in
                    parts(*body).flat_map(|own| parts(*other).map(move |theirs| (own, theirs)))
                {
                    out.inertia.push((row, column, response[part] * theirs[by]));
                    if let (Some(across), true) = (across, part.max(by) < 3) {
                        out.entries.push(Entry {
                            row,
                            column,
                            by_position: pull * across[(part, by)],
                            by_value: 0.0,
                        });
                    }
                }
            }
        }
        out.drop_weights();
        Ok(())
    }
}

fn tether_stiffness(world: &World, row: &Row, tension: f64) -> Option<Mat3> {
    let length = match row.owner {
        Owner::Joint(joint) => world.model().joints.items()[joint].fitting.length?,
        Owner::Spring(spring) => world.model().springs.items()[spring].longest(),
        Owner::Site(_) => return None,
    };
    let along = row.direction();
    Some(tension.max(0.0) / length * (Mat3::identity() - along * along.transpose()))
}
