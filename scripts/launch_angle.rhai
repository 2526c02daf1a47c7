// The launch angle that throws a ball furthest. Without drag it is 45°; with drag it is lower.
fn throw_ball(w, angle, drag) {
    w.gravity = [0, -9.81, 0];
    let ball = w.particle(#{ name: "ball", vel: [40 * cos(angle), 40 * sin(angle)], mass: 0.145, radius: 0.4 });
    w.force(|p| -drag * p.vel.norm() * p.vel);
    w.when(|| ball.pos.y, #{ direction: -1 }, |w| w.stop());
    ball
}
fn range_of(angle, drag) {
    let w = new_world();
    let ball = throw_ball(w, angle, drag);
    w.run(20);
    ball.pos.x
}

let drag = param("drag", 0.0009);    // a baseball, in kg/m
let best = minimize(|angle| -range_of(angle, drag), #{ bracket: [0.1, 1.5] });
print(`the best angle is ${best.x * 180 / PI}°, for ${-best.value} m`);

throw_ball(world, best.x, drag);
