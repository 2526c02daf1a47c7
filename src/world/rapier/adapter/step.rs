//! One step by Rapier.

use std::hash::Hasher;
use std::sync::Arc;

use rapier3d_f64::prelude as rp;

use super::colliders::{Layout, Rules};
use super::drive::Drive;
use super::joints::wind_hinges;
use super::{Held, Pile, SUBSTEPS, Sets, Taken, Tools};
use crate::error::{Error, Result};
use crate::geometry::to_parry;
use crate::ode::{Cost, Driver, Method, Span};
use crate::text;
use crate::world::World;
use crate::world::diagnosis::{Network, explain_blow_up};
use crate::world::dynamics::Dynamics;
use crate::world::motion::Columns;
use crate::world::rapier::{Reactions, STABILITY};

/// Rapier multiplies a few such numbers, and must not overflow.
fn is_sane(number: &f64) -> bool {
    number.abs() < 1e60
}

impl World {
    /// Computes the step from the start of the present one, and hands it to the driver.
    pub(in crate::world) fn rapier_step(&mut self, driver: &mut Driver, span: Span) -> Result<Cost> {
        self.check_settings_for_rapier()?;
        let layout = self.content.rapier.pile.as_ref().and_then(|pile| pile.layout.revision);
        if layout != Some(self.model().revision) {
            self.check_model_for_rapier()?;
            self.warn_of_stiff_springs();
        }
        let mut drive = self.drive(span)?;
        let mut pile = std::mem::take(&mut self.content.rapier).pile.unwrap_or_default();
        Pile::reach(&mut pile, self, span, &mut drive)?;
        self.content.rapier =
            Held { pile: Some(pile), revision: Some(self.model().revision), is_view: false };

        let (start, mut end) = (self.columns_at_start(), drive.end);
        self.with_workspace(|workspace| workspace.forces.prescribe(self, span.end, &mut end))?;
        wind_hinges(self, start, &mut end, span.h);
        // A curve could overshoot an impact, so the dense output is the chord.
        driver.adopt_chord(span, [start.y, &end], &end, &self.content.memory);
        Ok(Cost { steps: 1, rejected: 0, evaluations: 1 })
    }

    /// Call this at the end of a step by any method. It queues Rapier's hits, and breaks its joints.
    pub(in crate::world) fn keep_rapier_step(&mut self, method: &Method) -> Result<()> {
        let Some(pile) = self.content.rapier.pile.clone().filter(|_| matches!(method, Method::External(_)))
        else {
            self.content.rapier = Held::default();
            return Ok(());
        };
        let hits = pile.listener.hits(self);
        self.content.hits.queue.extend(hits);
        if self.model().whole_joints().any(|(_, joint)| joint.fitting.break_force.is_some()) {
            for (id, force, _) in pile.joint_reactions(self) {
                if self.coupling(id)?.fitting.break_force.is_some_and(|most| force.norm() > most) {
                    self.edit_fitting(id, |fitting| fitting.is_broken = true)?;
                }
            }
        }
        Ok(())
    }

    /// Those of the last step. `None` if Rapier did not take it, or the world has changed since.
    pub(in crate::world) fn rapier_reactions(&self) -> Option<Reactions> {
        let Held { pile, revision, is_view } = &self.content.rapier;
        let pile = pile.as_ref().filter(|_| *revision == Some(self.model().revision))?;
        let is_current = (*is_view || self.content.flight.is_some() || pile.agrees_with(self))
            && self.settings().gravity == crate::geometry::Vec3::from(pile.last.gravity)
            && matches!(self.method(), Method::External(_));
        is_current.then(|| Reactions { contacts: pile.contacts(self), joints: pile.joint_reactions(self) })
    }

    fn columns_at_start(&self) -> Columns<'_> {
        Columns::compact(self.start_of_step(), self.body_count())
    }

    fn drive(&self, span: Span) -> Result<Drive> {
        let start = self.columns_at_start();
        let drive = self.with_workspace(|workspace| Drive::new(self, &mut workspace.forces, start, span))?;
        let overloaded = || drive.loads.iter().position(|both| !both.iter().flatten().all(is_sane));
        match drive.end.iter().rposition(|it| !is_sane(it)).or_else(|| Some(3 * start.len + overloaded()?)) {
            Some(component) => Err(self.explain_runaway(span, component)),
            None => Ok(drive),
        }
    }

    fn explain_runaway(&self, span: Span, component: usize) -> Error {
        self.with_workspace(|workspace| {
            explain_blow_up(&mut Dynamics::new(self, workspace), span.end, component, |dynamics| {
                _ = Drive::new(self, &mut dynamics.workspace.forces, self.columns_at_start(), span);
            })
        })
    }

    fn warn_of_stiff_springs(&self) {
        let safe = Network::of(self).map_or(f64::INFINITY, |network| STABILITY / network.most_rate);
        if safe < self.settings().dt {
            let warning =
                Error::invalid("the step may be too long for the springs, and the motion may blow up");
            let help =
                format!("rapier takes their force once a step: lower dt to {}", text::rounded_down(safe, 2));
            self.host.warn(warning.with_help(help));
        }
    }
}

impl Pile {
    /// Takes the step unless it is the one that it holds, and writes its end to `drive`.
    fn reach(pile: &mut Arc<Self>, world: &World, span: Span, drive: &mut Drive) -> Result<()> {
        let (start, settings) = (world.columns_at_start(), world.settings());
        let mut hasher = rustc_hash::FxHasher::default();
        let given = [span.start, span.end, settings.dt];
        (given.iter().chain(&settings.gravity).chain(start.y).chain(drive.numbers()))
            .for_each(|number| hasher.write_u64(number.to_bits()));
        let (question, is_stale) = (hasher.finish(), pile.layout.revision != Some(world.model().revision));
        let has_changed = is_stale && Arc::make_mut(pile).match_model(world, start)?;
        let is_new = has_changed || question != pile.last.question;
        if is_new {
            Arc::make_mut(pile).advance(world, span, drive, question)?;
        }
        pile.read_bodies(world, &mut drive.end);
        if let Some(component) = drive.end.iter().rposition(|it| !is_sane(it)) {
            return Err(world.explain_runaway(span, component));
        }
        if is_new {
            let (pile, end) = (Arc::make_mut(pile), Columns::compact(&drive.end, start.len));
            // Slower than this is the jitter of things at rest.
            let least_speed = 1e-3 * pile.layout.unit + settings.gravity.norm() * settings.dt / 2.0;
            pile.listener.end_step(world, [start, end], least_speed);
        }
        Ok(())
    }

    /// Says whether anything changed.
    fn match_model(&mut self, world: &World, start: Columns) -> Result<bool> {
        self.layout = Layout::of(world.model());
        Ok(self.match_bodies(world, start) | self.match_colliders(world)? | self.match_joints(world))
    }

    fn advance(&mut self, world: &World, span: Span, drive: &Drive, question: u64) -> Result<()> {
        /// An impact's impulse does not grow with the step, and too great a guess would throw bodies apart.
        const MOST_GROWTH: f64 = 4.0;
        let start = world.columns_at_start();
        self.ready_bodies(world, start, drive, span.h);
        self.ready_joints(world, start, drive, span.h);
        // The hits of a step that was given up are heard of with this one's.
        if span.start >= self.last.span.end {
            self.listener.clear();
        }
        // Each substep starts from the impulses of the one before, so they must follow a change of length.
        let (substep, growth, mut count) = (span.h / SUBSTEPS as f64, span.h / self.last.span.h, SUBSTEPS);
        if self.last.span.h > 0.0 && (growth - 1.0).abs() > 0.01 {
            self.solve(world, substep, 1, growth.min(MOST_GROWTH))?;
            count -= 1;
        }
        self.last = Taken {
            span,
            question,
            gravity: world.settings().gravity.into(),
            summed: count as f64 * substep,
        };
        self.solve(world, substep, count, 1.0)?;
        self.restore_rods(world);
        self.warn_of_gaps(world);
        self.warn_of_sinking(world);
        Ok(())
    }

    /// One call to Rapier, which finds the contacts and then takes `count` substeps.
    fn solve(&mut self, world: &World, substep: f64, count: usize, warmstart_coefficient: f64) -> Result<()> {
        let mut parameters = rp::IntegrationParameters {
            dt: count as f64 * substep,
            num_solver_iterations: count,
            warmstart_coefficient,
            length_unit: self.layout.unit,
            normalized_max_linear_velocity: f64::MAX,
            friction_model: rp::FrictionModel::Coulomb,
            ..Default::default()
        };
        // Contacts are springs: Rapier's own, and stiffer where `dt` is shorter than its usual step.
        for softness in [&mut parameters.contact_softness, &mut parameters.static_contact_softness] {
            softness.natural_frequency *=
                (rp::IntegrationParameters::default().dt / world.settings().dt).max(1.0);
        }
        let Sets {
            islands,
            broad_phase,
            narrow_phase,
            bodies,
            colliders,
            joints,
            multibodies,
            soft_bodies,
            ..
        } = &mut self.sets;
        let (Tools { pipeline, sweeper }, rules) =
            (&mut self.tools, Rules { model: world.model(), layout: &self.layout });
        let gravity = to_parry(world.settings().gravity);
        pipeline.step(
            gravity,
            &parameters,
            islands,
            broad_phase,
            narrow_phase,
            bodies,
            colliders,
            joints,
            multibodies,
            soft_bodies,
            sweeper,
            &rules,
            &(),
        );
        if !pipeline.quarantine().is_empty() {
            let lost =
                self.bodies.values().position(|entry| pipeline.quarantine().bodies().contains(&entry.handle));
            return Err(world.explain_runaway(self.last.span, lost.unwrap_or(0)));
        }
        if world.hears_hits() {
            self.listener.note(&self.sets);
        }
        Ok(())
    }
}
