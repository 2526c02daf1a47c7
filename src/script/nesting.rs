//! Keeps a loop from nesting data without end. Rhai copies and drops values by recursion, which would run off the stack.

use std::cell::Cell;

use rhai::{Array, Dynamic, FnPtr, Map, Scope};
use rustc_hash::FxHashSet;

use crate::error::{Error, ErrorKind, Result};

const MAX_DEPTH: usize = 256;
/// A prime, so that each variable of a loop has its turn.
const READS_PER_CHECK: u32 = 251;
/// At each end of a container. A look at all would make reading a large one slow.
const ITEMS_SEEN: usize = 8;
const MAX_VISITS: usize = 8192;

thread_local! {
    static READS: Cell<u32> = const { Cell::new(0) };
}

/// Now and then, looks at the variable that is being read.
#[inline]
pub(super) fn spot_check(name: &str, scope: &Scope) -> Result<()> {
    READS.set((READS.get() + 1) % READS_PER_CHECK);
    if READS.get() != 0 || !scope.get(name).is_some_and(|value| Probe::default().is_too_deep(value, 0)) {
        return Ok(());
    }
    // No `catch` may go on from here.
    Err(Error::new(ErrorKind::Budget, format!("`{name}` is nested more than {MAX_DEPTH} deep"))
        .with_help("keep the items in one flat array"))
}

#[derive(Default)]
struct Probe {
    visits: usize,
    /// A closure may capture itself.
    cells: FxHashSet<usize>,
}

impl Probe {
    fn is_too_deep(&mut self, value: &Dynamic, depth: usize) -> bool {
        if depth > MAX_DEPTH {
            true
        } else if value.is_shared() {
            value.read_lock::<Dynamic>().is_some_and(|inner| {
                self.cells.insert(std::ptr::from_ref(&*inner).addr()) && self.is_too_deep(&inner, depth)
            })
        } else if let Some(items) = value.read_lock::<Array>() {
            self.any(items.iter(), depth)
        } else if let Some(entries) = value.read_lock::<Map>() {
            self.any(entries.values(), depth)
        } else {
            value.read_lock::<FnPtr>().is_some_and(|pointer| self.any(pointer.curry().iter(), depth))
        }
    }

    fn any<'a>(&mut self, mut items: impl DoubleEndedIterator<Item = &'a Dynamic>, depth: usize) -> bool {
        (0..2 * ITEMS_SEEN)
            .map_while(|turn| if turn % 2 == 0 { items.next_back() } else { items.next() })
            .any(|item| {
                self.visits += 1;
                self.visits < MAX_VISITS && self.is_too_deep(item, depth + 1)
            })
    }
}
