//! Puts back what was swapped or lent, also when a host's closure panics.

use std::ops::{Deref, DerefMut};

/// Lends a value, and calls the function on it when dropped.
pub(crate) struct Guard<T, F: FnMut(&mut T)>(T, F);

impl<T, F: FnMut(&mut T)> Guard<T, F> {
    #[must_use]
    pub fn new(value: T, restore: F) -> Self {
        Self(value, restore)
    }
}

impl<T, F: FnMut(&mut T)> Deref for Guard<T, F> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T, F: FnMut(&mut T)> DerefMut for Guard<T, F> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T, F: FnMut(&mut T)> Drop for Guard<T, F> {
    fn drop(&mut self) {
        self.1(&mut self.0);
    }
}
