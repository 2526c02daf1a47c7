// Curves where they are odd: few or repeated points, stops, jumps, high degrees, and bad input.
import "std/blending" as blending;
import "std/easing" as easing;
let p = [[0, 0], [1, 2], [3, 3], [4, 1], [6, 2]];

for kind in ["linear", "polynomial", "cubic_spline", "monotone_spline", "catmull_rom", "parabolic_blend", "tcb", "bezier", "bspline"] {
    let make = Fn(kind);
    let two = make.call([[1, 1], [4, 5]]);
    assert_close([two.length(), two.curvature(0.3), two.closest([4, 5])], [5, 0, 1], 1e-12);
    assert(two.stays_in_hull() && two.continuity() == INF, kind);
    for spacing in ["uniform", "chord", "centripetal"] {
        let dot = make.call([[2, 1], [2, 1], [2, 1]], #{ spacing: spacing });
        assert_close([dot.length(), dot.closest([0, 0]), dot.frame(0.5).angle(), dot.curvature(0.5)], [0, 0, 0, 0], 0);
        assert_close(dot.by_arc_length().at(0), [2, 1], 0);
        let stutter = make.call([[0, 0], [1, 1], [1, 1], [3, 0], [3, 0]], #{ spacing: spacing }).by_arc_length();
        assert_close([stutter.at(0), stutter.at(INF)], [[0, 0], [3, 0]], 1e-12);
    }
    assert_throws(|| make.call([1]), "at least 2 points");
    assert_throws(|| make.call([1, [1, 2]]), "points[1]");
    assert_throws(|| make.call([1, 0.0 / 0.0]), "points[1]");
}
assert_throws(|| catmull_rom(p, #{ times: [0, 1] }), "5 items");
assert_throws(|| catmull_rom(p, #{ closed: true, times: [0, 1, 2, 3, 4] }), "6 items");
assert_throws(|| hermite(p, [[0, 0]]), "5 items");
assert_throws(|| bezier(p, #{ degree: 3 }), "4 or 7 points");
assert_throws(|| bspline(p, #{ degree: 5 }), "at least 6 points");
assert_throws(|| bspline(p, #{ knots: [0, 0, 0, 0, 2, 1, 3, 3, 3] }), "knots[5]");
assert_throws(|| nurbs(p, [1, 1, 0, 1, 1]), "weights[2]");
assert_throws(|| cubic_spline(p, #{ ends: "not_a_not" }), "not_a_knot");
assert_throws(|| linear(p).at(0.0 / 0.0), "NaN");
assert_throws(|| nurbs(p, [1, 2, 1, 1, 1]).coefficients(0), "polynomials");
assert_throws(|| parametric(|u| [u, u], [0, 1], #{ closed: true }), "ends at");

// Beyond the domain.
let outside = |way| hermite([0, 1], [0, 3], #{ outside: way });
assert_close(["clamp", "loop", "extend"].map(|way| outside.call(way).at(2.5)), [1, 0.125, 15.625], 1e-14);
assert_close([outside.call("clamp").derivative(2), outside.call("loop").continuity()], [0, -1], 0);

// High degrees: Runge's function at Chebyshev points, and Bernstein's (1 − 2u)ⁿ.
let times = linspace(0, PI, 1001).map(|angle| -cos(angle));
let runge = polynomial(times.map(|t| 1 / (1 + 25 * t * t)), #{ times: times });
assert_close([runge.at(0.2), runge.derivative(0.2)], [0.5, -2.5], 1e-10);
let signs = bezier(linspace(0, 200, 201).map(|k| cos(PI * k)));
assert_close([signs.at(0.01), signs.at(0.4)], [0.98 ** 200, 0], 1e-15);

// The standard library's bases are the built-in curves.
let ring = #{ closed: true };
let same = |a, b| assert_close(a.sample(23), b.sample(23), 1e-13);
same.call(blend(p, blending::linear()), linear(p));
same.call(blend(p, blending::bezier(4)), bezier(p));
same.call(blend(p, blending::bezier(2), #{ stride: 2 }), bezier(p, #{ degree: 2 }));
same.call(blend(p, blending::catmull_rom(), ring), catmull_rom(p, ring));
same.call(blend(p, blending::bspline(5), ring), bspline(p, ring + #{ degree: 5 }));
same.call(blend([0, 1, 2, 0, 5, -3], blending::hermite(), #{ stride: 2 }), hermite([0, 2, 5], [1, 0, -3]));
assert_close(blend([1, 5, 2], blending::bezier(2)).coefficients(0), [-7, 8, 1], 1e-14);
assert(blend(p, blending::bspline()).stays_in_hull() && !blend(p, blending::catmull_rom(), ring).stays_in_hull());
assert(monotone_spline([0, 0, 1, 1]).stays_in_hull() && !catmull_rom([0, 0, 1, 1]).stays_in_hull());

let unit = linear([0, 1], #{ outside: "extend" });
let eased = |ease| unit.retime(ease, [0, 1]);
for ease in [
    easing::smootherstep(), easing::ramp(0.2, 0.7), easing::in_out_quad(), easing::in_out_cubic(), easing::in_out_quart(),
    easing::in_out_quint(), easing::in_out_sine(), easing::in_out_expo(), easing::in_out_circ(), easing::in_out_back(),
    easing::in_out_elastic(), easing::in_out_bounce(),
] {
    assert_close([eased.call(ease).at(0), eased.call(ease).at(1)], [0, 1], 1e-14);
    assert(eased.call(ease).continuity() >= 0);
}
assert_close([easing::out_bounce(), easing::in_out_quad()].map(|ease| eased.call(ease).continuity()), [0, 1], 0);
assert(linear([0, 1]).retime(easing::smoothstep(), [0, 1]).continuity() == INF);
assert_close(eased.call(easing::out_bounce()).length(), 1 + 2 * (1 / 4 + 1 / 16 + 1 / 64), 1e-12);

// Infinite speed, many turns, a kink and a jump.
assert_close(parametric(|x| [x, sqrt(1 - x * x)], [-1, 1]).length(), PI, 1e-10);
assert_close(parametric(|u| [cos(u), sin(u), u], [0, 2000]).length(), 2000 * sqrt(2), 1e-9);
let vee = parametric(|x| [x, abs(x - 0.3)], [0, 1]);
assert_close([vee.length(), vee.continuity(), vee.closest([0.3, -1])], [sqrt(2), 0, 0.3], 1e-13);
let stairs = parametric(|x| [x, floor(x)], [0, 2.5]);
assert_close([stairs.length(), stairs.continuity(), stairs.closest([2, 0])], [2.5, -1, 1], 1e-13);
assert(bezier([[0, 0], [1, 1], [0, 1], [1, 0]]).curvature(0.5) == INF);
assert_close(parametric(|u| [u ** 2, u ** 4], [0, 1]).curvature(0), 2, 1e-14);

// A twist-free frame turns against a helix's Frenet frame by its torsion.
let helix = parametric(|u| [cos(u), sin(u), u], [0, 20]);
let phase = |u| {
    let inward = helix.frame(u).inverse() * vec3(-cos(u), -sin(u), 0);
    atan2(inward.z, inward.y)
};
assert_close(sin(phase.call(17) - phase.call(0) - 17 / sqrt(2)), 0, 1e-11);
let knot = parametric(|u| [sin(u) + 2 * sin(2 * u), cos(u) - 2 * cos(2 * u), -sin(3 * u)], [0, TAU]);
assert_close((knot.frame(TAU).inverse() * knot.frame(0)).angle(), 0, 1e-11);

// A steady turn stays steady, whatever the signs of its quaternions.
let turns = [0, 2, 4, 6].map(|angle| rotation([1, 2, 2], angle));
turns[1] = quat(-turns[1].w, -turns[1].x, -turns[1].y, -turns[1].z);
let spin = rotation_spline(turns, #{ times: [0, 1, 2, 3] });
assert_close([spin.derivative(1.3), spin.derivative(1.3, 2)], [[2 / 3, 4 / 3, 4 / 3], [0, 0, 0]], 1e-13);
assert_close(spin.at(0.7) * vec3(1, 0, 0), slerp(turns[0], turns[1], 0.7) * vec3(1, 0, 0), 1e-14);

// A curve keeps what its closure read.
let r = 1.0;
let body = world.particle(#{ pos: [1, 0] });
let compiled = parametric(|u| r * u + body.pos.x, [0, 1]);
let called = parametric(|u| parse_float(`${r * u}`) + body.pos.x, [0, 1]);
r = 5.0;
body.pos.x = 9;
assert_close([compiled.at(1), called.at(1), called.derivative(0.5)], [2, 2, 1], 1e-13);
let wave = parametric(|u| [u, sin(parse_float(`${u}`))], [0, TAU]);
assert_close([wave.length(), wave.curvature(PI / 2)], [7.640395578055424, 1], 1e-10);    // 4 √2 E(½)
assert_close(helix.retime(|t| t * helix.domain[1], [0, 1]).at(0.5), helix.at(10), 0);

// A narrow bump of height 1 adds nearly 2 to the length.
assert_close(parametric(|u| [u, exp(-(((u - 0.3137) / 1e-4) ** 2))], [0, 1]).length(), 3, 1e-3);
assert_throws(|| linear([[0, 0], [1e200, 0]]).length(), "too large");

// Kinks, jumps and poles that no branch shows.
for f in [|x| asin(sin(x)), |x| acos(sin(x)), |x| sqrt((x - 1) ** 2), |x| hypot(x - 1, 0)] {
    assert_close(parametric(f, [0, 3]).continuity(), 0, 0);
}
assert(parametric(|x| vec3(2 + cos(x), sin(x), 0).normalize(), [0, 9]).continuity() == INF);
assert_close(parametric(|u| [u - sin(u), 1 - cos(u)], [0, 4 * PI]).by_arc_length().continuity(), 0, 0);
assert_close(parametric(|x| [x, atan(tan(x))], [0, 3]).length(), 3 * sqrt(2), 1e-9);
assert_throws(|| parametric(|x| [x, tan(x)], [0, 2]).length(), "infinity");
assert_throws(|| parametric(|x| [x, 1 / (x - 1)], [0, 2.3]).length(), "infinity");
// A rise that is steep but finite is no pole.
assert_close(parametric(|x| [x, 1e7 * tanh(1e6 * (x - 0.3137))], [0, 1]).length(), 2e7 + 1, 1e-3);
