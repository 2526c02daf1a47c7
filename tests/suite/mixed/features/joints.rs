//! Joints, constraints, and what is fixed or animated.

use super::Trait::*;
use super::{Feature, feature};
use crate::mixed::scene::Scene;

fn tether(s: &mut Scene, kind: &str, options: &str) -> String {
    s.joining(false, |_, has_other| {
        let other = if has_other { "q" } else { "p.pos + [0.1, 0.6, 0]" };
        format!("world.{kind}(p, {other}, #{{ {options} }});")
    })
}

/// The joint is `j` in the code that follows.
fn joint(s: &mut Scene, kind: &str, options: &str, more: &str) -> String {
    s.joining(true, |s, has_other| {
        let axis = match kind {
            "hinge" => format!("axis: {},", s.axial(1.0)),
            "slider" => format!("axis: {},", s.vector(1.0)),
            _ => String::new(),
        };
        let (other, arm) = (if has_other { "q, " } else { "" }, s.vector(0.2));
        format!("let j = world.{kind}(p, {other}#{{ point: p.pos + {arm}, {axis} {options} }}); {more}")
    })
}

/// `code` may use `p`, and `q` or a fixed point with a `pos`, and their distance `d`.
fn condition(s: &mut Scene, code: &str) -> String {
    s.joining(false, |_, has_other| {
        let stand_in = if has_other { "" } else { "let q = #{ pos: p.pos + [0.1, 0.6, 0] }; " };
        format!("{stand_in}let d = distance(p.pos, q.pos); {code}")
    })
}

pub const ALL: &[Feature] = &[
    feature("chain of rods", &[Rough], |s| {
        let links = s.random.pick(&[2, 5, 30]);
        format!(
            "let it = build::chain(world, #{{ from: [-0.6, 0.3, 0], to: [-3, 1, 0], links: {links}, mass: {links} }});
            it.particles[1].vel = {}; world.rod(it.particles[0], b[0]);",
            s.vector(0.3)
        )
    }),
    feature("hub of rods", &[Rough], |s| {
        format!(
            "let hub = world.particle(#{{ pos: [-2, 3, 0], mass: 5 }}); world.spring(hub, b[0], #{{ k: 5 }});
            for i in 0..{} {{ world.rod(hub, world.particle(#{{ pos: hub.pos + [cos(i), sin(i)], vel: [0, cos(i)], mass: 0.1 }})); }}",
            s.random.pick(&[8, 8, 65])
        )
    }),
    feature("loop of rods", &[Rough], |s| {
        format!(
            "let all = [];
            for i in 0..5 {{ all.push(world.particle(#{{ pos: [0.3 * cos(i) - 1.2, 0.3 * sin(i) + 1.5, if world.planar {{ 0 }} else {{ 0.3 * cos(3 * i) }}] }})); }}
            for i in 0..5 {{ for j in 0..i {{ world.rod(all[i], all[j]); }} }}
            all[0].vel = {}; world.spring(all[1], b[0], #{{ k: 10 }});",
            s.vector(2.0)
        )
    }),
    feature("rod", &[Rough, External], |s| tether(s, "rod", "")),
    feature("rope", &[Rough, External], |s| tether(s, "rope", "")),
    feature("rod that breaks", &[Rough, External], |s| tether(s, "rod", "break_force: 12")),
    feature("rod on a moving anchor", &[Rough, External, Driven], |s| {
        s.joining(false, |_, _| "let at = p.pos; world.rod(p, |t| at + [0.05 * sin(6 * t), 0.6, 0]);".into())
    }),
    feature("rod on an anchor that follows a body", &[Rough, External, Driven], |s| {
        format!(
            "let q = {}; world.rod(world.particle(#{{ pos: q.pos + [0.3, 9] }}), |t| q.pos + [0, 9.5]);",
            s.any()
        )
    }),
    feature("ball joint", &[Rigid, External], |s| joint(s, "ball_joint", "", "")),
    feature("ball joint with limits", &[Rigid, External], |s| joint(s, "ball_joint", "limits: [0, 0.2]", "")),
    feature("hinge", &[Rigid, External], |s| joint(s, "hinge", "", "")),
    feature("hinge with limits", &[Rigid, External], |s| joint(s, "hinge", "limits: [-0.1, 0.2]", "")),
    feature("hinge with a motor", &[Rigid, External, Driven], |s| {
        joint(s, "hinge", "motor: #{ speed: 2, max_force: 1.5 }", "")
    }),
    feature("hinge with a spring", &[Rigid, External, Driven], |s| {
        joint(s, "hinge", "", "world.torque(p, |p| [0, 0, -0.2 * j.angle]);")
    }),
    feature("slider", &[Rigid, External], |s| joint(s, "slider", "limits: [-0.1, 0.1]", "")),
    feature("slider with an effort", &[Rigid, External, Driven], |s| joint(s, "slider", "effort: 2", "")),
    feature("hinge with a servo", &[Rigid, External, NoRapier, Driven], |s| {
        joint(
            s,
            "hinge",
            "armature: 0.01, servo: #{ target: |t| 0.3 * sin(4 * t), k: 3, damping: 0.1, max_force: 1 }",
            "",
        )
    }),
    feature("hinge with a spring and a rotor", &[Rigid, External, NoRapier], |s| {
        joint(s, "hinge", "armature: 0.02, spring: #{ k: 0.5, rest: 0.2 }", "")
    }),
    feature("hinge with a potential", &[Rigid, External], |s| {
        joint(s, "hinge", "", "world.potential(p, |p| 0.1 * j.angle ** 2);")
    }),
    feature("slider with friction", &[Rigid, External, NoRapier, Driven], |s| {
        joint(s, "slider", "friction: 0.5, damping: 0.3, effort: |t, j| sin(5 * t) - j.offset", "")
    }),
    feature("ball joint with a servo", &[Rigid, External, NoRapier, Driven], |s| {
        joint(s, "ball_joint", "damping: 0.02, servo: #{ target: rotation([0, 0, 1], 0.3), k: 0.5 }", "")
    }),
    feature("gear", &[Rigid, External, NoRapier, Driven], |s| {
        joint(
            s,
            "hinge",
            "",
            "world.gear(world.hinge(world.body(#{ pos: [0, 7], inertia: [0.01, 0.01, 0.01] })), j, -2);",
        )
    }),
    feature("weld", &[Rigid, External], |s| joint(s, "weld", "", "")),
    feature("bead", &[Rough, External, NoRapier], |s| {
        let kind = s.random.pick(&["cubic_spline", "linear"]);
        s.joining(false, |_, _| {
            format!(
                "world.bead(p, {kind}([[-0.4, 0.2], [-0.1, 0.03], [0, 0], [0.3, 0.1]].map(|at| p.pos + at)));"
            )
        })
    }),
    feature("constraint", &[Rough, External, NoRapier], |s| {
        condition(s, "world.constraint(p, |p| distance(p.pos, q.pos) - d);")
    }),
    feature("constraint without a formula", &[Interpreted, Rough, External, NoRapier], |s| {
        condition(
            s,
            "world.constraint(p, |p| { let c = 0; try { c = distance(p.pos, q.pos) - d; } catch {} c });",
        )
    }),
    feature("constraint in time", &[Rough, External, NoRapier, Driven], |s| {
        condition(s, "world.constraint(p, |p, t| distance(p.pos, q.pos) - d - 0.03 * sin(5 * t));")
    }),
    feature("inequality", &[Rough, External, NoRapier], |s| {
        condition(s, "world.inequality(p, |p| distance(p.pos, q.pos) - 0.95 * d);")
    }),
    feature("fixed body", &[External], |s| s.joining(false, |_, _| "p.fixed = true;".into())),
    feature("animated body", &[Rough, External, Driven], |s| {
        format!(
            "let it = world.particle(); world.animate(it, #{{ pos: |t| [0.3 * sin(4 * t), 2.5, 0] }});
            world.spring(it, {}, #{{ k: 8, damping: 0.3 }}); world.potential(b[0], |p| cos(p.pos.x - it.pos.x));",
            s.any()
        )
    }),
];
