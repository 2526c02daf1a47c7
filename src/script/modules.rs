//! Imports: the built-in standard library, and files beside the script.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rhai::{
    Dynamic, EncapsulatedEnviron, Engine, EvalContext, FnPtr, Module, ModuleResolver, NativeCallContext,
    Position, RhaiFunc, Scope,
};

use super::errors::{self, RhaiResult};
use super::runtime::{Runtime, Script, locked};
use super::{internals, running};
use crate::error::{Error, Result};
use crate::source::Source;
use crate::{files, text};

pub(crate) const STDLIB: [(&str, &str); 4] = [
    ("std/forces", include_str!("../../stdlib/forces.rhai")),
    ("std/build", include_str!("../../stdlib/build.rhai")),
    ("std/orbits", include_str!("../../stdlib/orbits.rhai")),
    ("std/constants", include_str!("../../stdlib/constants.rhai")),
];

#[derive(Default)]
pub(super) struct Modules {
    by_path: HashMap<PathBuf, Arc<Module>>,
    /// Every module loaded, with what its functions see. Closures outlive a reloaded file.
    loaded: Vec<(Arc<Module>, Arc<EncapsulatedEnviron>)>,
    /// The files that are being loaded now.
    open: Vec<PathBuf>,
}

impl Modules {
    /// Makes the next import read its file again.
    pub fn forget_files(&mut self) {
        self.by_path.clear();
    }

    /// The module that defines a closure.
    pub fn owner_of(&self, name: &str, arity: usize) -> Option<(Arc<Module>, Arc<EncapsulatedEnviron>)> {
        let owns = |entry: &&(Arc<Module>, _)| {
            name.starts_with("anon$") && entry.0.get_script_fn(name, arity).is_some()
        };
        self.loaded.iter().rev().find(owns).cloned()
    }

    pub fn environment_of(&self, module: &Module) -> Option<Arc<EncapsulatedEnviron>> {
        self.loaded.iter().find(|entry| std::ptr::eq(&*entry.0, module)).map(|entry| entry.1.clone())
    }
}

pub(super) struct Resolver;

impl ModuleResolver for Resolver {
    fn resolve(
        &self,
        _: &Engine,
        importer: Option<&str>,
        path: &str,
        position: Position,
    ) -> RhaiResult<Arc<Module>> {
        running::runtime().and_then(|runtime| import(&runtime, importer, path)).map_err(|error| {
            let mut thrown = errors::to_rhai(error);
            thrown.set_position(position);
            thrown
        })
    }
}

fn import(runtime: &Runtime, importer: Option<&str>, path: &str) -> Result<Arc<Module>> {
    let (key, file) = if path.starts_with("std/") {
        (PathBuf::from(path.trim_end_matches(".rhai")), None)
    } else {
        let file = find_file(runtime, importer, path)?;
        (file.canonicalize().map_err(|cause| Error::io("import", &file, cause))?, Some(file))
    };
    if let Some(module) = locked(&runtime.modules).by_path.get(&key) {
        return Ok(module.clone());
    }
    let source = match &file {
        Some(file) => files::read_source(file)?,
        None => match STDLIB.iter().find(|module| Path::new(module.0) == key) {
            Some((name, text)) => Source::new(format!("{name}.rhai"), text),
            None => return Err(text::unknown("module", path, STDLIB.map(|module| module.0))),
        },
    };
    if locked(&runtime.modules).open.contains(&key) {
        let error = Error::invalid(format!("`{}` imports itself, in a cycle", source.name));
        return Err(error.with_help("move what the files share into a file of its own"));
    }
    let script = runtime.parse(&source, file.and_then(|file| Some(file.parent()?.to_owned())), true)?;
    locked(&runtime.modules).open.push(key.clone());
    let evaluated = Module::eval_ast_as_new(Scope::new(), &script.ast, &runtime.engine);
    locked(&runtime.modules).open.pop();
    let module =
        Arc::new(evaluated.map_err(|error| errors::from_rhai(runtime, *error, Some(script.clone())))?);

    let mut modules = locked(&runtime.modules);
    modules.loaded.extend(
        environment(&runtime.engine, &module, &script).map(|environment| (module.clone(), environment)),
    );
    modules.by_path.insert(key, module.clone());
    Ok(module)
}

fn find_file(runtime: &Runtime, importer: Option<&str>, path: &str) -> Result<PathBuf> {
    let is_importer = |script: &Script| importer.map_or(!script.is_module, |name| script.source.name == name);
    let folder = runtime
        .find_in_scripts(|script| is_importer(script).then(|| script.folder.clone()))
        .flatten()
        .unwrap_or_default();
    let file = folder.join(if path.ends_with(".rhai") { path.into() } else { format!("{path}.rhai") });
    if file.is_file() {
        return Ok(file);
    }
    let beside =
        std::fs::read_dir(file.parent().unwrap_or(&folder).join(".")).into_iter().flatten().flatten();
    let beside: Vec<String> =
        beside.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".rhai")?.into())).collect();
    let in_library =
        STDLIB.iter().map(|module| module.0).find(|name| name.strip_prefix("std/") == Some(path));
    let error = Error::io("import", &file, "there is no such file");
    Err(match in_library.or_else(|| text::nearest(path, beside.iter().map(String::as_str))) {
        Some(best) => error.with_help(format!("did you mean `{best}`?")),
        None => error.with_help("a path is relative to the script that imports it"),
    })
}

/// Rhai hands out a module's environment only along with one of its functions.
fn environment(engine: &Engine, module: &Arc<Module>, script: &Script) -> Option<Arc<EncapsulatedEnviron>> {
    let mut state = engine.new_global_runtime_state();
    state.push_import("module", module.clone());
    script.ast.iter_fn_def().find_map(|def| {
        match &*state.get_qualified_fn(internals::qualified_hash(&def.name, def.params.len()), false)?.0 {
            RhaiFunc::Script { env, .. } => env.clone(),
            _ => None,
        }
    })
}

/// Rhai looks for a closure's code only among the caller's functions, so one that a module
/// returned is not found. This runs it in that module's environment.
pub(super) fn call_foreign_closure(
    name: &str,
    args: &mut [&mut Dynamic],
    has_this: bool,
    context: EvalContext,
) -> RhaiResult<Option<Dynamic>> {
    let (true, Ok(runtime)) = (name.starts_with("anon$"), running::runtime()) else { return Ok(None) };
    let (this, args) = args.split_at_mut(usize::from(has_this).min(args.len()));
    let owner = locked(&runtime.modules).owner_of(name, args.len()).map(|owner| owner.0);
    let owner = owner.unwrap_or_else(|| runtime.functions());
    let Some(def) = owner.get_script_fn(name, args.len()).cloned() else { return Ok(None) };
    let mut state = context.global_runtime_state().clone();
    state.lib.insert(0, owner);
    let inner = NativeCallContext::new_with_all_fields(context.engine(), name, None, &state, Position::NONE);
    let args: Vec<Dynamic> = args.iter().map(|arg| (**arg).clone()).collect();
    FnPtr::from(def).call_raw(&inner, this.first_mut().map(|this| &mut **this), args).map(Some)
}
