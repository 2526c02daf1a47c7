//! The calls of a user's force along a step, for the search for features.

use std::array::from_fn;

use crate::error::Result;
use crate::forces::features::{Allowed, Calls, Stages, Subject};
use crate::forces::pairs::VerletList;
use crate::forces::stencil::Stencil;
use crate::geometry::{Period, Vec3};
use crate::model::Role;
use crate::ode::{FeatureSearch, SAMPLES};
use crate::thresholds::MAX_BODIES_FOR_ALL_PAIR_FEATURES;

pub(crate) fn examine_law(
    cutoff: Option<f64>,
    stencil: &mut Stencil,
    stages: &Stages,
    search: &mut FeatureSearch,
    allowed: &Allowed,
) -> Result<()> {
    let (role, targets) = (stencil.role, stencil.targets(allowed.forces.len()));
    let period = stages.first().cx.settings.periodic;
    // The search knows nothing of images, nor of what a sum's terms do.
    let is_examined = !role.is_sum() && (role.subjects() == 1 || !period.repeats());
    let mut calls = is_examined.then(|| Calls::of(stencil, stages)).flatten();
    if calls.is_none() && cutoff.is_none() {
        return Ok(());
    }
    let mut examine = |subjects: &[Subject], search: &mut FeatureSearch| {
        let of_output = |output: usize| match subjects.get(output / 3) {
            Some(&(row, _)) if role != Role::Torque => allowed.forces[row],
            // A torque, or a force on a body that a potential names.
            _ => allowed.other.max(1e-3 * allowed.least_force),
        };
        let Some(calls) = &mut calls else { return Ok(()) };
        calls.with_inputs((subjects, &[]), |bounds, input| search.examine(bounds, input, &of_output))
    };
    if role.subjects() == 1 {
        return targets.iter().try_for_each(|&target| examine(&[target], search));
    }
    let paths: Vec<[Vec3; SAMPLES]> = targets.iter().map(|&target| stages.positions(target)).collect();
    for_each_pair(&paths, (cutoff, period), &mut |[a, b], gaps| {
        if let Some((place, width)) = cutoff.and_then(|cutoff| passage(gaps, cutoff)) {
            search.end_at(place, width);
        }
        examine(&[targets[a], targets[b]], search)
    })
}

/// Visits the pairs that may come within the cutoff, with the offset between them at the step's start and
/// end. Among many, it leaves out those whose offset hardly changes.
fn for_each_pair(
    paths: &[[Vec3; SAMPLES]],
    (cutoff, period): (Option<f64>, Period),
    visit: &mut dyn FnMut([usize; 2], [Vec3; 2]) -> Result<()>,
) -> Result<()> {
    const MIN_CHANGE: f64 = 0.02;
    let mut consider = |a: usize, b: usize| {
        let shift = period.shift(paths[b][SAMPLES / 2] - paths[a][SAMPLES / 2]);
        let gaps = [0, SAMPLES - 1].map(|at| paths[b][at] - paths[a][at] - shift);
        let is_still = (gaps[1] - gaps[0]).norm_squared() <= MIN_CHANGE.powi(2) * gaps[0].norm_squared();
        if paths.len() > MAX_BODIES_FOR_ALL_PAIR_FEATURES && is_still { Ok(()) } else { visit([a, b], gaps) }
    };
    let Some(cutoff) = cutoff else {
        return (1..paths.len()).try_for_each(|b| (0..b).try_for_each(|a| consider(a, b)));
    };
    let travel = |at: usize| {
        let moves = || paths.iter().map(|path| path[at] - path[0]);
        let mean = moves().sum::<Vec3>() / paths.len() as f64;
        moves().map(|own| (own - mean).norm()).fold(0.0, f64::max)
    };
    let reach = cutoff + 2.0 * (1..SAMPLES).map(travel).fold(0.0, f64::max);
    let columns: [Vec<f64>; 3] = from_fn(|axis| paths.iter().map(|path| path[0][axis]).collect());
    let mut list = VerletList::default();
    list.build(columns.each_ref().map(Vec::as_slice), reach, 0.0, period)?;
    (0..paths.len()).try_for_each(|a| list.neighbours(a).filter(|&b| b > a).try_for_each(|b| consider(a, b)))
}

/// For a pair that is beyond the cutoff at both ends of a step, and plainly within it between them: the
/// share of the step at which it is closest, and the share that it takes to cover the cutoff.
fn passage([first, last]: [Vec3; 2], cutoff: f64) -> Option<(f64, f64)> {
    let change = last - first;
    let place = -first.dot(&change) / change.norm_squared();
    let is_hidden = place > 0.0 && place < 1.0 && first.norm().min(last.norm()) >= cutoff;
    (is_hidden && (first + place * change).norm() < 0.99 * cutoff).then(|| (place, cutoff / change.norm()))
}
