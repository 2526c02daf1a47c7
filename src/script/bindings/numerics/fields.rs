//! The wave, diffusion and Poisson equations, and the fields that solve them.

use std::any::TypeId;
use std::sync::{Arc, OnceLock};

use rhai::{Dynamic, Map};

use super::field_data::{COORDINATES, Reader};
use super::{required, size};
use crate::error::{Error, Result};
use crate::pde::{Equation, Field, Pde, Quantity, SIDES};
use crate::script::api::{API, Api, Args, Receiver};
use crate::script::convert;
use crate::script::freezing::freeze;
use crate::script::options::OptionMap;
use crate::script::routine::with_world;
use crate::script::running;
use crate::text;

/// The field of the first species; each property once it has been read, shared so that `field.values[i]` does not
/// copy them all; and the fields of all species, if its values are arrays.
#[derive(Clone)]
pub(in crate::script) struct FieldValue(
    pub Field,
    Arc<[OnceLock<Dynamic>; PROPERTIES.len()]>,
    Option<Arc<[Field]>>,
);

impl FieldValue {
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.1).addr()
    }

    fn wrap(fields: Vec<Field>, has_species: bool) -> Dynamic {
        Dynamic::from(Self(fields[0].clone(), Arc::default(), has_species.then(|| fields.into())))
    }

    pub fn has_species(&self) -> bool {
        self.2.is_some()
    }

    /// One for each species.
    pub fn fields(&self) -> &[Field] {
        self.2.as_deref().unwrap_or(std::slice::from_ref(&self.0))
    }

    /// A script's value for a number of each species.
    fn value(&self, mut numbers: impl Iterator<Item = f64>) -> Dynamic {
        if self.has_species() {
            numbers.collect()
        } else {
            numbers.next().map_or(Dynamic::UNIT, Dynamic::from)
        }
    }
}

type Getter = fn(&FieldValue) -> Result<Dynamic>;

const PROPERTIES: [(&str, &str, Getter); 4] = [
    ("time", "The time at which the field's values hold.", |field| Ok(field.0.time().into())),
    (
        "x",
        "The places of the nodes along each axis, and the values there: `values[i]`, or `values[i][j]` at `x[i]`, `y[j]`.",
        |field| Ok(field.0.nodes().remove(0).into_iter().collect()),
    ),
    ("y", "", |field| {
        let missing = || Error::invalid("a field on a line has no `y`").with_help("read `values`");
        Ok(field.0.nodes().into_iter().nth(1).ok_or_else(missing)?.into_iter().collect())
    }),
    ("values", "", |field| {
        let each = field.fields().iter().map(Field::values).collect::<Result<Vec<_>>>()?;
        let size = if field.has_species() { 64 + 16 * each.len() } else { 16 };
        crate::platform::budget::reserve(each[0].len(), size)?;
        let row = |nodes: std::ops::Range<usize>| -> Dynamic {
            nodes.map(|node| field.value(each.iter().map(|values| values[node]))).collect()
        };
        Ok(match &field.0.nodes()[..] {
            [across, up] => (0..across.len()).map(|i| row(i * up.len()..(i + 1) * up.len())).collect(),
            _ => row(0..each[0].len()),
        })
    }),
];

pub(super) fn register(api: &mut Api) {
    api.section("Partial differential equations");
    api.function(
        "solve_poisson(options)",
        "Solves ∇·(D ∇u) = source, with `#{domain, n, boundary: 0, source: 0, diffusivity: 1, method, walks: 10000}`. `domain` is `[a, b]` or `[[a, b], [c, d]]`. `boundary` is a value, \"insulated\" or \"periodic\", or a map of those by `left`, `right`, `bottom` and `top`. A value is a number, `|x| ..` or `|x, y| ..`. The methods are \"finite_difference\", \"finite_element\", \"spectral\", \"variational\" and \"monte_carlo\".",
        |args| solve(args, Equation::Poisson, &["walks"]),
    );
    api.function(
        "solve_diffusion(options)",
        "Solves uₜ = ∇·(D ∇u) + source + reaction, with `#{diffusivity, duration, initial: 0, reaction, integrator, dt}`, and `domain`, `n`, `boundary` and `source` as for `solve_poisson`. `method` is \"finite_difference\", \"finite_element\" or \"spectral\". A boundary value or the source may take `t`. `reaction` is `|u| ..`, and may take the place and the time after `u`. With an array for `initial` there are several species: `u` and the result of `reaction` are arrays, and the other data may be arrays too.",
        |args| solve(args, Equation::Diffusion, &["duration", "initial", "reaction", "integrator", "dt"]),
    );
    api.function(
        "solve_wave(options)",
        "Solves uₜₜ = speed² ∇²u + source + reaction, with `#{speed, velocity: 0}` and the options of `solve_diffusion` except `diffusivity`. `velocity` is uₜ at the start.",
        |args| {
            solve(args, Equation::Wave, &["duration", "initial", "velocity", "reaction", "integrator", "dt"])
        },
    );

    let this = TypeId::of::<FieldValue>();
    api.custom_type::<FieldValue>("field");
    api.method(
        "field.at(x, y?)",
        "The field's value at a point, or an array with one value for each species. On a rectangle the point may also be a vector.",
        |field: &FieldValue, args| {
            let point = match convert::as_vector(&args.values[0]).filter(|_| args.values.len() == 1) {
                Some(point) => vec![point.x, point.y],
                None => {
                    let named = args.values.iter().zip(COORDINATES);
                    named.map(|(value, name)| convert::number(name, value)).collect::<Result<_>>()?
                }
            };
            let each = field.fields().iter().map(|field| field.at(&point));
            Ok(field.value(each.collect::<Result<Vec<_>>>()?.into_iter()))
        },
    );
    api.method(
        "field.at_time(t)",
        "The field at any time from 0 to the duration.",
        |field: &FieldValue, args| {
            let time = convert::number("t", &args.take(0))?;
            let each = field.fields().iter().map(|field| field.at_time(time));
            Ok(FieldValue::wrap(each.collect::<Result<_>>()?, field.has_species()))
        },
    );
    api.method("field.species(index)", "The field of one species.", |field: &FieldValue, args| {
        let (index, count) = (size("index", &args.take(0))?, field.fields().len());
        let missing = || Error::invalid(format!("`index` must be from 0 to {}, not {index}", count - 1));
        let one = field.fields().get(index).ok_or_else(missing)?;
        Ok(FieldValue::wrap(vec![one.clone()], false))
    });
    for (index, (name, doc, get)) in PROPERTIES.into_iter().enumerate() {
        api.document(&format!("field.{name}"), doc);
        api.plain(&format!("get${name}"), &[this], Receiver::Borrowed, move |args| {
            running::holding(args[0], |field: &FieldValue| match field.1[index].get() {
                Some(value) => Ok(value.clone()),
                None => get(field).map(|value| field.1[index].get_or_init(|| value.into_shared()).clone()),
            })
        });
    }
    // Rhai falls back on the indexer for a property that it does not know.
    api.plain("index$get$", &[this, TypeId::of::<Dynamic>()], Receiver::Borrowed, |args| {
        Err(text::unknown("field property", &args[1].to_string(), API.names_of("field")))
    });
}

fn solve(args: &mut Args, equation: Equation, own: &[&str]) -> Result<Dynamic> {
    // A field reads its closures later too, and must see what they saw at first.
    freeze(&mut args.values)?;
    let (key, host) = (equation.coefficient(), running::runtime()?.host.clone());
    let mut options =
        OptionMap::new(args.take(0), &[&["domain", "n", "boundary", "method", "source", key], own].concat())?;
    let domain = domain(&required(&mut options, "domain", "[0, 1]")?)?;
    let initial = options.take("initial");
    let reader = Reader::new(args, &domain, initial.as_ref())?;
    let (coefficient, duration) = match equation {
        Equation::Poisson => (options.take(key).unwrap_or(1.0.into()), 0.0),
        _ => (
            required(&mut options, key, "1")?,
            convert::number("duration", &required(&mut options, "duration", "1")?)?,
        ),
    };
    let one = |coefficient| Pde::new(equation, domain.clone(), coefficient, duration);
    let mut all: Vec<Pde> = reader.quantities(key, &coefficient)?.into_iter().map(one).collect();
    let mut read = |name, value: Option<Dynamic>, set: fn(&mut Pde, Quantity)| {
        let each = value.map(|value| reader.quantities(name, &value)).transpose()?;
        all.iter_mut().zip(each.into_iter().flatten()).for_each(|(pde, quantity)| set(pde, quantity));
        Ok::<_, Error>(())
    };
    read("source", options.take("source"), |pde, source| pde.source = source)?;
    read("initial", initial, |pde, initial| pde.initial = Some(initial))?;
    read("velocity", options.take("velocity"), |pde, velocity| pde.velocity = Some(velocity))?;
    options.take("boundary").map(|boundary| set_boundary(&mut all, &reader, boundary)).transpose()?;
    let mut pde = all.remove(0);
    pde.reaction = options.read("reaction", |_, value| reader.reaction(value))?;
    pde.cells = options
        .read("n", |name, n| convert::one_or_many(n.clone()).iter().map(|n| size(name, n)).collect())?;
    let integrator = options.read("integrator", convert::plain)?;
    pde.integrator = integrator.map(|method| method.to_method("integrator", &host.steppers));
    (pde.method, pde.dt, pde.walks) =
        (options.read("method", convert::string)?, options.number("dt")?, options.read("walks", size)?);
    (pde.seed, pde.context) = (with_world(|world| world.seed().cast_unsigned()), host);
    Ok(FieldValue::wrap(pde.solve_with(all)?, reader.species.is_some()))
}

fn set_boundary(all: &mut [Pde], reader: &Reader, boundary: Dynamic) -> Result<()> {
    if !boundary.is::<Map>() {
        all.iter_mut().zip(reader.boundaries("boundary", &boundary)?).for_each(|(pde, it)| pde.boundary = it);
        return Ok(());
    }
    let mut sides = OptionMap::new(boundary, &SIDES)?;
    for (side, name) in SIDES.into_iter().enumerate() {
        let each = sides.read(name, |name, value| reader.boundaries(name, value))?;
        all.iter_mut().zip(each.into_iter().flatten()).for_each(|(pde, it)| pde.sides[side] = Some(it));
    }
    Ok(())
}

fn domain(value: &Dynamic) -> Result<Vec<[f64; 2]>> {
    let range = |value: &Dynamic| convert::pair("domain", value, "").ok();
    let ranges = range(value)
        .map(|one| vec![one])
        .or_else(|| convert::items(value, false)?.iter().map(range).collect());
    ranges.ok_or_else(|| convert::mismatch("domain", "[a, b] or [[a, b], [c, d]]", value))
}
