//! Control flow on conditions that are not known yet: every side runs, and the results are joined.

use super::value::{Val, Variable, join};
use super::{Flow, Lowerer, Stop, decline};
use crate::kernel::Truth;
use crate::script::builtins::Math;

/// The state in which one path reached a point where paths meet.
pub(super) struct Exit {
    /// Tells this path from the others that meet there.
    selector: Truth,
    path: Truth,
    slots: Vec<Val>,
    value: Val,
}

impl Lowerer<'_> {
    /// Ends the present path, to be joined with others later.
    pub(super) fn exit(&mut self, value: Val) -> Flow<Exit> {
        self.spend(self.slots.len() / 4)?;
        Ok(Exit { selector: self.path, path: self.path, slots: self.slots.clone(), value })
    }

    /// Goes on from all of `exits` at once, with their joined value.
    pub(super) fn meet(&mut self, mut exits: Vec<Exit>) -> Flow<Val> {
        if exits.len() < 2 {
            let exit = exits.pop().ok_or(Stop::Left)?;
            (self.path, self.slots) = (exit.path, exit.slots);
            return Ok(exit.value);
        }
        let len = exits.iter().map(|exit| exit.slots.len()).max().unwrap_or(0);
        let mut joined = |of: &dyn Fn(&Exit) -> Option<&Val>| {
            let cases: Vec<_> = exits.iter().filter_map(|exit| Some((exit.selector, of(exit)?))).collect();
            join(&cases, &mut self.maybe_floats)
        };
        self.slots = (0..len).map(|slot| joined(&|exit| exit.slots.get(slot))).collect();
        self.path = exits.iter().fold(Truth::FALSE, |any, exit| any | exit.path);
        Ok(joined(&|exit| Some(&exit.value)))
    }

    /// Where `flow` arrives at the same point as the earlier `exits`.
    pub(super) fn meet_with(&mut self, mut exits: Vec<Exit>, flow: Flow<Val>) -> Flow<Val> {
        match flow {
            Ok(value) if !exits.is_empty() => exits.push(self.exit(value)?),
            Err(Stop::Left) => {}
            ended => return ended,
        }
        self.meet(exits)
    }

    /// Runs `side` for each case. Exactly one of their conditions holds.
    pub(super) fn cases<T>(
        &mut self,
        cases: Vec<(Truth, T)>,
        side: &mut dyn FnMut(&mut Self, T) -> Flow<Val>,
    ) -> Flow<Val> {
        let mut cases: Vec<_> = cases.into_iter().filter(|case| case.0 != Truth::FALSE).collect();
        if cases.len() == 1 {
            return side(self, cases.remove(0).1);
        }
        let (path, slots) = (self.path, std::mem::take(&mut self.slots));
        let (mut exits, mut all_arrive) = (Vec::new(), true);
        for (selector, case) in cases {
            self.spend(1 + slots.len() / 4)?;
            let entry = path & selector;
            (self.path, self.slots) = (entry, slots.clone());
            match side(self, case) {
                Ok(value) => {
                    all_arrive &= self.path == entry;
                    let slots = std::mem::take(&mut self.slots);
                    exits.push(Exit { selector, path: self.path, slots, value });
                }
                Err(Stop::Left) => all_arrive = false,
                Err(declined) => return Err(declined),
            }
        }
        let value = self.meet(exits)?;
        if all_arrive {
            self.path = path;
        }
        Ok(value)
    }

    pub(super) fn branch(
        &mut self,
        condition: Truth,
        side: &mut dyn FnMut(&mut Self, bool) -> Flow<Val>,
    ) -> Flow<Val> {
        match condition.constant() {
            Some(known) => side(self, known),
            None => self.cases(vec![(condition, true), (!condition, false)], side),
        }
    }

    /// Applies `work` to the value, or to each of its kinds if it is mixed.
    pub(super) fn for_each_kind(
        &mut self,
        value: Val,
        work: &mut dyn FnMut(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let Val::Mixed(kinds) = value else { return work(self, value) };
        self.cases(kinds.to_vec(), &mut |this, kind| {
            let (is_nothing, path) = (matches!(kind, Val::Unit), this.path);
            match work(this, kind) {
                // What a missing `else` or key gives: the interpreter's to report, if it comes to that.
                Err(Stop::Declined(_)) if is_nothing => {
                    this.path = path;
                    this.throw()
                }
                result => result,
            }
        })
    }

    /// Hands the present path to the interpreter.
    pub(super) fn throw<T>(&mut self) -> Flow<T> {
        self.fault_if(Truth::TRUE);
        Err(Stop::Left)
    }

    pub(super) fn fault_if(&mut self, condition: Truth) {
        self.fault = self.fault | (self.path & condition);
    }

    pub(super) fn condition(&mut self, value: Val) -> Flow<Truth> {
        let truth = self.for_each_kind(value, &mut |_, value| match value {
            Val::Math(Math::Bool(_)) => Ok(value),
            other => decline(format!("a condition must be true or false, not {}", other.describe())),
        })?;
        let Val::Math(Math::Bool(truth)) = truth else { unreachable!("booleans always merge") };
        Ok(truth)
    }

    pub(super) fn new_variable(&mut self, value: Val, is_outside: bool) -> Variable {
        self.slots.push(value);
        let captured_on = Truth::Known(is_outside);
        Variable { slot: self.slots.len() - 1, is_outside, is_const: false, captured_on }
    }

    /// Runs `work`, and then drops the variables that it declared.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let (variables, slots) = (self.frame.variables.len(), self.slots.len());
        let result = work(self);
        self.frame.variables.truncate(variables);
        self.slots.truncate(slots.max(self.pinned));
        result
    }
}
