//! The classic blending functions, for `blend(points, ..)`. Each gives `|u| weights`, with a weight for
//! each point of a window. Copy one, and change it.

/// Weights for `blend` that join the points by straight lines.
fn linear() {
    |u| [1 - u, u]
}

/// Cubics from points and tangents in turn, `[p0, t0, p1, t1, ..]`. Blend with `#{ stride: 2 }`.
fn hermite() {
    |u| [(1 + 2 * u) * (1 - u) ** 2, u * (1 - u) ** 2, u * u * (3 - 2 * u), u * u * (u - 1)]
}

/// Cubics through the middle two of each four points. Catmull-Rom is the cardinal spline of `scale` ½.
fn catmull_rom() {
    cardinal(0.5)
}
fn cardinal(scale) {
    let cubics = hermite();
    |u| {
        let h = cubics.call(u);
        [-scale * h[1], h[0] - scale * h[3], h[2] + scale * h[1], scale * h[3]]
    }
}

/// Bernstein's polynomials, cubic unless a degree is given. `#{ stride: degree }` chains segments.
fn bezier() {
    bezier(3)
}
fn bezier(degree) {
    let degree = whole(degree);
    |u| {
        let weights = [];
        let ways = 1.0;
        for k in 0..=degree {
            weights.push(ways * u ** k * (1 - u) ** (degree - k));
            ways = ways * (degree - k) / (k + 1);
        }
        weights
    }
}

/// The uniform B-spline, cubic unless a degree is given, by the recursion of Cox and de Boor.
fn bspline() {
    bspline(3)
}
fn bspline(degree) {
    let degree = whole(degree);
    |u| {
        let weights = [1.0];
        for d in 1..=degree {
            let lower = weights;
            weights = [];
            for k in 0..=d {
                let rising = if k > 0 { (u + d - k) * lower[k - 1] } else { 0.0 };
                let falling = if k < d { (k + 1 - u) * lower[k] } else { 0.0 };
                weights.push((rising + falling) / d);
            }
        }
        weights
    }
}

private fn whole(degree) {
    assert(degree >= 1 && degree == floor(degree), "`degree` must be a whole number, 1 or more");
    floor(degree)
}
