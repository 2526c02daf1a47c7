//! Bodies, the forces on them, and their passage through time.

mod bath;
mod between_steps;
mod body;
mod closure;
mod counters;
mod data;
mod diagnosis;
mod drawing;
mod drives;
mod elements;
mod events;
mod forces;
mod frames;
mod hits;
mod hook_table;
mod hooks;
mod host;
mod integrator;
#[cfg(all(test, feature = "script"))]
mod jacobian_tests;
mod joints;
mod keyed;
mod kinematic;
mod loading;
mod measures;
mod mechanisms;
mod method;
mod modes;
mod numbering;
mod own_method;
mod part;
mod parts;
mod planes;
mod posing;
mod queries;
mod readings;
mod reload;
mod removal;
mod rigid;
mod run;
#[cfg(all(test, feature = "script"))]
mod seam_tests;
mod settings;
mod spring;
mod state_file;
mod statics;
mod step;
mod sums;
mod surfaces;
mod symbol;
mod symbolic;
mod touches;
mod tracking;
mod variable;
mod workspace;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::{Arc, Weak};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::error::{Error, Result};
use crate::model::{
    BodyId, ClosureTime, Data, KnownSums, Launches, Model, Motion, Settings, Tracks, unique_number,
};
use crate::ode::{Clock, Cost, FrameClock, Memory, Span};
use crate::stepping::{ContactHistory, ModelSummary, Rapier};
#[cfg(feature = "script")]
pub(crate) use bath::bath_data;
pub use body::Particle;
pub use closure::BodyState;
use counters::Counters;
pub(crate) use data::{Node, PathKey, Store};
pub use drawing::{Drawer, Drawing};
pub use forces::Gravitation;
pub(crate) use frames::{Frame, Observer};
use hook_table::HookTable;
pub(crate) use hooks::{Action, Trigger};
pub use hooks::{History, Reading};
pub(crate) use host::{Host, Param, Params};
pub use integrator::Integrator;
pub use joints::Joint;
pub(crate) use keyed::{Gives, Keyed};
pub use loading::{LoadedModel, ModelOptions};
pub use modes::Modes;
pub(crate) use numbering::Numbering;
pub use own_method::Equations;
pub use queries::{Query, QueryHit};
pub use rigid::RigidBody;
use run::{Previous, RunFlags};
pub use spring::{Anchor, Spring};
pub(crate) use state_file::{ClosureFactory, PartClosure, SavedClosures, Scripts, Stored};
use step::StepInProgress;
pub use symbol::{Symbol, SymbolVector};
pub use symbolic::SymbolicBody;
pub use touches::ContactEvent;
pub use tracking::Component;
pub(crate) use tracking::within;
use workspace::Workspace;

/// Bodies, the forces between them, and the settings that move them through time.
///
/// ```
/// use sprung::{Particle, Spring, World};
///
/// let mut world = World::new();
/// let bob = world.add_particle(Particle::at([1.0, 0.0, 0.0]))?;
/// world.add_spring(bob, [0.0, 0.0, 0.0], Spring::new(4.0).rest(0.0))?;
/// world.run(1.0)?;
/// assert!((world.position(bob)?.x - 2f64.cos()).abs() < 1e-7);
/// # Ok::<(), sprung::Error>(())
/// ```
pub struct World {
    content: Content,
    /// Changes whenever `content` does, so that cached results know their age.
    version: u64,
    /// Marks the handles made here since the last fork or restore.
    stamp: u64,
    identity: Identity,
    /// Removed, but still in the tables: see [`World::remove_later`].
    removals: removal::Removals,
    run: RunFlags,
    /// Settings that ignore assignments.
    pinned: Vec<&'static str>,
    pub(crate) host: Arc<Host>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
    /// Where the script layer keeps this world.
    pub(crate) script_slot: Option<Weak<dyn Any + Send + Sync>>,
    workspace: RefCell<Option<Box<Workspace>>>,
    summary: Cell<Option<ModelSummary>>,
    /// In a view of a stage, the sums that are known there.
    lent_sums: RefCell<KnownSums>,
    query_tree: Cell<queries::KnownTree>,
    /// Those that the host has yet to take, if it wants them.
    events: Option<Vec<ContactEvent>>,
    registry: Arc<state_file::Registry>,
    /// While a script is being reloaded.
    numbering: Option<Box<Numbering>>,
}

/// All that a fork copies and a snapshot keeps. The large parts are shared until one is edited.
#[derive(Clone)]
struct Content {
    model: Arc<Model>,
    hooks: Arc<HookTable>,
    settings: Arc<Settings>,
    data: Arc<Data>,
    motion: Motion,
    /// The time that users see: the clock's, or a stop's within rounding of it.
    time: f64,
    clock: Clock,
    frames: FrameClock,
    random: Arc<ChaCha8Rng>,
    counters: Counters,
    /// While `on_step` hooks fire, the number from which they have yet to.
    step_hooks_due: Option<u64>,
    cost: Cost,
    memory: Memory,
    /// The step that the world is partway through.
    in_progress: Option<Arc<StepInProgress>>,
    /// The step before which a bath has changed the velocities, and after which it has yet to.
    bath_step: Option<Span>,
    /// What `advance` has yet to simulate.
    carry: f64,
    /// The bodies and their motion one step ago, for `advance`.
    previous: Option<Arc<Previous>>,
    contact: ContactHistory,
    hits: hits::Pending,
    touches: Option<touches::Touches>,
    launches: Arc<Launches>,
    /// For restoring a state: what the set-up made, and the calls of registered functions since, in order.
    made_by_set_up: Option<Arc<state_file::Made>>,
    additions: Arc<Vec<state_file::Addition>>,
    /// The numbers of the set-up's bodies in order of creation, if a reload has chosen them.
    created: Option<Arc<Vec<u64>>>,
    rapier: Rapier,
    closure_time: ClosureTime,
    /// While a derivative is being taken: its tracked numbers, and the start of the step in progress.
    tracks: Arc<Tracks>,
    tracked_start: Option<Arc<crate::sensitivity::State>>,
}

/// Which world this is, and which it was forked or restored from.
#[derive(Clone)]
pub(crate) struct Identity {
    pub number: u64,
    ancestors: Arc<[u64]>,
}

impl Identity {
    pub fn descends_from(&self, world: u64) -> bool {
        self.ancestors.contains(&world)
    }

    fn heir(&self, number: u64) -> Self {
        let line = self.ancestors.iter().copied().chain([self.number]);
        Self { number, ancestors: line.filter(|&ancestor| ancestor != number).collect() }
    }
}

/// A world at one moment, to [`restore`](World::restore) later.
#[derive(Clone)]
pub struct Snapshot {
    content: Content,
    identity: Identity,
    /// That of its world.
    pub(crate) version: u64,
}

impl Snapshot {
    /// The world's time when the snapshot was taken.
    pub fn time(&self) -> f64 {
        self.content.time
    }
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("World")
            .field("time", &self.time())
            .field("bodies", &self.body_count())
            .finish_non_exhaustive()
    }
}

impl World {
    /// An empty world at time 0, without gravity.
    pub fn new() -> Self {
        Self::hosted(Arc::default())
    }

    pub(crate) fn hosted(host: Arc<Host>) -> Self {
        let settings = Settings::default();
        let content = Content {
            model: Arc::default(),
            hooks: Arc::default(),
            data: Arc::default(),
            motion: Motion::default(),
            time: 0.0,
            clock: Clock::new(0.0, settings.dt),
            frames: FrameClock::default(),
            random: generator(settings.seed),
            settings: Arc::new(settings),
            counters: Counters::default(),
            step_hooks_due: None,
            cost: Cost::default(),
            memory: Memory::default(),
            in_progress: None,
            bath_step: None,
            carry: 0.0,
            previous: None,
            contact: Default::default(),
            touches: None,
            launches: Arc::default(),
            made_by_set_up: None,
            additions: Arc::default(),
            created: None,
            hits: Default::default(),
            rapier: Default::default(),
            closure_time: Default::default(),
            tracks: Arc::default(),
            tracked_start: None,
        };
        Self::assemble(content, Identity { number: unique_number(), ancestors: Arc::default() }, host)
    }

    fn assemble(content: Content, identity: Identity, host: Arc<Host>) -> Self {
        let fresh = unique_number();
        Self {
            content,
            version: fresh,
            stamp: fresh,
            identity,
            removals: Default::default(),
            run: Default::default(),
            pinned: Vec::new(),
            host,
            observer: None,
            script_slot: None,
            workspace: RefCell::new(None),
            summary: Cell::new(None),
            lent_sums: RefCell::default(),
            query_tree: Cell::default(),
            events: None,
            registry: Arc::default(),
            numbering: None,
        }
    }

    /// An independent copy. The handles made so far are valid in both.
    pub fn fork(&self) -> Self {
        let fork =
            Self::assemble(self.content.clone(), self.identity.heir(unique_number()), self.host.clone());
        Self { registry: self.registry.clone(), ..fork }
    }

    /// This world at another moment, for closures to read.
    fn view(&self, time: f64, motion: Motion) -> Self {
        let content = &self.content;
        let content = Content {
            motion,
            time,
            clock: Clock::new(time, content.settings.dt),
            model: content.model.clone(),
            hooks: content.hooks.clone(),
            settings: content.settings.clone(),
            data: content.data.clone(),
            random: content.random.clone(),
            previous: None,
            memory: Memory::default(),
            in_progress: None,
            hits: Default::default(),
            rapier: content.rapier.for_view(),
            contact: content.contact.clone(),
            touches: None,
            launches: content.launches.clone(),
            made_by_set_up: None,
            additions: content.additions.clone(),
            created: None,
            tracks: content.tracks.clone(),
            tracked_start: None,
            ..*content
        };
        Self {
            script_slot: self.script_slot.clone(),
            summary: self.summary.clone(),
            ..Self::assemble(content, self.identity.clone(), self.host.clone())
        }
    }

    /// Keeps the whole world as it is now: bodies, forces, hooks, settings and random numbers.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { content: self.content.clone(), identity: self.identity.clone(), version: self.version }
    }

    /// Goes back to a snapshot. Handles made since then are no longer valid.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.refuse_in_hook("restore")?;
        self.replace_content(snapshot.content.clone())?;
        self.take_events();
        self.identity = snapshot.identity.heir(self.identity.number);
        self.stamp = unique_number();
        Ok(())
    }

    fn replace_content(&mut self, mut content: Content) -> Result<()> {
        let saved = content.settings.clone();
        for name in &self.pinned {
            let value = self.settings().get(name)?;
            Arc::make_mut(&mut content.settings).set(name, &value, &self.host.steppers)?;
        }
        if content.settings.seed != saved.seed {
            content.random = generator(content.settings.seed);
        }
        self.removals = Default::default();
        *self.edit() = content;
        self.run.stepper = None;
        self.query_tree.get_mut().iter_mut().for_each(|known| known.1.mark_all(true));
        self.follow_settings(&saved);
        Ok(())
    }

    fn edit(&mut self) -> &mut Content {
        self.version = unique_number();
        &mut self.content
    }

    pub(crate) fn model(&self) -> &Model {
        &self.content.model
    }

    fn edit_model(&mut self) -> &mut Model {
        self.edit_model_at(None::<[BodyId; 0]>)
    }

    /// See [`Model::revise_at`]. Without `bodies`, the edit may touch anything.
    fn edit_model_at(&mut self, bodies: Option<impl IntoIterator<Item = BodyId>>) -> &mut Model {
        self.run.may_have_changed = true;
        self.content.contact.is_revised |= self.content.contact.islands.is_some();
        let model = Arc::make_mut(&mut self.edit().model);
        match bodies {
            Some(bodies) => model.revise_at(bodies),
            None => model.revise(),
        }
        model
    }

    pub(crate) fn identity(&self) -> &Identity {
        &self.identity
    }

    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    /// The simulated time, in seconds.
    pub fn time(&self) -> f64 {
        self.content.time
    }

    /// The next random number, uniform in [0, 1). The sequence follows the seed, and is forked and saved with the world.
    pub fn random(&mut self) -> f64 {
        (Arc::make_mut(&mut self.content.random).next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    fn refuse_in_hook(&self, action: &str) -> Result<()> {
        if self.run.is_running {
            let error = Error::invalid(format!("cannot {action} a world from inside its own run"));
            return Err(error.with_help("do it after the run, or on a `fork()` of the world"));
        }
        Ok(())
    }
}

fn generator(seed: i64) -> Arc<ChaCha8Rng> {
    Arc::new(ChaCha8Rng::seed_from_u64(seed as u64))
}
