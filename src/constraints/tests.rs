use super::*;
use crate::error::Result;
use crate::geometry::{Mat3, Quat, Shape, Vec3};
use crate::model::{Columns, Material, Motion};
use crate::numerics::{Six, largest};
use crate::ode::Jacobian;
use crate::world::{Particle, RigidBody, World};

const G: f64 = 10.0;

/// Lends a solver that is laid out for the world, and the world's compact state.
pub(crate) fn with_solver<T>(world: &World, work: impl FnOnce(ConstraintSolver, Vec<f64>) -> T) -> T {
    let (cx, Columns { y, len, stride }) = (&world.context(), world.stage().motion);
    let (mut forces, mut constraints) = (Forces::default(), Constraints::default());
    forces.lay_out(cx);
    forces.refresh(cx);
    constraints.lay_out(cx, &forces.inverse_masses);
    let mut motion = Motion { y: y.into(), len, stride };
    motion.compact();
    work(ConstraintSolver::new(cx, &mut forces, &mut constraints, world.method().is_adaptive()), motion.y)
}

/// With gravity along −y.
pub(crate) fn falling() -> World {
    let mut world = World::new();
    world.set("gravity", [0.0, -G, 0.0]).unwrap();
    world
}

/// The accelerations of a compact state, on these rows.
fn rates(solver: &mut ConstraintSolver, active: &ActiveSet, y: &[f64]) -> Vec<f64> {
    let mut rates = vec![0.0; y.len() - 3 * solver.cx.body_count()];
    solver.rates(active, 0.0, &mut y.to_vec(), &mut rates).unwrap();
    rates
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let error = largest(found.iter().zip(expected).map(|(a, b)| a - b));
    assert!(found.len() == expected.len() && error <= tolerance, "{found:?} is not {expected:?}");
}

#[test]
fn the_mass_operator_inverts_mass_and_turned_inertia() -> Result<()> {
    let (mut world, rot) = (World::new(), Quat::from_scaled_axis(Vec3::new(0.3, -0.8, 0.5)));
    let inertia = Mat3::new(2.0, 0.3, 0.1, 0.3, 3.0, -0.2, 0.1, -0.2, 4.0);
    world.add_body(RigidBody::at([0.0; 3]).mass(5.0).inertia(inertia).rot(rot))?;
    world.add_particle(Particle::at([1.0; 3]).mass(0.25))?;
    world.add_body(RigidBody::at([2.0; 3]).fixed())?;
    let mass = with_solver(&world, |mut solver, y| solver.assemble(0.0, &y, 0.0, false))?.bodies.mass;
    let (force, torque) = (Vec3::new(1.0, -2.0, 3.0), Vec3::new(0.5, 4.0, -1.0));
    let turning = rot * (inertia.try_inverse().unwrap() * (rot.inverse() * torque));
    let (load, expected) =
        (six(force, torque), [six(force / 5.0, turning), six(4.0 * force, Vec3::zeros()), Six::zeros()]);
    for (body, expected) in expected.iter().enumerate() {
        assert_close(mass.response(body, &load).as_slice(), expected.as_slice(), 1e-14);
        assert_close(&[mass.scale(body, &load).norm_squared()], &[load.dot(expected)], 1e-12);
    }
    Ok(())
}

#[test]
fn a_pendulums_tension_is_its_weight_along_the_rod_and_the_centripetal_force() -> Result<()> {
    let (mass, length, speed, (sin, cos)) = (3.0, 2.0, 1.5, 0.7f64.sin_cos());
    let mut world = falling();
    let bob = Particle::at([length * sin, -length * cos, 0.0]).vel([speed * cos, speed * sin, 0.0]);
    let bob = world.add_particle(bob.mass(mass))?;
    world.add_rod(bob, [0.0; 3], None)?;
    let (_, tensions) = with_solver(&world, |mut solver, y| solver.reactions(0.0, &y, false))?;
    assert_close(&tensions, &[mass * (G * cos + speed * speed / length)], 1e-12);
    Ok(())
}

#[test]
fn a_rope_above_its_anchor_is_taut_only_beyond_the_critical_speed() -> Result<()> {
    for square in [0.9 * G, 1.1 * G] {
        let mut world = falling();
        let bob = world.add_particle(Particle::at([0.0, 1.0, 0.0]).vel([square.sqrt(), 0.0, 0.0]))?;
        world.add_rope(bob, [0.0; 3], None)?;
        let (_, tensions) = with_solver(&world, |mut solver, y| solver.reactions(0.0, &y, false))?;
        assert_close(&tensions, &[(square - G).max(0.0)], 1e-9);
    }
    Ok(())
}

#[test]
fn projection_is_the_least_move_by_mass_and_keeps_momentum() -> Result<()> {
    let mut world = World::new();
    let light = world.add_particle(Particle::at([0.0; 3]).vel([4.0, 1.0, 0.0]))?;
    let heavy = world.add_particle(Particle::at([1.4, 0.0, 0.0]).mass(3.0))?;
    world.add_rod(light, heavy, Some(1.0))?;
    for has_rod_tree in [true, false] {
        with_solver(&world, |mut solver, mut y| {
            solver.constraints.rod_tree.take_if(|_| !has_rod_tree);
            solver.project(&ActiveSet::default(), 0.0, &mut y).unwrap();
            // The centre of mass stays at 1.05, and both move along the rod at its speed.
            assert_close(&y[..12], &[0.3, 1.3, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0], 1e-12);
        });
    }
    Ok(())
}

#[test]
fn a_block_on_a_slope_sticks_up_to_the_angle_of_friction() -> Result<()> {
    const MU: f64 = 0.4;
    for share in [0.5, 0.999, 1.001, 2.0] {
        let (mut world, (sin, cos)) = (World::new(), (share * MU).atan().sin_cos());
        // The slope falls along neither tangent of the contact, so the cone must be round.
        let downhill = Vec3::new(0.6, 0.0, 0.8);
        world.set("gravity", G * (sin * downhill - cos * Vec3::y()))?;
        world.add_plane(Vec3::y(), [0.0; 3], Material::default().friction(MU))?;
        world.add_body(RigidBody::at([0.0, 0.1, 0.0]).shape(Shape::cuboid([1.0, 0.2, 1.0])?))?;
        with_solver(&world, |mut solver, y| {
            let mut system = solver.assemble(0.0, &y, 0.0, true).unwrap();
            let (active, is_smooth) = solver.find_active_set(0.0, &y, &mut system, 0.0).unwrap();
            assert!(is_smooth && active.contacts.len() >= 3, "{share}");
            for rows in active.states.chunks(3) {
                match rows {
                    [RowState::Active, RowState::Active, RowState::Active] => assert!(share < 1.0),
                    [RowState::Active, RowState::Sliding { heading, .. }, _] => {
                        assert!(share > 1.0 && (heading - downhill).norm() < 1e-4, "{share}: {heading}");
                    }
                    _ => panic!("{share}: {rows:?}"),
                }
            }
            let expected = G * (sin - MU * cos).max(0.0) * downhill;
            assert_close(&rates(&mut solver, &active, &y)[..3], expected.as_slice(), 1e-6);
        });
    }
    Ok(())
}

#[test]
fn two_balls_part_at_their_restitution_times_the_speed_of_approach() -> Result<()> {
    let ([m, n], [u, v]) = ([2.0, 5.0], [3.0, -1.0]);
    for restitution in [0.0, 0.6, 1.0] {
        let mut world = World::new();
        for (x, mass, speed) in [(0.0, m, u), (1.0, n, v)] {
            let ball = RigidBody::at([x, 0.0, 0.0]).shape(Shape::sphere(0.5)?).vel([speed, x, 0.0]);
            world.add_body(ball.mass(mass).material(Material::default().restitution(restitution)))?;
        }
        let impulse = (1.0 + restitution) * m * n / (m + n) * (u - v);
        with_solver(&world, |mut solver, mut y| {
            let mut system = solver.assemble(0.0, &y, 0.0, false).unwrap();
            let impulses = solver.impact(0.0, &mut y, &mut system, &ImpactWindow::default()).unwrap();
            assert_close(&[impulses.sums[0], impulses.approaches[0]], &[impulse, u - v], 1e-10);
            assert_close(&y[6..12], &[u - impulse / m, v + impulse / n, 0.0, 1.0, 0.0, 0.0], 1e-10);
        });
    }
    Ok(())
}

#[test]
fn the_rod_tree_agrees_with_the_general_solver() -> Result<()> {
    let (mut world, mut bodies) = (falling(), Vec::new());
    for index in 0..7 {
        let at = |rate: f64| (rate * (1 + index) as f64).sin();
        let particle = Particle::at([at(1.0), at(2.3), at(3.7)]).vel([at(5.1), at(0.4), at(7.9)]);
        bodies.push(world.add_particle(particle.mass(1.5 + at(11.0)))?);
        match index {
            0 => world.add_rod(bodies[0], [0.0; 3], None)?,
            _ => world.add_rod(bodies[index], bodies[(index - 1) / 2], None)?,
        };
    }
    let [by_tree, in_general] = [true, false].map(|has_rod_tree| {
        with_solver(&world, |mut solver, mut y| {
            solver.constraints.rod_tree.take_if(|_| !has_rod_tree);
            y[3] += 1e-3;
            let accepts = |tree: &mut RodTree| tree.project(&mut y.clone(), 7, false, 0.01);
            assert_eq!(solver.rod_tree().is_some_and(accepts), has_rod_tree);
            solver.project(&ActiveSet::default(), 0.0, &mut y).unwrap();
            [rates(&mut solver, &ActiveSet::default(), &y), y].concat()
        })
    });
    assert_close(&by_tree, &in_general, 1e-7);
    Ok(())
}

/// The first contact as a penalty: the accelerations that it gives, and their Jacobian by it and by differences.
fn penalty(world: &World) -> (Vec<f64>, [Vec<f64>; 2]) {
    with_solver(world, |mut solver, y| {
        let (cx, mut system) = (solver.cx, solver.assemble(0.0, &y, 0.0, false).unwrap());
        solver.accelerate(0.0, &y, &mut system).unwrap();
        let (contact, velocities) =
            (PenaltyContact::new(cx, &system, 0, [0.01, 300.0]).unwrap(), &y[3 * cx.body_count()..]);
        let len = velocities.len();
        let nudged = |column: usize, by: f64| {
            let (mut velocities, mut out) = (velocities.to_vec(), vec![0.0; len]);
            velocities[column] += by;
            contact.add_to(cx, &velocities, &mut out);
            out
        };
        let (mut jacobian, mut exact) = (Jacobian::default(), vec![0.0; len * len]);
        contact.add_jacobian(velocities, &mut jacobian);
        jacobian
            .entries
            .iter()
            .for_each(|it| exact[it.column as usize * len + it.row as usize] += it.by_value);
        let column = |at| nudged(at, 1e-6).into_iter().zip(nudged(at, -1e-6)).map(|(a, b)| (a - b) / 2e-6);
        (nudged(0, 0.0), [exact, (0..len).flat_map(column).collect()])
    })
}

#[test]
fn a_penalty_contacts_jacobian_agrees_with_differences() -> Result<()> {
    for friction in [0.0, 0.5] {
        let mut world = falling();
        for (pos, speed, mass) in [([0.6, 0.8, 0.0], -0.1, 2.0), ([0.0; 3], 0.0, 3.0)] {
            let ball = RigidBody::at(pos).shape(Shape::sphere(0.5)?).vel(speed * Vec3::from(pos));
            world.add_body(ball.mass(mass).material(Material::default().friction(friction)))?;
        }
        let [exact, differences] = penalty(&world).1;
        assert!(largest(exact.iter().copied()) > 100.0);
        assert_close(&exact, &differences, 1e-5);
    }
    Ok(())
}

#[test]
fn a_penalty_contact_bears_a_sliding_weight_with_coulombs_friction() -> Result<()> {
    let mut world = falling();
    world.add_plane(Vec3::y(), [0.0; 3], Material::default().friction(0.3))?;
    world.add_particle(Particle::at([0.0, 0.5, 0.0]).radius(0.5).mass(2.0).vel([1.0, 0.0, 0.0]))?;
    assert_close(&penalty(&world).0[..3], &[-0.3 * G, G, 0.0], 1e-9);
    Ok(())
}
