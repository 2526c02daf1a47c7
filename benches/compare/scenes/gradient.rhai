// The gradient of a loss by the 100 stiffnesses of a falling chain. The error is relative, against a difference along one direction.
let steps = param("steps", 1000);
let loss = |stiffnesses| {
    let w = new_world(#{ integrator: "rk4", dt: 0.002, gravity: [0, -9.81, 0] });
    let anchor = vec3(0, 0, 0);
    for (k, i) in stiffnesses {
        let knot = w.particle(#{ pos: [(i + 1) / 10, 0], mass: 0.1 });
        w.spring(knot, anchor, #{ k: k, rest: 0.1 });
        anchor = knot;
    }
    w.step(steps);
    sum(w.bodies.map(|knot| knot.pos.norm_squared()))
};
let start = linspace(500, 1000, param("count", 100));
let is_plain = param("work", "gradient") == "run";

let times = [];
let slopes;
for round in 0..param("rounds", 3) {
    let clock = timestamp();
    slopes = if is_plain { loss.call(start) } else { gradient(loss, start, #{ method: "exact" }) };
    times.push(clock.elapsed);
}
let by_difference = (loss.call(start.map(|k| k + 0.01)) - loss.call(start.map(|k| k - 0.01))) / 0.02;
print(#{ seconds: min(times), first_seconds: times[0], error: if is_plain { 0 } else { abs(sum(slopes) / by_difference - 1) } }.to_json());
world.duration = 0;
