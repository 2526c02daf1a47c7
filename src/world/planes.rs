//! Planes: adding and changing them.

use super::World;
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::{Material, Plane, PlaneId};

impl World {
    /// Adds a fixed plane through `point`. All behind its `normal` is solid.
    pub fn add_plane(
        &mut self,
        normal: impl Into<Vec3>,
        point: impl Into<Vec3>,
        material: Material,
    ) -> Result<PlaneId> {
        self.insert_plane(Plane { material, ..Plane::new(normal, point) })
    }

    /// The same, for a plane that may have a name and a colour too.
    pub fn insert_plane(&mut self, plane: Plane) -> Result<PlaneId> {
        let (plane, id) = (plane.checked()?, self.next_id());
        self.restart();
        self.edit_model().planes.push(id, plane);
        Ok(id)
    }

    /// The plane, with all its options.
    pub fn plane(&self, id: PlaneId) -> Result<&Plane> {
        self.refuse_removed(id)?;
        Ok(&self.model().planes.items()[self.model().planes.row(id)?])
    }

    /// Replaces them.
    pub fn set_plane(&mut self, id: PlaneId, plane: Plane) -> Result<()> {
        let (plane, row) = (plane.checked()?, self.model().planes.row(id)?);
        self.restart();
        self.edit_model().planes.items_mut()[row] = plane;
        Ok(())
    }
}
