// What holds under every integrator.
stepper("kick", |accel, t, x, v, h| { let u = v + h * accel.call(t, x, v); [x + h * u, u] });
let gauss = runge_kutta(#{ a: [[1 / 4, 1 / 4 - sqrt(3) / 6], [1 / 4 + sqrt(3) / 6, 1 / 4]], b: [1 / 2, 1 / 2] });
let methods = integrators().map(|method| method.name).filter(|name| name != "rapier");
methods.append(["auto", "kick", gauss]);

for method in methods {
    let w = new_world(#{ integrator: method, dt: 0.004, gravity: [0, -1, 0] });
    let bob = w.particle(#{ name: "bob", pos: [1, 0] });
    w.spring(bob, [0, 0], #{ k: 9, rest: 0, damping: 0.1 });
    let clock = w.variable(0, || 1);
    if method != "taylor" { w.animate(w.particle(), #{ pos: |t| [sin(9 * t), 0] }); }

    // Frames, events that only look, forks and the ends of runs change no bits.
    let plain = w.fork();
    plain.run(1);
    w.data.crossings = 0;
    w.when(|| bob.pos.x - 0.5, |w| w.data.crossings += 1);
    w.probe("x", || bob.pos.x);
    w.run(0.5);
    let copy = w.fork();
    w.run(0.5);
    copy.step(125);
    assert(bob.pos == plain["bob"].pos && bob.pos == copy["bob"].pos, `${method}`);
    assert_close([clock.value, w.data.crossings, copy.data.crossings], [1, 1, 1], 1e-12);

    // A change of a captured variable, or of the state, counts from that moment.
    let w = new_world(#{ integrator: method, dt: 0.01 });
    let push = 0.0;
    let cart = w.particle();
    w.force(|p| [push, 0]);
    w.run(1);
    push = 2.0;
    let copy = w.fork();
    w.run(1);
    copy.run(1);
    cart.vel.x -= 1;
    w.after(0.123, || push = 0.0);
    w.run(1);
    assert_close([copy.momentum.x, cart.vel.x], [2, 1.246], 1e-9);

    // A motion that has died away stays solved, also at 0 between large forces.
    let w = new_world(#{ integrator: method, dt: 0.02, gravity: [0, -9.81, 0] });
    let weight = w.particle(#{ pos: [0, 1e-9] });
    w.spring(weight, [0, 1.0981], #{ k: 100, damping: 10, rest: 1 });
    w.run(8);
    assert_close(weight.pos.y, 0, 1e-9);

    // A ball bounces at the floor, and a limit holds a spring that is too soft.
    let w = new_world(#{ integrator: method, dt: 0.002, gravity: [0, -2, 0] });
    let ball = w.particle(#{ pos: [0, 1] });
    w.when(|| ball.pos.y, |w| { ball.vel.y *= -0.5; w.data.last = w.time; });
    let spring = w.spring(w.particle(#{ pos: [0, -1] }), [0, 0], #{ k: 1, max_stretch: 0.1 });
    w.run(2.6);
    assert_close(w.data.last, 2.5, 0.02);
    assert_close([spring.length, spring.a.vel.y], [1.1, 0], 1e-9);
    // Euler gains as much in a step as the last bounces lose.
    if method == "euler" { w.run(1) } else { assert_throws(|| w.run(1), "accumulate") }
    assert(ball.pos.y > -1e-4, `${method}`);
}
