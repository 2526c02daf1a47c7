// What can't cross a periodic edge, and what a sum or a bath can't do, is refused by name.
fn refuses(part, make) {
    assert_throws(|| {
        let w = new_world(#{ periodic: [4, 4, INF] });
        make.call(w, w.particle(#{ pos: [0.1, 0, 0] }), w.particle(#{ pos: [3.9, 0, 0] }), w.particle(#{ pos: [2, 2, 0] }));
        w.step();
    }, part);
}
refuses("gravitation", |w, a, b, c| w.gravitation());
refuses("without a `cutoff`", |w, a, b, c| w.pair_potential(|a, b| 1 / distance(a.pos, b.pos)));
refuses("half a period", |w, a, b, c| w.pair_sum(#{ cutoff: 2.1 }, |a, b| 1));
refuses("half a period", |w, a, b, c| { w.pair_force(#{ cutoff: 1.9 }, |a, b| b.pos - a.pos); w.periodic = [3, 3, 3]; });
refuses("plane", |w, a, b, c| w.plane(#{ normal: [1, 0, 0] }));
refuses("half a period", |w, a, b, c| w.rod(a, b));
refuses("half a period", |w, a, b, c| w.element_potential([#{ bodies: [a, b, c] }], |e| e.bodies[0].pos.x));
refuses("half a period", |w, a, b, c| w.spring(a, b, #{ k: 1, rest: 3.8 }));
refuses("shape", |w, a, b, c| w.body(#{ shape: sphere(0.3), pos: [1, 1, 1] }));
refuses("periodic", |w, a, b, c| w.integrator = "taylor");
for bad in [[0, 1, 1], [-1, 1, 1], [1, 0.0 / 0.0, 1], "big"] { refuses("periodic", |w, a, b, c| w.periodic = bad); }

refuses("cutoff", |w, a, b, c| w.pair_sum(#{}, |a, b| 1));
refuses("cutoff", |w, a, b, c| w.pair_sum(#{ cutoff: -1 }, |a, b| 1));
refuses("no sum", |w, a, b, c| w.force(|p| p.pos).of(a));
refuses("velocit", |w, a, b, c| { let s = w.pair_sum(#{ cutoff: 1 }, |a, b| b.vel.x); w.potential(|p| s.of(p)); });
refuses("removed", |w, a, b, c| { let s = w.pair_sum(#{ cutoff: 1 }, |a, b| 1); w.potential(|p| s.of(p)); w.remove(s); });
refuses("target", |w, a, b, c| { let s = w.pair_sum([a, b], #{ cutoff: 1 }, |a, b| 1); w.potential(|p| s.of(p)); });

refuses("temperature", |w, a, b, c| w.bath(#{ rate: 1 }));
refuses("temperature", |w, a, b, c| w.bath(#{ temperature: -1, rate: 1 }));
refuses("temperature", |w, a, b, c| w.bath(#{ temperature: |t| -1, rate: 1 }));
refuses("too high", |w, a, b, c| w.bath(#{ temperature: 1, rate: 1e12 }));
refuses("fixed steps", |w, a, b, c| { w.bath(#{ temperature: 1, rate: 1 }); w.integrator = "dop853"; });
