// A potential or a constraint pushes every body that it reads, with a formula or without one.

fn idle(w, count) {
    for i in 0..count { w.particle(#{ pos: [0, 5 + i, 0] }); }
}

// U = |a − b|² / 2 between masses of 1 and 3 swings at ω² = 4 / 3, about their centre of mass.
for method in ["auto", "taylor", "radau"] {
    for has_formula in if method == "taylor" { [true] } else { [true, false] } {
        let w = new_world(#{ integrator: method, track_work: true });
        let a = w.particle();
        idle(w, 20);
        let b = w.particle(#{ pos: [1, 0], mass: 3 });
        if has_formula {
            w.potential(a, |p| 0.5 * (p.pos - b.pos).norm_squared());
        } else {
            w.potential(a, |p| { let u = 0; try { u = 0.5 * (p.pos - b.pos).norm_squared(); } catch {} u });
        }
        w.run(1);
        let apart = cos(sqrt(4 / 3));
        assert_close([a.pos.x, b.pos.x], [0.75 - 0.75 * apart, 0.75 + 0.25 * apart], 1e-7);
        assert_close([w.energy, w.work, w.power, b.force.x], [0.5, 0, 0, -apart], 1e-7);
    }
}

// One step of linearly implicit Euler is exact for a linear force only if the Jacobian is whole:
// the distance becomes 1 / (1 + ω² h²).
for kind in ["potential", "opaque potential", "opaque forces", "centre of mass"] {
    let w = new_world(#{ integrator: "linearly_implicit_euler", dt: 1 });
    let a = w.particle();
    let b = w.particle(#{ pos: [1, 0] });
    if kind != "centre of mass" { idle(w, 20); }
    switch kind {
        "potential" => w.potential(a, |p| 2 * (p.pos - b.pos).norm_squared()),
        "opaque potential" => w.potential(a, |p| { let u = 0; try { u = 2 * (p.pos - b.pos).norm_squared(); } catch {} u }),
        "opaque forces" => w.force([a, b], |p| { let f = 0; try { f = 4 * (a.pos + b.pos - 2 * p.pos); } catch {} f }),
        _ => w.potential(|p| 4 * (p.pos - world.center_of_mass).norm_squared()),
    }
    w.step();
    assert_close([a.pos.x, b.pos.x], [4 / 9, 5 / 9], 1e-4);
}

// A pair potential reads a third body. With a cutoff, the reaction is that of the shifted energy.
{
    let w = new_world(#{});
    let pair = [w.particle(), w.particle(#{ pos: [1, 0] })];
    let c = w.particle(#{ pos: [0, 2] });
    let bond = w.pair_potential(pair, |p, q| c.pos.y * distance(p.pos, q.pos));
    assert_close([pair[0].force, c.force], [vec3(2, 0, 0), vec3(0, -1, 0)], 1e-9);
    w.remove(bond);
    w.pair_potential(pair, #{ cutoff: 4 }, |p, q| c.pos.y * distance(p.pos, q.pos));
    assert_close([pair[0].force, c.force], [vec3(2, 0, 0), vec3(0, 3, 0)], 1e-9);
}

// A captured point takes a torque, and a fixed body shows the load on its support.
{
    let w = new_world(#{});
    let p = w.particle(#{ pos: [1, 2] });
    let bar = w.body(#{ fixed: true });
    let tip = bar.at([1, 0]);
    w.potential(p, |p| 0.5 * (p.pos - tip.pos).norm_squared());
    assert_close([bar.force, bar.torque], [vec3(0, 2, 0), vec3(0, 0, 2)], 1e-9);
}

// An animated body puts in the power that its reaction takes.
{
    let w = new_world(#{});
    let hand = w.particle();
    w.animate(hand, #{ pos: |t| [1 + 3 * t, 0] });
    w.potential(w.particle(), |p| (p.pos - hand.pos).norm_squared());
    assert_close(w.power, 6, 1e-8);
}

// A constraint without a formula shares a push between the bodies that it ties, in a world of any size.
for count in [0, 15, 200] {
    let w = new_world(#{ integrator: "rk4", dt: 0.25 });
    let a = w.particle();
    idle(w, count);
    let b = w.particle(#{ pos: [1, 0] });
    w.constraint(a, |a| { let gap = 0; try { gap = b.pos.x - a.pos.x - 1; } catch {} gap });
    w.force(a, |p| [2, 0]);
    w.run(1);
    assert_close([a.vel.x, b.vel.x], [1, 1], 1e-6);
}

// One on the centre of mass pushes all bodies alike.
{
    let w = new_world(#{ integrator: "rk4", dt: 0.25 });
    idle(w, 20);
    let first = w.bodies[0];
    w.constraint(first, |p| world.center_of_mass.x);
    w.force(first, |p| [20, 0]);
    w.run(0.5);
    assert_close([first.vel.x, w.bodies[19].vel.x], [9.5, -0.5], 1e-6);
}
