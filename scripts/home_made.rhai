// Two integrators written in the script, which work wherever a built-in one does.
// Try `sprung compare example:home_made --integrators ralston,drift_kick_drift,heun`.
stepper("ralston", |f, t, y, h| {
    let k1 = f.call(t, y);
    let k2 = f.call(t + 2 / 3 * h, y + 2 / 3 * h * k1);
    y + h * (k1 + 3 * k2) / 4
});
stepper("drift_kick_drift", |accel, t, x, v, h| {
    let middle = x + h / 2 * v;
    let v_next = v + h * accel.call(t + h / 2, middle, v);
    [middle + h / 2 * v_next, v_next]
});

world.integrator = "drift_kick_drift";
world.gravity = [0, -9.81, 0];
let bob = world.particle(#{ name: "bob", pos: [1, 0] });
world.spring(bob, [0, 0], #{ k: 40 });
