// A round arch of loose stones stands by friction alone. With `--set friction=0.2` its feet slide, and it falls.
world.gravity = [0, -9.81, 0];
world.duration = 4;
let friction = param("friction", 0.7);
world.plane(#{ friction: friction });

let count = param("stones", 41);
for i in 0..count {
    let corners = [];
    for angle in [PI * i / count, PI * (i + 1) / count] {
        for radius in [2, 2.5] {
            for z in [-0.4, 0.4] { corners.push(vec3(radius * cos(angle), radius * sin(angle), z)); }
        }
    }
    let stone = convex(corners);
    world.body(#{ shape: stone, pos: stone.center, density: 2500, friction: friction });
}

let keystone = world.bodies[div(count, 2)];
world.probe("height", || keystone.pos.y);
