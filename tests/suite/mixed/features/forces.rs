//! Springs, fields and the closures that give forces.

use super::Trait::*;
use super::{Feature, feature};
use crate::mixed::scene::Scene;

fn spring(s: &mut Scene, options: &str) -> String {
    let [p, q] = s.two();
    format!("world.spring({p}, {q}, #{{ {options} }})")
}

/// Its first particle hangs from a body.
fn cloth(side: usize, options: &str) -> String {
    format!(
        "let it = build::cloth(world, #{{ rows: {side}, cols: {side}, origin: [-1.6, 0.1, 0], mass: {}, {options} }});
        for p in it.particles {{ p.vel = [0.3 * p.pos.x, -0.5 * p.pos.z, 0]; }}
        world.spring(it.particles[-1], b[0], #{{ k: 5 }});",
        0.2 * (side * side) as f64
    )
}

/// A `try` leaves a closure without a formula.
fn opaque(value: &str) -> String {
    format!("{{ let it = 0; try {{ it = {value}; }} catch {{}} it }}")
}

fn captured_potential(s: &mut Scene, wrap: fn(&str) -> String) -> String {
    let [p, q] = s.two();
    let energy = wrap(&format!("{} * (p.pos - q.pos).norm_squared()", s.number(0.5, 4.0)));
    format!("let q = {q}; world.potential({p}, |p| {energy});")
}

pub const ALL: &[Feature] = &[
    feature("gravity", &[External], |_| "world.gravity = [0, -9.81, 0];".into()),
    feature("spring", &[], |s| spring(s, "k: 60, rest: 0.4")),
    feature("damper", &[], |s| spring(s, "k: 10, damping: 2")),
    feature("stiff spring", &[Stiff], |s| spring(s, "k: 1e6, damping: 3000")),
    feature("spring law", &[Driven], |s| {
        spring(s, "law: |length, rate| 20 * (length - 0.4) ** 3 + 0.3 * rate")
    }),
    feature("springs in a row", &[], |_| {
        "for i in 1..b.len() { world.spring(b[i - 1], b[i], #{ k: 30, damping: 0.1 }); }".into()
    }),
    feature("anchored spring", &[External], |s| {
        format!("let p = {}; world.spring(p, p.pos + [0, 0.5, 0], #{{ k: 40, rest: 0.3 }});", s.any())
    }),
    feature("moving anchor", &[External, Driven], |s| {
        format!(
            "let p = {}; let at = p.pos; world.spring(p, |t| at + [0.2 * sin(7 * t), 0.5, 0], #{{ k: 40 }});",
            s.any()
        )
    }),
    feature("spring at a point", &[Rigid], |s| {
        let (p, at) = (s.rigid(), s.vector(0.05));
        format!("let p = {p}; if p != b[0] {{ world.spring(p.at({at}), b[0], #{{ k: 10, rest: 0.4 }}); }}")
    }),
    feature("max_stretch", &[NoRapier], |s| {
        format!("limited.push({});", spring(s, "k: 2, max_stretch: 0.02"))
    }),
    feature("max_stretch in a row", &[NoRapier], |_| {
        "for i in 1..b.len() { limited.push(world.spring(b[i - 1], b[i], #{ k: 2, max_stretch: 0.1 })); }"
            .into()
    }),
    feature("cloth", &[Spatial], |s| {
        let side = s.random.pick(&[3, 5, 6]);
        cloth(side, "k: 10, damping: 0.05")
    }),
    feature("stiff cloth", &[Spatial, Stiff], |s| {
        let side = s.random.pick(&[4, 10]);
        cloth(side, "k: 1e5, damping: 100")
    }),
    feature("cloth with max_stretch", &[Spatial, NoRapier], |s| {
        let side = s.random.pick(&[3, 5]);
        cloth(side, "k: 1, max_stretch: 0.02") + " limited += it.links;"
    }),
    feature("wind", &[Spatial, Rough, External, Driven], |_| {
        cloth(3, "k: 10") + " world.wind(it.surface, |pos, t| [1, 3 * sin(5 * t), pos.x]);"
    }),
    feature("elements", &[Rough], |s| {
        let ([p, q], damping) = (s.two(), s.random.pick(&[0.0, 0.01]));
        format!(
            "world.element_potential([#{{ bodies: [{p}, {q}], k: 8 }}], #{{ damping: {damping} }},
                |e| e.k * (distance(e.bodies[0].pos, e.bodies[1].pos) - 0.4) ** 2);"
        )
    }),
    feature("thick cloth", &[Spatial, Rough, NoRapier], |s| {
        let side = s.random.pick(&[3, 5]);
        // Above the other cloths, since it can't start within them.
        cloth(side, "k: 10, damping: 0.05, thickness: 0.01").replace("-1.6, 0.1,", "-1.6, 0.3,")
    }),
    feature("gravitation", &[], |s| {
        format!("world.gravitation(#{{ G: {}, softening: 0.2 }});", s.number(0.02, 0.2))
    }),
    feature("gravitation by a tree", &[Rough, External, Unaccounted], |s| {
        // A tree's jumps stall an adaptive method.
        let theta = if s.plan.is_adaptive() { 0.0 } else { 0.5 };
        format!("world.gravitation(#{{ G: 0.05, softening: 0.2, theta: {theta} }});")
    }),
    feature("drag", &[External, Costly], |_| "world.force(|p| -0.4 * p.vel);".into()),
    feature("force in time", &[External, Driven], |s| {
        format!("world.force({}, |p, t| {} * cos(9 * t));", s.any(), s.vector(5.0))
    }),
    feature("force with a branch", &[External, Driven, Rough], |s| {
        format!("world.force({}, |p, t| if t < {} {{ [0, 3] }} else {{ [-2, 0] }});", s.any(), s.time())
    }),
    feature("force without a formula", &[Interpreted, External, Driven, Rough], |s| {
        let [p, q] = s.two();
        format!("let q = {q}; world.force({p}, |p| {});", opaque("5 * (q.pos - p.pos) + q.vel - p.vel"))
    }),
    feature("force at a point", &[Rigid, External, Driven], |s| {
        format!("world.force({}.at({}), |p| {} - p.vel);", s.rigid(), s.vector(0.05), s.vector(1.0))
    }),
    feature("torque", &[Rigid, Driven], |s| {
        format!("world.torque({}, |p| {} - 0.01 * p.omega);", s.rigid(), s.axial(0.05))
    }),
    feature("pair force", &[Driven, Costly, Rough], |_| {
        "world.pair_force(#{ cutoff: 0.7 }, |p, q| (p.pos - q.pos) * 20 * (0.7 - distance(p.pos, q.pos)) ** 3);".into()
    }),
    feature("potential", &[External, Costly], |_| {
        "world.potential(|p| p.mass * cos(2 * p.pos.x + p.pos.y));".into()
    }),
    feature("potential in time", &[External, Driven], |s| {
        format!("world.potential({}, |p, t| sin(4 * t - p.pos.x));", s.any())
    }),
    feature("potential of a rotation", &[Rigid], |s| {
        format!("world.potential({}, |p| 0.1 * (p.rot * vec3(1, 0, 0)).y);", s.rigid())
    }),
    feature("potential of a captured body", &[], |s| captured_potential(s, str::to_owned)),
    feature("potential without a formula", &[Interpreted, Rough], |s| captured_potential(s, opaque)),
    feature("potential of a captured point", &[Rigid], |s| {
        format!(
            "let tip = {}.at({}); world.potential(b[0], |p| (p.pos - tip.pos).norm_squared());",
            s.rigid(),
            s.vector(0.05)
        )
    }),
    feature("potential of the centre of mass", &[], |s| {
        format!("world.potential({}, |p| (p.pos - world.center_of_mass).norm_squared());", s.any())
    }),
    feature("pair potential", &[Costly], |_| {
        "world.pair_potential(b, |p, q| exp(-9 * (p.pos - q.pos).norm_squared()));".into()
    }),
    feature("pair potential with a cutoff", &[Costly, Rough], |_| {
        "world.pair_potential(#{ cutoff: 0.6 }, |p, q| 30 * (0.36 - (p.pos - q.pos).norm_squared()) ** 4);"
            .into()
    }),
    feature("pair potential of a third body", &[], |s| {
        let [p, q] = s.two();
        format!(
            "let c = {}; world.pair_potential([{p}, {q}], |p, q| sin((p.pos - c.pos).dot(q.pos - c.pos)));",
            s.any()
        )
    }),
    feature("potential of sums", &[Costly, Rough], |_| {
        "let near = world.pair_sum(#{ cutoff: 0.8 }, |p, q| (0.64 - (p.pos - q.pos).norm_squared()) ** 4);
        world.potential(|p| 20 * sqrt(0.1 + near.of(p)));"
            .into()
    }),
    feature("force of a sum", &[Costly, Rough, Driven], |_| {
        "let slip = world.pair_sum(b, #{ cutoff: 0.7 }, |p, q| (q.vel - p.vel) * (0.7 - distance(p.pos, q.pos)) ** 3);
        world.force(b, |p| 30 * slip.of(p));".into()
    }),
    feature("soft walls", &[Costly, Rough, Driven, External], |_| {
        "let near = world.wall_sum(b, #{ cutoff: 0.3 }, |d| (0.3 - d) ** 4);
        world.potential(b, |p| 50 * near.of(p));
        world.wall_drag(b, #{ cutoff: 0.3 }, |d| 20 * (0.3 - d) ** 4);"
            .into()
    }),
    feature("bath", &[FixedStep, External, Driven], |s| {
        format!("world.bath(#{{ temperature: {}, rate: 3 }});", s.random.pick(&["0.5", "|t| 1 + t"]))
    }),
    feature("variable", &[External, Driven], |s| {
        format!(
            "let p = {}; let v = world.variable(1, || -p.vel.x); world.force(p, |p| [3 * v.value, 0]);",
            s.any()
        )
    }),
    feature("varying mass", &[External, Driven, Rough], |s| {
        format!("let fuel = world.variable(1, || -1); {}.mass = || 1 + fuel.value;", s.any())
    }),
];
