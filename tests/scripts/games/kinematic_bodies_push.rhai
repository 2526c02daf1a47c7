// A wall of infinite mass throws a ball at (1 + e) times its speed. Gravity and forces leave it alone.
for method in ["auto", "rk4", "velocity_verlet", "backward_euler", "bdf"] {
    let w = new_world(#{ integrator: method });
    let bat = w.body(#{ shape: cuboid([0.2, 4, 4]), vel: [5, 0, 0], kinematic: true, restitution: 0.5 });
    let ball = w.body(#{ shape: sphere(0.1), pos: [1.2, 0, 0], mass: 1e6 });
    w.force(bat, |b| [0, 100, 0]);
    w.run(1);
    assert_close([bat.pos, ball.vel, ball.pos], [[5, 0, 0], [7.5, 0, 0], [7.2, 0, 0]], 1e-6);
}

// It turns at its `omega`, and follows a new `vel` from where it is.
let w = new_world(#{ gravity: [0, -9.81, 0] });
let top = w.body(#{ shape: cuboid([1, 2, 3]), vel: [1, 0, 0], omega: [0, 1, 1], kinematic: true });
w.run(2);
top.vel = [0, 0, 3];
w.run(1);
assert_close([top.pos, top.rot * vec3(1, 0, 0)], [vec3(2, 0, 3), rotation([0, 1, 1], 3 * sqrt(2)) * vec3(1, 0, 0)], 1e-10);
top.kinematic = false;
w.run(1);
assert_close(top.vel, [0, -9.81, 3], 1e-8);

// Friction brings a crate up to a belt's speed v, by which time it has slipped v² / (2 μ g).
for method in ["auto", "rapier"] {
    let w = new_world(#{ gravity: [0, -10, 0], integrator: method });
    let belt = w.body(#{ shape: cuboid([20, 1, 4]), pos: [0, -0.5, 0], vel: [2, 0, 0], kinematic: true, friction: 0.5 });
    let crate = w.body(#{ shape: cuboid([1, 0.5, 1]), pos: [0, 0.25, 0], friction: 0.5 });
    w.run(2);
    assert_close([crate.vel.x, belt.pos.x - crate.pos.x], [2, 0.4], if method == "auto" { 1e-6 } else { 0.06 });
}

// A press can't be stopped.
for pile in [[cuboid([1, 1, 1]), 1], [sphere(0.5), 1], [cuboid([1, 1, 1]), 4]] {
    let w = new_world(#{ gravity: [0, -10, 0] });
    w.plane(#{});
    for i in 0..pile[1] { w.body(#{ shape: pile[0], pos: [0, 0.5 + i, 0] }); }
    w.body(#{ shape: cuboid([2, 1, 2]), pos: [0, 1 + pile[1], 0], vel: [0, -1, 0], kinematic: true });
    assert_throws(|| w.run(1), "crushes");
}
