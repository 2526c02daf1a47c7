// In a world too, each fixed method has its stated order, on a damped and driven oscillator whose solution is x = sin t.
fn miss(method, dt) {
    let w = new_world(#{ integrator: method, dt: dt });
    let p = w.particle(#{ vel: [1, 0] });
    w.force(|p, t| -2 * p.pos - 0.5 * p.vel + [sin(t) + 0.5 * cos(t), 0]);
    w.run(1);
    hypot(p.pos.x - sin(1), p.vel.x - cos(1))
}

for method in integrators().filter(|method| !method.adaptive && method.name != "rapier") {
    assert_close(log2(miss(method.name, 0.02) / miss(method.name, 0.01)), method.order, 0.1);
}

// Frames between steps are as good as rk4's steps.
let w = new_world(#{ integrator: "RK4", dt: 0.05, fps: 37 });
let p = w.particle(#{ vel: [1, 0] });
w.spring(p, [0, 0], #{ k: 1, rest: 0 });
w.probe("x", || p.pos.x);
w.run(2);
let trace = w.recorded("x");
assert_close(trace.t, linspace(0, 2, 75), 1e-15);
assert_close(trace.values, trace.t.map(|t| sin(t)), 2e-7);
