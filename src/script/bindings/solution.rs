//! What `solve_ode` and `solve_bvp` return.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use rhai::{Dynamic, Map};

use super::world::map_of;
use crate::model::Value;
use crate::ode::{Solution, Stats};
use crate::script::api::{API, Api, Receiver};
use crate::script::builtins::Form;
use crate::script::{convert, running};
use crate::text;

#[derive(Clone)]
pub(in crate::script) struct SolutionValue(Arc<Parts>);

struct Parts {
    solution: Solution,
    form: Form,
    is_compiled: bool,
    /// Each property once it has been read, shared so that `s.y[i]` does not copy them all.
    properties: [OnceLock<Dynamic>; PROPERTIES.len()],
}

type Getter = fn(&Parts) -> Dynamic;

const PROPERTIES: [(&str, &str, Getter); 5] = [
    ("t", "The `times`, or else the start and the end of each step; and the state at each.", |it| {
        it.solution.times().iter().copied().collect()
    }),
    ("y", "", |it| it.solution.states().map(|state| it.form.to_dynamic(state)).collect()),
    ("last", "The state where it ends.", |it| it.form.to_dynamic(it.solution.last())),
    (
        "events",
        "`#{index, t, y}` for each event, in order of time. `y` is the state before its action.",
        |it| {
            let entry = |event: &crate::ode::Crossing| {
                let parts = [
                    ("index", Dynamic::from(event.index as i64)),
                    ("t", event.time.into()),
                    ("y", it.form.to_dynamic(&event.state)),
                ];
                Dynamic::from(parts.into_iter().map(|(key, part)| (key.into(), part)).collect::<Map>())
            };
            it.solution.events().iter().map(entry).collect()
        },
    ),
    ("stats", "A map of `method`, `steps`, `rejected`, `evaluations` and `compiled`.", |it| {
        let entries =
            stats_entries(it.solution.stats()).into_iter().chain([("compiled", it.is_compiled.into())]);
        running::current_world().map(|slot| convert::to_dynamic(map_of(entries), &slot)).unwrap_or_default()
    }),
];

pub(super) fn stats_entries(stats: &Stats) -> [(&'static str, Value); 4] {
    let count = |n: u64| Value::Int(n as i64);
    [
        ("method", stats.method.as_str().into()),
        ("steps", count(stats.steps)),
        ("rejected", count(stats.rejected)),
        ("evaluations", count(stats.evaluations)),
    ]
}

impl SolutionValue {
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn new(solution: Solution, form: Form, is_compiled: bool) -> Self {
        Self(Arc::new(Parts { solution, form, is_compiled, properties: Default::default() }))
    }

    pub(super) fn parts(&self) -> (&Solution, &Form) {
        (&self.0.solution, &self.0.form)
    }

    pub fn describe(&self) -> String {
        let (solution, stats) = (&self.0.solution, self.0.solution.stats());
        let last = crate::script::display::show(&self.0.form.to_dynamic(solution.last()), Some(8));
        let (steps, end) = (text::count(stats.steps as usize, "step"), text::short(solution.end()));
        format!("solution by {} in {steps}, with y = {last} at t = {end}", stats.method)
    }
}

pub(super) fn register(api: &mut Api) {
    let this = TypeId::of::<SolutionValue>();
    api.custom_type::<SolutionValue>("solution");
    for (index, (name, doc, get)) in PROPERTIES.into_iter().enumerate() {
        api.document(&format!("solution.{name}"), doc);
        api.plain(&format!("get${name}"), &[this], Receiver::Borrowed, move |args| {
            running::holding(args[0], |SolutionValue(parts)| {
                Ok(parts.properties[index].get_or_init(|| get(parts).into_shared()).clone())
            })
        });
    }
    // Rhai falls back on the indexer for a property that it does not know.
    api.plain("index$get$", &[this, TypeId::of::<Dynamic>()], Receiver::Borrowed, |args| {
        Err(text::unknown("solution property", &args[1].to_string(), API.names_of("solution")))
    });
    api.method(
        "solution.at(t)",
        "The state at any time that it covers, from the method's dense output.",
        |SolutionValue(parts), args| {
            Ok(parts.form.to_dynamic(&parts.solution.at(convert::number("t", &args.take(0))?)?))
        },
    );
}
