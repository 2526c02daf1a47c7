//! The REPL and the runner on a pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};

use crate::sandbox::Sandbox;

/// Waits for output, never for time: the limit only ends a test that has failed.
fn start(sandbox: &Sandbox, args: &[&str]) -> PtySession {
    spawn_command(sandbox.command(args), Some(120_000)).unwrap()
}

fn type_keys(terminal: &mut PtySession, keys: &str, expected: &str) {
    terminal.send(keys).unwrap();
    terminal.flush().unwrap();
    terminal.exp_string(expected).unwrap();
}

/// Types at the next prompt.
fn enter(terminal: &mut PtySession, keys: &str, expected: &str) {
    terminal.exp_string("\x1b[?2004h").unwrap();
    type_keys(terminal, keys, expected);
}

#[test]
fn the_repl_completes_continues_pastes_and_remembers() {
    let sandbox = Sandbox::new();
    let mut terminal = start(&sandbox, &[]);
    enter(&mut terminal, "let pebble = world.parti\t(#{\r mass: 6 * 7 }); print(10 + 1)\r", "11\r\n");
    enter(&mut terminal, "peb\t.mas\t\r", "42.0\r\n");
    enter(&mut terminal, "\x1b[200~let a = 100\nlet b = a +\n 23\n:step\nb\x1b[201~\r", "123\r\n");
    enter(&mut terminal, "pebble.mass + 1\r", "43.0\r\n");
    enter(&mut terminal, "\x04", "");
    terminal.exp_eof().unwrap();

    let mut terminal = start(&sandbox, &[]);
    enter(&mut terminal, "\x1b[A\r", "unknown variable `pebble`");
}

#[test]
fn ctrl_c_keeps_the_session() {
    let sandbox = Sandbox::new();
    let mut terminal = start(&sandbox, &[]);
    enter(&mut terminal, "let x = 6; print(x * 2); loop { try { x = 6; } catch {} }\r", "12\r\n");
    type_keys(&mut terminal, "\x03", "interrupted");
    enter(
        &mut terminal,
        "world.integrator = \"rk4\"; world.after(1, || print(x * 3)); world.run(INF)\r",
        "18\r\n",
    );
    type_keys(&mut terminal, "\x03", "interrupted");
    enter(&mut terminal, "half a line\x03", "\n");
    enter(&mut terminal, "x * 7\r", "42\r\n");
}

#[test]
fn a_long_run_shows_progress_and_ctrl_c_leaves_valid_files() {
    let sandbox =
        Sandbox::with_scene("world.particle(#{ vel: [1, 0] }); world.duration = 1e9; world.fps = 0.01;");
    let mut terminal = start(&sandbox, &["run", "scene.rhai", "--out", "a.json", "--out", "a.toml"]);
    terminal.exp_string("of 1e9").unwrap();
    type_keys(&mut terminal, "\x03", "interrupted at t = ");
    assert!(matches!(terminal.process().wait().unwrap(), rexpect::process::WaitStatus::Exited(_, 130)));
    let document: serde_json::Value = serde_json::from_str(&sandbox.read("a.json")).unwrap();
    assert_eq!(document["frames"][0]["bodies"][0]["vel"][0], 1.0);
    assert!(sandbox.read("a.toml").contains("complete = true"));
}

#[test]
fn a_hangup_leaves_whole_files() {
    let sandbox = Sandbox::with_scene(
        "world.particle(#{ vel: [1, 0] }); world.duration = 1e9; world.fps = 0.01; world.every(100, || print(1));",
    );
    let mut terminal = start(&sandbox, &["run", "scene.rhai", "--out", "a.json", "--out", "a.toml"]);
    terminal.exp_string("of 1e9").unwrap();
    terminal.process_mut().signal(rexpect::process::Signal::SIGHUP).unwrap();
    terminal.exp_string("interrupted at t = ").unwrap();
    assert!(sandbox.read("a.json").ends_with("]}\n") && sandbox.read("a.toml").contains("complete = true"));
}
