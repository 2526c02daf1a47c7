// A wrecking ball swings into a wall, which sleeps until it is struck. `--set rows=25 --set columns=81` makes 2,000 bricks.
world.gravity = [0, -9.81, 0];
world.dt = 1 / 60;
world.duration = 4;
world.plane(#{ friction: 0.7 });

let rows = param("rows", 10);
let columns = param("columns", 16);
let brick = cuboid([0.4, 0.2, 0.2]);
for row in 0..rows {
    for column in 0..columns - row % 2 {
        let x = 0.41 * (column - columns / 2 + row % 2 / 2);
        world.body(#{ shape: brick, pos: [x, 0.1 + 0.2 * row, 0], density: 1800, friction: 0.7, color: "firebrick" });
    }
}

let hook = vec3(0, 0.12 * rows + 8, 0);
let ball = world.body(#{ shape: sphere(0.6), pos: hook + 8 * vec3(0, -cos(0.9), sin(0.9)), mass: 3000, color: "dimgray" });
world.rod(ball, hook);
