//! What bodies may hit.

use super::Trait::*;
use super::{Feature, feature};
use crate::mixed::scene::Scene;

fn material(s: &mut Scene) -> String {
    let [friction, restitution] = [[0.0, 0.3, 0.9], [0.0, 0.5, 1.0]].map(|choices| s.random.pick(&choices));
    format!("friction: {friction}, restitution: {restitution}")
}

fn floor(s: &mut Scene, options: &str) -> String {
    format!(
        "world.gravity = [0, -9.81, 0]; for p in b {{ p.collide = true; }} world.plane(#{{ {}, {options} }});",
        material(s)
    )
}

pub const ALL: &[Feature] = &[
    feature("floor", &[Rough, External], |s| floor(s, "")),
    feature("slope", &[Rough, External], |s| floor(s, "normal: [-0.01, 1, 0], point: [0, -0.12, 0]")),
    feature("floor with static friction", &[Rough, External, NoRapier], |s| floor(s, "static_friction: 1")),
    feature("floor with rolling friction", &[Rough, External, NoRapier], |s| {
        floor(s, "rolling_friction: 0.02")
    }),
    feature("bodies that collide", &[Rough], |s| {
        format!(
            "let it = #{{ {} }}; for p in b {{ p.collide = true; p.friction = it.friction; p.restitution = it.restitution; }}",
            material(s)
        )
    }),
    feature("particles that collide", &[Rough], |_| {
        "world.particle_collisions = true; for p in b { if p.shape == () { p.radius = 0.18; p.restitution = 0.8; } }".into()
    }),
    feature("projectile", &[Rough], |s| {
        format!(
            "b[0].collide = true; world.body(#{{ shape: {}, pos: b[0].pos - [0.45, 0, 0], vel: [6, 0, 0], {} }});",
            s.shape(),
            material(s)
        )
    }),
    feature("stack", &[Rough, External], |s| {
        let stack = "for i in 0..3 { world.body(#{ shape: cuboid([0.4, 0.2, 0.4]), pos: [-4, 0.1 + 0.2 * i, 0], friction: 0.5 }); }";
        format!("{} {stack}", floor(s, ""))
    }),
    feature("kinematic paddle", &[Rough, External, Driven], |s| {
        format!(
            "world.body(#{{ shape: cuboid([0.1, 0.3, 0.3]), pos: [-5, 4, 0], vel: [-1, 0, 0], omega: [0, 0, 1], kinematic: true, {} }});
            world.spring(world.body(#{{ shape: sphere(0.1), pos: [-5.18, 4, 0], lock: #{{ rot: [true, true, false] }} }}), b[0], #{{ k: 1 }});",
            material(s)
        )
    }),
    feature("sensor and ray", &[Rough], |_| {
        "b[0].collide = true; world.data.touches = 0;
        world.body(#{ shape: sphere(0.3), pos: b[0].pos, fixed: true, sensor: true });
        world.on_touch(|touch, w| w.data.touches += 1 + (w.ray([-9, 1, 0], [1, 0, 0])?.distance ?? 0));"
            .into()
    }),
    feature("animated paddle", &[Rough, External, Driven], |s| {
        format!(
            "let it = world.body(#{{ shape: cuboid([0.1, 0.3, 0.3]), {} }});
            world.animate(it, #{{ pos: |t| [-5 - t, 2, 0], rot: |t| rotation([0, 0, 1], t) }});
            world.spring(world.body(#{{ shape: sphere(0.1), pos: [-5.18, 2, 0] }}), b[0], #{{ k: 1 }});",
            material(s)
        )
    }),
];
