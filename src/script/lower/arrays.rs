//! The methods of arrays that look at their items or take a closure.

use std::rc::Rc;

use super::value::Val;
use super::{Flow, Lowerer, decline};
use crate::kernel::Truth;

const METHODS: [&str; 14] = [
    "len",
    "is_empty",
    "push",
    "contains",
    "index_of",
    "map",
    "filter",
    "reduce",
    "reduce_rev",
    "some",
    "all",
    "find",
    "zip",
    "for_each",
];

impl Lowerer<'_> {
    /// `None` if this is no such method. Otherwise its result, and whether it changed the array.
    pub(super) fn array_method(
        &mut self,
        name: &str,
        array: &mut Val,
        args: &[Val],
    ) -> Flow<Option<(Val, bool)>> {
        if !METHODS.contains(&name) {
            return Ok(None);
        }
        match (name, args, self.length(array)) {
            ("len", [], Some(len)) => return Ok(Some((Val::int(len), false))),
            ("is_empty", [], Some(len)) => return Ok(Some((Val::truth(Truth::Known(len == 0)), false))),
            _ => {}
        }
        let Val::Array(before) = self.open(array.clone())? else { return Ok(None) };
        self.spend(before.len() / 16)?;
        // A closure may change the item that it gets as `this`.
        let mut items = before.to_vec();
        let result = match (name, args) {
            ("push", [item]) => {
                items.push(item.clone());
                Val::Unit
            }
            ("map", [closure]) => Val::array(self.visit_all(closure, &mut items)?),
            ("for_each", [closure]) => self.for_each(closure, &mut items)?,
            ("filter", [closure]) => self.filter(closure, &mut items)?,
            ("reduce" | "reduce_rev", [closure, initial @ ..]) if initial.len() < 2 => {
                let initial = initial.first().cloned().unwrap_or(Val::Unit);
                self.reduce(closure, &mut items, initial, name == "reduce_rev")?
            }
            ("zip", [other, closure]) => self.zip(closure, &items, other)?,
            ("contains" | "index_of" | "some" | "all" | "find", [test]) => {
                self.search(name, test, &mut items)?
            }
            _ => return Ok(None),
        };
        let is_changed = items.len() != before.len()
            || items.iter().zip(before.iter()).any(|(now, then)| !now.is_same(then));
        if is_changed {
            *array = Val::Array(Rc::new(items));
        }
        Ok(Some((result, is_changed)))
    }

    /// As Rhai does it: the item is `this`, or the next parameter, which its index may follow.
    pub(super) fn visit(
        &mut self,
        closure: &Val,
        mut args: Vec<Val>,
        item: &mut Val,
        index: Val,
    ) -> Flow<Val> {
        let Val::Closure(pointer) = closure else {
            return decline(format!("it passes {} where a closure belongs", closure.describe()));
        };
        let is_scripted = (0..3).any(|more| self.takes(pointer, args.len() + more));
        if self.takes(pointer, args.len()) || (!is_scripted && pointer.curry.is_empty()) {
            return self.call_closure(closure, args, Some(item));
        }
        if !is_scripted {
            args.insert(0, item.clone());
            return self.call_closure(closure, args, None);
        }
        args.push(item.clone());
        if !self.takes(pointer, args.len()) && self.takes(pointer, args.len() + 1) {
            args.push(index);
        }
        self.call_closure(closure, args, None)
    }

    fn visit_all(&mut self, closure: &Val, items: &mut [Val]) -> Flow<Vec<Val>> {
        let visit = |(index, item)| self.visit(closure, Vec::new(), item, Val::int(index));
        items.iter_mut().enumerate().map(visit).collect()
    }

    /// Here the item is always `this`, and a parameter is its index.
    fn for_each(&mut self, closure: &Val, items: &mut [Val]) -> Flow<Val> {
        let takes_index =
            matches!(closure, Val::Closure(pointer) if self.takes(pointer, 1) && !self.takes(pointer, 0));
        for (index, item) in items.iter_mut().enumerate() {
            self.call_closure(closure, Vec::from_iter(takes_index.then(|| Val::int(index))), Some(item))?;
        }
        Ok(Val::Unit)
    }

    fn filter(&mut self, closure: &Val, items: &mut [Val]) -> Flow<Val> {
        let verdicts = self.visit_all(closure, items)?;
        verdicts.into_iter().zip(items).try_fold(Val::array([]), |kept, (verdict, item)| {
            let is_kept = self.condition(verdict)?;
            self.branch(is_kept, &mut |this, is_kept| {
                let mut kept = kept.clone();
                if is_kept {
                    this.native("push", &mut kept, vec![item.clone()])?;
                }
                Ok(kept)
            })
        })
    }

    fn reduce(&mut self, closure: &Val, items: &mut [Val], initial: Val, is_reversed: bool) -> Flow<Val> {
        let len = items.len();
        (0..len)
            .map(|turn| if is_reversed { len - 1 - turn } else { turn })
            .try_fold(initial, |so_far, index| {
                self.visit(closure, vec![so_far], &mut items[index], Val::int(index))
            })
    }

    fn zip(&mut self, closure: &Val, items: &[Val], other: &Val) -> Flow<Val> {
        let (Val::Array(others), Val::Closure(pointer)) = (self.open(other.clone())?, closure) else {
            return decline("`zip` takes an array and a closure");
        };
        let takes_index = !self.takes(pointer, 2) && self.takes(pointer, 3);
        let pair = |(index, (a, b)): (usize, (&Val, &Val))| {
            let args = [a.clone(), b.clone()].into_iter().chain(takes_index.then(|| Val::int(index)));
            self.call_closure(closure, args.collect(), None)
        };
        items.iter().zip(others.iter()).enumerate().map(pair).collect::<Flow<Vec<_>>>().map(Val::array)
    }

    /// Looks for the first item that passes a test (fails it, for `all`), and tests none after it.
    fn search(&mut self, name: &str, test: &Val, items: &mut [Val]) -> Flow<Val> {
        let by_closure = !matches!(name, "contains" | "index_of")
            || (name == "index_of" && matches!(test, Val::Closure(_)));
        let (mut is_found, mut firsts) = (Truth::FALSE, Vec::new());
        for (index, item) in items.iter_mut().enumerate() {
            let both = self.branch(is_found, &mut |this, is_found| {
                let mut item = item.clone();
                let verdict = match is_found {
                    true => Val::truth(Truth::Known(name == "all")),
                    false if by_closure => this.visit(test, Vec::new(), &mut item, Val::int(index))?,
                    false => this.apply("==", vec![item.clone(), test.clone()])?,
                };
                Ok(Val::array([verdict, item]))
            })?;
            let Val::Array(both) = both else { unreachable!("pairs always merge") };
            let verdict = both[0].clone();
            *item = both[1].clone();
            let passes = self.condition(verdict)?;
            let is_first = if name == "all" { !passes } else { passes };
            firsts.push((is_first, Some(index)));
            is_found = is_found | is_first;
        }
        firsts.push((!is_found, None));
        match name {
            "all" => Ok(Val::truth(!is_found)),
            "find" => {
                self.cases(firsts, &mut |_, index| Ok(index.map_or(Val::Unit, |index| items[index].clone())))
            }
            "index_of" => self.cases(firsts, &mut |_, index| {
                Ok(index.map_or(crate::script::builtins::Math::Int(-1).into(), Val::int))
            }),
            _ => Ok(Val::truth(is_found)),
        }
    }
}
