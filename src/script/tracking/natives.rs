//! The one place at which tracked values meet native functions. One that has no rule ends the derivative.

use std::any::TypeId;
use std::sync::Arc;

use rhai::{Dynamic, NativeCallContext};

use super::{curves, holds_tracked, is_on, worlds};
use crate::error::Result;
use crate::kernel::{Graph, tracking};
use crate::script::api::Native;
use crate::script::bindings::{SolutionValue, makes_curve};
use crate::script::curves::ScriptCurve;
use crate::script::errors::RhaiResult;
use crate::script::running;
use crate::sensitivity::unsupported;

/// A call that is about to be made.
pub(super) struct Call<'a, 'b> {
    pub context: &'a NativeCallContext<'a>,
    /// Copies of its arguments, with the owner of a method first.
    pub given: Vec<Dynamic>,
    args: &'a mut [&'b mut Dynamic],
    native: &'a Native,
}

impl Call<'_, '_> {
    pub fn name(&self) -> &str {
        self.context.fn_name()
    }

    /// `()` for one that was left out.
    pub fn argument(&self, index: usize) -> &Dynamic {
        self.given.get(index).unwrap_or(&Dynamic::UNIT)
    }

    pub fn argument_mut(&mut self, index: usize) -> &mut Dynamic {
        self.args[index]
    }

    /// Makes the call.
    pub fn plain(&mut self) -> RhaiResult<Dynamic> {
        let (context, state) = (self.context, self.context.global_runtime_state());
        let copy = NativeCallContext::new_with_all_fields(
            context.engine(),
            context.fn_name(),
            context.call_source(),
            state,
            context.call_position(),
        );
        (self.native)(Some(copy), self.args)
    }

    /// Makes the call, and then gives `follow` its result. What fails there only ends the derivative.
    pub fn then(&mut self, follow: impl FnOnce(&Self, &mut Dynamic) -> Result<()>) -> RhaiResult<Dynamic> {
        let mut result = self.plain()?;
        if tracking::is_live() {
            follow(self, &mut result).unwrap_or_else(tracking::lose);
        }
        Ok(result)
    }

    pub fn refusal(&self) -> crate::error::Error {
        let name =
            if self.name().starts_with("index$") { self.argument(1).to_string() } else { self.name().into() };
        unsupported(&format!("`{}`", name.trim_start_matches("get$").trim_start_matches("set$")))
    }
}

pub(super) type Rule = fn(&mut Call) -> RhaiResult<Dynamic>;

/// Their results hold no number of their arguments', or hold them as they are.
const HARMLESS: [&str; 10] =
    ["to_string", "to_debug", "print", "debug", "==", "!=", "options", "param", "plot", "show"];

fn rule_for(name: &str, types: &[TypeId]) -> Option<Rule> {
    let owner = types.first().copied();
    let tracks_itself = name == "solve_ode"
        || owner == Some(TypeId::of::<SolutionValue>())
        || (owner == Some(TypeId::of::<ScriptCurve>()) && matches!(name, "at" | "derivative" | "get$domain"));
    match name {
        _ if tracks_itself || HARMLESS.contains(&name) || name.starts_with("assert") => None,
        _ if makes_curve(name) => Some(curves::make),
        _ => worlds::rule_for(name, types).unwrap_or(Some(refuse_tracked)),
    }
}

/// A closure may read the running world without capturing it.
pub(super) fn refuse_tracked(call: &mut Call) -> RhaiResult<Dynamic> {
    let is_world_tracked = || {
        running::current_world().and_then(|slot| slot.with(|world| Ok(world.is_tracked()))).unwrap_or(false)
    };
    let has_closure = |value: &Dynamic| {
        value.is_fnptr()
            || value.read_lock::<rhai::Map>().is_some_and(|it| it.values().any(Dynamic::is_fnptr))
    };
    if call.given.iter().any(|it| holds_tracked(it, true) || (has_closure(it) && is_world_tracked())) {
        tracking::lose(call.refusal());
    }
    call.plain()
}

/// The function with its rule, which needs a context; `None` if it needs no rule.
pub(in crate::script) fn wrap(name: &str, types: &[TypeId], native: &Arc<Native>) -> Option<Arc<Native>> {
    let (rule, native) = (rule_for(name, types)?, native.clone());
    let takes_curve = types.first() == Some(&TypeId::of::<ScriptCurve>());
    Some(Arc::new(move |context: Option<NativeCallContext>, args: &mut [&mut Dynamic]| {
        // The compiler works out what it can of a curve, and would make that a constant.
        let is_wanted = (is_on() || (takes_curve && tracking::epoch() != 0 && Graph::is_recording()))
            && tracking::is_live();
        let Some(context) = context.as_ref().filter(|_| is_wanted) else { return native(context, args) };
        let given = args.iter().map(|arg| arg.flatten_clone()).collect();
        let result = rule(&mut Call { context, given, args, native: &*native });
        tracking::place_loss(|reason| {
            reason.at(running::runtime().ok().and_then(|it| it.locate_call(context)))
        });
        result
    }))
}
