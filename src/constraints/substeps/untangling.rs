//! Thick surfaces at the ends of a step, and between them.

use super::SubstepContacts;
use super::obstacle_contact::{Move, may_touch};
use super::surface_force::SurfaceHistory;
use super::whole_steps::mean_move;
use crate::constraints::ConstraintSolver;
use crate::error::Result;
use crate::ode::Span;

impl SubstepContacts {
    /// Refuses a state whose surfaces are tangled. Gives the `history` for a step from there.
    pub fn check_start(
        &mut self,
        solver: &ConstraintSolver,
        t: f64,
        y: &[f64],
        history: &SurfaceHistory,
    ) -> Result<SurfaceHistory> {
        let (cx, surfaces, mut history) = (solver.cx, &solver.constraints.surfaces, history.clone());
        let positions = &y[..3 * cx.body_count()];
        if surfaces.has_thickness()
            && (self.own.begin(surfaces, positions, &history.crushed) || !history.crushed.is_empty())
        {
            // After an error, the next try must look again.
            history.crushed = self
                .own
                .near
                .check_start(surfaces, cx, t, &history.crushed)
                .inspect_err(|_| self.own = Default::default())?;
            self.go_to(solver, y, &history.crushed);
        }
        Ok(history)
    }

    /// Makes a state that is not tangled the end of the last move.
    pub fn go_to(&mut self, solver: &ConstraintSolver, y: &[f64], crushed: &[u64]) {
        if solver.constraints.surfaces.has_thickness() {
            self.own.begin(&solver.constraints.surfaces, &y[..3 * solver.cx.body_count()], crushed);
        }
    }

    /// Moves the corners in `y` as far as it takes for nothing to cross on the way there from the last move.
    pub fn untangle(&mut self, solver: &ConstraintSolver, y: &mut [f64]) -> Result<()> {
        let (surfaces, n) = (&solver.constraints.surfaces, 3 * solver.cx.body_count());
        if surfaces.has_thickness() {
            self.own.near.aim_at(&y[..n], &[], 0.0);
            if self.own.near.is_finite()
                && self.own.finish_move(solver.cx, surfaces, &solver.forces.inverse_masses, false)?
            {
                y[..n].copy_from_slice(&self.own.near.from);
            }
        }
        Ok(())
    }

    /// Whether no face touches anything on the straight way between two states. The first is where the last move ended.
    pub fn is_clear(
        &mut self,
        solver: &mut ConstraintSolver,
        span: Span,
        ends @ [from, to]: [&[f64]; 2],
    ) -> Result<bool> {
        let (cx, n) = (solver.cx, 3 * solver.cx.body_count());
        if !solver.constraints.surfaces.obstacles.is_empty() {
            let y = mean_move(cx, span.h, ends);
            self.read_bodies(solver, span.start, from, true);
            let now = Move { bodies: &self.system.bodies, positions: &y[..n], h: span.h };
            if may_touch(solver, now, &y[n..])? {
                return Ok(false);
            }
        }
        let surfaces = &solver.constraints.surfaces;
        if !surfaces.has_thickness() {
            return Ok(true);
        }
        self.own.near.aim_at(&to[..n], &[], 0.0);
        self.own.moves_freely(surfaces)
    }
}
