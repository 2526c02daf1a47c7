//! A world that a changed script has set up takes over the state of a running one.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::hooks::{Hook, Trigger};

use super::{HookTable, Particle, World};
use crate::error::Result;
use crate::model::{BodyId, Effect, Id, JointData, Key, Thing, Value, unique_number, write_spin};

type Map = BTreeMap<String, Value>;

/// Gives `fresh` the entries that have changed from `before` to `now`.
fn merge(fresh: &mut Map, before: &Map, now: &Map) {
    fresh.retain(|key, _| now.contains_key(key) || !before.contains_key(key));
    for (key, value) in now.iter().filter(|it| before.get(it.0) != Some(it.1)) {
        match (fresh.get_mut(key), before.get(key), value) {
            (Some(Value::Map(fresh)), Some(Value::Map(before)), Value::Map(now)) => merge(fresh, before, now),
            _ => _ = fresh.insert(key.clone(), value.clone()),
        }
    }
}

impl World {
    /// `present` has come from `set_up`, and this world has been numbered after those.
    pub(crate) fn take_over(&mut self, set_up: &World, present: &World) -> Result<()> {
        self.end_set_up();

        let (own, theirs) = (&mut self.content, &present.content);
        (own.time, own.clock, own.frames, own.carry, own.cost) =
            (theirs.time, theirs.clock, theirs.frames, theirs.carry, theirs.cost);
        (own.touches, own.counters.bodies) =
            (theirs.touches.clone(), own.counters.bodies.max(theirs.counters.bodies));
        own.motion.set_work(theirs.motion.work());
        if own.settings.seed == theirs.settings.seed {
            own.random = theirs.random.clone();
        }
        let mut data = self.data();
        merge(&mut data, &set_up.data(), &present.data());
        self.set_data(data)?;
        self.take_over_hooks(present);
        self.take_over_coordinates(present);
        self.take_over_bodies(set_up, present)?;
        self.take_over_later_parts(set_up.content.counters.others, present)?;
        self.content.motion.compact();
        let mut motion = self.content.motion.clone();
        self.with_fresh_workspace(|it, stage| it.forces.prescribe(&stage.cx, stage.time, &mut motion.y))?;
        self.change_motion(|own| *own = motion)?;
        self.content.previous = present.content.previous.clone();
        Ok(())
    }

    /// What the host has given the world that this one replaces.
    pub(crate) fn take_host_state(&mut self, earlier: &mut World) {
        self.events = earlier.events.take().or(self.events.take());
        self.share_registry(earlier);
    }

    pub(crate) fn share_registry(&mut self, earlier: &World) {
        for (name, add) in earlier.registry.iter() {
            Arc::make_mut(&mut self.registry).entry(name.clone()).or_insert_with(|| add.clone());
        }
    }

    fn take_over_bodies(&mut self, set_up: &World, present: &World) -> Result<()> {
        let pose = |world: &World, id: BodyId| world.position(id).ok().zip(world.rotation(id).ok());
        let animated: FxHashSet<usize> =
            self.model().animated_rows().filter(|&row| !self.model().bodies.items()[row].kinematic).collect();
        for (row, id) in self.bodies().enumerate().collect::<Vec<_>>() {
            let (own, earlier) = (self.properties(id)?, present.properties(id).ok());
            // A wall goes where the script now puts it.
            let is_placed = animated.contains(&row) || (own.fixed && pose(self, id) != pose(set_up, id));
            if earlier.is_some() && !is_placed {
                let rate = |name: &str, rate| self.check_rate(own, name, rate).unwrap_or_default();
                let (vel, omega) =
                    (rate("vel", present.velocity(id)?), rate("omega", present.angular_velocity(id)?));
                let spin = self.model().spin_index(row, self.content.motion.stride);
                self.content.motion.set(row, present.position(id)?, vel);
                let rot = present.rotation(id)?;
                spin.into_iter().for_each(|at| write_spin(&mut self.content.motion.y[at..], (rot, omega)));
            }
            self.edit_model().bodies.items_mut()[row].born = earlier.map_or(present.time(), |it| it.born);
            self.launch(id)?;
            if earlier.is_some_and(|it| it.data().is_some()) {
                let mut data = self.body_data(id)?;
                merge(&mut data, &set_up.body_data(id).unwrap_or_default(), &present.body_data(id)?);
                self.set_body_data(id, data)?;
            }
        }
        let gone: Vec<BodyId> =
            self.bodies().filter(|&id| set_up.contains(id) && !present.contains(id)).collect();
        self.remove_all(gone)?;
        for (id, body) in present.model().bodies.iter().filter(|it| !set_up.contains(it.0)) {
            if self.contains(id) || body.name().is_some_and(|name| self.model().names.contains_key(name)) {
                continue;
            }
            let mut particle =
                Particle { pos: present.position(id)?, vel: present.velocity(id)?, body: body.clone() };
            if body.varying_mass().is_some() {
                (particle.body.mass, particle.body.labels_mut().varying_mass) = (present.mass(id)?, None);
            }
            match body.rigid() {
                Some(_) => self.insert_rigid_body(
                    id,
                    particle,
                    (present.rotation(id)?, present.angular_velocity(id)?),
                ),
                None => self.insert_particle(id, particle),
            }
            self.sort_last_body();
            self.launch(id)?;
        }
        Ok(())
    }

    /// Timed ones go on from now, and probes keep what they have read.
    fn take_over_hooks(&mut self, present: &World) {
        let (mut table, has_come) =
            (HookTable::default(), |time: f64| present.has_run() && present.content.clock.has_reached(time));
        for (id, hook) in self.hooks() {
            let mut hook = hook.clone();
            match &mut hook.trigger {
                Trigger::After { time } if has_come(*time) => continue,
                Trigger::Every { start, period, fired } => {
                    *fired = ((present.time() - *start) / *period) as u64;
                    (0..2).for_each(|_| *fired += u64::from(has_come(*start + *fired as f64 * *period)));
                }
                Trigger::Probe { name, history: Some(history) } => {
                    if let Some(Hook { trigger: Trigger::Probe { history: Some(earlier), .. }, .. }) =
                        present.content.hooks.probe(name)
                    {
                        *history = earlier.clone();
                    }
                }
                _ => {}
            }
            table.push(id, hook);
        }
        self.content.hooks = Arc::new(table);
    }

    /// The values of variables, and of each joint its whole turns and whether it has broken.
    fn take_over_coordinates(&mut self, present: &World) {
        let variables = |world: &World| {
            (0..)
                .zip(world.model().variables.items())
                .filter(|it| it.1.mass_of.is_none())
                .map(|it| it.0)
                .collect::<Vec<usize>>()
        };
        let mut slots: Vec<(usize, usize)> = variables(self).into_iter().zip(variables(present)).collect();
        let mut earlier = FxHashMap::<_, VecDeque<&JointData>>::default();
        present.model().joints.iter().for_each(|(id, it)| {
            earlier.entry(present.signature(id.into(), &|id| id)).or_default().push_back(it)
        });
        for (place, id) in self.model().joints.ids().to_vec().into_iter().enumerate() {
            let Some(theirs) =
                earlier.get_mut(&self.signature(id.into(), &|id| id)).and_then(VecDeque::pop_front)
            else {
                continue;
            };
            self.edit_model().joints.items_mut()[place].options.is_broken = theirs.options.is_broken;
            let own = &self.model().joints.items()[place];
            let is_angle = own.kind.integrates_coordinate() && own.function.is_none();
            slots.extend(
                is_angle
                    .then(|| (own.coordinate_slot(self.model()), theirs.coordinate_slot(present.model()))),
            );
        }
        for (own, theirs) in slots {
            self.content.motion.slots_mut()[own] = present.content.motion.columns().variable(theirs);
        }
    }

    /// Those from the number `first` on, unless they have a closure of the old script, or have lost a body.
    fn take_over_later_parts(&mut self, first: u64, present: &World) -> Result<()> {
        let scripted: FxHashSet<u64> =
            present.closures().filter(|it| it.source.is_some()).map(|it| it.part).collect();
        let is_wanted = |it: &Thing| {
            !matches!(it, Thing::Body(_)) && it.number() >= first && !scripted.contains(&it.number())
        };
        let mut things: Vec<Thing> = present.things().filter(is_wanted).collect();
        things.sort_by_key(|it| it.number());
        // The new script may have taken their numbers.
        let (shift, stamp) = (
            things.first().map_or(0, |it| self.content.counters.others.saturating_sub(it.number())),
            unique_number(),
        );
        let moved = |key: Key| {
            if shift == 0 || key.number < first { key } else { Key { number: key.number + shift, stamp } }
        };
        fn id<I: Id>(id: I, moved: impl Fn(Key) -> Key) -> I {
            I::from_key(moved(id.key()))
        }
        for thing in things {
            let has_all = |mut bodies: &mut dyn Iterator<Item = BodyId>| {
                Iterator::all(&mut bodies, |it| self.contains(it))
            };
            match thing {
                Thing::Plane(own) => {
                    self.edit_model().planes.push(id(own, moved), present.plane(own)?.clone())
                }
                Thing::Hook(own) => {
                    Arc::make_mut(&mut self.content.hooks).push(id(own, moved), present.hook(own)?.clone())
                }
                Thing::Spring(own) if has_all(&mut present.spring(own)?.bodies()) => {
                    self.edit_model().springs.push(id(own, moved), present.spring(own)?.clone())
                }
                Thing::Surface(own) if has_all(&mut present.surface(own)?.corners().into_iter()) => {
                    self.edit_model().surfaces.push(id(own, moved), present.surface(own)?.clone())
                }
                Thing::Joint(own) if has_all(&mut present.joint(own)?.bodies()) => {
                    let mut joint = present.joint(own)?.clone();
                    let value = joint.kind.integrates_coordinate().then(|| {
                        present.content.motion.columns().variable(joint.coordinate_slot(present.model()))
                    });
                    joint.linked.iter_mut().for_each(|it| it.0 = id(it.0, moved));
                    if joint.linked.iter().all(|it| it.0.key().number >= first || self.contains(it.0)) {
                        self.insert_joint(id(own, moved), joint, value.unwrap_or(0.0))?;
                    }
                }
                Thing::Force(own) => {
                    let mut force = present.force(own)?.clone();
                    if let Effect::Element(data) = &mut force.effect {
                        data.surface = data.surface.map(|it| id(it, moved));
                        data.targets
                            .0
                            .iter_mut()
                            .filter(|_| data.elements.is_none())
                            .for_each(|all| all.retain(|it| self.contains(it.0)));
                    }
                    if self.check_effect(&force.effect).is_ok() {
                        self.edit_model().forces.push(id(own, moved), force);
                    }
                }
                Thing::Variable(own) => {
                    let variable = present.model().variables.items()[present.variable_slot(own)?].clone();
                    if variable.mass_of.is_none_or(|body| self.contains(body)) {
                        self.insert_variable(id(own, moved), present.variable(own)?, variable)?;
                    }
                }
                _ => {}
            }
        }
        let later = present.content.additions.iter().filter(|it| it.parts[0] >= first).cloned();
        Arc::make_mut(&mut self.content.additions).extend(
            later.map(|it| super::state_file::Addition { parts: it.parts.map(|it| it + shift), ..it }),
        );
        self.content.counters.others =
            self.content.counters.others.max(present.content.counters.others + shift);
        Ok(())
    }
}
