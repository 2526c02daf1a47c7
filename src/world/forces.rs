//! Forces other than springs, and animations: adding and switching them.

use rustc_hash::FxHashSet;

use super::World;

use crate::check::finite_vector;
use crate::error::{Error, Result};
use crate::forces::ForceType;
use crate::forces::gravitation::GRAVITATION;

use crate::geometry::Vec3;
use crate::model::{BodyId, Effect, ElementData, ForceData, ForceId, Role};
use crate::source::Location;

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
}

impl From<Gravitation> for ElementData {
    fn from(Gravitation { g, softening, theta }: Gravitation) -> Self {
        GRAVITATION.data(&[g, softening, theta], None)
    }
}

impl World {
    /// Makes all bodies attract each other.
    pub fn add_gravitation(&mut self, gravitation: Gravitation) -> Result<ForceId> {
        self.add_effect(Effect::Element(gravitation.into()), None)
    }

    pub(crate) fn add_effect(&mut self, mut effect: Effect, origin: Option<Location>) -> Result<ForceId> {
        self.apply_removals();
        self.check_effect(&effect)?;
        self.start_animation(&effect)?;
        if let Effect::Element(data) = &mut effect {
            if let Some((_, Role::Pressure)) = data.closure {
                data.surface_in(self.model()).require_closed(self.model())?;
            }
            self.measure_elements(data)?;
        }
        let id = self.next_id();
        self.edit_model().forces.push(id, ForceData { effect, enabled: true, origin });
        Ok(id)
    }

    pub(super) fn check_effect(&self, effect: &Effect) -> Result<()> {
        match effect {
            Effect::Element(element) => self.check_element(element),
            Effect::Animation { body, turn: Some(_), .. } => {
                self.rigid(*body, "has a `rot` to drive").map(drop)
            }
            Effect::Animation { body, .. } => self.body_row(*body).map(drop),
        }
    }

    fn check_element(&self, element: &ElementData) -> Result<()> {
        let ElementData { name, parameters, targets, surface, closure, .. } = element;
        surface.map(|surface| self.surface(surface)).transpose()?;
        parameters.check()?;
        crate::stepping::check_periodic_force(element, self.settings())?;
        let (is_torque, mut seen) = (matches!(closure, Some((_, Role::Torque))), FxHashSet::default());
        targets.0.iter().flatten().try_for_each(|&(body, local)| {
            let row = self.body_row(body)?;
            if local.map(|local| finite_vector("point", local)).transpose()?.is_some()
                && !ForceType::named(name)?.takes_points
            {
                return Err(Error::invalid(format!("a `{name}` acts on whole bodies"))
                    .with_help("pass the body, not a point on it"));
            }
            is_torque.then(|| self.rigid(body, "takes a torque")).transpose()?;
            let twice =
                || Error::invalid(format!("{} is among the targets twice", self.model().describe_row(row)));
            seen.insert((row, local.map(|local| local.map(f64::to_bits)))).then_some(()).ok_or_else(twice)
        })
    }

    /// Puts an animation's body on its path.
    fn start_animation(&mut self, effect: &Effect) -> Result<()> {
        let &Effect::Animation { body, ref path, ref turn } = effect else { return Ok(()) };
        self.refuse_animated(body)?;
        let (pos, vel) =
            path.as_ref().map_or(Ok((self.position(body)?, Vec3::zeros())), |path| self.path_motion(path))?;
        let spin =
            turn.as_ref().map_or(Ok((self.rotation(body)?, Vec3::zeros())), |turn| self.turn_motion(turn))?;
        self.edit_body(body, |body| (body.fixed, body.kinematic, body.lock) = Default::default())?;
        self.set_spin(body, spin)?;
        let row = self.body_row(body)?;
        self.change_motion(|motion| motion.set(row, pos, vel))
    }

    /// Or kinematic.
    pub(super) fn is_animated(&self, id: BodyId) -> bool {
        self.has_animation(id) || self.properties(id).is_ok_and(|body| body.kinematic)
    }

    fn has_animation(&self, id: BodyId) -> bool {
        let mut animations = self.model().forces.animations_of(id).iter();
        animations.any(|&animation| self.force(animation).is_ok_and(|force| force.enabled))
    }

    pub(super) fn refuse_animated(&self, id: BodyId) -> Result<()> {
        if self.has_animation(id) {
            let body = self.model().describe_row(self.body_row(id)?);
            let error = Error::invalid(format!("{body} follows an animation"));
            return Err(error.with_help("first remove or disable the handle that `animate` returned"));
        }
        Ok(())
    }

    pub(crate) fn force(&self, id: ForceId) -> Result<&ForceData> {
        self.refuse_removed(id)?;
        Ok(&self.model().forces.items()[self.model().forces.row(id)?])
    }

    pub(super) fn enable_force(&mut self, id: ForceId, enabled: bool) -> Result<()> {
        if self.is_retired(id) || self.force(id)?.enabled == enabled {
            return Ok(());
        }
        if enabled {
            self.start_animation(&self.force(id)?.effect.clone())?;
        }
        let row = self.model().forces.row(id)?;
        self.edit_model().forces.enable(row, enabled);
        Ok(())
    }
}
