//! What scripts do with `data` and `bodies` at each place that names them, so that a getter can tell
//! whether it must copy the whole.

use std::sync::{Arc, Mutex};

use rhai::{AST, ASTNode, Position};
use rustc_hash::FxHashMap;

use super::chain::{Chain, Link};
use super::lint::call_of;
use crate::platform::threads::locked;

/// The next link of a chain, where it needs only a part of an array or a map.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    /// `[key]`
    Index,
    /// `[key] += ..`, which Rhai lets read a missing key as `()`.
    Update,
    /// `.name`
    Property,
    /// `.len` or `.is_empty`, which on a map are keys.
    SizeProperty,
    /// `.len()` or `.is_empty()`
    Size,
    /// `.contains(key)` or `.get(key)`
    LookUp,
    /// `.push(item)` or `.pop()`
    EditEnd,
}

impl Use {
    fn of(link: &Link, is_updated: bool) -> Option<Self> {
        Some(match (link.property(), link.method().map(|call| (call.name.as_str(), call.args.len()))) {
            _ if link.is_index && is_updated => Self::Update,
            _ if link.is_index => Self::Index,
            (Some("len" | "is_empty"), _) => Self::SizeProperty,
            (Some(_), _) => Self::Property,
            (_, Some(("len" | "is_empty", 0))) => Self::Size,
            (_, Some(("contains" | "get", 1))) => Self::LookUp,
            (_, Some(("push", 1) | ("pop", 0))) => Self::EditEnd,
            _ => return None,
        })
    }
}

/// A getter learns only its line and column. Where two scripts differ at one place, nothing is known of it.
#[derive(Default)]
pub(super) struct Sites(Mutex<Known>);

#[derive(Default)]
struct Known {
    uses: FxHashMap<Position, Arc<[Use]>>,
    /// Some code is not in the trees, or may get a receiver that is meant for a built-in method.
    is_void: bool,
}

impl Sites {
    pub fn learn_from(&self, ast: &AST) {
        let known = &mut *locked(&self.0);
        let methods = ["len", "is_empty", "contains", "get", "push", "pop"];
        known.is_void |=
            ast.iter_fn_def().any(|def| methods.contains(&def.name.as_str()) && def.params.len() < 2);
        ast.walk(&mut |path: &[ASTNode]| {
            known.is_void |= path.last().and_then(call_of).is_some_and(|(call, _)| call.name == "eval");
            let Some((Chain { links, .. }, assignment)) = Chain::at_end_of(path) else { return true };
            let is_updated =
                |at: usize| at + 1 == links.len() && assignment.is_some_and(|it| it.is_op_assignment());
            for at in (0..links.len()).filter(|&at| matches!(links[at].property(), Some("data" | "bodies"))) {
                let uses: Arc<[Use]> =
                    (at + 1..links.len()).map_while(|next| Use::of(&links[next], is_updated(next))).collect();
                let entry = known.uses.entry(links[at].item.position()).or_insert_with(|| uses.clone());
                if *entry != uses {
                    *entry = Arc::default();
                }
            }
            true
        });
    }

    /// The links that follow the property at this position, up to the first that needs a whole value.
    pub fn uses_at(&self, position: Position) -> Option<Arc<[Use]>> {
        let known = locked(&self.0);
        known.uses.get(&position).filter(|_| !known.is_void).cloned()
    }
}
