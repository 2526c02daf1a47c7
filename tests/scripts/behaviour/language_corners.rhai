// Corners of the language mean the same compiled and interpreted.
fn force_of(law) {
    let w = new_world();
    let p = w.particle(#{ pos: [3, 0] });
    assert(w.force(law).compiled == w.force(|p| [0, 0]).compiled);
    p.force
}
const TABLE = [1, 2, 4];
for row in [
    // `continue` skips the test of a `do` loop.
    [|p| { let n = 0; let pull = 0.0; do { n += 1; if n == 3 { continue; } pull += p.pos.x; } until n >= 3; [pull, n] }, [9, 4]],
    [|p| { let k = p.pos.x; let times = curry(|a, b| a * b, k); k = 10.0; [times.call(2.0), 0] }, [6, 0]],
    [|p| { let u = [p.pos.x, 2.0]; u.some(|| { this += 1.0; this > 100.0 }); u }, [4, 3]],
    [|p| { let u = [p.pos.x, 2.0]; u.some(|| { this += 1.0; this > 3.5 }); u }, [4, 2]],
    [|p| [switch -p.pos.y { 0.0 => 1, _ => 2 }, switch -p.pos.y { 0.0 => 1, -0.0 => 2, _ => 3 }], [1, 2]],
    [|p| { let u = [p.pos.x, 1.0, 7.0]; u.map(|x, i| x - u[i - 1]) }, [-4, -2, 6]],
    [|p| { let m = #{ k: p.pos.x, u: [1, 2] }; (m.u).map(|x| m.k * x) }, [3, 6]],
    [|p| { let fs = []; for i in 1..3 { fs.push(|| i * p.pos.x); } fs.map(|f| f.call()) }, [3, 6]],
    [|p| { let sum = 0; TABLE.for_each(|| sum += this); [sum, TABLE.get(p.id - 4) ?? 9, TABLE.extract(1)[0]] }, [7, 9, 2]],
    [|p| { let u = []; u.push(global::TABLE); u[0][1] *= p.pos.x; u[0] }, [1, 6, 4]],
    [|p| [TABLE[(p.pos.x / 2).floor], [p.pos.x].reduce(Fn("pow"), 2)], [2, 9]],
] {
    assert_close(force_of(row[0]), vec3(row[1]), 0);
}

let p = world.particle(#{ pos: [3, 0] });
let changes_a_constant = world.force(|p| { const PARTS = [p.pos.x]; PARTS.push(2.0); PARTS });
assert_throws(|| world.bodies[0].force, "constant");
world.remove(changes_a_constant);

// Each turn of a loop has its own variables, and the closures of one turn share them.
let w = new_world();
let ps = [w.particle(), w.particle(), w.particle()];
for (p, i) in ps { w.force(p, |q| [i, p.id, ps.len()]); }
assert_close([ps[0].force, ps[1].force, ps[2].force], [[0, 0, 3], [1, 1, 3], [2, 2, 3]], 0);
let readers = [];
for n in [10, 20] { let add = || n += 1; readers.push(|| n); add.call(); }
assert(readers.map(|read| read.call()) == [11, 21]);

// A closure may capture the body whose property it is.
let rocket = w.particle(#{ pos: [2, 0] });
rocket.mass = |w| 1 + rocket.pos.x;
ps[0].mass = |w| ps.len();
assert_close([rocket.mass, ps[0].mass], [3, 3], 0);
let settings = #{ dry: 5 };
settings.mass = || settings.dry;
let mass = settings.mass;
settings.dry = 6;
assert(mass.call() == 6);
let joint = w.hinge(w.body(#{ mass: 1 }));
assert_throws(|| { joint.damping = |t| joint.angle; }, "must be a number, not a closure");

// A parameter that is a number is named as the cause.
fn energy(a, b) { distance(a.pos, b.pos) ** 2 }
for row in [
    [|w, a, b| w.potential([a, b], |a, b| distance(a.pos, b.pos) ** 2), "`b` is the time"],
    [|w, a, b| w.potential(|a, b| energy(a, b)), "use `pair_potential`"],
    [|w, a, b| w.force(|a, other| other.at([0, 0]).pos), "`other` is the time"],
    [|w, a, b| w.animate(a, #{ pos: |p| p.pos }), "`p` is the time"],
    [|w, a, b| w.force(|a, other| [0, 0].map(|x| other.mass)), "`other` is the time"],
    [|w, a, b| w.spring(a, b, #{ law: |a, b| a.pos.x }), "`a` is the number `length`"],
    [|w, a, b| solve_ode(|y, t| [y[1], -y[0]], [1, 0], [0, 1]), "`y` is the time"],
] {
    let w = new_world();
    let a = w.particle();
    let b = w.particle(#{ pos: [1, 0] });
    assert_throws(|| { row[0].call(w, a, b); a.force }, row[1]);
}

// The call that is refused adds nothing.
assert_throws(|| world.potential(|a, b| energy(a, b)), "the time");
assert_close(p.force, [0, 0, 0], 0);

// A method of the script's own changes its receiver, though it is named as one of an array's.
let tally = #{ calls: 0, find_map: |f| { this.calls += 1; f.call(1) } };
tally.find_map(|x| if x > 5 { tally.calls } else { x });
assert(tally.calls == 1);
