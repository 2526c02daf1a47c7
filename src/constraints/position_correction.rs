//! Position correction: moves bodies out of each other and onto their joints, with no active set to go by.

use super::bodies::{add_rate, displace, six};
use super::{ConstraintSolver, ConstraintSystem, LOOSE, ROUGH, Row, RowKind};
use crate::collision::NEAR;
use crate::error::Result;
use crate::geometry::{Mat3, Vec3};
use crate::model::{Columns, Context};
use crate::numerics::{Accuracy, Law, Solved, largest, scatter};

#[derive(Clone, Copy)]
pub(crate) struct Correction {
    /// In tolerances.
    pub goal: f64,
    pub max_rounds: usize,
    pub accuracy: Accuracy,
    /// The angular momentum, as befits correcting a step's own error.
    pub keeps_momentum: bool,
}

impl Correction {
    /// For time-stepping.
    pub const ROUGH: Self = Self { goal: 1e4, max_rounds: 3, keeps_momentum: true, accuracy: ROUGH };
    /// For event-driven steps.
    pub const FINE: Self = Self { goal: 2.0, accuracy: Accuracy { motion: 1e-9, ..ROUGH }, ..Self::ROUGH };
}

impl ConstraintSolver<'_> {
    /// Takes the system of `y`, with the contacts that are [`NEAR`], and gives the one after. The moves
    /// are the least by mass.
    pub fn correct_positions(
        &mut self,
        t: f64,
        y: &mut [f64],
        mut system: ConstraintSystem,
        how: Correction,
    ) -> Result<ConstraintSystem> {
        let mut least = f64::INFINITY;
        for round in 0..how.max_rounds {
            let worst = system.worst().map_or(0.0, |row| row.violation() / row.tolerance);
            if worst <= how.goal || (round > 2 && worst < LOOSE && worst > 0.9 * least) {
                break;
            }
            let before_last = least;
            least = least.min(worst);
            self.cx.host.check_interrupt()?;
            let law = |row: &Row| if row.binds_position() { row.law(0.0, false) } else { Law::Idle };
            let (mut laws, offsets): (Vec<Law>, Vec<f64>) =
                system.rows.iter().map(|row| (law(row), row.value)).unzip();
            let solved = system.solve(&mut laws, &offsets, &[], how.accuracy)?;
            let before = (how.keeps_momentum && system.is_isolated()).then(|| y.to_vec());
            system.shift(self.cx, solved.moves.iter().copied(), system.trust_region_share(&solved), y);
            if !how.keeps_momentum && round % 8 == 7 && worst > 0.9 * before_last {
                system.bend(self.cx, round == 7, y);
            }
            before.into_iter().for_each(|before| restore_angular_momentum(self.cx, &before, y));
            self.forces.prescribe(self.cx, t, y)?;
            system = self.assemble(t, y, NEAR, false)?;
        }
        Ok(system)
    }
}

/// Moving a body across its velocity changes the angular momentum. A turn of all the moved bodies as
/// one gives that back, and changes no rate between them.
fn restore_angular_momentum(cx: &Context, before: &[f64], y: &mut [f64]) {
    let len = cx.body_count();
    let (then, now) = (Columns::compact(before, len), Columns::compact(y, len));
    let moved = (0..len).filter(|&body| then.pos(body) != now.pos(body));
    let moved: Vec<_> = moved.map(|body| (body, cx.mass_in(body, now), cx.frame_in(body, now))).collect();
    let mass: f64 = moved.iter().map(|(_, mass, _)| mass).sum();
    let center: Vec3 = moved.iter().map(|(_, own, frame)| own / mass * frame.pose.pos).sum();
    let (mut lost, mut inertia) = (Vec3::zeros(), Mat3::zeros());
    for (body, mass, frame) in &moved {
        let (arm, rot) = (frame.pose.pos - center, frame.pose.rot);
        lost += *mass * (then.pos(*body) - frame.pose.pos).cross(&frame.vel);
        inertia += *mass * (arm.norm_squared() * Mat3::identity() - arm * arm.transpose());
        inertia += rot * cx.bodies.items()[*body].inertia() * rot.transpose();
    }
    let is_unlocked = moved.iter().all(|it| cx.bodies.items()[it.0].lock.is_none());
    let omega = match cx.settings.planar {
        true => Vec3::ith(2, lost.z / inertia[(2, 2)]),
        false => {
            (inertia + 1e-12 * inertia.trace() * Mat3::identity()).try_inverse().unwrap_or_default() * lost
        }
    };
    for (body, _, frame) in moved.iter().filter(|_| omega.norm().is_finite() && is_unlocked) {
        add_rate(cx, *body, &six(omega.cross(&(frame.pose.pos - center)), omega), &mut y[3 * len..]);
    }
}

impl ConstraintSystem {
    /// A linkage that is nearly straight would take a far longer move than its rows hold for.
    fn trust_region_share(&self, solved: &Solved) -> f64 {
        let lengths = |row: &Row| (3.0 * row.violation()).max(0.3 * row.size()) / row.direction().norm();
        let trusted = largest(self.rows.iter().map(lengths).filter(|length| length.is_finite()));
        let longest =
            largest(self.bodies.mass.motions(solved.moves.iter().copied()).map(|(_, by)| by.xyz().norm()));
        if longest > trusted && trusted > 0.0 { trusted / longest } else { 1.0 }
    }

    /// A straight chain that is too long can't tell which way to buckle. This bends it, at first by its weight.
    fn bend(&self, cx: &Context, is_first: bool, y: &mut [f64]) {
        let down = cx.settings.gravity.try_normalize(0.0).filter(|_| is_first);
        let is_off = |row: &&Row| row.kind == RowKind::Bilateral && row.violation() > LOOSE * row.tolerance;
        for row in self.rows.iter().filter(is_off) {
            for &(body, _) in row.entries.iter().filter(|(body, _)| self.bodies.mass.is_free(*body)) {
                let any = Vec3::from_fn(|axis, _| {
                    if (axis == 2 && cx.settings.planar) || cx.bodies.items()[body].lock.pos[axis] {
                        0.0
                    } else {
                        scatter(3 * body + axis)
                    }
                });
                let by = 0.02 * row.size() * down.map_or(any, |down| (1.0 + any.x / 4.0) * down);
                displace(cx, body, &six(by, Vec3::zeros()), y);
            }
        }
    }

    /// Whether every row acts between two free bodies.
    fn is_isolated(&self) -> bool {
        let is_free = |(body, _): &(usize, _)| self.bodies.mass.is_free(*body);
        self.rows.iter().all(|row| row.entries.len() == 2 && row.entries.iter().all(is_free))
    }

    /// The row that is furthest from holding, by its tolerance.
    pub fn worst(&self) -> Option<&Row> {
        let excess = |row: &Row| row.violation() / row.tolerance;
        self.rows.iter().max_by(|a, b| excess(a).total_cmp(&excess(b)))
    }
}
