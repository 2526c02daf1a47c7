// A row of parallelograms passes the position in which all its bars lie on one line. It swings as one pendulum.
for count in [1, 6, 7] {
    let w = new_world(#{ gravity: [0, -10], planar: true });
    let cranks = [];
    for i in 0..=count {
        cranks.push(w.body(#{ pos: [i, 0.5], vel: [1, 0], omega: -2, inertia: 1 / 12 }));
        w.hinge(cranks[i], #{ point: [i, 0] });
        if i == 0 { continue; }
        let bar = w.body(#{ pos: [i - 0.5, 1], vel: [2, 0], inertia: 1 / 12 });
        for side in [i - 1, i] { w.hinge(bar, cranks[side], #{ point: [side, 1] }); }
    }
    let k = 10 * (1.5 * count + 0.5) / (4 / 3 * count + 1 / 3);
    let angle = solve_ode(|t, y| [y[1], k * sin(y[0])], [0, 2], [0, 2], #{ rtol: 1e-12 }).last[0];
    // A hook makes the steps fall elsewhere.
    if count == 7 { w.on_step(|| ()); }
    w.run(2);
    assert(angle > 2 * PI);
    for (crank, i) in cranks { assert_close(crank.pos, [i + sin(angle) / 2, cos(angle) / 2, 0], 1e-5); }
    assert(w.stats.steps + w.stats.rejected < 400, `${w.stats}`);
}
