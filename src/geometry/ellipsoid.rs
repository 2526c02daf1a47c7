//! An ellipsoid along the axes, by its three radii.

use super::Vec3;

/// x = R² d / |R d|.
pub(super) fn support(radii: Vec3, direction: Vec3) -> Vec3 {
    radii.component_mul(&radii.component_mul(&direction).try_normalize(0.0).unwrap_or(Vec3::y()))
}

/// The signed distance of a point, and the direction in which that grows.
///
/// The nearest point is xᵢ = rᵢ² pᵢ / (t + rᵢ²), for the greatest t that puts it on the surface. 1 / |x / r| is
/// concave in t, so Newton's method climbs to that root from below.
pub(super) fn distance(radii: Vec3, mut point: Vec3) -> (f64, Vec3) {
    const MAX_STEPS: usize = 100;
    let (shortest, least) = radii.argmin();
    // In the plane of the longer axes, a point may have two nearest points. This picks one.
    point[shortest] = point[shortest].abs().max(1e-14 * least).copysign(point[shortest]);
    let (scaled, excess) = (radii.component_mul(&point), radii.map(|r| (r - least) * (r + least)));
    // t plus the square of the least radius, which keeps its digits near the centre.
    let mut shift = (scaled.abs() - excess).max();
    for _ in 0..MAX_STEPS {
        let divisors = excess.add_scalar(shift);
        let squares = scaled.component_div(&divisors).map(|it| it * it);
        let step = (squares.sum().sqrt() - 1.0) * squares.sum() / squares.component_div(&divisors).sum();
        if step <= 1e-15 * shift || step.is_nan() {
            break;
        }
        shift += step;
    }
    let gradient = point.component_div(&excess.add_scalar(shift));
    ((shift - least * least) * gradient.norm(), gradient.normalize())
}
