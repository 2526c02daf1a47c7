// Hooks, probes and copies of a world, against central differences.
import "../../modules/slopes" as slopes;

slopes::agree("every", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle();
    w.data.u = 0.0;
    w.force(|p| [world.data.u, 0]);
    w.every(x[1], |w| { w.data.u = x[0] * (1 - p.pos.x) - p.vel.x; });
    w.run(1);
    p.pos
}, [5, 0.13]);

slopes::agree("after", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle();
    w.after(x[0], || p.apply_impulse([x[1], 1]));
    w.after(x[2], || { p.vel.x *= 2; });
    w.run(1);
    p.pos
}, [0.3, 2, 0.6]);

slopes::agree("on_step sum", |x| {
    let w = new_world(#{ integrator: "rk4", dt: 0.01 });
    let p = w.particle(#{ pos: [1, 0] });
    w.spring(p, [0, 0], #{ k: x[0], rest: 0, damping: x[1] });
    let cost = 0.0;
    w.on_step(|| { cost += p.pos.x ** 2; });
    w.run(1);
    cost
}, [5, 0.4]);

slopes::agree("probe", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ pos: [1, 0] });
    w.spring(p, [0, 0], #{ k: x[0], damping: x[1] });
    w.probe("x", || p.pos.x);
    w.probe("v", || p.vel);
    w.run(1);
    let r = w.recorded("x").values;
    [sum(r), r[10], sum(w.recorded("v").values).y]
}, [5, 0.4]);

slopes::agree("probe rk4", |x| {
    let w = new_world(#{integrator: "rk4", dt: 0.01});
    let p = w.particle(#{ pos: [1, 0] });
    w.spring(p, [0, 0], #{ k: x[0], rest: 0.5, damping: x[1] });
    w.probe("x", || p.pos.x);
    w.run(1);
    sum(w.recorded("x").values)
}, [5, 0.4]);

slopes::agree("when", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ pos: [0, x[0]], vel: [1, 0] });
    let times = [];
    w.when(|| p.pos.y - x[2], #{ direction: -1 }, |w| { p.vel.y *= -x[1]; times.push(w.time); });
    w.run(1.3);
    [p.pos.y, times[0], times[1]]
}, [1, 0.8, 0.1]);

slopes::agree("when euler", |x| {
    let w = new_world(#{ integrator: "euler", dt: 0.01, gravity: [0, -9.8] });
    let p = w.particle(#{ pos: [0, x[0]], vel: [1, 0] });
    w.data.log = [];
    w.when(|| p.pos.y - x[1], |w| w.data.log.push(w.time));
    w.run(1);
    [p.pos.y, w.data.log[0]]
}, [1, 0.1]);

slopes::agree("collision hook", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ restitution: x[1], friction: 0.2, normal: [x[2], 1] });
    let p = w.body(#{ shape: sphere(x[3]), pos: [0, x[0]], vel: [1, 0] });
    let out = [];
    w.on_collision(|h| out.append([h.time, h.impulse, h.point.x, h.normal.x, h.friction_impulse.x]));
    w.run(0.7);
    out.push(p.omega.z);
    out
}, [1, 0.8, 0.1, 0.1]);

slopes::agree("fork", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ name: "p", vel: [x[0], 0] });
    let s = w.spring(p, [0, 1], #{ k: 3 });
    w.run(0.3);
    let snap = w.snapshot();
    let c = w.fork();
    c["p"].mass = x[1];
    c.run(0.3);
    s.k = x[1];
    w.run(0.2);
    let a = p.pos;
    w.restore(snap);
    w.gravity = [x[1], 0];
    w.step(10);
    a + p.pos + c["p"].pos
}, [1, 2]);

slopes::agree("interp", |x| {
    let m = matrix([[x[0], 1], [2, x[1]]]);
    let v = vec3(x[0], 1, 2);
    v.y = x[1] ** 2;
    let a = [x[0], 3, x[1]];
    a.sort();
    let o = #{ a: x[0] };
    o.a += m[0][0];
    (solve(m, [1, 2])[0] + v.norm() + a[0] * o.a + x[0].fraction)
}, [0.7, 1.2]);

slopes::agree("power, work and contacts", |x| {
    let w = slopes::world_with(#{ track_work: true });
    w.plane(#{ friction: x[0], normal: [0.1, 1] });
    let p = w.particle(#{ vel: [3, -0.3], mass: x[1] });
    w.spring(p, |t| [x[2] * t, 1], #{ k: 4, damping: 0.5 });
    w.after(0.1, || p.apply_impulse([1, -0.1]));
    w.probe("work", |w| w.work);
    w.run(0.3);
    let touch = p.contacts[0];
    [w.power, w.work, sum(w.recorded("work").values), touch.normal_force, touch.friction_force.x, touch.point.x]
}, [0.3, 2, 1]);
