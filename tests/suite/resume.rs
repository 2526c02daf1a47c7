//! State files.

use crate::sandbox::{Sandbox, in_project};

/// Each scene, and the file that it saved at t = 0.5.
const SAMPLES: [(&str, &str); 3] = [
    (include_str!("../state_files/scene.rhai"), "tests/state_files/format_1.toml"),
    (include_str!("../state_files/integrator_scene.rhai"), "tests/state_files/format_1_integrator.toml"),
    (include_str!("../state_files/curve_scene.rhai"), "tests/state_files/format_1_curves.toml"),
];

#[test]
fn a_resumed_run_equals_an_unbroken_one_under_every_integrator() {
    let methods = Sandbox::new()
        .feed(&["eval", r#"integrators().filter(|it| it.name != "rapier" && it.name != "taylor").reduce(|all, it| `${all} ${it.name}`, "auto")"#], "")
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
fn stiff_networks_resume_with_their_substeps() {
    for (k, rest) in [("1e4", "world.plane(#{ point: [0, -0.05, 0], friction: 0.5 });"), ("1e12", "")] {
        let sandbox = Sandbox::with_scene(&format!(
            r#"import "std/build" as build; world.gravity = [0, -9.81, 0]; {rest}
            for p in build::chain(world, #{{ links: 100, k: {k} }}).particles {{ p.vel = [0, 20 * p.pos.x]; }}"#
        ));
        sandbox.run("run scene.rhai --duration 0.12 --out whole.toml").ok();
        sandbox.run("run scene.rhai --duration 0.07 --out half.toml").ok();
        sandbox.run("run scene.rhai --resume half.toml --duration 0.12 --out rest.toml").ok();
        assert!(sandbox.read("rest.toml") == sandbox.read("whole.toml"), "{k}");
    }
}

#[test]
fn a_link_from_a_file_that_does_not_say_it_collides_lets_its_bodies_pass() {
    for link in ["spring(a, b, #{ k: 0 })", "rope(a, b, #{ length: 5 })"] {
        let sandbox = Sandbox::with_scene(&format!(
            "let a = world.body(#{{ shape: sphere(0.2), vel: [1, 0], rolling_friction: 0.1 }});
            let b = world.body(#{{ shape: sphere(0.2), pos: [1, 0] }});
            world.{link}; world.after(0.9, || print([round(10 * b.vel.x), round(10 * a.rolling_friction)]));"
        ));
        sandbox.run("run scene.rhai --duration 0.1 --out new.toml").ok();
        sandbox.write("old.toml", sandbox.read("new.toml").replace("collides = true\n", ""));
        for (file, expected) in [("new", "[5, 1]\n"), ("old", "[0, 1]\n")] {
            assert_eq!(
                sandbox.run(&format!("run scene.rhai -q --resume {file}.toml --duration 1")).ok(),
                expected
            );
        }
    }
}

#[test]
fn taylor_resumes_with_its_compensated_sums_and_a_tree_with_its_theta() {
    let bodies =
        "for i in 1..=n { world.particle(#{ pos: [sin(i), cos(2 * i), sin(3 * i)], vel: [cos(i), 0] }); }";
    for (method, theta, count) in [("taylor", 0.0, 3), ("taylor9", 0.0, 3), ("auto", 0.7, 200)] {
        let gravitation = format!("|w| w.gravitation(#{{ G: 1 / n, softening: 0.1, theta: {theta} }})");
        let sandbox =
            Sandbox::with_scene(&format!("let n = {count}; {bodies} world.after(0.1, {gravitation});"));
        sandbox.run(&format!("run scene.rhai --integrator {method} --duration 2 --out whole.toml")).ok();
        sandbox.run(&format!("run scene.rhai --integrator {method} --duration 0.83 --out half.toml")).ok();
        sandbox.run("run scene.rhai --resume half.toml --duration 2 --out rest.toml").ok();
        assert_eq!(sandbox.read("rest.toml"), sandbox.read("whole.toml"), "{method}");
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
        let [old, new] = [&sample, &sandbox.read("new.toml")].map(|text| toml::from_str(text).unwrap());
        assert_holds_all_of(&old, &new, "");
        // The closures that hooks had made act as they do in an unbroken run.
        let [resumed, again, whole] = ["--resume old.toml", "--resume new.toml", "-q"].map(|flags| {
            let ran = sandbox.run(&format!("run scene.rhai {flags} --out end.toml"));
            assert_eq!((ran.status, &*ran.stderr), (0, ""));
            let file: toml::Value = toml::from_str(&sandbox.read("end.toml")).unwrap();
            let velocities =
                file["bodies"].as_array().unwrap().iter().flat_map(|body| body["vel"].as_array().unwrap());
            velocities.map(|part| part.as_float().unwrap()).collect::<Vec<_>>()
        });
        assert!(resumed == again && resumed.len() == whole.len());
        assert!(resumed.iter().zip(&whole).all(|(a, b)| (a - b).abs() < 1e-5), "{resumed:?} {whole:?}");
    }
}

/// A later format may add keys, and has recipes of another form.
fn assert_holds_all_of(old: &toml::Value, new: &toml::Value, key: &str) {
    match (old, new) {
        _ if key == "format" || key.ends_with("recipe") => {}
        (toml::Value::Table(old), _) => {
            old.iter().for_each(|(key, old)| assert_holds_all_of(old, &new[key], key))
        }
        (toml::Value::Array(old), toml::Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| assert_holds_all_of(old, new, key));
        }
        _ => assert_eq!(old, new, "{key}"),
    }
}

#[test]
fn format_1_is_warned_of_where_hooks_assign_to_variables() {
    for scene in ["let n = 0; world.on_step(|| n += 1);", "let n = []; world.on_step(|| n.push(1));"] {
        let sandbox = Sandbox::with_scene(scene);
        sandbox.run("run scene.rhai --duration 0 --out start.toml").ok();
        sandbox.write("old.toml", sandbox.read("start.toml").replace("format = 2", "format = 1"));
        sandbox.run("run scene.rhai --resume old.toml").fails(0, "such as `n`");
    }
}

#[test]
fn a_damaged_newer_or_foreign_file_is_refused() {
    let sandbox = Sandbox::with_scene(SAMPLES[0].0);
    sandbox.run("run scene.rhai --duration 0.5 --out good.toml").ok();
    let good = sandbox.read("good.toml");
    for (text, words) in [
        (good[..good.rfind("[[hooks]]").unwrap()].to_owned(), "cut short"),
        (good.replace("format = 2", "format = 3"), "format 3"),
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
}

const RIGID_SCENE: &str = include_str!("../state_files/rigid_scene.rhai");

/// The flags for each way of stepping it.
fn rigid_runs() -> impl Iterator<Item = &'static str> {
    let rapier = cfg!(feature = "rapier").then_some("--integrator rapier --set constraint=false");
    ["--integrator auto", "--integrator velocity_verlet", "--integrator adams_moulton4", "--integrator radau"]
        .into_iter()
        .chain(rapier)
}

#[test]
fn a_run_resumed_in_contact_equals_an_unbroken_one() {
    let sandbox = Sandbox::with_scene(RIGID_SCENE);
    for flags in rigid_runs() {
        sandbox.run(&format!("run scene.rhai {flags} --out whole.toml")).ok();
        // The block slides throughout, and the ball lands at 0.247.
        for time in [0.1, 0.25, 0.57] {
            sandbox.run(&format!("run scene.rhai {flags} --duration {time} --out half.toml")).ok();
            sandbox.run("run scene.rhai --resume half.toml --out rest.toml").ok();
            assert!(sandbox.read("rest.toml") == sandbox.read("whole.toml"), "{flags} at {time}");
        }
    }
}

#[test]
fn a_run_saved_by_a_collision_hook_or_within_a_step_goes_on_alike() {
    let hooks = r#"
        world.on_collision(|hit| if world.time < 0.3 { world.save("hit.toml") });
        world.on_collision(|hit| world.data.impulse = hit.impulse + hit.a.mass);
        world.when(|w| w.time - 0.255, |w| w.save("event.toml"));"#;
    let sandbox = Sandbox::with_scene(&format!("{RIGID_SCENE}{hooks}"));
    for flags in rigid_runs() {
        sandbox.run(&format!("run scene.rhai {flags} --duration 0.4 --out whole.toml")).ok();
        for file in ["hit.toml", "event.toml"] {
            sandbox.run(&format!("run scene.rhai --resume {file} --duration 0.4 --out rest.toml")).ok();
            assert!(sandbox.read("rest.toml") == sandbox.read("whole.toml"), "{flags} from {file}");
        }
    }
}

/// Both were saved at t = 0.5. The set-up is changed here, so the values can only come from the file.
#[test]
fn the_samples_with_rigid_bodies_go_on_as_the_closed_forms_say() {
    let sandbox =
        Sandbox::with_scene(&format!("{RIGID_SCENE} block.mass = 7; axle.effort = 0; cart.fixed = true;"));
    let rapier = cfg!(feature = "rapier").then_some(("rapier", 0.15));
    for (sample, tolerance) in [("rigid", 1e-6)].into_iter().chain(rapier) {
        let path = in_project(&format!("tests/state_files/format_1_{sample}.toml"));
        let ran =
            sandbox.feed(&["run", "scene.rhai", "--resume", &path, "--duration=0.75", "--out=new.toml"], "");
        ran.fails(0, "");
        let file: toml::Value = toml::from_str(&sandbox.read("new.toml")).unwrap();
        let (bodies, slowing) = (&file["bodies"], 0.5 * 9.81);
        for (value, expected) in [
            (&bodies[0]["pos"][0], 3.0 - slowing * 0.75 * 0.75 / 2.0),
            (&bodies[0]["rigid"]["inertia"][1][1], 2.0 * 0.32 / 12.0),
            (&bodies[2]["material"]["restitution"], 0.5),
            (&bodies[4]["rigid"]["omega"][2], 128.0 / 2.0 * 0.75),
            (&file["joints"][0]["angle"], 128.0 / 4.0 * 0.75 * 0.75),
            (&bodies[5]["pos"][0], 2.0 * 0.75),
            (&bodies[7]["vel"][1], -9.81 * 0.75),
            (&bodies[8]["rigid"]["rot"][0], 0.375f64.cos()),
            (&bodies[9]["rigid"]["rot"][1], 0.75f64.sin()),
        ] {
            assert!(
                (value.as_float().unwrap() - expected).abs() < tolerance,
                "{sample}: {value}, not {expected}"
            );
        }
    }
}

#[test]
fn a_damaged_rigid_part_is_refused() {
    let sandbox = Sandbox::with_scene(RIGID_SCENE);
    let good = include_str!("../state_files/format_1_rigid.toml").replace("\r\n", "\n");
    for (from, to, words) in [
        ("shape = 1", "shape = 99", "shape 99"),
        ("radius = 0.1", "radius = -0.1", "must be"),
        ("rot = [1.0, 0.0, 0.0, 0.0]", "rot = [0.0, 0.0, 0.0, 0.0]", "`rot`"),
        ("[0.0, 0.0, 2.0]]", "[0.0, 0.0, -2.0]]", "`inertia`"),
        ("restitution = 0.5", "restitution = 5.0", "`restitution`"),
        ("normal = [0.0, 1.0, 0.0]", "normal = [0.0, 0.0, 0.0]", "`normal`"),
        ("{ body = 4,", "{ body = 44,", "body 44"),
        ("kind = \"hinge\"", "kind = \"rod\"", "lacks"),
        ("strained_at = ", "strained_at = -", "`contact`"),
        ("start = [1.378477467317619,", "start = [nan,", "`flight`"),
    ] {
        sandbox.write("bad.toml", good.replacen(from, to, 1));
        sandbox.run("run scene.rhai --resume bad.toml").fails(1, words);
    }
}

#[cfg(feature = "rapier")]
#[test]
fn the_state_of_rapier_is_refused_if_damaged_and_passed_over_if_of_another_version() {
    let sandbox = Sandbox::with_scene(RIGID_SCENE);
    sandbox
        .run("run scene.rhai --integrator rapier --set constraint=false --duration 0.5 --out good.toml")
        .ok();
    let good = sandbox.read("good.toml");
    sandbox.write("bad.toml", good.replace("data = \"", "data = \"AAAA"));
    sandbox.run("run scene.rhai --resume bad.toml").fails(1, "`rapier` is damaged");
    sandbox.write("other.toml", good.replace("version = \"", "version = \"9."));
    sandbox.run("run scene.rhai --resume other.toml").fails(0, "not bit for bit");
}

#[test]
fn the_set_up_runs_again_under_the_saved_flags() {
    let sandbox = Sandbox::with_scene(
        "let k = random(1, 9) + world.dt; world.particle(#{ pos: [1, 0] }); world.force(|p| -k * p.pos);",
    );
    sandbox.run("run scene.rhai --seed 7 --dt 0.1 --out whole.toml").ok();
    sandbox.run("run scene.rhai --seed 7 --dt 0.1 --duration 1 --out half.toml").ok();
    sandbox.run("run scene.rhai --resume half.toml --out rest.toml").ok();
    assert_eq!(sandbox.read("rest.toml"), sandbox.read("whole.toml"));
    sandbox.run("run scene.rhai --resume half.toml --seed 8").fails(0, "other random numbers");
}

#[test]
fn a_changed_module_or_table_is_warned_of() {
    let sandbox = Sandbox::with_scene(r#"import "law" as law; read_csv("k.csv"); world.particle();"#);
    let write = |in_module: u8, in_table: u8| {
        sandbox.write("law.rhai", format!("export const k = {in_module};"));
        sandbox.write("k.csv", format!("k\n{in_table}\n"));
    };
    write(4, 4);
    sandbox.run("run scene.rhai --duration 1 --out half.toml").ok();
    for (in_module, in_table) in [(4, 4), (9, 4), (4, 9)] {
        write(in_module, in_table);
        let said = sandbox.run("run scene.rhai --resume half.toml").stderr;
        assert_eq!(said.contains("has changed"), in_module != in_table, "{said}");
    }
}

/// The heap is large enough to be cut into domains, and the wall sleeps with its manifolds until the ball arrives.
#[test]
fn a_heap_and_a_sleeping_wall_resume_to_the_same_bits_on_any_number_of_threads() {
    let sandbox = Sandbox::with_scene(
        "world.gravity = [0, -9.81, 0]; world.plane(#{ friction: 0.5 });
        for i in 0..432 {
            let pos = vec3(0.19 * (i % 12), 0.1 + 0.15 * div(i, 144), 0.19 * (div(i, 12) % 12)) + vec3(0.09, 0, 0.09) * div(i, 144);
            world.body(#{ shape: sphere(0.094), pos: pos, vel: [0, -1, 0], friction: 0.5, rolling_friction: 0.001 });
        }
        let wall = [];
        for i in 0..36 { wall.push(world.body(#{ shape: cuboid([1, 1, 1]), pos: [-20, 0.5 + div(i, 6), 1.01 * (i % 6) + 0.3 * (div(i, 6) % 2)] })); }
        world.body(#{ shape: sphere(0.5), pos: [-22.4, 3, 3], vel: [10, 0, 0] });
        for time in [0.08, 0.19] { world.after(time, || print(wall[0].asleep)); }",
    );
    let printed = sandbox.run("run scene.rhai -q --threads 1 --duration 0.2 --out whole.toml").ok();
    assert_eq!(printed, "true\nfalse\n");
    sandbox.run("run scene.rhai --threads 2 --duration 0.1 --out half.toml").ok();
    sandbox.run("run scene.rhai --threads 2 --resume half.toml --duration 0.2 --out rest.toml").ok();
    assert!(sandbox.read("rest.toml") == sandbox.read("whole.toml"));
}
