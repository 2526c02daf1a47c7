//! `sprung eval`, `check` and `test`, and how every command finds its script.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::ScriptArguments;
use super::console::Console;
use super::{Failure, Outcome, examples};
use crate::error::{Error, ErrorKind, Result};
use crate::platform::files;
use crate::script::{Session, files_named};
use crate::source::Source;
use crate::text;
use crate::world::World;

pub(super) struct Script {
    source: Arc<Source>,
    path: Option<PathBuf>,
}

impl Script {
    /// A file, `example:NAME`, or `-` for standard input. A model file gets a script that loads it.
    pub fn read(scene: &Path) -> Result<Self> {
        let name = scene.to_string_lossy();
        Ok(match name.strip_prefix("example:") {
            Some(example) => Self { source: Source::new(&*name, examples::find(example)?), path: None },
            None if name == "-" => {
                let read = || files::read_source_from(std::io::stdin(), Path::new("<stdin>"));
                Self { source: super::signals::while_idle(read)?, path: None }
            }
            None if is_model(scene) => {
                files::read_bytes(scene)?;
                let file = serde_json::Value::from(scene.file_name().unwrap_or_default().to_string_lossy());
                let text = format!("world.gravity = [0, 0, -9.81];\nworld.load_model({file});\n");
                Self {
                    source: Source::new(scene.with_extension("rhai").display().to_string(), &text),
                    path: Some(scene.into()),
                }
            }
            None => {
                let offer_example = |error: Error| match examples::find(&name) {
                    Ok(_) => error.with_help(format!("for the built-in scene, write `example:{name}`")),
                    Err(_) => error,
                };
                Self { source: files::read_source(scene).map_err(offer_example)?, path: Some(scene.into()) }
            }
        })
    }

    /// For pictures, which travel: without its folder.
    pub fn title(&self) -> String {
        let name = self.source.name.strip_prefix("example:").unwrap_or(&self.source.name);
        Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub fn text(&self) -> &str {
        &self.source.text
    }

    pub fn reads_param(&self, name: &str) -> bool {
        self.source.text.contains(&format!("param(\"{name}\""))
    }

    /// The files that it names, and that they name.
    fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::new();
        let mut scripts = vec![(self.source.clone(), self.path.clone().unwrap_or_default())];
        while let Some((source, path)) = scripts.pop() {
            let places =
                files_named(&source).into_iter().flat_map(|name| [path.with_file_name(&name), name.into()]);
            for file in places.filter_map(|file| file.canonicalize().ok()).filter(|file| file.is_file()) {
                if !inputs.contains(&file) {
                    inputs.push(file.clone());
                    let source = is_script(&file).then(|| files::read_source(&file).ok()).flatten();
                    scripts.extend(source.zip(Some(file)));
                }
            }
        }
        inputs
    }

    /// The names of all probes that it can add. `None` if it works one out.
    pub fn probe_names(&self) -> Option<HashSet<String>> {
        let modules = self.inputs().into_iter().filter(|file| is_script(file));
        let sources: Vec<_> =
            modules.flat_map(|file| files::read_source(&file)).chain([self.source.clone()]).collect();
        let calls = sources.iter().flat_map(|source| source.text.split("probe").skip(1));
        let name = |arguments: &str| {
            let (name, rest) = arguments.trim_start().strip_prefix('"')?.split_once('"')?;
            rest.trim_start().starts_with(',').then(|| name.to_owned())
        };
        calls.filter_map(|rest| rest.trim_start().strip_prefix('(')).map(name).collect()
    }

    /// Its text, and that of its inputs.
    pub fn contents(&self) -> Vec<Vec<u8>> {
        let inputs = self.inputs().into_iter().flat_map(|file| files::read_bytes(&file));
        [self.source.text.clone().into_bytes()].into_iter().chain(inputs).collect()
    }

    /// Its own file, the config file, and its inputs.
    pub fn inputs_with(&self, config: Option<&Path>) -> Vec<PathBuf> {
        self.path.as_deref().into_iter().chain(config).map(PathBuf::from).chain(self.inputs()).collect()
    }

    /// The standard library defines none.
    pub fn may_define_steppers(&self) -> bool {
        let text = &self.source.text;
        text.contains("stepper") || text.matches("import").count() > text.matches("import \"std/").count()
    }

    pub fn run_in(&self, session: &mut Session) -> Result<()> {
        session.run(&self.source, self.path.as_deref()).map(drop)
    }
}

fn is_model(file: &Path) -> bool {
    file.extension().is_some_and(|ending| {
        ["urdf", "xml", "mjcf", "xacro"].iter().any(|it| ending.eq_ignore_ascii_case(it))
    })
}

fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "rhai")
}

/// Refuses an output that is one of the inputs.
pub(super) fn protect_inputs(inputs: &[PathBuf], out: &Path) -> Result<()> {
    let Ok(target) = out.canonicalize() else { return Ok(()) };
    if inputs.iter().flat_map(|input| input.canonicalize()).any(|input| input == target) {
        let message = format!("writing `{}` would destroy an input of this run", out.display());
        return Err(Error::invalid(message).with_help("choose another name"));
    }
    Ok(())
}

pub(super) fn eval(code: &str, arguments: &ScriptArguments, console: &Arc<Console>) -> Outcome {
    let mut session = Session::new(console.script_options(arguments));
    let value = session.run(&Source::new("<eval>", code), None)?;
    session.check_params(true).map_err(Failure::Usage)?;
    if value.is_string() {
        console.say(value);
    } else if !value.is_unit() {
        console.say(session.show(&value, None));
    }
    Ok(())
}

pub(super) fn check(scene: &Path, arguments: &ScriptArguments, console: &Arc<Console>) -> Outcome {
    let mut session = Session::new(console.script_options(arguments));
    Script::read(scene)?.run_in(&mut session)?;
    session.check_params(false).map_err(Failure::Usage)?;
    let mut lines: Vec<(String, usize)> = Vec::new();
    for (job, location, compilation) in session.compilations() {
        let verdict = compilation.err().map_or("compiled".into(), |reason| {
            let place = reason.location().map_or_else(String::new, |at| format!(" ({at})"));
            format!("interpreted, because {}{place}", reason.message())
        });
        let place = location.map_or_else(|| scene.display().to_string(), |at| at.to_string());
        let line = format!("{place}: {job}: {verdict}");
        match lines.iter_mut().find(|known| known.0 == line) {
            Some(known) => known.1 += 1,
            None => lines.push((line, 1)),
        }
    }
    for (line, times) in lines {
        console.say(if times > 1 { format!("{line} ({times} times)") } else { line });
    }
    // One evaluation of every force and probe finds the mistakes that the first step would.
    let world = &session.world;
    world.power().and_then(|_| world.read_probes())?;
    let (bodies, springs) =
        (text::count(world.body_count(), "body"), text::count(world.model().springs.len(), "spring"));
    console.say(format!("{}: ok, with {bodies} and {springs}", scene.display()));
    Ok(())
}

pub(super) fn test(paths: &[PathBuf], interpret: bool, console: &Arc<Console>) -> Outcome {
    let mut scripts = Vec::new();
    for path in paths {
        let before = scripts.len();
        collect_scripts(path, &mut scripts)?;
        if scripts.len() == before {
            return Err(Error::invalid(format!("`{}` holds no .rhai scripts", path.display())).into());
        }
    }
    let mut failed = 0;
    for path in &scripts {
        let mut session =
            Session::new(console.script_options(&ScriptArguments { set: Vec::new(), interpret }));
        // Hooks may hold assertions too.
        let finish =
            |world: &mut World| if world.settings().duration.is_some() { world.run_to_end() } else { Ok(()) };
        let set_up = Script::read(path).and_then(|script| script.run_in(&mut session));
        match set_up.and_then(|()| finish(&mut session.world)) {
            Ok(()) => console.say(format!("ok    {}", path.display())),
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error.into()),
            Err(error) => {
                failed += 1;
                console.say(format!("FAIL  {}", path.display()));
                console.print_error(error);
            }
        }
    }
    console.say(format!("{} passed, {failed} failed", scripts.len() - failed));
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

/// Links to folders are not followed, so that a cycle of them ends.
fn collect_scripts(path: &Path, scripts: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        scripts.push(path.into());
        return Ok(());
    }
    let listed = std::fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>());
    let mut entries = listed.map_err(|cause| Error::io("read", path, cause))?;
    entries.sort();
    let is_wanted = |entry: &&PathBuf| if entry.is_dir() { !entry.is_symlink() } else { is_script(entry) };
    entries.iter().filter(is_wanted).try_for_each(|entry| collect_scripts(entry, scripts))
}
