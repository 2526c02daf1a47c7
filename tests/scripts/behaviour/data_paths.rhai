// A path into `data` or `bodies` does what it does in a plain map or array.
fn outcome(edit, owner) {
    try { return edit.call(owner); } catch (error) { return "failed"; }
}
let start = #{ log: [1, 2.5], n: 1, len: 7, v: vec3(1, 2, 3), pair: [4, 5], deep: #{ rows: [[1], [2, 3]], name: "abc" } };
let edits = [
    |o| { o.data.log.push(3); o.data.log.push([4]); o.data },
    |o| [o.data.log.pop(), o.data.log.pop(), o.data.log.pop(), o.data.log.is_empty, o.data],
    |o| [o.data.log.len(), o.data.log.len, o.data.len, o.data.len(), o.data.deep.is_empty()],
    |o| [o.data.log[-1], o.data["deep"].rows[1][0], o.data.pair.y, o.data.v.z, o.data.deep.name.len()],
    |o| { o.data.n += 1; o.data.log[0] *= 3; o.data.deep.rows[-1][1] = 9; o.data.deep["new"] = (); o.data },
    |o| { o.data.v.x = 8; o.data.pair.x += 1; o.data.fresh = #{}; o.data.fresh.a = [1]; o.data },
    |o| { o.data.log.reverse(); o.data.deep.rows[1].clear(); o.data.deep.name += "d"; o.data.remove("n"); o.data },
    |o| [o.data.contains("n"), o.data.deep.get("rows"), o.data.get("none"), o.data.log.contains(1), o.data.log.get(5)],
    |o| { let copy = o.data.log; copy.push(1); o.data.log },
    |o| o.data.log[2],
    |o| o.data.log[0.0],
    |o| o.data.deep.none,
    |o| o.data.log.none,
    |o| o.data[0],
    |o| { o.data.log[2] = 1; },
    |o| { o.data["none"] += 1; },
    |o| { o.data.none += 1; },
    |o| o.data.n.push(1),
];
for (edit, i) in edits {
    let w = new_world();
    w.data = start;
    let expected = outcome(edit, #{ data: start });
    assert((expected == "failed") == (i >= 9), `edit ${i}`);
    for owner in [w, w.particle(#{ data: start })] {
        assert(outcome(edit, owner) == expected, `edit ${i}`);
    }
}

// What can't be kept is refused, and a fork has its own.
world.data.log = [1];
assert_throws(|| world.data.log.push(0.0 / 0.0), "`world.data.log` must not be NaN");
assert_throws(|| world.data.log.push(|| 1), "plain data");
let copy = world.fork();
copy.data.log.push(2);
assert(world.data.log == [1] && copy.data.log == [1, 2]);

// A force sees each change, and can make none.
let p = world.particle();
let reader = world.force(|p| [world.data.log[-1], world.data.log.len(), world.bodies.len()]);
world.data.log.push(5);
assert_close(p.force, [5, 2, 1], 0);
world.remove(reader);
world.force(|p| { world.data.log.push(1); [0, 0] });
assert_throws(|| world.bodies[0].force, "can only read");

// Indices count the bodies that are left.
let w = new_world();
let left = linspace(0, 39, 40).map(|x| w.particle(#{ pos: [x, 0] }));
while left.len() > 0 {
    let at = 7 * left.len() * left.len() % 11 % left.len();
    w.remove(w.bodies[at]);
    left.remove(at);
    assert(w.bodies.len() == left.len());
    for (body, i) in left { assert(w.bodies[i] == body && w.bodies[i - left.len()] == body); }
}
assert_throws(|| w.bodies[0], "out of bounds");
