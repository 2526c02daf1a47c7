//! What a world is made of, apart from its motion.

use rustc_hash::FxHashMap;

use super::joint::Coupling;
use super::material::Plane;
use super::spring::Link;
use super::table::{Id, Key, Table};
use super::term::{Surface, Terms};
use super::variable::Variable;
use super::{Body, BodyId, JointId, PlaneId, SpringId, SurfaceId, VariableId, World};

#[derive(Clone, Default)]
pub(crate) struct Model {
    /// Changes with every edit, so that workspaces know when to lay themselves out again.
    pub revision: u64,
    pub bodies: Table<BodyId, Body>,
    pub names: FxHashMap<String, BodyId>,
    pub springs: Table<SpringId, Link>,
    pub terms: Terms,
    pub surfaces: Table<SurfaceId, Surface>,
    pub variables: Table<VariableId, Variable>,
    pub joints: Table<JointId, Coupling>,
    pub planes: Table<PlaneId, Plane>,
    /// How many bodies are rigid, and how many joints are hinges or beads.
    pub spins: usize,
    pub windings: usize,
}

impl Model {
    /// The joints that have not broken.
    pub fn whole_joints(&self) -> impl Iterator<Item = (JointId, &Coupling)> {
        self.joints.iter().filter(|(_, joint)| !joint.fitting.is_broken)
    }

    /// The bodies that a spring, a rod, a rope or a joint links directly, and that so don't collide.
    pub fn linked_pairs(&self) -> impl Iterator<Item = [BodyId; 2]> {
        let joints = self.whole_joints().map(|(_, joint)| joint).filter(|joint| !joint.kind.has_closure());
        let ends =
            self.springs.items().iter().map(|link| &link.ends[..]).chain(joints.map(|joint| &joint.ends[..]));
        ends.filter_map(|ends| Some([ends[0].body()?, ends[1].body()?]))
    }

    /// Among the slots of the motion.
    pub fn first_winding(&self) -> usize {
        self.variables.len() + super::rigid::SPIN * self.spins
    }
}

pub(crate) fn fnv1a(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// How many handles have been given out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Counters {
    pub bodies: u64,
    /// All parts but bodies.
    pub others: u64,
    /// What there was when the first run began.
    pub set_up: Option<SetUp>,
}

impl Counters {
    /// Whether a part other than a body was added once the first run had begun.
    pub fn came_after_set_up(self, id: impl Id) -> bool {
        self.set_up.is_some_and(|set_up| (set_up.others..self.others).contains(&id.key().number))
    }
}

/// What a scene's set-up made, to tell its state files from another's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SetUp {
    pub bodies: u64,
    pub others: u64,
    /// FNV-1a of the bodies' names.
    pub names: u32,
    /// The same of the script's tokens with its inputs, and of the state and springs that it made.
    pub origin: Option<[u32; 2]>,
}

impl World {
    pub(crate) fn model(&self) -> &Model {
        &self.content.model
    }

    pub(super) fn set_up(&self) -> SetUp {
        let Counters { bodies, others, set_up } = self.content.counters;
        set_up.unwrap_or_else(|| {
            let bytes = self
                .model()
                .bodies
                .items()
                .iter()
                .filter_map(Body::name)
                .flat_map(|name| name.bytes().chain([0]));
            let origin = self.host.scene_hash().map(|script| [script, self.hash_of_layout()]);
            SetUp { bodies, others, names: fnv1a(bytes), origin }
        })
    }

    fn hash_of_layout(&self) -> u32 {
        let (model, motion) = (self.model(), self.content.motion.columns());
        let numbers = (0..6)
            .flat_map(|component| motion.column(component).iter().copied())
            .chain(model.bodies.items().iter().map(|body| body.mass))
            .chain(model.springs.items().iter().flat_map(|link| [link.k, link.rest]));
        // Without the last digits, in which machines differ.
        fnv1a(numbers.flat_map(|x| (x as f32).to_le_bytes()))
    }

    pub(super) fn next_body_id(&mut self) -> BodyId {
        self.content.counters.bodies += 1;
        BodyId::from_key(Key { number: self.content.counters.bodies - 1, stamp: self.stamp })
    }

    pub(super) fn next_id<I: Id>(&mut self) -> I {
        self.content.counters.others += 1;
        I::from_key(Key { number: self.content.counters.others - 1, stamp: self.stamp })
    }
}
