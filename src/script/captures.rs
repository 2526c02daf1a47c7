//! What closures capture, as far as a script's tree shows it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rhai::{AST, ASTNode, Expr, FnPtr, Position, Stmt};
use rustc_hash::FxHashSet;

use super::lint::{call_of, walk};
use super::runtime::locate;
use crate::error::Error;
use crate::source::{Location, Source};
use crate::threads::locked;

/// A closure that captures the variable of a `for` loop around it.
pub(super) struct LoopCapture {
    pub closure: String,
    pub variable: String,
    pub location: Option<Location>,
}

impl LoopCapture {
    pub fn warning(&self) -> Error {
        let name = &self.variable;
        Error::invalid(format!(
            "this closure captures the `for` variable `{name}`: all closures of the loop share its last value"
        ))
        .with_help(format!("give each its own copy: write `let {name} = {name};` at the top of the loop"))
        .at(self.location.clone())
    }
}

pub(super) fn loop_captures(source: &Arc<Source>, ast: &AST) -> Vec<LoopCapture> {
    let mut captures = Vec::new();
    ast.walk(&mut |path: &[ASTNode]| {
        // A closure with captures is `curry(closure, variables..)`.
        let Some((call, position)) = path.last().and_then(call_of).filter(|(call, _)| call.name == "curry")
        else {
            return true;
        };
        let Some((Expr::DynamicConstant(closure, _), variables)) = call.args.split_first() else {
            return true;
        };
        for variable in variables {
            if let (Expr::Variable(name, _, at), Some(closure)) = (variable, closure.read_lock::<FnPtr>())
                && path.iter().any(|node| is_loop_over(node, &name.1, position))
            {
                captures.push(LoopCapture {
                    closure: closure.fn_name().into(),
                    variable: name.1.to_string(),
                    location: locate(source, *at),
                });
            }
        }
        true
    });
    captures
}

/// Whether `node` is a loop whose variable `name` still means that variable at `position`.
fn is_loop_over(node: &ASTNode, name: &str, position: Position) -> bool {
    let ASTNode::Stmt(Stmt::For(parts, _)) = node else { return false };
    let (item, counter, flow) = &**parts;
    let mut is_copied = false;
    walk(flow.body.statements(), |node| {
        is_copied |=
            matches!(node, ASTNode::Stmt(Stmt::Var(var, _, at)) if var.0.name == name && *at < position)
    });
    (item.name == name || counter.as_ref().is_some_and(|counter| counter.name == name))
        && !is_copied
        && flow.body.position() < position
}

/// Names that are written as in `w.force(|p| w.time)`. Rhai locks `w` for the call and then finds
/// it in the closure, so such a variable is captured by value, if it holds a world or a curve. That
/// changes nothing while the variable is never assigned to.
#[derive(Clone, Default)]
pub(super) struct UnsharedNames(Arc<(AtomicBool, Mutex<[FxHashSet<String>; 2]>)>);

impl UnsharedNames {
    pub fn learn_from(&self, ast: &AST) {
        let [self_captured, assigned] = &mut *locked(&self.0.1);
        ast.walk(&mut |path: &[ASTNode]| {
            match path.last() {
                Some(ASTNode::Stmt(Stmt::Assignment(parts))) => {
                    assigned.extend(name_of(&parts.1.lhs).map(String::from))
                }
                Some(ASTNode::Stmt(Stmt::Share(variables))) => {
                    let roots = path.iter().filter_map(|node| match node {
                        ASTNode::Expr(Expr::Dot(chain, ..)) => name_of(&chain.lhs),
                        _ => None,
                    });
                    self_captured.extend(
                        roots
                            .filter(|root| variables.iter().any(|variable| variable.0.name == *root))
                            .map(String::from),
                    );
                }
                _ => {}
            }
            true
        });
        self_captured.retain(|name| name != "world" && !assigned.contains(name));
        self.0.0.store(!self_captured.is_empty(), Ordering::Relaxed);
    }

    pub fn is_assigned(&self, name: &str) -> bool {
        locked(&self.0.1)[1].contains(name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.0.load(Ordering::Relaxed) && locked(&self.0.1)[0].contains(name)
    }
}

pub(super) fn name_of(expr: &Expr) -> Option<&str> {
    if let Expr::Variable(variable, ..) = expr { Some(&variable.1) } else { None }
}
