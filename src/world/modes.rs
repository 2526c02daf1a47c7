//! Small vibrations about the present state.
//!
//! With the multipliers λ held, the stiffness is K = −∂(F + Jᵀλ)/∂q. The modes solve K u = ω² M u, among the u with J u = 0.

use std::f64::consts::TAU;

use super::World;
use crate::constraints::{
    ActiveSet, ConstraintSolver, ConstraintSystem, RowKind, displace, halves, normal_row, six,
};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::kernel::tracking;
use crate::model::{Columns, Loads, Tracks};
use crate::numerics::linear::modes::Eigenproblem;
use crate::numerics::{Six, largest};
use crate::sensitivity::{Expressions, Mechanics, read_state};
use crate::thresholds::MAX_FREEDOMS_FOR_ALL_MODES;

/// What [`World::modes`] finds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Modes {
    /// In Hz, ascending. A free motion has 0.
    pub frequencies: Vec<f64>,
    /// For each mode, a displacement for each of [`World::bodies`]. The longest has length 1, unless the bodies only turn.
    pub shapes: Vec<Vec<Vec3>>,
    /// The rotation vectors that go with those.
    pub turns: Vec<Vec<Vec3>>,
}

/// A body's row, and how it moves for a unit of this coordinate, in which its mass is 1.
type Freedom = (usize, Six);

/// (row, column, value)
type Entries = Vec<(u32, u32, f64)>;

impl World {
    /// The `count` slowest small vibrations about the present positions, or all of them. Joints and resting contacts
    /// hold, and damping plays no part. An unstable state is an error.
    pub fn modes(&self, count: Option<usize>) -> Result<Modes> {
        if self.content.contact.surface_forces().next().is_some() {
            let error = Error::invalid("`modes` can't hold the contacts of a surface's triangles");
            return Err(error.with_help(
                "pin the particles that rest on something, and give the surface `collide: false`",
            ));
        }
        let mut rest = self.fork();
        rest.apply_removals();
        let mut rest = rest.frozen();
        rest.as_one_call(|rest| {
            tracking::record(|| rest.resolve_impacts())?;
            rest.with_fresh_solver(|solver| rest.modes_at_rest(solver, count))
        })
    }

    fn modes_at_rest(&self, mut solver: ConstraintSolver, count: Option<usize>) -> Result<Modes> {
        let (t, y, len) = (self.time(), &self.content.motion.y, self.body_count());
        let (system, forces) = solver.reactions(t, y, self.content.contact.is_rough)?;
        let mass = &system.bodies.mass;
        let coordinates = (0..len)
            .flat_map(|body| (0..6).map(move |part| (body, mass.unscale(body, &Six::ith(part, 1.0)))));
        let is_allowed =
            |(body, by): &Freedom| mass.scale(*body, by) != Six::zeros() && !(self.planar() && by[2] != 0.0);
        let freedoms: Vec<Freedom> = coordinates.filter(is_allowed).collect();
        let (active, size) = (
            ActiveSet { contacts: system.contacts.clone(), ..ActiveSet::default() },
            self.model().finest_length(),
        );
        let (slopes, precision) = match self.exact_stiffness(&solver, &active, &forces, &freedoms) {
            Err(error) if error.is_fatal() || freedoms.len() > MAX_FREEDOMS_FOR_ALL_MODES => {
                return Err(error);
            }
            Err(_) => (self.stiffness_by_differences(&mut solver, &active, &forces, &freedoms)?, 1e-8),
            Ok(slopes) => (slopes, 1e-13),
        };
        let stiffness: Entries =
            slopes.iter().flat_map(|&(a, b, slope)| [(a, b, -slope / 2.0), (b, a, -slope / 2.0)]).collect();
        // What is left of the accelerations, as after `equilibrium`, makes a free motion seem a little stiff.
        let bound = Eigenproblem::bound(&stiffness, freedoms.len()).max(self.gravity().norm() / size);
        let unrest = largest(
            (0..len)
                .filter(|&body| mass.is_free(body))
                .map(|body| system.bodies.accelerations[body].xyz().norm()),
        );
        let zero = precision * bound + (10.0 * unrest / size).min(1e-9 * bound);
        let rows = held_rows(&system, &forces, &freedoms);
        // A slender rod buckles by a mode that is very soft beside its others.
        let noise = if rows.is_empty() {
            (1e2 * (precision * bound + unrest / size)).min(1e-7 * bound)
        } else {
            1e-7 * bound
        };
        let problem = Eigenproblem {
            size: freedoms.len() + system.rows.iter().filter(|row| row.is_armature()).count(),
            stiffness,
            rows,
            noise,
        };
        let found = problem.least(count)?.ok_or_else(|| {
            Error::invalid("this state is unstable, so it has no small vibrations")
                .with_help("call `equilibrium()` first")
        })?;
        let frequencies = found
            .values
            .iter()
            .map(|&square| if square > zero { square.sqrt() / TAU } else { 0.0 })
            .collect();
        let (shapes, turns) =
            found.vectors.column_iter().map(|it| shape_of(it.as_slice(), &freedoms, len, size)).unzip();
        Ok(Modes { frequencies, shapes, turns })
    }

    fn exact_stiffness(
        &self,
        solver: &ConstraintSolver,
        active: &ActiveSet,
        forces: &[f64],
        freedoms: &[Freedom],
    ) -> Result<Entries> {
        tracking::record(|| {
            let (tracks, layout) =
                (&Tracks::default(), (&solver.forces.inverse_masses[..], solver.constraints.ropes()));
            let state = read_state(self.model(), tracks, self.time(), self.content.motion.columns());
            Mechanics::new(solver.cx, tracks, &mut Expressions::default(), layout)?.slopes_of_loads(
                &state,
                &active.contacts,
                forces,
                freedoms,
            )
        })
    }

    fn stiffness_by_differences(
        &self,
        solver: &mut ConstraintSolver,
        active: &ActiveSet,
        forces: &[f64],
        freedoms: &[Freedom],
    ) -> Result<Entries> {
        let (cx, t, len, mut entries) = (solver.cx, self.time(), self.body_count(), Entries::new());
        let mut loads_after = |body: usize, by: Six| {
            let (mut y, mut pushes, mut system) =
                (self.content.motion.y.clone(), vec![0.0; 3 * len], ConstraintSystem::default());
            displace(cx, body, &by, &mut y);
            solver.forces.at_stage(cx, t, &y, |forces, stage| {
                forces.add_to(stage, &mut Loads::new(&mut pushes, len), false)
            })?;
            let torque = |body: usize| {
                cx.bodies.items()[body].spin.map_or(Vec3::zeros(), |at| solver.forces.torques.0[at as usize])
            };
            let mut loads: Vec<Six> =
                (0..len).map(|body| six(Columns::compact(&pushes, len).pos(body), torque(body))).collect();
            solver.read_active(active, t, &y, &mut system)?;
            for (row, held) in system.rows.iter().zip(forces) {
                let force = if let RowKind::Effort(effort) = &row.kind { effort } else { held };
                row.entries
                    .iter()
                    .filter(|it| it.0 < len)
                    .for_each(|(body, entry)| loads[*body] += *force * entry);
            }
            Ok::<_, Error>(loads)
        };
        for (&(body, by), column) in freedoms.iter().zip(0..) {
            cx.host.check_interrupt()?;
            let h = 1e-5 / (halves(&by).0.norm() / cx.finest_length()).max(halves(&by).1.norm());
            let (ahead, behind) = (loads_after(body, h * by)?, loads_after(body, -h * by)?);
            let slopes = freedoms
                .iter()
                .zip(0..)
                .map(|(&(body, by), row)| (row, column, by.dot(&(ahead[body] - behind[body])) / (2.0 * h)));
            entries.extend(slopes.filter(|it| it.2 != 0.0));
        }
        Ok(entries)
    }
}

/// The rows that hold, in the coordinates of the freedoms and then of the rotors.
fn held_rows(system: &ConstraintSystem, forces: &[f64], freedoms: &[Freedom]) -> Vec<Vec<(u32, f64)>> {
    let is_pressed = |row: usize| {
        let owner = system.rows[row].owner;
        forces[row] > 0.0 || (owner.is_contact() && system.rows[row].is_touching())
    };
    let holds = |index: usize| match system.rows[index].kind {
        RowKind::Bilateral | RowKind::Armature { .. } => true,
        RowKind::Motor(most) => forces[index].abs() < most,
        RowKind::Unilateral { .. } => is_pressed(index),
        RowKind::Friction(_) => is_pressed(normal_row(&system.rows, index)),
        RowKind::SecondFriction => is_pressed(normal_row(&system.rows, index - 1)),
        RowKind::Effort(_) => false,
    };
    let mut rotors = freedoms.len() as u32..;
    let scaled = |index: usize| {
        let of_body = |&(body, entry): &(usize, Six)| {
            let own = freedoms.partition_point(|it| it.0 < body)..freedoms.partition_point(|it| it.0 <= body);
            own.map(move |at| (at as u32, freedoms[at].1.dot(&entry), freedoms[at].1.norm() * entry.norm()))
        };
        let rotor = match system.rows[index].kind {
            RowKind::Armature { inertia, .. } => {
                Some((rotors.next().unwrap_or_default(), inertia.sqrt().recip(), 0.0))
            }
            _ => None,
        };
        let parts: Vec<_> = system.rows[index]
            .entries
            .iter()
            .flat_map(of_body)
            .filter(|it| it.1.abs() > 1e-13 * it.2)
            .chain(rotor)
            .collect();
        let length = parts.iter().map(|it| it.1 * it.1).sum::<f64>().sqrt();
        parts.into_iter().map(|it| (it.0, it.1 / length)).collect::<Vec<_>>()
    };
    (0..system.rows.len()).filter(|&index| holds(index)).map(scaled).filter(|row| !row.is_empty()).collect()
}

/// The displacements and the turns of a mode. A radian counts as `size`.
fn shape_of(coordinates: &[f64], freedoms: &[Freedom], len: usize, size: f64) -> (Vec<Vec3>, Vec<Vec3>) {
    let mut moves = vec![Six::zeros(); len];
    freedoms.iter().zip(coordinates).for_each(|(&(body, by), &amount)| moves[body] += amount * by);
    let (shape, turns): (Vec<Vec3>, Vec<Vec3>) = moves.iter().map(halves).unzip();
    let longest = |all: &[Vec3]| largest(all.iter().map(Vec3::norm));
    let main = if longest(&shape) > 1e-7 * size * longest(&turns) { &shape } else { &turns };
    let first = main.iter().find(|it| it.norm() >= (1.0 - 1e-9) * longest(main)).copied().unwrap_or_default();
    let scale = first[first.iamax()].signum() / first.norm();
    [shape, turns].map(|all| all.into_iter().map(|it| (scale * it).add_scalar(0.0)).collect()).into()
}
