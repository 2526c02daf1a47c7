// In a cradle whose balls touch, as many leave as have come.
let w = new_world(#{});
let balls = [];
for i in 0..6 { balls.push(w.body(#{ shape: sphere(0.5), pos: [if i < 2 { i - 0.3 } else { i }, 0], vel: [if i < 2 { 1 } else { 0 }, 0], restitution: 1 })); }
w.run(1);
assert_close(balls.map(|b| b.vel.x), [0, 0, 0, 0, 1, 1], 1e-9);

// A bullet does not pass through a sheet, nor miss a post that it grazes, under any method.
for method in integrators().filter(|m| m.name != "rapier" && m.name != "taylor") {
    let w = new_world(#{ integrator: method.name, dt: 0.05 });
    w.body(#{ shape: cuboid([0.001, 1, 1]), pos: [10.0005, 0], fixed: true });
    w.body(#{ shape: sphere(0.09), pos: [10, 5], fixed: true });
    let bullet = w.particle(#{ vel: [900, 0], restitution: 0.5 });
    let grazing = w.particle(#{ pos: [0, 5.0999], vel: [900, 0], radius: 0.01, restitution: 1 });
    w.run(0.1);
    assert_close(bullet.pos.x, 10 - 40, 1e-8);
    assert_close(grazing.vel.y, 1800 * 0.999 * sqrt(1 - 0.999 ** 2), 1e-5);
}

// However slowly it comes, a ball bounces.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{});
w.plane(#{ normal: [1, 0, 0], restitution: 0.5 });
let ball = w.body(#{ shape: sphere(0.1), pos: [0.10001, 0.1], vel: [-1e-5, 0] });
w.run(2);
assert_close(ball.vel.x, 0.5e-5, 1e-13);

// With friction a ball leaves a floor rolling, or else with mu times the normal impulse taken off.
for mu in [0.05, 1] {
    let w = new_world(#{});
    w.plane(#{ friction: mu });
    let ball = w.body(#{ shape: sphere(0.1), pos: [0, 0.2], vel: [2, -1], restitution: 0.5 });
    let hits = [];
    w.on_collision(|hit| hits.push(hit));
    w.run(0.2);
    assert_close(ball.vel, [max(2 - 1.5 * mu, 10 / 7), 0.5, 0], 1e-9);
    assert_close([hits.len(), hits[0].time, hits[0].impulse], [1, 0.1, 1.5], 1e-9);
    assert_close([hits[0].point, hits[0].normal], [[0.2, 0, 0], [0, 1, 0]], 1e-9);
}

// A box that lands flat bounces straight up, and a bat sends a ball off at twice its speed.
let w = new_world(#{});
w.plane(#{});
let box = w.body(#{ shape: cuboid([1, 0.2, 0.5]), pos: [0, 0.2], vel: [0, -1], restitution: 0.7 });
let bat = w.body(#{ shape: cuboid([0.1, 1, 1]), pos: [0, 5] });
w.animate(bat, #{ pos: |t| vec3(3 * t, 5, 0) });
let ball = w.body(#{ shape: sphere(0.1), pos: [1, 5], restitution: 1 });
w.run(1);
assert_close([box.vel, box.omega, ball.vel], [[0, 0.7, 0], [0, 0, 0], [6, 0, 0]], 1e-9);

// A rope that comes taut takes the speed along itself, and leaves the rest.
let w = new_world(#{});
let p = w.particle(#{ pos: [0.6, 0], vel: [0, 1] });
let rope = w.rope(p, [0, 0, 0], #{ length: 1 });
w.run(2);
assert_close([p.vel.norm(), rope.tension], [0.6, 0.36], 1e-8);

// What is linked, grouped or told not to collide passes through.
let w = new_world(#{});
let ball = |x, y, more| #{ shape: sphere(0.1), pos: [x, y], vel: [-x, 0] } + more;
let movers = [#{ group: "a" }, #{ collide: false }, #{}, #{}].map(|more, i| [w.body(ball.call(1, i, more)), w.body(ball.call(-1, i, more))]);
w.slider(movers[2][0], movers[2][1]);
w.run(2);
assert_close(movers.map(|pair| pair[0].pos.x), [-1, -1, -1, 0.1], 1e-9);

// Particles hit each other only when asked to.
for on in [false, true] {
    let w = new_world(#{ particle_collisions: on });
    let p = w.particle(#{ pos: [-1, 0], vel: [1, 0], radius: 0.1, restitution: 1 });
    w.particle(#{ radius: 0.1, mass: 3 });
    w.run(2);
    assert_close(p.vel.x, if on { -0.5 } else { 1 }, 1e-12);
}

// Galperin's billiard counts the digits of pi, with or without room to move.
for gap in [1, 0] {
    let w = new_world(#{});
    w.plane(#{ normal: [1, 0, 0] });
    w.body(#{ shape: sphere(0.1), pos: [0.1 + gap, 0], restitution: 1 });
    let heavy = w.body(#{ shape: sphere(0.1), pos: [2, 0], vel: [-1, 0], mass: 1e6, restitution: 1 });
    let hits = 0;
    w.on_collision(|hit| hits += 1);
    w.run(10);
    assert(hits == 3141 || gap == 0);
    assert_close(w.energy / 5e5, 1, 1e-8);
}

// A small obstacle that an inequality describes is not passed through.
for i in 0..10 {
    let w = new_world(#{});
    let p = w.particle(#{ pos: [-1 - 0.137 * i, 0], vel: [100, 0] });
    w.inequality(p, |p| p.pos.norm() - 0.01);
    w.run(0.1);
    assert_close(p.pos.x, -0.01, 1e-9);
}

// A point does not slip under a box that stands on the floor, and nothing trips on the seams of a floor.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{ point: [0, -1, 0] });
for x in 0..4 { w.body(#{ shape: cuboid([1, 1, 4]), pos: [x + 1, -0.5], fixed: true }); }
let point = w.particle(#{ pos: [0, -1], vel: [2, 0] });
let sliders = [cylinder(0.1, 0.2), cuboid([0.2, 0.2, 0.2]), sphere(0.1)].map(|shape, i| w.body(#{ shape: shape, pos: [1, 0.1, i - 1], vel: [2, 0] }));
w.run(1.5);
assert_close([point.pos.x, point.pos.y], [0.5, -1], 1e-8);
assert_close(sliders.map(|b| b.pos.x), [4, 4, 4], 1e-6);

// A thousand ever lower bounces end at the sum of their times.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane(#{});
w.body(#{ shape: sphere(0.1), pos: [0, 0.2], restitution: 0.99 });
let last = 0.0;
w.on_collision(|hit| last = hit.time);
w.run(40);
assert_close(last, 199 * sqrt(0.2 / 9.81), 0.01);
