// The closure of a derivative may write to the world, which is left as it is at x.
let p = world.particle(#{ pos: [5, 5], name: "p" });
world.spring(p, [0, 0], #{ k: 4, rest: 0 });
assert_close(jacobian(|x| { p.pos = x; p.acceleration }, vec3(1, 0, 0)), -4 * identity(3), 1e-9);
assert_close(p.pos, [1, 0, 0], 0);
assert_close(hessian(|x| { p.pos = x; world.energy }, vec3(1, 0, 0)), 4 * identity(3), 1e-6);
assert(check_derivative(|x| { p.pos = x; world.energy }, |x| 4 * x, vec3(1, 0, 0)) < 1e-9);

// It may run a fork: x = cos 2t + v sin(2t) / 2.
let reach = |v| { let w = world.fork(); w["p"].vel = [v, 0]; w.run(0.5); w["p"].pos.x };
assert_close(derivative(reach, 1), sin(1) / 2, 1e-5);

// One that carries on from its last call, or is random, has no derivative.
assert_throws(|| derivative(|v| { p.vel = [v, 0]; world.run(0.1); p.pos.x }, 1), "fork");
assert_throws(|| derivative(|x| x + random(), 1), "random");

// Within a force it still may not write.
let w = new_world();
let q = w.particle();
assert_throws(|| { w.force(|b| gradient(|x| { q.pos = x; x.norm() }, b.pos)); w.run(0.1); }, "cannot write");
