//! Machine code by the shape of what it was made for.

use std::hash::Hash;
use std::sync::{Arc, Mutex};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::platform::threads::locked;

pub(super) struct Cache<K, V>(Mutex<FxHashMap<K, Arc<V>>>);

impl<K: Clone + Eq + Hash, V> Cache<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    /// A full one starts afresh; what is in use lives on with its users.
    pub fn get(&self, key: &K, most: usize, make: impl FnOnce() -> V) -> Arc<V> {
        let mut all = locked(&self.0);
        if let Some(found) = all.get(key) {
            return found.clone();
        }
        if all.len() >= most {
            all.clear();
        }
        all.entry(key.clone()).or_insert(Arc::new(make())).clone()
    }
}
