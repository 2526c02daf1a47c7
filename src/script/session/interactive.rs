//! What the REPL needs of a session: showing values, listing names, and going back.

use std::collections::BTreeMap;
use std::sync::Arc;

use rhai::{Dynamic, GlobalRuntimeState, Map, Module, Scope};

use super::Session;
use crate::error::Result;
use crate::geometry::{Shape, Vec3};
use crate::model::{Function, Role};
use crate::platform::threads::locked;
use crate::script::api::{API, parts_of};
use crate::script::display::{show, show_matrix};
use crate::script::engine::CONSTANTS;
use crate::script::handles::{self, WorldHandle};
use crate::script::running::{self, Access, WorldSlot};
use crate::script::scoping::is_closure;
use crate::source::Location;
use crate::world::{Snapshot, World};

/// A session at one moment.
pub(crate) struct Checkpoint {
    world: (Snapshot, u64),
    others: Vec<(Arc<WorldSlot>, (Snapshot, u64))>,
    /// Oldest first.
    variables: Vec<Variable>,
    functions: Arc<Module>,
    state: GlobalRuntimeState,
}

struct Variable {
    name: String,
    is_constant: bool,
    /// The variable itself, if closures share it.
    cell: Dynamic,
    value: Dynamic,
}

fn capture(world: &World) -> (Snapshot, u64) {
    (world.snapshot(), world.version())
}

impl Session {
    /// With `most`, longer arrays and maps are cut short.
    pub fn show(&mut self, value: &Dynamic, most: Option<usize>) -> String {
        running::with_world(&mut self.world, &self.runtime, Access::Script, |_| Ok(show(value, most)))
            .unwrap_or_default()
    }

    /// The same, but a matrix has a line for each row.
    pub fn show_in_rows(&mut self, value: &Dynamic, most: usize) -> String {
        show_matrix(value, most).unwrap_or_else(|| self.show(value, Some(most)))
    }

    /// Declares a variable before all others, or sets it unless the script's own of this name hides it.
    /// Closures keep the value that they have captured.
    pub fn set_first(&mut self, name: &str, value: Dynamic) {
        let is_hidden = self.scope.iter_raw().filter(|entry| entry.0 == name).count() > 1;
        if !is_hidden && self.scope.is_constant(name) != Some(true) {
            self.scope.set_value(name, value.flatten_clone());
        }
    }

    /// Those that are not hidden, by name.
    pub fn variables(&self) -> BTreeMap<String, Dynamic> {
        let mut all = BTreeMap::new();
        for (name, _, value) in self.scope.iter_raw() {
            all.entry(name.into()).or_insert_with(|| value.flatten_clone());
        }
        all
    }

    /// Of the script's variables and functions.
    pub fn own_names(&self) -> Vec<String> {
        let functions = self.runtime.functions();
        let scripted = functions.iter_script_fn_info().map(|info| info.2).filter(|name| !name.contains('$'));
        self.scope.iter_raw().map(|entry| entry.0).chain(scripted).map(String::from).collect()
    }

    /// What `plot` would draw of these arguments.
    pub fn figure(&mut self, values: Vec<Dynamic>) -> Result<crate::export::Figure> {
        running::with_world(&mut self.world, &self.runtime, Access::Script, |_| {
            crate::script::bindings::figure(values, &self.state)
        })
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let other =
            |slot: Arc<WorldSlot>| slot.with(|world| Ok(capture(world))).ok().map(|kept| (slot, kept));
        let variable = |(name, is_constant, value): (&str, bool, &Dynamic)| {
            let cell = if value.is_shared() { value.clone() } else { Dynamic::UNIT };
            Variable { name: name.into(), is_constant, cell, value: value.flatten_clone() }
        };
        let mut variables: Vec<_> = self.scope.iter_raw().map(variable).collect();
        variables.reverse();
        Checkpoint {
            world: capture(&self.world),
            others: self.runtime.slots().into_iter().filter_map(other).collect(),
            variables,
            functions: self.runtime.functions(),
            state: self.state.clone(),
        }
    }

    /// Whether there is anything to undo.
    pub fn has_changed_since(&self, then: &Checkpoint) -> bool {
        let is_same_value = |(now, then): (&Dynamic, &Variable)| {
            let plain = |value| crate::script::convert::to_value(value, None).ok();
            plain(now) == plain(&then.value)
                && format!("{:?}", now.flatten_clone()) == format!("{:?}", then.value)
        };
        let named = |functions: &Module| -> Vec<usize> {
            let defs = functions.iter_script_fn_info().filter(|info| !is_closure(info.2));
            let mut addresses: Vec<usize> = defs.map(|info| Arc::as_ptr(info.4).addr()).collect();
            addresses.sort_unstable();
            addresses
        };
        let version_of = |slot: &WorldSlot| slot.with(|world| Ok(world.version())).ok();
        self.world.version() != then.world.1
            || then.others.iter().any(|(slot, kept)| version_of(slot) != Some(kept.1))
            || self.scope.len() != then.variables.len()
            || !self.scope.iter_raw().map(|entry| entry.2).zip(then.variables.iter().rev()).all(is_same_value)
            || self.state.num_imports() != then.state.num_imports()
            || named(&self.runtime.functions()) != named(&then.functions)
    }

    pub fn go_back(&mut self, to: Checkpoint) -> Result<()> {
        self.world.restore(&to.world.0)?;
        to.others.iter().try_for_each(|(slot, kept)| slot.with(|world| world.restore(&kept.0)))?;
        self.scope = Scope::new();
        for Variable { name, is_constant, cell: mut variable, value } in to.variables {
            // Closures hold the shared variable itself, so the value goes back into it.
            if let Some(mut cell) = variable.write_lock::<Dynamic>() {
                *cell = value;
            }
            if is_constant {
                self.scope.push_constant_dynamic(name, variable)
            } else {
                self.scope.push_dynamic(name, variable)
            };
        }
        self.runtime.set_functions(to.functions);
        self.state = to.state;
        self.record_constants();
        Ok(())
    }

    /// What may begin an expression.
    pub fn names(&self) -> Vec<String> {
        let built_in =
            CONSTANTS.map(|constant| constant.0).into_iter().chain(["world"]).chain(API.names_of(""));
        let imports = self.state.iter_imports().map(|(name, _)| format!("{name}::"));
        self.own_names().into_iter().chain(built_in.map(String::from)).chain(imports).collect()
    }

    /// The functions and variables of an imported module.
    pub fn names_in_module(&self, name: &str) -> Vec<String> {
        let Some((_, module)) = self.state.iter_imports().find(|import| import.0 == name) else {
            return Vec::new();
        };
        let library = locked(&self.runtime.modules).behind(module);
        let all = library.iter().flat_map(|library| library.functions.iter_script_fn_info());
        let functions = all.map(|info| info.2).filter(|name| !is_closure(name));
        functions.chain(module.iter_var().map(|variable| variable.0)).map(String::from).collect()
    }

    /// What may follow `path.`, where `path` holds only names, dots and constant indices.
    pub fn members_of(&mut self, path: &str) -> Vec<String> {
        let value =
            self.in_world(None, |runtime, _, scope| runtime.engine.eval_expression_with_scope(scope, path));
        let Ok(value) = value else { return Vec::new() };
        let owner = handles::from_dynamic(&value)
            .map(|handle| handle.id.noun())
            .or(handles::point_from_dynamic(&value).map(|_| "body"))
            .or(value.is::<Shape>().then_some("shape"))
            .or(value.is::<WorldHandle>().then_some("world"));
        let in_section = |title: &'static str| {
            let entries = API.entries.iter().filter(move |entry| entry.section == title);
            entries.flat_map(|entry| &entry.signatures).map(|signature| parts_of(signature).1)
        };
        let names: Vec<&str> = match (owner, value.read_lock::<Map>()) {
            (Some(owner), _) => API.names_of(owner).filter(|name| !name.is_empty()).collect(),
            (_, Some(map)) => return map.keys().map(ToString::to_string).collect(),
            _ if value.is::<Vec3>() => in_section("Vectors").chain(["x", "y", "z"]).collect(),
            _ => return self.methods_of(value.type_id()),
        };
        names.into_iter().map(String::from).collect()
    }

    fn methods_of(&self, kind: std::any::TypeId) -> Vec<String> {
        let name = |info: rhai::FuncInfo| {
            let is_word = info.metadata.name.chars().all(|c| c.is_alphanumeric() || c == '_');
            (is_word && info.metadata.param_types.first() == Some(&kind))
                .then(|| info.metadata.name.to_string())
        };
        self.runtime.engine.collect_fn_metadata(None, name, true)
    }

    /// The first paragraph of the doc comment of a script's function, or of one of Rhai's own.
    pub fn describe_function(&self, name: &str) -> Option<String> {
        let entry = |signature: String, comments: Vec<String>| {
            let text = comments.join("\n");
            let lines = text.lines().map(|line| line.trim_start_matches('/').trim());
            let lines = lines.take_while(|line| !line.is_empty());
            format!("{signature}\n    {}", lines.collect::<Vec<_>>().join(" ")).trim_end().to_owned()
        };
        let functions = self.runtime.functions();
        let scripted = functions.iter_script_fn_info().filter(|info| info.2 == name);
        let mut entries: Vec<String> = scripted
            .map(|(.., def)| entry(def.to_string(), def.comments.iter().map(ToString::to_string).collect()))
            .collect();
        let stock = |info: rhai::FuncInfo| {
            let function = Some(info.metadata)
                .filter(|function| function.name == name && !function.comments.is_empty())?;
            let params: Vec<&str> =
                function.params_info.iter().filter_map(|param| param.split(':').next()).collect();
            let comments = function.comments.iter().map(ToString::to_string).collect();
            Some(entry(format!("{name}({})", params.join(", ")), comments))
        };
        entries.extend(self.runtime.engine.collect_fn_metadata(None, stock, true));
        entries.sort();
        entries.dedup();
        (!entries.is_empty()).then(|| entries.join("\n"))
    }

    /// Each closure that a force, spring, joint or anchor of any world runs: its job, its place, and
    /// whether it compiled.
    pub fn compilations(&self) -> Vec<(&'static str, Option<Location>, Result<()>)> {
        let mut found = Vec::new();
        let mut inspect = |world: &World| {
            let model = world.model();
            let terms = model.forces.items().iter().flat_map(|term| {
                let functions = term.effect.functions().into_iter().flatten();
                functions.map(|function| (term.effect.name(), function, &term.origin))
            });
            let joints = model.joints.items().iter().flat_map(|joint| {
                joint.functions().map(|(function, role)| {
                    let job = if role == Role::Path { "moving anchor" } else { joint.kind.name };
                    (job, function, &joint.origin)
                })
            });
            let springs = model.springs.items().iter().flat_map(|link| {
                let is_law = |function| link.law.as_ref().is_some_and(|law| Arc::ptr_eq(law, function));
                link.functions().map(move |function| {
                    (if is_law(function) { "spring law" } else { "moving anchor" }, function, &link.origin)
                })
            });
            let variables =
                model.variables.items().iter().map(|it| (it.role().name(), &it.function, &it.origin));
            let conditions =
                world.hooks().filter_map(|(_, hook)| Some(("when", hook.condition.as_ref()?, &hook.origin)));
            let mut seen = rustc_hash::FxHashSet::default();
            let distinct = terms.chain(springs).chain(joints).chain(variables).chain(conditions).filter(
                |(_, function, _): &(_, &Arc<dyn Function>, _)| seen.insert(Arc::as_ptr(function).addr()),
            );
            found.extend(distinct.map(|(job, function, origin)| {
                let location = function.location().filter(|at| !at.is_in_library()).or(origin.clone());
                (job, location, world.compilation(function))
            }));
        };
        inspect(&self.world);
        for slot in self.runtime.slots() {
            _ = slot.with(|world| {
                world.apply_removals();
                inspect(world);
                Ok(())
            });
        }
        found
    }
}
