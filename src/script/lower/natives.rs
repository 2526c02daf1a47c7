//! Operators and native functions: our built-ins by their rules, and Rhai's own by calling them.

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use rhai::{Array, Dynamic, FnPtr, Map, NativeCallContext, Position};

use super::calls::curry;
use super::value::{Binding, Val};
use super::{Flow, Lowerer, decline};
use crate::error::{Error, Result};
use crate::kernel::Truth;
use crate::model::Thing;
use crate::script::api::API;
use crate::script::bindings::makes_curve;
use crate::script::builtins::{self, Checks, Math, Operator};
use crate::script::curves::ScriptCurve;
use crate::script::errors;

/// These only move items about, so Rhai can run them on stand-ins for items that are not known yet.
const REARRANGING: [&str; 22] = [
    "push",
    "append",
    "insert",
    "pad",
    "pop",
    "shift",
    "remove",
    "clear",
    "truncate",
    "chop",
    "reverse",
    "splice",
    "extract",
    "split",
    "get",
    "set",
    "keys",
    "values",
    "mixin",
    "fill_with",
    "options",
    "+",
];

/// Rhai's functions that do or see more than their arguments.
const IMPURE: [&str; 12] = [
    "print",
    "debug",
    "timestamp",
    "sleep",
    "exit",
    "eval",
    "tag",
    "take",
    "is_shared",
    "is_def_var",
    "is_def_fn",
    "get_fn_metadata_list",
];

/// An index into a list of values.
#[derive(Clone)]
struct StandIn(usize);

impl Lowerer<'_> {
    /// A native function that has no variable to change.
    pub(super) fn apply(&mut self, name: &str, mut args: Vec<Val>) -> Flow<Val> {
        if args.is_empty() {
            self.refuse_host_function(name, None, &[])?;
            return self.ask_rhai(name, &args).map(|outcome| outcome.0);
        }
        let mut first = args.remove(0);
        self.native(name, &mut first, args).map(|outcome| outcome.0)
    }

    /// Returns the result, and whether `first` was changed.
    pub(super) fn native(&mut self, name: &str, first: &mut Val, mut rest: Vec<Val>) -> Flow<(Val, bool)> {
        if let Val::Mixed(_) = first {
            return self.in_place(first, first.clone(), &mut |this, first, kind| {
                *first = kind;
                this.native(name, first, rest.clone())
            });
        }
        let passes_through = matches!(name, "call" | "curry" | "push" | "reduce");
        if let Some(at) = rest.iter().position(|arg| matches!(arg, Val::Mixed(_))).filter(|_| !passes_through)
        {
            return self.in_place(first, rest[at].clone(), &mut |this, first, kind| {
                rest[at] = kind;
                this.native(name, first, rest.clone())
            });
        }
        self.refuse_host_function(name, Some(first), &rest)?;
        if let Some(result) = self.each_method(name, first, &rest)? {
            return Ok((result, false));
        }
        if let Some(result) = self.stock(name, first, &rest)? {
            return Ok((result, false));
        }
        if let Some(result) = self.language_function(name, first, &rest)? {
            return Ok((result, false));
        }
        if let Some(result) = self.curve_method(name, first, &rest)? {
            return Ok((result, false));
        }
        if let Some(outcome) = self.array_method(name, first, &rest)? {
            return Ok(outcome);
        }
        let args = [vec![first.clone()], rest].concat();
        if let Some(result) = self.builtin(name, &args)? {
            return Ok((result, false));
        }
        let (result, after) = self.ask_rhai(name, &args)?;
        Ok((result, after.map(|after| *first = after).is_some()))
    }

    pub(super) fn for_all_kinds(
        &mut self,
        mut args: Vec<Val>,
        work: &mut dyn FnMut(&mut Self, Vec<Val>) -> Flow<Val>,
    ) -> Flow<Val> {
        let Some(at) = args.iter().position(|arg| matches!(arg, Val::Mixed(_))) else {
            return work(self, args);
        };
        self.for_each_kind(args[at].clone(), &mut |this, kind| {
            args[at] = kind;
            this.for_all_kinds(args.clone(), work)
        })
    }

    fn language_function(&mut self, name: &str, first: &Val, rest: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, first, rest) {
            ("call", ..) => self.call_closure(first, rest.to_vec(), None)?,
            (_, Val::Closure(_), [x]) if let Some(operator) = Operator::named(name) => {
                self.differentiate(operator, first, x)?
            }
            ("integrate", Val::Closure(_), [a, b, ..]) if self.is_enclosure() => {
                self.enclose_integral(first, [a, b])?
            }
            ("curry", ..) => curry(first, rest.iter().cloned().map(Binding::Value).collect())?,
            ("at", Val::Subject(_) | Val::Part(Thing::Body(_)) | Val::Point(_), [local]) => {
                self.point_at(first, local)?
            }
            ("to_local", Val::Subject(_) | Val::Part(Thing::Body(_)) | Val::Point(_), [point]) => {
                self.localise(first, point)?
            }
            ("svd", _, []) if self.math(first)?.is_some_and(|it| it.to_dynamic().is_none()) => {
                let vectors =
                    Val::Foreign("singular vectors, which have no derivatives at rest; `polar` gives U Vᵀ");
                let values = self.apply("singular_values", vec![first.clone()])?;
                Val::map([("s".into(), values), ("u".into(), vectors.clone()), ("vt".into(), vectors)])
            }
            ("of", &Val::Part(Thing::Force(sum)), [body]) => self.sum_of(sum, body)?,
            ("ray", Val::World, [origin, direction, options @ ..]) if options.len() < 2 => {
                self.ray(origin, direction, options.first())?
            }
            ("Fn", Val::Text(name), []) => Val::pointer(name),
            ("==", _, [other]) => Val::truth(self.equal(first, other)?),
            ("!=", _, [other]) => Val::truth(!self.equal(first, other)?),
            ("!", &Val::Math(Math::Bool(truth)), []) => Val::truth(!truth),
            ("&", &Val::Math(Math::Bool(a)), &[Val::Math(Math::Bool(b))]) => Val::truth(a & b),
            ("|", &Val::Math(Math::Bool(a)), &[Val::Math(Math::Bool(b))]) => Val::truth(a | b),
            (".." | "..=", ..)
                if [first].into_iter().chain(rest).any(|end| matches!(end, Val::Math(Math::Whole(_)))) =>
            {
                let error = Error::invalid("the ends of this range are not constants");
                return Err(error.with_help("loop to a fixed bound, and `break` early").into());
            }
            ("contains", Val::Opaque(range), &[Val::Math(Math::Whole(n))])
                if let Some((first, last)) = ends_of(range) =>
            {
                self.fault_if(!n.floor().equals(n));
                Val::truth(!n.less(first as f64) & n.at_most(last as f64))
            }
            ("contains", &Val::SubjectData(subject), [Val::Text(key)]) => {
                Val::truth(self.has_data(subject, key))
            }
            ("get", &Val::SubjectData(subject), [Val::Text(key)]) => self.subject_data(subject, key, true)?,
            ("contains", Val::Map(_) | Val::Captured(_), [Val::Text(key)]) if self.is_map(first) => {
                Val::truth(Truth::Known(self.entry_if_any(first, key).is_some()))
            }
            ("get", Val::Map(_) | Val::Captured(_), [Val::Text(key)]) if self.is_map(first) => {
                self.entry_if_any(first, key).unwrap_or(Val::Unit)
            }
            ("get", Val::Map(_) | Val::Captured(_), [label @ Val::Label(..)]) => {
                self.get_by_label(first, label, true)?
            }
            ("get", _, &[Val::Math(Math::Whole(index))]) if let Some(len) = self.length(first) => {
                self.get_if_within(first, index, len)?
            }
            ("type_of", Val::Math(Math::Float(_)), []) => Val::Text("f64".into()),
            ("type_of", Val::Math(Math::Vector(_)), []) => Val::Text("vec3".into()),
            ("type_of", Val::Array(_), []) => Val::Text("array".into()),
            _ => return Ok(None),
        }))
    }

    fn curve_method(&mut self, name: &str, first: &Val, rest: &[Val]) -> Flow<Option<Val>> {
        let Val::Opaque(value) = first else { return Ok(None) };
        let (Some(curve), mut checks) = (ScriptCurve::of(value), Checks::new()) else { return Ok(None) };
        let args = rest.iter().map(|arg| self.math(arg)).collect::<Flow<Option<Vec<Math>>>>()?;
        let answer = args.and_then(|args| curve.ask(name, &args, &mut checks)).transpose()?;
        self.fault_if(checks.fault);
        Ok(answer.map(Val::from))
    }

    fn builtin(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        let rule = builtins::find(name, args.len()).map(|builtin| builtin.rule);
        if rule.is_none() && !builtins::is_operator(name) {
            return Ok(None);
        }
        let Some(args) = args.iter().map(|arg| self.math(arg)).collect::<Flow<Option<Vec<Math>>>>()? else {
            return Ok(None);
        };
        self.checked(name, &args, |args, checks| {
            if let Some(rule) = rule { rule(args, checks) } else { builtins::operate(name, args, checks) }
        })
        .map(Some)
    }

    pub(super) fn checked(
        &mut self,
        name: &str,
        args: &[Math],
        rule: impl FnOnce(&[Math], &mut Checks) -> Result<Math>,
    ) -> Flow<Val> {
        let mut checks = Checks::new();
        let result = rule(args, &mut checks)?;
        self.maybe_floats.follow(name, args, &result);
        if let Some(warning) = checks.warning {
            self.closure.runtime.host.warn(warning.0.at(self.closure.place()));
        }
        self.fault_if(checks.fault);
        Ok(result.into())
    }

    /// The value as built-ins take it, if it holds only numbers and the like.
    pub(super) fn math(&mut self, value: &Val) -> Flow<Option<Math>> {
        Ok(match self.open(value.clone())? {
            Val::Math(math) => Some(math),
            Val::Array(items) => self
                .nested(|this| items.iter().map(|item| this.math(item)).collect::<Flow<Option<_>>>())?
                .map(Math::Array),
            _ => None,
        })
    }

    pub(super) fn numeric(&mut self, value: &Val) -> Flow<Math> {
        self.math(value)?.map_or_else(|| decline(format!("it treats {} as numbers", value.describe())), Ok)
    }

    pub(super) fn equal(&mut self, a: &Val, b: &Val) -> Flow<Truth> {
        let (a, b) = (self.open(a.clone())?, self.open(b.clone())?);
        if let Some(same) = self.same_body_or_label(&a, &b).or_else(|| self.same_body_or_label(&b, &a)) {
            return Ok(same);
        }
        let is_plain = |value: &Val| {
            matches!(value, Val::Unit | Val::Math(_) | Val::Text(_) | Val::Array(_))
                || matches!(value, Val::Subject(_) | Val::Part(_) | Val::Closure(_))
        };
        Ok(match (&a, &b) {
            (Val::Array(a), Val::Array(b)) if a.len() == b.len() => self.nested(|this| {
                a.iter().zip(b.iter()).try_fold(Truth::TRUE, |all, (a, b)| Ok(all & this.equal(a, b)?))
            })?,
            (Val::Unit, Val::Map(_) | Val::Opaque(_) | Val::World | Val::Point(_))
            | (Val::Map(_) | Val::Opaque(_) | Val::World | Val::Point(_), Val::Unit) => Truth::FALSE,
            (Val::Closure(_), Val::Closure(_)) => return decline("it compares closures"),
            _ if is_plain(&a) && is_plain(&b) => match self.math(&a)?.zip(self.math(&b)?) {
                Some((a, b)) => (a.as_number().zip(b.as_number()).filter(|_| self.environment.is_stock))
                    .and_then(|(x, y)| super::stock::fuzzily("==", x, y))
                    .unwrap_or_else(|| builtins::equal(&a, &b)),
                None if matches!((&a, &b), (Val::Array(_), Val::Math(_)) | (Val::Math(_), Val::Array(_))) => {
                    return decline("it compares a vector with an array of other things");
                }
                None => Truth::Known(a.is_same(&b)),
            },
            _ => return decline(format!("it compares {} with {}", a.describe(), b.describe())),
        })
    }

    /// Calls one of Rhai's functions. Returns its result, and its first argument if that has changed.
    pub(super) fn ask_rhai(&mut self, name: &str, args: &[Val]) -> Flow<(Val, Option<Val>)> {
        let is_ours = API.functions_named(name).next().is_some()
            && !["param", "options", "remove", "contains"].contains(&name)
            && builtins::find(name, args.len()).is_none()
            && !makes_curve(name)
            && !matches!(args.first(), Some(Val::Opaque(value)) if value.is::<ScriptCurve>());
        if IMPURE.contains(&name) || is_ours {
            return decline(format!("it calls `{name}`"));
        }
        let mut stand_ins = Vec::new();
        let mut values =
            args.iter().map(|arg| self.for_rhai(arg, &mut stand_ins)).collect::<Flow<Vec<Dynamic>>>()?;
        let containers = if name == "+" { values.len() } else { 1 };
        let only_items_vary = values.iter().take(containers).all(|value| value.is_array() || value.is_map());
        let refusal = || {
            let kinds: Vec<String> = args.iter().map(Val::describe).collect();
            Error::invalid(format!("`{name}` of {} compiles only for constants", kinds.join(" and ")))
        };
        // Where its items turn out to be numbers, `+` adds them.
        let may_add = name == "+" && stand_ins.iter().any(|it| matches!(it, Val::Mixed(_)));
        if may_add
            || !(stand_ins.is_empty() || name == "param" || (REARRANGING.contains(&name) && only_items_vary))
        {
            return Err(refusal().into());
        }
        let before = values.first().map(|first| format!("{first:?}"));
        let (runtime, state) = (&self.closure.runtime, self.closure.main_state());
        let result = runtime.with_engine(self.environment.is_stock, |engine| {
            let context = NativeCallContext::new_with_all_fields(engine, name, None, &state, Position::NONE);
            context.call_native_fn_raw(name, !values.is_empty(), &mut values.iter_mut().collect::<Vec<_>>())
        })?;
        let result = result.map_err(|error| {
            if stand_ins.is_empty() { errors::from_rhai(runtime, *error, None) } else { refusal() }
        })?;
        // Stand-ins all print alike, so a function that may move them counts as a change.
        let may_move = REARRANGING.contains(&name)
            && !["extract", "get", "keys", "values", "options", "+"].contains(&name);
        let first = values.into_iter().next();
        let after =
            first.filter(|first| (may_move && !first.is_string()) || before != Some(format!("{first:?}")));
        Ok((self.constant(result, &stand_ins), after.map(|after| self.constant(after, &stand_ins))))
    }

    fn for_rhai(&mut self, value: &Val, stand_ins: &mut Vec<Val>) -> Flow<Dynamic> {
        self.spend(1)?;
        let value = self.open(value.clone())?;
        let known = match &value {
            Val::Unit => Some(Dynamic::UNIT),
            Val::Math(math) => math.to_dynamic(),
            Val::Text(text) => Some(text.clone().into()),
            Val::Opaque(opaque) => Some(Dynamic::clone(opaque)),
            Val::Array(items) => {
                let convert =
                    |this: &mut Self| items.iter().map(|item| this.for_rhai(item, stand_ins)).collect();
                Some(self.nested::<Array>(convert)?.into())
            }
            Val::Map(entries) => Some(self.nested(|this| {
                let mut map = Map::new();
                for (key, item) in entries.iter() {
                    map.insert(key.clone(), this.for_rhai(item, stand_ins)?);
                }
                Ok(map.into())
            })?),
            _ => None,
        };
        Ok(known.unwrap_or_else(|| {
            stand_ins.push(value);
            Dynamic::from(StandIn(stand_ins.len() - 1))
        }))
    }

    /// A value that Rhai made from constants and stand-ins.
    pub(super) fn constant(&self, value: Dynamic, stand_ins: &[Val]) -> Val {
        let value = value.flatten();
        let inner = |item: &Dynamic| self.constant(item.clone(), stand_ins);
        if let Some(stand_in) = value.read_lock::<StandIn>() {
            stand_ins[stand_in.0].clone()
        } else if let Some(items) = value.read_lock::<Array>() {
            Val::array(items.iter().map(inner))
        } else if let Some(entries) = value.read_lock::<Map>() {
            Val::map(entries.iter().map(|(key, item)| (key.clone(), inner(item))))
        } else if let Some(pointer) = value.read_lock::<FnPtr>() {
            let curry = pointer.iter_curry().map(inner).map(Binding::Value).collect();
            Val::closure(pointer.fn_name().into(), curry)
        } else if let Ok(text) = value.as_immutable_string_ref() {
            Val::Text(text.clone())
        } else if value.is_unit() {
            Val::Unit
        } else {
            Math::from_dynamic(&value).map_or_else(|| Val::Opaque(Rc::new(value.clone())), Val::Math)
        }
    }
}

/// The first and last integers of a range.
fn ends_of(range: &Dynamic) -> Option<(i64, i64)> {
    let exclusive = range.read_lock::<Range<i64>>().map(|it| (it.start, it.end.saturating_sub(1)));
    exclusive.or_else(|| range.read_lock::<RangeInclusive<i64>>().map(|it| (*it.start(), *it.end())))
}
