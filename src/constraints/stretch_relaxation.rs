//! Provot's limit on stretch, for chains and meshes: after a step, the ends of a spring that is too long are drawn
//! together, each by its share of their mobility. Then they lose the speed at which they were parting.
//!
//! Both are sweeps of projected Gauss-Seidel, which take in the joints and contacts of those bodies.

use super::bodies::{add_rate, displace, six};
use super::rows::normal_row;
use super::{ConstraintSolver, ConstraintSystem, Row, RowKind};
use crate::collision::NEAR;
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::model::{Columns, End, Stage};
use crate::numerics::{DisjointSets, Six, largest};

/// One spring's correction undoes its neighbours', so they are swept over until all are close:
/// (how close, after how many sweeps).
const TOLERANCES: [(f64, usize); 4] = [(1e-8, 0), (1e-5, 60), (2e-4, 150), (f64::INFINITY, 2000)];

struct Limit {
    /// An anchor has the row after the last body.
    ends: [usize; 2],
    inverse_masses: [f64; 2],
    /// Of the second end from the first, and its rate.
    offset: Vec3,
    velocity: Vec3,
    longest: f64,
    /// How much it has pulled so far. It gives that back if its neighbours leave it slack.
    pulled: f64,
}

impl Limit {
    fn is_taut(&self) -> bool {
        self.offset.norm() > self.longest * (1.0 - 1e-12)
    }
}

/// What a relaxation corrects.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Position,
    Velocity,
}

/// A row of a joint or a contact.
struct Support {
    row: usize,
    /// It is met where this and the row's change add up to 0.
    slack: f64,
    mobility: f64,
    /// It starts at what the row has borne over the step, so that friction holds no more than it has left.
    multiplier: f64,
}

/// The joints and contacts that limits pull on.
#[derive(Default)]
struct Supports {
    system: ConstraintSystem,
    all: Vec<Support>,
    /// What turns a force into a multiplier.
    duration: f64,
}

impl Supports {
    /// Gives the largest change of a row, along itself.
    fn sweep(&mut self, moves: &mut [Six]) -> f64 {
        let (ConstraintSystem { rows, bodies, .. }, mut worst) = (&self.system, 0.0f64);
        for index in 0..self.all.len() {
            let trial = |it: &Support| it.multiplier - (it.slack + rows[it.row].times(moves)) / it.mobility;
            let wanted = trial(&self.all[index]);
            let next: &[f64] = match rows[self.all[index].row].kind {
                RowKind::Bilateral => &[wanted],
                RowKind::Unilateral { .. } => &[wanted.max(0.0)],
                RowKind::Motor(most) => &[wanted.clamp(-most * self.duration, most * self.duration)],
                RowKind::Friction([at_rest, sliding]) => {
                    let behind = self.all[index].row - normal_row(rows, self.all[index].row);
                    let (second, normal) = (trial(&self.all[index + 1]), self.all[index - behind].multiplier);
                    let size = wanted.hypot(second);
                    let share = if size <= at_rest * normal { 1.0 } else { sliding * normal / size };
                    &[share * wanted, share * second]
                }
                RowKind::SecondFriction | RowKind::Effort(_) | RowKind::Armature { .. } => &[],
            };
            for (support, &next) in self.all[index..].iter_mut().zip(next) {
                let change = next - std::mem::replace(&mut support.multiplier, next);
                for (body, entry) in &rows[support.row].entries {
                    moves[*body] += change * bodies.mass.response(*body, entry);
                }
                worst = worst.max(change.abs() * support.mobility);
            }
        }
        worst
    }
}

/// Projected over-relaxation. Gives the move of each of `len` rows, and the last correction, as a
/// share of a spring's length or of the `speed`.
fn relax(
    limits: &mut [Limit],
    supports: &mut Supports,
    len: usize,
    level: Level,
    speed: f64,
) -> (Vec<Six>, f64) {
    let (mut moves, mut worst) = (vec![Six::zeros(); len.max(supports.system.bodies.frames.len())], 0.0);
    let scale = |longest: f64| if level == Level::Position { longest } else { speed };
    let longest = largest(limits.iter().map(|limit| limit.longest));
    for sweep in 0.. {
        // Springs that are alone are settled by the first sweeps, exactly.
        let boost = if sweep < 4 { 1.0 } else { 1.8 };
        worst = 0.0;
        for limit in &mut *limits {
            let change = moves[limit.ends[1]].xyz() - moves[limit.ends[0]].xyz();
            let offset = if level == Level::Position { limit.offset + change } else { limit.offset };
            let is_idle = limit.pulled == 0.0 && level == Level::Position;
            if is_idle && offset.norm_squared() <= limit.longest.powi(2) {
                continue;
            }
            let Some((direction, length)) = nalgebra::Unit::try_new_and_get(offset, 0.0) else { continue };
            let excess = match level {
                Level::Position => length - limit.longest,
                Level::Velocity => direction.dot(&(limit.velocity + change)),
            };
            let mobility = limit.inverse_masses[0] + limit.inverse_masses[1];
            let pull = (boost * excess / mobility).max(-limit.pulled);
            limit.pulled += pull;
            worst = f64::max(worst, pull.abs() * mobility / scale(limit.longest));
            for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
                moves[limit.ends[side]] +=
                    six(sign * pull * limit.inverse_masses[side] * *direction, Vec3::zeros());
            }
        }
        worst = worst.max(supports.sweep(&mut moves) / scale(longest));
        if TOLERANCES.iter().any(|&(close, sweeps)| worst <= close && sweep >= sweeps) {
            break;
        }
    }
    (moves, worst)
}

impl ConstraintSolver<'_> {
    /// Works on the compact state `y`, and says whether any spring was at its limit.
    pub fn relax_stretch(&mut self, t: f64, y: &mut [f64]) -> Result<bool> {
        if !self.constraints.relaxes_stretch() {
            return Ok(false);
        }
        let mut limits = self.read_limits(t, y)?;
        if !limits.iter().any(Limit::is_taut) {
            return Ok(false);
        }
        let (cx, len, energy) = (self.cx, self.cx.body_count(), self.forces.tracked_energy(self.cx, t, y)?);
        let mut supports = self.find_supports(t, y, &limits, Level::Position)?;
        let (moves, excess) = relax(&mut limits, &mut supports, len + 1, Level::Position, 0.0);
        if excess > 1e-3 {
            let warning = Error::invalid("some springs could not be held to their `max_stretch`");
            cx.host.warn(warning.with_help("see that their held ends are not too far apart; or lower dt"));
        }
        moved(&moves[..len]).for_each(|(body, by)| displace(cx, body, by, y));

        let now = self.read_limits(t, y)?.into_iter().zip(limits);
        limits =
            now.filter(|(now, before)| before.pulled > 0.0 || now.is_taut()).map(|(now, _)| now).collect();
        let speed =
            (0..len).map(|row| Columns::compact(y, len).vel(row).norm()).fold(f64::MIN_POSITIVE, f64::max);
        let speed = limits.iter().map(|limit| limit.velocity.norm()).fold(speed, f64::max);
        supports = self.find_supports(t, y, &limits, Level::Velocity)?;
        let (kicks, _) = relax(&mut limits, &mut supports, len + 1, Level::Velocity, 10.0 * speed);
        moved(&kicks[..len]).for_each(|(body, by)| add_rate(cx, body, by, &mut y[3 * len..]));

        // The sweeps leave joints nearly met, and the next step needs them exact.
        self.project(&self.constraints.bilateral(), t, y)?;
        self.forces.count_work(cx, t, y, energy).map(|()| true)
    }

    fn read_limits(&mut self, t: f64, y: &[f64]) -> Result<Vec<Limit>> {
        let (cx, Self { forces, constraints, .. }) = (self.cx, self);
        let stage = Stage::compact(cx, t, y);
        forces.follow_masses(stage.motion);
        let read = |&index: &usize| {
            let spring = &cx.springs.items()[index];
            let rows = spring.rows(cx);
            let mut motion = |side: usize| match (&spring.ends[side], rows[side]) {
                (_, Some(row)) => Ok((stage.motion.pos(row), stage.motion.vel(row))),
                (End::Path(path), _) => forces.path_motion(path, &stage),
                (end, _) => Ok((stage.position_of(end)?, Vec3::zeros())),
            };
            let (from, to) = (motion(0)?, motion(1)?);
            Ok(Limit {
                ends: rows.map(|row| row.unwrap_or(cx.body_count())),
                inverse_masses: rows.map(|row| row.map_or(0.0, |row| forces.inverse_masses[row])),
                offset: to.0 - from.0,
                velocity: to.1 - from.1,
                longest: spring.longest(),
                pulled: 0.0,
            })
        };
        constraints.limits.relaxed.iter().map(read).collect()
    }

    /// The rows that the limits pull on, directly or not. They keep the limits from doing harm, and correct
    /// nothing: an impact that is about to happen is left to happen.
    fn find_supports(&mut self, t: f64, y: &[f64], limits: &[Limit], level: Level) -> Result<Supports> {
        if !self.constraints.is_active {
            return Ok(Supports::default());
        }
        let (dt, mut system) = (self.cx.settings.dt, self.assemble(t, y, NEAR, false)?);
        self.accelerate(t, y, &mut system)?;
        let ConstraintSystem { rows, bodies, .. } = &system;
        let free = |row: &Row| {
            row.entries.iter().map(|it| it.0).filter(|&it| bodies.mass.is_free(it)).collect::<Vec<_>>()
        };
        let mut islands = DisjointSets::new(bodies.frames.len() + 1);
        let meshes = bodies.frames.len();
        for limit in limits {
            let sides = (0..2).filter(|&side| limit.inverse_masses[side] > 0.0);
            sides.for_each(|side| islands.join(limit.ends[side], meshes));
        }
        rows.iter().for_each(|row| free(row).windows(2).for_each(|pair| islands.join(pair[0], pair[1])));
        let is_closed = |row: &Row| row.value <= 1e-4 * row.size();
        let forces = match self.constraints.may_switch {
            true => system.solve_forces(dt, 1e-4, &[])?.solved.multipliers,
            false => vec![0.0; rows.len()],
        };
        // A steady force moves a body by a dt² / 2 in a step.
        let duration = if level == Level::Position { dt * dt / 2.0 } else { dt };
        let (mut all, mut is_open) = (Vec::new(), false);
        for (index, row) in rows.iter().enumerate() {
            let is_friction = matches!(row.kind, RowKind::Friction(_) | RowKind::SecondFriction);
            is_open = if is_friction { is_open } else { row.is_unilateral() && !is_closed(row) };
            // Both rows of a friction share one length, as its cone is round.
            let mobility = match row.kind {
                RowKind::Friction(_) => row.mobility(bodies).max(rows[index + 1].mobility(bodies)),
                RowKind::SecondFriction => row.mobility(bodies).max(rows[index - 1].mobility(bodies)),
                _ => row.mobility(bodies),
            };
            let is_pulled = free(row).first().is_some_and(|&body| islands.root(body) == islands.root(meshes));
            let follows_normal = all.last().is_some_and(|last: &Support| last.row + 1 == index);
            let is_idle = (is_open && level == Level::Velocity) || (is_friction && !follows_normal);
            if !is_pulled || mobility == 0.0 || is_idle {
                continue;
            }
            let slack = match level {
                Level::Position if row.is_unilateral() => row.value.max(0.0),
                Level::Position if row.is_rigid() => 0.0,
                Level::Position => row.rate * dt / 2.0,
                Level::Velocity if row.is_unilateral() => row.rate.max(0.0),
                Level::Velocity => row.rate,
            };
            let multiplier = if is_open { 0.0 } else { duration * forces[index] };
            all.push(Support { row: index, slack, mobility, multiplier });
        }
        Ok(Supports { system, all, duration })
    }
}

fn moved(moves: &[Six]) -> impl Iterator<Item = (usize, &Six)> {
    moves.iter().enumerate().filter(|(_, by)| **by != Six::zeros())
}
