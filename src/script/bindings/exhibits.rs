//! `show`: samples a field, a curve or a solution for the player.

use rhai::Dynamic;

use super::plots::{evenly, panel_of, states_of};
use super::{FieldValue, SolutionValue};
use crate::error::Result;
use crate::geometry::Vec3;
use crate::model::Exhibit;
use crate::pde::Field;
use crate::script::api::Api;
use crate::script::builtins::Form;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::{convert, running};

/// Nodes of a field on a line, and along each side of a rectangle.
const MAX_NODES: [usize; 2] = [2048, 256];
/// Of all frames of one field together.
const MAX_VALUES: usize = 2_000_000;
const MAX_FRAMES: usize = 300;
/// Along a curve or a solution.
const MAX_POINTS: usize = 20_000;
const MAX_LINES: usize = 64;

pub(super) fn register(api: &mut Api) {
    api.function(
        "show(thing)",
        "Puts a field, a curve or a solution of `solve_ode` in the player, where it moves with the time. A curve or a solution of vectors is drawn among the bodies.",
        |args| {
            let (thing, runtime) = (args.take(0), running::runtime()?);
            if !(thing.is::<FieldValue>() || thing.is::<SolutionValue>() || ScriptCurve::of(&thing).is_some()) {
                let error = convert::mismatch("thing", "a field, a curve or a solution", &thing);
                return Err(error.with_help("`print` writes other values, and `plot` draws arrays"));
            }
            if runtime.options.keeps_exhibits {
                exhibits_of(&thing)?.into_iter().for_each(|it| runtime.host.exhibit(it));
            }
            Ok(Dynamic::UNIT)
        },
    );
}

fn exhibits_of(thing: &Dynamic) -> Result<Vec<Exhibit>> {
    if let Some(value) = thing.read_lock::<FieldValue>() {
        let name = |index| if value.has_species() { format!("u[{index}]") } else { "u".into() };
        return sampled(value.fields(), name);
    }
    if let Some(curve) = ScriptCurve::of(thing).filter(|curve| curve.kind == Kind::Vector) {
        let points = curve.curve.sample(1000)?.iter().map(|point| point.xyz()).collect();
        return Ok(vec![Exhibit::Path { times: Vec::new(), points }]);
    }
    let mut all = Vec::new();
    if let Some((solution, Form::Vector)) = thing.read_lock::<SolutionValue>().as_deref().map(|it| it.parts())
    {
        let (times, states) = states_of(solution, false);
        let points: Vec<Vec3> = states.iter().map(|state| Vec3::from_column_slice(state)).collect();
        all.push(Exhibit::Path { times: thinned(&times, MAX_POINTS), points: thinned(&points, MAX_POINTS) });
    }
    let series = panel_of(thing, false)?.series;
    let part =
        |points: &[[f64; 2]], axis: usize| thinned(points, MAX_POINTS).iter().map(|it| it[axis]).collect();
    let along = series.first().map_or(Vec::new(), |first| part(&first.points, 0));
    let lines = thinned(&series.iter().collect::<Vec<_>>(), MAX_LINES);
    let lines = lines.iter().map(|it| (it.name.clone(), part(&it.points, 1))).collect();
    all.push(Exhibit::Series { along, is_timed: thing.is::<SolutionValue>(), lines });
    Ok(all)
}

/// Up to so many, taken evenly, with the first and the last.
fn thinned<T: Copy>(all: &[T], most: usize) -> Vec<T> {
    let count = all.len().min(most);
    let place = |index: usize| index as u64 * (all.len() as u64 - 1) / (count as u64 - 1).max(1);
    (0..count).map(|index| all[place(index) as usize]).collect()
}

/// From time 0 to their own. Species that share a solver are read at each time together, so that it marches once.
fn sampled(fields: &[Field], name: impl Fn(usize) -> String) -> Result<Vec<Exhibit>> {
    let (nodes, end) = (fields[0].nodes(), fields[0].time());
    let kept = |all: &Vec<f64>| thinned(&(0..all.len()).collect::<Vec<_>>(), MAX_NODES[nodes.len() - 1]);
    let kept: Vec<Vec<usize>> = nodes.iter().map(kept).collect();
    let places: Vec<usize> = match &kept[..] {
        [across, up] => across
            .iter()
            .flat_map(|i| up.iter().map(|j| i * nodes[1].len() + j).collect::<Vec<_>>())
            .collect(),
        _ => kept[0].clone(),
    };
    let steps = (MAX_VALUES / places.len()).min(MAX_FRAMES);
    let times: Vec<f64> = if end > 0.0 { evenly([0.0, end], steps).collect() } else { vec![end] };
    let mut frames = vec![Vec::new(); fields.len()];
    for &time in &times {
        for (field, frames) in fields.iter().zip(&mut frames) {
            let values = if time == end { field.values()? } else { field.at_time(time)?.values()? };
            frames.push(places.iter().map(|&place| values[place]).collect());
        }
    }
    let axis = |(kept, all): (&Vec<usize>, &Vec<f64>)| kept.iter().map(|&at| all[at]).collect();
    let axes: Vec<Vec<f64>> = kept.iter().zip(&nodes).map(axis).collect();
    let field = |(index, frames)| Exhibit::Field {
        name: name(index),
        axes: axes.clone(),
        times: times.clone(),
        frames,
    };
    Ok(frames.into_iter().enumerate().map(field).collect())
}
