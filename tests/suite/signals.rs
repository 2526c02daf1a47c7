//! The signals of a scheduler and of a closing terminal.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use crate::sandbox::{Ran, Sandbox};

const ENDLESS: &str = r#"
    world.particle(#{ vel: [1, 0] });
    world.integrator = "rk4";
    world.fps = 0.01;
    world.duration = if param("k", 2) == 1 { 1 } else { 1e8 };
    world.after(150, || print("under way"));
"#;

/// Returns once it has printed a line that has these words.
fn start(command: &mut Command, input: &str, words: &str) -> Child {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    assert!(BufReader::new(child.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap().contains(words)));
    child
}

fn send(signal: &str, child: &Child) {
    let line = format!("kill -s {signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}

fn end(signal: &str, mut child: Child) -> Ran {
    let _open_until_the_end = child.stdin.take();
    send(signal, &child);
    child.wait_with_output().unwrap().into()
}

#[test]
fn sigterm_leaves_whole_files_that_a_resumed_run_continues() {
    let (sandbox, outputs) = (Sandbox::with_scene(ENDLESS), "--out a.json --out a.toml --out a.svg");
    let line = format!("run scene.rhai {outputs}");
    let child = start(&mut sandbox.command(&line.split(' ').collect::<Vec<_>>()), "", "under way");
    end("TERM", child).fails(143, "interrupted at t = ");
    assert!(sandbox.read("a.svg").trim_end().ends_with("</svg>"));
    let state: toml::Value = toml::from_str(&sandbox.read("a.toml")).unwrap();
    let duration = state["time"].as_float().unwrap() + 200.0;
    sandbox.run(&format!("run scene.rhai --resume a.toml --duration {duration} --out a.json")).ok();
    sandbox.run(&format!("run scene.rhai --duration {duration} --out whole.json")).ok();
    assert_eq!(sandbox.read("a.json"), sandbox.read("whole.json"));
}

#[test]
fn a_sweep_prints_rows_as_they_come_and_winds_up_on_sigterm() {
    let sandbox = Sandbox::with_scene(ENDLESS);
    let child = start(&mut sandbox.command(&["sweep", "scene.rhai", "--vary", "k=1,2"]), "", ",ok,");
    end("TERM", child).fails(143, "after 1 of 2 runs");
}

#[test]
fn sigterm_ends_a_repl_whether_it_waits_or_works() {
    for input in ["print(6 * 7)\n", "print(6 * 7); loop {}\n"] {
        end("TERM", start(&mut Sandbox::new().command(&[]), input, "42")).fails(143, "");
    }
}

#[test]
fn nohup_keeps_a_run_going() {
    let sandbox = Sandbox::with_scene(
        r#"world.particle(); print("under way"); loop { try { read_csv("go.csv"); break; } catch { sleep(0.01); } } sleep(0.1);"#,
    );
    let mut command = Command::new("nohup");
    command.args([env!("CARGO_BIN_EXE_sprung"), "run", "scene.rhai"]).current_dir(sandbox.path(""));
    let child = start(&mut command, "", "under way");
    send("HUP", &child);
    sandbox.write("go.csv", "a\n1\n");
    assert!(Ran::from(child.wait_with_output().unwrap()).ok().starts_with("t = 10"));
}
