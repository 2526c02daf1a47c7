//! Chains of properties, indices and methods, read or assigned to: `a.b[i].c()`.

use std::rc::Rc;

use rhai::{Expr, ImmutableString, Position};

use super::value::{Val, Variable, join};
use super::{Flow, Lowerer, decline};
use crate::error::Error;
use crate::kernel::{Scalar, Truth};
use crate::script::builtins::{self, Key, Math, component, with_component};
use crate::script::chain::Chain;
use crate::script::curves::ScriptCurve;

#[derive(Clone)]
enum Step {
    Property(ImmutableString),
    Index(Val),
    Method(ImmutableString, Vec<Val>),
}

struct Link {
    step: Step,
    /// Written with `?.` or `?[`.
    is_optional: bool,
    position: Position,
}

/// The operator of `+=` and its kin, and the right side.
type Assignment<'a> = (Option<&'a str>, Val);

/// A result, and whether the value that it came from was changed.
type Outcome = Flow<(Val, bool)>;

impl Lowerer<'_> {
    pub(super) fn assign(&mut self, target: &Expr, operator: Option<&str>, value: Val) -> Flow<Val> {
        self.chain(target, Some((operator, value)))
    }

    pub(super) fn chain(&mut self, expr: &Expr, assignment: Option<Assignment>) -> Flow<Val> {
        // As in Rhai, indices and arguments are evaluated before the root.
        let (root, links) = self.links(expr)?;
        let mut target = self.expr(root)?;
        let (variable, locks) = (self.variable_of(root), self.locked.len());
        self.locked.extend(variable.filter(|it| it.captured_on != Truth::FALSE).map(|it| it.slot));
        let outcome = self.walk(&mut target, &links, assignment.as_ref());
        self.locked.truncate(locks);
        let (result, is_changed) = outcome?;
        if is_changed {
            match variable {
                Some(variable) => self.write(variable, root, target)?,
                None if matches!(root, Expr::Variable(..)) => return decline("it changes a constant"),
                None => {}
            }
        }
        Ok(result)
    }

    pub(super) fn write(&mut self, variable: Variable, written: &Expr, value: Val) -> Flow<()> {
        if variable.is_outside {
            let name = if let Expr::Variable(variable, ..) = written { &variable.1 } else { "this" };
            let error = Error::invalid(format!("it changes the captured variable `{name}`"));
            let error = error.with_help("keep side effects in a hook, such as `on_step`");
            return self.at(written.position(), Err(error.into()));
        }
        if variable.is_const {
            return decline("it changes a constant");
        }
        self.slots[variable.slot] = value;
        Ok(())
    }

    fn links<'e>(&mut self, expr: &'e Expr) -> Flow<(&'e Expr, Vec<Link>)> {
        let (chain, mut links) = (Chain::of(expr), Vec::new());
        for link in chain.links {
            let step = match link.item {
                index if link.is_index => Step::Index(self.expr(index)?),
                Expr::Property(property, _) => Step::Property(property.2.clone()),
                Expr::MethodCall(call, _) => Step::Method(call.name.clone(), self.all(&call.args)?),
                _ => return decline("it uses a chain that the compiler does not know"),
            };
            links.push(Link { step, is_optional: link.is_optional, position: link.item.position() });
        }
        Ok((chain.root, links))
    }

    fn walk(&mut self, target: &mut Val, links: &[Link], assignment: Option<&Assignment>) -> Outcome {
        let Some((link, rest)) = links.split_first() else {
            let Some((operator, value)) = assignment else { return Ok((target.clone(), false)) };
            *target = operator.map_or(Ok(value.clone()), |operator| {
                self.combine_into(operator, target.clone(), value.clone())
            })?;
            return Ok((Val::Unit, true));
        };
        if let Val::Mixed(_) = target {
            return self.in_place(target, target.clone(), &mut |this, target, kind| {
                *target = kind;
                this.walk(target, links, assignment)
            });
        }
        if link.is_optional && matches!(target, Val::Unit) {
            return Ok((Val::Unit, false));
        }
        let outcome = match &link.step {
            Step::Property(name) => self.walk_into(target, &Val::Text(name.clone()), rest, assignment),
            Step::Index(key) => {
                self.in_place(target, key.clone(), &mut |this, target, key| match (&*target, &key) {
                    (Val::World, Val::Text(name)) if assignment.is_none() => {
                        let mut body = this.named_body(name)?;
                        this.walk(&mut body, rest, None)
                    }
                    // Elsewhere a string is no other way to write a property.
                    (_, Val::Text(_)) if !this.takes_names(target) => {
                        decline(format!("it indexes {} with a string", target.describe()))
                    }
                    _ => this.walk_into(target, &key, rest, assignment),
                })
            }
            Step::Method(name, args) => {
                self.method(target, name, args.clone()).and_then(|(mut result, is_changed)| {
                    Ok((self.walk(&mut result, rest, assignment)?.0, is_changed))
                })
            }
        };
        self.at(link.position, outcome)
    }

    /// Runs `work` for each kind of `mixed`, each on its own copy of `target`, and joins the copies.
    pub(super) fn in_place(
        &mut self,
        target: &mut Val,
        mixed: Val,
        work: &mut dyn FnMut(&mut Self, &mut Val, Val) -> Outcome,
    ) -> Outcome {
        if !matches!(mixed, Val::Mixed(_)) {
            return work(self, target, mixed);
        }
        let mut is_changed = false;
        let both = self.for_each_kind(mixed, &mut |this, kind| {
            let mut copy = target.clone();
            let (result, changed) = work(this, &mut copy, kind)?;
            is_changed |= changed;
            Ok(Val::array([result, if changed { copy } else { target.clone() }]))
        })?;
        let Val::Array(both) = both else { unreachable!("pairs always merge") };
        if is_changed {
            *target = both[1].clone();
        }
        Ok((both[0].clone(), is_changed))
    }

    fn walk_into(
        &mut self,
        target: &mut Val,
        key: &Val,
        rest: &[Link],
        assignment: Option<&Assignment>,
    ) -> Outcome {
        let is_overwritten = rest.is_empty() && matches!(assignment, Some((None, _)));
        let mut child = if is_overwritten { Val::Unit } else { self.get(target, key)? };
        let (result, is_changed) = self.walk(&mut child, rest, assignment)?;
        if is_changed {
            // Rhai writes a computed part back after its own methods, but not after a script's.
            let is_computed =
                matches!(target, Val::Math(_)) || (matches!(key, Val::Text(_)) && !self.takes_names(target));
            if is_computed && assignment.is_none() {
                return decline("a method changes a part of a vector or a matrix");
            }
            self.set(target, key, child)?;
        }
        Ok((result, is_changed))
    }

    /// Whether `target["name"]` is `target.name`.
    fn takes_names(&mut self, target: &Val) -> bool {
        let has_components =
            matches!(target, Val::Math(Math::Vector(_) | Math::Rotation(_) | Math::Matrix(_)));
        self.is_map(target) || has_components || matches!(target, Val::SubjectData(_))
    }

    pub(super) fn get(&mut self, target: &Val, key: &Val) -> Flow<Val> {
        if let (Val::Text(name), false) = (key, self.host_functions.is_empty()) {
            self.refuse_host_function(&format!("get${name}"), Some(target), &[])?;
        }
        match (target, key) {
            (Val::World, Val::Text(name)) => self.world_property(name),
            (&Val::Subject(subject), Val::Text(name)) => self.subject_property(subject, name),
            (&Val::SubjectData(subject), Val::Text(key)) => self.subject_data(subject, key, false),
            (&Val::Part(thing), Val::Text(name)) => self.part_property(thing, name),
            (Val::Point(point), Val::Text(name)) => self.point_property(point, name),
            (Val::Each(_), Val::Text(name)) if name == "len" => self.apply("len", vec![target.clone()]),
            (Val::Map(_) | Val::Captured(_), Val::Label(..)) => self.get_by_label(target, key, false),
            (Val::Captured(path), _) => self.get_captured(path, key),
            (Val::Table(part), _) => self.get_in_table(part, key),
            (Val::Map(entries), Val::Text(name)) => entries
                .get(name.as_str())
                .cloned()
                .map_or_else(|| decline(format!("a map has no key `{name}`")), Ok),
            (Val::Array(items), Val::Math(Math::Int(index))) => {
                Ok(items[place(*index, items.len())?].clone())
            }
            (Val::Array(items), Val::Math(Math::Whole(index))) => {
                let places = self.places(*index, items.len());
                self.cases(places, &mut |_, at| Ok(items[at].clone()))
            }
            (Val::Math(of), Val::Math(Math::Int(index))) if of.as_number().is_none() => {
                Ok(component(of, Key::Index(*index))?.into())
            }
            (Val::Math(of), Val::Math(Math::Whole(_))) if of.as_number().is_none() => {
                let len = if let Math::Matrix(m) = of { m.rows() } else { of.numbers()?.len() };
                let parts = (0..len as i64).map(|index| Ok(component(of, Key::Index(index))?.into()));
                self.get(&Val::array(parts.collect::<Flow<Vec<Val>>>()?), key)
            }
            (Val::Opaque(value), Val::Text(name))
                if let Some(it) = ScriptCurve::of(value).filter(|_| name == "domain") =>
            {
                Ok(Math::floats(it.curve.domain().map(Scalar::from)).into())
            }
            // Rhai's own getters that are also functions.
            (Val::Array(_) | Val::Text(_) | Val::Opaque(_), Val::Text(name))
                if !["x", "y", "z"].contains(&name.as_str()) =>
            {
                match name.as_str() {
                    "len" | "is_empty" | "start" | "end" => {
                        self.native(name, &mut target.clone(), Vec::new()).map(|outcome| outcome.0)
                    }
                    _ => decline(format!("{} has no property `{name}`", target.describe())),
                }
            }
            (Val::Math(Math::Float(_)), Val::Text(name)) if FLOAT_GETTERS.contains(&name.as_str()) => {
                self.apply(name, vec![target.clone()])
            }
            (Val::Math(Math::Int(_)), Val::Text(name)) if name == "is_odd" || name == "is_even" => {
                self.apply(name, vec![target.clone()])
            }
            (Val::Math(_) | Val::Array(_), Val::Text(name)) => {
                Ok(component(&self.numeric(target)?, Key::Name(name))?.into())
            }
            (_, Val::Text(name)) => decline(format!("it reads `{name}` of {}", target.describe())),
            _ => decline(format!("it indexes {} with {}", target.describe(), key.describe())),
        }
    }

    /// `map[p.name]`. For a key that the map lacks: `()` if `is_optional`, and else a fault.
    pub(super) fn get_by_label(&mut self, map: &Val, label: &Val, is_optional: bool) -> Flow<Val> {
        let Val::Map(entries) = self.open(map.clone())? else {
            return decline("it indexes an array with a string");
        };
        let case = |(key, value): (&rhai::Identifier, &Val)| {
            Ok((self.equal(label, &Val::Text(key.into()))?, Some(value.clone())))
        };
        let mut cases = entries.iter().map(case).collect::<Flow<Vec<_>>>()?;
        let is_missing = cases.iter().fold(Truth::TRUE, |none, case| none & !case.0);
        cases.push((is_missing, is_optional.then_some(Val::Unit)));
        self.cases(cases, &mut |this, value| value.map_or_else(|| this.throw(), Ok))
    }

    /// `array.get(index)`, which is `()` out of bounds.
    pub(super) fn get_if_within(&mut self, array: &Val, index: Scalar, len: usize) -> Flow<Val> {
        // Stock Rhai takes an index before the start for the first.
        self.fault_if(index.less(-(len as f64)) & Truth::Known(self.environment.is_stock));
        let is_within = index.less(len as f64) & !index.less(-(len as f64));
        self.branch(is_within, &mut |this, is_within| {
            if is_within { this.get(array, &Val::Math(Math::Whole(index))) } else { Ok(Val::Unit) }
        })
    }

    fn set(&mut self, target: &mut Val, key: &Val, value: Val) -> Flow<()> {
        *target = self.open(target.clone())?;
        match (&mut *target, key) {
            (Val::World | Val::Subject(_) | Val::SubjectData(_) | Val::Part(_) | Val::Point(_), _) => {
                return decline("it writes to the world");
            }
            (Val::Map(entries), Val::Text(name)) => {
                drop(Rc::make_mut(entries).insert(name.as_str().into(), value))
            }
            (Val::Array(items), Val::Math(Math::Int(index))) => {
                let at = place(*index, items.len())?;
                self.spend(items.len() / 16)?;
                Rc::make_mut(items)[at] = value;
            }
            (Val::Array(items), Val::Math(Math::Whole(index))) => {
                for (is_there, at) in self.places(*index, items.len()) {
                    let item = join(&[(is_there, &value), (!is_there, &items[at])], &mut self.maybe_floats);
                    Rc::make_mut(items)[at] = item;
                }
            }
            (Val::Math(_), Val::Math(Math::Int(index))) => {
                *target =
                    with_component(&self.numeric(target)?, Key::Index(*index), &self.numeric(&value)?)?.into()
            }
            (_, Val::Text(name)) => {
                *target =
                    with_component(&self.numeric(target)?, Key::Name(name), &self.numeric(&value)?)?.into()
            }
            _ => return decline(format!("it assigns into {} at {}", target.describe(), key.describe())),
        }
        Ok(())
    }

    /// An index that is not known yet, counted from the start. One out of bounds is a fault.
    pub(super) fn checked_index(&mut self, index: Scalar, len: usize) -> Scalar {
        let index = index.less(0.0).select(index + len as f64, index);
        self.fault_if(!(Scalar::ZERO.at_most(index) & index.less(len as f64) & index.floor().equals(index)));
        index
    }

    fn places(&mut self, index: Scalar, len: usize) -> Vec<(Truth, usize)> {
        let index = self.checked_index(index, len);
        (0..len).map(|at| (index.equals(at as f64), at)).collect()
    }

    /// `target op= value`.
    fn combine_into(&mut self, operator: &str, target: Val, value: Val) -> Flow<Val> {
        let overloads = self.host_functions.get(&format!("{operator}="));
        let is_hosts = overloads.into_iter().flatten().any(|it| !it.needs_own_type);
        self.for_all_kinds(vec![target, value], &mut |this, pair| match (
            this.math(&pair[0])?,
            this.math(&pair[1])?,
        ) {
            _ if is_hosts => decline(format!("it calls the host's `{operator}=`")),
            (Some(a), Some(_)) if this.environment.is_stock && !matches!(a, Math::Array(_)) => {
                this.apply(operator, pair)
            }
            (Some(a), Some(b)) if builtins::is_operator(operator) && !this.environment.is_stock => this
                .checked(operator, &[a, b], |args, checks| {
                    builtins::apply_assignment(operator, &args[0], &args[1], checks)
                }),
            (None, _) | (Some(Math::Bool(_) | Math::Int(_)), _)
                if !matches!(this.open(pair[0].clone())?, Val::Array(_)) =>
            {
                this.apply(operator, pair)
            }
            _ => {
                decline(format!("it uses `{operator}=` on {} and {}", pair[0].describe(), pair[1].describe()))
            }
        })
    }
}

const FLOAT_GETTERS: [&str; 8] =
    ["floor", "ceiling", "round", "int", "fraction", "is_nan", "is_finite", "is_infinite"];

/// A negative index counts from the end.
pub(super) fn place(index: i64, len: usize) -> Flow<usize> {
    let at = usize::try_from(if index < 0 { index + len as i64 } else { index }).ok().filter(|&at| at < len);
    at.map_or_else(|| decline(format!("index {index} is out of bounds")), Ok)
}
