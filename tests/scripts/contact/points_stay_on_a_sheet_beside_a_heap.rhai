// Point particles fall with a heap onto an open mesh, which has no thickness, and come to rest on it.
let w = new_world(#{ gravity: [0, -9.81, 0] });
w.body(#{ shape: mesh("../../meshes/sheet.obj"), fixed: true, friction: 0.5 });
for i in 0..48 { w.body(#{ shape: sphere(0.1), pos: 0.22 * vec3(i % 4 - 1.5, 1 + div(i, 16), div(i, 4) % 4 - 1.5), friction: 0.5 }); }
let points = linspace(0, 19, 20).map(|i| w.particle(#{ pos: [random(-0.5, 0.5), 1 + 0.07 * i, random(-0.5, 0.5)] }));
for frame in 0..15 {
    w.run(0.1);
    assert(points.all(|p| p.pos.y > 0 || abs(p.pos.z) > 1 || abs(p.pos.x - 2) > 3), `t = ${w.time}`);
}
assert(w.stats.together > 0);
