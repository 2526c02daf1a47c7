import "std/character" as character;

/// Where it ends after 100 moves by 4 cm towards an obstacle.
fn end_of_walk(obstacle) {
    let w = new_world();
    w.plane(#{});
    w.body(obstacle + #{ fixed: true });
    let hero = w.body(#{ shape: capsule(0.3, 1), pos: [0, 0.81, 0], kinematic: true });
    for i in 0..100 { assert(character::walk(w, hero, [0.04, -0.02, 0.01]).grounded); }
    hero.pos
}
assert_close(end_of_walk(#{ shape: cuboid([6, 0.25, 9]), pos: [5, 0.125, 0] }), [4, 1.05, 1], 0.1);
assert_close(end_of_walk(#{ shape: cuboid([6, 0.4, 9]), pos: [5, 0.2, 0] }), [1.7, 0.8, 1], 0.03);
fn ramp(angle) {
    let rot = rotation([0, 0, 1], angle);
    #{ shape: cuboid([20, 1, 9]), rot: rot, pos: vec3(2, 0, 0) + rot * vec3(0, -0.5, 0) }
}
let up = end_of_walk(ramp(0.4));
assert(up.x > 3.5);
assert_close(up.y, (up.x - 2) * tan(0.4) + 0.5 + 0.3 / cos(0.4), 0.02);
assert(end_of_walk(ramp(1.1)).x < 2);

// It rides a platform, and is not grounded in the air.
let w = new_world(#{ gravity: [0, -10, 0], dt: 1 / 60 });
w.body(#{ shape: cuboid([2, 1, 2]), pos: [0, -0.5, 0], vel: [1, 0.5, 0], kinematic: true });
let hero = w.body(#{ shape: capsule(0.3, 1), pos: [0, 0.81, 0], kinematic: true });
for i in 0..120 { assert(character::walk(w, hero, [0, -0.01, 0]).grounded); w.step(); }
assert_close(hero.pos, [2, 1.8, 0], 0.02);
assert(!character::walk(w, hero, [0, 1, 0]).grounded);
assert_throws(|| character::walk(w, w.particle(), [1, 0, 0]), "kinematic");

// On a turntable it keeps its radius.
let w = new_world(#{ dt: 1 / 60 });
w.body(#{ shape: cuboid([8, 1, 8]), pos: [0, -0.5, 0], omega: [0, 2, 0], kinematic: true });
let hero = w.body(#{ shape: capsule(0.3, 1), pos: [1, 0.81, 0], kinematic: true });
for i in 0..120 { character::walk(w, hero, [0, -0.01, 0]); w.step(); }
assert_close([hero.pos.x, hero.pos.z], [cos(4), -sin(4)], 1e-9);
