//! Reads the data of a partial differential equation: numbers, closures and fields, for one species or for several.

use std::sync::{Arc, Mutex};

use rhai::{Array, Dynamic};
use smallvec::{SmallVec, smallvec};

use super::fields::FieldValue;
use crate::error::{Error, Result};
use crate::model::Signature;
use crate::numerics::{Variable, VectorFunction};
use crate::pde::{Boundary, Field, Quantity, Reaction, SIDES};
use crate::platform::threads::locked;
use crate::script::api::Args;
use crate::script::builtins::Form;
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::routine::Routine;

pub(super) const COORDINATES: [&str; 3] = ["x", "y", "t"];
const TIME: usize = 2;
static SIGNATURES: [Signature; 3] = [
    Signature { name: "field", parameters: &["x"] },
    Signature { name: "field", parameters: &["x", "y"] },
    Signature { name: "field", parameters: &COORDINATES },
];
static REACTIONS: [Signature; 4] = [
    Signature { name: "reaction", parameters: &["u"] },
    Signature { name: "reaction", parameters: &["u", "x"] },
    Signature { name: "reaction", parameters: &["u", "x", "y"] },
    Signature { name: "reaction", parameters: &["u", "x", "y", "t"] },
];
const MAX_SPECIES: usize = 1000;

pub(super) struct Reader<'a, 'b> {
    args: &'a Args<'b>,
    dimensions: usize,
    /// A point within the domain, and the time 0.
    inside: [f64; 3],
    /// Their count, if `initial` is an array.
    pub species: Option<usize>,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub fn new(args: &'a Args<'b>, domain: &[[f64; 2]], initial: Option<&Dynamic>) -> Result<Self> {
        let inside =
            [0, 1, TIME].map(|at| domain.get(at).map_or(0.0, |[low, high]| low + 0.437_1 * (high - low)));
        let mut reader = Self { args, dimensions: domain.len(), inside, species: None };
        reader.species = match initial {
            Some(initial) if initial.is_fnptr() => {
                reader.length_of_result(&reader.closure("initial", initial)?)?
            }
            Some(initial) => match initial.read_lock::<FieldValue>() {
                Some(field) => field.has_species().then(|| field.fields().len()),
                None => initial.read_lock::<Array>().map(|items| items.len()),
            },
            None => None,
        };
        match reader.species {
            Some(count) if !(1..=MAX_SPECIES).contains(&count) => Err(Error::invalid(format!(
                "`initial` must have from 1 to {MAX_SPECIES} items, one for each species, not {count}"
            ))),
            _ => Ok(reader),
        }
    }

    /// One for each species: from its own item of an array, or from what all share.
    fn each<T: Clone>(
        &self,
        name: &str,
        value: &Dynamic,
        read: impl Fn(&Dynamic, bool) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let items = value.read_lock::<Array>().filter(|_| self.species.is_some()).map(|items| items.clone());
        let each = match &items {
            Some(items) => {
                let each = items.iter().map(|item| read(&item.flatten_clone(), false));
                each.collect::<Result<Vec<_>>>()?.concat()
            }
            None => read(value, self.species.is_some())?,
        };
        match (&each[..], self.species.unwrap_or(1)) {
            (_, count) if each.len() == count => Ok(each),
            ([shared], count) if items.is_none() => Ok(vec![shared.clone(); count]),
            (_, count) => Err(Error::invalid(format!(
                "`{name}` is for {} species, and `initial` for {count}",
                each.len()
            ))
            .with_help("give one item for each species, or one value for all")),
        }
    }

    pub fn boundaries(&self, name: &str, value: &Dynamic) -> Result<Vec<Boundary>> {
        self.each(name, value, |value, may_be_array| {
            if !value.is_string() {
                return Ok(self.parts(name, value, may_be_array)?.into_iter().map(Boundary::Value).collect());
            }
            let is_periodic =
                convert::choice("boundary", value, &[("insulated", false), ("periodic", true)])?;
            Ok(vec![if is_periodic { Boundary::Periodic } else { Boundary::Insulated }])
        })
    }

    pub fn quantities(&self, name: &str, value: &Dynamic) -> Result<Vec<Quantity>> {
        self.each(name, value, |value, may_be_array| self.parts(name, value, may_be_array))
    }

    /// One, or one for each species of a field or each item of a closure's result.
    fn parts(&self, name: &str, value: &Dynamic, may_be_array: bool) -> Result<Vec<Quantity>> {
        if let Some(field) = value.read_lock::<FieldValue>() {
            let dimensions = self.dimensions;
            let quantity = |it: Field| Quantity::new(false, move |point, _| it.at(&point[..dimensions]));
            return Ok(field.fields().iter().cloned().map(quantity).collect());
        }
        if !value.is_fnptr() {
            let error = || convert::mismatch(name, &format!("a number or {}", self.forms()), value);
            return match convert::as_number(value) {
                Some(number) => Ok(vec![number.into()]),
                None if value.is_array() && self.species.is_none() => {
                    Err(error().with_help("for several species in time, give an array for `initial`"))
                }
                None => Err(error()),
            };
        }
        let found = self.closure(name, value)?;
        let length = if may_be_array { self.length_of_result(&found)? } else { None };
        let ((closure, slots), count) = (found, length.unwrap_or(1));
        let form = length.map_or(Form::Number, Form::numbers);
        let mut routine = Routine::new(closure, vec![Form::Number; slots.len()], form);
        let features = routine.features(&slots.iter().map(|&slot| Variable::Axis(slot)).collect::<Vec<_>>());
        let routine = Arc::new(Mutex::new(routine));
        let part = |row: usize| {
            let (routine, slots) = (routine.clone(), slots.clone());
            let quantity = Quantity::new(slots.contains(&TIME), move |[x, y], t| {
                let numbers: SmallVec<[f64; 3]> = slots.iter().map(|&slot| [x, y, t][slot]).collect();
                let mut values: SmallVec<[f64; 4]> = smallvec![0.0; count];
                locked(&routine).evaluate(&[], &numbers, &mut values).map(|()| values[row])
            });
            quantity.with_features(features.clone())
        };
        Ok((0..count).map(part).collect())
    }

    fn forms(&self) -> &'static str {
        if self.dimensions == 1 { "`|x| ..`" } else { "`|x, y| ..`" }
    }

    /// If it gives an array. Where it fails, the solver will tell.
    fn length_of_result(&self, (closure, slots): &(Closure, Vec<usize>)) -> Result<Option<usize>> {
        match closure.invoke_purely(slots.iter().map(|&slot| self.inside[slot].into())) {
            Ok(result) => Ok(result.read_lock::<Array>().map(|items| items.len())),
            Err(error) => error.unless_fatal().map(|_| None),
        }
    }

    /// The closure, with the first of these signatures that fits it.
    fn fitting(&self, name: &str, value: &Dynamic, signatures: &'static [Signature]) -> Option<Closure> {
        signatures.iter().find_map(|it| Closure::for_solver(self.args, name, value.clone(), it).ok())
    }

    /// With which of x, y and t each parameter is.
    fn closure(&self, name: &str, value: &Dynamic) -> Result<(Closure, Vec<usize>)> {
        let misfit = || {
            Error::invalid(format!("the closure of `{name}` does not fit the domain"))
                .with_help(format!("write {}; a side or a source in time may also take `t`", self.forms()))
        };
        let closure = self.fitting(name, value, &SIGNATURES).ok_or_else(misfit)?;
        let names = parameters(&closure);
        if names.contains(&"u") && ["source", "diffusivity", "speed"].contains(&name) {
            return Err(Error::invalid(format!("`{name}` is given the place, and not the field `u`"))
                .with_help(format!(
                    "`solve_diffusion` and `solve_wave` take a term in u as `reaction: |u| ..`; for the place, write {}",
                    self.forms()
                ))
                .at(closure.place()));
        }
        // At the end of a line x is fixed, so another name more likely means the time.
        let is_doubtful = SIDES.contains(&name) && names.len() == 1 && self.dimensions == 1;
        let slots = self.slots(&names, !is_doubtful).ok_or_else(|| misfit().at(closure.place()))?;
        Ok((closure, slots))
    }

    /// Which of x, y and t each parameter is: by its name if all have those names, and else by its place.
    fn slots(&self, names: &[&str], may_go_by_place: bool) -> Option<Vec<usize>> {
        let all = if self.dimensions == 1 { &[0, TIME][..] } else { &[0, 1, TIME] };
        match names.iter().map(|name| coordinate(name)).collect::<Option<Vec<_>>>() {
            Some(slots) => slots.iter().all(|slot| all.contains(slot)).then_some(slots),
            None => all
                .get(..names.len())
                .filter(|slots| may_go_by_place && slots.len() >= self.dimensions)
                .map(Vec::from),
        }
    }

    pub fn reaction(&self, value: &Dynamic) -> Result<Reaction> {
        let place = if self.dimensions == 1 { "x" } else { "x, y" };
        let forms = format!("`|u| ..`, `|u, {place}| ..` or `|u, {place}, t| ..`");
        let closure = self.fitting("reaction", value, &REACTIONS);
        let closure = closure.ok_or_else(|| convert::mismatch("reaction", &forms, value))?;
        let (names, count) = (parameters(&closure), self.species.unwrap_or(1));
        // Neither `|x, u|`, nor `|u, v|` for two species.
        let is_misnamed = names[1..].contains(&"u");
        let slots =
            self.slots(&names[1..], names.len() != count).filter(|_| !is_misnamed).ok_or_else(|| {
                let species = if count > 1 { "; the species are `u[0]`, `u[1]` and so on" } else { "" };
                Error::invalid("`reaction` takes the field first, and then the place and the time")
                    .with_help(format!("write {forms}{species}"))
                    .at(closure.place())
            })?;
        let form = self.species.map_or(Form::Number, Form::numbers);
        let parameters = [vec![form.clone()], vec![Form::Number; slots.len()]].concat();
        let mut routine = Routine::new(closure, parameters, form);
        let variables =
            std::iter::repeat_n(Variable::Unknown, count).chain(slots.iter().map(|&it| Variable::Axis(it)));
        Ok(Reaction {
            features: routine.features(&variables.collect::<Vec<_>>()),
            varies_in_time: slots.contains(&TIME),
            function: Arc::new(Mutex::new(ScriptReaction { routine, slots, arguments: Vec::new() })),
        })
    }
}

fn parameters(closure: &Closure) -> Vec<&str> {
    let own = &closure.def.params[closure.pointer.curry().len()..];
    own.iter().map(|name| name.trim_start_matches('_')).collect()
}

fn coordinate(name: &str) -> Option<usize> {
    COORDINATES.iter().position(|&known| name == known).or((name == "time").then_some(TIME))
}

/// It is given x, y and t, and its closure takes u and then some of those.
struct ScriptReaction {
    routine: Routine,
    slots: Vec<usize>,
    arguments: Vec<f64>,
}

impl ScriptReaction {
    fn arrange(&mut self, given: &[f64], u: &[f64]) {
        self.arguments.clear();
        self.arguments.extend(u.iter().copied().chain(self.slots.iter().map(|&slot| given[slot])));
    }
}

impl VectorFunction for ScriptReaction {
    fn evaluate(&mut self, given: &[f64], u: &[f64], out: &mut [f64]) -> Result<()> {
        self.arrange(given, u);
        self.routine.evaluate(&[], &self.arguments, out)
    }

    fn exact_jacobian(&mut self, given: &[f64], u: &[f64], visit: &mut dyn FnMut(usize, usize, f64)) -> bool {
        self.arrange(given, u);
        self.routine.exact_jacobian(&[], &self.arguments, &mut |row, column, slope| {
            if column < u.len() {
                visit(row, column, slope);
            }
        })
    }
}
