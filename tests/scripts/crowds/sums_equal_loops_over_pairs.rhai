// Sums of numbers, of vectors and of earlier sums are what loops over the nearest images give, as bodies move and go.
fn nearest(d, period) {
    vec3([0, 1, 2].map(|axis| if period[axis] < INF { d[axis] - period[axis] * round(d[axis] / period[axis]) } else { d[axis] }))
}
fn by_loop(a, all, period, term) {
    let terms = all.filter(|b| b != a && norm(nearest(b.pos - a.pos, period)) < 1).map(|b| term.call(b, nearest(b.pos - a.pos, period)));
    terms.reduce(|total, it| total + it, 0 * term.call(a, vec3(1, 1, 1)))
}
for period in [[INF, INF, INF], [2, 2.5, 3], [INF, 2.2, INF]] {
    let w = new_world(#{ periodic: period });
    for i in 0..24 {
        let pos = 3 * vec3(random(), random(), random()) + if period[1] < INF { [0, i * period[1], 0] } else { [0, 0, 0] };
        w.particle(#{ pos: pos, vel: vec3(random(), random(), random()), mass: 1 + random(), data: #{ kind: if i % 3 == 0 { "big" } else { "small" } } });
    }
    let outsider = w.particle(#{ pos: [1, 1, 1], data: #{ kind: "big" } });
    let all = w.bodies.filter(|p| p != outsider);
    let count = w.pair_sum(all, #{ cutoff: 1 }, |a, b| if b.data.kind == "big" { b.mass } else { 1 });
    let flow = w.pair_sum(all, #{ cutoff: 1 }, |a, b| b.vel + (b.pos - a.pos));
    let second = w.pair_sum(all, #{ cutoff: 1 }, |a, b| count.of(b) * flow.of(b).x);
    for round in 0..3 {
        for a in all {
            assert_close(count.of(a), by_loop(a, all, period, |b, d| if b.data.kind == "big" { b.mass } else { 1 }), 1e-12);
            assert_close(flow.of(a), by_loop(a, all, period, |b, d| b.vel + d), 1e-12);
            assert_close(second.of(a), by_loop(a, all, period, |b, d| count.of(b) * flow.of(b).x), 1e-11);
        }
        w.run(0.4);
        w.remove(all.pop());
        let p = all[0];
        p.data.kind = "small";
        p.pos += [0.3, 0, 0];
    }
    assert_throws(|| count.of(outsider), "target");
}
