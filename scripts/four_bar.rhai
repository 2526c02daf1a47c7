// A motor turns the crank of a four-bar linkage, and the rocker swings to and fro.
world.gravity = [0, -9.81, 0];
world.duration = 5;

fn bar(name, from, to) {
    let along = to - from;
    let rot = rotation([0, 0, 1], atan2(along.y, along.x));
    world.body(#{ name: name, shape: cuboid([along.norm(), 0.04, 0.02]), pos: (from + to) / 2, rot: rot, collide: false })
}

let pins = [vec3(0, 0, 0), vec3(0, 0.3, 0), vec3(0.9, 0.7, 0), vec3(1, 0, 0)];
let crank = bar("crank", pins[0], pins[1]);
let coupler = bar("coupler", pins[1], pins[2]);
let rocker = bar("rocker", pins[2], pins[3]);

let drive = world.hinge(crank, #{ point: pins[0], motor: #{ speed: 4, max_force: 50 } });
world.hinge(crank, coupler, #{ point: pins[1] });
world.hinge(coupler, rocker, #{ point: pins[2] });
let foot = world.hinge(rocker, #{ point: pins[3] });

world.probe("swing", || foot.angle);
world.probe("motor_torque", || drive.torque.z);
