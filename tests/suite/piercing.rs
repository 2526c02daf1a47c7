//! No edge of a surface with a thickness goes through a triangle. The check shares no code with the engine's.

use sprung::Vec3;

use crate::sandbox::Sandbox;

type Triangle = [Vec3; 3];

/// Six times the signed volume of a tetrahedron.
fn side([a, b, c]: Triangle, d: Vec3) -> f64 {
    (b - a).cross(&(c - a)).dot(&(d - a))
}

/// The ends lie on two sides of the triangle, and the edge passes all its sides the same way.
fn pierces([p, q]: [Vec3; 2], triangle @ [a, b, c]: Triangle) -> bool {
    const ROUNDING: f64 = 1e-15;
    let is_all = |sides: &[f64]| [1.0, -1.0].iter().any(|sign| sides.iter().all(|it| sign * it > ROUNDING));
    is_all(&[side(triangle, p), -side(triangle, q)])
        && is_all(&[[a, b], [b, c], [c, a]].map(|[from, to]| side([p, q, from], to)))
}

/// The most piercings at any of 12 moments, which lie off the grid of `dt` too. The scene lists its surfaces in `all`.
fn piercings(scene: &str, method: &str, [dt, duration]: [f64; 2]) -> usize {
    let script = format!(
        r#"import "std/build" as build; import "std/soft" as soft;
        world.gravity = [0, -9.81, 0]; world.integrator = "{method}"; world.dt = {dt};
        {scene}
        world.every({duration} / 12, || {{
            let numbers = [];
            for it in all {{ for t in it.surface.triangles {{ for p in t {{ numbers.append([p.pos.x, p.pos.y, p.pos.z]); }} }} }}
            print(numbers);
        }});
        world.duration = {duration};"#
    );
    let printed = Sandbox::with_scene(&script).run("run scene.rhai --quiet").ok();
    let count = |line: &str| {
        let numbers: Vec<f64> = serde_json::from_str(line).unwrap();
        let all: Vec<Triangle> =
            numbers.chunks(9).map(|it| [0, 3, 6].map(|at| Vec3::from_row_slice(&it[at..at + 3]))).collect();
        let edges = all.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
        edges
            .map(|edge| {
                all.iter()
                    .filter(|it| !edge.iter().any(|end| it.contains(end)) && pierces(edge, **it))
                    .count()
            })
            .sum()
    };
    assert!(printed.lines().count() >= 11);
    printed.lines().map(count).max().unwrap()
}

/// The scene has `THICKNESS` for that. Without one it does tangle, so the check can fail.
fn stays_untangled(scene: &str, duration: f64) {
    assert!(piercings(&scene.replace("THICKNESS", "0"), "auto", [1.0 / 60.0, duration]) > 0);
    for (method, dt) in [
        ("auto", 1.0 / 60.0),
        ("linearly_implicit_euler", 1.0 / 60.0),
        ("backward_euler", 0.1),
        ("symplectic_euler", 5e-4),
    ] {
        assert_eq!(
            piercings(&scene.replace("THICKNESS", "0.004"), method, [dt, duration]),
            0,
            "under {method}"
        );
    }
}

#[test]
fn a_cloth_piles_up() {
    stays_untangled(
        "world.plane(#{ friction: 0.5 });
        let all = [build::cloth(world, #{ rows: 24, cols: 5, size: [1, 0.2], origin: [0, 0.05, 0], mass: 0.2, k: 50, damping: 0.02,
            axes: [vec3(0.01, 1, 0).normalize(), [0, 0, 1]], bend: false, thickness: THICKNESS })];
        for p in all[0].particles { p.pos.x += 0.02 * sin(20 * p.pos.y + 9 * p.pos.z); }",
        1.0,
    );
}

#[test]
fn a_cloth_is_wrung() {
    stays_untangled(
        "let all = [build::cloth(world, #{ rows: 14, cols: 7, size: [1, 0.4], origin: [0, 0, -0.2], mass: 0.2, k: 50, damping: 0.02,
            bend: false, friction: 0.3, thickness: THICKNESS })];
        for j in 0..7 {
            let held = all[0].particles[j];
            held.fixed = true;
            let z = held.pos.z;
            world.animate(all[0].particles[91 + j], #{ pos: |t| vec3(1, z * sin(12 * t), z * cos(12 * t)) });
        }",
        1.2,
    );
}

#[test]
fn a_knot_in_a_ribbon_is_pulled_tight() {
    stays_untangled(
        "let n = 50;
        let ribbon = [];
        for i in 0..n {
            let u = 2.3 * (2 * i / (n - 1) - 1);
            let middle = 0.1 * vec3(sin(u) + 2 * sin(2 * u), cos(u) - 2 * cos(2 * u), -sin(3 * u));
            for side in [-0.015, 0.015] { ribbon.push(world.particle(#{ pos: middle + [0, 0, side], mass: 0.002 })); }
        }
        let triangles = [];
        for i in 2..2 * n { triangles.push([i - 2, i - 1, i]); }
        for i in 1..2 * n { for back in 1..=min(i, 3) { world.spring(ribbon[i - back], ribbon[i], #{ k: 300, damping: 0.05 }); } }
        for end in [0, 1, -2, -1] {
            let start = ribbon[end].pos;
            world.animate(ribbon[end], #{ pos: |t| start + [if end < 0 { -t } else { t }, -0.2 * t, 0] });
        }
        let all = [#{ surface: world.surface(ribbon, triangles, #{ thickness: THICKNESS }) }];",
        1.1,
    );
}

#[test]
fn a_solid_is_shot_at_a_sheet() {
    stays_untangled(
        "let all = [
            build::cloth(world, #{ rows: 6, cols: 6, mass: 0.5, k: 500, damping: 0.1, pin: [[0, 0], [0, 5], [5, 0], [5, 5]], thickness: THICKNESS }),
            soft::solid(world, #{ origin: [0.42, 0.05, 0.42], size: [0.1, 1, 0.1], counts: [2, 6, 2], density: 20, young: 1e4, thickness: THICKNESS }),
        ];
        for p in all[1].particles { p.vel = [0, -30, 0]; }",
        0.2,
    );
}
