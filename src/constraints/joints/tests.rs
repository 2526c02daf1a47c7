//! Each test takes every type in the table, so a new type needs no new test.

use nalgebra::DMatrix;

use super::*;
use crate::constraints::tests::with_solver;
use crate::constraints::{ConstraintSolver, halves, read_rate};
use crate::curve::{Curve, Outside};
use crate::geometry::{Quat, turned};
use crate::model::{read_spin, write_spin};
use crate::numerics::Six;
use crate::world::{Anchor, BodyState, Joint, RigidBody, World};

/// Two bodies in no special pose or motion, with a joint of this type.
fn joined(kind: &'static JointType) -> Result<World> {
    let mut world = World::new();
    let [a, b] = [1.0, 2.0].map(|seed: f64| {
        let vector = |rate: f64| Vec3::from_fn(|axis, _| (rate * (seed + 2.0 * axis as f64)).sin());
        let body = RigidBody::at(vector(1.1)).rot(Quat::from_scaled_axis(vector(2.3))).mass(seed);
        world.add_body(body.vel(vector(3.7)).omega(vector(5.3))).unwrap()
    });
    let id = match kind.kind.form {
        JointForm::Distance => {
            let ends = [Anchor::on(a, [0.2, 0.1, -0.3]), Anchor::on(b, [-0.1, 0.4, 0.2])];
            world.add_distance_joint(kind, ends, JointOptions::default(), None)?
        }
        JointForm::Frames => {
            let mut joint =
                Joint::new(kind, Some(Vec3::new(0.3, -0.2, 0.5)), Some(Vec3::new(1.0, 2.0, -2.0)));
            joint.parameters = vec![0.25; kind.kind.parameters.len()];
            joint.options.limits = kind.has("motor").then_some([-3.0, 3.0]);
            world.add_joint(a, Some(b), joint)?
        }
        JointForm::Closure => {
            let (mut scratch, start) = (world.fork(), world.position(a)?.dot(&world.position(b)?));
            let condition = move |it: &[BodyState], _| vec![it[0].pos.dot(&it[1].pos) - start];
            let id = scratch.add_constraint(&[a, b], condition)?;
            world.add_closure_joint(JointData { kind: &kind.kind, ..scratch.joint(id)?.clone() })?
        }
        JointForm::Series | JointForm::Coupling => unreachable!("these are made of other joints"),
        JointForm::Curve => {
            let pos = world.position(a)?;
            let helix = move |u: f64| pos + Vec3::new(u.cos() - 1.0, u.sin(), 0.3 * u);
            world.add_bead(a, &Curve::parametric([-1.0, 1.0], Outside::Clamp, helix)?)?
        }
    };
    assert!(world.joint(id)?.is(kind), "this test can't make a {kind:?}");
    Ok(world)
}

/// Gives each type's state: as it was placed, and then on its rows.
fn for_each_type(check: impl Fn(&JointType, &mut ConstraintSolver, [Vec<f64>; 2])) {
    for kind in TYPES.iter().filter(|it| !matches!(it.kind.form, JointForm::Series | JointForm::Coupling)) {
        with_solver(&joined(kind).unwrap(), |mut solver, y| {
            let mut projected = y.clone();
            solver.project(&solver.constraints.bilateral(), 0.0, &mut projected).unwrap();
            check(kind, &mut solver, [y, projected]);
        });
    }
}

/// The rows once each of the two bodies has kept this velocity and ω for the time `t`.
fn rows_after(solver: &mut ConstraintSolver, y: &[f64], twists: [Six; 2], t: f64) -> Vec<Row> {
    let mut y = y.to_vec();
    for (body, twist) in twists.iter().enumerate() {
        (0..3).for_each(|axis| y[2 * axis + body] += t * twist[axis]);
        let spin = &mut y[solver.cx.spin_index(body, 2).unwrap()..];
        let (rot, omega) = read_spin(spin);
        write_spin(spin, (turned(rot, t * halves(twist).1), omega));
    }
    solver.assemble(0.0, &y, 0.0, false).unwrap().rows
}

/// Each row, with the first and second central differences of its value along that motion.
fn differences(solver: &mut ConstraintSolver, y: &[f64], twists: [Six; 2]) -> Vec<(Row, [f64; 2])> {
    const H: f64 = 1e-3;
    let [before, now, after] = [-H, 0.0, H].map(|t| rows_after(solver, y, twists, t));
    assert!(!now.is_empty());
    let differ = |(index, row): (usize, Row)| {
        let (a, b, c) = (before[index].value, row.value, after[index].value);
        (row, [(c - a) / (2.0 * H), (a - 2.0 * b + c) / (H * H)])
    };
    now.into_iter().enumerate().map(differ).collect()
}

fn own_twists(solver: &ConstraintSolver, y: &[f64]) -> [Six; 2] {
    [0, 1].map(|body| read_rate(solver.cx, body, &y[6..]))
}

fn unit_twists(index: usize) -> [Six; 2] {
    [0, 1].map(|body| Six::from_fn(|part, _| f64::from(6 * body + part == index)))
}

#[test]
fn entries_are_the_gradient_of_the_value() {
    for_each_type(|kind, solver, [_, y]| {
        for twists in (0..12).map(unit_twists) {
            for (row, [slope, _]) in differences(solver, &y, twists) {
                assert!((row.times(&twists) - slope).abs() < 1e-5, "{kind:?}: {slope} along {twists:?}");
            }
        }
    });
}

#[test]
fn the_rate_is_the_values_first_derivative() {
    for_each_type(|kind, solver, [y, _]| {
        for (row, [rate, _]) in differences(solver, &y, own_twists(solver, &y)) {
            assert!((row.rate - rate).abs() < 1e-4 && rate != 0.0, "{kind:?}: {} is not {rate}", row.rate);
        }
    });
}

#[test]
fn the_bias_is_the_values_second_derivative_without_accelerations() {
    for_each_type(|kind, solver, [_, y]| {
        for (row, [_, bias]) in differences(solver, &y, own_twists(solver, &y)) {
            assert!((row.bias - bias).abs() < 1e-4, "{kind:?}: {} is not {bias}", row.bias);
        }
    });
}

#[test]
fn a_joint_between_two_bodies_adds_no_momentum_or_angular_momentum() {
    for_each_type(|kind, solver, [_, y]| {
        let system = solver.assemble(0.0, &y, 0.0, false).unwrap();
        for row in system.rows.iter().filter(|_| kind.has("b")) {
            let (mut force, mut torque) = (Vec3::zeros(), Vec3::zeros());
            for (body, entry) in &row.entries {
                let (linear, angular) = halves(entry);
                force += linear;
                torque += angular + system.bodies.frames[*body].pose.pos.cross(&linear);
            }
            assert!(force.norm() + torque.norm() < 1e-9, "{kind:?}");
        }
    });
}

#[test]
fn bilateral_rows_are_independent_and_leave_the_textbooks_freedoms() {
    const FREEDOMS: [(&str, usize); 10] = [
        ("weld", 0),
        ("hinge", 1),
        ("slider", 1),
        ("ball_joint", 3),
        ("planar_joint", 3),
        ("bead", 4),
        ("rod", 5),
        ("constraint", 5),
        ("rope", 6),
        ("inequality", 6),
    ];
    assert!(FREEDOMS.iter().all(|(name, _)| JointType::named(name).is_ok()));
    for_each_type(|kind, solver, [_, y]| {
        let mut rows = solver.assemble(0.0, &y, 0.0, false).unwrap().rows;
        rows.retain(|row| row.kind == RowKind::Bilateral);
        let jacobian = DMatrix::from_fn(rows.len(), 12, |row, column| rows[row].times(&unit_twists(column)));
        assert!(rows.is_empty() || (&jacobian * jacobian.transpose()).determinant() > 1e-6, "{kind:?}");
        let listed = FREEDOMS.iter().find(|(name, _)| *name == kind.kind.name);
        assert!(listed.is_none_or(|(_, freedoms)| rows.len() + freedoms == 6), "{kind:?}");
    });
}
