//! How short steps must be to follow a source or a side that changes with time.

use super::{Problem, Quantity};
use crate::error::{Error, Result};
use crate::numerics::{largest, scatter};

const SAMPLES: usize = 8192;

/// No round frequency fits it.
fn spacing(problem: &Problem) -> f64 {
    problem.duration / (SAMPLES as f64 + 0.381_966)
}

/// The values in time of the data that it `picks`, at a few places each.
pub(super) fn histories(problem: &Problem, picks: fn(&Quantity) -> bool) -> Result<Vec<Vec<f64>>> {
    let mut histories = Vec::new();
    let sides = problem.grid.sides().map(|(at, end, value)| (value, Some((at, end))));
    for (quantity, side) in sides.chain([(&problem.source, None)]).filter(|it| picks(it.0)) {
        for point in watched(problem, quantity, side)? {
            problem.context.check_interrupt()?;
            let values = (0..=SAMPLES).map(|index| quantity.at(point, index as f64 * spacing(problem)));
            histories.push(values.collect::<Result<_>>()?);
        }
    }
    Ok(histories)
}

/// The times at which the data are largest.
pub(super) fn peaks(problem: &Problem, histories: &[Vec<f64>]) -> Vec<f64> {
    let peak =
        |values: &Vec<f64>| (0..values.len()).max_by(|&a, &b| values[a].abs().total_cmp(&values[b].abs()));
    histories.iter().filter_map(peak).map(|index| index as f64 * spacing(problem)).collect()
}

/// The longest step over which straight lines miss the data by no more than this share, on average.
pub(super) fn longest_step(problem: &Problem, histories: &[Vec<f64>], share: f64) -> Result<f64> {
    let mut stride = SAMPLES / 128;
    for values in histories {
        let changes = values.windows(2).filter(|pair| pair[0] != pair[1]);
        if miss(values, 2) > 0.5 && problem.dt.is_none() && changes.count() > SAMPLES / 4 {
            return Err(too_fast());
        }
        while stride > 1 && miss(values, stride) > share {
            stride /= 2;
        }
    }
    Ok(spacing(problem) * stride as f64)
}

pub(super) fn too_fast() -> Error {
    Error::invalid("a source or a side changes too fast for a step to be chosen")
        .with_help("give a `dt` that follows it")
}

/// Of some scattered points, the one where it changes most, and the one where it does so most abruptly.
fn watched(problem: &Problem, quantity: &Quantity, side: Option<(usize, usize)>) -> Result<Vec<[f64; 2]>> {
    const TURNS: usize = 16;
    let axes = &problem.grid.0;
    let point = |index: usize| {
        let mut point =
            [0, 1].map(|at| axes[at].place(axes[at].cells as f64 * (0.5 + 0.5 * scatter(2 * index + at))));
        side.inspect(|&(at, end)| point[at] = axes[at].range[end]);
        point
    };
    if side.is_some() && axes[1].cells == 0 {
        return Ok(vec![point(0)]);
    }
    // The points take turns, so that some of them see each time.
    let mut histories: Vec<([f64; 2], Vec<f64>)> = (0..256).map(|index| (point(index), Vec::new())).collect();
    for sample in 0..SAMPLES {
        problem.context.check_interrupt()?;
        for (point, values) in histories.iter_mut().skip(sample % TURNS).step_by(TURNS) {
            values.push(quantity.at(*point, sample as f64 * spacing(problem))?);
        }
    }
    let scores: [fn(&[f64]) -> f64; 2] = [
        |values| values.iter().map(|value| (value - values[0]).abs()).sum(),
        |values| largest(values.windows(3).map(|it| it[0] - 2.0 * it[1] + it[2])),
    ];
    let best = |score: fn(&[f64]) -> f64| {
        histories.iter().map(|(point, values)| (score(values), *point)).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    Ok(scores.into_iter().filter_map(best).map(|(_, point)| point).collect())
}

/// What straight lines between every so many values miss, over what their mean does.
fn miss(values: &[f64], stride: usize) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let off_line = |index: usize| {
        let (start, share) = (index - index % stride, (index % stride) as f64 / stride as f64);
        (values[start] + share * (values[start + stride] - values[start]) - values[index]).abs()
    };
    (0..SAMPLES).map(off_line).sum::<f64>()
        / values.iter().map(|value| (value - mean).abs() + 1e-9 * mean.abs()).sum::<f64>()
}
