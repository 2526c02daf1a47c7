// Particles on rods that close no loop move as they do under the general solver, which `track_work` calls for.
for scene in [#{ planar: false, held: true }, #{ planar: true, held: true }, #{ planar: false, held: false }] {
    for method in ["rk4", "dop853", "velocity_verlet", "implicit_midpoint"] {
        let ends = [false, true].map(|is_general| {
            let w = new_world(#{ gravity: [0, -9.81], planar: scene.planar, integrator: method, dt: 0.002, track_work: is_general });
            let all = [w.particle(#{ fixed: scene.held })];
            for i in 1..12 {
                let parent = all[div(i - 1, 3) * (i % 2)];
                let arm = vec3(cos(2 * i), sin(2 * i), if scene.planar { 0 } else { sin(i) });
                let p = w.particle(#{ pos: parent.pos + arm, mass: 1 + i % 4, vel: [sin(i), 0] });
                if i % 3 == 0 { w.rod(p, parent) } else { w.rod(parent, p) };
                all.push(p);
            }
            w.rod(w.particle(#{ pos: [6, 0] }), [5, 0]);
            w.spring(all[11], w.particle(#{ pos: [0, 3] }), #{ k: 4 });
            w.run(0.4);
            assert(w.constraint_error < 1e-9);
            w.bodies.map(|p| [p.pos, p.vel])
        });
        assert_close(ends[0], ends[1], 1e-7);
    }
}
