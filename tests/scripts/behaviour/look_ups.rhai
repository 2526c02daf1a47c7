// Look-ups by a body's own name, strings and integers compile.
let stiffness = #{ soft: 1, hard: 2.5 };
let table = [10, 20];
let a = world.particle(#{ name: "soft", data: #{ kind: "hard", n: 1 } });
let b = world.particle(#{ pos: [2, 0], data: #{ kind: "soft", n: 5 } });
let spring = world.spring(a, b, #{ k: 0 });
let f = world.force(|p| [stiffness[p.data.kind] * spring.length, table.get(p.data.n) ?? 9, if p.name == "soft" { 1 } else { 0 }]);
assert(f.compiled == world.force(|p| [0, 0]).compiled);
assert_close([a.force, b.force], [[5, 20, 1], [2, 9, 0]], 0);
