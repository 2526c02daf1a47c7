//! State files don't hold captured variables, so a hook that changes one does not go on as it would have.

use std::sync::Arc;

use rhai::{ASTNode, Array, Dynamic, Expr, FnPtr, Map, ScriptFuncDef, Stmt};

use super::builtins::Math;
use super::closure::Closure;
use super::handles::{Note, WorldHandle};
use super::runtime::Runtime;
use super::{captures, internals, lint};
use crate::error::Error;

/// The methods that change an array or a map.
const EDITS: &str = "append chop clear dedup drain fill_with insert mixin pad pop push remove retain reverse set shift sort splice truncate";

pub(super) fn warn_of_changed_variables(hook: &Closure) {
    const DEPTH: usize = 3;
    search(&hook.runtime, &hook.def, &hook.pointer, DEPTH);
}

/// In a closure, and in those that it has captured.
fn search(runtime: &Runtime, def: &Arc<ScriptFuncDef>, pointer: &FnPtr, depth: usize) {
    let captured = || def.params.iter().zip(pointer.iter_curry());
    lint::walk(&internals::body_of(def), |node| {
        let (links, is_assigned) = match node {
            ASTNode::Stmt(Stmt::Assignment(parts)) => (links_of(&parts.1.lhs), true),
            ASTNode::Expr(chain) => (links_of(chain), false),
            _ => return,
        };
        let is_changed = |(name, value): &(&rhai::ImmutableString, &Dynamic)| {
            captures::name_of(links[0]) == Some(name) && changes(value, &links[1..], is_assigned)
        };
        if let Some((name, _)) = captured().find(is_changed) {
            let warning =
                Error::invalid(format!("this hook changes `{name}`, which a state file does not hold"));
            let help = "keep it in `world.data`, so that a resumed run equals an unbroken one";
            runtime.host.warn(warning.with_help(help).at(runtime.locate_in(def, links[0].position())));
        }
    });
    for helper in captured().filter(|_| depth > 0).filter_map(|(_, value)| value.read_lock::<FnPtr>()) {
        if let Some(def) = runtime.find_in_scripts(|script| script.definition(helper.fn_name()).cloned()) {
            search(runtime, &def, &helper, depth - 1);
        }
    }
}

/// `a.b[c].d()` as `a`, `b`, `c` and `d()`.
fn links_of(mut chain: &Expr) -> Vec<&Expr> {
    let mut links = Vec::new();
    while let Expr::Dot(pair, ..) | Expr::Index(pair, ..) = chain {
        links.push(&pair.lhs);
        chain = &pair.rhs;
    }
    links.push(chain);
    links
}

/// Whether following this path from a variable, and perhaps assigning to its end, changes what a state file lacks.
fn changes(value: &Dynamic, path: &[&Expr], is_assigned: bool) -> bool {
    let calls = |names: &str| {
        let is_listed = |name: &str| names.split(' ').any(|listed| listed == name);
        path.iter().any(|link| matches!(link, Expr::MethodCall(call, _) if is_listed(&call.name)))
    };
    if let Some(world) = value.read_lock::<WorldHandle>() {
        return world.note != Note::GlobalWorld && calls("run step advance");
    }
    let is_collection = value.is_array() || value.is_map();
    // Further in there may be a body, whose parts are saved.
    (is_assigned || (is_collection && calls(EDITS)))
        && (path.is_empty() || (path.len() == 1 && is_collection) || is_plain(value, 8))
}

fn is_plain(value: &Dynamic, depth: usize) -> bool {
    let inner = |item: &Dynamic| depth > 0 && is_plain(item, depth - 1);
    if let Some(items) = value.read_lock::<Array>() {
        items.iter().all(inner)
    } else if let Some(entries) = value.read_lock::<Map>() {
        entries.values().all(inner)
    } else {
        value.is_string() || value.is_unit() || Math::from_dynamic(value).is_some()
    }
}
