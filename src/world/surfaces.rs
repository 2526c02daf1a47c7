//! Surfaces: adding and measuring them, and the air and the gas that press on them.

use super::World;
use super::closure::numbers_function;
use crate::error::{Error, Result};
use crate::forces::pressure::PRESSURE;
use crate::forces::wind::WIND;
use crate::geometry::Vec3;
use crate::model::{
    BodyId, Effect, ElementData, ForceId, Material, Surface, SurfaceId, SurfaceOptions, area_of,
    signed_volume_of,
};

impl World {
    /// Adds triangles of bodies, which collide with planes and with other bodies.
    pub fn add_surface(&mut self, triangles: Vec<[BodyId; 3]>) -> Result<SurfaceId> {
        self.add_surface_with(triangles, SurfaceOptions::default())
    }

    /// The same, with a thickness, a material or a colour.
    pub fn add_surface_with(
        &mut self,
        triangles: Vec<[BodyId; 3]>,
        options: SurfaceOptions,
    ) -> Result<SurfaceId> {
        options.check()?;
        for (index, [a, b, c]) in triangles.iter().enumerate() {
            [a, b, c].into_iter().try_for_each(|&corner| self.body_row(corner).map(drop))?;
            if a == b || b == c || c == a {
                return Err(Error::invalid(format!("triangle {index} has the same particle at two corners")));
            }
        }
        let mut surface = Surface { triangles, options, rest: Vec::new(), rest_volume: 0.0 };
        surface.rest_volume = signed_volume_of(&surface.rows(self.model()), self.content.motion.columns());
        if surface.options.thickness > 0.0 {
            surface.rest = surface
                .corners()
                .into_iter()
                .map(|id| Ok((id, self.position(id)?)))
                .collect::<Result<_>>()?;
        }
        self.pass_material_on(&surface, Material::PLAIN)?;
        let id = self.next_id();
        self.edit_model().surfaces.push(id, surface);
        Ok(id)
    }

    /// Its corners take its friction and its group, unless they have others than it had `before`.
    fn pass_material_on(&mut self, surface: &Surface, before: &Material) -> Result<()> {
        let now = &surface.options.material;
        for id in surface.corners() {
            let (own, mut next) = (self.material(id)?, self.material(id)?.clone());
            if (own.friction, own.static_friction) == (before.friction, before.static_friction) {
                (next.friction, next.static_friction) = (now.friction, now.static_friction);
            }
            if own.group == before.group {
                next.group.clone_from(&now.group);
            }
            if (&own.layer, &own.hits) == (&before.layer, &before.hits) {
                (next.layer, next.hits) = (now.layer.clone(), now.hits.clone());
            }
            if next != *own {
                self.set_material(id, next)?;
            }
        }
        Ok(())
    }

    pub(super) fn set_surface_material(&mut self, id: SurfaceId, material: Material) -> Result<()> {
        material.check()?;
        let (mut surface, row) = (self.surface(id)?.clone(), self.model().surfaces.row(id)?);
        let before = std::mem::replace(&mut surface.options.material, material);
        surface.triangles.retain(|corners| corners.iter().all(|&corner| self.contains(corner)));
        self.pass_material_on(&surface, &before)?;
        self.edit_model().surfaces.items_mut()[row] = surface;
        self.restart();
        Ok(())
    }

    /// The surface's triangles. One goes when a corner of it is removed.
    pub fn surface_triangles(&self, id: SurfaceId) -> Result<&[[BodyId; 3]]> {
        Ok(&self.surface(id)?.triangles)
    }

    /// How far other surfaces stay from it; 0 if they pass through.
    pub fn surface_thickness(&self, id: SurfaceId) -> Result<f64> {
        Ok(self.surface(id)?.options.thickness)
    }

    /// The area of its triangles now.
    pub fn surface_area(&self, id: SurfaceId) -> Result<f64> {
        Ok(area_of(&self.surface(id)?.rows(self.model()), self.content.motion.columns()))
    }

    /// The volume within a closed surface. It is negative once that has been turned inside out.
    pub fn surface_volume(&self, id: SurfaceId) -> Result<f64> {
        let surface = self.surface(id)?;
        surface.require_closed(self.model())?;
        Ok(surface.orientation()
            * signed_volume_of(&surface.rows(self.model()), self.content.motion.columns()))
    }

    /// Adds air of this density, whose velocity the closure gives for a place and the time. It pushes each
    /// triangle along its normal n with ½ ρ A |u·n| u·n, where u is relative to the triangle.
    pub fn add_wind(
        &mut self,
        surface: SurfaceId,
        density: f64,
        velocity: impl Fn(Vec3, f64) -> Vec3 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        let wind = WIND.data(&[density], Some(numbers_function(velocity)));
        self.add_effect(Effect::Element(ElementData { surface: Some(surface), ..wind }), None)
    }

    /// Fills a closed surface with gas, whose pressure the closure gives for the volume and the time.
    pub fn add_pressure(
        &mut self,
        surface: SurfaceId,
        pressure: impl Fn(f64, f64) -> f64 + Send + Sync + 'static,
    ) -> Result<ForceId> {
        let law = numbers_function(move |numbers, time| Vec3::new(pressure(numbers.x, time), 0.0, 0.0));
        self.add_effect(
            Effect::Element(ElementData { surface: Some(surface), ..PRESSURE.data(&[], Some(law)) }),
            None,
        )
    }

    pub(crate) fn surface(&self, id: SurfaceId) -> Result<&Surface> {
        self.refuse_removed(id)?;
        Ok(&self.model().surfaces.items()[self.model().surfaces.row(id)?])
    }
}
