//! What the worlds of one program share with the program around them.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::{Scripts, World};
use crate::error::{Error, Result, Topic, Warning};
use crate::model::{Exhibit, Value};
use crate::numerics::Monitor;
use crate::ode::{External, OwnSteppers};
use crate::platform::budget::{self, Account, Canceller};
use crate::platform::threads::locked;

/// A value that a scene's `param` takes from outside.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Param {
    Value(Value),
    /// As typed after `--set name=`. The default's kind says how to read it.
    Typed(String),
}

pub(crate) type Params = BTreeMap<String, Param>;

type WarningSink = Arc<dyn Fn(Warning) + Send + Sync>;

pub(crate) struct Host {
    pub account: Arc<Account>,
    pub params: Params,
    pub steppers: OwnSteppers,
    /// With the warnings that it has had.
    on_warning: Mutex<Option<(WarningSink, HashSet<String>)>>,
    /// Set by each step of a world or a solver, and by work on a mechanism's coordinates.
    pub has_stepped: AtomicBool,
    pub scripts: OnceLock<Weak<dyn Scripts>>,
    /// How many parts but bodies a scene had once it was loaded.
    pub parts_at_load: OnceLock<u64>,
    /// Of the scene's script, for state files.
    pub script_hash: OnceLock<u32>,
    /// The sum of the same of the modules and tables that it has read.
    inputs_hash: AtomicU32,
    /// What the scene has put in the player, oldest first.
    pub exhibits: Mutex<Vec<Arc<Exhibit>>>,
}

impl Default for Host {
    fn default() -> Self {
        Self {
            account: Arc::default(),
            params: Params::new(),
            steppers: OwnSteppers::beside(External { name: "rapier", is_built: cfg!(feature = "rapier") }),
            on_warning: Mutex::default(),
            has_stepped: AtomicBool::default(),
            scripts: OnceLock::new(),
            parts_at_load: OnceLock::new(),
            script_hash: OnceLock::new(),
            inputs_hash: AtomicU32::default(),
            exhibits: Mutex::default(),
        }
    }
}

impl Host {
    pub fn new(
        account: Arc<Account>,
        params: Params,
        on_warning: impl Fn(Warning) + Send + Sync + 'static,
    ) -> Self {
        let on_warning: WarningSink = Arc::new(on_warning);
        let on_warning = Mutex::new(Some((on_warning, HashSet::new())));
        Self { account, params, on_warning, ..Self::default() }
    }

    /// A figure takes the place of one with the same path.
    pub fn exhibit(&self, new: Exhibit) {
        const MAX_EXHIBITS: usize = 24;
        let mut all = locked(&self.exhibits);
        if let Exhibit::Figure { path, .. } = &new {
            all.retain(|old| !matches!(&**old, Exhibit::Figure { path: other, .. } if other == path));
        }
        all.push(Arc::new(new));
        if all.len() > MAX_EXHIBITS {
            all.remove(0);
            drop(all);
            self.warn(Error::invalid(format!(
                "the player shows only the last {MAX_EXHIBITS} plots, fields and curves"
            )));
        }
    }

    pub fn add_input(&self, hash: u32) {
        self.inputs_hash.fetch_add(hash, Ordering::Relaxed);
    }

    /// Of the script with its inputs so far.
    pub(super) fn scene_hash(&self) -> Option<u32> {
        Some(self.script_hash.get()?.wrapping_add(self.inputs_hash.load(Ordering::Relaxed)))
    }

    pub fn check_interrupt(&self) -> Result<()> {
        self.has_stepped.store(true, Ordering::Relaxed);
        if self.account.canceller.is_cancelled() { Err(Error::interrupted()) } else { budget::spend(1) }
    }

    /// Passes a warning on, unless the same one was given for the same place.
    pub fn warn(&self, warning: Error) {
        let topic = warning.attachment::<Topic>().map_or(warning.message(), |topic| topic.0);
        let identity = format!("{:?} {topic}", warning.location());
        let mut listener = locked(&self.on_warning);
        let sink = listener.as_mut().and_then(|(sink, had)| had.insert(identity).then(|| sink.clone()));
        drop(listener);
        if let Some(sink) = sink {
            sink(Warning(warning));
        }
    }
}

impl World {
    /// The switch that ends the runs of this world, of its forks, and of its scene's script.
    pub fn canceller(&self) -> Canceller {
        self.host.account.canceller.clone()
    }

    /// Sends the warnings of this world and its forks here, each once. Without it, those of a world that no scene owns are dropped.
    pub fn on_warning(&mut self, listen: impl Fn(Warning) + Send + Sync + 'static) {
        *locked(&self.host.on_warning) = Some((Arc::new(listen), HashSet::new()));
    }

    /// Runs `work` as one call of the host, under one budget.
    pub(super) fn as_one_call<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.host.account.clone().call(|| work(self))
    }
}

impl Monitor for Host {
    fn check_interrupt(&self) -> Result<()> {
        self.check_interrupt()
    }

    fn warn(&self, warning: Error) {
        self.warn(warning);
    }
}
