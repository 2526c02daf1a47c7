// Rigid bodies collide although a spring or a rope ties them, unless they overlap when it is made.
let links = [|w, a, b| w.spring(a, b, #{ k: 0 }), |w, a, b| w.rope(a, b, #{ length: 5 })];
for link in links {
    // The second body's place, and its speed after the first has come on at 1.
    for trial in [[1, 1], [0.4, 1], [0.3, 0]] {
        let w = new_world();
        let a = w.body(#{ shape: sphere(0.2), vel: [1, 0], restitution: 1 });
        let b = w.body(#{ shape: cuboid([0.4, 0.4, 0.4]), pos: [trial[0], 0] });
        link.call(w, a, b);
        w.run(1);
        assert_close(b.vel.x, trial[1], 1e-9);
    }

    // A particle still passes through what it is tied to.
    let w = new_world();
    let p = w.particle(#{ vel: [1, 0] });
    link.call(w, p, w.body(#{ shape: sphere(0.2), pos: [0.5, 0] }));
    w.run(1);
    assert_close(p.pos.x, 1, 1e-9);
}
