//! Impacts: the impulses that stop an approach, and give part of it back.

use super::{ConstraintSolver, ConstraintSystem, ImpulseSolve, ROUGH, Row, RowKind, closing_time};
use crate::collision::TOUCH;
use crate::error::{Error, Result};
use crate::kernel::tracking;
use crate::model::{Context, Model};
use crate::numerics::{Accuracy, Law, Solved, largest};
use crate::text;

/// With no more restitution than this, a run of bounces is soon over.
const INELASTIC: f64 = 0.5;

/// By default one instant, at which all that touches takes part.
#[derive(Clone, Copy, Default)]
pub(crate) struct ImpactWindow {
    /// The length of a step of time-stepping. Only bounces are impacts then.
    pub h: f64,
    /// What would strike within this time does so now, at its full speed.
    pub ahead: f64,
    /// The speed that the forces build up within the step.
    pub sink: f64,
}

impl ImpactWindow {
    /// A slower approach is no impact.
    pub fn slowest(&self) -> f64 {
        2.0 * self.sink
    }

    /// Whether the gap after this time is no more than the step's error.
    fn closes_within(&self, row: &Row, time: f64) -> bool {
        let gap = row.value + time * (row.rate - self.sink / 2.0);
        row.is_unilateral()
            && gap <= TOUCH * row.tolerance + 0.05 * self.h * (self.sink + (-row.rate).max(0.0))
    }

    pub fn is_closed(&self, row: &Row) -> bool {
        self.closes_within(row, 0.0)
    }

    /// The speed at which a row is struck, or 0.
    fn approach(&self, row: &Row, system: &ConstraintSystem, dt: f64) -> f64 {
        let is_due = (self.h == 0.0 || row.restitution() > 0.0) && self.closes_within(row, self.ahead);
        let speed = if is_due {
            -row.rate
        } else if row.is_rigid() && self.h == 0.0 {
            row.rate.abs()
        } else {
            0.0
        };
        if speed > self.slowest() && speed > row.noise(&system.bodies, dt) { speed } else { 0.0 }
    }
}

/// By row.
pub(crate) struct Impulses {
    pub sums: Vec<f64>,
    /// The speed at which it was struck.
    pub approaches: Vec<f64>,
    /// An open gap would close twice within the step, which is therefore too long.
    pub is_repeated: bool,
    /// Those that they are the sum of, while a derivative is being taken.
    pub solves: Vec<ImpulseSolve>,
}

impl Impulses {
    pub fn none(rows: usize) -> Self {
        Self { sums: vec![0.0; rows], approaches: vec![0.0; rows], is_repeated: false, solves: Vec::new() }
    }

    pub fn add_solve(&mut self, share: f64, laws: &[Law], solved: &Solved) {
        self.add(share, &solved.multipliers);
        self.solves.extend(tracking::is_live().then(|| ImpulseSolve::new(laws, solved, share)));
    }

    pub fn add(&mut self, share: f64, multipliers: &[f64]) {
        self.sums.iter_mut().zip(multipliers).for_each(|(sum, more)| *sum += share * more);
    }
}

impl ConstraintSolver<'_> {
    pub fn impact(
        &mut self,
        t: f64,
        y: &mut [f64],
        system: &mut ConstraintSystem,
        window: &ImpactWindow,
    ) -> Result<Impulses> {
        let dt = self.cx.settings.dt;
        let is_struck: Vec<bool> =
            system.rows.iter().map(|row| window.approach(row, system, dt) > 0.0).collect();
        if !is_struck.contains(&true) {
            return Ok(Impulses::none(system.rows.len()));
        }
        let still = |(row, is_struck): (&Row, bool)| window.is_closed(row) && !is_struck;
        let is_still: Vec<bool> = system.rows.iter().zip(is_struck).map(still).collect();
        let mut is_resting = vec![false; is_still.len()];
        if system.rows.iter().zip(&is_still).any(|(row, &is_still)| is_still && row.restitution() > 0.0) {
            if system.bodies.accelerations.is_empty() {
                self.accelerate(t, y, system)?;
            }
            is_resting = system.loaded_rows(&is_still, window, dt)?;
        }
        for (row, is_resting) in system.rows.iter().zip(&mut is_resting) {
            *is_resting |= row.restitution() == 0.0 && window.is_closed(row);
        }
        system.collide(self.cx, t, window, &is_resting, y)
    }
}

impl ConstraintSystem {
    /// Which of the unilateral rows that lay still before an impact bore a real load, as if they had no friction.
    fn loaded_rows(&self, is_still: &[bool], window: &ImpactWindow, dt: f64) -> Result<Vec<bool>> {
        let peak_acceleration = self.peak_acceleration();
        let slow = |row: &Row| peak_acceleration * closing_time(row.tolerance, peak_acceleration, dt);
        let law = |(row, &is_still): (&Row, &bool)| match row.kind {
            RowKind::Bilateral | RowKind::Armature { .. } => Law::Equal,
            _ if is_still && row.rate <= window.slowest().max(slow(row)) => Law::AtLeast(0.0),
            _ => Law::Idle,
        };
        let offsets: Vec<f64> = self.rows.iter().map(|row| row.acceleration(&self.bodies)).collect();
        let mut laws: Vec<Law> = self.rows.iter().zip(is_still).map(law).collect();
        let forces = self.solve(&mut laws, &offsets, &[], ROUGH)?.multipliers;
        let is_pressed = |(row, force): (&Row, f64)| {
            row.is_unilateral() && force * row.mobility(&self.bodies) > 0.05 * peak_acceleration
        };
        Ok(self.rows.iter().zip(forces).map(is_pressed).collect())
    }

    /// An impact travels through bouncy contacts one after another, as it does in Newton's cradle.
    /// Those that are resting pass it on at once.
    fn collide(
        &mut self,
        cx: &Context,
        time: f64,
        window: &ImpactWindow,
        is_resting: &[bool],
        y: &mut [f64],
    ) -> Result<Impulses> {
        const MAX_ROUNDS: usize = 200_000;
        let (dt, mut impulses, mut first) = (cx.settings.dt, Impulses::none(self.rows.len()), 0.0);
        // Bounces in free flight are to keep their energy closely, also in a crowd.
        let accuracy = match window.h == 0.0 {
            true => self.accuracy(),
            false if is_resting.contains(&true) => self.rough_accuracy(),
            false => Accuracy { motion: 1e-9, ..ROUGH },
        };
        let (mut unmet, is_driven) = (0, || cx.animated_rows().next().is_some());
        for round in 0..MAX_ROUNDS {
            cx.host.check_interrupt()?;
            let least = 1e3 * accuracy.motion * first;
            let speed = |row: &Row| {
                Some(window.approach(row, self, dt))
                    .filter(|&it| it > least && (round == 0 || row.is_unilateral()))
            };
            let speeds: Vec<f64> = self.rows.iter().map(|row| speed(row).unwrap_or(0.0)).collect();
            let fastest = largest(speeds.iter().copied());
            first = if round == 0 { fastest } else { first };
            for ((most, &speed), row) in impulses.approaches.iter_mut().zip(&speeds).zip(&self.rows) {
                impulses.is_repeated |= speed > 0.01 * first
                    && row.restitution() > INELASTIC
                    && *most > 0.0
                    && !window.is_closed(row);
                *most = most.max(speed);
            }
            let is_damped = |(row, &speed): (&Row, &f64)| speed == 0.0 || row.restitution() <= INELASTIC;
            let is_inelastic = self.rows.iter().zip(&speeds).all(is_damped);
            // The step itself stops what is left of inelastic bounces.
            if fastest == 0.0 || impulses.is_repeated || (window.h > 0.0 && is_inelastic && round >= 3) {
                return Ok(impulses);
            }
            // Bounces that die away without end add up to a rest.
            let is_last = round > 20 && fastest < 1e-3 * first * (round as f64 / 20.0).min(30.0);
            let takes_part = |row: usize| {
                speeds[row] > 0.0 || is_resting[row] || (is_last && window.is_closed(&self.rows[row]))
            };
            let mut laws = self.laws(0.0, |row| 1e3 * row.noise(&self.bodies, dt), takes_part);
            let stopping = self.solve(&mut laws, &self.rates(), &[], accuracy)?;
            self.refuse_unmet(cx, time, &laws, &stopping)?;
            // Only what can't be pushed can keep an approach up for so long.
            let stuck =
                (0..speeds.len()).find(|&row| speeds[row] > 0.0 && stopping.slacks[row] < -0.01 * fastest);
            unmet = if stuck.is_some() && !stopping.is_met { unmet + 1 } else { 0 };
            if let Some(row) = stuck.filter(|_| unmet >= 3 && window.h == 0.0 && is_driven()) {
                return Err(self.crushed(cx, time, &self.rows[row]));
            }
            let taken = -self.energy_terms(&stopping).iter().sum::<f64>();
            self.push(cx, &stopping.moves, 1.0, y);
            impulses.add_solve(1.0, &laws, &stopping);
            if is_last {
                return Ok(impulses);
            }
            let mut bounces = false;
            let struck = self.rows.iter().enumerate().filter(|(index, _)| speeds[*index] > 0.0);
            for (index, row) in struck.filter(|(_, row)| row.restitution() > 0.0) {
                (laws[index], bounces) = (Law::Given(row.restitution() * stopping.multipliers[index]), true);
            }
            if bounces {
                self.rebound(cx, &mut laws, taken, accuracy, &mut impulses, y)?;
            }
        }
        let struck = self.rows.iter().find(|row| window.approach(row, self, dt) > 0.0);
        if let Some(row) = struck.filter(|_| is_driven()) {
            return Err(self.crushed(cx, time, row));
        }
        let error =
            Error::diverged(format!("an impact at t = {} bounces to and fro without end", text::short(time)));
        let error = struck
            .into_iter()
            .fold(error, |error, row| error.with_label(format!("at {}", self.describe(cx, row.owner))));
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

    /// Poisson's law: each row that is struck pushes on by its share of the impulse so far. With friction or
    /// several contacts that could add energy, so it gives back no more than was `taken`.
    fn rebound(
        &mut self,
        model: &Model,
        laws: &mut [Law],
        taken: f64,
        accuracy: Accuracy,
        impulses: &mut Impulses,
        y: &mut [f64],
    ) -> Result<()> {
        let solved = self.solve(laws, &self.rates(), &[], accuracy)?;
        let share = rebound_share(self.energy_terms(&solved), taken);
        self.push(model, &solved.moves, share, y);
        impulses.add_solve(share, laws, &solved);
        Ok(())
    }
}

/// The greatest s ≤ 1 for which s `linear` + s² `square` is no more than the energy that was `taken`.
pub(crate) fn rebound_share([linear, square]: [f64; 2], taken: f64) -> f64 {
    let root = (linear * linear + 4.0 * square * taken.max(0.0)).sqrt();
    if linear + square <= taken { 1.0 } else { ((root - linear) / (2.0 * square)).min(1.0) }
}
