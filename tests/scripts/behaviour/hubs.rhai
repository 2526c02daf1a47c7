// Many rods on one hub. Each spoke of n links whirls at ω = 1, so its inner rod pulls with n (n + 1) / 2.
for count in [64, 65, 200] {
    for links in [1, 2] {
        let w = new_world(#{ integrator: "rk4" });
        let hub = w.body();
        let inner = [];
        for i in 0..count {
            let along = vec3(cos(TAU * i / count), sin(TAU * i / count), 0);
            let last = hub;
            for j in 1..=links {
                let p = w.particle(#{ pos: j * along, vel: j * vec3(-along.y, along.x, 0) });
                let rod = w.rod(last, p);
                if j == 1 { inner.push(rod); }
                last = p;
            }
        }
        w.run(0.02);
        assert_close([inner[0].tension, inner[-1].tension], [1, 1] * links * (links + 1) / 2, 1e-7);
        assert_close([w.bodies[1].pos, hub.pos], [vec3(cos(0.02), sin(0.02), 0), vec3(0, 0, 0)], 1e-9);
    }
}

// Rods to fixed points are redundant, and share the hub's weight equally.
let w = new_world(#{ gravity: [0, -10, 0] });
let hub = w.particle(#{ mass: 8 });
let rods = [];
for i in 0..100 { rods.push(w.rod(hub, [0.6 * cos(TAU * i / 100), 0.8, 0.6 * sin(TAU * i / 100)])); }
w.run(0.1);
assert(rods.all(|rod| abs(rod.tension - 1) < 1e-6) && hub.pos.norm() < 1e-9);
