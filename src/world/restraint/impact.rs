//! Impacts: the impulses that stop an approach, and give part of it back.

use super::TOGETHER;
use super::mode::instant;
use super::rows::{Kind, Row, TOUCH};
use super::survey::Survey;
use crate::error::{Error, Result};
use crate::numerics::{Accuracy, Law, Solved, largest};
use crate::text;
use crate::world::World;
use crate::world::dynamics::Dynamics;

/// With no more restitution than this, a run of bounces is soon over.
const DULL: f64 = 0.5;

/// By default a single event, at which all that touches takes part.
#[derive(Clone, Copy, Default)]
pub(super) struct Occasion {
    /// The length of a step that resolves its contacts together. Only bounces are impacts then.
    pub h: f64,
    /// What would strike within this time does so now, at its full speed.
    pub ahead: f64,
    /// The speed that the forces build up within the step.
    pub sink: f64,
}

impl Occasion {
    /// A slower approach is no impact.
    pub fn slowest(&self) -> f64 {
        2.0 * self.sink
    }

    /// Whether the gap after this time is no more than the step's error.
    fn closes_within(&self, row: &Row, time: f64) -> bool {
        let gap = row.value + time * (row.rate - self.sink / 2.0);
        row.is_stop() && gap <= TOUCH * row.tolerance + 0.05 * self.h * (self.sink + (-row.rate).max(0.0))
    }

    pub fn is_closed(&self, row: &Row) -> bool {
        self.closes_within(row, 0.0)
    }

    /// The speed at which a row is struck, or 0.
    fn approach(&self, row: &Row, survey: &Survey, dt: f64) -> f64 {
        let is_due = (self.h == 0.0 || row.restitution() > 0.0) && self.closes_within(row, self.ahead);
        let speed = if is_due {
            -row.rate
        } else if row.is_rigid() && self.h == 0.0 {
            row.rate.abs()
        } else {
            0.0
        };
        if speed > self.slowest() && speed > row.noise(&survey.bodies, dt) { speed } else { 0.0 }
    }
}

/// By row.
pub(super) struct Impulses {
    pub sums: Vec<f64>,
    /// The speed at which it was struck.
    pub approaches: Vec<f64>,
    /// An open gap would close twice within the step, which is therefore too long.
    pub is_repeated: bool,
}

impl Impulses {
    pub fn none(rows: usize) -> Self {
        Self { sums: vec![0.0; rows], approaches: vec![0.0; rows], is_repeated: false }
    }

    pub fn add(&mut self, share: f64, multipliers: &[f64]) {
        self.sums.iter_mut().zip(multipliers).for_each(|(sum, more)| *sum += share * more);
    }
}

impl Dynamics<'_> {
    pub(super) fn impact(
        &mut self,
        t: f64,
        y: &mut [f64],
        survey: &mut Survey,
        occasion: &Occasion,
    ) -> Result<Impulses> {
        let dt = self.world.settings().dt;
        let is_struck: Vec<bool> =
            survey.rows.iter().map(|row| occasion.approach(row, survey, dt) > 0.0).collect();
        if !is_struck.contains(&true) {
            return Ok(Impulses::none(survey.rows.len()));
        }
        let is_still: Vec<bool> = survey
            .rows
            .iter()
            .zip(is_struck)
            .map(|(row, is_struck)| occasion.is_closed(row) && !is_struck)
            .collect();
        let mut is_resting = vec![false; is_still.len()];
        if survey.rows.iter().zip(&is_still).any(|(row, &is_still)| is_still && row.restitution() > 0.0) {
            if survey.bodies.accelerations.is_empty() {
                self.accelerate(t, y, survey)?;
            }
            is_resting = survey.pressed_stops(&is_still, occasion, dt)?;
        }
        survey
            .rows
            .iter()
            .zip(&mut is_resting)
            .for_each(|(row, it)| *it |= row.restitution() == 0.0 && occasion.is_closed(row));
        survey.collide(self.world, t, occasion, &is_resting, y)
    }
}

impl Survey {
    /// Which of the stops that lay still before an impact bore a real load, as if they had no friction.
    fn pressed_stops(&self, is_still: &[bool], occasion: &Occasion, dt: f64) -> Result<Vec<bool>> {
        let pressure = self.pressure();
        let law = |(row, &is_still): (&Row, &bool)| match row.kind {
            Kind::Lock => Law::Equal,
            _ if is_still
                && row.rate <= occasion.slowest().max(pressure * instant(row.tolerance, pressure, dt)) =>
            {
                Law::AtLeast(0.0)
            }
            _ => Law::Idle,
        };
        let offsets: Vec<f64> = self.rows.iter().map(|row| row.acceleration(&self.bodies)).collect();
        let mut laws: Vec<Law> = self.rows.iter().zip(is_still).map(law).collect();
        let forces = self.solve(&mut laws, &offsets, &[], TOGETHER.accuracy)?.multipliers;
        let is_pressed =
            |(row, force): (&Row, f64)| row.is_stop() && force * row.mobility(&self.bodies) > 0.05 * pressure;
        Ok(self.rows.iter().zip(forces).map(is_pressed).collect())
    }

    /// An impact travels through bouncy contacts one after another, as it does in Newton's cradle.
    /// Those that are resting pass it on at once.
    fn collide(
        &mut self,
        world: &World,
        time: f64,
        occasion: &Occasion,
        is_resting: &[bool],
        y: &mut [f64],
    ) -> Result<Impulses> {
        const MOST_ROUNDS: usize = 200_000;
        let (dt, mut impulses, mut first) = (world.settings().dt, Impulses::none(self.rows.len()), 0.0);
        // Bounces in free flight are to keep their energy closely, also in a crowd.
        let accuracy = match occasion.h == 0.0 {
            true => self.accuracy(),
            false if is_resting.contains(&true) => self.rough_accuracy(),
            false => Accuracy { motion: 1e-9, ..TOGETHER.accuracy },
        };
        for round in 0..MOST_ROUNDS {
            world.host.check_interrupt()?;
            let least = 1e3 * accuracy.motion * first;
            let speed = |row: &Row| {
                Some(occasion.approach(row, self, dt))
                    .filter(|&it| it > least && (round == 0 || row.is_stop()))
            };
            let speeds: Vec<f64> = self.rows.iter().map(|row| speed(row).unwrap_or(0.0)).collect();
            let fastest = largest(speeds.iter().copied());
            first = if round == 0 { fastest } else { first };
            for ((most, &speed), row) in impulses.approaches.iter_mut().zip(&speeds).zip(&self.rows) {
                impulses.is_repeated |= speed > 0.01 * first
                    && row.restitution() > DULL
                    && *most > 0.0
                    && !occasion.is_closed(row);
                *most = most.max(speed);
            }
            let is_dull =
                self.rows.iter().zip(&speeds).all(|(row, &speed)| speed == 0.0 || row.restitution() <= DULL);
            // The step itself stops what is left of dull bounces.
            if fastest == 0.0 || impulses.is_repeated || (occasion.h > 0.0 && is_dull && round >= 3) {
                return Ok(impulses);
            }
            // Bounces that die away without end add up to a rest.
            let is_last = round > 20 && fastest < 1e-3 * first * (round as f64 / 20.0).min(30.0);
            let takes_part = |row: usize| {
                speeds[row] > 0.0 || is_resting[row] || (is_last && occasion.is_closed(&self.rows[row]))
            };
            let mut laws = self.laws(0.0, |row| 1e3 * row.noise(&self.bodies, dt), takes_part);
            let stopping = self.solve(&mut laws, &self.rates(), &[], accuracy)?;
            self.refuse_unmet(world, time, &laws, &stopping)?;
            let taken = -self.energy_terms(&stopping).iter().sum::<f64>();
            self.push(world, &stopping.moves, 1.0, y);
            impulses.add(1.0, &stopping.multipliers);
            if is_last {
                return Ok(impulses);
            }
            let mut bounces = false;
            for (index, row) in self
                .rows
                .iter()
                .enumerate()
                .filter(|(index, row)| speeds[*index] > 0.0 && row.restitution() > 0.0)
            {
                (laws[index], bounces) = (Law::Given(row.restitution() * stopping.multipliers[index]), true);
            }
            if bounces {
                self.rebound(world, &mut laws, taken, accuracy, &mut impulses, y)?;
            }
        }
        let struck = self.rows.iter().find(|row| occasion.approach(row, self, dt) > 0.0);
        let error =
            Error::diverged(format!("an impact at t = {} bounces to and fro without end", text::short(time)));
        let error = struck
            .into_iter()
            .fold(error, |error, row| error.with_label(format!("at {}", self.describe(world, row.owner))));
        Err(error.with_help("give the bodies room, or a `restitution` below 1"))
    }

    pub fn rates(&self) -> Vec<f64> {
        self.rows.iter().map(|row| row.rate).collect()
    }

    /// A share s of a solution changes the energy by s p·u + s² |z|²/2. Gives both factors.
    fn energy_terms(&self, solved: &Solved) -> [f64; 2] {
        let work = self.rows.iter().zip(&solved.multipliers).map(|(row, impulse)| row.rate * impulse).sum();
        [work, solved.moves.iter().map(|(_, scaled)| scaled.norm_squared() / 2.0).sum()]
    }

    /// Poisson's law: each struck stop pushes on by its share of the impulse so far. With friction or
    /// several contacts that could add energy, so it gives back no more than was `taken`.
    fn rebound(
        &mut self,
        world: &World,
        laws: &mut [Law],
        taken: f64,
        accuracy: Accuracy,
        impulses: &mut Impulses,
        y: &mut [f64],
    ) -> Result<()> {
        let solved = self.solve(laws, &self.rates(), &[], accuracy)?;
        let [linear, square] = self.energy_terms(&solved);
        let share = match linear + square <= taken {
            true => 1.0,
            false => (((linear * linear + 4.0 * square * taken.max(0.0)).sqrt() - linear) / (2.0 * square))
                .min(1.0),
        };
        self.push(world, &solved.moves, share, y);
        impulses.add(share, &solved.multipliers);
        Ok(())
    }
}
