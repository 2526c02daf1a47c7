//! Hooks, and the settings that say where steps end.

use super::Trait::*;
use super::{Feature, feature};
use crate::mixed::scene::accounted;

pub const ALL: &[Feature] = &[
    feature("every", &[External], |s| {
        let kick = accounted("p.apply_impulse([random(-0.3, 0.3), 0.1]);");
        format!("let p = {}; world.every({}, {kick});", s.any(), s.number(0.02, 0.1))
    }),
    feature("on_step", &[], |_| "world.on_step(|w| w.data.count += 1);".into()),
    feature("controller", &[External, Driven], |s| {
        format!(
            "let p = {}; world.data.push = 0.0; world.force(p, |p| [world.data.push, 0]);
            world.every(0.03, |w| w.data.push = -2 * p.vel.x);",
            s.any()
        )
    }),
    feature("when", &[], |s| {
        format!(
            "let p = {}; let x = p.pos.x; world.when(|| abs(p.pos.x - x) - 0.05, |w| w.data.count += 1);",
            s.any()
        )
    }),
    feature("when with an edit", &[External], |s| {
        let turn = accounted("p.vel *= -0.5;");
        format!(
            "let p = {}; let at = p.pos; world.when(|| distance(p.pos, at) - 0.1, #{{ once: true }}, {turn});",
            s.any()
        )
    }),
    feature("on_collision", &[], |_| "world.on_collision(|hit, w| w.data.count += 1);".into()),
    feature("probe", &[], |s| {
        format!(
            "let p = {}; world.on_frame(|w| [p.force, p.acceleration, w.power]); world.probe(\"x\", || p.pos);",
            s.any()
        )
    }),
    feature("clamped frames", &[], |_| "world.sampling = \"clamp\";".into()),
];
