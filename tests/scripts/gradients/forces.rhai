// Forces of each kind, against central differences.
import "../../modules/slopes" as slopes;
import "std/build" as build;

slopes::agree("drag", |x| {
    let w = slopes::world_with(#{});
    let c = x[0];
    let p = w.particle(#{ vel: [x[1], 5] });
    w.force(|p| -c * p.vel * p.vel.norm());
    w.run(1);
    p.pos
}, [0.1, 3]);

slopes::agree("array capture", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle();
    w.force(|p, t| [x[min(floor(t / 0.25), 3)], 0]);
    w.run(1);
    p.pos
}, [1, 2, 3, 4]);

slopes::agree("thrust until", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle();
    w.force(|p, t| if t < x[0] { vec3(x[1], 0, 0) } else { vec3(0, 0, 0) });
    w.run(1);
    p.pos
}, [0.4, 2]);

slopes::agree("zone", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ vel: [x[2], 0] });
    w.force(|p| if p.pos.x > x[0] { vec3(-x[1], 0, 0) } else { vec3(0, 0, 0) });
    w.run(1);
    p.pos
}, [0.4, 2, 1.5]);

slopes::agree("potential", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ pos: [1, 0], data: #{ q: x[1] } });
    let s = w.particle(#{pos: [0, 0.3], mass: x[2]});
    w.potential(p, |p| x[0] * p.data.q * distance(p.pos, s.pos) ** 3);
    w.run(1);
    [p.pos.x, s.pos.x, w.energy, w.momentum.x, w.center_of_mass.x, w.angular_momentum.z]
}, [1, 2, 3]);

slopes::agree("pair cutoff", |x| {
    let w = new_world(#{rtol: 1e-11});
    let ps = [0, 1, 2].map(|i| w.particle(#{ pos: [1.2 * i, 0.1 * i * i], vel: [-0.5 * i * x[2], 0] }));
    w.pair_force(#{ cutoff: x[1] }, |a, b| x[0] * (a.pos - b.pos));
    w.run(2);
    [ps[0].pos.x, ps[2].pos.y]
}, [0.3, 1.0, 1]);

slopes::agree("gravitation", |x| {
    let w = new_world(#{rtol: 1e-11});
    w.gravitation(#{ G: x[0], softening: x[2] });
    let a = w.particle(#{ mass: x[1] });
    let b = w.particle(#{ pos: [1, 0], vel: [0, 1.2] });
    w.run(3);
    b.pos
}, [1, 2, 0.1]);

slopes::agree("law", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ pos: [1, 0] });
    let s = w.spring(p, |t| [x[1] * sin(3 * t), 0], #{ law: |l, r| x[0] * (l - 0.5) ** 3 + 0.1 * r });
    w.run(1);
    [p.pos.x, s.length, s.tension, p.force.x, p.acceleration.y]
}, [10, 0.2]);

slopes::agree("variable", |x| {
    let w = slopes::world_with(#{});
    let fuel = w.variable(x[0], |w| -x[1]);
    let p = w.particle(#{ mass: |w| 1 + fuel.value });
    w.force(|p| [0, 30 * x[1]]);
    w.run(1);
    [p.pos.y, fuel.value, p.mass]
}, [2, 1]);

slopes::agree("curve anchor", |x| {
    let w = slopes::world_with(#{});
    let c = cubic_spline([[0, 0], [x[0], 0.2], [x[1], x[2]], [1, 0]], #{ times: [0, 0.3, 0.6, 1] });
    let p = w.particle(#{ pos: [0, -1] });
    w.spring(p, c, #{ k: 20, damping: 0.2 });
    w.run(1);
    p.pos + c.at(x[0])
}, [0.3, 0.5, 0.1]);

slopes::agree("curve force", |x| {
    let w = slopes::world_with(#{});
    let c = linear(x);
    let p = w.particle();
    w.force(|p, t| [c.at(2.5 * t) + c.at(0.5), 0]);
    w.run(1);
    p.pos
}, [0.3, 0.5, 0.1, 2]);

slopes::agree("cloth wind", |x| {
    let w = slopes::world_with(#{});
    let c = build::cloth(w, #{ rows: 3, cols: 3, k: x[0], damping: 0.1 });
    c.particles[0].fixed = true;
    w.wind(c.surface, |pos, t| [0, 0.3, x[1]], #{ density: x[2] });
    w.run(0.3);
    c.particles[8].pos
}, [50, 3, 1.2]);

slopes::agree("stiff", |x| {
    let w = slopes::world_with(#{rtol: 1e-9});
    let p = w.particle(#{ pos: [1, 0] });
    w.spring(p, [0, 0], #{ k: 1e6 * x[0], damping: 1e5 * x[1], rest: 0.9 });
    w.run(1);
    p.pos
}, [1, 1]);

slopes::agree("keys at another speed", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle();
    let keys = linear([[1, 0], [2, 0], [1, 0]]);
    w.spring(p, |t| keys.at(x[0] * t), #{ k: 3, damping: 2 });
    w.run(2);
    p.pos
}, [0.7]);

slopes::agree("a table that loops", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ vel: [x[0], 0] });
    let saw = linear([0, 1], #{ outside: "loop" });
    w.force(|p| [saw.at(p.pos.x), 0]);
    w.run(2);
    p.pos
}, [0.7]);

slopes::agree("many particles", |x| {
    let w = new_world(#{ integrator: "rk4", gravity: [0, -9.81] });
    let ps = [];
    for i in 0..24 { ps.push(w.particle(#{ pos: [i, 0], vel: [0.1 * i, 0], mass: x[0] + i % 2, data: #{ q: x[1] * i } })); }
    for i in 1..24 { w.spring(ps[i], ps[i - 1], #{ k: 9 * x[0], damping: x[1] }); }
    w.force(|p, t| -x[2] * p.vel.norm() * p.vel + vec3(p.mass * sin(x[1] * t), 0, 0));
    w.potential(ps.extract(2), |p| p.data.q * p.pos.y ** 2 * p.pos.x / 100);
    w.run(x[3]);
    ps[5].pos + ps[23].vel
}, [1, 0.3, 0.2, 0.305]);
