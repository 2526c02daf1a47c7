// A row of dominoes falls, one after another.
world.gravity = [0, -9.81, 0];
world.duration = 2;
world.plane(#{ friction: 1 });

let row = [];
for i in 0..param("count", 12) {
    row.push(world.body(#{ shape: cuboid([0.008, 0.048, 0.024]), pos: [0.03 * i, 0.024], density: 1200, friction: 0.25 }));
}
row[0].apply_impulse([0.002, 0, 0], [0, 0.045, 0]);

world.probe("fallen", || row.filter(|domino| domino.rot.angle() > 0.5).len());
