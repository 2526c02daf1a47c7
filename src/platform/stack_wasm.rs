//! WebAssembly has one stack, whose size is set when it is linked, and which cannot be measured.

pub(crate) fn remaining() -> Option<usize> {
    None
}

pub(crate) fn with_room<T>(_needed: usize, work: impl FnOnce() -> T) -> T {
    work()
}
