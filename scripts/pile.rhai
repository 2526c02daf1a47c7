// Boxes and balls fall into a bin. Try `--set count=1000`.
world.gravity = [0, -9.81, 0];
world.duration = 5;

let count = param("count", 20);
let side = max(1, to_int(floor(sqrt(count / 12))));
world.plane(#{ friction: 0.5 });
for normal in [vec3(1, 0, 0), vec3(-1, 0, 0), vec3(0, 0, 1), vec3(0, 0, -1)] {
    world.plane(#{ normal: normal, point: -(0.3 + 0.25 * side) * normal, friction: 0.5 });
}

for i in 0..count {
    let cell = vec3(i % side, 0, div(i, side) % side) - vec3(side - 1, 0, side - 1) / 2;
    let jitter = vec3(random(-1, 1), 0, random(-1, 1)) * if side == 1 { 0.25 } else { 0.02 };
    world.body(#{
        shape: if i % 2 == 0 { cuboid([0.3, 0.25, 0.2]) } else { sphere(0.14) },
        pos: 0.5 * cell + jitter + [0, 0.4 + 0.45 * div(i, side * side), 0],
        rot: rotation([random(), random(), 1], random(0, TAU)),
        friction: 0.5,
        restitution: 0.2,
    });
}
