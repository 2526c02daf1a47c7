//! Calls: finds the function that the interpreter would find, and inlines it.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use rhai::{Dynamic, Expr, FnCallExpr, ImmutableString, Module, Namespace, ScriptFuncDef};

use super::value::{Binding, ClosureVal, Val, Variable};
use super::{Flow, Frame, Lowerer, decline};
use crate::error::Error;
use crate::kernel::Truth;
use crate::platform::threads::locked;
use crate::script::closure::Closure;
use crate::script::internals::body_of;
use crate::script::scoping::{self, Library, is_closure};

/// The functions, modules and constants in sight. They are those of one file.
#[derive(Clone)]
pub(super) struct Environment {
    /// It runs in a host's own engine.
    pub is_stock: bool,
    libraries: Vec<Arc<Module>>,
    imports: Vec<(ImmutableString, Arc<Module>)>,
    constants: Option<Arc<RwLock<BTreeMap<ImmutableString, Dynamic>>>>,
}

impl Environment {
    pub fn of(closure: &Closure) -> Self {
        closure.owner.as_ref().map_or_else(|| Self::of_main(closure), Self::of_module)
    }

    fn of_main(closure: &Closure) -> Self {
        let state = closure.main_state();
        let imports = state.scan_imports_raw().map(|(name, module)| (name.clone(), module.clone())).collect();
        let is_stock = closure.runtime.plugin.is_some();
        Self { is_stock, libraries: state.lib.to_vec(), imports, constants: state.constants.clone() }
    }

    fn of_module(library: &Library) -> Self {
        let module = &library.environment;
        let (libraries, imports) = (module.lib.to_vec(), module.imports.to_vec());
        Self { is_stock: false, libraries, imports, constants: module.constants.clone() }
    }

    pub fn function(&self, name: &str, arity: usize) -> Option<Arc<ScriptFuncDef>> {
        self.libraries.iter().rev().find_map(|library| library.get_script_fn(name, arity).cloned())
    }

    pub fn pointer_to(&self, function: &str) -> Option<Val> {
        let functions = self.libraries.last()?;
        if self.is_stock {
            let is_defined = functions.iter_script_fn_info().any(|info| info.2 == function);
            return is_defined.then(|| Val::pointer(function));
        }
        scoping::pointer_to(function, functions).map(|pointer| Val::pointer(pointer.fn_name()))
    }

    fn module(&self, namespace: &Namespace) -> Option<&Module> {
        let root = &self.imports.iter().rev().find(|import| import.0 == namespace.root())?.1;
        namespace.path[1..].iter().try_fold(&**root, |module, name| module.get_sub_module(name.as_str()))
    }

    pub fn variable(&self, namespace: &Namespace, name: &str) -> Option<Dynamic> {
        match self.module(namespace) {
            Some(module) => module.get_var(name),
            None if namespace.root() == "global" => self.constants.as_ref()?.read().ok()?.get(name).cloned(),
            None => None,
        }
    }
}

fn by_value(args: Vec<Val>) -> Vec<Binding> {
    args.into_iter().map(Binding::Value).collect()
}

impl Lowerer<'_> {
    pub(super) fn call(&mut self, call: &FnCallExpr) -> Flow<Val> {
        let (name, arity) = (call.name.as_str(), call.args.len());
        if call.capture_parent_scope {
            return decline("it calls a function with `!`");
        }
        if !call.namespace.is_empty() {
            return self.call_qualified(call);
        }
        let scripted = self.environment.function(name, arity).filter(|_| call.op_token.is_none());
        match (name, &call.args[..], scripted) {
            ("curry" | "call", [pointer, args @ ..], _) => {
                let pointer = self.expr(pointer)?;
                let args = args.iter().map(|arg| self.pass_on(arg)).collect::<Flow<Vec<_>>>()?;
                self.for_each_kind(pointer, &mut |this, pointer| {
                    let curried = curry(&pointer, args.clone())?;
                    if name == "call" { this.call_closure(&curried, Vec::new(), None) } else { Ok(curried) }
                })
            }
            (.., Some(def)) => {
                let args = self.operands(&call.args)?;
                self.call_function(&def, by_value(args), None)
            }
            // The message is for the interpreter to work out, if it comes to that.
            ("assert", [ok] | [ok, _], _) => {
                let ok = self.test(ok)?;
                self.fault_if(!ok);
                Ok(Val::Unit)
            }
            // Stock Rhai's fast operators go from left to right.
            (_, [first, rest @ ..], _)
                if self.variable_of(first).is_some()
                    && !(self.environment.is_stock && call.op_token.is_some()) =>
            {
                // `push(list, x)` changes `list`, as `list.push(x)` does, unless Rhai passes a copy.
                let args = self.all(rest)?;
                let mut target = self.expr(first)?;
                let (result, is_changed) = self.native(name, &mut target, args)?;
                if let (true, Some(variable)) = (is_changed, self.variable_of(first)) {
                    if variable.captured_on != Truth::FALSE {
                        let error = Error::invalid(format!("`{name}` gets a copy of a captured variable"));
                        return Err(error.with_help(format!("to change it, write `it.{name}(..)`")).into());
                    }
                    self.write(variable, first, target)?;
                }
                Ok(result)
            }
            _ => {
                let args = self.all(&call.args)?;
                self.apply(name, args)
            }
        }
    }

    fn call_qualified(&mut self, call: &FnCallExpr) -> Flow<Val> {
        let args = self.operands(&call.args)?;
        let front = self.environment.module(&call.namespace);
        if let Some(library) = front.and_then(|front| locked(&self.closure.runtime.modules).behind(front))
            && let Some(def) = library.functions.get_script_fn(&call.name, args.len())
        {
            return self.call_in(Environment::of_module(&library), def, by_value(args), None);
        }
        decline(format!("it calls `{}::{}`, which no script here defines", call.namespace, call.name))
    }

    /// As in Rhai, a first operand that is a variable is read after the others.
    fn operands(&mut self, exprs: &[Expr]) -> Flow<Vec<Val>> {
        let Some((first, rest)) = exprs.split_first().filter(|(first, _)| self.variable_of(first).is_some())
        else {
            return self.all(exprs);
        };
        let rest = self.all(rest)?;
        Ok([vec![self.expr(first)?], rest].concat())
    }

    fn call_in(
        &mut self,
        environment: Environment,
        def: &Arc<ScriptFuncDef>,
        bindings: Vec<Binding>,
        this: Option<&mut Val>,
    ) -> Flow<Val> {
        let outer = std::mem::replace(&mut self.environment, environment);
        let result = self.call_function(def, bindings, this);
        self.environment = outer;
        result
    }

    /// A function that a pointer names: in this file, or else in the one that it came from.
    fn pointed_to(&self, name: &str, arity: usize) -> Option<(Environment, Arc<ScriptFuncDef>)> {
        let within =
            |environment: Environment| environment.function(name, arity).map(|def| (environment, def));
        within(self.environment.clone()).or_else(|| {
            let owner = locked(&self.closure.runtime.modules).owner_of(name, arity);
            within(owner.as_ref().map_or_else(|| Environment::of_main(self.closure), Environment::of_module))
        })
    }

    /// A closure literal shares the variables that it captures.
    pub(super) fn make_closure(&mut self, pointer: &Expr, captures: &[Expr]) -> Flow<Val> {
        let pointer = self.expr(pointer)?;
        let capture = |capture| match self.variable_of(capture) {
            Some(variable) => {
                let declared = self.frame.variables.iter_mut().filter(|it| it.1.slot == variable.slot);
                for (_, it) in declared.filter(|it| it.1.captured_on != Truth::TRUE) {
                    it.captured_on = self.path;
                }
                self.pinned = self.pinned.max(variable.slot + 1);
                Ok(Binding::Shared(Variable { captured_on: Truth::TRUE, ..variable }))
            }
            None => self.expr(capture).map(Binding::Value),
        };
        curry(&pointer, captures.iter().map(capture).collect::<Flow<_>>()?)
    }

    /// The functions `curry` and `call` copy a variable, but share one that a closure has captured.
    fn pass_on(&mut self, arg: &Expr) -> Flow<Binding> {
        match self.variable_of(arg).filter(|variable| variable.captured_on != Truth::FALSE) {
            Some(variable) if [Truth::TRUE, self.path].contains(&variable.captured_on) => {
                self.pinned = self.pinned.max(variable.slot + 1);
                Ok(Binding::Shared(Variable { captured_on: Truth::TRUE, ..variable }))
            }
            Some(_) => decline("it passes on a variable that a closure may have captured"),
            None => self.expr(arg).map(Binding::Value),
        }
    }

    /// Returns the result, and whether `target` was changed.
    pub(super) fn method(&mut self, target: &mut Val, name: &str, mut args: Vec<Val>) -> Flow<(Val, bool)> {
        let stored = match target {
            Val::Map(_) | Val::Captured(_) => {
                self.entry_if_any(target, name).filter(|entry| matches!(entry, Val::Closure(_)))
            }
            _ => None,
        };
        let before = target.clone();
        let result = match (name, stored, self.environment.function(name, args.len())) {
            ("call", ..) if !matches!(target, Val::Closure(_)) && !args.is_empty() => {
                let closure = args.remove(0);
                self.call_closure(&closure, args, Some(target))?
            }
            ("call" | "curry", ..) | (_, None, None) => return self.native(name, target, args),
            (_, Some(closure), _) => self.call_closure(&closure, args, Some(target))?,
            (.., Some(def)) if def.this_type.is_some() => {
                return decline("it calls a method that is declared for one type");
            }
            (.., Some(def)) => self.call_function(&def, by_value(args), Some(target))?,
        };
        Ok((result, !target.is_same(&before)))
    }

    /// Whether the closure can be called with so many arguments.
    pub(super) fn takes(&self, closure: &ClosureVal, count: usize) -> bool {
        self.pointed_to(&closure.name, closure.curry.len() + count).is_some()
    }

    pub(super) fn call_closure(
        &mut self,
        closure: &Val,
        args: Vec<Val>,
        this: Option<&mut Val>,
    ) -> Flow<Val> {
        let Val::Closure(closure) = closure else {
            return decline(format!("it calls {}", closure.describe()));
        };
        match self.pointed_to(&closure.name, closure.curry.len() + args.len()) {
            Some((environment, def)) => {
                self.call_in(environment, &def, [closure.curry.clone(), by_value(args)].concat(), this)
            }
            None if is_closure(&closure.name) => {
                decline("it calls a closure with the wrong number of arguments")
            }
            None => match this {
                // Rhai puts `this` before or after the curried arguments, by the kind of call.
                Some(_) if !closure.curry.is_empty() => decline("it calls a curried built-in as a method"),
                Some(this) => self.native(&closure.name, this, args).map(|outcome| outcome.0),
                None => {
                    let curried = closure.curry.iter().map(|binding| self.bound_value(binding.clone()));
                    let args = curried.collect::<Vec<_>>().into_iter().chain(args).collect();
                    self.apply(&closure.name, args)
                }
            },
        }
    }

    fn bound_value(&mut self, binding: Binding) -> Val {
        match binding {
            Binding::Value(value) => value,
            Binding::Shared(variable) => self.slots[variable.slot].clone(),
            Binding::Outside(path) => self.import(path),
        }
    }

    pub(super) fn call_function(
        &mut self,
        def: &Arc<ScriptFuncDef>,
        bindings: Vec<Binding>,
        this: Option<&mut Val>,
    ) -> Flow<Val> {
        if self.environment.is_stock
            && let Some(name) = def.params.iter().find(|name| self.closure.runtime.is_hosts_variable(name))
        {
            return decline(format!("it reads the host's `{name}`"));
        }
        if bindings
            .iter()
            .any(|binding| matches!(binding, Binding::Shared(it) if self.locked.contains(&it.slot)))
        {
            return decline("a closure uses a variable while a method is being called on that variable");
        }
        let body = self.bodies.entry(Arc::as_ptr(def).addr()).or_insert_with(|| body_of(def).into()).clone();
        self.scoped(|lowerer| {
            let this_variable = this.as_ref().map(|this| lowerer.new_variable((*this).clone(), false));
            let bind = |binding| match binding {
                Binding::Shared(variable) => variable,
                other => {
                    let is_outside = matches!(other, Binding::Outside(_));
                    let value = lowerer.bound_value(other);
                    lowerer.new_variable(value, is_outside)
                }
            };
            let variables = def.params.iter().cloned().zip(bindings.into_iter().map(bind)).collect();
            let frame = Frame { def: Some(def.clone()), variables, this: this_variable, ..Frame::default() };
            let (caller, path) = (std::mem::replace(&mut lowerer.frame, frame), lowerer.path);
            // A call takes as much of the stack as several expressions.
            let ended = lowerer
                .nested(|lowerer| lowerer.nested(|lowerer| lowerer.nested(|lowerer| lowerer.block(&body))));
            let returns = std::mem::replace(&mut lowerer.frame, caller).returns;
            let result = lowerer.meet_with(returns, ended)?;
            // Paths that threw are faults, on which no value matters.
            lowerer.path = path;
            if let Some((this, variable)) = this.zip(this_variable) {
                *this = lowerer.slots[variable.slot].clone();
            }
            Ok(result)
        })
    }
}

pub(super) fn curry(pointer: &Val, more: Vec<Binding>) -> Flow<Val> {
    let Val::Closure(closure) = pointer else { return decline(format!("it curries {}", pointer.describe())) };
    Ok(Val::closure(closure.name.clone(), [closure.curry.clone(), more].concat()))
}
