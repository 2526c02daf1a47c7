// The tetrahedra have the shape's volume, and so has what their surface encloses.
import "std/soft" as soft;

fn check(made, volume, tolerance) {
    let total = sum(made.shares);
    assert_close(total / volume, 1, tolerance);
    let signed = gather(made.points, made.elements).map(|x| determinant(soft::edges(x)) / 6);
    assert(min(signed) > 0);
    assert_close(sum(signed) / total, 1, 1e-12);
    assert_close(sum(gather(made.points, made.triangles).map(|x| dot(x[0], cross(x[1], x[2])) / 6)) / total, 1, 1e-12);
}
check(volume_mesh([2, 2, 2]), 1, 1e-14);
check(volume_mesh([3, 6, 4]), 1, 1e-14);
check(volume_mesh(cuboid([1, 2, 3]), 0.5), 6, 1e-14);
check(volume_mesh(sphere(1), 0.25), 4 / 3 * PI, 0.03);
check(volume_mesh(cylinder(1, 1), 0.25), PI, 0.03);
check(volume_mesh(compound([-2, 2].map(|x| #{ shape: sphere(1), pos: [x, 0, 0] })), 0.25), 8 / 3 * PI, 0.03);
let ell = mesh("../../meshes/ell.obj");
check(volume_mesh(ell, 0.25), ell.volume, 0.01);

// The two triangles of a square see each other's corner across the diagonal. A point that neither has is left out.
let square = surface_mesh([[9, 9], [0, 0], [2, 0], [2, 2], [0, 2]], [[1, 2, 3], [1, 3, 4]]);
assert(square.elements == [[0, 1, 2, 0, 3, 2], [0, 2, 3, 0, 2, 1]]);
assert_close(square.shares, [4, 2, 4, 2] / 3, 1e-15);

assert(gather(["a", "b", "c"], [2, [0, 0], []]) == ["c", ["a", "a"], []]);
assert_close(gradient(|x| gather(x * x, [1])[0], [2.0, 3.0], #{ method: "exact" }), [0, 6], 0);

assert_throws(|| gather([1], [1]), "a whole number below 1");
assert_throws(|| gather([1], [[[0]]]), "a whole number below 1");
assert_throws(|| volume_mesh([1, 2, 2]), "2 or more");
assert_throws(|| volume_mesh([1e300, 2, 2]), "too many");
assert_throws(|| volume_mesh(sphere(1), 1e-300), "too many");
assert_throws(|| volume_mesh(mesh("../../meshes/sheet.obj"), 0.1), "shape");
assert_throws(|| surface_mesh([[0, 0]], [[0, 0, 1]]), "in triangle 0");
world.duration = 0;
