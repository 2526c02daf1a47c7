for method in ["auto", "rk4", "symplectic_euler", "linearly_implicit_euler", "radau", "rapier"] {
    let w = new_world(#{ gravity: [3, -10, 0], integrator: method, dt: 0.001 });
    let bead = w.particle(#{ vel: [0, 1, 0], lock: #{ pos: [false, true, false] } });
    // About a locked body's one axis, α = τ / (n · I n), however it is tilted.
    let top = w.body(#{ shape: cuboid([1, 2, 3]), pos: [0, 50, 0], mass: 12, rot: rotation([0, 0, 1], PI / 4), lock: #{ rot: [true, false, true] } });
    w.torque(top, |b| [5, 23, 7]);
    w.run(1);
    assert_close([bead.vel, top.omega], [[3, 0, 0], [0, 2, 0]], 1e-6);
    assert(bead.pos.y == 0);
}

// A rod between two rails is a trammel. With equal masses its angle changes at a steady rate.
let w = new_world();
let a = w.particle(#{ pos: [1, 0, 0], lock: #{ pos: [false, true, true] } });
let b = w.particle(#{ vel: [0, 2, 0], lock: #{ pos: [true, false, true] } });
w.rod(a, b);
w.run(1);
assert_close([a.pos.x, b.pos.y], [cos(2), sin(2)], 1e-6);

// A tall box that can't turn slides to rest in v² / (2 μ g), where a free one would topple.
let w = new_world(#{ gravity: [0, -10, 0] });
w.plane(#{ friction: 1 });
let post = w.body(#{ shape: cuboid([0.1, 2, 0.1]), pos: [0, 1, 0], vel: [4, 0, 0], friction: 1, lock: #{ rot: [true, true, true] } });
w.run(1);
assert_close(post.pos, [0.8, 1, 0], 1e-6);

// A lock along an axis leaves the friction along the others.
for method in ["auto", "rapier"] {
    let w = new_world(#{ gravity: [0, -10, 0], integrator: method, dt: 0.002 });
    w.plane(#{ friction: 1 });
    let tile = w.body(#{ shape: cuboid([1, 0.1, 1]), pos: [0, 0.05, 0], vel: [4, 0, 0], friction: 1, lock: #{ pos: [false, false, true] } });
    w.run(1);
    assert_close(tile.pos, [0.8, 0.05, 0], if method == "auto" { 1e-6 } else { 0.2 });
}

// In a heap too.
let w = new_world(#{ gravity: [0, -10, 0], dt: 1 / 60 });
w.plane(#{ friction: 0.5 });
let lock = #{ pos: [false, false, true], rot: [true, true, false] };
let depths = [];
for i in 0..120 {
    depths.push(random(-0.1, 0.1));
    w.body(#{ shape: sphere(0.25), pos: [i % 12 * 0.55 + random(0, 0.04), 0.3 + div(i, 12) * 0.6, depths[i]], lock: lock });
}
w.run(1.5);
assert_close(w.bodies.map(|it| it.pos.z), depths, 1e-12);
assert(w.bodies.all(|it| it.omega.x == 0 && it.omega.y == 0 && it.pos.y > 0.24));
