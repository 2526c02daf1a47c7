//! The elements that one formula serves, laid out in chunks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::block::{self, BLOCK, Block, Caller, Runner, State};
use super::chunk::{Chunk, Job};
use crate::error::Result;
use crate::forces::stencil::{Node, Order, Stencil};
use crate::geometry::parts_of;
use crate::model::{ELEMENTS_IN_CHUNK as CHUNK, Elements, Model, Stage};
use crate::platform::threads::{self, locked};
use crate::platform::{budget, simd};
use crate::thresholds::MIN_ELEMENTS_FOR_THREADS;

// The hoisted values are laid out by blocks, so each chunk must start one.
const _: () = assert!(CHUNK.is_multiple_of(BLOCK));

pub(super) struct Group {
    pub stencil: usize,
    /// With its place there.
    table: (Arc<Elements>, usize),
    /// See [`Block::rows`].
    rows: Vec<Vec<u32>>,
    nodes: Vec<Node>,
    pub chunks: Vec<Chunk>,
    /// The version of the stencil that the rest is for.
    version: Option<u64>,
    /// Block after block, from the first line of the cache on.
    hoisted: Vec<f64>,
    /// Those of the threads, while they are idle.
    workspaces: Mutex<Vec<(Runner, [Vec<f64>; 2])>>,
}

impl Group {
    pub fn new(table: &Arc<Elements>, index: usize, stencil: usize, model: &Model) -> Self {
        let group = &table.groups[index];
        let rows_of = |body: usize| {
            let row = |element: usize| {
                model.bodies.find(group.bodies[element.min(group.len() - 1) * group.form.arity + body])
            };
            let all = (0..group.len().next_multiple_of(8)).map(row);
            all.map(|row| row.expect("a body takes its elements with it") as u32).collect()
        };
        Self {
            stencil,
            table: (table.clone(), index),
            rows: (0..group.form.arity).map(rows_of).collect(),
            nodes: Vec::new(),
            chunks: Vec::new(),
            version: None,
            hoisted: Vec::new(),
            workspaces: Mutex::default(),
        }
    }

    pub fn turns_bodies(&self) -> bool {
        self.nodes.iter().any(|node| node.is_turn)
    }

    fn prepare(&mut self, stage: &Stage, stencil: &mut Stencil) -> Result<()> {
        let (group, version) = (&self.table.0.groups[self.table.1], stencil.version);
        let mut code = stencil.element_code(stage)?;
        let is_rigid =
            |body: usize| self.rows[body].iter().any(|&row| stage.cx.spin_index(row as usize, 0).is_some());
        let nodes =
            code.as_ref().map_or_else(|| Node::all(group.form.arity, is_rigid), |it| it.0.nodes.clone());
        if nodes != self.nodes {
            budget::reserve(group.len(), 200 * nodes.len())?;
            let ranges = (0..group.len()).step_by(CHUNK).map(|start| start..group.len().min(start + CHUNK));
            self.chunks = ranges.map(|range| Chunk::new(range, &self.rows, &nodes)).collect();
            self.nodes = nodes;
        }
        locked(&self.workspaces).clear();
        if let Some((code, uniforms)) = code.as_mut().filter(|it| it.0.hoisted > 0) {
            let (width, state) = (code.hoisted * BLOCK, &State { columns: [&[]; 13], masses: &[] });
            self.hoisted = vec![0.0; group.len().div_ceil(BLOCK) * width + 8];
            let first = simd::before_alignment(&self.hoisted);
            for (out, start) in
                self.hoisted[first..].chunks_exact_mut(width).zip((0..group.len()).step_by(BLOCK))
            {
                let block = Block {
                    elements: start..group.len().min(start + BLOCK),
                    rows: &self.rows,
                    nodes: &self.nodes,
                    state,
                };
                block::hoist((code, uniforms), (group, stage), &block, out);
            }
        }
        self.version = Some(version);
        Ok(())
    }

    /// Leaves the results in the chunks. With `is_estimate`, any formula is used; and without one, only some elements count.
    pub fn run(&mut self, stage: &Stage, stencil: &mut Stencil, job: Job, is_estimate: bool) -> Result<()> {
        const MAX_CALLED_FOR_ESTIMATE: usize = 16;
        if self.version != Some(stencil.version) {
            self.prepare(stage, stencil)?;
        }
        let (cx, motion, len) = (&stage.cx, stage.motion, self.table.0.groups[self.table.1].len());
        budget::spend(1 + len / if job.orders().contains(&Order::Hessian) { 2 } else { 32 })?;
        let mut spins: [Vec<f64>; 7] = Default::default();
        for (rot, omega) in
            (0..if self.turns_bodies() { motion.len } else { 0 }).map(|row| cx.spin_in(row, motion))
        {
            spins
                .iter_mut()
                .zip(parts_of(&rot).iter().chain(&omega))
                .for_each(|(column, &part)| column.push(part));
        }
        let columns = std::array::from_fn(|at| if at < 6 { motion.column(at) } else { &spins[at - 6][..] });
        let may_run = is_estimate || stencil.is_compiled();
        if let Some((code, uniforms)) = stencil.element_code(stage)?.filter(|_| may_run) {
            job.orders().iter().for_each(|&order| code.derive(order));
            let masses: Vec<f64> = (0..if code.reads_masses() { motion.len } else { 0 })
                .map(|row| cx.mass_in(row, motion))
                .collect();
            let (code, state, applies) = (&*code, &State { columns, masses: &masses }, AtomicBool::new(true));
            let whole = &Block { elements: 0..len, rows: &self.rows, nodes: &self.nodes, state };
            let hoisted = self.hoisted.get(simd::before_alignment(&self.hoisted)..).unwrap_or_default();
            let work = |chunk: &mut Chunk| {
                let (mut runner, mut buffers) = locked(&self.workspaces).pop().unwrap_or_default();
                let outcome = chunk.run(job, whole, &mut buffers, &mut |block, order, out| {
                    Ok(runner.run(
                        (code, uniforms),
                        (block, &hoisted[block.elements.start * code.hoisted..]),
                        order,
                        out,
                    ))
                });
                applies.fetch_and(outcome.unwrap_or(false), Ordering::Relaxed);
                locked(&self.workspaces).push((runner, buffers));
            };
            match len >= MIN_ELEMENTS_FOR_THREADS || job.orders().contains(&Order::Hessian) {
                true => threads::for_each(self.chunks.iter_mut(), work),
                false => self.chunks.iter_mut().for_each(work),
            }
            if applies.into_inner() {
                return Ok(());
            }
        }
        let caller =
            Caller { function: &*stencil.function, group: &self.table.0.groups[self.table.1], stage };
        let (state, mut buffers) = (&State { columns, masses: &[] }, Default::default());
        let whole = &Block { elements: 0..len, rows: &self.rows, nodes: &self.nodes, state };
        let last = if is_estimate { MAX_CALLED_FOR_ESTIMATE } else { len };
        if is_estimate && stencil.function.sees_world() {
            (0..len.min(last)).try_for_each(|element| caller.refuse_other_bodies(whole, element))?;
        }
        for chunk in &mut self.chunks {
            chunk.run(job, whole, &mut buffers, &mut |block, order, out| {
                let elements = block.elements.start..block.elements.end.min(last);
                caller.run(&Block { elements, ..*block }, order, out).map(|()| true)
            })?;
        }
        stencil.warn_if_interpreted(cx, if is_estimate { 0 } else { len });
        Ok(())
    }
}
