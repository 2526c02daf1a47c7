//! The registry of script functions. Each is registered with its description, which is the text of
//! both `:help` and the reference.

use std::any::TypeId;
use std::sync::{Arc, LazyLock};

use rhai::{Dynamic, FuncRegistration, Module, NativeCallContext, RhaiFunc};

use super::{bindings, builtins, display, errors, running, tracking};
use crate::error::Result;
use crate::source::Location;

pub(crate) static API: LazyLock<Registry> = LazyLock::new(|| Registry::new(None));

/// Changes a function, or leaves it out. It gets the name and the types of the parameters too.
pub(super) type Adapter = Box<dyn Fn(&str, &[TypeId], Arc<Native>) -> Option<Arc<Native>>>;

pub(crate) struct Registry {
    pub(super) module: Arc<Module>,
    pub entries: Vec<Entry>,
}

/// One description, of one function or property or of a few related ones.
pub(crate) struct Entry {
    pub section: &'static str,
    /// `world.spring(a, b, options)`, `body.pos`, `sqrt(x)`.
    pub signatures: Vec<String>,
    pub doc: &'static str,
}

/// (owner, name): `("world", "spring")`, or `("", "sqrt")`.
pub(crate) fn parts_of(signature: &str) -> (&str, &str) {
    let path = signature.split(['(', '[']).next().unwrap_or_default();
    path.split_once('.').unwrap_or(("", path))
}

impl Registry {
    /// Functions that an `adapter` gives have a context.
    pub(super) fn new(adapter: Option<Adapter>) -> Self {
        let mut api =
            Api { module: Module::new(), entries: Vec::new(), section: "", adapter, tracks_itself: false };
        bindings::register(&mut api);
        api.tracking_themselves(builtins::register);
        // These go on from the last section of the built-ins.
        bindings::register_numerics(&mut api);
        api.module.build_index();
        Self { module: Arc::new(api.module), entries: api.entries }
    }

    pub fn signatures(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().flat_map(|entry| &entry.signatures).map(String::as_str)
    }

    /// The properties and methods of one kind of value, or with `""` the free functions.
    pub fn names_of<'a>(&'a self, owner: &'a str) -> impl Iterator<Item = &'a str> {
        self.signatures().map(parts_of).filter(move |parts| parts.0 == owner).map(|parts| parts.1)
    }

    pub(super) fn functions_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.signatures().filter(move |signature| signature.contains('(') && parts_of(signature).1 == name)
    }
}

/// How many arguments a signature takes, its owner apart. A `?` marks an optional one.
pub(super) fn arities(signature: &str) -> std::ops::RangeInclusive<usize> {
    let list = signature.split_once('(').map_or("", |(_, list)| list.trim_end_matches(')'));
    let params = list.split(',').filter(|param| !param.is_empty());
    params.clone().filter(|param| !param.ends_with('?')).count()..=params.count()
}

/// How a native function gets its first argument.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Receiver {
    Copied,
    /// In place, and it may be a constant.
    Borrowed,
    Changed,
}

/// A call from a script.
pub(super) struct Args<'a> {
    pub context: &'a NativeCallContext<'a>,
    /// Without the owner of a method.
    pub values: Vec<Dynamic>,
}

impl Args<'_> {
    /// `()` for an optional argument that was left out.
    pub fn take(&mut self, index: usize) -> Dynamic {
        self.values.get_mut(index).map(Dynamic::take).unwrap_or_default()
    }

    /// Where the call stands.
    pub fn origin(&self) -> Option<Location> {
        running::runtime().ok()?.locate_call(self.context)
    }
}

pub(super) struct Api {
    module: Module,
    entries: Vec<Entry>,
    section: &'static str,
    adapter: Option<Adapter>,
    tracks_itself: bool,
}

impl Api {
    /// For functions that carry derivatives themselves, or only move values about. All others get a rule from `tracking/`.
    pub fn tracking_themselves(&mut self, register: fn(&mut Self)) {
        self.tracks_itself = true;
        register(self);
        self.tracks_itself = false;
    }

    pub fn section(&mut self, title: &'static str) {
        self.section = title;
    }

    /// An empty `doc` adds the signature to the entry before.
    pub fn document(&mut self, signature: &str, doc: &'static str) {
        match self.entries.last_mut() {
            Some(last) if doc.is_empty() => last.signatures.push(signature.into()),
            _ => self.entries.push(Entry { section: self.section, signatures: vec![signature.into()], doc }),
        }
    }

    /// Names a type of ours, and makes it print.
    pub fn custom_type<T: 'static>(&mut self, name: &str) {
        self.module.set_custom_type::<T>(name);
        for printer in ["to_string", "to_debug", "print", "debug"] {
            self.plain(printer, &[TypeId::of::<T>()], Receiver::Copied, |args| {
                Ok(display::show(args[0], None).into())
            });
        }
    }

    /// A free function, with the arguments that its signature lists.
    pub fn function(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        body: fn(&mut Args) -> Result<Dynamic>,
    ) {
        self.document(signature, doc);
        for arity in arities(signature) {
            let types = vec![TypeId::of::<Dynamic>(); arity];
            self.raw(parts_of(signature).1, &types, Receiver::Copied, move |context, args| {
                let values = args.iter_mut().map(|arg| arg.take().flatten()).collect();
                body(&mut Args { context, values })
            });
        }
    }

    /// A method of a handle.
    pub fn method<T: Clone + 'static>(
        &mut self,
        signature: &'static str,
        doc: &'static str,
        body: fn(&T, &mut Args) -> Result<Dynamic>,
    ) {
        self.document(signature, doc);
        for arity in arities(signature) {
            let types = [vec![TypeId::of::<T>()], vec![TypeId::of::<Dynamic>(); arity]].concat();
            self.raw(parts_of(signature).1, &types, Receiver::Borrowed, move |context, args| {
                let values = args[1..].iter_mut().map(|arg| arg.take().flatten()).collect();
                running::holding(args[0], |owner| body(owner, &mut Args { context, values }))
            });
        }
    }

    /// For one list of types, without a description.
    pub fn plain(
        &mut self,
        name: &str,
        types: &[TypeId],
        receiver: Receiver,
        body: impl Fn(&mut [&mut Dynamic]) -> Result<Dynamic> + Send + Sync + 'static,
    ) {
        let call: Arc<Native> = Arc::new(move |_, args| body(args).map_err(errors::to_rhai));
        self.insert(name, types, receiver, false, call);
    }

    pub fn raw(
        &mut self,
        name: &str,
        types: &[TypeId],
        receiver: Receiver,
        body: impl for<'a> Fn(&'a NativeCallContext<'a>, &mut [&mut Dynamic]) -> Result<Dynamic>
        + Send
        + Sync
        + 'static,
    ) {
        let call = move |context: Option<NativeCallContext>, args: &mut [&mut Dynamic]| {
            body(&context.expect("registered with a context"), args).map_err(errors::to_rhai)
        };
        self.insert(name, types, receiver, true, Arc::new(call));
    }

    /// The same for a method that may fail with one of Rhai's own errors.
    pub fn native(
        &mut self,
        name: &str,
        types: &[TypeId],
        body: impl Fn(&NativeCallContext, &mut [&mut Dynamic]) -> errors::RhaiResult<Dynamic>
        + Send
        + Sync
        + 'static,
    ) {
        let call = move |context: Option<NativeCallContext>, args: &mut [&mut Dynamic]| {
            body(&context.expect("registered with a context"), args)
        };
        self.insert(name, types, Receiver::Borrowed, true, Arc::new(call));
    }

    fn insert(
        &mut self,
        name: &str,
        types: &[TypeId],
        receiver: Receiver,
        has_context: bool,
        func: Arc<Native>,
    ) {
        let wrapped = if self.tracks_itself { None } else { tracking::wrap(name, types, &func) };
        let (func, has_context) = wrapped.map_or((func, has_context), |wrapped| (wrapped, true));
        let (func, has_context) = match &self.adapter {
            Some(adapt) => (adapt(name, types, func), true),
            None => (Some(func), has_context),
        };
        let Some(func) = func else { return };
        let is_pure = receiver != Receiver::Changed;
        let function = match receiver {
            Receiver::Copied => RhaiFunc::Pure { func, has_context, is_pure, is_volatile: true },
            _ => RhaiFunc::Method { func, has_context, is_pure, is_volatile: true },
        };
        let registration = FuncRegistration::new(name).in_global_namespace();
        registration.set_into_module_raw(&mut self.module, types, function);
    }
}

pub(super) type Native =
    dyn Fn(Option<NativeCallContext>, &mut [&mut Dynamic]) -> errors::RhaiResult<Dynamic> + Send + Sync;
