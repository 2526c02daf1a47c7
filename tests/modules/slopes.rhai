/// A world under gravity, with a tolerance that leaves differences some digits.
fn world_with(settings) {
    new_world(#{ gravity: [0, -9.81], rtol: 1e-10 } + settings)
}

fn rows_of(m) {
    let rows = [];
    for row in 0..m.rows { rows.push(m[row]); }
    rows
}

fn largest(m) {
    max(rows_of(m).map(|row| max(row.map(|it| abs(it)))))
}

/// The exact Jacobian of `f` at `x` is that of central differences, and the sum of its rows is the same backward.
fn agree(name, f, x) {
    let exact = jacobian(f, x, #{ method: "exact" });
    let size = largest(exact);
    let gaps = [1e-4, 1e-5].map(|h| largest(exact - jacobian(f, x, #{ method: "central", h: h })));
    assert(size > 0 && min(gaps) < 1e-4 * size, `${name}: ${exact} is off by ${gaps}`);
    let total = |v| { let result = f.call(v); if type_of(result) == "f64" { result } else { sum(result.to_array()) } };
    assert_close(gradient(total, x, #{ method: "exact" }), sum(rows_of(exact)), 1e-5 * size);
}
