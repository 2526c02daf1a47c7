// Joints of each kind, against central differences.
import "../../modules/slopes" as slopes;

slopes::agree("hinges", |x| {
    let w = slopes::world_with(#{});
    let a = w.body(#{ shape: cuboid([x[0], 0.1, 0.1]), pos: [x[0] / 2, 0], mass: x[1] });
    let b = w.body(#{ shape: cuboid([0.5, 0.1, 0.1]), pos: [x[0] + 0.25, 0] });
    let j = w.hinge(a, #{ point: [0, 0], axis: [0, x[3], 1], effort: x[2] });
    let k = w.hinge(b, a, #{ point: [x[0], 0] });
    w.run(1);
    [j.angle, k.angle, k.speed, j.force.y, j.torque.x]
}, [1, 2, 0, 0.1]);

slopes::agree("limit motor", |x| {
    let w = slopes::world_with(#{});
    let a = w.body(#{ shape: cuboid([1, 0.1, 0.1]), pos: [0.5, 0] });
    let j = w.hinge(a, #{ point: [0, 0], limits: [-x[0], 2] });
    let c = w.body(#{ pos: [3, 0] });
    let s = w.slider(c, #{ axis: [1, 0.2], motor: #{ speed: x[1], max_force: x[2] } });
    w.run(1);
    [j.angle, s.offset]
}, [0.7, 1, 5]);

slopes::agree("rope", |x| {
    let w = slopes::world_with(#{});
    let a = w.particle(#{ pos: [0.5, 0], vel: [x[1], 0] });
    let r = w.rope(a, [0, 0], #{ length: x[0] });
    w.run(1);
    [a.pos.x, a.pos.y, r.tension]
}, [1, 0.5]);

slopes::agree("ball weld", |x| {
    let w = slopes::world_with(#{});
    let a = w.body(#{ shape: ellipsoid([0.2, 0.1, x[0]]), pos: [0.5, 0], omega: [x[1], 0, 0] });
    let b = w.body(#{ pos: [1, 0], inertia: [0.1, x[2], 0.12], omega: [x[1], 0, 0] });
    w.ball_joint(a, #{ point: [0, 0] });
    w.weld(b, a);
    w.run(0.7);
    b.at([0, 0.1, 0]).pos
}, [0.15, 5, 0.11]);

slopes::agree("constraint", |x| {
    let w = slopes::world_with(#{});
    let a = w.particle(#{ pos: [1, x[0]] });
    w.constraint(a, |p| p.pos.y - x[0] * p.pos.x ** 2);
    w.run(1);
    a.pos
}, [0.5]);

slopes::agree("bead bezier", |x| {
    let w = slopes::world_with(#{});
    let c = bezier([[0, 1], [x[0], x[1]], [x[2], x[3]], [2.2, 0]]);
    let p = w.particle(#{ pos: [0, 1] });
    w.bead(p, c);
    w.when(|| p.pos.x - 2, || w.stop());
    w.run(5);
    w.time
}, [0.1, 0.2, 1, -0.1]);

slopes::agree("bead ring", |x| {
    let w = slopes::world_with(#{ gravity: [0, -x[0]] });
    let c = parametric(|u| [cos(u), 0.7 * sin(u), 0.1 * sin(2 * u)], [0, 2 * PI]);
    let p = w.particle(#{ pos: [1, 0], vel: x[1] * normalize(vec3(0, 0.7, 0.2)) });
    let b = w.bead(p, c);
    w.force(|p| -x[2] * p.vel);
    w.run(1.5);
    [p.pos.x, p.pos.y, b.offset, b.speed, b.force.y]
}, [9.8, 1, 0.1]);

slopes::agree("equilibrium", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle(#{ pos: [0.5, -1], mass: x[1] });
    let q = w.particle(#{ pos: [1.2, -1] });
    w.spring(p, [0, 0], #{ k: x[0], rest: 1 });
    let r = w.rod(p, q, #{});
    w.spring(q, [x[2], 0], #{ k: 50, rest: 1 });
    w.equilibrium();
    [p.pos.x, p.pos.y, q.pos.y, r.tension]
}, [40, 1, 2]);

slopes::agree("a rod on keys", |x| {
    let w = slopes::world_with(#{});
    let p = w.particle();
    w.rod(p, linear([[0, 1], [x[0], 1], [0, 1]]));
    w.run(1.5);
    p.pos
}, [0.7]);

slopes::agree("a capsule", |x| {
    let w = slopes::world_with(#{});
    w.plane(#{ point: [0, -0.4], restitution: 0.5 });
    let pole = w.body(#{ shape: capsule(x[0], x[1]), density: 100, pos: [0.4, 0], rot: rotation([0, 0, 1], PI / 2) });
    w.hinge(pole, #{ point: [0, 0] });
    w.run(0.3);
    [pole.pos.y, pole.mass, pole.inertia[1][1]]
}, [0.1, 0.6]);
