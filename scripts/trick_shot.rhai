// A trick shot off two walls. Each bounce moves in time with the aim, and the exact derivatives know that.
const POCKET = vec3(0.3, 0.2, 0);

fn shoot(w, velocity) {
    w.planar = true;
    w.plane(#{ point: [2, 0], normal: [-1, 0], restitution: 0.8, friction: 0.1 });
    w.plane(#{ point: [0, 1], normal: [0, -1], restitution: 0.8, friction: 0.1 });
    let ball = w.body(#{ name: "ball", shape: sphere(0.04), pos: [0.8, 0.1], vel: velocity });
    w.force(|b| -0.3 * b.mass * b.vel);
    w.duration = 2;
    ball
}

fn miss(velocity) {
    let w = new_world();
    let ball = shoot(w, velocity);
    w.run(2);
    (ball.pos - global::POCKET).to_array().extract(0, 2)
}

let aim = root(|v| miss(v), #{ start: [2, 1.2], exact: true });
print(`shoot with ${aim.x}, found in ${aim.evaluations} runs`);

shoot(world, aim.x);
world.particle(#{ name: "pocket", pos: POCKET, radius: 0.06, fixed: true, collide: false });
