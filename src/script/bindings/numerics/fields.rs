//! The wave, diffusion and Poisson equations, and the fields that solve them.

use std::any::TypeId;
use std::sync::{Arc, Mutex, OnceLock};

use rhai::{Dynamic, Map};

use super::{required, size};
use crate::error::{Error, Result};
use crate::numerics::VectorFunction;
use crate::pde::{Boundary, Equation, Field, Pde, Quantity, SIDES};
use crate::script::api::{API, Api, Args, Receiver};
use crate::script::builtins::Form;
use crate::script::closure::Closure;
use crate::script::convert;
use crate::script::freezing::freeze;
use crate::script::options::OptionMap;
use crate::script::routine::{Routine, with_world};
use crate::script::running;
use crate::text;
use crate::threads::locked;
use crate::world::Signature;

const COORDINATES: [&str; 3] = ["x", "y", "t"];
static SIGNATURES: [Signature; 3] = [
    Signature { name: "field", parameters: &["x"] },
    Signature { name: "field", parameters: &["x", "y"] },
    Signature { name: "field", parameters: &COORDINATES },
];

/// With each property once it has been read, shared so that `field.values[i]` does not copy them all.
#[derive(Clone)]
pub(in crate::script) struct FieldValue(pub Field, Arc<[OnceLock<Dynamic>; PROPERTIES.len()]>);

impl FieldValue {
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.1).addr()
    }
}

type Getter = fn(&Field) -> Result<Dynamic>;

const PROPERTIES: [(&str, &str, Getter); 4] = [
    ("time", "The time that it shows.", |field| Ok(field.time().into())),
    (
        "x",
        "The places of the nodes along each axis, and the values there: `values[i]`, or `values[i][j]` at `x[i]`, `y[j]`.",
        |field| Ok(field.nodes().remove(0).into_iter().collect()),
    ),
    ("y", "", |field| {
        let nodes = field
            .nodes()
            .into_iter()
            .nth(1)
            .ok_or_else(|| Error::invalid("a field on a line has no `y`").with_help("read `values`"));
        Ok(nodes?.into_iter().collect())
    }),
    ("values", "", |field| {
        let (values, row) = (field.values()?, |values: &[f64]| values.iter().copied().collect::<Dynamic>());
        Ok(field.nodes().get(1).map_or_else(|| row(&values), |up| values.chunks(up.len()).map(row).collect()))
    }),
];

pub(super) fn register(api: &mut Api) {
    api.section("Partial differential equations");
    api.function(
        "solve_poisson(options)",
        "∇·(D ∇u) = source, with `#{domain, n, boundary: 0, source: 0, diffusivity: 1, method, walks: 10000}`. `domain` is `[a, b]` or `[[a, b], [c, d]]`. `boundary` is a value, \"insulated\" or \"periodic\", or a map of those by `left`, `right`, `bottom` and `top`. A value is a number, `|x| ..` or `|x, y| ..`. The methods are \"finite_difference\", \"finite_element\", \"spectral\", \"variational\" and \"monte_carlo\".",
        |args| solve(args, Equation::Poisson, &["walks"]),
    );
    api.function(
        "solve_diffusion(options)",
        "uₜ = ∇·(D ∇u) + source, with `#{diffusivity, duration, initial: 0, integrator, dt}` too, by the first three methods. A side or the source may take `t`.",
        |args| solve(args, Equation::Diffusion, &["duration", "initial", "integrator", "dt"]),
    );
    api.function(
        "solve_wave(options)",
        "uₜₜ = speed² ∇²u + source, likewise, with `#{speed, velocity: 0}`.",
        |args| solve(args, Equation::Wave, &["duration", "initial", "velocity", "integrator", "dt"]),
    );

    let this = TypeId::of::<FieldValue>();
    api.custom_type::<FieldValue>("field");
    api.method(
        "field.at(x, y?)",
        "Its value. On a rectangle the point may also be a vector.",
        |FieldValue(field, _), args| {
            let point = match convert::as_vector(&args.values[0]).filter(|_| args.values.len() == 1) {
                Some(point) => vec![point.x, point.y],
                None => args
                    .values
                    .iter()
                    .zip(COORDINATES)
                    .map(|(value, name)| convert::number(name, value))
                    .collect::<Result<_>>()?,
            };
            field.at(&point).map(Dynamic::from)
        },
    );
    api.method(
        "field.at_time(t)",
        "The field at any time from 0 to the duration.",
        |FieldValue(field, _), args| field.at_time(convert::number("t", &args.take(0))?).map(wrap),
    );
    for (index, (name, doc, get)) in PROPERTIES.into_iter().enumerate() {
        api.document(&format!("field.{name}"), doc);
        api.plain(&format!("get${name}"), &[this], Receiver::Borrowed, move |args| {
            running::holding(args[0], |FieldValue(field, known)| match known[index].get() {
                Some(value) => Ok(value.clone()),
                None => get(field).map(|value| known[index].get_or_init(|| value.into_shared()).clone()),
            })
        });
    }
    // Rhai falls back on the indexer for a property that it does not know.
    api.plain("index$get$", &[this, TypeId::of::<Dynamic>()], Receiver::Borrowed, |args| {
        Err(text::unknown("field property", &args[1].to_string(), API.names_of("field")))
    });
}

fn wrap(field: Field) -> Dynamic {
    Dynamic::from(FieldValue(field, Arc::default()))
}

fn solve(args: &mut Args, equation: Equation, own: &[&str]) -> Result<Dynamic> {
    // A field reads its closures later too, and must see what they saw at first.
    freeze(&mut args.values)?;
    let (key, host) = (equation.coefficient(), running::runtime()?.host.clone());
    let mut options =
        OptionMap::new(args.take(0), &[&["domain", "n", "boundary", "method", "source", key], own].concat())?;
    let domain = domain(&required(&mut options, "domain", "[0, 1]")?)?;
    let reader = Reader { args, dimensions: domain.len() };
    let (coefficient, duration) = match equation {
        Equation::Poisson => (options.take(key).unwrap_or(1.0.into()), 0.0),
        _ => (
            required(&mut options, key, "1")?,
            convert::number("duration", &required(&mut options, "duration", "1")?)?,
        ),
    };
    let mut pde = Pde::new(equation, domain, reader.quantity(key, &coefficient)?, duration);
    let mut quantity = |key| options.read(key, |name, value| reader.quantity(name, value));
    (pde.source, pde.initial, pde.velocity) =
        (quantity("source")?.unwrap_or(pde.source), quantity("initial")?, quantity("velocity")?);
    match options.take("boundary") {
        Some(sides) if sides.is::<Map>() => {
            let mut sides = OptionMap::new(sides, &SIDES)?;
            for (side, name) in pde.sides.iter_mut().zip(SIDES) {
                *side = sides.read(name, |name, value| reader.boundary(name, value))?;
            }
        }
        Some(all) => pde.boundary = reader.boundary("boundary", &all)?,
        None => {}
    }
    pde.cells = options
        .take("n")
        .map(|n| convert::one_or_many(n).iter().map(|n| size("n", n)).collect())
        .transpose()?;
    pde.integrator =
        options.read("integrator", convert::plain)?.map(|method| method.to_method("integrator", &host));
    (pde.method, pde.dt, pde.walks) =
        (options.read("method", convert::string)?, options.number("dt")?, options.read("walks", size)?);
    (pde.seed, pde.context) = (with_world(|world| world.settings().seed.cast_unsigned()), host);
    pde.solve().map(wrap)
}

fn domain(value: &Dynamic) -> Result<Vec<[f64; 2]>> {
    let range = |value: &Dynamic| convert::pair("domain", value, "").ok();
    let ranges = range(value)
        .map(|one| vec![one])
        .or_else(|| convert::items(value, false)?.iter().map(range).collect());
    ranges.ok_or_else(|| convert::mismatch("domain", "[a, b] or [[a, b], [c, d]]", value))
}

struct Reader<'a, 'b> {
    args: &'a Args<'b>,
    dimensions: usize,
}

impl Reader<'_, '_> {
    fn boundary(&self, name: &str, value: &Dynamic) -> Result<Boundary> {
        if !value.is_string() {
            return self.quantity(name, value).map(Boundary::Value);
        }
        let is_periodic = convert::choice("boundary", value, &[("insulated", false), ("periodic", true)])?;
        Ok(if is_periodic { Boundary::Periodic } else { Boundary::Insulated })
    }

    fn quantity(&self, name: &str, value: &Dynamic) -> Result<Quantity> {
        let forms = if self.dimensions == 1 { "`|x| ..`" } else { "`|x, y| ..`" };
        if let Some(FieldValue(field, _)) = value.read_lock::<FieldValue>().map(|field| field.clone()) {
            let dimensions = self.dimensions;
            return Ok(Quantity::new(false, move |point, _| field.at(&point[..dimensions])));
        }
        if !value.is_fnptr() {
            return convert::as_number(value)
                .map(Quantity::from)
                .ok_or_else(|| convert::mismatch(name, &format!("a number or {forms}"), value));
        }
        let misfit = || {
            Error::invalid(format!("the closure of `{name}` does not fit the domain"))
                .with_help(format!("write {forms}; a side or a source in time may also take `t`"))
        };
        let closure = SIGNATURES
            .iter()
            .find_map(|it| Closure::lent(self.args, name, value.clone(), it).ok())
            .ok_or_else(misfit)?;
        let slots =
            self.slots(&closure, SIDES.contains(&name)).ok_or_else(|| misfit().at(closure.place()))?;
        let routine = Mutex::new(Routine::new(closure, vec![Form::Number; slots.len()], Form::Number));
        Ok(Quantity::new(slots.contains(&2), move |[x, y], t| {
            let (numbers, mut value): (smallvec::SmallVec<[f64; 3]>, _) =
                (slots.iter().map(|&slot| [x, y, t][slot]).collect(), [0.0]);
            locked(&routine).evaluate(&[], &numbers, &mut value).map(|()| value[0])
        }))
    }

    /// Which of x, y and t each parameter is: by its name if all have those names, and else by its place.
    fn slots(&self, closure: &Closure, is_side: bool) -> Option<Vec<usize>> {
        let (names, all) = (
            &closure.def.params[closure.pointer.curry().len()..],
            if self.dimensions == 1 { &[0, 2][..] } else { &[0, 1, 2] },
        );
        match names
            .iter()
            .map(|name| {
                COORDINATES
                    .iter()
                    .position(|known| name.trim_start_matches('_') == *known)
                    .or((name == "time").then_some(2))
            })
            .collect::<Option<Vec<_>>>()
        {
            Some(slots) => slots.iter().all(|slot| all.contains(slot)).then_some(slots),
            // At the end of a line x is fixed, so another name more likely means the time.
            None if is_side && names.len() == 1 && self.dimensions == 1 => None,
            None => all.get(..names.len()).filter(|slots| slots.len() >= self.dimensions).map(Vec::from),
        }
    }
}
