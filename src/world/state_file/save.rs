//! Writes a world as a state file.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::stored::Stored;
use super::{PartClosure, SavedClosures, key};
use crate::error::{Error, Result};
use crate::geometry::Outline;
use crate::io::state::*;
use crate::model::{
    BodyId, Data, Effect, ElementData, ElementGroup, Elements, End, ForceData, Function, Id, JointData,
    Plane, Rigid, Settings, SpringData, Surface, Target, Variable,
};
use crate::platform::files;
use crate::world::hooks::Hook;
use crate::world::{Counters, World};

impl World {
    /// Writes the state as TOML, for [`Scene::resume`](crate::Scene::resume) or `sprung run --resume`.
    /// A failure leaves an earlier file whole.
    ///
    /// The file holds no Rust closures or curves. They must come from a [registered](Self::register) function, or else be
    /// added before the first step, and again before resuming.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, text) = (path.as_ref(), self.to_toml()?);
        self.spare_file_of_other_set_up(path)?;
        files::write_atomically(path, text.as_bytes())
    }

    /// The same state in memory, for [`restore_bytes`](Self::restore_bytes) or
    /// [`Scene::restore_bytes`](crate::Scene::restore_bytes). Later versions of sprung read it too.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.to_file()?.to_bytes()
    }

    /// A file that needs closures which loading the scene does not bring must not replace one that needs others, or none.
    fn spare_file_of_other_set_up(&self, path: &Path) -> Result<()> {
        let Some(held) = self.hosts_closure_from(self.host.parts_at_load.get().copied().unwrap_or(0)) else {
            return Ok(());
        };
        let earlier = path.is_file().then(|| StateFile::read(path).ok()?.counters.set_up).flatten();
        if earlier.is_some_and(|earlier| earlier.others != self.set_up().others) {
            let why = format!(
                "it holds the state of another set-up, and this one could not be resumed without the host's {}",
                held.noun
            );
            return Err(Error::io("replace", path, why)
                .with_help("add Rust closures in `Embedding::prepare`, or save under another name"));
        }
        Ok(())
    }

    fn hosts_closure_from(&self, first_part: u64) -> Option<PartClosure<'_>> {
        let is_registered = |part: u64| super::registry::place_of(&self.content.additions, part).is_some();
        self.closures()
            .find(|held| held.source.is_none() && held.part >= first_part && !is_registered(held.part))
    }

    fn save_closures(&self) -> Result<SavedClosures> {
        if let Some(held) = self.hosts_closure_from(self.set_up().others) {
            let message = format!(
                "cannot save the world: a {} that was added after the first step has a Rust closure or curve, which no file can hold",
                held.noun
            );
            return Err(Error::invalid(message).with_help(
                "add it by `add_registered`, or before the first step, as in `Embedding::prepare`",
            ));
        }
        self.tell_of_set_up();
        self.scripts().map_or_else(|| Ok(SavedClosures::default()), |scripts| scripts.save(self))
    }

    pub(crate) fn to_toml(&self) -> Result<String> {
        to_text(&self.to_file()?)
    }

    /// The state of this run, which has come from the set-up `before`, with what is different in the set-up `after`.
    /// `None` if only a new run can show that, as when it starts otherwise.
    pub(crate) fn state_under(&mut self, before: &World, after: &World) -> Option<StateFile> {
        let start = |it: &World| (it.time(), it.duration());
        if start(before) != start(after) || before.content.motion.y != after.content.motion.y {
            return None;
        }
        // A step in progress would be taken again from its start.
        self.restart();
        self.to_file().ok()?.rebased(before.to_file().ok()?, after.to_file().ok()?)
    }

    fn to_file(&self) -> Result<StateFile> {
        let (content, model) = (&self.content, self.model());
        let closures = self.save_closures()?;
        // The duration says where a run stops, which is for the next run to say.
        let settings = Settings::names().filter(|&name| name != "duration");
        let surface = |(id, surface): (_, &Surface)| SurfaceEntry {
            id: number(id),
            triangles: surface.triangles.iter().map(|corners| corners.map(BodyId::number)).collect(),
            thickness: surface.options.thickness,
            material: surface.options.material.store(),
            color: surface.options.color.store(),
            rest: surface.rest.iter().map(|&(id, pos)| (id.number(), pos.into())).collect(),
            rest_volume: surface.rest_volume,
        };
        let hook = |(id, hook): (_, &Hook)| HookEntry {
            id: number(id),
            enabled: hook.enabled,
            trigger: hook.trigger.store(),
            recipe: closures.constructor(number(id), hook.action.source()),
            condition_recipe: closures.constructor_of(number(id), hook.condition.as_ref()),
        };
        let variable = |(slot, (id, variable)): (usize, (_, &Variable))| VariableEntry {
            id: number(id),
            value: content.motion.columns().variable(slot),
            mass_of: variable.mass_of.map(BodyId::number),
            recipe: closures.constructor(number(id), variable.function.source()),
        };
        let plane = |(id, plane): (_, &Plane)| PlaneEntry { id: number(id), plane: plane.store() };
        let mut shapes = Shapes::default();
        let bodies =
            (0..model.bodies.len()).map(|row| self.body_entry(row, &mut shapes)).collect::<Result<_>>()?;
        Ok(StateFile {
            format: FORMAT,
            time: content.time,
            work: content.motion.work(),
            steps: content.cost.steps,
            rejected: content.cost.rejected,
            evaluations: content.cost.evaluations,
            random_words: content.random.get_word_pos() as u64,
            carry: content.carry,
            last_frame: content.frames.last.filter(|_| self.has_frame_hooks()),
            step_hooks_due: content.step_hooks_due,
            pinned: settings.clone().filter(|name| self.pinned.contains(name)).map(String::from).collect(),
            created: self.unusual_numbers().into(),
            additions: self.live_additions().store(),
            params: self.host.params.store(),
            clock: content.clock.store(),
            counters: Counters { set_up: Some(self.set_up()), ..content.counters }.store(),
            settings: settings
                .filter_map(|name| Some((name.into(), content.settings.get_if_set(name).ok()??.store())))
                .collect(),
            data: Data::store(&content.data),
            bodies,
            springs: model.springs.iter().map(|(id, it)| closures.spring_entry(number(id), it)).collect(),
            surfaces: model.surfaces.iter().map(surface).collect(),
            forces: model.forces.iter().map(|(id, force)| closures.force_entry(number(id), force)).collect(),
            hooks: self.hooks().map(hook).collect(),
            variables: model.variables.iter().enumerate().map(variable).collect(),
            memory: content.memory.store(),
            corners: content.closure_time.corners.store(),
            flight: content.in_progress.store(),
            bath_step: content.bath_step.map(|step| [step.start, step.end]),
            shapes: shapes.outlines,
            planes: model.planes.iter().map(plane).collect(),
            joints: model.joints.iter().map(|(id, it)| self.joint_entry(number(id), it, &closures)).collect(),
            contact: content.contact.store(),
            hits: content.hits.store(),
            touches: content.touches.store(),
            captures: closures.captures,
            lacks_captures: false,
            rapier: self.save_rapier()?,
            end: EndMark { complete: true },
        })
    }

    /// Whether a script makes this body again.
    fn is_of_set_up(&self, id: BodyId) -> bool {
        let of_set_up = |it: &Arc<super::Made>| it.model.bodies.find(id).is_some();
        self.scripts().is_some() && self.content.made_by_set_up.as_ref().is_none_or(of_set_up)
    }

    fn body_entry(&self, row: usize, shapes: &mut Shapes) -> Result<BodyEntry> {
        let (bodies, motion) = (&self.model().bodies, self.content.motion.columns());
        let body = &bodies.items()[row];
        let rigid = |(rigid, at): (&Rigid, usize)| {
            Ok(RigidEntry {
                rot: std::array::from_fn(|part| motion.y[at + part]),
                omega: self.model().spin_in(row, motion).1.into(),
                shape: rigid.shape.as_ref().map(|shape| shapes.place(shape.outline())).transpose()?,
                inertia: rigid.inertia.matrix.into(),
                follows_mass: rigid.follows_mass,
            })
        };
        Ok(BodyEntry {
            id: bodies.ids()[row].number(),
            name: body.name().map(str::to_owned),
            pos: motion.pos(row).into(),
            vel: motion.vel(row).into(),
            mass: body.mass,
            radius: body.radius,
            fixed: body.fixed,
            born: body.born,
            launch: self
                .content
                .launches
                .get(&bodies.ids()[row].number())
                .filter(|_| body.kinematic)
                .map(Stored::store),
            lock: body.lock.store(),
            lifetime: body.lifetime.is_finite().then_some(body.lifetime),
            color: body.color().map(Stored::store),
            data: body.data().map(Stored::store).unwrap_or_default(),
            material: body.material().store(),
            // They may be large, and the set-up makes its own again.
            visuals: body.visuals().filter(|_| !self.is_of_set_up(bodies.ids()[row])).map(Stored::store),
            rigid: body.rigid().zip(self.model().spin_index(row, motion.stride)).map(rigid).transpose()?,
        })
    }

    fn joint_entry(&self, id: u64, joint: &JointData, closures: &SavedClosures) -> JointEntry {
        let coordinate = |name: &str| {
            let is_held =
                joint.kind.coordinate.as_ref().is_some_and(|it| it.is_integrated && it.name == name);
            is_held.then(|| self.content.motion.columns().variable(joint.coordinate_slot(self.model())))
        };
        JointEntry {
            id,
            kind: joint.kind.name.into(),
            ends: joint.ends.iter().map(|end| closures.end_entry(id, end)).collect(),
            angle: coordinate("angle"),
            offset: coordinate("offset"),
            parameters: joint.parameters.to_map(),
            fitting: joint.options.store(),
            recipe: closures.constructor_of(id, joint.function.as_ref()),
            linked: joint.linked.store(),
            effort: joint.options.effort.function().map(|it| closures.closure_entry(id, it)),
            command: joint
                .options
                .command()
                .and_then(|it| it.function())
                .map(|it| closures.closure_entry(id, it)),
        }
    }
}

impl SavedClosures {
    fn constructor(&self, id: u64, source: Option<&dyn Any>) -> Option<CapturedEntry> {
        self.constructors.get(&key(id, source?)).cloned()
    }

    fn constructor_of(&self, id: u64, function: Option<&Arc<dyn Function>>) -> Option<CapturedEntry> {
        self.constructor(id, function?.source())
    }

    fn closure_entry(&self, id: u64, function: &Arc<dyn Function>) -> ClosureEntry {
        ClosureEntry { recipe: self.constructor(id, function.source()) }
    }

    fn end_entry(&self, id: u64, end: &End) -> EndEntry {
        match end {
            End::Body(body) => EndEntry::Body(body.number()),
            &End::Offset(body, at) => EndEntry::Offset(OffsetEntry { body: body.number(), at: at.into() }),
            End::Point(point) => EndEntry::Point((*point).into()),
            End::Path(path) => EndEntry::Path(self.closure_entry(id, path)),
        }
    }

    fn spring_entry(&self, id: u64, spring: &SpringData) -> SpringEntry {
        let ends = spring.ends.each_ref().map(|end| self.end_entry(id, end));
        let law = spring.law.as_ref().map(|law| self.closure_entry(id, law));
        let SpringData { k, damping, rest, max_stretch, collides, .. } = *spring;
        SpringEntry { id, ends, k, damping, rest, max_stretch, collides, law }
    }

    fn force_entry(&self, id: u64, ForceData { effect, enabled, .. }: &ForceData) -> ForceEntry {
        let (kind, recipe) = (effect.name().into(), self.constructor_of(id, effect.functions()[0]));
        let entry = ForceEntry { id, enabled: *enabled, kind, recipe, ..ForceEntry::default() };
        let target = |&(body, at): &Target| match at {
            Some(at) => TargetEntry::Offset(OffsetEntry { body: body.number(), at: at.into() }),
            None => TargetEntry::Body(body.number()),
        };
        match effect {
            Effect::Element(ElementData { parameters, targets, surface, elements, .. }) => ForceEntry {
                elements: elements.as_deref().map(elements_entry),
                targets: targets.0.as_ref().map(|all| all.iter().map(target).collect()),
                surface: surface.map(number),
                parameters: parameters.to_map(),
                ..entry
            },
            Effect::Animation { body, path, turn } => ForceEntry {
                body: Some(body.number()),
                stays: path.is_none(),
                turn: turn.as_ref().map(|turn| self.closure_entry(id, turn)),
                ..entry
            },
        }
    }
}

fn elements_entry(Elements { groups, rate, overlaps }: &Elements) -> ElementsEntry {
    let group = |it: &ElementGroup| ElementGroupEntry {
        arity: it.form.arity,
        form: it.form.values.store(),
        places: it.places.clone(),
        bodies: it.bodies.iter().map(|body| body.number()).collect(),
        numbers: it.numbers.clone(),
    };
    let overlaps = overlaps.iter().map(|pair| pair.map(BodyId::number)).collect();
    ElementsEntry { rate: *rate, overlaps, groups: groups.iter().map(group).collect() }
}

fn number(id: impl Id) -> u64 {
    id.key().number
}

fn to_text(value: &impl serde::Serialize) -> Result<String> {
    toml::to_string(value).map_err(|cause| Error::invalid(format!("cannot save the world: {cause}")))
}

/// Equal shapes share a place, wherever they were made.
#[derive(Default)]
struct Shapes {
    outlines: Vec<ShapeEntry>,
    by_address: FxHashMap<*const Outline, usize>,
    by_bytes: FxHashMap<Vec<u8>, usize>,
}

impl Shapes {
    fn place(&mut self, outline: &Arc<Outline>) -> Result<usize> {
        if let Some(&place) = self.by_address.get(&Arc::as_ptr(outline)) {
            return Ok(place);
        }
        let entry = outline.store();
        let place = *self
            .by_bytes
            .entry(rmp_serde::to_vec(&entry).map_err(|cause| Error::invalid(cause.to_string()))?)
            .or_insert_with(|| {
                self.outlines.push(entry);
                self.outlines.len() - 1
            });
        self.by_address.insert(Arc::as_ptr(outline), place);
        Ok(place)
    }
}
