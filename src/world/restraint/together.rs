//! A step whose contacts are resolved together.
//!
//! As in RATTLE, an impulse at the start makes the integrator's step end with no gap below 0, and
//! one at the end stops what has arrived. Lasting contact keeps order 2, and impacts are timed to
//! within the step.

use rustc_hash::FxHashSet;

use super::bodies::{halves, read_rate, six};
use super::cushion::Cushion;
use super::impact::{Impulses, Occasion};
use super::mending::{Mending, NEAR};
use super::mode::Mode;
use super::presses::Press;
use super::rows::{Kind, Owner, Row};
use super::survey::Survey;
use super::{Advance, TOGETHER};
use crate::error::Result;
use crate::geometry::Frame;
use crate::numerics::{Law, Six, Solved};
use crate::ode::{Clock, Cost, Driver, Manifold, Memory, Rates, Span};
use crate::world::dynamics::Dynamics;
use crate::world::{Hit, World};

/// What such a step leaves for the world.
#[derive(Default)]
pub(super) struct Outcome {
    /// A joint that gives way, so that the step must be taken again without it.
    pub broken: Option<usize>,
    /// At its start, and at its end.
    pub hits: [Vec<Hit>; 2],
    pub is_crowded: bool,
    pub presses: Vec<Press>,
}

/// The start of a step, with what would strike within it having bounced.
struct Launch {
    span: Span,
    survey: Survey,
    occasion: Occasion,
    bounces: Impulses,
    bounced: Vec<f64>,
    /// The rows that are left to cushions.
    is_soft: Vec<bool>,
    aim: Solved,
}

impl Dynamics<'_> {
    pub(super) fn step_together(
        &mut self,
        driver: &mut Driver,
        bounds: Span,
        y: &[f64],
        advance: &Advance,
    ) -> Result<(Cost, Outcome)> {
        let (world, info) = (self.world, driver.method().info());
        let lead = info.map_or(0.5, |info| info.lead);
        let is_cushioned =
            self.workspace.restraint.stiffness > 0.0 && info.is_some_and(|it| it.implicit && it.order == 1);
        self.enter(Mode::default());
        let Launch { span, mut survey, occasion, bounces, mut bounced, is_soft, aim } =
            self.launch(bounds, y, lead, is_cushioned)?;
        let energy = self.tracked_energy(span.start, y)?;

        let (mut state, mut impulses) = (bounced.clone(), survey.arrivals(&occasion));
        survey.push(world, &aim.moves, 1.0, &mut state);
        impulses.add(1.0, &aim.multipliers);
        self.count_work(span.start, &mut bounced, energy)?;
        self.count_work(span.start, &mut state, energy)?;

        let (launched, restraint) = (state.clone(), &mut self.workspace.restraint);
        let soft = (0..is_soft.len()).filter(|&row| is_soft[row] && survey.rows[row].is_stop());
        restraint.cushions =
            soft.filter_map(|stop| Cushion::new(&survey, stop, span.h, restraint.stiffness)).collect();
        let flown = self.fly(driver, span, &mut state, advance);
        self.workspace.restraint.cushions.clear();
        let (cost, memory) = flown?;

        let energy = self.tracked_energy(span.end, &state)?;
        if is_cushioned {
            self.take_back_yield(span.h, &launched, &mut state, &mut survey, &mut impulses)?;
        }
        let mut outcome =
            Outcome { presses: survey.presses(&aim.multipliers, lead * span.h), ..Outcome::default() };
        let mut end = self.survey_landing(span.end, &mut state)?;
        let (occasion, mut rebounded) = (Occasion { ahead: 0.0, ..occasion }, state.clone());
        let mut landing = self.impact(span.end, &mut rebounded, &mut end, &occasion)?;
        let stuck = survey.stuck_pairs(&aim);
        let stop = end.stop(world, span.end, &occasion, (1.0 - lead) * span.h, &stuck, &outcome.presses)?;
        landing.add(1.0, &stop.multipliers);
        for state in [&mut state, &mut rebounded] {
            end.kick(world, stop.moves.iter().copied(), state);
            self.count_work(span.end, state, energy)?;
        }
        self.project(span.end, &mut rebounded)?;

        if world.hears_hits() {
            survey.add_hits(world, span.start, &bounces, &mut outcome.hits[0]);
            survey.add_hits(world, span.end, &impulses, &mut outcome.hits[1]);
            end.add_hits(world, span.end, &landing, &mut outcome.hits[1]);
        }
        // The joints' rows are the same in both surveys.
        impulses.add(1.0, &bounces.sums);
        impulses.add(1.0, &landing.sums);
        (outcome.broken, outcome.is_crowded) =
            (survey.overloaded(world, &impulses.sums, world.settings().dt), end.is_crowded());
        // Bounces are jumps at the ends. Between them, a cubic would pass through what a body has struck.
        driver.adopt_chord(span, [&bounced, &state], &rebounded, &memory);
        Ok((cost, outcome))
    }

    /// Finds the sites that the step may reach, its length, and the impulses at its start.
    fn launch(&mut self, bounds: Span, y: &[f64], lead: f64, is_cushioned: bool) -> Result<Launch> {
        const MOST_THROWS: usize = 2;
        let (world, mut clock) = (self.world, self.world.content.clock);
        clock.move_to(bounds.start);
        let (whole, mut bare) = (clock.next_step(bounds.end), Survey::default());
        self.survey_joints(whole.start, y, &mut bare)?;
        self.accelerate(whole.start, y, &mut bare)?;
        self.workspace.restraint.react(&mut bare, &mut Vec::new())?;
        let (mut kicks, mut least_parts, mut throws) = (vec![0.0; bare.bodies.frames.len()], 1.0, 0);
        loop {
            let (restraint, mut survey, mut bounced) = (&self.workspace.restraint, bare.clone(), y.to_vec());
            survey.find_sites_ahead(world, &restraint.colliders, whole.h / least_parts, &kicks)?;
            let stiffness = if is_cushioned { 0.0 } else { restraint.stiffness };
            let h = whole.h / survey.parts_of_step(whole.h, &restraint.colliders, stiffness).max(least_parts);
            let is_divisible = !Clock::is_too_fine(h / 4.0, whole.end);
            let span =
                if h < whole.h && is_divisible { Span { end: whole.start + h, h, ..whole } } else { whole };
            let occasion = Occasion { h: span.h, ahead: span.h, sink: span.h * survey.sinking() };
            let bounces = self.impact(span.start, &mut bounced, &mut survey, &occasion)?;
            // A bounce may also have set a body spinning.
            let parts = survey.parts_of_step(whole.h, &self.workspace.restraint.colliders, stiffness);
            if (bounces.is_repeated || parts > 2.0 * whole.h / h) && !Clock::is_too_fine(h / 256.0, whole.end)
            {
                least_parts = if bounces.is_repeated { 4.0 * whole.h / h } else { parts };
                kicks.fill(0.0);
                continue;
            }
            let is_soft: Vec<bool> =
                survey.rows.iter().map(|row| is_cushioned && survey.is_of_particle(world, row)).collect();
            let aim = survey.aim(span.h, lead, &is_soft, &world.content.contact.presses)?;
            // A body that is sent far may reach sites that were not looked for.
            let (colliders, mut is_thrown) = (&self.workspace.restraint.colliders, false);
            let change = |(now, then): (&Frame, &Frame)| six(now.vel - then.vel, now.omega - then.omega);
            let mut changes: Vec<Six> =
                survey.bodies.frames.iter().zip(&bare.bodies.frames).map(change).collect();
            aim.moves
                .iter()
                .for_each(|(body, scaled)| changes[*body] += survey.bodies.unscale(*body, scaled));
            for &body in &colliders.all {
                let ((linear, angular), reach) = (halves(&changes[body]), colliders.reach(body));
                let kick = span.h * (linear.norm() + colliders.swing(body) * angular.norm());
                is_thrown |= kick > kicks[body] + 0.05 * reach + 4.0 * span.h * occasion.sink;
                kicks[body] = kicks[body].max(1.5 * kick);
            }
            if !is_thrown || throws == MOST_THROWS {
                return Ok(Launch { span, survey, occasion, bounces, bounced, is_soft, aim });
            }
            throws += 1;
        }
    }

    /// The integrator's own steps over the span.
    fn fly(
        &mut self,
        driver: &mut Driver,
        span: Span,
        state: &mut Vec<f64>,
        advance: &Advance,
    ) -> Result<(Cost, Memory)> {
        let (mut memory, mut cost, mut start) =
            (self.world.content.memory.clone(), Cost::default(), span.start);
        memory.restart();
        driver.forget();
        while start < span.end {
            let h = if driver.method().is_adaptive() { 0.0 } else { span.h };
            cost += advance(self, driver, Span { start, h, ..span }, state, &memory)?;
            start = driver.span().end;
            driver.accept(state, &mut memory);
        }
        memory.restart();
        Ok((cost, memory))
    }

    /// Undoes what the cushions have given way by, in positions and velocities.
    fn take_back_yield(
        &mut self,
        h: f64,
        launched: &[f64],
        state: &mut [f64],
        survey: &mut Survey,
        impulses: &mut Impulses,
    ) -> Result<()> {
        let (world, positions) = (self.world, self.positions());
        let change = |body: usize| match survey.bodies.is_free(body) {
            true => {
                read_rate(world, body, &state[positions..]) - read_rate(world, body, &launched[positions..])
            }
            false => Six::zeros(),
        };
        let changes: Vec<Six> = (0..survey.bodies.frames.len()).map(change).collect();
        let offset = |row: &Row| {
            if row.is_rigid() { 0.0 } else { row.rate + row.times(&changes) + row.value.max(0.0) / h }
        };
        let offsets: Vec<f64> = survey.rows.iter().map(offset).collect();
        let mut laws = survey.laws(0.0, |_| 0.0, |row| survey.is_of_particle(world, &survey.rows[row]));
        let solved = survey.solve(&mut laws, &offsets, &[], TOGETHER.accuracy)?;
        survey.push(world, &solved.moves, 1.0, state);
        survey.shift(world, solved.moves.iter().copied(), h, state);
        impulses.add(1.0, &solved.multipliers);
        Ok(())
    }

    /// Mends what the step's straight lines have missed.
    fn survey_landing(&mut self, t: f64, state: &mut [f64]) -> Result<Survey> {
        let mut survey = self.survey(t, state, NEAR, false)?;
        survey = self.mend(t, state, survey, TOGETHER)?;
        if survey.deepest_share() > NEAR {
            survey = self.mend(t, state, survey, Mending { most_rounds: 30, ..TOGETHER })?;
        }
        survey.refuse_violations(self.world, t).map(|()| survey)
    }
}

impl Survey {
    fn is_of_particle(&self, world: &World, row: &Row) -> bool {
        let Owner::Site(site) = row.owner else { return false };
        let is_particle = |&body: &usize| self.bodies.is_free(body) && world.spin_index(body, 0).is_none();
        self.sites[site].pair.bodies.iter().any(is_particle)
    }

    /// No impulses yet, but the speeds of what is coming on fast enough to count as a hit.
    fn arrivals(&self, occasion: &Occasion) -> Impulses {
        let speed = |row: &Row| if row.is_stop() && -row.rate > occasion.slowest() { -row.rate } else { 0.0 };
        Impulses { approaches: self.rows.iter().map(speed).collect(), ..Impulses::none(self.rows.len()) }
    }

    /// The bodies that don't slip on each other during the step, whatever speed the forces build up.
    fn stuck_pairs(&self, aim: &Solved) -> FxHashSet<[usize; 2]> {
        let stuck = |(index, row): (usize, &Row)| match (row.kind, row.owner) {
            (Kind::Grip(_), Owner::Site(site)) if aim.slacks[index..][..2] == [0.0; 2] => {
                Some(self.sites[site].pair.bodies)
            }
            _ => None,
        };
        self.rows.iter().enumerate().filter_map(stuck).collect()
    }

    /// The impulses that stop what has arrived, with the forces of `duration`.
    fn stop(
        &self,
        world: &World,
        time: f64,
        occasion: &Occasion,
        duration: f64,
        stuck: &FxHashSet<[usize; 2]>,
        presses: &[Press],
    ) -> Result<Solved> {
        let is_stuck = |row: &Row| matches!(row.owner, Owner::Site(site) if stuck.contains(&self.sites[site].pair.bodies));
        let slow = |row: &Row| if is_stuck(row) { f64::INFINITY } else { 0.0 };
        let guess = self.guess(presses, 1.0, |_| true);
        let mut laws =
            self.laws(duration, slow, |row| guess[row] > 0.0 || occasion.is_closed(&self.rows[row]));
        // What has borne a load and is parting gives the start's push back, or that would add energy.
        for (law, force) in laws.iter_mut().zip(&guess).filter(|(law, _)| **law == Law::AtLeast(0.0)) {
            *law = Law::AtLeast(-(occasion.h - duration) * force);
        }
        let guess: Vec<f64> = guess.iter().map(|force| duration * force).collect();
        let solved = self.solve(&mut laws, &self.rates(), &guess, self.rough_accuracy())?;
        self.refuse_unmet(world, time, &laws, &solved).map(|()| solved)
    }

    /// The impulses with which a step that moves by h v + `lead` h² a keeps every law.
    fn aim(&self, h: f64, lead: f64, is_soft: &[bool], last: &[Press]) -> Result<Solved> {
        let offset = |row: &Row| match row.is_rigid() {
            true => row.rate,
            false => row.rate + lead * h * row.acceleration(&self.bodies) + row.value.max(0.0) / h,
        };
        let (offsets, slow): (Vec<f64>, _) =
            (self.rows.iter().map(offset).collect(), 1e-3 * h * self.sinking());
        let mut laws = self.laws(lead * h, |_| slow, |row| !is_soft[row]);
        let guess = self.guess(last, lead * h, |row| laws[row] != Law::Idle);
        self.solve(&mut laws, &offsets, &guess, self.rough_accuracy())
    }
}
