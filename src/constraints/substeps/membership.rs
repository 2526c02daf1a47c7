//! Which bodies have their contacts in the sub-steps.

use crate::collision::{NEAR, Pair};
use crate::constraints::{ConstraintSolver, ConstraintSystem, RowKind};
use crate::error::Result;
use crate::geometry::{Bounds, Tree};
use crate::numerics::DisjointSets;
use crate::ode::Span;

impl ConstraintSolver<'_> {
    /// Marks the bodies whose contacts are left to sub-steps: those on springs or of surfaces, and those near them,
    /// directly or not. A rigid body with a joint needs the exact solver. The list is empty if there are none.
    pub fn find_substepped(&mut self, span: Span, y: &[f64]) -> Result<Vec<bool>> {
        let (cx, mut system) = (self.cx, ConstraintSystem::default());
        let mut is_eligible: Vec<bool> = self.forces.inverse_masses.iter().map(|&it| it > 0.0).collect();
        for row in cx.whole_joints().flat_map(|(_, joint)| &joint.ends).filter_map(|end| cx.row_of(end)) {
            is_eligible[row] &= cx.bodies.items()[row].spin.is_none();
        }
        let (mut marks, surfaces) = (vec![false; cx.body_count()], &self.constraints.surfaces);
        let corners = surfaces.sheets.iter().flat_map(|sheet| sheet.rows.iter().copied());
        self.forces.sprung_rows().chain(corners).for_each(|row| marks[row] = is_eligible[row]);
        if !marks.contains(&true) && !surfaces.is_active() {
            return Ok(Vec::new());
        }
        if !self.constraints.colliders.all.iter().any(|&body| is_eligible[body] && !marks[body]) {
            return Ok(marks);
        }
        self.read_joints(span.start, y, &mut system)?;
        let (colliders, surfaces, frames) =
            (&self.constraints.colliders, &self.constraints.surfaces, &system.bodies.frames);
        let (fall, mut margins) = (span.h * cx.settings.gravity.norm(), vec![0.0; frames.len()]);
        for &body in &colliders.all {
            let speed = frames[body].vel.norm() + colliders.swing(body) * frames[body].omega.norm();
            margins[body] = span.h * (speed + fall) + NEAR * colliders.reach(body);
        }
        let bounds = |body: usize| Bounds::around(frames[body].pose.pos, margins[body]);
        let sheets = Tree::new(surfaces.sheets.iter().map(|sheet| sheet.bounds(&bounds)).collect());
        for obstacle in &surfaces.obstacles {
            let is_near = !sheets.meeting(&bounds(obstacle.row).widened(obstacle.solid.reach)).is_empty();
            marks[obstacle.row] |= is_near && is_eligible[obstacle.row];
        }
        let mut islands = DisjointSets::new(marks.len());
        for Pair { bodies: [a, b], .. } in colliders.pairs(cx, frames, bounds, |body| margins[body])? {
            if is_eligible[a] && is_eligible.get(b) == Some(&true) {
                islands.join(a, b);
            }
        }
        for island in islands.groups() {
            let is_marked = island.iter().any(|&body| marks[body]);
            island.into_iter().for_each(|body| marks[body] = is_marked);
        }
        Ok(marks)
    }

    /// Whether a contact or a limit between these bodies is left to the sub-steps.
    pub fn is_substepped(&self, mut bodies: impl Iterator<Item = usize>) -> bool {
        bodies.any(|body| self.substepped.get(body) == Some(&true))
    }

    /// Makes the rows of those limits idle. They keep their places.
    pub fn leave_limits_to_substeps(&self, system: &mut ConstraintSystem) {
        let limits = system.rows.iter_mut().filter(|row| row.is_unilateral());
        for row in limits.filter(|row| self.is_substepped(row.entries.iter().map(|entry| entry.0))) {
            row.kind = RowKind::Effort(0.0);
        }
    }
}
