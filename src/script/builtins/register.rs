//! Gives the interpreter the built-ins, in place of Rhai's own where both exist.

use std::any::TypeId;

use rhai::{Array, Dynamic, FLOAT, INT};
use smallvec::SmallVec;

use super::operators::{ARITHMETIC, COMPARISONS};
use super::{Builtin, Checks, Math, MatrixValue, Rotation, SECTIONS, SYSTEMS, apply_assignment, operate};
use crate::error::{Error, Result};
use crate::geometry::Vec3;
use crate::platform::budget;
use crate::script::api::{Api, Receiver};
use crate::script::convert::describe;
use crate::script::{running, tracking};
use crate::text;

const NUMBERS: [TypeId; 2] = [TypeId::of::<INT>(), TypeId::of::<FLOAT>()];
const ARRAY: TypeId = TypeId::of::<Array>();
const ANY: TypeId = TypeId::of::<Dynamic>();
const COMPOUNDS: [TypeId; 4] =
    [TypeId::of::<Vec3>(), TypeId::of::<Rotation>(), TypeId::of::<MatrixValue>(), ARRAY];

pub(in crate::script) fn register(api: &mut Api) {
    api.custom_type::<Vec3>("vec3");
    api.custom_type::<Rotation>("rotation");
    api.custom_type::<MatrixValue>("matrix");
    for (section, builtins) in SECTIONS {
        api.section(section);
        let register = if section == SYSTEMS { register_warner } else { register_function };
        builtins.iter().for_each(|builtin| register(api, builtin));
    }
    register_operators(api);
    register_components(api);
}

fn to_math(args: &[&mut Dynamic]) -> Result<SmallVec<[Math; 2]>> {
    let convert = |arg: &&mut Dynamic| {
        if arg.is_variant() || arg.is_array() {
            let items = arg.read_lock::<Array>().map(|items| items.len());
            let len = items.or_else(|| Some(arg.read_lock::<MatrixValue>()?.entries.len())).unwrap_or(0);
            // It is copied, and so is a result of its size.
            budget::reserve(len, 48).and_then(|()| budget::spend(len / 8))?;
        }
        Math::from_argument(arg).ok_or_else(|| {
            let what = if arg.is_array() { "an array of other things".into() } else { describe(arg) };
            Error::invalid(format!("expected numbers, not {what}"))
        })
    };
    args.iter().map(convert).collect()
}

fn to_dynamic(result: Result<Math>) -> Result<Dynamic> {
    result.map(|known| known.to_dynamic().expect("known operands give a known result"))
}

fn apply(builtin: &Builtin, args: &[&mut Dynamic], checks: &mut Checks) -> Result<Dynamic> {
    let result = to_math(args).and_then(|args| (builtin.rule)(&args, checks));
    to_dynamic(result).map_err(|error| error.in_context(|| format!("in `{}`", builtin.signature)))
}

/// It needs the place of the call, which costs time.
fn register_warner(api: &mut Api, builtin: &'static Builtin) {
    api.document(builtin.signature, builtin.doc);
    api.raw(builtin.name(), &vec![ANY; builtin.arity()], Receiver::Copied, move |context, args| {
        let mut checks = Checks::new();
        let result = apply(builtin, args, &mut checks)?;
        if let Some(warning) = checks.warning {
            let runtime = running::runtime()?;
            runtime.host.warn(warning.0.at(runtime.locate_call(context)));
        }
        Ok(result)
    });
}

fn register_function(api: &mut Api, builtin: &'static Builtin) {
    api.document(builtin.signature, builtin.doc);
    let (name, arity) = (builtin.name(), builtin.arity());
    let call = move |args: &mut [&mut Dynamic]| apply(builtin, args, &mut Checks::new());
    api.plain(name, &vec![ANY; arity], Receiver::Copied, call);
    // Rhai's own versions have exact types, so only exact types replace them.
    for types in (0..1 << arity).filter(|_| arity <= 2) {
        let types: Vec<_> = (0..arity).map(|at| NUMBERS[types >> at & 1]).collect();
        api.plain(name, &types, Receiver::Copied, call);
    }
}

fn register_operators(api: &mut Api) {
    let types = [&NUMBERS[..], &COMPOUNDS].concat();
    for (&a, &b) in types.iter().flat_map(|a| types.iter().map(move |b| (a, b))) {
        let are_arrays = (a, b) == (ARRAY, ARRAY);
        // Rhai compares two arrays item by item, whatever they hold.
        let is_ours = |op: &&str| !(are_arrays && ["==", "!="].contains(op));
        for op in ARITHMETIC.into_iter().chain(COMPARISONS).filter(is_ours) {
            api.plain(op, &[a, b], Receiver::Copied, move |args| match to_math(args) {
                Err(_) if op == "+" && are_arrays => Ok(join(args)),
                operands => to_dynamic(operate(op, &operands?, &mut Checks::new())),
            });
        }
        for op in ARITHMETIC {
            api.plain(&format!("{op}="), &[a, b], Receiver::Changed, move |args| {
                *args[0] = match to_math(args) {
                    Err(_) if op == "+" && are_arrays => join(args),
                    operands => operands.and_then(|pair| {
                        to_dynamic(apply_assignment(op, &pair[0], &pair[1], &mut Checks::new()))
                    })?,
                };
                Ok(Dynamic::UNIT)
            });
        }
    }
    // Stock Rhai calls `() < 1` and `"2" < 1` false.
    let others = [TypeId::of::<()>(), TypeId::of::<bool>(), TypeId::of::<rhai::ImmutableString>()];
    for (other, number) in others.into_iter().flat_map(|other| NUMBERS.map(|number| (other, number))) {
        let orders = [[other, number], [number, other]];
        for (op, types) in COMPARISONS[..4].iter().flat_map(|op| orders.map(|types| (op, types))) {
            api.plain(op, &types, Receiver::Copied, |args| {
                Err(Error::invalid(format!("{} and {} have no order", describe(args[0]), describe(args[1]))))
            });
        }
    }
    for (op, &operand) in ["-", "+"].into_iter().flat_map(|op| types.iter().map(move |operand| (op, operand)))
    {
        api.plain(op, &[operand], Receiver::Copied, move |args| {
            to_dynamic(operate(op, &to_math(args)?, &mut Checks::new()))
        });
    }
}

/// Arrays of things that are not numbers join, as in stock Rhai.
fn join(arrays: &mut [&mut Dynamic]) -> Dynamic {
    arrays.iter_mut().flat_map(|array| array.take().into_array().unwrap_or_default()).collect()
}

/// A key of a vector, a rotation, a matrix or an array of numbers: a name, or an index.
#[derive(Clone, Copy)]
pub(in crate::script) enum Key<'a> {
    Name(&'a str),
    Index(i64),
}

fn position(key: Key, names: &[&'static str], len: usize) -> Result<usize> {
    match key {
        Key::Name(name) => {
            let at = names.iter().position(|known| *known == name);
            at.ok_or_else(|| text::unknown("property", name, names.iter().copied()))
        }
        Key::Index(index) => {
            let at = usize::try_from(if index < 0 { index + len as i64 } else { index });
            at.ok().filter(|&at| at < len).ok_or_else(|| {
                Error::invalid(format!(
                    "index {index} is out of bounds: there are {}",
                    text::count(len, "item")
                ))
            })
        }
    }
}

const AXES: [&str; 3] = ["x", "y", "z"];

pub(in crate::script) fn component(of: &Math, key: Key) -> Result<Math> {
    Ok(match (of, key) {
        (Math::Rotation(parts), _) => Math::Float(parts[position(key, &["w", "x", "y", "z"], 4)?]),
        (Math::Matrix(m), Key::Name(_)) => {
            Math::Int([m.rows(), m.cols][position(key, &["rows", "cols"], 2)?] as i64)
        }
        (Math::Matrix(m), _) => {
            Math::floats(m.entries[position(key, &[], m.rows())? * m.cols..][..m.cols].iter().copied())
        }
        _ => Math::Float(of.vector()?[position(key, &AXES, 3)?]),
    })
}

pub(in crate::script) fn with_component(of: &Math, key: Key, value: &Math) -> Result<Math> {
    match (of, key) {
        (Math::Matrix(m), Key::Index(_)) => {
            let (mut m, row) = (m.clone(), value.numbers()?);
            if row.len() != m.cols {
                return Err(value.expected(&format!("a row of {}", text::count(m.cols, "number"))));
            }
            let start = position(key, &[], m.rows())? * m.cols;
            m.entries[start..start + row.len()].copy_from_slice(&row);
            Ok(Math::Matrix(m))
        }
        (Math::Matrix(_) | Math::Rotation(_), _) => {
            Err(Error::invalid(format!("this part of {} cannot be set", of.describe())))
        }
        _ => {
            let mut parts = of.vector()?;
            parts[position(key, &AXES, 3)?] = value.number()?;
            Ok(if let Math::Vector(_) = of { Math::Vector(parts) } else { Math::floats(parts) })
        }
    }
}

fn key_of(key: &Dynamic, access: impl FnOnce(Key) -> Result<Math>) -> Result<Dynamic> {
    to_dynamic(match (key.as_int(), key.as_immutable_string_ref()) {
        (Ok(index), _) => access(Key::Index(index)),
        (_, Ok(name)) => access(Key::Name(&name)),
        _ => Err(Error::invalid(format!("an index must be an integer, not {}", describe(key)))),
    })
}

fn register_components(api: &mut Api) {
    for (axis, owner) in AXES.into_iter().flat_map(|axis| [(axis, TypeId::of::<Vec3>()), (axis, ARRAY)]) {
        api.plain(&format!("get${axis}"), &[owner], Receiver::Borrowed, move |args| {
            to_dynamic(component(&to_math(args)?[0], Key::Name(axis)))
        });
        api.plain(&format!("set${axis}"), &[owner, ANY], Receiver::Changed, move |args| {
            let both = to_math(args)?;
            *args[0] = to_dynamic(with_component(&both[0], Key::Name(axis), &both[1]))?;
            Ok(Dynamic::UNIT)
        });
    }
    // Rhai falls back on the indexer for a property that has no getter.
    for &owner in &COMPOUNDS[..3] {
        api.plain("index$get$", &[owner, ANY], Receiver::Borrowed, |args| {
            if let (Some(m), Ok(index)) = (args[0].read_lock::<MatrixValue>(), args[1].as_int()) {
                // Without a copy of the whole matrix.
                let start = position(Key::Index(index), &[], m.rows())? * m.cols;
                let entry = |at: usize| match tracking::is_on() {
                    true => tracking::tagged(
                        m.entries[at].into(),
                        &[tracking::number_of(args[0], at, m.entries[at])],
                    ),
                    false => m.entries[at].into(),
                };
                return Ok((start..start + m.cols).map(entry).collect());
            }
            key_of(args[1], |key| component(&to_math(&args[..1])?[0], key))
        });
        api.plain("index$set$", &[owner, ANY, ANY], Receiver::Changed, |args| {
            let (of, value) = (to_math(&args[..1])?.remove(0), to_math(&args[2..])?.remove(0));
            // Rhai writes a part back after calling a method on it.
            let is_unchanged = |key: Key| component(&of, key).is_ok_and(|part| part == value);
            *args[0] = key_of(args[1], |key| {
                if is_unchanged(key) { Ok(of.clone()) } else { with_component(&of, key, &value) }
            })?;
            Ok(Dynamic::UNIT)
        });
    }
}
