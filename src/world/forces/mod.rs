//! A model's forces, laid out for evaluation.

mod assembly;
mod batch;
mod blame;
mod cell_list;
mod compiled;
mod dependence;
mod direct;
mod evaluator;
mod evaluators;
mod features;
mod feed;
mod gravitation;
mod jet;
mod law;
mod prescribed;
mod rounding;
mod spins;
mod springs;
mod symbols;
mod wind;

use std::sync::Arc;

pub(super) use blame::Suspect;
pub(super) use evaluator::Evaluator;
pub(super) use features::Stages;
pub(super) use jet::{Jet, changed_length};
pub(super) use spins::Torques;
pub(super) use springs::SpringReading;

use super::diagnosis::Culprit;
use super::motion::Loads;
use super::{Function, Role, Settings, Stage, TermKind, Vec3, World};
use crate::error::Result;

use crate::source::Location;

use batch::Task;
use evaluators::Evaluators;
pub(super) use gravitation::FEWEST_IN_TREE;
use gravitation::Gravitation;
use law::{Law, Scratch};
use springs::Springs;
use wind::Wind;

enum Kind {
    Gravitation(Box<Gravitation>),
    Law(Law),
    Wind(Wind),
}

struct Applied {
    kind: Kind,
    name: &'static str,
    origin: Option<Location>,
}

/// What forces are worked out for.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    /// Those on the free bodies are enough.
    Motion,
    Supports,
    Power,
}

/// With the evaluators of what it drives.
#[derive(Clone, Copy)]
struct Animation {
    row: usize,
    path: Option<usize>,
    turn: Option<usize>,
}

#[derive(Clone, Copy)]
struct VaryingMass {
    row: usize,
    slot: usize,
    evaluator: usize,
}

#[derive(Default)]
pub(super) struct Forces {
    /// The revision of the model that this was laid out for.
    pub revision: Option<u64>,
    evaluators: Evaluators,
    springs: Springs,
    /// Those with a potential.
    conservative: Vec<Applied>,
    others: Vec<Applied>,
    /// In order of creation.
    animations: Vec<Animation>,
    /// (slot, evaluator) of each variable that is integrated.
    rates: Vec<(usize, usize)>,
    varying_masses: Vec<VaryingMass>,
    masses: Vec<f64>,
    /// 0 for the bodies that forces don't move.
    pub inverse_masses: Vec<f64>,
    pub rigid_rows: Vec<usize>,
    /// As `add_to` last found them.
    pub torques: Torques,
    held_rows: Vec<usize>,
    scratch: Scratch,
    pub next_expiry: f64,
    pub reads_velocity: bool,
    pub couples_bodies: bool,
    /// Some closure is called rather than compiled, so it may read or change anything.
    pub calls_closures: bool,
    pub has_opaque_closures: bool,
    pub has_branching_paths: bool,
    /// Some path may follow a body.
    pub has_following_paths: bool,
    /// While this is `Some`, each force is checked, and the first that is not finite is noted.
    pub inquest: Option<Option<Culprit>>,
}

impl Forces {
    pub fn lay_out(&mut self, world: &World) {
        let model = world.model();
        self.revision = Some(model.revision);
        self.evaluators.begin_layout();
        self.springs = Springs::new(model, model.springs.items(), &mut self.evaluators);
        self.conservative.clear();
        self.others.clear();
        self.animations.clear();
        for term in model.terms.items() {
            let evaluators = &mut self.evaluators;
            let kind = match &term.kind {
                &TermKind::Gravitation(super::Gravitation { g, softening, theta }) => {
                    Kind::Gravitation(Box::new(Gravitation::new(g, softening, theta)))
                }
                TermKind::Law { role, function, targets, cutoff } => {
                    Kind::Law(Law::new(evaluators.add(function, *role, targets, model), *cutoff))
                }
                TermKind::Wind { surface, velocity, density } => {
                    Kind::Wind(Wind::new(model, *surface, evaluators.shared(velocity, Role::Wind), *density))
                }
                TermKind::Animation { body, path, turn } => {
                    let [path, turn] = [(path, Role::Path), (turn, Role::Turn)]
                        .map(|(function, role)| function.as_ref().map(|it| evaluators.shared(it, role)));
                    self.animations.extend(
                        model.bodies.find(*body).filter(|_| term.enabled).map(|row| Animation {
                            row,
                            path,
                            turn,
                        }),
                    );
                    continue;
                }
            };
            let has_potential = match term.kind {
                TermKind::Law { role, .. } => role.is_potential(),
                _ => matches!(kind, Kind::Gravitation(_)),
            };
            if term.enabled {
                let list = if has_potential { &mut self.conservative } else { &mut self.others };
                list.push(Applied { kind, name: term.kind.name(), origin: term.origin.clone() });
            }
        }
        self.lay_out_variables(world);
        for (function, role) in model.joints.items().iter().flat_map(|joint| joint.functions()) {
            self.evaluators.shared(function, role);
        }
        self.evaluators.end_layout();
        self.lay_out_bodies(world);
        self.refresh(world);
        self.take_stock();
    }

    fn lay_out_variables(&mut self, world: &World) {
        self.rates.clear();
        self.varying_masses.clear();
        for (slot, variable) in world.model().variables.items().iter().enumerate() {
            let evaluator = self.evaluators.shared(&variable.function, variable.role());
            match variable.mass_of.and_then(|body| world.model().bodies.find(body)) {
                Some(row) => self.varying_masses.push(VaryingMass { row, slot, evaluator }),
                None => self.rates.push((slot, evaluator)),
            }
        }
    }

    fn lay_out_bodies(&mut self, world: &World) {
        let bodies = world.model().bodies.items();
        self.masses = bodies.iter().map(|body| body.mass).collect();
        self.inverse_masses =
            bodies.iter().map(|body| if body.fixed { 0.0 } else { 1.0 / body.mass }).collect();
        self.animations.iter().for_each(|animation| self.inverse_masses[animation.row] = 0.0);
        self.rigid_rows = (0..bodies.len()).filter(|&row| bodies[row].spin.is_some()).collect();
        self.held_rows = (0..bodies.len()).filter(|&row| self.inverse_masses[row] == 0.0).collect();
        self.next_expiry = bodies.iter().map(|body| body.expiry()).fold(f64::INFINITY, f64::min);
    }

    /// Reads captured variables again, and says whether any has changed.
    pub fn refresh(&mut self, world: &World) -> bool {
        let has_changed =
            self.evaluators.iter_mut().fold(false, |changed, evaluator| evaluator.refresh(world) | changed);
        if has_changed {
            self.take_stock();
        }
        has_changed
    }

    fn take_stock(&mut self) {
        let applied = || self.conservative.iter().chain(&self.others);
        let all = || self.evaluators.iter();
        self.calls_closures = all().any(|evaluator| !evaluator.is_compiled());
        self.has_opaque_closures = all().any(Evaluator::is_opaque);
        self.has_branching_paths = all().any(Evaluator::is_branching_path);
        self.has_following_paths = all().any(Evaluator::is_following_path);
        self.reads_velocity = self.springs.is_damped()
            || applied().any(|applied| matches!(applied.kind, Kind::Wind(_)))
            || all().any(Evaluator::may_read_velocity);
        self.couples_bodies = self.springs.joins_bodies()
            || applied().any(|applied| !matches!(applied.kind, Kind::Law(_)))
            || all().any(Evaluator::may_read_other_bodies);
    }

    /// The bodies that forces move.
    pub fn free_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.masses.len()).filter(|&row| self.inverse_masses[row] > 0.0)
    }

    pub fn has_closures(&self) -> bool {
        self.evaluators.iter().next().is_some()
    }

    /// That of a joint's closure or moving anchor.
    pub fn jet(
        &mut self,
        function: &Arc<dyn Function>,
        role: Role,
        stage: &Stage,
        targets: &[usize],
    ) -> Result<Jet> {
        let index = self.evaluators.shared(function, role);
        self.evaluators[index].jet(stage, targets)
    }

    /// The position and velocity of a moving anchor.
    pub fn path_motion(&mut self, path: &Arc<dyn Function>, stage: &Stage) -> Result<(Vec3, Vec3)> {
        let index = self.evaluators.shared(path, Role::Path);
        self.evaluators[index].path_motion(stage)
    }

    /// The rigid bodies that forces move, and what pulls at points on them.
    pub fn rows_that_turn_bodies(&self) -> impl Iterator<Item = usize> {
        let pulling = self.springs.pulling_on_rigid(|row| self.inverse_masses[row] > 0.0);
        self.free_spins().map(|(_, row)| row).chain(pulling.filter(|&row| self.inverse_masses[row] > 0.0))
    }

    pub fn compilation(&self, function: &Arc<dyn Function>) -> Result<()> {
        self.evaluators
            .iter()
            .filter(|evaluator| evaluator.runs(function))
            .try_for_each(Evaluator::compilation)
    }

    /// Adds every force but uniform gravity. Returns d(energy)/dt if `wants_power`, and else 0.
    ///
    /// That is the power of the forces without a potential on the free bodies, less the power of
    /// those with one on the animated bodies, plus what dampers, anchors and time itself put in.
    pub fn add_to(&mut self, stage: &Stage, loads: &mut Loads, wants_power: bool) -> Result<f64> {
        self.add_loads(stage, loads, if wants_power { Wanted::Power } else { Wanted::Motion })
    }

    /// Adds the same forces, and leaves out none on the bodies that are fixed or animated.
    pub fn add_with_supports(&mut self, stage: &Stage, loads: &mut Loads) -> Result<()> {
        self.add_loads(stage, loads, Wanted::Supports).map(drop)
    }

    fn add_loads(&mut self, stage: &Stage, loads: &mut Loads, wanted: Wanted) -> Result<f64> {
        let wants_power = wanted == Wanted::Power;
        self.follow_masses(stage.motion);
        self.torques.clear(stage);
        let mut power =
            self.springs.add_to(stage, &mut self.evaluators, (loads, &mut self.torques), wants_power)?;
        self.examine_springs(stage, loads);
        for index in 0..self.conservative.len() {
            self.apply(true, index, stage, loads, wanted)?;
        }
        if !wants_power {
            return (0..self.others.len())
                .try_for_each(|index| self.apply(false, index, stage, loads, wanted))
                .map(|()| 0.0);
        }
        for applied in &mut self.conservative {
            if let Kind::Law(law) = &mut applied.kind {
                power += law.explicit_rate(stage, &mut self.evaluators, &mut self.scratch)?;
            }
        }
        for &Animation { row, .. } in &self.animations {
            power -= self.power_of_torque(stage, row);
            power -= (loads.get(row) + self.masses[row] * stage.world.settings().gravity)
                .dot(&stage.motion.vel(row));
        }
        power += self.power_of_masses(stage)?;
        let before = self.power_on_free(stage, loads);
        (0..self.others.len()).try_for_each(|index| self.apply(false, index, stage, loads, wanted))?;
        Ok(power + (self.power_on_free(stage, loads) - before))
    }

    /// Mass that comes or goes takes its energy along. A law's share is in its explicit rate.
    fn power_of_masses(&mut self, stage: &Stage) -> Result<f64> {
        let mut power = 0.0;
        for &VaryingMass { row, evaluator, .. } in &self.varying_masses {
            let speed = if self.inverse_masses[row] > 0.0 { stage.motion.vel(row).norm() } else { 0.0 };
            let mut energy = speed * speed / 2.0 - stage.world.settings().gravity.dot(&stage.motion.pos(row));
            for applied in &self.conservative {
                if let Kind::Gravitation(gravitation) = &applied.kind {
                    energy += gravitation.potential(
                        stage,
                        &self.masses,
                        row,
                        (0..self.masses.len()).filter(|&other| other != row),
                    );
                }
            }
            power += energy * self.evaluators[evaluator].lone_result(Task::Rate, stage)?;
        }
        Ok(power)
    }

    /// Writes each variable's rate to its slot.
    pub fn add_rates(&mut self, stage: &Stage, out: &mut [f64]) -> Result<()> {
        // While time is frozen, so are the variables.
        self.rates.iter().filter(|_| stage.world.content.frozen_at.is_none()).try_for_each(
            |&(slot, evaluator)| self.evaluators[evaluator].number(stage).map(|rate| out[slot] = rate),
        )
    }

    fn apply(
        &mut self,
        is_conservative: bool,
        index: usize,
        stage: &Stage,
        loads: &mut Loads,
        wanted: Wanted,
    ) -> Result<()> {
        let applied = if is_conservative { &mut self.conservative[index] } else { &mut self.others[index] };
        match &mut applied.kind {
            Kind::Gravitation(gravitation) => gravitation.add_to(stage, &self.masses, loads),
            Kind::Law(law) => {
                let Self { evaluators, scratch, torques, inverse_masses, .. } = self;
                let is_wanted = |row: usize| wanted != Wanted::Motion || inverse_masses[row] > 0.0;
                law.add_to(stage, evaluators, scratch, (loads, torques)).and_then(|()| {
                    law.add_reactions(stage, evaluators, scratch, &is_wanted, (loads, torques))
                })
            }
            Kind::Wind(wind) => wind.add_to(stage, &mut self.evaluators, loads),
        }
        .map_err(|error| error.at(applied.origin.clone()))?;
        if let Some(None) = self.inquest {
            let (name, origin) = (applied.name, applied.origin.clone());
            self.examine(stage, loads, name, |_| origin);
        }
        Ok(())
    }

    fn power_on_free(&self, stage: &Stage, loads: &Loads) -> f64 {
        let free = (0..self.masses.len()).filter(|&row| self.inverse_masses[row] > 0.0);
        free.map(|row| loads.get(row).dot(&stage.motion.vel(row)) + self.power_of_torque(stage, row)).sum()
    }

    /// Turns the three columns of forces into accelerations.
    pub fn divide_by_mass(&self, columns: &mut [f64], settings: &Settings) {
        let (inverses, gravity, len) = (&self.inverse_masses, settings.gravity, self.masses.len());
        crate::platform::simd::for_parts(
            columns,
            #[inline(always)]
            |start, part| {
                for axis in 0..3 {
                    let [from, to] =
                        [axis * len, axis * len + len].map(|at| at.clamp(start, start + part.len()));
                    let inverses = inverses.get(from.wrapping_sub(axis * len)..).unwrap_or_default();
                    for (load, inverse) in part[from - start..to - start].iter_mut().zip(inverses) {
                        *load = *load * inverse + gravity[axis];
                    }
                }
            },
        );
        let loads = &mut Loads::new(columns, len);
        if settings.planar {
            loads.0[2].fill(0.0);
        }
        self.hold(loads);
    }

    /// Clears the rows of the bodies that forces don't move.
    pub fn hold(&self, rates: &mut Loads) {
        rates.0.iter_mut().for_each(|column| self.held_rows.iter().for_each(|&row| column[row] = 0.0));
    }

    /// Without that of uniform gravity.
    pub fn potential_energy(&mut self, stage: &Stage) -> Result<f64> {
        self.follow_masses(stage.motion);
        let springs = self.springs.energy(stage, &mut self.evaluators)?;
        (0..self.conservative.len()).try_fold(springs, |sum, index| Ok(sum + self.energy_of(index, stage)?))
    }

    fn energy_of(&mut self, index: usize, stage: &Stage) -> Result<f64> {
        let applied = &mut self.conservative[index];
        match &mut applied.kind {
            Kind::Gravitation(gravitation) => gravitation.energy(stage, &self.masses),
            Kind::Law(law) => law.energy(stage, &mut self.evaluators, &mut self.scratch),
            Kind::Wind(_) => Ok(0.0),
        }
        .map_err(|error| error.at(applied.origin.clone()))
    }
}
