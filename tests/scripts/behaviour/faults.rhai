// What throws in the interpreter throws from a kernel, with the same words, and only when reached.
let table = [1.0, 2.0, 3.0];
for row in [
    [|p| [table[to_int(p.pos.x)], 0], "out of bounds"],
    [|p| { if p.pos.x > 3 { throw "too far"; } [0, 0] }, "too far"],
    [|p| if p.pos.x < 3 { [0, 0] }, "else"],
    [|p| if p.pos.x < 3 { [0, 0] } else { [p.data.missing, 0] }, "missing"],
    [|p| (min(p.pos.x - 3, 0) * p.vel).normalize(), "zero vector"],
] {
    let w = new_world();
    let p = w.particle(#{ vel: [10, 0] });
    let f = w.force(row[0]);
    w.run(0.2);
    assert(f.compiled == w.force(|p| [0, 0]).compiled);
    assert_throws(|| w.run(1), row[1]);
    assert(p.pos.x <= 3 && p.pos.x > 2.8);
}

// Integers past 2^53 keep their low digits.
let p = world.particle(#{ data: #{ seed: 2147483647 } });
world.force(|p| [(p.data.seed * 2147483647 + 2) % 10, 0]);
assert_close(p.force.x, 1, 0);

// A captured variable is followed through changes of length and kind.
let weights = [1, 2];
let w = new_world();
let p = w.particle();
w.force(|p| [if weights == () { -1 } else { weights.sum() }, 0]);
assert_close(p.force.x, 3, 0);
weights.push(0.5);
assert_close(p.force.x, 3.5, 0);
weights = ();
assert_close(p.force.x, -1, 0);
