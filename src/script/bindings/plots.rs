//! `plot`: from a script's values to a figure.

use rhai::{Array, Dynamic, GlobalRuntimeState, Map};

use super::{FieldValue, SolutionValue};
use crate::check::non_negative;
use crate::error::{Error, Result};
use crate::export::{Figure, Heat, Panel, Series, labelled};
use crate::model::{Exhibit, Role, Signature};
use crate::ode::Solution;
use crate::platform::files::Grant;
use crate::script::api::Api;
use crate::script::builtins::Form;
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::curves::{Kind, ScriptCurve};
use crate::script::options::OptionMap;
use crate::script::running;
use crate::text;

const FUNCTION: Signature = Signature { name: "plot", parameters: &["x"] };
const OPTIONS: [&str; 10] =
    ["title", "x_label", "y_label", "labels", "log_x", "log_y", "equal", "style", "width", "height"];
const SAMPLES: usize = 1000;

pub(super) fn register(api: &mut Api) {
    api.section("Plots");
    api.function(
        "plot(path, x, y?, options?)",
        "Writes an .svg or a .png, and shows it in the player. `y` is an array of numbers or of vectors, a closure of x, or an array or a map of such series. A series may be `#{x, y, errors, style, size}`, with error bars and an x of its own, and then needs no x before it. In place of `x` and `y` it takes a curve, a solution, a field, a matrix, what `recorded` gives, or an array of values or points. The options are `#{title, x_label, y_label, labels, log_x, log_y, equal, style: \"lines\" | \"points\" | \"both\", width, height}`.",
        |args| {
            let (given, runtime) = (args.take(0), running::runtime()?);
            let (name, is_shown) = (convert::string("path", &given)?, runtime.options.keeps_exhibits);
            // The playground has no files.
            let is_written = !is_shown || !matches!(runtime.options.files, Grant::Nothing);
            let path = is_written.then(|| convert::path_to_write(&given)).transpose()?;
            Figure::is_png(name.as_ref())?;
            let figure = figure(args.values.split_off(1), args.context.global_runtime_state())?;
            if is_shown {
                runtime.host.exhibit(Exhibit::Figure { path: name, svg: figure.to_svg()? });
            }
            path.map_or(Ok(()), |path| figure.save(&path)).map(Dynamic::from)
        },
    );
}

/// From the arguments that follow the path.
pub(in crate::script) fn figure(mut values: Vec<Dynamic>, state: &GlobalRuntimeState) -> Result<Figure> {
    let is_series = |(key, value): (&rhai::Identifier, &Dynamic)| {
        (value.is_array() && key != "labels") || value.is_fnptr() || value.is_map()
    };
    let is_options = |value: &Dynamic| value.read_lock::<Map>().is_some_and(|map| !map.iter().any(is_series));
    let has_options = values.len() == 3 || (values.len() == 2 && is_options(&values[1]));
    let mut options = OptionMap::new(values.pop_if(|_| has_options).unwrap_or_default(), &OPTIONS)?;
    let style = options.read("style", read_style)?;
    let mut panel = match &values[..] {
        [own] if has_own_series(own) => lines(["x", "y"], series_of("", &[], own, style, state)?),
        [thing] => {
            let mut panel = panel_of(thing, style.is_some_and(|(_, has_dots)| has_dots))?;
            set_style(&mut panel.series, style);
            panel
        }
        [x, y] => lines(["x", "y"], series_of("", &convert::numbers("x", x)?, y, style, state)?),
        _ => return Err(Error::invalid("a plot takes one thing, or x and y; and then its options")),
    };
    for (axis, [label, log]) in [["x_label", "log_x"], ["y_label", "log_y"]].into_iter().enumerate() {
        panel.labels[axis] = options.read(label, convert::string)?.unwrap_or(panel.labels[axis].clone());
        panel.is_log[axis] = options.read(log, convert::boolean)?.unwrap_or(false);
    }
    panel.is_equal = options.read("equal", convert::boolean)?.unwrap_or(panel.is_equal);
    if let Some(labels) = options.take("labels").map(convert::one_or_many) {
        if labels.len() != panel.series.len() {
            let (given, needed) = (text::count(labels.len(), "name"), panel.series.len());
            return Err(Error::invalid(format!("`labels` has {given}, and the plot has {needed} series")));
        }
        panel.series.iter_mut().zip(labels).for_each(|(series, label)| series.name = label.to_string());
    }
    warn_of_gaps(&panel)?;
    let mut figure = Figure::new(options.read("title", convert::string)?.unwrap_or_default(), vec![panel]);
    for (side, name) in figure.size.iter_mut().zip(["width", "height"]) {
        let Some(pixels) = options.read(name, convert::count)? else { continue };
        if !(250..=4000).contains(&pixels) {
            return Err(Error::invalid(format!("`{name}` must be from 250 to 4000 pixels, not {pixels}")));
        }
        *side = pixels as u32;
    }
    Ok(figure)
}

/// Whether it has a line, and whether it has dots.
type Style = (bool, bool);

fn read_style(name: &str, value: &Dynamic) -> Result<Style> {
    convert::choice(
        name,
        value,
        &[("lines", (true, false)), ("points", (false, true)), ("both", (true, true))],
    )
}

fn set_style(all: &mut [Series], style: Option<Style>) {
    all.iter_mut().for_each(|series| {
        (series.has_line, series.has_dots) = style.unwrap_or((series.has_line, series.has_dots))
    });
}

const SERIES_KEYS: [&str; 5] = ["x", "y", "errors", "style", "size"];

/// Whether it is a map that describes one series. One with only `x` and `y` could name two, where x is given beside it.
fn is_own_series(value: &Dynamic, may_name_series: bool) -> bool {
    let has = |map: &Map, keys: &[&str]| keys.iter().any(|key| map.contains_key(*key));
    value.read_lock::<Map>().is_some_and(|map| {
        let has_options =
            map.contains_key("errors") && map.keys().all(|key| SERIES_KEYS.contains(&key.as_str()));
        let has_style = SERIES_KEYS[3..]
            .iter()
            .any(|key| map.get(*key).is_some_and(|it| !it.is_array() && !it.is_fnptr()));
        has(&map, &["y"]) && (!may_name_series || has_options || has_style)
    })
}

/// Whether it is such a map, or an array or a map of those.
fn has_own_series(value: &Dynamic) -> bool {
    let is_own = |item: &Dynamic| is_own_series(item, false);
    let in_array = || value.read_lock::<Array>().is_some_and(|items| items.iter().any(is_own));
    is_own(value) || in_array() || value.read_lock::<Map>().is_some_and(|map| map.values().any(is_own))
}

fn own_series(
    name: &str,
    x: &[f64],
    given: Dynamic,
    style: Option<Style>,
    state: &GlobalRuntimeState,
) -> Result<Vec<Series>> {
    let mut options = OptionMap::new(given, &SERIES_KEYS)?;
    let x = options.read("x", convert::numbers)?.unwrap_or_else(|| x.into());
    if x.is_empty() {
        return Err(Error::invalid("this series needs an `x`"));
    }
    let errors = options.read("errors", |name, value| match convert::as_number(value) {
        Some(error) => Ok(vec![error; x.len()]),
        None => convert::numbers(name, value),
    })?;
    if let Some(errors) = errors.as_ref().filter(|it| it.len() != x.len()) {
        let (numbers, given) = (text::count(x.len(), "number"), errors.len());
        return Err(Error::invalid(format!(
            "the lengths do not match: `x` has {numbers}, and `errors` has {given}"
        )));
    }
    errors.iter().flatten().try_for_each(|&error| non_negative("errors", error).map(drop))?;
    let size = options.number("size")?;
    if let Some(size) = size.filter(|size| !(0.1..=100.0).contains(size)) {
        return Err(Error::invalid(format!(
            "`size` must be from 0.1 to 100 pixels, not {}",
            text::exact(size)
        )));
    }
    let style = options.read("style", read_style)?.or(style).or(errors.as_ref().map(|_| (false, true)));
    let mut all = series_of(name, &x, &options.take("y").unwrap_or_default(), style, state)?;
    all.iter_mut()
        .for_each(|series| (series.errors, series.size) = (errors.clone().unwrap_or_default(), size));
    Ok(all)
}

fn warn_of_gaps(panel: &Panel) -> Result<()> {
    if panel.heat.is_some() && panel.is_log.contains(&true) {
        return Err(Error::invalid("a heat map has no logarithmic axes"));
    }
    let is_shown = |point: &&[f64; 2]| {
        (0..2).all(|axis| point[axis].is_finite() && (point[axis] > 0.0 || !panel.is_log[axis]))
    };
    let points = || panel.series.iter().flat_map(|series| &series.points);
    let why = if panel.is_log.contains(&true) {
        "not finite, or not positive on a logarithmic axis"
    } else {
        "not finite"
    };
    match points().count() - points().filter(is_shown).count() {
        _ if panel.heat.is_none() && points().next().is_none() => {
            Err(Error::invalid("there is nothing to plot: no series has a point"))
        }
        0 => Ok(()),
        count => running::runtime().map(|it| {
            it.host
                .warn(Error::invalid(format!("the plot leaves out {}: {why}", text::count(count, "point"))))
        }),
    }
}

fn lines(labels: [&str; 2], series: Vec<Series>) -> Panel {
    Panel { labels: labels.map(String::from), series, ..Panel::default() }
}

/// The ends of so many equal steps.
pub(super) fn evenly([from, to]: [f64; 2], steps: usize) -> impl Iterator<Item = f64> {
    (0..=steps)
        .map(move |index| if index == steps { to } else { from + (to - from) * index as f64 / steps as f64 })
}

/// The steps of a high order are far apart, so it is read between them too, unless only its own times are wanted.
pub(super) fn states_of(solution: &Solution, at_own_times: bool) -> (Vec<f64>, Vec<Vec<f64>>) {
    let start = solution.times().first().filter(|_| !at_own_times);
    let between = start.into_iter().flat_map(|&start| evenly([start, solution.end()], SAMPLES));
    let mut times: Vec<f64> = between.chain(solution.times().iter().copied()).collect();
    times.sort_by(f64::total_cmp);
    match times.iter().map(|&time| solution.at(time)).collect::<Result<Vec<_>>>() {
        Ok(states) => (times, states),
        Err(_) => (solution.times().into(), solution.states().map(Vec::from).collect()),
    }
}

pub(super) fn panel_of(thing: &Dynamic, has_dots: bool) -> Result<Panel> {
    if let Some(curve) = ScriptCurve::of(thing) {
        let points = curve.curve.sample(SAMPLES + 1)?;
        let values: Vec<Dynamic> = points.into_iter().map(|point| curve.kind.to_dynamic(point)).collect();
        return match curve.kind {
            Kind::Number => by_parts("", &evenly(curve.curve.domain(), SAMPLES).collect::<Vec<_>>(), &values)
                .map(|series| lines(["u", "value"], series)),
            Kind::Vector => {
                Ok(path_through(&values.iter().filter_map(convert::as_vector).collect::<Vec<_>>()))
            }
            Kind::Rotation => Err(Error::invalid("a curve of rotations has no plot")
                .with_help("plot `|u| curve.at(u).angle()` over some u")),
        };
    }
    if let Some(solution) = thing.read_lock::<SolutionValue>() {
        let (solution, form) = solution.parts();
        let (times, states) = states_of(solution, has_dots);
        let name = if *form == Form::Number { "" } else { "y" };
        return Ok(lines(["t", "y"], columns(name, form, &times, &states)));
    }
    if let Some(field) = thing.read_lock::<FieldValue>() {
        let each = field.fields().iter().map(|field| field.values()).collect::<Result<Vec<_>>>()?;
        let nodes = field.0.nodes();
        let series = |(index, values): (usize, &Vec<f64>)| {
            let name = if field.has_species() { format!("u[{index}]") } else { String::new() };
            Series::new(name, nodes[0].iter().zip(values).map(|(&x, &u)| [x, u]))
        };
        return Ok(match (&nodes[..], &each[..]) {
            ([_], _) => lines(["x", "u"], each.iter().enumerate().map(series).collect()),
            ([across, up], [values]) => heat(
                [across, up].map(|nodes| [nodes[0], nodes[nodes.len() - 1]]),
                values.chunks(up.len()).map(Vec::from).collect(),
                ["x", "y"],
            ),
            _ => Err(Error::invalid("a plot shows one species on a rectangle")
                .with_help("give it `field.species(0)`"))?,
        });
    }
    if let Some(m) = thing.read_lock::<crate::script::builtins::MatrixValue>() {
        let values = (0..m.cols).map(|col| (0..m.rows()).map(|row| m.at(row, col)).collect()).collect();
        let ranges = [m.cols, m.rows()].map(|count| [0.0, (count - 1).max(1) as f64]);
        return Ok(heat(ranges, values, ["column", "row"]));
    }
    if let Some((times, values)) =
        thing.read_lock::<Map>().and_then(|map| Some((map.get("t")?.clone(), map.get("values")?.clone())))
    {
        let unit = running::current_world()?.with(|world| Ok(world.units().time)).unwrap_or_default();
        return by_parts("", &convert::numbers("t", &times)?, &convert::array("values", values)?)
            .map(|series| lines([&labelled("time", &unit), "value"], series));
    }
    let expected = || {
        convert::mismatch("x", "an array, a curve, a solution or a field", thing)
            .with_help("for a closure, give the x values first: `linspace(0, 1, 200), |x| ..`")
    };
    let items = thing.read_lock::<Array>().ok_or_else(expected)?;
    match items.iter().map(convert::as_vector).collect::<Option<Vec<_>>>() {
        Some(points) => Ok(path_through(&points)),
        None => by_parts("", &(0..items.len()).map(|index| index as f64).collect::<Vec<_>>(), &items)
            .map(|series| lines(["index", "value"], series)),
    }
}

fn heat(ranges: [[f64; 2]; 2], values: Vec<Vec<f64>>, labels: [&str; 2]) -> Panel {
    Panel { heat: Some(Heat { ranges, values }), ..lines(labels, Vec::new()) }
}

/// Seen along the axis on which it spreads least.
fn path_through(points: &[crate::geometry::Vec3]) -> Panel {
    let spread =
        |axis: usize| crate::numerics::largest(points.iter().map(|point| point[axis] - points[0][axis]));
    let axes = [[0, 1], [0, 2], [2, 1]]
        .into_iter()
        .min_by(|a, b| spread(3 - a[0] - a[1]).total_cmp(&spread(3 - b[0] - b[1])))
        .unwrap_or([0, 1]);
    let (series, sizes) =
        (Series::new("", points.iter().map(|point| axes.map(|axis| point[axis]))), axes.map(spread));
    Panel {
        is_equal: (0.05..20.0).contains(&(sizes[0] / sizes[1])),
        ..lines(axes.map(|axis| ["x", "y", "z"][axis]), vec![series])
    }
}

fn series_of(
    name: &str,
    x: &[f64],
    y: &Dynamic,
    style: Option<Style>,
    state: &GlobalRuntimeState,
) -> Result<Vec<Series>> {
    let each = |named: Vec<(String, Dynamic)>| {
        let one = |(name, y): &(String, Dynamic)| match is_own_series(y, false) {
            true => own_series(name, x, y.flatten_clone(), style, state),
            false => series_of(name, x, y, style, state),
        };
        named.iter().map(one).collect::<Result<Vec<_>>>().map(|all| all.into_iter().flatten().collect())
    };
    let styled = |values: &[Dynamic]| {
        let mut all = by_parts(name, x, values)?;
        set_style(&mut all, style);
        Ok(all)
    };
    if y.is_fnptr() {
        let (runtime, pointer) = (running::runtime()?, convert::closure("y", y.flatten_clone())?);
        let closure = Closure::new(&runtime, pointer, Some(Role::Routine(&FUNCTION)), state)?;
        return styled(&x.iter().map(|&x| closure.invoke([x.into()])).collect::<Result<Vec<_>>>()?);
    }
    if is_own_series(y, !x.is_empty()) {
        return own_series(name, x, y.flatten_clone(), style, state);
    }
    if let Some(map) = y.read_lock::<Map>().map(|map| map.clone()).filter(|_| name.is_empty()) {
        return each(map.into_iter().map(|(key, y)| (key.into(), y)).collect());
    }
    let items = convert::items(y, false)
        .ok_or_else(|| convert::mismatch("y", "an array, a closure, or a map of those", y))?;
    let is_series =
        |item: &Dynamic| item.is_fnptr() || item.is_map() || (items.len() != x.len() && item.is_array());
    if name.is_empty() && !items.is_empty() && items.iter().all(is_series) {
        return each(items.into_iter().enumerate().map(|(index, y)| (format!("y[{index}]"), y)).collect());
    }
    styled(&items)
}

/// A series for each number of the values, which are all of one form.
fn by_parts(name: &str, x: &[f64], values: &[Dynamic]) -> Result<Vec<Series>> {
    if values.len() != x.len() {
        let (numbers, whose) = (text::count(x.len(), "number"), if name.is_empty() { "y" } else { name });
        let why = format!("`x` has {numbers}, and `{whose}` has {}", values.len());
        return Err(Error::invalid(format!("the lengths do not match: {why}")));
    }
    let form =
        values.first().map_or(Ok(Form::Number), |first| Form::read("y[0]", first).map(|read| read.0))?;
    let read = |(index, value)| {
        form.numbers_of(value).ok_or_else(|| {
            convert::mismatch(&format!("y[{index}]"), &format!("{}, as the first is", form.describe()), value)
        })
    };
    let name = if name.is_empty() && matches!(form, Form::Array(_)) { "y" } else { name };
    Ok(columns(name, &form, x, &values.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?))
}

fn columns(name: &str, form: &Form, x: &[f64], rows: &[Vec<f64>]) -> Vec<Series> {
    let column = |(index, name): (usize, String)| {
        Series::new(name, x.iter().zip(rows).map(|(&x, row)| [x, row[index]]))
    };
    part_names(name, form).into_iter().enumerate().map(column).collect()
}

fn part_names(name: &str, form: &Form) -> Vec<String> {
    match form {
        Form::Number => vec![name.into()],
        Form::Vector => {
            ["x", "y", "z"].map(|axis| format!("{name}.{axis}").trim_start_matches('.').into()).into()
        }
        Form::Matrix { rows, cols } => part_names(name, &Form::Array(vec![Form::numbers(*cols); *rows])),
        Form::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(index, item)| part_names(&format!("{name}[{index}]"), item))
            .collect(),
    }
}
