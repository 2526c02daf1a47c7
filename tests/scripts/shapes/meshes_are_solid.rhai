let ell = mesh("../../meshes/ell.obj");
// What starts inside leaves by the nearest face, and gains no speed.
for options in [#{ shape: sphere(0.1) }, #{ shape: cuboid([0.2, 0.2, 0.2]) }, #{ shape: cylinder(0.1, 0.2) }] {
    let w = new_world();
    w.body(#{ shape: ell, pos: ell.center, fixed: true });
    let inner = w.body(options + #{ pos: [1.5, 0.7, 0.5] });
    w.run(0.1);
    assert_close(inner.vel, [0, 0, 0], 1e-12);
    assert_close(inner.pos.y, 1.15, 0.05 + 1e-6);
}
let w = new_world();
let block = w.body(#{ shape: ell, pos: ell.center, fixed: true });
let ball = w.body(#{ shape: sphere(0.1), pos: [0.5, 0.5, 0.5] });
let point = w.particle(#{ pos: [0.2, 1.5, 0.5] });
w.body(#{ shape: heightfield([[1, 1], [1, 1]], [9, 9]), pos: [20, 0], fixed: true });
let buried = w.body(#{ shape: sphere(0.1), pos: [21, 0.3, 2] });
w.run(0.1);
assert(!block.contains(ball.pos));
assert_close([point.pos, buried.pos], [[0, 1.5, 0.5], [21, 1.1, 2]], 1e-7);

// A cavity is not material.
let hollow = mesh("../../meshes/hollow.obj");
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.body(#{ shape: hollow, pos: hollow.center, fixed: true });
let ball = w.body(#{ shape: sphere(0.1), pos: [1.5, 1.5, 1.5] });
w.run(1);
assert_close(ball.pos, [1.5, 1.1, 1.5], 1e-7);

// A thin wall is as thick as it is drawn, from either side.
let tray = mesh("../../meshes/tray.obj");
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.plane();
let held = w.body(#{ shape: tray, pos: tray.center, mass: 5 });
let box = w.body(#{ shape: cuboid([0.2, 0.2, 0.2]), pos: [0.3, 0.3, 0.1] });
w.run(0.5);
assert_close([held.pos, box.pos], [tray.center, [0.3, 0.102, 0.1]], 1e-6);

// Nothing passes through an open mesh, from either side, even at a vertex or an edge.
let sheet = mesh("../../meshes/sheet.obj");
for side in [1, -1] { for at in [[0.3, 0.1], [1, 0], [2.5, 0]] {
    let w = new_world();
    w.body(#{ shape: sheet, fixed: true, restitution: 1 });
    let shot = w.particle(#{ pos: [at[0], side, at[1]], vel: [0, -100 * side, 0] });
    w.run(0.02);
    assert_close(shot.pos, [at[0], side, at[1]], 1e-4);
} }
world.duration = 0;
