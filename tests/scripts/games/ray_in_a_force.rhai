// A hovercraft on a ray's spring swings about rest − m g / k.
let w = new_world(#{ gravity: [0, -10, 0] });
w.plane(#{});
w.body(#{ shape: cuboid([4, 1, 4]), pos: [0, 0.5, 0], fixed: true });
let craft = w.body(#{ shape: sphere(0.1), pos: [0, 3, 0], mass: 1 });
w.force(craft, |b| {
    let hit = w.ray(b.pos, [0, -1, 0], #{ skip: [b], max: 5 });
    if hit == () { vec3(0, 0, 0) } else { 25 * (2 - hit.distance) * hit.normal }
});
w.run(2);
assert_close(craft.pos.y, 2.6 + 0.4 * cos(10), 1e-6);
