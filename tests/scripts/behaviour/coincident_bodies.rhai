// A force or an energy that is not finite is an error that names the cause.
for kind in ["gravitation", "pair_potential"] {
    let w = new_world(#{});
    let a = w.particle(#{ name: "a" });
    w.particle(#{ name: "b" });
    let far = w.particle(#{ pos: [2, 0] });
    if kind == "gravitation" { w.gravitation(#{ G: 1 }); } else { w.pair_potential(|p, q| -1 / distance(p.pos, q.pos)); }
    for read in [|| a.force, || a.acceleration, || w.energy, || w.potential_energy] {
        assert_throws(read, "`a` and `b` are both at [0, 0, 0]");
    }
    assert_close(far.force, [-0.5, 0, 0], 1e-9);
    let rod = w.rod(a, [0, 1]);
    assert_throws(|| rod.tension, "not finite");
}

let w = new_world(#{});
let p = w.particle();
w.force(p, |p| p.pos / p.pos.norm());
assert_throws(|| p.force, "division by zero");
assert_throws(|| w.power, "division by zero");
