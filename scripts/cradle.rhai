// Newton's cradle: as many balls leave the row as have struck it.
world.gravity = [0, -9.81, 0];
world.duration = 5;

let lifted = param("lifted", 2);
for i in 0..5 {
    let top = vec3(0.1 * i, 0, 0);
    let angle = if i < lifted { 0.6 } else { 0 };
    let ball = world.body(#{ name: `ball${i}`, shape: sphere(0.05), pos: top - 0.5 * vec3(sin(angle), cos(angle), 0), restitution: 1 });
    world.rod(ball, top + [0, 0, 0.1]);
    world.rod(ball, top - [0, 0, 0.1]);
}

world.probe("energy", |w| w.energy);
