// A module's closure keeps its private functions, constants and imports, wherever it is called.
import "../../modules/parts/spin" as spin;
let p = world.particle(#{ pos: [1, 0] });
let pull = spin::pull(0.5);
assert_close(pull.call(p), [-3, 0, 0], 0);
assert_close([p].map(pull)[0], [-3, 0, 0], 0);

fn scaled(x) { 100 * x }
for row in [[pull, -3], [|p| pull.call(p) + [scaled(1), 0], 97], [spin::wrapped(pull), -6], [spin::wrapped(|p| p.pos), 2]] {
    let f = world.force(row[0]);
    assert_close(p.force, [row[1], 0, 0], 0);
    assert(f.compiled == world.force(|p| [0, 0]).compiled);
    world.remove(f);
}
assert_throws(|| { import "std/forcs" as f; }, "std/forces");

// Each function and closure sees the file that it was written in.
const SCALE = 7;
fn clamp(a, b, c) { 1000 }
fn triple(x) { 3 * x }
let law = |p| [spin::apply(|x| scaled(x) + global::SCALE, p.pos.x), spin::limited(5 * p.pos.x), spin::apply(triple, 2)];
assert_close(law.call(p), [107, 1, 6], 0);
assert(world.force(law).compiled == world.force(|p| [0, 0]).compiled);
assert_close(p.force, [107, 1, 6], 0);

// So does a function that is passed by name.
fn shove(p) { [-1, 0] }
assert_close([spin::apply(scaled, 1), spin::own_scaled().call(1), [5].map(spin::limited)[0]], [100, 6, 1], 0);
let w = new_world();
let p = w.particle();
assert(spin::install(w).compiled == w.force(|p| [0, spin::apply(scaled, 1)]).compiled);
w.force(shove);
assert_close(p.force, [2, 100, 0], 0);
