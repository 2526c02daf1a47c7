//! What a body is, apart from where it is and how it moves.

use std::sync::Arc;

use super::inertia::Inertia;
use super::{Data, Lock, Material, Value, VariableId};
use crate::check::{non_negative, positive};
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Part, Shape, Vec3};

#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub mass: f64,
    pub radius: f64,
    pub born: f64,
    /// Infinite for a body that stays.
    pub lifetime: f64,
    pub fixed: bool,
    pub kinematic: bool,
    pub lock: Lock,
    /// Its place among the rigid bodies.
    pub spin: Option<u32>,
    pub labels: Option<Arc<Labels>>,
}

/// The properties that most bodies of a large scene go without.
#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    pub name: Option<String>,
    pub color: Option<Value>,
    pub data: Data,
    /// What holds the mass, if a closure gives it.
    pub varying_mass: Option<VariableId>,
    pub rigid: Option<Arc<Rigid>>,
    pub material: Material,
    /// What pictures show in place of its shape.
    pub visuals: Option<Arc<[Visual]>>,
}

/// A mesh or a simple shape in a body's axes, which is only drawn.
#[derive(Debug)]
pub(crate) struct Visual {
    pub part: Part,
    /// Red, green and blue, from 0 to 1.
    pub color: Option<[f64; 3]>,
}

impl Body {
    pub fn name(&self) -> Option<&str> {
        self.labels.as_ref()?.name.as_deref()
    }

    pub fn color(&self) -> Option<&Value> {
        self.labels.as_ref()?.color.as_ref()
    }

    pub fn data(&self) -> Option<&Data> {
        self.labels.as_ref().map(|labels| &labels.data)
    }

    pub fn varying_mass(&self) -> Option<VariableId> {
        self.labels.as_ref()?.varying_mass
    }

    pub fn rigid(&self) -> Option<&Rigid> {
        self.labels.as_ref()?.rigid.as_deref()
    }

    pub fn visuals(&self) -> Option<&Arc<[Visual]>> {
        self.labels.as_ref()?.visuals.as_ref()
    }

    pub fn inertia(&self) -> Mat3 {
        self.rigid().map_or(Mat3::zeros(), |rigid| rigid.inertia.matrix)
    }

    pub fn material(&self) -> &Material {
        self.labels.as_ref().map_or(Material::PLAIN, |labels| &labels.material)
    }

    pub fn labels_mut(&mut self) -> &mut Labels {
        Arc::make_mut(self.labels.get_or_insert_default())
    }

    /// Gives its inertia the axes that it is locked about.
    pub fn lock_inertia(&mut self) {
        let lock = self.lock.rot;
        if self.rigid().is_some_and(|it| it.inertia.locked != lock) {
            self.labels_mut().rigid.iter_mut().for_each(|it| Arc::make_mut(it).inertia.locked = lock);
        }
    }

    /// True only if no edit has changed how it collides or looks.
    pub fn is_same(&self, other: &Self) -> bool {
        let own = |it: &Self| (it.radius, it.fixed, it.kinematic, it.labels.as_ref().map(Arc::as_ptr));
        own(self) == own(other)
    }

    pub fn expiry(&self) -> f64 {
        self.born + self.lifetime
    }

    /// Refuses terrain on a body that is not fixed.
    pub fn check_shape(&self, describe: impl FnOnce() -> String) -> Result<()> {
        let shape = self.rigid().and_then(|rigid| rigid.shape.as_ref()).filter(|_| !self.fixed);
        shape.map_or(Ok(()), |shape| shape.check_movable(describe))
    }

    pub fn check(&self) -> Result<()> {
        positive("mass", self.mass)?;
        non_negative("radius", self.radius)?;
        if self.lifetime != f64::INFINITY {
            positive("lifetime", self.lifetime)?;
        }
        if self.fixed && self.kinematic {
            return Err(
                Error::invalid("a body is `fixed` or `kinematic`, not both").with_help("leave one out")
            );
        }
        check_label(self.name(), self.color())?;
        self.material().check()?;
        self.data().map_or(Ok(()), |data| data.refuse_nan("data"))
    }
}

pub(super) fn check_label(name: Option<&str>, color: Option<&Value>) -> Result<()> {
    if name == Some("") {
        return Err(Error::invalid("`name` must not be empty"));
    }
    let is_rgb = |rgb: Vec3| rgb.iter().all(|part| (0.0..=1.0).contains(part));
    match color.filter(|color| !matches!(color, Value::Text(_)) && !color.as_vec3().is_some_and(is_rgb)) {
        Some(color) => Err(color.mismatch("color", "a name, \"#rrggbb\", or [r, g, b] from 0 to 1")),
        None => Ok(()),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Rigid {
    pub shape: Option<Shape>,
    pub inertia: Inertia,
    /// The inertia was not given, and so grows with the mass.
    pub follows_mass: bool,
}

impl Rigid {
    /// Without a shape or an inertia, each moment is the mass times 1 m².
    pub fn new(shape: Option<Shape>, mass: f64, given: Option<Mat3>) -> Result<Self> {
        let own = positive("mass", mass)? * shape.as_ref().map_or(Mat3::identity(), Shape::gyration);
        Ok(Self { inertia: Inertia::new(given.unwrap_or(own))?, shape, follows_mass: given.is_none() })
    }
}
