//! Kepler orbits about a point mass at the origin. `mu` is G (M + m). Elements are
//! `#{a, e, inclination, node, periapsis, anomaly}`: the semi-major axis (negative for a hyperbola),
//! the eccentricity, and four angles against the xy plane: the inclination, the longitude of the
//! ascending node, the argument of periapsis and the true anomaly. The periapsis distance `q` may
//! stand for `a`. A parabola needs it, and has e = 1 and a = `INF`.

/// The speed on a circle of radius r.
fn circular_speed(mu, r) {
    assert(mu > 0 && r > 0, "`mu` and `r` must be positive");
    sqrt(mu / r)
}

/// The least speed that escapes from radius r.
fn escape_speed(mu, r) {
    sqrt(2) * circular_speed(mu, r)
}

/// The period of an ellipse with the semi-major axis a.
fn period(mu, a) {
    assert(mu > 0 && a > 0, "`mu` and `a` must be positive");
    TAU * sqrt(a ** 3 / mu)
}

/// `#{pos, vel}` from elements. They need `a` or `q`, and the others are 0 by default.
fn to_state(mu, elements) {
    let it = options(elements, #{ a: (), q: (), e: 0, inclination: 0, node: 0, periapsis: 0, anomaly: 0 });
    assert(it.a != () || it.q != (), "the elements need a semi-major axis `a`, or a periapsis distance `q`");
    assert(it.q != () || it.e != 1, "a parabola, with e = 1, needs its periapsis distance `q`");
    let q = it.q ?? it.a * (1 - it.e);
    assert(mu > 0 && it.e >= 0 && q > 0 && q < INF, "an ellipse has a > 0 and 0 <= e < 1, a hyperbola a < 0 and e > 1, and any orbit q > 0");
    // 1 − e, of which `e` itself may hold no digits.
    let gap = if it.a == () || it.q == () { 1 - it.e } else { q / it.a };
    assert(abs(1 - it.e - gap) <= 1e-9 * (1 + it.e), "the elements break q = a (1 - e): give only one of `a` and `q`");

    // 1 + cos(anomaly), in a form that keeps its digits opposite the periapsis.
    let rise = 2 * cos(it.anomaly / 2) ** 2;
    let latus = q * (1 + it.e);
    assert(gap + it.e * rise > 1e-24, "the parabola or hyperbola never reaches this `anomaly`");
    let r = latus / (gap + it.e * rise);

    let turn = rotation([0, 0, 1], it.node) * rotation([1, 0, 0], it.inclination) * rotation([0, 0, 1], it.periapsis);
    #{
        pos: turn * (r * [cos(it.anomaly), sin(it.anomaly)]),
        vel: turn * (sqrt(mu / latus) * [-sin(it.anomaly), rise - gap]),
    }
}

/// Elements from a position and a velocity, with the last three angles from 0 to 2π, and with `q`
/// where e is within 1e-4 of 1. An orbit in the xy plane has its node on the x axis, and a circle
/// has its periapsis at the node. Radial motion has no plane, and is an error.
fn to_elements(mu, pos, vel) {
    let pos = vec3(pos);
    let vel = vec3(vel);
    let r = pos.norm();
    let spin = pos.cross(vel);
    assert(mu > 0 && spin.norm() > 1e-9 * max(r * vel.norm(), sqrt(mu * r)), "elements need mu > 0, and motion that is not straight at the centre or away from it");
    let normal = spin.normalize();
    let tilt = hypot(normal.x, normal.y);
    let to_node = if tilt > 1e-12 { vec3(-normal.y, normal.x, 0) } else { vec3(1, 0, 0) };
    let eccentricity = vel.cross(spin) / mu - pos.normalize();
    let to_periapsis = if eccentricity.norm() > 1e-12 { eccentricity } else { to_node };
    // r / a, which at the escape speed is 0 but for rounding.
    let binding = 2 - r * vel.norm_squared() / mu;
    let elements = #{
        a: if abs(binding) > 4e-15 { r / binding } else { INF },
        e: eccentricity.norm(),
        inclination: atan2(tilt, normal.z),
        node: turn_between(vec3(1, 0, 0), to_node, vec3(0, 0, 1)),
        periapsis: turn_between(to_node, to_periapsis, normal),
        anomaly: turn_between(to_periapsis, pos, normal),
    };
    if abs(1 - elements.e) < 1e-4 {
        elements.q = spin.norm_squared() / mu / (1 + elements.e);
        elements.e = 1 - elements.q / elements.a;
    }
    elements
}

private fn turn_between(from, to, normal) {
    let angle = atan2(from.cross(to).dot(normal), from.dot(to));
    if angle < -1e-12 { angle + TAU } else { max(angle, 0.0) }
}
