// A derivative is whole, or it is by differences; and "exact" says why.
let exact = #{ method: "exact" };
let scene = |add| |x| {
    let w = new_world();
    let p = w.particle(#{ vel: [x, 0] });
    add.call(w, p, x);
    w.run(0.5);
    p.pos.x
};
let uncompiled = scene.call(|w, p, x| w.force(|p| { try { -p.vel } catch { 0 } }));
assert_throws(|| derivative(uncompiled, 1, exact), "does not compile");
assert_close(derivative(uncompiled, 1), 1 - exp(-0.5), 1e-6);
assert_throws(|| derivative(scene.call(|w, p, x| { w.dt = 0.01 * x; }), 1, exact), "dt");
assert_throws(|| root(|x| uncompiled.call(x) - 1, #{ start: 1, exact: true }), "does not compile");
let found = root(|x| uncompiled.call(x) - 1, #{ start: 1 });
assert(!found.exact && found.converged);
assert_close(found.x, 1 / (1 - exp(-0.5)), 1e-6);

// A number that passes through text loses its derivative.
assert_throws(|| derivative(scene.call(|w, p, x| { p.pos.x = parse_float(`${x}`); }), 1, exact), "exact");

// So does a jump that no comparison marks: here the force turns over with the velocity.
let turning = scene.call(|w, p, x| w.force(|p| -normalize(p.vel) - vec3(3, 0, 0)));
assert_throws(|| derivative(turning, 1, exact), "jumps");
assert_close(derivative(turning, 1), 1 / 4 + 2 * (0.5 - 1 / 4) / 4, 1e-5);
let well = scene.call(|w, p, x| w.force(|p| [-(p.pos.x - 0.1) / abs(p.pos.x - 0.1), 0]));
assert_throws(|| derivative(well, 1, exact), "jumps");
