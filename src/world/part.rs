//! A part of a world as a world of its own, for one step by islands.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::step::Stepper;
use super::{Workspace, World};
use crate::error::{Error, Result};
use crate::model::Motion;
use crate::ode::{Cost, DenseStep, Span};
use crate::stepping::{ContactHistory, PartHistory, PartRun, PartStepper, Scope, Submodel};

/// The parts' workspaces, by the revision of their models: those of the last step, and of this one.
#[derive(Default)]
pub(super) struct PartWorkspaces([FxHashMap<u64, Box<Workspace>>; 2]);

pub(super) struct Parts<'a> {
    whole: &'a World,
    workspaces: &'a mut PartWorkspaces,
}

impl<'a> Parts<'a> {
    pub fn new(whole: &'a World, workspaces: &'a mut PartWorkspaces) -> Self {
        let [last, now] = &mut workspaces.0;
        std::mem::swap(last, now);
        now.clear();
        Self { whole, workspaces }
    }
}

impl PartStepper for Parts<'_> {
    fn run(&mut self, submodel: &Submodel, y: Vec<f64>, history: PartHistory, span: Span) -> Result<PartRun> {
        let (len, [last, now]) = (submodel.model.body_count(), &mut self.workspaces.0);
        let mut part = self.whole.view(span.start, Motion { y, len, stride: len });
        let content = &mut part.content;
        (content.model, content.hooks, content.clock) =
            (submodel.model.clone(), Arc::default(), self.whole.content.clock);
        (content.memory, content.cost) = (history.memory, Cost::default());
        content.contact = ContactHistory { time_steps: 0, ..history.contact };
        content.clock.move_to(span.start);
        part.run.scope = if history.is_crowd { Scope::Crowd } else { Scope::Island };
        (part.run.is_running, part.run.closures_ran, part.run.is_heard) =
            (true, true, self.whole.hears_hits());
        part.run.checked = Some((submodel.model.revision, part.content.settings.clone()));
        // Any other has its closures compiled, at least.
        let known = Some(submodel.model.revision).filter(|it| last.contains_key(it)).or(last
            .keys()
            .next()
            .copied()
            .filter(|_| submodel.model.forces.len() > 0));
        part.workspace.replace(known.and_then(|revision| last.remove(&revision)));
        let run = part.run_as_part(history.bodies, span)?;
        now.extend(part.workspace.take().map(|workspace| (submodel.model.revision, workspace)));
        Ok(run)
    }
}

impl World {
    fn run_as_part(&mut self, bodies: Vec<u64>, span: Span) -> Result<PartRun> {
        let balance = |world: &Self| match world.settings().track_work {
            true => Ok::<_, Error>(world.energy_to_show()? - world.work()?),
            false => Ok(0.0),
        };
        let (mut steps, mut jumps, mut joints, before) = (Vec::new(), Vec::new(), Vec::new(), balance(self)?);
        let mut model = self.content.model.clone();
        loop {
            let (time, version) = (self.content.clock.reached(), self.version);
            self.resolve_impacts()?;
            jumps.extend((self.version != version && time > span.start).then_some(time));
            if model.revision != self.model().revision {
                let both = model.joints.items().iter().zip(self.model().joints.items()).enumerate();
                joints.extend(
                    both.filter(|(_, (a, b))| a.options != b.options)
                        .map(|(at, (_, now))| (at, time, now.options.clone())),
                );
                model = self.content.model.clone();
            }
            if self.content.clock.has_reached(span.end) {
                break;
            }
            self.host.check_interrupt()?;
            self.take_step_with(span.end, true, &mut |world, _, stepper| {
                world.dense_step(stepper).map(|step| steps.push(step))
            })?;
        }
        let (drift, content) = (balance(self)? - before, &mut self.content);
        let (memory, contact) = (std::mem::take(&mut content.memory), std::mem::take(&mut content.contact));
        let history = PartHistory { bodies, is_crowd: self.run.scope == Scope::Crowd, memory, contact };
        let (y, hits) = (std::mem::take(&mut content.motion.y), content.hits.queue.drain(..).collect());
        Ok(PartRun { y, history, steps, cost: content.cost, drift, hits, jumps, joints })
    }

    fn dense_step(&self, Stepper { driver, step, .. }: &mut Stepper) -> Result<DenseStep> {
        self.with_solver(&driver.method().clone(), |solver| {
            driver.dense_step(&mut step.dynamics(solver), self.start_of_step())
        })
    }
}
