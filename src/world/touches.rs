//! Touches, the hooks that hear of them, and the host's queue of contact events.

use std::collections::VecDeque;
use std::sync::Arc;

use super::World;
use super::hook_table::Occasion;
use super::hooks::{RustAction, Trigger};
use super::step::Stepper;
use crate::collision::{Path, Touch, TouchSearch, Touching};
use crate::constraints::Hit;
use crate::error::Result;
use crate::model::{Columns, HookId, Id};
use crate::thresholds::MAX_TIMED_HITS;

/// What [`World::take_events`] gives.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ContactEvent {
    /// As [`World::on_collision`] hears of it.
    Hit(Hit),
    /// As [`World::on_touch`] does.
    Touch(Touch),
}

/// A world has this while something listens.
#[derive(Clone, Default)]
pub(super) struct Touches {
    /// At the start of the step in progress.
    pub pairs: Touching,
    /// Those of that step which the world has reached.
    pub reached: Vec<Touch>,
    /// Those that hooks have yet to hear of, and the number from which they have yet to hear of the first.
    pub queue: VecDeque<Touch>,
    pub next_hook: u64,
}

impl Touches {
    fn begin_step(&mut self) {
        self.reached.drain(..).for_each(|touch| self.pairs.apply(&touch));
    }
}

/// # Touches and the queue of events
impl World {
    /// Calls `action` when two things begin to touch, and when they cease to.
    pub fn on_touch(
        &mut self,
        action: impl Fn(&mut World, Touch) -> Result<()> + Send + Sync + 'static,
    ) -> HookId {
        let action = move |world: &mut World| world.touch().map_or(Ok(()), |touch| action(world, touch));
        self.add_hook(Trigger::OnTouch, Arc::new(RustAction(action)), None)
    }

    /// Starts or stops keeping each impact and each touch for [`take_events`](Self::take_events). It stays so through
    /// a reload, and through a restore, which drops those that wait. It is off in a fork.
    ///
    /// ```
    /// use sprung::{ContactEvent, Material, Particle, RigidBody, Shape, World};
    ///
    /// let mut world = World::new();
    /// let gate = RigidBody::at([5.0, 0.0, 0.0]).shape(Shape::sphere(1.0)?).fixed();
    /// world.add_body(gate.material(Material::default().sensor(true)))?;
    /// world.add_particle(Particle::at([0.0; 3]).vel([2.0, 0.0, 0.0]))?;
    /// world.queue_events(true);
    /// world.run(2.5)?;
    /// let [ContactEvent::Touch(touch)] = world.take_events()[..] else { panic!() };
    /// assert!(touch.begins && (touch.time - 2.0).abs() < 1e-9);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn queue_events(&mut self, is_on: bool) {
        self.events = is_on.then(|| self.events.take().unwrap_or_default());
    }

    /// Those since the last call, in the order in which hooks would hear of them.
    pub fn take_events(&mut self) -> Vec<ContactEvent> {
        self.events.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The one that a hook is being called for.
    pub(crate) fn touch(&self) -> Option<Touch> {
        self.content.touches.as_ref()?.queue.front().copied()
    }

    fn has_touch_hooks(&self) -> bool {
        self.content.hooks.on(Occasion::Touch).any(|(_, hook)| hook.enabled)
    }

    /// Between steps, notices what edits have done. True if hooks have something to hear of.
    pub(super) fn notice_touches(&mut self) -> Result<bool> {
        if self.events.is_none() && !(self.content.hooks.has(Occasion::Touch) && self.has_touch_hooks()) {
            self.content.touches = None;
            return Ok(false);
        }

        if self.content.touches.is_none() {
            self.with_tree(|tree| tree.mark_all(true))?;
            if self.content.in_progress.is_some() {
                self.restart();
            }
        }
        if self.content.in_progress.is_some() {
            return Ok(false);
        }
        let mut touches = self.content.touches.take().unwrap_or_default();
        touches.begin_step();
        let found = self.with_tree(|tree| {
            let is_changed = tree.take_changed();
            TouchSearch { cx: &self.context(), tree, touching: &touches.pairs }
                .after_edits(&is_changed, self.time())
        });
        let touches = self.content.touches.insert(touches);
        for touch in found? {
            touches.pairs.apply(&touch);
            touches.queue.push_back(touch);
        }
        Ok(!touches.queue.is_empty())
    }

    /// Those of the step that the driver holds, each with the time at which hooks are to hear of it.
    pub(super) fn find_touches(&mut self, stepper: &mut Stepper, is_rejoined: bool) -> Result<()> {
        let Some(touches) =
            self.content.touches.as_mut().filter(|_| !is_rejoined || stepper.touches.is_none())
        else {
            return Ok(());
        };
        if !is_rejoined {
            touches.begin_step();
        }
        let (touching, span, step) =
            (&touches.pairs.clone(), [stepper.driver.span().start, stepper.end()], &stepper.step);
        let of_islands = step.islands.iter().flat_map(|it| &it.hits).map(|it| &it.1);
        let hits = of_islands.chain(step.time_stepped.iter().flat_map(|it| it.hits.iter().flatten()));
        let hits = hits.map(|hit| (hit.time.clamp(span[0], span[1]), hit.a, hit.b)).collect();
        let (is_rough, start) =
            (step.is_rough() || self.method() == crate::stepping::RAPIER, self.start_of_step());
        let state_at =
            &mut |time: f64| if time == span[0] { Ok(start.to_vec()) } else { self.state_at(time, stepper) };
        let path = &mut Path { span, is_rough, hits, state_at, states: Default::default() };
        let found = self.with_tree_in(0, Columns::compact(start, self.body_count()), |tree| {
            TouchSearch { cx: &self.context(), tree, touching }.along(path)
        })?;
        // A hook that edits the world has the rest of the step taken again, so many touches wait for its end.
        let are_timed = found.len() <= MAX_TIMED_HITS;
        let due = |touch: Touch| (if are_timed { touch.time.max(span[0].next_up()) } else { span[1] }, touch);
        stepper.touches = Some(found.into_iter().map(due).collect());
        Ok(())
    }

    fn coming_touches<'a>(&self, stepper: &'a Stepper) -> &'a [(f64, Touch)] {
        let both = self.content.touches.as_ref().zip(stepper.touches.as_ref());
        both.and_then(|(touches, all)| all.get(touches.reached.len()..)).unwrap_or_default()
    }

    /// Where the world must stop within the step, for a hook.
    pub(super) fn next_touch_time(&self, stepper: &Stepper) -> Option<f64> {
        self.coming_touches(stepper).first().filter(|_| self.has_touch_hooks()).map(|it| it.0)
    }

    /// The world has moved to this time.
    pub(super) fn reach_touches(&mut self, stepper: &Stepper, time: f64) -> Result<()> {
        let reached = self
            .coming_touches(stepper)
            .iter()
            .take_while(|it| it.0 <= time || time >= stepper.end())
            .map(|it| it.1);
        let Some(touches) = &mut self.content.touches else { return Ok(()) };
        touches.reached.extend(reached.clone());
        touches.queue.extend(reached);
        if time >= stepper.end() { self.with_tree(|tree| tree.mark_all(false)) } else { Ok(()) }
    }

    /// The start of a touch is skipped if an earlier hook has removed a party to it, and then so is its end.
    pub(super) fn fire_touches(&mut self) -> Result<()> {
        while let Some(touch) = self.touch() {
            let next_hook = |world: &Self| world.content.touches.as_ref().map_or(0, |it| it.next_hook);
            let is_stale =
                |world: &Self| touch.begins && !(world.contains(touch.a) && world.contains(touch.b));
            let is_skipped = next_hook(self) == 0 && is_stale(self);
            for id in self.hook_ids(Occasion::Touch) {
                let is_due = id.key().number >= next_hook(self) && !is_stale(self);
                if let (Ok(hook), true) = (self.hook(id).cloned(), is_due) {
                    self.content.touches.iter_mut().for_each(|it| it.next_hook = id.key().number + 1);
                    self.fire_each([id], |world, _| world.call_hook(&hook))?;
                }
            }
            let Some(touches) = &mut self.content.touches else { break };
            touches.queue.pop_front();
            touches.next_hook = 0;
            if is_skipped {
                let end = touches.queue.iter().position(|it| (it.a, it.b) == (touch.a, touch.b));
                if end.and_then(|at| touches.queue.remove(at)).is_none() {
                    touches.reached.push(Touch { begins: false, ..touch });
                }
            } else {
                self.events.iter_mut().for_each(|events| events.push(ContactEvent::Touch(touch)));
            }
        }
        Ok(())
    }
}
