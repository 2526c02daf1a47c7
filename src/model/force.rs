//! Forces other than springs, and animations.

use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{BodyId, Elements, End, ForceId, Function, Model, Parameters, Role, Surface, SurfaceId, Table};
use crate::geometry::Vec3;
use crate::source::Location;

/// What a force acts on: [`Targets::all`], a [`BodyId`], a list of them, or [`Targets::point`].
#[derive(Clone, Debug)]
pub struct Targets(pub(crate) Option<Vec<Target>>);

/// A body, or a point on it in its own axes.
pub(crate) type Target = (BodyId, Option<Vec3>);

impl From<Target> for End {
    fn from((body, local): Target) -> Self {
        local.map_or(Self::Body(body), |local| Self::Offset(body, local))
    }
}

impl Targets {
    /// Every body, those added later too.
    pub fn all() -> Self {
        Self(None)
    }

    /// The row of each target's body.
    pub(crate) fn rows(&self, model: &Model) -> Vec<usize> {
        let listed =
            |targets: &Vec<Target>| targets.iter().filter_map(|it| model.bodies.find(it.0)).collect();
        self.0.as_ref().map_or_else(|| (0..model.body_count()).collect(), listed)
    }

    /// A point on a body, in the body's axes. A force there turns the body too.
    pub fn point(body: BodyId, local: impl Into<Vec3>) -> Self {
        Self::points([(body, local.into())])
    }

    /// Several such points.
    pub fn points(points: impl IntoIterator<Item = (BodyId, Vec3)>) -> Self {
        Self(Some(points.into_iter().map(|(body, local)| (body, Some(local))).collect()))
    }
}

impl From<BodyId> for Targets {
    fn from(body: BodyId) -> Self {
        vec![body].into()
    }
}

impl From<Vec<BodyId>> for Targets {
    fn from(bodies: Vec<BodyId>) -> Self {
        Self(Some(bodies.into_iter().map(|body| (body, None)).collect()))
    }
}

impl<const N: usize> From<[BodyId; N]> for Targets {
    fn from(bodies: [BodyId; N]) -> Self {
        Vec::from(bodies).into()
    }
}

/// What a [`ForceId`] stands for.
#[derive(Clone)]
pub(crate) struct ForceData {
    pub effect: Effect,
    pub enabled: bool,
    pub origin: Option<Location>,
}

#[derive(Clone)]
pub(crate) enum Effect {
    Element(ElementData),
    /// What has no function stays as it is.
    Animation {
        body: BodyId,
        path: Option<Arc<dyn Function>>,
        turn: Option<Arc<dyn Function>>,
    },
}

/// A force of any type in `forces/`. Removal, forks and state files know only these fields.
#[derive(Clone)]
pub(crate) struct ElementData {
    /// The name of its type.
    pub name: &'static str,
    pub parameters: Parameters,
    /// A body that is removed leaves them.
    pub targets: Targets,
    /// The force is removed with it.
    pub surface: Option<SurfaceId>,
    pub closure: Option<(Arc<dyn Function>, Role)>,
    /// Their bodies are the targets. One goes with any of its bodies.
    pub elements: Option<Arc<Elements>>,
}

impl ElementData {
    pub fn with_targets(&self, targets: Targets) -> Self {
        let (parameters, closure, elements) =
            (self.parameters.clone(), self.closure.clone(), self.elements.clone());
        Self { targets, parameters, closure, elements, ..*self }
    }

    /// That of its closure.
    pub fn role(&self) -> Option<Role> {
        self.closure.as_ref().map(|it| it.1)
    }

    /// For a closure of pairs. It may be infinite.
    pub fn cutoff(&self) -> Option<f64> {
        self.role().filter(|role| role.subjects() == 2).map(|_| self.parameters.values::<1>()[0])
    }

    /// For a type that needs one.
    pub fn surface_in<'a>(&self, model: &'a Model) -> &'a Surface {
        let row = self.surface.and_then(|id| model.surfaces.find(id));
        &model.surfaces.items()[row.expect("a surface takes its forces with it")]
    }
}

impl Effect {
    /// The name of the call that makes it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Element(element) => element.name,
            Self::Animation { .. } => "animate",
        }
    }

    /// Its closure, and an animation's second.
    pub fn functions(&self) -> [Option<&Arc<dyn Function>>; 2] {
        match self {
            Self::Element(element) => [element.closure.as_ref().map(|closure| &closure.0), None],
            Self::Animation { path, turn, .. } => [path.as_ref(), turn.as_ref()],
        }
    }
}

/// The table of forces, with the animations of each body.
#[derive(Clone, Default)]
pub(crate) struct ForceTable {
    table: Table<ForceId, ForceData>,
    animations: FxHashMap<BodyId, Vec<ForceId>>,
}

impl Deref for ForceTable {
    type Target = Table<ForceId, ForceData>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

impl ForceTable {
    pub fn push(&mut self, id: ForceId, force: ForceData) {
        if let Effect::Animation { body, .. } = force.effect {
            self.animations.entry(body).or_default().push(id);
        }
        self.table.push(id, force);
    }

    pub fn enable(&mut self, row: usize, enabled: bool) {
        self.table.items_mut()[row].enabled = enabled;
    }

    pub fn animations_of(&self, body: BodyId) -> &[ForceId] {
        self.animations.get(&body).map_or(&[], Vec::as_slice)
    }

    pub fn retain(&mut self, keep: impl FnMut(ForceId, &mut ForceData) -> bool) {
        self.table.retain(keep);
        self.animations.retain(|_, ids| {
            ids.retain(|&id| self.table.find(id).is_some());
            !ids.is_empty()
        });
    }
}
