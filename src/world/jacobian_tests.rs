//! The Jacobian of every kind of force, against differences of the motion.

use nalgebra::DMatrix;
use proptest::prelude::*;

use super::World;
use crate::constraints::ActiveSet;
use crate::dynamics::Dynamics;
use crate::numerics::central_jacobian;
use crate::ode::{Jacobian, Linearisation, Rates};
use crate::script::{Options, Session};
use crate::source::Source;

const BODIES: &str = "
    let point = || vec3(random(), random(), random());
    let fuel = world.variable(2, |w| -w.bodies[0].vel.norm() * w.bodies[1].pos.x);
    let a = world.particle(#{ pos: point.call(), vel: point.call(), mass: 2 });
    let b = world.particle(#{ pos: point.call() + [2, 0], vel: point.call(), mass: || 1 + fuel.value ** 2 });
    let c = world.particle(#{ pos: point.call() + [0, 2], vel: point.call() });
    let d = world.particle(#{ pos: [0, 0, 3], fixed: true });";

const FORCES: [&str; 16] = [
    "world.spring(a, b, #{ k: 3, damping: 0.4, rest: 4 }); world.spring(a, d, #{ k: 2, damping: 0.1, rest: 1 });",
    "world.spring([3, 1], a, #{ k: 3, damping: 0.4, rest: 1 });",
    "world.spring(a, |t| c.pos + [0, 2 + sin(t)], #{ k: 3, damping: 0.4, rest: 1 });",
    "world.spring(a, b, #{ law: |length, rate| length ** 3 + rate * fuel.value * c.pos.x });",
    "world.gravitation(#{ G: 1, softening: 0.2 });",
    "world.force(|p| p.mass * p.vel.cross(p.pos) * fuel.value);",
    "world.force([c, a], |p| (b.pos - p.pos) * b.mass + b.vel);",
    "world.potential(|p| p.pos.distance(world.center_of_mass) ** 3); b.mass = 3;",
    "world.pair_force(|p, q| (q.vel - p.vel) / p.pos.distance(q.pos));",
    "world.pair_potential([a, c, b], #{ cutoff: 9 }, |p, q| p.mass * q.mass / p.pos.distance(q.pos));",
    "world.wind(world.surface([a, b, c], [[0, 1, 2]]), |pos| [pos.y, fuel.value, 3 * pos.x]);",
    "world.element_potential([#{ bodies: [a, c, d, b] }], |e| determinant(matrix([1, 2, 3].map(|i| e.bodies[i].pos - e.bodies[0].pos))) ** 2);",
    "world.plane(#{ point: [0, -5, 0] }); world.wall_drag(#{ cutoff: 20 }, |distance| 9 / distance);",
    "let n = world.pair_sum(#{ cutoff: 9 }, |p, q| q.vel / p.pos.distance(q.pos)); world.force(|p| n.of(p) * p.pos.x);",
    "world.animate(d, #{ pos: |t| 2 * c.pos }); world.spring(a, d, #{ k: 3, damping: 0.4, rest: 1 });",
    "world.force(a, |p| { let parts = [p.pos.x, c.vel.y]; parts.sort(); parts });",
];

/// By the engine, and by differences. The work's row is left out.
fn jacobians(world: &World) -> [DMatrix<f64>; 2] {
    let (y, positions) = (&world.content.motion.y, 3 * world.body_count());
    let mut found = [(); 2].map(|()| DMatrix::zeros(y.len() - positions, y.len()));
    world.with_solver(&world.method(), |solver| {
        let active = ActiveSet::default();
        let (mut dynamics, mut jacobian) = (Dynamics::new(solver, &active), Jacobian::default());
        jacobian.kept = 1.0;
        dynamics.linearise(0.3, y, &mut jacobian).unwrap();
        for entry in jacobian.expand_pairs() {
            found[0][(entry.row as usize, entry.column as usize)] += entry.by_position;
            found[0][(entry.row as usize, entry.column as usize + positions)] += entry.by_value;
        }
        let accelerate = |y: &[f64], out: &mut [f64]| dynamics.acceleration(0.3, y, out);
        central_jacobian(y, y.len() - positions, accelerate, &mut |row, column, slope| {
            found[1][(row, column)] = slope
        })
        .unwrap();
    });
    // Nor does anything move the fourth body.
    found.map(|matrix| matrix.remove_columns_at(&[3, 7, 11, 15, 19, 23]))
}

proptest! {
    #![proptest_config(crate::testing::seeded(3))]

    #[test]
    fn jacobians_agree_with_differences(seed in 0..1000) {
        for (force, interpret) in FORCES.iter().flat_map(|force| [(force, false), (force, true)]) {
            let mut session = Session::new(Options { interpret, ..Options::new(drop) });
            let script = format!("world.seed = {seed}; {BODIES} {force} world.step();");
            drop(session.run(&Source::new("<test>", &script), None).unwrap());
            let [exact, differences] = jacobians(&session.world);
            prop_assert!((&exact - &differences).amax() < 1e-4 * differences.amax(), "{force} {interpret}: {}", exact - differences);
        }
    }
}
