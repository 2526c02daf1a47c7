//! Kepler orbits about a point mass at the origin. `mu` is G (M + m). Elements are
//! `#{a, e, inclination, node, periapsis, anomaly}`: the semi-major axis (negative for a hyperbola),
//! the eccentricity, and four angles against the xy plane: the inclination, the longitude of the
//! ascending node, the argument of periapsis and the true anomaly.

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

/// `#{pos, vel}` from elements. All but `a` are 0 by default.
fn to_state(mu, elements) {
    let it = options(elements, #{ a: (), e: 0, inclination: 0, node: 0, periapsis: 0, anomaly: 0 });
    assert(it.a != (), "the elements need a semi-major axis `a`");
    let latus = it.a * (1 - it.e ** 2);
    assert(mu > 0 && it.e >= 0 && latus > 0, "an ellipse has a > 0 and 0 <= e < 1, and a hyperbola a < 0 and e > 1");
    let r = latus / (1 + it.e * cos(it.anomaly));
    assert(r > 0, "the hyperbola never reaches this `anomaly`");

    let turn = rotation([0, 0, 1], it.node) * rotation([1, 0, 0], it.inclination) * rotation([0, 0, 1], it.periapsis);
    #{
        pos: turn * (r * [cos(it.anomaly), sin(it.anomaly)]),
        vel: turn * (sqrt(mu / latus) * [-sin(it.anomaly), it.e + cos(it.anomaly)]),
    }
}

/// Elements from a position and a velocity, with the last three angles from 0 to 2π. An orbit in
/// the xy plane has its node on the x axis, and a circle has its periapsis at the node.
fn to_elements(mu, pos, vel) {
    let pos = vec3(pos);
    let vel = vec3(vel);
    let spin = pos.cross(vel);
    assert(mu > 0 && spin.norm() > 0, "elements need mu > 0, and motion that is not straight at the centre");
    let normal = spin.normalize();
    let tilt = hypot(normal.x, normal.y);
    let to_node = if tilt > 1e-12 { vec3(-normal.y, normal.x, 0) } else { vec3(1, 0, 0) };
    let eccentricity = vel.cross(spin) / mu - pos.normalize();
    let to_periapsis = if eccentricity.norm() > 1e-12 { eccentricity } else { to_node };
    #{
        a: 1 / (2 / pos.norm() - vel.norm_squared() / mu),
        e: eccentricity.norm(),
        inclination: atan2(tilt, normal.z),
        node: turn_between(vec3(1, 0, 0), to_node, vec3(0, 0, 1)),
        periapsis: turn_between(to_node, to_periapsis, normal),
        anomaly: turn_between(to_periapsis, pos, normal),
    }
}

private fn turn_between(from, to, normal) {
    let angle = atan2(from.cross(to).dot(normal), from.dot(to));
    if angle < -1e-12 { angle + TAU } else { max(angle, 0.0) }
}
