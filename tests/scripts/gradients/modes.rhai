const G = 9.81;

// n masses between two walls: ωⱼ = 2 √(k/m) sin(j π / (2n + 2)), by the dense way and the sparse.
for n in [5, 400] {
    let w = new_world();
    let last = vec3(0, 0, 0);
    for i in 1..=n {
        let p = w.particle(#{ pos: [i, 0], mass: 2 });
        w.spring(p, last, #{ k: 50, rest: 0 });
        last = p;
    }
    w.spring(last, [n + 1, 0], #{ k: 50, rest: 0 });
    assert_close(w.modes(6).frequencies, [1, 1, 1, 2, 2, 2].map(|j| 10 * sin(j * PI / (2 * n + 2)) / TAU), 1e-7);
}

// A bead on a hoop of radius 1.
let w = new_world(#{ gravity: [0, -G] });
w.bead(w.particle(#{ pos: [0, -1] }), parametric(|u| [sin(u), -cos(u)], [-2, 2]));
assert_close(w.modes().frequencies, [sqrt(G) / TAU], 1e-6);

// A bar on a hinge at its end.
w = new_world(#{ gravity: [0, -G] });
let bar = w.body(#{ shape: cuboid([0.1, 1, 0.1]), pos: [0, -0.5] });
w.hinge(bar, #{ point: [0, 0] });
let swing = w.modes();
assert_close(swing.frequencies, [sqrt(0.5 * G / (1.01 / 12 + 0.25)) / TAU], 1e-8);
assert_close(swing.shapes[0][0].x / swing.turns[0][0].z, 0.5, 1e-8);

// Two masses in space have five free motions.
w = new_world();
w.spring(w.particle(), w.particle(#{ pos: [1, 0] }), #{ k: 2 });
assert_close(w.modes().frequencies, [0, 0, 0, 0, 0, 2 / TAU], 1e-7);

w = new_world(#{ gravity: [0, -G] });
w.rod(w.particle(#{ pos: [0, 1] }), [0, 0]);
assert_throws(|| w.modes(), "stable");
