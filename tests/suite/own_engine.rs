//! Our package in a host's own engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use sprung::rhai::{Dynamic, Engine, Scope};
use sprung::{Budget, Embedding, ErrorKind, Package};

fn engine_with(embedding: &Embedding) -> (Engine, Package) {
    let (mut engine, package) = (Engine::new(), embedding.package().unwrap());
    package.register_into(engine.set_max_call_levels(64).set_max_expr_depths(64, 64));
    (engine, package)
}

#[test]
fn stock_scripts_mean_what_they_did() {
    for has_fast_operators in [true, false] {
        let (mut ours, _package) = engine_with(&Embedding::new());
        ours.set_fast_operators(has_fast_operators);
        for script in [
            "7 / 2",
            "let a = 7; a /= 2; a",
            "[1, 2] + [3, 4]",
            "let a = [1]; a += 2; a",
            "1e-20 > 0.0",
            "2 ^ 3",
            "-2 ** 2",
            "10 ** 30",
            "1 / 0",
            "log(100.0)",
            "floor(2.5)",
            "#{ a: 1 }.b",
            "() < 1",
            "max(1, 2.0)",
            "let a = [3, 1]; a.sort(); a",
            "PI()",
            "let world = 3; world + 1",
        ] {
            let outcome =
                |engine: &Engine| engine.eval::<Dynamic>(script).map(|value| format!("{value:?}")).ok();
            assert_eq!(outcome(&ours), outcome(&Engine::new()), "{script}");
        }
    }
}

#[test]
fn compiled_closures_follow_the_engines_meaning() {
    let (engine, _package) = engine_with(&Embedding::new());
    for (formula, expected, compiles) in [
        ("1 / 2 + n / 2 + p.pos.x / 2", 2.25, true),
        ("if p.vel.x > 0.0 { 1 } else { 2 }", 2.0, true),
        ("floor(p.pos.x) / 4", 0.5, true),
        ("([p.pos.x] + [7]).len()", 2.0, true),
        ("log(p.pos.x * 40.0)", 2.0, true),
        ("{ let a = n; a /= 2; a * p.mass }", 1.0, true),
        ("switch p.id { 0 => 5, _ => 6 }", 5.0, true),
        ("p.data.q / 2", 3.0, false),
    ] {
        let script = format!(
            "let n = 3; let w = new_world(); let it = w.particle(#{{ pos: [2.5, 0], vel: [1e-20, 0], data: #{{ q: 7 }} }});
            let force = w.force(|p| [{formula}, 0]); assert_close(it.force.x, {expected:?}, 1e-15); force.compiled"
        );
        assert_eq!(engine.eval::<bool>(&script).unwrap(), compiles, "{formula}");
    }
}

#[test]
fn the_standard_library_keeps_our_dialect() {
    let (engine, package) = engine_with(&Embedding::new());
    let script = r#"
        import "std/build" as build; import "std/forces" as forces; import "std/easing" as easing; import "std/blending" as blending;
        let cloth = build::cloth(world, #{ rows: 3, cols: 3, k: 10, mass: 1 });
        assert_close(cloth.particles[4].pos, [0.5, 0, 0.5], 0);
        assert_close(cloth.particles[4].mass, 1.0 / 9.0, 0);
        assert_close(easing::smoothstep().call(0.25), 0.15625, 1e-15);
        assert_close(blend([0, 6, 0, 0], blending::bspline()).at(0), 4, 1e-14);
        let drag = forces::drag(1.0 / 9.0);
        assert(world.force(|p| drag.call(p) * (1 + 1 / 2)).compiled);
        for p in cloth.particles { p.vel = [1, 0]; }
        assert_close(drag.call(cloth.particles[0]), [-1.0 / 9.0, 0, 0], 0);
        assert_close(solve_ode(|t, y| -y, 1, [0, 1]).last, exp(-1), 1e-8);
    "#;
    engine.run(script).unwrap();
    let momentum = package.with_world(&engine, |world| world.run(1.0).map(|()| world.momentum())).unwrap();
    assert!((momentum.x - (-1f64).exp()).abs() < 1e-7);
}

#[test]
fn the_hosts_functions_are_called_each_time_and_its_variables_are_seen() {
    let ((mut engine, package), throttle) = (engine_with(&Embedding::new()), Arc::new(AtomicI64::new(1)));
    let shared = throttle.clone();
    engine.register_fn("throttle", move || shared.load(Relaxed));
    let mut scope = Scope::new();
    engine
        .run_with_scope(
            &mut scope,
            "let k = 1.0; world.particle(); world.force(|p| [throttle(), 0]); world.force(|p| [0, k]);",
        )
        .unwrap();
    let run = || package.with_world(&engine, |world| world.run(1.0).map(|()| world.momentum())).unwrap();
    run();
    throttle.store(5, Relaxed);
    engine.run_with_scope(&mut scope, "k = 3.0;").unwrap();
    assert!((run() - sprung::Vec3::new(6.0, 4.0, 0.0)).norm() < 1e-12);
    assert!(package.take_messages()[0].to_string().contains("the host's `throttle`"));

    let mut fork = package.with_world(&engine, |world| Ok(world.fork())).unwrap();
    assert!(fork.step().unwrap_err().message().contains("needs the engine"));
}

#[test]
fn errors_budgets_and_files_are_as_in_a_scene() {
    let (engine, package) = engine_with(&Embedding::new().budget(Budget::default().steps(50)));
    for (script, kind, line) in [
        ("\nworld.particle(#{ mass: -1 });", ErrorKind::Invalid, 2),
        ("world.integrator = \"rk4\";\n\ntry { world.run(9); } catch {}", ErrorKind::Budget, 3),
        ("world.save(\"state.toml\");", ErrorKind::Denied, 1),
        ("import \"Cargo\" as m;", ErrorKind::Script, 1),
        ("world.after(0.001, || {\n missing()\n});\nworld.step();", ErrorKind::Script, 2),
    ] {
        let error = package.explain(engine.run(script).unwrap_err());
        assert_eq!((error.kind(), error.location().map(|at| at.line())), (kind, Some(line)), "{error}");
    }
}

#[test]
fn a_variable_that_the_host_resolves_is_read_each_time() {
    let ((mut engine, package), wind) = (engine_with(&Embedding::new()), Arc::new(AtomicI64::new(1)));
    let (shared, ours) = (wind.clone(), package.clone());
    #[allow(deprecated)]
    engine.on_var(move |name, _, context| {
        Ok((name == "wind").then(|| shared.load(Relaxed).into()).or(ours.variable(name, &context)))
    });
    engine.run("world.particle(); world.force(|p| [wind, 0]);").unwrap();
    wind.store(9, Relaxed);
    let speed = package.with_world(&engine, |world| world.run(1.0).map(|()| world.momentum().x)).unwrap();
    assert!((speed - 9.0).abs() < 1e-12);
}

#[test]
fn a_raw_engine_gets_our_functions_of_numbers() {
    let (mut engine, package) = (Engine::new_raw(), Embedding::new().package().unwrap());
    package.register_into(&mut engine);
    let script = "let it = world.particle(#{ pos: [2.5, 0] }); let f = |p| [round(p.pos.x) / 4, 0]; world.force(f); it.force.x - f.call(it)[0]";
    assert_eq!(engine.eval::<f64>(script).unwrap(), 0.0);
}

#[test]
fn a_module_runs_once_and_imports_from_beside_itself() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    for (name, text) in [
        ("b", "fn g() { 100 }"),
        ("sub/b", "world.particle(); fn g() { 7 / 2 }"),
        ("sub/a", r#"import "b" as b; fn f() { b::g() }"#),
    ] {
        std::fs::write(folder.path().join(format!("{name}.rhai")), text).unwrap();
    }
    let (engine, _package) = engine_with(&Embedding::new().folder(folder.path()));
    assert_eq!(
        engine
            .eval::<i64>(r#"import "sub/a" as a; import "sub/b" as b; a::f() * world.bodies.len()"#)
            .unwrap(),
        3
    );
}
