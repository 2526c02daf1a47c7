//! Each script under `tests/scripts/` is two tests, such as `scripts::rigid/bounces::compiled` and `::interpreted`.
//! Those under `soft/` and `crowds/compiled/` are only the first.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Failed, Trial};

fn scripts_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { scripts_in(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|ending| ending == "rhai")).collect()
}

fn run(script: &Path, flags: &[&str]) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(env!("CARGO_BIN_EXE_sprung"));
    let output = command.arg("test").arg(script).args(flags).current_dir(&folder).output()?;
    if output.status.success() && output.stdout.ends_with(b"1 passed, 0 failed\n") {
        return Ok(());
    }
    Err(format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into())
}

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts");
    let (mut scripts, mut trials) = (scripts_in(&root), Vec::new());
    assert!(!scripts.is_empty());
    scripts.sort();
    for script in scripts {
        let name =
            script.strip_prefix(&root).unwrap().with_extension("").to_string_lossy().replace('\\', "/");
        let needs_rapier = name.starts_with("rapier/") || name == "rigid/rest";
        // Differences of an interpreted energy are too slow for a mesh or a crowd.
        let ways = if name.starts_with("soft/") || name.starts_with("crowds/compiled/") { 1 } else { 2 };
        for (way, flags) in [("compiled", &[][..]), ("interpreted", &["--interpret"])].into_iter().take(ways)
        {
            let script = script.clone();
            let trial = Trial::test(format!("scripts::{name}::{way}"), move || run(&script, flags));
            trials.push(trial.with_ignored_flag(needs_rapier && !cfg!(feature = "rapier")));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
