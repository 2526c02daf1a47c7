// The dialect, beyond the basics.
assert(type_of(4 / 2) == "i64" && div(-7, 2) == -4 && 10 ** -3 == 0.001 && 1 / 0 == INF);
let big = 9223372036854775807;
big += 1;
assert_close(big, 2.0 ** 63, 0);
let y = [1, 2];
y += 2 * y;
assert(y == [3, 6] && ["a"] + ["b"] == ["a", "b"]);
assert_throws(|| [1, 2] + [1, 2, 3], "append");
assert_throws(|| { let list = []; list += 1; }, "push");
assert_throws(|| vec3(1, 0, 0) < 1, "norm");
let limits = [];
limits.push(INF);
limits[0] = 1 / 2;
limits.push(0);
limits.sort();
assert(limits == [0, 0.5]);
try { world.particle(#{ mass: -1 }); assert(false); } catch (error) { assert(error.contains("mass")); }

// Rotations compose right to left, and matrices follow linear algebra.
let q = rotation([0, 0, 1], PI / 2) * rotation([1, 0, 0], PI / 2);
assert_close(q * [0, 0, 1], [1, 0, 0], 1e-15);
assert_close([q.angle(), q.inverse().w], [TAU / 3, 0.5], 1e-15);
assert_close(q.axis(), [1, 1, 1] / sqrt(3), 1e-15);
let m = diagonal([1, 2, 3]) + outer([1, 0, 0], [0, 5, 0]);
m[2][0] = 7;
assert_close(m.transpose() * vec3(1, 1, 1), [8, 7, 3], 0);
assert_close([m.trace(), m.rows, (m * identity(3))[0][1]], [6, 3, 5], 0);
assert_close(vec3(2, 2, 0).project([3, 0]), [2, 0, 0], 0);

// Random numbers follow the seed and have their moments; noise is bounded and smooth.
world.seed = 3;
let draws = linspace(0, 1, 4000).map(|x| random_normal());
world.seed = 3;
assert(random_normal() == draws[0]);
assert_close([draws.sum(), draws.dot(draws)] / 4000, [0, 1], 0.07);
for x in linspace(-5, 5, 200) {
    assert(abs(noise(x)) <= 1 && abs(noise([x, 2 * x, 1])) <= 1);
    assert_close(noise(x + 1e-6) - noise(x), noise(x) - noise(x - 1e-6), 1e-10);
}

// Rounding gives integers, floats can order an array, and only numbers have an order.
assert([5, 6][floor(1.5)] == 6 && switch round(0.9) { 1 => true, _ => false });
let list = [3.0, 1.5, 2.0, 2];
list.sort(|a, b| b - a);
assert(list == [3, 2, 2, 1.5]);
assert_throws(|| #{}.get("q") > 0, "no order");
assert(#{ v: vec3(1, 2, 0.5) }.to_json() == `{"v":[1.0,2.0,0.5]}`);

// Absurd lengths are refused before they take the memory.
let text = "é";
text.pad(4, "ab");
assert(text == "éaba");
for grow in [|| [].pad(10 ** 12, 0), || blob(10 ** 12), || { let s = ""; s.pad(10 ** 12, 'x') }] { assert_throws(grow, "too many"); }
