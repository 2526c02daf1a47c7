//! Changes to a world that is running.

use super::Trait::*;
use super::{Feature, feature};
use crate::mixed::scene::accounted;

pub const ALL: &[Feature] = &[
    feature("new particles", &[External], |s| {
        let add = accounted("w.spring(w.particle(#{ pos: [9 * w.time, 6], vel: [0, 1] }), p, #{ k: 3 });");
        format!("let p = {}; world.every(0.07, {add});", s.any())
    }),
    feature("new body on a joint", &[Rough, External], |s| {
        let add = format!(
            "w.hinge(w.body(#{{ shape: {}, pos: [-1, 7], vel: [1, 0] }}), #{{ point: [-1, 7.5] }});",
            s.shape()
        );
        s.edit_later(&add)
    }),
    feature("new force", &[], |s| {
        let [p, q] = s.two();
        s.edit_later(&format!("w.pair_potential([{p}, {q}], |p, q| (p.pos - q.pos).norm_squared());"))
    }),
    feature("removed body", &[External], |s| {
        let add = format!(
            "let it = world.particle(#{{ pos: [0, 8] }}); world.spring(it, {}, #{{ k: 2, rest: 5 }});",
            s.any()
        );
        add + s.edit_later("w.remove(it);").as_str()
    }),
    feature("removed joint", &[Rough], |s| {
        let add = format!("let it = world.rod(world.particle(#{{ pos: [1, 8] }}), {});", s.any());
        add + s.edit_later("w.remove(it);").as_str()
    }),
    feature("expiring body", &[External, Unaccounted], |s| {
        format!(
            "world.spring(world.particle(#{{ pos: [2, 8], lifetime: {} }}), {}, #{{ k: 2, rest: 5 }});",
            s.time(),
            s.any()
        )
    }),
    feature("changed spring", &[], |s| {
        let [p, q] = s.two();
        format!("let it = world.spring({p}, {q}, #{{ k: 5 }});")
            + s.edit_later("it.k = 30; it.rest *= 0.8;").as_str()
    }),
    feature("disabled force", &[External], |s| {
        format!("let it = world.potential({}, |p| p.pos.x ** 2);", s.any())
            + s.edit_later("it.enabled = false;").as_str()
    }),
    feature("changed mass", &[External], |s| {
        let edit = format!("{}.mass = 2.5;", s.any());
        s.edit_later(&edit)
    }),
    feature("changed gravity", &[External], |s| s.edit_later("w.gravity = [1, -4, 0];")),
    feature("changed method", &[Rough], |s| {
        let method = if s.plan.is_adaptive() { "radau" } else { "backward_euler" };
        s.edit_later(&format!("w.integrator = \"{method}\";"))
    }),
];
