//! Where a saved world finds its closures again: in the set-up, or from a function that the host has registered by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::model::{Id, Model, Table, Thing, Value};
use crate::text;
use crate::world::{HookTable, World};

pub(in crate::world) type Registry =
    BTreeMap<String, Arc<dyn Fn(&mut World, &Value) -> Result<()> + Send + Sync>>;

/// One call of [`World::add_registered`].
#[derive(Clone, PartialEq)]
pub(in crate::world) struct Addition {
    pub name: String,
    pub argument: Value,
    /// The number of the next body before it, and those of the other parts that it has made.
    pub first_body: u64,
    pub parts: [u64; 2],
}

/// The parts of a world that hold closures or visuals, at one moment.
#[derive(Default)]
pub(in crate::world) struct Made {
    pub model: Model,
    pub hooks: Arc<HookTable>,
    /// That of its handles; and by whether it is a body and its number, that of each which has another.
    pub stamp: u64,
    pub other_stamps: FxHashMap<(bool, u64), u64>,
}

impl Made {
    pub fn of(world: &World) -> Self {
        fn some<I: Id, T: Clone>(table: &Table<I, T>, is_wanted: impl Fn(&T) -> bool) -> Table<I, T> {
            let mut kept = Table::default();
            table.iter().filter(|it| is_wanted(it.1)).for_each(|(id, item)| kept.push(id, item.clone()));
            kept
        }
        let whole = world.model();
        let mut model = Model {
            bodies: some(&whole.bodies, |it| it.visuals().is_some()),
            springs: some(&whole.springs, |it| it.functions().next().is_some()),
            joints: some(&whole.joints, |it| it.functions_and_curve().next().is_some()),
            variables: whole.variables.clone(),
            ..Model::default()
        };
        whole
            .forces
            .iter()
            .filter(|it| it.1.effect.functions().iter().any(Option::is_some))
            .for_each(|(id, it)| model.forces.push(id, it.clone()));
        let stamped =
            world.things().map(|mut it| ((matches!(it, Thing::Body(_)), it.number()), it.key_mut().stamp));
        let other_stamps = stamped.filter(|it| it.1 != world.stamp).collect();
        Self { model, hooks: world.content.hooks.clone(), stamp: world.stamp, other_stamps }
    }
}

/// # Closures by name
impl World {
    /// Names a function that adds parts with Rust closures, for [`add_registered`](Self::add_registered). A saved world
    /// holds that name and the argument, and calls the function again for closures that it lacks. So it must add the
    /// same parts each time, and capture bodies only from its argument or by making them.
    ///
    /// ```
    /// use sprung::{Particle, Value, World};
    ///
    /// fn fuse(world: &mut World, bomb: &Value) -> sprung::Result<()> {
    ///     let bomb = bomb.as_body().expect("a body");
    ///     world.after(2.0, move |world| world.remove(bomb)).map(drop)
    /// }
    /// let mut world = World::new();
    /// world.register("fuse", fuse);
    /// world.run(1.0)?;
    /// let bomb = world.add_particle(Particle::at([0.0; 3]))?;
    /// world.add_registered("fuse", bomb)?;
    ///
    /// let mut other = World::new();
    /// other.register("fuse", fuse);
    /// other.restore_bytes(&world.to_bytes()?)?;
    /// other.run(2.0)?;
    /// assert_eq!((other.time(), other.body_count()), (3.0, 0));
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn register(
        &mut self,
        name: &str,
        add: impl Fn(&mut World, &Value) -> Result<()> + Send + Sync + 'static,
    ) {
        Arc::make_mut(&mut self.registry).insert(name.into(), Arc::new(add));
    }

    /// Calls the function with this name.
    pub fn add_registered(&mut self, name: &str, argument: impl Into<Value>) -> Result<()> {
        let (argument, before) = (argument.into(), self.content.counters);
        let result = self.call_registered(name, &argument);
        if self.content.additions.len().is_power_of_two() {
            self.content.additions = self.live_additions().into();
        }
        let (parts, additions) =
            ([before.others, self.content.counters.others], Arc::make_mut(&mut self.content.additions));
        // This one makes again those that it has called.
        additions.truncate(additions.partition_point(|it| it.parts[0] < parts[0]));
        additions.push(Addition { name: name.into(), argument, first_body: before.bodies, parts });
        result
    }

    fn call_registered(&mut self, name: &str, argument: &Value) -> Result<()> {
        let unknown = || text::unknown("registered function", name, self.registry.keys().map(String::as_str));
        self.registry.get(name).ok_or_else(unknown)?.clone()(self, argument)
    }

    /// Those of which a closure is left.
    pub(super) fn live_additions(&self) -> Vec<Addition> {
        let mut places: Vec<usize> =
            self.closures().filter_map(|it| place_of(&self.content.additions, it.part)).collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|place| self.content.additions[place].clone()).collect()
    }

    /// What an addition makes, from those of this world's parts that came before it.
    pub(super) fn add_again(
        &self,
        Addition { name, argument, first_body, parts }: &Addition,
    ) -> Result<Made> {
        let mut scratch = self.fork();
        let is_later =
            |it: &Thing| it.number() >= if let Thing::Body(_) = it { *first_body } else { parts[0] };
        self.things()
            .filter(is_later)
            .filter(|it| !matches!(it, Thing::Hook(_)))
            .for_each(|it| scratch.remove_later(it));
        scratch.apply_removals();
        (scratch.stamp, scratch.content.hooks) = (self.stamp, Arc::default());
        (scratch.content.counters.bodies, scratch.content.counters.others) = (*first_body, parts[0]);
        scratch.call_registered(name, argument).map_err(|error| {
            error.in_context(|| format!("in `{name}`, which has made some of its closures"))
        })?;
        match scratch.content.counters.others == parts[1] {
            true => Ok(Made::of(&scratch)),
            false => Err(Error::invalid(format!(
                "the registered function `{name}` has added other parts than when it was saved"
            ))),
        }
    }
}

/// That of the one which has made this part.
pub(super) fn place_of(additions: &[Addition], part: u64) -> Option<usize> {
    additions
        .partition_point(|it| it.parts[0] <= part)
        .checked_sub(1)
        .filter(|&place| part < additions[place].parts[1])
}
