//! The Jacobian of springs.

use nalgebra::Matrix3;

use super::{General, Line, Place, Springs};
use crate::error::Result;
use crate::forces::jacobian::{Assembly, Block, Mover};
use crate::forces::stencil::{Batch, Partial, Source, Stencils};
use crate::geometry::Vec3;
use crate::model::Stage;
use crate::ode::Jacobian;

impl Line {
    /// The derivatives of T n, given those of T by the length and its rate. By the offset they are
    /// T_L n nᵀ + T (I − n nᵀ) / L + T_r n u⊥ᵀ / L, and by the velocity T_r n nᵀ.
    #[inline(always)]
    fn block(&self, tension: f64, [by_length, by_rate]: [f64; 2], jacobian: &mut Jacobian) -> Block {
        let (n, kept) = (self.direction, jacobian.kept);
        let (across, turning) = match self.length {
            0.0 => (by_length, Vec3::zeros()),
            length => (tension / length, by_rate * (self.velocity - self.rate * n) / length),
        };
        jacobian.depends_on_kept |= across.min(by_length).min(by_rate) < 0.0 || turning != Vec3::zeros();
        let [across, by_length, by_rate] =
            [across, by_length, by_rate].map(|slope| if slope < 0.0 { kept * slope } else { slope });
        let along = n * n.transpose();
        [
            (by_length - across) * along + across * Matrix3::identity() + n * (kept * turning).transpose(),
            by_rate * along,
        ]
    }
}

impl Springs {
    pub fn linearise(
        &mut self,
        stage: &Stage,
        stencils: &mut Stencils,
        assembly: &mut Assembly,
    ) -> Result<()> {
        assembly.out.make_room(18 * self.plain.len())?;
        for &(rows, constants) in &self.plain {
            let [a, b] = rows.map(|row| row as usize);
            let line = Line::of(rows, stage);
            let block = line.block(constants.tension(&line), [constants.k, constants.damping], assembly.out);
            assembly.add_pair([Mover::Body(a), Mover::Body(b)], block);
        }
        let anchors: Vec<Mover> = self.paths.iter().map(|_| assembly.new_anchor()).collect();
        for (&anchor, &(path, _)) in anchors.iter().zip(&self.paths) {
            assembly.follow_path(anchor, &mut stencils[path], stage)?;
        }
        let movers = |spring: &General| {
            spring.ends.map(|place| match place {
                Place::Row(row) | Place::Offset(row, _) => Mover::Body(row),
                Place::Point(_) => Mover::Nothing,
                Place::Path(index) => anchors[index],
            })
        };
        let mut measured = Vec::new();
        self.for_each_general(stage, stencils, |_, _, line, tension| measured.push((*line, tension)))?;
        let mut measured = measured.into_iter();
        for (law, springs) in &self.groups {
            let (lines, tensions): (Vec<Line>, Vec<f64>) = measured.by_ref().take(springs.len()).unzip();
            let mut slopes: Vec<[f64; 2]> =
                springs.iter().map(|spring| [spring.constants.k, spring.constants.damping]).collect();
            if let Some(law) = *law {
                let (lengths, rates): (Vec<f64>, Vec<f64>) =
                    lines.iter().map(|line| (line.length, line.rate)).unzip();
                let mut add = |Partial { call, source, value, .. }| match source {
                    Source::Number(which) => slopes[call][which] += value,
                    Source::State(index) => {
                        for (mover, pull) in movers(&springs[call]).into_iter().zip([value, -value]) {
                            if let Mover::Body(body) = mover {
                                assembly.add_vector(body, index, pull * lines[call].direction);
                            }
                        }
                    }
                };
                let numbers = [&lengths[..], &rates[..]];
                stencils[law].visit_partials(stage, &Batch::of_numbers(springs.len(), &numbers), &mut add)?;
            }
            for (index, spring) in springs.iter().enumerate() {
                let block = lines[index].block(tensions[index], slopes[index], assembly.out);
                assembly.add_pair(movers(spring), block);
            }
        }
        Ok(())
    }
}
