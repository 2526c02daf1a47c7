//! Whether a curve stays in the convex hull of its points.

use super::AnyCurve;
use super::search::Goal;
use crate::error::{Error, Result};
use crate::geometry::{Mat3, Vec3, across, hull_planes};

/// Three directions at right angles, each with how far the offsets reach along it: 0 where they are flat.
fn extents(offsets: &[Vec3], flatness: f64) -> [(Vec3, f64); 3] {
    let mut axes = [(Vec3::zeros(), 0.0); 3];
    for rank in 0..3 {
        let rest = |offset: &Vec3| {
            axes[..rank].iter().fold(*offset, |rest, (axis, _)| rest - axis.dot(&rest) * axis)
        };
        let furthest =
            offsets.iter().map(rest).max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default();
        axes[rank] = match rank {
            _ if furthest.norm() > flatness => (rest(&furthest.normalize()).normalize(), furthest.norm()),
            0 => (Vec3::x(), 0.0),
            1 => (across(axes[0].0)[0], 0.0),
            _ => (axes[0].0.cross(&axes[1].0), 0.0),
        };
    }
    axes
}

impl AnyCurve {
    /// Over its domain, to nine digits. False for one that has no points.
    pub fn stays_in_hull(&self) -> Result<bool> {
        self.refuse_rotation("convex hull")?;
        let traits = self.traits();
        let Some(origin) = traits.points.first().map(|first| first.xyz()).filter(|_| !traits.is_convex)
        else {
            return Ok(traits.is_convex);
        };
        let offsets: Vec<Vec3> = traits.points.iter().map(|point| point.xyz() - origin).collect();
        let tolerance = 1e-9 * offsets.iter().map(Vec3::norm).fold(0.0, f64::max) + 1e-13 * origin.norm();
        let axes = extents(&offsets, tolerance / 2.0);
        // Stretched to fill space: an apex over each direction in which they are flat leaves their own hull as a face.
        let rows = axes.map(|(axis, extent)| axis.transpose() / if extent > 0.0 { extent } else { 1.0 });
        let stretch = Mat3::from_rows(&rows);
        let is_solid = Vec3::from(axes.map(|(_, extent)| f64::from(extent > 0.0)));
        let flat = || (0..3).filter(|&axis| is_solid[axis] == 0.0);
        let corners = offsets.iter().map(|offset| (stretch * offset).component_mul(&is_solid));
        let corners: Vec<Vec3> = corners.chain(flat().map(|axis| Vec3::ith(axis, 1.0))).collect();
        let planes = hull_planes(&corners)
            .ok_or_else(|| Error::invalid("the hull of these points could not be found"))?;
        for (normal, offset) in flat().map(|axis| (Vec3::ith(axis, 1.0), 0.0)).chain(planes) {
            let normal = stretch.tr_mul(&normal);
            let direction = normal.normalize();
            let furthest = -self.search(Goal::Along(direction))?.0;
            if furthest > direction.dot(&origin) + offset / normal.norm() + tolerance {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
