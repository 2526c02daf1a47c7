//! Requests past the limits are refused before they allocate.

use crate::sandbox::Sandbox;

#[test]
fn what_is_too_large_is_refused_under_a_cap_on_memory() {
    for (script, words) in [
        ("identity(100000)", "7071"),
        ("identity(7000) * identity(7000)", "memory"),
        ("linspace(0, 1, 1e12)", "10000000"),
        ("let a = []; a.pad(1000000000, 0)", "50000000"),
        ("let a = []; a.pad(1000000, linspace(0, 1, 100000))", "memory"),
        ("let a = [0]; loop { a.append(a); }", "this needs"),
        (r#"let s = "x"; loop { s += s; }"#, "this needs"),
        ("blob(1000000000000)", "too many"),
        ("let a = []; loop { a = [take(a)]; }", "256 deep"),
        ("let rows = []; rows.pad(100000, [1]); lu(rows)", "50000000"),
        ("linear([0, 1]).sample(1e12)", "10000000"),
        ("solve_poisson(#{ domain: [[0, 1], [0, 1]], source: 1, n: 100000 })", "in all"),
        ("solve_poisson(#{ domain: [[0, 1], [0, 1]], source: 1, n: 1100 })", "memory"),
        ("solve_poisson(#{ domain: [0, 1], source: 1, n: 4000000 })", "memory"),
        ("solve_diffusion(#{ domain: [[0, 1], [0, 1]], diffusivity: 1, duration: 1, n: 900 })", "memory"),
        ("solve_wave(#{ domain: [[0, 1], [0, 1]], speed: 1, duration: 0.001, n: 2000 })", "memory"),
        (
            r#"import "std/build" as build; build::cloth(world, #{ rows: 100000, cols: 100000, k: 1 })"#,
            "10000000",
        ),
        ("for i in 0..5000 { world.body(#{ shape: sphere(1) }); } world.step()", "its own `pos`"),
        ("let a = []; loop { a.push(#{ x: [1, 2, 3] }); }", "memory"),
        ("world.step(1e12)", "1e11"),
        (r#"solve_ode(|t, y| y, 1, [0, 1], #{ method: "rk4", dt: 1e-12 })"#, "never end"),
    ] {
        let ran = Sandbox::new().limited("-v 1100000", &["eval", script]);
        let is_over_limit = words == "this needs" && ran.stderr.contains("too many");
        assert!(ran.status == 1 && (ran.stderr.contains(words) || is_over_limit), "{script}: {}", ran.stderr);
    }
}

/// As a dense matrix, the rods would need 1.6 GB.
#[test]
fn many_rods_on_one_hub_run_under_a_cap_on_memory() {
    let script = "let hub = world.body(#{ vel: [0, 0, 1] }); world.integrator = \"symplectic_euler\";
        for i in 0..20000 { world.rod(hub, world.particle(#{ pos: [cos(i), sin(i)] })); }
        world.step(); assert(world.constraint_error < 1e-9); assert_close(world.momentum, [0, 0, 1], 1e-9);";
    Sandbox::new().limited("-v 1100000", &["eval", script]).ok();
}
