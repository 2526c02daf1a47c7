import "std/orbits" as orbits;

fn assert_round_trip(mu, pos, vel, tolerance) {
    let back = orbits::to_state(mu, orbits::to_elements(mu, pos, vel));
    assert_close((back.pos - pos) / pos.norm(), [0, 0, 0], tolerance);
    assert_close((back.vel - vel) / max(vel.norm(), sqrt(mu / pos.norm())), [0, 0, 0], tolerance);
}

// A parabola has r = 2 q at a right angle from its periapsis, and moves at the escape speed.
let parabola = orbits::to_elements(1, [2, 0], [0, 1]);
assert(parabola.a == INF && parabola.e == 1 && parabola.q == 2);
let later = orbits::to_state(3, #{ q: 2, e: 1, anomaly: PI / 2 });
assert_close(later.pos, [0, 4, 0], 1e-14);
assert_close(later.vel.norm(), orbits::escape_speed(3, 4), 1e-14);
assert_close(orbits::to_state(1, #{ q: 1, e: 0.5, anomaly: PI }).pos, [-3, 0, 0], 1e-14);
assert_throws(|| orbits::to_state(1, #{ q: 2, e: 1, anomaly: PI }), "never reaches");
assert_throws(|| orbits::to_state(1, #{ a: INF, e: 1 }), "parabola");
assert_throws(|| orbits::to_state(1, #{ a: 2, q: 2, e: 0.5 }), "only one");

// Circles, ellipses, near parabolas and hyperbolas; in the plane, retrograde, polar and tilted; and nearly radial.
let planes = [rotation([1, 0, 0], 0), rotation([1, 0, 0], PI), rotation([0, 1, 0], PI / 2), rotation([1, 2, 3], 2)];
for plane in planes {
    for share in [0.01, sqrt(0.5), 0.9, 1 - 1e-5, 1 - 1e-9, 1 - 1e-14, 1, 1 + 1e-14, 1 + 1e-9, 1 + 1e-3, 30] {
        for slope in [0, 0.7, -1.2, PI / 2 - 1e-4] {
            let pos = plane * vec3(3e10, 4e10, 0);
            let vel = plane * (rotation([0, 0, 1], -slope) * vec3(-0.8, 0.6, 0)) * share * orbits::escape_speed(1.3e20, 5e10);
            assert_round_trip(1.3e20, pos, vel, 1e-9);
            let it = orbits::to_elements(1.3e20, pos, vel);
            assert_close(5e10 / it.a, 2 * (1 - share ** 2), 1e-11);
            assert(if it.a < 0 { it.e >= 1 } else { it.e <= 1 });
        }
    }
}
let retrograde = orbits::to_elements(1, [0, 1], [1, 0]);
assert_close([retrograde.e, retrograde.inclination, retrograde.node, retrograde.anomaly], [0, PI, 0, 1.5 * PI], 1e-14);

// Radial motion has no plane, even where rounding gives it one.
assert_throws(|| orbits::to_elements(1, [0.1, 0.2, 0.7], 0.3 * [0.1, 0.2, 0.7]), "straight");
assert_throws(|| orbits::to_elements(1, [1, 0], [0, 0]), "straight");
