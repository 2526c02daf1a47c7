//! Room on the stack for scripts, whatever the host's thread has.

use std::cell::Cell;

use corosensei::stack::{DefaultStack, Stack};

use super::guard::Guard;

/// The deepest script that the limits allow needs half of this.
const SIZE: usize = 64 << 20;

thread_local! {
    /// It is kept, since making one costs twenty times as much as a short call.
    static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
    /// The lowest address of the stack in use, if that is one of ours.
    static LIMIT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// In bytes, if the system tells.
#[inline]
pub(crate) fn remaining() -> Option<usize> {
    let here = 0u8;
    LIMIT.get().map(|limit| (&raw const here).addr().saturating_sub(limit)).or_else(stacker::remaining_stack)
}

/// Runs `work` on another stack, unless this one has so many bytes left, or the system refuses one.
#[inline]
pub(crate) fn with_room<T>(needed: usize, work: impl FnOnce() -> T) -> T {
    let (mut work, mut result) = (Some(work), None);
    let run = &mut || result = work.take().map(|work| work());
    if remaining().is_some_and(|left| left >= needed) {
        run()
    } else {
        switch(run)
    }
    result.expect("it has run")
}

fn switch(work: &mut dyn FnMut()) {
    let Some(mut stack) = SPARE.take().or_else(|| DefaultStack::new(SIZE).ok()) else { return work() };
    let restore = Guard::new(LIMIT.replace(Some(stack.limit().get())), |before| LIMIT.set(*before));
    corosensei::on_stack(&mut stack, work);
    drop(restore);
    SPARE.set(Some(stack));
}
