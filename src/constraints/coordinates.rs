//! Joint coordinates as rows: to pose a closed loop, and for the efforts that a motion needs.

use rustc_hash::FxHashSet;

use super::bodies::{Bodies, six};
use super::following::follow;
use super::joints::JointRows;
use super::{CLOSE, ConstraintSolver, ConstraintSystem, LOOSE, Owner, Row, RowKind};
use crate::error::{Error, Result};
use crate::model::Stage;
use crate::numerics::{DisjointSets, Equalities, Law, Six, largest};
use crate::platform::budget;

/// A joint by its place, with the value and the rate that its coordinate is to have.
pub(crate) type Target = (usize, [f64; 2]);

/// M⁻¹ Jᵀ λ
fn changes_by_body(solved: &Equalities, bodies: &Bodies) -> Vec<Six> {
    let mut changes = vec![Six::zeros(); bodies.frames.len()];
    bodies.mass.motions(solved.moves()).for_each(|(body, change)| changes[body] = change);
    changes
}

/// These take a compact state, and joints that have a coordinate and are not broken.
impl ConstraintSolver<'_> {
    /// The joints' rows, but for limits and motors that may give way. The last are the coordinates of these `joints`,
    /// as bilateral rows, in place of all that drives them.
    fn read_coordinates(&mut self, t: f64, y: &[f64], joints: &[usize]) -> Result<ConstraintSystem> {
        let (cx, mut system) = (self.cx, ConstraintSystem::default());
        let mut passive: Vec<bool> =
            cx.joints.items().iter().map(|it| it.options.actuator.is_some()).collect();
        joints.iter().for_each(|&joint| passive[joint] = true);
        let stage = &Stage::compact(cx, t, y);
        self.forces.follow_masses(stage.motion);
        system.bodies.read(stage, self.forces, &self.constraints.colliders.planes);
        let mut out = JointRows {
            passive: &passive,
            ..JointRows::new(stage, self.forces, &system.bodies, self.may_overshoot, &mut system.rows)
        };
        out.add_joints(true)?;
        let mut coordinates = out.coordinates;
        system.rows.retain(|row| row.is_rigid() || matches!(row.kind, RowKind::Effort(_)));
        for &joint in joints {
            let lacking = || {
                Error::invalid(format!(
                    "{} acts on a joint that is broken",
                    cx.describe_joint(&cx.joints.items()[joint])
                ))
            };
            system.rows.push(coordinates[joint].take().ok_or_else(lacking)?);
        }
        budget::spend(system.rows.len()).map(|()| system)
    }

    /// Moves the bodies until the coordinates are as wanted, by Newton's method. The first gets there in short steps, so
    /// that a loop keeps to its branch. False if it can't.
    pub fn pose(&mut self, t: f64, y: &mut [f64], targets: &[Target]) -> Result<bool> {
        /// In radians, or as a share of the joint's size.
        const STEP: f64 = 0.05;
        const MAX_STEPS: f64 = 4000.0;
        const MAX_ROUNDS: usize = 30;
        let (cx, active) = (self.cx, self.constraints.bilateral());
        let joints: Vec<usize> = targets.iter().map(|it| it.0).collect();
        let mut system = self.read_coordinates(t, y, &joints)?;
        let driven = &system.rows[system.rows.len() - joints.len()];
        let way = targets[0].1[0] - driven.value;
        let steps = (way.abs() / (STEP * driven.size())).ceil().max(1.0);
        if steps > MAX_STEPS {
            return Err(Error::invalid("a joint in a closed loop can't be moved so far at once")
                .with_help("set a nearer value first"));
        }
        let holds = |row: &&Row| row.kind == RowKind::Bilateral;
        for left in (0..steps as usize).rev() {
            cx.host.check_interrupt()?;
            for round in 0.. {
                system = self.read_coordinates(t, y, &joints)?;
                let first = system.rows.len() - joints.len();
                for (row, (_, [value, rate])) in system.rows[first..].iter_mut().zip(targets) {
                    (row.value, row.rate) = (row.value - value, row.rate - rate);
                }
                system.rows[first].value += way * left as f64 / steps;
                let rows = system.rows.iter().filter(holds);
                let worst = largest(rows.clone().map(|row| row.value / row.tolerance));
                if worst <= CLOSE || (worst <= LOOSE && (left > 0 || round == MAX_ROUNDS)) {
                    break;
                }
                if round == MAX_ROUNDS || !worst.is_finite() {
                    return Ok(false);
                }
                let solved =
                    self.constraints
                        .equalities
                        .solve(&active, true, &system.bodies, rows, |row| -row.value)?;
                system.shift(cx, solved.moves(), 1.0, y);
            }
            cx.update_coordinates(y);
        }
        let rows = system.rows.iter().filter(holds);
        let solved =
            self.constraints
                .equalities
                .solve(&active, false, &system.bodies, rows.clone(), |row| -row.rate)?;
        let changes = changes_by_body(solved, &system.bodies);
        system.kick(cx, solved.moves(), y);
        let speeds = system.bodies.frames.iter().map(|frame| six(frame.vel, frame.omega).amax());
        let scale = largest(speeds.chain(targets.iter().map(|it| it.1[1])));
        Ok(largest(rows.map(|row| row.rate + row.times(&changes))) <= 1e-6 * scale)
    }

    /// The second derivative of a joint's coordinate, where joints and contacts put these `loads` on the bodies.
    pub fn coordinate_acceleration(
        &mut self,
        t: f64,
        y: &[f64],
        joint: usize,
        loads: Vec<Six>,
    ) -> Result<f64> {
        let mut system = ConstraintSystem { known_loads: loads, ..self.read_coordinates(t, y, &[joint])? };
        system.rows.drain(..system.rows.len() - 1);
        self.accelerate(t, y, &mut system)?;
        follow(&system.followers, &mut system.bodies, &mut system.rows, &mut Vec::new());
        Ok(system.rows[0].acceleration(&system.bodies))
    }

    /// The efforts that give these joints these accelerations.
    pub fn inverse_dynamics(
        &mut self,
        t: f64,
        y: &[f64],
        joints: &[usize],
        wanted: &[f64],
    ) -> Result<Vec<f64>> {
        self.refuse_bounded_rows(t, y, joints)?;
        let mut system = self.read_coordinates(t, y, joints)?;
        self.accelerate(t, y, &mut system)?;
        follow(&system.followers, &mut system.bodies, &mut system.rows, &mut Vec::new());
        let first = system.rows.len() - joints.len();
        system.rows[first..].iter_mut().zip(wanted).for_each(|(row, wanted)| row.bias -= wanted);
        self.efforts(&system, joints.len())
    }

    /// Column j has the efforts that give joint j an acceleration of 1, at rest and with no forces.
    pub fn mass_matrix(&mut self, t: f64, y: &[f64], joints: &[usize]) -> Result<Vec<Vec<f64>>> {
        budget::reserve(joints.len() * joints.len(), 32)?;
        self.refuse_bounded_rows(t, y, joints)?;
        let mut system = self.read_coordinates(t, y, joints)?;
        system.bodies.accelerations = vec![Six::zeros(); system.bodies.frames.len()];
        let first = system.rows.len() - joints.len();
        let column = |driven: usize| {
            self.cx.host.check_interrupt().and_then(|()| budget::spend(system.rows.len()))?;
            system.rows.iter_mut().enumerate().for_each(|(at, row)| row.bias = -f64::from(at == driven));
            self.efforts(&system, joints.len())
        };
        let columns = (first..first + joints.len()).map(column).collect::<Result<Vec<_>>>()?;
        // Rounding leaves it not quite symmetric.
        let row = |i: usize| (0..joints.len()).map(|j| (columns[i][j] + columns[j][i]) / 2.0).collect();
        Ok((0..joints.len()).map(row).collect())
    }

    /// Whether a taut rope, a limit or a weak motor holds depends on the motion, so there is no one answer beside them.
    fn refuse_bounded_rows(&mut self, t: f64, y: &[f64], joints: &[usize]) -> Result<()> {
        let (mut system, mut sets) = (ConstraintSystem::default(), DisjointSets::new(self.cx.body_count()));
        self.read_joints(t, y, &mut system)?;
        let listed: FxHashSet<usize> = joints.iter().copied().collect();
        let is_listed = |row: &Row| matches!(row.owner, Owner::Joint(joint) if listed.contains(&joint));
        let free = |row: &Row| {
            Vec::from_iter(row.entries.iter().map(|it| it.0).filter(|&it| system.bodies.mass.is_free(it)))
        };
        for row in system.rows.iter().filter(|row| row.is_rigid()) {
            free(row).windows(2).for_each(|pair| sets.join(pair[0], pair[1]));
        }
        let mechanisms: FxHashSet<usize> = system
            .rows
            .iter()
            .filter(|row| is_listed(row) && row.is_rigid())
            .flat_map(free)
            .map(|it| sets.root(it))
            .collect();
        let is_bounded = |row: &Row| row.is_touching() || matches!(row.law(1.0, true), Law::Within(_));
        let mut bounded = system.rows.iter().filter(|row| is_bounded(row) && !is_listed(row));
        match bounded.find(|row| free(row).into_iter().any(|it| mechanisms.contains(&sets.root(it)))) {
            Some(row) => Err(Error::invalid(format!(
                "{} may hold or give way, so the efforts have no one value",
                system.describe(self.cx, row.owner)
            ))
            .with_help(
                "list a joint that is at a limit or has a `max_force` too, and use a `rod` for a taut rope",
            )),
            None => Ok(()),
        }
    }

    /// The multipliers of so many last rows, where no rigid row accelerates.
    fn efforts(
        &mut self,
        ConstraintSystem { bodies, rows, .. }: &ConstraintSystem,
        count: usize,
    ) -> Result<Vec<f64>> {
        let (active, rigid) = (self.constraints.bilateral(), rows.iter().filter(|row| row.is_rigid()));
        let solved = self
            .constraints
            .equalities
            .solve(&active, false, bodies, rigid.clone(), |row| -row.acceleration(bodies))?;
        let changes = changes_by_body(solved, bodies);
        let scale = largest(rigid.clone().map(|row| row.acceleration(bodies)));
        if largest(
            rigid.filter(|row| !row.is_armature()).map(|row| row.acceleration(bodies) + row.times(&changes)),
        ) > 1e-6 * scale
        {
            return Err(Error::invalid("these joints can't move independently of each other").with_help(
                "list only joints that can move; of a closed loop, one for each freedom, and any with a motor",
            ));
        }
        Ok(solved.multipliers[solved.multipliers.len() - count..].into())
    }
}
