//! The commands, their flags and their exit statuses.

use crate::sandbox::{Sandbox, in_project};

#[test]
fn a_bad_start_and_a_crowd_are_reported() {
    let overlap = r#"world.plane(#{}); world.body(#{ name: "ball", shape: sphere(1) });"#;
    Sandbox::with_scene(overlap)
        .run("run scene.rhai")
        .fails(0, "the contact of `ball` with a plane is off by 1");
    let stretched = "world.rod(world.particle(#{}), [3, 0], #{ length: 1 });";
    Sandbox::with_scene(stretched).run("run scene.rhai").fails(0, "the rod on body 0 is off by 2");
    let crowd = "world.plane(#{}); for i in 0..1200 { world.particle(#{ pos: [i, 0], vel: [0, 0, 1] }); }";
    assert!(
        Sandbox::with_scene(crowd)
            .run("run scene.rhai --duration 0.1")
            .ok()
            .contains("time-stepping solved the contacts together in 10 steps")
    );
}

#[cfg(feature = "rapier")]
#[test]
fn rapier_warns_where_it_gives_way() {
    let setting =
        r#"world.gravity = [0, -9.81]; world.integrator = "rapier"; world.duration = 2; world.plane(#{});"#;
    let crushed = "for i in 0..2 { world.body(#{ shape: sphere(0.5), pos: [0, 0.5 + i], mass: 1e6 ** i }); }";
    let stretched = "let p = world.particle(#{ pos: [0, 9] }); world.rope(p, [0, 10]);
        world.rope(world.particle(#{ pos: [0, 8], mass: 1e6 }), p);";
    let stiff = "world.spring(world.particle(#{}), [1, 0], #{ k: 1e5 }); world.duration = 0.01;";
    for (scene, words) in [(crushed, "sunk in"), (stretched, "given way"), (stiff, "lower dt to 0.006")] {
        Sandbox::with_scene(&format!("{setting} {scene}")).run("run scene.rhai").fails(0, words);
    }
}

#[test]
fn a_failed_script_is_counted() {
    let sandbox = Sandbox::with_scene("assert(false);");
    sandbox.write("good.rhai", "assert(true);");
    let ran = sandbox.run("test .");
    ran.fails(1, "scene.rhai:1:1");
    assert!(ran.stdout.ends_with("1 passed, 1 failed\n"));
}

#[test]
fn every_example_is_listed_and_runs_compiled_without_warnings() {
    let sandbox = Sandbox::new();
    let listing = sandbox.run("examples").ok();
    for entry in std::fs::read_dir(in_project("scripts")).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned();
        assert!(
            listing.contains(&name) && sandbox.run(&format!("examples {name}")).ok().lines().count() < 40
        );
        let ran = sandbox.run(&format!("run example:{name}"));
        assert_eq!(ran.stderr, "", "{name}");
        assert!(ran.ok().lines().count() < 20, "{name}");
    }
}

#[test]
fn flags_beat_the_config_which_beats_the_script() {
    let sandbox = Sandbox::with_scene(
        r#"world.dt = 0.5; world.fps = 1; world.seed = 1; world.duration = 0;
           print([world.dt, world.fps, world.seed, param("a", 0), param("b", 0), param("c", 0), param("name", "x")]);"#,
    );
    sandbox.write("run.toml", "dt = 0.25\nfps = 2\n[params]\na = 1\nb = 1");
    let printed =
        sandbox.run("run scene.rhai --quiet --config run.toml --dt 1/8 --set a=1/2 --set name=12").ok();
    assert_eq!(printed, "[0.125, 2.0, 1, 0.5, 1, 0, \"12\"]\n");
}

#[test]
fn wrong_usage_exits_with_2_and_offers_the_nearest_name() {
    let sandbox = Sandbox::with_scene(r#"param("speed", 1);"#);
    sandbox.write("run.toml", "\ngravty = [0, 1, 0]");
    sandbox.run("run scene.rhai --set sped=2").fails(2, "`speed`");
    sandbox.run("run scene.rhai --integrator rk5").fails(2, "`rk4`");
    sandbox.run("run scene.rhai --dt -1").fails(2, "positive");
    sandbox.run("run scene.rhai --out a.cvs").fails(2, "`csv`");
    sandbox.run("run scene.rhai --config run.toml").fails(2, "run.toml:2:1");
    sandbox.write("run.toml", "\nintegrator = \"rk5\"");
    sandbox.run("run scene.rhai --config run.toml --out a.csv").fails(2, "run.toml:2:1");
    assert!(!sandbox.path("a.csv").exists());
    sandbox.run("run scene.rhai --set speed=fast").fails(1, "must be a number");
    sandbox.run("run missing.rhai").fails(1, "missing.rhai");
}

#[test]
fn a_script_that_steps_itself_is_stepped_on_only_to_a_duration() {
    let sandbox = Sandbox::new();
    assert!(sandbox.feed(&["run", "-"], "world.run(1);").ok().starts_with("t = 1:"));
    assert!(sandbox.feed(&["run", "-"], "world.run(1); world.duration = 3;").ok().starts_with("t = 3:"));
    assert!(sandbox.feed(&["run", "-"], "world.particle();").ok().starts_with("t = 10:"));
}

#[test]
fn scripts_load_in_any_common_encoding() {
    let (sandbox, text) = (Sandbox::new(), "#!/usr/bin/env sprung\r\nprint(\"é\");\r\n");
    let marked = format!("\u{feff}{text}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for bytes in
        [marked.clone().into_bytes(), utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes)]
    {
        sandbox.write("scene.rhai", bytes);
        assert_eq!(sandbox.run("run scene.rhai --quiet").ok(), "é\n");
    }
    sandbox.write("scene.rhai", b"\n// caf\xe9");
    sandbox.run("run scene.rhai").fails(1, "line 2 is not UTF-8");
    sandbox.write("scene.rhai", utf16("print(1);", u16::to_le_bytes));
    sandbox.run("run scene.rhai").fails(1, "line 1 is not UTF-8");
}

#[test]
fn eval_prints_the_value() {
    assert_eq!(Sandbox::new().run("eval -1/4*vec3(4,2,0)").ok(), "vec3(-1, -0.5, 0)\n");
}

#[test]
fn check_says_which_line_stops_a_closure() {
    let sandbox = Sandbox::with_scene(
        "world.particle();\nworld.force(|p| -p.pos);\nworld.force(|p| {\n  print(1);\n  p.pos\n});",
    );
    let report = sandbox.run("check scene.rhai").ok();
    assert!(report.contains("scene.rhai:2:17: force: compiled"), "{report}");
    assert!(report.contains("interpreted, because it calls `print` (scene.rhai:4:3)"), "{report}");
}

#[test]
fn an_error_in_a_module_shows_that_file() {
    let sandbox =
        Sandbox::with_scene(r#"import "laws" as laws; world.particle(); world.force(laws::bad());"#);
    sandbox.write("laws.rhai", "fn bad() {\n    |p| p.position\n}");
    sandbox.run("run scene.rhai").fails(1, "laws.rhai:2:10");
    sandbox.write("laws.rhai", "\nimport \"laws\" as me;");
    sandbox.run("run scene.rhai").fails(1, "cycle");
}

#[test]
fn endless_recursion_and_deep_nesting_are_errors() {
    let sandbox = Sandbox::with_scene(
        "fn f(x) { if x > 0 { f(x + 1) } else { 0 } } world.particle(#{ pos: [1, 0] }); world.force(|p| [f(p.pos.x), 0]);",
    );
    sandbox.run("run scene.rhai").fails(1, "too deeply");
    sandbox.write("scene.rhai", "(".repeat(100_000));
    sandbox.run("run scene.rhai").fails(1, "split the formula");
}

#[test]
fn interpreted_forces_give_the_same_run_to_the_bit() {
    let sandbox = Sandbox::with_scene(
        "world.every(0.013, |w| w.particle(#{ vel: [random(), 1], lifetime: random() })); world.force(|p| -p.vel.norm() * p.vel);",
    );
    let line = "run scene.rhai --duration 1 --integrator euler --out -";
    assert_eq!(sandbox.run(line).ok(), sandbox.run(&format!("{line} --interpret")).ok());
}

#[test]
fn the_summary_says_what_auto_chose_and_why() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .run("run example:stiff_cloth --duration 0.1")
            .ok()
            .contains("auto chose multirate_verlet, because the springs")
    );
    assert!(sandbox.run("run example:rocket").ok().contains("auto chose dop853, because"));
}

#[test]
fn a_flag_may_name_a_stepper_of_the_script() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .run("run example:home_made --integrator ralston --duration 1")
            .ok()
            .contains("steps of ralston")
    );
    sandbox.run("run example:home_made --integrator ralstn").fails(2, "`ralston`");
    sandbox.run("run example:home_made --integrator trapezoid").fails(2, "`heun`");
}

#[test]
fn large_scenes_give_the_same_bits_on_any_number_of_threads() {
    let cluster = "for i in 1..=1500 { world.particle(#{ pos: [2, 3, 5].map(|n| i * sqrt(n) % 1) }); }";
    let cloth = r#"import "std/build" as build; world.gravity = [0, -9, 1];
        build::cloth(world, #{ rows: 150, cols: 150, size: [1, 1], mass: 1, k: 50, damping: 0.01, pin: [[0, 0]] });"#;
    for scene in [
        format!("{cluster} world.gravitation(#{{ G: 1 }});"),
        format!("{cluster} world.gravitation(#{{ G: 1, theta: 0.5 }});"),
        cloth.into(),
    ] {
        let sandbox = Sandbox::with_scene(&format!(
            r#"{scene} world.integrator = "rk4"; world.dt = 1e-5; world.step(3);
            print([world.energy, world.bodies.map(|p| p.vel.y)].to_string());"#
        ));
        let [one, many] =
            [1, 3].map(|threads| sandbox.run(&format!("run scene.rhai -q --threads {threads}")).ok());
        assert!(one == many && one.len() > 10_000);
    }
}
