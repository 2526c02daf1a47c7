// A spring at its `max_stretch` is a rope, which joints and contacts bear.
import "std/build" as build;

// A weight hangs on its limit from a rod, which carries both masses.
for method in ["auto", "rk4", "velocity_verlet", "backward_euler", "radau"] {
    let w = new_world(#{ gravity: [0, -9.81], integrator: method, track_work: true });
    let top = w.particle(#{ pos: [0, -1] });
    let weight = w.particle(#{ pos: [0, -2], mass: 10 });
    let rod = w.rod(top, [0, 0, 0]);
    w.spring(top, weight, #{ k: 10, max_stretch: 0.1 });
    let energy = w.energy;
    w.run(0.3);
    assert_close([top.pos.y, weight.pos.y, weight.vel.y, weight.acceleration.y], [-1, -2.1, 0, 0], 1e-7);
    assert_close(rod.tension, 11 * 9.81, 1e-6);
    if method == "auto" { assert_close(w.energy - w.work, energy, 1e-6); }
}

// A conical pendulum on a limit keeps its circle, at ω² = g / (L cos θ).
{
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    let omega = sqrt(9.81 / 0.8);
    let bob = w.particle(#{ pos: [0.6, -0.8, 0], vel: [0, 0, 0.6 * omega] });
    w.spring(bob, [0, 0, 0], #{ k: 1, rest: 0.8, max_stretch: 0.25 });
    w.run(TAU / omega);
    assert_close(bob.pos, [0.6, -0.8, 0], 1e-6);
}

// A block that friction holds stays put, and one that it can't hold goes with what pulls it.
for friction in [0.5, 0.1] {
    let w = new_world(#{ gravity: [0, -10] });
    w.plane(#{ friction: friction });
    let block = w.particle(#{ mass: 4 });
    let puller = w.particle(#{ pos: [1, 0], collide: false });
    w.spring(block, puller, #{ k: 0, max_stretch: 0 });
    w.force(puller, |p| [9, 10]);
    w.run(1);
    assert_close(block.pos.x, max(9 - 40 * friction, 0) / 5 / 2, 1e-7);
}

// A rod breaks under the load that a limit passes on.
{
    let w = new_world(#{ gravity: [0, -10] });
    let top = w.particle(#{ pos: [0, -1] });
    let rod = w.rod(top, [0, 0], #{ break_force: 50 });
    w.spring(top, w.particle(#{ pos: [0, -2], mass: 10 }), #{ k: 1, max_stretch: 0 });
    w.run(0.1);
    assert(rod.broken);
}

// The limits of a cloth are relaxed after each step. It hangs from rods, and its hem comes to lie on the floor.
for method in ["auto", "symplectic_euler"] {
    let w = new_world(#{ gravity: [0, -9.81, 0], integrator: method });
    w.plane(#{ friction: 0.4, point: [0, -0.3, 0] });
    let cloth = build::cloth(w, #{ rows: 5, cols: 5, mass: 5, k: 1, max_stretch: 0.05 });
    for p in [cloth.particles[0], cloth.particles[4]] { w.rod(p, p.pos + [0, 1, 0]); }
    let energy = w.energy;
    for i in 0..8 {
        w.run(0.05);
        assert(w.constraint_error < 1e-9 && w.energy < energy + 1e-12, method);
        assert(cloth.particles.all(|p| p.pos.y > -0.3 - 1e-6), method);
        assert(cloth.links.all(|it| it.length < 1.051 * it.rest), method);
    }
}

// Friction holds a cloth against a pull that its limits pass on.
{
    let w = new_world(#{ gravity: [0, -10, 0], integrator: "velocity_verlet" });
    w.plane(#{ friction: 1 });
    let cloth = build::cloth(w, #{ rows: 5, cols: 5, mass: 25, k: 0, max_stretch: 0 });
    w.force(cloth.particles[2], |p| [-30, 0, 0]);
    w.run(0.3);
    assert_close(w.center_of_mass, [0.5, 0, 0.5], 1e-4);
}

// A chain of limits swings from one end, through the whip of its tip, and gains no energy.
for method in ["auto", "symplectic_euler"] {
    let w = new_world(#{ gravity: [0, -9.81], integrator: method });
    let links = [];
    let last = w.particle(#{ fixed: true });
    for i in 1..=20 {
        let next = w.particle(#{ pos: [0.05 * i, 0], mass: 0.05 });
        links.push(w.spring(last, next, #{ k: 50, max_stretch: 0.05 }));
        last = next;
    }
    w.run(3);
    assert(w.energy < 0 && links.all(|it| it.length < 1.051 * it.rest), method);
}
