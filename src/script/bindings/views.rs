//! `world.bodies[i]`, `world.data.log.push(x)` and their kin, at the cost of the item alone.
//!
//! A getter must give Rhai a value, and a copy would cost as much as the whole collection. So where the
//! rest of the chain needs only a part, it gives a view, which never outlives that chain.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{Dynamic, EvalAltResult, NativeCallContext, Position};
use smallvec::SmallVec;

use super::properties::{Property, read_tagged};
use super::{BODY_PROPERTIES, WORLD_PROPERTIES};
use crate::error::Result;
use crate::model::{BodyId, Value};
use crate::script::api::{Api, Receiver};
use crate::script::convert;
use crate::script::errors::{RhaiResult, to_rhai};
use crate::script::handles::{Handle, WorldHandle};
use crate::script::running::{self, WorldSlot};
use crate::script::sites::Use;
use crate::script::tracking;
use crate::world::{Node, PathKey, Store};

const VIEW: TypeId = TypeId::of::<View>();
const ANY: TypeId = TypeId::of::<Dynamic>();

#[derive(Clone)]
struct View {
    world: WorldHandle,
    store: Store,
    path: SmallVec<[PathKey; 3]>,
    /// The links of the chain: one for each key of `path`, and those to come.
    uses: Arc<[Use]>,
}

pub(super) fn register_getters(api: &mut Api) {
    register_getter(api, WORLD_PROPERTIES, "bodies", |()| Store::Bodies);
    register_getter(api, WORLD_PROPERTIES, "data", |()| Store::Data(None));
    register_getter(api, BODY_PROPERTIES, "data", |id: BodyId| Store::Data(Some(id)));
}

pub(super) fn register(api: &mut Api) {
    let mut method =
        |name, arity: usize, body: fn(&View, &NativeCallContext, &[&mut Dynamic]) -> RhaiResult<Dynamic>| {
            let types = [vec![VIEW], vec![ANY; arity]].concat();
            api.native(name, &types, move |context, args| body(&args[0].clone_cast(), context, &args[1..]));
        };
    method("index$get$", 1, |view, context, args| view.get(context, args[0]));
    method("index$set$", 2, |view, context, args| view.set(context, args[0], args[1]).map(Dynamic::from));
    method("len", 0, |view, _, _| view.len().map(|len| (len as i64).into()).map_err(to_rhai));
    method("is_empty", 0, |view, _, _| view.len().map(|len| (len == 0).into()).map_err(to_rhai));
    method("contains", 1, |view, context, args| {
        view.look_up(context, args[0], |found, _| found.is_some().into())
    });
    method("get", 1, |view, context, args| {
        let item = view.look_up(context, args[0], |found, slot| {
            convert::to_dynamic(found.map_or(Value::Unit, Node::to_value), slot)
        })?;
        Ok(view.child(context, args[0])?.tagged(item))
    });
    method("push", 1, |view, _, args| view.push(args[0]).map(Dynamic::from).map_err(to_rhai));
    method("pop", 0, |view, _, _| view.pop().map_err(to_rhai));
}

fn register_getter<I: Copy + Send + Sync + 'static>(
    api: &mut Api,
    properties: &'static [Property<I>],
    name: &'static str,
    store: fn(I) -> Store,
) {
    let property = properties.iter().find(|property| property.name == name).expect("it is in the table");
    let this = TypeId::of::<Handle<I>>();
    api.raw(&format!("get${name}"), &[this], Receiver::Borrowed, move |context, args| {
        let runtime = running::runtime().ok().filter(|runtime| runtime.plugin.is_none());
        let uses = runtime.and_then(|runtime| runtime.sites.uses_at(context.call_position()));
        let handle = args[0].read_lock::<Handle<I>>().filter(|handle| handle.local().is_none());
        let view = handle.zip(uses).map(|(handle, uses)| View {
            world: WorldHandle::new(&handle.slot, ()),
            store: store(handle.id),
            path: SmallVec::new(),
            uses,
        });
        match view {
            Some(view) if view.read(|node, _| view.will_do(node))? => Ok(Dynamic::from(view)),
            _ => read_tagged(property, args[0]),
        }
    });
    // Rhai writes back what it has got, and a view has made its changes already.
    api.plain(&format!("set${name}"), &[this, VIEW], Receiver::Borrowed, |_| Ok(Dynamic::UNIT));
}

impl View {
    fn next_use(&self) -> Option<Use> {
        self.uses.get(self.path.len()).copied()
    }

    /// Whether the next link works on a view of this node.
    fn will_do(&self, node: Node) -> bool {
        let (is_array, is_map) = (node.array_len().is_some(), node.map_len().is_some());
        match self.next_use() {
            Some(Use::Index | Use::Update | Use::SizeProperty | Use::Size) => is_array || is_map,
            Some(Use::Property | Use::LookUp) => is_map,
            Some(Use::EditEnd) => is_array && self.store != Store::Bodies,
            None => false,
        }
    }

    fn read<T>(&self, read: impl FnOnce(Node, &Arc<WorldSlot>) -> T) -> Result<T> {
        self.world.peek(|world, slot| Ok(read(world.node(self.store, &self.path)?, slot)))
    }

    fn len(&self) -> Result<usize> {
        self.read(|node, _| node.array_len().or(node.map_len()).unwrap_or(0))
    }

    /// The view of an item. Its errors are those of a plain array or map.
    fn child(&self, context: &NativeCallContext, key: &Dynamic) -> RhaiResult<Self> {
        let mismatch = |wanted: &str| {
            let found = context.engine().map_type_name(key.type_name());
            EvalAltResult::ErrorMismatchDataType(wanted.into(), found.into(), Position::NONE)
        };
        let key = match self.read(|node, _| node.array_len()).map_err(to_rhai)? {
            Some(len) => {
                let index = key.as_int().map_err(|_| mismatch("i64"))?;
                let at = usize::try_from(if index < 0 { index + len as i64 } else { index });
                let outside = || EvalAltResult::ErrorArrayBounds(len, index, Position::NONE);
                PathKey::Index(at.ok().filter(|&at| at < len).ok_or_else(outside)?)
            }
            None => {
                PathKey::Name(key.as_immutable_string_ref().map_err(|_| mismatch("string"))?.as_str().into())
            }
        };
        let mut child = self.clone();
        child.path.push(key);
        Ok(child)
    }

    fn get(&self, context: &NativeCallContext, key: &Dynamic) -> RhaiResult<Dynamic> {
        if self.next_use() == Some(Use::SizeProperty)
            && let Some(len) = self.read(|node, _| node.array_len()).map_err(to_rhai)?
        {
            return Ok(if key.to_string() == "len" { (len as i64).into() } else { (len == 0).into() });
        }
        let child = self.child(context, key)?;
        let found = self.read(|node, slot| {
            let node = node.get(child.path.last()?)?;
            Some(if child.will_do(node) {
                Dynamic::from(child.clone())
            } else {
                convert::to_dynamic(node.to_value(), slot)
            })
        });
        let missing = || EvalAltResult::ErrorPropertyNotFound(key.to_string(), Position::NONE).into();
        let absent = (self.next_use() == Some(Use::Update)).then_some(Dynamic::UNIT);
        found.map_err(to_rhai)?.or(absent).ok_or_else(missing).map(|item| child.tagged(item))
    }

    /// A copy of what it shows, with the derivatives of that.
    fn tagged(&self, mut item: Dynamic) -> Dynamic {
        tracking::tag_datum(&self.world, self.store, &self.path, &mut item);
        item
    }

    fn item(&self, index: usize) -> Self {
        Self { path: self.path.iter().cloned().chain([PathKey::Index(index)]).collect(), ..self.clone() }
    }

    /// It has just been set to this value.
    fn track(&self, value: &Dynamic) {
        tracking::track_datum(&self.world, self.store, &self.path, value);
    }

    fn look_up(
        &self,
        context: &NativeCallContext,
        key: &Dynamic,
        answer: impl FnOnce(Option<Node>, &Arc<WorldSlot>) -> Dynamic,
    ) -> RhaiResult<Dynamic> {
        let path = self.child(context, key)?.path;
        self.read(|node, slot| answer(path.last().and_then(|key| node.get(key)), slot)).map_err(to_rhai)
    }

    /// A value as it would be kept `depth` keys into the data.
    fn to_value(&self, value: &Dynamic, depth: usize, slot: &WorldSlot) -> Result<Value> {
        let room = (convert::MAX_DEPTH + 1).saturating_sub(depth);
        convert::to_nested_value(value, Some(slot), room).map_err(|error| {
            let Some(PathKey::Name(key)) = self.path.first() else { return error };
            error.in_context(|| format!("in `{}.{key}`", self.store.name()))
        })
    }

    /// Rhai also calls this to write back an item after one of its methods, where only reading may be allowed.
    fn set(&self, context: &NativeCallContext, key: &Dynamic, value: &Dynamic) -> RhaiResult<()> {
        let (Store::Data(owner), false) = (self.store, value.is::<Self>()) else { return Ok(()) };
        let child = self.child(context, key)?;
        let set = || {
            let value = self.world.peek(|_, slot| child.to_value(value, child.path.len(), slot))?;
            if child.read(|node, _| matches!(node, Node::Value(held) if *held == value)).unwrap_or(false) {
                return Ok(());
            }
            self.world.write(|world, _| world.set_in_data(owner, &child.path, value))
        };
        set().map(|()| child.track(value)).map_err(to_rhai)
    }

    fn edit_items(
        &self,
        given: &Dynamic,
        edit: impl FnOnce(&mut Vec<Value>, Value) -> Option<Value>,
    ) -> Result<Dynamic> {
        let owner = if let Store::Data(owner) = self.store { owner } else { None };
        self.world.write(|world, slot| {
            let given = self.to_value(given, self.path.len() + 1, slot)?;
            let taken = world.edit_in_data(owner, &self.path, given, |array, given| {
                if let Value::Array(items) = array { edit(items, given) } else { None }
            })?;
            Ok(convert::to_dynamic(taken.unwrap_or(Value::Unit), slot))
        })
    }

    fn push(&self, item: &Dynamic) -> Result<()> {
        let len = self.len()?;
        let bytes = if len.is_power_of_two() { len * size_of::<Value>() } else { 0 };
        super::growth::admit_items(len + 1, bytes)?;
        let push = |items: &mut Vec<Value>, item| {
            items.push(item);
            None
        };
        self.edit_items(item, push).map(|_| self.item(len).track(item))
    }

    fn pop(&self) -> Result<Dynamic> {
        let last = self.item(self.len()?.saturating_sub(1));
        let item = last.tagged(self.edit_items(&Dynamic::UNIT, |items, _| items.pop())?);
        last.track(&Dynamic::UNIT);
        Ok(item)
    }
}
