//! What an embedded script may spend and touch.

use std::time::Duration;

use sprung::{Budget, Canceller, Embedding, ErrorKind, Scene};

#[track_caller]
fn assert_spends(budget: Budget, script: &str, words: &str) {
    // Nothing may catch it.
    let script = format!("import \"std/build\" as build; loop {{ try {{ {script}; break; }} catch {{}} }}");
    let error = Embedding::new().budget(budget).source(&script).expect_err(&script);
    assert!(error.kind() == ErrorKind::Budget && error.message().contains(words), "{script}: {error}");
}

/// Each takes far longer than any test, in a loop that is not the script's own.
const ENDLESS: [&str; 11] = [
    "loop {}",
    "[3, 2, 1].sort(|a, b| { loop {} })",
    "assert_throws(|| { loop {} })",
    r#"world.integrator = "rk4"; world.particle(#{ pos: [1, 0] }); world.force(|p| -p.pos); world.run(INF)"#,
    "world.particle(); world.force(|p| { print(1); loop {} }); world.step()",
    "for i in 0..2000 { world.particle(#{ pos: [i, 0] }); } world.gravitation(#{ G: 1 }); world.run(1e6)",
    "solve_ode(|t, y| [y[1], -y[0]], [1, 0], [0, 1e6], #{ times: [1e6] })",
    r#"integrate(|x| sin(x), 0, 1, #{ method: "midpoint", n: 1000000000 })"#,
    "bezier(linspace(vec3(0, 0, 0), vec3(1, 2, 3), 900)).sample(100000)",
    "solve_wave(#{ domain: [[0, 1], [0, 1]], speed: 1, initial: 1, duration: 1000 })",
    "let a = identity(1200); a[0][1] = 1; loop { svd(a); }",
];

#[test]
fn operations_and_time_bound_native_and_compiled_work_too() {
    for script in ENDLESS {
        assert_spends(Budget::UNLIMITED.operations(300_000), script, "operations budget");
        assert_spends(Budget::UNLIMITED.time(Duration::from_millis(100)), script, "time budget");
    }
    assert_spends(Budget::UNLIMITED.time(Duration::from_millis(100)), "sleep(1e6)", "time budget");
}

#[test]
fn memory_is_bounded_however_it_is_filled() {
    for script in [
        r#"let s = "x"; loop { s += s; }"#,
        r#"let s = "x"; loop { s = `${s}${s}`; }"#,
        r#"let s = ""; s.pad(10000, "x"); s.replace("x", s + "")"#,
        "let a = []; loop { a.push(#{ x: [1, 2, 3] }); }",
        "let a = [1]; loop { a = [a, a]; }",
        "let a = []; a.pad(100000, linspace(0, 1, 100000))",
        "loop { world.particle(); }",
        "let row = linspace(0, 1, 500); world.data.log = []; loop { world.data.log.push(row); }",
        "identity(7000)",
        "solve_poisson(#{ domain: [[0, 1], [0, 1]], source: 1, n: 2000 })",
    ] {
        assert_spends(Budget::UNLIMITED.memory(40 << 20), script, "memory budget");
    }
}

#[test]
fn memory_adds_up_over_calls() {
    let script = "let kept = []; world.on_step(|| kept.push(blob(400000, 1)));";
    let mut scene = Embedding::new().budget(Budget::default().memory(40 << 20)).source(script).unwrap();
    let error = (0..5000).find_map(|_| scene.world_mut().step().err()).unwrap();
    assert!(error.message().contains("memory budget"), "{error}");
}

/// Touches every page, so that it is resident.
fn filled(bytes: usize) -> Vec<u8> {
    std::hint::black_box(vec![1; bytes])
}

#[test]
fn what_the_host_allocates_between_calls_is_not_the_scenes() {
    let mut scene =
        Embedding::new().budget(Budget::default().memory(40 << 20)).source("world.on_step(|| ());").unwrap();
    let step_and_fill = |_| scene.world_mut().steps(20).map(|()| filled(100_000));
    assert_eq!((0..2000).map(step_and_fill).collect::<Result<Vec<_>, _>>().unwrap().len(), 2000);
}

#[test]
#[cfg(target_os = "linux")]
fn what_other_threads_allocate_is_not_the_scenes() {
    let mut scene =
        Embedding::new().budget(Budget::default().memory(40 << 20)).source("world.on_step(|| ());").unwrap();
    let other = std::thread::spawn(|| (0..200).map(|_| filled(1 << 20)).collect::<Vec<_>>());
    while !other.is_finished() {
        scene.world_mut().steps(1000).unwrap();
    }
    assert_eq!(other.join().unwrap().len(), 200);
}

#[test]
fn what_the_host_frees_does_not_hide_a_scene_that_grows() {
    let script = "let kept = []; world.on_step(|| kept.push(blob(2000000, 1)));";
    let mut scene = Embedding::new().budget(Budget::default().memory(40 << 20)).source(script).unwrap();
    let error = (0..200).find_map(|turn| {
        let _for_one_step = (turn % 2 == 0).then(|| filled(40 << 20));
        scene.world_mut().step().err()
    });
    assert!(error.is_some_and(|error| error.message().contains("memory budget")));
}

#[test]
fn budgets_count_per_call_and_a_spent_one_leaves_a_whole_step() {
    let script =
        r#"world.integrator = "rk4"; world.particle(#{ vel: [1, 0] }); fn spin(n) { for i in 0..n {} n }"#;
    let mut scene =
        Embedding::new().budget(Budget::default().steps(100).operations(20_000)).source(script).unwrap();
    for _ in 0..5 {
        scene.world_mut().steps(100).unwrap();
        scene.call("spin", &[5000.into()]).unwrap();
    }
    assert_eq!(scene.world_mut().fork().run(9.0).unwrap_err().kind(), ErrorKind::Budget);
    assert_eq!(scene.world_mut().advance(9.0).unwrap_err().kind(), ErrorKind::Budget);
    assert!(
        (scene.world().time() - 6.0).abs() < 1e-12 && (scene.world().positions()[0][0] - 6.0).abs() < 1e-12
    );
    scene.set_budget(Budget::UNLIMITED);
    scene.world_mut().run(9.0).unwrap();
}

#[test]
fn another_thread_cancels_any_work_even_a_load() {
    for script in &ENDLESS[..10] {
        let canceller = Canceller::new();
        let switch = canceller.clone();
        let cancel_soon = move |_| {
            let switch = switch.clone();
            std::thread::spawn(move || (std::thread::sleep(Duration::from_millis(30)), switch.cancel()));
        };
        let embedding = Embedding::trusted().canceller(&canceller).on_message(cancel_soon);
        assert_eq!(
            embedding.source(&format!("print(0); {script}")).unwrap_err().kind(),
            ErrorKind::Interrupted,
            "{script}"
        );
    }
}

#[test]
fn deep_nesting_is_an_error_on_a_small_thread() {
    let scripts = [
        "let a = []; loop { a = [take(a)]; }".into(),
        "let node = #{}; loop { node = #{ next: node }; }".into(),
        "let f = || 0; loop { let g = f; f = || g.call(); }".into(),
        "fn f(x) { [x].map(|y| f(y))[0] } world.after(0.001, || f(0));".into(),
        format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000)),
    ];
    for script in scripts {
        let run =
            move || Scene::from_source(&script).and_then(|mut scene| scene.world_mut().step()).unwrap_err();
        let error = std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
        assert!(
            ["deep", "complexity"].iter().any(|word| error.message().contains(word)),
            "{}",
            error.message()
        );
    }
}

fn file_uses(stem: &str) -> Vec<String> {
    let plot = cfg!(feature = "pictures").then_some(r#"plot("@.svg", [0, 1], [0, 1])"#);
    let uses = [
        r#"import "@" as m;"#,
        r#"mesh("@.stl")"#,
        r#"read_csv("@.csv")"#,
        r#"write_csv("@.csv", [#{ a: 1 }])"#,
        r#"world.save("@.toml")"#,
    ];
    uses.into_iter().chain(plot).map(|call| call.replace('@', stem)).collect()
}

#[test]
fn a_gltf_file_finds_its_buffer_beside_it_and_only_within_a_granted_folder() {
    let top = tempfile::tempdir().unwrap();
    let inner = top.path().join("inner");
    std::fs::create_dir_all(inner.join("sub")).unwrap();
    // The GLB sample ends with the buffer that the other holds as text.
    let (text, glb) = (include_str!("../meshes/corner.gltf"), include_bytes!("../meshes/corner.glb"));
    let uri = text.split('"').find(|word| word.starts_with("data:")).unwrap();
    for folder in [top.path(), &inner.join("sub")] {
        std::fs::write(folder.join("a b.bin"), &glb[glb.len() - 72..]).unwrap();
    }
    let load = |name: &str| {
        std::fs::write(inner.join("sub/a.gltf"), text.replace(uri, name)).unwrap();
        Embedding::new()
            .read_only_folder(&inner)
            .source(r#"assert_close(mesh("sub/a.gltf").volume, 4, 1e-14);"#)
    };
    assert!(load("a%20b.bin").unwrap().files().iter().any(|file| file.ends_with("a b.bin")));
    assert_eq!(load("../../a%20b.bin").unwrap_err().kind(), ErrorKind::Denied);
    assert!(load("absent.bin").unwrap_err().message().contains("`absent.bin`"));
}

#[test]
fn files_are_used_only_within_a_granted_folder() {
    let top = tempfile::tempdir().unwrap();
    let inner = top.path().join("inner");
    std::fs::create_dir_all(inner.join("sub")).unwrap();
    for folder in [top.path(), &inner] {
        for (name, text) in
            [("a.rhai", "fn f() {}"), ("a.csv", "x\n1\n"), ("a.stl", include_str!("../meshes/corner.stl"))]
        {
            std::fs::write(folder.join(name), text).unwrap();
        }
    }
    let mut outside = vec![
        "../a".to_owned(),
        "sub/../../a".into(),
        "no/../../a".into(),
        top.path().join("a").display().to_string().replace('\\', "/"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(top.path(), inner.join("out")).unwrap();
        outside.extend(["out/a".into(), "out/absent".into()]);
    }
    let denies = |embedding: &Embedding, script: &str| {
        embedding.source(script).is_err_and(|error| error.kind() == ErrorKind::Denied)
    };
    let granted = Embedding::new().folder(&inner);
    for script in outside.iter().flat_map(|stem| file_uses(stem)) {
        assert!(denies(&granted, &script) && denies(&Embedding::new(), &script), "{script}");
    }
    for (index, script) in file_uses("sub/../a").iter().enumerate() {
        assert_eq!(denies(&Embedding::new().read_only_folder(&inner), script), index > 2, "{script}");
        granted.source(script).unwrap();
    }
    assert!(inner.join("a.toml").exists() && !top.path().join("a.toml").exists());
    assert_eq!(std::fs::read_to_string(top.path().join("a.csv")).unwrap(), "x\n1\n");

    std::fs::write(inner.join("scene.rhai"), r#"import "a" as a;"#).unwrap();
    assert_eq!(Scene::load(inner.join("scene.rhai")).unwrap_err().kind(), ErrorKind::Denied);
    assert_eq!(granted.load(inner.join("scene.rhai")).unwrap().files().len(), 2);
}
