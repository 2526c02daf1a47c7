// Shapes, materials, and who collides with whom.
fn floored(material) {
    let w = new_world(#{ gravity: [0, -9.81, 0], integrator: "rapier" });
    w.plane(material);
    w
}

// Every shape rests at the height of its centre of mass, and the floor bears its weight.
let w = floored(#{ friction: 0.5 });
let cube = cuboid([0.4, 0.4, 0.4]);
let trials = [
    [sphere(0.3), 0.3], [cuboid([1, 0.4, 0.6]), 0.2], [capsule(0.2, 0.4), 0.4], [cylinder(0.4, 0.6), 0.3], [cone(0.4, 0.8), 0.2],
    [convex([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]), 0.25],
    [compound([#{ shape: cube, pos: [-0.4, 0] }, #{ shape: cube, pos: [0.4, 0] }, #{ shape: cube, pos: [0, 0.6] }]), 0.4],
];
let bodies = trials.map(|trial, i| w.body(#{ shape: trial[0], pos: [3 * i, trial[1] + 0.05], mass: 2 }));
w.run(1);
for (b, i) in bodies {
    assert_close(b.pos.y, trials[i][1], 1e-3);
    assert_close(b.contacts.reduce(|sum, it| sum + it.normal_force * it.normal, vec3(0, 0, 0)), [0, 2 * 9.81, 0], 0.05);
}

// A particle slides v² / 2μg. A friction that one side sets is used, and two give their geometric mean.
for trial in [[#{}, [0.5, 0.5, 0.2], [0.5, 0.5, 0.2]], [#{ friction: 0.8 }, [(), 0.2, 0.8], [0.8, 0.4, 0.8]], [#{ friction: 0.8 }, [0.2, 0.45], [0.4, 0.6]]] {
    let w = floored(trial[0]);
    let ps = trial[1].map(|mu| w.particle(if mu == () { #{ vel: [3, 0] } } else { #{ vel: [3, 0], friction: mu } }));
    w.run(2);
    assert_close(ps.map(|p| p.pos.x), trial[2].map(|mu| 9 / (2 * mu * 9.81)), 0.01);
}

// A ball that slides ends up rolling at 5/7 of its speed, also in the plane, where it keeps its z.
for planar in [false, true] {
    let w = floored(#{ friction: 0.5 });
    w.planar = planar;
    let ball = w.body(#{ shape: sphere(0.25), pos: [0, 0.25, 2], vel: [1.4, 0] });
    w.step();
    assert_close(ball.contacts[0].friction_force, [-0.5 * 9.81, 0, 0], 0.2);
    w.run(1);
    assert_close([ball.vel.x, ball.omega.z, ball.pos.z], [1, -4, 2], 0.01);
}

// In the plane, a blow off to the side leaves both in their planes.
let w = new_world(#{ integrator: "rapier", planar: true });
let a = w.body(#{ shape: sphere(0.5), vel: [1, 0] });
let b = w.body(#{ shape: sphere(0.5), pos: [2, 0, 0.6] });
w.run(3);
assert([a.pos.z, a.vel.z, b.pos.z, b.vel.z] == [0.0, 0.0, 0.6, 0.0]);
assert_close(a.vel.x + b.vel.x, 1, 1e-9);
assert(b.vel.x >= 0.5);

// Each impact is heard of once, with the impulse (1 + e) m v, whenever in a step it comes.
for e in [0, 0.5] {
    for i in 0..8 {
        let w = new_world(#{ integrator: "rapier" });
        w.data.hits = [];
        w.plane(#{ name: "floor", restitution: e });
        let ball = w.body(#{ shape: sphere(0.1), pos: [0, 0.5 + i * 0.005], vel: [0, -4], mass: 3, name: "ball" });
        w.on_collision(|hit| world.data.hits.push([hit.time, hit.impulse, hit.normal.y, hit.point.y]));
        w.run(0.5);
        assert(w.data.hits.len() == 1);
        assert_close(w.data.hits[0], [0.11, (1 + e) * 12, 1, 0], 0.03);
        assert_close(ball.vel.y, 4 * e, 1e-3);
    }
}

// A fast particle does not pass through a thin plate, fixed or free.
for fixed in [true, false] {
    let w = new_world(#{ integrator: "rapier" });
    let plate = w.body(#{ shape: cuboid([0.02, 1, 1]), pos: [5.3, 0], fixed: fixed });
    let shot = w.particle(#{ vel: [100, 0] });
    w.run(0.2);
    assert_close(shot.vel.x, if fixed { 0 } else { 50 }, 0.01);
    assert(shot.pos.x < plate.pos.x);
}

// Each pair meets head on, unless something lets it pass.
fn collides(a, b, particle_collisions, link) {
    let w = new_world(#{ integrator: "rapier", particle_collisions: particle_collisions });
    let both = [a + #{ vel: [1, 0] }, b + #{ pos: [1, 0] }].map(|it| if "shape" in it { w.body(it) } else { w.particle(it) });
    link.call(w, both[0], both[1]);
    w.run(1.5);
    both[1].vel.x > 0.4
}
let solid = #{ shape: sphere(0.2) };
let grain = #{ radius: 0.2 };
let free = |w, a, b| ();
assert(collides(solid, solid, false, free) && collides(#{}, solid, false, free) && collides(grain, grain, true, free));
assert(!collides(grain, grain, false, free) && !collides(#{}, grain, true, free));
assert(!collides(solid + #{ collide: false }, solid, false, free));
assert(!collides(solid + #{ group: "a" }, solid + #{ group: "a" }, false, free));
assert(collides(solid + #{ group: "a" }, solid + #{ group: "b" }, false, free));
assert(collides(solid, solid, false, |w, a, b| w.spring(a, b, #{ k: 0 })));
assert(collides(solid, solid, false, |w, a, b| w.rope(a, b, #{ length: 5 })));
assert(!collides(solid, solid, false, |w, a, b| w.slider(a, b, #{ axis: [1, 0, 0] })));

// A bat at 2 m/s sends an elastic ball off at 4, and a turntable carries a box round.
let w = new_world(#{ integrator: "rapier" });
let bat = w.body(#{ shape: cuboid([0.2, 1, 1]), restitution: 1 });
w.animate(bat, #{ pos: |t| [2 * t, 0] });
let ball = w.body(#{ shape: sphere(0.2), pos: [1.01, 0] });
w.run(1);
assert_close([ball.vel.x, bat.pos.x, bat.vel.x], [4, 2, 2], 1e-6);

let w = new_world(#{ gravity: [0, -9.81, 0], integrator: "rapier" });
let table = w.body(#{ shape: cuboid([4, 0.2, 4]), pos: [0, -0.1], friction: 1 });
w.animate(table, #{ rot: |t| rotation([0, 1, 0], t * t / 2) });
let box = w.body(#{ shape: cube, pos: [1, 0.2] });
w.run(1);
assert_close(box.pos, [cos(0.5), 0.2, -sin(0.5)], 0.01);
