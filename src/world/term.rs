//! Forces other than springs, animations and surfaces: adding them to the model.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{BodyId, ForceId, Function, Role, SurfaceId, World, finite, non_negative, positive};
use crate::error::{Error, Result};
use crate::source::Location;

/// The bodies that a force acts on: [`Targets::all`], a [`BodyId`], or a list of them.
#[derive(Clone, Debug)]
pub struct Targets(pub(crate) Option<Vec<BodyId>>);

impl Targets {
    /// Every body, those added later too.
    pub fn all() -> Self {
        Self(None)
    }
}

impl From<BodyId> for Targets {
    fn from(body: BodyId) -> Self {
        Self(Some(vec![body]))
    }
}

impl From<Vec<BodyId>> for Targets {
    fn from(bodies: Vec<BodyId>) -> Self {
        Self(Some(bodies))
    }
}

impl<const N: usize> From<[BodyId; N]> for Targets {
    fn from(bodies: [BodyId; N]) -> Self {
        Self(Some(bodies.into()))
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
    Gravitation {
        g: f64,
        softening: f64,
    },
    /// A force or a potential, of one body or of a pair, as `role` says.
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
    Animation {
        body: BodyId,
        path: Arc<dyn Function>,
    },
}

impl TermKind {
    /// The name of the call that makes it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Gravitation { .. } => "gravitation",
            Self::Law { role, .. } => role.name(),
            Self::Wind { .. } => "wind",
            Self::Animation { .. } => "animate",
        }
    }

    pub fn function(&self) -> Option<&Arc<dyn Function>> {
        match self {
            Self::Gravitation { .. } => None,
            Self::Law { function, .. }
            | Self::Wind { velocity: function, .. }
            | Self::Animation { path: function, .. } => Some(function),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Surface {
    pub triangles: Vec<[BodyId; 3]>,
}

impl World {
    /// Makes every pair of bodies attract with G m₁ m₂ r / (r² + softening²)^(3/2).
    pub fn add_gravitation(&mut self, g: f64, softening: f64) -> Result<ForceId> {
        self.add_term(TermKind::Gravitation { g, softening }, None)
    }

    pub(crate) fn add_term(&mut self, kind: TermKind, origin: Option<Location>) -> Result<ForceId> {
        self.check_term(&kind)?;
        if let TermKind::Animation { body, path } = &kind {
            self.start_animation(*body, path)?;
        }
        let id = self.next_id();
        self.edit_model().terms.push(id, Term { kind, enabled: true, origin });
        Ok(id)
    }

    pub(super) fn check_term(&self, kind: &TermKind) -> Result<()> {
        match kind {
            TermKind::Gravitation { g, softening } => {
                finite("G", *g).and(non_negative("softening", *softening)).map(drop)
            }
            TermKind::Law { targets, cutoff, .. } => {
                cutoff.map(|cutoff| positive("cutoff", cutoff)).transpose()?;
                let mut seen = FxHashSet::default();
                targets.0.iter().flatten().try_for_each(|&body| {
                    let row = self.body_row(body)?;
                    let twice =
                        || Error::invalid(format!("{} is among the targets twice", self.describe_row(row)));
                    seen.insert(row).then_some(()).ok_or_else(twice)
                })
            }
            TermKind::Wind { surface, density, .. } => {
                self.surface(*surface).and(non_negative("density", *density)).map(drop)
            }
            TermKind::Animation { body, .. } => self.body_row(*body).map(drop),
        }
    }

    /// Puts the body on its path.
    fn start_animation(&mut self, body: BodyId, path: &Arc<dyn Function>) -> Result<()> {
        self.refuse_animated(body)?;
        let (pos, vel) = self.path_motion(path)?;
        self.edit_body(body, |body| body.fixed = false)?;
        let row = self.body_row(body)?;
        self.change_motion(|motion| motion.set(row, pos, vel))
    }

    pub(super) fn animation_of(&self, id: BodyId) -> Option<&Arc<dyn Function>> {
        self.model().terms.iter().find_map(|(term_id, term)| match &term.kind {
            TermKind::Animation { body, path } if *body == id && term.enabled && self.contains(term_id) => {
                Some(path)
            }
            _ => None,
        })
    }

    pub(super) fn refuse_animated(&self, id: BodyId) -> Result<()> {
        if self.animation_of(id).is_some() {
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
        let term = self.term(id)?.clone();
        if term.enabled == enabled {
            return Ok(());
        }
        if let (TermKind::Animation { body, path }, true) = (&term.kind, enabled) {
            self.start_animation(*body, path)?;
        }
        let row = self.model().terms.row(id)?;
        self.edit_model().terms.items_mut()[row].enabled = enabled;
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
