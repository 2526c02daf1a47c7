//! Looks for a lower point around what a method takes for a minimum, by values alone. That finds saddles,
//! the floors of narrow valleys, and slopes that noise or steps had hidden.

use super::objective::{Objective, Point};
use crate::error::{Error, Result};
use crate::numerics::linear::{Column, Eigen};

/// The shortest move that is tried without a tolerance, as a share of the sizes.
pub(super) const NEAREST: f64 = 1e-7;

pub(super) struct PollResult {
    /// The point itself, if none is lower.
    pub lowest: Point,
    /// The value rises in proportion to some move, and not with its square.
    pub is_kinked: bool,
    /// It curves far more in one direction than in another.
    pub is_narrow: bool,
    /// Some nearest move has no value.
    pub is_at_edge: bool,
    /// The unknowns that can move far without a rise.
    pub level: Vec<usize>,
}

pub(super) fn poll(objective: &mut Objective, point: &Point) -> Result<PollResult> {
    let (lowest, level) = (point.clone(), Vec::new());
    let mut polled = PollResult { lowest, is_kinked: false, is_narrow: false, is_at_edge: false, level };
    if objective.f.is_costly() {
        return poll_briefly(objective, polled);
    }
    for direction in slanted_directions(objective, &mut polled)? {
        climb(objective, &direction, &mut polled)?;
    }
    for index in 0..point.x.len() {
        if climb(objective, &objective.space.spread(&[index], &[1.0]), &mut polled)? {
            polled.level.push(index);
        }
    }
    Ok(polled)
}

/// Downhill, along two diagonals, and along a few of the unknowns that the slope says nothing of.
fn poll_briefly(objective: &mut Objective, mut polled: PollResult) -> Result<PollResult> {
    let (gradient, x) = (objective.gradient(&polled.lowest)?, polled.lowest.x.clone());
    let downhill = objective.space.open_part(&x, &-&gradient).component_mul(&objective.space.sizes(&x));
    let diagonal = |row: usize| Column::from_fn(x.len(), |at, _| if at & row == 0 { 1.0 } else { -1.0 });
    let diagonals = [0, 1].map(|row| objective.space.open_part(&x, &diagonal(row)));
    for direction in [downhill].into_iter().chain(diagonals).filter(|it| it.amax() > 0.0) {
        climb(objective, &(&direction / direction.amax()), &mut polled)?;
    }
    for index in (0..x.len()).filter(|&index| gradient[index] == 0.0).take(4) {
        if climb(objective, &objective.space.spread(&[index], &[1.0]), &mut polled)? {
            polled.level.push(index);
        }
    }
    Ok(polled)
}

/// The Hessian's eigenvectors, where they are affordable; and some diagonals, for saddles that it does not show.
fn slanted_directions(objective: &mut Objective, polled: &mut PollResult) -> Result<Vec<Column>> {
    const DIAGONALS: usize = 4;
    let (point, most) = (&polled.lowest, if objective.is_exact() { 200 } else { 20 });
    let is_free: Vec<bool> =
        (0..point.x.len()).map(|index| !objective.space.blocks(index, point.x[index], 0.0)).collect();
    let known: Vec<usize> =
        (0..is_free.len()).filter(|&index| is_free[index] || is_free.len() <= most).collect();
    if !(2..=most).contains(&known.len()) {
        return Ok(Vec::new());
    }
    let gradient = objective.gradient(point)?;
    let (hessian, space) = (objective.scaled_hessian(point, &gradient, &known)?, &objective.space);
    let row_of = |index: &usize| known.partition_point(|it| it < index);
    let bends = |unknowns: &[usize]| {
        let rows: Vec<usize> = unknowns.iter().map(row_of).collect();
        let eigen = Eigen::new(&hessian.select_rows(&rows).select_columns(&rows))?;
        let vectors = eigen.vectors.column_iter().map(|vector| space.spread(unknowns, vector.as_slice()));
        Ok::<Vec<(f64, Column)>, Error>(eigen.values.iter().copied().zip(vectors).collect())
    };
    // A bound that the slope does not press on holds nothing.
    let slight = 1e-3 * hessian.amax() + 1e-7 * point.value.abs();
    let is_loose = |&index: &usize| {
        is_free[index] || (gradient[index] * space.size(index, point.x[index])).abs() <= slight
    };
    let loose: Vec<usize> = known.iter().copied().filter(is_loose).collect();
    let free: Vec<usize> = known.iter().copied().filter(|&index| is_free[index]).collect();

    let mut directions = Vec::new();
    if free.len() > 1 {
        let bends = bends(&free)?;
        polled.is_narrow = bends[0].0 < 1e-5 * bends[free.len() - 1].0;
        directions.extend(bends.into_iter().map(|(_, vector)| vector));
    }
    if loose.len() > free.len().max(1) {
        for (_, vector) in bends(&loose)?.into_iter().filter(|(bend, _)| *bend < 0.0) {
            directions.extend([-&vector, vector].map(|way| space.open_part(&point.x, &way)));
        }
    }
    // A square would hide higher powers. The signs are rows of Hadamard's matrix.
    let is_flat = |index: &usize| hessian[(row_of(index), row_of(index))].abs() <= 1e-5 * hessian.amax();
    let flat: Vec<usize> = loose.iter().copied().filter(is_flat).collect();
    let spanned = if flat.len() > 1 { &flat } else { &loose };
    for row in (0..DIAGONALS.min(spanned.len())).filter(|_| spanned.len() > 1) {
        let signs: Vec<f64> =
            (0..spanned.len()).map(|at| (-1f64).powi((at & row).count_ones() as i32)).collect();
        let way = space.spread(spanned, &signs);
        let inward = |way: &Column| 2.0 * space.open_part(&point.x, way) - way;
        directions.extend((loose.len() > free.len()).then(|| inward(&-&way)));
        directions.push(inward(&way));
    }
    directions.retain(|way| way.amax() > 0.0);
    Ok(directions)
}

/// Tries moves both ways, each ten times the last, until both sides clearly rise. Says whether one stayed level.
fn climb(objective: &mut Objective, direction: &Column, polled: &mut PollResult) -> Result<bool> {
    let centre = polled.lowest.clone();
    let way = direction.component_mul(&objective.space.sizes(&centre.x));
    let space = &objective.space;
    let nearest = space.tolerance.map_or(NEAREST, |_| 2.0 / space.measure(&way, &centre.x)).max(1e-15);
    // A simulation may be smooth only in small pieces.
    let least_top = if objective.is_exact() { 0.0 } else { 1e-2 };
    let (mut rises, mut is_done, mut is_level) = ([0.0; 2], [false; 2], [true; 2]);
    let rungs = (0..).map(|rung| (rung, nearest * 10f64.powi(rung)));
    for (rung, distance) in rungs.take_while(|it| it.1 < 3.0 || it.0 == 0) {
        for (side, sign) in [1.0, -1.0].into_iter().enumerate() {
            if is_done[side] {
                continue;
            }
            let wanted = &centre.x + &way * (sign * distance);
            let trial = objective.at(wanted.clone())?;
            let (rise, is_blocked) = (trial.value - centre.value, trial.x != wanted);
            let growth = if rises[side] > centre.noise_level() { rise / rises[side] } else { 0.0 };
            polled.is_at_edge |= rung == 0 && rise.is_infinite();
            polled.is_kinked |= rung == 1
                && (8.0..13.0).contains(&growth)
                && objective.space.open_part(&centre.x, &(&way * -sign)) == &way * -sign;
            is_level[side] &= rise <= centre.noise_level() && !(is_blocked && distance < 1e-2);
            is_done[side] = is_blocked || rise.is_infinite() || (growth > 3.0 && distance >= least_top);
            rises[side] = rise;
            if trial.value < polled.lowest.value - centre.noise_level() {
                polled.lowest = trial;
            }
        }
    }
    Ok(is_level.contains(&true))
}

/// An unknown that ends near 0 may have a scale of its own there, far below that of the start. If so, this shrinks
/// the scale, and gives the point to go on from.
pub(super) fn look_closer(objective: &mut Objective, point: &Point) -> Result<Option<Point>> {
    let tiny = objective.space.tiny(&point.x);
    if tiny.is_empty() || objective.f.is_costly() {
        return Ok(None);
    }
    let zeroed = objective.at(objective.space.zeroed(&point.x, &tiny))?;
    let is_lower = |a: &Point, b: &Point| a.value + 1e-6 * a.value.abs() < b.value;
    let mut lowest = if is_lower(point, &zeroed) { point.clone() } else { zeroed };
    for &index in tiny.iter().take(if objective.is_exact() { 100 } else { 4 }) {
        for share in (2..10).flat_map(|rung| [1e-4f64.powi(rung), -1e-4f64.powi(rung)]) {
            let mut x = lowest.x.clone();
            x[index] = share * objective.space.size(index, 0.0);
            lowest = Some(objective.at(x)?).filter(|trial| is_lower(trial, &lowest)).unwrap_or(lowest);
        }
    }
    Ok(objective.space.shrink_to(&lowest.x).then_some(lowest))
}
