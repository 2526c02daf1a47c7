//! Forces other than springs, animations and surfaces: adding them to the model.

use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::table::Table;
use super::{BodyId, End, ForceId, Function, Role, SurfaceId, Vec3, World, finite, non_negative, positive};
use crate::error::{Error, Result};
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

    /// A point on a body, in the body's axes. A force there turns the body too.
    pub fn point(body: BodyId, local: impl Into<Vec3>) -> Self {
        Self(Some(vec![(body, Some(local.into()))]))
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

/// A pull of G m₁ m₂ r / (r² + softening²)^(3/2) between all bodies, to add with [`World::add_gravitation`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Gravitation {
    pub(crate) g: f64,
    pub(crate) softening: f64,
    pub(crate) theta: f64,
}

impl Gravitation {
    /// With this constant G.
    pub fn new(g: f64) -> Self {
        Self { g, softening: 0.0, theta: 0.0 }
    }

    /// Keeps the pull finite where two bodies meet.
    pub fn softening(self, softening: f64) -> Self {
        Self { softening, ..self }
    }

    /// Uses a Barnes-Hut tree: a cluster pulls as one where its width is below `theta` times its distance.
    pub fn theta(self, theta: f64) -> Self {
        Self { theta, ..self }
    }

    fn check(self) -> Result<()> {
        if !(0.0..=1.0).contains(&self.theta) {
            let message = format!("`theta` must be from 0 to 1, not {}", crate::text::exact(self.theta));
            return Err(Error::invalid(message).with_help("0.5 is usual, and 0 sums every pair"));
        }
        finite("G", self.g).and(non_negative("softening", self.softening)).map(drop)
    }
}

#[derive(Clone)]
pub(crate) struct Term {
    pub kind: TermKind,
    pub enabled: bool,
    pub origin: Option<Location>,
}

#[derive(Clone)]
pub(crate) enum TermKind {
    Gravitation(Gravitation),
    /// A force, a torque or a potential, of one body or of a pair, as `role` says.
    Law {
        role: Role,
        function: Arc<dyn Function>,
        targets: Targets,
        cutoff: Option<f64>,
    },
    Wind {
        surface: SurfaceId,
        velocity: Arc<dyn Function>,
        density: f64,
    },
    /// What has no function stays as it is.
    Animation {
        body: BodyId,
        path: Option<Arc<dyn Function>>,
        turn: Option<Arc<dyn Function>>,
    },
}

impl TermKind {
    /// The name of the call that makes it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Gravitation(_) => "gravitation",
            Self::Law { role, .. } => role.name(),
            Self::Wind { .. } => "wind",
            Self::Animation { .. } => "animate",
        }
    }

    /// Its closure, and an animation's second.
    pub fn functions(&self) -> [Option<&Arc<dyn Function>>; 2] {
        match self {
            Self::Gravitation(_) => [None; 2],
            Self::Law { function, .. } | Self::Wind { velocity: function, .. } => [Some(function), None],
            Self::Animation { path, turn, .. } => [path.as_ref(), turn.as_ref()],
        }
    }
}

/// The table of terms, with the animations of each body.
#[derive(Clone, Default)]
pub(crate) struct Terms {
    table: Table<ForceId, Term>,
    animations: FxHashMap<BodyId, Vec<ForceId>>,
}

impl Deref for Terms {
    type Target = Table<ForceId, Term>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

impl Terms {
    pub fn push(&mut self, id: ForceId, term: Term) {
        if let TermKind::Animation { body, .. } = term.kind {
            self.animations.entry(body).or_default().push(id);
        }
        self.table.push(id, term);
    }

    pub fn retain(&mut self, keep: impl FnMut(ForceId, &mut Term) -> bool) {
        self.table.retain(keep);
        self.animations.retain(|_, ids| {
            ids.retain(|&id| self.table.find(id).is_some());
            !ids.is_empty()
        });
    }
}

#[derive(Clone)]
pub(crate) struct Surface {
    pub triangles: Vec<[BodyId; 3]>,
}

impl World {
    /// Makes all bodies attract each other.
    pub fn add_gravitation(&mut self, gravitation: Gravitation) -> Result<ForceId> {
        self.add_term(TermKind::Gravitation(gravitation), None)
    }

    pub(crate) fn add_term(&mut self, kind: TermKind, origin: Option<Location>) -> Result<ForceId> {
        self.check_term(&kind)?;
        self.start_animation(&kind)?;
        let id = self.next_id();
        self.edit_model().terms.push(id, Term { kind, enabled: true, origin });
        Ok(id)
    }

    pub(super) fn check_term(&self, kind: &TermKind) -> Result<()> {
        match kind {
            TermKind::Gravitation(gravitation) => gravitation.check(),
            TermKind::Law { role, targets, cutoff, .. } => {
                cutoff.map(|cutoff| positive("cutoff", cutoff)).transpose()?;
                let mut seen = FxHashSet::default();
                targets.0.iter().flatten().try_for_each(|&(body, local)| {
                    let row = self.body_row(body)?;
                    local.map(|local| crate::check::finite_vector("point", local)).transpose()?;
                    (*role == Role::Torque).then(|| self.rigid(body, "takes a torque")).transpose()?;
                    let twice =
                        || Error::invalid(format!("{} is among the targets twice", self.describe_row(row)));
                    seen.insert((row, local.map(|local| local.map(f64::to_bits))))
                        .then_some(())
                        .ok_or_else(twice)
                })
            }
            TermKind::Wind { surface, density, .. } => {
                self.surface(*surface).and(non_negative("density", *density)).map(drop)
            }
            TermKind::Animation { body, turn: Some(_), .. } => {
                self.rigid(*body, "has a `rot` to drive").map(drop)
            }
            TermKind::Animation { body, .. } => self.body_row(*body).map(drop),
        }
    }

    /// Puts an animation's body on its path.
    fn start_animation(&mut self, kind: &TermKind) -> Result<()> {
        let &TermKind::Animation { body, ref path, ref turn } = kind else { return Ok(()) };
        self.refuse_animated(body)?;
        let (pos, vel) =
            path.as_ref().map_or(Ok((self.position(body)?, Vec3::zeros())), |path| self.path_motion(path))?;
        let spin =
            turn.as_ref().map_or(Ok((self.rotation(body)?, Vec3::zeros())), |turn| self.turn_motion(turn))?;
        self.edit_body(body, |body| body.fixed = false)?;
        self.set_spin(body, spin)?;
        let row = self.body_row(body)?;
        self.change_motion(|motion| motion.set(row, pos, vel))
    }

    pub(super) fn is_animated(&self, id: BodyId) -> bool {
        let mut animations = self.model().terms.animations.get(&id).into_iter().flatten();
        animations.any(|&animation| self.term(animation).is_ok_and(|term| term.enabled))
    }

    pub(super) fn refuse_animated(&self, id: BodyId) -> Result<()> {
        if self.is_animated(id) {
            let error =
                Error::invalid(format!("{} follows an animation", self.describe_row(self.body_row(id)?)));
            return Err(error.with_help("first remove or disable the handle that `animate` returned"));
        }
        Ok(())
    }

    pub(crate) fn term(&self, id: ForceId) -> Result<&Term> {
        self.refuse_doomed(id)?;
        Ok(&self.model().terms.items()[self.model().terms.row(id)?])
    }

    /// Switches a force off, or on again.
    pub fn set_enabled(&mut self, id: ForceId, enabled: bool) -> Result<()> {
        if self.is_retired(id) {
            return Ok(());
        }
        let term = self.term(id)?.clone();
        if term.enabled == enabled {
            return Ok(());
        }
        if enabled {
            self.start_animation(&term.kind)?;
        }
        let row = self.model().terms.row(id)?;
        self.edit_model().terms.table.items_mut()[row].enabled = enabled;
        Ok(())
    }

    pub(crate) fn add_surface(&mut self, triangles: Vec<[BodyId; 3]>) -> Result<SurfaceId> {
        for (index, [a, b, c]) in triangles.iter().enumerate() {
            [a, b, c].into_iter().try_for_each(|&corner| self.body_row(corner).map(drop))?;
            if a == b || b == c || c == a {
                return Err(Error::invalid(format!("triangle {index} has the same particle at two corners")));
            }
        }
        let id = self.next_id();
        self.edit_model().surfaces.push(id, Surface { triangles });
        Ok(id)
    }

    pub(crate) fn surface(&self, id: SurfaceId) -> Result<&Surface> {
        self.refuse_doomed(id)?;
        Ok(&self.model().surfaces.items()[self.model().surfaces.row(id)?])
    }
}
