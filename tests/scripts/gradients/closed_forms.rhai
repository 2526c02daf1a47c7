// Derivatives of runs whose motion is known.
let exact = #{ method: "exact" };
const G = 9.81;

// x = a cos(√(k/m) t)
let swing = |v| {
    let w = new_world();
    let bob = w.particle(#{ pos: [v[2], 0], mass: v[1] });
    w.spring(bob, [0, 0], #{ k: v[0], rest: 0 });
    w.run(v[3]);
    bob.pos.x
};
assert_close(gradient(swing, [8, 2, 0.5, 1.5], exact), [-0.75 * sin(3) / 8, 0.75 * sin(3) / 2, cos(3), -sin(3)], 1e-7);

// After a bounce at T = √(2h/g), y = e g T (t − T) − g (t − T)² / 2.
let bounce = |v| {
    let w = new_world(#{ gravity: [0, -G] });
    w.plane(#{ restitution: v[1] });
    let ball = w.particle(#{ pos: [0, v[0]] });
    w.run(0.7);
    ball.pos.y
};
let fall = sqrt(2 / G);
let after = 0.7 - fall;
assert_close(gradient(bounce, [1, 0.8], exact), [(0.8 * (after - fall) + after) / fall, G * fall * after], 1e-7);

// A box slides v² / (2 μ g), among few bodies or many.
for count in [1, 18] {
    let slide = |v| {
        let w = new_world(#{ gravity: [0, -G] });
        w.plane(#{ friction: v[1] });
        let box = w.body(#{ shape: cuboid([0.2, 0.1, 0.2]), pos: [0, 0.05], vel: [v[0], 0] });
        for i in 1..count { w.body(#{ shape: sphere(0.1), pos: [0, 5, i] }); }
        w.run(0.5);
        box.pos.x
    };
    assert_close(gradient(slide, [1, 0.5], exact), [1 / (0.5 * G), -1 / (0.5 * G)], 1e-6);
}

// The time of a `when`: t = √(2h/g).
let drop = |h| {
    let w = new_world(#{ gravity: [0, -G] });
    let ball = w.particle(#{ pos: [0, h] });
    w.when(|| ball.pos.y, || w.stop());
    w.run(9);
    w.time
};
assert_close(derivative(drop, 2, exact), 1 / sqrt(4 * G), 1e-9);

// A rod breaks where its tension 3 m g sin θ reaches the limit, with v² = 2 g sin θ.
let speed_at_break = |limit| {
    let w = new_world(#{ gravity: [0, -G] });
    let bob = w.particle(#{ pos: [1, 0] });
    w.rod(bob, [0, 0], #{ break_force: limit });
    w.run(0.6);
    bob.vel.x
};
assert_close(derivative(speed_at_break, 15, exact), -1.5 * sqrt(2 * G * 15 / (3 * G)) / (3 * G), 1e-5);

// A spring's rest: y = −L − m g / k.
let sag = |v| {
    let w = new_world(#{ gravity: [0, -G] });
    let bob = w.particle(#{ pos: [0.1, -1], mass: v[1] });
    w.spring(bob, [0, 0], #{ k: v[0], rest: v[2] });
    w.equilibrium();
    bob.pos.y
};
assert_close(gradient(sag, [50, 2, 1], exact), [2 * G / 2500, -G / 50, -1], 1e-8);

// y = a exp(−k t), by a fixed, an adaptive and a stiff method.
for options in [#{ method: "rk4", dt: 0.01 }, #{}, #{ method: "radau" }] {
    let decay = |v| solve_ode(|t, y| -v[0] * y, v[1], [0, 2], options).last;
    assert_close(gradient(decay, [0.7, 3], exact), [-6 * exp(-1.4), exp(-1.4)], 1e-7);
}

// A particle rests, is pushed, and slides v² / (2 μ g).
let shove = |friction| {
    let w = new_world(#{ gravity: [0, -G] });
    w.plane(#{ friction: friction });
    let p = w.particle();
    w.run(0.5);
    p.vel = [3, 0];
    w.run(1);
    p.pos.x
};
assert_close(derivative(shove, 0.7, exact), -4.5 / (0.49 * G), 1e-7);
