//! Expressions other than calls and chains.

use std::rc::Rc;

use rhai::{Expr, Namespace};

use super::captures::{Path, Root};
use super::value::{Val, Variable};
use super::{Flow, Lowerer, decline};
use crate::kernel::Truth;
use crate::script::builtins::Math;
use crate::script::chain::closure_literal;
use crate::script::engine::CONSTANTS;

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Flow<Val> {
        let flow = self.spend(1).and_then(|()| self.nested(|this| this.evaluate(expr)));
        self.at(expr.position(), flow)
    }

    /// Bounds the recursion, which a recursive script would otherwise take off the end of the stack.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        const MAX_DEPTH: usize = 300;
        if self.depth >= MAX_DEPTH {
            return decline("it nests too deeply, or recurses to a depth that depends on the state");
        }
        self.depth += 1;
        let result = crate::platform::stack::with_room(512 << 10, || work(self));
        self.depth -= 1;
        result
    }

    fn evaluate(&mut self, expr: &Expr) -> Flow<Val> {
        match expr {
            Expr::Unit(_) => Ok(Val::Unit),
            Expr::BoolConstant(truth, _) => Ok(Val::truth(Truth::Known(*truth))),
            Expr::IntegerConstant(n, _) => Ok(Val::Math(Math::Int(*n))),
            Expr::FloatConstant(x, _) => Ok(Val::float((**x).into())),
            Expr::StringConstant(text, _) => Ok(Val::Text(text.clone())),
            Expr::CharConstant(letter, _) => Ok(Val::Opaque(Rc::new((*letter).into()))),
            Expr::DynamicConstant(value, _) => Ok(self.constant((**value).clone(), &[])),
            Expr::InterpolatedString(parts, _) => self.interpolate(parts),
            Expr::Array(items, _) => self.all(items).map(Val::array),
            Expr::Map(entries, _) => {
                let entries =
                    entries.0.iter().map(|(key, value)| Ok((key.as_str().into(), self.expr(value)?)));
                entries.collect::<Flow<Vec<_>>>().map(Val::map)
            }
            Expr::Variable(variable, ..) if variable.2.is_empty() => self.named(&variable.1),
            Expr::Variable(variable, ..) => self.qualified(&variable.2, &variable.1),
            Expr::ThisPtr(_) => self
                .frame
                .this
                .map_or_else(|| decline("`this` is not bound"), |this| Ok(self.slots[this.slot].clone())),
            Expr::Stmt(_) if let Some((pointer, captures)) = closure_literal(expr) => {
                self.make_closure(pointer, captures)
            }
            Expr::Stmt(block) => self.block(block.statements()),
            Expr::FnCall(call, _) => self.call(call),
            Expr::Dot(..) | Expr::Index(..) => self.chain(expr, None),
            Expr::And(operands, _) => self.short_circuit(operands, false),
            Expr::Or(operands, _) => self.short_circuit(operands, true),
            Expr::Coalesce(operands, _) => self.coalesce(operands),
            _ => decline("it uses an expression that the compiler does not know"),
        }
    }

    pub(super) fn all(&mut self, exprs: &[Expr]) -> Flow<Vec<Val>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// The variable that an expression is, if it is one.
    pub(super) fn variable_of(&self, expr: &Expr) -> Option<Variable> {
        match expr {
            Expr::ThisPtr(_) => self.frame.this,
            Expr::Variable(variable, ..) if variable.2.is_empty() => self.variable(&variable.1),
            _ => None,
        }
    }

    fn variable(&self, name: &str) -> Option<Variable> {
        let found = self.frame.variables.iter().rev().find(|(known, _)| known == name)?.1;
        (name != "world" || !matches!(self.slots[found.slot], Val::OtherWorld(true))).then_some(found)
    }

    fn named(&mut self, name: &str) -> Flow<Val> {
        if let Some(variable) = self.variable(name) {
            return Ok(self.slots[variable.slot].clone());
        }
        match CONSTANTS.iter().find(|constant| constant.0 == name) {
            Some(constant) => Ok(Val::float(constant.1.into())),
            None if name == "world" => Ok(Val::World),
            None if let Some(pointer) = self.environment.pointer_to(name) => Ok(pointer),
            None => decline(format!("unknown variable `{name}`")),
        }
    }

    fn qualified(&mut self, namespace: &Namespace, name: &str) -> Flow<Val> {
        let Some(value) = self.environment.variable(namespace, name) else {
            return decline(format!("unknown variable `{namespace}::{name}`"));
        };
        self.reads_constants |= namespace.root() == "global";
        let root = self.tracker.add_root(Root::Value(value));
        Ok(self.import(Path::of(root)))
    }

    fn interpolate(&mut self, parts: &[Expr]) -> Flow<Val> {
        let text = |part: Val| match part {
            Val::Text(text) => Ok(text.to_string()),
            Val::Math(Math::Int(n)) => Ok(n.to_string()),
            other => decline(format!("it puts {} in a string", other.describe())),
        };
        self.all(parts)?.into_iter().map(text).collect::<Flow<String>>().map(|text| Val::Text(text.into()))
    }

    /// `&&` ends at the first false operand, and `||` at the first true one.
    fn short_circuit(&mut self, operands: &[Expr], deciding: bool) -> Flow<Val> {
        let mut so_far = Truth::Known(!deciding);
        for operand in operands {
            let value = self.branch(so_far, &mut |this, truth| {
                if truth == deciding { Ok(Val::truth(Truth::Known(truth))) } else { this.expr(operand) }
            })?;
            so_far = self.condition(value)?;
        }
        Ok(Val::truth(so_far))
    }

    fn coalesce(&mut self, operands: &[Expr]) -> Flow<Val> {
        operands.iter().try_fold(Val::Unit, |so_far, operand| {
            let kinds =
                if let Val::Mixed(kinds) = so_far { kinds.to_vec() } else { vec![(Truth::TRUE, so_far)] };
            self.cases(kinds, &mut |this, kind| match kind {
                Val::Unit => this.expr(operand),
                Val::Label(subject, None) => {
                    let is_named = this.flag(subject, "is named".into(), |_, body| body.name().is_some());
                    this.branch(is_named, &mut |this, is_named| {
                        if is_named { Ok(Val::Label(subject, None)) } else { this.expr(operand) }
                    })
                }
                other => Ok(other),
            })
        })
    }
}
