//! The forces of a closure over all pairs, on threads.

use smallvec::SmallVec;

use super::{Compiled, Plan};
use crate::error::Result;
use crate::forces::stencil::batch::{Batch, Pick, Task};
use crate::forces::stencil::inputs::{KernelInput, fill_uniforms, gather};
use crate::kernel::Rows;
use crate::model::{Loads, Stage};
use crate::platform::{budget, threads};
use crate::thresholds::BODIES_FOR_EACH_STRIPE;

const MAX_STRIPES: usize = 32;
/// The budget is asked, and so Ctrl-C is heard, after about so many pairs.
const PAIRS_IN_ROUND: usize = 1 << 26;

/// Every so many bodies, each with all later ones. It has forces of its own, so that no two threads write to one number.
struct Stripe {
    forces: Vec<f64>,
    faults: f64,
}

impl Compiled {
    /// False, with the loads as they were, if the formula does not apply to some pair.
    pub fn add_all_pairs(
        &mut self,
        stage: &Stage,
        motion: [&[f64]; 6],
        values: &mut Vec<f64>,
        loads: &mut Loads,
    ) -> Result<bool> {
        if !self.follow_stage(stage) {
            return Ok(false);
        }
        let (len, index) = (motion[0].len(), self.plan(Task::Forces, true, values));
        let (plan, properties) = (&self.plans[index], &self.properties[..]);
        fill_uniforms(
            &plan.uniforms,
            stage,
            &Batch::of_bodies(1, motion, [Pick::One(0); 2]),
            properties,
            values,
        );
        let count = (len / BODIES_FOR_EACH_STRIPE).clamp(1, MAX_STRIPES);
        let mut stripes: Vec<Stripe> =
            (0..count).map(|_| Stripe { forces: vec![0.0; 3 * len], faults: 0.0 }).collect();
        let in_round = (PAIRS_IN_ROUND / len).max(1).next_multiple_of(count);
        for start in (0..len - 1).step_by(in_round) {
            let end = (len - 1).min(start + in_round);
            budget::spend((end - start) * (1 + (len - start) / 64))?;
            threads::for_each(stripes.iter_mut().enumerate(), |(offset, stripe)| {
                stripe.add(plan, (motion, properties), values.clone(), (start + offset..end).step_by(count))
            });
        }
        let applies = stripes.iter().all(|stripe| stripe.faults == 0.0);
        for stripe in stripes.iter().filter(|_| applies) {
            for (column, forces) in loads.0.iter_mut().zip(stripe.forces.chunks(len)) {
                column.iter_mut().zip(forces).for_each(|(load, force)| *load += force);
            }
        }
        Ok(applies)
    }
}

impl Stripe {
    fn add(
        &mut self,
        plan: &Plan,
        (motion, properties): ([&[f64]; 6], &[Vec<f64>]),
        mut values: Vec<f64>,
        firsts: impl Iterator<Item = usize>,
    ) {
        let (len, mut kernel, mut unused) = (motion[0].len(), plan.kernel.fork(), Vec::new());
        for first in firsts {
            for &(slot, input) in &plan.uniforms {
                match input {
                    KernelInput::Motion { component, .. } => values[slot] = motion[component][first],
                    KernelInput::Property { column, .. } => values[slot] = properties[column][first],
                    _ => {}
                }
            }
            let batch = Batch::of_bodies(len - first - 1, motion, [Pick::One(first), Pick::From(first + 1)]);
            let (columns, mut sums) = (&gather(&plan.columns, &batch, properties, &mut unused), [0.0; 4]);
            {
                let later = self.forces.chunks_mut(len).map(|column| &mut column[first + 1..]);
                let outputs = &mut later.collect::<SmallVec<[_; 3]>>();
                kernel.run_here(Rows {
                    len: batch.len,
                    uniforms: &values,
                    columns,
                    outputs,
                    sums: &mut sums,
                });
            }
            (0..3).for_each(|axis| self.forces[axis * len + first] += sums[axis]);
            self.faults += sums[3];
        }
    }
}
