// A handle belongs to its world and its timeline.
let a = world.particle(#{ name: "a", data: #{ charge: 2 } });
let copy = world.fork();
assert_throws(|| copy.remove(a), "another world");
assert_throws(|| new_world().spring(a, [0, 0], #{ k: 1 }), "another world");
let saved = world.snapshot();
let lost = world.particle();
world.restore(saved);
let next = world.particle();
assert(next.id == 1 && lost.removed && next != lost && world["a"] == a);

// Properties are written by part, and a refused value changes nothing.
world["a"].pos.y = 2;
a.data.charge += 1;
assert_throws(|| a.mass = 0, "mass");
assert_throws(|| a.force.x = 1, "only be read");
assert_throws(|| a.masss, "mass");
assert_throws(|| world.gravty = [0, 1, 0], "gravity");
assert_throws(|| world.particle(#{ name: "a" }), "name");
assert_close([a.pos.y, a.data.charge, a.mass, world.bodies.len()], [2, 3, 1, 2], 0);

// A body takes its springs with it, and its id is not given out again.
let spring = world.spring(a, next, #{ k: 1, rest: 1 });
assert_close([spring.length, spring.tension], [2, 1], 0);
world.remove(next);
assert_throws(|| spring.length, "removed");
assert(world.particle().id == 2 && world.potential_energy == 0);

// A captured body can be asked for the force that reads it, and a world can capture itself.
world.force(|p| a.pos - p.pos + [1, 0]);
assert_close(a.force, [1, 0, 0], 0);
let w = new_world();
let p = w.particle();
w.force(|p| [w.time, 0]);
let future = w.fork();
future.run(2);
assert_close([future.bodies[0].vel.x, p.vel.x], [2, 0], 1e-12);

// Forces and probes only read.
for law in [|p| { p.vel = [0, 0]; [0, 0] }, |p| { world.data.x = 1; [0, 0] }, |p| { world.particle(); [0, 0] }] {
    let w = new_world();
    w.particle();
    w.force(law);
    assert_throws(|| w.step(), "cannot write");
}
let w = new_world();
w.particle();
w.force(|p| [random(), 0]);
assert_throws(|| w.step(), "noise");
