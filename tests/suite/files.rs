//! Files as people save them, and files that must survive a failure.

use crate::sandbox::{Sandbox, wait_until};

#[test]
fn a_written_table_reads_back_the_same() {
    let script = r#"
        let rows = [#{ t: 0.1 + 0.2, n: 3, ok: true, name: "a, \"b\"", v: vec3(1, 2, 1e-300) }, #{ t: 1.234, name: "007", note: "=1+1" }];
        write_csv("a.csv", rows);
        let read = read_csv("a.csv");
        for key in ["t", "n", "ok", "name", "note"] { for i in 0..2 { assert(read[i][key] == rows[i].get(key), key); } }
        assert(read[0].v_z == 1e-300 && type_of(read[0].n) == "i64");
        write_csv("b.csv", rows, #{ columns: ["t", "n"] });
        write_csv("c.csv", [[1, ()], [2.5, "x"]], #{ columns: ["Big A", "b"] });
        assert_throws(|| write_csv("b.csv", [#{ f: || 1 }]), "plain data");
        assert_throws(|| write_csv("b.csv", [#{ p: vec3(1, 2, 3), p_x: 9 }]), "`p_x`");
        read_csv("c.csv")[0]["Big A"]
    "#;
    let sandbox = Sandbox::with_scene(script);
    sandbox.run("run scene.rhai").fails(1, "writes such a header as `big_a`");
    assert_eq!(
        ["b.csv", "c.csv"].map(|name| sandbox.read(name)).concat(),
        "t,n\n0.30000000000000004,3\n1.234,\nBig A,b\n1,\n2.5,x\n"
    );
}

#[test]
fn options_settle_a_table_and_it_is_found_beside_its_script() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("lab")).unwrap();
    sandbox.write("lab/a.csv", "1.234;5\n2.000;6,5\n");
    let script = r#"assert_throws(|| read_csv("a.csv", #{ header: 0 }), "line 1: `1.234`");
        print(read_csv("a.csv", #{ header: 0, decimal: ",", delimiter: ";" }).map(|row| row.column_1 + row.column_2));"#;
    sandbox.write("lab/scene.rhai", script);
    assert_eq!(sandbox.run("run lab/scene.rhai -q").ok(), "[1239, 2006.5]\n");
}

#[test]
fn a_damaged_gltf_file_is_refused_with_its_fault() {
    let sandbox = Sandbox::with_scene(r#"mesh("a.gltf");"#);
    for (sound, damaged, words) in [
        (r#""count": 12"#, r#""count": 15"#, "accessor 1 runs past"),
        (r#""count": 4"#, r#""count": 3"#, "vertex 3"),
        (r#""children": [1]"#, r#""children": [0]"#, "node 0 is in the scene twice"),
        (r#""scene": 0"#, r#""extensionsRequired": ["KHR_draco_mesh_compression"]"#, "without compression"),
        ("2.0", "1.0", "version 2"),
    ] {
        sandbox.write("a.gltf", include_str!("../meshes/corner.gltf").replace(sound, damaged));
        sandbox.run("run scene.rhai").fails(1, words);
    }
}

#[test]
fn a_state_file_keeps_terrain_and_ellipsoids() {
    let sandbox = Sandbox::with_scene(
        r#"world.gravity = [0, -9.81, 0];
        world.body(#{ shape: heightfield([[1, 1], [1, 1], [1, 1]], [2, 2]), fixed: true });
        world.body(#{ shape: mesh("sheet.obj"), pos: [5, 0], fixed: true });
        let eggs = [0, 5].map(|x| world.body(#{ shape: ellipsoid([0.3, 0.1, 0.2]), pos: [x + 0.2, 1.2, 0.1] }));
        world.after(0.9, || print(eggs.map(|egg| round(1000 * egg.pos.y) == 1100 - 1000 * round(egg.pos.x / 5))));"#,
    );
    sandbox.write("sheet.obj", include_str!("../meshes/sheet.obj"));
    sandbox.run("run scene.rhai -q --duration 0.1 --out a.toml").ok();
    assert_eq!(sandbox.run("run scene.rhai -q --resume a.toml --duration 1").ok(), "[true, true]\n");
}

#[test]
fn configs_meshes_and_state_files_are_read_as_windows_saves_them() {
    let sandbox = Sandbox::with_scene(r#"print(mesh("a.obj").volume); world.particle();"#);
    let utf16 = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    sandbox.write(
        "a.obj",
        utf16("v 0 0 0\nv 1,5 0 0\nv 0 2 0\nv 0 0 1\n\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\nf 3 4 2\n"),
    );
    sandbox.write("run.toml", utf16("Duration = 2\nOUT = \"state.toml\"\n"));
    assert!(sandbox.run("run scene.rhai --config run.toml").ok().starts_with("0.5\nt = 2:"));
    sandbox.write("state.toml", utf16(&sandbox.read("state.toml")));
    assert!(sandbox.run("run scene.rhai --resume state.toml --duration 3").ok().contains("t = 3:"));
    for (config, words) in
        [("dt = 0,01", "decimal comma"), ("My run\ndt = 1", "title"), ("gravity = [0; 1; 0]", "semicolons")]
    {
        sandbox.write("run.toml", config);
        sandbox.run("run scene.rhai --config run.toml").fails(2, words);
    }
}

#[test]
fn a_table_in_an_older_encoding_gives_its_numbers_and_on_request_its_names() {
    let sandbox = Sandbox::with_scene(
        r#"print(read_csv("a.csv")); print(read_csv("a.csv", #{ encoding: "windows-1252" })[0]["länge"]);
        assert_throws(|| read_csv("a.csv", #{ encoding: "ansi" }), "the name of an encoding");"#,
    );
    sandbox.write("a.csv", b"L\xe4nge;T (\xb0C)\r\n1,5;20\r\n");
    let ran = sandbox.run("run scene.rhai -q");
    assert!(ran.stderr.contains("line 1 is not UTF-8"), "{}", ran.stderr);
    assert_eq!(ran.ok(), "[#{\"l_nge\": 1.5, \"t_c\": 20}]\n1.5\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_hull_of_many_points_in_one_face_fits_in_little_memory() {
    let sandbox = Sandbox::with_scene(
        "let n = 10000; let points = [];
        for i in 0..n { for z in 0..2 { points.push([cos(TAU * i / n), sin(TAU * i / n), z]); } }
        assert_close(convex(points).volume, n / 2 * sin(TAU / n), 1e-10);",
    );
    sandbox.limited("-v 1100000", &["run", "scene.rhai", "--threads=1"]).ok();
}

const OUTPUTS: [&str; 5] = ["a.csv", "a.probes.csv", "a.json", "a.toml", "a.html"];
const WRITE_ALL: [&str; 6] =
    ["run", "scene.rhai", "--out=a.csv", "--out=a.json", "--out=a.toml", "--out=a.html"];

fn with_earlier_files(more: &str) -> Sandbox {
    let sandbox = Sandbox::with_scene(&format!(
        r#"for i in 0..99 {{ world.particle(#{{ vel: [i, 1] }}); }} world.probe("t", |w| w.time); {more}"#
    ));
    OUTPUTS.into_iter().for_each(|name| sandbox.write(name, "earlier"));
    sandbox
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_earlier_files_as_they_were() {
    let sandbox = with_earlier_files("");
    sandbox.limited("-f 4", &WRITE_ALL).fails(1, "cannot write");
    for output in &WRITE_ALL[2..] {
        sandbox.limited("-f 4", &["run", "scene.rhai", output, "--duration=0.01"]).fails(1, "cannot write");
    }
    assert_eq!(OUTPUTS.map(|name| sandbox.read(name)), ["earlier"; 5]);
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 6);
}

#[test]
fn a_kill_leaves_earlier_files_as_they_were() {
    let sandbox =
        with_earlier_files(r#"world.after(2, || { write_csv("far.csv", [#{ a: 1 }]); sleep(100); });"#);
    let mut child = sandbox.command(&WRITE_ALL).spawn().unwrap();
    wait_until(|| sandbox.path("far.csv").exists());
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(OUTPUTS.map(|name| sandbox.read(name)), ["earlier"; 5]);
}

#[test]
fn completions_and_definitions_name_what_there_is() {
    let sandbox = Sandbox::new();
    assert!(
        ["bash", "zsh", "fish"]
            .iter()
            .all(|shell| sandbox.run(&format!("completions {shell}")).ok().contains("shard"))
    );
    let definitions = sandbox.run("definitions").ok();
    for line in [
        "module static;",
        "fn spring(world: world, a: ?, b: ?, options: ?) -> ?;",
        "fn get pos(body: body) -> ?;",
        "module forces {",
        "fn drag(c: ?) -> ?;",
    ] {
        assert!(definitions.lines().any(|found| found == line), "{line}");
    }
}
