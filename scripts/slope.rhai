// On a slope, one block holds, one slides, and a ball outruns a drum.
world.gravity = [0, -9.81, 0];
world.duration = 2;

let tilt = rotation([0, 0, 1], -param("degrees", 20.0) * PI / 180);
world.plane(#{ normal: tilt * vec3(0, 1, 0) });

let block = cuboid([0.3, 0.2, 0.3]);
let racers = [
    #{ name: "rough", shape: block, rot: tilt, friction: 0.5 },
    #{ name: "smooth", shape: block, rot: tilt, friction: 0.2 },
    #{ name: "ball", shape: sphere(0.1), friction: 0.5 },
    #{ name: "drum", shape: cylinder(0.1, 0.3), rot: rotation([1, 0, 0], PI / 2), friction: 0.5 },
];
for (racer, lane) in racers {
    world.body(racer + #{ pos: tilt * vec3(0, 0.1, 0.5 * lane) });
}
