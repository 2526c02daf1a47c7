//! Paths that follow bodies. Their accelerations depend on those of the bodies, and so are found with them.

use super::{Bodies, Owner, Row};
use crate::error::Result;
use crate::forces::{Forces, Jet};
use crate::geometry::Vec3;
use crate::model::{End, Role, Stage};
use crate::numerics::Six;

#[derive(Clone, Copy)]
enum Target {
    /// The bias of a row that has a moving anchor.
    Row(usize),
    /// One part of an animated body's acceleration.
    Body(usize, usize),
}

/// The target grows by `slope` times the acceleration of the body that it follows.
#[derive(Clone)]
pub(crate) struct Follower {
    target: Target,
    followed: usize,
    slope: Six,
}

/// Those for a target that is this weighted sum of a jet's values.
fn weighted(target: Target, jet: &Jet, weights: &[f64]) -> Vec<Follower> {
    let mut all: Vec<Follower> =
        jet.rows.iter().map(|&followed| Follower { target, followed, slope: Six::zeros() }).collect();
    for (value, weight) in weights.iter().enumerate() {
        all.iter_mut().zip(jet.gradient(value)).for_each(|(it, (_, slope))| it.slope += *weight * slope);
    }
    all
}

pub(super) fn find_followers(stage: &Stage, forces: &mut Forces, rows: &[Row]) -> Result<Vec<Follower>> {
    let (model, mut all) = (stage.cx.model, Vec::new());
    if !forces.has_following_paths {
        return Ok(all);
    }
    for (body, [path, turn]) in forces.jets_of_animations(stage)? {
        for axis in 0..3 {
            let along = Vec3::ith(axis, 1.0);
            all.extend(path.iter().flat_map(|jet| weighted(Target::Body(body, axis), jet, along.as_slice())));
            // Along the axis e, ω′ = 2 q″ q* is the dot product of q″ with 2 e q.
            all.extend(turn.iter().flat_map(|jet| {
                let it = nalgebra::Quaternion::from_imag(2.0 * along) * jet.turning().0.into_inner();
                weighted(Target::Body(body, 3 + axis), jet, &[it.w, it.i, it.j, it.k])
            }));
        }
    }
    for (index, row) in rows.iter().enumerate() {
        let ends: &[End] = match row.owner {
            Owner::Joint(joint) => &model.joints.items()[joint].ends,
            Owner::Spring(spring) => &model.springs.items()[spring].ends,
            Owner::Contact(_) => break,
        };
        if let Some(path) = ends.iter().find_map(End::path) {
            let jet = forces.jet(path, Role::Path, stage, &[])?;
            all.extend(weighted(Target::Row(index), &jet, (-row.direction()).as_slice()));
        }
    }
    Ok(all)
}

/// Passes on how the accelerations differ from those that were `passed_on` before. False if that is only rounding.
pub(crate) fn follow(
    followers: &[Follower],
    bodies: &mut Bodies,
    rows: &mut [Row],
    passed_on: &mut Vec<Six>,
) -> bool {
    if followers.is_empty() {
        return false;
    }
    let (before, mut has_changed) = (std::mem::replace(passed_on, bodies.accelerations.clone()), false);
    for &Follower { target, followed, slope } in followers {
        let change = slope.dot(&(passed_on[followed] - before.get(followed).copied().unwrap_or_default()));
        has_changed |= change.abs() > 1e-12 * slope.norm() * passed_on[followed].norm();
        match target {
            Target::Row(row) => rows[row].bias += change,
            Target::Body(body, part) => bodies.accelerations[body][part] += change,
        }
    }
    has_changed
}
