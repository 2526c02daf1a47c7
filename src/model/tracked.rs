//! The tracked numbers of a world, kept beside it in the form of its values.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Thing;
use crate::error::Error;
use crate::kernel::{Scalar, tracking};

/// What is tracked of a value. A vector, a rotation and each row of a matrix are items.
#[derive(Clone, Debug, Default)]
pub(crate) enum Tracked {
    #[default]
    Nothing,
    Number(Scalar),
    Items(Vec<Tracked>),
    Entries(BTreeMap<Box<str>, Tracked>),
}

impl Tracked {
    pub fn items(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let items: Vec<Self> = items.into_iter().map(Into::into).collect();
        if items.iter().all(Self::is_nothing) { Self::Nothing } else { Self::Items(items) }
    }

    pub fn entries<'a>(entries: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let kept =
            entries.into_iter().filter(|entry| !entry.1.is_nothing()).map(|(key, it)| (key.into(), it));
        Some(kept.collect::<BTreeMap<_, _>>())
            .filter(|it| !it.is_empty())
            .map_or(Self::Nothing, Self::Entries)
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    pub fn item(&self, index: usize) -> &Self {
        if let Self::Items(items) = self {
            items.get(index).unwrap_or(&Self::Nothing)
        } else {
            &Self::Nothing
        }
    }

    pub fn entry(&self, key: &str) -> &Self {
        if let Self::Entries(entries) = self {
            entries.get(key).unwrap_or(&Self::Nothing)
        } else {
            &Self::Nothing
        }
    }

    pub fn item_mut(&mut self, index: usize) -> &mut Self {
        if !matches!(self, Self::Items(_)) {
            *self = Self::Items(Vec::new());
        }
        let Self::Items(items) = self else { unreachable!("it has just been made so") };
        items.resize(items.len().max(index + 1), Self::Nothing);
        &mut items[index]
    }

    pub fn entry_mut(&mut self, key: &str) -> &mut Self {
        if !matches!(self, Self::Entries(_)) {
            *self = Self::Entries(BTreeMap::new());
        }
        let Self::Entries(entries) = self else { unreachable!("it has just been made so") };
        if !entries.contains_key(key) {
            entries.insert(key.into(), Self::Nothing);
        }
        entries.get_mut(key).expect("it has just been added")
    }

    /// The engine's value with these derivatives. One that is not close to the tracked value was changed by
    /// something that knows nothing of them.
    pub fn number(&self, value: f64) -> Scalar {
        self.number_within(value, 0.0)
    }

    /// The same for a part of something of this `size`.
    pub fn number_within(&self, value: f64, size: f64) -> Scalar {
        let &Self::Number(tracked) = self else { return value.into() };
        if (tracked.value() - value).abs() > 1e-6 * value.abs().max(size) + 1e-7 {
            tracking::lose(Error::invalid("a number was changed in a way that carries no derivative"));
        }
        tracked.with_value(value)
    }

    pub fn numbers<const N: usize>(&self, values: [f64; N]) -> [Scalar; N] {
        let size = crate::numerics::largest(values);
        std::array::from_fn(|at| self.item(at).number_within(values[at], size))
    }

    /// 0, with the derivatives of its number.
    pub fn variation(&self) -> Scalar {
        if let Self::Number(tracked) = self { tracked.variation() } else { Scalar::ZERO }
    }
}

impl From<Scalar> for Tracked {
    fn from(number: Scalar) -> Self {
        if number.is_tracked() { Self::Number(number) } else { Self::Nothing }
    }
}

/// Of each part, and without one of the world itself, by the names of their properties in scripts.
#[derive(Clone, Default)]
pub(crate) struct Tracks {
    /// That of the tape which its numbers are on.
    pub epoch: u64,
    parts: FxHashMap<Option<Thing>, Tracked>,
}

impl Tracks {
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn of(&self, part: impl Into<Thing>) -> &Tracked {
        self.owned_by(Some(part.into()))
    }

    pub fn owned_by(&self, owner: Option<Thing>) -> &Tracked {
        self.parts.get(&owner).unwrap_or(&Tracked::Nothing)
    }

    pub fn place(&mut self, owner: Option<Thing>, name: &str) -> &mut Tracked {
        self.parts.entry(owner).or_default().entry_mut(name)
    }

    pub fn set(&mut self, owner: Option<Thing>, name: &str, value: Tracked) {
        if !value.is_nothing() || !self.owned_by(owner).entry(name).is_nothing() {
            *self.place(owner, name) = value;
        }
    }
}
