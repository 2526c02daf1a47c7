// Under a heap, point particles slide into the apex, where the walls meet at less than a right angle.
let terrain = heightfield([[3, 3, 3], [3, 0, 3], [3, 3, 3]], [4, 4]);
for funnel in [mesh("../../meshes/funnel.obj"), terrain] {
    let w = new_world(#{ gravity: [0, -9.81, 0] });
    w.body(#{ shape: funnel, fixed: true, friction: 0.3 });
    for i in 0..48 {
        let shape = if i % 2 == 0 { sphere(0.1) } else { cuboid([0.18, 0.18, 0.18]) };
        w.body(#{ shape: shape, pos: 0.22 * vec3(i % 4 - 1.5 + random(0, 0.05), 7 + div(i, 16), div(i, 4) % 4 - 1.5) });
    }
    let points = linspace(0, 19, 20).map(|i| w.particle(#{ pos: [random(-0.4, 0.4), 2.5, random(-0.4, 0.4)] }));
    w.run(2);
    assert(points.all(|p| p.pos.y > 1.5 * max(abs(p.pos.x), abs(p.pos.z)) - 2e-3));
    assert(w.stats.together > 0);
}
