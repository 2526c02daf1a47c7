//! A step whose contacts are resolved together.
//!
//! As in RATTLE, an impulse at the start makes the integrator's step end with no gap below 0, and
//! one at the end stops what has arrived. Lasting contact keeps order 2, and impacts are timed to
//! within the step.

use super::bodies::{halves, read_rate};
use super::colliders::{Colliders, Pair};
use super::cushion::Cushion;
use super::impact::{Impulses, Occasion};
use super::mending::NEAR;
use super::mode::Mode;
use super::record::Press;
use super::rows::{Kind, Owner, Row, TOUCH};
use super::survey::Survey;
use super::{Advance, TOGETHER};
use crate::error::Result;
use crate::geometry::{Bounds, Frame, Separation};
use crate::numerics::{Law, Six, Solved, largest};
use crate::ode::{Cost, Driver, Span, System};
use crate::world::dynamics::Dynamics;
use crate::world::{Hit, Vec3, World};

/// What such a step leaves for the world, once it has reached its end.
#[derive(Default)]
pub(super) struct Outcome {
    pub hits: Vec<Hit>,
    pub broken: Option<usize>,
    pub is_crowded: bool,
    pub presses: Vec<Press>,
}

/// The first half of a step.
struct Launch {
    span: Span,
    survey: Survey,
    impulses: Impulses,
    presses: Vec<Press>,
}

impl Dynamics<'_> {
    pub(super) fn step_together(
        &mut self,
        driver: &mut Driver,
        bounds: Span,
        y: &[f64],
        advance: &Advance,
    ) -> Result<(Cost, Outcome)> {
        let (world, mut state, mut outcome) = (self.world, y.to_vec(), Outcome::default());
        let info = driver.method().info();
        let lead = info.map_or(0.5, |info| info.lead);
        let is_cushioned =
            self.workspace.restraint.stiffness > 0.0 && info.is_some_and(|it| it.implicit && it.order == 1);
        self.enter(Mode::default());
        let energy = self.tracked_energy(bounds.start, y)?;
        let Launch { span, mut survey, mut impulses, presses } =
            self.launch(bounds, &mut state, lead, is_cushioned)?;
        self.count_work(span.start, &mut state, energy)?;

        let (launched, mut memory, mut cost, mut time) =
            (state.clone(), world.content.memory.clone(), Cost::default(), span.start);
        memory.restart();
        driver.forget();
        while time < span.end {
            let rest =
                Span { start: time, h: if driver.method().is_adaptive() { 0.0 } else { span.h }, ..span };
            let attempt = advance(self, driver, rest, &state, &memory);
            self.workspace.restraint.cushions.clear();
            cost += attempt?;
            time = driver.span().end;
            driver.accept(&mut state, &mut memory);
        }
        memory.restart();

        let energy = self.tracked_energy(span.end, &state)?;
        if is_cushioned {
            self.take_back_yield(span.h, &launched, &mut state, &mut survey, &mut impulses);
        }
        let (end, landing) = self.land(span, &mut state, lead, survey.pressure(), &presses)?;
        self.count_work(span.end, &mut state, energy)?;
        if world.hears_hits() {
            survey.add_hits(world, span.end, &impulses, &mut outcome.hits);
            end.add_hits(world, span.end, &landing, &mut outcome.hits);
        }
        outcome.broken = survey.overloaded(world, &impulses.sums, world.settings().dt);
        (outcome.is_crowded, outcome.presses) = (end.is_crowded(), presses);
        // A cubic would pass through what a body has struck.
        let slope: Vec<f64> = y.iter().zip(&state).map(|(from, to)| (to - from) / span.h).collect();
        driver.adopt(span, [y, &state], [&slope, &slope], &memory);
        Ok((cost, outcome))
    }

    /// Finds the sites that the step may reach, and gives the impulses at its start.
    fn launch(&mut self, bounds: Span, state: &mut [f64], lead: f64, is_cushioned: bool) -> Result<Launch> {
        const MOST_TRIES: usize = 3;
        let (world, y, mut clock) = (self.world, state.to_vec(), self.world.content.clock);
        clock.move_to(bounds.start);
        let (whole, mut bare) = (clock.next_step(bounds.end), Survey::default());
        self.survey_joints(whole.start, &y, &mut bare)?;
        self.loaded(whole.start, &y, &mut bare)?;
        self.workspace.restraint.react(&mut bare, &mut Vec::new());
        let mut kicks = vec![0.0; bare.bodies.frames.len()];
        for tries in 1.. {
            let (restraint, mut survey) = (&mut self.workspace.restraint, bare.clone());
            survey.find_sites_ahead(world, &restraint.colliders, whole.h, &kicks);
            let span = survey.shorten(
                whole,
                &restraint.colliders,
                if is_cushioned { 0.0 } else { restraint.stiffness },
            );
            state.copy_from_slice(&y);
            let is_soft = |row: &Row| is_cushioned && survey.is_of_particle(world, row);
            let soft: Vec<bool> = survey.rows.iter().map(is_soft).collect();
            // A slower approach is what the forces build up within a step.
            let slowest = 2.0 * span.h * survey.pressure();
            let mut impulses = survey.bounce(world, [span.h; 2], slowest, state);
            for (row, approach) in survey
                .rows
                .iter()
                .zip(&mut impulses.approaches)
                .filter(|(row, _)| row.is_stop() && -row.rate > slowest)
            {
                *approach = approach.max(-row.rate);
            }
            let solved = survey.aim(span.h, lead, &soft, &world.content.contact.presses);
            survey.push(world, &solved.moves, 1.0, state);
            impulses.add(1.0, &solved.multipliers);
            // A body that has been sent far may reach sites that were not looked for.
            let mut is_thrown = false;
            for &body in &restraint.colliders.all {
                let kick = span.h * (survey.bodies.frames[body].vel - bare.bodies.frames[body].vel).norm();
                let reach = restraint.colliders.reach(body);
                is_thrown |= reach > 0.0 && kick > kicks[body] + 0.25 * reach;
                kicks[body] = kicks[body].max(1.5 * kick);
            }
            if !is_thrown || tries == MOST_TRIES {
                let stops = (0..soft.len()).filter(|&row| soft[row] && survey.rows[row].is_stop());
                restraint.cushions = stops
                    .filter_map(|stop| Cushion::new(&survey, stop, span.h, restraint.stiffness))
                    .collect();
                let presses = survey.presses(&solved.multipliers, lead * span.h);
                return Ok(Launch { span, survey, impulses, presses });
            }
        }
        unreachable!("the last try returns")
    }

    /// Undoes what the cushions have given way by, in positions and velocities.
    fn take_back_yield(
        &mut self,
        h: f64,
        launched: &[f64],
        state: &mut [f64],
        survey: &mut Survey,
        impulses: &mut Impulses,
    ) {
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
        let solved = survey.solve(&mut laws, &offsets, &[], TOGETHER.accuracy);
        survey.push(world, &solved.moves, 1.0, state);
        survey.shift(world, solved.moves.iter().copied(), h, state);
        impulses.add(1.0, &solved.multipliers);
    }

    /// Mends what the step's straight lines have missed, and stops what has arrived.
    fn land(
        &mut self,
        span: Span,
        state: &mut [f64],
        lead: f64,
        pressure: f64,
        presses: &[Press],
    ) -> Result<(Survey, Impulses)> {
        let survey = self.survey(span.end, state, NEAR, false)?;
        let mut survey = self.mend(span.end, state, survey, TOGETHER)?;
        let sink = span.h * pressure;
        let mut impulses = survey.bounce(self.world, [span.h, 0.0], 2.0 * sink, state);
        let takes_part = |index: usize| is_close(&survey.rows[index], span.h, sink);
        let mut laws = survey.laws((1.0 - lead) * span.h, |_| 1e-3 * sink, takes_part);
        let guess = survey.guess(presses, (1.0 - lead) * span.h, &laws);
        let rates: Vec<f64> = survey.rows.iter().map(|row| row.rate).collect();
        let solved = survey.solve(&mut laws, &rates, &guess, TOGETHER.accuracy);
        survey.push(self.world, &solved.moves, 1.0, state);
        impulses.add(1.0, &solved.multipliers);
        self.project(span.end, state).map(|()| (survey, impulses))
    }
}

/// Whether a gap is no more than the error of a step in which the forces build up the speed `sink`.
fn is_close(row: &Row, h: f64, sink: f64) -> bool {
    row.value <= TOUCH * row.tolerance + 0.05 * h * (sink + (-row.rate).max(0.0))
}

impl Survey {
    fn is_of_particle(&self, world: &World, row: &Row) -> bool {
        let Owner::Site(site) = row.owner else { return false };
        let is_particle = |&body: &usize| self.bodies.is_free(body) && world.spin_index(body, 0).is_none();
        self.sites[site].pair.bodies.iter().any(is_particle)
    }

    /// Each body may also be moved by its length in `kicks`.
    fn find_sites_ahead(&mut self, world: &World, colliders: &Colliders, h: f64, kicks: &[f64]) {
        let frames = &self.bodies.frames;
        let swing = |body: usize| h * frames[body].omega.norm() * colliders.swing(body);
        let slack = |body: usize| {
            swing(body) + kicks[body] + h * h * halves(&self.bodies.accelerations[body]).0.norm()
        };
        let bounds = |body: usize| {
            let (Frame { pose, vel, .. }, slack) =
                (&frames[body], slack(body) + NEAR * colliders.reach(body));
            Bounds::around(pose.pos, slack).with(Bounds::around(pose.pos + h * vel, slack))
        };
        for pair in colliders.pairs(world, frames, bounds, |body| slack(body) + h * frames[body].vel.norm()) {
            let [a, b] = pair.bodies;
            let travel = h * (frames[a].vel - frames[b].vel).norm();
            let is_straight = swing(a) + swing(b) + kicks[a] + kicks[b] < 0.25 * travel;
            if !(is_straight && travel > 1e-3 * pair.size && is_near_miss(colliders, &pair, frames, h)) {
                colliders.add_sites(
                    pair,
                    frames,
                    travel + slack(a) + slack(b) + NEAR * pair.size,
                    &mut self.sites,
                );
            }
        }
        self.add_site_rows();
    }

    /// Cuts a step into equal parts, in which no body that may touch turns far and no spring swings.
    fn shorten(&self, whole: Span, colliders: &Colliders, stiffness: f64) -> Span {
        const FEW_BODIES: usize = 12;
        const MOST_PARTS: f64 = 64.0;
        let turning =
            self.sites.iter().flat_map(|site| site.pair.bodies).filter(|&body| colliders.swing(body) > 0.0);
        let most_angle = if colliders.all.len() <= FEW_BODIES { 0.03 } else { 0.2 };
        let pace = largest(turning.map(|body| self.bodies.frames[body].omega.norm() / most_angle));
        let parts = (whole.h * if self.sites.is_empty() { 0.0 } else { pace.max(stiffness / 2.0) })
            .ceil()
            .min(MOST_PARTS);
        let (h, end) = (whole.h / parts, whole.start + whole.h / parts);
        if parts > 1.0 && !crate::ode::Clock::is_too_fine(h, end) {
            Span { start: whole.start, end, h }
        } else {
            whole
        }
    }

    /// In a step of `h`, what would strike within the time `ahead` bounces now, at its full speed.
    fn bounce(&mut self, world: &World, [h, ahead]: [f64; 2], slowest: f64, y: &mut [f64]) -> Impulses {
        let is_bouncy = |row: &Row| matches!(row.kind, Kind::Stop { restitution } if restitution > 0.0);
        let sink = slowest / 2.0;
        let is_due = |row: &Row| {
            is_bouncy(row)
                && is_close(
                    &Row {
                        value: row.value + ahead * (row.rate - sink / 2.0),
                        entries: Default::default(),
                        ..*row
                    },
                    h,
                    sink,
                )
        };
        let is_resting =
            |_, row: &Row| is_close(row, h, sink) && (!is_bouncy(row) || row.rate.abs() < slowest);
        let occasion =
            Occasion { is_due: &is_due, slowest, is_resting: &is_resting, accuracy: TOGETHER.accuracy };
        self.collide(world, &occasion, y).unwrap_or_else(|_| Impulses::none(self.rows.len()))
    }

    /// The impulses with which a step that moves by h v + `lead` h² a keeps every law.
    fn aim(&self, h: f64, lead: f64, is_soft: &[bool], last: &[Press]) -> Solved {
        let offset = |row: &Row| match row.is_rigid() {
            true => row.rate,
            false => row.rate + lead * h * row.acceleration(&self.bodies) + row.value.max(0.0) / h,
        };
        let (offsets, slow): (Vec<f64>, _) =
            (self.rows.iter().map(offset).collect(), 1e-3 * h * self.pressure());
        let mut laws = self.laws(lead * h, |_| slow, |row| !is_soft[row]);
        let guess = self.guess(last, lead * h, &laws);
        self.solve(&mut laws, &offsets, &guess, TOGETHER.accuracy)
    }

    /// The forces that give these impulses within `duration`.
    fn presses(&self, impulses: &[f64], duration: f64) -> Vec<Press> {
        let press = |(index, row): (usize, &Row)| {
            let (Owner::Site(site), true) = (row.owner, row.is_stop() && impulses[index] * duration > 0.0)
            else {
                return None;
            };
            let force = (impulses[index] * row.direction() + self.friction(index, impulses)) / duration;
            Some(Press(self.sites[site].pair.bodies, self.sites[site].spot.point.into(), force.into()))
        };
        self.rows.iter().enumerate().filter_map(press).collect()
    }

    /// Multipliers for which each of the forces acts at the site that is nearest to it.
    fn guess(&self, presses: &[Press], duration: f64, laws: &[Law]) -> Vec<f64> {
        let mut stops: rustc_hash::FxHashMap<_, smallvec::SmallVec<[_; 4]>> = Default::default();
        for (index, row) in
            self.rows.iter().enumerate().filter(|(index, _)| !presses.is_empty() && laws[*index] != Law::Idle)
        {
            if let (Owner::Site(site), true) = (row.owner, row.is_stop()) {
                stops
                    .entry(self.sites[site].pair.bodies)
                    .or_default()
                    .push((index, self.sites[site].spot.point));
            }
        }
        let mut guess = vec![0.0; self.rows.len()];
        for Press(bodies, point, force) in presses {
            let distance = |stop: &(usize, Vec3)| (stop.1 - Vec3::from(*point)).norm_squared();
            let nearest =
                stops.get(bodies).into_iter().flatten().min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let Some(&(stop, _)) = nearest else { continue };
            for index in
                (stop..self.rows.len()).take_while(|&index| self.rows[index].owner == self.rows[stop].owner)
            {
                guess[index] += duration * self.rows[index].direction().dot(&Vec3::from(*force));
            }
        }
        guess
    }
}

/// Whether a pair that is closing along its normal will pass by, as a ball does over the seam of two
/// triangles. That is found by conservative advancement.
fn is_near_miss(colliders: &Colliders, pair: &Pair, frames: &[Frame], h: f64) -> bool {
    const MOST_STEPS: usize = 12;
    let ([mut a, b], allowance) = (colliders.placed(pair, frames), 1e-3 * pair.size);
    let (start, travel) = (a.pose.pos, h * (frames[pair.bodies[0]].vel - frames[pair.bodies[1]].vel));
    let mut share = 0.0;
    for step in 0..MOST_STEPS {
        let Separation { gap, normal } = Separation::of(&a, &b);
        if gap < if step == 0 { TOUCH * pair.tolerance } else { -allowance / 2.0 } {
            return false;
        }
        share += (gap + allowance) / (-normal.dot(&travel)).max(0.0);
        if share >= 1.0 {
            return step > 0;
        }
        a.pose.pos = start + share * travel;
    }
    true
}
