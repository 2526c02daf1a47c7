//! Captured variables in state files.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sprung::Scene;

use crate::sandbox::{Sandbox, in_project};

const SCENE: &str = include_str!("../state_files/captures_scene.rhai");

/// The last row of the probes of a run with these flags.
fn last_probes(sandbox: &Sandbox, flags: &str) -> Vec<f64> {
    sandbox.run(&format!("run scene.rhai {flags} --out last.csv")).ok();
    let table = sandbox.read("last.probes.csv");
    table.lines().last().unwrap().split(',').skip(1).map(|cell| cell.parse().unwrap()).collect()
}

#[test]
fn a_variable_is_saved_however_a_closure_changes_it() {
    // Each action adds 1 to what its reading gives.
    for (set_up, action, reading) in [
        ("let n = 0;", "n += 1", "n"),
        ("let it = #{ a: #{ n: 0 } };", "it.a.n += 1", "it.a.n"),
        ("fn tick() { this.n += 1; } let it = #{ n: 0 };", "it.tick()", "it.n"),
        ("let it = #{ n: 0, tick: || this.n += 1 };", "it.tick()", "it.n"),
        ("let it = [#{ n: 0 }, #{ n: 0 }];", "it[1].n += 1", "it[1].n"),
        ("let it = [];", "it.push(w.particle())", "it.reduce(|sum, p| sum + p.mass, 0)"),
        ("let it = [1, 2, 3, 4, 5];", "it.pop()", "5 - it.len()"),
        (r#"let it = "";"#, "it += 'x'", "it.len()"),
        ("let it = vec3(0, 0, 0);", "it.x += 1", "it.x"),
        ("let it = { let n = 0; [|| n += 1, || n] };", "it[0].call()", "it[1].call()"),
        (
            "let all = []; for i in 0..3 { let n = 0; all.push(|d| { n += d; n }); }",
            "all[1].call(1)",
            "all[1].call(0) - all[2].call(0)",
        ),
        ("let it = || 0;", "let last = it; it = || last.call() + 1", "it.call()"),
        ("let it = #{ n: 0 }; it.own = || it;", "it.n += 1; it.other = || it", "it.n"),
        (r#"import "counter" as counter;"#, "call(counter::add, 1)", "call(counter::add, 0)"),
        (r#"import "counter" as counter;"#, "counter::bump(1)", "counter::bump(0)"),
        ("", r#"import "counter" as late; late::bump(1)"#, r#"{ import "counter" as late; late::bump(0) }"#),
        (
            "const ADD = { let n = 0; |d| { n += d; n } }; fn add(d) { call(global::ADD, d) }",
            "add(1)",
            "add(0)",
        ),
        ("let n = 0;", "w.after(0.75, || n += 1)", "n + 1"),
        ("let n = 0; world.run(0); let late = 0;", "late += 1", "late"),
    ] {
        let sandbox = Sandbox::with_scene(&format!(
            r#"{set_up} world.every(1, |w| {{ {action}; }}); world.probe("n", || {reading}); world.duration = 3.5; world.fps = 2;"#
        ));
        let module = "let n = 0; export const add = |d| { n += d; n }; const OWN = { let m = 0; |d| { m += d; m } }; fn bump(d) { call(global::OWN, d) }";
        sandbox.write("counter.rhai", module);
        sandbox.run("run scene.rhai --duration 1.5 --out state.toml").ok();
        sandbox.run("run scene.rhai --duration 2.2 --resume state.toml --out state.toml").ok();
        assert_eq!(last_probes(&sandbox, "--resume state.toml"), [4.0], "{set_up} {action}");
    }
}

#[test]
fn a_resumed_run_with_captured_variables_equals_an_unbroken_one() {
    let sandbox = Sandbox::with_scene(SCENE);
    for flags in ["--integrator auto", "--integrator rk4", "--interpret"] {
        sandbox.run(&format!("run scene.rhai {flags} --out whole.toml")).ok();
        for time in [0.0, 0.1, 0.25, 0.57] {
            sandbox.run(&format!("run scene.rhai {flags} --duration {time} --out half.toml")).ok();
            sandbox.run(&format!("run scene.rhai {flags} --resume half.toml --out rest.toml")).ok();
            assert_eq!(sandbox.read("rest.toml"), sandbox.read("whole.toml"), "{flags} at {time}");
        }
    }
}

/// By t = 1 there are 5 ticks, whose sum is 15, and 90 steps since the hook of t = 0.1.
#[test]
fn a_file_of_format_2_opens_whole() {
    let (sandbox, sample) = (Sandbox::with_scene(SCENE), in_project("tests/state_files/format_2.toml"));
    std::fs::copy(sample, sandbox.path("old.toml")).unwrap();
    let kept = 99.0 + 3.0 + 3.0 + 7.0 + 2.0 + 4.0 + 1.0 + 4.0 + 1.0 + 1.0;
    assert_eq!(last_probes(&sandbox, "--resume old.toml"), [15.0, kept, 90.0]);
    sandbox.run("run scene.rhai --resume old.toml --out new.toml").ok();
    let file: toml::Value = toml::from_str(&sandbox.read("new.toml")).unwrap();
    assert!(
        (file["bodies"][0]["vel"][0].as_float().unwrap() - 0.25 * (1.0 + 3.0 + 6.0 + 10.0)).abs() < 1e-12
    );
}

#[test]
fn what_the_run_has_left_alone_follows_new_parameters_and_edits() {
    let sandbox = Sandbox::with_scene(SCENE);
    sandbox.run("run scene.rhai --duration 0.5 --out half.toml").ok();
    assert_eq!(last_probes(&sandbox, "--resume half.toml --set gain=2")[0], 30.0);
    sandbox
        .write("scene.rhai", SCENE.replace(r#""gain", 1"#, r#""gain", 3"#).replace("ticks: 0", "ticks: 9"));
    assert_eq!(last_probes(&sandbox, "--resume half.toml")[0], 45.0);
    sandbox.write("scene.rhai", SCENE.replace("clock", "watch"));
    sandbox.run("run scene.rhai --resume half.toml").fails(1, "`clock`");
}

#[test]
fn a_probe_that_counts_sees_only_regular_frames() {
    let sandbox = Sandbox::with_scene(
        r#"let n = 0; world.probe("n", || { n += 1; n }); world.fps = 10; world.duration = 1;"#,
    );
    for time in [0.5, 0.55] {
        sandbox.run(&format!("run scene.rhai --duration {time} --out half.toml --out half.json")).ok();
        assert_eq!(last_probes(&sandbox, "--resume half.toml"), [11.0], "{time}");
    }
}

#[test]
fn a_stepper_keeps_its_history() {
    let sandbox = Sandbox::with_scene(
        r#"let last = ();
        world.integrator = stepper("two_step", |f, t, y, h| {
            let slope = f.call(t, y);
            let before = last ?? slope;
            last = slope;
            y.map(|x, i| x + h * (1.5 * slope[i] - 0.5 * before[i]))
        });
        world.particle(#{ pos: [1, 0] }); world.force(|p| -p.pos); world.duration = 0.2;"#,
    );
    sandbox.run("run scene.rhai --out whole.toml").ok();
    sandbox.run("run scene.rhai --duration 0.1 --out half.toml").ok();
    sandbox.run("run scene.rhai --resume half.toml --out rest.toml").ok();
    assert_eq!(sandbox.read("rest.toml"), sandbox.read("whole.toml"));
}

#[test]
fn a_script_can_save_midway_and_from_a_helper() {
    for script in [
        r#"world.run(1.5); world.save("a.toml"); world.run(7);"#,
        r#"let w = world; let keep = || w.save("a.toml"); world.after(1.5, || keep.call());"#,
    ] {
        let sandbox = Sandbox::with_scene(&format!(
            r#"let n = 0; world.every(1, || n += 1); world.probe("n", || n); {script}"#
        ));
        sandbox.run("run scene.rhai").ok();
        assert_eq!(last_probes(&sandbox, "--resume a.toml --duration 3.5"), [4.0], "{script}");
    }
}

#[test]
fn what_cannot_be_saved_is_an_error_that_spares_the_earlier_file() {
    for (value, action, words) in [
        ("()", "it = solve_ode(|t, y| -y, 1, [0, 1])", "`it` holds a solution"),
        ("#{}", "it.then = w.snapshot()", "`it` holds a snapshot"),
        ("new_world(#{})", "it.run(1)", "`it` belongs to another world"),
        ("[]", "it.push(w.fork())", "`it` holds a world"),
        ("[]", "for i in 0..30 { it = [take(it)]; }", "`it` is nested"),
        ("0", "let path = solve_ode(|t, y| -y, 1, [0, 1]); w.on_step(|| path)", "`path` holds a solution"),
        (r#"#{ keep: || world.save("a.toml") }"#, "it.keep()", "`it` is in use"),
    ] {
        let sandbox =
            Sandbox::with_scene(&format!("let it = {value}; world.after(0.5, |w| {{ {action}; }});"));
        sandbox.write("a.toml", "earlier");
        sandbox.run("run scene.rhai --duration 1 --out a.toml").fails(1, words);
        assert!(sandbox.read("a.toml") == "earlier" || sandbox.read("a.toml.old") == "earlier");
    }
}

#[test]
fn the_deepest_value_that_is_saved_can_be_read() {
    let sandbox = Sandbox::with_scene(
        r#"fn wrap(f, n) { if n == 0 { f } else { wrap(Fn("abs").curry(f), n - 1) } }
        let it = (); world.after(0.5, || it = wrap(identity(2), 19));"#,
    );
    sandbox.run("run scene.rhai --duration 1 --out half.toml").ok();
    sandbox.run("run scene.rhai --resume half.toml --duration 1 --out again.toml").ok();
    assert_eq!(sandbox.read("again.toml"), sandbox.read("half.toml"));
}

/// Edits of the map `a` and the array `b`, where `n` counts them.
const EDITS: [&str; 12] = [
    "a[`k${n % 3}`] = n",
    "a.remove(`k${n % 3}`)",
    "a.inner.x = -0.5 * n",
    "a.inner = #{ x: b }",
    "a.rows[n % 2].x = [n, `${n}`]",
    "a.rows.reverse()",
    "b.push(a.inner)",
    "b.push(vec3(n, 0, 1))",
    "b.shift()",
    "b.push(next.call())",
    "let own = n; next = || { own += n; own }",
    "let last = next; next = || 2 * last.call()",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_edits_survive_a_save_at_any_time(edits in prop::collection::vec(0..EDITS.len(), 12), split in 0..12u8) {
        let hook = |(time, &edit): (usize, &usize)| format!("world.after({time}, || {{ n += 1; {}; }});", EDITS[edit]);
        let script = format!(
            "let a = #{{ k0: 0, inner: #{{ x: 0 }}, rows: [#{{ x: 1 }}, #{{ x: 2 }}] }}; let b = [0]; let n = 0; let next = || n; {}
            world.after(12, |w| w.data.all = [a, b, next.call()]); world.dt = 1;",
            edits.iter().enumerate().map(hook).collect::<String>()
        );
        let (sandbox, [mut whole, mut resumed]) = (Sandbox::new(), [(); 2].map(|()| Scene::from_source(&script).unwrap()));
        whole.world_mut().run(split.into()).and_then(|()| whole.world().save(sandbox.path("a.toml"))).unwrap();
        resumed.resume(sandbox.path("a.toml")).unwrap();
        let [whole, resumed] = [whole, resumed].map(|mut scene| {
            scene.world_mut().run(13.0).unwrap();
            scene.world().datum("all").unwrap().clone()
        });
        prop_assert_eq!(whole, resumed);
    }
}
