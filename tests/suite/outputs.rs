//! The files that a run writes.

use serde_json::Value;

use crate::sandbox::Sandbox;

const FALL: &str = r#"
    world.gravity = [0, -2, 0];
    world.dt = 0.03;
    world.fps = 10;
    world.duration = 1;
    let ball = world.particle(#{ name: "=a,\"b\"", vel: [0.1, 0] });
    world.particle(#{ fixed: true });
    world.probe("height", || ball.pos.y);
    world.after(0.45, |w| w.probe("vel", || ball.vel));
"#;

fn close(cell: &str, expected: f64) -> bool {
    (cell.parse::<f64>().unwrap() - expected).abs() < 1e-14
}

#[test]
fn csv_has_a_row_per_body_per_frame_and_keeps_names_as_text() {
    let sandbox = Sandbox::with_scene(FALL);
    sandbox.run("run scene.rhai --out fall.csv").ok();
    let text = sandbox.read("fall.csv");
    let rows: Vec<&str> = text.lines().collect();
    assert_eq!((rows[0], rows.len()), ("time,body,x,y,z,vx,vy,vz,qw,qx,qy,qz,wx,wy,wz", 1 + 2 * 11));
    let numbers: Vec<&str> = rows[11].strip_prefix(r#"0.5,"'=a,""b""","#).unwrap().split(',').collect();
    assert!(
        numbers.len() == 13 && close(numbers[1], -0.25) && close(numbers[4], -1.0) && close(numbers[6], 1.0)
    );
    assert!(rows[12].starts_with("0.5,1,0.0,"));
    assert_eq!(sandbox.run("run scene.rhai --out -").ok(), text);
}

#[test]
fn an_id_that_another_bodys_name_spells_is_told_apart() {
    let sandbox =
        Sandbox::with_scene(r#"world.particle(); world.particle(#{ name: "0" }); world.particle();"#);
    let table = sandbox.run("run scene.rhai --duration 0 --out -").ok();
    let labels: Vec<_> = table.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()).collect();
    assert_eq!(labels, ["#0", "'0", "2"]);
}

#[test]
fn a_probe_that_comes_late_widens_the_file() {
    let sandbox = Sandbox::with_scene(FALL);
    sandbox.run("run scene.rhai --out fall.csv").ok();
    let text = sandbox.read("fall.probes.csv");
    let rows: Vec<Vec<&str>> = text.lines().map(|row| row.split(',').collect()).collect();
    assert_eq!(
        (&rows[0], &rows[1]),
        (&vec!["time", "height", "vel_x", "vel_y", "vel_z"], &vec!["0.0", "0.0", "", "", ""])
    );
    assert!(rows.len() == 12 && close(rows[11][1], -1.0) && close(rows[11][3], -2.0));
}

#[test]
fn json_and_its_lines_hold_the_same_frames() {
    let sandbox = Sandbox::with_scene(FALL);
    sandbox.run("run scene.rhai --duration 0.95 --out a.json --out a.jsonl").ok();
    let document: Value = serde_json::from_str(&sandbox.read("a.json")).unwrap();
    let lines: Vec<Value> =
        sandbox.read("a.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&document["format"], document["frames"].as_array().unwrap()), (&1.into(), &lines));
    let last = &lines[10];
    assert!(
        last["time"] == 0.95
            && close(&last["energy"].to_string(), 0.005)
            && close(&last["probes"]["height"].to_string(), -0.9025)
    );
    assert_eq!(
        (&last["bodies"][1]["name"], &last["bodies"][1]["rot"]),
        (&"1".into(), &[1.0, 0.0, 0.0, 0.0].into())
    );
}

#[test]
fn a_failed_step_leaves_valid_files() {
    let sandbox = Sandbox::with_scene(
        "world.particle(#{ pos: [1, 0], vel: [-1, 0] }); world.force(|p| [0, sqrt(p.pos.x)]);",
    );
    sandbox.run("run scene.rhai --out a.json --out a.toml").fails(1, "non-finite");
    let document: Value = serde_json::from_str(&sandbox.read("a.json")).unwrap();
    assert!((60..=61).contains(&document["frames"].as_array().unwrap().len()));
    assert!(sandbox.read("a.toml").contains("complete = true"));
}

#[test]
fn a_path_that_cannot_be_written_fails_before_the_script_runs() {
    let sandbox = Sandbox::with_scene("print(1);");
    for name in ["nowhere/a.csv", "nowhere/a.toml"] {
        let ran = sandbox.run(&format!("run scene.rhai --out {name}"));
        ran.fails(1, name);
        assert_eq!(ran.stdout, "");
    }
}

#[test]
fn a_failed_set_up_keeps_earlier_files() {
    let sandbox = Sandbox::with_scene("world.particle(#{ mass: 0 });");
    let names = ["a.csv", "a.json", "a.toml"];
    names.iter().for_each(|name| sandbox.write(name, "earlier"));
    sandbox.run("run scene.rhai --out a.csv --out a.json --out a.toml").fails(1, "mass");
    assert!(names.iter().all(|name| sandbox.read(name) == "earlier"));
}

#[test]
fn a_closed_pipe_ends_quietly_and_files_still_get_the_whole_run() {
    let sandbox = Sandbox::with_scene("world.particle(); world.fps = 1000; world.on_step(|| print(1));");
    for args in [&["--out", "-"][..], &["--out", "-", "--out", "a.toml"], &["--out", "b.toml"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert!(
            sandbox
                .command(&["run", "scene.rhai"])
                .args(args)
                .stdout(writer)
                .output()
                .unwrap()
                .status
                .success()
        );
    }
    assert!(["a.toml", "b.toml"].iter().all(|name| sandbox.read(name).contains("\ntime = 10.0\n")));
}

#[test]
fn no_output_replaces_an_input_whose_name_is_worked_out() {
    for scene in ["read_csv(name);", "world.run(1); read_csv(name);", "world.after(1, || read_csv(name));"] {
        let sandbox = Sandbox::with_scene(&format!(r#"let name = "data" + ".csv"; {scene}"#));
        sandbox.write("data.csv", "a\n1\n");
        sandbox.run("run scene.rhai --out data.csv").fails(2, "destroy an input");
        assert_eq!(sandbox.read("data.csv"), "a\n1\n");
        assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 2);
    }
}

#[test]
fn frames_that_do_not_suit_the_duration_are_warned_of() {
    let sandbox = Sandbox::with_scene("world.particle(); world.after(1, |w| w.stop());");
    sandbox.run("run scene.rhai --duration 3e7 --out year.csv").fails(0, "frames, which will take long");
    sandbox.run("run scene.rhai --duration 1e-8 --out flash.csv").fails(0, "shorter than a frame");
    assert_eq!(sandbox.run("run scene.rhai --duration 3e7").stderr, "");
}

const TABLES: [&str; 4] = ["csv", "probes.csv", "json", "jsonl"];

#[test]
fn a_resumed_run_continues_the_tables_of_its_first_half() {
    let fountain = r#"world.fps = 10; world.duration = 1; world.probe("t", || world.time);
        world.every(0.4, |w| w.particle(#{ vel: [1, 0], lifetime: 0.15, name: `a,${w.time}` }));"#;
    for scene in [FALL, fountain] {
        let sandbox = Sandbox::with_scene(scene);
        let run = |name: &str, flags: &str| {
            let ran = sandbox.run(&format!("run scene.rhai --out {name}.csv --out {name}.json --out {name}.jsonl --out {name}.toml {flags}"));
            assert_eq!((ran.status, &*ran.stderr), (0, ""), "{flags}");
        };
        run("whole", "-q");
        run("a", "--duration 0");
        // On a frame, between two, and once the late probe has come.
        for time in [0.3, 0.33, 0.51, 0.6, 1.0] {
            run("a", &format!("--resume a.toml --duration {time}"));
        }
        for ending in TABLES {
            assert_eq!(sandbox.read(&format!("a.{ending}")), sandbox.read(&format!("whole.{ending}")));
        }
    }
}

#[test]
fn a_resumed_run_keeps_a_file_that_it_cannot_continue() {
    let sandbox = Sandbox::with_scene(FALL);
    let outputs = "--out a.csv --out a.json --out a.jsonl --out a.svg";
    sandbox.run("run scene.rhai --duration 0.3 --out half.toml").ok();
    sandbox.run(&format!("run scene.rhai --duration 0.3 --integrator euler {outputs}")).ok();
    let earlier = TABLES.map(|ending| sandbox.read(&format!("a.{ending}")));
    sandbox.run(&format!("run scene.rhai --resume half.toml {outputs}")).fails(0, "kept as `a.svg.old`");
    assert_eq!(TABLES.map(|ending| sandbox.read(&format!("a.{ending}.old"))), earlier);
    assert!(sandbox.read("a.csv").lines().nth(1).unwrap().starts_with("0.3,"));
    // The same half again takes nothing away.
    assert_eq!(sandbox.run("run scene.rhai --resume half.toml --out a.csv --out a.json").stderr, "");
}

#[test]
fn a_run_that_fails_keeps_earlier_files() {
    let names = ["a.csv", "a.json", "a.toml", "a.svg"];
    for (scene, flags, kept_as) in [
        ("world.after(0, || throw 1);", "-q", ""),
        ("world.after(1, || throw 1);", "-q", ".old"),
        ("world.run(1); throw 1;", "-q", ".old"),
        (r#"if false { param("k", 1); }"#, "--set k=2", ".old"),
    ] {
        let sandbox = Sandbox::with_scene(&format!("world.particle(); world.duration = 2; {scene}"));
        names.iter().for_each(|name| sandbox.write(name, "earlier"));
        assert_ne!(sandbox.run(&format!("run scene.rhai {flags} --out {}", names.join(" --out "))).status, 0);
        assert!(names.iter().all(|name| sandbox.read(&format!("{name}{kept_as}")) == "earlier"), "{scene}");
    }
}

#[test]
fn a_script_and_an_output_do_not_write_over_each_other() {
    for (call, command) in [
        (r#"write_csv("./r" + ".csv", [#{ a: 1 }])"#, "run scene.rhai --out r.csv"),
        (r#"write_csv("r.probes.csv", [#{ a: 1 }])"#, "run scene.rhai --out r.csv"),
        (r#"plot("r.svg", [1, 2], [3, 4])"#, "run scene.rhai --out r.svg"),
        (r#"plot("r.svg", [1, 2], [3, 4])"#, "compare scene.rhai --out r.svg"),
    ] {
        Sandbox::with_scene(call).run(command).fails(1, "`--out` writes that file too");
    }
    let sandbox = Sandbox::with_scene(r#"world.after(1, |w| w.save("a.toml"));"#);
    sandbox.run("run scene.rhai --out a.toml").ok();
    assert!(
        sandbox.read("a.toml.old").contains("\ntime = 1.0\n")
            && sandbox.read("a.toml").contains("\ntime = 10.0\n")
    );
}

#[cfg(unix)]
#[test]
fn writing_to_standard_output_by_its_path_adds_to_a_log() {
    let sandbox =
        Sandbox::with_scene(r#"print("before"); write_csv("/dev/stdout", [#{ a: 1 }]); print("after");"#);
    let mut log = std::fs::File::create(sandbox.path("log")).unwrap();
    std::io::Write::write_all(&mut log, b"earlier\n").unwrap();
    assert!(sandbox.command(&["run", "scene.rhai", "-q"]).stdout(log).status().unwrap().success());
    assert_eq!(sandbox.read("log"), "earlier\nbefore\na\n1\nafter\n");
}

#[test]
fn gltf_keys_of_a_resumed_run_start_at_zero() {
    let sandbox = Sandbox::with_scene("world.particle(#{ vel: [1, 0] });");
    sandbox.run("run scene.rhai --duration 2 --out half.toml").ok();
    sandbox.run("run scene.rhai --duration 3 --resume half.toml --out a.glb").ok();
    let bytes = std::fs::read(sandbox.path("a.glb")).unwrap();
    let len = u32::from_le_bytes(bytes[12..16].try_into().unwrap()) as usize;
    let document: Value = serde_json::from_slice(&bytes[20..20 + len]).unwrap();
    let keys =
        &document["accessors"][document["animations"][0]["samplers"][0]["input"].as_u64().unwrap() as usize];
    assert_eq!([keys["min"][0].as_f64(), keys["max"][0].as_f64()], [Some(0.0), Some(1.0)]);
}
