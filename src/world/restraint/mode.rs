//! Which contacts hold, stick and slide during one step.
//!
//! That follows from the state at the step's start alone. While it lasts the motion is smooth, so
//! every integrator keeps its order.

use super::colliders::Site;
use super::rows::{Kind, Owner, Row, TOUCH, in_tangent_plane, slip};
use super::survey::Survey;
use crate::error::Result;
use crate::numerics::{Law, Solved};
use crate::world::Vec3;
use crate::world::dynamics::Dynamics;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum State {
    Off,
    Held,
    /// A motor that gives this force, which is all that it has.
    Straining(f64),
    /// On the first row of a friction. Below the speed `floor` it keeps close to its `heading`.
    Sliding {
        heading: Vec3,
        floor: f64,
    },
}

/// By default, only what holds whatever the force.
#[derive(Default)]
pub(in crate::world) struct Mode {
    pub(super) sites: Vec<Site>,
    /// For each row of the joints and these sites.
    states: Vec<State>,
    /// The multipliers that it was chosen by.
    pub(super) forces: Vec<f64>,
    pub(super) pressure: f64,
    pub(super) has_loops: bool,
}

/// The forces that obey every law.
pub(super) struct Verdict {
    pub solved: Solved,
    pub pressure: f64,
    /// An acceleration below this is none.
    pub negligible: f64,
}

impl Verdict {
    /// Whether the mode that was chosen by it can be followed smoothly.
    pub fn is_usable(&self, mode: &Mode) -> bool {
        self.solved.is_met && self.solved.is_settled && mode.sites.iter().all(|site| site.tie.is_some())
    }
}

impl Mode {
    pub(super) fn of_locks(has_loops: bool) -> Self {
        Self { has_loops, ..Self::default() }
    }

    /// Whether it holds a row whose force is bounded.
    pub(super) fn has_limits(&self, rows: &[Row]) -> bool {
        rows.iter().zip(&self.states).any(|(row, state)| *state == State::Held && !row.is_rigid())
    }

    #[inline]
    pub(super) fn state(&self, index: usize, row: &Row) -> State {
        self.states.get(index).copied().unwrap_or(if row.is_rigid() { State::Held } else { State::Off })
    }
}

/// The time in which `pressure` closes a gap that counts as closed. A bounce or a slip that would
/// end within it has ended.
pub(super) fn instant(tolerance: f64, pressure: f64, dt: f64) -> f64 {
    (2.0 * TOUCH * tolerance / pressure).sqrt().min(dt / 10.0)
}

impl Survey {
    /// The shortest of its rows' instants.
    pub fn instant(&self, pressure: f64, dt: f64) -> f64 {
        self.rows.iter().map(|row| instant(row.tolerance, pressure, dt)).fold(dt / 10.0, f64::min)
    }

    /// Needs the accelerations. Within `instant`, each rate is to come to 0 if its law lets it.
    fn judge_within(
        &self,
        dt: f64,
        pressure: f64,
        instant: impl Fn(&Row) -> f64,
        band: f64,
        guess: &[f64],
    ) -> Result<Verdict> {
        let takes_part = |index: usize| {
            let row = &self.rows[index];
            row.owner.is_site() || row.is_touching() || row.value <= band * row.size()
        };
        let slow = |row: &Row| (1e-3 * pressure * instant(row)).max(row.noise(&self.bodies, dt));
        let offset = |row: &Row| {
            let is_met = row.is_rigid() || (row.is_stop() && row.rate < 0.0) || row.rate.abs() <= slow(row);
            row.acceleration(&self.bodies) + if is_met { 0.0 } else { row.rate / instant(row) }
        };
        let offsets: Vec<f64> = self.rows.iter().map(offset).collect();
        let accuracy = self.accuracy();
        let solved = self.solve(&mut self.laws(1.0, slow, takes_part), &offsets, guess, accuracy)?;
        Ok(Verdict { solved, pressure, negligible: 3e4 * accuracy.motion * pressure })
    }

    pub fn judge(&self, dt: f64, band: f64, guess: &[f64]) -> Result<Verdict> {
        let pressure = self.pressure();
        self.judge_within(dt, pressure, |row| instant(row.tolerance, pressure, dt), band, guess)
    }

    /// `step` is that of a method which can't shorten it where a slow slip turns quickly.
    pub fn choose_mode(&self, verdict: &Verdict, dt: f64, band: f64, step: Option<f64>) -> Result<Mode> {
        let (Solved { multipliers, slacks, .. }, rows) = (&verdict.solved, &self.rows);
        let (mut mode, mut over_step, mut is_loaded) =
            (Mode { pressure: verdict.pressure, ..Mode::default() }, None, false);
        for (index, row) in rows.iter().enumerate() {
            if let (Owner::Site(site), true) = (row.owner, row.is_stop()) {
                is_loaded = multipliers[index] > 0.0;
                mode.sites.extend(is_loaded.then_some(self.sites[site]));
            }
            if row.owner.is_site() && !is_loaded {
                continue;
            }
            let is_still = slacks[index].abs() <= verdict.negligible;
            let state = match row.kind {
                _ if row.is_rigid() => State::Held,
                Kind::Stop { .. }
                    if is_loaded || multipliers[index] > 0.0 || (is_still && row.is_touching()) =>
                {
                    State::Held
                }
                Kind::Drive(most) if most > 0.0 && is_still => State::Held,
                Kind::Drive(most) if most > 0.0 => State::Straining(-most.copysign(slacks[index])),
                Kind::SecondGrip if mode.states.last() == Some(&State::Held) => State::Held,
                Kind::Grip(_) if slacks[index].hypot(slacks[index + 1]) <= verdict.negligible => State::Held,
                Kind::Grip([_, mu]) => {
                    let (slip, slow) =
                        (slip(rows, index), verdict.pressure * instant(row.tolerance, verdict.pressure, dt));
                    let floor = step.map_or(slow, |step| slow.max(2.0 * mu * verdict.pressure * step));
                    let mut heading = if slip.norm() > slow {
                        slip
                    } else {
                        in_tangent_plane(rows, index, |at| slacks[at])
                    };
                    if let Some(step) = step.filter(|_| slip.norm() < floor) {
                        let later = match over_step.take() {
                            Some(known) => known,
                            None => self.judge_within(dt, verdict.pressure, |_| step, band, multipliers)?,
                        };
                        let slip = in_tangent_plane(rows, index, |at| later.solved.slacks[at]);
                        heading = if slip.dot(&heading) > 0.0 { slip } else { heading };
                        over_step = Some(later);
                    }
                    State::Sliding { heading: heading.normalize(), floor }
                }
                _ => State::Off,
            };
            mode.states.push(state);
            mode.forces.push(multipliers[index]);
        }
        Ok(mode)
    }

    /// Whether the mode's multipliers are ones that the rows can give.
    pub fn is_lawful(&self, mode: &Mode, forces: &[f64]) -> bool {
        self.rows.iter().enumerate().filter(|(index, row)| mode.state(*index, row) == State::Held).all(
            |(index, row)| match row.law(1.0, true) {
                Law::AtLeast(least) => forces[index] >= least,
                Law::Within(most) => forces[index].abs() <= most,
                Law::Friction { mu, .. } => forces[index].hypot(forces[index + 1]) <= mu * forces[index - 1],
                Law::Equal | Law::Given(_) | Law::Idle => true,
            },
        )
    }

    /// Whether a row that the mode holds would part or slip. Needs the accelerations.
    pub fn lets_go(&self, mode: &Mode, dt: f64) -> Result<bool> {
        let Verdict { solved, negligible, .. } = self.judge(dt, 0.0, &mode.forces)?;
        let is_held =
            |(index, row): &(usize, &Row)| !row.is_rigid() && mode.state(*index, row) == State::Held;
        let mut held = self.rows.iter().enumerate().filter(is_held);
        Ok(held.any(|(index, _)| solved.slacks[index].abs() > 3.0 * negligible))
    }
}

impl Dynamics<'_> {
    pub(super) fn enter(&mut self, mut mode: Mode) {
        let restraint = &mut self.workspace.restraint;
        let mut links: Vec<[usize; 2]> = mode.sites.iter().map(|site| site.pair.bodies).collect();
        // The rows of one body on a plane keep their rank, wherever the body is.
        links.dedup_by(|a, b| a == b && a[1] >= self.world.body_count());
        mode.has_loops = restraint.has_joint_loops
            || (!links.is_empty()
                && super::clusters::has_loops(
                    self.world,
                    &self.workspace.forces.inverse_masses,
                    links.into_iter().chain(restraint.limits.links(self.world)),
                ));
        restraint.mode = mode.into();
    }

    /// Enters the mode of this state, with a survey that has ties. Gaps within `band` of their size
    /// count as closed.
    pub(super) fn classify(&mut self, t: f64, y: &[f64], survey: &mut Survey, band: f64) -> Result<Verdict> {
        let dt = self.world.settings().dt;
        self.accelerate(t, y, survey)?;
        let verdict = survey.judge(dt, band, &[])?;
        let step = (!self.world.method().is_adaptive()).then_some(dt);
        self.enter(survey.choose_mode(&verdict, dt, band, step)?);
        Ok(verdict)
    }
}
