//! What this thread is running: which script, for which world, and with what rights.
//!
//! A world is in one place at a time. Whoever steps it holds it, and lends it to its [`WorldSlot`] for
//! the length of each closure, so that the closure's handles find it there.

use std::any::Any;
use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use rhai::Dynamic;

use super::runtime::Runtime;
use super::tracking;
use crate::error::{Error, Result};
use crate::model::Role;
use crate::platform::budget;
use crate::platform::guard::Guard;
use crate::platform::threads::locked;
use crate::world::{Identity, World};

/// The slot in which handles find their world.
pub(super) struct WorldSlot {
    pub number: u64,
    world: Mutex<Option<World>>,
}

impl WorldSlot {
    /// A slot that only names the world.
    pub fn vacant(world: &World) -> Arc<Self> {
        Arc::new(Self { number: world.identity().number, world: Mutex::new(None) })
    }

    pub fn of(world: &mut World) -> Arc<Self> {
        let known = world.script_slot.as_ref().and_then(|slot| slot.upgrade()?.downcast().ok());
        known.unwrap_or_else(|| {
            let slot = Self::vacant(world);
            world.script_slot = Some(Arc::downgrade(&(slot.clone() as Arc<dyn Any + Send + Sync>)));
            slot
        })
    }

    pub fn swap(&self, world: Option<World>) -> Option<World> {
        std::mem::replace(&mut *locked(&self.world), world)
    }

    /// Takes the world out while `work` runs, so that no lock is held across a script's closure.
    pub fn with<T>(&self, work: impl FnOnce(&mut World) -> Result<T>) -> Result<T> {
        let busy =
            || Error::invalid("this world is in the middle of a step, in use on another thread, or gone");
        let mut world = Guard::new(self.swap(None), |world| {
            if world.is_some() {
                self.swap(world.take());
            }
        });
        work(world.as_mut().ok_or_else(busy)?)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// The top level of a script, or a function that the host calls.
    Script,
    Hook,
    /// A probe or a frame hook.
    ReadOnly,
    Function(Role),
}

struct Level {
    runtime: Arc<Runtime>,
    slot: Arc<WorldSlot>,
    identity: Identity,
    access: Access,
}

thread_local! {
    static LEVELS: RefCell<Vec<Level>> = const { RefCell::new(Vec::new()) };
    /// Worlds to stand in for those that are lent.
    static SPARES: RefCell<Vec<World>> = const { RefCell::new(Vec::new()) };
    /// The variables that Rhai has locked as the owner of a call, by address, with their values.
    static HELD: RefCell<Vec<(usize, Dynamic)>> = const { RefCell::new(Vec::new()) };
}

fn enter<T>(level: Level, run: impl FnOnce() -> Result<T>) -> Result<T> {
    const MAX_LEVELS: usize = 8;
    if LEVELS.with_borrow(Vec::len) >= MAX_LEVELS {
        let error = Error::invalid(format!("closures and runs are nested {MAX_LEVELS} deep"));
        return Err(error.with_help(
            "a closure must not read what depends on itself, or run a fork that has the same hook",
        ));
    }
    let (account, is_hook) =
        (level.runtime.host.account.clone(), matches!(level.access, Access::Hook | Access::ReadOnly));
    let is_suspended = tracking::inherits_suspension() || matches!(level.access, Access::Function(_));
    let run = || tracking::suspended(is_suspended, run);
    LEVELS.with_borrow_mut(|levels| levels.push(level));
    let _leave = Guard::new((), |()| drop(LEVELS.with_borrow_mut(Vec::pop)));
    crate::platform::stack::with_room(1 << 20, || {
        account.call(|| if is_hook { budget::patiently(run) } else { run() })
    })
}

/// Runs a function of ours for a host's own engine, whose `world` is in `slot`.
pub(super) fn as_plugin<T>(
    runtime: &Arc<Runtime>,
    slot: &Arc<WorldSlot>,
    identity: &Identity,
    run: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (slot, identity) = (slot.clone(), identity.clone());
    runtime.counted(|| enter(Level { runtime: runtime.clone(), slot, identity, access: Access::Script }, run))
}

pub(super) fn is_within(runtime: &Arc<Runtime>) -> bool {
    LEVELS.with_borrow(|levels| levels.last().is_some_and(|level| Arc::ptr_eq(&level.runtime, runtime)))
}

/// Runs script code for which `world` is this world.
pub(super) fn with_world<T>(
    world: &mut World,
    runtime: &Arc<Runtime>,
    access: Access,
    run: impl FnOnce(&Arc<WorldSlot>) -> Result<T>,
) -> Result<T> {
    let (slot, identity) = (WorldSlot::of(world), world.identity().clone());
    let spare = SPARES.with_borrow_mut(Vec::pop).unwrap_or_default();
    let displaced = slot.swap(Some(std::mem::replace(world, spare)));
    let _take_back = Guard::new(displaced, |displaced| {
        if let Some(returned) = slot.swap(displaced.take()) {
            let spare = std::mem::replace(world, returned);
            SPARES.with_borrow_mut(|spares| spares.push(spare));
        }
    });
    let level = Level { runtime: runtime.clone(), slot: slot.clone(), identity, access };
    runtime.counted(|| enter(level, || run(&slot)))
}

/// Runs built-ins for the compiler, which can reach no world.
pub(super) fn without_world<T>(
    world: &World,
    runtime: &Arc<Runtime>,
    role: Role,
    run: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (slot, identity) = (WorldSlot::vacant(world), world.identity().clone());
    enter(Level { runtime: runtime.clone(), slot, identity, access: Access::Function(role) }, run)
}

/// Runs a function for a solver. It may read the world that is running, if there is one.
pub(super) fn for_solver<T>(
    runtime: &Arc<Runtime>,
    role: Role,
    run: impl FnOnce() -> Result<T>,
) -> Result<T> {
    match innermost(|level| (level.slot.clone(), level.identity.clone())) {
        Ok((slot, identity)) => {
            enter(Level { runtime: runtime.clone(), slot, identity, access: Access::Function(role) }, run)
        }
        Err(_) => without_world(&World::new(), runtime, role, run),
    }
}

fn innermost<T>(read: impl FnOnce(&Level) -> T) -> Result<T> {
    LEVELS.with_borrow(|levels| levels.last().map(read)).ok_or_else(|| Error::invalid("no scene is running"))
}

pub(super) fn runtime() -> Result<Arc<Runtime>> {
    innermost(|level| level.runtime.clone())
}

/// The slot of the world that `world` means.
pub(super) fn current_world() -> Result<Arc<WorldSlot>> {
    innermost(|level| level.slot.clone())
}

pub(super) fn access() -> Access {
    innermost(|level| level.access).unwrap_or(Access::Script)
}

/// Which world a handle from `slot` means here. In a closure that a fork runs, it means the fork.
pub(super) fn resolve(slot: &Arc<WorldSlot>) -> (Arc<WorldSlot>, Access) {
    let means = |level: &&Level| {
        level.slot.number == slot.number
            || (level.access != Access::Script && level.identity.descends_from(slot.number))
    };
    let found = LEVELS.with_borrow(|levels| {
        levels.iter().rev().find(means).map(|level| (level.slot.clone(), level.access))
    });
    found.unwrap_or_else(|| (slot.clone(), Access::Script))
}

/// Calls `work` with the owner of a method. If that is a captured variable, Rhai has it locked, so
/// its value is set aside for the closures that the call runs: `sun.force` may need `sun.pos`.
pub(super) fn holding<T: Clone + 'static, R>(
    owner: &Dynamic,
    work: impl FnOnce(&T) -> Result<R>,
) -> Result<R> {
    let value = owner.read_lock::<T>().ok_or_else(|| Error::invalid("this value is in use"))?.clone();
    HELD.with_borrow_mut(|held| held.push((std::ptr::from_ref(owner).addr(), owner.flatten_clone())));
    let _release = Guard::new((), |()| drop(HELD.with_borrow_mut(Vec::pop)));
    work(&value)
}

pub(super) fn held_at(address: usize) -> Option<Dynamic> {
    HELD.with_borrow(|held| held.iter().find(|entry| entry.0 == address).map(|entry| entry.1.clone()))
}
