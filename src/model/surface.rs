//! Triangles whose corners are bodies.

use rustc_hash::FxHashMap;

use super::body::check_label;
use super::{BodyId, Columns, Material, Model, Value};
use crate::check::non_negative;
use crate::error::{Error, Result};
use crate::geometry::Vec3;

/// How a surface collides and looks, for [`World::add_surface_with`](crate::World::add_surface_with).
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct SurfaceOptions {
    pub(crate) thickness: f64,
    pub(crate) material: Material,
    pub(crate) color: Option<Value>,
}

impl SurfaceOptions {
    /// Makes it collide with itself and with other surfaces, which stay this far from it.
    pub fn thickness(self, thickness: f64) -> Self {
        Self { thickness, ..self }
    }

    /// Sets its friction, its group and whether it collides. What is not set follows its corners.
    pub fn material(self, material: Material) -> Self {
        Self { material, ..self }
    }

    /// For pictures: a name, `"#rrggbb"`, or `[r, g, b]` from 0 to 1.
    pub fn color(self, color: impl Into<Value>) -> Self {
        Self { color: Some(color.into()), ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        non_negative("thickness", self.thickness)?;
        check_label(None, self.color.as_ref())?;
        self.material.refuse_sensor()?;
        self.material.check()
    }
}

#[derive(Clone)]
pub(crate) struct Surface {
    pub triangles: Vec<[BodyId; 3]>,
    pub options: SurfaceOptions,
    /// With a thickness: where each of its `corners` was when it was made.
    pub rest: Vec<(BodyId, Vec3)>,
    /// The signed volume that it had then.
    pub rest_volume: f64,
}

impl Surface {
    /// Each once, in order of creation.
    pub fn corners(&self) -> Vec<BodyId> {
        let mut all = self.triangles.as_flattened().to_vec();
        all.sort_unstable_by_key(|body| body.number());
        all.dedup();
        all
    }

    pub fn rows(&self, model: &Model) -> Vec<[usize; 3]> {
        let row = |id| model.bodies.find(id).expect("a body takes its triangles with it");
        self.triangles.iter().map(|corners| corners.map(row)).collect()
    }

    /// 1 if its triangles go anticlockwise, seen from outside, and else −1.
    pub fn orientation(&self) -> f64 {
        if self.rest_volume < 0.0 { -1.0 } else { 1.0 }
    }

    /// In a closed one, each edge is passed as often in one direction as in the other.
    pub fn require_closed(&self, model: &Model) -> Result<()> {
        let mut passes: FxHashMap<[usize; 2], [u32; 2]> = FxHashMap::default();
        for [from, to] in self.rows(model).into_iter().flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]) {
            passes.entry([from.min(to), from.max(to)]).or_default()[usize::from(from < to)] += 1;
        }
        let Some((ends, [back, forth])) = passes.into_iter().filter(|it| it.1[0] != it.1[1]).min() else {
            return Ok(());
        };
        let [from, to] = ends.map(|row| model.describe_row(row));
        Err(if (back + forth) % 2 == 1 {
            Error::invalid(format!("this surface is not closed: it has a rim from {from} to {to}"))
                .with_help("only a closed one has a volume")
        } else {
            Error::invalid(format!("the triangles at the edge from {from} to {to} face opposite ways"))
                .with_help("list the corners of each anticlockwise, seen from outside")
        })
    }
}

pub(crate) fn area_of(triangles: &[[usize; 3]], motion: Columns) -> f64 {
    let corners = triangles.iter().map(|rows| rows.map(|row| motion.pos(row)));
    corners.map(|[a, b, c]| (b - a).cross(&(c - a)).norm()).sum::<f64>() / 2.0
}

/// V = Σ a · (b × c) / 6, measured from a corner, so that a far origin costs no digits.
pub(crate) fn signed_volume_of(triangles: &[[usize; 3]], motion: Columns) -> f64 {
    let origin = triangles.first().map_or(Vec3::zeros(), |rows| motion.pos(rows[0]));
    let corners = triangles.iter().map(|rows| rows.map(|row| motion.pos(row) - origin));
    corners.map(|[a, b, c]| a.dot(&b.cross(&c))).sum::<f64>() / 6.0
}
