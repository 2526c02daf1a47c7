// An error's advice fits the scene.

fn message(w) {
    try { w.run(0.1); } catch (error) { return `${error}`; }
    throw "the run should fail";
}

// A straight chain whose end is pushed along it has no motor to blame.
let w = new_world(#{ gravity: [0, -1, 0] });
let ends = [w.particle(#{ fixed: true }), w.particle(#{ pos: [2, 0] })];
let middle = w.particle(#{ pos: [1, 0] });
for end in ends { w.rod(end, middle); }
w.animate(ends[1], #{ pos: |t| [2 - t, 0] });
let text = message(w);
assert(text.contains("a little bent") && !text.contains("motor"), text);

// A welded body on a motor has.
let w = new_world(#{});
let wheel = w.body();
w.weld(wheel);
w.hinge(wheel, #{ motor: #{ speed: 1 } });
assert(message(w).contains("`max_force`"));

// The bound on dt is 2 / √(k / m) = 0.00199, which must not be shown as dt itself.
let w = new_world(#{ integrator: "symplectic_euler", dt: 0.002 });
w.spring(w.particle(#{ pos: [1, 0] }), [0, 0], #{ k: 1.01e6, rest: 0 });
assert_throws(|| w.run(100), "needs dt < 0.0019 with symplectic_euler, and dt is 0.002");
