// Volumes and inertias, against the textbook formulas.
fn moments(shape) {
    new_world().body(#{ shape: shape }).inertia
}
let r = 0.3;
let h = 2;
assert_close(sphere(r).volume, 4 / 3 * PI * r ** 3, 1e-15);
assert_close(moments(sphere(r)), identity(3) * 0.4 * r * r, 1e-15);
let brick = diagonal([13, 10, 5]) / 12;
assert_close(moments(cuboid([1, 2, 3])), brick, 1e-15);
let across = r * r / 4 + h * h / 12;
assert_close(moments(cylinder(r, h)), diagonal([across, r * r / 2, across]), 1e-15);
let tipping = 3 * r * r / 20 + 3 * h * h / 80;
assert_close(cone(r, h).volume, PI * r * r * h / 3, 1e-15);
assert_close(moments(cone(r, h)), diagonal([tipping, 0.3 * r * r, tipping]), 1e-15);

// A capsule is a cylinder and two half balls, whose centres lie 3r/8 beyond its ends.
let tube = PI * r * r * h;
let ball = 4 / 3 * PI * r ** 3;
let side = tube * across + ball * (0.4 * r * r + h * h / 4 + 3 * h * r / 8);
let pill = world.body(#{ shape: capsule(r, h), density: 1 });
assert_close(pill.mass, tube + ball, 1e-15);
assert_close(pill.inertia, diagonal([side, tube * r * r / 2 + ball * 0.4 * r * r, side]), 1e-15);

// The corner of a unit cube: 3/40 on the diagonal, and 1/80 off it. A point inside changes nothing.
let corner = convex([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.1, 0.1, 0.1]]);
assert_close(corner.volume, 1 / 6, 1e-15);
assert_close(corner.center, [0.25, 0.25, 0.25], 1e-15);
assert_close(moments(corner), matrix([[6, 1, 1], [1, 6, 1], [1, 1, 6]]) / 80, 1e-15);
assert_close(corner.center.norm(), sqrt(3) / 4, 1e-15);

// A part's rotation swaps its moments, and its place adds m d^2.
let lying = compound([#{ shape: cuboid([1, 2, 3]), pos: [5, 0], rot: rotation([0, 0, 1], PI / 2) }]);
assert_close(lying.center, [5, 0, 0], 1e-15);
assert_close(moments(lying), diagonal([10, 13, 5]) / 12, 1e-14);
let cube = cuboid([1, 1, 1]);
let ell = compound([[0.5, 0.5], [1.5, 0.5], [0.5, 1.5]].map(|at| #{ shape: cube, pos: [at.x, at.y, 0.5] }));
let bent = matrix([[7, 2, 0], [2, 7, 0], [0, 0, 11]]) / 18;
assert_close(moments(ell), bent, 1e-15);

// The same L from a file is not convex, and the corner from one is.
let solid = mesh("../../meshes/ell.obj");
assert_close([solid.volume, solid.center], [3, [5 / 6, 5 / 6, 0.5]], 1e-14);
assert_close(moments(solid), bent, 1e-14);
assert_close(moments(mesh("../../meshes/corner.stl")), moments(corner), 1e-14);
// A cube of edge 3 with a cavity of edge 1, from a file with several faults. A cube's moment is a⁵/6.
let hollow = mesh("../../meshes/hollow.obj");
assert_close([hollow.volume, hollow.center], [26, [1.5, 1.5, 1.5]], 1e-13);
assert_close(moments(hollow), identity(3) * (242 / 6 / 26), 1e-13);
for shape in [ell, solid] {
    let b = world.body(#{ shape: shape, pos: shape.center });
    assert(b.contains([1.9, 0.9, 0.5]) && !b.contains([1.1, 1.1, 0.5]) && !b.contains([0.5, 0.5, 1.1]));
}
let peak = world.body(#{ shape: cone(1, 4), pos: [0, 10], rot: rotation([0, 0, 1], -PI / 2) });
assert(peak.contains([2.9, 10]) && !peak.contains([3.1, 10]) && !peak.contains([-1.1, 10]));

// An inertia follows the mass and the shape, unless it was given.
let b = world.body(#{ shape: sphere(1) });
b.mass = 5;
assert_close(b.inertia, 2 * identity(3), 1e-15);
b.shape = world.body(#{ shape: cuboid([1, 2, 3]) }).shape;
assert_close(b.inertia, 5 * brick, 1e-14);
b.inertia = [2, 3, 4];
b.mass = 1;
assert_close(b.inertia, diagonal([2, 3, 4]), 0);
b.inertia = ();
assert_close(b.inertia, brick, 1e-15);
assert(`${b.shape}` == "cuboid([1, 2, 3])" && b.shape.volume == 6 && world.body().shape == ());

assert_throws(|| sphere(0), "`r`");
assert_throws(|| cylinder(1, -1), "`h`");
assert_throws(|| cuboid([1, 2]), "[w, h, d]");
assert_throws(|| cuboid([1e200, 1, 1]), "too large");
assert_throws(|| convex([]), "degenerate");
assert_throws(|| convex([[0, 0], [1, 0], [0, 1], [1, 1]]), "one plane");
assert_throws(|| convex([[0, 0], "x"]), "points[1]");
assert_throws(|| compound([]), "one part");
assert_throws(|| compound([#{ shape: cube }, #{ shape: cube, poss: [1, 0] }]), "did you mean `pos`");
assert_throws(|| compound([cube]), "in part 0");
assert_throws(|| mesh("absent.obj"), "relative to the script");
assert_throws(|| mesh("shapes.rhai"), "OBJ or STL");
assert_throws(|| cube.volum, "did you mean `volume`");
assert_throws(|| { cube.volume = 2; }, "cannot be changed");
assert_throws(|| world.body(#{ shape: "sphere" }), "must be a shape");
assert_throws(|| world.body(#{ density: 1 }), "needs a `shape`");
assert_throws(|| world.body(#{ shape: cube, mass: 1, density: 1 }), "not both");
assert_throws(|| world.body(#{ inertia: [1, 1, 3] }), "sum of the other two");
assert_throws(|| world.body(#{ inertia: [1, 1] }), "three moments");
