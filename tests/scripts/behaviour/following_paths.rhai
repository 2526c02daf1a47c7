// A pendulum hangs from a path that follows something else, which accelerates at 2 along x. Without
// gravity, its angle from straight down obeys θ″ = −2 cos θ.
let angle = solve_ode(|t, y| [y[1], -2 * cos(y[0])], [0, 0], [0, 0.5]).last[0];
for kind in ["free", "on a rod", "animated", "variable", "turning"] {
    let w = new_world(#{});
    let leader = w.particle(#{ pos: [0, 5] });
    let path = |t| leader.pos - [0, 5];
    switch kind {
        "free" => w.force(leader, |p| [2, 0]),
        "on a rod" => {
            let tug = w.particle(#{ pos: [1, 5] });
            w.rod(tug, leader);
            w.force(tug, |p| [4, 0]);
        }
        "animated" => w.animate(leader, #{ pos: |t| [t * t, 5] }),
        "variable" => {
            let x = w.variable(0, || 2 * world.time);
            path = |t| [x.value, 0];
        }
        _ => w.force(leader, |p| [2, 0]),
    }
    let bobs = [0, 1].map(|i| w.particle(#{ pos: [0, -1] }));
    let carrier = w.body();
    w.animate(carrier, #{ pos: path });
    w.rod(bobs[0], path);
    w.rod(bobs[1], carrier);
    let arm = w.body(#{ pos: [0, 9] });
    let rider = w.body(#{ pos: [0, 9] });
    if kind == "turning" {
        w.animate(arm, #{ rot: |t| rotation([0, 0, 1], leader.pos.x) });
        w.weld(rider, arm);
    }
    w.run(0.5);
    for bob in bobs { assert_close(bob.pos, [0.25 + sin(angle), -cos(angle), 0], 1e-6); }
    assert_close(carrier.acceleration, [2, 0, 0], 1e-5);
    if kind == "turning" { assert_close(rider.torque, [0, 0, 2], 1e-6); }
}

// When the leader bounces, what is tied to its follower turns back at that moment, and the work is counted.
let w = new_world(#{ track_work: true });
w.plane(#{ normal: [-1, 0], point: [0.1, 0], restitution: 1 });
let leader = w.particle(#{ vel: [1, 0] });
let tied = w.particle(#{ pos: [-2, 0], vel: [1, 0] });
w.rod(tied, |t| leader.pos - [1, 0]);
w.run(0.1 + 1e-6);
assert_close([tied.vel.x, w.energy - w.work], [-1, 1], 1e-8);
w.run(0.1 - 1e-6);
assert_close([tied.pos.x, w.energy - w.work], [-2, 1], 1e-8);
