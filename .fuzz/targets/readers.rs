//! No table, mesh or state file makes a reader panic, nor the run that goes on from it.

#![no_main]

pub mod common;

use std::sync::LazyLock;

use common::{Dice, embedding, show};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

macro_rules! sample {
    ($path:literal) => {
        include_str!(concat!("../../tests/", $path))
    };
}

/// A file's name, a sound text, and the script that reads it.
const SAMPLES: [(&str, &str, &str); 9] = [
    (
        "a.csv",
        "Title\n\nt;x;name\n(s);(m);\n0;1,5;\"a\"\n1;-2.000,5;b\n",
        r#"write_csv("b.csv", read_csv("a.csv"));"#,
    ),
    ("a.obj", sample!("meshes/ell.obj"), r#"world.plane(); world.body(#{ shape: mesh("a.obj") });"#),
    ("a.stl", sample!("meshes/corner.stl"), r#"world.plane(); world.body(#{ shape: mesh("a.stl") });"#),
    ("a.gltf", sample!("meshes/corner.gltf"), r#"world.plane(); world.body(#{ shape: mesh("a.gltf") });"#),
    ("a.toml", sample!("state_files/format_1.toml"), sample!("state_files/scene.rhai")),
    ("a.toml", sample!("state_files/format_1_integrator.toml"), sample!("state_files/integrator_scene.rhai")),
    ("a.toml", sample!("state_files/format_1_rigid.toml"), sample!("state_files/rigid_scene.rhai")),
    ("a.toml", sample!("state_files/format_1_curves.toml"), sample!("state_files/curve_scene.rhai")),
    ("a.toml", sample!("state_files/format_2.toml"), sample!("state_files/captures_scene.rhai")),
];
const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "2",
    "7",
    "-1",
    "0.0",
    "-1.0",
    "1e-300",
    "1e300",
    "1e9",
    "nan",
    "inf",
    "4294967295",
    "9223372036854775807",
];

/// Random bytes seldom make valid TOML, so this changes a number, or drops or repeats a line.
fn damage(text: &str, dice: &mut Dice) -> String {
    let mut lines: Vec<String> = text.lines().map(String::from).collect();
    let at = dice.roll(lines.len().max(1));
    let Some(line) = lines.get(at).cloned() else { return text.into() };
    let numbers: Vec<&str> =
        line.split([' ', ',', ';', '[', ']', '/']).filter(|word| word.parse::<f64>().is_ok()).collect();
    match dice.roll(6) {
        0 => drop(lines.remove(at)),
        1 => lines.insert(dice.roll(at + 1), line),
        _ if numbers.is_empty() => {
            lines[at] = if line.contains("true") {
                line.replace("true", "false")
            } else {
                line.replace("false", "true")
            }
        }
        _ => {
            let number = dice.pick(&numbers);
            let start = number.as_ptr().addr() - line.as_ptr().addr();
            lines[at].replace_range(start..start + number.len(), dice.pick(&NUMBERS));
        }
    }
    lines.join("\n")
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut dice = Dice(bytes);
    let ((name, sound, script), is_raw) = (dice.pick(&SAMPLES), dice.roll(3) == 0);
    let mut text = sound.to_owned();
    while !is_raw && !dice.0.is_empty() {
        text = damage(&text, &mut dice);
    }
    let (path, file) = (FOLDER.path().join(name), if is_raw { dice.0 } else { text.as_bytes() });
    show(&format!("{script}\n{}", String::from_utf8_lossy(file)));
    std::fs::write(&path, file).unwrap();
    let outcome = embedding().folder(FOLDER.path()).source(script).and_then(|mut scene| {
        if name.ends_with("toml") {
            scene.resume(&path)?;
        }
        scene.world_mut().steps(3)
    });
    std::hint::black_box(outcome.map_err(|error| error.to_string()).ok());
});
