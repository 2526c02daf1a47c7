//! The Jacobian of the motion where bodies turn or constraints hold.

use nalgebra::Quaternion;

use super::Dynamics;
use crate::constraints::{
    Bodies, ConstraintSystem, Owner, Row, RowKind, active_rows, halves, rate_index, rate_indices,
};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, parts_of, quaternion};
use crate::model::{Columns, Model, SPIN};
use crate::numerics::{central_jacobian, is_finite, largest};
use crate::ode::{Entry, Jacobian, Manifold, Rates};
use crate::sensitivity::motion_jacobian;
use crate::thresholds::MAX_BODIES_FOR_DIFFERENCES;

/// The indices of the state that belong to a body.
fn indices(model: &Model, body: usize) -> impl Iterator<Item = usize> {
    let len = model.body_count();
    let spin = model.spin_index(body, len).into_iter().flat_map(|at| at..at + SPIN);
    (0..6).map(move |part| part * len + body).chain(spin)
}

/// The row counts from the end of the positions, and the column from the start of the state.
fn add_slope(out: &mut Jacobian, positions: usize, (row, column): (usize, usize), slope: f64) {
    let (column, by_position, by_value) =
        column.checked_sub(positions).map_or((column, slope, 0.0), |column| (column, 0.0, slope));
    out.entries.extend((slope != 0.0).then_some(Entry {
        row: row as u32,
        column: column as u32,
        by_position,
        by_value,
    }));
}

type RatesOf<'a> = fn(&mut Dynamics<'a>, f64, &[f64], &mut [f64]) -> Result<()>;

impl<'a> Dynamics<'a> {
    pub fn add_jacobian(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        let (cx, len, is_bound) = (self.solver.cx, self.solver.cx.body_count(), self.is_bound());
        let has_penalties = !self.solver.penalties.is_empty();
        out.lacks_energy = cx.variables.len() > 0 || is_bound || (self.is_constrained() && !has_penalties);
        let has_whole = is_bound && len <= MAX_BODIES_FOR_DIFFERENCES;
        // The rough one lacks the stiffness of a slip that ends.
        out.is_rough = has_whole && out.may_be_rough && !has_penalties && self.active.contacts.is_empty();
        if has_whole && !out.is_rough {
            let free = self.solver.forces.free_rows();
            let columns =
                free.flat_map(|body| indices(cx, body)).chain(6 * len..6 * len + cx.variables.len());
            return self.add_whole(t, y, &columns.collect::<Vec<_>>(), out);
        }
        self.solver.forces.at_stage(cx, t, y, |forces, stage| forces.linearise(stage, out))?;
        let mut turning: Vec<usize> = self.solver.forces.rows_that_turn_bodies().collect();
        if !turning.is_empty() {
            turning.sort_unstable();
            turning.dedup();
            out.expand_pairs().retain(|it| {
                it.column as usize >= 3 * len || turning.binary_search(&(it.column as usize % len)).is_err()
            });
            if self.solver.forces.others_couple_bodies || cx.variables.len() > 0 {
                let columns: Vec<usize> = turning.iter().flat_map(|&body| indices(cx, body)).collect();
                self.add_differences(t, y, &columns, Self::rates_for_differences, out)?;
            } else {
                self.add_own_differences(t, y, &turning, out)?;
            }
            self.weight_spins(out);
        }
        self.solver.forces.at_stage(cx, t, y, |forces, stage| forces.linearise_turning(stage, out))?;
        self.solver.penalties.iter().for_each(|penalty| penalty.add_jacobian(&y[3 * len..], out));
        if is_bound {
            self.add_active_rows(t, y, out)?;
        } else if has_penalties && !cx.settings.planar {
            self.weigh_by_inertia(y, out);
        }
        if !self.solver.forces.locked_rows.is_empty() {
            let is_locked = |at: usize| at < 3 * len && cx.bodies.items()[at % len].lock.pos[at / len];
            out.expand_pairs()
                .retain(|entry| !is_locked(entry.row as usize) && !is_locked(entry.column as usize));
        }
        if cx.settings.planar {
            let is_across = |index: u32| (2 * len..3 * len).contains(&(index as usize));
            out.expand_pairs().retain(|entry| !is_across(entry.row) && !is_across(entry.column));
        }
        Ok(())
    }

    /// Exactly, unless something has no formula.
    fn add_whole(&mut self, t: f64, y: &[f64], columns: &[usize], out: &mut Jacobian) -> Result<()> {
        let exact = self
            .solver
            .penalties
            .is_empty()
            .then(|| motion_jacobian(&self.solver, self.active, (t, y), columns));
        match exact.map(|it| it.map_err(Error::unless_fatal)) {
            Some(Ok(slopes)) if is_finite(&slopes) => {
                for (at, slope) in slopes.into_iter().enumerate() {
                    add_slope(
                        out,
                        self.positions(),
                        (at / columns.len(), columns[at % columns.len()]),
                        slope,
                    );
                }
                Ok(())
            }
            Some(Err(Err(fatal))) => Err(fatal),
            _ => self.add_differences(t, y, columns, Self::acceleration, out),
        }
    }

    fn add_differences(
        &mut self,
        t: f64,
        y: &[f64],
        columns: &[usize],
        rates: RatesOf<'a>,
        out: &mut Jacobian,
    ) -> Result<()> {
        let (positions, mut state) = (3 * self.solver.cx.body_count(), y.to_vec());
        let start: Vec<f64> = columns.iter().map(|&index| y[index]).collect();
        let evaluate = |values: &[f64], found: &mut [f64]| {
            columns.iter().zip(values).for_each(|(&index, &value)| state[index] = value);
            self.check_interrupt()?;
            rates(self, t, &state, found)
        };
        central_jacobian(&start, y.len() - positions, evaluate, &mut |row, place, slope| {
            if row + 1 < y.len() - positions {
                add_slope(out, positions, (row, columns[place]), slope);
            }
        })
    }

    fn rates_for_differences(&mut self, t: f64, y: &[f64], out: &mut [f64]) -> Result<()> {
        self.solver
            .forces
            .at_stage(self.solver.cx, t, y, |forces, stage| forces.rates_for_differences(stage, out))
    }

    /// Where each of these rigid bodies feels only its own motion, one difference serves them all.
    fn add_own_differences(&mut self, t: f64, y: &[f64], bodies: &[usize], out: &mut Jacobian) -> Result<()> {
        let (positions, mut state) = (self.positions(), y.to_vec());
        let places: Vec<Vec<usize>> =
            bodies.iter().map(|&body| indices(self.solver.cx, body).collect()).collect();
        let floors: Vec<f64> = places.iter().map(|own| 1e-3 * largest(own.iter().map(|&at| y[at]))).collect();
        let mut sides = [vec![0.0; y.len() - positions], vec![0.0; y.len() - positions]];
        for part in 0..6 + SPIN {
            let h = |body: usize| f64::EPSILON.cbrt() * y[places[body][part]].abs().max(floors[body]);
            for (sign, side) in [-1.0, 1.0, 0.0].into_iter().zip(0..) {
                (0..bodies.len())
                    .for_each(|body| state[places[body][part]] = y[places[body][part]] + sign * h(body));
                sides.get_mut(side).map(|rates| self.rates_for_differences(t, &state, rates)).transpose()?;
            }
            for (body, own) in places.iter().enumerate() {
                for row in own[3..].iter().map(|at| at - positions) {
                    add_slope(
                        out,
                        positions,
                        (row, own[part]),
                        (sides[1][row] - sides[0][row]) / (2.0 * h(body)),
                    );
                }
            }
        }
        Ok(())
    }

    /// With these, the rows of ω are nearly symmetric, and those of the rotations hardly count.
    fn weight_spins(&self, out: &mut Jacobian) {
        for (_, body) in self.solver.forces.free_spins() {
            let moment = self.solver.cx.bodies.items()[body].inertia().trace() / 3.0;
            if let Some(at) = rate_index(self.solver.cx, body, 3) {
                out.weights[at - 4..at].fill(1e-6 * moment);
                out.weights[at..at + 3].fill(moment);
            }
        }
    }

    /// Turns the rows of ω into torques over their weights, so that a line search can follow the energy.
    fn weigh_by_inertia(&self, y: &[f64], out: &mut Jacobian) {
        let (cx, mut ratios) = (self.solver.cx, rustc_hash::FxHashMap::default());
        for (_, body) in self.solver.forces.free_spins() {
            let (Some(at), inertia) = (rate_index(cx, body, 3), cx.bodies.items()[body].inertia()) else {
                continue;
            };
            let rot = cx.spin_in(body, Columns::compact(y, cx.body_count())).0.to_rotation_matrix();
            let ratio = rot * inertia * rot.transpose() / out.weights[at];
            for (row, col) in (0..9).map(|part| (part % 3, part / 3)) {
                out.inertia.push((
                    (at + row) as u32,
                    (at + col) as u32,
                    ratio[(row, col)] - f64::from(row == col),
                ));
            }
            ratios.extend((0..3).map(|col| ((at + col) as u32, (at as u32, ratio.column(col).into_owned()))));
        }
        for place in (0..out.entries.len()).take_while(|_| !ratios.is_empty()) {
            let entry = out.entries[place];
            let Some(&(first, column)) = ratios.get(&entry.row) else { continue };
            let part = |at: u32| {
                let share = column[at as usize];
                Entry {
                    row: first + at,
                    by_position: share * entry.by_position,
                    by_value: share * entry.by_value,
                    ..entry
                }
            };
            out.entries[place] = part(0);
            out.entries.extend([part(1), part(2)]);
        }
    }

    /// Each active row is a large mass along itself, and a taut rod is stiff across itself by T / L.
    /// That leaves out the rows' turning, which Newton's method makes up for.
    fn add_active_rows(&mut self, t: f64, y: &[f64], out: &mut Jacobian) -> Result<()> {
        const PENALTY: f64 = 1e7;
        let (cx, mut system, mut forces) = (self.solver.cx, ConstraintSystem::default(), Vec::new());
        self.solver.read_active(self.active, t, y, &mut system)?;
        self.solver.accelerate(t, y, &mut system)?;
        self.solver.constraints.equalities.react(self.active, &mut system, &mut forces)?;
        let (bodies, active) = (&system.bodies, self.active);
        let parts = |body: usize| rate_indices(cx, body);
        for (index, row) in active_rows(&system.rows, active, false) {
            let weight = row.mobility(bodies);
            let free = || row.entries.iter().filter(|(body, _)| bodies.mass.is_free(*body) && weight > 0.0);
            out.make_room(36 * free().count().pow(2))?;
            let across = transverse_stiffness(cx, row, forces[index]);
            for ((body, own), (other, theirs)) in
                free().flat_map(|own| free().map(move |theirs| (own, theirs)))
            {
                let inertia =
                    if let RowKind::Armature { inertia, .. } = row.kind { inertia } else { PENALTY / weight };
                let response = inertia * bodies.mass.response(*body, own);
                let pull = if body == other { -1.0 } else { 1.0 } * self.solver.forces.inverse_masses[*body];
                for ((part, row), (by, column)) in
                    parts(*body).flat_map(|own| parts(*other).map(move |theirs| (own, theirs)))
                {
                    out.inertia.push((row, column, response[part] * theirs[by]));
                    if let (Some(across), true) = (across, part.max(by) < 3) {
                        let by_position = pull * across[(part, by)];
                        out.entries.push(Entry { row, column, by_position, by_value: 0.0 });
                    }
                }
            }
        }
        system.rows.iter().try_for_each(|row| add_gains(cx, bodies, row, y, out))?;
        out.drop_weights();
        Ok(())
    }
}

/// A joint's effort falls by k for each unit of its coordinate, and by its damping for each unit of its speed.
fn add_gains(model: &Model, bodies: &Bodies, row: &Row, y: &[f64], out: &mut Jacobian) -> Result<()> {
    let (Owner::Joint(joint), RowKind::Effort(_)) = (row.owner, row.kind) else { return Ok(()) };
    let ([k, damping], len) = (model.joints.items()[joint].options.gains(), model.body_count());
    let free =
        || row.entries.iter().filter(|(body, _)| bodies.mass.is_free(*body) && [k, damping] != [0.0; 2]);
    out.make_room(60 * free().count().pow(2))?;
    for ((body, own), (other, theirs)) in free().flat_map(|own| free().map(move |theirs| (own, theirs))) {
        let response = bodies.mass.response(*body, own);
        for (part, row) in rate_indices(model, *body) {
            let mut add = |column: usize, slope: f64| {
                add_slope(out, 3 * len, (row as usize, column), -response[part] * slope)
            };
            rate_indices(model, *other).for_each(|(by, at)| add(3 * len + at as usize, damping * theirs[by]));
            (0..3).for_each(|axis| add(axis * len + other, k * theirs[axis]));
            // A change δq of the quaternion is a turn by 2 δq q*.
            if let Some(at) = model.spin_index(*other, len) {
                let slopes = Quaternion::from_imag(2.0 * k * halves(theirs).1) * quaternion(&y[at..]);
                (at..).zip(parts_of(&slopes)).for_each(|(column, slope)| add(column, slope));
            }
        }
    }
    Ok(())
}

fn transverse_stiffness(model: &Model, row: &Row, tension: f64) -> Option<Mat3> {
    let length = match row.owner {
        Owner::Joint(joint) => model.joints.items()[joint].options.length?,
        Owner::Spring(spring) => model.springs.items()[spring].longest(),
        Owner::Contact(_) => return None,
    };
    let along = row.direction();
    Some(tension.max(0.0) / length * (Mat3::identity() - along * along.transpose()))
}
