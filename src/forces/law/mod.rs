//! A user's force, torque or potential, over its targets or their pairs.

mod features;
mod formulas;

use std::sync::Arc;

use super::features::{Allowed, Stages};
use super::jacobian::Assembly;
use super::pairs::{ClosePairs, VerletLists};
use super::stencil::{Batch, PairJob, Partial, Pick, Source, Stencil, Stencils, Task};
use super::sums::Adjoints;
use super::symbols::Symbols;
use super::{Evaluation, ForceElement, ForceType, Torques};
use crate::check::positive;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{ElementData, Function, Loads, Model, Parameter, Role, Stage, Targets};
use crate::ode::FeatureSearch;
pub(super) use features::examine_law;

/// Buffers that all laws and sums share.
#[derive(Default)]
pub(crate) struct Scratch {
    /// The motion of listed targets, and the forces on them.
    pub motion: [Vec<f64>; 6],
    loads: Vec<f64>,
    pub lists: VerletLists,
    /// What the potentials have left for the pass back through the sums.
    pub adjoints: Adjoints,
}

pub(crate) static FORCE: ForceType = law(Role::Force);
pub(crate) static TORQUE: ForceType = law(Role::Torque);
pub(crate) static POTENTIAL: ForceType = law(Role::Potential);
pub(crate) static PAIR_FORCE: ForceType = law(Role::PairForce);
pub(crate) static PAIR_POTENTIAL: ForceType = law(Role::PairPotential);

const fn law(role: Role) -> ForceType {
    const CUTOFF: &[Parameter] = &[Parameter::new("cutoff", positive).or(f64::INFINITY)];
    let plain = ForceType::new(role.name(), CUTOFF, Law::lay_out);
    ForceType { role: Some(role), takes_points: true, has_potential: role.is_potential(), ..plain }
}

/// The closure as a force of the type that has this role.
pub(crate) fn law_data(
    role: Role,
    function: Arc<dyn Function>,
    targets: Targets,
    cutoff: Option<f64>,
) -> ElementData {
    ElementData { targets, ..law(role).data(&[cutoff.unwrap_or(f64::INFINITY)], Some(function)) }
}

struct Law {
    stencil: usize,
    cutoff: Option<f64>,
    /// The key of its Verlet list.
    key: u64,
}

/// The calls of a law at one stage.
struct Calls<'a> {
    /// Of its targets.
    motion: [&'a [f64]; 6],
    /// Where its pairs have a cutoff, or images.
    pairs: Option<ClosePairs<'a>>,
}

type Visitor<'a> = &'a mut dyn FnMut(&mut Stencil, &Batch) -> Result<()>;

impl Calls<'_> {
    fn targets(&self) -> usize {
        self.motion[0].len()
    }

    /// Covers each target, or each pair once with the earlier target first.
    fn for_each_batch(&self, stencil: &mut Stencil, visit: Visitor) -> Result<()> {
        if let Some(pairs) = &self.pairs {
            return pairs.for_each_batch(stencil, pairs.targets(), visit);
        }
        let (len, subjects, points) = (self.targets(), stencil.role.subjects(), stencil.points.clone());
        let mut visit = |len: usize, picks: [Pick; 2]| {
            crate::platform::budget::spend(1 + len / 32)?;
            visit(stencil, &Batch { points: &points, ..Batch::of_bodies(len, self.motion, picks) })
        };
        match subjects {
            _ if len < subjects => Ok(()),
            1 => visit(len, [Pick::From(0); 2]),
            _ => (1..len)
                .try_for_each(|second| visit(len - second, [Pick::One(second - 1), Pick::From(second)])),
        }
    }

    /// Visits the batches whose calls add up to the energy, with their signs. With a cutoff, each pair
    /// counts less what it would at that distance.
    fn for_each_term(
        &self,
        stencil: &mut Stencil,
        visit: &mut dyn FnMut(&mut Stencil, &Batch, f64) -> Result<()>,
    ) -> Result<()> {
        self.for_each_batch(stencil, &mut |stencil, batch| match &self.pairs {
            Some(pairs) => pairs.for_each_term(batch, &mut |batch, sign| visit(stencil, batch, sign)),
            None => visit(stencil, batch, 1.0),
        })
    }

    /// Whether a kernel over close pairs has added to the `outputs`.
    fn run_on_pairs(
        &self,
        job: PairJob,
        stage: &Stage,
        stencil: &mut Stencil,
        outputs: &mut [&mut [f64]],
    ) -> bool {
        self.pairs.as_ref().is_some_and(|pairs| stencil.run_on_pairs(job, stage, pairs, &[], outputs))
    }

    /// `loads` are by target. Gives the virial of close pairs, if that is wanted.
    fn add_forces(
        &self,
        (stage, stencil): (&Stage, &mut Stencil),
        wants_virial: bool,
        (loads, adjoints): (&mut Loads, &mut Adjoints),
    ) -> Result<f64> {
        if let Some(pairs) = &self.pairs {
            return pairs.add_forces((stage, stencil), &[], wants_virial, (loads, adjoints));
        }
        if !stencil.add_all_pairs(stage, self.motion, loads)? {
            self.for_each_batch(stencil, &mut |stencil, batch| match batch.picks {
                [Pick::One(first), _] => {
                    let [(a0, b0), (a1, b1), (a2, b2)] =
                        loads.0.each_mut().map(|column| column[first..].split_at_mut(1));
                    stencil.evaluate(Task::Forces, stage, batch, &mut [a0, a1, a2, b0, b1, b2])
                }
                _ => stencil.evaluate(Task::Forces, stage, batch, &mut loads.0),
            })?;
        }
        if stencil.role.is_potential() && stencil.may_read_sums(stage) {
            self.for_each_batch(stencil, &mut |stencil, batch| {
                stencil.visit_sum_slopes(stage, batch, &mut |place, slope| adjoints.add(stage, place, slope))
            })?;
        }
        Ok(0.0)
    }

    fn add_torques(
        &self,
        task: Task,
        stage: &Stage,
        stencil: &mut Stencil,
        torques: &mut Torques,
    ) -> Result<()> {
        let (len, subjects) = (self.targets(), stencil.role.subjects());
        let mut results = vec![0.0; 3 * subjects * len];
        let on_targets = &mut Loads::new(&mut results, len);
        if self.run_on_pairs(PairJob::Torques, stage, stencil, &mut on_targets.0) {
            (0..len).for_each(|target| torques.add(stage, stencil.row_of(target), on_targets.get(target)));
            return Ok(());
        }
        self.for_each_batch(stencil, &mut |stencil, batch| {
            let outputs =
                &mut zeroed(&mut results, 3 * subjects * batch.len).chunks_mut(batch.len).collect::<Vec<_>>();
            stencil.evaluate(task, stage, batch, outputs)?;
            for (pick, parts) in batch.picks.iter().zip(outputs.chunks(3)) {
                for (call, ((&x, &y), &z)) in parts[0].iter().zip(&*parts[1]).zip(&*parts[2]).enumerate() {
                    torques.add(stage, stencil.row_of(pick.target(call)), Vec3::new(x, y, z));
                }
            }
            Ok(())
        })
    }

    /// Adds the loads of a potential on these `others`, which it reads without taking them.
    fn add_reactions(
        &self,
        (stage, stencil): (&Stage, &mut Stencil),
        others: &[usize],
        (loads, torques): (&mut Loads, &mut Torques),
    ) -> Result<()> {
        self.for_each_term(stencil, &mut |stencil, batch, sign| {
            stencil.visit_reactions(stage, batch, others, &mut |row, load| {
                loads.add(row, sign * load.xyz());
                torques.add(stage, row, sign * load.fixed_rows::<3>(3));
            })
        })
    }

    /// Σ r · f of the loads of a potential on each body alone, with r from that body to the `others`.
    fn virial_of_reactions(&self, stage: &Stage, stencil: &mut Stencil, others: &[usize]) -> Result<f64> {
        let (points, mut virial) = (stencil.points.clone(), 0.0);
        for target in 0..self.targets() {
            let batch =
                Batch { points: &points, ..Batch::of_bodies(1, self.motion, [Pick::From(target); 2]) };
            let own = stage.motion.pos(stencil.row_of(target));
            let mut add = |row: usize, load: crate::numerics::Six| {
                virial += (stage.motion.pos(row) - own).dot(&load.xyz())
            };
            stencil.visit_reactions(stage, &batch, others, &mut add)?;
        }
        Ok(virial)
    }
}

impl ForceElement for Law {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<()> {
        self.add(at, false, (loads, torques)).map(drop)
    }

    fn virial(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<f64> {
        self.add(at, true, (loads, torques))
    }

    fn linearise(&mut self, at: &mut Evaluation, assembly: &mut Assembly) -> Result<()> {
        let Evaluation { stage, stencils, scratch, .. } = at;
        let stencil = &mut stencils[self.stencil];
        if stencil.role == Role::Torque {
            return Ok(());
        }
        let (subjects, rows) = (stencil.role.subjects(), stencil.rows.clone());
        let others = stencil.count_of_others(stage.motion.len);
        let pushed = if stencil.role.is_potential() { others } else { 0 };
        let calls = self.calls(stage, stencil, (&mut scratch.motion, &mut scratch.lists))?;
        calls.for_each_batch(stencil, &mut |stencil, batch| {
            let blocks = subjects * batch.len * (subjects + others + pushed) + pushed * others;
            assembly.out.make_room(9 * blocks)?;
            stencil.visit_partials(stage, batch, &mut |Partial { call, output, source, value }| {
                if let Source::State(index) = source {
                    let own = || batch.call(call, subjects, rows.as_deref()).rows[output / 3];
                    let row = (output / 3).checked_sub(subjects).unwrap_or_else(own);
                    assembly.add_component(row, output % 3, index, value);
                }
            })
        })
    }

    fn energy(&mut self, at: &mut Evaluation) -> Result<f64> {
        self.total(Task::Value, at)
    }

    fn explicit_power(&mut self, at: &mut Evaluation) -> Result<f64> {
        if at.stencils[self.stencil].is_steady(at.stage) { Ok(0.0) } else { self.total(Task::Rate, at) }
    }

    fn trace(&self, symbols: &mut Symbols, stencils: &mut Stencils) -> Option<Result<()>> {
        Some(self.add_formulas(symbols, stencils))
    }

    fn find_features(
        &self,
        stages: &Stages,
        stencils: &mut Stencils,
        search: &mut FeatureSearch,
        allowed: &Allowed,
    ) -> Result<()> {
        examine_law(self.cutoff, &mut stencils[self.stencil], stages, search, allowed)
    }

    fn visit_rounding(&self, stage: &Stage, stencils: &mut Stencils, visit: &mut dyn FnMut(usize, f64)) {
        let stencil = &mut stencils[self.stencil];
        // Each body with the next stands for all its pairs.
        for subjects in stencil.targets(stage.motion.len).windows(stencil.role.subjects()) {
            let error = if stencil.role == Role::Torque { 0.0 } else { stencil.rounding(stage, subjects, 3) };
            subjects.iter().for_each(|subject| visit(subject.0, error));
        }
    }

    fn reads_velocity(&self) -> bool {
        false
    }

    fn couples_bodies(&self) -> bool {
        false
    }

    fn has_cutoff(&self) -> bool {
        self.cutoff.is_some()
    }
}

impl Law {
    fn lay_out(data: &ElementData, model: &Model, stencils: &mut Stencils) -> Box<dyn ForceElement> {
        let (stencil, [cutoff]) = (stencils.of(data, model), data.parameters.values());
        let is_of_pairs = stencils[stencil].role.subjects() == 2;
        let key = if is_of_pairs { VerletLists::key(&stencils[stencil], cutoff) } else { 0 };
        Box::new(Self { stencil, cutoff: (is_of_pairs && cutoff.is_finite()).then_some(cutoff), key })
    }

    #[inline]
    fn calls<'a>(
        &self,
        stage: &Stage<'a>,
        stencil: &Stencil,
        (buffers, lists): (&'a mut [Vec<f64>; 6], &'a mut VerletLists),
    ) -> Result<Calls<'a>> {
        let motion = motion_of_targets(stencil, stage, buffers);
        let has_images = stencil.role.subjects() == 2 && stage.cx.settings.periodic.repeats();
        let cutoff = self.cutoff.or(has_images.then_some(f64::INFINITY));
        let pairs = cutoff.map(|cutoff| lists.close_pairs(self.key, stage, motion, cutoff)).transpose()?;
        Ok(Calls { motion, pairs })
    }

    /// Gives the virial, if that is wanted.
    fn add(
        &self,
        at: &mut Evaluation,
        wants_virial: bool,
        (loads, torques): (&mut Loads, &mut Torques),
    ) -> Result<f64> {
        let Evaluation { stage, inverse_masses, wants_supports, stencils, scratch, .. } = at;
        let (stage, stencil, Scratch { motion, loads: buffer, lists, adjoints }) =
            (*stage, &mut stencils[self.stencil], &mut **scratch);
        if stencil.call_for_all(stage, loads)? {
            return Ok(0.0);
        }
        let (role, calls) = (stencil.role, self.calls(stage, stencil, (motion, lists))?);
        if role == Role::Torque {
            return calls.add_torques(Task::Value, stage, stencil, torques).map(|()| 0.0);
        }
        if role.is_potential() && !torques.0.is_empty() && stencil.may_read_own_rotation() {
            calls.add_torques(Task::Torques, stage, stencil, torques)?;
        }
        let (len, mut virial) = (calls.targets(), 0.0);
        if stencil.rows.is_none() && !wants_virial {
            calls.add_forces((stage, stencil), false, (loads, adjoints))?;
        } else {
            let on_targets = &mut Loads::new(zeroed(buffer, 3 * len), len);
            virial = calls.add_forces((stage, stencil), wants_virial, (on_targets, adjoints))?;
            for target in 0..len {
                let (row, force) = (stencil.row_of(target), on_targets.get(target));
                loads.add(row, force);
                if let Some(&Some(local)) = stencil.points.get(target) {
                    torques.add_at(stage, row, local, force);
                }
                // Offsets run between centres. Close pairs have counted them from point to point.
                if wants_virial && role.subjects() == 2 {
                    let counted = if calls.pairs.is_some() { target } else { 0 };
                    virial += (stage.motion.pos(row) - Vec3::from_fn(|axis, _| calls.motion[axis][counted]))
                        .dot(&force);
                }
            }
        }
        let is_wanted = |row: usize| *wants_supports || inverse_masses[row] > 0.0;
        let others = if role.is_potential() { stencil.other_rows(stage, &is_wanted) } else { Vec::new() };
        match role {
            _ if others.is_empty() => {}
            Role::Potential if wants_virial => {
                virial += calls.virial_of_reactions(stage, stencil, &others)?
            }
            _ => calls.add_reactions((stage, stencil), &others, (loads, torques))?,
        }
        Ok(virial)
    }

    fn total(&self, task: Task, Evaluation { stage, stencils, scratch, .. }: &mut Evaluation) -> Result<f64> {
        let (stencil, Scratch { motion, loads: buffer, lists, .. }) =
            (&mut stencils[self.stencil], &mut **scratch);
        let (calls, mut total) = (self.calls(stage, stencil, (motion, lists))?, 0.0);
        if task == Task::Value
            && calls.run_on_pairs(PairJob::Value, stage, stencil, &mut [zeroed(buffer, calls.targets())])
        {
            return Ok(buffer.iter().sum());
        }
        calls.for_each_term(stencil, &mut |stencil, batch, sign| {
            stencil.evaluate(task, stage, batch, &mut [zeroed(buffer, batch.len)])?;
            total += sign * buffer.iter().sum::<f64>();
            Ok(())
        })?;
        Ok(total)
    }
}

fn zeroed(buffer: &mut Vec<f64>, len: usize) -> &mut [f64] {
    buffer.clear();
    buffer.resize(len, 0.0);
    buffer
}

pub(super) fn motion_of_targets<'a>(
    stencil: &Stencil,
    stage: &Stage<'a>,
    buffers: &'a mut [Vec<f64>; 6],
) -> [&'a [f64]; 6] {
    let Some(rows) = &stencil.rows else {
        return std::array::from_fn(|component| stage.motion.column(component));
    };
    for (component, buffer) in buffers.iter_mut().enumerate() {
        let column = stage.motion.column(component);
        buffer.clear();
        buffer.extend(rows.iter().map(|&row| column[row as usize]));
    }
    for (target, (&row, local)) in rows.iter().zip(&stencil.points).enumerate() {
        if let Some((pos, vel)) = local.map(|local| stage.cx.point_in(row as usize, local, stage.motion)) {
            buffers.iter_mut().zip(pos.iter().chain(&vel)).for_each(|(buffer, &part)| buffer[target] = part);
        }
    }
    buffers.each_ref().map(Vec::as_slice)
}
