//! How fast a crowd's joints turn and vibrate, which bounds its step.

use super::MAX_OVERLAP;
use crate::constraints::{ConstraintSystem, Owner, Row, halves};
use crate::geometry::Vec3;
use crate::model::{End, Model};
use crate::numerics::{DisjointSets, largest};

/// A link that holds hardly any of its mechanism's energy counts for this share of its rate.
const MIN_WEIGHT: f64 = 0.3;

/// A row's curvature J′ v over its size is the square of the rate Ω at which it turns. A step of h errs by about
/// (h Ω)² of the energy in that turn, so Ω counts by the root of that energy's share in the mechanism's.
pub(super) fn joint_rate(
    model: &Model,
    ConstraintSystem { bodies, rows, .. }: &ConstraintSystem,
    h: f64,
) -> f64 {
    if rows.is_empty() {
        return 0.0;
    }
    let free = |row: &Row| {
        row.entries
            .iter()
            .map(|entry| entry.0)
            .filter(|&body| bodies.mass.is_free(body))
            .collect::<smallvec::SmallVec<[usize; 2]>>()
    };
    let (len, items) = (model.body_count(), model.bodies.items());
    let (mut mechanisms, mut energies) = (DisjointSets::new(len), vec![0.0; len]);
    rows.iter().for_each(|row| free(row).windows(2).for_each(|pair| mechanisms.join(pair[0], pair[1])));
    // Both energies are doubled. That of spins is left out, which only shortens the step.
    (0..len).for_each(|body| {
        energies[mechanisms.root(body)] += items[body].mass * bodies.frames[body].vel.norm_squared()
    });
    let may_act = |row: &&Row| {
        !row.is_unilateral() || row.value + 2.0 * h * row.rate.min(0.0) <= MAX_OVERLAP * row.size()
    };
    largest(rows.iter().filter(|row| row.binds_position()).filter(may_act).map(|row| {
        let (square, own) = ((row.bias / row.size()).abs(), free(row));
        let is_linear = row.direction().amax() > 0.0;
        let arm = |body: usize| {
            if is_linear { row.size() } else { (moment(model, body) / items[body].mass).sqrt() }
        };
        let energy = own
            .iter()
            .map(|&body| items[body].mass * square * arm(body).powi(2))
            .fold(f64::INFINITY, f64::min);
        let share = own.first().map_or(1.0, |&body| energy / energies[mechanisms.root(body)]);
        (square * share.min(1.0).max(MIN_WEIGHT.powi(2))).sqrt()
    }))
}

/// What the joints' forces do to one body.
#[derive(Clone, Copy, Default)]
struct Load {
    /// The stiffness against turning, Σ F r, and against moving sideways, Σ F / l.
    turning: f64,
    sideways: f64,
    /// How many joints are off its centre, and the longest arm.
    arms: u32,
    arm: f64,
}

/// A loaded link vibrates as a taut string does, and a light one under a heavy load fast. Gives about the highest rate,
/// from the joints' impulses in the halves of a step of `h`. A swing under a link's own weight holds its energy, and so
/// counts several times.
pub(super) fn load_rate(
    model: &Model,
    ConstraintSystem { bodies, rows, .. }: &ConstraintSystem,
    impulses: [&[f64]; 2],
    h: f64,
) -> f64 {
    const WEIGHT_OF_SWING: f64 = 7.0;
    let (mut loads, mut swing, mut first) =
        (vec![Load::default(); if rows.is_empty() { 0 } else { model.body_count() }], 0.0f64, 0);
    for own in rows.chunk_by(|a, b| a.owner == b.owner) {
        // An impact is in one half only.
        let lasting = |at: usize| {
            if impulses[0][at].abs() < impulses[1][at].abs() { impulses[0][at] } else { impulses[1][at] }
        };
        let force =
            (first..).zip(own).map(|(at, row)| 2.0 / h * lasting(at) * row.direction()).sum::<Vec3>().norm();
        first += own.len();
        let locked = own.iter().filter(|row| row.is_rigid() && row.direction() == Vec3::zeros()).count();
        let (Owner::Joint(joint), ..3) = (own[0].owner, locked) else { continue };
        for end in &model.joints.items()[joint].ends {
            let Some(row) = model.row_of(end).filter(|&row| bodies.mass.is_free(row)) else { continue };
            let (body, load, size) = (&model.bodies.items()[row], &mut loads[row], own[0].size());
            let arm = if let End::Offset(_, local) = end { local.norm() } else { 0.0 };
            (load.turning, load.arms, load.arm) =
                (load.turning + force * arm, load.arms + u32::from(arm > 1e-9), load.arm.max(arm));
            load.sideways += if arm < 0.5 * size { force / size } else { 0.0 };
            let (gravity, gyration) =
                (halves(&bodies.accelerations[row]).0.norm(), moment(model, row) / body.mass);
            swing = swing.max(gravity.min(force / body.mass) * size / (size * size + gyration));
        }
    }
    let square = |(row, load): (usize, &Load)| {
        let mass = model.bodies.items()[row].mass;
        // On one such joint it turns about that, and between two about its centre.
        let inertia = moment(model, row) + if load.arms == 1 { mass * load.arm * load.arm } else { 0.0 };
        2.0 * load.sideways / mass + if load.arms > 0 && inertia > 0.0 { load.turning / inertia } else { 0.0 }
    };
    largest(loads.iter().enumerate().map(square)).sqrt().max(WEIGHT_OF_SWING * swing.sqrt())
}

/// The greatest moment of inertia, which for a link is that across it.
fn moment(model: &Model, row: usize) -> f64 {
    model.bodies.items()[row].rigid().map_or(0.0, |it| it.inertia.moments.max())
}
