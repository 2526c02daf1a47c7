//! The `data` of a world and of its bodies: whole, or one item at that item's cost.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::World;
use crate::error::{Error, Result};
use crate::model::{BodyId, Data, Value, refuse_nan_entry, search_entries};

/// A collection of a world that may be large.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Store {
    Bodies,
    /// That of a body, or else of the world.
    Data(Option<BodyId>),
}

/// One step into an array or a map.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum PathKey {
    Index(usize),
    Name(Arc<str>),
}

/// A store, or something within one, that has not been copied.
#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Bodies(&'a World),
    Body(BodyId),
    Entries(&'a [(String, Value)]),
    Value(&'a Value),
}

impl Node<'_> {
    pub fn get(self, key: &PathKey) -> Option<Self> {
        match (self, key) {
            (Self::Bodies(world), &PathKey::Index(index)) => world.nth_body(index).map(Self::Body),
            (Self::Entries(entries), PathKey::Name(name)) => {
                search_entries(entries, name).ok().map(|at| Self::Value(&entries[at].1))
            }
            (Self::Value(Value::Array(items)), &PathKey::Index(index)) => items.get(index).map(Self::Value),
            (Self::Value(Value::Map(entries)), PathKey::Name(name)) => entries.get(&**name).map(Self::Value),
            _ => None,
        }
    }

    /// `None` if it is no array.
    pub fn array_len(self) -> Option<usize> {
        match self {
            Self::Bodies(world) => Some(world.live_body_count()),
            Self::Value(Value::Array(items)) => Some(items.len()),
            _ => None,
        }
    }

    /// `None` if it is no map.
    pub fn map_len(self) -> Option<usize> {
        match self {
            Self::Entries(entries) => Some(entries.len()),
            Self::Value(Value::Map(entries)) => Some(entries.len()),
            _ => None,
        }
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Bodies(world) => Value::Array(world.bodies().map(Value::from).collect()),
            Self::Body(id) => id.into(),
            Self::Entries(entries) => Value::Map(entries.iter().cloned().collect()),
            Self::Value(value) => value.clone(),
        }
    }
}

impl Store {
    /// As messages call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bodies => "world.bodies",
            Self::Data(None) => "world.data",
            Self::Data(Some(_)) => "data",
        }
    }
}

fn missing() -> Error {
    Error::invalid("this part of `data` was removed while it was in use")
}

impl World {
    /// A copy of the scene's own map, which scripts know as `world.data`. It is forked and saved with the world.
    pub fn data(&self) -> BTreeMap<String, Value> {
        Data::clone(&self.content.data).into()
    }

    /// Replaces the whole map.
    pub fn set_data(&mut self, data: BTreeMap<String, Value>) -> Result<()> {
        let data = Data::from(data);
        data.refuse_nan("world.data")?;
        self.edit().data = Arc::new(data);
        Ok(())
    }

    /// An entry of that map.
    pub fn datum(&self, key: &str) -> Option<&Value> {
        self.content.data.get(key)
    }

    /// Sets one. Compiled closures see it from the next step on, so this is how a host steers a scene.
    ///
    /// ```
    /// let script = "world.data.push = 0.0; world.particle(); world.force(|p| [world.data.push, 0]);";
    /// let mut scene = sprung::Scene::from_source(script)?;
    /// scene.world_mut().set_datum("push", 3.0)?;
    /// scene.world_mut().run(2.0)?;
    /// assert!((scene.world().momentum().x - 6.0).abs() < 1e-12);
    /// # Ok::<(), sprung::Error>(())
    /// ```
    pub fn set_datum(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.set_in_data(None, &[PathKey::Name(key.into())], value.into())
    }

    /// A copy of the body's own map.
    pub fn body_data(&self, id: BodyId) -> Result<BTreeMap<String, Value>> {
        Ok(self.properties(id)?.data().cloned().unwrap_or_default().into())
    }

    /// Replaces the body's whole map.
    pub fn set_body_data(&mut self, id: BodyId, data: BTreeMap<String, Value>) -> Result<()> {
        self.edit_body(id, |body| body.labels_mut().data = data.into())
    }

    /// An entry of the body's map.
    pub fn body_datum(&self, id: BodyId, key: &str) -> Result<Option<&Value>> {
        Ok(self.properties(id)?.data().and_then(|data| data.get(key)))
    }

    /// Sets one.
    pub fn set_body_datum(&mut self, id: BodyId, key: &str, value: impl Into<Value>) -> Result<()> {
        self.set_in_data(Some(id), &[PathKey::Name(key.into())], value.into())
    }

    pub(crate) fn node(&self, store: Store, path: &[PathKey]) -> Result<Node<'_>> {
        let root = match store {
            Store::Bodies => Node::Bodies(self),
            Store::Data(None) => Node::Entries(&self.content.data.0),
            Store::Data(Some(id)) => Node::Entries(self.properties(id)?.data().map_or(&[], |data| &data.0)),
        };
        path.iter().try_fold(root, Node::get).ok_or_else(missing)
    }

    /// Sets an item of an array, or an entry of a map.
    pub(crate) fn set_in_data(
        &mut self,
        owner: Option<BodyId>,
        path: &[PathKey],
        value: Value,
    ) -> Result<()> {
        self.edit_in_data(owner, path, value, |place, value| *place = value)
    }

    /// Gives `edit` the value at `path`, and what it may put there. A last key that is missing is added.
    pub(crate) fn edit_in_data<T>(
        &mut self,
        owner: Option<BodyId>,
        path: &[PathKey],
        given: Value,
        edit: impl FnOnce(&mut Value, Value) -> T,
    ) -> Result<T> {
        let [PathKey::Name(first), rest @ ..] = path else { return Err(missing()) };
        refuse_nan_entry(Store::Data(owner).name(), first, &given)?;
        self.node(Store::Data(owner), &path[..rest.len()])?;
        let data = match owner.map(|id| self.body_row(id)).transpose()? {
            Some(row) => &mut self.edit_model_at(Some(owner)).bodies.items_mut()[row].labels_mut().data,
            None => Arc::make_mut(&mut self.edit().data),
        };
        let place = rest.iter().try_fold(data.entry(first), |value, key| match (value, key) {
            (Value::Array(items), &PathKey::Index(index)) => items.get_mut(index),
            (Value::Map(entries), PathKey::Name(name)) => {
                Some(entries.entry(name.to_string()).or_insert(Value::Unit))
            }
            _ => None,
        });
        Ok(edit(place.ok_or_else(missing)?, given))
    }
}
