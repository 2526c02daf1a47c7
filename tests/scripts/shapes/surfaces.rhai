// The volume under a shape's triangles is its own, or a little less where it is curved.
fn volume_of(shape) {
    let points = shape.vertices;
    let sum = 0;
    for t in shape.triangles { sum += dot(points[t[0]], cross(points[t[1]], points[t[2]])) / 6; }
    sum
}
let cube = cuboid([1, 2, 3]);
for shape in [cube, mesh("../../meshes/ell.obj"), compound([#{ shape: cube }, #{ shape: cube, pos: [4, 1] }])] {
    assert_close(volume_of(shape), shape.volume, 1e-13);
}
for shape in [sphere(1), capsule(1, 2), cylinder(1, 2), cone(1, 2), ellipsoid([1, 2, 3]), cube] {
    assert_close(volume_of(shape) / shape.volume, 0.99, 0.011);
    // A closed surface without holes has V - E + F = 2.
    assert(shape.vertices.len() - shape.triangles.len() / 2 == 2, `${shape}`);
}
for p in ellipsoid([1, 2, 3]).vertices { assert_close(norm([p.x, p.y / 2, p.z / 3]), 1, 1e-14); }

// A heightfield stays as it is given, with its nodes row by row.
let field = heightfield([[1, 2, 3], [4, 5, 6]], [2, 4]);
assert_close(field.vertices, [[-1, 1, -2], [-1, 2, 0], [-1, 3, 2], [1, 4, -2], [1, 5, 0], [1, 6, 2]], 0);
assert(field.triangles.len() == 4 && field.center == vec3(0, 0, 0));
let ground = world.body(#{ shape: field, pos: [10, 0, 0], fixed: true, name: "ground" });
assert(ground.contains([10, 3.49, 0]) && !ground.contains([10, 3.51, 0]) && !ground.contains([11.1, 2, 0]));

// Terrain is for fixed bodies, whenever that changes.
let sheet = mesh("../../meshes/sheet.obj");
assert(sheet.volume == 0 && sheet.center == vec3(0, 0, 0));
assert_throws(|| world.body(#{ shape: field }), "heightfield is for fixed bodies");
assert_throws(|| world.body(#{ shape: sheet, name: "lid", density: 2 }), "`lid` must be fixed to have this shape: the mesh is not closed");
assert_throws(|| world.body(#{ shape: compound([#{ shape: cube }, #{ shape: sheet }]) }), "must be fixed");
assert_throws(|| { ground.fixed = false; }, "`ground` must be fixed");
assert_throws(|| world.animate(ground, #{ pos: |t| vec3(t, 0, 0) }), "`ground` must be fixed");
assert_throws(|| { let free = world.body(); free.shape = sheet; }, "must be fixed");
assert(ground.fixed);

assert_throws(|| heightfield([[0, 0]], [1, 1]), "2 by 2");
assert_throws(|| heightfield([[0, 0], [0]], [1, 1]), "`heights[1]` has 1 height");
assert_throws(|| heightfield([[0, 0], [0, INF]], [1, 1]), "heights[1]");
assert_throws(|| heightfield([0, 0], [1, 1]), "heights[0]");
assert_throws(|| heightfield([[0, 0], [0, 0]], [1, 0]), "`size`");
assert_throws(|| heightfield([[0, 0], [0, 0]], [1, 1, 1]), "[w, d]");
assert_throws(|| ellipsoid([1, 2]), "[x, y, z]");
assert_throws(|| ellipsoid([1, 0, 1]), "`radii`");

// The corner of a unit cube, which its nodes scale by [2, 3, -4], turn about z and move.
for name in ["corner.gltf", "corner.glb"] {
    let corner = mesh("../../meshes/" + name);
    assert_close([corner.volume, corner.center], [4, [10 - 3 / 4, 2 / 4, -1]], 1e-14);
}
world.duration = 0;
