//! State files.

use crate::sandbox::{Sandbox, in_project};

/// Each scene, and the file that it saved at t = 0.5.
const SAMPLES: [(&str, &str); 2] = [
    (include_str!("../state_files/scene.rhai"), "tests/state_files/format_1.toml"),
    (include_str!("../state_files/integrator_scene.rhai"), "tests/state_files/format_1_integrator.toml"),
];

#[test]
fn a_resumed_run_equals_an_unbroken_one_under_every_integrator() {
    let methods = Sandbox::new()
        .feed(&["eval", r#"integrators().filter(|it| it.name != "rapier").reduce(|all, it| `${all} ${it.name}`, "auto")"#], "")
        .ok();
    let sandboxes = SAMPLES.map(|(scene, _)| Sandbox::with_scene(scene));
    for (sandbox, method) in
        sandboxes.iter().flat_map(|sandbox| methods.split_whitespace().map(move |method| (sandbox, method)))
    {
        sandbox.run(&format!("run scene.rhai --integrator {method} --out whole.toml --out whole.csv")).ok();
        // 0.35 is a hook's time, and neither it nor 0.57 is exactly a multiple of 0.01.
        for time in [0.1, 0.35, 0.57] {
            sandbox
                .run(&format!("run scene.rhai --integrator {method} --duration {time} --out half.toml"))
                .ok();
            sandbox.run("run scene.rhai --resume half.toml --out rest.toml --out rest.csv").ok();
            assert_eq!(sandbox.read("rest.toml"), sandbox.read("whole.toml"), "{method} at {time}");
            assert!(
                sandbox.read("whole.csv").ends_with(sandbox.read("rest.csv").split_once('\n').unwrap().1),
                "{method} at {time}"
            );
        }
    }
}

#[test]
fn velocity_verlet_resumes_without_the_acceleration_that_it_carries() {
    let sandbox = Sandbox::new();
    sandbox.run("run example:gas --set side=4 --duration 0.2 --out whole.toml").ok();
    sandbox.run("run example:gas --set side=4 --duration 0.07 --out half.toml").ok();
    sandbox.run("run example:gas --set side=4 --duration 0.2 --resume half.toml --out half.toml").ok();
    assert_eq!(sandbox.read("half.toml"), sandbox.read("whole.toml"));
}

#[test]
fn a_file_of_format_1_opens_whole() {
    for (scene, sample) in SAMPLES {
        let (sandbox, sample) =
            (Sandbox::with_scene(scene), std::fs::read_to_string(in_project(sample)).unwrap());
        sandbox.write("old.toml", &sample);
        sandbox.run("run scene.rhai --resume old.toml --duration 0.5 --out new.toml").ok();
        assert_eq!(sandbox.read("new.toml"), sample);
        assert!(sandbox.run("run scene.rhai --resume old.toml").ok().starts_with("t = 1:"));
    }
}

#[test]
fn a_damaged_newer_or_foreign_file_is_refused() {
    let sandbox = Sandbox::with_scene(SAMPLES[0].0);
    sandbox.run("run scene.rhai --duration 0.5 --out good.toml").ok();
    let good = sandbox.read("good.toml");
    for (text, words) in [
        (good[..good.rfind("[[hooks]]").unwrap()].to_owned(), "cut short"),
        (good.replace("format = 1", "format = 2"), "format 2"),
        (good.replace("mass = 1.0", "mass = -1.0"), "mass"),
        (good.replacen("time = 0.5", "time = 7.0", 1), "disagree"),
        ("dt = 0.1".into(), "not a state file"),
    ] {
        sandbox.write("bad.toml", text);
        sandbox.run("run scene.rhai --resume bad.toml").fails(1, words);
    }
    sandbox.run("run example:orbit --resume good.toml").fails(1, "another scene");
}

#[test]
fn parameters_carry_over_and_what_does_not_is_warned_of() {
    let sandbox = Sandbox::with_scene(
        r#"let push = param("push", 1); world.particle(#{ name: "a" }); world.force(|p| [push, 0]);"#,
    );
    sandbox.run("run scene.rhai --set push=3 --out whole.toml").ok();
    sandbox.run("run scene.rhai --set push=3 --duration 1 --out half.toml").ok();
    sandbox.run("run scene.rhai --resume half.toml --out rest.toml").ok();
    assert_eq!(sandbox.read("rest.toml"), sandbox.read("whole.toml"));
    sandbox.run("run scene.rhai --resume half.toml --set push=2").fails(0, "the parameter `push`");

    sandbox.write("scene.rhai", sandbox.read("scene.rhai").replace("\"a\"", "\"b\""));
    sandbox.run("run scene.rhai --resume half.toml").fails(1, "other names");
    sandbox.write("scene.rhai", "let n = 0; world.on_step(|| n += 1);");
    sandbox.run("run scene.rhai --duration 1 --out half.toml").ok();
    sandbox.run("run scene.rhai --resume half.toml").fails(0, "this hook changes `n`");
}
