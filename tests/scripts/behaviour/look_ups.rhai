// Look-ups by a body's own name, strings and integers compile.
let stiffness = #{ soft: 1, hard: 2.5 };
let table = [10, 20];
let a = world.particle(#{ name: "soft", data: #{ kind: "hard", n: 1 } });
let b = world.particle(#{ pos: [2, 0], data: #{ kind: "soft", n: 5 } });
let spring = world.spring(a, b, #{ k: 0 });
let f = world.force(|p| [stiffness[p.data.kind] * spring.length, table.get(p.data.n) ?? 9, if p.name == "soft" { 1 } else { 0 }]);
assert(f.compiled == world.force(|p| [0, 0]).compiled);
assert_close([a.force, b.force], [[5, 20, 1], [2, 9, 0]], 0);

// Corners in which a kernel could differ from the interpreter.
fn or_five(y) { if this == () { if y > 0 { print(y); } 5 } else { this } }
let table = #{ k_soft: 5 };
for row in [
    [|p| table.get("k_" + p.name) ?? 0, 5],
    [|p| { let v = if p.pos.x < 0 { 1.0 }; v.or_five(p.pos.y) }, 5],
    [|p| if p.pos == [if p.pos.x > 0 { 1.5 }, -1, 0] { 1 } else { 2 }, 1],
    [|p| switch p.data.k { 1 => 10, _ => 20 }, 20],
    [|p| atan2(-p.data.n, -1), PI],
] {
    let w = new_world();
    let p = w.particle(#{ name: "soft", pos: [1.5, -1], data: #{ k: 1.0, n: 0 } });
    let law = row[0];
    w.force(|p| [law.call(p), 0]);
    assert_close(p.force.x, row[1], 0);
}

// A body can be picked from a captured array by a computed index, and a loop can end by a captured float.
let w = new_world();
let ring = linspace(0, 299, 300).map(|x| w.particle(#{ pos: [x, x * x] }));
let step = 0.25;
let forces = [
    w.force(|p| ring[(p.id + 1) % 300].pos - p.pos),
    w.force(|p| { let sum = 0; for i in 0..round(1 / step) { sum += i; } [0, 0, if p.id in 0..4 { sum } else { 0 }] }),
];
let third = ring[3];
assert(forces.all(|force| force.compiled == f.compiled));
assert_close([third.force, w.bodies[4].force], [[1, 7, 6], [1, 9, 0]], 0);
step = 0.5;
assert_close(third.force, [1, 7, 1], 0);

// A closure in a variable may read the array that it maps.
let heights = [1, 4, 9];
let rise = |x, i| x - heights[i - 1];
assert(heights.map(rise) == [-8, 3, 5]);
