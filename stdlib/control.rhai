//! Linear-quadratic regulators. The system is x′ = A x + B u, or x ← A x + B u in discrete time, and the cost is the
//! integral or the sum of xᵀ Q x + uᵀ R u. Each argument is a matrix or an array of rows. For one control, `b` may be a flat array and `r` a number.

/// The gain K of the control u = −K x that costs least, in continuous time.
fn lqr(a, b, q, r) {
    let it = problem(a, b, q, r);
    // Cayley's transform, about a rate beyond all eigenvalues, turns it into a problem in discrete time.
    let rate = 2 * size(it.a) + sqrt(size(it.g) * size(it.q));
    if rate == 0 { rate = 1; }
    let shifted = it.a - rate * it.one;
    let back = inverse(shifted);
    let w = inverse(transpose(shifted) + it.q * back * it.g);
    let p = riccati(it.one + 2 * rate * transpose(w), 2 * rate * back * it.g * w, 2 * rate * w * it.q * back);
    solve(it.r, transpose(it.b) * p)
}

/// The gain K of the control u = −K x that costs least, in discrete time: x ← A x + B u.
fn dlqr(a, b, q, r) {
    let it = problem(a, b, q, r);
    let pushed = transpose(it.b) * riccati(it.a, it.g, it.q);
    solve(it.r + pushed * it.b, pushed * it.a)
}

// The matrices, with G = B R⁻¹ Bᵀ.
private fn problem(a, b, q, r) {
    let it = #{ a: as_matrix(a), b: as_matrix(b), q: as_matrix(q), r: as_matrix(r) };
    let n = it.a.rows;
    let m = it.b.cols;
    assert(it.a.cols == n && it.b.rows == n, "`a` must be square, and `b` must have as many rows");
    assert(it.q.rows == n && it.q.cols == n, "`q` must be as large as `a`");
    assert(it.r.rows == m && it.r.cols == m, "`r` must be square, with a row for each column of `b`");
    // Only the symmetric part of a weight counts in the cost.
    it.q = (it.q + transpose(it.q)) / 2;
    it.r = (it.r + transpose(it.r)) / 2;
    assert(is_definite(it.r), "`r` must be positive definite: every control must cost something");
    assert(size(it.q) == 0 || is_definite(it.q + 1e-9 * size(it.q) * identity(n)), "`q` must have no negative eigenvalue");
    it.g = it.b * solve(it.r, transpose(it.b));
    it.one = identity(n);
    it
}

private fn as_matrix(given) {
    let is_number = |it| type_of(it) in ["i64", "f64"];
    if is_number.call(given) { return matrix([[given]]); }
    matrix(if type_of(given) == "array" && given.all(is_number) { given.map(|it| [it]) } else { given })
}

// By the signs of Gauss's pivots.
private fn is_definite(m) {
    for k in 0..m.rows {
        let row = m[k];
        if !(row[k] > 0) { return false; }
        m -= outer(row, row) / row[k];
    }
    true
}

private fn size(m) {
    sqrt(trace(transpose(m) * m))
}

// The P of P = H + Aᵀ P (I + G P)⁻¹ A. Each round doubles the horizon, and A dies away if the control is stable.
private fn riccati(a, g, h) {
    for round in 0..60 {
        let w = inverse(identity(a.rows) + g * h);
        h += transpose(a) * h * w * a;
        g += a * w * g * transpose(a);
        a = a * w * a;
        if size(a) < 1e-12 { return (h + transpose(h)) / 2; }
        if !(size(a) < 1e12) { break; }
    }
    throw "no gain makes this system stable at a finite cost: `b` must reach, and `q` must weigh, every motion that does not die away by itself";
}
