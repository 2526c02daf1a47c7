//! `sprung compare`: one scene under several methods or steps, against a tight reference.

mod measure;

use std::sync::Arc;
use std::time::Instant;

use super::arguments::CompareArguments;
use super::commands::Script;
use super::console::Console;
use super::{Failure, Outcome, table};
use crate::error::{Error, ErrorKind, Result};
use crate::export::{Figure, Panel, Series};
use crate::model::{Settings, Value};
use crate::ode::Method;
use crate::script::{Message, Options, Session};
use crate::text::{count, rounded, short};
use crate::thresholds::MIN_BODIES_FOR_LOOSE_REFERENCE;
use crate::world::World;
use measure::{Ending, FRAMES, Reference, Sample, Sampler};

struct Comparison<'a> {
    arguments: &'a CompareArguments,
    script: Script,
    /// Without `print`, and without the warnings that the first set-up has shown.
    quiet: Options,
    /// The settings that all runs share.
    pinned: Vec<(&'static str, Value)>,
}

pub(super) fn compare(arguments: &CompareArguments, console: &Arc<Console>) -> Outcome {
    for (name, values) in [
        ("dt", &arguments.dt[..]),
        ("rtol", &arguments.rtol),
        ("rtol", arguments.reference.as_slice()),
        ("duration", arguments.duration.as_slice()),
    ] {
        let check = |&value: &f64| Settings::default().set(name, &value.into(), &Default::default());
        values.iter().try_for_each(check).map_err(Failure::Usage)?;
    }
    for path in &arguments.out {
        Figure::is_png(path).map_err(Failure::Usage)?;
        crate::platform::files::temporary_beside(path)?;
    }
    let options = Options {
        files: crate::platform::files::Grant::all_but(&arguments.out),
        ..console.script_options(&arguments.script)
    };
    let (script, quiet) =
        (Script::read(&arguments.scene)?, Options { on_message: Arc::new(drop), ..options.clone() });
    let warns = console.clone();
    let on_message = move |message| {
        if let Message::Warning(warning) = message {
            warns.print_error(warning)
        }
    };
    let mut scene = Session::new(Options { on_message: Arc::new(on_message), ..options });
    script.run_in(&mut scene)?;
    scene.check_params(false).map_err(Failure::Usage)?;
    let world = &scene.world;
    let own_length = if world.stays_as_set_up() { world.time() } else { world.settings().duration() };
    let fps = Some(FRAMES as f64 / arguments.duration.unwrap_or(own_length)).filter(|fps| fps.is_normal());
    let numbers = [("duration", arguments.duration), ("fps", fps)];
    let numbers = numbers.into_iter().filter_map(|(name, x)| Some((name, x?.into())));
    let pinned = numbers.chain([("sampling", "interpolate".into())]).collect();
    let comparison = Comparison { arguments, script, quiet, pinned };
    let methods = arguments.integrators.iter().map(|name| Method::parse(name, &world.host.steppers));
    let methods = methods.collect::<Result<Vec<_>>>().map_err(Failure::Usage)?;
    let dt = world.settings().dt;
    let steps = if arguments.dt.is_empty() { vec![dt, dt / 2.0] } else { arguments.dt.clone() };

    // Only `on_step` and `max_stretch` make the true motion depend on dt.
    let own_steps = if world.acts_on_ticks() { &steps[..] } else { &steps[..1] };
    let references =
        own_steps.iter().map(|&dt| comparison.reference(world, dt)).collect::<Result<Vec<_>>>()?;
    let header = ["method", "dt", "rtol", "error", "energy drift", "evaluations", "seconds", "order"];
    let mut rows = vec![header.map(String::from).to_vec()];
    let mut all_series = Vec::new();
    for method in &methods {
        let mut series = Series { has_dots: true, ..Series::new(method.name(), []) };
        rows.extend(comparison.rows(method, &steps, &references, world, &mut series.points)?);
        all_series.push(series);
    }
    let Reference { ending, rtol } = &references[0];
    let (time, bodies) = (short(ending.time), count(ending.last.bodies.len(), "body"));
    console.say(format!(
        "t = {time}: {bodies}, against {} with rtol = {}",
        ending.stats.method,
        short(*rtol)
    ));
    console.say(table::align(&rows).join("\n"));
    let labels = ["work (evaluations of the forces)", "largest error (m, m/s)"].map(String::from);
    let panel = Panel { labels, is_log: [true; 2], series: all_series, ..Panel::default() };
    let figure = Figure::new(comparison.script.title(), vec![panel]);
    Ok(arguments.out.iter().try_for_each(|path| figure.save(path))?)
}

impl Comparison<'_> {
    /// The error says at what time the world stood.
    fn run(&self, settings: &[(&str, Value)]) -> Result<Ending, (Error, f64)> {
        let mut session = Session::new(self.quiet.clone());
        self.run_in(&mut session, settings).map_err(|error| (error, session.world.time()))
    }

    fn run_in(&self, session: &mut Session, settings: &[(&str, Value)]) -> Result<Ending> {
        for (name, value) in settings.iter().chain(&self.pinned) {
            session.world.pin(name, value.clone())?;
        }
        let sampler = Arc::new(Sampler::default());
        session.world.observer = Some(sampler.clone());
        let mut start = Instant::now();
        self.script.run_in(session)?;
        let world = &mut session.world;
        if !world.has_run() {
            start = Instant::now();
        }
        if !world.stays_as_set_up() {
            world.run_to_end()?;
        }
        let (seconds, frames) = (start.elapsed().as_secs_f64(), std::mem::take(&mut *sampler.samples()));
        Ok(Ending { time: world.time(), frames, last: Sample::of(world)?, stats: world.stats(), seconds })
    }

    fn reference(&self, scene: &World, dt: f64) -> Result<Reference> {
        let usual = if scene.body_count() < MIN_BODIES_FOR_LOOSE_REFERENCE { 1e-13 } else { 1e-7 };
        let rtol = self.arguments.reference.unwrap_or(usual);
        let settings = [
            ("integrator", "auto".into()),
            ("dt", dt.into()),
            ("rtol", rtol.into()),
            ("atol", Value::Unit),
            ("min_step", Value::Unit),
        ];
        let ending = self.run(&settings).map_err(|(error, _)| match error.kind() {
            ErrorKind::Diverged => error.reworded(|why| format!("the reference run failed: {why}")),
            _ => error,
        })?;
        if ending.last.numbers().next().is_none() {
            return Err(Error::invalid("the scene's `world` ends with no bodies to compare")
                .with_help("`compare` steps `world`, and not `solve_ode` or other worlds"));
        }
        Ok(Reference { ending, rtol })
    }

    /// A fixed method gets a row for each step, and an adaptive one for each tolerance. Each run adds its work and its error to `points`.
    fn rows(
        &self,
        method: &Method,
        steps: &[f64],
        references: &[Reference],
        scene: &World,
        points: &mut Vec<[f64; 2]>,
    ) -> Result<Vec<Vec<String>>> {
        let (steps, tolerances) = match method.is_adaptive() {
            true if self.arguments.rtol.is_empty() => (&steps[..references.len()], vec![None]),
            true => (&steps[..references.len()], self.arguments.rtol.iter().copied().map(Some).collect()),
            false => (steps, vec![None]),
        };
        let (mut rows, mut last) = (Vec::new(), None);
        let pairs = steps.iter().zip(references.iter().cycle());
        for ((&dt, reference), &rtol) in pairs.flat_map(|it| tolerances.iter().map(move |rtol| (it, rtol))) {
            let mut settings = vec![("integrator", method.name().into()), ("dt", dt.into())];
            settings.extend(rtol.into_iter().flat_map(|rtol| [("rtol", rtol.into()), ("atol", Value::Unit)]));
            let outcome = self.run(&settings);
            let is_adaptive = outcome.as_ref().map_or(method.is_adaptive(), |ending| {
                Method::parse(&ending.stats.method, &scene.host.steppers).is_ok_and(|used| used.is_adaptive())
            });
            let rtol = rtol.or(scene.setting("rtol")?.as_f64()).filter(|_| is_adaptive);
            let step = (!is_adaptive || references.len() > 1).then_some(dt);
            let mut row = vec![method.name().into(), cell(step, short), cell(rtol, short)];
            match outcome {
                Ok(ending) => {
                    let (error, is_clear) = reference.error_of(&ending);
                    points.extend(error.map(|error| [ending.stats.evaluations as f64, error]));
                    let now = error.filter(|_| is_clear && !is_adaptive).map(|error| (dt, error));
                    let order = std::mem::replace(&mut last, now)
                        .zip(now)
                        .map(|(then, now)| (then.1 / now.1).ln() / (then.0 / now.0).ln());
                    row.extend([
                        cell(error, |error| format!("{error:.1e}")),
                        format!("{:+.1e}", reference.drift_of(&ending)),
                        ending.stats.evaluations.to_string(),
                        rounded(ending.seconds, 2),
                        cell(order.filter(|order| order.is_finite()), |order| format!("{order:.2}")),
                    ]);
                }
                Err((error, _)) if error.kind() == ErrorKind::Interrupted => return Err(error),
                Err((error, time)) => {
                    last = None;
                    let how = if error.kind() == ErrorKind::Diverged { "diverged" } else { "failed" };
                    row.push(format!("{how} after t = {}: {}", short(time), error.message()));
                }
            }
            rows.push(row);
        }
        Ok(rows)
    }
}

fn cell(number: Option<f64>, show: fn(f64) -> String) -> String {
    number.map_or_else(|| "-".into(), show)
}
