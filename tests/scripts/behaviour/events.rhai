// A fork that one event makes still gets the others of that moment.
let w = new_world();
let ball = w.particle(#{ name: "ball", vel: [1, 0] });
let copy;
w.when(|| ball.pos.x - 0.5, #{ once: true }, |w| copy = w.fork());
w.when(|| 2 * ball.pos.x - 1, || ball.vel.x = -1);
w.run(1);
copy.run(0.5);
assert_close([ball.pos.x, copy["ball"].pos.x], [0, 0], 1e-12);

// An action that changes no force leaves the trajectory alone.
let w = new_world(#{ integrator: "euler" });
let bob = w.particle(#{ name: "bob", pos: [1, 0] });
w.spring(bob, [0, 0], #{ k: 9, rest: 0 });
let plain = w.fork();
w.when(|| bob.pos.x, |w| { bob.color = "red"; bob.data.seen = w.time; });
w.run(1);
plain.run(1);
assert(bob.pos == plain["bob"].pos);
assert_close(bob.data.seen, PI / 6, 1e-3);

// A mass may follow another, in either order, but not itself.
let w = new_world();
let fuel = w.variable(1, || 1);
let a = w.particle();
let b = w.particle();
a.mass = || 2 * b.mass;
b.mass = || fuel.value;
w.force(a, |p| [1, 0]);
w.run(5);
assert_close([a.vel.x, a.mass], [ln(6) / 2, 12], 1e-7);
fuel.value = 3;
assert_close(a.mass, 6, 0);
assert_throws(|| { b.mass = || a.mass; w.step(); }, "itself");

// A spring that breaks takes its event along.
let w = new_world(#{ gravity: [0, -1, 0] });
let weight = w.particle(#{ pos: [0, -1] });
let spring = w.spring(weight, [0, 0], #{ k: 1 });
w.when(|| spring.tension - 1, |w| w.remove(spring));
w.run(PI / 2 + 1);
assert_close(weight.vel.y, -2, 1e-7);

// No method lets a ball sink through the floor unannounced.
for method in integrators().filter(|method| method.name != "rapier") {
    for restitution in [0.01, 0.5, 0.9] {
        let bounce = #{ when: |t, y| y[0], direction: -1, action: |t, y| [y[0], -restitution * y[1]] };
        let height = 0;
        try {
            height = solve_ode(|t, y| [y[1], -9.81], [1, 0], [0, 10], #{ method: method.name, events: [bounce] }).last[0];
        } catch (error) {
            assert(error.contains("accumulate"), error);
        }
        assert(height > -1e-3, `${method.name} with ${restitution}`);
    }
}
let ricochet = |t, y| [y[0], y[1] - 1.5 * y[1].dot(y[0]) * y[0]];
let bowl = #{ events: [#{ when: |t, y| y[0].norm_squared() - 1, direction: 1, action: ricochet }] };
assert_throws(|| solve_ode(|t, y| [y[1], [0, -9.81]], [vec3(0.5, 0, 0), vec3(0, 0, 0)], [0, 9], bowl), "accumulate");

// A function that leaves zero flat has not crossed it, and one that is only rounding ends no run.
for method in integrators().filter(|method| method.name != "rapier") {
    let w = new_world(#{ integrator: method.name });
    let p = w.particle();
    w.force(p, |p, t| [0, t * t]);
    w.when(|| p.pos.y, |w| w.stop());
    let moon = w.particle(#{ pos: [1, 0], vel: [0, 1] });
    w.force(moon, |p| -p.pos / p.pos.norm() ** 3);
    w.when(|| moon.pos.dot(moon.vel), || ());
    w.run(2);
    assert(w.time == 2, method.name);
}

// A gate may slow a body ever so much, and elastic bounces may crowd for a while: these number pi.
let gate = #{ when: |t, y| y[0] - 100, action: |t, y| [y[0], 1e-6] };
assert_close(solve_ode(|t, y| [y[1], 0], [0, 2], [0, 1050], #{ events: [gate] }).last[0], 100.001, 1e-9);
let wall = #{ when: |t, y| y[0], direction: -1, action: |t, y| [y[0], y[1], -y[2], y[3]] };
let hit = #{ when: |t, y| y[1] - y[0], direction: -1, action: |t, y| {
    let common = (y[2] + 1e6 * y[3]) / (1 + 1e6);
    [y[0], y[1], 2 * common - y[2], 2 * common - y[3]]
} };
assert(solve_ode(|t, y| [y[2], y[3], 0, 0], [1, 2, 0, -1], [0, 100], #{ events: [wall, hit] }).events.len() == 3141);

// A ball at rest on the floor lands again after the least of hops.
let w = new_world();
let ball = w.particle();
w.when(|| ball.pos.y, |w| w.stop());
w.run(100);
w.gravity = [0, -2];
ball.vel.y = 1e-3;
w.run(100);
assert_close(w.time, 100.001, 1e-9);
