//! Gas within a closed surface: F = p(V) ∂V/∂x, which is p/6 (b − a) × (c − a) on each corner of each triangle.

use super::jacobian::{Assembly, Mover};
use super::stencil::{Batch, Partial, Source, Stencils, Task};
use super::{Evaluation, ForceElement, ForceType, Torques};
use crate::error::Result;
use crate::geometry::{Mat3, Vec3};
use crate::model::{Columns, ElementData, Loads, Model, Role, signed_volume_of};

pub(crate) static PRESSURE: ForceType = ForceType {
    role: Some(Role::Pressure),
    needs_surface: true,
    ..ForceType::new("pressure", &[], Pressure::lay_out)
};

struct Pressure {
    stencil: usize,
    /// Anticlockwise from outside. There are none once a removal has opened the surface.
    triangles: Vec<[usize; 3]>,
}

/// The triangles that the gas of this force presses on.
pub(crate) fn pressed_triangles(data: &ElementData, model: &Model) -> Vec<[usize; 3]> {
    let surface = Some(data.surface_in(model)).filter(|it| it.require_closed(model).is_ok());
    let (rows, is_reversed) =
        surface.map_or_else(Default::default, |it| (it.rows(model), it.orientation() < 0.0));
    rows.into_iter().map(|[a, b, c]| if is_reversed { [a, c, b] } else { [a, b, c] }).collect()
}

impl Pressure {
    fn lay_out(data: &ElementData, model: &Model, stencils: &mut Stencils) -> Box<dyn ForceElement> {
        Box::new(Self { stencil: stencils.of(data, model), triangles: pressed_triangles(data, model) })
    }

    /// The volume, and the pressure.
    fn measure(&self, Evaluation { stage, stencils, .. }: &mut Evaluation) -> Result<[f64; 2]> {
        let (volume, mut pressure) = ([signed_volume_of(&self.triangles, stage.motion)], [0.0]);
        if !self.triangles.is_empty() {
            let numbers = [&volume[..]];
            stencils[self.stencil].evaluate(
                Task::Value,
                stage,
                &Batch::of_numbers(1, &numbers),
                &mut [&mut pressure],
            )?;
        }
        Ok([volume[0], pressure[0]])
    }

    /// Adds `factor` ∂V/∂x.
    fn add_gradient(&self, motion: Columns, factor: f64, loads: &mut Loads) {
        for corners in &self.triangles {
            let [a, b, c] = corners.map(|row| motion.pos(row));
            let share = factor / 6.0 * (b - a).cross(&(c - a));
            corners.iter().for_each(|&row| loads.add(row, share));
        }
    }
}

impl ForceElement for Pressure {
    fn add_to(&mut self, at: &mut Evaluation, loads: &mut Loads, _: &mut Torques) -> Result<()> {
        self.measure(at).map(|[_, pressure]| self.add_gradient(at.stage.motion, pressure, loads))
    }

    /// p ∂²V/∂x² is sparse, and p′ (∂V/∂x) (∂V/∂x)ᵀ is of rank one.
    fn linearise(&mut self, at: &mut Evaluation, assembly: &mut Assembly) -> Result<()> {
        let ([volume, pressure], motion) = (self.measure(at)?, at.stage.motion);
        let Some(origin) = self.triangles.first().map(|rows| motion.pos(rows[0])) else { return Ok(()) };
        assembly.out.make_room(54 * self.triangles.len())?;
        assembly.out.depends_on_kept = true;
        let factor = assembly.out.kept * pressure / 6.0;
        for [a, b, c] in self.triangles.iter().flat_map(|&[a, b, c]| [[a, b, c], [b, c, a], [c, a, b]]) {
            let block: Mat3 = factor * (motion.pos(c) - origin).cross_matrix();
            assembly.add_block(a, Mover::Body(b), [-block, Mat3::zeros()]);
            assembly.add_block(b, Mover::Body(a), [block, Mat3::zeros()]);
        }
        let (mut gradient, volume) = (vec![0.0; 3 * motion.len], [volume]);
        self.add_gradient(motion, 1.0, &mut Loads::new(&mut gradient, motion.len));
        let (numbers, of_row) = ([&volume[..]], |row| Columns::compact(&gradient, motion.len).pos(row));
        let mut add = |Partial { source, value, .. }| match source {
            Source::Number(_) => assembly.add_outer(value, &gradient, at.stage.cx.settings.planar),
            Source::State(index) => (0..motion.len)
                .filter(|&row| of_row(row) != Vec3::zeros())
                .for_each(|row| assembly.add_vector(row, index, value * of_row(row))),
        };
        at.stencils[self.stencil].visit_partials(at.stage, &Batch::of_numbers(1, &numbers), &mut add)
    }
}
