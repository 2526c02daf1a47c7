//! What a world is made of, as plain data: its parts, its settings and the layout of its state.

mod body;
mod data;
mod describe;
mod drive;
mod edits;
mod elements;
mod filter;
mod force;
mod function;
mod inertia;
mod joint;
mod layout;
mod lock;
mod material;
mod method_value;
mod motion;
mod parameters;
mod picture;
mod settings;
mod spring;
mod stage;
mod sums;
mod surface;
mod table;
mod totals;
mod tracked;
mod value;
mod variable;

use rustc_hash::FxHashMap;

pub(crate) use body::{Body, Rigid, Visual};
pub(crate) use data::{Data, refuse_nan_entry, search_entries};
pub(crate) use drive::{Actuator, LinearLaw, SignalSource};
pub use drive::{JointSpring, Servo, Signal};
pub(crate) use edits::Mark;
pub use elements::Element;
pub(crate) use elements::{ELEMENTS_IN_CHUNK, ElementCall, ElementForm, ElementGroup, Elements};
pub(crate) use filter::{Filter, FrictionSource};
use force::ForceTable;
pub use force::Targets;
pub(crate) use force::{Effect, ElementData, ForceData, Target};
pub(crate) use function::{Call, Captures, Formula, Function, Input, PropertyName, Role, Signature, Trace};
pub(crate) use inertia::Inertia;
pub use joint::Motor;
pub(crate) use joint::{Coordinate, JointData, JointForm, JointKind, JointOptions};
pub(crate) use layout::{SPIN, read_spin, write_spin};
pub use lock::Lock;
pub(crate) use lock::{Launch, Launches, unlocked};
pub(crate) use material::PairMaterial;
pub use material::{Material, Plane};
pub(crate) use motion::{Columns, Loads, Motion, set_row};
pub(crate) use parameters::{Parameter, Parameters};
pub(crate) use picture::Exhibit;
pub use picture::{Camera, Units};
pub use settings::Sampling;
pub(crate) use settings::Settings;
pub(crate) use spring::{End, SpringData};
pub(crate) use stage::{ClosureTime, Context, Corners, Culprit, Stage};
pub(crate) use sums::{KnownSums, SumPlace, SumValues};
pub use surface::SurfaceOptions;
pub(crate) use surface::{Surface, area_of, signed_volume_of};
pub use table::{BodyId, ForceId, HookId, JointId, PlaneId, SpringId, SurfaceId, Thing, VariableId};
pub(crate) use table::{Gone, Id, Key, Table, gone, unique_number};
pub(crate) use totals::Total;
pub(crate) use tracked::{Tracked, Tracks};
pub use value::Value;
pub(crate) use variable::{Drift, Variable};

#[derive(Clone, Default)]
pub(crate) struct Model {
    /// Changes with every edit, so that workspaces know when to lay themselves out again.
    pub revision: u64,
    pub edits: edits::Edits,
    pub bodies: Table<BodyId, Body>,
    pub names: FxHashMap<String, BodyId>,
    pub springs: Table<SpringId, SpringData>,
    pub forces: ForceTable,
    pub surfaces: Table<SurfaceId, Surface>,
    pub variables: Table<VariableId, Variable>,
    pub joints: Table<JointId, JointData>,
    pub planes: Table<PlaneId, Plane>,
    /// How many bodies are rigid, and how many joints have a coordinate in the state.
    pub spins: usize,
    pub coordinates: usize,
    /// It is a part of a world that is known to touch nothing.
    pub is_collision_free: bool,
}

impl Model {
    pub fn body_count(&self) -> usize {
        self.bodies.len()
    }

    /// The row of an end's body, if it has one.
    #[inline]
    pub fn row_of(&self, end: &End) -> Option<usize> {
        self.bodies.find(end.body()?)
    }

    /// With the kinematic ones.
    pub fn animated_rows(&self) -> impl Iterator<Item = usize> {
        let animated = self.forces.items().iter().filter_map(|force| match force.effect {
            Effect::Animation { body, .. } if force.enabled => self.bodies.find(body),
            _ => None,
        });
        animated.chain(self.kinematic_rows())
    }

    pub fn kinematic_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.body_count()).filter(|&row| self.bodies.items()[row].kinematic)
    }

    pub fn has_locks(&self) -> bool {
        self.bodies.items().iter().any(|body| !body.lock.is_none())
    }

    /// The least length that the scene gives, or 1 m.
    pub fn finest_length(&self) -> f64 {
        let reaches =
            self.bodies.items().iter().filter_map(|body| Some(body.rigid()?.shape.as_ref()?.reach()));
        let rests = self.springs.items().iter().map(|spring| spring.rest);
        let lengths = self.joints.items().iter().filter_map(|joint| joint.options.length);
        reaches.chain(rests).chain(lengths).filter(|it| it.is_normal()).reduce(f64::min).unwrap_or(1.0)
    }

    /// The joints that have not broken.
    pub fn whole_joints(&self) -> impl Iterator<Item = (JointId, &JointData)> {
        self.joints.iter().filter(|(_, joint)| !joint.options.is_broken)
    }

    /// Whether any surface that collides has a thickness.
    pub fn has_thick_surfaces(&self) -> bool {
        self.surfaces
            .items()
            .iter()
            .any(|it| it.options.thickness > 0.0 && !it.options.material.pushes_nothing())
    }

    /// The `element_potential`s that act.
    pub fn element_potentials(&self) -> impl Iterator<Item = (&ForceData, &ElementData, &Elements)> {
        self.forces.items().iter().filter_map(|force| match &force.effect {
            Effect::Element(data) if force.enabled => Some((force, data, &**data.elements.as_ref()?)),
            _ => None,
        })
    }

    /// The springs, with four for each element.
    pub fn elastic_links(&self) -> usize {
        self.springs.len() + 4 * self.element_potentials().map(|it| it.2.len()).sum::<usize>()
    }

    /// The bodies that a spring, a rod, a rope, a joint or elements link directly, so that they don't collide.
    pub fn linked_pairs(&self) -> impl Iterator<Item = [BodyId; 2]> {
        let joints = self.whole_joints().map(|(_, joint)| joint);
        let joints = joints.filter(|joint| !joint.kind.has_closure() && !joint.options.collides);
        let springs =
            self.springs.items().iter().filter(|spring| !spring.collides).map(|spring| &spring.ends[..]);
        let ends = springs.chain(joints.map(|joint| &joint.ends[..]));
        let overlaps = self.element_potentials().flat_map(|it| it.2.overlaps.iter().copied());
        ends.filter_map(|ends| Some([ends[0].body()?, ends.get(1)?.body()?])).chain(overlaps)
    }

    /// After a removal.
    pub fn renumber_slots(&mut self) {
        (self.spins, self.coordinates) = (0, 0);
        for spin in self.bodies.items_mut().iter_mut().filter_map(|body| body.spin.as_mut()) {
            (*spin, self.spins) = (self.spins as u32, self.spins + 1);
        }
        for joint in self.joints.items_mut().iter_mut().filter(|joint| joint.kind.integrates_coordinate()) {
            (joint.coordinate_index, self.coordinates) = (self.coordinates, self.coordinates + 1);
        }
    }
}
