//! Removing things. Tables keep their order, so a sweep costs as much for one thing as for many.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::joint::Coupling;
use super::model::Model;
use super::rigid::SPIN;
use super::table::gone;
use super::variable::Variable;
use super::{JointId, Targets, TermKind, Thing, VariableId, World};
use crate::error::Result;

pub(super) type Doomed = FxHashSet<Thing>;

impl World {
    /// Whether the handle is valid here.
    pub fn contains(&self, thing: impl Into<Thing>) -> bool {
        match thing.into() {
            Thing::Body(id) => self.body_row(id).is_ok(),
            Thing::Spring(id) => self.link(id).is_ok(),
            Thing::Force(id) => self.term(id).is_ok(),
            Thing::Hook(id) => self.hook(id).is_ok(),
            Thing::Surface(id) => self.surface(id).is_ok(),
            Thing::Joint(id) => self.coupling(id).is_ok(),
            Thing::Plane(id) => self.plane(id).is_ok(),
            Thing::Variable(id) => self.variable_slot(id).is_ok(),
        }
    }

    /// Removes a body with its springs, joints and triangles, or any other part.
    pub fn remove(&mut self, thing: impl Into<Thing>) -> Result<()> {
        let thing = thing.into();
        self.require(thing)?;
        self.remove_later(thing);
        self.sweep();
        Ok(())
    }

    pub(crate) fn require(&self, thing: Thing) -> Result<()> {
        if self.contains(thing) { Ok(()) } else { Err(gone(thing)) }
    }

    /// Makes the handle invalid now. Call [`World::sweep`] before anything that looks at all bodies.
    pub(crate) fn remove_later(&mut self, thing: Thing) {
        self.edit();
        self.doomed.insert(thing);
    }

    pub(super) fn refuse_doomed(&self, thing: impl Into<Thing>) -> Result<()> {
        let thing = thing.into();
        if !self.doomed.is_empty() && self.doomed.contains(&thing) { Err(gone(thing)) } else { Ok(()) }
    }

    pub(super) fn remove_expired(&mut self) {
        let (model, clock) = (self.content.model.clone(), self.content.clock);
        let expired = model.bodies.iter().filter(|(_, body)| clock.has_reached(body.expiry()));
        self.doomed.extend(expired.map(|(id, _)| Thing::from(id)));
        drop(model);
        self.sweep();
    }

    pub(crate) fn sweep(&mut self) {
        if self.doomed.is_empty() {
            return;
        }
        let doomed = std::mem::take(&mut self.doomed);
        let stays = |thing: Thing| !doomed.contains(&thing);
        Arc::make_mut(&mut self.edit().hooks).retain(|id, _| stays(id.into()));
        if doomed.iter().all(|thing| matches!(thing, Thing::Hook(_))) {
            return;
        }

        let kept: Vec<bool> = self.model().bodies.ids().iter().map(|&id| stays(id.into())).collect();
        self.disturb();
        self.content.motion.retain(&kept);
        let is_kept = |id: VariableId, variable: &Variable| {
            stays(id.into()) && variable.mass_of.is_none_or(|body| stays(body.into()))
        };
        let is_joined =
            |id: JointId, joint: &Coupling| stays(id.into()) && joint.bodies().all(|body| stays(body.into()));
        let model = self.model();
        let spins = model
            .bodies
            .iter()
            .filter(|(_, body)| body.spin.is_some())
            .flat_map(|(id, _)| [stays(id.into()); SPIN]);
        let wound = model.joints.iter().filter(|(_, joint)| joint.kind.is_wound());
        let kept: Vec<bool> = (model.variables.iter().map(|(id, variable)| is_kept(id, variable)))
            .chain(spins)
            .chain(wound.map(|(id, joint)| is_joined(id, joint)))
            .collect();
        self.content.motion.retain_slots(&kept);
        let model = self.edit_model();
        model.joints.retain(|id, joint| is_joined(id, joint));
        model.planes.retain(|id, _| stays(id.into()));
        model.variables.retain(|id, variable| is_kept(id, variable));
        model.bodies.retain(|id, _| stays(id.into()));
        model.renumber_slots();
        model.names.retain(|_, id| stays((*id).into()));
        model.springs.retain(|id, link| stays(id.into()) && link.bodies().all(|body| stays(body.into())));
        model.surfaces.retain(|id, surface| {
            surface.triangles.retain(|corners| corners.iter().all(|&corner| stays(corner.into())));
            stays(id.into())
        });
        model.terms.retain(|id, term| {
            let owner = match &mut term.kind {
                TermKind::Law { targets: Targets(Some(bodies)), .. } => {
                    bodies.retain(|&(body, _)| stays(body.into()));
                    None
                }
                TermKind::Wind { surface, .. } => Some((*surface).into()),
                TermKind::Animation { body, .. } => Some((*body).into()),
                _ => None,
            };
            stays(id.into()) && owner.is_none_or(stays)
        });
    }
}

impl Model {
    fn renumber_slots(&mut self) {
        (self.spins, self.windings) = (0, 0);
        for spin in self.bodies.items_mut().iter_mut().filter_map(|body| body.spin.as_mut()) {
            (*spin, self.spins) = (self.spins as u32, self.spins + 1);
        }
        for joint in self.joints.items_mut().iter_mut().filter(|joint| joint.kind.is_wound()) {
            (joint.winding, self.windings) = (self.windings, self.windings + 1);
        }
    }
}
