//! Loops over many bodies in a probe. They are not unrolled: each becomes a pass, which works out a term for each
//! body and reduces those to one number.

use std::rc::Rc;

use rhai::{FlowControl, Ident};

use super::captures::Path;
use super::value::Val;
use super::{Flow, Lowerer, Stop, decline};
use crate::kernel::{Reduction, Scalar, Truth};
use crate::model::{Input, Thing};
use crate::script::builtins::Math;
use crate::world::PathKey;

/// Shorter arrays of bodies, and shorter ranges, are unrolled.
const MIN_BODIES: usize = 16;
const MIN_TURNS: usize = 64;

/// What a pass runs over.
#[derive(Clone)]
pub(super) struct Domain {
    pub len: usize,
    /// The array whose items are its subject, if it has one.
    pub bodies: Option<Path>,
}

pub(super) struct Pass {
    pub domain: Domain,
    /// Each with its term, and the slot of its result.
    pub reductions: Vec<(Reduction, Scalar, usize)>,
}

/// An array with an item for each turn of a pass in which `is_kept` holds.
#[derive(Clone)]
pub(super) struct Each {
    domain: Domain,
    item: Val,
    is_kept: Truth,
}

type Turn<'t, 'a> = &'t mut dyn FnMut(&mut Lowerer<'a>, Val) -> Flow<Val>;

impl<'a> Lowerer<'a> {
    fn index(&mut self) -> Scalar {
        self.input("index".into(), Input::Number(0))
    }

    fn holds_bodies(&mut self, path: &Path) -> bool {
        matches!(self.import_if_any(path.then(PathKey::Index(0))), Some(Val::Part(Thing::Body(_))))
    }

    pub(super) fn each_of(&mut self, value: &Val) -> Option<Each> {
        if !self.role.is_of_frames() || self.domain.is_some() {
            return None;
        }
        let (domain, item) = match value {
            Val::Each(each) => return Some(Each::clone(each)),
            Val::Captured(path) if !self.is_map(value) => {
                let len = self.length(value).filter(|&len| len >= MIN_BODIES && self.holds_bodies(path))?;
                (Domain { len, bodies: Some(Path::clone(path)) }, Val::Subject(0))
            }
            Val::Opaque(range) => {
                let range = range.read_lock::<std::ops::Range<i64>>()?.clone();
                let len =
                    usize::try_from(range.end).ok().filter(|&len| range.start == 0 && len >= MIN_TURNS)?;
                (Domain { len, bodies: None }, Val::Math(Math::Whole(self.index())))
            }
            _ => return None,
        };
        Some(Each { domain, item, is_kept: Truth::TRUE })
    }

    /// `bodies[i]`, where i is the turn of the present pass.
    pub(super) fn subject_at(&mut self, array: &Path, len: usize, index: Scalar) -> Option<Val> {
        let Domain { len: turns, bodies } = self.domain.clone()?;
        let suits = turns <= len
            && index == self.index()
            && bodies.is_none_or(|it| it == *array)
            && self.holds_bodies(array);
        suits
            .then(|| self.domain = Some(Domain { len: turns, bodies: Some(array.clone()) }))
            .map(|()| Val::Subject(0))
    }

    /// `for (item, counter) in each`
    pub(super) fn reduce_loop(
        &mut self,
        each: &Each,
        names: (&Ident, Option<&Ident>),
        flow: &FlowControl,
    ) -> Flow<Val> {
        let counter = self.counter(each);
        let mut turn = |this: &mut Self, item: Val| {
            this.declare(names.0, item, false);
            names.1.into_iter().for_each(|name| this.declare(name, counter.clone(), false));
            let returns = this.frame.returns.len();
            this.frame.loops.push(Default::default());
            let ended = this.loop_body(flow, None);
            let [breaks, _] = this.frame.loops.pop().unwrap_or_default();
            match breaks.is_empty() && this.frame.returns.len() == returns {
                true => ended.map(|()| Val::Unit),
                false => decline("it leaves a long loop early"),
            }
        };
        self.run_pass(each, &mut turn).map(|_| Val::Unit)
    }

    fn counter(&mut self, each: &Each) -> Val {
        match each.is_kept {
            Truth::TRUE => Val::Math(Math::Whole(self.index())),
            _ => Val::Foreign("an index among the bodies that `filter` has kept"),
        }
    }

    /// Runs `turn` on an item that stands for all. The variables that it changes must be reductions of the items.
    fn run_pass(&mut self, each: &Each, turn: Turn<'_, 'a>) -> Flow<Each> {
        let (before, path, fault) = (self.slots.clone(), self.path, self.fault);
        let (mut start, mut changed, mut variables) = (before.clone(), Vec::new(), Vec::new());
        let (item, domain) = loop {
            (self.slots, self.path, self.fault) = (start.clone(), each.is_kept, Truth::FALSE);
            self.domain = Some(each.domain.clone());
            let (item, domain) = (self.scoped(|this| turn(this, each.item.clone())), self.domain.take());
            let item =
                item.or_else(
                    |stop| if let Stop::Left = stop { decline("it always throws") } else { Err(stop) },
                )?;
            let is_new = |&slot: &usize| !changed.contains(&slot) && !self.slots[slot].is_same(&start[slot]);
            let more: Vec<usize> = (0..before.len()).filter(is_new).collect();
            if more.is_empty() {
                break (item, domain.unwrap_or(each.domain.clone()));
            }
            for slot in more {
                let value = self.numeric(&before[slot])?;
                start[slot] = self.unknown_like(&value, &mut variables)?.into();
                changed.push(slot);
            }
        };
        let faults = std::mem::replace(&mut self.fault, fault);
        self.path = path;
        let each = Each {
            domain,
            item: if changed.is_empty() { item } else { Val::Foreign("a running total") },
            ..*each
        };
        for slot in changed {
            let [first, old, new] =
                [&before[slot], &start[slot], &self.slots[slot].clone()].map(|it| self.numeric(it));
            self.slots[slot] = self.reduced(&each, [&first?, &old?, &new?], &variables)?.into();
        }
        if faults != Truth::FALSE {
            let flag = faults.select(1.0, 0.0);
            if !Reduction::is_free(flag, &variables) {
                return decline("whether it throws depends on a running total");
            }
            let count = self.reduce_terms(&each, Reduction::Sum, flag);
            self.fault_if(!count.equals(0.0));
        }
        Ok(each)
    }

    /// A value of the same kind, whose numbers are new `variables`.
    fn unknown_like(&mut self, value: &Math, variables: &mut Vec<Scalar>) -> Flow<Math> {
        let mut fresh = |_| {
            variables.push(Scalar::input(self.tracker.add_slot()));
            variables[variables.len() - 1]
        };
        Ok(match value {
            Math::Int(_) | Math::Whole(_) => Math::Whole(fresh(0)),
            Math::Float(_) => Math::Float(fresh(0)),
            Math::Vector(_) => Math::Vector(std::array::from_fn(fresh)),
            Math::Array(items) => {
                Math::Array(items.iter().map(|it| self.unknown_like(it, variables)).collect::<Flow<_>>()?)
            }
            other => return decline(format!("a long loop changes {}", other.describe())),
        })
    }

    /// A variable after all turns, from its `first` value, and from what one turn makes of the `old` one.
    fn reduced(&mut self, each: &Each, [first, old, new]: [&Math; 3], variables: &[Scalar]) -> Flow<Math> {
        const REFUSAL: &str =
            "a long loop does more to a variable than add to it, or keep the least or the greatest";
        let mut total = |[first, old, new]: [Scalar; 3]| match Reduction::find(old, new, variables) {
            Some((kind, term)) => Ok(kind.combine(first, self.reduce_terms(each, kind, term))),
            None => decline(REFUSAL),
        };
        Ok(match (first, old, new) {
            (Math::Array(first), Math::Array(old), Math::Array(new)) if old.len() == new.len() => {
                let item = |at: usize| self.reduced(each, [&first[at], &old[at], &new[at]], variables);
                Math::Array((0..old.len()).map(item).collect::<Flow<_>>()?)
            }
            (Math::Vector(first), Math::Vector(old), Math::Vector(new)) => {
                let [x, y, z] = [0, 1, 2].map(|axis| total([first[axis], old[axis], new[axis]]));
                Math::Vector([x?, y?, z?])
            }
            _ if let [Some(first), Some(old), Some(last)] = [first, old, new].map(Math::as_number) => {
                let number = total([first, old, last])?;
                self.number_like(new, number)
            }
            _ => return decline(REFUSAL),
        })
    }

    /// After passes, nothing tells whether a whole number has met a float.
    fn number_like(&mut self, kind: &Math, number: Scalar) -> Math {
        let result = if kind.may_be_integer() { Math::Whole(number) } else { Math::Float(number) };
        self.maybe_floats.add(&result);
        result
    }

    /// Of the term of each item that is kept.
    fn reduce_terms(&mut self, each: &Each, kind: Reduction, term: Scalar) -> Scalar {
        let (slot, term) = (self.tracker.add_slot(), each.is_kept.select(term, kind.identity()));
        let joins = |pass: &&mut Pass| {
            let results: Vec<Scalar> = pass.reductions.iter().map(|it| Scalar::input(it.2)).collect();
            (pass.domain.len, &pass.domain.bodies) == (each.domain.len, &each.domain.bodies)
                && Reduction::is_free(term, &results)
        };
        match self.passes.last_mut().filter(joins) {
            Some(pass) => pass.reductions.push((kind, term, slot)),
            None => {
                self.passes.push(Pass { domain: each.domain.clone(), reductions: vec![(kind, term, slot)] })
            }
        }
        Scalar::input(slot)
    }

    fn count(&mut self, each: &Each) -> Scalar {
        match each.is_kept {
            Truth::TRUE => (each.domain.len as f64).into(),
            _ => self.reduce_terms(each, Reduction::Sum, Scalar::ONE),
        }
    }

    /// `None` if this is no such method of such an array.
    pub(super) fn each_method(&mut self, name: &str, array: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let is_known = ["map", "filter", "zip", "reduce", "some", "all"].contains(&name)
            || matches!(array, Val::Each(_));
        let Some(each) = is_known.then(|| self.each_of(array)).flatten() else { return Ok(None) };
        let counter = self.counter(&each);
        let mut mapped = |closure: &Val| {
            self.run_pass(&each, &mut |this, mut item| {
                this.visit(closure, Vec::new(), &mut item, counter.clone())
            })
        };
        Ok(Some(match (name, args) {
            ("map", [closure]) => Val::Each(Rc::new(mapped(closure)?)),
            ("filter" | "some" | "all", [closure]) => {
                let Each { domain, item: verdict, .. } = mapped(closure)?;
                let Val::Math(Math::Bool(holds)) = verdict else {
                    return decline("a test must give true or false");
                };
                let found = Each {
                    domain,
                    is_kept: each.is_kept & if name == "all" { !holds } else { holds },
                    ..each
                };
                match name {
                    "filter" => Val::Each(Rc::new(found)),
                    "some" => Val::truth(!self.count(&found).equals(0.0)),
                    _ => Val::truth(self.count(&found).equals(0.0)),
                }
            }
            ("zip", [other, closure]) if self.length(other) == Some(each.domain.len) => {
                let mut turn = |this: &mut Self, item: Val| {
                    let second = this.get(other, &counter)?;
                    this.call_closure(closure, vec![item, second], None)
                };
                Val::Each(Rc::new(self.run_pass(&each, &mut turn)?))
            }
            ("reduce", [closure, initial]) => self.scoped(|this| {
                let slot = this.new_variable(initial.clone(), false).slot;
                this.run_pass(&each, &mut |this, mut item| {
                    this.slots[slot] =
                        this.visit(closure, vec![this.slots[slot].clone()], &mut item, counter.clone())?;
                    Ok(Val::Unit)
                })?;
                Ok(this.slots[slot].clone())
            })?,
            ("len", []) => Val::Math(Math::Whole(self.count(&each))),
            ("sum" | "mean" | "std" | "min" | "max", []) => self.statistic(name, &each)?.into(),
            _ => return decline(format!("it calls `{name}` on a long array")),
        }))
    }

    fn statistic(&mut self, name: &str, each: &Each) -> Flow<Math> {
        let (item, count) = (self.numeric(&each.item)?, self.count(each));
        // The interpreter knows what too few items give.
        self.fault_if(count.less(if name == "std" { 2.0 } else { 1.0 }));
        let mut sum = |term: Scalar| self.reduce_terms(each, Reduction::Sum, term);
        Ok(match (name, &item, item.as_number()) {
            ("sum", Math::Vector(parts), _) => Math::Vector(parts.map(sum)),
            ("mean", Math::Vector(parts), _) => Math::Vector(parts.map(|part| sum(part) / count)),
            ("mean", _, Some(x)) => Math::Float(sum(x) / count),
            ("std", _, Some(x)) => {
                let deviation = x - sum(x) / count;
                Math::Float(sum(deviation * deviation).sqrt() / (count - 1.0).sqrt())
            }
            (_, _, Some(x)) => {
                let kind = match name {
                    "min" => Reduction::Least,
                    "max" => Reduction::Greatest,
                    _ => Reduction::Sum,
                };
                let total = self.reduce_terms(each, kind, x);
                self.number_like(&item, total)
            }
            _ => return decline(format!("it takes the `{name}` of {}", item.describe())),
        })
    }
}
