//! Handles, and the tables that they index.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Error, Result};
use crate::platform::budget;
use crate::text;

/// Never the same twice in one process, and never 0.
pub(crate) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// `number` counts up within a world, so a fork or a replay gives out the same numbers again.
/// `stamp` tells those apart, and tells worlds apart. State files hold the number alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub number: u64,
    pub stamp: u64,
}

pub(crate) trait Id: Copy + PartialEq + Into<Thing> {
    const NOUN: &'static str;
    fn key(self) -> Key;
    fn from_key(key: Key) -> Self;
}

macro_rules! handles {
    ($($(#[$doc:meta])* $id:ident, $variant:ident, $noun:literal;)*) => {
        /// Anything that can be removed from a world.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Thing {
            $($(#[$doc])* $variant($id),)*
        }

        impl Thing {
            pub(crate) fn noun(self) -> &'static str {
                match self { $(Self::$variant(_) => $noun,)* }
            }

            pub(crate) fn number(self) -> u64 {
                match self { $(Self::$variant(id) => id.0.number,)* }
            }

            pub(crate) fn key_mut(&mut self) -> &mut Key {
                match self { $(Self::$variant(id) => &mut id.0,)* }
            }
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub struct $id(Key);

            impl Id for $id {
                const NOUN: &'static str = $noun;
                fn key(self) -> Key { self.0 }
                fn from_key(key: Key) -> Self { Self(key) }
            }

            impl From<$id> for Thing {
                fn from(id: $id) -> Self { Self::$variant(id) }
            }
        )*
    };
}

handles! {
    /// A body.
    BodyId, Body, "body";
    /// A spring.
    SpringId, Spring, "spring";
    /// A force, a potential, gravitation, a wind or an animation.
    ForceId, Force, "force";
    /// A hook or a probe.
    HookId, Hook, "hook";
    /// A set of triangles.
    SurfaceId, Surface, "surface";
    /// A number that is integrated along with the motion.
    VariableId, Variable, "variable";
    /// A rod, a rope, a joint or a constraint.
    JointId, Joint, "joint";
    /// A plane.
    PlaneId, Plane, "plane";
}

impl BodyId {
    /// The body's `id` in scripts and outputs. It counts from 0 and is never reused.
    pub fn number(self) -> u64 {
        self.0.number
    }
}

/// Items in order of creation.
#[derive(Clone)]
pub(crate) struct Table<I, T> {
    ids: Vec<I>,
    items: Vec<T>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self { ids: Vec::new(), items: Vec::new() }
    }
}

impl<I: Id, T> Table<I, T> {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn ids(&self) -> &[I] {
        &self.ids
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids.iter().copied().zip(&self.items)
    }

    /// Refuses one more than `most`, or than the memory allows.
    pub fn make_room(&self, most: usize) -> Result<()> {
        if self.len() >= most {
            return Err(Error::invalid(format!("a world holds at most {}", text::count(most, I::NOUN))));
        }
        // The state and the workspace grow with the table.
        budget::reserve(if self.len().is_power_of_two() { self.len() } else { 0 }, 2 * size_of::<T>())
    }

    /// Numbers must rise.
    pub fn push(&mut self, id: I, item: T) {
        self.ids.push(id);
        self.items.push(item);
    }

    /// For one that was pushed out of order.
    pub fn move_last_to(&mut self, row: usize) {
        self.ids[row..].rotate_right(1);
        self.items[row..].rotate_right(1);
    }

    pub fn row_of_number(&self, number: u64) -> Option<usize> {
        // Until something in the middle is removed, the row follows from the number.
        let guess = number.checked_sub(self.ids.first()?.key().number)? as usize;
        if self.ids.get(guess).is_some_and(|id| id.key().number == number) {
            return Some(guess);
        }
        self.ids.binary_search_by_key(&number, |id| id.key().number).ok()
    }

    pub fn find(&self, id: I) -> Option<usize> {
        self.row_of_number(id.key().number).filter(|&row| self.ids[row] == id)
    }

    pub fn row(&self, id: I) -> Result<usize> {
        self.find(id).ok_or_else(|| gone(id.into()))
    }

    pub fn retain(&mut self, mut keep: impl FnMut(I, &mut T) -> bool) {
        let (ids, mut row, mut kept) = (&mut self.ids, 0, 0);
        self.items.retain_mut(|item| {
            let is_kept = keep(ids[row], item);
            ids[kept] = ids[row];
            (row, kept) = (row + 1, kept + usize::from(is_kept));
            is_kept
        });
        ids.truncate(kept);
    }
}

/// Marks the error for a handle that is not valid.
pub(crate) struct Gone;

pub(crate) fn gone(thing: Thing) -> Error {
    Error::invalid(format!("this {} was removed, or belongs to another world", thing.noun()))
        .with_attachment(Gone)
}
