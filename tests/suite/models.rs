//! URDF and MJCF files: their faults, the command, state files and embedding.

use std::fs;

use sprung::{Budget, Embedding, ErrorKind, ModelOptions, World};

use crate::sandbox::{Sandbox, in_project};

fn model(name: &str) -> String {
    fs::read_to_string(in_project(&format!("tests/models/{name}"))).unwrap()
}

/// With the models in its folder `models`.
fn with_models() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("models")).unwrap();
    for name in ["gripper.urdf", "wedge.dae", "dog.xml", "floor.xml"] {
        sandbox.write(&format!("models/{name}"), model(name));
    }
    sandbox
}

#[test]
fn a_faulty_file_is_refused_with_its_line() {
    let (sandbox, urdf, mjcf) = (with_models(), model("gripper.urdf"), model("dog.xml"));
    let cases = [
        (urdf[..urdf.find("<mimic").unwrap()].to_owned(), "cut short", 23),
        (urdf.replace(r#"<parent link="cross"/>"#, r#"<parent link="left"/>"#), "closes a cycle", 0),
        (urdf.replace(r#"value="2""#, r#"value="${mass}""#), "xacro", 11),
        (urdf.replace(r#"value="2""#, r#"value="2,5""#), "decimal points", 11),
        (urdf.replace(r#"joint="open""#, r#"joint="opne""#), "`open`", 25),
        (mjcf.replace("<freejoint/>", "<freejoint/><flexcomp/>"), "`<flexcomp>` would change the motion", 12),
        (mjcf.replace("floor.xml", "bad.xml"), "bad.xml", 9),
    ];
    for (text, words, line) in cases {
        sandbox.write("models/bad.xml", text);
        let ran = sandbox.run("run models/bad.xml");
        ran.fails(1, words);
        ran.fails(1, &if line > 0 { format!("bad.xml:{line}:") } else { "bad.xml:".into() });
    }
}

#[test]
fn no_part_of_a_file_panics_or_changes_the_world() {
    let sandbox = with_models();
    for text in [model("gripper.urdf"), model("dog.xml")] {
        for end in (0..text.len() - 2).step_by(37) {
            sandbox.write("models/part.xml", &text[..end]);
            let mut world = World::new();
            assert!(world.load_model(sandbox.path("models/part.xml"), &ModelOptions::default()).is_err());
            assert_eq!(world.positions()[0].len(), 0);
        }
    }
}

#[test]
fn a_model_runs_and_is_drawn_without_a_script() {
    let sandbox = with_models();
    let ran = sandbox.run("run models/gripper.urdf --duration 0.1 --out arm.glb --out arm.html");
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    let glb = fs::read(sandbox.path("arm.glb")).unwrap();
    assert!(String::from_utf8_lossy(&glb).contains(r#""baseColorFactor":[1.0,0.0,0.0"#));

    fs::remove_file(sandbox.path("models/wedge.dae")).unwrap();
    sandbox.run("run models/gripper.urdf --duration 0.1").fails(0, "a link is drawn without this");
}

#[test]
fn a_state_file_resumes_a_model_bit_for_bit() {
    let sandbox = with_models();
    let scene = r#"let dog = world.load_model("models/dog.xml"); let knee = dog.actuators.fl_knee; let hip = dog.joints.hr_hip;
        knee.control = |t| 0.3 * sin(9 * t); world.after(0.1, || { hip.friction = 0.5; hip.servo = #{ target: 0.2, k: 900 }; });"#;
    sandbox.write("scene.rhai", scene);
    sandbox.run("run scene.rhai --duration 0.3 --out half.toml").ok();
    sandbox.run("run scene.rhai --duration 0.6 --resume half.toml --out resumed.toml").ok();
    sandbox.run("run scene.rhai --duration 0.6 --out whole.toml").ok();
    assert_eq!(sandbox.read("resumed.toml"), sandbox.read("whole.toml"));
}

#[test]
fn an_embedded_script_loads_only_within_its_folder_and_its_budget() {
    let sandbox = with_models();
    sandbox.write("floor.xml", model("floor.xml"));
    sandbox.write("models/out.xml", model("dog.xml").replace("floor.xml", "../floor.xml"));
    let granted = || Embedding::new().read_only_folder(sandbox.path("models"));
    let load = |embedding: Embedding, name: &str| {
        embedding.source(&format!(r#"world.load_model("{name}");"#)).map(drop).map_err(|error| error.kind())
    };
    assert_eq!(load(granted(), "dog.xml"), Ok(()));
    assert_eq!(load(granted(), "out.xml"), Err(ErrorKind::Denied));
    assert_eq!(load(Embedding::new(), "dog.xml"), Err(ErrorKind::Denied));

    let bodies = r#"<body><joint/><geom size="1" contype="0"/></body>"#.repeat(5000);
    sandbox.write("models/large.xml", format!("<mujoco><worldbody>{bodies}</worldbody></mujoco>"));
    assert_eq!(
        load(granted().budget(Budget::default().operations(2000)), "large.xml"),
        Err(ErrorKind::Budget)
    );
}
