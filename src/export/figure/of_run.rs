//! The figure of a run: paths, the energy and the probes.

use super::{Figure, Panel, Series};
use crate::error::Error;
use crate::export::film::{Film, Reel};

const MAX_PATHS: usize = 150;
const MAX_CHARTS: usize = 23;

pub(crate) fn of_run(title: &str, film: &Film) -> Figure {
    film.warn_of_thinning("a plot");
    let reel = Reel::of(film);
    if reel.charts.len() > MAX_CHARTS {
        film.warn(Error::invalid(format!("a plot shows only the first {} probes", MAX_CHARTS - 1)));
    }
    let charts = reel.charts.iter().take(MAX_CHARTS).map(|chart| {
        let series = chart.lines.iter().map(|(name, values)| {
            Series::new(*name, reel.times.iter().zip(values).map(|(&time, &value)| [time, value]))
        });
        Panel {
            labels: ["time (s)".into(), chart.name.clone()],
            series: series.collect(),
            ..Panel::default()
        }
    });
    let title = if film.has_bodies() { title.into() } else { format!("{title}: this world is empty") };
    Figure::new(title, [paths(&reel)].into_iter().chain(charts).collect())
}

/// In the plane where the bodies spread most; or against time, if they all move along one axis.
fn paths(reel: &Reel) -> Panel {
    let mut looks: Vec<_> = reel
        .looks
        .iter()
        .map(|span| &span.item)
        .filter(|look| look.body)
        .filter_map(|look| Some((look.pin.0?, look.color)))
        .collect();
    looks.sort_by_key(|look| look.0);
    looks.dedup_by_key(|look| look.0);
    let travel =
        |axis: usize| {
            crate::numerics::largest(reel.actors.iter().flat_map(|actor| {
                actor.positions.iter().map(move |pos| pos[axis] - actor.positions[0][axis])
            }))
        };
    let (half, moving): (_, Vec<usize>) =
        (reel.stage.half, (0..3).filter(|&axis| travel(axis) > 1e-9 * reel.stage.radius).collect());
    let plane = match (reel.stage.flat, &moving[..]) {
        (Some(1), _) | (None, [0, 2]) => [0, 2],
        (None, _) if half[1] < 0.25 * half[0].min(half[2]) => [0, 2],
        (None, _) if half[2] > 2.0 * half[0] => [2, 1],
        _ => [0, 1],
    };
    let name = |axis: usize| format!("{} (m)", ["x", "y", "z"][axis]);
    let series = looks.iter().step_by(looks.len().div_ceil(MAX_PATHS) | 1).map(|&(actor, color)| {
        let actor = &reel.actors[actor];
        let point = |(pos, &time): (&crate::geometry::Vec3, &f64)| {
            if let [axis] = moving[..] { [time, pos[axis]] } else { plane.map(|axis| pos[axis]) }
        };
        let label = if looks.len() <= 12 { &actor.label[..] } else { "" };
        Series {
            color: Some(color),
            ..Series::new(label, actor.positions.iter().zip(&reel.times[actor.first..]).map(point))
        }
    });
    let labels = if let [axis] = moving[..] { ["time (s)".into(), name(axis)] } else { plane.map(name) };
    Panel { labels, is_equal: moving.len() != 1, series: series.collect(), ..Panel::default() }
}
