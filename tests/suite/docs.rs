//! Every example in the docs runs. The Rust ones are doctests.

use std::fs;

use crate::sandbox::{Sandbox, in_project};

/// The code blocks of one language, from every page.
fn blocks(language: &str) -> Vec<String> {
    let pages = fs::read_dir(in_project("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .chain([in_project("README.md").into()]);
    let text: String = pages.map(|page| fs::read_to_string(page).unwrap()).collect();
    let found: Vec<String> = text
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.into()))
        .collect();
    assert!(!found.is_empty());
    found
}

#[test]
fn scripts_run_without_warnings() {
    for script in blocks("rhai") {
        let sandbox = Sandbox::with_scene(&script);
        sandbox.write("pendulum.urdf", &blocks("xml")[0]);
        let ran = sandbox.run("run scene.rhai");
        assert_eq!((ran.status, &*ran.stderr), (0, ""), "{script}");
    }
}

#[test]
fn commands_succeed() {
    for block in blocks("sh") {
        let sandbox = Sandbox::new();
        sandbox.write("pendulum.urdf", &blocks("xml")[0]);
        fs::create_dir(sandbox.path("scripts")).unwrap();
        fs::copy(in_project("scripts/cloth.rhai"), sandbox.path("scripts/cloth.rhai")).unwrap();
        for args in block
            .lines()
            .filter_map(|line| line.strip_prefix("sprung ").or(line.strip_prefix("cargo run --release -- ")))
        {
            assert!(!sandbox.run(args).ok().is_empty());
        }
    }
}

/// Stand-ins play the parts of GNU parallel and Slurm.
#[cfg(unix)]
#[test]
fn the_batch_files_share_out_a_whole_sweep() {
    let [parallel, slurm] = <[String; 2]>::try_from(blocks("bash")).unwrap();
    let stand_in = r#"parallel() { line="$*"; for i in ${line##*:::}; do eval "$(echo "${line%%:::*}" | sed "s/{}/$i/g")"; done; }"#;
    let array = "export SLURM_ARRAY_TASK_COUNT=4 SLURM_ARRAY_TASK_ID; for SLURM_ARRAY_TASK_ID in 0 1 2 3; do";
    for script in [
        format!("{stand_in}\n{parallel}"),
        format!("{array}\n{slurm}\ndone; sprung join part-*.csv --out table.csv"),
    ] {
        let sandbox = Sandbox::new();
        let script = format!("set -e; sprung() {{ \"$0\" \"$@\"; }}\n{script}");
        let mut shell = std::process::Command::new("sh");
        let ran =
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_sprung")]).current_dir(sandbox.path("")).output();
        crate::sandbox::Ran::from(ran.unwrap()).ok();
        assert_eq!(sandbox.read("table.csv").lines().count(), 7);
    }
}

#[test]
fn repl_transcripts_are_true() {
    for transcript in blocks("repl") {
        let (typed, shown): (Vec<&str>, Vec<&str>) =
            transcript.split_inclusive('\n').partition(|line| line.starts_with("sprung> "));
        assert_eq!(Sandbox::new().feed(&[], &typed.concat().replace("sprung> ", "")).ok(), shown.concat());
    }
}

#[test]
fn config_files_load() {
    for config in blocks("toml") {
        let sandbox = Sandbox::new();
        sandbox.write("run.toml", config);
        assert!(sandbox.run("run example:projectile --config run.toml").ok().contains("velocity_verlet"));
    }
}

#[test]
fn the_sample_error_is_true() {
    let sandbox = Sandbox::new();
    let scene = "let bob = world.particle(#{ name: \"bob\", pos: [1.1, 0] });\nworld.spring(bob, [0, 0, 0], #{ k: 1e6, rest: 1 });";
    sandbox.write("pendulum.rhai", scene);
    sandbox.run("run pendulum.rhai --integrator rk4").fails(1, &blocks("text")[0]);
}

/// Its recipes use private types, so they are compiled and tested within the library.
#[test]
fn the_code_in_the_architecture_is_that_of_the_source() {
    let dense = |text: &str| text.split_whitespace().collect::<String>();
    let read = |path: &str| fs::read_to_string(in_project(path)).unwrap();
    let files =
        ["forces/example", "constraints/joints/example", "world/seam_tests", "script/builtins/vectors"];
    let source = dense(&files.map(|file| read(&format!("src/{file}.rs"))).concat());
    for block in read("docs/architecture.md").split("```rust").skip(1) {
        assert!(source.contains(&dense(block.split("```").next().unwrap())), "{block}");
    }
}

#[test]
fn the_reference_is_up_to_date() {
    let page = fs::read_to_string(in_project("docs/reference.md")).unwrap();
    assert!(Sandbox::new().run("reference").ok() == page, "run `cargo run -- reference > docs/reference.md`");
}
