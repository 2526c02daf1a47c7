//! A user's force, torque or potential, over its targets or their pairs.

mod features;

use std::sync::Arc;

use super::cell_list::CellList;
use super::features::{Allowed, Stages};
use super::jacobian::Assembly;
use super::stencil::{Batch, Partial, Pick, Source, Stencil, Stencils, Task};
use super::symbols::{Arguments, Symbols};
use super::{Evaluation, ForceElement, ForceType, Torques};
use crate::check::positive;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{ElementData, Function, Loads, Model, Parameter, Role, Stage, Targets};
use crate::ode::{FeatureSearch, not_smooth};
use features::examine_law;

/// Buffers that all laws share.
#[derive(Default)]
pub(crate) struct Scratch {
    /// The motion of listed targets, and the forces on them.
    motion: [Vec<f64>; 6],
    loads: Vec<f64>,
    pairs: PairScratch,
}

#[derive(Default)]
struct PairScratch {
    cells: CellList,
    results: [Vec<f64>; 6],
    moved: [Vec<f64>; 3],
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
}

impl ForceElement for Law {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, torques: &mut Torques) -> Result<()> {
        let Evaluation { stage, inverse_masses, wants_supports, stencils, scratch, .. } = at;
        let is_wanted = |row: usize| *wants_supports || inverse_masses[row] > 0.0;
        self.add_on_targets(stage, stencils, scratch, (loads, torques))?;
        self.add_reactions(stage, stencils, scratch, &is_wanted, (loads, torques))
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
        let motion = motion_of_targets(stencil, stage, &mut scratch.motion);
        self.for_each_batch(stencil, motion, &mut scratch.pairs.cells, |stencil, batch| {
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
        self.total(Task::Value, at.stage, &mut at.stencils[self.stencil], at.scratch)
    }

    fn explicit_power(&mut self, at: &mut Evaluation) -> Result<f64> {
        self.total(Task::Rate, at.stage, &mut at.stencils[self.stencil], at.scratch)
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
        let has_cutoff = cutoff.is_finite() && stencils[stencil].role.subjects() == 2;
        Box::new(Self { stencil, cutoff: has_cutoff.then_some(cutoff) })
    }

    fn add_on_targets(
        &self,
        stage: &Stage,
        stencils: &mut Stencils,
        scratch: &mut Scratch,
        (loads, torques): (&mut Loads, &mut Torques),
    ) -> Result<()> {
        let stencil = &mut stencils[self.stencil];
        if stencil.role.is_potential() && !torques.0.is_empty() && stencil.may_read_own_rotation() {
            self.add_torques(Task::Torques, stage, stencil, scratch, torques)?;
        }
        if stencil.role == Role::Torque {
            return self.add_torques(Task::Value, stage, stencil, scratch, torques);
        }
        if stencil.call_for_all(stage, loads)? {
            return Ok(());
        }
        let motion = motion_of_targets(stencil, stage, &mut scratch.motion);
        if stencil.rows.is_none() {
            return self.add_forces(stage, stencil, motion, &mut scratch.pairs, loads);
        }
        let len = motion[0].len();
        let mut on_targets = Loads::new(zeroed(&mut scratch.loads, 3 * len), len);
        self.add_forces(stage, stencil, motion, &mut scratch.pairs, &mut on_targets)?;
        for (target, &row) in stencil.rows.iter().flatten().enumerate() {
            loads.add(row as usize, on_targets.get(target));
            if let Some(&Some(local)) = stencil.points.get(target) {
                torques.add_at(stage, row as usize, local, on_targets.get(target));
            }
        }
        Ok(())
    }

    /// Adds the loads of a potential on the wanted bodies that it reads without taking them.
    fn add_reactions(
        &self,
        stage: &Stage,
        stencils: &mut Stencils,
        scratch: &mut Scratch,
        is_wanted: &dyn Fn(usize) -> bool,
        (loads, torques): (&mut Loads, &mut Torques),
    ) -> Result<()> {
        let stencil = &mut stencils[self.stencil];
        let others =
            if stencil.role.is_potential() { stencil.other_rows(stage, is_wanted) } else { Vec::new() };
        if others.is_empty() {
            return Ok(());
        }
        self.for_each_term(stage, stencil, scratch, |stencil, batch, sign| {
            stencil.visit_reactions(stage, batch, &others, &mut |row, load| {
                loads.add(row, sign * load.xyz());
                torques.add(stage, row, sign * load.fixed_rows::<3>(3));
            })
        })
    }

    fn add_torques(
        &self,
        task: Task,
        stage: &Stage,
        stencil: &mut Stencil,
        scratch: &mut Scratch,
        torques: &mut Torques,
    ) -> Result<()> {
        let motion = motion_of_targets(stencil, stage, &mut scratch.motion);
        let (PairScratch { cells, results, .. }, subjects) = (&mut scratch.pairs, stencil.role.subjects());
        self.for_each_batch(stencil, motion, cells, |stencil, batch| {
            let mut outputs = results.each_mut().map(|column| zeroed(column, batch.len));
            stencil.evaluate(task, stage, batch, &mut outputs[..3 * subjects])?;
            for (subject, parts) in outputs.chunks(3).enumerate().take(subjects) {
                for (call, ((&x, &y), &z)) in parts[0].iter().zip(&*parts[1]).zip(&*parts[2]).enumerate() {
                    let row = batch.call(call, subjects, stencil.rows.as_deref()).rows[subject];
                    torques.add(stage, row, Vec3::new(x, y, z));
                }
            }
            Ok(())
        })
    }

    fn add_forces(
        &self,
        stage: &Stage,
        stencil: &mut Stencil,
        motion: [&[f64]; 6],
        scratch: &mut PairScratch,
        loads: &mut Loads,
    ) -> Result<()> {
        let PairScratch { cells, results, .. } = scratch;
        self.for_each_batch(stencil, motion, cells, |stencil, batch| match batch.picks {
            [Pick::One(first), _] => {
                let [(a0, b0), (a1, b1), (a2, b2)] =
                    loads.0.each_mut().map(|column| column[first..].split_at_mut(1));
                stencil.evaluate(Task::Forces, stage, batch, &mut [a0, a1, a2, b0, b1, b2])
            }
            [Pick::List(firsts), Pick::List(seconds)] => {
                let mut outputs = results.each_mut().map(|column| zeroed(column, batch.len));
                stencil.evaluate(Task::Forces, stage, batch, &mut outputs)?;
                for (index, forces) in outputs.iter().enumerate() {
                    let targets = if index < 3 { firsts } else { seconds };
                    let column = &mut *loads.0[index % 3];
                    targets.iter().zip(&**forces).for_each(|(&at, force)| column[at as usize] += force);
                }
                Ok(())
            }
            _ => stencil.evaluate(Task::Forces, stage, batch, &mut loads.0),
        })
    }

    fn add_formulas(&self, symbols: &mut Symbols, stencils: &mut Stencils) -> Result<()> {
        if self.cutoff.is_some() {
            return Err(not_smooth("a `cutoff`"));
        }
        let stencil = &mut stencils[self.stencil];
        let (role, points) = (stencil.role, stencil.points.clone());
        let rows = stencil.rows.clone().unwrap_or_else(|| (0..symbols.stage.motion.len as u32).collect());
        let call = |targets: [usize; 2]| Arguments {
            rows: targets.map(|target| rows[target] as usize),
            arms: targets.map(|target| points.get(target).copied().flatten().unwrap_or_default()),
            ..Arguments::none()
        };
        let seconds =
            |first: usize| if role.subjects() == 1 { first..first + 1 } else { first + 1..rows.len() };
        let calls =
            || (0..rows.len()).flat_map(|first| seconds(first).map(move |second| [first, second])).map(call);
        stencil.trace(Task::Forces, symbols, &mut calls(), &mut |symbols, call, forces| {
            let add = if role.is_potential() { Symbols::add_force } else { Symbols::add_working_force };
            call.rows.iter().zip(forces.as_chunks().0).for_each(|(&row, &force)| add(symbols, row, force));
        })?;
        if role.is_potential() && !stencil.other_rows(symbols.stage, &|_| true).is_empty() {
            stencil.trace_reactions(symbols, &mut calls())?;
        }
        if role.is_potential() && symbols.power.is_some() {
            stencil.trace(Task::Rate, symbols, &mut calls(), &mut |symbols, _, rate| {
                symbols.add_power(|| rate[0])
            })?;
        }
        Ok(())
    }

    fn total(&self, task: Task, stage: &Stage, stencil: &mut Stencil, scratch: &mut Scratch) -> Result<f64> {
        let (mut total, mut results) = (0.0, std::mem::take(&mut scratch.loads));
        self.for_each_term(stage, stencil, scratch, |stencil, batch, sign| {
            stencil.evaluate(task, stage, batch, &mut [zeroed(&mut results, batch.len)])?;
            total += sign * results.iter().sum::<f64>();
            Ok(())
        })?;
        scratch.loads = results;
        Ok(total)
    }

    /// Visits the batches whose calls add up to the energy, with their signs. With a cutoff, each pair
    /// counts less what it would at that distance.
    fn for_each_term(
        &self,
        stage: &Stage,
        stencil: &mut Stencil,
        scratch: &mut Scratch,
        mut visit: impl FnMut(&mut Stencil, &Batch, f64) -> Result<()>,
    ) -> Result<()> {
        let motion = motion_of_targets(stencil, stage, &mut scratch.motion);
        let PairScratch { cells, moved, .. } = &mut scratch.pairs;
        self.for_each_batch(stencil, motion, cells, |stencil, batch| {
            visit(stencil, batch, 1.0)?;
            if let (Some(cutoff), [Pick::List(firsts), Pick::List(seconds)]) = (self.cutoff, batch.picks) {
                moved.iter_mut().for_each(Vec::clear);
                for (&first, &second) in firsts.iter().zip(seconds) {
                    let [a, b] =
                        [first, second].map(|target| Vec3::from_fn(|axis, _| motion[axis][target as usize]));
                    let at_cutoff = a + cutoff * (b - a).try_normalize(0.0).unwrap_or(Vec3::x());
                    moved.iter_mut().zip(&at_cutoff).for_each(|(column, &x)| column.push(x));
                }
                visit(stencil, &Batch { moved: Some(moved.each_ref().map(Vec::as_slice)), ..*batch }, -1.0)?;
            }
            Ok(())
        })
    }

    /// Covers each target, or each pair once with the earlier target first.
    fn for_each_batch(
        &self,
        stencil: &mut Stencil,
        motion: [&[f64]; 6],
        cells: &mut CellList,
        mut visit: impl FnMut(&mut Stencil, &Batch) -> Result<()>,
    ) -> Result<()> {
        let (len, subjects, points) = (motion[0].len(), stencil.role.subjects(), stencil.points.clone());
        let mut visit = |len: usize, picks: [Pick; 2]| {
            crate::platform::budget::spend(1 + len / 32)?;
            visit(stencil, &Batch { points: &points, ..Batch::of_bodies(len, motion, picks) })
        };
        match self.cutoff {
            _ if len < subjects => Ok(()),
            _ if subjects == 1 => visit(len, [Pick::From(0); 2]),
            None => (1..len)
                .try_for_each(|second| visit(len - second, [Pick::One(second - 1), Pick::From(second)])),
            Some(cutoff) => {
                cells.for_each_block([motion[0], motion[1], motion[2]], cutoff, |firsts, seconds| {
                    visit(firsts.len(), [Pick::List(firsts), Pick::List(seconds)])
                })
            }
        }
    }
}

fn zeroed(buffer: &mut Vec<f64>, len: usize) -> &mut [f64] {
    buffer.clear();
    buffer.resize(len, 0.0);
    buffer
}

fn motion_of_targets<'a>(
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
