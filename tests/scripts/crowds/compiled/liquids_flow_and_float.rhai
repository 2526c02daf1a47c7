import "std/fluids" as fluids;

// Poiseuille's flow between two plates has the top speed ρ g H² / 8 μ.
let w = new_world(#{ planar: true, periodic: [0.06, INF, INF] });
w.plane();
w.plane(#{ normal: [0, -1], point: [0, 0.2] });
let oil = fluids::liquid(w, #{ size: [0.06, 0.2], spacing: 0.01, viscosity: 10, sound_speed: 1 });
w.gravity = [0.1, 0];
w.run(4);
assert_close(max(oil.particles.map(|p| p.vel.x)) / 0.05, 1, 0.005);

fn tank(width) {
    let w = new_world(#{ planar: true, gravity: [0, -9.81] });
    for wall in [#{}, #{ normal: [1, 0] }, #{ normal: [-1, 0], point: [width, 0] }] { w.plane(wall); }
    w
}

// A box of half the density floats half under, in water that it has raised.
let w = tank(0.3);
let water = fluids::liquid(w, #{ size: [0.3, 0.1, 0.1], spacing: 0.01, viscosity: 3 });
let raft = w.body(#{ shape: cuboid([0.15, 0.06, 0.1]), density: 500, pos: [0.15, 0.131] });
w.run(2);
assert_close(raft.pos.y, 0.1 + 0.15 * 0.03 / 0.3, 0.0015);

// The front of a column that collapses, against Martin and Moyce's (1952) of 2¼ inches, as PySPH has read their
// figure 3: t √(2 g / a), and z / a. Ours is let go at once, and is up to a fifth ahead.
let a = 0.05715;
let w = tank(20 * a);
let water = fluids::liquid(w, #{ size: [a, 2 * a], spacing: a / 15 });
for measured in [[0.832, 1.217], [1.219, 1.474], [1.997, 2.292], [2.547, 2.995], [3.345, 4.134]] {
    w.run(measured[0] / sqrt(2 * 9.81 / a) - w.time);
    assert_close((max(water.particles.map(|p| p.pos.x)) / a + 1 / 30) / measured[1], 1.1, 0.1);
}
