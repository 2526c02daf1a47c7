//! Reads a state file into a world that the same scene has set up. A bad file changes nothing.

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::registry::place_of;
use super::stored::Stored;
use super::{Addition, ClosureFactory, Made};
use crate::check::{finite, non_negative, positive};
use crate::error::{Error, Result};
use crate::forces::ForceType;
use crate::geometry::{Outline, Shape};
use crate::io::state::*;
use crate::model::{
    BodyId, Data, Effect, ElementData, ElementForm, ElementGroup, Elements, End, ForceData, Function, Id,
    Key, Model, Parameters, Role, Settings, SpringData, Surface, SurfaceOptions, Table, Targets, Thing,
    Value, Variable,
};
use crate::ode::{Clock, Cost, FrameClock, Memory};
use crate::platform::files;
use crate::text;
use crate::world::counters::SetUp;
use crate::world::hooks::{Action, Hook, Trigger};
use crate::world::{Content, HookTable, Numbering, Params, StepInProgress, World, generator};

/// What the set-up of a saved run was given from outside.
#[derive(Default)]
pub(crate) struct Given {
    pub params: Params,
    pinned: Vec<(String, Value)>,
    created: Vec<u64>,
}

impl World {
    /// What the run that saved this file was given. What is wrong with the file is for `resume` to say.
    pub(crate) fn given_in(path: &Path) -> Given {
        let GivenEntry { params, created, pinned, settings } =
            files::read_source(path).and_then(|source| files::parse_toml(&source)).unwrap_or_default();
        let settings = settings.into_iter().filter(|(name, _)| pinned.contains(name));
        Given {
            created,
            params: Stored::restore(params),
            pinned: settings.map(|(name, value)| (name, Value::restore(value))).collect(),
        }
    }

    /// Pins what that run had pinned, so that the set-up reads the same settings and draws the same random numbers.
    pub(crate) fn pin_as_given(&mut self, given: Given) {
        if !given.created.is_empty() && self.body_count() == 0 {
            Numbering::of_file(&given.created, self.stamp)
                .into_iter()
                .for_each(|it| self.follow_numbering(it));
        }
        for (name, value) in given.pinned {
            _ = self.pin(&name, value);
        }
    }

    /// Goes on from a file that [`save`](Self::save) has written. A world with a script needs
    /// [`Scene::resume`](crate::Scene::resume). A bad file changes nothing.
    pub fn resume(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.load_without_script(StateFile::read(path.as_ref())?)
            .map_err(|why| cannot_resume(path.as_ref(), why))
    }

    /// The same from what [`to_bytes`](Self::to_bytes) has given, in a new world or to roll this one back. There the
    /// handles of that moment are valid again, and doing the same again gives out the same ones.
    pub fn restore_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.load_without_script(StateFile::from_bytes(bytes)?)
    }

    fn load_without_script(&mut self, file: StateFile) -> Result<()> {
        match self.scripts() {
            Some(_) => Err(needs_script().with_help("call the `Scene`'s method of this name")),
            None => self.load(file, &NoScript),
        }
    }

    pub(crate) fn load(&mut self, mut file: StateFile, factory: &dyn ClosureFactory) -> Result<()> {
        self.refuse_in_hook("resume")?;
        self.apply_removals();
        let (mut world, is_partial) = (World::hosted(self.host.clone()), file.lacks_captures);
        let mut additions = Vec::<Addition>::restore(std::mem::take(&mut file.additions));
        additions.iter_mut().for_each(|it| it.argument.visit_handles(&|thing| self.restamp(thing)));
        (world.stamp, world.registry, world.content.additions) =
            (self.stamp, self.registry.clone(), additions.into());
        let made = self.content.made_by_set_up.clone().unwrap_or_else(|| Arc::new(Made::of(self)));
        let mut loader = Loader { set_up: self, made, added: Default::default(), factory, world, is_partial };
        loader.check_scene(&file).or_else(|error| {
            // Without a script, all but the set-up's closures is in the file.
            loader.made = Arc::new(Made { stamp: self.stamp, ..Made::default() });
            if self.scripts().is_none() && file.counters.set_up.is_some() { Ok(()) } else { Err(error) }
        })?;
        loader.load(file)?;
        let content = Content {
            made_by_set_up: Some(loader.made),
            created: self.content.created.clone(),
            ..loader.world.content
        };
        self.end_numbering();
        self.replace_content(content).map(|()| _ = self.take_events())
    }

    /// What the set-up made keeps its handle, since closures have captured it.
    pub(super) fn restamp(&self, thing: &mut Thing) {
        let (model, number) = (self.model(), thing.number());
        fn stamp<I: Id, T>(table: &Table<I, T>, number: u64) -> Option<u64> {
            table.row_of_number(number).map(|row| table.ids()[row].key().stamp)
        }
        let known = match thing {
            Thing::Body(_) => stamp(&model.bodies, number),
            Thing::Spring(_) => stamp(&model.springs, number),
            Thing::Force(_) => stamp(&model.forces, number),
            Thing::Surface(_) => stamp(&model.surfaces, number),
            Thing::Variable(_) => stamp(&model.variables, number),
            Thing::Joint(_) => stamp(&model.joints, number),
            Thing::Plane(_) => stamp(&model.planes, number),
            Thing::Hook(_) => stamp(&self.content.hooks, number),
        };
        let (is_body, set_up) = (matches!(thing, Thing::Body(_)), self.content.counters.set_up);
        let is_of_set_up = set_up.is_some_and(|it| number < if is_body { it.bodies } else { it.others });
        let of_set_up = |it: &Arc<Made>| {
            it.other_stamps.get(&(is_body, number)).copied().or(is_of_set_up.then_some(it.stamp))
        };
        thing.key_mut().stamp =
            self.content.made_by_set_up.as_ref().and_then(of_set_up).or(known).unwrap_or(self.stamp);
    }

    /// Its handles will be valid once this world has resumed.
    pub(crate) fn value_from(&self, entry: ValueEntry) -> Value {
        let mut value = Value::restore(entry);
        value.visit_handles(&|thing| self.restamp(thing));
        value
    }
}

fn needs_script() -> Error {
    Error::invalid("a world with a script is restored by its `Scene`")
}

struct NoScript;

impl ClosureFactory for NoScript {
    fn captures(&self, captures: Vec<CaptureEntry>, _: bool, _: &World) -> Result<()> {
        if captures.is_empty() { Ok(()) } else { Err(needs_script()) }
    }

    fn function(&self, _: &CapturedEntry, _: Role, _: &World) -> Result<Arc<dyn Function>> {
        Err(needs_script())
    }

    fn action(&self, _: &CapturedEntry, _: Option<Role>, _: &World) -> Result<Arc<dyn Action>> {
        Err(needs_script())
    }
}

fn another_scene(detail: &str) -> Error {
    Error::invalid(format!("it was saved from another scene: {detail}"))
        .with_help("resume with the script, files, parameters and seed that saved it; a host must also `register` its own closures, or add them again, first")
}

/// Builds the saved world beside the one that was set up, from which it takes the closures.
pub(super) struct Loader<'a> {
    pub set_up: &'a World,
    /// By the set-up, and by the additions that have been made again.
    pub made: Arc<Made>,
    added: FxHashMap<usize, Made>,
    factory: &'a dyn ClosureFactory,
    pub world: World,
    /// The file does not say which variables closures share, so those of the set-up beat its constructor calls.
    is_partial: bool,
}

impl Loader<'_> {
    fn load(&mut self, file: StateFile) -> Result<()> {
        self.load_scalars(&file)?;
        self.factory.captures(file.captures, self.is_partial, self.set_up)?;
        let mut data = Data::restore(file.data);
        data.visit_handles(&|thing| self.set_up.restamp(thing));
        self.world.set_data(data.into())?;
        let shapes = self.shapes(file.shapes, &file.bodies)?;
        file.bodies.into_iter().try_for_each(|entry| self.load_body(entry, &shapes))?;
        file.planes.into_iter().try_for_each(|entry| self.load_plane(entry))?;
        file.joints.into_iter().try_for_each(|entry| self.load_joint(entry))?;
        let model = self.world.model();
        model
            .joints
            .items()
            .iter()
            .enumerate()
            .try_for_each(|(place, joint)| joint.check_links(place, model))?;
        file.springs.into_iter().try_for_each(|entry| self.load_spring(entry))?;
        file.surfaces.into_iter().try_for_each(|entry| self.load_surface(entry))?;
        file.forces.into_iter().try_for_each(|entry| self.load_force(entry))?;
        file.hooks.into_iter().try_for_each(|entry| self.load_hook(entry))?;
        file.variables.into_iter().try_for_each(|entry| self.load_variable(entry))?;
        self.world.content.motion.set_work(finite("work", file.work)?);
        self.load_contact(Stored::restore(file.contact), Stored::restore(file.hits))?;
        file.touches.map_or(Ok(()), |entry| self.load_touches(Stored::restore(entry)))?;
        self.load_integrator(Stored::restore(file.memory), Stored::restore(file.flight))?;
        file.rapier.map_or(Ok(()), |blob| self.world.load_rapier(&blob))
    }

    /// Those that the present world has already are not built again.
    fn shapes(&self, entries: Vec<ShapeEntry>, bodies: &[BodyEntry]) -> Result<Vec<Shape>> {
        let mut present = vec![None; entries.len()];
        for (number, place) in bodies.iter().filter_map(|it| Some((it.id, it.rigid.as_ref()?.shape?))) {
            if let Some(slot @ None) = present.get_mut(place) {
                *slot = self.set_up.shape(self.id(number)).ok().flatten();
            }
        }
        let shape = |(entry, present): (ShapeEntry, Option<&Shape>)| match present
            .filter(|it| it.outline().store() == entry)
        {
            Some(same) => Ok(same.clone()),
            None => Shape::of(Outline::restore(entry)),
        };
        entries.into_iter().zip(present).map(shape).collect()
    }

    /// The part with this number as the set-up or a registered function makes it, for its closures and its place in the source.
    pub(super) fn made<I: Id, T: Clone>(
        &mut self,
        number: u64,
        table: for<'t> fn(&'t Model, &'t HookTable) -> &'t Table<I, T>,
    ) -> Result<Option<T>> {
        let find = |model: &Model, hooks: &HookTable| {
            table(model, hooks).row_of_number(number).map(|row| table(model, hooks).items()[row].clone())
        };
        let (present, additions) = (&self.set_up.content, self.world.content.additions.clone());
        let Some(place) = place_of(&additions, number) else {
            let is_of_script = self.set_up.scripts().is_some()
                && present.counters.set_up.is_none_or(|it| number < it.others);
            return Ok(find(&self.made.model, &self.made.hooks)
                .or_else(|| find(&present.model, &present.hooks).filter(|_| is_of_script)));
        };
        let is_present = place_of(&present.additions, number)
            .is_some_and(|own| present.additions[own] == additions[place]);
        if let Some(found) = find(&present.model, &present.hooks).filter(|_| is_present) {
            return Ok(Some(found));
        }
        if !self.added.contains_key(&place) {
            self.added.insert(place, self.world.add_again(&additions[place])?);
        }
        Ok(find(&self.added[&place].model, &self.added[&place].hooks))
    }

    /// Last, since every edit clears it.
    fn load_integrator(&mut self, memory: Memory, in_progress: Option<Arc<StepInProgress>>) -> Result<()> {
        let content = &mut self.world.content;
        content.motion.compact();
        let (len, now) = (content.motion.y.len(), content.clock.reached());
        let fits = |StepInProgress { bounds, start }: &StepInProgress| {
            let is_finite = crate::numerics::is_finite(start) && (0.0..f64::INFINITY).contains(&bounds.h);
            is_finite && start.len() == len && (0.0..=now).contains(&bounds.start) && now < bounds.end
        };
        if !memory.is_consistent(len) || !in_progress.as_deref().is_none_or(fits) {
            return Err(Error::invalid("its `memory` or `flight` does not suit its bodies and its time")
                .with_help("delete both, and the integrator starts afresh"));
        }
        (content.memory, content.in_progress) = (memory, in_progress);
        Ok(())
    }

    fn load_variable(&mut self, entry: VariableEntry) -> Result<()> {
        let id = self.new_id(&self.world.model().variables, entry.id)?;
        let mass_of = entry.mass_of.map(|number| self.body(number)).transpose()?;
        let made = self.made(entry.id, |model, _| &model.variables)?;
        let made = made.as_ref().filter(|made| made.mass_of == mass_of);
        let (role, value) = match mass_of {
            Some(_) => (Role::Mass, positive("mass", entry.value)?),
            None => (Role::Rate, finite("value", entry.value)?),
        };
        let function = self.function(entry.id, role, made.map(|made| &made.function), entry.recipe)?;
        let origin = made.and_then(|made| made.origin.clone());
        self.world.insert_variable(id, value, Variable { function, mass_of, origin })
    }

    fn check_scene(&self, file: &StateFile) -> Result<()> {
        let saved = file.counters.set_up.clone().ok_or_else(|| Error::invalid("it lacks `set_up`"))?;
        let (saved, present) = (SetUp::restore(saved), self.set_up.set_up());
        let [then, now] = [saved, present].map(|set_up| {
            let bodies = text::count(set_up.bodies as usize, "body");
            format!("{bodies} and {}", text::count(set_up.others as usize, "other part"))
        });
        if then != now {
            return Err(another_scene(&format!("that set up {then}, and this one {now}")));
        }
        if saved.names != present.names {
            return Err(another_scene("its bodies had other names"));
        }
        let host = &self.set_up.host;
        match saved.origin.zip(present.origin).map(|(then, now)| [0, 1].map(|part| then[part] == now[part])) {
            Some([false, false]) => {
                return Err(another_scene("that had another script, which set up other values"));
            }
            Some([false, true]) => {
                host.warn(Error::invalid("the script has changed since this state was saved").with_help(
                    "its modules and tables count too. Its closures are the new ones; bodies, springs, settings and the variables that the run has changed stay as they were saved",
                ))
            }
            _ => {}
        }
        let (set_up, seed) = (self.set_up, file.settings.get("seed"));
        if (file.pinned.contains("seed") || set_up.pinned.contains(&"seed"))
            && seed != Some(&ValueEntry::Int(set_up.settings().seed))
            && set_up.content.random.get_word_pos() > 0
        {
            let warning = Error::invalid("the set-up has drawn other random numbers than in the saved run");
            let help = "closures see the new values; bodies and springs stay as they were saved";
            host.warn(warning.with_help(help));
        }
        let params = Params::restore(file.params.clone());
        let mut names = params.keys().chain(host.params.keys());
        if let Some(name) = names.find(|name| params.get(*name) != host.params.get(*name)) {
            let warning = Error::invalid(format!("the parameter `{name}` is not as it was in the saved run"));
            host.warn(warning.with_help(
                "closures see the new value; bodies, springs, settings and the variables that the run has changed stay as they were saved",
            ));
        }
        Ok(())
    }

    fn load_scalars(&mut self, file: &StateFile) -> Result<()> {
        let mut settings = Settings { duration: self.set_up.settings().duration, ..Settings::default() };
        file.settings.iter().try_for_each(|(name, value)| {
            settings.set(name, &Value::restore(value.clone()), &self.set_up.host.steppers)
        })?;
        let clock = Clock::restore(file.clock.clone());
        if !clock.is_consistent(file.time) || file.last_frame.is_some_and(|last| !last.is_finite()) {
            return Err(Error::invalid("its `time` and its `clock` disagree"));
        }
        let content = self.world.edit();
        content.random = generator(settings.seed);
        Arc::make_mut(&mut content.random).set_word_pos(file.random_words.into());
        content.settings = Arc::new(settings);
        (content.time, content.clock, content.frames) =
            (file.time, clock, FrameClock { last: file.last_frame });
        content.cost = Cost { steps: file.steps, rejected: file.rejected, evaluations: file.evaluations };
        content.counters = Stored::restore(file.counters.clone());
        content.step_hooks_due = file.step_hooks_due;
        content.closure_time.corners = Stored::restore(file.corners.clone());
        if let Some([start, end]) = file.bath_step {
            non_negative("bath_step", end - start)?;
            content.bath_step = Some(crate::ode::Span::between(start, end));
        }
        content.carry = non_negative("carry", file.carry)?;
        Ok(())
    }

    pub(super) fn id<I: Id>(&self, number: u64) -> I {
        let mut thing = I::from_key(Key { number, stamp: 0 }).into();
        self.set_up.restamp(&mut thing);
        I::from_key(*thing.key_mut())
    }

    /// The handle of the next entry of `table`.
    pub(super) fn new_id<I: Id, T>(&self, table: &Table<I, T>, number: u64) -> Result<I> {
        let counters = self.world.content.counters;
        let limit = if I::NOUN == BodyId::NOUN { counters.bodies } else { counters.others };
        if number >= limit || table.ids().last().is_some_and(|last| last.key().number >= number) {
            return Err(Error::invalid(format!("the id of {} {number} is out of order", I::NOUN)));
        }
        Ok(self.id(number))
    }

    pub(super) fn body(&self, number: u64) -> Result<BodyId> {
        let id = self.id(number);
        let lacking = || Error::invalid(format!("it refers to a body {number} that it lacks"));
        self.world.contains(id).then_some(id).ok_or_else(lacking)
    }

    /// The closure of its constructor call (the key `recipe`), or else the one that the set-up made for this part.
    fn closure<T>(
        &self,
        what: &str,
        id: u64,
        made: Option<T>,
        recipe: Option<CapturedEntry>,
        construct: impl FnOnce(&CapturedEntry) -> Result<T>,
    ) -> Result<T> {
        match (recipe.filter(|_| made.is_none() || !self.is_partial), made) {
            (Some(recipe), _) => construct(&recipe),
            (None, Some(made)) => Ok(made),
            (None, None) if id < self.set_up.set_up().others || !self.is_partial => {
                Err(another_scene(&format!("this one has no `{what}` as its part {id}")))
            }
            (None, None) => Err(Error::invalid(format!(
                "a `{what}` that was added during the run has a closure that can't be saved"
            ))
            .with_help("add it in the set-up, and switch it with `enabled` or `world.data`")),
        }
    }

    pub(super) fn function(
        &self,
        id: u64,
        role: Role,
        made: Option<&Arc<dyn Function>>,
        recipe: Option<CapturedEntry>,
    ) -> Result<Arc<dyn Function>> {
        let construct = |recipe: &CapturedEntry| self.factory.function(recipe, role, self.set_up);
        self.closure(role.name(), id, made.cloned(), recipe, construct)
    }

    /// `made` is the set-up's end of the part `id`.
    pub(super) fn end(&self, id: u64, end: EndEntry, made: Option<&End>) -> Result<End> {
        match end {
            EndEntry::Body(number) => self.body(number).map(End::Body),
            EndEntry::Offset(OffsetEntry { body, at }) => Ok(End::Offset(self.body(body)?, at.into())),
            EndEntry::Point(point) => Ok(End::Point(point.into())),
            EndEntry::Path(closure) => {
                self.function(id, Role::Path, made.and_then(End::path), closure.recipe).map(End::Path)
            }
        }
    }

    fn load_spring(&mut self, entry: SpringEntry) -> Result<()> {
        let id = self.new_id(&self.world.model().springs, entry.id)?;
        let made = self.made(entry.id, |model, _| &model.springs)?;
        let made = made.as_ref();
        let end = |side: usize, end| self.end(entry.id, end, made.map(|spring| &spring.ends[side]));
        let SpringEntry { ends: [a, b], k, damping, rest, max_stretch, collides, .. } = entry;
        let law = |law: ClosureEntry| {
            self.function(entry.id, Role::SpringLaw, made.and_then(|spring| spring.law.as_ref()), law.recipe)
        };
        let (ends, law) = ([end(0, a)?, end(1, b)?], entry.law.map(law).transpose()?);
        let origin = made.and_then(|spring| spring.origin.clone());
        let spring = SpringData { ends, k, damping, rest, max_stretch, law, collides, origin };
        spring.check()?;
        self.world.edit_model().springs.push(id, spring);
        Ok(())
    }

    fn load_surface(&mut self, entry: SurfaceEntry) -> Result<()> {
        let id = self.new_id(&self.world.model().surfaces, entry.id)?;
        let triangle = |&[a, b, c]: &[u64; 3]| Ok([self.body(a)?, self.body(b)?, self.body(c)?]);
        let triangles = entry.triangles.iter().map(triangle).collect::<Result<_>>()?;
        let rest = entry
            .rest
            .iter()
            .map(|&(number, pos)| Ok((self.body(number)?, pos.into())))
            .collect::<Result<_>>()?;
        let SurfaceEntry { thickness, material, color, rest_volume, .. } = entry;
        let options =
            SurfaceOptions { thickness, material: Stored::restore(material), color: Stored::restore(color) };
        options.check()?;
        self.world.edit_model().surfaces.push(id, Surface { triangles, options, rest, rest_volume });
        Ok(())
    }

    fn elements(&self, entry: &ElementsEntry) -> Result<Arc<Elements>> {
        let group = |it: &ElementGroupEntry| {
            let group = ElementGroup {
                form: Arc::new(ElementForm { arity: it.arity, values: Stored::restore(it.form.clone()) }),
                places: it.places.clone(),
                bodies: it.bodies.iter().map(|&number| self.body(number)).collect::<Result<_>>()?,
                numbers: it.numbers.clone(),
            };
            Some(group)
                .filter(ElementGroup::is_consistent)
                .ok_or_else(|| Error::invalid("its `elements` are damaged"))
        };
        Ok(Arc::new(Elements {
            groups: entry.groups.iter().map(group).collect::<Result<_>>()?,
            rate: crate::check::non_negative("rate", entry.rate)?,
            overlaps: entry
                .overlaps
                .iter()
                .map(|&[a, b]| Ok([self.body(a)?, self.body(b)?]))
                .collect::<Result<_>>()?,
        }))
    }

    fn load_force(&mut self, entry: ForceEntry) -> Result<()> {
        let id = self.new_id(&self.world.model().forces, entry.id)?;
        let made = self.made(entry.id, |model, _| &model.forces)?;
        let made = made.as_ref();
        let alike = made.filter(|made| made.effect.name() == entry.kind);
        let [first, second] = alike.map_or([None; 2], |made| made.effect.functions());
        let function = |role: Role| self.function(entry.id, role, first, entry.recipe.clone());
        let lacking = |key: &str| Error::invalid(format!("it lacks a `{key}`"));
        let target = |target: &TargetEntry| match *target {
            TargetEntry::Body(number) => Ok((self.body(number)?, None)),
            TargetEntry::Offset(OffsetEntry { body, at }) => Ok((self.body(body)?, Some(at.into()))),
        };
        let effect = if entry.kind == "animate" {
            let turn = |turn: &ClosureEntry| self.function(entry.id, Role::Turn, second, turn.recipe.clone());
            Effect::Animation {
                body: self.body(entry.body.ok_or_else(|| lacking("body"))?)?,
                path: (!entry.stays).then(|| function(Role::Path)).transpose()?,
                turn: entry.turn.as_ref().map(turn).transpose()?,
            }
        } else {
            let kind = ForceType::named(&entry.kind)?;
            let role = kind
                .role
                .filter(|_| kind.instead_of_closure.is_none_or(|key| !entry.parameters.contains_key(key)));
            let surface = || entry.surface.map(|number| self.id(number)).ok_or_else(|| lacking("surface"));
            let elements = || self.elements(entry.elements.as_ref().ok_or_else(|| lacking("elements"))?);
            let targets = entry.targets.as_ref().map(|all| all.iter().map(target).collect());
            Effect::Element(ElementData {
                name: kind.name,
                parameters: Parameters::from_map(kind.name, kind.parameters, &entry.parameters)?,
                targets: Targets(targets.transpose()?),
                surface: kind.needs_surface.then(surface).transpose()?,
                closure: role.map(function).transpose()?.zip(role),
                elements: (kind.role == Some(Role::Element)).then(elements).transpose()?,
            })
        };
        self.world.check_effect(&effect)?;
        let origin = made.and_then(|made| made.origin.clone());
        self.world.edit_model().forces.push(id, ForceData { effect, enabled: entry.enabled, origin });
        Ok(())
    }

    fn load_hook(&mut self, entry: HookEntry) -> Result<()> {
        let id = self.new_id(&self.world.content.hooks, entry.id)?;
        let HookEntry { enabled, trigger, recipe, condition_recipe, .. } = entry;
        let mut trigger = Trigger::restore(trigger);
        let made = self.made(entry.id, |_, hooks| hooks)?;
        let made = made.as_ref().filter(|hook| hook.trigger.name() == trigger.name());
        match (&mut trigger, made.map(|hook| &hook.trigger)) {
            (Trigger::Every { start, period, .. }, _) => {
                finite("start", *start).and(positive("period", *period)).map(drop)?
            }
            (Trigger::When { watcher, .. }, _) if !watcher.is_consistent() => {
                return Err(Error::invalid(format!("the `watcher` of hook {} is damaged", entry.id)));
            }
            (Trigger::After { time }, _) => finite("time", *time).map(drop)?,
            (Trigger::Probe { history, .. }, Some(Trigger::Probe { history: Some(_), .. })) => {
                history.get_or_insert_default();
            }
            _ => {}
        }
        let role = match trigger {
            Trigger::OnCollision => Some(Role::Collision),
            Trigger::OnTouch => Some(Role::Touch),
            _ => None,
        };
        let construct = |recipe: &CapturedEntry| self.factory.action(recipe, role, self.set_up);
        let action =
            self.closure(trigger.name(), entry.id, made.map(|hook| hook.action.clone()), recipe, construct)?;
        let made_condition = made.and_then(|hook| hook.condition.as_ref());
        let condition = || self.function(entry.id, Role::Condition, made_condition, condition_recipe);
        let condition = matches!(trigger, Trigger::When { .. }).then(condition).transpose()?;
        let hook =
            Hook { trigger, action, condition, enabled, origin: made.and_then(|hook| hook.origin.clone()) };
        Arc::make_mut(&mut self.world.edit().hooks).push(id, hook);
        Ok(())
    }
}
