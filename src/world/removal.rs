//! Removing things. Tables keep their order, so one pass costs as much for one thing as for many.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::World;
use crate::error::Result;
use crate::model::{
    BodyId, Effect, ElementData, ForceId, JointId, SPIN, Targets, Thing, Variable, VariableId, gone,
};

/// What has been removed, and is still in the tables.
#[derive(Default)]
pub(super) struct Removals {
    things: FxHashSet<Thing>,
    /// The rows of the bodies among them, in order.
    rows: VecDeque<usize>,
}

impl Removals {
    pub fn contains(&self, thing: &Thing) -> bool {
        !self.things.is_empty() && self.things.contains(thing)
    }
}

impl World {
    /// Whether the handle is valid here.
    pub fn contains(&self, thing: impl Into<Thing>) -> bool {
        match thing.into() {
            Thing::Body(id) => self.body_row(id).is_ok(),
            Thing::Spring(id) => self.spring(id).is_ok(),
            Thing::Force(id) => self.force(id).is_ok(),
            Thing::Hook(id) => self.hook(id).is_ok(),
            Thing::Surface(id) => self.surface(id).is_ok(),
            Thing::Joint(id) => self.joint(id).is_ok(),
            Thing::Plane(id) => self.plane(id).is_ok(),
            Thing::Variable(id) => self.variable_slot(id).is_ok(),
        }
    }

    /// Removes a body with its springs, joints, elements and triangles, or any other part.
    pub fn remove(&mut self, thing: impl Into<Thing>) -> Result<()> {
        self.remove_all([thing])
    }

    /// Removes several, at about the cost of one. If one of them is gone already, none is removed.
    pub fn remove_all(&mut self, things: impl IntoIterator<Item = impl Into<Thing>>) -> Result<()> {
        self.remove_all_later(&things.into_iter().map(Into::into).collect::<Vec<_>>())?;
        self.apply_removals();
        Ok(())
    }

    pub(crate) fn remove_all_later(&mut self, things: &[Thing]) -> Result<()> {
        let is_known =
            |thing| self.contains(thing) || matches!(thing, Thing::Force(id) if self.is_retired(id));
        things.iter().try_for_each(|&thing| if is_known(thing) { Ok(()) } else { Err(gone(thing)) })?;
        things.iter().for_each(|&thing| self.remove_later(thing));
        Ok(())
    }

    /// Makes the handle invalid now. Call [`World::apply_removals`] before anything that looks at all bodies.
    pub(super) fn remove_later(&mut self, thing: Thing) {
        let content = self.edit();
        if let Thing::Hook(id) = thing {
            return Arc::make_mut(&mut content.hooks).remove(id);
        }
        if let Thing::Body(id) = thing
            && let Ok(row) = self.body_row(id)
        {
            let rows = &mut self.removals.rows;
            rows.insert(rows.partition_point(|&other| other < row), row);
        }
        self.removals.things.insert(thing);
    }

    /// How many [`World::bodies`] gives, even before the removals are applied.
    pub(super) fn live_body_count(&self) -> usize {
        self.body_count() - self.removals.rows.len()
    }

    /// The same as `bodies().nth(index)`, in logarithmic time.
    pub(super) fn nth_body(&self, index: usize) -> Option<BodyId> {
        // The k-th removed body has rows[k] - k bodies that stay before it.
        let (rows, mut low, mut high) = (&self.removals.rows, 0, self.removals.rows.len());
        while low < high {
            let middle = (low + high) / 2;
            (low, high) = if rows[middle] - middle <= index { (middle + 1, high) } else { (low, middle) };
        }
        self.model().bodies.ids().get(index + low).copied()
    }

    /// A force that was added after the set-up goes with the last of its targets, or an emitter would
    /// gather them without end. A script can't tell when, so it may still remove or switch one that is gone.
    pub(super) fn is_retired(&self, id: ForceId) -> bool {
        self.content.counters.came_after_set_up(id) && !self.contains(id)
    }

    pub(super) fn refuse_removed(&self, thing: impl Into<Thing>) -> Result<()> {
        let thing = thing.into();
        if self.removals.contains(&thing) { Err(gone(thing)) } else { Ok(()) }
    }

    pub(super) fn remove_expired(&mut self) {
        let (model, clock) = (self.content.model.clone(), self.content.clock);
        let expired = model.bodies.iter().filter(|(_, body)| clock.has_reached(body.expiry()));
        expired.for_each(|(id, _)| self.remove_later(id.into()));
        drop(model);
        self.apply_removals();
    }

    pub(crate) fn apply_removals(&mut self) {
        if self.removals.things.is_empty() {
            return;
        }
        let (removals, counters) = (std::mem::take(&mut self.removals).things, self.content.counters);
        let stays = |thing: Thing| !removals.contains(&thing);
        let kept: Vec<bool> = self.model().bodies.ids().iter().map(|&id| stays(id.into())).collect();
        self.restart();
        self.content.motion.retain(&kept);
        let is_kept = |id: VariableId, variable: &Variable| {
            stays(id.into()) && variable.mass_of.is_none_or(|body| stays(body.into()))
        };
        let mut lost = FxHashSet::default();
        // A joint is linked to earlier ones, or to its series.
        for (id, joint) in self.model().joints.iter() {
            let has_links = joint.linked.iter().all(|it| stays(it.0.into()) && !lost.contains(&it.0));
            lost.extend(
                (!(has_links && stays(id.into()) && joint.bodies().all(|body| stays(body.into()))))
                    .then_some(id),
            );
        }
        let is_joined = |id: JointId| !lost.contains(&id);
        let model = self.model();
        let rigid = model.bodies.iter().filter(|(_, body)| body.spin.is_some());
        let integrated = model.joints.iter().filter(|(_, joint)| joint.kind.integrates_coordinate());
        let kept: Vec<bool> = (model.variables.iter().map(|(id, variable)| is_kept(id, variable)))
            .chain(rigid.flat_map(|(id, _)| [stays(id.into()); SPIN]))
            .chain(integrated.map(|(id, _)| is_joined(id)))
            .collect();
        self.content.motion.retain_slots(&kept);
        // A free body takes along only what acts on its own island.
        let is_free = |thing: &Thing| matches!(*thing, Thing::Body(id) if self.properties(id).is_ok_and(|it| !it.fixed));
        let are_free_bodies = removals.iter().all(is_free);
        if self.content.launches.keys().any(|&number| self.model().bodies.row_of_number(number).is_none()) {
            let model = self.content.model.clone();
            Arc::make_mut(&mut self.content.launches)
                .retain(|&number, _| model.bodies.row_of_number(number).is_some());
        }
        let model = self.edit_model_at(are_free_bodies.then_some([]));
        model.joints.retain(|id, _| is_joined(id));
        model.planes.retain(|id, _| stays(id.into()));
        model.variables.retain(|id, variable| is_kept(id, variable));
        model.bodies.retain(|id, _| stays(id.into()));
        model.renumber_slots();
        model.names.retain(|_, id| stays((*id).into()));
        model.springs.retain(|id, spring| stays(id.into()) && spring.bodies().all(|body| stays(body.into())));
        model.surfaces.retain(|id, surface| {
            surface.triangles.retain(|corners| corners.iter().all(|&corner| stays(corner.into())));
            surface.rest.retain(|corner| stays(corner.0.into()));
            stays(id.into())
        });
        model.forces.retain(|id, force| {
            let has_subject = match &mut force.effect {
                Effect::Element(ElementData { targets: Targets(bodies), surface, elements, .. }) => {
                    if let Some(all) =
                        elements.as_mut().filter(|_| bodies.iter().flatten().any(|it| !stays(it.0.into())))
                    {
                        *all = Arc::new(all.retain(&|body| stays(body.into())));
                    }
                    bodies.iter_mut().for_each(|bodies| bodies.retain(|&(body, _)| stays(body.into())));
                    let is_retired =
                        bodies.as_ref().is_some_and(Vec::is_empty) && counters.came_after_set_up(id);
                    !is_retired && surface.is_none_or(|surface| stays(surface.into()))
                }
                Effect::Animation { body, .. } => stays((*body).into()),
            };
            stays(id.into()) && has_subject
        });
    }
}
