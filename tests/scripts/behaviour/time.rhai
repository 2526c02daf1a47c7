// Many short runs stay on the grid of steps, and `on_step` fires once for each `dt`.
let w = new_world(#{ integrator: "rk4", dt: 0.1 });
w.data.steps = 0;
w.on_step(|w| w.data.steps += 1);
w.every(0.25, || ());
for i in 0..1000 { w.run(0.1); }
assert_close([w.time, w.data.steps], [100, 1000], 1e-12);
assert(w.stats.steps == 1200);
w.run(0.03);
w.step();
assert_close(w.time, 100.13, 1e-12);

// The frame rate never changes the physics, and drawing lags by one step.
let ends = [1 / 30, 1 / 144, 0.25].map(|frame| {
    let w = new_world(#{ gravity: [0, -1, 0], integrator: "euler" });
    let p = w.particle(#{ vel: [1, 0] });
    for i in 0..round(1 / frame).to_int() { w.advance(frame); }
    w.advance(0.004);
    assert_close(p.drawn_pos.x, 0.994, 1e-12);
    p.pos
});
assert(ends[0] == ends[1] && ends[1] == ends[2]);

// `stop` ends the run at the hook's time, and clamped frames end steps.
let w = new_world(#{ integrator: "rk4", dt: 0.1, fps: 4, sampling: "clamp" });
w.after(0.77, || w.stop());
w.run(INF);
assert_close([w.time, w.stats.steps], [0.77, 10], 0);

// An expiry that matters ends a step: the spring pulls for exactly 0.123 s.
let w = new_world(#{ integrator: "rk4", dt: 0.1 });
let p = w.particle(#{});
w.spring(p, w.particle(#{ pos: [1, 0], fixed: true, lifetime: 0.123 }), #{ law: |length, rate| 1 });
w.run(1);
assert_close(p.vel.x, 0.123, 1e-15);

// Runs that could never end are refused.
assert_throws(|| new_world(#{ integrator: "rk4", dt: 1e-300 }).run(1), "dt");
assert_throws(|| { let w = new_world(); w.on_step(|w| w.step()); w.step(); }, "inside its own run");
fn again(w) { w.after(0, |w| again(w)); }
assert_throws(|| { let w = new_world(); again(w); w.step(); }, "time does not pass");
assert_throws(|| { let w = new_world(); w.every(1e-300, || ()); w.run(1); }, "period");

// So does one that a force only counts.
let w = new_world(#{ integrator: "rk4", dt: 0.1 });
let p = w.particle();
w.particle(#{ lifetime: 0.55 });
w.force(p, |p| [world.bodies.len(), 0]);
w.run(1);
assert_close(p.vel.x, 1.55, 1e-14);

// A fork that one `on_step` hook makes still gets the others of that step.
let w = new_world();
let copy;
w.data.count = 0;
w.on_step(|w| if w.time < 0.015 { copy = w.fork(); });
w.on_step(|w| w.data.count += 1);
w.step(2);
copy.step();
assert(copy.data.count == 2);

// A force need not make sense after its body's end.
let w = new_world(#{ integrator: "rk4" });
w.particle(#{ lifetime: 0.015625 });
w.force(|p| [sqrt(p.lifetime - p.age), 0]);
w.run(0.05);
assert(w.bodies == []);
