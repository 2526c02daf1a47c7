// Hooks fire by their time, and at one time in order of creation, whichever others have been removed.
let fired = [];
let hooks = [];
for i in 0..60 { hooks.push(world.after((7 * i % 20) / 16, || fired.push(i))); }
for i in 0..60 { if i % 3 != 0 { world.remove(hooks[i]); } }
assert_throws(|| hooks[1].enabled, "removed");
world.run(2);
let expected = [];
for time in 0..20 { for i in range(0, 60, 3) { if 7 * i % 20 == time { expected.push(i); } } }
assert(fired == expected);

// A probe's name is free again once it is removed.
world.remove(world.probe("x", || 1));
world.probe("x", || 2);
assert_throws(|| world.probe("x", || 3), "another probe");

// The force of a body that has expired may still be switched and removed.
let w = new_world();
let forces = [];
w.every(0.25, |w| forces.push(w.force(w.particle(#{ lifetime: 0.6 }), |p| [1, 0])));
w.run(1.1);
assert_close(w.momentum, [0.1 + 0.35, 0, 0], 1e-12);
for force in forces { force.enabled = false; }
w.remove(forces);
