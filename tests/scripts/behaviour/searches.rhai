// Roots.
for method in ["brent", "bisection", "newton", "secant", "broyden"] {
    assert_close(root(|x| x ** 3 - 2e-27, #{ bracket: [1, 0], method: method }).x * 1e9, 2 ** (1 / 3), 1e-14);
    assert_close(root(|x| atan(x - 1), #{ start: 30, method: method }).x, 1, 1e-10);
    assert_throws(|| root(|x| tan(x), #{ bracket: [1, 2], method: method }), "pole");
    assert_throws(|| root(|x| exp(x), #{ start: 1, method: method }), "converge");
    assert_throws(|| root(|x| x * x + 1e-9, #{ start: 1, method: method }), "converge");
}
assert_close(root(|x| x * x - 2 * x + 1, #{ start: 3 }).x, 1, 1e-7);
assert_close(root(|x| x * x - 4, #{ start: 0 }).x.abs(), 2, 1e-12);
assert_close(root(|x| ln(x) + 9, #{ start: 5 }).x, exp(-9), 1e-12);
assert_close(root(|v| v.cross([0, 0, 1]) + v - vec3(3, 1, 5), #{ start: vec3(0, 0, 0) }).x.y, 2, 1e-12);
assert_close(root(|v| [1e12 * (v[0] - 1), 1e-12 * (exp(v[1]) - v[0] - 1)], #{ start: [0, 0] }).x, [1, ln(2)], 1e-10);
assert_throws(|| root(|x| x * x + 1, #{ bracket: [-1, 1] }), "sign change");
assert_throws(|| root(|x| if x < 0.3 { -1 } else { 1 }, #{ bracket: [0, 1] }), "jumps");
for end in [2, 1e3, 1e6] {
    for tol in [#{}, #{ tol: 1e-9 }] {
        assert_throws(|| root(|x| if x < 1 { x ** 3 - 1.5 } else { x ** 3 - 0.5 }, #{ bracket: [0, end] } + tol), "jumps");
    }
    assert_close(root(|x| (x + 1e7) - 1e7 - 0.3, #{ bracket: [0, end] }).x, 0.3, 1e-8);
}
assert_throws(|| root(|v| [v[0] + v[1], v[0] + v[1] - 1], #{ start: [0, 0] }), "converge");
assert_throws(|| root(|v| [v[0]], #{ start: [0, 0] }), "do not match");
assert_throws(|| root(|x| x, #{}), "bracket");
assert_close(fixed_point(|x| 0.999 * x + 0.002, #{ start: 0 }).x, 2, 1e-9);
assert_throws(|| fixed_point(|x| 3.9 * x * (1 - x), #{ start: 0.2, max_iterations: 500 }), "converge");
assert_throws(|| fixed_point(|x| x + 1e-12, #{ start: 1, max_iterations: 500 }), "converge");
assert_throws(|| fixed_point(|x| x + exp(-x), #{ start: 30, max_iterations: 500 }), "converge");

// What only looks like a minimum.
for method in ["bfgs", "newton", "conjugate_gradient", "steepest_descent", "nelder_mead"] {
    let saddle = minimize(|v| v[0] * v[1] + v[0] ** 4 + v[1] ** 4, #{ start: [0, 0], method: method });
    assert_close(saddle.value, -1 / 8, 1e-12);
    let corner = #{ start: [0, 0], bounds: [0, 1], method: method };
    assert_close(minimize(|v| 5 - v[0] * v[1] + 0.1 * v[0] ** 2 + 0.1 * v[1] ** 2, corner).value, 4.2, 1e-9);
    assert_close(minimize(|v| (v[0] - v[1] / 3) * (v[0] - v[1] / 2), corner).value, -1 / 144, 1e-9);
    let cube = #{ start: [0, 0, 0], bounds: [-1, 1], method: method };
    assert_close(minimize(|v| v[0] * v[1] * v[2], cube).value, -1, 1e-9);
    assert_close(minimize(|v| v[0] ** 4 + v[1] ** 4 - 3 * (v[0] * v[1]) ** 2 + v[2] ** 2, cube).value, -1, 1e-8);
    assert_close(minimize(|v| 5 * abs(v[0] - 2 * v[1]) + (v[0] + v[1] - 3) ** 2, #{ start: [0, 0], method: method }).x, [2, 1], 1e-5);
    assert_throws(|| minimize(|v| v[0] + v[1] ** 2, #{ start: [1, 1], method: method, max_iterations: 2000 }), "converge");
}
for method in ["bfgs", "newton", "nelder_mead", "brent", "golden", "bisection", "fibonacci"] {
    assert_close(minimize(|r| r ** -12 - r ** -6, #{ start: 3, method: method }).x, 2 ** (1 / 6), 1e-6);
    assert_close(minimize(|x| x, #{ bracket: [2, 3], method: method }).x, 2, 0);
    assert_throws(|| minimize(|x| exp(x), #{ start: 0, method: method }), "converge");
    assert_throws(|| minimize(|x| -1 / abs(x - 0.3), #{ start: 1, method: method }), "unbounded");
}
assert_close(minimize(|v| (v[0] / 1e9 - 2) ** 2 + (v[1] * 1e9 - 3) ** 2, #{ start: [1e9, 1e-9] }).value, 0, 1e-15);
assert_throws(|| minimize(|x| sqrt(x - 1), #{ start: 2 }), "bounds");
assert_throws(|| minimize(|x| ln(x), #{ start: -1 }), "NaN");
assert_throws(|| minimize(|v| v[0] ** 2, #{ start: [1, 1], method: "golden" }), "one number");

// Answers that are far smaller or larger than the start.
assert_close(root(|h| h - 1e-14 / h - 1e-12, #{ start: 1, bounds: [0, 1] }).x * 1e7, 1.000005, 1e-8);
assert_close(ln(root(|x| ln(x) + 30, #{ start: 1 }).x), -30, 1e-8);
assert_close(root(|v| [v[0] - 6e12, v[1] - 1], #{ start: [1, 1] }).x, [6e12, 1], 1e-2);
for method in ["brent", "golden", "bfgs", "nelder_mead"] {
    assert_close(minimize(|r| 6.1e-39 / r ** 2 - 2.3e-28 / r, #{ bracket: [1e-12, 1e-3], method: method }).x * 2.3e-28 / 12.2e-39, 1, 1e-6);
    assert_close(minimize(|r| (r * 1e12 - 3) ** 2, #{ start: 0, method: method }).x * 1e12, 3, 1e-6);
}
let planck = fit(|p| linspace(5e14, 1e15, 10).map(|f| p[0] * f + p[1] - (6.626e-34 * f - 3e-19)), #{ start: [1, 1] });
assert_close(planck.x * [1e34, 1e19], [6.626, -3], 1e-6);
assert_close(minimize(|r| -exp(-((r - 3) ** 2)), #{ bracket: [0, 1000] }).x, 3, 1e-6);
assert_close(minimize(|r| -r * r * exp(-r * r), #{ bracket: [0, 100] }).x, 1, 1e-6);

// Constraints.
let on_sphere = minimize(|v| v.dot([1, 2, 2]), #{ start: vec3(0, 0, 0), equalities: [|v| v.norm_squared() - 9] });
assert_close(on_sphere.x, [-1, -2, -2], 1e-7);
assert_close(minimize(|x| -(x ** 3), #{ start: 0.5, inequalities: [|x| 2 - x] }).x, 2, 1e-8);
assert_close(minimize(|v| v[0] ** 2 + v[1] ** 2, #{ start: [5, 5], inequalities: [|v| [v[0] - 1, 9 - v[1]]] }).x, [1, 0], 1e-7);
assert_throws(|| minimize(|x| x * x, #{ start: 0, inequalities: [|x| x - 2, |x| 1 - x] }), "infeasible");
assert_throws(|| minimize(|v| v[0], #{ start: [0, 0], equalities: [|v| v[1] - 1] }), "unbounded");

// A straight line through noisy points has a closed form.
assert_close(fit(|v| [0, 1, 2, 3].map(|t| v[0] + v[1] * t) - [1, 3, 4, 8], #{ start: [0, 0] }).x, [0.7, 2.2], 1e-9);
assert_close(fit(|v| [v[0] - 5, v[1] - v[0]], #{ start: [0, 0], bounds: [[(), 2], [-INF, INF]] }).x, [2, 2], 1e-9);

// Simulations: in a new world, in a fork, and in the world itself.
fn reach(angle) {
    let w = new_world(#{ gravity: [0, -10] });
    let ball = w.particle(#{ vel: [10 * cos(angle), 10 * sin(angle)] });
    w.when(|| ball.pos.y, #{ direction: -1 }, |w| w.stop());
    w.run(5);
    ball.pos.x
}
assert_close(minimize(|angle| -reach(angle), #{ start: 0.3 }).x, PI / 4, 1e-6);
assert_close(root(|angle| reach(angle) - 5, #{ start: 0.1 }).x, PI / 12, 1e-8);
world.gravity = [0, -10];
let ball = world.particle(#{ name: "ball" });
let start = world.snapshot();
let in_fork = |v| { let w = world.fork(); w["ball"].vel = v; w.run(2); w["ball"].pos - vec3(6, 0, 0) };
assert_close(root(in_fork, #{ start: vec3(0, 0, 0) }).x, [3, 10, 0], 1e-8);
assert_close(fit(|v| { world.restore(start); ball.vel = v; world.run(1); ball.pos }, #{ start: [1, 1] }).x, [0, 5], 1e-8);

// Programmes.
assert_close(linprog(#{ c: [1, 1], a_eq: [[1, -1]], b_eq: [3], bounds: [-5, 5] }).x, [-2, -5], 1e-12);
assert_close(quadprog(#{ p: identity(2), q: [-1, 0], bounds: [[(), 1], [0, ()]] }).x, [1, 0], 1e-12);
assert_throws(|| linprog(#{ c: [1, 1], a_eq: [[2, 2]], b_eq: [1], integer: [0, 1] }), "infeasible");
assert_close(linprog(#{ c: [-200, -2e7], a_ub: [[400, 6e7], [400, 1e7]], b_ub: [27, 30] }).value, -13.5, 1e-9);
for big in [1e3, 1e8, 1e9, 1e12] {
    assert_close(linprog(#{ c: [-10, 1], a_ub: [[1, -big]], b_ub: [0], bounds: [0, 1], integer: [1] }).x, [1, 1], 1e-9);
    assert_close(linprog(#{ c: [-3 * big, -2 / big], a_ub: [[2 * big, 1 / big], [big, 3 / big]], b_ub: [7, 9] }).value, -11.6, 1e-9);
}
assert_throws(|| linprog(#{ c: [-1, 0], integer: [0] }), "unbounded");
assert_throws(|| linprog(#{ c: [1, 1], a_ub: [[1, 1]] }), "do not match");
assert_throws(|| quadprog(#{ p: [[1, 0], [0, 0]], q: [0, 1] }), "unbounded");
assert_throws(|| quadprog(#{ p: [[1]], a_ub: [[1], [-1]], b_ub: [0, -1] }), "infeasible");
assert_throws(|| quadprog(#{ p: [[1, 2], [2, 1]] }), "convex");
assert_throws(|| linprog(#{ c: [1, 1], a_eq: [[2, -2]], b_eq: [1], integer: [0, 1] }), "infeasible");
assert_close(quadprog(#{ p: [[6e8, 6], [6, 9e-8]], q: [-1e4, 1e-4], a_ub: [[0, 4e-4]], b_ub: [5] }).value, -0.75, 1e-12);

// The units of the unknowns and of the rows change no programme's value.
for trial in 0..200 {
    let plain = #{ c: [], a_ub: [[1, 1, 1]], b_ub: [20] };
    for i in 0..3 {
        plain.c.push(-1 - floor(10 * random()));
        plain.a_ub.push([0, 1, 2].map(|j| floor(4 * random())));
        plain.b_ub.push(5 + floor(20 * random()));
    }
    let columns = plain.c.map(|cost| 10 ** floor(13 * random() - 6));
    let rows = plain.b_ub.map(|b| 10 ** floor(13 * random() - 6));
    let scaled = #{ c: [], a_ub: [], b_ub: [] };
    for j in 0..3 { scaled.c.push(plain.c[j] * columns[j]); }
    for i in 0..4 {
        scaled.a_ub.push([0, 1, 2].map(|j| plain.a_ub[i][j] * rows[i] * columns[j]));
        scaled.b_ub.push(plain.b_ub[i] * rows[i]);
    }
    assert_close(linprog(scaled).value, linprog(plain).value, 1e-6);
}
assert_close(linprog(#{ c: [-5, 1], a_ub: [[-1e-17, 0], [5, 5], [1, 8]], b_ub: [25, 18, 5], integer: [0] }).x, [3, 0], 1e-9);

// Far bounds and mixed scales change no quadratic programme's answer.
for far in [1e6, 1e9, 1e15] {
    let open = #{ bounds: [-far, far] };
    let mixed = quadprog(open + #{ p: [[0.002, 1e6], [1e6, 2e15]], q: [0.4, 5e8], a_ub: [[-0.01, 0], [0.01, 0]], b_ub: [2, 9] }).x;
    assert_close([mixed[0] / 100, mixed[1] * 1e7], [-1, -2], 1e-9);
    assert_close(quadprog(open + #{ p: [[20, 10], [10, 20]], q: [-10, 10], a_ub: [[1, 1], [1, 0]], b_ub: [1, 101] }).x, [1, -1], 1e-9);
}
let half_level = #{ p: [[1, 0], [0, 0]], q: [-1, -1] };
assert_close(quadprog(half_level + #{ bounds: [0, 1e9] }).x, [1, 1e9], 1e-6);
assert_throws(|| quadprog(half_level + #{ bounds: [-1e15, 1e15] }), "few digits");
assert_close(quadprog(#{ p: identity(2), q: [-1e9, -4e-9], a_ub: [[0, 1]], b_ub: [1e-9] }).x[1] * 1e9, 1, 1e-9);
assert_close(quadprog(#{ p: [[2, 1], [1, 2]], q: [0, 1], a_eq: [[0, 1]], b_eq: [0] }).x, [0, 0], 1e-12);

// Constraints hold where the answer is far below the start.
let nearest = minimize(|v| (v[0] - 3e-6) ** 2 + (v[1] - 4e-6) ** 2, #{ start: [0, 0], inequalities: [|v| 1e-12 - v[0] ** 2 - v[1] ** 2] });
assert_close(nearest.x.map(|x| x * 1e7), [6, 8], 1e-5);
let tiny_can = minimize(|v| TAU * v[0] * (v[0] + v[1]), #{ start: [1, 1], bounds: [1e-7, 10], equalities: [|v| PI * v[0] ** 2 * v[1] - 1e-12] });
assert_close(tiny_can.x[0] / (1e-12 / TAU) ** (1 / 3), 1, 1e-5);
assert_close(minimize(|v| v[0] ** 2 + (v[1] + 1) ** 2, #{ start: [1, 1], equalities: [|v| v[1] - cos(v[0] + PI / 2) ** 2] }).x, [0, 0], 1e-9);

// A loose `tol` is still the error in x, where steps are short but the answer is far.
for method in ["newton", "secant", "broyden"] {
    assert_close(root(|v| exp(v / 0.025) - exp(28), #{ start: 5, tol: 0.03, method: method }).x, 0.7, 0.03);
    assert_close(root(|f| 1 / sqrt(f) - 7, #{ start: 1e-4, tol: 1e-3, method: method }).x, 1 / 49, 1e-3);
}
assert_close(root(|v| [exp(v[0] / 0.025) - exp(28), v[1] - v[0]], #{ start: [5, 0], tol: 0.03 }).x, [0.7, 0.7], 0.03);
assert(root(|x| x * x - 2, #{ start: 9, tol: 0.1 }).iterations < root(|x| x * x - 2, #{ start: 9 }).iterations);
assert_close(fixed_point(|v| [0.1 * v[0] + 0.9, 0.999 * v[1] + 1e-3], #{ start: [0, 0], tol: 1e-2 }).x, [1, 1], 1e-2);
assert_close(fixed_point(|e| 0.17 + 0.999 * (sin(e) - sin(0.17)), #{ start: 3, tol: 1e-2 }).x, 0.17, 1e-2);
assert_throws(|| minimize(|r| 1 / r, #{ start: -1, tol: 1e-3 }), "pole");
assert_throws(|| minimize(|r| 1 / (r - 0.1), #{ bracket: [-1, 2], tol: 1e-3 }), "pole");
assert_close(minimize(|x| -1 / (1 + ((x - 0.3) / 1e-3) ** 2), #{ bracket: [0, 1], tol: 1e-2 }).x, 0.3, 1e-2);
// The nearest sign change is a pole.
assert_close(root(|x| (x - 9) / (x - 0.9), #{ start: 1, method: "brent" }).x, 9, 1e-12);
assert_throws(|| linprog(#{ c: [1, 1], integer: [1, 1] }), "twice");

// Integers are exactly whole, and a big M gets no use from a fraction of one.
let best = linprog(#{ c: [-9, -3], a_ub: [[9, 12], [13, 10]], b_ub: [20, 20], integer: [0, 1] });
assert_close([best.x[0], best.x[1], best.value], [1, 0, -9], 0);
for big in [1e3, 1e7, 1e10] {
    // A demand of 5 is met by opening the plant that costs 10 + 5, and not the one that costs 1 + 25.
    let plants = linprog(#{ c: [1, 5, 10, 1], a_ub: [[1, 0, -big, 0], [0, 1, 0, -big], [-1, -1, 0, 0]], b_ub: [0, 0, -5], integer: [2, 3] });
    assert_close(plants.x.extract(2), [1, 0], 0);
    assert_close(plants.value, 15, 1e-9);
}
