//! The impulses of contacts, limits, motors, friction, gears and loops within a step.

use rustc_hash::FxHashMap;

use crate::constraints::{
    Configuration, ConstraintSystem, ContactForce, Impulses, JointTrees, Owner, Row, RowKind, TreeLoads, slip,
};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::Context;
use crate::numerics::{BlockRows, Law, Six, largest, sweep_laws};

/// The overlap that is left as it is, as a share of the size of what overlaps.
const SLOP: f64 = 1e-4;

/// The forces of the last step. That of a joint's row is kept as a contact of the joint with itself, whose point has
/// the row's number as its x.
pub(super) struct WarmStart<'a> {
    contacts: &'a [ContactForce],
    joints: FxHashMap<RowKey, f64>,
}

/// A joint's place, and the number of one of its rows.
type RowKey = (usize, usize);

/// The numbers of the rows along a coordinate. Those of a joint that is left as rows follow.
const LOW: usize = 0;
const HIGH: usize = 1;
const MOTOR: usize = 2;
const FRICTION: usize = 3;
const OTHERS: usize = 4;

/// Those of the system's rows that belong to joints.
fn keys_of(rows: &[Row]) -> impl Iterator<Item = (RowKey, &Row)> {
    let owned = rows.chunk_by(|a, b| a.owner == b.owner).flat_map(|own| own.iter().enumerate());
    owned.map_while(|(at, row)| {
        if let Owner::Joint(joint) = row.owner { Some(((joint, OTHERS + at), row)) } else { None }
    })
}

impl<'a> WarmStart<'a> {
    pub fn new(all: &'a [ContactForce]) -> Self {
        let (contacts, joints) =
            all.split_at(all.iter().position(|it| it.0[0] == it.0[1]).unwrap_or(all.len()));
        Self {
            contacts,
            joints: joints
                .iter()
                .map(|ContactForce([joint, _], at, force)| ((*joint, at[0] as usize), force[0]))
                .collect(),
        }
    }

    fn force(&self, key: RowKey) -> f64 {
        self.joints.get(&key).copied().unwrap_or(0.0)
    }

    /// Adds them all, as a guess at those of this step. `rows` are those of the joints that are left as rows.
    pub fn add_to(&self, trees: &JointTrees, rows: &[Row], loads: &mut TreeLoads) {
        for &ContactForce([a, b], point, force) in self.contacts {
            trees.add_force_at(loads, a, point.into(), force.into());
            trees.add_force_at(loads, b, point.into(), -Vec3::from(force));
        }
        for (key, row) in keys_of(rows) {
            row.entries
                .iter()
                .for_each(|(body, entry)| trees.add_load(loads, *body, &(self.force(key) * entry)));
        }
        for (&(joint, number), &force) in self.joints.iter().filter(|it| it.0.1 < OTHERS) {
            let terms = trees.combination_of(joint).into_iter().flat_map(|it| &it.terms);
            terms.for_each(|&(axis, weight)| {
                loads.efforts[axis] += weight * if number == HIGH { -force } else { force }
            });
        }
    }
}

/// The rows of one step, for the change of the speeds. Those of the system come first.
pub(super) struct Problem {
    matrix: BlockRows,
    laws: Vec<Law>,
    offsets: Vec<f64>,
    pub multipliers: Vec<f64>,
    /// For each row, how far it is beyond what needs no correction; 0 or less if it is not.
    overlaps: Vec<f64>,
    /// Of the rows after the system's.
    keys: Vec<RowKey>,
    /// For each of the system's: the speed at which it is struck, and the share of that which this step takes away.
    approaches: Vec<(f64, f64)>,
}

/// The middle of a step of `h`.
pub(super) struct Middle<'a> {
    pub cx: &'a Context<'a>,
    pub h: f64,
    pub configuration: &'a Configuration,
    /// Those of the start, and how far they may be from them at the end.
    pub speeds: &'a [f64],
    pub reach: &'a [f64],
}

impl Problem {
    /// The system's rows must have the rates of the start.
    pub fn new(
        trees: &mut JointTrees,
        system: &ConstraintSystem,
        at: &Middle,
        warm_start: &WarmStart,
    ) -> Self {
        let room = system.rows.len() + 8;
        let mut problem = Self {
            matrix: BlockRows::with_capacity(room, 4 * room),
            laws: Vec::with_capacity(room),
            offsets: Vec::with_capacity(room),
            multipliers: system.guess(warm_start.contacts, at.h, |_| true),
            overlaps: Vec::with_capacity(room),
            keys: Vec::with_capacity(8),
            approaches: Vec::with_capacity(room),
        };
        keys_of(&system.rows)
            .zip(&mut problem.multipliers)
            .for_each(|((key, _), guess)| *guess = at.h * warm_start.force(key));
        for own in system.rows.chunk_by(|a, b| a.owner == b.owner) {
            match own {
                [normal, first, second] if normal.owner.is_contact() => {
                    trees.push_loads(&mut problem.matrix, [normal, first, second].map(|it| &it.entries[..]))
                }
                _ => own.iter().for_each(|row| trees.push_loads(&mut problem.matrix, [&row.entries[..]])),
            }
        }
        (0..system.rows.len()).for_each(|index| problem.add_law(&system.rows, index, at));
        (0..trees.combinations.len()).for_each(|index| problem.add_coordinate(trees, index, at, warm_start));
        problem
    }

    /// A gap may close by the middle of the next step, and no further.
    fn add_law(&mut self, rows: &[Row], index: usize, &Middle { cx, h, .. }: &Middle) {
        let (row, dt) = (&rows[index], cx.settings.dt);
        let slow = (dt * cx.settings.gravity.norm()).max(1e-6 * row.size() / dt);
        let (mut offset, mut approach) = (row.rate + h / 2.0 * row.bias, (0.0, 1.0));
        if row.is_unilateral() {
            let is_struck = -row.rate > slow && row.value + h * row.rate < 0.0;
            offset += if is_struck && row.restitution() > 0.0 {
                row.restitution() * row.rate
            } else {
                row.value.max(0.0) / h
            };
            if is_struck && self.multipliers[index] == 0.0 {
                approach = (
                    -row.rate,
                    if row.restitution() > 0.0 {
                        1.0
                    } else {
                        (1.0 + row.value.max(0.0) / (h * row.rate)).max(1e-3)
                    },
                );
            }
        }
        let is_at_rest = matches!(row.kind, RowKind::Friction(_)) && slip(rows, index).norm() <= 1e-2 * slow;
        self.laws.push(row.law(h, is_at_rest));
        self.offsets.push(offset);
        self.overlaps.push(if row.is_unilateral() { -row.value - SLOP * row.size() } else { 0.0 });
        self.approaches.push(approach);
    }

    fn add_coordinate(&mut self, trees: &mut JointTrees, index: usize, at: &Middle, warm_start: &WarmStart) {
        let (combination, h) = (&trees.combinations[index], at.h);
        let (joint, options) = (combination.joint, &at.cx.joints.items()[combination.joint].options);
        let (value, rate) =
            (combination.of(&at.configuration.values) - combination.origin, combination.of(at.speeds));
        let reach: f64 = combination.terms.iter().map(|&(axis, weight)| weight.abs() * at.reach[axis]).sum();
        let limits = if combination.is_gear { Some([0.0; 2]) } else { options.limits };
        let mut add = |number: usize, law: Law, offset: f64, overlap: f64| {
            trees.push_coordinate(&mut self.matrix, index, if number == HIGH { -1.0 } else { 1.0 });
            self.laws.push(law);
            self.offsets.push(offset);
            self.multipliers.push(h * warm_start.force((joint, number)));
            self.overlaps.push(overlap);
            self.keys.push((joint, number));
        };
        match limits {
            Some([low, high]) if low == high => add(LOW, Law::Equal, rate + (value - low) / h, 0.0),
            Some([low, high]) => {
                for (number, gap, rate) in [(LOW, value - low, rate), (HIGH, high - value, -rate)] {
                    if gap < h * (reach - rate) || (gap < 1e-3 && warm_start.force((joint, number)) > 0.0) {
                        add(number, Law::AtLeast(0.0), rate + gap.max(0.0) / h, -gap - SLOP);
                    }
                }
            }
            None => {}
        }
        let bounded = |most: f64| if most == f64::INFINITY { Law::Equal } else { Law::Within(h * most) };
        if let Some(motor) = options.motor.filter(|it| it.max_force > 0.0) {
            add(MOTOR, bounded(motor.max_force), rate - motor.speed, 0.0);
        }
        if options.friction > 0.0 {
            add(FRICTION, bounded(options.friction), rate, 0.0);
        }
    }

    /// Adds the impulses to `scaled`, which has those of the forces.
    pub fn solve(&mut self, scaled: &mut [Six]) -> Result<()> {
        sweep_laws(&self.matrix, &self.laws, &self.offsets, &mut self.multipliers, scaled)
    }

    /// The least move that takes back the overlaps that are too deep, if there are any. It gives no speed.
    pub fn correction(&self, blocks: usize) -> Result<Option<Vec<Six>>> {
        if largest(self.overlaps.iter().map(|it| it.max(0.0))) == 0.0 {
            return Ok(None);
        }
        let laws: Vec<Law> = self
            .laws
            .iter()
            .map(|&law| if matches!(law, Law::AtLeast(_) | Law::Equal) { law } else { Law::Idle })
            .collect();
        let (offsets, mut scaled): (Vec<f64>, _) =
            (self.overlaps.iter().map(|it| -1.01 * it).collect(), vec![Six::zeros(); blocks]);
        sweep_laws(&self.matrix, &laws, &offsets, &mut vec![0.0; laws.len()], &mut scaled)
            .map(|()| Some(scaled))
    }

    /// About what the impacts and the friction take from the kinetic energy.
    pub fn loss(&self) -> f64 {
        self.multipliers
            .iter()
            .zip(&self.offsets)
            .map(|(impulse, rate)| (-impulse * rate / 2.0).max(0.0))
            .sum()
    }

    /// For the next step.
    pub fn forces(&self, system: &ConstraintSystem, h: f64) -> Vec<ContactForce> {
        let (own, rest) = self.multipliers.split_at(system.rows.len());
        let of_joints = keys_of(&system.rows)
            .map(|it| it.0)
            .zip(own)
            .chain(self.keys.iter().copied().zip(rest))
            .filter(|it| *it.1 != 0.0);
        let mut all = system.contact_forces(own, h);
        all.extend(of_joints.map(|((joint, number), impulse)| {
            ContactForce([joint; 2], [number as f64, 0.0, 0.0], [impulse / h, 0.0, 0.0])
        }));
        all
    }

    /// An arrival takes two steps, and counts whole in the first.
    pub fn impacts(&self, system: &ConstraintSystem) -> Impulses {
        let (mut impulses, mut share) = (Impulses::none(system.rows.len()), 1.0);
        for (index, row) in system.rows.iter().enumerate() {
            share = if row.is_unilateral() { self.approaches[index].1 } else { share };
            (impulses.sums[index], impulses.approaches[index]) =
                (self.multipliers[index] / share, self.approaches[index].0);
        }
        impulses
    }
}
