//! What our side does to the bodies during a step: forces, efforts, animations and variables.

use super::SUBSTEPS;
use super::joints::effort;
use crate::error::Result;
use crate::forces::Forces;
use crate::geometry::Vec3;
use crate::model::{Body, Columns, Context, End, Loads, Role, Stage};
use crate::ode::Span;

/// A steady force moves a body by (n + 1)/2n of a h² in n substeps. Taken after drifting for the rest of
/// that share, it makes the step a leapfrog, and a spring neither gains energy nor loses it.
const LEAD: f64 = (SUBSTEPS - 1) as f64 / (2 * SUBSTEPS) as f64;

pub(crate) struct Applied {
    /// The force and the torque on each body. Empty if only gravity acts.
    pub loads: Vec<[Vec3; 2]>,
    /// The state at the end of the step, but for what Rapier moves.
    pub end: Vec<f64>,
    /// Where each moving end of a rod or a rope is at the start and at the end.
    pub paths: Vec<[Vec3; 2]>,
}

impl Applied {
    pub fn new(cx: &Context, forces: &mut Forces, start: Columns, span: Span) -> Result<Self> {
        let (model, mut end) = (cx.model, start.y.to_vec());
        let mut applied = Self { loads: Vec::new(), end: Vec::new(), paths: Vec::new() };
        let has_effort = cx.whole_joints().any(|(_, joint)| !joint.options.effort.is_zero());
        if has_effort
            || forces.prescribes()
            || model.springs.len() + model.forces.len() + model.variables.len() > 0
        {
            let (time, mut y) = (span.at(LEAD), start.y.to_vec());
            cx.drift(&mut y, start.len, LEAD * span.h);
            forces.prescribe(cx, time, &mut y)?;
            let stage = Stage::new(cx, time, Columns::compact(&y, start.len));
            applied.loads = loads(forces, &stage)?;
            let mut rates = vec![0.0; model.variables.len()];
            forces.add_rates(&stage, &mut rates)?;
            end[6 * start.len..].iter_mut().zip(rates).for_each(|(value, rate)| *value += span.h * rate);
            forces.prescribe(cx, span.end, &mut end)?;
        }
        for path in cx.whole_joints().flat_map(|(_, joint)| joint.ends.iter().filter_map(End::path)) {
            let mut at = |time: f64, y: &[f64]| -> Result<Vec3> {
                let stage = Stage::new(cx, time, Columns::compact(y, start.len));
                let point = Vec3::from_column_slice(forces.jet(path, Role::Path, &stage, &[])?.order(0));
                crate::check::finite_vector("anchor", point).map_err(|error| error.at(path.location()))
            };
            applied.paths.push([at(span.start, start.y)?, at(span.end, &end)?]);
        }
        Ok(Self { end, ..applied })
    }

    pub fn numbers(&self) -> impl Iterator<Item = &f64> {
        self.loads.iter().chain(&self.paths).flatten().flatten().chain(&self.end)
    }
}

fn loads(forces: &mut Forces, stage: &Stage) -> Result<Vec<[Vec3; 2]>> {
    let (cx, motion) = (&stage.cx, stage.motion);
    let mut flat = vec![0.0; 3 * motion.len];
    let mut applied = Loads::new(&mut flat, motion.len);
    forces.add_to(stage, &mut applied, false)?;
    let on = |(row, body): (usize, &Body)| {
        let torque = body.spin.map_or(Vec3::zeros(), |spin| forces.torques.0[spin as usize]);
        if forces.inverse_masses[row] > 0.0 { [applied.get(row), torque] } else { [Vec3::zeros(); 2] }
    };
    let mut loads: Vec<_> = cx.bodies.items().iter().enumerate().map(on).collect();
    for (_, joint) in cx.whole_joints().filter(|(_, joint)| !joint.options.effort.is_zero()) {
        let ([force, torque], point) = effort(cx, joint, motion);
        for (row, sign) in joint.bodies().filter_map(|id| cx.bodies.find(id)).zip([1.0, -1.0]) {
            loads[row][0] += sign * force;
            loads[row][1] += sign * (torque + (point - motion.pos(row)).cross(&force));
        }
    }
    Ok(loads)
}
