//! Closures for `world.force` and `world.pair_potential`: `world.force(forces::drag(0.1))`.

/// Linear drag: F = −c v.
fn drag(c) {
    |p| -c * p.vel
}

/// Quadratic drag: F = −c |v| v.
fn quadratic_drag(c) {
    |p| -c * p.vel.norm() * p.vel
}

/// Stokes' drag on a sphere of the body's `radius`: F = −6 π η R v.
fn stokes(viscosity) {
    |p| -6 * PI * viscosity * p.radius * p.vel
}

/// The weight of the fluid that a sphere of the body's `radius` displaces, with the options
/// `#{density: 1000, level: 0, g}`. The fluid fills y < level. `g` is a number, and by default the
/// size of the world's gravity.
fn buoyancy(given) {
    let fluid = options(given, #{ density: 1000, level: 0, g: () });
    |p| {
        let depth = clamp(fluid.level - p.pos.y + p.radius, 0, 2 * p.radius);
        let cap = PI * depth ** 2 * (p.radius - depth / 3);
        vec3(0, fluid.density * (fluid.g ?? world.gravity.norm()) * cap, 0)
    }
}

/// A swirl, with the options `#{center: [0, 0, 0], axis: [0, 1, 0], strength: 1}`:
/// F = strength â × (x − center), which grows with the distance from the axis.
fn vortex(given) {
    let swirl = options(given, #{ center: [0, 0, 0], axis: [0, 1, 0], strength: 1 });
    let spin = swirl.strength * vec3(swirl.axis).normalize();
    let center = vec3(swirl.center);
    |p| spin.cross(p.pos - center)
}

/// Uniform electric and magnetic fields: F = q (E + v × B), where q is `data.charge`.
fn lorentz(e, b) {
    let e = vec3(e);
    let b = vec3(b);
    |p| charge_of(p) * (e + p.vel.cross(b))
}

/// The centrifugal and Coriolis forces in a frame that turns about the origin at the angular
/// velocity ω: F = −m ω × (ω × x + 2 v).
fn rotating_frame(omega) {
    let omega = vec3(omega);
    |p| -p.mass * omega.cross(omega.cross(p.pos) + 2 * p.vel)
}

/// The gravity of a thin shell about the origin, with the options `#{G: 6.6743e-11, mass, radius}`:
/// that of a point mass outside it, and none inside.
fn shell(given) {
    let shell = options(given, #{ G: 6.6743e-11, mass: (), radius: () });
    assert(shell.mass != () && shell.radius != (), "`shell` needs a `mass` and a `radius`");
    |p| {
        let r = p.pos.norm();
        if r < shell.radius { vec3(0, 0, 0) } else { -shell.G * shell.mass * p.mass / r ** 3 * p.pos }
    }
}

/// For `pair_potential`: U = k q₁ q₂ / r, where q is `data.charge`.
fn coulomb(k) {
    |a, b| k * charge_of(a) * charge_of(b) / a.pos.distance(b.pos)
}

/// For `pair_potential`: U = 4 ε ((σ/r)¹² − (σ/r)⁶).
fn lennard_jones(epsilon, sigma) {
    |a, b| {
        let s = (sigma ** 2 / (b.pos - a.pos).norm_squared()) ** 3;
        4 * epsilon * s * (s - 1)
    }
}

private fn charge_of(p) {
    assert("charge" in p.data, "this body has no charge: give it `data: #{ charge: 0 }`, or list the force's targets");
    p.data.charge
}
