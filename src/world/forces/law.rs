//! A user's force, torque or potential, over its targets or their pairs.

use super::Torques;
use super::assembly::Assembly;
use super::batch::{Batch, Pick, Slope, Source, Task};
use super::cell_list::CellList;
use super::evaluator::Evaluator;
use super::evaluators::Evaluators;
use super::symbols::{Arguments, Symbols};
use crate::error::Result;
use crate::ode::not_smooth;
use crate::world::motion::Loads;
use crate::world::{Role, Stage, Vec3};

/// Buffers that all laws share.
#[derive(Default)]
pub(super) struct Scratch {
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

pub(super) struct Law {
    pub evaluator: usize,
    pub cutoff: Option<f64>,
}

impl Law {
    pub fn new(evaluator: usize, cutoff: Option<f64>) -> Self {
        Self { evaluator, cutoff }
    }

    pub fn add_to(
        &self,
        stage: &Stage,
        evaluators: &mut Evaluators,
        scratch: &mut Scratch,
        (loads, torques): (&mut Loads, &mut Torques),
    ) -> Result<()> {
        let evaluator = &mut evaluators[self.evaluator];
        if evaluator.role.is_potential() && !torques.0.is_empty() && evaluator.may_read_own_rotation() {
            self.add_torques(Task::Torques, stage, evaluator, scratch, torques)?;
        }
        if evaluator.role == Role::Torque {
            return self.add_torques(Task::Value, stage, evaluator, scratch, torques);
        }
        if evaluator.call_for_all(stage, loads)? {
            return Ok(());
        }
        let motion = motion_of_targets(evaluator, stage, &mut scratch.motion);
        if evaluator.rows.is_none() {
            return self.add_forces(stage, evaluator, motion, &mut scratch.pairs, loads);
        }
        let len = motion[0].len();
        let mut on_targets = Loads::new(zeroed(&mut scratch.loads, 3 * len), len);
        self.add_forces(stage, evaluator, motion, &mut scratch.pairs, &mut on_targets)?;
        for (target, &row) in evaluator.rows.iter().flatten().enumerate() {
            loads.add(row as usize, on_targets.get(target));
            if let Some(&Some(local)) = evaluator.points.get(target) {
                torques.add_at(stage, row as usize, local, on_targets.get(target));
            }
        }
        Ok(())
    }

    /// Adds the loads of a potential on the wanted bodies that it reads without taking them.
    pub fn add_reactions(
        &self,
        stage: &Stage,
        evaluators: &mut Evaluators,
        scratch: &mut Scratch,
        is_wanted: &dyn Fn(usize) -> bool,
        (loads, torques): (&mut Loads, &mut Torques),
    ) -> Result<()> {
        let evaluator = &mut evaluators[self.evaluator];
        let others =
            if evaluator.role.is_potential() { evaluator.other_rows(stage, is_wanted) } else { Vec::new() };
        if others.is_empty() {
            return Ok(());
        }
        self.for_each_term(stage, evaluator, scratch, |evaluator, batch, sign| {
            evaluator.visit_reactions(stage, batch, &others, &mut |row, load| {
                loads.add(row, sign * load.xyz());
                torques.add(stage, row, sign * load.fixed_rows::<3>(3));
            })
        })
    }

    fn add_torques(
        &self,
        task: Task,
        stage: &Stage,
        evaluator: &mut Evaluator,
        scratch: &mut Scratch,
        torques: &mut Torques,
    ) -> Result<()> {
        let motion = motion_of_targets(evaluator, stage, &mut scratch.motion);
        let (PairScratch { cells, results, .. }, subjects) = (&mut scratch.pairs, evaluator.role.subjects());
        self.for_each_batch(evaluator, motion, cells, |evaluator, batch| {
            let mut outputs = results.each_mut().map(|column| zeroed(column, batch.len));
            evaluator.evaluate(task, stage, batch, &mut outputs[..3 * subjects])?;
            for (subject, parts) in outputs.chunks(3).enumerate().take(subjects) {
                for (call, ((&x, &y), &z)) in parts[0].iter().zip(&*parts[1]).zip(&*parts[2]).enumerate() {
                    let row = batch.call(call, subjects, evaluator.rows.as_deref()).rows[subject];
                    torques.add(stage, row, Vec3::new(x, y, z));
                }
            }
            Ok(())
        })
    }

    fn add_forces(
        &self,
        stage: &Stage,
        evaluator: &mut Evaluator,
        motion: [&[f64]; 6],
        scratch: &mut PairScratch,
        loads: &mut Loads,
    ) -> Result<()> {
        let PairScratch { cells, results, .. } = scratch;
        self.for_each_batch(evaluator, motion, cells, |evaluator, batch| match batch.picks {
            [Pick::One(first), _] => {
                let [(a0, b0), (a1, b1), (a2, b2)] =
                    loads.0.each_mut().map(|column| column[first..].split_at_mut(1));
                evaluator.evaluate(Task::Forces, stage, batch, &mut [a0, a1, a2, b0, b1, b2])
            }
            [Pick::List(firsts), Pick::List(seconds)] => {
                let mut outputs = results.each_mut().map(|column| zeroed(column, batch.len));
                evaluator.evaluate(Task::Forces, stage, batch, &mut outputs)?;
                for (index, forces) in outputs.iter().enumerate() {
                    let (targets, column) =
                        (if index < 3 { firsts } else { seconds }, &mut *loads.0[index % 3]);
                    targets
                        .iter()
                        .zip(&**forces)
                        .for_each(|(&target, force)| column[target as usize] += force);
                }
                Ok(())
            }
            _ => evaluator.evaluate(Task::Forces, stage, batch, &mut loads.0),
        })
    }

    pub fn linearise(
        &self,
        stage: &Stage,
        evaluators: &mut Evaluators,
        scratch: &mut Scratch,
        assembly: &mut Assembly,
    ) -> Result<()> {
        let evaluator = &mut evaluators[self.evaluator];
        if evaluator.role == Role::Torque {
            return Ok(());
        }
        let (subjects, rows) = (evaluator.role.subjects(), evaluator.rows.clone());
        let others = evaluator.count_of_others(stage.motion.len);
        let pushed = if evaluator.role.is_potential() { others } else { 0 };
        let motion = motion_of_targets(evaluator, stage, &mut scratch.motion);
        self.for_each_batch(evaluator, motion, &mut scratch.pairs.cells, |evaluator, batch| {
            assembly
                .out
                .make_room(9 * (subjects * batch.len * (subjects + others + pushed) + pushed * others))?;
            evaluator.visit_slopes(stage, batch, &mut |Slope { call, output, source, value }| {
                if let Source::State(index) = source {
                    let own = || batch.call(call, subjects, rows.as_deref()).rows[output / 3];
                    let row = (output / 3).checked_sub(subjects).unwrap_or_else(own);
                    assembly.add_component(row, output % 3, index, value);
                }
            })
        })
    }

    pub fn trace(&self, symbols: &mut Symbols, evaluators: &mut Evaluators) -> Result<()> {
        if self.cutoff.is_some() {
            return Err(not_smooth("a `cutoff`"));
        }
        let evaluator = &mut evaluators[self.evaluator];
        let (role, points) = (evaluator.role, evaluator.points.clone());
        let rows = evaluator.rows.clone().unwrap_or_else(|| (0..symbols.stage.motion.len as u32).collect());
        let call = |targets: [usize; 2]| Arguments {
            rows: targets.map(|target| rows[target] as usize),
            arms: targets.map(|target| points.get(target).copied().flatten().unwrap_or_default()),
            ..Arguments::none()
        };
        let seconds =
            |first: usize| if role.subjects() == 1 { first..first + 1 } else { first + 1..rows.len() };
        let calls =
            || (0..rows.len()).flat_map(|first| seconds(first).map(move |second| [first, second])).map(call);
        evaluator.trace(Task::Forces, symbols, &mut calls(), &mut |symbols, call, forces| {
            let add = if role.is_potential() { Symbols::add_force } else { Symbols::add_working_force };
            call.rows.iter().zip(forces.as_chunks().0).for_each(|(&row, &force)| add(symbols, row, force));
        })?;
        if role.is_potential() && !evaluator.other_rows(symbols.stage, &|_| true).is_empty() {
            evaluator.trace_reactions(symbols, &mut calls())?;
        }
        if role.is_potential() && symbols.power.is_some() {
            evaluator.trace(Task::Rate, symbols, &mut calls(), &mut |symbols, _, rate| {
                symbols.add_power(|| rate[0])
            })?;
        }
        Ok(())
    }

    pub fn energy(&self, stage: &Stage, evaluators: &mut Evaluators, scratch: &mut Scratch) -> Result<f64> {
        self.total(Task::Value, stage, &mut evaluators[self.evaluator], scratch)
    }

    /// How fast the energy changes other than by the bodies' motion.
    pub fn explicit_rate(
        &self,
        stage: &Stage,
        evaluators: &mut Evaluators,
        scratch: &mut Scratch,
    ) -> Result<f64> {
        self.total(Task::Rate, stage, &mut evaluators[self.evaluator], scratch)
    }

    fn total(
        &self,
        task: Task,
        stage: &Stage,
        evaluator: &mut Evaluator,
        scratch: &mut Scratch,
    ) -> Result<f64> {
        let (mut total, mut results) = (0.0, std::mem::take(&mut scratch.loads));
        self.for_each_term(stage, evaluator, scratch, |evaluator, batch, sign| {
            evaluator.evaluate(task, stage, batch, &mut [zeroed(&mut results, batch.len)])?;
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
        evaluator: &mut Evaluator,
        scratch: &mut Scratch,
        mut visit: impl FnMut(&mut Evaluator, &Batch, f64) -> Result<()>,
    ) -> Result<()> {
        let motion = motion_of_targets(evaluator, stage, &mut scratch.motion);
        let PairScratch { cells, moved, .. } = &mut scratch.pairs;
        self.for_each_batch(evaluator, motion, cells, |evaluator, batch| {
            visit(evaluator, batch, 1.0)?;
            if let (Some(cutoff), [Pick::List(firsts), Pick::List(seconds)]) = (self.cutoff, batch.picks) {
                moved.iter_mut().for_each(Vec::clear);
                for (&first, &second) in firsts.iter().zip(seconds) {
                    let [a, b] =
                        [first, second].map(|target| Vec3::from_fn(|axis, _| motion[axis][target as usize]));
                    let at_cutoff = a + cutoff * (b - a).try_normalize(0.0).unwrap_or(Vec3::x());
                    moved.iter_mut().zip(&at_cutoff).for_each(|(column, &x)| column.push(x));
                }
                visit(
                    evaluator,
                    &Batch { moved: Some(moved.each_ref().map(Vec::as_slice)), ..*batch },
                    -1.0,
                )?;
            }
            Ok(())
        })
    }

    /// Covers each target, or each pair once with the earlier target first.
    fn for_each_batch(
        &self,
        evaluator: &mut Evaluator,
        motion: [&[f64]; 6],
        cells: &mut CellList,
        mut visit: impl FnMut(&mut Evaluator, &Batch) -> Result<()>,
    ) -> Result<()> {
        let (len, subjects, points) = (motion[0].len(), evaluator.role.subjects(), evaluator.points.clone());
        let mut visit = |len: usize, picks: [Pick; 2]| {
            crate::platform::budget::spend(1 + len / 32)?;
            visit(evaluator, &Batch { points: &points, ..Batch::of_bodies(len, motion, picks) })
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
    evaluator: &Evaluator,
    stage: &Stage<'a>,
    buffers: &'a mut [Vec<f64>; 6],
) -> [&'a [f64]; 6] {
    let Some(rows) = &evaluator.rows else {
        return std::array::from_fn(|component| stage.motion.column(component));
    };
    for (component, buffer) in buffers.iter_mut().enumerate() {
        let column = stage.motion.column(component);
        buffer.clear();
        buffer.extend(rows.iter().map(|&row| column[row as usize]));
    }
    for (target, (&row, local)) in rows.iter().zip(&evaluator.points).enumerate() {
        if let Some((pos, vel)) = local.map(|local| stage.world.point_in(row as usize, local, stage.motion)) {
            buffers.iter_mut().zip(pos.iter().chain(&vel)).for_each(|(buffer, &part)| buffer[target] = part);
        }
    }
    buffers.each_ref().map(Vec::as_slice)
}
