//! What `solve_ode` and `solve_bvp` return.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use rhai::{Dynamic, Map};

use super::world::map_of;
use crate::kernel::{Scalar, tracking};
use crate::model::Value;
use crate::ode::{Solution, Stats};
use crate::script::api::{API, Api, Receiver};
use crate::script::builtins::{Form, Math};
use crate::script::{convert, running};
use crate::sensitivity::{TrackedSolution, unsupported};
use crate::text;

#[derive(Clone)]
pub(in crate::script) struct SolutionValue(Arc<Parts>);

struct Parts {
    solution: Solution,
    form: Form,
    is_compiled: bool,
    /// With the number of its tape, and its `times`.
    tracked: OnceLock<(u64, TrackedSolution, Option<Vec<Scalar>>)>,
    /// Each property once it has been read, shared so that `s.y[i]` does not copy them all.
    properties: [OnceLock<Dynamic>; PROPERTIES.len()],
}

impl Parts {
    fn tracked(&self) -> Option<&TrackedSolution> {
        self.tracked.get().filter(|it| it.0 == tracking::epoch()).map(|it| &it.1)
    }

    /// Each time that it reports.
    fn times(&self) -> Vec<Scalar> {
        let (times, asked) =
            (self.solution.times(), self.tracked().and(self.tracked.get()).and_then(|it| it.2.as_ref()));
        match (asked, self.tracked()) {
            (Some(asked), _) => {
                asked.iter().zip(times).map(|(asked, &time)| asked.with_value(time)).collect()
            }
            (_, Some(tracked)) => {
                tracked.nodes().zip(times).map(|(node, &time)| node.t.with_value(time)).collect()
            }
            _ => times.iter().map(|&time| time.into()).collect(),
        }
    }

    fn state(&self, numbers: impl IntoIterator<Item = Scalar>) -> Dynamic {
        self.form.build(&mut numbers.into_iter()).to_dynamic().unwrap_or_default()
    }

    /// The state at a time, where it has these values.
    fn at(&self, time: Scalar, values: &[f64]) -> Dynamic {
        let tracked = self.tracked().and_then(|it| it.at(time, values).map_err(tracking::lose).ok());
        tracked.map_or_else(|| self.form.to_dynamic(values), |numbers| self.state(numbers))
    }
}

fn float(number: Scalar) -> Dynamic {
    Math::Float(number).to_dynamic().unwrap_or_default()
}

type Getter = fn(&Parts) -> Dynamic;

const PROPERTIES: [(&str, &str, Getter); 5] = [
    ("t", "`t` is the `times` option, or else each step's start and end. `y` is the state at each.", |it| {
        it.times().into_iter().map(float).collect()
    }),
    ("y", "", |it| {
        it.times().into_iter().zip(it.solution.states()).map(|(time, state)| it.at(time, state)).collect()
    }),
    ("last", "The state where it ends.", |it| {
        it.at(it.tracked().map_or(Scalar::ZERO, |tracked| tracked.last.t), it.solution.last())
    }),
    (
        "events",
        "`#{index, t, y}` for each event, in order of time. `y` is the state before its action.",
        |it| {
            let entry = |(place, event): (usize, &crate::ode::Crossing)| {
                let tracked = it.tracked().and_then(|tracked| tracked.events.get(place));
                let parts = [
                    ("index", Dynamic::from(event.index as i64)),
                    ("t", float(tracked.map_or(event.time.into(), |state| state.t))),
                    (
                        "y",
                        tracked.map_or_else(
                            || it.form.to_dynamic(&event.state),
                            |state| it.state(state.y.clone()),
                        ),
                    ),
                ];
                Dynamic::from(parts.into_iter().map(|(key, part)| (key.into(), part)).collect::<Map>())
            };
            it.solution.events().iter().enumerate().map(entry).collect()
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
        Self(Arc::new(Parts {
            solution,
            form,
            is_compiled,
            tracked: OnceLock::new(),
            properties: Default::default(),
        }))
    }

    pub(super) fn with_derivatives(self, tracked: Option<(TrackedSolution, Option<Vec<Scalar>>)>) -> Self {
        tracked
            .into_iter()
            .for_each(|(solution, times)| _ = self.0.tracked.set((tracking::epoch(), solution, times)));
        self
    }

    pub fn is_tracked(&self) -> bool {
        self.0.tracked().is_some()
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
            let given = args.take(0);
            let time = Math::from_argument(&given).and_then(|it| it.as_number()).filter(|it| it.is_tracked());
            let values = parts.solution.at(convert::number("t", &given)?)?;
            if time.is_some() && parts.tracked().is_none() {
                tracking::lose(
                    unsupported("the time in `at`, of a solution that has no other").at(args.origin()),
                );
            }
            Ok(parts.at(time.unwrap_or(convert::number("t", &given)?.into()), &values))
        },
    );
}
