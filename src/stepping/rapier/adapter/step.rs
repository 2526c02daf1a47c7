//! One step by Rapier.

use std::hash::Hasher;
use std::sync::Arc;

use rapier3d_f64::prelude as rp;

use super::applied::Applied;
use super::colliders::{Layout, Rules};
use super::joints::unwrap_hinges;
use super::refusal::{check_model, refusal};
use super::{Pile, SUBSTEPS, Taken, Tools};
use crate::constraints::{ConstraintSolver, Hit, Reactions};
use crate::error::{Error, Result};
use crate::forces::{Forces, SpringRates};
use crate::geometry::{Vec3, to_parry};
use crate::model::{Columns, Context, JointId, Stage};
use crate::ode::{Cost, Driver, Failure};
use crate::platform::budget;
use crate::stepping::diagnosis::explain_blow_up;
use crate::stepping::rapier::{Rapier, STABILITY};
use crate::stepping::{StepRequest, StepResult, StepScheme};
use crate::text;

/// Rapier multiplies a few such numbers, and must not overflow.
fn is_sane(number: &f64) -> bool {
    number.abs() < 1e60
}

impl StepScheme for Rapier {
    /// It holds its last step, so this also serves to rejoin one, and there is nothing to drop.
    fn step(
        &mut self,
        solver: ConstraintSolver,
        driver: &mut Driver,
        request: &StepRequest,
    ) -> Result<StepResult> {
        let (ConstraintSolver { cx, forces, constraints, .. }, span) = (solver, request.bounds);
        let start = Columns::compact(request.start, cx.body_count());
        budget::count_step().and_then(|()| budget::spend(32 * cx.body_count()))?;
        self.check(cx)?;
        let mut end = self.advance(cx, forces, request).map_err(|failure| match failure {
            Failure::Other(error) => error,
            Failure::NotFinite { time, component } => {
                let culprit = cx.find_culprit(|cx| drop(Applied::new(cx, forces, start, span)));
                explain_blow_up(cx, (driver.method(), request.memory), (time, component), culprit)
            }
        })?;
        forces.prescribe(cx, span.end, &mut end)?;
        unwrap_hinges(cx, start, &mut end, span.h);
        // A curve could overshoot an impact, so the dense output is the chord.
        driver.adopt_chord(span, [start.y, &end], &end, request.memory);
        let cost = Cost { steps: 1, rejected: 0, evaluations: 1 };
        Ok(StepResult { cost, active: constraints.bilateral(), ..StepResult::default() })
    }
}

impl Rapier {
    fn check(&self, cx: &Context) -> Result<()> {
        if cx.settings.track_work {
            return Err(refusal("`track_work`", "turn it off"));
        }
        if self.pile.as_ref().and_then(|pile| pile.layout.revision) == Some(cx.revision) {
            return Ok(());
        }
        check_model(cx)?;
        let safe = SpringRates::of(cx).map_or(f64::INFINITY, |springs| STABILITY / springs.max_rate);
        if safe < cx.settings.dt {
            let warning =
                Error::invalid("the step may be too long for the springs, and the motion may blow up");
            let help =
                format!("rapier takes their force once a step: lower dt to {}", text::rounded_down(safe, 2));
            cx.host.warn(warning.with_help(help));
        }
        Ok(())
    }

    /// Gives the state at the end. A pile whose step fails is dropped.
    fn advance(
        &mut self,
        cx: &Context,
        forces: &mut Forces,
        request: &StepRequest,
    ) -> Result<Vec<f64>, Failure> {
        let start = Columns::compact(request.start, cx.body_count());
        let mut applied = Applied::new(cx, forces, start, request.bounds)?;
        refuse_runaway(&applied.end, request)?;
        if let Some(row) = applied.loads.iter().position(|both| !both.iter().flatten().all(is_sane)) {
            return Err(Failure::NotFinite { time: request.bounds.end, component: 3 * start.len + row });
        }
        let mut pile = std::mem::take(self).pile.unwrap_or_default();
        Pile::reach(&mut pile, cx, request, &mut applied)?;
        *self = Self { pile: Some(pile), revision: Some(cx.revision), is_view: false };
        Ok(applied.end)
    }

    /// Those of the step that has ended at this stage: its hits, and the joints that it has overloaded.
    pub fn hits_and_breaks(&self, stage: &Stage, time: f64) -> (Vec<Hit>, Vec<JointId>) {
        let (Some(pile), cx) = (&self.pile, &stage.cx) else { return Default::default() };
        let break_force = |id: JointId| cx.joints.items()[cx.joints.find(id)?].options.break_force;
        let may_break = cx.whole_joints().any(|(_, joint)| joint.options.break_force.is_some());
        let reactions = if may_break { pile.joint_reactions(cx, stage.motion) } else { Vec::new() };
        let broken = |(id, force, _): (JointId, Vec3, _)| (force.norm() > break_force(id)?).then_some(id);
        (pile.listener.hits(cx, time), reactions.into_iter().filter_map(broken).collect())
    }

    /// Those of the last step. `None` if Rapier did not take it, or the world has changed since.
    pub fn reactions(&self, stage: &Stage, is_in_step: bool) -> Option<Result<Reactions>> {
        let (cx, pile) =
            (&stage.cx, self.pile.as_ref().filter(|_| self.revision == Some(stage.cx.revision))?);
        let is_current = (self.is_view || is_in_step || pile.agrees_with(cx, stage.motion))
            && cx.settings.gravity == Vec3::from(pile.last.gravity);
        is_current.then(|| {
            let mut all = Reactions::none(cx);
            pile.contacts(cx).into_iter().for_each(|(body, contact)| all.add_contact(stage, body, contact));
            for (id, force, torque) in pile.joint_reactions(cx, stage.motion) {
                let joint = cx.joints.row(id)?;
                let ends = &cx.joints.items()[joint].ends;
                all.on_joints[joint] = (force, torque);
                for (body, sign) in
                    ends.iter().zip([1.0, -1.0]).filter_map(|(end, sign)| Some((cx.row_of(end)?, sign)))
                {
                    all.add_at(stage, body, stage.position_of(&ends[0])?, sign * force, sign * torque);
                }
            }
            Ok(all)
        })
    }
}

fn refuse_runaway(end: &[f64], request: &StepRequest) -> Result<(), Failure> {
    let component = end.iter().rposition(|it| !is_sane(it));
    component.map_or(Ok(()), |component| Err(Failure::NotFinite { time: request.bounds.end, component }))
}

impl Pile {
    /// Takes the step unless it is the one that it holds, and writes its end to `applied`.
    fn reach(
        pile: &mut Arc<Self>,
        cx: &Context,
        request: &StepRequest,
        applied: &mut Applied,
    ) -> Result<(), Failure> {
        let (span, start, settings) =
            (request.bounds, Columns::compact(request.start, cx.body_count()), cx.settings);
        let mut hasher = rustc_hash::FxHasher::default();
        let given = [span.start, span.end, settings.dt];
        (given.iter().chain(&settings.gravity).chain(start.y).chain(applied.numbers()))
            .for_each(|number| hasher.write_u64(number.to_bits()));
        let (input_hash, is_stale) = (hasher.finish(), pile.layout.revision != Some(cx.revision));
        let has_changed = is_stale && Arc::make_mut(pile).match_model(cx, start)?;
        let is_new = has_changed || input_hash != pile.last.input_hash;
        if is_new {
            Arc::make_mut(pile).advance(cx, request, applied, input_hash)?;
        }
        pile.read_bodies(cx, &mut applied.end);
        refuse_runaway(&applied.end, request)?;
        if is_new {
            let (pile, end) = (Arc::make_mut(pile), Columns::compact(&applied.end, start.len));
            // Slower than this is the jitter of things at rest.
            let least_speed = 1e-3 * pile.layout.unit + settings.gravity.norm() * settings.dt / 2.0;
            pile.listener.end_step(cx, [start, end], least_speed);
        }
        Ok(())
    }

    /// Says whether anything changed.
    fn match_model(&mut self, cx: &Context, start: Columns) -> Result<bool> {
        self.layout = Layout::of(cx.model);
        Ok(self.match_bodies(cx, start) | self.match_colliders(cx)? | self.match_joints(cx))
    }

    fn advance(
        &mut self,
        cx: &Context,
        request: &StepRequest,
        applied: &Applied,
        input_hash: u64,
    ) -> Result<(), Failure> {
        /// An impact's impulse does not grow with the step, and too great a guess would throw bodies apart.
        const MAX_GROWTH: f64 = 4.0;
        let (span, start) = (request.bounds, Columns::compact(request.start, cx.body_count()));
        self.ready_bodies(cx, start, applied, span.h);
        self.ready_colliders(cx, span.h);
        self.ready_joints(cx, start, applied, span.h);
        // The hits of a step that was given up are heard of with this one's.
        if span.start >= self.last.span.end {
            self.listener.clear();
        }
        // Each substep starts from the impulses of the one before, so they must follow a change of length.
        let (substep, growth, mut count) = (span.h / SUBSTEPS as f64, span.h / self.last.span.h, SUBSTEPS);
        if self.last.span.h > 0.0 && (growth - 1.0).abs() > 0.01 {
            self.solve(cx, request, substep, 1, growth.min(MAX_GROWTH))?;
            count -= 1;
        }
        self.last =
            Taken { span, input_hash, gravity: cx.settings.gravity.into(), summed: count as f64 * substep };
        self.solve(cx, request, substep, count, 1.0)?;
        self.restore_rods(cx);
        self.warn_of_errors(cx, start, request.steps_so_far);
        Ok(())
    }

    /// One call to Rapier, which finds the contacts and then takes `count` substeps.
    fn solve(
        &mut self,
        cx: &Context,
        request: &StepRequest,
        substep: f64,
        count: usize,
        warmstart_coefficient: f64,
    ) -> Result<(), Failure> {
        let mut parameters = rp::IntegrationParameters {
            dt: count as f64 * substep,
            num_solver_iterations: count,
            warmstart_coefficient,
            length_unit: self.layout.unit,
            normalized_max_linear_velocity: f64::MAX,
            friction_model: rp::FrictionModel::Coulomb,
            ..Default::default()
        };
        // Its cap on the speed of corrections goes as the bodies' size, and serves angles too: those need 1 rad/s.
        if self.layout.has_angular_limits {
            let cap = &mut parameters.normalized_max_corrective_velocity;
            *cap = cap.max(1.0 / self.layout.unit);
        }
        // Contacts are springs: Rapier's own, and stiffer where `dt` is shorter than its usual step.
        for softness in [&mut parameters.contact_softness, &mut parameters.static_contact_softness] {
            softness.natural_frequency *= (rp::IntegrationParameters::default().dt / cx.settings.dt).max(1.0);
        }
        let sets = &mut self.sets;
        let frequency = std::f64::consts::TAU * parameters.contact_softness.natural_frequency;
        let sinking = cx.settings.gravity.norm() / (frequency * frequency);
        // Its last pass slows what would close within one more substep.
        let rules = Rules { model: cx.model, layout: &self.layout, h: parameters.dt + substep, sinking };
        let Tools { pipeline, sweeper } = &mut self.tools;
        pipeline.step(
            to_parry(cx.settings.gravity),
            &parameters,
            &mut sets.islands,
            &mut sets.broad_phase,
            &mut sets.narrow_phase,
            &mut sets.bodies,
            &mut sets.colliders,
            &mut sets.joints,
            &mut sets.multibodies,
            &mut sets.soft_bodies,
            sweeper,
            &rules,
            &(),
        );
        if !pipeline.quarantine().is_empty() {
            let lost =
                self.bodies.values().position(|entry| pipeline.quarantine().bodies().contains(&entry.handle));
            return Err(Failure::NotFinite { time: request.bounds.end, component: lost.unwrap_or(0) });
        }
        if request.wants_hits {
            self.listener.note(&self.sets);
        }
        Ok(())
    }
}
