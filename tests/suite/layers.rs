//! The order of the folders of `src/`, as `docs/architecture.md` draws it.

use std::path::{Path, PathBuf};

/// Each uses only those before it. The files directly in `src/` lie below all of them.
const FOLDERS: [&str; 20] = [
    "platform",
    "kernel",
    "numerics",
    "geometry",
    "curve",
    "ode",
    "pde",
    "model",
    "collision",
    "forces",
    "constraints",
    "sensitivity",
    "dynamics",
    "stepping",
    "io",
    "world",
    "export",
    "script",
    "live",
    "cli",
];

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] }).collect()
}

/// Each file with its folder's place, and its code without comments and tests.
fn sources() -> Vec<(PathBuf, Option<usize>, String)> {
    let is_product = |path: &PathBuf| {
        !["tests.rs", "/lib.rs", "/main.rs"].iter().any(|end| path.to_string_lossy().ends_with(end))
    };
    let read = |path: PathBuf| {
        let folder = path.parent().unwrap().iter().nth(1);
        let place =
            folder.map(|name| FOLDERS.iter().position(|it| name == *it).expect("list the new folder"));
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        (
            path,
            place,
            lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"),
        )
    };
    rust_files(Path::new("src")).into_iter().filter(is_product).map(read).collect()
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[test]
fn a_folder_uses_only_those_below_it() {
    for (path, place, code) in sources() {
        for rest in code.split("crate::").skip(1) {
            // A list, or a name that `lib.rs` exports, would hide the folder.
            assert!(rest.starts_with(char::is_lowercase), "{path:?} must write `crate::folder::..`");
            let used = FOLDERS.iter().position(|folder| words(rest).next() == Some(folder));
            assert!(used <= place, "{path:?} uses `{}`, which lies above it", FOLDERS[used.unwrap()]);
        }
    }
}

#[test]
fn nothing_below_a_layer_names_what_belongs_to_it() {
    for (name, lowest) in
        [("World", "io"), ("rhai", "script"), ("rapier3d_f64", "stepping"), ("Rapier", "stepping")]
    {
        let lowest = FOLDERS.iter().position(|folder| *folder == lowest);
        for (path, place, code) in sources() {
            assert!(place >= lowest || words(&code).all(|word| word != name), "{path:?} names `{name}`");
        }
    }
}
