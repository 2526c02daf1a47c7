//! What closures capture, as far as a script's tree shows it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rhai::{AST, ASTNode, Expr, Stmt};
use rustc_hash::FxHashSet;

use super::chain::{Chain, Link};
use crate::platform::threads::locked;

/// Names that are written as in `w.force(|p| w.time)`. Rhai locks `w` for the call and then finds
/// it in the closure, so such a variable is captured by value, if it holds a world or a curve. That
/// changes nothing while the variable is never assigned to.
#[derive(Clone, Default)]
pub(super) struct UnsharedNames(Arc<(AtomicBool, Mutex<Names>)>);

#[derive(Default)]
struct Names {
    self_captured: FxHashSet<String>,
    assigned: FxHashSet<String>,
    changed: FxHashSet<String>,
}

impl UnsharedNames {
    pub fn learn_from(&self, ast: &AST) {
        let Names { self_captured, assigned, changed } = &mut *locked(&self.0.1);
        ast.walk(&mut |path: &[ASTNode]| {
            changed.extend(path.last().and_then(changed_by).map(String::from));
            match path.last() {
                Some(ASTNode::Stmt(Stmt::Assignment(parts))) => {
                    assigned.extend(name_of(&parts.1.lhs).map(String::from))
                }
                Some(ASTNode::Stmt(Stmt::Share(variables))) => {
                    let roots = path.iter().filter_map(|node| match node {
                        ASTNode::Expr(Expr::Dot(chain, ..)) => name_of(&chain.lhs),
                        _ => None,
                    });
                    let is_shared = |root: &&str| variables.iter().any(|variable| variable.0.name == *root);
                    self_captured.extend(roots.filter(is_shared).map(String::from));
                }
                _ => {}
            }
            true
        });
        self_captured.retain(|name| name != "world" && !assigned.contains(name));
        self.0.0.store(!self_captured.is_empty(), Ordering::Relaxed);
    }

    pub fn is_assigned(&self, name: &str) -> bool {
        locked(&self.0.1).assigned.contains(name)
    }

    /// Whether the script assigns to the variable or to a part of it, or changes its length.
    pub fn is_changed(&self, name: &str) -> bool {
        locked(&self.0.1).changed.contains(name)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.0.load(Ordering::Relaxed) && locked(&self.0.1).self_captured.contains(name)
    }
}

fn changed_by<'a>(node: &ASTNode<'a>) -> Option<&'a str> {
    const CHANGERS: [&str; 9] =
        ["push", "pop", "shift", "append", "insert", "remove", "clear", "set", "truncate"];
    match *node {
        ASTNode::Stmt(Stmt::Assignment(parts)) => name_of(Chain::of(&parts.1.lhs).root),
        ASTNode::Expr(expr) => {
            let Chain { root, links } = Chain::of(expr);
            let mut methods = links.iter().filter_map(Link::method);
            name_of(root).filter(|_| methods.any(|call| CHANGERS.contains(&call.name.as_str())))
        }
        _ => None,
    }
}

pub(super) fn name_of(expr: &Expr) -> Option<&str> {
    if let Expr::Variable(variable, ..) = expr { Some(&variable.1) } else { None }
}
