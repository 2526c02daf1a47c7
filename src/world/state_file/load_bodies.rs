//! Reads a state file's bodies, and what holds them together and apart.

use std::sync::Arc;

use nalgebra::Quaternion;

use super::load::Loader;
use super::stored::Stored;
use crate::check::{all_finite, finite};
use crate::constraints::JointType;
use crate::error::{Error, Result};
use crate::geometry::{Quat, Shape};
use crate::io::state::*;
use crate::model::{
    BodyId, Data, JointData, JointForm, JointOptions, Material, Parameters, Plane, Role, Signal,
    SignalSource, Thing, Visual,
};
use crate::stepping::ContactHistory;
use crate::world::hits::Pending;
use crate::world::touches::Touches;
use crate::world::{Particle, RigidBody};

impl Loader<'_> {
    pub(super) fn load_body(&mut self, entry: BodyEntry, shapes: &[Shape]) -> Result<()> {
        let id = self.new_id(&self.world.model().bodies, entry.id)?;
        let mut particle = Particle::at(entry.pos).vel(entry.vel).mass(entry.mass).radius(entry.radius);
        particle = particle.material(Material::restore(entry.material));
        particle.body.lifetime = entry.lifetime.unwrap_or(f64::INFINITY);
        (particle.body.fixed, particle.body.born) = (entry.fixed, finite("born", entry.born)?);
        (particle.body.kinematic, particle.body.lock) = (entry.launch.is_some(), Stored::restore(entry.lock));
        if let Some(launch) = entry.launch {
            all_finite("launch", &[&[launch.time][..], &launch.pos, &launch.vel, &launch.omega].concat())?;
            crate::geometry::unit_rotation("launch", launch.rot)?;
            Arc::make_mut(&mut self.world.content.launches).insert(entry.id, Stored::restore(launch));
        }
        if entry.name.is_some() || entry.color.is_some() || !entry.data.is_empty() {
            let mut data = Data::restore(entry.data);
            data.visit_handles(&|thing| self.set_up.restamp(thing));
            let labels = particle.body.labels_mut();
            (labels.name, labels.color, labels.data) = (entry.name, Stored::restore(entry.color), data);
        }
        let made = || {
            self.made.model.bodies.items()[self.made.model.bodies.row_of_number(entry.id)?].visuals().cloned()
        };
        if let Some(visuals) = entry.visuals.map(<Arc<[Visual]>>::restore).or_else(made) {
            visuals.iter().try_for_each(|visual| visual.part.check_drawable())?;
            particle.body.labels_mut().visuals = Some(visuals);
        }
        let Some(RigidEntry { rot: [w, x, y, z], omega, shape, inertia, follows_mass }) = entry.rigid else {
            self.world.check_particle(&particle)?;
            self.world.insert_particle(id, particle);
            return Ok(());
        };
        let lacking = |place| Error::invalid(format!("it refers to a shape {place} that it lacks"));
        let shape =
            shape.map(|place| shapes.get(place).cloned().ok_or_else(|| lacking(place))).transpose()?;
        let (rot, inertia) = (Quat::new_unchecked(Quaternion::new(w, x, y, z)), Some(inertia.into()));
        let body = RigidBody { particle, shape, density: None, inertia, rot, omega: omega.into() };
        let (mut particle, (unit, omega)) = self.world.check_rigid_body(body)?;
        if let Some(rigid) = &mut particle.body.labels_mut().rigid {
            Arc::make_mut(rigid).follows_mass = follows_mass;
        }
        // Within a step, the quaternion is not quite of length 1.
        let rot = if (1e-3..2.0).contains(&rot.coords.norm()) { rot } else { unit };
        self.world.insert_rigid_body(id, particle, (rot, omega));
        Ok(())
    }

    pub(super) fn load_plane(&mut self, entry: PlaneEntry) -> Result<()> {
        let (id, plane) =
            (self.new_id(&self.world.model().planes, entry.id)?, Plane::restore(entry.plane).checked()?);
        self.world.edit_model().planes.push(id, plane);
        Ok(())
    }

    pub(super) fn load_joint(&mut self, entry: JointEntry) -> Result<()> {
        let id = self.new_id(&self.world.model().joints, entry.id)?;
        let JointEntry {
            kind,
            ends,
            angle,
            offset,
            parameters,
            fitting: options,
            recipe,
            linked,
            effort,
            command,
            ..
        } = entry;
        let (kind, options) = (&JointType::named(&kind)?.kind, JointOptions::restore(options));
        let made = self.made(entry.id, |model, _| &model.joints)?;
        let made = made.as_ref().filter(|made| made.kind.name == kind.name);
        let end = |(side, end)| self.end(entry.id, end, made.and_then(|made| made.ends.get(side)));
        let ends = ends.into_iter().enumerate().map(end).collect::<Result<_>>()?;
        let mut joint = JointData::new(kind, ends, options, made.and_then(|made| made.origin.clone()));
        joint.parameters = Parameters::from_map(kind.name, kind.parameters, &parameters)?;
        if matches!(kind.form, JointForm::Closure | JointForm::Curve) {
            let made = made.and_then(|made| made.function.as_ref());
            let role = if kind.has_closure() { Role::Constraint } else { Role::Path };
            joint.function = Some(self.function(entry.id, role, made, recipe)?);
        }
        joint.linked = linked.into_iter().map(|(number, weight)| (self.id(number), weight)).collect();
        let (roles, made) = (
            joint.signal_roles(),
            made.map_or([None; 2], |it| [Some(&it.options.effort), it.options.command()]),
        );
        for (at, (signal, closure)) in
            joint.options.signals_mut().into_iter().zip([effort, command]).enumerate()
        {
            if let Some((signal, closure)) = signal.zip(closure) {
                let function =
                    self.function(entry.id, roles[at], made[at].and_then(Signal::function), closure.recipe)?;
                *signal = Signal(SignalSource::Function(function));
            }
        }
        self.world.insert_joint(id, joint, angle.or(offset).unwrap_or(0.0))
    }

    pub(super) fn load_touches(&mut self, mut touches: Touches) -> Result<()> {
        let restamped = |a: BodyId, mut b: Thing| (self.id(a.number()), (self.set_up.restamp(&mut b), b).1);
        touches.pairs = touches.pairs.0.values().map(|&(a, b)| restamped(a, b)).collect();
        for touch in touches.reached.iter_mut().chain(&mut touches.queue) {
            (touch.a, touch.b) = finite("touches", touch.time).map(|_| restamped(touch.a, touch.b))?;
        }
        self.world.content.touches = Some(touches);
        Ok(())
    }

    pub(super) fn load_contact(&mut self, record: ContactHistory, mut hits: Pending) -> Result<()> {
        if !record.is_consistent() {
            return Err(Error::invalid("its table `contact` is damaged").with_help("delete that table"));
        }
        for hit in &mut hits.queue {
            let vectors = [hit.point, hit.normal, hit.friction_impulse];
            vectors.iter().try_for_each(|vector| all_finite("hits", vector.as_slice()))?;
            all_finite("hits", &[hit.time, hit.impulse])?;
            hit.a = self.id(hit.a.number());
            self.set_up.restamp(&mut hit.b);
        }
        (self.world.content.contact, self.world.content.hits) = (record, hits);
        Ok(())
    }
}
