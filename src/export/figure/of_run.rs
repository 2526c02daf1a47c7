//! The figure of a run: paths, the energy and the probes.

use super::{Figure, Panel, Series};
use crate::error::Error;
use crate::export::recording::{Animation, Recording, labelled};

const MAX_PATHS: usize = 150;
const MAX_CHARTS: usize = 23;

pub(crate) fn of_run(title: &str, recording: &Recording) -> Figure {
    recording.warn_of_thinning("a plot");
    let animation = Animation::of(recording);
    if animation.charts.len() > MAX_CHARTS {
        recording.warn(Error::invalid(format!("a plot shows only the first {} probes", MAX_CHARTS - 1)));
    }
    let charts = animation.charts.iter().take(MAX_CHARTS).map(|chart| {
        let series = chart.lines.iter().map(|(name, values)| {
            Series::new(*name, animation.times.iter().zip(values).map(|(&time, &value)| [time, value]))
        });
        let labels = [labelled("time", &animation.units.time), chart.name.clone()];
        Panel { labels, series: series.collect(), ..Panel::default() }
    });
    let title = if recording.has_bodies() { title.into() } else { format!("{title}: this world is empty") };
    Figure::new(title, [paths(&animation)].into_iter().chain(charts).collect())
}

/// In the plane where the bodies spread most; or against time, if they all move along one axis.
fn paths(animation: &Animation) -> Panel {
    let bodies = animation.instances.iter().map(|span| &span.item).filter(|instance| instance.body);
    let mut instances: Vec<_> = bodies.filter_map(|body| Some((body.attachment.0?, body.color))).collect();
    instances.sort_by_key(|instance| instance.0);
    instances.dedup_by_key(|instance| instance.0);
    let travel = |axis: usize| {
        crate::numerics::largest(animation.trajectories.iter().flat_map(|trajectory| {
            trajectory.positions.iter().map(move |pos| pos[axis] - trajectory.positions[0][axis])
        }))
    };
    let half = animation.framing.half;
    let moving: Vec<usize> = (0..3).filter(|&axis| travel(axis) > 1e-9 * animation.framing.radius).collect();
    let plane = match (animation.framing.flat, &moving[..]) {
        (Some(1), _) | (None, [0, 2]) => [0, 2],
        (None, _) if half[1] < 0.25 * half[0].min(half[2]) => [0, 2],
        (None, _) if half[2] > 2.0 * half[0] => [2, 1],
        _ => [0, 1],
    };
    let name = |axis: usize| labelled(["x", "y", "z"][axis], &animation.units.length);
    let series =
        instances.iter().step_by(instances.len().div_ceil(MAX_PATHS) | 1).map(|&(trajectory, color)| {
            let trajectory = &animation.trajectories[trajectory];
            let point = |(pos, &time): (&crate::geometry::Vec3, &f64)| {
                if let [axis] = moving[..] { [time, pos[axis]] } else { plane.map(|axis| pos[axis]) }
            };
            let label = if instances.len() <= 12 { &trajectory.label[..] } else { "" };
            let mut points = Vec::new();
            for (pos, frame) in trajectory.positions.iter().zip(trajectory.first..) {
                points.push(point((pos, &animation.times[frame])));
                points.extend(animation.wraps_after(trajectory, frame).then_some([f64::NAN; 2]));
            }
            Series { color: Some(color), ..Series::new(label, points) }
        });
    let labels = if let [axis] = moving[..] {
        [labelled("time", &animation.units.time), name(axis)]
    } else {
        plane.map(name)
    };
    Panel { labels, is_equal: moving.len() != 1, series: series.collect(), ..Panel::default() }
}
