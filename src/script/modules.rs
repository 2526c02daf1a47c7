//! Imports: the built-in standard library, and files beside the script.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rhai::{Engine, Module, ModuleResolver, Position, Scope};

use super::errors::{self, RhaiResult};
use super::running;
use super::runtime::{Runtime, Script};
use super::scoping::{Library, is_closure};
use crate::error::{Error, Result};
use crate::platform::files;
use crate::platform::threads::locked;
use crate::source::Source;
use crate::text;

pub(crate) const STDLIB: [(&str, &str); 11] = [
    ("std/forces", include_str!("../../stdlib/forces.rhai")),
    ("std/build", include_str!("../../stdlib/build.rhai")),
    ("std/soft", include_str!("../../stdlib/soft.rhai")),
    ("std/fluids", include_str!("../../stdlib/fluids.rhai")),
    ("std/grids", include_str!("../../stdlib/grids.rhai")),
    ("std/orbits", include_str!("../../stdlib/orbits.rhai")),
    ("std/character", include_str!("../../stdlib/character.rhai")),
    ("std/control", include_str!("../../stdlib/control.rhai")),
    ("std/constants", include_str!("../../stdlib/constants.rhai")),
    ("std/easing", include_str!("../../stdlib/easing.rhai")),
    ("std/blending", include_str!("../../stdlib/blending.rhai")),
];

#[derive(Default)]
pub(super) struct Modules {
    by_path: HashMap<PathBuf, Arc<Module>>,
    /// Every module loaded that has functions. Closures outlive a reloaded file.
    loaded: Vec<Library>,
    /// The files that are being loaded now.
    open: Vec<PathBuf>,
}

impl Modules {
    /// Makes the next import read its file again.
    pub fn forget_files(&mut self) {
        self.by_path.clear();
    }

    /// The module that defines a closure.
    pub fn owner_of(&self, name: &str, arity: usize) -> Option<Library> {
        let owns =
            |library: &&Library| is_closure(name) && library.functions.get_script_fn(name, arity).is_some();
        self.loaded.iter().rev().find(owns).cloned()
    }

    pub fn with_functions(&self, functions: &Arc<Module>) -> Option<Library> {
        self.loaded.iter().find(|library| Arc::ptr_eq(&library.functions, functions)).cloned()
    }

    /// The functions behind an imported module.
    pub fn behind(&self, front: &Module) -> Option<Library> {
        self.loaded.iter().find(|library| std::ptr::eq(&*library.front, front)).cloned()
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
        running::runtime()
            .and_then(|runtime| import(&runtime, importer, path))
            .map_err(|error| errors::to_rhai_at(error, position))
    }
}

/// Loads the module with this key, unless it has been loaded.
pub(super) fn once(
    runtime: &Runtime,
    key: &Path,
    load: impl FnOnce() -> Result<Arc<Module>>,
) -> Result<Arc<Module>> {
    let mut modules = locked(&runtime.modules);
    if let Some(module) = modules.by_path.get(key) {
        return Ok(module.clone());
    }
    if modules.open.iter().any(|open| open == key) {
        let error = Error::invalid(format!("`{}` imports itself, in a cycle", key.display()));
        return Err(error.with_help("move what the files share into a file of its own"));
    }
    modules.open.push(key.into());
    drop(modules);
    let module = load();
    let mut modules = locked(&runtime.modules);
    modules.open.pop();
    module.inspect(|module| _ = modules.by_path.insert(key.into(), module.clone()))
}

pub(super) fn import(runtime: &Runtime, importer: Option<&str>, path: &str) -> Result<Arc<Module>> {
    if path.starts_with("std/") {
        let found = STDLIB.iter().find(|module| module.0 == path.trim_end_matches(".rhai"));
        let (name, text) =
            found.ok_or_else(|| text::unknown("module", path, STDLIB.map(|module| module.0)))?;
        let load = || run(runtime, &Source::new(format!("{name}.rhai"), text), None);
        return once(runtime, Path::new(name), load);
    }
    let is_importer = |script: &Script| importer.map_or(!script.is_module, |name| script.source.name == name);
    let folder =
        runtime.find_in_scripts(|script| is_importer(script).then(|| script.folder.clone())).flatten();
    let file = find_file(runtime, folder.as_deref(), path)?;
    let key = file.canonicalize().map_err(|cause| Error::io("import", &file, cause))?;
    once(runtime, &key, || run(runtime, &files::read_source(&file)?, file.parent()))
}

fn run(runtime: &Runtime, source: &Arc<Source>, folder: Option<&Path>) -> Result<Arc<Module>> {
    let script = runtime.parse(source, folder.map(PathBuf::from), true)?;
    // The standard library has no folder, and may change from one release to the next.
    if folder.is_some() {
        runtime.host.add_input(script.hash);
    }
    let evaluated = Module::eval_ast_as_new(Scope::new(), &script.ast, &runtime.engine);
    let module =
        Arc::new(evaluated.map_err(|error| errors::from_rhai(runtime, *error, Some(script.clone())))?);
    let library = Library::new(&runtime.engine, &module, runtime.plugin.as_ref());
    let constants = library.as_ref().and_then(|library| {
        rhai::locked_read(library.environment.constants.as_ref()?).map(|all| all.clone())
    });
    let mut values: Vec<_> = module.iter_var().map(|(name, value)| (name.into(), value.clone())).collect();
    values.extend(constants.into_iter().flatten().map(|(name, value)| (name.into(), value)));
    runtime.captures.add_owner(runtime, format!("module {}", super::saving::file_name(&source.name)), values);
    let module = library.as_ref().map_or(module, |library| library.front.clone());
    locked(&runtime.modules).loaded.extend(library);
    Ok(module)
}

pub(super) fn find_file(runtime: &Runtime, folder: Option<&Path>, path: &str) -> Result<PathBuf> {
    let name = if path.ends_with(".rhai") { path.into() } else { format!("{path}.rhai") };
    let file = runtime.options.files.to_read(folder, &name)?;
    runtime.note_read(&file);
    if file.is_file() {
        return Ok(file);
    }
    let beside =
        std::fs::read_dir(file.parent().unwrap_or(Path::new("")).join(".")).into_iter().flatten().flatten();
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
