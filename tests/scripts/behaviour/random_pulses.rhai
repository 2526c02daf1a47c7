// A pulse of any shape, width, place and size is counted in full, under each adaptive method.
const METHODS = ["auto", "dopri5", "dop853", "bulirsch_stoer", "radau", "bdf", "rk4_doubling"];
// Each has an area of 1.
let shapes = [
    |x| if abs(x) < 0.5 { 1 } else { 0 },
    |x| max(0, 1 - abs(x)),
    |x| exp(-x * x) / sqrt(PI),
    |x| if x > 0 { x * exp(-x) } else { 0 },
    |x| 0.5 / cosh(x) ** 2,
    |x| if x >= 0 && x < 1 { sin(PI * x) * PI / 2 } else { 0 },
    |x| smoothstep(-1, 0, x) - smoothstep(0, 1, x),
    |x| 0.75 * max(0, 1 - x * x),
    |x| 1 / (1 + exp(-8 * x)) - 1 / (1 + exp(8 - 8 * x)),
    |x| 2 / PI / (1 + x * x) ** 2,
    |x| (sign(x) - sign(x - 1)) / 2,
];
for trial in 0..param("trials", 22) {
    let span = 10 ** (12 * random() - 6);
    let at = span * (0.15 + 0.7 * random());
    let width = span * 10 ** (-2 - 4 * random());
    let area = 10 ** (24 * random() - 15);
    // It rides on a wave, which may be far larger.
    let wave = area * 10 ** (4 * random() - 2);
    let omega = 10 * random() / span;
    let shape = shapes[trial % shapes.len()];
    let rate = |t| area / width * shape.call((t - at) / width) + wave * omega * cos(omega * t);
    let method = METHODS[trial % METHODS.len()];
    let total = if trial % 2 == 0 {
        solve_ode(|t, y| rate.call(t), 0, [0, span], #{ method: method }).last
    } else {
        let w = new_world(#{ integrator: method });
        let p = w.particle(#{ vel: [0, area] });
        w.force(|p| [rate.call(p.pos.y / area), 0]);
        w.run(span);
        p.vel.x
    };
    let share = (total - wave * sin(omega * span)) / area;
    assert(abs(share - 1) < 2e-4, `trial ${trial}, under ${method}, gives ${share}`);
}
