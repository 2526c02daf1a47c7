//! The parameters that each kind of closure takes, and the errors for one that is taken for something else.

use std::sync::Arc;

use rhai::{ASTNode, Expr, ScriptFuncDef, Stmt};

use super::bindings::{BODY_PROPERTIES, RIGID_PROPERTIES};
use super::captures::name_of;
use super::chain::Chain;
use super::closure::Closure;
use super::{builtins, errors, internals, lint, scoping};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Role;
use crate::source::Location;

/// The parameters that a closure must take, and those that it may.
pub(super) fn of(role: Option<Role>) -> (&'static [&'static str], &'static [&'static str]) {
    match role {
        Some(Role::Routine(signature)) => (signature.parameters, &[]),
        Some(Role::Collision) => (&[], &["hit", "w"]),
        Some(Role::Touch) => (&[], &["touch", "w"]),
        None | Some(Role::Rate | Role::Mass | Role::Condition | Role::Probe | Role::FrameHook) => {
            (&[], &["w"])
        }
        Some(Role::Force | Role::Potential) => (&["p"], &["t"]),
        Some(Role::PairForce | Role::PairPotential | Role::PairSum | Role::VectorPairSum) => {
            (&["a", "b"], &["t"])
        }
        Some(Role::WallSum | Role::WallDrag) => (&["distance"], &["t"]),
        Some(Role::SpringLaw) => (&["length", "rate"], &["t"]),
        Some(Role::Element) => (&["e"], &["t"]),
        Some(Role::Pressure) => (&["volume"], &["t"]),
        Some(Role::Torque) => (&["b"], &["t"]),
        Some(Role::Path | Role::Turn | Role::Constraint | Role::Temperature) => (&[], &["t"]),
        Some(Role::Effort | Role::Target) => (&[], &["t", "joint"]),
        Some(Role::Wind) => (&["pos"], &["t"]),
    }
}

impl Closure {
    /// The parameters that it has named otherwise than usual, the last first: the index, its name and the usual one.
    fn renamed(&self) -> impl Iterator<Item = (usize, &str, &'static str)> {
        let (required, optional) = of(self.role);
        let written = self.def.params[self.addresses.len()..].iter().zip([required, optional].concat());
        let all = written.enumerate().rev().map(|(at, (name, usual))| (at, name.as_str(), usual));
        all.filter(|it| it.1 != it.2)
    }

    /// Says that a parameter is a number, and why.
    fn explain_number(&self, error: Error, name: &str, usual: &str) -> Error {
        let Some(role) = self.role else { return error };
        let (required, optional) = of(self.role);
        let meaning = if usual == "t" { "the time".into() } else { format!("the number `{usual}`") };
        let cure = match role {
            Role::Force | Role::Potential => format!("; for two bodies, use `pair_{}`", role.name()),
            Role::Routine(_) => String::new(),
            _ if role.subjects() == 2 => String::new(),
            _ => "; capture the bodies that it needs".into(),
        };
        let all = [required, optional].concat().join(", ");
        error.with_help(format!("`{name}` is {meaning}: a {} takes `|{all}|`{cure}", role.name()))
    }

    /// Refuses a closure that takes the time, or another number, for a body.
    pub(super) fn check_parameters(&self) -> Result<()> {
        for (_, name, usual) in
            self.renamed().filter(|it| ["t", "length", "rate", "distance"].contains(&it.2))
        {
            if let Some((part, place)) = self.use_as_body(&self.def, name, 3) {
                let error = Error::new(ErrorKind::Script, format!("a number has no `{part}`")).at(place);
                return Err(self.explain_number(error, name, usual));
            }
        }
        Ok(())
    }

    /// A part of a body that `def`, or a function that it calls, takes of the variable.
    fn use_as_body(
        &self,
        def: &Arc<ScriptFuncDef>,
        variable: &str,
        depth: usize,
    ) -> Option<(String, Option<Location>)> {
        let (mut found, mut may_differ) = (None, false);
        let is_it = |expr: &Expr| name_of(expr) == Some(variable);
        lint::walk(&internals::body_of(def), |node| match (node, lint::call_of(node)) {
            (ASTNode::Stmt(Stmt::Var(parts, ..)), _) => may_differ |= parts.0.name == variable,
            (ASTNode::Stmt(Stmt::For(parts, _)), _) => may_differ |= parts.0.name == variable,
            (ASTNode::Stmt(Stmt::Assignment(parts)), _) => may_differ |= is_it(&parts.1.lhs),
            (ASTNode::Stmt(Stmt::TryCatch(..)), _) => may_differ = true,
            (ASTNode::Expr(Expr::MethodCall(call, _)), _) => may_differ |= call.name == "type_of",
            (_, Some((call, _))) => {
                may_differ |= call.name == "type_of";
                if let Some(at) =
                    call.args.iter().position(is_it).filter(|_| depth > 0 && call.namespace.is_empty())
                    && self.owner.is_none()
                    && let Some(callee) = scoping::find(&self.main_state(), &call.name, call.args.len())
                {
                    found = found.take().or_else(|| self.use_as_body(&callee, &callee.params[at], depth - 1));
                }
            }
            (ASTNode::Expr(expr @ Expr::Dot(parts, ..)), _) if is_it(&parts.lhs) => {
                let link = &Chain::of(expr).links[0];
                let is_bodys =
                    |name: &&str| BODY_PROPERTIES.iter().chain(RIGID_PROPERTIES).any(|it| it.name == *name);
                let method = link.method().map(|call| call.name.as_str());
                let method = method.filter(|name| ["at", "to_local"].contains(name));
                if let (None, Some(part), false) =
                    (&found, link.property().filter(is_bodys).or(method), link.is_index)
                {
                    found = Some((part.to_owned(), self.runtime.locate_in(def, link.item.position())));
                }
            }
            _ => {}
        });
        found.filter(|_| !may_differ)
    }

    /// The same for an error of a call, in which some parameters were numbers.
    pub(super) fn blame_parameter(&self, error: Error, is_number: impl Fn(usize) -> bool) -> Error {
        let is_misused = error.attachment::<errors::NumberMisused>().is_some();
        let mut numbers = self.renamed().filter(|it| is_misused && is_number(it.0));
        match numbers.find(|it| may_need_parts(&self.def, it.1)) {
            Some((_, name, usual)) => self.explain_number(error, name, usual),
            None => error,
        }
    }
}

/// Whether the function takes a part of the variable, calls a method on it, or passes it on.
fn may_need_parts(def: &Arc<ScriptFuncDef>, variable: &str) -> bool {
    let (is_it, mut is_used) = (|expr: &Expr| name_of(expr) == Some(variable), false);
    lint::walk(&internals::body_of(def), |node| {
        is_used |= match (node, lint::call_of(node)) {
            (ASTNode::Expr(Expr::Dot(parts, ..) | Expr::Index(parts, ..)), _) => is_it(&parts.lhs),
            (ASTNode::Expr(Expr::MethodCall(call, _)), _) => call.args.iter().any(is_it),
            (_, Some((call, _))) => {
                call.op_token.is_none()
                    && builtins::find(&call.name, call.args.len()).is_none()
                    && call.args.iter().any(is_it)
            }
            _ => false,
        }
    });
    is_used
}
